//! Values from outside the app's source: globals, packages and the deployment.

use super::guard::hash;
use super::handover::{CALLBACK_ARGUMENTS, Purpose};
use super::value::{Unknown, Value};
use super::{Setting, Walk};

/// Globals that hold what the user, the clock or chance decides.
const RUNTIME_GLOBALS: [&str; 13] = [
    "FormData",
    "URLSearchParams",
    "window",
    "document",
    "location",
    "navigator",
    "localStorage",
    "sessionStorage",
    "globalThis",
    "Date",
    "Math",
    "arguments",
    "fetch",
];
/// A package's function with one of these in its name reads the request without being given it.
const REQUEST_WORDS: [&str; 6] = ["auth", "session", "cookie", "header", "user", "request"];
/// These methods only compare or send back what they are given.
const INSPECTING: [&str; 10] = [
    "includes",
    "has",
    "indexOf",
    "lastIndexOf",
    "startsWith",
    "endsWith",
    "localeCompare",
    "match",
    "test",
    "json",
];
/// An argument that nests deeper than this is taken to depend on the request.
const MAX_ARGUMENT_DEPTH: usize = 3;

pub fn only_inspects(method: &str) -> bool {
    INSPECTING.contains(&method)
}

impl Unknown<'_> {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// What a call of this function does with its arguments, and with the options that it was made from.
    fn purpose(&self) -> Purpose {
        match self.name() {
            name if only_inspects(name) => Purpose::Data,
            name if name == "auth" || name.ends_with("Session") => Purpose::Session,
            _ => Purpose::Any,
        }
    }

    fn reads_request(&self) -> bool {
        let names = format!("{} {}", self.origin, self.name()).to_ascii_lowercase();
        !names.contains("snowflake") && REQUEST_WORDS.iter().any(|word| names.contains(word))
    }
}

impl<'a> Walk<'a, '_> {
    pub fn global(&mut self, name: &'a str) -> Value<'a> {
        if name == "undefined" {
            return Value::Undefined;
        }
        let at_runtime = RUNTIME_GLOBALS.contains(&name);
        Unknown {
            id: hash(name),
            at_runtime,
            origin: name,
            name: Some(name.into()),
            ..Unknown::default()
        }
        .into()
    }

    /// Notes what `--var` gives for a value that goes by `name`. The value stays unknown until it is used as
    /// text, since `db` is as often a client as a database's name.
    pub fn supply(&self, value: Value<'a>, name: &str) -> Value<'a> {
        let Value::Unknown(unknown) = &value else {
            return value;
        };
        if unknown.at_runtime || unknown.supplied.is_some() {
            return value;
        }
        let any_case = |wanted: &str| {
            self.vars
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(wanted))
                .map(|(_, text)| text)
        };
        let supplied = self
            .vars
            .get(name)
            .or_else(|| match name.to_ascii_lowercase().as_str() {
                "db" | "database" => any_case("db").or_else(|| any_case("database")),
                "schema" => any_case("schema"),
                _ => None,
            });
        match supplied {
            Some(text) => Unknown {
                supplied: Some(text.as_str().into()),
                ..Unknown::clone(unknown)
            }
            .into(),
            None => value,
        }
    }

    pub fn foreign_member(&mut self, owner: &Unknown<'a>, name: &str) -> Value<'a> {
        let id = hash((owner.id, name));
        if let Some(stored) = self.stored.get(&id).cloned() {
            return self.possible(&stored);
        }
        match (owner.origin, owner.name(), name) {
            ("process" | "node:process", "env", _) if let Some(text) = self.vars.get(name) => {
                return self.text(text);
            }
            // The app's own origin adds nothing to a path.
            ("window" | "document" | "location" | "globalThis", "location", "origin")
            | (_, "nextUrl", "origin") => return self.text(""),
            _ => {}
        }
        let is_setting =
            matches!(owner.origin, "process" | "node:process") && owner.name() == "env";
        let setting = is_setting.then(|| Setting::named(name).into());
        let member = Unknown {
            id,
            name: Some(name.into()),
            supplied: None,
            is_number: name == "length",
            setting: setting.or_else(|| owner.setting.clone()),
            ..owner.clone()
        };
        self.supply(member.into(), name)
    }

    pub fn set_foreign(&mut self, owner: &Unknown<'a>, name: &str, value: &Value<'a>) {
        self.hand_over(value);
        let old = self.foreign_member(owner, name);
        let new = match value {
            _ if !owner.at_runtime => self.overwrite(&old, value.clone(), 0),
            // Run-time data that is stored in run-time data tells nothing new.
            Value::Unknown(unknown) if unknown.at_runtime => return,
            // The browser or a package may change it again, so the old value is possible under any condition.
            _ => self.one_of([old.alternatives(), value.alternatives()].concat()),
        };
        self.stored.insert(hash((owner.id, name)), new);
    }

    pub fn call_foreign(&mut self, callee: &Unknown<'a>, arguments: &[Value<'a>]) -> Value<'a> {
        if self.is_foreign_query(callee, arguments) {
            return self.query(arguments);
        }
        if let Some(result) = self
            .builtin_function(callee, arguments)
            .or_else(|| self.http_call(callee, arguments))
        {
            return result;
        }
        if self.is_other_client(callee) {
            self.note_other_database(arguments);
        }
        let purpose = callee.purpose();
        // The result holds on to what is not called here, in case it is used later.
        let mut held = Vec::new();
        // What a foreign function made of one of the app's functions is taken to call that function.
        for wrapped in callee
            .made_from
            .iter()
            .flat_map(|made_from| made_from.iter())
        {
            if self.is_function(wrapped)
                || matches!(wrapped, Value::Unknown(inner) if inner.made_from.is_some())
            {
                let mut passed = arguments.to_vec();
                passed.resize_with(passed.len().max(CALLBACK_ARGUMENTS), || self.runtime());
                self.maybe(|walk| walk.call(wrapped, &Value::Undefined, &passed, walk.site));
            } else {
                self.hand_over_for(purpose, wrapped);
                held.extend((purpose != Purpose::Session).then(|| wrapped.clone()));
            }
        }
        for argument in arguments {
            self.hand_over_for(purpose, argument);
        }
        let at_runtime = callee.at_runtime
            || callee.reads_request()
            || arguments
                .iter()
                .any(|argument| self.is_runtime(argument, MAX_ARGUMENT_DEPTH));
        // Asking for the same search parameter twice gives the same answer.
        let id = match (callee.name(), arguments) {
            ("get" | "has", [key]) if let Some(key) = key.as_str() => hash((callee.id, key)),
            _ => self.tick(),
        };
        let made_from = (self.initialising || callee.name() == "create")
            .then(|| arguments.iter().cloned().chain(held).collect());
        Unknown {
            id,
            at_runtime,
            origin: self.builder_call(callee, arguments),
            is_from_package: callee.may_build_sql(),
            setting: callee.setting.clone().filter(|_| !at_runtime),
            made_from,
            ..Unknown::default()
        }
        .into()
    }

    fn is_runtime(&mut self, value: &Value<'a>, depth: usize) -> bool {
        match value {
            Value::Unknown(unknown) => unknown.at_runtime,
            Value::Text(text) => !text.placeholders.is_empty(),
            Value::Object(id) => {
                let parts = self
                    .entries(*id)
                    .into_iter()
                    .map(|(_, part)| part)
                    .chain(self.objects[*id].rest.clone());
                depth == 0
                    || self.is_function(value)
                    || parts
                        .into_iter()
                        .any(|part| self.is_runtime(&part, depth - 1))
            }
            Value::OneOf(_) => true,
            _ => false,
        }
    }
}

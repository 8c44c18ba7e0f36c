//! Recognises the calls that send SQL to Snowflake, and records their texts.

use super::handover::Purpose;
use super::object::{Kind, ObjectId};
use super::scope::ScopeId;
use super::string::{BYTES_PER_STEP, as_text};
use super::text::Fragment;
use super::value::{Unknown, Value, nth};
use super::{Placeholder, Setting, Statement, Walk};
use crate::words::{reads_as_sql, words};

const QUERY_FUNCTIONS: [&str; 2] = ["querySnowflake", "querySnowflakeLongRunning"];
/// A package, a host or a variable with one of these words in its name is for another database.
#[rustfmt::skip]
const OTHER_DATABASES: [&str; 23] = [
    "athena", "bigquery", "clickhouse", "databricks", "drizzle", "duckdb", "libsql", "mariadb", "mssql",
    "mysql", "mysql2", "neondatabase", "oracledb", "pg", "planetscale", "postgres", "postgresql", "prisma",
    "redshift", "spanner", "sqlite", "sqlite3", "supabase",
];

/// A database and then a schema are chosen by this many `USE` statements.
const MAX_USE_STATEMENTS: usize = 2;

fn changes_defaults(sql: &str) -> bool {
    let words: Vec<_> = words(sql).take(4).map(str::to_ascii_uppercase).collect();
    matches!(words.as_slice(), [verb, kind, _] if verb == "USE" && (kind == "DATABASE" || kind == "SCHEMA"))
}

pub fn other_database_in(name: &str) -> Option<&'static str> {
    name.split(|c: char| !c.is_ascii_alphanumeric())
        .find_map(|word| {
            OTHER_DATABASES
                .into_iter()
                .find(|other| other.eq_ignore_ascii_case(word))
        })
}

pub fn names_other_database(name: &str) -> bool {
    other_database_in(name).is_some()
}

impl Unknown<'_> {
    pub fn is_other_database(&self) -> bool {
        names_other_database(self.origin)
    }
}

impl<'a> Walk<'a, '_> {
    /// Notes a top-level declaration that is the app's copy of the template's `querySnowflake`.
    pub fn note_query_function(&mut self, top: ScopeId, name: &'a str) {
        if QUERY_FUNCTIONS.contains(&name)
            && let Value::Object(id) = self.read(top, name)
        {
            self.query_functions.insert(id);
        }
    }

    /// Whether this is a call of such a copy, whose inside adds nothing.
    pub fn is_query_function(&self, function: ObjectId, arguments: &[Value<'a>]) -> bool {
        self.query_functions.contains(&function)
            && !matches!(arguments.first(), Some(Value::Object(_)))
    }

    /// Whether this is a query function of the template's file, judged by the name under which it is called.
    pub fn is_query_method(&self, function: &Value<'a>, name: &str) -> bool {
        let Value::Object(id) = function else {
            return false;
        };
        let Kind::Function(_, scope) = self.objects[*id].kind else {
            return false;
        };
        (name == "query" || QUERY_FUNCTIONS.contains(&name))
            && self
                .sources
                .name(self.scopes[scope].file)
                .contains("lib/snowflake")
    }

    pub fn is_foreign_query(&mut self, callee: &Unknown<'a>, arguments: &[Value<'a>]) -> bool {
        let first = nth(arguments, 0);
        let is_snowflake = callee.origin.to_ascii_lowercase().contains("snowflake");
        let has_sql_text = |(_, options): &(_, Value)| matches!(options, Value::Object(id) if self.objects[*id].field("sqlText").is_some());
        match callee.name() {
            name if QUERY_FUNCTIONS.contains(&name) => true,
            "execute" | "query" if is_snowflake => true,
            // A function without a name is a package's wrapper, such as `promisify` makes.
            "execute" | "" if first.alternatives().iter().any(has_sql_text) => true,
            name => {
                (is_snowflake || name == "query")
                    && first.has_text(reads_as_sql)
                    && !self.is_other_client(callee)
            }
        }
    }

    /// An app keeps a client on the global object so that a reload does not make another. It is then the one that
    /// the code would make.
    pub fn is_other_client(&self, callee: &Unknown<'a>) -> bool {
        callee.is_other_database()
            || (self.uses_other_database && matches!(callee.origin, "globalThis" | "global"))
    }

    /// Notes a call of another database's client, whose SQL is no concern.
    pub fn note_other_database(&mut self, arguments: &[Value<'a>]) {
        self.uses_other_database = true;
        let earlier = self.passed_sql.len();
        for argument in arguments {
            self.hand_over(argument);
        }
        self.placed_sql.extend(self.passed_sql.drain(earlier..));
    }

    /// Records a query call, and gives its rows.
    pub fn query(&mut self, arguments: &[Value<'a>]) -> Value<'a> {
        let first = nth(arguments, 0);
        let sql = self.each(&first, |walk, first| match first {
            Value::Object(_) => walk.member(first, "sqlText"),
            _ => first.clone(),
        });
        for argument in arguments {
            self.hand_over_for(Purpose::Data, argument);
        }
        self.run_sql(&sql)
    }

    /// Records each text that the SQL can be, and returns its rows.
    pub fn run_sql(&mut self, sql: &Value<'a>) -> Value<'a> {
        self.note_finding();
        self.renew_budgets();
        let alternatives = sql.alternatives();
        let mut asks_for_session = false;
        for (_, value) in alternatives
            .iter()
            .filter(|(_, value)| alternatives.len() == 1 || !value.is_nullish())
        {
            let text = as_text(value, self.site);
            if text.is_wholly_unknown() {
                let site = if value.is_nullish() {
                    self.site
                } else {
                    self.first_passed(value)
                };
                let message = match text
                    .placeholders
                    .first()
                    .and_then(|fragment| self.setting(fragment))
                {
                    Some(setting) => setting.message(),
                    None => format!(
                        "the SQL of `{}` cannot be known; build it from constants",
                        self.sources.quote(site)
                    ),
                };
                self.sources.report(site, message, false);
                self.reached.has_unknown_sql = true;
            } else if !text.chars.trim().is_empty()
                && self.spend(text.chars.len() / BYTES_PER_STEP + text.placeholders.len())
            {
                let upper = text.chars.to_ascii_uppercase();
                asks_for_session |= upper.contains("CURRENT_") && !upper.contains("FROM");
                self.placed_sql.push(text.clone());
                self.report_built_subqueries(&text);
                let text = text.with_sample_numbers();
                self.reached.statements.insert(Statement {
                    file: self.sources.name(text.site.file).into(),
                    line: self.sources.line(text.site),
                    text: self.session.concat() + &text.chars,
                    placeholders: text
                        .placeholders
                        .iter()
                        .map(|fragment| self.placeholder(fragment))
                        .collect(),
                });
            }
        }
        if sql.has_text(changes_defaults) {
            self.session
                .drain(..self.session.len().saturating_sub(MAX_USE_STATEMENTS - 1));
            match sql.as_str() {
                Some(text) => self.session.push(text.replace('\n', " ") + "; "),
                None => self.session.clear(),
            }
        }
        // `SELECT CURRENT_DATABASE()` is how an app asks where it is deployed. Any other row is data.
        Unknown {
            id: self.tick(),
            at_runtime: !asks_for_session,
            ..Unknown::default()
        }
        .into()
    }

    fn placeholder(&self, fragment: &Fragment) -> Placeholder {
        Placeholder {
            source: self.sources.quote(fragment.site),
            file: self.sources.name(fragment.site.file).into(),
            line: self.sources.line(fragment.site),
            setting: self.setting(fragment),
        }
    }

    /// Finds the variable that `--var` would fill the fragment by: the environment's, or the name in the code.
    pub fn setting(&self, fragment: &Fragment) -> Option<Setting> {
        if fragment.at_runtime {
            return None;
        }
        fragment.setting.as_deref().cloned().or_else(|| {
            let source = self.sources.quote(fragment.site);
            let name = source.rsplit('.').next()?;
            let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
            is_name.then(|| Setting::named(name))
        })
    }
}

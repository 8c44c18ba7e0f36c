//! Top-level declarations, imports and exports.

use std::mem;

use super::Walk;
use super::guard::hash;
use super::module::{Binding, Export, Import, is_call};
use super::object::Kind;
use super::scope::ScopeId;
use super::sources::{FileId, Site};
use super::value::{Unknown, Value};

/// Packages whose values come from the request or the user.
const RUNTIME_PACKAGES: [&str; 5] = [
    "next/headers",
    "next/navigation",
    "next/router",
    "next/server",
    "react",
];

impl<'a> Walk<'a, '_> {
    /// Evaluates a top-level name's declaration and the statements that change it, if the file has any.
    pub fn initialise(&mut self, top: ScopeId, name: &'a str) {
        let module = self.sources.module(self.scopes[top].file);
        let binding = module.bindings.get(name).copied();
        let changes = module.changes.get(name);
        if binding.is_none() && name == "exports" && module.is_commonjs() {
            self.read(top, "module");
        }
        if binding.is_none() && changes.is_none() {
            return;
        }
        // The first use may be inside a branch or a call, which the declaration is not.
        let path = mem::take(&mut self.path);
        let frames = mem::take(&mut self.frames);
        let was_initialising = mem::replace(&mut self.initialising, true);
        match binding {
            Some(binding) => {
                // A cycle of declarations meets this value, and so ends.
                let pending = self.runtime();
                self.declare(top, name, pending);
                self.define(top, name, binding);
                self.note_query_function(top, name);
            }
            None if name == "module" => self.declare_commonjs(top),
            None => {
                let global = self.global(name);
                self.declare(top, name, global);
            }
        }
        for statement in changes.into_iter().flatten() {
            // Nothing keeps the result of `router.get(handler)`, so the handler is reached now.
            self.initialising = !is_call(statement);
            self.statement(top, statement);
        }
        self.path = path;
        self.frames = frames;
        self.initialising = was_initialising;
    }

    fn declare_commonjs(&mut self, top: ScopeId) {
        let exports = Value::Object(self.create(Kind::Plain, Vec::new()));
        let module = self.create(Kind::Plain, Vec::new());
        self.objects[module].put("exports", exports.clone());
        self.declare(top, "module", Value::Object(module));
        self.declare(top, "exports", exports);
    }

    /// Returns `module.exports`, if the file is a CommonJS module.
    pub fn commonjs_exports(&mut self, file: FileId) -> Option<Value<'a>> {
        self.sources.module(file).is_commonjs().then(|| {
            let top = self.top_scope(file);
            let module = self.read(top, "module");
            self.member(&module, "exports")
        })
    }

    pub fn define(&mut self, scope: ScopeId, name: &'a str, binding: Binding<'a>) {
        let value = match binding {
            Binding::Variable(declarator) => return self.declarator(scope, declarator, false),
            Binding::Function(function) => self.function(scope, function),
            Binding::Class(class) => self.class(scope, class),
            Binding::Enum(declaration) => self.enumeration(scope, declaration),
            Binding::Expression(expression) => self.eval(scope, expression),
            Binding::Import(import) => self.import(self.scopes[scope].file, import, name),
        };
        self.declare(scope, name, value);
    }

    /// The value of an import that the importing file calls `local`.
    pub fn import(&mut self, from: FileId, import: Import<'a>, local: &str) -> Value<'a> {
        let site = Site {
            file: from,
            span: import.span,
        };
        let found = match (self.sources.import(from, import), import.name) {
            (Some(file), None) => Some(Value::Namespace(file)),
            (Some(file), Some(name)) => self.deeper(site, |walk| walk.member_of_file(file, name)),
            (None, _) => None,
        };
        found.unwrap_or_else(|| self.foreign_import(import, local))
    }

    fn foreign_import(&self, import: Import<'a>, local: &str) -> Value<'a> {
        let at_runtime = RUNTIME_PACKAGES.contains(&import.specifier);
        Value::from(Unknown {
            id: hash((import.specifier, import.name)),
            at_runtime,
            is_from_package: !at_runtime,
            origin: import.specifier,
            name: Some(
                import
                    .name
                    .filter(|name| *name != "default")
                    .unwrap_or(local)
                    .into(),
            ),
            ..Unknown::default()
        })
    }

    pub fn member_of_file(&mut self, file: FileId, name: &str) -> Value<'a> {
        let mut foreign = None;
        if let Some(value) = self.search(file, name, &mut Vec::new(), &mut foreign) {
            return value;
        }
        if let Some(star) = foreign {
            return self.foreign_import(star, name);
        }
        let module = self.sources.module(file);
        if name != "default"
            && module.exports.len() == 1
            && self.sources.name(file).ends_with(".json")
        {
            let data = self.member_of_file(file, "default");
            return self.member(&data, name);
        }
        let message = format!(
            "{} has no export `{name}`; export it with `export`",
            self.sources.name(file)
        );
        self.sources.report(self.site, message, true);
        Unknown {
            id: self.tick(),
            at_runtime: true,
            name: Some(name.into()),
            ..Unknown::default()
        }
        .into()
    }

    pub fn export(&mut self, file: FileId, name: &str) -> Option<Value<'a>> {
        self.search(file, name, &mut Vec::new(), &mut None)
    }

    /// Looks for an export. `foreign` gets an `export *` whose names cannot be seen.
    fn search(
        &mut self,
        file: FileId,
        name: &str,
        seen: &mut Vec<(FileId, String)>,
        foreign: &mut Option<Import<'a>>,
    ) -> Option<Value<'a>> {
        if let Some(exports) = self.commonjs_exports(file) {
            let member = self.member(&exports, name);
            // A function's missing property is unknown, which must not pass for its default export.
            let is_own =
                matches!(exports, Value::Object(id) if self.objects[id].field(name).is_some());
            return match name {
                "default" if !is_own => Some(exports),
                _ => Some(member).filter(|member| !member.is_nullish()),
            };
        }
        let module = self.sources.module(file);
        let export = module.exports.get(name);
        if export.is_none() && (module.stars.is_empty() || name == "default") {
            return None;
        }
        if seen
            .iter()
            .any(|(other, sought)| *other == file && sought == name)
        {
            return None;
        }
        seen.push((file, name.into()));
        match export {
            Some(Export::Local(local)) => {
                let top = self.top_scope(file);
                Some(self.read(top, local))
            }
            Some(Export::From(import)) => Some(self.import(file, *import, name)),
            None => module
                .stars
                .iter()
                .find_map(|star| match self.sources.import(file, *star) {
                    Some(other) => {
                        self.deeper(self.site, |walk| walk.search(other, name, seen, foreign))?
                    }
                    None => {
                        *foreign = Some(*star);
                        None
                    }
                }),
        }
    }

    /// Evaluates `import(..)` and `require(..)`.
    pub fn import_at_runtime(&mut self, specifier: Option<&'a str>, site: Site) -> Value<'a> {
        let Some(specifier) = specifier else {
            self.sources.report(
                site,
                "cannot tell which file this imports; write its path out".into(),
                false,
            );
            self.reached.has_unknown_import = true;
            return self.runtime();
        };
        self.import(
            site.file,
            Import {
                specifier,
                name: None,
                span: site.span,
            },
            specifier,
        )
    }
}

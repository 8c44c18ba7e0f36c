//! An index of what one file declares, imports and exports, so that only what is used gets evaluated.

use std::collections::HashMap;

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::Span;

#[derive(Clone, Copy)]
pub struct Import<'a> {
    pub specifier: &'a str,
    /// An import of the whole namespace has no name.
    pub name: Option<&'a str>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Variable(&'a VariableDeclarator<'a>),
    Function(&'a Function<'a>),
    Class(&'a Class<'a>),
    Enum(&'a TSEnumDeclaration<'a>),
    Expression(&'a Expression<'a>),
    Import(Import<'a>),
}

#[derive(Clone, Copy)]
pub enum Export<'a> {
    Local(&'a str),
    From(Import<'a>),
}

#[derive(Default)]
pub struct Module<'a> {
    pub bindings: HashMap<&'a str, Binding<'a>>,
    pub exports: HashMap<&'a str, Export<'a>>,
    /// The file's `export * from` statements.
    pub stars: Vec<Import<'a>>,
    /// The top-level statements that change a binding after its declaration.
    pub changes: HashMap<&'a str, Vec<&'a Statement<'a>>>,
}

impl<'a> Module<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let mut module = Self::default();
        for statement in &program.body {
            module.add(statement);
        }
        module
    }

    pub fn is_commonjs(&self) -> bool {
        self.exports.is_empty() && self.changes.contains_key("module")
    }

    fn add(&mut self, statement: &'a Statement<'a>) {
        let import = |source: &StringLiteral<'a>, name| Import {
            specifier: source.value.as_str(),
            name,
            span: source.span,
        };
        match statement {
            Statement::ImportDeclaration(declaration) => {
                for specifier in declaration.specifiers.iter().flatten() {
                    let name = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(named) => {
                            Some(named.imported.name().as_str())
                        }
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default"),
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
                    };
                    self.bindings.insert(
                        specifier.local().name.as_str(),
                        Binding::Import(import(&declaration.source, name)),
                    );
                }
            }
            Statement::ExportDeclaration(export) => {
                for name in self.declare(&export.declaration) {
                    self.exports.insert(name, Export::Local(name));
                }
            }
            Statement::ExportNamedDeclaration(export) if export.export_kind.is_value() => {
                for specifier in export
                    .specifiers
                    .iter()
                    .filter(|specifier| specifier.export_kind.is_value())
                {
                    self.exports.insert(
                        specifier.exported.name().as_str(),
                        Export::Local(specifier.local.name().as_str()),
                    );
                }
            }
            Statement::ExportFromDeclaration(export) if export.export_kind.is_value() => {
                for specifier in export
                    .specifiers
                    .iter()
                    .filter(|specifier| specifier.export_kind.is_value())
                {
                    let from = import(&export.source, Some(specifier.local.name().as_str()));
                    self.exports
                        .insert(specifier.exported.name().as_str(), Export::From(from));
                }
            }
            Statement::ExportAllDeclaration(export) if export.export_kind.is_value() => {
                match &export.exported {
                    Some(name) => {
                        self.exports.insert(
                            name.name().as_str(),
                            Export::From(import(&export.source, None)),
                        );
                    }
                    None => self.stars.push(import(&export.source, None)),
                }
            }
            Statement::ExportDefaultDeclaration(export) => self.add_default(&export.declaration),
            _ => match statement.as_declaration() {
                Some(declaration) => {
                    self.declare(declaration);
                }
                None => {
                    let mut changed = Changed::default();
                    changed.visit_statement(statement);
                    changed.0.sort_unstable();
                    changed.0.dedup();
                    for name in changed.0 {
                        self.changes.entry(name).or_default().push(statement);
                    }
                }
            },
        }
    }

    fn add_default(&mut self, declaration: &'a ExportDefaultDeclarationKind<'a>) {
        let (id, binding) = match declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => {
                (&function.id, Binding::Function(function))
            }
            ExportDefaultDeclarationKind::ClassDeclaration(class) => {
                (&class.id, Binding::Class(class))
            }
            _ => match declaration.as_expression() {
                Some(expression) => (&None, Binding::Expression(expression)),
                None => return,
            },
        };
        let name = id.as_ref().map_or("default", |id| id.name.as_str());
        self.bindings.insert(name, binding);
        self.exports.insert("default", Export::Local(name));
    }

    fn declare(&mut self, declaration: &'a Declaration<'a>) -> Vec<&'a str> {
        let bindings = bindings(declaration);
        self.bindings.extend(bindings.iter().copied());
        bindings.into_iter().map(|(name, _)| name).collect()
    }
}

/// Whether the statement is a call whose result is not kept.
pub fn is_call(statement: &Statement) -> bool {
    matches!(statement, Statement::ExpressionStatement(statement)
        if matches!(statement.expression, Expression::CallExpression(_)))
}

/// The names to which a declaration gives a value.
pub fn bindings<'a>(declaration: &'a Declaration<'a>) -> Vec<(&'a str, Binding<'a>)> {
    let named = |id: Option<&BindingIdentifier<'a>>, binding| {
        id.map(|id| (id.name.as_str(), binding))
            .into_iter()
            .collect()
    };
    match declaration {
        Declaration::VariableDeclaration(variables) if !variables.declare => {
            let declarators = variables.declarations.iter();
            declarators
                .flat_map(|declarator| {
                    let ids = declarator.id.get_binding_identifiers();
                    ids.into_iter()
                        .map(move |id| (id.name.as_str(), Binding::Variable(declarator)))
                })
                .collect()
        }
        Declaration::FunctionDeclaration(function) if function.body.is_some() => {
            named(function.id.as_ref(), Binding::Function(function))
        }
        Declaration::ClassDeclaration(class) => named(class.id.as_ref(), Binding::Class(class)),
        Declaration::TSEnumDeclaration(members) => named(Some(&members.id), Binding::Enum(members)),
        _ => Vec::new(),
    }
}

/// Collects the names that a statement assigns to or calls a method of, outside any function.
#[derive(Default)]
struct Changed<'a>(Vec<&'a str>);

impl<'a> Changed<'a> {
    fn add_root(&mut self, mut expression: &Expression<'a>) {
        while let Some(member) = expression.get_inner_expression().as_member_expression() {
            expression = member.object();
        }
        if let Expression::Identifier(id) = expression.get_inner_expression() {
            // In CommonJS both names lead to the same object, whose changes must stay in order.
            self.0.push(if id.name == "exports" {
                "module"
            } else {
                id.name.as_str()
            });
        }
    }
}

impl<'a> Visit<'a> for Changed<'a> {
    fn visit_function_body(&mut self, _: &FunctionBody<'a>) {}

    fn visit_arrow_function_expression(&mut self, _: &ArrowFunctionExpression<'a>) {}

    fn visit_simple_assignment_target(&mut self, target: &SimpleAssignmentTarget<'a>) {
        if let SimpleAssignmentTarget::AssignmentTargetIdentifier(id) = target {
            self.0.push(id.name.as_str());
        } else if let Some(member) = target.as_member_expression() {
            self.add_root(member.object());
        }
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        // `Object.assign` and its like change their first argument.
        let member = call.callee.as_member_expression();
        match call.arguments.first().and_then(Argument::as_expression) {
            Some(target)
                if member.is_some_and(|member| member.object().is_specific_id("Object")) =>
            {
                self.add_root(target);
            }
            _ if member.is_some() => self.add_root(&call.callee),
            _ => {}
        }
        walk::walk_call_expression(self, call);
    }
}

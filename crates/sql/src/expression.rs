//! The columns that an expression names, and the subqueries in it.

use std::collections::HashSet;
use std::convert::Infallible;
use std::ops::ControlFlow;

use sqlparser::ast::{
    AccessExpr, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, Query,
    Value, Visit, Visitor, WindowType,
};

use super::analyser::Analyser;
use super::columns::{Item, Lineage, merged};
use super::names::{Name, argument, arguments, stored};
use super::problem::Cause;
use super::scope::{Scope, position};

/// Words that the parser takes for columns.
const NOT_COLUMNS: &[&str] = &["CURRENT_USER", "CURRENT_ROLE", "DEFAULT"];

impl Analyser<'_> {
    pub fn expression(&mut self, expr: &Expr, scope: &Scope) -> Lineage {
        let mut lineage = self.walk(expr, scope);
        lineage.derived |= column_name(unbracketed(expr)).is_none();
        lineage
    }

    /// The sources of every expression in `node`. The tables of its subqueries are recorded as read.
    pub fn walk(&mut self, node: &impl Visit, scope: &Scope) -> Lineage {
        let mut walk = Walk {
            analyser: self,
            scope,
            lineage: Lineage::default(),
            subquery_depth: 0,
            is_existence_test: false,
            parameters: Vec::new(),
            skipped: HashSet::new(),
        };
        let ControlFlow::Continue(()) = node.visit(&mut walk);
        walk.lineage
    }
}

fn unbracketed(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

/// The name of the column that the whole expression is, if it is one.
pub fn column_name(expr: &Expr) -> Option<Name> {
    match expr {
        Expr::Identifier(ident) => Some(Name::of_idents(std::slice::from_ref(ident))),
        Expr::CompoundIdentifier(idents) => Some(Name::of_idents(idents)),
        Expr::Value(value) => match &value.value {
            Value::Placeholder(text) if position(text).is_some() => Some(Name {
                parts: vec![text.clone()],
                span: value.span,
            }),
            _ => None,
        },
        Expr::Function(function) => {
            let name = Name::of_object(&function.name);
            (name.parts == ["IDENTIFIER"])
                .then(|| Name::of_literal(arguments(listed(function)).next(), name.span))
        }
        _ => None,
    }
}

pub fn listed(function: &Function) -> &[FunctionArg] {
    match &function.args {
        FunctionArguments::List(list) => &list.args,
        FunctionArguments::None | FunctionArguments::Subquery(_) => &[],
    }
}

/// Tells which argument of a function is a date part, such as `day`.
fn date_part_position(function: &str) -> Option<usize> {
    match function {
        "DATEADD" | "DATEDIFF" | "DATE_PART" | "DATE_TRUNC" | "TIMEADD" | "TIMEDIFF"
        | "TIMESTAMPADD" | "TIMESTAMPDIFF" => Some(0),
        "LAST_DAY" => Some(1),
        _ => None,
    }
}

struct Walk<'w, 'a> {
    analyser: &'w mut Analyser<'a>,
    scope: &'w Scope<'w>,
    lineage: Lineage,
    /// A visitor cannot skip a subquery that it has dealt with, only ignore what is in it.
    subquery_depth: usize,
    is_existence_test: bool,
    /// The parameters of the enclosing lambdas.
    parameters: Vec<Vec<String>>,
    /// These nodes look like columns but are not. They are held by address.
    skipped: HashSet<*const Expr>,
}

impl Walk<'_, '_> {
    fn add(&mut self, lineage: &Lineage) {
        if self.analyser.spend(lineage.weight()) {
            self.analyser.depend_on(lineage);
            self.lineage.add(lineage);
        }
    }

    fn column(&mut self, expr: &Expr, name: &Name) {
        let is_bare = matches!(
            expr,
            Expr::Identifier(Ident {
                quote_style: None,
                ..
            })
        );
        let is_pseudo_column = name.last().starts_with("METADATA$")
            || (is_bare && NOT_COLUMNS.contains(&name.last()))
            || (is_bare && self.scope.is_hierarchy && name.last() == "LEVEL");
        let is_parameter = self
            .parameters
            .iter()
            .flatten()
            .any(|each| Some(each) == name.parts.first());
        // A placeholder outside `IDENTIFIER(…)` was judged when the statement was parsed.
        let is_placeholder = name.is_runtime() && !matches!(expr, Expr::Function(_));
        if is_pseudo_column || is_parameter || is_placeholder {
            self.lineage.derived = true;
        } else if name.is_runtime() {
            self.add(&Lineage::unresolved(
                self.analyser
                    .placeholder_problems(name.span, Cause::RuntimeColumn),
            ));
        } else if name.parts.is_empty() {
            let cause = Cause::NoSuchColumn(self.analyser.text.slice(name.span));
            self.add(&Lineage::unresolved([cause.at(name.span.start)]));
        } else if self.analyser.spend(self.scope.width() / 64) {
            self.add(&self.scope.column(name));
        }
    }

    fn function(&mut self, function: &Function) {
        let name = Name::of_object(&function.name);
        let date_part = date_part_position(name.last()).filter(|_| name.parts.len() == 1);
        self.skipped.extend(
            date_part
                .and_then(|at| arguments(listed(function)).nth(at))
                .map(std::ptr::from_ref),
        );
        for each in listed(function) {
            if let FunctionArg::ExprNamed { name, .. } = each {
                self.skipped.insert(name);
            }
            let items: Vec<Item> = match argument(each) {
                FunctionArgExpr::Expr(_) => continue,
                // It counts rows, whatever their columns hold.
                FunctionArgExpr::Wildcard if name.last() == "COUNT" => continue,
                FunctionArgExpr::Wildcard => self.analyser.star(None, None, self.scope),
                FunctionArgExpr::QualifiedWildcard(table) => {
                    self.analyser.star(Some(table), None, self.scope)
                }
                FunctionArgExpr::WildcardWithOptions(options) => {
                    self.analyser.star(None, Some(options), self.scope)
                }
            };
            self.add(&merged(&items));
        }
        let window = match &function.over {
            Some(WindowType::NamedWindow(name)) => Some(name),
            Some(WindowType::WindowSpec(spec)) => spec.window_name.as_ref(),
            None => None,
        };
        if let Some(lineage) = window.and_then(|name| self.scope.windows.get(&stored(name))) {
            self.add(lineage);
        }
    }
}

impl Visitor for Walk<'_, '_> {
    type Break = Infallible;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Infallible> {
        if self.subquery_depth == 0 {
            let is_existence_test = std::mem::take(&mut self.is_existence_test);
            let items = self.analyser.query(query, Some(self.scope));
            if !is_existence_test {
                self.add(&merged(&items));
            }
        }
        self.subquery_depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<Infallible> {
        self.subquery_depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Infallible> {
        if self.subquery_depth > 0 || self.skipped.remove(&std::ptr::from_ref(expr)) {
            return ControlFlow::Continue(());
        }
        self.analyser.spend(1);
        match (expr, column_name(expr)) {
            (_, Some(name)) => self.column(expr, &name),
            (Expr::Function(function), _) => self.function(function),
            (Expr::Exists { .. }, _) => self.is_existence_test = true,
            (Expr::Lambda(lambda), _) => {
                self.parameters.push(
                    lambda
                        .params
                        .iter()
                        .map(|each| stored(&each.name))
                        .collect(),
                );
            }
            (Expr::CompoundFieldAccess { access_chain, .. }, _) => {
                self.skipped
                    .extend(access_chain.iter().filter_map(|access| match access {
                        AccessExpr::Dot(field @ Expr::Identifier(_)) => {
                            Some(std::ptr::from_ref(field))
                        }
                        _ => None,
                    }));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Infallible> {
        if self.subquery_depth == 0 && matches!(expr, Expr::Lambda(_)) {
            self.parameters.pop();
        }
        ControlFlow::Continue(())
    }
}

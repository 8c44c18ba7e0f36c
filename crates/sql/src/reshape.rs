//! Relations that make columns of their own: table functions, `PIVOT` and `UNPIVOT`.

use std::convert::Infallible;
use std::ops::ControlFlow;

use sqlparser::ast::{FunctionArg, PivotValueSource, TableFactor, Visit, visit_expressions};

use super::analyser::Analyser;
use super::columns::{Item, Lineage, named, remove};
use super::expression::column_name;
use super::names::{Name, Referent, arguments, stored};
use super::problem::Cause;
use super::scope::{Relation, Scope};
use super::select::untraced;

impl Analyser<'_> {
    pub fn table_function(&mut self, name: Name, args: &[FunctionArg], scope: &Scope) -> Relation {
        let parts: Vec<&str> = name.parts.iter().map(String::as_str).collect();
        // These list a stage's files, an earlier result or the account's objects.
        if let ["DIRECTORY" | "RESULT_SCAN"] | [.., "INFORMATION_SCHEMA", _] = parts.as_slice() {
            return self.stored_relation(&Referent::Metadata, name);
        }
        let input = arguments(args).fold(Lineage::sourceless(), |all, arg| {
            all.with(&self.walk(arg, scope))
        });
        let columns: &[&str] = match parts.as_slice() {
            ["FLATTEN"] => &["SEQ", "KEY", "PATH", "INDEX", "VALUE", "THIS"],
            ["SPLIT_TO_TABLE" | "STRTOK_SPLIT_TO_TABLE"] => &["SEQ", "INDEX", "VALUE"],
            ["GENERATOR"] => &[],
            _ => {
                match name.is_runtime() {
                    true => self.report_placeholders(name.span, Cause::RuntimeTable),
                    false => {
                        let what = format!("the table function {}", parts.join("."));
                        self.report(Cause::Opaque(what).at(name.span.start));
                    }
                }
                return Relation {
                    name: name.parts,
                    items: vec![Item::unknown()],
                };
            }
        };
        let items = columns
            .iter()
            .map(|column| Item::column(*column, input.clone()))
            .collect();
        Relation {
            name: name.parts,
            items,
        }
    }

    /// Applies `operator`, a `PIVOT`, `UNPIVOT` or `MATCH_RECOGNIZE`, to `table`.
    pub fn reshape(
        &mut self,
        operator: &TableFactor,
        table: &TableFactor,
        outer: &Scope,
    ) -> Relation {
        let mut scope = Scope::within(outer.outer);
        self.factor(table, &mut scope);
        let mut items = scope.items.clone();
        match operator {
            TableFactor::Pivot {
                aggregate_functions,
                value_column,
                value_source,
                default_on_null,
                ..
            } => {
                let lineage = Lineage::sourceless()
                    .with(&self.walk(aggregate_functions, &scope))
                    .with(&self.walk(value_column, &scope))
                    .with(&self.walk(default_on_null, &scope));
                self.walk(value_source, &scope);
                self.consume(&mut items, aggregate_functions);
                self.consume(&mut items, value_column);
                match (value_source, aggregate_functions.as_slice()) {
                    (PivotValueSource::List(values), [aggregate])
                        if aggregate.alias.is_none()
                            && self.spend(values.len() * lineage.weight()) =>
                    {
                        for value in values {
                            // Without an alias, the name is the literal with its quotes.
                            let name = value
                                .alias
                                .as_ref()
                                .map_or_else(|| value.expr.to_string(), stored);
                            items.push(match name.contains(super::PLACEHOLDER) {
                                true => untraced("a PIVOT on values from run time", self.start()),
                                false => Item::column(name, lineage.clone()),
                            });
                        }
                    }
                    _ => items.push(untraced(
                        "a PIVOT that does not list their names",
                        self.start(),
                    )),
                }
            }
            TableFactor::Unpivot {
                value,
                name,
                columns,
                ..
            } => {
                let lineage = self.walk(columns, &scope);
                self.consume(&mut items, columns);
                items.push(named(&stored(name), Lineage::sourceless()));
                items.push(match column_name(value) {
                    Some(value) => named(value.last(), lineage),
                    None => untraced("an UNPIVOT into several values", self.start()),
                });
            }
            _ => items = vec![untraced("MATCH_RECOGNIZE", self.start())],
        }
        Relation {
            name: scope
                .relations
                .pop()
                .map(|relation| relation.name)
                .unwrap_or_default(),
            items,
        }
    }

    /// Removes the columns that `node` names. With a placeholder among them, none is certain to stay.
    fn consume(&mut self, items: &mut Vec<Item>, node: &impl Visit) {
        let ControlFlow::Continue(()) = visit_expressions(node, |expr| {
            match column_name(expr) {
                Some(name) if name.is_runtime() || !self.spend(items.len() / 32) => {
                    *items = vec![Item::unknown()]
                }
                Some(name) => remove(items, name.last()),
                None => {}
            }
            ControlFlow::<Infallible>::Continue(())
        });
    }
}

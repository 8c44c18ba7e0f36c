//! The `FROM` clause: tables, subqueries and joins.

use sqlparser::ast::{
    Expr, FunctionArguments, Join, JoinConstraint, JoinOperator as Op, TableAlias, TableFactor,
    TableWithJoins,
};

use super::PLACEHOLDER;
use super::analyser::Analyser;
use super::columns::{Item, Lineage, Origin, named, remove, require, weight};
use super::expression::listed;
use super::names::{Name, Referent, stored};
use super::problem::Cause;
use super::query::renamed;
use super::scope::{Relation, Scope};
use super::select::untraced;

/// The side of a join whose values a column of `USING` holds.
#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
    Both,
}

impl Analyser<'_> {
    pub fn from(&mut self, tables: &[TableWithJoins], scope: &mut Scope) {
        for table in tables {
            self.joined(table, scope);
        }
    }

    fn joined(&mut self, table: &TableWithJoins, scope: &mut Scope) {
        let first = scope.items.len();
        self.factor(&table.relation, scope);
        for join in &table.joins {
            self.join(join, first, scope);
        }
    }

    /// Joins a relation to the scope's items from `first` on.
    fn join(&mut self, join: &Join, first: usize, scope: &mut Scope) {
        let middle = scope.items.len();
        self.factor(&join.relation, scope);
        self.walk(&join.join_operator, scope);
        let (constraint, side) = match &join.join_operator {
            Op::Left(on) | Op::LeftOuter(on) | Op::AsOf { constraint: on, .. } => (on, Side::Left),
            Op::Right(on) | Op::RightOuter(on) => (on, Side::Right),
            Op::Join(on) | Op::Inner(on) | Op::FullOuter(on) => (on, Side::Both),
            _ => return,
        };
        if matches!(constraint, JoinConstraint::On(_) | JoinConstraint::None) {
            return;
        }
        let mut right = scope.items.split_off(middle);
        let mut left = scope.items.split_off(first);
        if !self.spend(left.len() * right.len() / 32) {
            return;
        }
        let shared: Vec<String> = match constraint {
            JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _) => names
                .iter()
                .map(|name| Name::of_object(name).last().to_owned())
                .collect(),
            _ => {
                let is_shared = |name: &&str| right.iter().any(|item| item.name() == Some(name));
                left.iter()
                    .filter_map(Item::name)
                    .filter(is_shared)
                    .map(String::from)
                    .collect()
            }
        };
        // The shared columns come first, so with a gap on either side no position is certain.
        if *constraint == JoinConstraint::Natural {
            scope
                .items
                .extend(left.extract_if(.., |item| item.is_gap()));
            scope
                .items
                .extend(right.extract_if(.., |item| item.is_gap()));
        }
        for name in shared {
            if !self.spend(1 + (left.len() + right.len()) / 32) {
                return;
            }
            let of_left = require(&left, &name, self.start());
            let of_right = require(&right, &name, self.start());
            self.depend_on(&of_left);
            self.depend_on(&of_right);
            let mut lineage = match side {
                Side::Left => of_left,
                Side::Right => of_right,
                Side::Both => of_left.with(&of_right),
            };
            lineage.derived |= matches!(join.join_operator, Op::FullOuter(_));
            scope.items.push(named(&name, lineage));
            remove(&mut left, &name);
            remove(&mut right, &name);
        }
        scope.items.extend(left.into_iter().chain(right));
    }

    /// Adds a relation to the scope.
    pub fn factor(&mut self, factor: &TableFactor, scope: &mut Scope) {
        if let TableFactor::NestedJoin {
            table_with_joins,
            alias: None,
        } = factor
        {
            return self.joined(table_with_joins, scope);
        }
        let relation = self.relation(factor, scope);
        self.enter(relation, scope);
    }

    pub fn enter(&mut self, mut relation: Relation, scope: &mut Scope) {
        if !self.spend(weight(&relation.items)) {
            relation.items = vec![Item::unknown()];
        }
        scope.items.extend(relation.items.iter().cloned());
        scope.relations.push(relation);
    }

    pub fn relation(&mut self, factor: &TableFactor, scope: &Scope) -> Relation {
        let unnamed = |items| Relation {
            name: Vec::new(),
            items,
        };
        if self.is_exhausted() {
            return unnamed(vec![Item::unknown()]);
        }
        let (relation, alias) = match factor {
            TableFactor::Table {
                name,
                alias,
                args: None,
                version,
                ..
            } => {
                self.walk(version, scope);
                (self.table(Name::of_object(name)), alias)
            }
            TableFactor::Table {
                name,
                alias,
                args: Some(call),
                ..
            } => (
                self.table_function(Name::of_object(name), &call.args, scope),
                alias,
            ),
            TableFactor::Function {
                name, args, alias, ..
            } => (
                self.table_function(Name::of_object(name), args, scope),
                alias,
            ),
            TableFactor::TableFunction {
                expr: Expr::Function(call),
                alias,
            } => {
                if let FunctionArguments::Subquery(query) = &call.args {
                    self.query(query, Some(scope));
                }
                (
                    self.table_function(Name::of_object(&call.name), listed(call), scope),
                    alias,
                )
            }
            TableFactor::TableFunction { expr, alias } => {
                self.walk(expr, scope);
                (self.table(Name::of_literal(Some(expr), self.here())), alias)
            }
            TableFactor::Derived {
                lateral,
                subquery,
                alias,
                ..
            } => (
                unnamed(self.query(subquery, if *lateral { Some(scope) } else { scope.outer })),
                alias,
            ),
            TableFactor::NestedJoin {
                table_with_joins,
                alias,
            } => {
                let mut inner = Scope::within(scope.outer);
                self.joined(table_with_joins, &mut inner);
                (unnamed(inner.items), alias)
            }
            TableFactor::Pivot { table, alias, .. }
            | TableFactor::Unpivot { table, alias, .. }
            | TableFactor::MatchRecognize { table, alias, .. } => {
                (self.reshape(factor, table, scope), alias)
            }
            TableFactor::SemanticView { name, alias, .. } => {
                self.table(Name::of_object(name));
                (
                    unnamed(vec![untraced("SEMANTIC_VIEW", self.start())]),
                    alias,
                )
            }
            _ => {
                self.report(
                    Cause::Opaque("a FROM item of another SQL dialect".into()).at(self.start()),
                );
                return Relation {
                    name: vec![PLACEHOLDER.into()],
                    items: vec![Item::unknown()],
                };
            }
        };
        aliased(relation, alias.as_ref())
    }

    /// Resolves a name to a CTE, or to a table that it records as read.
    pub fn table(&mut self, name: Name) -> Relation {
        if let ([single], false) = (name.parts.as_slice(), name.is_runtime()) {
            self.spend(self.ctes.len() / 64);
            if let Some(cte) = self.ctes.iter_mut().rev().find(|cte| cte.name == *single) {
                cte.is_used = true;
                return Relation {
                    items: cte.items.clone(),
                    name: name.parts,
                };
            }
            // A CTE whose name only run time knows may be the one that is meant.
            if self.ctes.iter().any(|cte| cte.name.contains(PLACEHOLDER)) {
                return Relation {
                    name: name.parts,
                    items: vec![Item::unknown()],
                };
            }
        }
        if name.parts.first().is_some_and(|part| part.starts_with('@')) {
            return self.stored_relation(&Referent::Metadata, name);
        }
        let table = self.qualify(&name.parts, name.span);
        if let Referent::Table(table) = &table {
            self.found.reads.insert(table.clone());
        }
        self.stored_relation(&table, name)
    }

    pub fn stored_relation(&self, table: &Referent, name: Name) -> Relation {
        let Referent::Table(table) = table else {
            let item = if matches!(table, Referent::Metadata) {
                Item::gap(Origin::Metadata)
            } else {
                Item::unknown()
            };
            return Relation {
                name: name.parts,
                items: vec![item],
            };
        };
        let items = match self
            .catalog
            .get(table)
            .filter(|columns| !columns.is_empty())
        {
            Some(columns) => columns
                .iter()
                .map(|each| Item::column(each, Lineage::copy_of(table, each)))
                .collect(),
            None => vec![Item::gap(Origin::Table(table.clone()))],
        };
        Relation {
            name: vec![
                table.database.clone(),
                table.schema.clone(),
                table.table.clone(),
            ],
            items,
        }
    }
}

pub fn aliased(relation: Relation, alias: Option<&TableAlias>) -> Relation {
    match alias {
        Some(alias) => Relation {
            name: vec![stored(&alias.name)],
            items: renamed(relation.items, alias),
        },
        None => relation,
    }
}

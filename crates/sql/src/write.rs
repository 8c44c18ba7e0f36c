//! Statements that change a table.

use fivetran_lineage_core::TableName;
use sqlparser::ast::{
    Assignment, AssignmentTarget, CreateTable, CreateView, Delete, FromTable, Insert, Merge,
    MergeAction, MergeInsertKind, MergeUpdateKind, MultiTableInsertValue, ObjectName, TableFactor,
    TableObject, Update, UpdateTableFromKind,
};

use super::analyser::Analyser;
use super::columns::{Item, Lineage, Positions, counts_differ, merged, named, require};
use super::from::aliased;
use super::names::{Name, Referent, stored};
use super::problem::Cause;
use super::scope::{Relation, Scope};
use super::select::untraced;

pub struct Target {
    /// `None` if the table is not known, which has been reported.
    table: Option<TableName>,
    relation: Relation,
}

impl Analyser<'_> {
    pub fn insert(&mut self, insert: &Insert) {
        let values = insert.source.as_ref().map(|query| self.query(query, None));
        if insert.multi_table_insert_type.is_some() {
            return self.insert_into_several(insert, values.unwrap_or_default());
        }
        let TableObject::TableName(name) = &insert.table else {
            return self.report(Cause::Opaque("an INSERT into a function".into()).at(self.start()));
        };
        let target = self.target(Name::of_object(name));
        self.write_by_position(
            &target,
            &last_parts(&insert.columns),
            &values.unwrap_or_default(),
        );
    }

    fn insert_into_several(&mut self, insert: &Insert, items: Vec<Item>) {
        let scope = Scope {
            items,
            ..Scope::default()
        };
        let conditional = insert
            .multi_table_when_clauses
            .iter()
            .flat_map(|when| &when.into_clauses);
        let otherwise = insert.multi_table_else_clause.iter().flatten();
        for when in &insert.multi_table_when_clauses {
            self.walk(&when.condition, &scope);
        }
        for into in insert
            .multi_table_into_clauses
            .iter()
            .chain(conditional)
            .chain(otherwise)
        {
            let listed: Option<Vec<Item>> = into.values.as_ref().map(|row| {
                let values = row.values.iter().map(|value| match value {
                    MultiTableInsertValue::Expr(expr) => self.expression(expr, &scope),
                    MultiTableInsertValue::Default => Lineage::sourceless(),
                });
                values.map(|lineage| Item::column("", lineage)).collect()
            });
            let target = self.target(Name::of_object(&into.table_name));
            let columns: Vec<String> = into.columns.iter().map(stored).collect();
            self.write_by_position(&target, &columns, listed.as_ref().unwrap_or(&scope.items));
        }
    }

    pub fn update(&mut self, update: &Update) {
        let mut scope = Scope::default();
        let target = self.target_in_scope(&update.table.relation, &mut scope);
        for join in &update.table.joins {
            self.factor(&join.relation, &mut scope);
        }
        if let Some(UpdateTableFromKind::BeforeSet(from) | UpdateTableFromKind::AfterSet(from)) =
            &update.from
        {
            self.from(from, &mut scope);
        }
        self.assign(&target, &update.assignments, &scope);
        self.walk(&update.selection, &scope);
    }

    pub fn delete(&mut self, delete: &Delete) {
        let mut scope = Scope::default();
        let (FromTable::WithFromKeyword(tables) | FromTable::WithoutKeyword(tables)) = &delete.from;
        for table in tables {
            self.target_in_scope(&table.relation, &mut scope);
            for join in &table.joins {
                self.factor(&join.relation, &mut scope);
            }
        }
        self.from(delete.using.as_deref().unwrap_or_default(), &mut scope);
        self.walk(&delete.selection, &scope);
    }

    pub fn merge(&mut self, merge: &Merge) {
        // A row that is not matched has only the source's columns.
        let mut unmatched = Scope::default();
        self.factor(&merge.source, &mut unmatched);
        let mut matched = Scope {
            relations: unmatched.relations.clone(),
            items: unmatched.items.clone(),
            ..Scope::default()
        };
        let target = self.target_in_scope(&merge.table, &mut matched);
        self.walk(&merge.on, &matched);
        for clause in &merge.clauses {
            self.walk(&clause.predicate, &matched);
            match &clause.action {
                MergeAction::Update(update) => match &update.kind {
                    MergeUpdateKind::Set(assignments) => {
                        self.assign(&target, assignments, &matched)
                    }
                    MergeUpdateKind::Wildcard => self.write(&target, unmatched.items.clone()),
                },
                MergeAction::Insert(insert) => match &insert.kind {
                    MergeInsertKind::Values(values) => {
                        let values = self.values(values, &unmatched);
                        self.write_by_position(&target, &last_parts(&insert.columns), &values);
                    }
                    MergeInsertKind::Row => self.write_by_position(&target, &[], &unmatched.items),
                    MergeInsertKind::Wildcard => self.write(&target, unmatched.items.clone()),
                },
                MergeAction::Delete { .. } | MergeAction::DoNothing { .. } => {}
            }
        }
    }

    pub fn create_table(&mut self, create: &CreateTable) {
        let values = match (&create.query, &create.clone) {
            (Some(query), _) => Some(self.query(query, None)),
            (None, Some(original)) => Some(self.table(Name::of_object(original)).items),
            (None, None) => None,
        };
        let columns = create.columns.iter().map(|column| stored(&column.name));
        self.create(&create.name, columns.collect(), values);
    }

    pub fn create_view(&mut self, view: &CreateView) {
        let values = self.query(&view.query, None);
        let columns = view.columns.iter().map(|column| stored(&column.name));
        self.create(&view.name, columns.collect(), Some(values));
    }

    fn create(&mut self, name: &ObjectName, columns: Vec<String>, values: Option<Vec<Item>>) {
        let mut target = self.target(Name::of_object(name));
        // The catalog describes the table that this one replaces.
        target.relation.items = vec![Item::unknown()];
        if let Some(table) = &target.table
            && let Some(listed) = self.found.temporary.get_mut(table)
        {
            let names = values
                .iter()
                .flatten()
                .map(|item| item.name().map(String::from));
            *listed = match columns.is_empty() {
                true => names.collect::<Option<_>>().unwrap_or_default(),
                false => columns.clone(),
            };
        }
        match values {
            Some(values) if columns.is_empty() => self.write(&target, values),
            Some(values) => self.write_by_position(&target, &columns, &values),
            None => {}
        }
    }

    /// Records a table as written.
    pub fn target(&mut self, name: Name) -> Target {
        let named = self.qualify(&name.parts, name.span);
        let relation = self.stored_relation(&named, name);
        self.spend(relation.items.len());
        let Referent::Table(table) = named else {
            return Target {
                table: None,
                relation,
            };
        };
        self.found.writes.entry(table.clone()).or_default();
        Target {
            table: Some(table),
            relation,
        }
    }

    fn target_in_scope(&mut self, factor: &TableFactor, scope: &mut Scope) -> Target {
        let (name, alias) = match factor {
            TableFactor::Table { name, alias, .. } => (Name::of_object(name), alias.as_ref()),
            TableFactor::TableFunction { expr, alias } => {
                (Name::of_literal(Some(expr), self.here()), alias.as_ref())
            }
            _ => (
                Name {
                    parts: Vec::new(),
                    span: self.here(),
                },
                None,
            ),
        };
        let target = self.target(name);
        self.enter(aliased(target.relation.clone(), alias), scope);
        target
    }

    fn assign(&mut self, target: &Target, assignments: &[Assignment], scope: &Scope) {
        let mut items = Vec::new();
        for assignment in assignments {
            let value = self.expression(&assignment.value, scope);
            items.push(match &assignment.target {
                AssignmentTarget::ColumnName(name) => named(Name::of_object(name).last(), value),
                AssignmentTarget::Tuple(_) => untraced("an assignment to several", self.start()),
            });
        }
        self.write(target, items);
    }

    /// Writes the values to the listed columns, or with no list to all of the table's.
    fn write_by_position(&mut self, target: &Target, listed: &[String], values: &[Item]) {
        let columns = match listed {
            [] => target.relation.items.clone(),
            _ => listed
                .iter()
                .map(|name| named(name, Lineage::sourceless()))
                .collect(),
        };
        let positions = Positions::new(values, self.start());
        // Binds and literals have no lineage, and a list of them that code generates has no certain length.
        let mut unplaced = if merged(values).is_constant() {
            Some(Lineage::sourceless())
        } else {
            counts_differ(&columns, values)
                .then(|| Lineage::unresolved([Cause::ColumnCount.at(self.start())]))
        };
        let mut items = Vec::new();
        for (position, column) in columns.into_iter().enumerate() {
            let Some(name) = column.name() else {
                unplaced = Some(merged([&column]));
                items.push(column);
                continue;
            };
            let lineage = unplaced.clone().unwrap_or_else(|| positions.get(position));
            if !self.spend(lineage.weight()) {
                return;
            }
            items.push(Item::column(name, lineage));
        }
        self.write(target, items);
    }

    fn write(&mut self, target: &Target, mut items: Vec<Item>) {
        let Some(table) = &target.table else { return };
        let earlier = self.found.writes.get(table).map_or(0, Vec::len);
        if !self
            .spend(items.len() * (1 + (items.len() + earlier + target.relation.items.len()) / 64))
        {
            return;
        }
        // A column that the catalog denies is reported, not published.
        items.retain(|item| {
            let problems = item
                .name()
                .map(|name| require(&target.relation.items, name, self.start()).problems);
            let problems = problems.unwrap_or_default();
            problems
                .iter()
                .for_each(|problem| self.report((**problem).clone()));
            problems.is_empty()
        });
        let columns = self.publish(items);
        let written = self.found.writes.entry(table.clone()).or_default();
        for column in columns {
            match written
                .iter_mut()
                .find(|earlier| earlier.name == column.name)
            {
                Some(earlier) => {
                    earlier.sources.extend(column.sources);
                    earlier.derived |= column.derived;
                }
                None => written.push(column),
            }
        }
    }
}

fn last_parts(names: &[ObjectName]) -> Vec<String> {
    names
        .iter()
        .map(|name| Name::of_object(name).last().to_owned())
        .collect()
}

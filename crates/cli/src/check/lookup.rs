//! Finds a changed table or column among those that Fivetran loads, by the source's own rules for names.

use fivetran_lineage_core::fivetran::{ColumnList, Connection};
use fivetran_lineage_core::{DesiredEdge, DesiredLineage, Reason, Skip, SourceKey};

use super::report::Judgement;
use crate::source_tables::{describe, hides_tables};
use crate::spelling;
use fivetran_lineage_schema::{ChangeKind, Dialect, Subject};

pub enum Lookup<T> {
    Loaded(T),
    /// Fivetran's answer decides the matter, so Snowflake need not be asked.
    Settled(Judgement),
}

pub struct Source<'a> {
    desired: &'a DesiredLineage,
    dialect: Option<Dialect>,
    database: Option<String>,
    default_schema: Option<String>,
    /// The migrations add these columns, so Fivetran does not know them yet.
    added_columns: Vec<(SourceKey, String)>,
}

type NameTest = fn(&str, &str) -> bool;
const EXACT: NameTest = |a, b| a == b;
const ANY_CASE: NameTest = |a, b| a.to_lowercase() == b.to_lowercase();

impl<'a> Source<'a> {
    pub fn new(
        desired: &'a DesiredLineage,
        connection: &Connection,
        dialect: Option<Dialect>,
        schema: Option<String>,
    ) -> Self {
        let database = connection.config.text("database");
        let default_schema = schema.or(match dialect {
            Some(Dialect::Postgres) => Some("public".into()),
            Some(Dialect::SqlServer) => Some("dbo".into()),
            _ => database.clone(),
        });
        Self {
            desired,
            dialect,
            database,
            default_schema,
            added_columns: Vec::new(),
        }
    }

    pub fn tables(&self, subject: &Subject, kind: ChangeKind) -> Lookup<Vec<&'a DesiredEdge>> {
        if let (Some(named), Some(own)) = (&subject.database, &self.database)
            && !ANY_CASE(named, own)
        {
            return Lookup::Settled(Judgement::safe(format!(
                "the connection reads the database {own}"
            )));
        }
        let schemas = match subject.schemas.as_slice() {
            [] => self.default_schema.as_slice(),
            named => named,
        };
        for schema in schemas {
            let found = self
                .name_tests(kind)
                .iter()
                .find_map(|same| self.in_schema(schema, subject, *same));
            if let Some(found) = found {
                return found;
            }
        }
        // The migration's user may have a default schema of its own, which nothing here shows.
        if let (true, Some(table)) = (subject.schemas.is_empty(), &subject.table) {
            for same in self.name_tests(kind) {
                let tables = self.loaded(|item| same(&item.table, table));
                if !tables.is_empty() {
                    return Lookup::Loaded(tables);
                }
            }
        }
        Lookup::Settled(self.unlisted(subject, schemas, kind))
    }

    /// Returns the column's name as Snowflake stores it.
    pub fn column(
        &self,
        table: &DesiredEdge,
        list: &ColumnList,
        name: &str,
        is_optional: bool,
        kind: ChangeKind,
    ) -> Lookup<String> {
        for same in self.name_tests(kind) {
            if let Some(column) = list
                .copied
                .iter()
                .find(|column| same(&column.name_at_source, name))
            {
                return Lookup::Loaded(self.desired.casing.stored(&column.name_in_destination));
            }
            if list.blocked.iter().any(|blocked| same(blocked, name)) {
                return Lookup::Settled(Judgement::safe(Reason::Disabled.advice()));
            }
            if list
                .unreadable
                .iter()
                .any(|unreadable| same(unreadable, name))
            {
                return Lookup::Settled(Judgement::unknown(
                    "Fivetran's entry for the column is incomplete",
                ));
            }
            if self
                .added_columns
                .iter()
                .any(|(item, added)| *item == table.item && same(added, name))
            {
                return Lookup::Settled(Judgement::safe("an earlier statement adds it"));
            }
        }
        Lookup::Settled(if is_optional {
            Judgement::safe("Fivetran lists no such column")
        } else {
            not_listed(
                "column",
                name,
                list.copied
                    .iter()
                    .map(|column| column.name_at_source.as_str()),
            )
        })
    }

    pub fn note_added(&mut self, table: &DesiredEdge, column: &str) {
        self.added_columns
            .push((table.item.clone(), column.to_owned()));
    }

    /// Whether case counts in MySQL and SQL Server is a setting of the server, so the safe guess is that it does not.
    fn name_tests(&self, kind: ChangeKind) -> &'static [NameTest] {
        if self.dialect == Some(Dialect::Postgres) && kind != ChangeKind::Named {
            &[EXACT]
        } else {
            &[EXACT, ANY_CASE]
        }
    }

    fn loaded(&self, is_wanted: impl Fn(&SourceKey) -> bool) -> Vec<&'a DesiredEdge> {
        self.desired
            .edges
            .iter()
            .filter(|table| is_wanted(&table.item))
            .collect()
    }

    fn in_schema(
        &self,
        schema: &str,
        subject: &Subject,
        same: NameTest,
    ) -> Option<Lookup<Vec<&'a DesiredEdge>>> {
        let table = subject.table.as_ref();
        let is_skipped = |skip: &&Skip| match table {
            Some(table) => same(&skip.subject, &format!("{schema}.{table}")),
            None => {
                hides_tables(skip)
                    && skip
                        .subject
                        .split_once('.')
                        .is_some_and(|(own, _)| same(own, schema))
            }
        };
        if let Some(skip) = self.desired.skips.iter().find(is_skipped) {
            return Some(Lookup::Settled(judge_skip(skip)));
        }
        let tables = self.loaded(|item| {
            same(&item.schema, schema) && table.is_none_or(|table| same(&item.table, table))
        });
        (!tables.is_empty()).then_some(Lookup::Loaded(tables))
    }

    fn unlisted(&self, subject: &Subject, schemas: &[String], kind: ChangeKind) -> Judgement {
        let DesiredLineage { edges, skips, .. } = self.desired;
        let is_about_schema =
            |skip: &Skip| schemas.iter().any(|schema| ANY_CASE(&skip.subject, schema));
        let hides_it = |skip: &&Skip| {
            (hides_tables(skip) || skip.reason == Reason::OtherDestination)
                && (edges.is_empty() || is_about_schema(skip))
        };
        if let Some(skip) = skips
            .iter()
            .find(hides_it)
            .or(skips.iter().find(|skip| is_about_schema(skip)))
        {
            return judge_skip(skip);
        }
        match &subject.table {
            Some(table) if kind == ChangeKind::Named => not_listed(
                "table",
                table,
                edges.iter().map(|edge| edge.item.table.as_str()),
            ),
            _ => Judgement::safe("Fivetran does not load it"),
        }
    }
}

fn judge_skip(skip: &Skip) -> Judgement {
    match skip.reason {
        Reason::Disabled | Reason::DeletedAtSource => Judgement::safe(describe(skip)),
        _ => Judgement::unknown(describe(skip)),
    }
}

fn not_listed<'a>(noun: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Judgement {
    let remedy = match spelling::closest(name, known).filter(|closest| *closest != name) {
        Some(closest) => format!("did you mean {closest:?}?"),
        None => "check the name against the connection's Schema tab".into(),
    };
    Judgement::unknown(format!("Fivetran lists no such {noun}; {remedy}"))
}

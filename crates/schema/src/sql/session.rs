//! Follows `USE` and `search_path`, which say what a short name means.

use std::collections::{BTreeMap, BTreeSet};

use super::Scanner;
use super::cursor::{Cursor, has_placeholder};
use super::script::Script;
use crate::{Dialect, Subject};

#[derive(Clone, Default)]
pub struct Session {
    database: Option<String>,
    schemas: Vec<String>,
    /// `SET LOCAL` beats the schemas until the transaction ends.
    local_schemas: Option<Vec<String>>,
    pub temporary_tables: BTreeSet<Subject>,
    /// Each of MySQL's variables, and each prepared statement, holds one of these texts. `None` is any text.
    pub variables: BTreeMap<String, Option<Vec<String>>>,
    pub prepared: BTreeMap<String, Option<Vec<String>>>,
}

impl Session {
    pub fn end_transaction(&mut self) {
        self.local_schemas = None;
    }

    pub fn forget_variables(&mut self) {
        self.variables
            .values_mut()
            .chain(self.prepared.values_mut())
            .for_each(|texts| *texts = None);
    }

    fn set_search_path(&mut self, schemas: Vec<String>, is_local: bool) {
        self.local_schemas = is_local.then(|| schemas.clone());
        if !is_local {
            self.schemas = schemas;
        }
    }
}

impl Scanner {
    pub(super) fn session_command(&mut self, mut sql: Cursor) -> Option<()> {
        if sql.eat("USE") && !sql.starts_with("HINT|PLAN") {
            let name = sql.identifier()?;
            match self.dialect {
                Dialect::MySql => self.session.schemas = vec![name],
                _ => self.session.database = Some(name),
            }
        }
        if self.dialect != Dialect::Postgres {
            return Some(());
        }
        if sql.eat("SET") {
            let is_local = sql.eat("LOCAL");
            sql.eat("SESSION");
            if sql.eat("search_path TO|=") || sql.eat("SCHEMA") {
                self.session.set_search_path(search_path(sql)?, is_local);
            }
        } else if sql.eat("RESET search_path|ALL") {
            self.session.set_search_path(Vec::new(), false);
        } else if sql.starts_with("SELECT|PERFORM")
            && let Some(mut arguments) = sql.after("set_config (")
            && arguments.string().is_some_and(|name| name == "search_path")
        {
            arguments.eat(",");
            let path = Script::new(&arguments.string()?, self.dialect);
            self.session
                .set_search_path(search_path(path.cursor())?, arguments.eat(", true"));
        }
        Some(())
    }

    pub(super) fn schema(&self, sql: &mut Cursor) -> Option<Subject> {
        Some(Subject {
            database: self.session.database.clone(),
            schemas: vec![sql.identifier()?],
            ..Subject::default()
        })
    }

    pub(super) fn table(&self, sql: &mut Cursor) -> Option<Subject> {
        self.table_named(sql.name()?)
    }

    pub(super) fn table_named(&self, mut parts: Vec<Option<String>>) -> Option<Subject> {
        let table = parts.pop()??;
        let search_path = self
            .session
            .local_schemas
            .as_ref()
            .unwrap_or(&self.session.schemas);
        Some(Subject {
            table: Some(table),
            schemas: parts
                .pop()
                .flatten()
                .map_or_else(|| search_path.clone(), |schema| vec![schema]),
            database: parts.pop().flatten().or(self.session.database.clone()),
            ..Subject::default()
        })
    }
}

fn search_path(sql: Cursor) -> Option<Vec<String>> {
    if sql.is_empty() || sql.starts_with("DEFAULT") {
        return Some(Vec::new());
    }
    let schema = |mut item: Cursor| {
        item.identifier()
            .or_else(|| item.string().filter(|name| !has_placeholder(name)))
    };
    sql.items().map(schema).collect()
}

//! Follows blocks, and calls of procedures. A routine's body changes nothing until the routine is called.

use std::collections::{BTreeMap, BTreeSet};

use super::cursor::Cursor;
use super::scan::{NOT_UNDERSTOOD, Scanner};
use super::split::{self, Script};
use super::{Change, ChangeKind, Dialect};

const MAX_NESTING: usize = 16;
const DYNAMIC_SQL: &str = "it runs dynamic SQL";
const HARMLESS_PROCEDURES: [&str; 10] = [
    "sp_addextendedproperty",
    "sp_addrolemember",
    "sp_dropextendedproperty",
    "sp_getapplock",
    "sp_recompile",
    "sp_refreshsqlmodule",
    "sp_refreshview",
    "sp_releaseapplock",
    "sp_updateextendedproperty",
    "sp_updatestats",
];

impl Scanner {
    pub(super) fn define(&mut self, mut sql: Cursor) {
        let Some(name) = routine_name(&mut sql) else {
            return self.unclear(NOT_UNDERSTOOD);
        };
        let outer_changes = std::mem::take(&mut self.changes);
        let outer_session = self.session.clone();
        match self.dialect {
            // A body that is not quoted can hold only queries.
            Dialect::Postgres
                if sql.after("AS").is_none() || sql.after("BEGIN ATOMIC").is_some() => {}
            Dialect::Postgres => self.block(sql),
            _ => self.nested_statements(sql),
        }
        self.session = outer_session;
        let mut changes = std::mem::replace(&mut self.changes, outer_changes);
        // Routines that call each other twice would double the list at every level.
        let mut seen = BTreeSet::new();
        changes.retain(|change| seen.insert((change.kind, change.subject.clone())));
        self.routines.insert(name, changes);
    }

    /// Reads the quoted body of PostgreSQL's `DO` or `CREATE FUNCTION`.
    pub(super) fn block(&mut self, sql: Cursor) {
        if let Some(mut language) = sql.after("LANGUAGE") {
            let language = language
                .identifier()
                .or_else(|| language.string())
                .unwrap_or_default();
            if !matches!(language.to_lowercase().as_str(), "plpgsql" | "sql") {
                return self.unclear("it runs code in another language than SQL");
            }
        }
        let body = sql.positions().find_map(|mut position| {
            position.eat("DO|AS|plpgsql").then_some(())?;
            Some((position.line(), position.string()?))
        });
        let Some((line, body)) = body else {
            return self.unclear(NOT_UNDERSTOOD);
        };
        let script = Script::new(&body, self.dialect);
        if script.unreadable_from.is_some() {
            self.unclear(NOT_UNDERSTOOD);
        }
        self.line_offset += line - 1;
        self.nested_statements(script.cursor());
        self.line_offset -= line - 1;
    }

    fn nested_statements(&mut self, body: Cursor) {
        if self.depth == MAX_NESTING {
            return self.unclear("its blocks are nested too deeply");
        }
        self.depth += 1;
        split::statements(body).for_each(|statement| self.statement(statement));
        self.depth -= 1;
    }

    pub(super) fn execute(&mut self, mut sql: Cursor) -> Option<()> {
        if self.dialect != Dialect::SqlServer {
            if sql.eat("CALL") {
                self.call(sql)?;
            } else if sql.eat("EXECUTE") {
                self.unclear(DYNAMIC_SQL);
            }
            return Some(());
        }
        // The word also names a permission, and the user that a routine runs as.
        if !sql.eat("EXEC|EXECUTE") || sql.starts_with("ON|TO|FROM|AS|,") {
            return Some(());
        }
        if sql.skip(1).starts_with("=") {
            sql = sql.skip(2);
        }
        if self.call(sql).is_none() {
            self.unclear(DYNAMIC_SQL);
        }
        Some(())
    }

    pub(super) fn call(&mut self, mut sql: Cursor) -> Option<()> {
        match routine_name(&mut sql)?.as_str() {
            "sp_rename" => self.sp_rename(sql)?,
            "sp_executesql" => self.unclear(DYNAMIC_SQL),
            name if HARMLESS_PROCEDURES.contains(&name) => {}
            name if self.routines.contains_key(name) => self.run_routine(name),
            _ => self.unclear("it calls a procedure that the given files do not define"),
        }
        Some(())
    }

    /// PostgreSQL's functions may alter tables too. One that the files do not define is taken not to.
    pub(super) fn function_call(&mut self, mut sql: Cursor) {
        if self.dialect == Dialect::Postgres
            && sql.skip(1).starts_with("(")
            && let Some(name) = sql.identifier()
        {
            self.run_routine(&name.to_lowercase());
        }
    }

    /// The changes get the call's line, since the routine may be defined in another file.
    fn run_routine(&mut self, name: &str) {
        let changes = self.routines.get(name).into_iter().flatten();
        self.changes.extend(changes.map(|change| Change {
            line: self.line,
            ..change.clone()
        }));
    }

    fn sp_rename(&mut self, sql: Cursor) -> Option<()> {
        let arguments = rename_arguments(sql)?;
        let old_name = Script::new(arguments.get("@objname")?, self.dialect);
        let mut old_name = old_name.cursor();
        let mut parts = old_name.name().filter(|_| old_name.is_empty())?;
        let (may_be_table, may_be_column) = match arguments
            .get("@objtype")
            .map(|kind| kind.to_uppercase())
            .as_deref()
        {
            Some("INDEX" | "STATISTICS" | "USERDATATYPE") => (false, false),
            Some("OBJECT") => (true, false),
            Some("COLUMN") => (false, true),
            // Without a type, `a.b` is either a table in a schema or a column of a table.
            None => (true, parts.len() > 1),
            Some(_) => return None,
        };
        if may_be_table {
            self.note(ChangeKind::Renamed, self.table_named(parts.clone())?);
        }
        if may_be_column {
            let column = parts.pop()??;
            let table = self.table_named(parts)?;
            self.note(ChangeKind::Renamed, table.column(column, may_be_table));
            self.note(
                ChangeKind::Added,
                table.column(arguments.get("@newname")?.clone(), false),
            );
        }
        Some(())
    }
}

fn routine_name(sql: &mut Cursor) -> Option<String> {
    Some(sql.name()?.pop()??.to_lowercase())
}

/// Returns `None` if an argument is a variable.
fn rename_arguments(mut sql: Cursor) -> Option<BTreeMap<&'static str, String>> {
    const PARAMETERS: [&str; 3] = ["@objname", "@newname", "@objtype"];
    let mut arguments = BTreeMap::new();
    for positional in PARAMETERS {
        let named = PARAMETERS
            .into_iter()
            .find(|name| sql.eat(&format!("{name} =")));
        arguments.insert(
            named.unwrap_or(positional),
            sql.string().or_else(|| sql.identifier())?,
        );
        if !sql.eat(",") {
            break;
        }
    }
    Some(arguments)
}

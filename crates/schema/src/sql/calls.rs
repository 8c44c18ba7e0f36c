//! Follows blocks, and calls of procedures. A routine's body changes nothing until the routine is called.

use std::collections::{BTreeMap, BTreeSet};

use super::cursor::Cursor;
use super::dynamic::{DYNAMIC_SQL, literals};
use super::script::Script;
use super::{NOT_UNDERSTOOD, Scanner, split};
use crate::step::{Action, ColumnEdit, Edit, Step};
use crate::{Dialect, Feed, Subject};

const MAX_NESTING: usize = 16;
/// Calls multiply a routine's steps, so a file's size does not bound them.
const MAX_STEPS: usize = 500_000;
const TOO_MANY: &str =
    "its calls make too many changes to follow; give two dumps to --before and --after";
const TOO_DEEP: &str = "its blocks are nested too deeply; check what it changes by name";
const NOT_SQL: &str = "it runs code in another language than SQL; check what it changes by name";
const UNKNOWN_PROCEDURE: &str = "it calls a procedure that the given files do not define; give the file that does too, \
    or check what it changes by name";
const HARMLESS_PROCEDURES: [&str; 12] = [
    "sp_addextendedproperty",
    "sp_addrolemember",
    "sp_cdc_enable_db",
    "sp_cdc_enable_table",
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
        let is_postgres = self.dialect == Dialect::Postgres;
        // PostgreSQL's trigger only names its function, and may share that function's name.
        if is_postgres && !sql.starts_with("(") {
            return;
        }

        // The routine may call itself.
        let overload = self
            .routines
            .insert(name.clone(), Vec::new())
            .filter(|_| is_postgres);
        let outer_steps = std::mem::take(&mut self.steps);
        let outer = (self.session.clone(), self.is_conditional);
        self.is_conditional = true;
        self.session.forget_variables();
        match self.dialect {
            // A body that is not quoted can hold only queries.
            Dialect::Postgres
                if sql.after("AS").is_none() || sql.after("BEGIN ATOMIC").is_some() => {}
            Dialect::Postgres => self.block(sql),
            _ => self.nested_statements(sql),
        }
        (self.session, self.is_conditional) = outer;
        let mut steps = std::mem::replace(&mut self.steps, outer_steps);
        steps.extend(overload.into_iter().flatten());
        // Routines that call each other twice would double the list at every level.
        let mut seen = BTreeSet::new();
        steps.retain(|step| seen.insert(step.action.clone()));
        self.routines.insert(name, steps);
    }

    /// Reads the quoted body of PostgreSQL's `DO` or `CREATE FUNCTION`.
    pub(super) fn block(&mut self, sql: Cursor) {
        if let Some(mut language) = sql.after("LANGUAGE") {
            let language = language
                .identifier()
                .or_else(|| language.string())
                .unwrap_or_default();
            if !matches!(language.to_lowercase().as_str(), "plpgsql" | "sql") {
                return self.unclear(NOT_SQL);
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
        let was_conditional = self.is_conditional;
        self.is_conditional |= script.cursor().after("THEN|LOOP|RETURN").is_some();
        self.nested_script(&script, self.line_offset + line);
        self.is_conditional = was_conditional;
    }

    pub(super) fn nested_script(&mut self, script: &Script, first_line: u64) {
        let outer_offset = std::mem::replace(&mut self.line_offset, first_line.saturating_sub(1));
        let outer_acceptances = self.open(script);
        self.nested_statements(script.cursor());
        (self.line_offset, self.acceptances) = (outer_offset, outer_acceptances);
    }

    fn nested_statements(&mut self, body: Cursor) {
        if self.depth == MAX_NESTING {
            return self.unclear(TOO_DEEP);
        }
        self.depth += 1;
        split::statements(body).for_each(|statement| self.statement(statement));
        self.depth -= 1;
    }

    pub(super) fn execute(&mut self, mut sql: Cursor) -> Option<()> {
        if self.dialect != Dialect::SqlServer {
            if sql.eat("CALL") {
                self.session.forget_variables();
                self.call(sql)?;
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
        if let Some(text) = sql.brackets() {
            self.run(literals(text, 0));
        } else if self.call(sql).is_none() {
            self.unclear(DYNAMIC_SQL);
        }
        Some(())
    }

    pub(super) fn call(&mut self, mut sql: Cursor) -> Option<()> {
        match routine_name(&mut sql)?.as_str() {
            "sp_rename" => self.sp_rename(sql)?,
            // A procedure's argument cannot be an expression, so the string is the whole text.
            "sp_executesql" => self.run(sql.string().map(|text| vec![text])),
            "sp_cdc_disable_db" => self.step(Action::Cut(Feed::ChangeTracking, None)),
            "sp_cdc_disable_table" => {
                let mut arguments =
                    arguments(sql, ["@source_schema", "@source_name", "@capture_instance"])?;
                let table = self.table_named(vec![
                    arguments.remove("@source_schema"),
                    arguments.remove("@source_name"),
                ])?;
                self.step(Action::Cut(Feed::ChangeTracking, Some(table)));
            }
            name if HARMLESS_PROCEDURES.contains(&name) => {}
            name if self.routines.contains_key(name) => self.run_routine(name),
            _ => self.unclear(UNKNOWN_PROCEDURE),
        }
        Some(())
    }

    /// The steps get the call's line, since the routine may be defined in another file.
    pub(super) fn run_routine(&mut self, name: &str) {
        let steps = self.routines.get(name).map_or(&[][..], Vec::as_slice);
        if self.called_steps + steps.len() > MAX_STEPS {
            return self.unclear(TOO_MANY);
        }
        self.called_steps += steps.len();
        self.steps.extend(steps.iter().map(|step| Step {
            line: self.line,
            accepted: self.accepted.clone().or_else(|| step.accepted.clone()),
            ..step.clone()
        }));
    }

    fn sp_rename(&mut self, sql: Cursor) -> Option<()> {
        let arguments = arguments(sql, ["@objname", "@newname", "@objtype"])?;
        if arguments
            .values()
            .any(|name| name.contains(char::REPLACEMENT_CHARACTER))
        {
            self.undecodable_at.get_or_insert(self.line);
        }
        let old_name = Script::new(arguments.get("@objname")?, self.dialect);
        let mut old_name = old_name.cursor();
        let mut parts = old_name.name().filter(|_| old_name.is_empty())?;
        let new_name = arguments.get("@newname")?;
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
            let table = self.table_named(parts.clone())?;
            let to = Subject {
                table: Some(new_name.clone()),
                ..table.clone()
            };
            self.edit(
                &table,
                Edit::Rename {
                    to,
                    if_exists: false,
                },
            );
        }
        if may_be_column {
            let column = parts.pop()??;
            let rename = ColumnEdit::Rename {
                to: new_name.clone(),
                if_exists: may_be_table,
            };
            self.edit(&self.table_named(parts)?, Edit::Column(column, rename));
        }
        Some(())
    }
}

fn routine_name(sql: &mut Cursor) -> Option<String> {
    Some(sql.short_name()?.to_lowercase())
}

/// Reads the arguments of one of SQL Server's procedures. Returns `None` if one is a variable.
fn arguments(
    mut sql: Cursor,
    parameters: [&'static str; 3],
) -> Option<BTreeMap<&'static str, String>> {
    let mut arguments = BTreeMap::new();
    for positional in parameters {
        let named = parameters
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

//! Reads SQL that is run from a string.
//!
//! Migrations put a statement in a string to make it conditional, and most such statements add an index or a column.
//! So a string is read if all of it is written out. One that drops, renames or cuts anything stays unclear.

use super::cursor::Cursor;
use super::script::Script;
use super::{NOT_UNDERSTOOD, Scanner};
use crate::Dialect;
use crate::step::{Action, ColumnEdit, Edit, Step};

pub const DYNAMIC_SQL: &str =
    "it runs SQL from a string; write the statement out, or check what it changes by name";
const HARMLESS_OPENINGS: [&str; 4] = [
    "CREATE|ALTER|DROP INDEX|POLICY|SEQUENCE|TRIGGER",
    "CREATE UNIQUE INDEX",
    "COMMENT ON",
    "ANALYZE|GRANT|REINDEX",
];
const MAX_TEXTS: usize = 8;
/// What `format` puts in place of a name. No reader takes it for one.
const ANY_NAME: &str = "\"${name}\"";

impl Scanner {
    pub(super) fn dynamic_command(&mut self, mut sql: Cursor) -> Option<()> {
        match self.dialect {
            Dialect::Postgres if sql.eat("EXECUTE") => {
                let text = sql.split_at("USING|INTO").0;
                if !builds_harmless_statement(text) {
                    self.run(literals(text, 0).or_else(|| formatted(text)));
                }
            }
            Dialect::MySql if sql.eat("SET") => {
                let name = sql.variable()?;
                let mut texts = sql.eat("=|:=").then(|| literals(sql, 0)).flatten();
                if self.is_conditional {
                    let earlier = self
                        .session
                        .variables
                        .remove(&name)
                        .unwrap_or(Some(Vec::new()));
                    texts = texts.zip(earlier).map(|(new, old)| [new, old].concat());
                }
                self.session
                    .variables
                    .insert(name, texts.filter(|texts| texts.len() <= MAX_TEXTS));
            }
            Dialect::MySql if sql.eat("PREPARE") => {
                let name = sql.identifier()?.to_lowercase();
                sql.eat("FROM");
                let texts = match sql.variable() {
                    Some(variable) => self.session.variables.get(&variable).cloned().flatten(),
                    None => literals(sql, 0),
                };
                // Under a condition, the earlier text may still be the one that runs.
                let earlier = self
                    .session
                    .prepared
                    .remove(&name)
                    .filter(|_| self.is_conditional);
                self.session
                    .prepared
                    .insert(name, texts.filter(|_| earlier.is_none()));
            }
            Dialect::MySql if sql.eat("EXECUTE") => {
                let name = sql.identifier().unwrap_or_default().to_lowercase();
                let texts = self.session.prepared.remove(&name).flatten();
                self.run(texts);
            }
            _ => {}
        }
        Some(())
    }

    /// Any other mention of a variable may assign it, as `SELECT … INTO` does.
    pub(super) fn forget_variable(&mut self, previous: Cursor, mut position: Cursor) {
        if self.dialect == Dialect::MySql
            && !previous.starts_with("SET|FROM")
            && let Some(name) = position.variable()
        {
            self.session.variables.insert(name, None);
        }
    }

    /// Reads each of the texts that the statement may run. `None` is any text.
    pub(super) fn run(&mut self, texts: Option<Vec<String>>) {
        let Some(texts) = texts else {
            return self.unclear(DYNAMIC_SQL);
        };
        let (known, line, was_conditional) = (self.steps.len(), self.line, self.is_conditional);
        self.is_conditional |= texts.len() > 1;
        for text in &texts {
            let script = Script::new(text, self.dialect);
            if script.unreadable_from.is_some() {
                self.unclear(NOT_UNDERSTOOD);
            }
            self.nested_script(&script, line);
        }
        (self.line, self.is_conditional) = (line, was_conditional);
        if self.steps[known..].iter().any(may_harm) {
            self.steps.truncate(known);
            self.unclear(DYNAMIC_SQL);
        }
        self.steps[known..]
            .iter_mut()
            .for_each(|step| step.line = line);
    }
}

fn may_harm(step: &Step) -> bool {
    matches!(
        step.action,
        Action::Report(..)
            | Action::Cut(..)
            | Action::Table(
                _,
                Edit::Drop
                    | Edit::Rename { .. }
                    | Edit::Column(_, ColumnEdit::Drop { .. } | ColumnEdit::Rename { .. })
            )
    )
}

/// Returns the values that an expression may have, if it only chooses between whole strings.
pub fn literals(mut sql: Cursor, depth: usize) -> Option<Vec<String>> {
    (depth < MAX_TEXTS).then_some(())?;
    sql.eat("SELECT");
    let texts = if let Some(text) = sql.string() {
        vec![text]
    } else if sql.eat("IF") {
        let arguments: Vec<Cursor> = sql.brackets()?.items().collect();
        let [_, then, otherwise] = arguments.as_slice() else {
            return None;
        };
        [
            literals(*then, depth + 1)?,
            literals(*otherwise, depth + 1)?,
        ]
        .concat()
    } else {
        literals(sql.brackets()?, depth + 1)?
    };
    sql.is_empty().then_some(texts)
}

/// Knows a single statement about an index, a sequence or the like, whatever names are put into it.
fn builds_harmless_statement(mut sql: Cursor) -> bool {
    let has_one_statement = sql
        .positions()
        .filter_map(|mut part| part.string())
        .all(|part| !part.contains(';'));
    sql.eat("format (");
    let opening = Script::new(&sql.string().unwrap_or_default(), sql.dialect);
    has_one_statement
        && HARMLESS_OPENINGS
            .iter()
            .any(|words| opening.cursor().starts_with(words))
}

/// `format` quotes what it puts in for `%I` and `%L`, so those cannot add a statement. `%s` can.
fn formatted(mut sql: Cursor) -> Option<Vec<String>> {
    let mut arguments = sql.eat("format").then(|| sql.brackets())??;
    let text = arguments
        .string()?
        .replace("%I", ANY_NAME)
        .replace("%L", "NULL");
    let is_whole = sql.is_empty() && (arguments.is_empty() || arguments.starts_with(","));
    (is_whole && !text.contains('%')).then(|| vec![text])
}

//! Finds what a SQL migration drops, renames or retypes.
//!
//! This reads sqlparser's tokens, and not its syntax trees. Its grammar lacks much of what migrations hold, such as
//! `DO` blocks and SQL Server's `ALTER COLUMN`, and only a statement's opening words matter here. Every branch of a
//! condition counts as run.

mod alter_table;
mod calls;
mod cursor;
mod scan;
mod split;
#[cfg(test)]
mod tests;

use std::fmt;

pub use scan::Scanner;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Postgres,
    MySql,
    SqlServer,
}

pub struct Migration {
    pub statements: usize,
    /// This many of the statements may alter a table in a way that could not be read.
    pub unclear_statements: usize,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub line: u64,
    pub kind: ChangeKind,
    /// An unclear statement that may concern any table has no subject.
    pub subject: Option<Subject>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    Dropped,
    Renamed,
    Retyped,
    Replaced,
    /// The command line names the subject, and does not say what becomes of it.
    Named,
    /// A new column breaks nothing, but a later statement may name it before Fivetran knows it.
    Added,
    /// The text says why the statement could not be read.
    Unclear(&'static str),
}

/// A schema, a table or a column at the source. PostgreSQL's unquoted names are already in lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub database: Option<String>,
    /// The table is in the first of these schemas that has it. With none, it is in the default schema.
    pub schemas: Vec<String>,
    pub table: Option<String>,
    pub column: Option<String>,
    /// The statement is valid also where there is no such column.
    pub is_optional: bool,
}

impl Subject {
    fn column(&self, name: String, is_optional: bool) -> Self {
        Self {
            column: Some(name),
            is_optional,
            ..self.clone()
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let schema = self.schemas.first().filter(|_| self.schemas.len() == 1);
        let parts = [
            self.database.as_ref(),
            schema,
            self.table.as_ref(),
            self.column.as_ref(),
        ];
        let parts: Vec<&str> = parts.into_iter().flatten().map(String::as_str).collect();
        f.write_str(&parts.join("."))
    }
}

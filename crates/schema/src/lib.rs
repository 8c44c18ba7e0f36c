//! Says what migrations, or a pair of schema files, change at a source. It does no I/O.
//!
//! `sql` turns statements into steps, `net` folds the steps into their net effect, and `compare` reads whole schemas.

mod change;
mod column_type;
mod compare;
mod definition;
mod files;
mod net;
mod sql;
mod step;

use std::fmt;

pub use change::{Change, ChangeKind, Feed, Subject};
pub use column_type::ColumnType;
pub use compare::compare_schemas;
pub use definition::{Definition, Key};
pub use files::{is_down_file, migration_order};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    Postgres,
    MySql,
    SqlServer,
}

impl Dialect {
    /// Gives one spelling to names that mean the same. PostgreSQL's unquoted names are already in lower case.
    fn fold(self, name: &str) -> String {
        match self {
            Self::Postgres => name.to_owned(),
            Self::MySql | Self::SqlServer => name.to_lowercase(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SourceFile<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// For a pair of schema files, each table of the second counts as a statement.
    pub statements: usize,
    /// This many of the statements may alter a table in a way that could not be read.
    pub unclear_statements: usize,
    pub changes: Vec<Change>,
}

/// A name has a byte that could not be decoded, so it would match no table and pass as one that is not loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub file: String,
    pub line: u64,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, line {}: a name has a byte that is not UTF-8; save the file as UTF-8",
            self.file, self.line
        )
    }
}

impl std::error::Error for Error {}

/// Returns the net effect of running the files in order, under the names that things had before.
///
/// `default_schema` only tells that `orders` and `public.orders` are one table. Subjects keep their names as written.
pub fn read_migrations(
    dialect: Dialect,
    default_schema: Option<&str>,
    files: &[SourceFile],
) -> Result<Reading, Error> {
    let mut scanner = sql::Scanner::new(dialect);
    let mut net = net::NetEffect::new(dialect, default_schema);
    let mut reading = Reading::default();
    for (index, file) in files.iter().enumerate() {
        let scan = scanner.migration(*file)?;
        reading.statements += scan.statements;
        reading.unclear_statements += scan.unclear_statements;
        for step in scan.steps {
            net.apply(index, step);
        }
    }
    reading.changes = net.changes(files);
    Ok(reading)
}

//! What the readers report.

use std::fmt;

use crate::{ColumnType, Definition, Key};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub file: String,
    pub line: u64,
    pub kind: ChangeKind,
    /// A change that may concern any table has no subject.
    pub subject: Option<Subject>,
    /// The reason that a `lineage-accept` comment gives.
    pub accepted: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    Dropped,
    Renamed {
        to: Subject,
    },
    /// The values may live on under a new name. That matters only where the old name is blocked or hashed.
    Copied {
        to: Subject,
    },
    Retyped {
        to: ColumnType,
    },
    /// A table or a view gives way to one whose columns cannot be told.
    Replaced,
    /// A table gives way to a filled one with these columns. See [`Change::expand`].
    Redefined(Definition),
    /// With a column as its subject, this counts only if that column is in the key.
    KeyChanged {
        to: Key,
    },
    /// Rows stop arriving from the subject's tables, except those that `spared` names.
    FeedCut {
        feed: Feed,
        spared: Vec<Subject>,
    },
    Added,
    /// The statement fails if the table exists. So if the table is loaded, the file is a dump or has already run.
    Created,
    /// The command line names the subject, and does not say what becomes of it.
    Named,
    /// The text says why the change could not be read, and what to do.
    Unclear(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feed {
    Publication(String),
    Slot(String),
    /// This user or role loses the right to read, or to log in.
    Grant(String),
    ChangeTracking,
    Unlogged,
    ReplicaIdentity,
    Truncate,
}

/// A schema, a table or a column at the source. PostgreSQL's unquoted names are already in lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub database: Option<String>,
    /// The table is in the first of these schemas that has it. With none, the file does not say.
    pub schemas: Vec<String>,
    pub table: Option<String>,
    pub column: Option<String>,
    /// The change is valid also where there is no such column.
    pub is_optional: bool,
    /// The files make it themselves, so the change matters only if they have partly run and it is already loaded.
    pub is_new: bool,
}

impl Change {
    /// Turns a redefined table into the changes of its columns and key, given the columns that it has today.
    /// Any other change is returned as it is.
    pub fn expand(&self, columns: &[&str]) -> Vec<Change> {
        let (ChangeKind::Redefined(definition), Some(table)) = (&self.kind, &self.subject) else {
            return vec![self.clone()];
        };
        let old: Vec<_> = columns.iter().map(|name| (*name, None)).collect();
        let key = ChangeKind::KeyChanged {
            to: definition.key.clone(),
        };
        definition
            .changes_from(table, &old)
            .into_iter()
            .map(|(kind, subject, _)| (kind, subject))
            .chain([(key, table.clone())])
            .map(|(kind, subject)| Change {
                file: self.file.clone(),
                line: self.line,
                kind,
                subject: Some(subject),
                accepted: self.accepted.clone(),
            })
            .collect()
    }
}

impl Subject {
    pub(crate) fn column(&self, name: &str) -> Self {
        Self {
            column: Some(name.to_owned()),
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

impl fmt::Display for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Publication(name) => write!(f, "leaves the publication {name}"),
            Self::Slot(name) => write!(f, "loses the replication slot {name}"),
            Self::Grant(name) => write!(f, "can no longer be read by {name}"),
            Self::ChangeTracking => f.write_str("loses its change tracking"),
            Self::Unlogged => f.write_str("becomes unlogged"),
            Self::ReplicaIdentity => f.write_str("loses its replica identity"),
            Self::Truncate => f.write_str("is truncated"),
        }
    }
}

//! What one statement does, under the names that things have when it runs.

use crate::definition::DefinedColumn;
use crate::{ChangeKind, ColumnType, Feed, Key, Subject};

#[derive(Clone, Debug)]
pub struct Step {
    pub line: u64,
    pub accepted: Option<String>,
    /// A step that may not run still counts as harm, but it undoes no earlier harm.
    pub is_conditional: bool,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    /// No later statement undoes this.
    Report(ChangeKind, Option<Subject>),
    Table(Subject, Edit),
    /// With no subject, these two concern every table.
    Cut(Feed, Option<Subject>),
    Supply(Feed, Option<Subject>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    Create {
        body: Body,
        may_exist: bool,
    },
    Drop,
    Rename {
        to: Subject,
        if_exists: bool,
    },
    /// Rows are copied in from these tables.
    Fill(Vec<Subject>),
    /// Every column of this table is copied in, to last.
    CopyOf(Subject),
    Column(String, ColumnEdit),
    /// An update sets `columns`, and mentions `names`.
    FillColumns {
        columns: Vec<String>,
        names: Vec<String>,
    },
    SetKey {
        key: Key,
        constraint: Option<String>,
    },
    /// The constraint is not the primary key.
    AddConstraint(String),
    DropConstraint(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ColumnEdit {
    Add(ColumnType),
    /// The column is set to the plain value of this one.
    CopyOf(String),
    Drop {
        if_exists: bool,
    },
    Rename {
        to: String,
        if_exists: bool,
    },
    Retype {
        to: ColumnType,
        if_exists: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Body {
    /// The table has these columns after those of the table that it is `like`, and that table's key if `key` is `None`.
    Columns {
        like: Option<Subject>,
        key: Option<Key>,
        columns: Vec<DefinedColumn>,
    },
    /// A query or a type gives the columns.
    Unknown,
    View(String),
}

impl Step {
    pub fn is_unclear(&self) -> bool {
        matches!(self.action, Action::Report(ChangeKind::Unclear(_), _))
    }
}

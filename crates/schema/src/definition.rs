//! A table whose columns are all known, and how it differs from an earlier one.

use std::collections::{BTreeMap, BTreeSet};

use crate::{ChangeKind, ColumnType, Dialect, Subject};

const LABEL_RENAMED: &str = "its enum loses one label and gains another, which may be a rename that loaded rows \
    do not follow; check what filters on the old label, and accept the change";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Definition {
    pub(crate) dialect: Dialect,
    pub(crate) columns: Vec<DefinedColumn>,
    pub(crate) key: Key,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DefinedColumn {
    pub name: String,
    pub column_type: ColumnType,
    pub line: u64,
}

/// A table's primary key after a change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// A table with no key has no columns here.
    Columns(Vec<String>),
    /// For example, a constraint is dropped whose name does not say what it is.
    Unknown,
}

impl Key {
    pub(crate) const NONE: Self = Self::Columns(Vec::new());

    /// The order of the columns does not matter to a merge. Returns `None` if the key is not known.
    pub fn differs_from(&self, columns: &[&str]) -> Option<bool> {
        let Self::Columns(own) = self else {
            return None;
        };
        let own: BTreeSet<_> = own.iter().map(|name| name.to_lowercase()).collect();
        Some(own != columns.iter().map(|name| name.to_lowercase()).collect())
    }
}

impl Definition {
    pub(crate) fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            columns: Vec::new(),
            key: Key::NONE,
        }
    }

    /// Each change comes with its column's line, if the column is still there.
    pub(crate) fn changes_from(
        &self,
        table: &Subject,
        old: &[(&str, Option<&ColumnType>)],
    ) -> Vec<(ChangeKind, Subject, Option<u64>)> {
        let fold = |name: &str| self.dialect.fold(name);
        let old_names: BTreeSet<_> = old.iter().map(|(name, _)| fold(name)).collect();
        let new: BTreeMap<_, _> = self
            .columns
            .iter()
            .map(|column| (fold(&column.name), column))
            .collect();
        let added: Vec<_> = self
            .columns
            .iter()
            .filter(|column| !old_names.contains(&fold(&column.name)))
            .collect();
        let mut changes = Vec::new();
        for (name, old_type) in old {
            let mut subject = table.column(name);
            let Some(column) = new.get(&fold(name)) else {
                subject.is_optional = old_type.is_some_and(ColumnType::may_be_relation);
                changes.push((ChangeKind::Dropped, subject.clone(), None));
                let alike = added
                    .iter()
                    .find(|column| Some(&column.column_type) == *old_type);
                if let Some(heir) = alike.or(added.first()) {
                    let to = table.column(&heir.name);
                    changes.push((ChangeKind::Copied { to }, subject, Some(heir.line)));
                }
                continue;
            };
            let kind = match old_type {
                // Fivetran makes USER_ID of `userId`, and USERID of `userid`.
                _ if column.name != *name => ChangeKind::Renamed {
                    to: table.column(&column.name),
                },
                Some(old) if old.may_rename_label(&column.column_type) => {
                    ChangeKind::Unclear(LABEL_RENAMED)
                }
                Some(old) if old.lands_like(&column.column_type) => continue,
                _ => ChangeKind::Retyped {
                    to: column.column_type.clone(),
                },
            };
            changes.push((kind, subject, Some(column.line)));
        }
        changes.extend(added.iter().map(|column| {
            (
                ChangeKind::Added,
                table.column(&column.name),
                Some(column.line),
            )
        }));
        changes
    }
}

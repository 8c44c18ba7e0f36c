//! Complete column lists. Those in the schema config hold only overrides; these are read live from the source.

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::schemas::{Entry, Unparsed, entries, entry};
use crate::SourceKey;
use crate::source::Family;

pub const MAX_COLUMN_BATCH: usize = 100;

/// A column that Fivetran copies from the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name_at_source: String,
    pub name_in_destination: String,
    pub is_hashed: bool,
    pub is_primary_key: bool,
}

#[derive(Default)]
pub struct ColumnList {
    pub copied: Vec<Column>,
    /// Fivetran adds these columns itself, and counts them to the primary key.
    pub system_keys: Vec<Column>,
    /// The primary key has these columns too, but Fivetran does not sync them.
    pub unsynced_keys: Vec<String>,
    /// Somebody has deselected these columns in Fivetran. The names are the source's.
    pub blocked: Vec<String>,
    pub unreadable: Vec<String>,
}

impl ColumnList {
    /// Corrects the one name that Fivetran lists wrongly: the `ctid` by which it tracks PostgreSQL's rows.
    ///
    /// PostgreSQL allows no column of that name, but other databases do, so this needs the connection's service.
    pub fn as_loaded_from(mut self, service: &str) -> Self {
        if Family::of(service) == Some(Family::Postgres) {
            for column in &mut self.copied {
                if column.name_at_source == "ctid" && column.name_in_destination == "ctid" {
                    column.name_in_destination = "ctid_fivetran_id".into();
                }
            }
        }
        self
    }
}

/// Tables whose columns are still to be read, each with the number by which a sink knows it.
pub type Unread<'a> = VecDeque<(usize, &'a SourceKey)>;

/// Takes a reader's answers.
pub trait ColumnSink<Error> {
    /// The reader asks just before the table's request, so earlier answers can make that needless.
    fn wants(&self, _table: usize) -> bool {
        true
    }
    fn listed(&mut self, table: usize, columns: ColumnList);
    fn refused(&mut self, table: usize, error: &Error);
}

#[derive(Deserialize)]
pub struct OneTable<'a> {
    #[serde(borrow)]
    columns: Unparsed<'a>,
}

#[derive(Deserialize)]
pub struct ManyTables<'a> {
    #[serde(borrow)]
    tables: Unparsed<'a>,
}

impl OneTable<'_> {
    pub fn parse(self) -> Option<ColumnList> {
        sort_out(self.columns)
    }
}

impl ManyTables<'_> {
    /// Parses one table at a time, since a batch of wide tables takes tens of megabytes.
    pub fn parse(self) -> impl Iterator<Item = (String, ColumnList)> {
        let table = |raw: &RawValue| {
            let outer = entries(raw)?;
            // The `columns` level may be left out. A column that is called `columns` has no objects for its flags.
            let inner = outer.get("columns").and_then(|raw| entries(raw));
            let is_level = |inner: &Unparsed| {
                inner
                    .get("enabled")
                    .is_none_or(|raw| raw.get().starts_with('{'))
            };
            sort_out(inner.filter(is_level).unwrap_or(outer))
        };
        self.tables
            .into_iter()
            .filter_map(move |(name, raw)| Some((name, table(raw)?)))
    }
}

/// Returns `None` for an empty read, which must not be taken for a table that has lost all its columns.
fn sort_out(columns: Unparsed) -> Option<ColumnList> {
    let is_system = |name: &str| {
        name.get(..10)
            .is_some_and(|start| start.eq_ignore_ascii_case("_fivetran_"))
    };
    let listed = columns.len();
    let mut list = ColumnList::default();
    for (name_at_source, raw) in columns {
        let fields = entries(raw).unwrap_or_default();
        let is_set = |flag| fields.get(flag).is_some_and(|value| value.get() == "true");
        let is_hashed = is_set("hashed");
        let is_primary_key = is_set("is_primary_key");
        let entry = entry(raw, |name, _| Ok(name));
        if matches!(entry, Entry::Disabled(_)) && !is_system(&name_at_source) {
            list.blocked.push(name_at_source.clone());
        }
        match entry {
            Entry::Enabled(name_in_destination) if !name_at_source.trim().is_empty() => {
                let column = Column {
                    name_at_source,
                    name_in_destination,
                    is_hashed,
                    is_primary_key,
                };
                if !is_system(&column.name_at_source) && !is_system(&column.name_in_destination) {
                    list.copied.push(column);
                } else if is_primary_key {
                    list.system_keys.push(column);
                }
            }
            Entry::Malformed(_) => list.unreadable.push(name_at_source),
            _ if is_primary_key => list.unsynced_keys.push(name_at_source),
            _ => {}
        }
    }
    (list.unreadable.len() < listed).then_some(list)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deselected_column_is_blocked_and_a_dropped_one_is_not() {
        let text = r#"{"columns": {
            "id": {"name_in_destination": "id", "enabled": true, "is_primary_key": true},
            "Salary": {"name_in_destination": "salary", "enabled": false},
            "gone": {"enabled": false, "enabled_patch_settings": {"allowed": false, "reason_code": "DELETED"}}
        }}"#;
        let table: OneTable = serde_json::from_str(text).unwrap();
        assert_eq!(table.parse().unwrap().blocked, ["Salary"]);
    }
}

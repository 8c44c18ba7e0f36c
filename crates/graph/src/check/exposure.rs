//! Fivetran blocks and hashes by name, so a new name can make it load in clear what somebody had kept out.

use fivetran_lineage_core::SourceKey;
use fivetran_lineage_schema::{Change, ChangeKind, Subject};

use super::effects::Place;
use super::sources::is_like;
use crate::{Connection, Handling, Listing, SourceColumn, TableStatus};

/// A setting that is missing, or that this does not know, may load anything.
pub fn loads_new_columns(connection: &Connection) -> bool {
    connection.schema_change_handling.as_deref() != Some("BLOCK_ALL")
}

fn loads_new_tables(connection: &Connection) -> bool {
    loads_new_columns(connection)
        && connection.schema_change_handling.as_deref() != Some("ALLOW_COLUMNS")
}

/// Whether a column's new name could expose anything in this table.
pub fn is_possible(place: &Place) -> bool {
    loads_new_columns(place.source.connection) && place.table.columns.iter().any(is_protected)
}

fn is_protected(column: &SourceColumn) -> bool {
    matches!(column.handling, Handling::Blocked | Handling::Hashed)
}

/// Says what the change would load in clear, and how to prevent that.
pub fn of(place: &Place, change: &Change) -> Option<String> {
    let (ChangeKind::Renamed { to } | ChangeKind::Copied { to }) = &change.kind else {
        return None;
    };
    let (subject, table) = (change.subject.as_ref()?, place.table);
    let connection = place.source.connection;
    let new_key = new_key(&table.key, subject, to);
    let known = (connection.table(&new_key)).filter(|it| it.status != TableStatus::DeletedAtSource);
    let would_load = match known {
        Some(known) => known.status != TableStatus::Deselected,
        None => {
            loads_new_tables(connection) && !connection.deselected_schemas.contains(&new_key.schema)
        }
    };
    if !would_load || table.status == TableStatus::DeletedAtSource {
        return None;
    }
    let is_clear_as = |name: &str| {
        known.is_none_or(
            |known| match known.columns.iter().find(|it| it.name == name) {
                Some(column) => !is_protected(column),
                None => loads_new_columns(connection) || known.listing != Listing::Complete,
            },
        )
    };
    let what = match (&subject.column, &to.column) {
        (Some(name), Some(new_name)) => {
            let column = place
                .column(name, &change.kind)
                .filter(|it| is_protected(it))?;
            is_clear_as(new_name)
                .then(|| format!("{} in clear, as {new_name}", described(column)))?
        }
        _ if table.status == TableStatus::Deselected => {
            format!("the table, which is now switched off, as {new_key}")
        }
        _ => {
            let exposed = (table.columns.iter()).filter(|it| {
                is_protected(it) && is_clear_as(&it.name) && !is_dropped(place, subject, it)
            });
            let exposed = Vec::from_iter(exposed.map(described));
            (!exposed.is_empty())
                .then(|| format!("{} in clear, in {new_key}", exposed.join(" and ")))?
        }
    };
    Some(format!(
        "Fivetran would load {what}. Have the data team stop {} from loading new tables and columns first.",
        connection.name
    ))
}

/// A part that the change leaves alone keeps Fivetran's spelling, and a tenant's table stays in its schema.
fn new_key(old: &SourceKey, subject: &Subject, to: &Subject) -> SourceKey {
    let schema = to.schemas.first().filter(|_| to.schemas != subject.schemas);
    let table = to.table.as_ref().filter(|_| to.table != subject.table);
    SourceKey {
        schema: schema.unwrap_or(&old.schema).clone(),
        table: table.unwrap_or(&old.table).clone(),
    }
}

fn is_dropped(place: &Place, table: &Subject, column: &SourceColumn) -> bool {
    let changes = place.sources.request.changes.iter();
    let dropped = changes.filter(|change| change.kind == ChangeKind::Dropped);
    dropped.filter_map(|it| it.subject.as_ref()).any(|it| {
        (&it.schemas, &it.table) == (&table.schemas, &table.table)
            && it
                .column
                .as_ref()
                .is_some_and(|name| is_like(name, &column.name))
    })
}

fn described(column: &SourceColumn) -> String {
    match column.handling {
        Handling::Hashed => format!("the hashed column {}", column.name),
        _ => format!("the blocked column {}", column.name),
    }
}

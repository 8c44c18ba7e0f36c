//! Tells a table that Fivetran has not created yet from one that the role cannot see.
//!
//! Snowflake gives one error for both. Many connectors create no table until it has a row, so the first is ordinary.

use std::collections::BTreeSet;

use crate::{EdgeRecord, EdgeRecords, EdgeState, TableName};

/// Whether a table that Snowflake does not know is only waiting for Fivetran to create it. A schema is visible if the role
/// sees another of its tables.
pub fn is_waiting(has_resolved: bool, is_schema_visible: bool, has_never_synced: bool) -> bool {
    !has_resolved && (is_schema_visible || has_never_synced)
}

/// Returns the unresolved records that are waiting and not yet marked so, with the mark.
pub fn newly_waiting(records: &EdgeRecords, has_never_synced: bool) -> Vec<EdgeRecord> {
    let unknown: Vec<&EdgeRecord> = records
        .values()
        .filter(|record| record.is_unresolved() && record.rejection.is_none() && !record.is_waiting)
        .collect();
    if unknown.is_empty() {
        return Vec::new();
    }
    let resolved = records.values().filter(|record| record.has_resolved());
    let resolved_targets: BTreeSet<_> = resolved.map(|record| &record.edge.target).collect();
    let visible_schemas: BTreeSet<_> = records
        .values()
        .filter(|record| record.is_sent())
        .filter_map(target_schema)
        .collect();
    let is_waiting = |record: &&EdgeRecord| {
        let has_visible_schema =
            target_schema(record).is_some_and(|schema| visible_schemas.contains(&schema));
        let has_resolved = resolved_targets.contains(&record.edge.target);
        is_waiting(has_resolved, has_visible_schema, has_never_synced)
    };
    let mark = |record: &EdgeRecord| {
        let mut record = EdgeRecord {
            is_waiting: true,
            ..record.clone()
        };
        // The first sync creates the tables, and must not find them resting between tries.
        if has_never_synced && let EdgeState::Unresolved(tries) = &mut record.state {
            tries.count = 1;
        }
        record
    };
    unknown.into_iter().filter(is_waiting).map(mark).collect()
}

fn target_schema(record: &EdgeRecord) -> Option<(String, String)> {
    let table: TableName = record.edge.target.name.parse().ok()?;
    Some((table.database, table.schema))
}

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

/// Returns the `Missing` records that turn out to be waiting, in that state.
pub fn newly_waiting(records: &EdgeRecords, has_never_synced: bool) -> Vec<EdgeRecord> {
    let missing = records.values().filter_map(|record| match record.state {
        EdgeState::Missing(tries) => Some((record, tries)),
        _ => None,
    });
    if missing.clone().next().is_none() {
        return Vec::new();
    }
    let resolved = records.values().filter(|record| record.has_resolved());
    let resolved_targets = BTreeSet::from_iter(resolved.clone().map(|it| &it.edge.target));
    let standing = resolved.filter(|record| record.tries().is_none() && !record.is_given_up());
    let visible_schemas: BTreeSet<_> = standing.filter_map(target_schema).collect();
    let mut waiting = Vec::new();
    for (record, mut tries) in missing {
        if is_waiting(
            resolved_targets.contains(&record.edge.target),
            target_schema(record).is_some_and(|schema| visible_schemas.contains(&schema)),
            has_never_synced,
        ) {
            // The first sync creates the tables, and must not find them resting between tries.
            if has_never_synced {
                tries.count = 1;
            }
            waiting.push(EdgeRecord {
                state: EdgeState::Waiting(tries),
                ..record.clone()
            });
        }
    }
    waiting
}

fn target_schema(record: &EdgeRecord) -> Option<(String, String)> {
    let table: TableName = record.edge.target.name.parse().ok()?;
    Some((table.database, table.schema))
}

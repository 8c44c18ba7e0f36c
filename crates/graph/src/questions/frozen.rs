//! Tables that Fivetran once loaded and has left behind. They stay in Snowflake, and no query on them fails.

use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_core::identifier;
use jiff::SignedDuration;
use serde::Serialize;

use crate::{Connection, Graph, Object, ObjectId, Part, Scope, TableStatus};

/// Fivetran's own records, such as `FIVETRAN_AUDIT`, are in no schema config.
const OWN_TABLES: &str = "FIVETRAN_";
const MINUTES_OF_A_DAY: i64 = 24 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Deselected,
    DeletedAtSource,
    /// Fivetran forgets a renamed or dropped table after a week.
    NotListed,
}

pub struct Candidate<'g> {
    pub table: &'g ObjectId,
    /// There is none for an unlisted table in a schema that several connections load.
    pub connection: Option<&'g Connection>,
    pub cause: Cause,
}

impl Cause {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Deselected => "it is switched off in Fivetran",
            Self::DeletedAtSource => "its source table was renamed or dropped",
            Self::NotListed => {
                "Fivetran no longer lists it, so its source table was probably renamed or dropped"
            }
        }
    }
}

/// Returns the tables that are no longer loaded, used or not, by name. It needs the source tables and the usage.
pub fn candidates(graph: &Graph) -> Vec<Candidate<'_>> {
    let mut found = BTreeMap::new();
    let mut by_schema = BTreeMap::<&str, Vec<&Connection>>::new();
    let mut loaded = BTreeSet::new();
    for connection in &graph.connections {
        for schema in &connection.target_schemas {
            by_schema.entry(schema).or_default().push(connection);
        }
        for source in &connection.tables {
            let Some(table) = &source.target else {
                continue;
            };
            let cause = match source.status {
                TableStatus::Deselected => Cause::Deselected,
                TableStatus::DeletedAtSource => Cause::DeletedAtSource,
                TableStatus::Loaded | TableStatus::Unreadable => {
                    loaded.insert(table);
                    continue;
                }
            };
            found.insert(table, (Some(connection), cause));
        }
    }
    let half_read = half_read(graph);
    for (schema, connections) in by_schema {
        if half_read.iter().any(|it| may_load(it, schema)) {
            continue;
        }
        let sole = (connections.len() == 1).then(|| connections[0]);
        for (table, object) in graph.objects_in(schema) {
            let is_own = table[schema.len() + 1..].starts_with(OWN_TABLES);
            let is_written = |connection: &&Connection| still_writes(graph, connection, object);
            if !is_own && is_fivetrans(graph, object) && !connections.iter().any(is_written) {
                found.entry(table).or_insert((sole, Cause::NotListed));
            }
        }
    }
    // A view under the old name is how people mend a renamed table.
    found.retain(|table, _| {
        let object = graph.object(table);
        !loaded.contains(table) && object.created_at.is_some() && !object.is_view()
    });
    let candidate = |(table, (connection, cause))| Candidate {
        table,
        connection,
        cause,
    };
    found.into_iter().map(candidate).collect()
}

/// A copy of a landing table has `_FIVETRAN_SYNCED` too, but something in the account feeds it.
pub(super) fn is_fivetrans(graph: &Graph, object: &Object) -> bool {
    is_root(graph, object) && (object.has_synced_column || object.loaded_at.is_some())
}

/// Whether no table or view of the account feeds it. Fivetran's own stages and staging tables do not last.
pub(super) fn is_root(graph: &Graph, object: &Object) -> bool {
    (object.fed_by.iter()).all(|source| graph.object(source).created_at.is_none())
}

/// Some connectors load tables that their schema config does not list, such as those of nested records.
fn still_writes(graph: &Graph, connection: &Connection, object: &Object) -> bool {
    let (Some(loaded_at), Some(last_sync), Some(period)) =
        (object.loaded_at, connection.health.last_sync, graph.period)
    else {
        return false;
    };
    let wait = connection.health.every_minutes.unwrap_or(MINUTES_OF_A_DAY);
    let behind = last_sync.min(period.to).duration_since(loaded_at);
    behind < SignedDuration::from_secs(wait.saturating_mul(60))
}

/// Returns the connections that may load tables which the graph lacks.
fn half_read(graph: &Graph) -> Vec<&Connection> {
    let gaps = (graph.gaps.iter()).filter(|gap| gap.part == Part::SourceTables);
    let connections = gaps.filter_map(|gap| match &gap.scope {
        Scope::Connection(id) | Scope::SourceSchema(id, _) | Scope::SourceTable(id, _) => {
            graph.connection(id)
        }
        Scope::Account | Scope::Object(_) => None,
    });
    connections.collect()
}

fn may_load(connection: &Connection, schema_id: &str) -> bool {
    let parts = identifier::split(schema_id).unwrap_or_default();
    connection.target_schemas.contains(schema_id)
        || parts.last().is_some_and(|it| connection.may_have_named(it))
}

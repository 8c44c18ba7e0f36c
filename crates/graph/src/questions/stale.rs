//! Unhealthy connections and frozen tables, with what each leaves stale.

use jiff::Timestamp;
use serde::Serialize;

use super::affected::Affected;
use super::frozen::{self, Cause};
use super::health::Health;
use super::{general_gaps, hides_a_table, is_absent};
use crate::{Connection, Graph, Node, ObjectId};

/// Each list has the gravest first.
#[derive(Serialize)]
pub struct Stale<'g> {
    /// Every unhealthy connection, whether or not its tables have a use.
    pub connections: Vec<Incident<'g>>,
    pub frozen: Vec<Frozen<'g>>,
    /// Why more may be stale.
    pub gaps: Vec<String>,
}

#[derive(Serialize)]
pub struct Incident<'g> {
    pub connection: &'g str,
    pub connection_id: &'g str,
    pub service: &'g str,
    #[serde(flatten)]
    pub health: &'g Health,
    pub details: &'g [String],
    pub tables: Vec<&'g ObjectId>,
    #[serde(flatten)]
    pub affected: Affected<'g>,
}

/// A table that has a use, and is no longer loaded.
#[derive(Serialize)]
pub struct Frozen<'g> {
    pub target_table: &'g ObjectId,
    pub connection: Option<&'g str>,
    pub connection_id: Option<&'g str>,
    pub cause: Cause,
    /// There is none if that was before the history's period.
    pub last_loaded: Option<Timestamp>,
    #[serde(flatten)]
    pub affected: Affected<'g>,
}

/// Returns the tables whose uses [`stale`] needs.
pub fn starts(graph: &Graph) -> Vec<Node> {
    let late = unhealthy(graph).flat_map(|connection| landing_tables(graph, connection));
    let frozen = frozen::candidates(graph).into_iter().map(|it| it.table);
    late.chain(frozen).map(|table| Node::whole(table)).collect()
}

pub fn stale(graph: &Graph) -> Stale<'_> {
    let mut connections = Vec::from_iter(unhealthy(graph).map(|connection| {
        let tables = landing_tables(graph, connection);
        Incident {
            connection: &connection.name,
            connection_id: &connection.id,
            service: &connection.service,
            health: &connection.health,
            details: &connection.health.details,
            affected: Affected::by(graph, &tables),
            tables,
        }
    }));
    let mut frozen = Vec::from_iter(frozen::candidates(graph).into_iter().map(|it| Frozen {
        target_table: it.table,
        connection: it.connection.map(|connection| connection.name.as_str()),
        connection_id: it.connection.map(|connection| connection.id.as_str()),
        cause: it.cause,
        last_loaded: graph.object(it.table).loaded_at,
        affected: Affected::by(graph, &[it.table]),
    }));

    let affected = connections.iter().map(|incident| &incident.affected);
    let affected = affected.chain(frozen.iter().map(|table| &table.affected));
    let gaps = affected.flat_map(|it| &it.gaps).filter(hides_a_table);
    let gaps = graph.describe_gaps(general_gaps(graph).chain(gaps));

    connections.sort_by_key(|incident| (incident.affected.rank(), incident.health.state));
    frozen.retain(|table| table.affected.has_use());
    frozen.sort_by_key(|table| table.affected.rank());
    Stale {
        connections,
        frozen,
        gaps,
    }
}

impl Stale<'_> {
    pub fn has_use(&self) -> bool {
        !self.frozen.is_empty() || (self.connections.iter()).any(|it| it.affected.has_use())
    }
}

fn unhealthy(graph: &Graph) -> impl Iterator<Item = &Connection> {
    (graph.connections.iter()).filter(|connection| !connection.health.is_healthy())
}

fn landing_tables<'g>(graph: &Graph, connection: &'g Connection) -> Vec<&'g ObjectId> {
    let tables = connection.loaded_tables().map(|(_, table)| table);
    tables.filter(|table| !is_absent(graph, table)).collect()
}

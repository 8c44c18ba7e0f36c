//! Whether the landing tables behind one table or view are up to date.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::frozen::{self, is_fivetrans, is_root};
use super::health::State;
use super::{hides_a_table, with_all_upstream};
use crate::{Gap, Graph, Node, ObjectId, Scope};

#[derive(Serialize)]
pub struct Freshness<'g> {
    pub name: String,
    pub verdict: Verdict,
    /// When a query last filled it from another table. A view has none.
    pub last_built: Option<Timestamp>,
    /// The stale ones come first, and then the oldest.
    pub tables: Vec<Landing<'g>>,
    /// The tables behind it that Fivetran does not load, and that are therefore not judged.
    pub other_tables: Vec<String>,
    /// Why more may be behind it.
    pub gaps: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Fresh,
    Stale,
    Unknown,
}

#[derive(Serialize)]
pub struct Landing<'g> {
    pub target_table: &'g ObjectId,
    pub connection: Option<&'g str>,
    pub connection_id: Option<&'g str>,
    pub state: Feed,
    pub causes: Vec<&'g str>,
    /// For a frozen table, it is Fivetran's last write, if that is within the history's period.
    pub last_sync: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Feed {
    Frozen,
    #[serde(untagged)]
    Connection(State),
}

impl Landing<'_> {
    pub fn is_stale(&self) -> bool {
        self.state != Feed::Connection(State::Healthy)
    }
}

/// Needs every connection's tables, the usage, and the walk upstream from `object`.
pub fn freshness<'g>(graph: &'g Graph, object: &ObjectId) -> Freshness<'g> {
    let behind = with_all_upstream(graph, [object].into_iter());
    let behind = BTreeSet::from_iter(behind.into_iter().map(String::as_str));
    let tables = landing_tables(graph, &behind);

    let judged = BTreeSet::from_iter(tables.iter().map(|it| it.target_table.as_str()));
    let others = Vec::from_iter(behind.difference(&judged).copied().filter(|id| {
        let object = graph.object(id);
        object.is_masked || (object.created_at.is_some() && is_root(graph, object))
    }));

    // A snapshot has only what lies downstream of the tables that it could read, so it may lack an input.
    let matters = |gap: &&Gap| match &gap.scope {
        Scope::Account => true,
        Scope::Object(id) => behind.contains(id.as_str()) || graph.is_from_snapshot,
        // Another connection's unread tables matter only if a table is left that it might load.
        _ => !others.is_empty() || graph.is_from_snapshot,
    };
    let mut gaps = graph.describe_gaps(graph.gaps.iter().filter(hides_a_table).filter(matters));
    let name = |id: &str| graph.name(&Node::whole(id));
    for &id in &others {
        if graph.object(id).is_masked {
            gaps.push(format!("it is fed by {}", name(id)));
        } else if is_fivetrans(graph, graph.object(id)) {
            gaps.push(format!(
                "{id}: Fivetran has loaded it, but no known connection does; \
                the connection may be deleted, or hidden from the API key"
            ));
        }
    }
    if tables.is_empty() && gaps.is_empty() {
        gaps.push("no table that Fivetran loads was found behind it".into());
    }

    let reads = (graph.object(object).fed_by.iter()).flat_map(|id| &graph.object(id).reads);
    let builds = reads.filter(|read| read.wrote.as_ref() == Some(object));
    Freshness {
        name: name(object),
        verdict: match (tables.iter().any(Landing::is_stale), gaps.is_empty()) {
            (true, _) => Verdict::Stale,
            (false, true) => Verdict::Fresh,
            (false, false) => Verdict::Unknown,
        },
        last_built: builds.map(|read| read.last_at).max(),
        tables,
        other_tables: others.into_iter().map(name).collect(),
        gaps,
    }
}

fn landing_tables<'g>(graph: &'g Graph, among: &BTreeSet<&str>) -> Vec<Landing<'g>> {
    let loaded = graph.connections.iter().flat_map(|connection| {
        let tables = connection.loaded_tables().map(|(_, table)| table);
        let tables = tables.filter(|table| among.contains(table.as_str()));
        tables.map(move |table| Landing {
            target_table: table,
            connection: Some(&connection.name),
            connection_id: Some(&connection.id),
            state: Feed::Connection(connection.health.state),
            causes: Vec::from_iter(connection.health.causes.iter().map(String::as_str)),
            last_sync: connection.health.last_sync,
        })
    });
    let frozen = frozen::candidates(graph).into_iter();
    let frozen = frozen.filter(|it| among.contains(it.table.as_str()));
    let mut tables = Vec::from_iter(loaded.chain(frozen.map(|it| Landing {
        target_table: it.table,
        connection: it.connection.map(|connection| connection.name.as_str()),
        connection_id: it.connection.map(|connection| connection.id.as_str()),
        state: Feed::Frozen,
        causes: vec![it.cause.describe()],
        last_sync: graph.object(it.table).loaded_at,
    })));
    tables.sort_by_key(|table| (!table.is_stale(), table.last_sync, table.target_table));
    tables
}

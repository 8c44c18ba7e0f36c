//! All that the map's page shows. The verdicts are those of `stale` and `unused`, so the page makes none.

mod network;
mod node;
mod pack;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use network::Network;
use node::{Kind, Mark};
use pack::{Packed, pack, printable};
use serde::Serialize;

use crate::questions::health::State;
use crate::questions::stale::{Stale, stale};
use crate::questions::unused::{Verdict, unused};
use crate::questions::{frozen, is_absent};
use crate::{Connection, Graph, Part, Scope};

/// The overview names this many of a connection's apps and readers.
const NAMED_CONSUMERS: usize = 3;

/// Only the page that it is written into reads this JSON, so it may change in any release.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Map {
    taken_at: i64,
    days: Option<u32>,
    pub gaps: Vec<String>,
    notes: Vec<String>,
    connections: Vec<ConnectionSummary>,
    #[serde(flatten)]
    network: Packed,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ConnectionSummary {
    id: String,
    name: String,
    service: String,
    health: State,
    trouble: bool,
    has_gap: bool,
    cause: String,
    last_sync: Option<i64>,
    tables: Vec<usize>,
    loaded: usize,
    never_loaded: usize,
    unused: Option<usize>,
    frozen: usize,
    models: usize,
    consumers: Vec<usize>,
    consumer_count: usize,
}

impl Map {
    /// It needs all that [`crate::Loader::everything`] loads.
    pub fn of(graph: &Graph) -> Self {
        let mut network = Network::of(graph);
        let stale = stale(graph);
        mark_stale(&mut network, graph, &stale);
        let in_doubt = mark_unused(&mut network, graph);

        let tables = tables_by_connection(&network, graph.connections.len());
        let mut summaries = Vec::new();
        for (place, (connection, tables)) in graph.connections.iter().zip(tables).enumerate() {
            let mut summary = summarize(&network, graph, connection, tables);
            if summary.has_gap || in_doubt.contains(connection.id.as_str()) {
                summary.unused = None;
            }
            let mut incidents = stale.connections.iter();
            let rank = incidents.position(|it| it.connection_id == connection.id);
            // A paused connection is no trouble if it is certain that nobody reads it.
            summary.trouble |= rank.is_some_and(|rank| {
                let affected = &stale.connections[rank].affected;
                summary.health != State::Paused || affected.has_use() || !affected.gaps.is_empty()
            });
            let order = (!summary.trouble, summary.trouble.then_some(summary.health));
            summaries.push(((order, rank.filter(|_| summary.trouble), place), summary));
        }
        summaries.sort_by_key(|(order, _)| *order);
        network.reorder_connections(summaries.iter().map(|((.., place), _)| *place));

        let incidents = stale.connections.iter().map(|it| &it.affected);
        let affected = incidents.chain(stale.frozen.iter().map(|it| &it.affected));
        let gaps = graph.gaps.iter().chain(affected.flat_map(|it| &it.gaps));
        let period = graph.period.map(|period| period.to_string());
        let notes = period.iter().chain(&graph.notes);
        Self {
            taken_at: graph.taken_at.as_second(),
            days: graph.period.map(|period| period.days),
            gaps: (graph.describe_gaps(gaps).iter())
                .map(|gap| printable(gap))
                .collect(),
            notes: notes.map(|note| printable(note)).collect(),
            connections: summaries.into_iter().map(|(_, it)| it).collect(),
            network: pack(&network),
        }
    }
}

fn mark_stale(network: &mut Network, graph: &Graph, stale: &Stale) {
    let places = HashMap::<_, _>::from_iter(graph.connections.iter().map(|it| &it.id).zip(0..));
    let frozen = HashSet::<_>::from_iter(stale.frozen.iter().map(|it| it.target_table));
    for candidate in frozen::candidates(graph) {
        let node = network.object_mut(candidate.table);
        node.lands_from(candidate.connection.map(|it| places[&it.id]));
        node.marks = BTreeSet::from([match frozen.contains(candidate.table) {
            true => Mark::Frozen,
            false => Mark::NotLoaded,
        }]);
    }
    let late = stale.connections.iter().flat_map(|it| &it.tables).copied();
    let fed = graph.fed_from(late.chain(frozen.iter().copied()).cloned());
    // A table that a query wrote may be gone by now.
    for id in fed.into_iter().filter(|id| graph.objects.contains_key(id)) {
        if !frozen.contains(&id) {
            network.object_mut(&id).marks.insert(Mark::Stale);
        }
        for share in &graph.object(&id).shares {
            let share = network.share(share);
            network.nodes[share].marks.insert(Mark::Stale);
        }
    }
}

/// Returns the ids of the connections with a table whose uses a gap may hide.
fn mark_unused<'g>(network: &mut Network, graph: &'g Graph) -> HashSet<&'g str> {
    for (_, table) in graph.connections.iter().flat_map(Connection::loaded_tables) {
        let mark = is_absent(graph, table).then_some(Mark::NeverLoaded);
        network.object_mut(table).marks.extend(mark);
    }
    let mut in_doubt = HashSet::new();
    for table in unused(graph, |_| true).tables {
        let mark = match table.verdict {
            Verdict::Unread => Some(Mark::Unused),
            Verdict::DeadEnd => Some(Mark::DeadEnd),
            Verdict::New => Some(Mark::New),
            Verdict::Unknown | Verdict::Used => None,
        };
        network.object_mut(table.target_table).marks.extend(mark);
        if table.verdict == Verdict::Unknown {
            in_doubt.insert(table.connection_id);
        }
    }
    in_doubt
}

/// Returns each connection's landing tables, and its source tables that have none. The most pressing come first.
fn tables_by_connection(network: &Network, connections: usize) -> Vec<Vec<usize>> {
    let mut all = vec![Vec::new(); connections];
    for (place, node) in network.nodes.iter().enumerate() {
        let Some(connection) = node.connection else {
            continue;
        };
        match network.targets_of(place).next() {
            Some(landing) if node.kind == Kind::Source => all[connection].push(landing),
            _ => all[connection].push(place),
        }
    }
    for tables in &mut all {
        tables.sort_by_key(|place| {
            let node = &network.nodes[*place];
            let mark = node.marks.first().copied().unwrap_or(Mark::New);
            (mark, Reverse(node.paid_rows), *place)
        });
        tables.dedup();
    }
    all
}

fn summarize(
    network: &Network,
    graph: &Graph,
    connection: &Connection,
    tables: Vec<usize>,
) -> ConnectionSummary {
    let mut reached = HashSet::new();
    let mut pending = tables.clone();
    while let Some(place) = pending.pop() {
        pending.extend(network.targets_of(place).filter(|far| reached.insert(*far)));
    }
    let kind = |place: &usize| network.nodes[*place].kind;
    let models = reached.iter().filter(|it| kind(it) == Kind::Model).count();
    let mut consumers = Vec::from_iter(reached.into_iter().filter(|it| kind(it) >= Kind::App));
    // A page says more than the route behind it.
    consumers.sort_by_key(|it| (kind(it), network.targets_of(*it).next().is_some(), *it));

    let marked = |mark| {
        let nodes = tables.iter().map(|place| &network.nodes[*place]);
        nodes.filter(|node| node.marks.contains(&mark)).count()
    };
    let has_gap = graph.gaps.iter().any(|gap| match &gap.scope {
        Scope::Connection(id) | Scope::SourceSchema(id, _) | Scope::SourceTable(id, _) => {
            gap.part == Part::SourceTables && *id == connection.id
        }
        Scope::Account | Scope::Object(_) => false,
    });
    let frozen = marked(Mark::Frozen);
    ConnectionSummary {
        id: connection.id.clone(),
        name: printable(&connection.name),
        service: printable(&connection.service),
        health: connection.health.state,
        trouble: has_gap || frozen > 0,
        has_gap,
        cause: printable(&connection.health.causes.join("; ")),
        last_sync: connection.health.last_sync.map(|at| at.as_second()),
        loaded: (connection.loaded_tables())
            .filter(|(_, table)| !is_absent(graph, table))
            .count(),
        never_loaded: marked(Mark::NeverLoaded),
        unused: Some(marked(Mark::Unused) + marked(Mark::DeadEnd)),
        frozen,
        models,
        consumer_count: consumers.len(),
        consumers: consumers.into_iter().take(NAMED_CONSUMERS).collect(),
        tables,
    }
}

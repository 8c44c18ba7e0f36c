//! The tables that Fivetran loads and nobody reads.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use super::{general_gaps, hides_a_table, is_absent, with_all_upstream};
use crate::reader_views::PLATFORM_SERVICE;
use crate::{Connection, Direction, Graph, Node, Object, ObjectId, Scope};

#[derive(Serialize)]
pub struct Unused<'g> {
    /// A connection's tables are together. The connection that pays most for unused ones comes first.
    pub tables: Vec<TableUse<'g>>,
    /// How many selected tables Fivetran has never made. They cost nothing, and are not in `tables`.
    pub never_loaded: usize,
    pub gaps: Vec<String>,
}

#[derive(Serialize)]
pub struct TableUse<'g> {
    pub connection: &'g str,
    pub connection_id: &'g str,
    /// As Fivetran's Schema tab has it.
    pub source_table: String,
    pub target_table: &'g ObjectId,
    pub verdict: Verdict,
    /// Of the last 30 days.
    pub paid_rows: Option<u64>,
    /// What a dead end feeds, the nearest first.
    pub feeds: Vec<ObjectId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Unread,
    /// It feeds only objects that nobody reads.
    DeadEnd,
    /// No use was found, but it is younger than the history's period.
    New,
    /// No use was found, but a gap may hide one.
    Unknown,
    Used,
}

impl Verdict {
    pub fn is_unused(self) -> bool {
        matches!(self, Self::Unread | Self::DeadEnd)
    }
}

/// Judges the loaded tables of the wanted connections. It needs the usage, and no walk.
pub fn unused<'g>(graph: &'g Graph, wanted: impl Fn(&Connection) -> bool) -> Unused<'g> {
    let ends = graph.objects.iter().filter(|(_, it)| is_an_end(graph, it));
    let used = with_all_upstream(graph, ends.map(|(id, _)| id));
    let gaps = graph.gaps.iter().filter(hides_a_table);
    let in_doubt = gaps.filter_map(|gap| match &gap.scope {
        Scope::Object(id) => Some(id),
        _ => None,
    });
    let in_doubt = with_all_upstream(graph, in_doubt);
    let sees_all = !graph.gaps_of(Scope::Account).any(|gap| hides_a_table(&gap));
    let period = graph.period.filter(|_| sees_all);
    let verdict = |id: &ObjectId| {
        let object = graph.object(id);
        match (period, object.created_at) {
            _ if used.contains(id) => Verdict::Used,
            _ if in_doubt.contains(id) => Verdict::Unknown,
            (None, _) => Verdict::Unknown,
            // A table that the catalog does not list yet is newer still.
            (Some(period), made) if made.is_none_or(|at| at > period.from) => Verdict::New,
            _ if object.feeds.is_empty() && object.reads.is_empty() => Verdict::Unread,
            _ => Verdict::DeadEnd,
        }
    };

    let mut never_loaded = 0;
    let mut gaps = Vec::from_iter(general_gaps(graph).filter(|gap| match &gap.scope {
        Scope::Connection(id) | Scope::SourceSchema(id, _) | Scope::SourceTable(id, _) => {
            graph.connection(id).is_none_or(&wanted)
        }
        Scope::Account | Scope::Object(_) => true,
    }));
    let mut by_connection = Vec::new();
    // The Platform Connector is free, and the paid rows come from it.
    let is_judged = |it: &&Connection| wanted(it) && it.service != PLATFORM_SERVICE;
    for connection in graph.connections.iter().filter(is_judged) {
        let mut tables = Vec::new();
        for (source, id) in connection.loaded_tables() {
            if is_absent(graph, id) && source.paid_rows.unwrap_or(0) == 0 {
                never_loaded += 1;
                continue;
            }
            let verdict = verdict(id);
            let mut feeds = Vec::new();
            if !matches!(verdict, Verdict::Used | Verdict::Unread) {
                let trace = graph.trace(&Node::whole(id), Direction::Downstream);
                let ids = Vec::from_iter(trace.reached.into_iter().map(|it| it.node.object));
                let along = (ids.iter()).flat_map(|id| graph.gaps_of(Scope::Object(id.clone())));
                gaps.extend(along.filter(hides_a_table));
                feeds.extend(ids.into_iter().skip(1));
            }
            tables.push(TableUse {
                connection: &connection.name,
                connection_id: &connection.id,
                source_table: source.key.to_string(),
                target_table: id,
                verdict,
                paid_rows: source.paid_rows,
                feeds,
            });
        }
        tables.sort_by_key(|it| (!it.verdict.is_unused(), Reverse(it.paid_rows), it.verdict));
        by_connection.push(tables);
    }
    by_connection.sort_by_cached_key(|tables| {
        let unused = tables.iter().filter(|table| table.verdict.is_unused());
        Reverse((paid_in_vain(tables), unused.count()))
    });
    Unused {
        tables: by_connection.into_iter().flatten().collect(),
        never_loaded,
        gaps: graph.describe_gaps(gaps),
    }
}

/// Sums the paid rows of the unused tables, if any are known.
pub fn paid_in_vain(tables: &[TableUse]) -> Option<u64> {
    let unused = tables.iter().filter(|table| table.verdict.is_unused());
    (unused.filter_map(|table| table.paid_rows)).reduce(u64::saturating_add)
}

impl Unused<'_> {
    /// Returns the objects that an app or a dashboard would have to read to change a verdict.
    pub fn suspects(&self) -> Vec<ObjectId> {
        let tables = (self.tables.iter())
            .filter(|table| table.verdict.is_unused() || table.verdict == Verdict::New);
        let ids = tables.flat_map(|table| table.feeds.iter().chain([table.target_table]));
        Vec::from_iter(BTreeSet::from_iter(ids).into_iter().cloned())
    }
}

/// Whether data that reaches the object is used, whatever the object feeds in turn.
fn is_an_end(graph: &Graph, object: &Object) -> bool {
    // A query that builds a table only passes the data on.
    // If that table is gone, it may have been renamed into place, as dbt does.
    let is_gone = |id: &ObjectId| graph.object(id).created_at.is_none();
    let is_read = (object.reads.iter()).any(|read| read.wrote.as_ref().is_none_or(is_gone));
    // The history does not show who uses a dependent that is no table or view, such as a function.
    let is_opaque = object.created_at.is_none() && !object.fed_by.is_empty();
    // The history leaves out most reads of a stream, and all of a share's.
    is_read
        || is_opaque
        || object.is_external()
        || object.is_stream()
        || object.is_masked
        || !object.shares.is_empty()
}

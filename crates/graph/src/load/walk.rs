//! Walks Snowflake's lineage breadth first, and asks again wherever an answer stopped short.

use std::collections::{BTreeMap, BTreeSet};

use super::MISSING;
use super::lineage::Question;
use super::live::{Live, Step};
use crate::get_lineage::MAX_DISTANCE;
use crate::{Direction, Graph, Node, ObjectId, Part, Scope};

pub const BASE_QUERIES: usize = 500;
const QUERIES_PER_START: usize = 4;
const BASE_NODES: usize = 5000;
const NODES_PER_START: usize = 50;
/// One table's columns are asked about this many at a time, until they show whether a link maps columns.
const PROBES_AT_ONCE: usize = 4;

impl Live<'_> {
    pub async fn uses(&mut self, graph: &mut Graph, nodes: &[Node]) {
        if nodes.is_empty() {
            return;
        }
        self.allowance += QUERIES_PER_START * nodes.len();
        let tables_of = |is_wanted: fn(&&Node) -> bool| {
            let tables = nodes
                .iter()
                .filter(is_wanted)
                .map(|node| node.object.clone());
            Vec::from_iter(BTreeSet::from_iter(tables))
        };
        let (tables, by_column) = (tables_of(|_| true), tables_of(|it| it.column.is_some()));
        let wholes = Vec::from_iter(tables.iter().map(|table| Node::whole(table)));
        self.settle(graph, &wholes, Direction::Downstream, true)
            .await;
        self.usage(graph).await;
        if !by_column.is_empty() {
            self.written_columns(graph).await;
        }
        let is_described =
            |id: &ObjectId| !graph.object(id).is_external() && !graph.object(id).is_missing;
        let described = Vec::from_iter(by_column.into_iter().filter(is_described));
        self.describe(graph, described).await;
        self.catalog_downstream(graph, &tables).await;
        self.find_writers(graph, &tables).await;
        self.walk(graph, nodes, Direction::Downstream).await;
    }

    pub async fn walk(&mut self, graph: &mut Graph, starts: &[Node], direction: Direction) {
        let more = starts.len().saturating_sub(1);
        self.allowance += QUERIES_PER_START * more;
        let max_nodes = (self.options.max_nodes).unwrap_or(BASE_NODES + NODES_PER_START * more);
        let mut seen = BTreeSet::from_iter(starts.iter().cloned());
        let mut level = Vec::from_iter(seen.iter().cloned());
        let mut are_starts = true;
        while !level.is_empty() {
            if !are_starts && seen.len() > max_nodes {
                let reason = format!("the walk stopped at --max-nodes {max_nodes}; raise it");
                for node in level {
                    graph.add_gap(Scope::Object(node.object), Part::Lineage, &reason);
                }
                return;
            }
            self.settle(graph, &level, direction, are_starts).await;
            self.probe(graph, &level, direction, are_starts).await;
            let next = level
                .iter()
                .flat_map(|it| graph.steps(it, direction, are_starts).into_keys());
            level = next.filter(|node| seen.insert(node.clone())).collect();
            are_starts = false;
        }
    }

    /// Gets each node's own edges. A column goes on along its table's edges too, so it needs those as well.
    async fn settle(
        &mut self,
        graph: &mut Graph,
        nodes: &[Node],
        direction: Direction,
        are_starts: bool,
    ) {
        let wholes = Vec::from_iter(nodes.iter().map(|node| Node::whole(&node.object)));
        let columns = nodes
            .iter()
            .filter(|node| node.column.is_some())
            .cloned()
            .collect();
        for nodes in [wholes, columns] {
            let open = nodes
                .into_iter()
                .filter(|it| !self.is_settled(graph, it, direction));
            let questions = open.filter_map(|node| {
                Some(Question {
                    node: anchor(graph, node, direction)?,
                    direction,
                    max_distance: MAX_DISTANCE,
                })
            });
            for node in self.ask(graph, questions.collect()).await {
                self.note_unknown(graph, node, direction, are_starts);
            }
        }
    }

    fn note_unknown(
        &mut self,
        graph: &mut Graph,
        node: Node,
        direction: Direction,
        is_start: bool,
    ) {
        let object = graph.object_mut(&node.object);
        let reason = match &node.column {
            // An external column exists only through its edges.
            Some(_) if object.is_external() => return self.mark_walked(graph, &node, direction),
            Some(column) if is_start && !object.lacks_column(column) => {
                format!("the lineage of {} cannot be read", graph.name(&node))
            }
            None if is_start => {
                object.is_missing = true;
                // Fivetran makes many tables only once they have a row.
                if object.created_at.is_none() {
                    return;
                }
                MISSING.into()
            }
            None if self.addresses.contains_key(&node.object) => {
                "the walk cannot go on from there: Snowflake does not know it".into()
            }
            // Only the history or a view's text names it, and they give its links too.
            _ => return,
        };
        graph.add_gap(Scope::Object(node.object), Part::Lineage, reason);
    }

    /// A column without an edge of its own is unused only if its table's link maps columns at all. Snowflake cannot be
    /// asked that, so other columns are asked about until one shows it.
    async fn probe(
        &mut self,
        graph: &mut Graph,
        nodes: &[Node],
        direction: Direction,
        are_starts: bool,
    ) {
        loop {
            let tables = tables_to_probe(graph, nodes, direction, are_starts);
            let undescribed = tables
                .keys()
                .filter(|id| graph.object(id).columns.is_empty());
            self.describe(graph, Vec::from_iter(undescribed.cloned()))
                .await;
            let mut questions = Vec::new();
            for (table, direction) in tables {
                let columns = graph.object(&table).columns.keys();
                let open = (columns.map(|column| Node::column(&table, column)))
                    .filter(|node| !self.is_settled(graph, node, direction));
                questions.extend(open.take(PROBES_AT_ONCE).map(|node| Question {
                    node,
                    direction,
                    max_distance: 1,
                }));
            }
            if questions.is_empty() {
                return;
            }
            self.ask(graph, questions).await;
        }
    }

    pub async fn find_writers(&mut self, graph: &mut Graph, tables: &[ObjectId]) {
        let is_table =
            |id: &&ObjectId| !graph.object(id).is_external() && !graph.object(id).is_missing;
        let new = |id: &&ObjectId| self.steps_taken.insert(Step::Writers((*id).clone()));
        let tables = Vec::from_iter(tables.iter().filter(is_table).filter(new).cloned());
        let questions = tables.iter().map(|table| Question {
            node: Node::whole(table),
            direction: Direction::Upstream,
            max_distance: 1,
        });
        self.ask(graph, questions.collect()).await;
        mark_writers(graph, &tables);
    }
}

/// Picks the apps' routes from what is known to feed each table.
pub fn mark_writers(graph: &mut Graph, tables: &[ObjectId]) {
    let loaded = graph.connections.iter().flat_map(|it| &it.tables);
    let sources =
        BTreeSet::from_iter(loaded.filter_map(|it| Some(it.dataset.as_ref()?.name.clone())));
    for table in tables {
        let is_route = |id: &&ObjectId| {
            let object = graph.object(id);
            let is_source = object
                .name
                .as_ref()
                .is_some_and(|name| sources.contains(name));
            let is_typed =
                object.is_external() && matches!(object.kind.as_deref(), Some("API" | "PAGE"));
            object.is_app() || (is_typed && !is_source)
        };
        let writers = graph
            .object(table)
            .fed_by
            .iter()
            .filter(is_route)
            .cloned()
            .collect();
        graph.object_mut(table).writers = writers;
    }
}

/// No query can start at a stream, but one from the table before it passes through.
fn anchor(graph: &Graph, node: Node, direction: Direction) -> Option<Node> {
    if !graph.object(&node.object).is_stream() {
        return Some(node);
    }
    let before = graph.next(&Node::whole(&node.object), direction.opposite());
    before.into_keys().next()
}

/// Returns the tables whose columns may show more of the links from these nodes, each with the way to ask.
fn tables_to_probe(
    graph: &Graph,
    nodes: &[Node],
    direction: Direction,
    are_starts: bool,
) -> BTreeMap<ObjectId, Direction> {
    let mut tables = BTreeMap::new();
    for Node { object: id, column } in nodes {
        let object = graph.object(id);
        let Some(column) = column
            .as_ref()
            .filter(|it| object.has_walked(it, direction))
        else {
            continue;
        };
        for (far, link) in graph.column_links(id, direction) {
            let is_read = direction == Direction::Downstream && link.columns.contains_key(column);
            if is_read || link.is_complete || link.maps_columns() || graph.object(far).is_masked {
                continue;
            }
            // Only Snowflake's own tables can list their columns.
            if !object.is_external() {
                tables.insert(id.clone(), direction);
            } else if are_starts && !graph.object(far).is_external() {
                tables.insert(far.clone(), direction.opposite());
            }
        }
    }
    tables
}

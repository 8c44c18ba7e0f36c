//! Lineage edges, indexed from both ends.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::ObjectName;

/// The type of an external dataset that was sent without one.
pub const UNTYPED: &str = "External Node";

/// Prints as `DB.SCHEMA.TABLE`, or as `<namespace> <name>` followed by ` [<type>]` if it has one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    Table(ObjectName),
    External {
        namespace: String,
        name: String,
        dataset_type: String,
    },
}

impl Node {
    pub fn table(name: &str) -> Self {
        Self::Table(ObjectName::parse(name))
    }

    pub fn external(namespace: &str, name: &str) -> Self {
        Self::typed(namespace, name, UNTYPED)
    }

    pub fn typed(namespace: &str, name: &str, dataset_type: &str) -> Self {
        Self::External {
            namespace: namespace.into(),
            name: name.into(),
            dataset_type: dataset_type.into(),
        }
    }

    pub fn is_external(&self) -> bool {
        matches!(self, Self::External { .. })
    }
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Table(name) => name.fmt(out),
            Self::External {
                namespace,
                name,
                dataset_type,
            } if dataset_type == UNTYPED => {
                write!(out, "{namespace} {name}")
            }
            Self::External {
                namespace,
                name,
                dataset_type,
            } => {
                write!(out, "{namespace} {name} [{dataset_type}]")
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub source: Node,
    pub target: Node,
    /// The run of the latest event.
    pub run_id: Option<String>,
    /// Each pair is a source column and its target column.
    pub columns: BTreeSet<(String, String)>,
    pub times_sent: usize,
    /// The edge itself was deleted, and its column edges stayed.
    pub columns_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Upstream,
    Downstream,
}

impl Edge {
    /// The end that a walk in `direction` arrives at.
    pub(super) fn far_end(&self, direction: Direction) -> &Node {
        if direction == Direction::Downstream {
            &self.target
        } else {
            &self.source
        }
    }

    fn tally(&self) -> Tally {
        Tally {
            edges: usize::from(!self.columns_only),
            sends: self.times_sent,
            columns: self.columns.len(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub edges: usize,
    pub sends: usize,
    pub columns: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    by_source: BTreeMap<Node, BTreeMap<Node, Edge>>,
    sources_of: BTreeMap<Node, BTreeSet<Node>>,
    pub tally: Tally,
}

impl Graph {
    pub fn all(&self) -> impl Iterator<Item = &Edge> {
        self.by_source.values().flat_map(BTreeMap::values)
    }

    pub fn get(&self, source: &Node, target: &Node) -> Option<&Edge> {
        self.by_source.get(source)?.get(target)
    }

    pub fn at(&self, node: &Node, direction: Direction) -> Vec<&Edge> {
        match direction {
            Direction::Downstream => self
                .by_source
                .get(node)
                .into_iter()
                .flat_map(BTreeMap::values)
                .collect(),
            Direction::Upstream => self
                .sources_of
                .get(node)
                .into_iter()
                .flatten()
                .filter_map(|from| self.get(from, node))
                .collect(),
        }
    }

    /// The external nodes of this name, whatever their type.
    pub fn named(&self, namespace: &str, name: &str) -> BTreeSet<Node> {
        let names = Node::typed(namespace, name, "")..Node::typed(namespace, name, "\u{10FFFF}");
        let sources = self.by_source.range(names.clone()).map(|(node, _)| node);
        sources
            .chain(self.sources_of.range(names).map(|(node, _)| node))
            .cloned()
            .collect()
    }

    pub fn add(
        &mut self,
        source: Node,
        target: Node,
        run_id: Option<String>,
        columns: BTreeSet<(String, String)>,
        replace_columns: bool,
    ) {
        let mut edge = Edge {
            source,
            target,
            run_id,
            columns,
            times_sent: 1,
            columns_only: false,
        };
        if let Some(mut earlier) = self.remove(&edge.source, &edge.target) {
            edge.times_sent += earlier.times_sent;
            if !replace_columns {
                edge.columns.append(&mut earlier.columns);
            }
        }
        self.insert(edge);
    }

    pub fn insert(&mut self, edge: Edge) {
        let Tally {
            edges,
            sends,
            columns,
        } = edge.tally();
        self.tally.edges += edges;
        self.tally.sends += sends;
        self.tally.columns += columns;
        self.sources_of
            .entry(edge.target.clone())
            .or_default()
            .insert(edge.source.clone());
        self.by_source
            .entry(edge.source.clone())
            .or_default()
            .insert(edge.target.clone(), edge);
    }

    pub fn remove(&mut self, source: &Node, target: &Node) -> Option<Edge> {
        let edge = self.by_source.get_mut(source)?.remove(target)?;
        self.sources_of.get_mut(target)?.remove(source);
        if self.by_source[source].is_empty() {
            self.by_source.remove(source);
        }
        if self.sources_of[target].is_empty() {
            self.sources_of.remove(target);
        }
        let Tally {
            edges,
            sends,
            columns,
        } = edge.tally();
        self.tally.edges -= edges;
        self.tally.sends -= sends;
        self.tally.columns -= columns;
        Some(edge)
    }

    /// Removes the edges bound to a table's id, and gives the ends and sends of each. Those to external nodes
    /// are bound by name.
    pub fn break_at(&mut self, table: &Node) -> Vec<((Node, Node), usize)> {
        let outgoing = self
            .at(table, Direction::Downstream)
            .into_iter()
            .filter(|edge| !edge.target.is_external());
        let broken: Vec<_> = (self
            .at(table, Direction::Upstream)
            .into_iter()
            .chain(outgoing))
        .map(|edge| ((edge.source.clone(), edge.target.clone()), edge.times_sent))
        .collect();
        broken
            .into_iter()
            .filter(|((source, target), _)| self.remove(source, target).is_some())
            .collect()
    }
}

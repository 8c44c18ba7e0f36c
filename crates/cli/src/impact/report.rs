//! Prints what a walk found: as text, as JSON or as a flowchart.

use serde::Serialize;

use super::graph::{FoundNode, Id, START};
use super::tree::{BY_TABLE, BY_TABLE_NOTE};
use super::walk::{SEE_MASKED, Walk};
use crate::output::mermaid::Flowchart;
use crate::output::text::{BAD, GOOD, counted, paint};
use fivetran_lineage_graph::get_lineage::{Direction, Object};

#[derive(Serialize)]
pub struct ImpactReport<'a> {
    direction: Direction,
    complete: bool,
    gaps: &'a [String],
    queries: usize,
    /// The start comes first.
    nodes: Vec<ReportedNode<'a>>,
    /// Edges point the way that the data flows, whichever way the walk went.
    pub edges: Vec<ReportedEdge>,
    #[serde(skip)]
    walk: &'a Walk,
}

#[derive(Serialize)]
struct ReportedNode<'a> {
    id: Id,
    /// Only external objects have a namespace.
    namespace: Option<&'a str>,
    name: Option<String>,
    column: Option<&'a str>,
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    version: Option<&'a str>,
    masked: bool,
}

#[derive(Serialize)]
pub struct ReportedEdge {
    source: Id,
    target: Id,
    /// The edge is that of the column's table, and does not say which columns it carries.
    by_table: bool,
}

impl<'a> ReportedNode<'a> {
    fn new(id: Id, found: &'a FoundNode) -> Self {
        let object = &found.node.object;
        Self {
            id,
            namespace: object.dataset().map(|dataset| dataset.namespace.as_str()),
            name: match object {
                Object::Native { name, .. } => Some(name.to_string()),
                Object::External { dataset, .. } => Some(dataset.name.clone()),
                Object::Masked { .. } => None,
            },
            column: found.node.column.as_deref(),
            kind: found.kind(),
            version: found.version(),
            masked: object.is_masked(),
        }
    }
}

impl<'a> ImpactReport<'a> {
    pub fn new(walk: &'a Walk, queries: usize) -> Self {
        let mut nodes = Vec::new();
        let mut edges = Vec::new();
        for (near, found) in walk.graph.found.iter().enumerate() {
            nodes.push(ReportedNode::new(near, found));
            for (&far, &by_table) in &found.next {
                let (source, target) = match walk.direction {
                    Direction::Downstream => (near, far),
                    Direction::Upstream => (far, near),
                };
                edges.push(ReportedEdge {
                    source,
                    target,
                    by_table,
                });
            }
        }
        Self {
            direction: walk.direction,
            complete: walk.gaps.is_empty(),
            gaps: &walk.gaps,
            queries,
            nodes,
            edges,
            walk,
        }
    }

    pub fn as_text(&self) -> String {
        let (noun, nothing) = match self.direction {
            Direction::Downstream => ("dependent", "Nothing in Snowflake's lineage depends on it."),
            Direction::Upstream => ("source", "Nothing in Snowflake's lineage feeds it."),
        };
        let count = counted(self.nodes.len() - 1, noun);
        let summary = if !self.complete {
            paint(
                BAD,
                format!("Incomplete: {count} found, and there may be more."),
            )
        } else if self.edges.is_empty() {
            paint(GOOD, nothing)
        } else if self.walk.has_masked_nodes() {
            format!("At least {count}; {SEE_MASKED}.")
        } else {
            format!("{count}.")
        };
        let mut text = format!("{}\n{summary}\n", self.walk.graph.as_tree());
        if self.edges.iter().any(|edge| edge.by_table) {
            text += &format!("{BY_TABLE_NOTE}\n");
        }
        text
    }

    pub fn as_mermaid(&self) -> String {
        // A flowchart knows a node by its label, and masked nodes all have the same one.
        let label = |id: Id| {
            let mut lines = vec![self.walk.graph.found[id].label()];
            lines.extend(self.nodes[id].masked.then(|| format!("node {id}")));
            lines
        };
        let mut chart = Flowchart::default();
        chart.node(label(START));
        for edge in &self.edges {
            chart.link(
                label(edge.source),
                label(edge.target),
                edge.by_table.then_some(BY_TABLE),
            );
        }
        if !self.complete {
            chart.node([&["Incomplete".to_owned()], self.gaps].concat());
        }
        chart.render()
    }
}

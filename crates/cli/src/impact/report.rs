//! Prints what a walk found: as text, as JSON or as a flowchart.

use std::collections::BTreeSet;

use fivetran_lineage_graph::{
    Direction, Graph, Node, Part, Period, Reader, SEE_MASKED, Trace, Uses, Via,
};
use serde::Serialize;

use super::tree;
use crate::output::mermaid::Flowchart;
use crate::output::text::{BAD, GOOD, abridged, counted, paint};

#[derive(Serialize)]
pub struct ImpactReport<'a> {
    direction: Direction,
    complete: bool,
    pub gaps: Vec<String>,
    pub queries: usize,
    /// The start is a source's column that Fivetran does not load.
    pub blocked: bool,
    /// The start comes first.
    nodes: Vec<ReportedNode<'a>>,
    /// Edges point the way that the data flows, whichever way the walk went.
    edges: Vec<ReportedEdge>,
    /// They are looked for only with `--fail-if-used`.
    #[serde(flatten)]
    uses: Option<ReportedUses<'a>>,
    #[serde(skip)]
    graph: &'a Graph,
    #[serde(skip)]
    trace: &'a Trace,
}

#[derive(Serialize)]
struct ReportedNode<'a> {
    id: usize,
    /// Only external objects have a namespace.
    namespace: Option<&'a str>,
    name: Option<&'a str>,
    column: Option<&'a str>,
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    version: Option<&'a str>,
    masked: bool,
}

#[derive(Serialize)]
struct ReportedEdge {
    source: usize,
    target: usize,
    /// The edge is that of the column's table, and does not say which columns it carries.
    by_table: bool,
    #[serde(skip)]
    via: Via,
}

#[derive(Serialize)]
struct ReportedUses<'a> {
    used: bool,
    readers: Vec<Reader<'a>>,
    shares: BTreeSet<&'a str>,
    writers: BTreeSet<String>,
    period: Option<Period>,
}

impl<'a> ReportedNode<'a> {
    fn new(graph: &'a Graph, id: usize, node: &'a Node) -> Self {
        let object = graph.object(&node.object);
        Self {
            id,
            namespace: object.namespace.as_deref(),
            name: (!object.is_masked).then_some(object.name.as_deref().unwrap_or(&node.object)),
            column: node.column.as_deref(),
            kind: graph.kind(node).filter(|_| id > 0 || object.is_external()),
            version: object.version.as_deref(),
            masked: object.is_masked,
        }
    }
}

impl<'a> ReportedUses<'a> {
    fn new(graph: &Graph, all: &'a [Uses<'a>]) -> Self {
        let reads = all.iter().flat_map(|uses| {
            let object = |place: usize| uses.trace.reached[place].node.object.as_str();
            (uses.reads.iter()).map(move |(place, read)| (object(*place), *read))
        });
        let writers = all.iter().flat_map(|uses| &uses.writers);
        Self {
            used: all.iter().any(Uses::is_used),
            readers: Reader::all(reads),
            shares: (all.iter().flat_map(|uses| &uses.shares))
                .map(|(_, share)| *share)
                .collect(),
            writers: writers.map(|id| graph.name(&Node::whole(id))).collect(),
            period: graph.period,
        }
    }

    fn lines(&self) -> Vec<String> {
        let readers = self.readers.iter().map(|reader| {
            format!(
                "Read by {}: {}, last on {}, from {}",
                reader.name(),
                counted(reader.count as usize, "time"),
                reader.last_at.strftime("%F"),
                Vec::from_iter(reader.objects.iter().copied()).join(", ")
            )
        });
        let shares = self.shares.iter().map(|share| format!("Shared in {share}"));
        let writers = self.writers.iter().map(|app| format!("Written by {app}"));
        let mut lines = abridged(&Vec::from_iter(shares.chain(writers).chain(readers)));
        lines.extend(self.period.map(|period| period.to_string()));
        lines
    }
}

impl<'a> ImpactReport<'a> {
    pub fn new(
        graph: &'a Graph,
        trace: &'a Trace,
        direction: Direction,
        uses: Option<&'a [Uses<'a>]>,
    ) -> Self {
        let mut nodes = Vec::new();
        let mut edges = Vec::new();
        for (near, reached) in trace.reached.iter().enumerate() {
            nodes.push(ReportedNode::new(graph, near, &reached.node));
            for (&far, &via) in &reached.next {
                let (source, target) = match direction {
                    Direction::Downstream => (near, far),
                    Direction::Upstream => (far, near),
                };
                edges.push(ReportedEdge {
                    source,
                    target,
                    by_table: via == Via::Table,
                    via,
                });
            }
        }
        let walks_gaps = graph.gaps.iter().filter(|gap| gap.part == Part::Lineage);
        let gaps = graph
            .describe_gaps(walks_gaps.chain(uses.into_iter().flatten().flat_map(|it| &it.gaps)));
        Self {
            direction,
            complete: gaps.is_empty(),
            gaps,
            queries: 0,
            blocked: false,
            nodes,
            edges,
            uses: uses.map(|uses| ReportedUses::new(graph, uses)),
            graph,
            trace,
        }
    }

    pub fn is_used(&self) -> bool {
        self.uses.as_ref().is_some_and(|uses| uses.used)
    }

    pub fn has_masked_nodes(&self) -> bool {
        self.nodes.iter().any(|node| node.masked)
    }

    pub fn as_text(&self) -> String {
        let mut lines = vec![tree::draw(self.graph, self.trace), self.summary()];
        let steps = BTreeSet::from_iter(self.edges.iter().map(|edge| edge.via));
        let marks = steps.into_iter().filter_map(tree::mark);
        lines.extend(marks.map(|(word, meaning)| format!("({word}): {meaning}")));
        lines.extend(self.uses.iter().flat_map(ReportedUses::lines));
        lines.join("\n") + "\n"
    }

    fn summary(&self) -> String {
        let (noun, nothing) = match self.direction {
            Direction::Downstream => ("dependent", "Nothing in Snowflake's lineage depends on it."),
            Direction::Upstream => ("source", "Nothing in Snowflake's lineage feeds it."),
        };
        let count = counted(self.nodes.len() - 1, noun);
        if !self.complete {
            paint(
                BAD,
                format!("Incomplete: {count} found, and there may be more."),
            )
        } else if self.blocked {
            paint(
                GOOD,
                "The column is blocked in Fivetran, so it is not loaded.",
            )
        } else if self.uses.is_some() && !self.is_used() {
            paint(
                GOOD,
                "Nothing in Snowflake depends on it, reads it or shares it.",
            )
        } else if self.edges.is_empty() {
            nothing.into()
        } else if self.has_masked_nodes() {
            format!("At least {count}; {SEE_MASKED}.")
        } else {
            format!("{count}.")
        }
    }

    pub fn as_mermaid(&self) -> String {
        // A flowchart knows a node by its label, and masked nodes all have the same one.
        let label = |id: usize| {
            let mut lines = vec![tree::label(self.graph, self.trace, id)];
            lines.extend(self.nodes[id].masked.then(|| format!("node {id}")));
            lines.extend(self.blocked.then(|| "blocked".into()));
            lines
        };
        let mut chart = Flowchart::default();
        chart.node(label(0));
        for edge in &self.edges {
            let word = tree::mark(edge.via).map(|(word, _)| word);
            chart.link(label(edge.source), label(edge.target), word);
        }
        if !self.complete {
            chart.node([&["Incomplete".to_owned()], self.gaps.as_slice()].concat());
        }
        chart.render()
    }
}

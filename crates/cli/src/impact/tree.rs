//! Draws a trace as a tree.

use std::collections::BTreeSet;

use fivetran_lineage_graph::{Graph, Trace, Via};

use crate::output::text::{BOLD, WARNING, paint, safe};

/// Returns the word for a step that is not plain lineage, and what that word means.
pub fn mark(via: Via) -> Option<(&'static str, &'static str)> {
    match via {
        Via::Lineage => None,
        Via::Filter => Some((
            "filter",
            "the column is read to make this, as by a filter or a join.",
        )),
        Via::Table => Some((
            "by table",
            "no column lineage covers this step, so it may carry the column.",
        )),
    }
}

/// An answer does not say what kind of Snowflake object it starts at.
pub fn label(graph: &Graph, trace: &Trace, place: usize) -> String {
    let node = &trace.reached[place].node;
    if place == 0 && !graph.object(&node.object).is_external() {
        graph.name(node)
    } else {
        graph.label(node)
    }
}

/// Keeps a stack of its own, because a chain can be thousands of nodes long.
pub fn draw(graph: &Graph, trace: &Trace) -> String {
    let label = |place| label(graph, trace, place);
    // The child that is printed first comes last, so that it can be popped.
    let children = |place: usize| {
        let mut children = Vec::from_iter(trace.reached[place].next.clone());
        children.sort_by_key(|(child, _)| {
            let node = &trace.reached[*child].node;
            let object = graph.object(&node.object);
            std::cmp::Reverse((object.is_masked, object.is_external(), node))
        });
        children
    };
    let mut text = format!("{}\n", paint(BOLD, label(0)));
    let mut path = vec![(0, children(0))];
    let mut printed = BTreeSet::from([0]);
    while let Some(((_, siblings), ancestors)) = path.split_last_mut() {
        let Some((place, via)) = siblings.pop() else {
            path.pop();
            continue;
        };
        for (_, siblings) in ancestors {
            text += if siblings.is_empty() {
                "    "
            } else {
                "│   "
            };
        }
        text += if siblings.is_empty() {
            "└── "
        } else {
            "├── "
        };
        text += &safe(label(place));
        if let Some((word, _)) = mark(via) {
            text += &format!(" {}", paint(WARNING, format!("({word})")));
        }
        if printed.insert(place) {
            path.push((place, children(place)));
        } else if path.iter().any(|(ancestor, _)| *ancestor == place) {
            text += " (cycle)";
        } else {
            text += " (see above)";
        }
        text += "\n";
    }
    text
}

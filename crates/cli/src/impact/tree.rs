//! Draws a walk as a tree.

use std::collections::BTreeSet;

use super::graph::{FoundNode, Graph, Id, START};
use crate::output::text::{BOLD, WARNING, paint, safe};
use fivetran_lineage_graph::get_lineage::Object;

pub const BY_TABLE: &str = "by table";
pub const BY_TABLE_NOTE: &str =
    "(by table): no column lineage covers this step, so it may carry the column.";

impl FoundNode {
    /// Returns an external object's dataset type, or Snowflake's word for one of its own objects.
    pub fn kind(&self) -> Option<&str> {
        match &self.node.object {
            Object::Native { .. } => {
                Some(self.domain.as_str()).filter(|domain| !matches!(*domain, "" | "COLUMN"))
            }
            Object::External { dataset, .. } => dataset.kind.as_deref(),
            Object::Masked { .. } => None,
        }
    }

    pub fn version(&self) -> Option<&str> {
        match &self.node.object {
            Object::Native { version, .. } => version.as_deref(),
            _ => None,
        }
    }

    pub fn label(&self) -> String {
        let tags = [self.kind(), self.version()].into_iter().flatten();
        tags.fold(self.node.to_string(), |label, tag| {
            format!("{label} [{tag}]")
        })
    }
}

impl Graph {
    /// Keeps a stack of its own, because a chain can be thousands of nodes long.
    pub fn as_tree(&self) -> String {
        let mut text = format!("{}\n", paint(BOLD, self.found[START].label()));
        let mut path = vec![(START, self.children(START))];
        let mut printed = BTreeSet::from([START]);
        while let Some(((_, siblings), ancestors)) = path.split_last_mut() {
            let Some((id, is_by_table)) = siblings.pop() else {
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
            text += &safe(self.found[id].label());
            if is_by_table {
                text += &format!(" {}", paint(WARNING, format!("({BY_TABLE})")));
            }
            if printed.insert(id) {
                path.push((id, self.children(id)));
            } else if path.iter().any(|(ancestor, _)| *ancestor == id) {
                text += " (cycle)";
            } else {
                text += " (see above)";
            }
            text += "\n";
        }
        text
    }

    /// The child that is printed first comes last, so that it can be popped.
    fn children(&self, id: Id) -> Vec<(Id, bool)> {
        let mut children = Vec::from_iter(self.found[id].next.clone());
        children.sort_by_key(|(child, _)| std::cmp::Reverse(&self.found[*child].node));
        children
    }
}

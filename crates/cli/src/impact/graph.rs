//! The part of the lineage graph that a walk has found.

use std::collections::BTreeMap;

use super::reader::{WalkError, WalkResult};
use fivetran_lineage_graph::get_lineage::{MAX_DISTANCE, Node, Step};

/// Nodes are numbered in the order in which they are found.
pub type Id = usize;
pub const START: Id = 0;

pub struct FoundNode {
    pub node: Node,
    pub domain: String,
    /// The walk first reached the node from this one.
    pub parent: Option<Id>,
    /// For each node one step on, this says whether the step is only that of a column's whole table.
    pub next: BTreeMap<Id, bool>,
    /// An answer has held all of the node's edges.
    pub is_settled: bool,
}

pub struct Graph {
    pub found: Vec<FoundNode>,
    ids: BTreeMap<Node, Id>,
    max_nodes: usize,
}

impl FoundNode {
    fn new(node: Node, domain: String, parent: Option<Id>) -> Self {
        Self {
            node,
            domain,
            parent,
            next: BTreeMap::new(),
            is_settled: false,
        }
    }
}

impl Graph {
    pub fn new(start: Node, max_nodes: usize) -> Self {
        Self {
            ids: BTreeMap::from([(start.clone(), START)]),
            found: vec![FoundNode::new(start, String::new(), None)],
            max_nodes,
        }
    }

    /// Adds the answer about `asked`. An answer holds every edge of the Snowflake objects that it passes through.
    /// Those at its far end, and all external ones, stay unsettled and need a query of their own.
    pub fn add_answer(&mut self, asked: Id, steps: &[Step]) -> WalkResult<()> {
        self.found[asked].is_settled = true;
        let mut passed = BTreeMap::new();
        let mut masked_at_distance = BTreeMap::new();
        for step in steps {
            let near = match step.distance {
                1 => self.owns(asked, step).then_some(asked),
                _ => passed.get(&step.near).copied(),
            };
            let Some(near) = near else { continue };
            let is_masked = step.far.object.is_masked();
            let far = match masked_at_distance.get(&step.distance) {
                Some(id) if is_masked => *id,
                _ => self.add_node(near, step)?,
            };
            if is_masked {
                masked_at_distance.insert(step.distance, far);
            }
            self.found[near].next.insert(far, false);
            let is_passed =
                step.distance < MAX_DISTANCE && step.is_shortest && !step.far.object.is_external();
            if is_passed && !self.found[far].is_settled {
                self.found[far].is_settled = true;
                passed.insert(&step.far, far);
            }
        }
        Ok(())
    }

    /// Asked without a type, Snowflake answers for every dataset of that name. Only the start stands for them all.
    pub fn owns(&self, id: Id, step: &Step) -> bool {
        match (
            self.found[id].node.object.dataset(),
            step.near.object.dataset(),
        ) {
            (Some(asked), Some(near)) => id == START || asked.kind == near.kind,
            _ => true,
        }
    }

    /// Links a column to the far end of one of its table's edges.
    pub fn link_by_table(&mut self, column: Id, step: &Step) -> WalkResult<()> {
        let far = self.add_node(column, step)?;
        self.found[column].next.insert(far, true);
        Ok(())
    }

    /// Returns the nodes from the start to `id`, along the edges by which each was first reached.
    pub fn path_to(&self, id: Id) -> Vec<Id> {
        let mut path: Vec<Id> =
            std::iter::successors(Some(id), |id| self.found[*id].parent).collect();
        path.reverse();
        path
    }

    fn add_node(&mut self, parent: Id, step: &Step) -> WalkResult<Id> {
        if let Some(id) = self.ids.get(&step.far) {
            return Ok(*id);
        }
        let id = self.found.len();
        if id == self.max_nodes {
            return Err(WalkError::Limit(format!(
                "the walk stopped at --max-nodes {id}; raise it"
            )));
        }
        if !step.far.object.is_masked() {
            self.ids.insert(step.far.clone(), id);
        }
        self.found.push(FoundNode::new(
            step.far.clone(),
            step.far_domain.clone(),
            Some(parent),
        ));
        Ok(id)
    }
}

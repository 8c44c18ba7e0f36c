//! Walks the graph breadth first, and asks again wherever an answer stopped short.

use std::rc::Rc;

use super::graph::{Graph, Id, START};
use super::reader::{LineageReader, WalkError, WalkResult};
use fivetran_lineage_graph::get_lineage::{Direction, MAX_DISTANCE, Node, Object, Step};

pub const NO_EXTERNAL_OBJECTS: &str = "this account's GET_LINEAGE has no external objects, so it leaves out every \
    edge to a source or an app; look in Snowsight, or ask Snowflake to enable them";
pub const SEE_MASKED: &str =
    "to see masked objects, use the role that `fivetran-lineage setup snowflake --reader` prints";

pub struct Start {
    pub node: Node,
    /// There is no answer for an external column that is in no column edge, though its table is known.
    pub answer: Option<Rc<[Step]>>,
}

pub struct Walk {
    pub graph: Graph,
    pub direction: Direction,
    /// Each of these is a reason why the graph may lack something.
    pub gaps: Vec<String>,
}

impl Walk {
    pub async fn run(
        reader: &mut LineageReader<'_>,
        start: Start,
        direction: Direction,
    ) -> WalkResult<Self> {
        let mut walk = Self {
            graph: Graph::new(start.node, reader.limits.max_nodes.get()),
            direction,
            gaps: Vec::new(),
        };
        match walk.visit_all(reader, start.answer).await {
            Ok(()) => {}
            Err(WalkError::Limit(message)) => walk.gaps.push(message),
            Err(error) => return Err(error),
        }
        if !reader.shows_external_objects {
            walk.gaps.push(NO_EXTERNAL_OBJECTS.into());
        }
        Ok(walk)
    }

    pub fn has_masked_nodes(&self) -> bool {
        self.graph
            .found
            .iter()
            .any(|found| found.node.object.is_masked())
    }

    async fn visit_all(
        &mut self,
        reader: &mut LineageReader<'_>,
        first_answer: Option<Rc<[Step]>>,
    ) -> WalkResult<()> {
        let is_start_known = first_answer.is_some();
        self.graph
            .add_answer(START, &first_answer.unwrap_or_default())?;
        let mut id = START;
        while let Some(found) = self.graph.found.get(id) {
            let node = found.node.clone();
            if !found.is_settled {
                // No query can start at a stream, but one from the node before it passes through.
                let anchor = found
                    .parent
                    .filter(|_| node.object.is_stream())
                    .unwrap_or(id);
                let anchor_node = self.graph.found[anchor].node.clone();
                let steps = self.ask(reader, &anchor_node, MAX_DISTANCE).await?;
                self.graph.add_answer(anchor, &steps)?;
            }
            if node.column.is_some() {
                self.follow_table(reader, id, &node.object).await?;
            }
            if !is_start_known && self.graph.found.len() == 1 {
                return Err(WalkError::Fatal(format!(
                    "Snowflake's lineage has the table, but no column {node}; it is misspelt (names are \
                     case-sensitive), or no edge was sent for it"
                )));
            }
            id += 1;
        }
        Ok(())
    }

    /// Goes on from a column along those edges of its table that may carry it without saying so.
    async fn follow_table(
        &mut self,
        reader: &mut LineageReader<'_>,
        column: Id,
        table: &Object,
    ) -> WalkResult<()> {
        let max_distance = if table.is_external() { 1 } else { 2 };
        let steps = self.ask(reader, &table.whole(), max_distance).await?;
        // What an app's route or a job does with a column that reaches it is not on record.
        let is_opaque = table.is_external() && column != START;
        for own in steps.iter().filter(|step| step.distance == 1) {
            if !self.graph.owns(column, own) {
                continue;
            }
            for step in through_stream(own, &steps) {
                let far = &step.far.object;
                if self.leads_to(column, far) {
                    continue;
                }
                if is_opaque
                    || !reader
                        .has_column_lineage(&own.near.object, far, self.direction)
                        .await?
                {
                    self.graph.link_by_table(column, step)?;
                }
            }
        }
        Ok(())
    }

    fn leads_to(&self, id: Id, object: &Object) -> bool {
        self.graph.found[id].next.keys().any(|next| {
            let next = &self.graph.found[*next].node.object;
            next == object || (next.is_masked() && object.is_masked())
        })
    }

    /// One node's failure leaves a gap, and the rest of the walk goes on.
    async fn ask(
        &mut self,
        reader: &mut LineageReader<'_>,
        node: &Node,
        max_distance: usize,
    ) -> WalkResult<Rc<[Step]>> {
        let gap = if node.object.is_masked() {
            format!("the walk cannot go on from an object that the role may not see; {SEE_MASKED}")
        } else {
            match reader.lineage(node, self.direction, max_distance).await {
                // A Horizon connector's node, such as a dashboard, is a leaf.
                Err(WalkError::Refused(error)) if error.refuses_anchor() => {
                    return Ok(Rc::default());
                }
                Err(WalkError::Refused(error)) => {
                    format!("the walk cannot go on from {node}: {error}")
                }
                answer => return answer,
            }
        };
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
        Ok(Rc::default())
    }
}

/// Column lineage has no streams: it joins a stream's table to the stream's readers. So does this.
fn through_stream<'a>(step: &'a Step, answer: &'a [Step]) -> Vec<&'a Step> {
    if step.far.object.is_stream() {
        answer.iter().filter(|next| next.near == step.far).collect()
    } else {
        vec![step]
    }
}

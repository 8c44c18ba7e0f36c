//! Asks Snowflake's lineage about nodes, and puts its answers into the graph.

use std::collections::{BTreeMap, BTreeSet};

use super::SEE_MASKED;
use super::live::{Failure, Live};
use crate::get_lineage::{Address, End, GetLineage, Step, Steps};
use crate::{Direction, Graph, Node, ObjectId, Part, Scope};

pub const NO_EXTERNAL_OBJECTS: &str = "this account's GET_LINEAGE has no external objects, so it leaves out every \
    edge to a source or an app; look in Snowsight, or ask Snowflake to enable them";

#[derive(Clone)]
pub struct Question {
    pub node: Node,
    pub direction: Direction,
    pub max_distance: usize,
}

impl Live<'_> {
    /// Returns how many of the wanted queries the limit allows, and counts them.
    pub fn take_queries(&mut self, wanted: usize) -> usize {
        let allowed = wanted.min(self.max_queries().saturating_sub(self.queries));
        self.queries += allowed;
        allowed
    }

    pub fn max_queries(&self) -> usize {
        self.options.max_queries.unwrap_or(self.allowance)
    }

    /// Returns the nodes that Snowflake does not know. Any other failure leaves a gap, and the rest goes on.
    pub async fn ask(&mut self, graph: &mut Graph, questions: Vec<Question>) -> Vec<Node> {
        let mut addressed = Vec::new();
        for question in questions {
            let id = &question.node.object;
            if !self
                .asked
                .insert((question.node.clone(), question.direction))
            {
                continue;
            } else if graph.object(id).is_masked {
                let reason = format!("the walk cannot go on from there; {SEE_MASKED}");
                graph.add_gap(Scope::Object(id.clone()), Part::Lineage, reason);
            } else if let Some(address) = self.address(id) {
                let column = question.node.column.clone();
                addressed.push((question, End { address, column }));
            }
        }
        let allowed = self.take_queries(addressed.len());
        for (question, _) in addressed.drain(allowed..) {
            let reason = format!(
                "the walk stopped at --max-queries {}; raise it",
                self.max_queries()
            );
            graph.add_gap(Scope::Object(question.node.object), Part::Lineage, reason);
        }
        let ask = async |(it, end): &(Question, End)| {
            self.lineage(end, it.direction, it.max_distance).await
        };
        let answers = self.each("lineage queries", &addressed, ask).await;
        let mut unknown = Vec::new();
        for ((question, _), answer) in addressed.into_iter().zip(answers) {
            match answer {
                Ok(answer) => self.add_answer(graph, &question, &answer, false),
                // A Horizon connector's node, such as a dashboard, is a leaf.
                Err(Failure::Refused(error)) if error.refuses_anchor() => {
                    self.mark_walked(graph, &question.node, question.direction);
                }
                Err(Failure::Refused(error)) if error.is_unknown_object() => {
                    unknown.push(question.node)
                }
                Err(Failure::Refused(error)) => {
                    let reason = format!("the walk cannot go on from there: {error}");
                    graph.add_gap(Scope::Object(question.node.object), Part::Lineage, reason);
                }
                Err(Failure::Unanswered(cause)) => {
                    graph.add_gap(Scope::Account, Part::Lineage, cause)
                }
            }
        }
        unknown
    }

    /// A function or a policy, which only the account's dependencies name, has no address.
    fn address(&self, id: &str) -> Option<Address> {
        let table = || {
            id.parse()
                .ok()
                .map(Address::table)
                .filter(|it| it.id() == id)
        };
        self.addresses.get(id).cloned().or_else(table)
    }

    pub async fn lineage(
        &self,
        end: &End,
        direction: Direction,
        max_distance: usize,
    ) -> Result<Steps, Failure> {
        self.check_outage()?;
        let deadline = self.monitor.deadline();
        let session = self.catalog.snowflake.session(&deadline);
        let answer = session.lineage(end, direction, max_distance).await;
        answer.map_err(|error| match self.classify(error) {
            Failure::Refused(error) if error.lacks_privilege() => self.stop(format!(
                "the role may not read lineage; grant VIEW LINEAGE on the account to the user's default role ({error})"
            )),
            failure => failure,
        })
    }

    /// An answer holds every edge of the Snowflake objects that it passes through. Those at its far end, and all
    /// external ones, need a query of their own.
    ///
    /// Asked without a type, Snowflake answers for every dataset of that name. `is_for_all_types` gives the asked node
    /// the edges of them all.
    pub fn add_answer(
        &mut self,
        graph: &mut Graph,
        question: &Question,
        answer: &Steps,
        is_for_all_types: bool,
    ) {
        let Question {
            node,
            direction,
            max_distance,
        } = question;
        if !answer.shows_external_objects {
            graph.add_gap(Scope::Account, Part::Lineage, NO_EXTERNAL_OBJECTS);
        }
        self.mark_walked(graph, node, *direction);
        let mut passed = BTreeSet::from([node.clone()]);
        // Nothing tells the masked objects at one distance apart, so each gets the edges of them all.
        let mut masked = BTreeMap::<usize, BTreeSet<ObjectId>>::new();
        for step in &answer.steps {
            let is_own =
                step.distance == 1 && (is_for_all_types || !step.near.address.is_external());
            let nears = match &step.near.address {
                _ if is_own => vec![node.clone()],
                Address::Masked { distance } => masked
                    .get(distance)
                    .into_iter()
                    .flatten()
                    .map(|id| Node::whole(id))
                    .collect(),
                _ => vec![self.add_end(graph, &step.near, "")],
            };
            for near in nears {
                let far = self.add_far_end(graph, &near, step, *direction);
                if step.far.address.is_masked() {
                    masked
                        .entry(step.distance)
                        .or_default()
                        .insert(far.object.clone());
                }
                add_edge(graph, &near, &far, *direction);
                let is_passed = step.distance < *max_distance
                    && step.is_shortest
                    && !step.far.address.is_external();
                if is_passed && passed.contains(&near) {
                    self.mark_walked(graph, &far, *direction);
                    passed.insert(far);
                }
            }
        }
    }

    fn add_far_end(
        &mut self,
        graph: &mut Graph,
        near: &Node,
        step: &Step,
        direction: Direction,
    ) -> Node {
        if !step.far.address.is_masked() {
            return self.add_end(graph, &step.far, &step.far_domain);
        }
        let side = if direction == Direction::Downstream {
            "after"
        } else {
            "before"
        };
        let id = format!("masked {side} {}", near.object);
        graph.object_mut(&id).is_masked = true;
        Node::whole(&id)
    }

    /// `domain` is Snowflake's word for the end, or empty.
    pub fn add_end(&mut self, graph: &mut Graph, end: &End, domain: &str) -> Node {
        let id = end.address.id();
        let object = graph.object_mut(&id);
        match &end.address {
            Address::Native { name, version, .. } => {
                object.name = Some(name.to_string()).filter(|name| *name != id);
                object.version.clone_from(version);
                if !matches!(domain, "" | "COLUMN") {
                    object.kind = Some(domain.replace(' ', "_"));
                }
            }
            Address::External { dataset, .. } => {
                object.name = Some(dataset.name.clone());
                object.namespace = Some(dataset.namespace.clone());
                object.kind.clone_from(&dataset.kind);
            }
            Address::Masked { .. } => object.is_masked = true,
        }
        self.addresses.insert(id.clone(), end.address.clone());
        Node {
            object: id,
            column: end.column.clone(),
        }
    }

    pub fn mark_walked(&mut self, graph: &mut Graph, node: &Node, direction: Direction) {
        let object = graph.object_mut(&node.object);
        match (node.column.clone(), direction) {
            (None, Direction::Downstream) => object.is_walked = true,
            (None, Direction::Upstream) => _ = self.walked_upstream.insert(node.object.clone()),
            (Some(column), Direction::Downstream) => _ = object.walked_columns.insert(column),
            (Some(column), Direction::Upstream) => {
                _ = object.columns_walked_upstream.insert(column)
            }
        }
    }

    /// Whether asking about the node would tell nothing new.
    pub fn is_settled(&self, graph: &Graph, node: &Node, direction: Direction) -> bool {
        let object = graph.object(&node.object);
        let is_walked = match (&node.column, direction) {
            (Some(column), _) => object.has_walked(column, direction),
            (None, Direction::Downstream) => object.is_walked,
            (None, Direction::Upstream) => self.walked_upstream.contains(&node.object),
        };
        is_walked || object.is_missing || self.asked.contains(&(node.clone(), direction))
    }
}

fn add_edge(graph: &mut Graph, near: &Node, far: &Node, direction: Direction) {
    let (source, target) = match direction {
        Direction::Downstream => (near, far),
        Direction::Upstream => (far, near),
    };
    let link = graph.link(&source.object, &target.object);
    if let Some(column) = &source.column {
        let filled = link.columns.entry(column.clone()).or_default();
        filled.extend(target.column.clone());
    }
}

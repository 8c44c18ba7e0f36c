//! Finds the node that a typed name means. Only an answer tells whether Snowflake knows an external object.

use super::lineage::{NO_EXTERNAL_OBJECTS, Question};
use super::live::{Failure, Live};
use crate::get_lineage::{End, MAX_DISTANCE, Steps};
use crate::{Direction, Graph, Node};

type Result<T> = std::result::Result<T, String>;

impl Live<'_> {
    pub async fn find(
        &mut self,
        graph: &mut Graph,
        candidates: &[End],
        direction: Direction,
    ) -> Result<Node> {
        for end in candidates {
            if let Some(answer) = self.answer_if_known(end, direction).await? {
                return Ok(self.start_at(graph, end, direction, &answer));
            }
            // A column that is in no column edge is still worth following, if its table is known.
            let table = end.address.whole();
            if end.column.is_some()
                && end.address.is_external()
                && let Some(answer) = self.answer_if_known(&table, direction).await?
            {
                return Ok(Node {
                    column: end.column.clone(),
                    ..self.start_at(graph, &table, direction, &answer)
                });
            }
        }
        Err(match candidates.first() {
            Some(end) if end.address.is_external() => format!(
                "Snowflake's lineage has no table or column {end}; namespaces and names are case-sensitive, and \
                 `plan` prints them as they are sent"
            ),
            end => format!(
                "{} does not exist, or the role may not see it; check its name and the role's grants",
                end.map(End::to_string).unwrap_or_default()
            ),
        })
    }

    async fn answer_if_known(&mut self, end: &End, direction: Direction) -> Result<Option<Steps>> {
        let is_external = end.address.is_external();
        match self.counted(end, direction, MAX_DISTANCE).await {
            // An external object exists only through its edges, so with none on either side its name is wrong.
            Ok(answer) if answer.steps.is_empty() && is_external => {
                match self.counted(end, direction.opposite(), 1).await {
                    Ok(behind) => Ok((!behind.steps.is_empty()).then_some(answer)),
                    Err(Failure::Refused(_)) => Ok(None),
                    Err(Failure::Unanswered(cause)) => Err(cause),
                }
            }
            Ok(answer) => Ok(Some(answer)),
            Err(Failure::Refused(error)) if error.is_unknown_object() => Ok(None),
            Err(Failure::Refused(error)) => Err(if error.refuses_anchor() {
                format!(
                    "Snowflake starts no walk at {end}; start at a table that it is linked to ({error})"
                )
            } else if is_external && error.refuses_arguments() {
                format!("{NO_EXTERNAL_OBJECTS} ({error})")
            } else {
                format!("cannot read the lineage of {end}: {error}")
            }),
            Err(Failure::Unanswered(cause)) => Err(cause),
        }
    }

    async fn counted(
        &mut self,
        end: &End,
        direction: Direction,
        max_distance: usize,
    ) -> std::result::Result<Steps, Failure> {
        if self.take_queries(1) == 0 {
            let limit = self.max_queries();
            return Err(Failure::Unanswered(format!(
                "the walk stopped at --max-queries {limit}; raise it"
            )));
        }
        self.lineage(end, direction, max_distance).await
    }

    /// Takes the dataset's type and id from the answer. Nobody need type them, but a cycle comes back to a node that
    /// has them.
    fn start_at(
        &mut self,
        graph: &mut Graph,
        end: &End,
        direction: Direction,
        answer: &Steps,
    ) -> Node {
        let own = answer.steps.iter().filter(|step| step.distance == 1);
        let mut own = own.map(|step| &step.near.address);
        let address = match own.next() {
            Some(first) if first.is_external() && own.all(|other| other == first) => first,
            _ => &end.address,
        };
        let end = End {
            address: address.clone(),
            column: end.column.clone(),
        };
        let question = Question {
            node: self.add_end(graph, &end, ""),
            direction,
            max_distance: MAX_DISTANCE,
        };
        self.add_answer(graph, &question, answer, true);
        self.asked.insert((question.node.clone(), direction));
        question.node
    }
}

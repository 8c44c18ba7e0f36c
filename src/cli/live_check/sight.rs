//! Reading scratch edges back, by either of the two ways that an account may have.

use serde::Deserialize;
use serde_json::Value;

use super::lab::{Lab, ONE_CALL};
use super::scratch::Probe;
use crate::deadline::Deadline;
use crate::fault::Result;
use crate::snowflake::graph::{Direction, Node, Object};

#[derive(Clone, Copy)]
pub enum Way {
    Get,
    Sql,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sight {
    /// The edge ends at a Snowflake object.
    Attached,
    /// The edge ends at an external node.
    External,
    Absent,
    /// The account lacks this way of reading.
    Unsupported(String),
    Unreadable(String),
}

impl Sight {
    /// Whether the edge is there, or why that cannot be told.
    pub fn is_there(&self) -> std::result::Result<bool, String> {
        match self {
            Self::Attached | Self::External => Ok(true),
            Self::Absent => Ok(false),
            Self::Unsupported(why) | Self::Unreadable(why) => Err(why.clone()),
        }
    }

    fn of(ends_externally: Option<bool>) -> Self {
        ends_externally
            .map_or(Self::Absent, |external| if external { Self::External } else { Self::Attached })
    }
}

#[derive(Deserialize)]
struct Edges {
    edges: Vec<Value>,
}

impl Lab<'_> {
    /// At a probe's edge, or at that of one of its source's columns. One filler stands for them all.
    pub async fn look(&self, way: Way, probe: Probe, column: Option<&str>) -> Result<Sight> {
        let (edge, deadline) = (self.scratch.edge(probe), Deadline::after(ONE_CALL));
        let session = self.snowflake.session(&deadline);
        let (anchor, direction) = match probe {
            Probe::Filler(_) => (edge.target, Direction::Upstream),
            _ => (edge.source, Direction::Downstream),
        };
        if let Way::Get = way {
            let reply = session.probe_get(&anchor, column, direction).await?;
            return Ok(match (reply.status.as_u16(), reply.json()) {
                (200, Ok(Edges { edges })) => {
                    let mut targets = edges.iter().map(|edge| &edge["target"]);
                    let target = targets.find(|target| target["status"] != "DELETED");
                    Sight::of(
                        target.map(|it| it["domain"].as_str().is_some_and(|it| it.starts_with("EXTERNAL"))),
                    )
                }
                (404 | 405 | 501, _) => Sight::Unsupported(reply.to_string()),
                _ => Sight::Unreadable(reply.to_string()),
            });
        }
        let object = match anchor.name.parse() {
            Ok(table) if direction == Direction::Upstream => Object::table(table),
            _ => Object::External(anchor),
        };
        let node = Node { object, column: column.map(String::from) };
        Ok(match session.lineage(&node, direction, 1).await? {
            Ok(answer) => Sight::of(answer.steps.first().map(|step| step.far.object.is_external())),
            Err(error) if error.is_unknown_object() => Sight::Absent,
            Err(error) if error.refuses_arguments() => Sight::Unsupported(error.to_string()),
            Err(error) if error.lacks_warehouse() => {
                Sight::Unreadable(format!("set SNOWFLAKE_WAREHOUSE: {error}"))
            }
            Err(error) => Sight::Unreadable(error.to_string()),
        })
    }
}

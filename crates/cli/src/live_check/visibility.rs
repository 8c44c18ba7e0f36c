//! Reading scratch edges back, by either of the two methods that an account may have.

use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::{Session, Snowflake};
use fivetran_lineage_core::Dataset;
use serde::Deserialize;
use serde_json::Value;

use super::requests;
use super::sandbox::{CALL_TIMEOUT, Sandbox};
use super::scratch::Probe;
use fivetran_lineage_graph::get_lineage::{Address, Direction, End, GetLineage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadMethod {
    Get,
    Sql,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EdgeVisibility {
    /// The edge ends at a Snowflake object.
    Attached,
    /// The edge ends at an external node.
    External,
    Absent,
    /// The account lacks this method of reading.
    Unsupported(String),
    Unreadable(String),
}

impl EdgeVisibility {
    /// Whether the edge is there, or why that cannot be told.
    pub fn is_there(&self) -> std::result::Result<bool, String> {
        match self {
            Self::Attached | Self::External => Ok(true),
            Self::Absent => Ok(false),
            Self::Unsupported(why) | Self::Unreadable(why) => Err(why.clone()),
        }
    }

    /// Fails unless the edge is there, since an edge that was never seen cannot be seen to go.
    pub fn require(&self) -> std::result::Result<(), String> {
        if self.is_there()? {
            Ok(())
        } else {
            Err("the edge did not show; try a longer --wait".into())
        }
    }
}

impl Sandbox<'_> {
    /// Reads a probe's edge, or that of one of its source's columns. One filler stands for them all.
    pub async fn read(
        &self,
        method: ReadMethod,
        probe: Probe,
        column: Option<&str>,
    ) -> Result<EdgeVisibility> {
        self.read_as(self.snowflake, method, probe, column).await
    }

    pub async fn read_as(
        &self,
        user: &Snowflake,
        method: ReadMethod,
        probe: Probe,
        column: Option<&str>,
    ) -> Result<EdgeVisibility> {
        let edge = self.scratch.edge(probe);
        let deadline = Deadline::after(CALL_TIMEOUT);
        let session = user.session(&deadline);
        let (anchor, direction) = match probe {
            Probe::Filler(_) => (edge.target, Direction::Upstream),
            _ => (edge.source, Direction::Downstream),
        };
        match method {
            ReadMethod::Get => by_get(&session, anchor, column, direction).await,
            ReadMethod::Sql => by_sql(&session, anchor, column, direction).await,
        }
    }
}

async fn by_get(
    session: &Session<'_>,
    anchor: Dataset,
    column: Option<&str>,
    direction: Direction,
) -> Result<EdgeVisibility> {
    #[derive(Deserialize)]
    struct Body {
        edges: Vec<Value>,
    }
    let response = requests::get(session, &anchor, column, direction).await?;
    let edges = match (response.status.as_u16(), response.json()) {
        (200, Ok(Body { edges })) => edges,
        (404 | 405 | 501, _) => return Ok(EdgeVisibility::Unsupported(response.to_string())),
        _ => return Ok(EdgeVisibility::Unreadable(response.to_string())),
    };
    let mut targets = edges.iter().map(|edge| &edge["target"]);
    let target = targets.find(|target| target["status"] != "DELETED");
    Ok(
        match target.map(|target| target["domain"].as_str().unwrap_or_default()) {
            Some(domain) if domain.starts_with("EXTERNAL") => EdgeVisibility::External,
            Some(_) => EdgeVisibility::Attached,
            None => EdgeVisibility::Absent,
        },
    )
}

async fn by_sql(
    session: &Session<'_>,
    anchor: Dataset,
    column: Option<&str>,
    direction: Direction,
) -> Result<EdgeVisibility> {
    let object = match anchor.name.parse() {
        Ok(table) if direction == Direction::Upstream => Address::table(table),
        _ => Address::external(anchor),
    };
    let node = End {
        address: object,
        column: column.map(String::from),
    };
    Ok(match session.lineage(&node, direction, 1).await {
        Ok(answer) => match answer.steps.first() {
            Some(step) if step.far.address.is_external() => EdgeVisibility::External,
            Some(_) => EdgeVisibility::Attached,
            None => EdgeVisibility::Absent,
        },
        Err(error) => match error.into_sql()? {
            error if error.is_unknown_object() => EdgeVisibility::Absent,
            error if error.refuses_arguments() => EdgeVisibility::Unsupported(error.to_string()),
            error if error.lacks_warehouse() => {
                EdgeVisibility::Unreadable(format!("set SNOWFLAKE_WAREHOUSE: {error}"))
            }
            error => EdgeVisibility::Unreadable(error.to_string()),
        },
    })
}

//! The lineage endpoint's calls with their answers as they came, to find out how an account behaves.

use serde_json::json;

use super::Session;
use super::graph::Direction;
pub use super::lineage::TABLE_TYPES;
use super::lineage::{PATH, UNRESOLVED, UNTYPED};
use crate::fault::Result;
use crate::http::{Method, Reply};
use crate::lineage::event::RunEvent;
use crate::lineage::{Dataset, Edge};

/// Room for every edge of an account in one answer.
const LARGEST_ANSWER: usize = 32 << 20;

pub fn is_unresolved(reply: &Reply) -> bool {
    reply.code == UNRESOLVED
}

impl Session<'_> {
    pub async fn probe_post(&self, event: &RunEvent<'_>, role: Option<&str>) -> Result<Reply> {
        let call = self.call(Method::POST, &PATH, LARGEST_ANSWER)?.json(event)?;
        self.send(&role.into_iter().fold(call, |call, role| call.header("x-snowflake-role", role))).await
    }

    pub async fn probe_delete(&self, edge: &Edge, target_type: &str) -> Result<Reply> {
        self.send(&self.delete_call(edge, UNTYPED, target_type)?).await
    }

    pub async fn probe_get(&self, at: &Dataset, column: Option<&str>, direction: Direction) -> Result<Reply> {
        let side = if direction == Direction::Downstream { "SOURCE" } else { "TARGET" };
        let mut anchor = json!({"side": side, "namespace": at.namespace, "name": at.name});
        if let Some(column) = column {
            anchor["columnName"] = json!(column);
        }
        let call = self.call(Method::POST, &super::read_back::PATH, LARGEST_ANSWER)?;
        self.send(&call.json(&json!({"anchor": anchor}))?).await
    }
}

//! Requests to the lineage endpoint whose responses are returned as they came, for the check to judge.

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::http::{Method, Response};
use fivetran_lineage_clients::snowflake::{LINEAGE_PATH, READ_BACK_PATH, Session, UNRESOLVED};
use fivetran_lineage_core::{Dataset, Edge};
use serde_json::{Value, json};

use fivetran_lineage_graph::get_lineage::Direction;

/// One response may hold every edge of an account.
const MAX_RESPONSE_BYTES: usize = 32 << 20;

pub fn is_unresolved(response: &Response) -> bool {
    response.code == UNRESOLVED
}

pub async fn post(session: &Session<'_>, event: &Value, role: Option<&str>) -> Result<Response> {
    let mut request = session
        .request(Method::POST, &LINEAGE_PATH, MAX_RESPONSE_BYTES)?
        .json(event)
        // A full account may answer 429, which must not pause the other requests.
        .with_own_limit();
    if let Some(role) = role {
        request = request.header("x-snowflake-role", role);
    }
    session.send(&request).await
}

pub async fn delete(session: &Session<'_>, edge: &Edge, target_type: &str) -> Result<Response> {
    session
        .send(&session.delete_request(edge, Dataset::DEFAULT_TYPE, target_type)?)
        .await
}

pub async fn get(
    session: &Session<'_>,
    dataset: &Dataset,
    column: Option<&str>,
    direction: Direction,
) -> Result<Response> {
    let mut anchor = json!({"side": direction.near_side(), "namespace": dataset.namespace, "name": dataset.name});
    if let Some(column) = column {
        anchor["columnName"] = json!(column);
    }
    let request = session.request(Method::POST, &READ_BACK_PATH, MAX_RESPONSE_BYTES)?;
    session
        .send(&request.json(&json!({"anchor": anchor})))
        .await
}

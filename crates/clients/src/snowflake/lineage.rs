//! Adds one external edge, and tells Snowflake's own success from a 2xx that only looks like it.

use std::time::Duration;

use fivetran_lineage_core::Edge;
use fivetran_lineage_core::event::has_columns;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use super::{Presence, Session};
use crate::error::{ErrorKind, Result};
use crate::http::{Method, Request, Response, StatusCode};

pub const PATH: [&str; 2] = ["lineage", "external-lineage"];
/// These responses are empty, or a short error.
const MAX_RESPONSE_BYTES: usize = 256 << 10;
/// The table does not exist, or the role cannot see it.
pub const UNRESOLVED: &str = "394919";
/// It must stay below the number of failures that halts the throttle.
const MAX_REJECTIONS_IN_A_ROW: usize = 150;
const FIRST_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub enum Posted {
    Accepted,
    Unresolved,
    /// Snowflake refused this event for another cause, in these words.
    Rejected(String),
}

impl Session<'_> {
    /// Fails once many POSTs in a row are rejected. That leaves the removals alone, since they make room in a full account.
    pub fn check_rejections(&self) -> Result<()> {
        let rejections = self.traffic.rejections_in_a_row.borrow();
        match rejections.get(MAX_REJECTIONS_IN_A_ROW - 1) {
            None => Ok(()),
            Some(words) => Err(ErrorKind::Transient.error(format!(
                "gave up, as every event is rejected; if the account holds 20,000 edges, remove some; the last: {words}"
            ))),
        }
    }

    /// `edge` is the one that the event describes.
    pub async fn post(&self, edge: &Edge, event: &Value) -> Result<Posted> {
        self.check_rejections()?;
        self.post_unchecked(edge, event).await
    }

    /// Posts an edge that was just deleted. Neither an interruption nor the deadline's margin stops it.
    pub async fn restore(&self, edge: &Edge, event: &Value) -> Result<Posted> {
        let extended = Session {
            snowflake: self.snowflake,
            deadline: &self.deadline.extended(),
            traffic: self.traffic.clone(),
        };
        extended.post_unchecked(edge, event).await
    }

    async fn post_unchecked(&self, edge: &Edge, event: &Value) -> Result<Posted> {
        let request = self.write_request(Method::POST, &PATH)?.json(event);
        let response = self.write(&request).await?;
        match response.status.as_u16() {
            _ if response.is_success => {
                self.traffic.rejections_in_a_row.take();
                Ok(Posted::Accepted)
            }
            // A read-back shows the edge, but not its columns.
            200..300 if !has_columns(event) && self.presence(edge).await? == Presence::Present => {
                Ok(Posted::Accepted)
            }
            400 if response.code == UNRESOLVED => {
                self.throttle().reset_failures();
                self.traffic.rejections_in_a_row.take();
                Ok(Posted::Unresolved)
            }
            // A web page comes from a proxy, and says nothing about this event.
            400 | 413 | 422 if !response.is_html => {
                tracing::debug!(%edge, %response, "rejected");
                let rejections = &self.traffic.rejections_in_a_row;
                rejections.borrow_mut().push(response.words());
                Ok(Posted::Rejected(response.words()))
            }
            404 => Err(ErrorKind::Transient.error(format!(
                "{response}; check SNOWFLAKE_ACCOUNT and SNOWFLAKE_URL, and that the account is \
                 Enterprise Edition or above"
            ))),
            _ => Err(response
                .unexpected("grant INGEST LINEAGE on the account to the user's default role")),
        }
    }

    pub(super) fn write_request(&self, method: Method, path: &[&str]) -> Result<Request> {
        Ok(self
            .request(method, path, MAX_RESPONSE_BYTES)?
            .expecting(is_success_body))
    }

    /// Sends a POST or a DELETE, and polls a 202 for as long as one request may take. It returns the 202 after that.
    pub(super) async fn write(&self, request: &Request) -> Result<Response> {
        let mut response = self.send(request).await?;
        if response.status != StatusCode::ACCEPTED {
            return Ok(response);
        }
        // Only the handle is taken from the header, so that the token goes to no other host.
        let location = response
            .header("location")
            .and_then(|location| location.split(['?', '#']).next());
        if let Some((_, handle)) = location.and_then(|location| location.rsplit_once("/results/")) {
            let poll = self.write_request(Method::GET, &["results", handle])?;
            let give_up = Instant::now() + self.snowflake.http.retry_policy.first_timeout;
            let mut interval = FIRST_POLL_INTERVAL;
            while response.status == StatusCode::ACCEPTED && Instant::now() + interval < give_up {
                self.deadline.pause(interval).await;
                interval *= 2;
                response = self.send(&poll).await?;
            }
        }
        if response.status == StatusCode::ACCEPTED {
            self.throttle()
                .count_stall("Snowflake answered 202, and did not finish the request");
        }
        Ok(response)
    }
}

/// The lineage endpoint reports success with an empty body, and the rest of Snowflake's API with a lone `status`.
fn is_success_body(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Success {
        status: String,
    }
    let says_success = |Success { status }| {
        let status = status.trim_end_matches('.').to_lowercase();
        matches!(
            status.as_str(),
            "success" | "request successfully completed"
        )
    };
    body.trim_ascii().is_empty() || serde_json::from_slice(body).is_ok_and(says_success)
}

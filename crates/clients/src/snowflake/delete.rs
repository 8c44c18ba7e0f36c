//! Removes one external edge.

use fivetran_lineage_core::{Dataset, Edge};

use super::lineage::{PATH, UNRESOLVED};
use super::{Presence, Session};
use crate::error::{Error, ErrorKind, Result};
use crate::http::{Method, Request};

/// Snowflake's own sources disagree on the type by which a DELETE must name one of its tables.
pub const TABLE_TYPES: [&str; 2] = ["TABLE", Dataset::DEFAULT_TYPE];
/// A removal is several requests, and a replacement has two edges in Snowflake for a moment.
pub const REMOVAL_CONCURRENCY: usize = 16;

pub enum Removed {
    Gone,
    /// Snowflake took the DELETE, but a read-back still shows the edge.
    StillVisible,
    /// The table is dropped, which took its edges with it, or it is only hidden from the role.
    Unresolved,
    /// The edge may still be there, for the cause given.
    Refused(String),
}

impl Session<'_> {
    /// Deletes the edge and reads it back, since Snowflake answers 200 whether or not anything matched.
    pub async fn remove(&self, edge: &Edge) -> Result<Removed> {
        let deleted = self.delete(edge).await;
        let is_false_success =
            |error: &Error| error.vendor_status.is_some_and(|status| status < 300);
        if deleted
            .as_ref()
            .is_err_and(|error| !is_false_success(error))
        {
            return deleted;
        }
        match (deleted, self.presence(edge).await?) {
            // A table that Snowflake does not resolve shows no edge, whether or not it has one.
            (Ok(Removed::Unresolved), Presence::Absent) => Ok(Removed::Unresolved),
            (_, Presence::Absent) => Ok(Removed::Gone),
            (Ok(Removed::Gone | Removed::Unresolved), Presence::Present) => {
                Ok(Removed::StillVisible)
            }
            (deleted, _) => deleted,
        }
    }

    /// Takes Snowflake's word for the outcome.
    pub async fn delete(&self, edge: &Edge) -> Result<Removed> {
        let mut outcome = None;
        let mut refusal = String::new();
        let mut false_success = None;
        for source_type in self.candidate_types(&edge.source) {
            for target_type in self.candidate_types(&edge.target) {
                let request = self.delete_request(edge, source_type, target_type)?;
                let response = self.write(&request).await?;
                let unexpected = || {
                    response.unexpected(
                        "grant DELETE LINEAGE on the account to the user's default role",
                    )
                };
                match response.status.as_u16() {
                    _ if response.is_success => {
                        self.traffic.rejections_in_a_row.take();
                        outcome = Some(Removed::Gone);
                    }
                    200..300 => false_success = Some(unexpected()),
                    400 if response.code == UNRESOLVED => {
                        self.throttle().reset_failures();
                        outcome.get_or_insert(Removed::Unresolved);
                    }
                    400 | 404 | 422 => refusal = response.words(),
                    403 => return Ok(Removed::Refused(response.words())),
                    _ => return Err(unexpected()),
                }
            }
        }
        // Only one of the DELETEs can match, and it may be the one that did nothing.
        match false_success {
            Some(error) => Err(error),
            None => Ok(outcome.unwrap_or(Removed::Refused(refusal))),
        }
    }

    /// Demands both ends. With a blank one, Snowflake may remove every edge at the other, whoever sent it.
    pub fn delete_request(
        &self,
        edge: &Edge,
        source_type: &str,
        target_type: &str,
    ) -> Result<Request> {
        let query = [
            ("sourceNamespace", edge.source.namespace.as_str()),
            ("sourceName", &edge.source.name),
            ("sourceDatasetType", source_type),
            ("targetNamespace", &edge.target.namespace),
            ("targetName", &edge.target.name),
            ("targetDatasetType", target_type),
        ];
        if let Some((blank, _)) = query.iter().find(|(_, value)| value.trim().is_empty()) {
            return Err(ErrorKind::Transient.error(format!(
                "its {blank} is blank, so a DELETE could remove other producers' edges too"
            )));
        }
        Ok(self.write_request(Method::DELETE, &PATH)?.query(&query))
    }

    fn candidate_types<'d>(&self, dataset: &'d Dataset) -> Vec<&'d str> {
        match &dataset.kind {
            _ if self.snowflake.account.holds(dataset) => TABLE_TYPES.into(),
            Some(kind) => vec![kind],
            None => vec![Dataset::DEFAULT_TYPE],
        }
    }
}

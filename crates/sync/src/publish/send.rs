//! Sends one edge to Snowflake.

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::{Posted, Removed};
use fivetran_lineage_core::plan::PlannedSend;
use fivetran_lineage_core::{EdgeRecord, Reason, Skip};

use super::run::Run;

impl Run<'_> {
    /// Returns the record as Snowflake's answer leaves it.
    pub async fn send(&self, send: &PlannedSend, skips: &mut Vec<Skip>) -> Result<EdgeRecord> {
        let (session, events) = (&self.session, &self.events);
        let desired = &self.desired.edges[send.index];
        let edge = &desired.edge;
        let mut record = send.record.clone();

        let mut posted = session
            .post(edge, &events.of(desired, &record.columns))
            .await?;
        if let Posted::Rejected(words) = &posted
            && !record.columns.is_empty()
            && let Posted::Accepted = session.post(edge, &events.of(desired, &[])).await?
        {
            skips.push(Reason::ColumnsRejected.of(&edge.target.name).because(words));
            record.set_columns(Vec::new());
            posted = Posted::Accepted;
        }

        // The edge is taken out only now that Snowflake has shown that it will take it back.
        if send.rebuild && matches!(posted, Posted::Accepted) && !self.must_stop() {
            let deleted = session.delete(edge).await;
            posted = session
                .restore(edge, &events.of(desired, &record.columns))
                .await?;
            match self.ok_or_record(edge, deleted) {
                Some(Removed::Gone) => record.stale_columns.clear(),
                Some(Removed::Refused(cause)) => {
                    skips.push(Reason::RemovalRefused.of(edge).because(cause));
                }
                _ => {}
            }
        }

        match posted {
            Posted::Accepted => record.accepted(self.now),
            Posted::Unresolved => record.refused(self.now, None),
            Posted::Rejected(words) => record.refused(self.now, Some(words)),
        }
        Ok(record)
    }
}

//! Sends one edge to Snowflake.

use fivetran_lineage_core::plan::PlannedSend;
use fivetran_lineage_core::{DesiredEdge, EdgeRecord, Reason, Skip};

use super::run::Run;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::{Posted, Removed};

/// Snowflake has answered the POST.
pub struct Answered {
    /// The record is `Sent` or `Unresolved` now.
    pub record: EdgeRecord,
    pub skip: Option<Skip>,
}

pub async fn send_edge(
    run: &Run<'_>,
    desired: &DesiredEdge,
    send: &PlannedSend,
) -> Result<Answered> {
    let Run {
        session, events, ..
    } = run;
    let edge = &desired.edge;
    let mut record = send.record.clone();
    let mut skip = None;

    let mut posted = session
        .post(edge, &events.of(desired, &record.columns))
        .await?;
    if let Posted::Rejected(words) = &posted
        && !record.columns.is_empty()
        && let Posted::Accepted = session.post(edge, &events.of(desired, &[])).await?
    {
        skip = Some(Reason::ColumnsRejected.of(&edge.target.name).because(words));
        record.set_columns(Vec::new());
        posted = Posted::Accepted;
    }

    // The edge is taken out only now that Snowflake has shown that it will take it back.
    if send.rebuild && matches!(posted, Posted::Accepted) && !run.must_stop() {
        let deleted = session.delete(edge).await;
        posted = session
            .restore(edge, &events.of(desired, &record.columns))
            .await?;
        match run.ok_or_record(edge, deleted) {
            Some(Removed::Gone) if !run.expects_late_posts() => record.stale_columns.clear(),
            Some(Removed::Refused(cause)) => {
                skip = Some(Reason::RemovalRefused.of(edge).because(cause))
            }
            _ => {}
        }
    }

    match posted {
        Posted::Accepted => {
            run.note_resolved(edge);
            record.accepted(run.now);
        }
        Posted::Unresolved => record.refused(run.now, None),
        Posted::Rejected(words) => record.refused(run.now, Some(words)),
    }
    if !record.is_sent() && send.is_first_try && !send.rebuild && !session.has_unanswered_post.get()
    {
        record.was_accepted = Some(false);
    }
    Ok(Answered { record, skip })
}

//! What a run reads back from Snowflake before it plans. Nothing here posts an edge.

use std::collections::BTreeSet;

use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_clients::snowflake::{Presence, Session, Snowflake};
use fivetran_lineage_core::{
    DesiredLineage, EdgeRecord, EdgeRecords, EdgeState, Reason, Skip, TableName,
};
use futures_util::{StreamExt, stream};

use super::Job;
use super::session::LedgerSession;

const MAX_TABLES_ASKED: usize = 8;

/// Returns a skip for each edge if the role shows no sign of seeing any of their tables. To a role that has lost its
/// grants every table looks dropped: a DELETE succeeds, a read-back shows nothing, and the edge stays.
pub async fn out_of_sight(session: &Session<'_>, records: &EdgeRecords) -> Result<Vec<Skip>> {
    let account = &session.snowflake.account;
    let mut live: Vec<&EdgeRecord> = records.values().collect();
    live.retain(|EdgeRecord { edge, .. }| {
        account.holds(&edge.source) || account.holds(&edge.target)
    });
    live.retain(|record| record.is_in_budget());
    live.sort_by_key(|record| !record.is_sent());
    for EdgeRecord { edge, .. } in live.iter().take(MAX_TABLES_ASKED) {
        if session.presence(edge).await? == Presence::Present {
            return Ok(Vec::new());
        }
        if let Ok(table) = edge.snowflake_end().parse::<TableName>()
            && session.columns(&table).await.is_ok()
        {
            return Ok(Vec::new());
        }
    }
    let skip = |record: &&EdgeRecord| Reason::RemovalUnconfirmed.of(&record.edge);
    Ok(live.iter().map(skip).collect())
}

/// Puts on record the edges that deselected tables have under exactly our names, so that the plan removes them. A trial
/// without a ledger leaves such edges, and so does a ledger that was restored.
pub async fn record_strays(
    snowflake: &Snowflake,
    job: &Job,
    desired: &DesiredLineage,
    ledger: &mut LedgerSession<'_>,
) -> Result<()> {
    let wanted: BTreeSet<_> = desired.edges.iter().map(|it| it.edge.key()).collect();
    let mut unknown: Vec<_> = desired.deselected.iter().collect();
    unknown.retain(|(_, edge)| {
        let key = edge.key();
        !wanted.contains(&key) && !ledger.records.contains_key(&key)
    });
    // If the time runs out, the next sweep meets other tables first.
    fastrand::shuffle(&mut unknown);
    let deadline = job.deadline.halved();
    let session = &snowflake.shared_session(&deadline);
    let mut answers = stream::iter(unknown)
        .map(async |(item, edge)| (item, edge, session.presence(edge).await))
        .buffer_unordered(snowflake.concurrency);

    let mut strays = EdgeRecords::new();
    let mut swept_at = Some(ledger.now);
    while let Some((item, edge, answer)) = answers.next().await {
        match answer {
            Ok(Presence::Present) => {
                let mut record =
                    EdgeRecord::intended(item, edge, desired.source_hidden, ledger.now);
                record.state = EdgeState::Sent(ledger.now);
                strays.insert(edge.key(), record);
            }
            Ok(Presence::Absent | Presence::Unknown(_)) => {}
            Err(error) if error.kind == ErrorKind::OutOfTime => break,
            Err(_) => {
                swept_at = None;
                break;
            }
        }
    }
    drop(answers);
    ledger.write(strays.into_values().collect(), &[]).await?;
    ledger.state.swept_at = swept_at;
    Ok(())
}

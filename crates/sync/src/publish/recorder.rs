//! Writes each wave of tasks to the ledger before it goes to Snowflake, and its results to the ledger and the report.

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::{Digest, EdgeRecord, EdgeState};
use serde_json::json;

use super::Report;
use super::run::Run;
use super::session::LedgerSession;
use super::tasks::{Task, TaskResult};

/// A line must stay well under CloudWatch's limit.
const EDGES_PER_LOG_LINE: usize = 100;

pub struct Recorder<'a, 'l> {
    pub run: &'a Run<'a>,
    pub ledger: &'a mut LedgerSession<'l>,
    pub report: &'a mut Report,
    /// These desired edges are not in Snowflake. They are reported last, when it is known which are only waiting.
    pub unresolved: Vec<Digest>,
    pub has_progressed: bool,
}

impl Recorder<'_, '_> {
    pub async fn write_ahead(&mut self, wave: &[Task]) -> Result<()> {
        // An edge that is only being refreshed is on record already.
        let sends = wave.iter().filter_map(|task| task.parts().0);
        let mut intended: Vec<_> = sends
            .filter(|send| !send.record.is_sent())
            .map(|send| send.record.clone())
            .collect();
        let stale = || wave.iter().flat_map(|task| task.parts().1);
        for record in stale() {
            let mut record = record.clone();
            record.begin_removal();
            intended.push(record);
        }
        self.run.timed(self.ledger.write(intended, &[])).await?;

        // The other holders are read after the marking, or two connections that drop one edge together could each leave it to the other.
        let edges = Vec::from_iter(stale().map(|record| &record.edge));
        let shared = self.ledger.held_elsewhere(&edges).await?;
        self.run.removals.shared.borrow_mut().extend(shared);
        Ok(())
    }

    pub async fn record(&mut self, results: Vec<TaskResult>) -> Result<()> {
        let mut stored = Vec::new();
        let mut forgotten = Vec::new();
        let mut removed = Vec::new();
        for result in results {
            self.report.skips.extend(result.skips);
            if let Some(record) = result.answered {
                // A continuation makes a failed replacement again, so only its first try is progress.
                let is_repeated = record.tries().is_some_and(|tries| tries.count > 1);
                self.has_progressed |= result.stale.is_empty() || !is_repeated;
                if record.is_sent() {
                    self.report.sent += 1;
                } else {
                    self.unresolved.push(record.edge.key());
                }
                stored.push(record);
            }
            for mut record in result.stale {
                // The edge was spared, but another holder may have removed it while it was marked for removal.
                if record.is_sent() {
                    record.intend();
                }
                let key = record.edge.key();
                let before = self.ledger.records.get(&key);
                let is_visible =
                    |record: &EdgeRecord| matches!(record.state, EdgeState::StillVisible(_));
                self.has_progressed |= (record.is_removed() && before != Some(&record))
                    || (is_visible(&record) && !before.is_some_and(is_visible));
                if record.is_removed() && !before.is_some_and(EdgeRecord::is_removed) {
                    removed.push(record.edge.to_string());
                }
                if record.may_be_forgotten() {
                    forgotten.push(key);
                } else {
                    stored.push(record);
                }
            }
        }
        self.report.removed += removed.len();
        for edges in removed.chunks(EDGES_PER_LOG_LINE) {
            let json = json!({"connection": self.report.owner, "edges": edges});
            tracing::info!(%json, "removed");
        }
        self.run.timed(self.ledger.write(stored, &forgotten)).await
    }
}

//! Writes each wave of tasks to the ledger before it goes to Snowflake, and its results to the ledger and the report.

use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_core::plan::newly_waiting;
use fivetran_lineage_core::{
    AfterDelete, ColumnEdge, DesiredLineage, Digest, EdgeRecord, EdgeState, Reason,
};
use serde_json::json;

use super::Report;
use super::ledger_session::LedgerSession;
use super::remove::RemovalOutcome;
use super::run::Run;
use super::tasks::{Task, TaskResult};
use fivetran_lineage_clients::error::Result;

/// This keeps a line well under CloudWatch's limit.
const EDGES_PER_LOG_LINE: usize = 100;

pub struct Recorder<'a, 'l> {
    run: &'a Run<'a>,
    pub ledger: &'a mut LedgerSession<'l>,
    pub report: &'a mut Report,
    /// These desired edges are not in Snowflake. They are reported last, when it is known which are only waiting.
    unresolved: Vec<Digest>,
    unconfirmed: Vec<EdgeRecord>,
    pub has_progressed: bool,
}

impl<'a, 'l> Recorder<'a, 'l> {
    /// `unresolved` are the edges that the plan does not try.
    pub fn new(
        run: &'a Run<'a>,
        ledger: &'a mut LedgerSession<'l>,
        report: &'a mut Report,
        unresolved: Vec<Digest>,
    ) -> Self {
        Self {
            run,
            ledger,
            report,
            unresolved,
            unconfirmed: Vec::new(),
            has_progressed: false,
        }
    }

    pub fn resolved_schemas(&self) -> BTreeSet<String> {
        let sent = self
            .ledger
            .records
            .values()
            .filter(|record| record.is_sent());
        let schemas: BTreeSet<&str> = sent.map(|record| record.edge.target.parent()).collect();
        schemas.into_iter().map(str::to_owned).collect()
    }

    /// Whether a removed edge has given up its place in the budget, or most likely went with its table.
    pub fn has_made_room(&self, removed: &EdgeRecord) -> bool {
        let is_counted = self
            .ledger
            .records
            .get(&removed.edge.key())
            .is_some_and(EdgeRecord::is_in_budget);
        !is_counted
            || self
                .unconfirmed
                .iter()
                .any(|record| record.edge == removed.edge)
    }

    /// Records what a wave is about to do, and returns it. It returns no task if the run must stop.
    pub async fn write_ahead(&mut self, mut wave: Vec<Task>) -> Result<Vec<Task>> {
        if wave.is_empty() || self.run.must_stop() {
            return Ok(Vec::new());
        }
        // An edge that is only being refreshed is on record already.
        let sends = wave
            .iter()
            .filter_map(|task| task.send.as_ref())
            .filter(|send| !send.record.is_sent());
        let removals = || {
            wave.iter()
                .flat_map(|task| &task.removals)
                .map(|removal| &removal.record)
        };
        let mut intended: Vec<EdgeRecord> = sends
            .map(|send| send.record.clone())
            .chain(removals().map(marked_as_removing))
            .collect();
        intended.retain(|record| self.ledger.records.get(&record.edge.key()) != Some(record));
        self.ledger.write(intended, &[]).await?;
        if removals().next().is_none() {
            return Ok(wave);
        }

        // This is asked after the marking, or two connections that drop one edge together could each leave it to the other.
        let mut held = self
            .ledger
            .held_by_others(removals().map(|record| &record.edge))
            .await?;
        self.add_own_twins(&mut held);
        for removal in wave.iter_mut().flat_map(|task| &mut task.removals) {
            removal.shared = held.get(&removal.record.edge.identity()).cloned();
        }
        Ok(wave)
    }

    /// The connection itself holds an edge that it has on record under another key.
    fn add_own_twins(&self, held: &mut BTreeMap<Digest, Vec<ColumnEdge>>) {
        for record in self
            .ledger
            .records
            .values()
            .filter(|record| record.holds_edge())
        {
            held.entry(record.edge.identity())
                .or_default()
                .extend(record.mappings().cloned());
        }
    }

    pub async fn record(&mut self, results: Vec<TaskResult>) -> Result<()> {
        let mut stored = Vec::new();
        let mut gone = Vec::new();
        for TaskResult {
            answered,
            removals,
            spared,
        } in results
        {
            if let Some(answered) = answered {
                // A continuation makes such a replacement again, so only its first try is progress.
                let is_repeated = matches!(answered.record.state, EdgeState::Unresolved(tries) if tries.count > 1);
                self.has_progressed |= spared.is_empty() || !is_repeated;
                self.report.skips.extend(answered.skip);
                if answered.record.is_sent() {
                    self.report.sent += 1;
                } else {
                    self.unresolved.push(answered.record.edge.key());
                }
                stored.push(answered.record);
            }
            stored.extend(spared);
            for (record, outcome) in removals {
                match outcome {
                    RemovalOutcome::Gone => gone.push(record),
                    RemovalOutcome::StillVisible => stored.push(self.still_visible(&record)),
                    RemovalOutcome::Unconfirmed => self.unconfirmed.push(record),
                    RemovalOutcome::Kept(skip) => self.report.skips.push(skip),
                }
            }
        }
        self.record_gone(&gone, stored).await
    }

    /// Snowflake may be slow to show a DELETE, so it is a refusal only when a later run sees the edge too.
    fn still_visible(&mut self, record: &EdgeRecord) -> EdgeRecord {
        let (skip, after_delete) = match record.after_delete {
            Some(AfterDelete::StillVisible | AfterDelete::Ignored) => (
                Reason::RemovalRefused
                    .of(&record.edge)
                    .because("it is still there after the DELETE"),
                AfterDelete::Ignored,
            ),
            _ => (
                Reason::RemovalPending.of(&record.edge),
                AfterDelete::StillVisible,
            ),
        };
        self.has_progressed |= record.after_delete.is_none();
        self.report.skips.push(skip);
        EdgeRecord {
            after_delete: Some(after_delete),
            ..marked_as_removing(record)
        }
    }

    /// Forgets the edges that are gone, or keeps those that a late POST may bring back. It also writes `stored`.
    async fn record_gone(
        &mut self,
        gone: &[EdgeRecord],
        mut stored: Vec<EdgeRecord>,
    ) -> Result<()> {
        let mut forgotten = Vec::new();
        let mut removed = Vec::new();
        for record in gone {
            let is_newly_gone = record.after_delete != Some(AfterDelete::MayReturn);
            removed.extend(is_newly_gone.then(|| record.edge.to_string()));
            if !self.run.expects_late_posts() {
                forgotten.push(record.edge.key());
            } else if is_newly_gone {
                stored.push(EdgeRecord {
                    after_delete: Some(AfterDelete::MayReturn),
                    ..marked_as_removing(record)
                });
            }
        }
        self.report.removed += removed.len();
        self.has_progressed |= !removed.is_empty() || !forgotten.is_empty();
        for edges in removed.chunks(EDGES_PER_LOG_LINE) {
            let json = json!({"connection": self.report.owner, "edges": edges});
            tracing::info!(%json, "removed");
        }
        self.ledger.write(stored, &forgotten).await
    }

    pub fn note_unanswered_posts(&mut self) {
        if self.run.session.has_unanswered_post.get() {
            self.ledger.state.expect_late_posts(self.run.now);
        }
    }

    /// A table that Snowflake does not know is taken to be dropped only if the role has resolved another.
    pub async fn settle_unconfirmed(&mut self) -> Result<()> {
        let unconfirmed = std::mem::take(&mut self.unconfirmed);
        if self.run.has_seen_a_table.get() || self.run.job.policy.forget_unconfirmed {
            return self.record_gone(&unconfirmed, Vec::new()).await;
        }
        // A run that did not get its answers says nothing about the role, and is made again.
        if !self.run.has_failed() && !self.run.is_out_of_time() {
            self.report.skips.extend(
                unconfirmed
                    .iter()
                    .map(|record| Reason::RemovalUnconfirmed.of(&record.edge)),
            );
        }
        Ok(())
    }

    pub async fn mark_waiting_and_report(&mut self, desired: &DesiredLineage) -> Result<()> {
        // An app's tables are not Fivetran's to create.
        if self.run.job.owner.connection_id().is_some() {
            let waiting = newly_waiting(&self.ledger.records, desired.has_never_synced);
            self.ledger.write(waiting, &[]).await?;
        }
        let records = self
            .unresolved
            .iter()
            .filter_map(|key| self.ledger.records.get(key));
        self.report.skips.extend(records.map(EdgeRecord::refusal));
        Ok(())
    }
}

fn marked_as_removing(record: &EdgeRecord) -> EdgeRecord {
    let mut record = record.clone();
    record.begin_removal();
    record
}

//! The requests for one table: a send, a removal, or a replacement of one edge by another.

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::{Posted, Presence, REMOVAL_CONCURRENCY};
use fivetran_lineage_core::plan::{PlannedSend, Replacement};
use fivetran_lineage_core::{Columns, DesiredEdge, EdgeRecord, EdgeState, Skip};
use tokio::sync::SemaphorePermit;

use super::run::{Run, is_interruption, out_of_time};

pub enum Task {
    Send(PlannedSend),
    Remove(EdgeRecord),
    Replace(Replacement),
}

/// What Snowflake made of a task. Whatever is missing here failed or was not tried, and stays as it was written ahead.
#[derive(Default)]
pub struct TaskResult {
    /// Snowflake has answered this edge's POST.
    pub answered: Option<EdgeRecord>,
    /// The stale edges' records, whether the edges went or were spared.
    pub stale: Vec<EdgeRecord>,
    pub skips: Vec<Skip>,
}

impl Task {
    pub fn parts(&self) -> (Option<&PlannedSend>, &[EdgeRecord]) {
        match self {
            Self::Send(send) => (Some(send), &[]),
            Self::Remove(record) => (None, std::slice::from_ref(record)),
            Self::Replace(it) => (Some(&it.successor), &it.predecessors),
        }
    }
}

/// Whether Snowflake's cap is why successors fail. No status code is known to mean that.
#[derive(Clone, Copy, PartialEq)]
pub enum Cap {
    Unknown,
    Reached,
    RuledOut,
}

impl Run<'_> {
    pub async fn execute(&self, task: Task) -> TaskResult {
        let slot = match task {
            Task::Send(_) => None,
            _ => self.session.traffic.removals.acquire().await.ok(),
        };
        let mut result = TaskResult::default();
        let skips = &mut result.skips;
        match task {
            Task::Replace(replacement) if self.must_stop() => {
                result.stale = replacement.predecessors;
                return result;
            }
            _ if self.must_stop() => return result,
            Task::Send(send) => {
                let sent = self.send(&send, skips).await;
                result.answered = self.ok_or_record(&send.record.edge, sent);
            }
            Task::Remove(record) => result.stale = vec![self.remove(record, skips).await],
            Task::Replace(replacement) => {
                let (sent, stale) = self.replace(&replacement, slot, skips).await;
                result.answered = self.ok_or_record(&replacement.successor.record.edge, sent);
                result.stale = stale;
            }
        }
        (self.job.on_progress)();
        result
    }

    /// Sends the successor first, so that the table is never without an edge. Only a full account is met the other way
    /// round, and then a predecessor comes back if its successor still fails.
    async fn replace(
        &self,
        replacement: &Replacement,
        slot: Option<SemaphorePermit<'_>>,
        skips: &mut Vec<Skip>,
    ) -> (Result<EdgeRecord>, Vec<EdgeRecord>) {
        let Replacement {
            successor,
            predecessors,
            ..
        } = replacement;
        if self.cap.get() != Cap::Reached || !replacement.keeps_target() {
            let sent = self.send(successor, skips).await;
            let may_be_full = match &sent {
                Ok(record) if record.is_sent() => {
                    return (sent, self.remove_all(predecessors, skips).await);
                }
                Ok(record) => matches!(record.state, EdgeState::Rejected { .. }),
                Err(error) => !error.ends_run() && !is_interruption(error),
            };
            if !may_be_full || !self.takes_only_known_edges(predecessors).await {
                return (sent, predecessors.clone());
            }
        }
        // It takes every slot, so that no other replacement can take the place that it frees.
        drop(slot);
        let removals = &self.session.traffic.removals;
        let _all = removals.acquire_many(REMOVAL_CONCURRENCY as u32).await;
        if self.must_stop() {
            return (Err(out_of_time()), predecessors.clone());
        }
        let mut stale = self.remove_all(predecessors, skips).await;
        let sent = self.send(successor, skips).await;
        if sent.as_ref().is_ok_and(EdgeRecord::is_sent) {
            self.cap.set(Cap::Reached);
            return (sent, stale);
        }
        self.cap.update(|cap| match cap {
            Cap::Reached => Cap::Unknown,
            _ => Cap::RuledOut,
        });
        for (record, before) in stale.iter_mut().zip(predecessors) {
            match self.post_again(before).await {
                Ok(Posted::Accepted) => *record = before.clone(),
                // The POST may have been applied all the same.
                Err(_) => record.removal_failed(self.now),
                Ok(_) => {}
            }
        }
        (sent, stale)
    }

    /// Tells a full account from an outage: it still takes the event of an edge that it has.
    async fn takes_only_known_edges(&self, predecessors: &[EdgeRecord]) -> bool {
        // A table can have several, of which the newer may never have arrived and so can show nothing.
        let mut predecessors = Vec::from_iter(predecessors);
        predecessors.sort_by_key(|record| (!record.is_sent(), record.since));
        let session = &self.session;
        for predecessor in predecessors {
            if self.cap.get() != Cap::Unknown {
                break;
            }
            match session.presence(&predecessor.edge).await {
                Ok(Presence::Absent) => {}
                Ok(Presence::Unknown(_)) if session.traffic.was_read_back_garbled.get() => {}
                Ok(_) if matches!(self.post_again(predecessor).await, Ok(Posted::Accepted)) => {
                    return true;
                }
                _ => self.cap.set(Cap::RuledOut),
            }
        }
        self.cap.get() == Cap::Reached
    }

    async fn post_again(&self, record: &EdgeRecord) -> Result<Posted> {
        let known = DesiredEdge {
            item: record.item.clone(),
            job: record.item.to_string(),
            edge: record.edge.clone(),
            columns: Columns::Off,
        };
        let event = self.events.of(&known, &record.columns);
        self.session.restore(&record.edge, &event).await
    }

    async fn remove_all(&self, records: &[EdgeRecord], skips: &mut Vec<Skip>) -> Vec<EdgeRecord> {
        let mut stale = Vec::new();
        for record in records {
            stale.push(self.remove(record.clone(), skips).await);
        }
        stale
    }
}

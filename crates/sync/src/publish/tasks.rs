//! The requests for one table: a send, a removal, or a replacement of one edge by another.

use std::cell::Cell;

use fivetran_lineage_core::plan::{PlannedSend, Replacement};
use fivetran_lineage_core::{DesiredLineage, EdgeRecord};

use super::remove::{Removal, RemovalOutcome, Remover};
use super::run::Run;
use super::send::{Answered, send_edge};
use fivetran_lineage_clients::error::Result;

#[derive(Default)]
pub struct Task {
    pub send: Option<PlannedSend>,
    pub removals: Vec<Removal>,
}

/// What Snowflake made of a task. Whatever is missing here failed or was not tried, and stays as it was written ahead.
#[derive(Default)]
pub struct TaskResult {
    pub answered: Option<Answered>,
    pub removals: Vec<(EdgeRecord, RemovalOutcome)>,
    /// These edges were to be replaced, and stay because their successor's table is unknown.
    pub spared: Vec<EdgeRecord>,
}

impl Task {
    pub fn send(send: PlannedSend) -> Self {
        Self {
            send: Some(send),
            ..Self::default()
        }
    }

    pub fn remove(record: EdgeRecord) -> Self {
        Self {
            send: None,
            removals: vec![Removal {
                record,
                shared: None,
            }],
        }
    }

    pub fn replace(
        Replacement {
            successor,
            predecessors,
            ..
        }: Replacement,
    ) -> Self {
        let removals = predecessors.into_iter().map(|record| Removal {
            record,
            shared: None,
        });
        Self {
            send: Some(successor),
            removals: removals.collect(),
        }
    }
}

pub struct TaskRunner<'a> {
    pub run: &'a Run<'a>,
    desired: &'a DesiredLineage,
    remover: Remover<'a>,
    /// A successor got in only after its predecessor had gone, so the account seems to be at Snowflake's cap.
    is_account_full: Cell<bool>,
}

impl<'a> TaskRunner<'a> {
    pub fn new(
        run: &'a Run<'a>,
        desired: &'a DesiredLineage,
        probe_edges: Vec<EdgeRecord>,
    ) -> Self {
        Self {
            run,
            desired,
            remover: Remover::new(run, probe_edges),
            is_account_full: Cell::new(false),
        }
    }

    pub async fn execute(&self, Task { send, removals }: Task) -> TaskResult {
        let _slot = match removals.is_empty() {
            true => None,
            false => self.run.session.traffic.removals.slot().await,
        };
        let mut result = TaskResult::default();
        if self.run.must_stop() {
            return result;
        }
        match send {
            None => result.removals = self.remove(removals).await,
            Some(send) if removals.is_empty() => {
                result.answered = self
                    .run
                    .ok_or_record(&send.record.edge, self.send(&send).await)
            }
            Some(successor) => result = self.replace(&successor, removals).await,
        }
        (self.run.job.on_progress)();
        result
    }

    /// Sends the successor first, so that the table is never without an edge. A full account takes the successor only
    /// after the predecessor has gone. No status code is known to mean "full", so any failure is met in that way.
    async fn replace(&self, successor: &PlannedSend, predecessors: Vec<Removal>) -> TaskResult {
        let edge = &successor.record.edge;
        let keeps_target = predecessors
            .iter()
            .all(|removal| removal.record.edge.target == edge.target);
        let spare = |predecessors: Vec<Removal>| {
            predecessors
                .into_iter()
                .map(|removal| removal.record)
                .collect()
        };
        if !(self.is_account_full.get() && keeps_target) {
            match self.send(successor).await {
                Ok(answered) if answered.record.is_sent() => {
                    return TaskResult {
                        answered: Some(answered),
                        removals: self.remove(predecessors).await,
                        spared: Vec::new(),
                    };
                }
                Ok(answered) if answered.record.rejection.is_none() => {
                    return TaskResult {
                        answered: Some(answered),
                        removals: Vec::new(),
                        spared: spare(predecessors),
                    };
                }
                Err(error) if error.ends_run() => {
                    return TaskResult {
                        answered: self.run.ok_or_record(edge, Err(error)),
                        removals: Vec::new(),
                        spared: spare(predecessors),
                    };
                }
                Ok(_) | Err(_) => {}
            }
        }
        let removals = self.remove(predecessors).await;
        let mut answered = self.run.ok_or_record(edge, self.send(successor).await);
        match &mut answered {
            Some(answered) if answered.record.is_sent() => self.is_account_full.set(true),
            // The first POST may have failed only after it was applied.
            Some(answered) => answered.record.was_accepted = successor.record.was_accepted,
            None => {}
        }
        TaskResult {
            answered,
            removals,
            spared: Vec::new(),
        }
    }

    async fn send(&self, send: &PlannedSend) -> Result<Answered> {
        send_edge(self.run, &self.desired.edges[send.index], send).await
    }

    async fn remove(&self, removals: Vec<Removal>) -> Vec<(EdgeRecord, RemovalOutcome)> {
        let mut outcomes = Vec::new();
        for removal in removals {
            if let Some(outcome) = self
                .run
                .ok_or_record(&removal.record.edge, self.remover.remove(&removal).await)
            {
                outcomes.push((removal.record, outcome));
            }
        }
        outcomes
    }
}

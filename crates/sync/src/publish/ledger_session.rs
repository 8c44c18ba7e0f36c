//! One run's use of the ledger, from taking the lease to giving it up.
//!
//! Without a ledger the records start empty and are thrown away. A preview reads the ledger and writes nothing.

use std::collections::BTreeMap;

use fivetran_lineage_core::plan::{Diff, PlanInputs, Summary};
use fivetran_lineage_core::{
    ColumnEdge, Completeness, ConnectionState, DesiredLineage, Digest, Edge, EdgeRecord,
    EdgeRecords, LastRun, Usage,
};
use jiff::Timestamp;

use super::budget::{SharedBudget, Turn};
use super::{Job, Lineage, Origin, Outcome, Publisher, Report};
use crate::ledger::{Lease, Ledger, Scopes};
use fivetran_lineage_clients::error::Result;

pub struct LedgerSession<'a> {
    job: &'a Job,
    ledger: Option<&'a Ledger>,
    lease: Option<Lease<'a>>,
    budget: &'a SharedBudget,
    /// The run gives up its turn once it has claimed its share.
    turn: Option<Turn<'a>>,
    /// The run began at this time, by AWS's clock.
    pub now: Timestamp,
    pub state: ConnectionState,
    /// This holds every stored record, and after a write that failed halfway perhaps more.
    pub records: EdgeRecords,
    /// This says how complete the read was. It is `None` until the records have been read too.
    read: Option<Completeness>,
    /// It stays out of `state`, and so out of the ledger, until the run ends with the records as it describes them.
    summary: Option<Summary>,
    /// The owner is listed as a holder in these scopes.
    scopes: Scopes,
    /// This is what the other owners use of the budgets, if the run has had cause to ask.
    others: Option<Usage>,
}

impl<'a> LedgerSession<'a> {
    /// Takes the lease and records the job's webhook. Returns `None` if a run that began after the message was queued has
    /// already done the job.
    pub async fn open(publisher: &'a Publisher, job: &'a Job) -> Result<Option<Self>> {
        let mut session = Self::unleased(publisher, job, ConnectionState::default());
        let Some(ledger) = &publisher.ledger else {
            return Ok(Some(session));
        };
        let found = ledger.read_state(job.owner.key()).await?;
        let now = ledger.aws_time(job.now);
        let received = match job.origin {
            Origin::Queue { sent_at } => sent_at,
            Origin::Direct => now,
        };

        let mut state = found.state().clone();
        state.distrust_the_future(now);
        if let Some(kind) = job.webhook {
            state.apply_webhook(kind, job.trigger.created, received);
        }
        let is_done = job.origin != Origin::Direct && state.has_covered(received);
        if is_done && state == *found.state() {
            return Ok(None);
        }
        if let Some(abandoned_at) = found.abandoned_at(now) {
            state.expect_late_posts(abandoned_at);
        }
        state.late_posts_until.take_if(|until| *until <= now);

        let summary = state.summary.take();
        let lease = found
            .lease(&state, &job.lease_holder, now, job.deadline.time_left())
            .await?;
        if is_done {
            lease
                .release(Some(ConnectionState { summary, ..state }))
                .await?;
            return Ok(None);
        }
        session.lease = Some(lease);
        Ok(Some(Self {
            now,
            state,
            summary,
            ..session
        }))
    }

    /// Starts a session that writes nothing.
    pub fn unleased(publisher: &'a Publisher, job: &'a Job, state: ConnectionState) -> Self {
        Self {
            job,
            ledger: publisher.ledger.as_ref(),
            lease: None,
            budget: &publisher.budget,
            turn: Some(publisher.budget.join_line()),
            now: job.now,
            state,
            records: EdgeRecords::new(),
            read: None,
            summary: None,
            scopes: Scopes::default(),
            others: None,
        }
    }

    pub fn is_leased(&self) -> bool {
        self.lease.is_some()
    }

    /// Says when the run began, or its first part if it is a continuation.
    pub fn started(&self) -> Timestamp {
        self.job
            .resume
            .as_ref()
            .map_or(self.now, |resume| resume.started)
    }

    /// Returns the last run's summary if it shows that there is nothing to do.
    pub fn summary_that_holds(&self, desired: &DesiredLineage) -> Option<&Summary> {
        self.summary
            .as_ref()
            .filter(|summary| summary.holds_for(desired, self.plan_inputs()))
    }

    pub fn summarise(&mut self, desired: &DesiredLineage) {
        if self.is_leased() {
            self.summary = Summary::of(desired, self.plan_inputs());
        }
    }

    pub async fn read_records(&mut self, desired: &DesiredLineage) -> Result<()> {
        self.summary = None;
        self.records = match (self.ledger, &self.job.lineage) {
            (Some(ledger), _) => ledger.records(self.job.owner.key()).await?,
            (None, Lineage::Withdrawn(sent)) => sent
                .edges
                .iter()
                .map(|edge| {
                    let mut record = EdgeRecord::intended(edge, false, self.now);
                    record.accepted(self.now);
                    (edge.edge.key(), record)
                })
                .collect(),
            (None, _) => EdgeRecords::new(),
        };
        self.scopes = Scopes::of(self.records.values().map(|record| &record.edge));
        self.read = Some(desired.completeness);
        Ok(())
    }

    pub fn plan_inputs(&self) -> PlanInputs<'_> {
        PlanInputs {
            records: &self.records,
            state: &self.state,
            policy: self.job.policy,
            now: self.now,
            resume_after: self.job.resume_after(),
        }
    }

    /// Says how many more column edges fit the budgets after `new_tables`. It claims nothing.
    pub async fn column_room(&mut self, new_tables: usize) -> Result<usize> {
        self.wait_for_turn().await;
        let others = match &self.lease {
            Some(lease) => lease.others_usage().await?,
            None => self.budget.usage_beside(self.job.owner.key()),
        };
        self.others = Some(others);
        let demand = Usage {
            tables: new_tables,
            columns: usize::MAX,
        };
        Ok(self
            .job
            .policy
            .grant(others + Usage::of(&self.records), demand)
            .columns)
    }

    /// Claims as much of the diff's demand as the budgets allow, and returns that.
    pub async fn claim_budget(&mut self, diff: &Diff<'_>) -> Result<Usage> {
        let recorded = Usage::of(&self.records);
        let demand = diff.demand();
        let grant = |others: Usage| self.job.policy.grant(others + recorded, demand);
        let mut granted = Usage::default();
        if demand != Usage::default() {
            self.wait_for_turn().await;
            let others = match &mut self.lease {
                Some(lease) => lease.claim(|others| recorded + grant(others)).await?,
                None => self.budget.usage_beside(self.job.owner.key()),
            };
            granted = grant(others);
            self.others = Some(others);
            self.state
                .add_namespaces(diff.desired.edges.iter().map(|desired| &desired.edge));
        }
        self.budget
            .set_usage(self.job.owner.key(), recorded + granted);
        self.turn = None;

        self.state.usage = recorded + granted;
        self.state.held = diff.held();
        self.state.hold_base = diff.hold_base();
        if let Some(lease) = &mut self.lease {
            lease.save(&self.state).await?;
        }
        Ok(granted)
    }

    async fn wait_for_turn(&self) {
        if let Some(turn) = &self.turn {
            turn.wait(&self.job.deadline).await;
        }
    }

    pub async fn write(&mut self, stored: Vec<EdgeRecord>, forgotten: &[Digest]) -> Result<()> {
        let mut written = Ok(());
        if let (Some(ledger), Some(lease)) = (self.ledger, &self.lease) {
            let new_scopes =
                Scopes::of(stored.iter().map(|record| &record.edge)).without(&self.scopes);
            ledger
                .list_holder(self.job.owner.key(), &new_scopes)
                .await?;
            self.scopes.add(&new_scopes);
            written = lease.write_records(&stored, forgotten).await;
        }
        self.records
            .extend(stored.into_iter().map(|record| (record.edge.key(), record)));
        written?;
        for key in forgotten {
            self.records.remove(key);
        }
        Ok(())
    }

    /// Finds the edges near these that other owners hold, by their identity, each with its column mappings.
    pub async fn held_by_others(
        &self,
        edges: impl Iterator<Item = &Edge>,
    ) -> Result<BTreeMap<Digest, Vec<ColumnEdge>>> {
        let Some(ledger) = self.ledger else {
            return Ok(BTreeMap::new());
        };
        ledger
            .held_edges(&Scopes::of(edges), Some(self.job.owner.key()))
            .await
    }

    /// Records how the run went, and gives up the lease.
    pub async fn close(mut self, outcome: Outcome, report: &mut Report) -> Result<Outcome> {
        self.turn = None;
        if self.read.is_some() {
            self.state.count(&self.records);
        }
        report.usage = self.state.usage;
        if report.name.is_empty() {
            report.name.clone_from(&self.state.name);
        }
        let (Some(ledger), Some(lease)) = (self.ledger, self.lease.take()) else {
            // A continuation knows only its own part of the records.
            if self.job.resume.is_none() {
                self.budget
                    .set_usage(self.job.owner.key(), self.state.usage);
            }
            return Ok(outcome);
        };
        report.budget_used = self
            .others
            .map(|others| (others + self.state.usage).total());

        let used_scopes = Scopes::of(self.records.values().map(|record| &record.edge));
        let unlisted = ledger
            .unlist_holder(self.job.owner.key(), &self.scopes.without(&used_scopes))
            .await;
        if outcome == Outcome::Done {
            self.state.completed_from = self.state.completed_from.max(Some(self.started()));
        }
        let state = ConnectionState {
            name: report.name.clone(),
            last_run: Some(LastRun {
                at: self.now,
                outcome: outcome.to_string(),
            }),
            summary: self.summary,
            ..self.state
        };
        let is_forgotten = self.read == Some(Completeness::Gone) && self.records.is_empty();
        let released = lease.release((!is_forgotten).then_some(state)).await;
        match outcome {
            // The first error is the one to act on.
            Outcome::Failed(_) => Ok(outcome),
            _ => unlisted.and(released).map(|()| outcome),
        }
    }
}

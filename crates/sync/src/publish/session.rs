//! One run's use of the ledger, from taking the lease to giving it up.

use std::time::Duration;

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::fivetran::Fivetran;
use fivetran_lineage_core::plan::{Diff, Plan, PlanInputs, Summary};
use fivetran_lineage_core::{
    Completeness, ConnectionState, DesiredLineage, Digest, Edge, EdgeRecord, EdgeRecords, LastRun,
    Reason, Usage,
};
use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, timeout};

use super::line::Turn;
use super::{Job, Lineage, Origin, Outcome, Report};
use crate::ledger::{Changes, HeldEdges, Lease, Scopes, Store, add_holdings};

/// A person waits this long for another run's lease. Most runs take seconds.
const PATIENCE: Duration = Duration::from_secs(60);
const LEASE_POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A sweep costs a read-back for each deselected table.
const SWEEP_INTERVAL: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct LedgerSession<'a> {
    job: &'a Job,
    lease: Lease<'a>,
    /// The run gives up its turn once it has claimed its share.
    turn: Option<Turn<'a>>,
    /// The run began at this time, by AWS's clock.
    pub now: Timestamp,
    pub state: ConnectionState,
    /// It holds every stored record, and after a write that failed halfway perhaps more.
    pub records: EdgeRecords,
    /// How complete the read was. It is `None` until the records have been read too.
    read: Option<Completeness>,
    /// It stays out of `state`, and so out of the ledger, until the run ends with the records as it describes them.
    summary: Option<Summary>,
    /// The owner is listed as a holder in these scopes.
    scopes: Scopes,
    /// The other owners use this much of the budgets, if the run has had cause to ask.
    others: Option<Usage>,
}

impl<'a> LedgerSession<'a> {
    /// Reads the owner's state and applies the job's webhook to it. A preview goes no further, and takes no lease.
    pub async fn read(store: &'a dyn Store, turn: Option<Turn<'a>>, job: &'a Job) -> Result<Self> {
        let lease = Lease::read(store, job.owner.key()).await?;
        let now = store.time(job.now);
        let mut state = lease.state().clone();
        state.distrust_the_future(now);
        if let Some(kind) = job.webhook {
            state.apply_webhook(kind, job.trigger.created, job.sent_at().unwrap_or(now));
        }
        Ok(Self {
            job,
            lease,
            turn,
            now,
            state,
            records: EdgeRecords::new(),
            read: None,
            summary: None,
            scopes: Scopes::default(),
            others: None,
        })
    }

    /// Takes the lease. Returns `None` if a run that began after the message was queued has already done the job.
    pub async fn open(store: &'a dyn Store, turn: Turn<'a>, job: &'a Job) -> Result<Option<Self>> {
        let mut turn = Some(turn);
        let give_up = Instant::now() + PATIENCE;
        loop {
            match Self::read(store, None, job).await?.with_lease().await {
                Err(error)
                    if job.origin == Origin::Command
                        && error.wait().is_some()
                        && Instant::now() < give_up
                        && !job.deadline.is_near() =>
                {
                    if turn.take().is_some() {
                        tracing::warn!("waiting for another run of {}", job.owner);
                    }
                    job.deadline.pause(LEASE_POLL_INTERVAL).await;
                }
                opened => return Ok(opened?.map(|session| Self { turn, ..session })),
            }
        }
    }

    async fn with_lease(mut self) -> Result<Option<Self>> {
        let job = self.job;
        let is_done = job.sent_at().is_some_and(|at| self.state.has_covered(at));
        if is_done && self.state == *self.lease.state() {
            return Ok(None);
        }
        self.summary = self.state.summary.take();
        let time = job.deadline.time_left();
        self.lease
            .take(&self.state, &job.lease_holder, self.now, time)
            .await?;
        if is_done {
            self.state.summary = self.summary;
            return self.lease.release(Some(self.state)).await.map(|()| None);
        }
        Ok(Some(self))
    }

    /// Says when the run began, or its first part if it is a continuation.
    pub fn started(&self) -> Timestamp {
        self.job
            .resume
            .as_ref()
            .map_or(self.now, |resume| resume.started)
    }

    /// The schedule sweeps now and then, and `--force` always does. A webhook's run is never held up by it.
    pub fn is_sweep_due(&self, desired: &DesiredLineage) -> bool {
        let job = self.job;
        let is_scheduled = job.sent_at().is_some() && job.webhook.is_none();
        let is_recent = |at| self.now.duration_since(at).abs() < SWEEP_INTERVAL;
        (job.policy.force || (is_scheduled && !self.state.swept_at.is_some_and(is_recent)))
            && job.policy.prune
            && job.resume.is_none()
            && self.lease.store.is_durable()
            && !desired.deselected.is_empty()
    }

    /// Returns the last run's summary if it shows that there is nothing to do.
    pub fn summary_that_holds(&self, desired: &DesiredLineage) -> Option<&Summary> {
        self.summary.as_ref().filter(|summary| {
            !self.is_sweep_due(desired) && summary.holds_for(desired, self.plan_inputs())
        })
    }

    pub fn summarise(&mut self, desired: &DesiredLineage) {
        if self.lease.store.is_durable() {
            self.summary = Summary::of(desired, self.plan_inputs());
        }
    }

    pub async fn read_records(&mut self, desired: &DesiredLineage) -> Result<()> {
        self.summary = None;
        self.records = self.lease.records().await?;
        if let Lineage::Withdrawn(sent) = &self.job.lineage {
            for sent in &sent.edges {
                let mut record = EdgeRecord::intended(&sent.item, &sent.edge, false, self.now);
                record.accepted(self.now);
                self.records.insert(sent.edge.key(), record);
            }
        }
        self.scopes = Scopes::of_records(self.records.values());
        self.read = Some(desired.completeness);
        Ok(())
    }

    fn plan_inputs(&self) -> PlanInputs<'_> {
        PlanInputs {
            records: &self.records,
            state: &self.state,
            policy: self.job.policy,
            now: self.now,
            is_app: self.job.owner.connection_id().is_none(),
            retries_now: self.job.origin == Origin::Command,
            resume_after: self.job.resume_after(),
        }
    }

    /// Reads the columns that are needed, and claims the plan's share of the budgets.
    pub async fn plan(&mut self, fivetran: &Fivetran, desired: &DesiredLineage) -> Result<Plan> {
        let mut diff = Diff::new(desired, self.plan_inputs());
        self.read_columns(fivetran, &mut diff).await?;

        let policy = self.job.policy;
        let recorded = Usage::of(&self.records);
        let demand = diff.demand();
        let grant = |others: Usage| policy.grant(others + recorded, demand);
        let share = |others| recorded + grant(others);
        self.state.usage = recorded;
        self.state.held = diff.held();
        self.state.hold_base = diff.hold_base();
        let mut granted = Usage::default();
        if demand == Usage::default() {
            self.lease.save(&self.state, None).await?;
        } else {
            self.wait_for_turn().await;
            self.state
                .add_namespaces(desired.edges.iter().map(|it| &it.edge));
            self.others = self.lease.save(&self.state, Some(&share)).await?;
            granted = self.others.map(grant).unwrap_or_default();
        }
        self.state.usage = recorded + granted;
        self.turn = None;
        Ok(diff.plan(&self.records, granted))
    }

    /// Nothing that goes wrong at Fivetran here costs a table its edge.
    async fn read_columns(&mut self, fivetran: &Fivetran, diff: &mut Diff<'_>) -> Result<()> {
        let tables = diff.tables_to_ask();
        if tables.is_empty() {
            return Ok(());
        }
        self.wait_for_turn().await;
        let others = self.lease.others_usage().await?;
        self.others = Some(others);
        diff.find_column_room(others + Usage::of(&self.records));
        let id = self.job.owner.key();
        let deadline = self.job.deadline.halved();
        if let Err(error) = fivetran.read_columns(id, tables, &deadline, diff).await {
            let skip = Reason::ColumnsUnread.of(&diff.desired.name).because(error);
            diff.skips.push(skip);
        }
        Ok(())
    }

    /// Goes ahead out of turn if the runs before it take a quarter of its time.
    async fn wait_for_turn(&mut self) {
        if let Some(turn) = &mut self.turn {
            let _ = timeout(self.job.deadline.time_to_begin() / 4, turn).await;
        }
    }

    pub async fn write(&mut self, mut stored: Vec<EdgeRecord>, forgotten: &[Digest]) -> Result<()> {
        stored.retain(|record| self.records.get(&record.edge.key()) != Some(record));
        let changes = Changes {
            listed: Scopes::of_records(&stored).without(&self.scopes),
            stored: &stored,
            forgotten,
            ..Changes::default()
        };
        self.scopes.add(&changes.listed);
        let written = self.lease.write(&changes).await;
        // After a failure either version may be stored, and the one that takes a place in the budget must count.
        stored.retain(|record| written.is_ok() || record.is_in_budget());
        self.records
            .extend(stored.into_iter().map(|record| (record.edge.key(), record)));
        written?;
        for key in forgotten {
            self.records.remove(key);
        }
        Ok(())
    }

    /// Finds which of these edges another record holds. It may be the owner's own, under the edge's other key.
    pub async fn held_elsewhere(&self, edges: &[&Edge]) -> Result<HeldEdges> {
        let owner = self.job.owner.key();
        let scopes = Scopes::of(edges.iter().copied());
        let mut held = self.lease.store.held_by_others(owner, &scopes).await?;
        let own_twin = |edge: &&Edge| self.records.get(&edge.twin()?.key());
        add_holdings(&mut held, edges.iter().filter_map(own_twin));
        let shared = edges.iter().map(|edge| held.remove_entry(&edge.identity()));
        Ok(shared.flatten().collect())
    }

    /// Records how the run went, and gives up the lease.
    pub async fn close(mut self, outcome: Outcome, report: &mut Report) -> Result<Outcome> {
        self.turn = None;
        // Without a ledger, a continuation knows only its own part of the records, so its claim stands.
        let knows_records = self.lease.store.is_durable() || self.job.resume.is_none();
        let mut unlisted = Scopes::default();
        if let Some(read) = self.read.filter(|_| knows_records) {
            self.state.count(&self.records);
            self.state.is_retired =
                read == Completeness::Gone && self.records.values().all(EdgeRecord::is_removed);
            unlisted = self
                .scopes
                .without(&Scopes::of_records(self.records.values()));
        }
        report.usage = self.state.usage;
        if report.name.is_empty() {
            report.name.clone_from(&self.state.name);
        }
        if self.lease.store.is_durable() {
            report.budget_used = self.others.map(|others| (others + report.usage).total());
        }

        // A queued continuation keeps the claim. That saves a contended write just before the deadline.
        if matches!(outcome, Outcome::Unfinished(_)) && self.job.sent_at().is_some() {
            self.state.usage = report.usage + (self.lease.state().usage - report.usage);
        }
        if outcome == Outcome::Done {
            self.state.completed_from = self.state.completed_from.max(Some(self.started()));
            self.state.findings = report.skipped();
            self.state.findings.retain(|reason, _| reason.is_failure());
        }
        // A connection that is only ever put off must not look up to date.
        if !matches!(outcome, Outcome::Waiting { .. }) {
            self.state.last_run = Some(LastRun {
                at: self.now,
                outcome: outcome.to_string(),
            });
        }
        self.state.name.clone_from(&report.name);
        self.state.summary = self.summary;

        let changes = Changes {
            unlisted,
            ..Changes::default()
        };
        let unlisted = self.lease.write(&changes).await;
        let is_forgotten = self.read == Some(Completeness::Gone) && self.records.is_empty();
        let released = self
            .lease
            .release((!is_forgotten).then_some(self.state))
            .await;
        match outcome {
            // The first error is the one to act on.
            Outcome::Failed(_) => Ok(outcome),
            _ => unlisted.and(released).map(|()| outcome),
        }
    }
}

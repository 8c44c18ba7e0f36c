//! Plays a history's runs, request by request.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_core::Reason;
use fivetran_lineage_core::event::Trigger;
use fivetran_lineage_core::plan::Policy;
use fivetran_lineage_sync::publish::{Job, Origin, Publisher, Report};

use super::fault_injector::Request;
use super::harness::{AMPLE, Harness};
use super::invariants::{Invariants, Verdict, Violation};
use super::queue::{Message, Queue};
use super::script::{Cause, History, Mishap, Setup, Step, Turn, Vendor};
use super::world::World;

/// How often each thing happened.
pub type Tally = BTreeMap<String, usize>;

pub enum Stop {
    Violated(Violation),
    /// The machine was so slow that a call may have timed out unbidden, and still be on its way.
    TooSlow,
}

impl From<Violation> for Stop {
    fn from(violation: Violation) -> Self {
        Self::Violated(violation)
    }
}

pub struct Runner<'a> {
    pub harness: &'a mut Harness,
    pub world: World,
    pub queue: Queue,
    pub invariants: Invariants,
    pub trace: Vec<String>,
    pub tally: Tally,
    timeout: Duration,
    pub setup: Setup,
}

struct Run {
    turn: Turn,
    message: Message,
    interrupted: Arc<AtomicBool>,
    /// `None` once it has ended. Dropping it is the crash.
    future: Option<Pin<Box<dyn Future<Output = Report>>>>,
    report: Option<Report>,
    stalled_at: Option<Instant>,
    has_begun: bool,
}

impl<'a> Runner<'a> {
    /// `timeout` is for the runs that are to meet one.
    pub async fn new(harness: &'a mut Harness, history: &History, timeout: Duration) -> Self {
        harness.prepare(&history.setup).await;
        let invariants = Invariants::new(&mut harness.snowflake.state(), history.setup.budgets);
        let world = World::new(&history.setup);
        harness.fivetran.state().connections = world.shown();
        Self {
            harness,
            world,
            queue: Queue::new(),
            invariants,
            trace: Vec::new(),
            tally: Tally::new(),
            timeout,
            setup: history.setup.clone(),
        }
    }

    pub async fn through(&mut self, steps: &[Step]) -> Result<(), Stop> {
        for step in steps {
            self.trace.push(format!("{step:?}"));
            match *step {
                Step::Change(id, change) => self.change(id, change),
                Step::Upset(upset) => self.upset(upset).await?,
                // With requests in flight, neither a timeout nor the order of two runs can be dealt.
                Step::Work(mut turn) if self.setup.overlaps_requests() => {
                    turn.trouble
                        .take_if(|trouble| trouble.mishap == Mishap::Timeout);
                    self.work(turn).await?;
                }
                Step::Race(first, second, _) if self.setup.overlaps_requests() => {
                    self.work(first).await?;
                    self.work(second).await?;
                }
                Step::Work(turn)
                    if turn
                        .trouble
                        .is_some_and(|trouble| trouble.mishap == Mishap::Timeout) =>
                {
                    self.work_in_haste(turn).await?;
                }
                Step::Work(turn) => drop(self.work(turn).await?),
                Step::Race(first, second, order) => self.race([first, second], order).await?,
                Step::WaitMinutes(minutes) => {
                    self.land_late_posts()?;
                    self.queue.wait(Duration::from_secs(minutes * 60));
                }
            }
        }
        Ok(self.settle().await?)
    }

    /// Gives no report after a crash.
    pub async fn work(&mut self, turn: Turn) -> Result<Option<Report>, Violation> {
        let mut run = self.begin(turn, self.harness.publishers[0].clone());
        while run.future.is_some() {
            self.advance(&mut run).await?;
        }
        Ok(run.report)
    }

    /// Every timeout takes its full time, so the clock tells whether there was one besides the one that was dealt.
    async fn work_in_haste(&mut self, turn: Turn) -> Result<(), Stop> {
        let mut run = self.begin(turn, self.harness.hasty_publisher(self.timeout).await);
        let began = Instant::now();
        while run.future.is_some() {
            let verdict = self.advance(&mut run).await;
            let is_in_time = match run.stalled_at {
                Some(stall) => stall - began < self.timeout && began.elapsed() < self.timeout * 2,
                None => began.elapsed() < self.timeout,
            };
            if !is_in_time {
                return Err(Stop::TooSlow);
            }
            verdict?;
        }
        Ok(())
    }

    async fn race(&mut self, turns: [Turn; 2], order: u64) -> Verdict {
        self.count("races");
        self.invariants.set_racing(true);
        let mut runs =
            [0, 1].map(|place| self.begin(turns[place], self.harness.publishers[place].clone()));
        let mut dice = fastrand::Rng::with_seed(order);
        while runs.iter().any(|run| run.future.is_some()) {
            // In bursts, or one run would never get far between two requests of the other.
            let run = &mut runs[dice.usize(..2)];
            for _ in 0..dice.usize(1..=6) {
                self.advance(run).await?;
            }
        }
        self.invariants.set_racing(false);
        Ok(())
    }

    fn begin(&mut self, turn: Turn, publisher: Rc<Publisher>) -> Run {
        let message = match turn.cause {
            Cause::Message { place, comes_again } => {
                self.queue.receive(turn.id, place, comes_again)
            }
            Cause::Command { .. } | Cause::SkewedCommand(_) | Cause::Forget => Message {
                queued_at: None,
                ..self.queue.message(turn.id, None)
            },
        };
        let usual = publisher.catalog.settings.policy;
        let (edge_budget, column_budget) = self
            .invariants
            .budgets
            .unwrap_or((usual.edge_budget, usual.column_budget));
        let confirm_removals = turn.cause == Cause::Command { confirms: true };
        let policy = Policy {
            edge_budget,
            column_budget,
            confirm_removals: confirm_removals || turn.cause == Cause::Forget,
            forget_unconfirmed: turn.cause == Cause::Forget,
            ..usual
        };
        let interrupted = Arc::<AtomicBool>::default();
        let deadline = Deadline::interruptible(AMPLE, interrupted.clone());
        let now = self.queue.tick();
        let skew = if let Cause::SkewedCommand(minutes) = turn.cause {
            minutes
        } else {
            0
        };
        if skew != 0 {
            self.count("runs with a wrong clock");
        }
        let job = Job {
            webhook: message.news,
            trigger: Trigger {
                created: message.created,
                sync_id: None,
            },
            origin: message
                .queued_at
                .map_or(Origin::Direct, |sent_at| Origin::Queue { sent_at }),
            resume: message.resume.clone(),
            now: now + jiff::SignedDuration::from_mins(skew),
            ..Job::new(
                fivetran_lineage_core::Owner::from_key(turn.id),
                format!("message {}", message.number),
                policy,
                deadline,
            )
        };
        self.trace.push(format!(
            "  {} begins at {} with {message:?}",
            turn.id, job.now
        ));
        self.harness.aws.state().clock = Some(now);
        publisher.reset();
        let future = Box::pin(async move { publisher.publish(&job).await });
        Run {
            turn,
            message,
            interrupted,
            future: Some(future),
            report: None,
            stalled_at: None,
            has_begun: false,
        }
    }

    /// Lets a run go on until its next request is settled, or it ends.
    async fn advance(&mut self, run: &mut Run) -> Verdict {
        let Some(future) = &mut run.future else {
            return Ok(());
        };
        let fault_injector = &mut self.harness.fault_injector;
        let is_alone = self.setup.overlaps_requests();
        if !(is_alone && run.has_begun) {
            fault_injector.orders.lock().trouble = run.turn.trouble;
        }
        run.has_begun = true;
        // A request is announced before its answer leaves, so the run never gets ahead of the checks.
        let next = tokio::select! {
            biased;
            Some(request) = fault_injector.settled.recv() => Ok(request),
            report = future => Err(report),
        };
        run.turn.trouble = fault_injector.orders.lock().trouble;
        match next {
            Ok(request) => self.judge(run, &request),
            Err(report) => {
                self.end(run, Some(report));
                Ok(())
            }
        }
    }

    fn judge(&mut self, run: &mut Run, request: &Request) -> Verdict {
        let Request {
            vendor,
            action,
            is_write,
            mishap,
            is_applied,
        } = request;
        let fate = mishap.map(|mishap| {
            format!(
                "{mishap:?}, {}",
                if *is_applied {
                    "applied"
                } else {
                    "not applied"
                }
            )
        });
        self.trace.push(format!(
            "    {} {vendor:?} {action} {}",
            run.turn.id,
            fate.as_deref().unwrap_or("")
        ));
        self.count("requests");
        if let Some(mishap) = mishap {
            self.count(format!("{vendor:?}: {mishap:?}"));
        }
        match mishap {
            // Dropping a run would leave its other requests on their way, so it goes on with none arriving.
            Some(Mishap::Crash) if self.setup.overlaps_requests() => {}
            Some(Mishap::Crash) => self.end(run, None),
            Some(Mishap::Interruption) => run.interrupted.store(true, Ordering::Relaxed),
            Some(Mishap::Timeout) => run.stalled_at = Some(Instant::now()),
            _ => {}
        }
        if !is_write {
            return Ok(());
        }
        self.count("writes checked");
        if *vendor == Vendor::Snowflake {
            self.invariants
                .snowflake_written(&self.harness.snowflake.state(), run.turn.id)
        } else {
            self.invariants
                .ledger_written(&self.harness.aws.state(), &self.world, &run.turn)
        }
    }

    fn end(&mut self, run: &mut Run, report: Option<Report>) {
        run.future = None;
        let has_crashed = std::mem::take(&mut self.harness.fault_injector.orders.lock().is_dead);
        let report = report.filter(|_| !has_crashed);
        if self.setup.overlaps_requests() {
            self.count("runs with several requests in flight");
        }
        let outcome = report.as_ref().map(|report| &report.outcome);
        self.trace
            .push(format!("  {} ends: {outcome:?}", run.turn.id));
        self.count(format!(
            "runs: {}",
            outcome.map_or("crashed", |outcome| outcome.label())
        ));
        for reason in [
            Reason::RemovalHeld,
            Reason::OverBudget,
            Reason::ColumnsOverBudget,
            Reason::ColumnsShared,
            Reason::Unresolved,
            Reason::Waiting,
            Reason::Rejected,
            Reason::RemovalUnconfirmed,
        ] {
            if report
                .as_ref()
                .is_some_and(|report| report.count(reason) > 0)
            {
                self.count(format!("reports of {reason:?}"));
            }
        }
        if run.message.queued_at.is_some() {
            self.queue.follow_up(run.message.clone(), outcome);
        }
        run.report = report;
    }

    pub fn count(&mut self, what: impl Into<String>) {
        *self.tally.entry(what.into()).or_default() += 1;
    }
}

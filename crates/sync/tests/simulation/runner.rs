//! Plays a history's steps.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fivetran_lineage_sync::publish::Report;

use super::harness::{AMPLE, Harness, Items};
use super::invariants::{Invariants, Verdict, Violation};
use super::queue::Queue;
use super::run::Run;
use super::script::{Among, Cause, History, Id, Mishap, Rules, Setup, Step, Trouble, Turn};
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
    pub deployed_rules: Option<Rules>,
    /// It has the ledger's items, and the rules that are on record in them.
    pub backup: (Items, Option<Rules>),
    pub was_hidden: bool,
    pub is_quota_low: bool,
    /// Too little is left for a queued run to begin.
    pub is_quota_spent: bool,
    pub sleeper: Option<Run>,
    /// The other producers take every free place beyond this many, between one run and the next.
    pub last_cap: Option<usize>,
}

impl<'a> Runner<'a> {
    /// `timeout` is for the runs that are to meet one.
    pub async fn new(harness: &'a mut Harness, history: &History, timeout: Duration) -> Self {
        harness.prepare(&history.setup).await;
        // The publisher shuffles by the thread's generator.
        fastrand::seed(0);
        let invariants = Invariants::new(&mut harness.snowflake.state(), history.setup.budgets);
        let world = World::new(&history.setup);
        harness.fivetran.state().connections = world.shown();
        Self {
            backup: (harness.empty_ledger.clone(), None),
            deployed_rules: None,
            was_hidden: false,
            is_quota_low: false,
            is_quota_spent: false,
            sleeper: None,
            last_cap: None,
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
                Step::Sleep(..) if self.setup.overlaps_requests() => {}
                Step::Sleep(id, requests) => self.sleep(id, requests).await?,
                Step::Wake => self.wake().await?,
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
        if let Some(cap) = self.last_cap {
            // No account holds more than its cap, so that comes down only as the false edges go.
            let mut snowflake = self.harness.snowflake.state();
            snowflake.edge_cap = cap.max(snowflake.quota_used());
        }
        let mut run = self.begin(turn, self.harness.publishers[0].clone(), true);
        while run.future.is_some() {
            self.advance(&mut run).await?;
        }
        // In a full account the predecessor goes first, so a fault just then leaves the table without an edge.
        if !(self.invariants.is_account_full && run.has_met_fault) && run.report.is_some() {
            self.invariants.run_ended(&run.writer)?;
        }
        Ok(run.report)
    }

    /// The process's own clock stands still, as a closed laptop's does, so it goes on as if its lease were running.
    pub async fn sleep(&mut self, id: Id, requests: usize) -> Verdict {
        let turn = Turn {
            id,
            cause: Cause::Command { confirms: false },
            trouble: Some(Trouble::once(Mishap::Sleep, Among::All, requests, true)),
        };
        let mut run = self.begin(turn, self.harness.another_publisher(AMPLE).await, false);
        while run.future.is_some() && !run.writer.has_slept {
            self.advance(&mut run).await?;
        }
        self.queue.wait(AMPLE);
        self.sleeper = Some(run);
        Ok(())
    }

    pub async fn wake(&mut self) -> Verdict {
        let Some(mut run) = self.sleeper.take().filter(|run| run.future.is_some()) else {
            return Ok(());
        };
        self.count("runs that woke after their lease");
        self.harness.aws.state().clock = Some(self.queue.tick());
        while run.future.is_some() {
            self.advance(&mut run).await?;
        }
        Ok(())
    }

    /// Every timeout takes its full time, so the clock tells whether there was one besides the one that was dealt.
    async fn work_in_haste(&mut self, turn: Turn) -> Result<(), Stop> {
        let mut run = self.begin(
            turn,
            self.harness.another_publisher(self.timeout).await,
            true,
        );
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
        let mut runs = [0, 1]
            .map(|place| self.begin(turns[place], self.harness.publishers[place].clone(), false));
        let mut dice = fastrand::Rng::with_seed(order);
        while runs.iter().any(|run| run.future.is_some()) {
            // In bursts, or one run would never get far between two requests of the other.
            let run = &mut runs[dice.usize(..2)];
            for _ in 0..dice.usize(1..=6) {
                self.advance(run).await?;
            }
        }
        Ok(())
    }

    pub fn count(&mut self, what: impl Into<String>) {
        *self.tally.entry(what.into()).or_default() += 1;
    }
}

//! How hard one run presses one vendor: fewer calls at once after a 429, and none once it refuses everything.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Semaphore;

use super::{Reply, StatusCode};
use crate::fault::{Fault, Kind, Result};

/// Failed calls in a row that end a run, those still in flight included. It is high, so that a stretch of bad
/// tables is not taken for an outage.
const MOST_FAILURES: usize = 190;
/// A stall costs seconds, so it counts as this many failures.
const STALL: usize = 10;

pub struct Throttle {
    permits: Semaphore,
    most: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    limit: usize,
    /// Permits to withhold as they come back, after the limit has dropped.
    owed: usize,
    /// Counts the drops, so that one burst of 429s halves the limit once.
    round: usize,
    successes: usize,
    failures: usize,
    halted: Option<Fault>,
}

/// Leave to make one call.
pub(super) struct Pass<'a> {
    throttle: &'a Throttle,
    round: usize,
}

impl Throttle {
    pub fn new(most: usize) -> Self {
        Self {
            permits: Semaphore::new(most),
            most,
            state: Mutex::new(State { limit: most, ..State::default() }),
        }
    }

    /// Every later call fails with this fault, without being made.
    pub fn halt(&self, fault: &Fault) {
        self.state().halted.get_or_insert_with(|| fault.clone());
    }

    pub fn halted(&self) -> Option<Fault> {
        self.state().halted.clone()
    }

    pub fn failures_in_a_row(&self) -> usize {
        self.state().failures
    }

    /// The last refusal was about one table, and shows that the endpoint works.
    pub fn excuse(&self) {
        self.state().failures = 0;
    }

    pub(super) async fn enter(&self) -> Result<Pass<'_>> {
        if let Ok(permit) = self.permits.acquire().await {
            permit.forget();
        }
        let pass = Pass { throttle: self, round: self.state().round };
        self.halted().map_or(Ok(pass), Err)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pass<'_> {
    pub fn answered(self, reply: &Reply) {
        let mut state = self.throttle.state();
        if reply.status.is_success() && !reply.is_html() {
            state.failures = 0;
            state.successes += 1;
            // One more after four clean rounds: quick enough for a long run, slow enough not to provoke.
            if state.limit < self.throttle.most && state.successes >= state.limit * 4 {
                state.successes = 0;
                state.limit += 1;
                self.throttle.permits.add_permits(1);
            }
            return;
        }
        if reply.status == StatusCode::TOO_MANY_REQUESTS && state.round == self.round {
            let drop = state.limit / 2;
            state.limit -= drop;
            state.owed += drop - self.throttle.permits.forget_permits(drop);
            state.round += 1;
            state.successes = 0;
        }
        drop(state);
        self.count(1, || reply.unexpected("check the credentials and their rights"));
    }

    pub fn failed(self, cause: &str) {
        self.count(1, || Kind::Passing.fault(cause));
    }

    pub fn stalled(self, cause: &str) {
        self.count(STALL, || Kind::Passing.fault(cause));
    }

    fn count(&self, failures: usize, last: impl FnOnce() -> Fault) {
        let mut state = self.throttle.state();
        state.failures += failures;
        if state.failures + self.throttle.most >= MOST_FAILURES && state.halted.is_none() {
            let last = last();
            state.halted = Some(last.kind.fault(format!("gave up, as every call fails; the last: {last}")));
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let mut state = self.throttle.state();
        match state.owed.checked_sub(1) {
            Some(owed) => state.owed = owed,
            None => self.throttle.permits.add_permits(1),
        }
    }
}

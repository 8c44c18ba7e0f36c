//! Limits the requests to one vendor: fewer at once after a 429, and none once it refuses everything.

use std::cell::RefCell;

use tokio::sync::{Mutex, Notify};

use super::{Response, StatusCode};
use crate::error::{Error, ErrorKind, Result};

/// This many failed requests in a row halt the throttle. The number is high, so that a stretch of bad tables is not
/// taken for an outage.
const MAX_FAILURES: usize = 190;
/// A stall costs seconds, so it counts as this many failures.
const STALL_WEIGHT: usize = 10;

pub struct Throttle {
    max_in_flight: usize,
    state: RefCell<State>,
    /// The lock is fair, so requests start in the order in which they asked.
    line: Mutex<()>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    limit: usize,
    in_flight: usize,
    /// This counts the times that the limit was halved, so that one burst of 429s halves it once.
    halvings: usize,
    successes: usize,
    failures: usize,
    halted: Option<Error>,
}

/// A permit for one request.
pub(super) struct Permit<'a> {
    throttle: &'a Throttle,
    halvings: usize,
}

impl Throttle {
    pub fn new(max_in_flight: usize) -> Self {
        let state = State {
            limit: max_in_flight,
            ..State::default()
        };
        Self {
            max_in_flight,
            state: state.into(),
            line: Mutex::default(),
            changed: Notify::new(),
        }
    }

    /// Makes every later request fail with this error, without being sent.
    pub fn halt(&self, error: &Error) {
        self.state
            .borrow_mut()
            .halted
            .get_or_insert_with(|| error.clone());
        self.changed.notify_one();
    }

    pub fn halted(&self) -> Option<Error> {
        self.state.borrow().halted.clone()
    }

    /// Fails if the throttle is halted.
    pub fn check(&self) -> Result<()> {
        self.halted().map_or(Ok(()), Err)
    }

    /// Callers use this when a refusal was about one table, and so shows that the endpoint works.
    pub fn reset_failures(&self) {
        self.state.borrow_mut().failures = 0;
        self.changed.notify_one();
    }

    pub fn count_failure(&self, cause: &str) {
        self.count(1, || ErrorKind::Transient.error(cause));
    }

    pub fn count_stall(&self, cause: &str) {
        self.count(STALL_WEIGHT, || ErrorKind::Transient.error(cause));
    }

    fn count(&self, failures: usize, last: impl FnOnce() -> Error) {
        self.state.borrow_mut().failures += failures;
        if self.state.borrow().failures >= MAX_FAILURES {
            self.halt(
                &last().reword(|last| format!("gave up, as every call fails; the last: {last}")),
            );
        }
    }

    pub(super) async fn permit(&self) -> Result<Permit<'_>> {
        let _first_in_line = self.line.lock().await;
        loop {
            self.check()?;
            if let Some(permit) = self.try_permit() {
                return Ok(permit);
            }
            self.changed.notified().await;
        }
    }

    fn try_permit(&self) -> Option<Permit<'_>> {
        let mut state = self.state.borrow_mut();
        // Those in flight may fail too, and must not take the count past its bound.
        if state.in_flight >= state.limit || state.failures + state.in_flight >= MAX_FAILURES {
            return None;
        }
        state.in_flight += 1;
        Some(Permit {
            throttle: self,
            halvings: state.halvings,
        })
    }
}

impl Permit<'_> {
    pub fn answered(self, response: &Response) {
        let mut state = self.throttle.state.borrow_mut();
        if response.is_success {
            state.failures = 0;
            state.successes += 1;
            // One more after four clean rounds is quick enough for a long run, and too slow to provoke a 429.
            if state.limit < self.throttle.max_in_flight && state.successes >= state.limit * 4 {
                state.successes = 0;
                state.limit += 1;
            }
            return;
        }
        if response.status == StatusCode::TOO_MANY_REQUESTS && state.halvings == self.halvings {
            state.limit = state.limit.div_ceil(2);
            state.halvings += 1;
            state.successes = 0;
        }
        drop(state);
        // A 202 is not an outcome yet.
        if response.status != StatusCode::ACCEPTED {
            self.throttle.count(1, || {
                response.unexpected("check the credentials and their rights")
            });
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.throttle.state.borrow_mut().in_flight -= 1;
        self.throttle.changed.notify_one();
    }
}

//! Limits the requests to one vendor: all pause after a 429, and none is sent once the vendor refuses everything.

use std::cell::RefCell;
use std::time::Duration;

use tokio::sync::{Mutex, Notify};
use tokio::time::Instant;

use super::{Response, StatusCode};
use crate::deadline::Deadline;
use crate::error::{Error, ErrorKind, Result};

/// This many failed requests in a row halt the throttle. The number is high, so that a stretch of bad tables is not
/// taken for an outage.
const MAX_FAILURES: usize = 190;
/// A stall costs seconds, so it counts as this many failures.
const STALL_WEIGHT: usize = 10;
/// Both are multiples of the first pause, which makes 2 s and 65 s. The total outlasts a limit that counts by the minute.
const MAX_PAUSE: u32 = 20;
const MAX_TOTAL_PAUSE: u32 = 650;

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
    /// Each pause begins a round. Only requests of the present round count, so one burst of 429s makes one pause.
    round: usize,
    resume_at: Option<Instant>,
    limited: Option<Limited>,
    successes: usize,
    failures: usize,
    halted: Option<Error>,
}

/// The vendor has answered nothing but 429 for this many pauses in a row.
struct Limited {
    pauses: usize,
    total: Duration,
    error: Error,
}

pub(super) struct Permit<'a> {
    throttle: &'a Throttle,
    round: usize,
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

    /// Halts at an error that every later request would meet too. A deadline is only its own run's.
    pub fn halt_if_lasting(&self, error: &Error) {
        if error.ends_run() && error.kind != ErrorKind::OutOfTime {
            self.halt(error);
        }
    }

    pub fn halted(&self) -> Option<Error> {
        self.state.borrow().halted.clone()
    }

    /// Fails if the throttle is halted.
    pub fn check(&self) -> Result<()> {
        self.halted().map_or(Ok(()), Err)
    }

    pub(super) fn rate_limit(&self) -> Option<Error> {
        Some(self.state.borrow().limited.as_ref()?.error.clone())
    }

    /// Callers use this when a refusal was about one table, and so shows that the endpoint works.
    pub fn reset_failures(&self) {
        self.state.borrow_mut().failures = 0;
        self.changed.notify_one();
    }

    pub fn count_stall(&self, cause: &str) {
        self.count(STALL_WEIGHT, || ErrorKind::Transient.error(cause));
    }

    pub(super) fn count(&self, failures: usize, last: impl FnOnce() -> Error) {
        self.state.borrow_mut().failures += failures;
        if self.state.borrow().failures >= MAX_FAILURES {
            self.halt(
                &last().reword(|last| format!("gave up, as every call fails; the last: {last}")),
            );
        }
    }

    pub(super) async fn permit(&self, deadline: &Deadline) -> Result<Permit<'_>> {
        let _first_in_line = self.line.lock().await;
        loop {
            self.check()?;
            let resume_at = self.state.borrow().resume_at;
            if let Some(at) = resume_at.filter(|at| *at > Instant::now() && !deadline.is_near()) {
                deadline.pause(at - Instant::now()).await;
            } else if let Some(permit) = self.try_permit() {
                return Ok(permit);
            } else {
                self.changed.notified().await;
            }
        }
    }

    fn try_permit(&self) -> Option<Permit<'_>> {
        let mut state = self.state.borrow_mut();
        // One request at a time is enough to find out when a lasting limit ends.
        let is_lasting = state.limited.as_ref().is_some_and(|it| it.pauses > 1);
        let limit = if is_lasting { 1 } else { state.limit };
        // Those in flight may fail too, and must not take the count past its bound.
        if state.in_flight >= limit || state.failures + state.in_flight >= MAX_FAILURES {
            return None;
        }
        state.in_flight += 1;
        Some(Permit {
            throttle: self,
            round: state.round,
        })
    }
}

impl Permit<'_> {
    /// A pause is an eighth of those before it, so the requests resume soon after the vendor would take them again.
    pub fn slow_down(self, response: &Response, first_pause: Duration) {
        let mut state = self.throttle.state.borrow_mut();
        let mut pause = response.retry_after().unwrap_or_default();
        if state.round == self.round {
            let earlier = state.limited.take();
            let (pauses, total) = earlier.map_or((0, Duration::ZERO), |it| (it.pauses, it.total));
            if pauses == 0 {
                state.limit = (state.limit * 3 / 4).max(1);
                state.successes = 0;
            }
            let error = ErrorKind::RateLimited.error(response.to_string());
            if total >= first_pause * MAX_TOTAL_PAUSE {
                state.halted.get_or_insert(error.clone());
            }
            pause = pause.max((total / 8).clamp(first_pause, first_pause * MAX_PAUSE));
            state.round += 1;
            state.limited = Some(Limited {
                pauses: pauses + 1,
                total: total + pause,
                error,
            });
        }
        state.resume_at = state.resume_at.max(Some(Instant::now() + pause));
    }

    pub fn answered(self, response: &Response) {
        let mut state = self.throttle.state.borrow_mut();
        if state.round == self.round {
            state.limited = None;
        }
        if response.is_success {
            state.failures = 0;
            state.successes += 1;
            if state.limit < self.throttle.max_in_flight && state.successes >= state.limit * 2 {
                state.successes = 0;
                state.limit += 1;
            }
            return;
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

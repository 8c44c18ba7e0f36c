//! When to send an edge again, and when to ask for its columns again.

use std::cell::Cell;
use std::time::Duration;

use jiff::Timestamp;

use super::{PlanInputs, Policy};
use crate::connection_state::CLOCK_TOLERANCE;
use crate::{EdgeRecord, EdgeState};

pub(super) struct DueCheck {
    pub now: Timestamp,
    pub policy: Policy,
    retries_now: bool,
    due_before: Option<Timestamp>,
    /// The answers given so far all hold until this time.
    pub next_due: Cell<Timestamp>,
}

impl DueCheck {
    pub fn new(inputs: PlanInputs) -> Self {
        Self {
            now: inputs.now,
            policy: inputs.policy,
            retries_now: inputs.retries_now,
            due_before: inputs.state.due_before,
            next_due: Cell::new(Timestamp::MAX),
        }
    }

    pub fn is_due(&self, record: &EdgeRecord) -> bool {
        match (&record.state, record.tries()) {
            (EdgeState::Sent(at), _) => self.has_expired(*at, Duration::MAX),
            (_, Some(tries)) => self.retries_now || self.has_expired(tries.last, tries.interval()),
            _ => true,
        }
    }

    /// Whether what was learned `at` has outlived `lifetime` or the refresh period, or is void.
    pub fn has_expired(&self, at: Timestamp, lifetime: Duration) -> bool {
        self.has_outlived(at, lifetime.min(self.policy.refresh_after))
    }

    pub fn has_outlived(&self, at: Timestamp, lifetime: Duration) -> bool {
        let expiry = at
            .min(self.now)
            .checked_add(lifetime)
            .unwrap_or(Timestamp::MAX);
        self.next_due.set(self.next_due.get().min(expiry));
        expiry <= self.now || self.is_void(at)
    }

    /// Whether `--force`, a re-sync or a wrong clock rules out what was learned `at`, however recently.
    pub fn is_void(&self, at: Timestamp) -> bool {
        self.policy.force
            || Some(at) < self.due_before
            || at.duration_since(self.now) > CLOCK_TOLERANCE
    }
}

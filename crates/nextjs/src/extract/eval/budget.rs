//! Bounds the work on code that leads to no query or request, such as a search through a constant list.
//!
//! A function or a loop that has used its share runs once more with unknown values, which stand for all the rest.
//! If they do reach a query or a request, that is reported like any other unknown value.

use super::Walk;
use super::limits::{MAX_IDLE_STEPS, MIN_IDLE_RUNS};
use super::object::ObjectId;
use super::value::Value;

/// What a function or a loop has cost without meeting a query or a request.
#[derive(Clone, Copy, Default)]
pub struct IdleWork {
    runs: usize,
    steps: usize,
    has_had_last_run: bool,
}

impl IdleWork {
    pub fn is_over_budget(self) -> bool {
        self.runs >= MIN_IDLE_RUNS && self.steps > MAX_IDLE_STEPS
    }
}

impl<'a> Walk<'a, '_> {
    /// Notes a query or a request, which the functions that are running were not idle in reaching.
    pub fn note_finding(&mut self) {
        self.findings += 1;
    }

    /// Gives every function its whole budget again. A request that was met before does not, since a large page
    /// meets the same one from many handlers.
    pub fn renew_budgets(&mut self) {
        self.idle_work.clear();
    }

    /// Does one run of `work`, and adds its cost to `idle` unless it finds something.
    pub fn metered<T>(&mut self, idle: &mut IdleWork, work: impl FnOnce(&mut Self) -> T) -> T {
        let steps = self.steps;
        let findings = self.findings;
        let result = work(self);
        if self.findings == findings {
            idle.runs += 1;
            idle.steps += self.steps - steps;
        } else {
            *idle = IdleWork::default();
        }
        result
    }

    /// Runs one of the app's functions, or makes its result unknown if it has used its budget.
    pub fn within_budget(
        &mut self,
        function: ObjectId,
        arguments: &[Value<'a>],
        run: impl FnOnce(&mut Self, &[Value<'a>]) -> Value<'a>,
    ) -> Value<'a> {
        let mut idle = self.idle_work.get(&function).copied().unwrap_or_default();
        let result = if idle.is_over_budget() {
            if !std::mem::replace(&mut idle.has_had_last_run, true) {
                let unknown: Vec<_> = arguments.iter().map(|_| self.runtime()).collect();
                self.repeatedly(|walk| run(walk, &unknown));
            }
            self.call_opaque(arguments)
        } else {
            self.metered(&mut idle, |walk| run(walk, arguments))
        };
        self.idle_work.insert(function, idle);
        result
    }
}

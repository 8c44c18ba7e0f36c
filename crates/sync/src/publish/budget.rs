//! Shares the budget among the runs of one process.
//!
//! Runs take turns in the order in which they began. So the same connections get the last places however fast each
//! is read, and a preview says what a sync will do.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_core::Usage;
use tokio::sync::Notify;

use fivetran_lineage_clients::deadline::Deadline;

#[derive(Default)]
pub struct SharedBudget {
    /// This counts for the runs that write no ledger: previews, and all runs where there is none.
    unrecorded: RefCell<BTreeMap<String, Usage>>,
    line: RefCell<BTreeSet<u64>>,
    next_number: Cell<u64>,
    line_moved: Notify,
}

/// A run's place in the line. Dropping it lets the next run claim its share.
pub struct Turn<'a> {
    budget: &'a SharedBudget,
    number: u64,
}

impl SharedBudget {
    pub fn join_line(&self) -> Turn<'_> {
        let number = self.next_number.replace(self.next_number.get() + 1);
        self.line.borrow_mut().insert(number);
        Turn {
            budget: self,
            number,
        }
    }

    pub fn set_usage(&self, owner: &str, usage: Usage) {
        self.unrecorded.borrow_mut().insert(owner.to_owned(), usage);
    }

    pub fn usage_beside(&self, owner: &str) -> Usage {
        let all = self.unrecorded.borrow();
        all.iter()
            .filter(|(other, _)| *other != owner)
            .map(|(_, usage)| *usage)
            .sum()
    }

    pub fn reset(&self) {
        self.unrecorded.take();
    }
}

impl Turn<'_> {
    /// Goes ahead out of turn if the runs before it take a quarter of its time.
    pub async fn wait(&self, deadline: &Deadline) {
        let is_first = || self.budget.line.borrow().first() == Some(&self.number);
        let in_turn = async {
            while !is_first() {
                self.budget.line_moved.notified().await;
            }
        };
        let _ = tokio::time::timeout(deadline.time_to_begin() / 4, in_turn).await;
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.budget.line.borrow_mut().remove(&self.number);
        self.budget.line_moved.notify_waiters();
    }
}

//! The runs of one process claim their shares of the budget in the order in which they began.
//!
//! So the same connections get the last places however fast each is read, and a preview says what a sync will do.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use fivetran_lineage_clients::deadline::Deadline;
use tokio::sync::Notify;

#[derive(Default)]
pub struct Line {
    waiting: RefCell<BTreeSet<u64>>,
    next_number: Cell<u64>,
    moved: Notify,
}

/// Dropping it lets the next run claim its share.
pub struct Turn<'a> {
    line: &'a Line,
    number: u64,
}

impl Line {
    pub fn join(&self) -> Turn<'_> {
        let number = self.next_number.replace(self.next_number.get() + 1);
        self.waiting.borrow_mut().insert(number);
        Turn { line: self, number }
    }
}

impl Turn<'_> {
    /// Goes ahead out of turn if the runs before it take a quarter of its time.
    pub async fn wait(&self, deadline: &Deadline) {
        let is_first = || self.line.waiting.borrow().first() == Some(&self.number);
        let in_turn = async {
            while !is_first() {
                self.line.moved.notified().await;
            }
        };
        let _ = tokio::time::timeout(deadline.time_to_begin() / 4, in_turn).await;
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.line.waiting.borrow_mut().remove(&self.number);
        self.line.moved.notify_waiters();
    }
}

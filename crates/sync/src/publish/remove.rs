//! Removes one stale edge.

use std::cell::{Cell, RefCell};

use fivetran_lineage_clients::snowflake::Removed;
use fivetran_lineage_core::{EdgeRecord, Reason, Skip};

use super::run::{Run, is_interruption};
use crate::ledger::HeldEdges;

/// After this many failed removals in a row, the others wait for the next run, which begins with them.
const MAX_FAILURES_IN_A_ROW: usize = 16;

/// What a run's removals have to know of each other.
#[derive(Default)]
pub struct Removals {
    /// Other records hold these edges, which this run gives up.
    pub shared: RefCell<HeldEdges>,
    /// Each stage of the run clears it, so that its removals get their chance.
    pub failures_in_a_row: Cell<usize>,
    /// So many edges have kept their places in the budget after their turn to go.
    pub stayed: Cell<usize>,
}

impl Run<'_> {
    /// Returns the record as the attempt leaves it.
    pub async fn remove(&self, mut record: EdgeRecord, skips: &mut Vec<Skip>) -> EdgeRecord {
        record.begin_removal();
        skips.extend(self.try_removal(&mut record).await);
        if !record.is_removed() {
            self.removals.stayed.update(|stayed| stayed + 1);
        }
        record
    }

    async fn try_removal(&self, record: &mut EdgeRecord) -> Option<Skip> {
        let edge = &record.edge.clone();
        let refused = |cause: &str| Reason::RemovalRefused.of(edge).because(cause);
        if let Some(theirs) = self.removals.shared.borrow().get(&edge.identity()) {
            // Mappings go only with their edge. Those that no other holder knows must stay on record until it does.
            if !record.is_removed() && record.has_mappings_beyond(theirs) {
                return Some(Reason::ColumnsShared.of(edge));
            }
            record.removed(self.now);
            return None;
        }
        let failures_in_a_row = &self.removals.failures_in_a_row;
        if failures_in_a_row.get() >= MAX_FAILURES_IN_A_ROW {
            return (!self.has_failed())
                .then(|| refused("not tried, after many refusals in a row"));
        }
        let result = self.session.remove(edge).await;
        if matches!(result, Ok(Removed::Refused(_)))
            || result.as_ref().is_err_and(|error| !is_interruption(error))
        {
            failures_in_a_row.update(|failures| failures + 1);
            record.removal_failed(self.now);
        } else {
            failures_in_a_row.set(0);
        }
        match self.ok_or_record(edge, result)? {
            // A table that is only hidden keeps its edge, until a repeat of the DELETE finds it in sight.
            Removed::Gone | Removed::Unresolved => {
                record.removed(self.now);
                None
            }
            Removed::StillVisible => Some(match record.still_visible(self.now) {
                true => refused("it is still there after the DELETE"),
                false => Reason::RemovalPending.of(edge),
            }),
            Removed::Refused(cause) => Some(refused(&cause)),
        }
    }
}

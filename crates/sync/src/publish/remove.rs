//! Removes one stale edge.

use std::cell::Cell;

use fivetran_lineage_clients::snowflake::Removed;
use fivetran_lineage_core::{EdgeRecord, Reason, Skip};

use super::run::{Run, is_interruption};

/// After this many failed removals in a row, the others wait for the next run, which begins with them.
const MAX_FAILURES_IN_A_ROW: usize = 16;

pub struct Remover<'a> {
    run: &'a Run<'a>,
    failures_in_a_row: Cell<usize>,
    /// So many edges have kept their places in the budget after their turn to go.
    pub stayed: Cell<usize>,
}

impl<'a> Remover<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        Self {
            run,
            failures_in_a_row: Cell::new(0),
            stayed: Cell::new(0),
        }
    }

    /// Gives other removals their chance, whatever became of those so far.
    pub fn start_afresh(&self) {
        self.failures_in_a_row.set(0);
    }

    /// Returns the record as the attempt leaves it.
    pub async fn remove(&self, mut record: EdgeRecord, skips: &mut Vec<Skip>) -> EdgeRecord {
        record.begin_removal();
        skips.extend(self.attempt(&mut record).await);
        (self.stayed).update(|stayed| stayed + usize::from(!record.is_removed()));
        record
    }

    async fn attempt(&self, record: &mut EdgeRecord) -> Option<Skip> {
        let Run { session, now, .. } = self.run;
        let edge = &record.edge.clone();
        let refused = |cause: &str| Reason::RemovalRefused.of(edge).because(cause);
        if let Some(theirs) = self.run.shared.borrow().get(&edge.identity()) {
            // Mappings go only with their edge. Those that no other holder knows must stay on record until it does.
            if !record.is_removed() && record.has_mappings_beyond(theirs) {
                return Some(Reason::ColumnsShared.of(edge));
            }
            record.removed(*now);
            return None;
        }
        if self.failures_in_a_row.get() >= MAX_FAILURES_IN_A_ROW {
            return (!self.run.has_failed())
                .then(|| refused("not tried, after many refusals in a row"));
        }
        let result = session.remove(edge).await;
        if matches!(result, Ok(Removed::Refused(_)))
            || result.as_ref().is_err_and(|error| !is_interruption(error))
        {
            self.failures_in_a_row.update(|failures| failures + 1);
            record.removal_failed(*now);
        } else {
            self.start_afresh();
        }
        match self.run.ok_or_record(edge, result)? {
            // A table that is only hidden keeps its edge, until a repeat of the DELETE finds it in sight.
            Removed::Gone | Removed::Unresolved => {
                record.removed(*now);
                None
            }
            Removed::StillVisible => Some(match record.still_visible(*now) {
                true => refused("it is still there after the DELETE"),
                false => Reason::RemovalPending.of(edge),
            }),
            Removed::Refused(cause) => Some(refused(&cause)),
        }
    }
}

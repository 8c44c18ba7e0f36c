//! The plan: what to send and what to remove, so that Snowflake comes to hold the desired edges.
//!
//! It is made in two steps. [`Diff::new`] compares the desired edges with the ledger's records, and says which
//! columns to read and how much budget to claim. [`Diff::plan`] then turns the diff and the granted budget into a
//! [`Plan`].

mod columns;
mod diff;
mod doubt;
mod due;
mod removals;
mod summary;
#[cfg(test)]
mod tests;
mod waiting;

use std::time::Duration;

pub use diff::Diff;
use jiff::Timestamp;
pub use summary::Summary;
pub use waiting::{is_waiting, newly_waiting};

use crate::{ConnectionState, Digest, EdgeRecord, EdgeRecords, Skip, SourceKey, Usage};

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub refresh_after: Duration,
    pub prune: bool,
    pub edge_budget: usize,
    pub column_budget: usize,
    /// Every edge is sent, due or not.
    pub force: bool,
    pub confirm_removals: bool,
    /// An owner's edges are withdrawn even if the role can see none of its tables.
    pub forget_unconfirmed: bool,
}

impl Policy {
    /// Returns as much of `demand` as the budgets allow beside `used`. Columns get only what the tables leave.
    pub fn grant(&self, used: Usage, demand: Usage) -> Usage {
        let room = self.edge_budget.saturating_sub(used.total());
        let tables = demand.tables.min(room);
        let column_room = self
            .column_budget
            .saturating_sub(used.columns)
            .min(room - tables);
        Usage {
            tables,
            columns: demand.columns.min(column_room),
        }
    }
}

/// All that a plan depends on, besides the desired edges and the budget.
#[derive(Clone, Copy)]
pub struct PlanInputs<'a> {
    pub records: &'a EdgeRecords,
    pub state: &'a ConnectionState,
    pub policy: Policy,
    pub now: Timestamp,
    pub is_app: bool,
    /// Every refused edge is tried again, whatever its back-off says.
    pub retries_now: bool,
    /// An earlier part of this run has dealt with the items up to this one.
    pub resume_after: Option<&'a SourceKey>,
}

/// The lists of changes are in the order in which a run applies them, so that room is made before it is needed.
#[derive(Debug, Default)]
pub struct Plan {
    /// These records change without a call to Snowflake.
    pub record_updates: Vec<EdgeRecord>,
    /// Those that have never failed come first, and then those that have waited longest.
    pub removals: Vec<EdgeRecord>,
    pub replacements: Vec<Replacement>,
    pub sends: Vec<PlannedSend>,
    /// These edges are removed already, and their DELETE is due again.
    pub repeated_removals: Vec<EdgeRecord>,

    /// These removals wait for `--confirm-removals`.
    pub held: Vec<Digest>,
    /// These edges are unresolved, and are not tried in this run.
    pub unresolved: Vec<Digest>,
    pub unchanged: usize,
    /// The skips of the desired lineage are not repeated here.
    pub skips: Vec<Skip>,
    /// The connection will use at most this much more of the budgets once the plan is applied.
    pub growth: Usage,
    /// What is left of the grant lets successors stand beside their predecessors for a moment.
    pub spare: Usage,
}

#[derive(Debug)]
pub struct PlannedSend {
    /// The edge has this place in the desired lineage.
    pub index: usize,
    /// The ledger must hold this before the POST.
    pub record: EdgeRecord,
    /// The edge is removed and sent again, since there is no other way to drop a column mapping.
    pub rebuild: bool,
}

/// A table's edge under its new name, and the stale edges that it replaces.
#[derive(Debug)]
pub struct Replacement {
    pub successor: PlannedSend,
    pub predecessors: Vec<EdgeRecord>,
    /// It needs this much of the spare room while both edges stand.
    pub overlap: Usage,
}

impl Replacement {
    /// Whether only the source is renamed, so that the successor's table is one that Snowflake has resolved.
    pub fn keeps_target(&self) -> bool {
        self.predecessors
            .iter()
            .all(|record| record.edge.target == self.successor.record.edge.target)
    }
}

impl Plan {
    /// Says why each of the edges that are not tried is missing.
    pub fn refusals<'a>(&'a self, records: &'a EdgeRecords) -> impl Iterator<Item = Skip> + 'a {
        let unresolved = self.unresolved.iter().filter_map(|key| records.get(key));
        unresolved.map(EdgeRecord::refusal)
    }

    pub fn all_sends(&self) -> impl Iterator<Item = &PlannedSend> {
        self.replacements
            .iter()
            .map(|replacement| &replacement.successor)
            .chain(&self.sends)
    }

    pub fn all_removals(&self) -> impl Iterator<Item = &EdgeRecord> {
        let replaced = self
            .replacements
            .iter()
            .flat_map(|replacement| &replacement.predecessors);
        self.removals.iter().chain(replaced)
    }

    fn changes_nothing(&self) -> bool {
        self.record_updates.is_empty()
            && self.repeated_removals.is_empty()
            && self.all_sends().next().is_none()
            && self.all_removals().next().is_none()
    }
}

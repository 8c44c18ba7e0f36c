//! Compares the desired edges with the ledger's records, and shares out the budget among those that are new.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::columns::ColumnWork;
use super::doubt::Doubt;
use super::due::DueCheck;
use super::removals::StaleEdges;
use super::{Plan, PlanInputs, PlannedSend, Replacement};
use crate::{Columns, DesiredLineage, Digest, EdgeRecord, EdgeRecords, Reason, Skip, Usage};

const MAX_NAME_CHARS: usize = 1000;
const ONE_TABLE: Usage = Usage {
    tables: 1,
    columns: 0,
};

pub struct Diff<'a> {
    pub desired: &'a DesiredLineage,
    pub skips: Vec<Skip>,
    pub(super) candidates: Vec<Candidate>,
    pub(super) due: DueCheck,
    /// This many more column edges fit the budget, as far as the column read knows.
    pub(super) column_room: usize,
    stale: StaleEdges,
    /// Edges may be rebuilt, to drop their stale column mappings.
    pub(super) may_remove: bool,
    /// These tables have never existed, and are not due for another try.
    resting: Vec<Digest>,
}

/// A desired edge that can be sent.
pub(super) struct Candidate {
    pub index: usize,
    key: Digest,
    /// The plan changes this copy into what the ledger should hold.
    pub record: EdgeRecord,
    pub slot: BudgetSlot,
    /// It has this many column edges of the budget already, or inherits them.
    pub column_share: usize,
    pub columns: ColumnWork,
    /// An earlier part of the run has dealt with it.
    is_done: bool,
}

/// Where an edge's slot in the budget comes from. They are served in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum BudgetSlot {
    Held,
    /// A stale edge that it replaces gives up its own.
    Inherited,
    New,
    /// A table that did not exist at this time needs one for as long as it is tried again.
    Temporary(Timestamp),
}

impl<'a> Diff<'a> {
    pub fn new(desired: &'a DesiredLineage, inputs: PlanInputs) -> Self {
        let mut skips = Vec::new();
        let due = DueCheck::new(inputs);
        let doubt = Doubt::new(desired, inputs.records, &mut skips);
        let mut sendable = sendable(desired, inputs.records, &doubt, &mut skips);
        let stale = StaleEdges::new(desired, &sendable, &doubt, &due, inputs);
        // An app reports what it could not read as problems of its own.
        if stale.in_doubt > 0 && !inputs.is_app {
            let count = format!("{} on record", stale.in_doubt);
            skips.push(Reason::InDoubt.of(&desired.name).because(count));
        }
        // With both apps' edges on record, the first one's next sync would remove the second one's.
        if stale.is_namesake {
            sendable.clear();
        }
        let mut diff = Self {
            desired,
            skips,
            candidates: Vec::with_capacity(sendable.len()),
            due,
            column_room: usize::MAX,
            stale,
            may_remove: inputs.policy.prune && !doubt.exists(),
            resting: Vec::new(),
        };
        for (index, key) in sendable {
            diff.add_candidate(index, key, inputs);
        }
        diff.candidates
            .sort_by_key(|candidate| candidate.slot.max(BudgetSlot::New));
        diff
    }

    fn add_candidate(&mut self, index: usize, key: Digest, inputs: PlanInputs) {
        let desired = &self.desired.edges[index];
        let stored = inputs.records.get(&key);
        let predecessor = self.stale.predecessor_in_budget(key);
        let (slot, column_share) = match (stored, predecessor, stored.and_then(EdgeRecord::tries)) {
            (Some(record), ..) if record.is_in_budget() => (BudgetSlot::Held, record.columns.len()),
            (Some(record), ..) if !self.due.is_due(record) => {
                self.resting.push(key);
                return;
            }
            (_, Some(predecessor), _) => (BudgetSlot::Inherited, predecessor.columns.len()),
            (_, None, Some(tries)) => (BudgetSlot::Temporary(tries.last), 0),
            (_, None, None) => (BudgetSlot::New, 0),
        };
        let mut record = stored.cloned().unwrap_or_else(|| {
            EdgeRecord::intended(&desired.item, &desired.edge, true, inputs.now)
        });
        if record.is_removed() {
            record.item.clone_from(&desired.item);
            record.since = inputs.now;
        }
        record.source_hidden &= self.desired.source_hidden;
        if slot != BudgetSlot::Held {
            // Its columns must find room again. A predecessor's stand in for as long as Fivetran lists none.
            let inherited = predecessor
                .filter(|old| old.item == desired.item && desired.columns != Columns::Off);
            record.set_columns(inherited.map(|old| old.columns.clone()).unwrap_or_default());
            record.columns_asked = None;
        }
        if !record.is_sent() && self.due.is_due(&record) {
            record.intend();
        }
        if let Some(predecessor) = predecessor {
            record.succeed(predecessor);
        }
        let is_done = inputs
            .resume_after
            .is_some_and(|last| desired.item <= *last);
        let columns = if is_done {
            ColumnWork::Keep
        } else {
            ColumnWork::new(&desired.columns, &record, column_share, &self.due)
        };
        self.candidates.push(Candidate {
            index,
            key,
            record,
            slot,
            column_share,
            columns,
            is_done,
        });
    }

    /// Says how much more of the budgets the plan could use.
    pub fn demand(&self) -> Usage {
        let of_candidate = |candidate: &Candidate| match candidate.slot {
            BudgetSlot::Held => Usage {
                tables: 0,
                columns: candidate.column_growth(self.may_remove),
            },
            _ => Usage {
                tables: 1,
                columns: candidate
                    .columns
                    .list()
                    .len()
                    .max(candidate.record.columns.len()),
            },
        };
        self.candidates.iter().map(of_candidate).sum()
    }

    pub fn held(&self) -> usize {
        self.stale.held.len()
    }

    pub fn hold_base(&self) -> Option<usize> {
        self.stale.hold_base
    }

    /// `records` must be those that the diff was made from.
    pub fn plan(&mut self, records: &EdgeRecords, granted: Usage) -> Plan {
        let mut plan = Plan {
            skips: std::mem::take(&mut self.skips),
            unresolved: std::mem::take(&mut self.resting),
            ..Plan::default()
        };
        let mut room = granted;
        let mut candidates = std::mem::take(&mut self.candidates);
        let mut has_room_to_try = false;
        candidates.retain(|candidate| {
            let is_admitted = candidate.slot < BudgetSlot::New || room.take(ONE_TABLE);
            let is_retry = candidate.slot > BudgetSlot::New;
            has_room_to_try |= is_retry && is_admitted;
            // Tables take turns at what room there is. With none, a table that exists by now would wait unnoticed.
            if !is_admitted && is_retry && has_room_to_try {
                plan.unresolved.push(candidate.key);
            } else if !is_admitted {
                let target = &candidate.record.edge.target.name;
                plan.skips.push(Reason::OverBudget.of(target));
            }
            is_admitted && !candidate.is_done
        });
        for candidate in &mut candidates {
            self.settle_columns(candidate, &mut room.columns, &mut plan.skips);
        }
        plan.growth = granted - room;
        plan.spare = room;

        candidates.sort_by_key(|candidate| candidate.index);
        for candidate in candidates {
            self.add_to_plan(candidate, records, &mut plan);
        }
        self.stale.add_to_plan(records, self.due.now, &mut plan);
        plan
    }

    fn add_to_plan(&mut self, candidate: Candidate, records: &EdgeRecords, plan: &mut Plan) {
        let Candidate {
            index,
            key,
            mut record,
            slot,
            column_share,
            ..
        } = candidate;
        let rebuild = self.may_remove && !record.stale_columns.is_empty();
        if rebuild && record.is_sent() {
            record.intend();
        }
        if !self.due.is_due(&record) {
            if record.tries().is_some() {
                plan.unresolved.push(key);
            } else {
                plan.unchanged += 1;
            }
            if records.get(&key) != Some(&record) {
                plan.record_updates.push(record);
            }
            return;
        }
        let predecessors = if record.is_sent() {
            Vec::new()
        } else {
            self.stale.take_predecessors(key)
        };
        let overlap = match slot {
            BudgetSlot::Inherited => Usage {
                tables: 1,
                columns: column_share.min(record.columns.len()),
            },
            _ => Usage::default(),
        };
        let send = PlannedSend {
            index,
            record,
            rebuild,
        };
        if predecessors.is_empty() {
            plan.sends.push(send);
        } else {
            plan.replacements.push(Replacement {
                successor: send,
                predecessors,
                overlap,
            });
        }
    }
}

/// Returns the index and the key of each distinct edge that can be sent.
fn sendable(
    desired: &DesiredLineage,
    records: &EdgeRecords,
    doubt: &Doubt,
    skips: &mut Vec<Skip>,
) -> Vec<(usize, Digest)> {
    let mut seen = BTreeSet::new();
    let mut sendable = Vec::new();
    for (index, desired) in desired.edges.iter().enumerate() {
        let key = desired.edge.key();
        let is_recorded = records.get(&key).is_some_and(|record| !record.is_removed());
        let ends = [&desired.edge.source, &desired.edge.target];
        if ends
            .iter()
            .any(|end| end.name.chars().count() > MAX_NAME_CHARS)
        {
            skips.push(Reason::NameTooLong.of(&desired.item));
        } else if (is_recorded || !doubt.guessed.contains(&desired.item)) && seen.insert(key) {
            sendable.push((index, key));
        }
    }
    sendable
}

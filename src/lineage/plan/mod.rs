//! The plan: a reading, the ledger and the settings go in; what to send, remove and skip comes out.

mod columns;
mod removals;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

pub use columns::ColumnRequest;
pub use removals::Removal;

use super::{Digest, Extent, Head, Item, Reading, Reason, Record, Records, Skip, State, Usage, Wanted};

const LONGEST_NAME: usize = 1000;

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub refresh_after: Duration,
    pub prune: bool,
    pub edge_budget: usize,
    pub column_budget: usize,
    /// Send every edge, due or not.
    pub force: bool,
    pub confirm_removals: bool,
}

impl Policy {
    pub fn allows(&self, usage: Usage) -> bool {
        usage.total() <= self.edge_budget && usage.columns <= self.column_budget
    }
}

/// All that a plan depends on, besides the reading.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub records: &'a Records,
    pub head: &'a Head,
    /// What all other connections use of the budgets.
    pub others: Usage,
    pub policy: Policy,
    pub now: Timestamp,
    /// An earlier part of this run has dealt with the items up to here.
    pub resume_after: Option<&'a Item>,
}

#[derive(Debug, Default)]
pub struct Plan<'a> {
    pub sends: Vec<Sending<'a>>,
    /// Records that change although their edges do not.
    pub notes: Vec<Record>,
    pub removals: Vec<Removal>,
    /// Removals that wait for the operator.
    pub held: Vec<Digest>,
    pub hold_base: Option<usize>,
    pub unchanged: usize,
    /// Beyond those of the reading.
    pub skips: Vec<Skip>,
    /// What the connection will use once all is sent, before anything is removed.
    pub usage: Usage,
    /// Columns worth reading, after which the plan is made again.
    pub column_requests: Vec<ColumnRequest>,
    /// How many more column edges the budgets allow.
    pub column_room: usize,
}

#[derive(Debug)]
pub struct Sending<'a> {
    pub wanted: &'a Wanted,
    /// As it must stand in the ledger before the POST.
    pub record: Record,
    /// Remove the edge and send it again: there is no other way to drop a column mapping.
    pub rebuild: bool,
}

pub fn plan<'a>(reading: &'a Reading, situation: Situation) -> Plan<'a> {
    let Situation { records, policy, others, .. } = situation;
    let mut plan = Plan { usage: Usage::of(records), ..Plan::default() };
    let (candidates, is_partial) = candidates(reading, records, &mut plan.skips);
    let stale = removals::stale(&candidates, records, &reading.partly_read);
    let may_remove = policy.prune && !is_partial;

    // A replacement inherits its predecessor's share of the budgets.
    let predecessors: BTreeMap<Digest, &Record> =
        stale.iter().filter_map(|removal| Some((removal.successor?, records.get(&removal.key)?))).collect();
    let mut room = policy.edge_budget.saturating_sub(others.total() + plan.usage.total());
    let mut admitted = Vec::new();
    for candidate in candidates {
        if !records.contains_key(&candidate.key) {
            if !predecessors.contains_key(&candidate.key) {
                if room == 0 {
                    plan.skips.push(Reason::OverBudget.of(&candidate.wanted.edge.target.name));
                    continue;
                }
                room -= 1;
            }
            plan.usage.tables += 1;
        }
        admitted.push(candidate);
    }

    // Columns get only what the tables have left.
    plan.column_room = room.min(policy.column_budget.saturating_sub(others.columns + plan.usage.columns));
    for candidate in admitted {
        if situation.resume_after.is_some_and(|done| candidate.wanted.item <= *done) {
            continue;
        }
        let stored = records.get(&candidate.key);
        let mut record =
            stored.cloned().unwrap_or_else(|| Record::intended(candidate.wanted, true, situation.now));
        record.source_hidden &= reading.source_hidden;
        let share =
            stored.or(predecessors.get(&candidate.key).copied()).map_or(0, |record| record.columns.len());
        columns::settle(&mut plan, &mut record, candidate, share, situation);
        plan.add(candidate.wanted, record, stored, may_remove, situation);
    }

    removals::guard(&mut plan, stale, reading.extent, may_remove, situation);
    plan
}

#[derive(Clone, Copy)]
struct Candidate<'a> {
    /// Its place in the reading.
    index: usize,
    key: Digest,
    wanted: &'a Wanted,
}

/// The distinct edges that can be sent, and whether the reading must count as partial.
fn candidates<'a>(
    reading: &'a Reading,
    records: &Records,
    skips: &mut Vec<Skip>,
) -> (Vec<Candidate<'a>>, bool) {
    // Under the connection's id, a table whose source was known would get a second upstream.
    let known: BTreeSet<&Item> = records
        .values()
        .filter(|record| reading.source_hidden && !record.source_hidden)
        .map(|record| &record.item)
        .collect();
    if !known.is_empty() {
        skips.push(Reason::SourceHidden.of(&reading.name));
    }
    let mut seen = BTreeSet::new();
    let mut candidates = Vec::new();
    for (index, wanted) in reading.wanted.iter().enumerate() {
        let key = wanted.edge.key();
        if [&wanted.edge.source, &wanted.edge.target]
            .iter()
            .any(|end| end.name.chars().count() > LONGEST_NAME)
        {
            skips.push(Reason::NameTooLong.of(&wanted.item));
        } else if (records.contains_key(&key) || !known.contains(&wanted.item)) && seen.insert(key) {
            candidates.push(Candidate { index, key, wanted });
        }
    }
    (candidates, reading.extent == Extent::Partial || !known.is_empty())
}

impl<'a> Plan<'a> {
    fn add(
        &mut self,
        wanted: &'a Wanted,
        mut record: Record,
        stored: Option<&Record>,
        may_remove: bool,
        situation: Situation,
    ) {
        let rebuild = may_remove && !record.stale_columns.is_empty();
        if rebuild || record.state == State::Removing {
            record.intend();
        }
        self.usage.columns += record.column_edges().saturating_sub(stored.map_or(0, Record::column_edges));
        if situation.is_due(&record) {
            self.sends.push(Sending { wanted, record, rebuild });
            return;
        }
        if record.is_unresolved() {
            self.skips.push(record.refusal());
        } else {
            self.unchanged += 1;
        }
        if stored != Some(&record) {
            self.notes.push(record);
        }
    }
}

impl Situation<'_> {
    fn is_due(&self, record: &Record) -> bool {
        match record.state {
            State::Intended | State::Removing => true,
            State::Sent(at) => self.has_expired(at, Duration::MAX),
            State::Unresolved(tries) => self.has_expired(tries.last, tries.interval()),
        }
    }

    /// Whether what was learned `at` has outlived `lifetime`, the refresh period or a re-sync.
    fn has_expired(&self, at: Timestamp, lifetime: Duration) -> bool {
        let age = Duration::try_from(self.now.duration_since(at)).unwrap_or_default();
        self.policy.force || age >= lifetime.min(self.policy.refresh_after) || Some(at) < self.head.due_before
    }
}

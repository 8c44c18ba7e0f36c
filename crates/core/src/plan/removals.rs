//! Which recorded edges are stale, what replaces them, and whether they may go.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::doubt::Doubt;
use super::due::DueCheck;
use super::{Plan, PlanInputs};
use crate::{Completeness, DesiredLineage, Digest, EdgeRecord, EdgeRecords};

/// A removal of more edges than this, and of more than half of the connection's, is held.
const MASS_REMOVAL: usize = 10;

#[derive(Default)]
pub(super) struct StaleEdges {
    /// The key is that of the edge which takes their place.
    replaced: BTreeMap<Digest, Vec<EdgeRecord>>,
    unreplaced: Vec<EdgeRecord>,
    pub held: Vec<Digest>,
    pub hold_base: Option<usize>,
    /// So many edges stay only because the read was incomplete.
    pub in_doubt: usize,
    /// An app shares no edge with what is recorded under its name, so it may be another app.
    pub is_namesake: bool,
}

/// A record that is not desired, with the key of the edge that takes its place.
type Stale<'r> = (&'r EdgeRecord, Option<Digest>);

impl StaleEdges {
    pub fn new(
        desired: &DesiredLineage,
        sendable: &[(usize, Digest)],
        doubt: &Doubt,
        due: &DueCheck,
        inputs: PlanInputs,
    ) -> Self {
        let PlanInputs {
            records,
            state,
            policy,
            ..
        } = inputs;
        let mut edges = Self::default();
        // An app's route has many tables, and a hidden source's name is a guess, so a shared target proves nothing there.
        let trusts_targets = !doubt.exists() || !(inputs.is_app || desired.source_hidden);
        let mut stale = with_successors(desired, sendable, records, trusts_targets);
        if !policy.prune {
            stale.clear();
        }
        let is_in_doubt = |(record, successor): &mut Stale| {
            successor.is_none() && !record.is_removed() && doubt.covers(&record.item)
        };
        let kept = stale.extract_if(.., is_in_doubt);
        edges.in_doubt = kept.filter(|(record, _)| record.is_in_budget()).count();

        // A removal that has begun has passed these guards already.
        let is_standing = |record: &EdgeRecord| record.is_in_budget() && !record.is_given_up();
        let standing = || stale.iter().filter(|(record, _)| is_standing(record));
        let losses = standing().filter(|(_, next)| next.is_none()).count();
        let is_counted = |key: &Digest| records.get(key).is_some_and(EdgeRecord::is_in_budget);
        let counted_twice = stale
            .iter()
            .filter(|(record, next)| record.is_in_budget() && next.as_ref().is_some_and(is_counted))
            .count();
        let counted = records.keys().filter(|key| is_counted(key)).count();
        let base = (counted - counted_twice).min(state.hold_base.unwrap_or(usize::MAX));
        let is_mass = losses > MASS_REMOVAL && losses * 2 > base;
        if is_mass {
            edges.hold_base = Some(base);
        } else if doubt.exists() {
            edges.hold_base = state.hold_base;
        }
        let all_standing = records
            .values()
            .filter(|record| is_standing(record))
            .count();
        edges.is_namesake = inputs.is_app
            && !policy.confirm_removals
            && all_standing > 0
            && standing().count() == all_standing;
        let must_hold = !policy.confirm_removals
            && match desired.completeness {
                Completeness::Gone => state.deleted_at.is_none(),
                _ => is_mass,
            };

        for (record, successor) in stale {
            let is_held = edges.is_namesake || (must_hold && successor.is_none());
            match successor {
                _ if is_held && is_standing(record) => edges.held.push(record.edge.key()),
                Some(successor) if record.is_in_budget() && !record.was_never_accepted() => {
                    let predecessors = edges.replaced.entry(successor).or_default();
                    predecessors.push(record.clone());
                }
                _ if record.is_removed() && !is_repeat_due(record, due) => {}
                _ => edges.unreplaced.push(record.clone()),
            }
        }
        edges
    }

    pub fn predecessor_in_budget(&self, successor: Digest) -> Option<&EdgeRecord> {
        self.replaced.get(&successor)?.first()
    }

    pub fn take_predecessors(&mut self, successor: Digest) -> Vec<EdgeRecord> {
        self.replaced.remove(&successor).unwrap_or_default()
    }

    /// Adds the stale edges that no replacement has taken.
    pub fn add_to_plan(&mut self, records: &EdgeRecords, now: Timestamp, plan: &mut Plan) {
        // An edge stays until its successor is in, since a wrong setting may be all that renamed it.
        let replaced = std::mem::take(&mut self.replaced)
            .into_iter()
            .filter(|(successor, _)| records.get(successor).is_some_and(EdgeRecord::is_sent))
            .flat_map(|(_, predecessors)| predecessors);
        for mut record in self.unreplaced.drain(..).chain(replaced) {
            if record.is_removed() {
                plan.repeated_removals.push(record);
            } else if record.was_never_accepted() {
                record.removed(now);
                plan.record_updates.push(record);
            } else {
                plan.removals.push(record);
            }
        }
        plan.removals.sort_by_key(EdgeRecord::removal_failed_at);
        plan.held.append(&mut self.held);
    }
}

fn is_repeat_due(record: &EdgeRecord, due: &DueCheck) -> bool {
    record
        .next_repeat()
        .is_some_and(|(last, wait)| due.has_outlived(last, wait))
}

fn with_successors<'r>(
    desired: &DesiredLineage,
    sendable: &[(usize, Digest)],
    records: &'r EdgeRecords,
    trusts_targets: bool,
) -> Vec<Stale<'r>> {
    let desired_keys: BTreeSet<&Digest> = sendable.iter().map(|(_, key)| key).collect();
    let stale: Vec<&EdgeRecord> = records
        .iter()
        .filter(|(key, record)| {
            !desired_keys.contains(key) && !desired.partly_read.contains(&record.item.schema)
        })
        .map(|(_, record)| record)
        .collect();
    if stale.is_empty() {
        return Vec::new();
    }
    let edges = || {
        sendable
            .iter()
            .map(|(index, key)| (&desired.edges[*index], *key))
    };
    let by_item: BTreeMap<_, _> = edges().map(|(desired, key)| (&desired.item, key)).collect();
    let by_target: BTreeMap<_, _> = edges()
        .map(|(desired, key)| (&desired.edge.target, key))
        .collect();
    let successor = |record: &EdgeRecord| {
        // Several tables can feed one target. One that was there all along replaces nothing.
        let is_younger = |key: &&Digest| {
            let other = records.get(key).filter(|other| !other.is_removed());
            trusts_targets && other.is_none_or(|other| other.since > record.since)
        };
        by_item
            .get(&record.item)
            .or_else(|| by_target.get(&record.edge.target).filter(is_younger))
            .copied()
    };
    stale
        .into_iter()
        .map(|record| (record, successor(record)))
        .collect()
}

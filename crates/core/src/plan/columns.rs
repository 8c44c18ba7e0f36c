//! Which columns an edge carries, and when to ask Fivetran for them again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::diff::{BudgetSlot, Candidate, Diff};
use super::due::DueCheck;
use crate::fivetran::{Column, ColumnList};
use crate::{
    ColumnEdge, Columns, ColumnsAsked, EdgeRecord, Reason, Skip, SourceKey, Transformation, Tries,
    identifier,
};

/// A table's columns share one ledger item, and DynamoDB's items end at 400 KB. This leaves room for as many stale
/// ones, and stays far below Snowflake's 15,000 edges an event.
const MAX_LIST_BYTES: usize = 180_000;

/// A table whose columns are worth reading.
#[derive(Clone, Copy, Debug)]
pub struct ColumnRequest<'a> {
    pub item: &'a SourceKey,
    /// With less room than this in the budget, asking is pointless.
    pub needs_room: usize,
    candidate: usize,
}

/// What the plan is to do with one edge's columns.
pub(super) enum ColumnWork {
    /// The mappings that the ledger remembers stand.
    Keep,
    /// They stand too, unless Fivetran is asked before the plan is made.
    Ask {
        needs_room: usize,
    },
    /// Fivetran was asked in vain.
    Refused,
    Set(Vec<ColumnEdge>),
    /// The list needs this much more budget, so only its mappings that are on record already were kept.
    TooMany {
        lacking: usize,
        still_there: Vec<ColumnEdge>,
    },
}

impl ColumnWork {
    pub fn new(columns: &Columns, record: &EdgeRecord, share: usize, due: &DueCheck) -> Self {
        match columns {
            Columns::Off => Self::Set(Vec::new()),
            Columns::Complete(list) => Self::Set(list.clone()),
            Columns::AtLeast(list) => Self::Set(merged(record.columns.iter().chain(list))),
            Columns::FromFivetran { entry } => room_needed_to_ask(record, entry, share, due)
                .map_or(Self::Keep, |needs_room| Self::Ask { needs_room }),
        }
    }

    pub fn list(&self) -> &[ColumnEdge] {
        if let Self::Set(list) = self {
            list
        } else {
            &[]
        }
    }
}

impl Candidate {
    /// Says how many more column edges of the budget its new list needs.
    pub fn column_growth(&self, may_remove: bool) -> usize {
        let list = self.columns.list();
        // What is on record of an edge that is outside the budget has no place in it.
        if may_remove || list.is_empty() || self.slot >= BudgetSlot::New {
            return list.len().saturating_sub(self.column_share);
        }
        // A dropped mapping keeps its place for as long as it may not be removed.
        let recorded: BTreeSet<_> = self.record.mappings().map(ColumnEdge::ends).collect();
        list.iter()
            .filter(|column| !recorded.contains(&column.ends()))
            .count()
    }

    /// Drops a list that needs more than `room`, so that it takes no memory. A column that is gone must still lose
    /// its mapping.
    fn fit_columns(&mut self, room: &mut usize, may_remove: bool) {
        let growth = self.column_growth(may_remove);
        match room.checked_sub(growth) {
            Some(left) => *room = left,
            None => {
                self.columns = ColumnWork::TooMany {
                    lacking: growth,
                    still_there: self.still_there(),
                }
            }
        }
    }

    fn still_there(&self) -> Vec<ColumnEdge> {
        let is_listed = |column: &&ColumnEdge| self.columns.list().binary_search(column).is_ok();
        self.record
            .columns
            .iter()
            .filter(is_listed)
            .cloned()
            .collect()
    }

    fn fits_one_ledger_item(&self) -> bool {
        let list = self.columns.list();
        let stale = self
            .record
            .mappings()
            .filter(|column| list.binary_search(column).is_err());
        let listed_bytes = stored_bytes(list);
        list.is_empty()
            || (listed_bytes <= MAX_LIST_BYTES
                && listed_bytes + stored_bytes(stale) <= 2 * MAX_LIST_BYTES)
    }
}

impl<'a> Diff<'a> {
    pub fn column_requests(&self) -> Vec<ColumnRequest<'a>> {
        let request = |(place, candidate): (usize, &Candidate)| match candidate.columns {
            ColumnWork::Ask { needs_room } => Some(ColumnRequest {
                item: &self.desired.edges[candidate.index].item,
                needs_room,
                candidate: place,
            }),
            _ => None,
        };
        self.candidates
            .iter()
            .enumerate()
            .filter_map(request)
            .collect()
    }

    /// Takes Fivetran's answer. A column whose entry is unreadable keeps the mapping that it has.
    pub fn columns_listed(&mut self, request: ColumnRequest, columns: ColumnList) {
        let columns = columns.as_loaded_from(&self.desired.service);
        let edge = |column: Column| ColumnEdge {
            source: column.name_at_source,
            target: identifier::quote(&self.desired.casing.stored(&column.name_in_destination))
                .into_owned(),
            how: if column.is_hashed {
                Transformation::Hashed
            } else {
                Transformation::Copied
            },
        };
        let listed: Vec<ColumnEdge> = columns.copied.into_iter().map(edge).collect();
        let unreadable = columns.unreadable;
        if !unreadable.is_empty() {
            let cause = format!("Fivetran's entries for {unreadable:?} are incomplete");
            self.skips
                .push(Reason::ColumnsUnread.of(request.item).because(cause));
        }
        let may_remove = self.may_remove;
        let candidate = &mut self.candidates[request.candidate];
        let remembered = candidate
            .record
            .columns
            .iter()
            .filter(|column| unreadable.contains(&column.source));
        candidate.columns = ColumnWork::Set(merged(remembered.chain(&listed)));
        candidate.fit_columns(&mut self.column_room, may_remove);
    }

    pub fn columns_refused(&mut self, request: ColumnRequest, cause: impl ToString) {
        self.candidates[request.candidate].columns = ColumnWork::Refused;
        self.skips
            .push(Reason::ColumnsUnread.of(request.item).because(cause));
    }

    /// Gives the candidate's record its columns: the whole list, or nothing new of it.
    pub(super) fn settle_columns(
        &self,
        candidate: &mut Candidate,
        room: &mut usize,
        skips: &mut Vec<Skip>,
    ) {
        if !candidate.fits_one_ledger_item() {
            let skip = Reason::ColumnsRejected.of(&candidate.record.edge.target.name);
            skips.push(skip.because("they do not fit one ledger item"));
            candidate.columns = ColumnWork::Set(candidate.still_there());
        }
        candidate.fit_columns(room, self.may_remove);

        let entry = match &self.desired.edges[candidate.index].columns {
            Columns::FromFivetran { entry } => Some(entry),
            _ => None,
        };
        let record = &mut candidate.record;
        let now = self.due.now;
        let (list, lacking) = match std::mem::replace(&mut candidate.columns, ColumnWork::Keep) {
            ColumnWork::Set(list) => (list, 0),
            ColumnWork::TooMany {
                lacking,
                still_there,
            } => {
                skips.push(Reason::ColumnsOverBudget.of(&record.edge.target.name));
                (still_there, lacking)
            }
            ColumnWork::Ask { needs_room } if needs_room > self.column_room => {
                return skips.push(Reason::ColumnsOverBudget.of(&record.edge.target.name));
            }
            ColumnWork::Ask { .. } | ColumnWork::Keep => return,
            ColumnWork::Refused => {
                let earlier = match record.columns_asked {
                    Some(ColumnsAsked::Refused { tries, .. }) => tries.count,
                    _ => 0,
                };
                let tries = Tries::after(earlier, now);
                record.columns_asked = entry
                    .cloned()
                    .map(|entry| ColumnsAsked::Refused { entry, tries });
                return;
            }
        };
        record.set_columns(list);
        record.columns_asked = entry.cloned().map(|entry| ColumnsAsked::Answered {
            entry,
            at: now,
            lacking,
        });
    }
}

/// Sorts mappings. Of two with the same ends, the later one stands.
fn merged<'a>(columns: impl Iterator<Item = &'a ColumnEdge>) -> Vec<ColumnEdge> {
    let by_ends: BTreeMap<_, _> = columns.map(|column| (column.ends(), column)).collect();
    by_ends.into_values().cloned().collect()
}

/// Returns `None` while what the ledger remembers is good.
fn room_needed_to_ask(
    record: &EdgeRecord,
    current: &str,
    share: usize,
    due: &DueCheck,
) -> Option<usize> {
    // A table that has mappings is asked whatever the room, since one of them may be stale.
    let least = usize::from(share == 0);
    match &record.columns_asked {
        Some(ColumnsAsked::Answered { entry, at, lacking }) if entry == current => {
            // A list that did not fit is not read again until there is room for it.
            if *lacking > 0 && share == 0 && !due.is_void(*at) {
                return Some(*lacking);
            }
            let is_due =
                due.has_expired(*at, Duration::MAX) || (record.is_sent() && due.is_due(record));
            if is_due {
                Some(least)
            } else {
                (*lacking > 0).then_some(*lacking)
            }
        }
        Some(ColumnsAsked::Refused { entry, tries }) if entry == current => due
            .has_expired(tries.last, tries.interval())
            .then_some(least),
        _ => Some(least),
    }
}

fn stored_bytes<'a>(columns: impl IntoIterator<Item = &'a ColumnEdge>) -> usize {
    columns
        .into_iter()
        .map(|column| serde_json::to_string(column).map_or(0, |text| text.len() + 1))
        .sum()
}

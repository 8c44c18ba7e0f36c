//! Which columns an edge carries, and when to ask Fivetran for them again.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::time::Duration;

use super::diff::{BudgetSlot, Candidate, Diff};
use super::due::DueCheck;
use crate::fivetran::{Column, ColumnList, ColumnSink, Unread};
use crate::{
    ColumnEdge, Columns, ColumnsAsked, EdgeRecord, Reason, Skip, Transformation, Tries, Usage,
    identifier,
};

/// A table's columns share one ledger item, and DynamoDB's items end at 400 KB. This leaves room for as many stale
/// ones, and stays far below Snowflake's 15,000 edges an event.
const MAX_LIST_BYTES: usize = 180_000;

/// What the plan is to do with one edge's columns.
pub(super) enum ColumnWork {
    /// The mappings that the ledger remembers stand.
    Keep,
    /// They stand too, unless Fivetran is asked before the plan is made. With less room in the budget, that is pointless.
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

/// A table's number is its candidate's place.
impl<Error: Display> ColumnSink<Error> for Diff<'_> {
    fn wants(&self, table: usize) -> bool {
        match self.candidates[table].columns {
            ColumnWork::Ask { needs_room } => needs_room <= self.column_room,
            _ => false,
        }
    }

    /// A column whose entry is unreadable keeps the mapping that it has.
    fn listed(&mut self, table: usize, columns: ColumnList) {
        let candidate = &mut self.candidates[table];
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
            let item = &self.desired.edges[candidate.index].item;
            self.skips
                .push(Reason::ColumnsUnread.of(item).because(cause));
        }
        let remembered = candidate
            .record
            .columns
            .iter()
            .filter(|column| unreadable.contains(&column.source));
        candidate.columns = ColumnWork::Set(merged(remembered.chain(&listed)));
        candidate.fit_columns(&mut self.column_room, self.may_remove);
    }

    fn refused(&mut self, table: usize, error: &Error) {
        let candidate = &mut self.candidates[table];
        candidate.columns = ColumnWork::Refused;
        let item = &self.desired.edges[candidate.index].item;
        self.skips
            .push(Reason::ColumnsUnread.of(item).because(error));
    }
}

impl<'a> Diff<'a> {
    pub fn tables_to_ask(&self) -> Unread<'a> {
        let candidates = self.candidates.iter().enumerate();
        candidates
            .filter(|(_, candidate)| matches!(candidate.columns, ColumnWork::Ask { .. }))
            .map(|(place, candidate)| (place, &self.desired.edges[candidate.index].item))
            .collect()
    }

    /// Works out how many more column edges fit the budgets beside `used`. New tables come before any column.
    pub fn find_column_room(&mut self, used: Usage) {
        let is_new = |candidate: &&Candidate| candidate.slot >= BudgetSlot::New;
        let demand = Usage {
            tables: self.candidates.iter().filter(is_new).count(),
            columns: usize::MAX,
        };
        self.column_room = self.due.policy.grant(used, demand).columns;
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
                skips.push(Reason::ColumnsOverBudget.of(&record.edge.target.name));
                return;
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

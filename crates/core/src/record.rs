//! What the ledger knows of one edge, and the only ways in which that changes.
//!
//! `Intended` is stored before a POST and `Removing` before a DELETE. So wherever a run dies, every edge in
//! Snowflake has a record, and only one that is there can be `Sent`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{ColumnEdge, Digest, Edge, Reason, Skip, SourceKey, TableName};

/// One connection's records, by the key of their edge.
pub type EdgeRecords = BTreeMap<Digest, EdgeRecord>;

/// Snowflake keeps an edge for a year, so no removed edge can outlast a record that is kept this long.
const KEPT_AFTER_REMOVAL: SignedDuration = SignedDuration::from_hours(366 * 24);
const MONTH: SignedDuration = SignedDuration::from_hours(30 * 24);

/// The field names are the ledger's stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EdgeRecord {
    pub edge: Edge,
    pub item: SourceKey,
    pub state: EdgeState,
    /// The edge has been wanted since this time.
    pub since: Timestamp,
    /// The source is named after the connection, because its settings were hidden.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub source_hidden: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<ColumnEdge>,
    /// These mappings are stale and may still be in Snowflake, where they go only with their edge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale_columns: Vec<ColumnEdge>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub columns_asked: Option<ColumnsAsked>,
}

/// `has_resolved` says that Snowflake has accepted the edge before, or its predecessor into the same table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EdgeState {
    /// A POST may be on its way. It follows so many refusals in a row.
    Intended {
        has_resolved: bool,
        refusals: u32,
    },
    Sent(Timestamp),
    /// Snowflake has never known the table, most likely because Fivetran has not created it yet.
    Waiting(Tries),
    /// Snowflake has never known the table, and nothing excuses that.
    Missing(Tries),
    /// Snowflake used to know the table. If it is only hidden from the role, the edge is still there.
    Unresolved(Tries),
    /// Snowflake refused the event for another cause than an unknown table.
    Rejected {
        has_resolved: bool,
        tries: Tries,
        words: String,
    },
    /// A DELETE may be on its way.
    Removing {
        failed_at: Option<Timestamp>,
    },
    /// Snowflake took a DELETE at this time, and still showed the edge.
    StillVisible(Timestamp),
    /// Snowflake took the DELETE. It also does so for a hidden table, and a late POST can undo it, so it is repeated.
    Removed {
        at: Timestamp,
        repeated_at: Timestamp,
    },
}

/// How the last request for a table's columns went, and for which `entry` of the schema config.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnsAsked {
    /// `lacking` is how much more budget the whole list would have needed.
    Answered {
        entry: String,
        at: Timestamp,
        lacking: usize,
    },
    Refused {
        entry: String,
        tries: Tries,
    },
}

/// Counts failures in a row. The next three runs try again, and after that the interval doubles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tries {
    pub count: u32,
    pub last: Timestamp,
}

impl Tries {
    const IMMEDIATE: u32 = 3;
    const FIRST_INTERVAL: Duration = Duration::from_secs(15 * 60);

    pub fn after(earlier: u32, now: Timestamp) -> Self {
        Self {
            count: earlier.saturating_add(1),
            last: now,
        }
    }

    /// Says how long after `last` to try again. The caller caps it at `REFRESH_AFTER`.
    pub fn interval(self) -> Duration {
        match self.count.checked_sub(Self::IMMEDIATE + 1) {
            None => Duration::ZERO,
            Some(doublings) => Self::FIRST_INTERVAL.saturating_mul(2_u32.saturating_pow(doublings)),
        }
    }
}

impl EdgeRecord {
    pub fn intended(item: &SourceKey, edge: &Edge, source_hidden: bool, now: Timestamp) -> Self {
        Self {
            edge: edge.clone(),
            item: item.clone(),
            state: EdgeState::Intended {
                has_resolved: false,
                refusals: 0,
            },
            since: now,
            source_hidden,
            columns: Vec::new(),
            stale_columns: Vec::new(),
            columns_asked: None,
        }
    }

    /// Replaces the columns. The others stay on record as stale, since even a refused edge may get them from a late POST.
    pub fn set_columns(&mut self, columns: Vec<ColumnEdge>) {
        if columns == self.columns {
            return;
        }
        let earlier = std::mem::replace(&mut self.columns, columns);
        self.stale_columns.extend(earlier);
        let current: BTreeSet<_> = self.columns.iter().map(ColumnEdge::ends).collect();
        self.stale_columns
            .retain(|column| !current.contains(&column.ends()));
        self.intend();
    }

    pub fn intend(&mut self) {
        self.state = EdgeState::Intended {
            has_resolved: self.has_resolved(),
            refusals: self.refusals(),
        };
    }

    /// A table that has resolved under its old edge is never taken to be waiting.
    pub(crate) fn succeed(&mut self, predecessor: &Self) {
        if let EdgeState::Intended { has_resolved, .. } = &mut self.state {
            *has_resolved |=
                predecessor.has_resolved() && predecessor.edge.target == self.edge.target;
        }
    }

    pub fn accepted(&mut self, now: Timestamp) {
        self.state = EdgeState::Sent(now);
    }

    /// `rejection` is `None` if Snowflake does not know the table.
    pub fn refused(&mut self, now: Timestamp, rejection: Option<String>) {
        let has_resolved = self.has_resolved();
        let tries = Tries::after(self.refusals(), now);
        self.state = match rejection {
            Some(words) => EdgeState::Rejected {
                has_resolved,
                tries,
                words,
            },
            None if has_resolved => EdgeState::Unresolved(tries),
            None => EdgeState::Missing(tries),
        };
    }

    pub fn begin_removal(&mut self) {
        if !self.is_given_up() {
            self.state = EdgeState::Removing { failed_at: None };
        }
    }

    pub fn removal_failed(&mut self, now: Timestamp) {
        self.state = EdgeState::Removing {
            failed_at: Some(now),
        };
    }

    /// Returns whether an earlier run saw the edge after its DELETE too, which rules out lag.
    pub fn still_visible(&mut self, now: Timestamp) -> bool {
        let earlier = std::mem::replace(&mut self.state, EdgeState::StillVisible(now));
        matches!(earlier, EdgeState::StillVisible(_))
    }

    pub fn removed(&mut self, now: Timestamp) {
        let at = match self.state {
            EdgeState::Removed { at, .. } => at,
            _ => now,
        };
        self.columns_asked = None;
        self.state = EdgeState::Removed {
            at,
            repeated_at: now,
        };
    }

    /// Returns when a removed edge's DELETE was last made, and how long after that the next is due: an hour, a day, a week
    /// and a month after the first, and then monthly.
    pub(crate) fn next_repeat(&self) -> Option<(Timestamp, Duration)> {
        let EdgeState::Removed { at, repeated_at } = self.state else {
            return None;
        };
        let steps = [1, 24, 7 * 24, 30 * 24].map(SignedDuration::from_hours);
        let waits = steps.map(|step| step - repeated_at.duration_since(at));
        let wait = waits.into_iter().find(SignedDuration::is_positive);
        Some((repeated_at, wait.unwrap_or(MONTH).min(MONTH).unsigned_abs()))
    }

    pub fn may_be_forgotten(&self) -> bool {
        match self.state {
            EdgeState::Removed { at, repeated_at } => {
                repeated_at.duration_since(at) >= KEPT_AFTER_REMOVAL
            }
            _ => false,
        }
    }

    /// Says why an edge that Snowflake has refused is not there.
    pub fn refusal(&self) -> Skip {
        match &self.state {
            EdgeState::Rejected { words, .. } => {
                Reason::Rejected.of(&self.edge.target.name).because(words)
            }
            EdgeState::Waiting(_) => Reason::Waiting.of(self.edge.snowflake_end()),
            _ => Skip {
                detail: self.edge.source_in_account().map(source_must_resolve_too),
                ..Reason::Unresolved.of(self.edge.snowflake_end())
            },
        }
    }

    /// Returns `None` unless Snowflake refused the last POST.
    pub fn tries(&self) -> Option<Tries> {
        match self.state {
            EdgeState::Waiting(tries)
            | EdgeState::Missing(tries)
            | EdgeState::Unresolved(tries)
            | EdgeState::Rejected { tries, .. } => Some(tries),
            _ => None,
        }
    }

    fn refusals(&self) -> u32 {
        match self.state {
            EdgeState::Intended { refusals, .. } => refusals,
            _ => self.tries().map_or(0, |tries| tries.count),
        }
    }

    pub(crate) fn removal_failed_at(&self) -> Option<Timestamp> {
        match self.state {
            EdgeState::Removing { failed_at } => failed_at,
            EdgeState::StillVisible(at) => Some(at),
            _ => None,
        }
    }

    pub fn is_sent(&self) -> bool {
        matches!(self.state, EdgeState::Sent(_))
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.state, EdgeState::Waiting(_))
    }

    pub fn is_removed(&self) -> bool {
        matches!(self.state, EdgeState::Removed { .. })
    }

    /// Whether its removal has begun.
    pub fn is_given_up(&self) -> bool {
        matches!(
            self.state,
            EdgeState::Removing { .. } | EdgeState::StillVisible(_) | EdgeState::Removed { .. }
        )
    }

    pub fn has_resolved(&self) -> bool {
        match self.state {
            EdgeState::Intended { has_resolved, .. } | EdgeState::Rejected { has_resolved, .. } => {
                has_resolved
            }
            EdgeState::Sent(_) | EdgeState::Unresolved(_) | EdgeState::StillVisible(_) => true,
            _ => false,
        }
    }

    pub(crate) fn was_never_accepted(&self) -> bool {
        self.tries().is_some() && !self.has_resolved()
    }

    /// An edge whose table does not exist, and one that is removed, take no place in Snowflake.
    pub fn is_in_budget(&self) -> bool {
        !matches!(
            self.state,
            EdgeState::Waiting(_) | EdgeState::Missing(_) | EdgeState::Removed { .. }
        )
    }

    /// Whether the record keeps an edge in Snowflake that another record gives up.
    pub fn holds_edge(&self) -> bool {
        !self.is_given_up() && !self.was_never_accepted()
    }

    /// Lists every mapping that may be in Snowflake.
    pub fn mappings(&self) -> impl Iterator<Item = &ColumnEdge> {
        self.columns.iter().chain(&self.stale_columns)
    }

    pub fn has_mappings_beyond(&self, others: &[ColumnEdge]) -> bool {
        let known: BTreeSet<_> = others.iter().map(ColumnEdge::ends).collect();
        self.mappings()
            .any(|column| !known.contains(&column.ends()))
    }
}

fn source_must_resolve_too(source: TableName) -> String {
    let database = source.database;
    format!("its source is in this account too, so the role must also see the database {database}")
}

//! What the ledger knows of a connection as a whole.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::plan::Summary;
use crate::{Edge, EdgeRecords, Reason, Usage};

/// A stored time that is further ahead than this was written by a wrong clock.
pub(crate) const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_mins(1);

/// The field names are the ledger's stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConnectionState {
    pub name: String,
    /// A run claims its share before it records edges, so this is never less than they need.
    pub usage: Usage,
    /// Its edges' sources are in these namespaces.
    pub namespaces: BTreeSet<String>,
    pub unresolved: usize,
    pub waiting: usize,
    pub held: usize,
    /// How many edges were recorded when a mass removal was first seen. Later additions must not dilute it.
    pub hold_base: Option<usize>,
    pub last_run: Option<LastRun>,
    /// The last run that finished began at this time.
    pub completed_from: Option<Timestamp>,
    /// A re-sync was announced, and no successful sync has followed it yet.
    pub resync_at: Option<Timestamp>,
    /// Whatever was sent before this may have gone with a recreated table.
    pub due_before: Option<Timestamp>,
    pub deleted_at: Option<Timestamp>,
    /// How many of the last run's skips need a person, by their reason.
    pub findings: BTreeMap<Reason, usize>,
    /// Snowflake was last asked at this time about the deselected tables that have no record.
    pub swept_at: Option<Timestamp>,
    /// The owner is gone, and has only removed edges on record.
    pub is_retired: bool,
    /// It is absent for as long as a run holds the lease, so a crash cannot leave a wrong one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastRun {
    pub at: Timestamp,
    pub outcome: String,
}

/// What a webhook says has happened to its connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WebhookKind {
    Synced,
    SyncedHistory,
    Resync,
    Deleted,
}

impl ConnectionState {
    /// `created` is by Fivetran's clock and orders its webhooks. `received` is by AWS's and orders our own work.
    pub fn apply_webhook(&mut self, kind: WebhookKind, created: Timestamp, received: Timestamp) {
        match kind {
            WebhookKind::Resync => self.resync_at = self.resync_at.max(Some(created)),
            WebhookKind::Deleted => self.deleted_at = self.deleted_at.max(Some(created)),
            WebhookKind::Synced | WebhookKind::SyncedHistory => {
                let may_have_recreated_tables =
                    kind == WebhookKind::SyncedHistory || self.resync_at.is_some();
                if may_have_recreated_tables && self.due_before < Some(received) {
                    self.due_before = Some(received);
                    // No earlier run knew that the edges are due, so none has done this message's work.
                    self.completed_from = None;
                }
                // A late delivery of an earlier sync says nothing about what was announced after it.
                self.resync_at.take_if(|at| *at <= created);
                self.deleted_at.take_if(|at| *at < created);
            }
        }
    }

    /// Takes back the times that a machine with a fast clock has stored.
    pub fn distrust_the_future(&mut self, now: Timestamp) {
        self.completed_from.take_if(|start| *start > now);
        if self
            .due_before
            .is_some_and(|at| at.duration_since(now) > CLOCK_TOLERANCE)
        {
            self.due_before = Some(now);
        }
    }

    /// Whether a run has seen all that a message from that time could point to.
    pub fn has_covered(&self, received: Timestamp) -> bool {
        let releases_a_hold = self.deleted_at.is_some() && self.held > 0;
        self.completed_from.is_some_and(|start| received < start) && !releases_a_hold
    }

    pub fn count(&mut self, records: &EdgeRecords) {
        let live = || records.values().filter(|record| !record.is_removed());
        self.usage = Usage::of(records);
        self.waiting = live().filter(|record| record.is_waiting()).count();
        self.unresolved = live().filter(|record| record.tries().is_some()).count() - self.waiting;
        self.namespaces.clear();
        self.add_namespaces(live().map(|record| &record.edge));
    }

    pub fn add_namespaces<'a>(&mut self, edges: impl Iterator<Item = &'a Edge>) {
        let distinct: BTreeSet<&String> = edges.map(|edge| &edge.source.namespace).collect();
        self.namespaces.extend(distinct.into_iter().cloned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn only_a_later_sync_takes_back_a_deletion() {
        let mut state = ConnectionState::default();
        state.apply_webhook(WebhookKind::Deleted, at(10), at(11));
        state.apply_webhook(WebhookKind::Synced, at(5), at(12));
        assert_eq!(state.deleted_at, Some(at(10)));
        state.apply_webhook(WebhookKind::Synced, at(20), at(21));
        assert_eq!(state.deleted_at, None);
    }

    #[test]
    fn times_from_a_fast_clock_cover_no_message_and_do_not_keep_edges_due() {
        let tomorrow = Some(at(86_400));
        let mut state = ConnectionState {
            completed_from: tomorrow,
            due_before: tomorrow,
            ..ConnectionState::default()
        };
        state.distrust_the_future(at(100));
        assert_eq!(
            (state.has_covered(at(99)), state.due_before),
            (false, Some(at(100)))
        );
    }
}

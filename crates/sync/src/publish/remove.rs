//! Removes one stale edge, and decides what becomes of its record.
//!
//! To a role that has lost its grants every table looks dropped: a DELETE succeeds or meets an unknown table, a
//! read-back shows nothing, and the edge stays. So a removal counts only once the role is seen to resolve a table.

use std::cell::Cell;

use fivetran_lineage_core::{ColumnEdge, Columns, DesiredEdge, EdgeRecord, Reason, Skip};
use tokio::sync::OnceCell;

use super::run::Run;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::{Posted, Presence, Removed};

/// After this many removals of unknown tables with none in sight, the rest are not tried.
const MAX_BLIND_REMOVALS: usize = 64;

pub struct Removal {
    /// This is the record as it was before it was marked as `Removing`.
    pub record: EdgeRecord,
    /// Somebody else holds the same edge, with these mappings.
    pub shared: Option<Vec<ColumnEdge>>,
}

pub enum RemovalOutcome {
    Gone,
    /// Snowflake took the DELETE, and the edge still shows.
    StillVisible,
    /// The table is dropped or hidden. The edge is gone if the role turns out to see other tables.
    Unconfirmed,
    /// The edge stays, and the record with it.
    Kept(Skip),
}

pub struct Remover<'a> {
    run: &'a Run<'a>,
    /// These edges should be in Snowflake, and are tried first to see whether the role resolves any table.
    probe_edges: Vec<EdgeRecord>,
    probe_edges_tried: OnceCell<()>,
    blind_removals: Cell<usize>,
    /// A probe got no answer that tells anything. Removals go on, and a later run confirms them.
    has_probe_failed: Cell<bool>,
}

impl<'a> Remover<'a> {
    pub fn new(run: &'a Run<'a>, probe_edges: Vec<EdgeRecord>) -> Self {
        Self {
            run,
            probe_edges,
            probe_edges_tried: OnceCell::new(),
            blind_removals: Cell::new(0),
            has_probe_failed: Cell::new(false),
        }
    }

    pub async fn remove(&self, Removal { record, shared }: &Removal) -> Result<RemovalOutcome> {
        let edge = &record.edge;
        match shared {
            // Mappings go only with their edge. Those that no other holder knows must stay on record until it does.
            Some(theirs) if record.has_mappings_beyond(theirs) => {
                return Ok(RemovalOutcome::Kept(Reason::ColumnsShared.of(edge)));
            }
            Some(_) => return Ok(RemovalOutcome::Gone),
            None => {}
        }
        let is_blind =
            !self.run.has_seen_a_table.get() && self.blind_removals.get() >= MAX_BLIND_REMOVALS;
        if is_blind && !self.run.job.policy.forget_unconfirmed {
            return Ok(RemovalOutcome::Kept(Reason::RemovalUnconfirmed.of(edge)));
        }
        let session = &self.run.session;
        let removal = async {
            let may_be_blind = self.may_be_blind(record).await;
            Ok(match session.remove(edge).await? {
                Removed::Gone if may_be_blind => Removed::Unresolved,
                removed => removed,
            })
        };
        Ok(match session.traffic.removals.attempt(removal).await? {
            Removed::Gone => RemovalOutcome::Gone,
            Removed::StillVisible => RemovalOutcome::StillVisible,
            Removed::Unresolved => {
                self.blind_removals
                    .update(|count| count + usize::from(!self.has_probe_failed.get()));
                RemovalOutcome::Unconfirmed
            }
            Removed::Refused(cause) => {
                RemovalOutcome::Kept(Reason::RemovalRefused.of(edge).because(cause))
            }
        })
    }

    async fn may_be_blind(&self, record: &EdgeRecord) -> bool {
        if self.run.job.policy.forget_unconfirmed || !self.run.touches_a_table(&record.edge) {
            return false;
        }
        let try_probe_edges = async || {
            for probe_edge in &self.probe_edges {
                self.is_out_of_sight(probe_edge).await;
            }
        };
        self.probe_edges_tried.get_or_init(try_probe_edges).await;
        self.is_out_of_sight(record).await
    }

    /// Probes the edge's table, unless the run has already resolved one.
    async fn is_out_of_sight(&self, record: &EdgeRecord) -> bool {
        if self.run.has_seen_a_table.get() {
            return false;
        }
        if self.has_probe_failed.get() {
            return true;
        }
        self.run
            .ok_or_record(&record.edge, self.is_unknown_table(record).await)
            .unwrap_or_else(|| {
                self.has_probe_failed.set(true);
                true
            })
    }

    /// Where a read-back does not show the edge, only a POST can tell. The edge is on record, so that leaves no orphan.
    async fn is_unknown_table(&self, record: &EdgeRecord) -> Result<bool> {
        let Run {
            session, events, ..
        } = self.run;
        let edge = &record.edge;
        if session.presence(edge).await? != Presence::Present {
            let probe = DesiredEdge {
                item: record.item.clone(),
                job: record.item.to_string(),
                edge: edge.clone(),
                columns: Columns::Off,
            };
            let columns = if record.is_sent() {
                record.columns.as_slice()
            } else {
                &[]
            };
            match session.post(edge, &events.of(&probe, columns)).await {
                Ok(Posted::Accepted) => {}
                Ok(Posted::Unresolved) => return Ok(true),
                // Snowflake got past the table, and then met another cause, such as a full account.
                Ok(Posted::Rejected(_)) => return Ok(false),

                Err(error) => return Err(error),
            }
        }
        self.run.note_resolved(edge);
        Ok(false)
    }
}

//! What should be in the graph, according to one read of a connection or an app.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::fivetran::Destination;
use super::source::NameOrigin;
use super::{Casing, ColumnEdge, Edge, Skip};

#[derive(Clone, Debug, Default)]
pub struct DesiredLineage {
    /// People call the connection by this name. It is empty when Fivetran was not asked, or did not say.
    pub name: String,
    /// They are sorted by `item`, which is the order in which budgets admit them and runs send them.
    pub edges: Vec<DesiredEdge>,
    /// The tables that Fivetran shows switched off, sorted, each with the edge that it would have.
    pub deselected: Vec<(SourceKey, Edge)>,
    pub skips: Vec<Skip>,
    pub completeness: Completeness,
    /// The items with these `schema`s were read only in part, so none of them is removed.
    pub partly_read: BTreeSet<String>,
    /// Fivetran has no schema config, so the connection's one table was worked out from its name.
    pub is_implied: bool,
    /// The targets' tables and columns have this casing.
    pub casing: Casing,
    /// The source has a proper name, but the settings that give it are hidden.
    pub source_hidden: bool,
    pub name_origin: NameOrigin,
    /// Fivetran's id for the kind of source, or nothing if no table was mapped.
    pub service: String,
    /// The events' jobs are in this namespace, where it is not the owner's usual one.
    pub job_namespace: Option<String>,
    /// Fivetran has never finished a sync of the connection, so none of its tables need exist.
    pub has_never_synced: bool,
    /// The tables were placed by this, which may have come from the cache.
    pub destination: Option<Destination>,
}

/// What may be concluded from an edge's absence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Completeness {
    /// An edge that is absent is stale.
    #[default]
    Complete,
    /// Something was not understood, so an absent edge may still be true, unless it is switched off or replaced.
    Partial,
    /// The connection answered 404. It is deleted, or only hidden from this API key.
    Gone,
}

#[derive(Clone, Debug, Serialize)]
pub struct DesiredEdge {
    pub item: SourceKey,
    pub job: String,
    pub edge: Edge,
    pub columns: Columns,
}

/// What an edge stands for, whatever its ends are called. For Fivetran, these are the keys of the schema config.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceKey {
    pub schema: String,
    pub table: String,
}

/// Which column mappings an edge should have. Lists are sorted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Columns {
    Off,
    /// Fivetran must be asked, unless the ledger remembers its answer. `entry` is a digest of the table's entry in
    /// the schema config: when that changes, so may the columns.
    FromFivetran {
        entry: String,
    },
    Complete(Vec<ColumnEdge>),
    /// The mappings that the ledger remembers stand beside these.
    AtLeast(Vec<ColumnEdge>),
}

impl DesiredLineage {
    /// Describes a read that ended early, for the reason given.
    pub fn nothing(name: &str, completeness: Completeness, skip: Skip) -> Self {
        Self {
            name: name.to_owned(),
            skips: vec![skip],
            completeness,
            ..Self::default()
        }
    }

    /// Notes that something which might have been an edge was not understood.
    pub fn missed(&mut self, skip: Skip) {
        self.completeness = Completeness::Partial;
        self.skips.push(skip);
    }
}

impl fmt::Display for SourceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.table)
    }
}

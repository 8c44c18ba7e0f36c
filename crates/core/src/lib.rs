//! Every decision that fivetran-lineage makes, as functions from data to data. Nothing here does I/O or reads a clock.
//!
//! [`Mapping`] turns Fivetran's schemas into the edges that should exist, [`plan`] compares those with the ledger's
//! records, and [`event`] writes an edge as OpenLineage. This crate serves the `fivetran-lineage` package alone, and
//! its API may change in any release.

mod account;
mod connection_state;
mod desired;
mod destination;
mod digest;
mod edge;
pub mod event;
pub mod fivetran;
pub mod identifier;
mod mapping;
mod owner;
pub mod plan;
mod record;
pub mod rules;
mod skip;
pub mod source;
mod usage;

pub use account::{Account, AccountError};
pub use connection_state::{ConnectionState, LastRun, WebhookKind};
pub use desired::{Columns, Completeness, DesiredEdge, DesiredLineage, SourceKey};
pub use destination::{Placement, Target};
pub use digest::Digest;
pub use edge::{ColumnEdge, Dataset, Edge, Transformation};
pub use identifier::{Casing, TableName};
pub use mapping::{Mapping, Schemas};
pub use owner::Owner;
pub use record::{ColumnsAsked, EdgeRecord, EdgeRecords, EdgeState, Tries};
pub use rules::{ConnectionRules, Rules};
pub use skip::{Reason, Skip};
pub use usage::Usage;

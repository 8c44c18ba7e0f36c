//! What depends on what, from a source's column to its readers, and the questions that this answers.
//!
//! A [`Loader`] fills one [`Graph`], from the vendors or from a snapshot, as far as a question needs. The questions
//! are plain functions of the graph. This crate serves the `fivetran-lineage` package alone, and its API may change in
//! any release.

// The AWS SDK's futures nest deeply.
#![recursion_limit = "256"]

pub mod check;
pub mod get_lineage;
mod graph;
mod load;
pub mod map;
mod object;
pub mod questions;
pub mod reader_views;
mod redact;
pub mod snapshot;
mod source;
mod trace;
mod uses;

pub use get_lineage::Direction;
pub use graph::{Gap, Graph, Part, Period, Scope};
pub use load::{LoadError, Loader, Monitor, Options, SEE_MASKED};
pub use object::{Link, Node, Object, ObjectId, Read};
pub use source::{Connection, Handling, Listing, SourceColumn, SourceTable, TableStatus};
pub use trace::{Reached, Trace, Via};
pub use uses::{Reader, Uses};

//! Fivetran's webhook and REST API.

mod client;
mod columns;
mod connection;
#[cfg(feature = "cli")]
mod management;
mod schemas;
pub mod signature;
mod source_quota;
pub mod webhook;

pub use client::{Fivetran, Lookup};
pub use columns::{Column, ColumnList, LARGEST_COLUMN_BATCH};
pub use connection::{Connection, Destination};
#[cfg(feature = "cli")]
pub use management::{Delivery, Subscription};
pub use schemas::{Entry, Schema, SyncMode, Table};

//! Fivetran's webhook and REST API.

mod client;
mod columns;
mod connection;
mod schemas;
pub mod signature;
mod source_quota;
pub mod webhook;

pub use client::{Fivetran, Lookup};
pub use columns::{Column, LARGEST_COLUMN_BATCH};
pub use connection::{Connection, Destination};
pub use schemas::{Entry, Schema, SyncMode, Table};

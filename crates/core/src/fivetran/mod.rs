//! What Fivetran sends: its webhooks, and the answers of its REST API.

mod columns;
mod connection;
mod schemas;
pub mod webhook;

pub use columns::{Column, ColumnList, ColumnSink, MAX_COLUMN_BATCH, ManyTables, OneTable, Unread};
pub use connection::{Connection, Destination, lenient};
pub use schemas::{Entry, Schema, SchemaConfig, Table};

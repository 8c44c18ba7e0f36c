//! The client for Fivetran's REST API.

mod client;
mod column_reader;
mod quota;
mod source_quota;
pub mod webhooks;

pub use client::Fivetran;

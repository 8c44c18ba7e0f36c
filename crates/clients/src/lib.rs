//! The settings, a client for each vendor, and a read-only [`Catalog`] of what Fivetran loads where.
//!
//! This crate serves the `fivetran-lineage` package alone, and its API may change in any release.

// The AWS SDK's futures nest deeply.
#![recursion_limit = "256"]

pub mod aws;
pub mod catalog;
pub mod config;
pub mod deadline;
pub mod error;
pub mod fivetran;
pub mod http;
pub mod logging;
pub mod snowflake;
pub mod text_file;

pub use catalog::Catalog;

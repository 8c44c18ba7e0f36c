//! Makes one connection's edges in Snowflake equal the plan, and records them in the ledger. Start with [`publish`].
//!
//! This crate serves the `fivetran-lineage` package alone, and its API may change in any release.

// The AWS SDK's futures nest deeply.
#![recursion_limit = "256"]

pub mod ledger;
pub mod publish;

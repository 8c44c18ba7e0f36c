//! Snowflake streams on Fivetran's tables: whether they still work, and the SQL to consume one rightly.
//!
//! Streams are in Snowflake's own lineage already, so nothing is published for them.

pub mod health;
pub mod listing;
pub mod script;

//! Snowflake streams on Fivetran's tables: whether they still work, and the SQL to consume one rightly.
//!
//! Streams are in Snowflake's own lineage already, so nothing is published for them.

pub mod health;
pub mod listing;
pub mod script;

/// Always in quotes, since a table or column may be called `ORDER`.
fn quoted(stored: &str) -> String {
    format!("\"{}\"", stored.replace('"', "\"\""))
}

fn dotted(parts: &[impl AsRef<str>]) -> String {
    parts.iter().map(|part| quoted(part.as_ref())).collect::<Vec<_>>().join(".")
}

//! What is stale, what is unused, and where a column ends up.

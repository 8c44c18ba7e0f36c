//! `stale`, `unused` and `inventory --downstream`.

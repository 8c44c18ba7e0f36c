//! What depends on what, from a source's column to its readers, and the questions that this answers.

pub mod check;
pub mod get_lineage;
pub mod questions;

//! The questions that people ask, as plain functions of the graph.

pub mod health;

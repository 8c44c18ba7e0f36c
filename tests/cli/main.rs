//! The real command, against the simulator and moto.

mod app;
mod check;
mod company;
mod deployment;
mod doctor;
mod explain;
mod graph;
mod help;
mod impact;
mod impact_variants;
mod inventory;
mod live_check;
mod map;
mod plan;
mod plan_warnings;
mod questions;
mod remove;
mod scenario;
mod settings;
mod setup_secrets;
mod setup_snowflake;
mod setup_webhook;
mod sql_api;
mod streams;
mod sync;
mod verify;

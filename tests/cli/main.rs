//! The real command, against the simulator and moto.

mod app;
mod impact;
mod plan;
mod remove;
mod scenario;
mod settings;
mod sql_api;
mod streams;
mod sync;
mod verify;

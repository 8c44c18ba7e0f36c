//! The real command, against the simulator and moto.

mod plan;
mod remove;
mod scenario;
mod settings;
mod sync;
mod verify;

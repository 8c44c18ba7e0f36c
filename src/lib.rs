//! The AWS Lambda that puts the true source of every Fivetran-loaded table into Snowflake's lineage graph.
//!
//! One binary has two handlers, and `runtime` starts the one that Lambda asks for.
//!
//! - `webhook` takes Fivetran's request: `gateway` decodes it, `signature` verifies it, and a `message` is queued.
//! - `worker` takes that message and publishes the connection's edges. `disposition` says what then becomes of the
//!   message. The worker also runs the `schedule`.
//!
//! Without a queue, the webhook publishes inside the request. Either way the publishing is done by
//! `Publisher::publish` in `crates/sync`, and its report goes to `log` and `metrics`.

// The AWS SDK's futures nest deeply.
#![recursion_limit = "256"]

mod disposition;
mod gateway;
mod log;
mod message;
mod metrics;
mod runtime;
mod schedule;
mod signature;
mod webhook;
mod worker;

#[cfg(feature = "cli")]
pub use fivetran_lineage_cli::main as run_command;
pub use runtime::main as run_lambda;

/// The parser of untrusted requests, for the fuzzers in `fuzz/`. It is no part of the public API.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use gateway::request as parse_request;

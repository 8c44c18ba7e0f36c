//! Puts the true source of every Fivetran-loaded table into Snowflake's lineage graph, and keeps it true.
//!
//! The library exists for its two binaries, and exports only their entry points. Imports run down this list:
//!
//! | Module | Job |
//! |---|---|
//! | `lambda`, `cli` | The handlers; a file per command. Neither imports the other |
//! | `app` | The edges of a Next.js app, from its TypeScript and its SQL |
//! | `publish` | One connection's read → plan → apply |
//! | `streams` | The health of streams on loaded tables; the SQL to consume one |
//! | `config`, `logging` | Settings, read once; log lines |
//! | `fivetran`, `snowflake` | Each vendor's client and vocabulary |
//! | `aws` | Secrets, the queue, the ledger |
//! | `http` | The one place that builds clients and retries |
//! | `deadline`, `fault` | The time a run has; why work failed |
//! | `lineage` | Pure: names, rules, events, the ledger's rules, the plan |

// The AWS SDK's futures nest deeply.
#![recursion_limit = "256"]
// Shared modules have parts that only the command calls. The build with it still finds what is really dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
mod app;
mod aws;
#[cfg(feature = "cli")]
mod cli;
mod config;
mod deadline;
mod fault;
mod fivetran;
mod http;
mod lambda;
mod lineage;
mod logging;
mod publish;
mod snowflake;
#[cfg(feature = "cli")]
mod streams;

#[cfg(feature = "cli")]
pub use cli::main as run_command;
pub use lambda::main as run_lambda;

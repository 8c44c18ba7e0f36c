//! The real Lambda binary, seen from outside: events go in; answers, logs and calls to the stand-ins come out.
//!
//! Secrets Manager, the queue and the ledger are moto's. The simulator's own AWS serves where a test needs its
//! faults, its counts or its speed.

mod answers;
mod aws_limits;
mod budget;
mod columns;
mod columns_budget;
mod columns_reading;
mod deadlines;
mod delivery;
mod errors;
mod events;
mod false_success;
mod full_account;
mod gateways;
mod holds;
mod hostile;
mod ledger_format;
mod ledger_reads;
mod locator;
mod logs;
mod migration;
mod naming;
mod odd_items;
mod one_writer;
mod refresh;
mod removal;
mod rules;
mod scenario;
mod schedule;
mod secrets;
mod settings;
mod sign_in;
mod throttling;
mod unconfirmed;
mod waiting;
mod worker;
mod write_ahead;

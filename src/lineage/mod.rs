//! The pure centre: names, rules, events, the ledger's rules and the plan. Nothing here does I/O or reads a clock.

mod account;
mod digest;
mod edge;
pub mod event;
mod head;
pub mod identifier;
pub mod plan;
mod reading;
mod record;
mod rules;
mod skip;
pub mod source;

pub use account::{Account, AccountError};
pub use digest::Digest;
pub use edge::{ColumnEdge, Dataset, Edge, Transformation};
pub use head::{Head, LastRun, News, Usage};
pub use identifier::{Casing, TableName};
pub use reading::{Columns, Extent, Item, Reading, Wanted};
pub use record::{ColumnsAsked, Record, Records, State, Tries};
pub use rules::{ConnectionRules, Rules};
pub use skip::{Reason, Skip};

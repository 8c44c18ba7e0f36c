//! The client for Snowflake's REST API: signing in, the external lineage endpoint, and SQL.

mod client;
mod delete;
mod key_pair;
mod lineage;
mod read_back;
mod sign_in;
pub mod sql;

pub use client::{Session, Snowflake};
pub use delete::{REMOVAL_CONCURRENCY, Removed, TABLE_TYPES};
pub use lineage::{PATH as LINEAGE_PATH, Posted, UNRESOLVED};
pub use read_back::{PATH as READ_BACK_PATH, Presence};
pub use sign_in::{SignIn, SignInMethod};

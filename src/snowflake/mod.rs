//! Snowflake's REST API: signing in, and the external lineage endpoint.

mod client;
mod key_pair;
mod lineage;
mod read_back;
mod sign_in;

pub use client::{Session, Snowflake};
pub use lineage::{Posted, Removed};
pub use read_back::Presence;
pub use sign_in::{SignIn, SignInMethod};

//! What must hold of each parser, whatever it is given. `make fuzz` runs a target for each function here.
//!
//! The product's pure modules are included by path. So they stay private, and the AWS SDK is not instrumented.

#[allow(dead_code, unused_imports)]
#[path = "../../src/lineage/mod.rs"]
mod lineage;

mod fivetran;
mod requests;
mod settings;

pub use fivetran::{columns, connection, schemas};
pub use requests::{gateway, webhook};
pub use settings::{account, identifier, rules};

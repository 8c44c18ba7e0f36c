//! What must hold of each parser, whatever it is given. `make fuzz` runs a target for each function here.

mod fivetran;
mod requests;
mod schema;
mod settings;

pub use fivetran::{columns, connection, schemas};
pub use requests::{gateway, webhook};
pub use schema::{migration, schema_file};
pub use settings::{account, identifier, rules};

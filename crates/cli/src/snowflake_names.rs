//! Names in Snowflake that people type.

use fivetran_lineage_core::identifier;

use crate::output::text::safe;

/// The default name of the Snowflake user that publishes lineage, and of its role.
pub const PUBLISHER: &str = "FIVETRAN_LINEAGE";

/// Parses a name in Snowflake, as a user types it, into the form that Snowflake stores.
pub fn stored_name(typed: &str) -> std::result::Result<String, String> {
    let name = identifier::fold(typed);
    let is_usable = !name.is_empty() && safe(&name) == name;
    if is_usable {
        Ok(name)
    } else {
        Err("give a name with no control characters".into())
    }
}

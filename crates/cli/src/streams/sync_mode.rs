//! Fivetran's sync modes.

use std::fmt;
use std::str::FromStr;

/// What becomes of a row in the destination when it changes at the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncMode {
    /// A deleted row stays, with `_fivetran_deleted` set.
    SoftDelete,
    /// Each version is a row, from `_fivetran_start` to `_fivetran_end`.
    History,
    /// A deleted row is deleted.
    Live,
}

impl FromStr for SyncMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.to_ascii_lowercase().replace('_', "-");
        let mode = [Self::SoftDelete, Self::History, Self::Live]
            .into_iter()
            .find(|mode| mode.to_string() == name);
        mode.ok_or("give soft-delete, history or live")
    }
}

impl fmt::Display for SyncMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SoftDelete => "soft-delete",
            Self::History => "history",
            Self::Live => "live",
        })
    }
}

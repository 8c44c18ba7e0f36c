//! The graph as a file. Every later release reads format 1, which is one JSON object with sorted keys:
//!
//! | Key | Value |
//! |---|---|
//! | `activity` | By object: its `reads`, each a [`Read`], and `loaded_at` |
//! | `connections` | Each a [`Connection`] |
//! | `format` | 1 |
//! | `gaps` | Each a [`Gap`] |
//! | `history` | The `days` that the reads cover, and `first_record_at`. It is null if they could not be read |
//! | `notes` | Sentences |
//! | `objects` | By id, each an [`Object`] |
//! | `omitted` | The ids of the connections whose tables were not asked for |
//! | `tables` | Each has its `connection`'s id, a [`SourceTable`] as `table`, and its `columns` |
//! | `taken_at` | RFC 3339 |
//!
//! Each entry has a line of its own, and what changes daily is kept in `activity`, so that a diff can be read. A reader
//! depends on no layout, and ignores keys that it does not know. It parses an entry only when a question needs it.

mod read;
#[cfg(test)]
mod tests;
mod write;

use jiff::Timestamp;
pub(crate) use read::Snapshot;
use serde::{Deserialize, Serialize};
pub use write::write;

use crate::Read;
#[cfg(doc)]
use crate::{Connection, Gap, Object, SourceTable};

pub const FORMAT: u64 = 1;
/// A snapshot of 20,000 tables has less than a tenth of this.
pub const MAX_BYTES: u64 = 512 << 20;

#[derive(Serialize, Deserialize)]
struct History {
    days: u32,
    first_record_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Activity {
    #[serde(default, skip_serializing_if = "is_default")]
    loaded_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    reads: Vec<Read>,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

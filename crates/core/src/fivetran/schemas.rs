//! A connection's schema config. Each entry is parsed apart, so that an odd one costs only itself.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::lenient;
use crate::Digest;

/// A table's entry is parsed whole, which takes many times its size in memory.
const MAX_TABLE_ENTRY_BYTES: usize = 2 << 20;
/// Each of a schema's edges holds copies of its two names.
const MAX_SCHEMA_NAME_BYTES: usize = 4 << 10;

/// A schema, table or column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry<T> {
    Enabled(T),
    /// It has what it would be if it were enabled, where Fivetran says enough for that.
    Disabled(Option<T>),
    /// It is gone from the source, though it may still be marked as enabled.
    Deleted,
    /// The text says what is wrong with it.
    Malformed(&'static str),
}

impl<T> Entry<T> {
    pub fn enabled_or_not(&self) -> Option<&T> {
        match self {
            Self::Disabled(disabled) => disabled.as_ref(),
            _ => self.enabled(),
        }
    }

    pub fn enabled(&self) -> Option<&T> {
        match self {
            Self::Enabled(enabled) => Some(enabled),
            _ => None,
        }
    }
}

pub struct Schema {
    pub name_in_destination: String,
    pub tables: BTreeMap<String, Entry<Table>>,
}

pub struct Table {
    pub name_in_destination: String,
    pub has_readable_columns: bool,
    /// Fivetran gives it only if the mode can be switched.
    pub sync_mode: Option<String>,
    /// It changes with anything in the table's entry, the overrides of its columns included.
    pub digest: Digest,
}

/// Entries by their names at the source, not parsed yet.
pub type Unparsed<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Common<'a> {
    #[serde(deserialize_with = "lenient")]
    enabled: Option<bool>,
    #[serde(deserialize_with = "lenient")]
    name_in_destination: String,
    #[serde(borrow)]
    enabled_patch_settings: Option<&'a RawValue>,
    #[serde(borrow)]
    tables: Option<&'a RawValue>,
}

/// Parses what all entries have, and leaves the rest of an enabled one to `finish`.
pub fn entry<'a, T>(
    raw: &'a RawValue,
    finish: impl FnOnce(String, Option<&'a RawValue>) -> Result<T, &'static str>,
) -> Entry<T> {
    // serde would also read a struct from an array.
    let object = Some(raw.get()).filter(|text| text.starts_with('{'));
    let Some(common) = object.and_then(|text| serde_json::from_str::<Common>(text).ok()) else {
        return Entry::Malformed("its entry is not a JSON object");
    };
    let (name, tables) = (common.name_in_destination, common.tables);
    let reason_code = common
        .enabled_patch_settings
        .and_then(|settings| entries(settings)?.remove("reason_code"))
        .and_then(|code| serde_json::from_str::<String>(code.get()).ok());
    match common.enabled {
        _ if reason_code.as_deref() == Some("DELETED") => Entry::Deleted,
        Some(false) if name.trim().is_empty() => Entry::Disabled(None),
        Some(false) => Entry::Disabled(finish(name, tables).ok()),
        Some(true) if name.trim().is_empty() => Entry::Malformed("it has no `name_in_destination`"),
        Some(true) => finish(name, tables).map_or_else(Entry::Malformed, Entry::Enabled),
        None => Entry::Malformed("its `enabled` is neither true nor false"),
    }
}

/// The `data` of the answer.
#[derive(Deserialize)]
pub struct SchemaConfig<'a> {
    #[serde(borrow)]
    schemas: Option<&'a RawValue>,
}

impl SchemaConfig<'_> {
    pub fn parse(&self) -> BTreeMap<String, Entry<Schema>> {
        let schemas = self.schemas.and_then(entries).unwrap_or_default();
        schemas
            .into_iter()
            .map(|(name, raw)| {
                let schema = schema(&name, raw);
                (name, schema)
            })
            .collect()
    }
}

pub fn entries(raw: &RawValue) -> Option<Unparsed<'_>> {
    serde_json::from_str(raw.get()).ok()
}

fn schema(name: &str, raw: &RawValue) -> Entry<Schema> {
    entry(raw, |name_in_destination, tables| {
        if name.len().max(name_in_destination.len()) > MAX_SCHEMA_NAME_BYTES {
            return Err("its name is over 4 KiB");
        }
        let tables = tables.and_then(entries).ok_or("it has no `tables`")?;
        Ok(Schema {
            name_in_destination,
            tables: tables
                .into_iter()
                .map(|(name, raw)| (name, table(raw)))
                .collect(),
        })
    })
}

fn table(raw: &RawValue) -> Entry<Table> {
    entry(raw, |name_in_destination, _| {
        if raw.get().len() > MAX_TABLE_ENTRY_BYTES {
            return Err("its entry in the schema config is over 2 MiB");
        }
        let mut whole: Value =
            serde_json::from_str(raw.get()).map_err(|_| "its entry is nested too deeply")?;
        whole.sort_all_objects();
        let has_readable_columns = whole["supports_columns_config"] != false;
        let sync_mode = whole["sync_mode"].as_str().map(str::to_owned);
        Ok(Table {
            name_in_destination,
            has_readable_columns,
            sync_mode,
            digest: Digest::of([whole.to_string()]),
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_entry_over_its_limit_costs_only_itself() {
        let table = |padding| json!({"enabled": true, "name_in_destination": "t", "x": "x".repeat(padding)});
        let tables = json!({"wide": table(MAX_TABLE_ENTRY_BYTES - 100), "huge": table(MAX_TABLE_ENTRY_BYTES)});
        let long_name = "s".repeat(MAX_SCHEMA_NAME_BYTES + 1);
        let text = json!({"schemas": {
            "usual": {"enabled": true, "name_in_destination": "s", "tables": tables},
            "long": {"enabled": true, "name_in_destination": long_name, "tables": {}},
        }})
        .to_string();
        let schemas = serde_json::from_str::<SchemaConfig>(&text).unwrap().parse();
        let tables = &schemas["usual"].enabled().unwrap().tables;
        assert!(tables["wide"].enabled().is_some());
        assert!(matches!(tables["huge"], Entry::Malformed(cause) if cause.contains("2 MiB")));
        assert!(matches!(schemas["long"], Entry::Malformed(cause) if cause.contains("4 KiB")));
    }
}

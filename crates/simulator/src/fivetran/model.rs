//! What a Fivetran account holds, and its JSON.
//!
//! Each `patch` is a JSON merge patch over that item's JSON: null removes a key, anything else replaces it.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{GROUP, LOADER, Schema, Status, Table};
use crate::text;

/// A group and its destination, which share an id.
#[derive(Clone, Debug)]
pub struct Group {
    pub id: String,
    pub name: String,
    /// The destination's kind. With none, the group has no destination.
    pub service: Option<String>,
    pub config: Value,
}

impl Group {
    pub fn snowflake(id: &str, host: &str, database: &str) -> Self {
        let config = json!({
            "host": host, "port": "443", "database": database,
            "user": LOADER, "role": "FIVETRAN_LOADER", "password": "******",
        });
        Self {
            id: id.into(),
            name: format!("{id}_warehouse"),
            service: Some("snowflake".into()),
            config,
        }
    }

    pub fn named(self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }
}

#[derive(Clone, Debug)]
pub struct Connection {
    pub id: String,
    pub service: String,
    /// The API calls it `schema`.
    pub name: String,
    pub group_id: String,
    pub paused: bool,
    pub source_naming: bool,
    pub setup_state: String,
    /// In ISO 8601. With none, the connection has never synced.
    pub succeeded_at: Option<String>,
    pub status: Status,
    /// `ALLOW_ALL`, `ALLOW_COLUMNS` or `BLOCK_ALL`.
    pub schema_change_handling: String,
    pub config: Value,
    /// The keys are the source's names. With none, the answer is `NotFound_SchemaConfig`.
    pub schemas: Option<BTreeMap<String, Schema>>,
    /// Served as the `data` of `/schemas`, in place of `schemas`.
    pub raw_schemas: Option<Value>,
    pub patch: Option<Value>,
}

impl Connection {
    /// Makes one in the default group, with no settings and no schema config.
    pub fn new(id: &str, service: &str, name: &str) -> Self {
        Self {
            id: id.into(),
            service: service.into(),
            name: name.into(),
            group_id: GROUP.into(),
            paused: false,
            source_naming: false,
            setup_state: "connected".into(),
            succeeded_at: Some("2026-01-05T08:00:00.000Z".into()),
            status: Status::default(),
            schema_change_handling: "ALLOW_ALL".into(),
            config: json!({}),
            schemas: None,
            raw_schemas: None,
            patch: None,
        }
    }

    pub fn postgres(id: &str, name: &str, host: &str, database: &str) -> Self {
        Self::new(id, "postgres", name).config(
            json!({"host": host, "port": 5432, "database": database, "user": "replicator", "password": "******"}),
        )
    }

    pub fn config(self, config: Value) -> Self {
        Self { config, ..self }
    }

    pub fn never_synced(self) -> Self {
        Self {
            succeeded_at: None,
            ..self
        }
    }

    pub fn schema_change_handling(self, handling: &str) -> Self {
        Self {
            schema_change_handling: handling.into(),
            ..self
        }
    }

    pub fn in_group(self, id: &str) -> Self {
        Self {
            group_id: id.into(),
            ..self
        }
    }

    pub fn table(mut self, schema: &str, table: Table) -> Self {
        self.add_table(schema, table);
        self
    }

    pub fn tables(self, schema: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        names.into_iter().fold(self, |connection, name| {
            connection.table(schema, Table::new(name.as_ref()))
        })
    }

    pub fn add_table(&mut self, schema: &str, table: Table) {
        self.schema_mut(schema)
            .tables
            .insert(table.name.clone(), table);
    }

    pub fn remove_table(&mut self, schema: &str, table: &str) -> Option<Table> {
        self.schema_mut(schema).tables.remove(table)
    }

    /// A new schema lands in `<connection name>_<schema>`, as a database's does.
    pub fn schema_mut(&mut self, schema: &str) -> &mut Schema {
        self.schemas
            .get_or_insert_default()
            .entry(schema.into())
            .or_insert_with(|| Schema {
                destination: destination_name(&format!("{}_{schema}", self.name)),
                enabled: true,
                tables: BTreeMap::new(),
                patch: None,
            })
    }

    pub fn table_mut(&mut self, schema: &str, table: &str) -> &mut Table {
        self.schema_mut(schema)
            .tables
            .get_mut(table)
            .unwrap_or_else(|| panic!("no table {schema}.{table}"))
    }

    pub(super) fn json(&self, config: Option<Value>) -> Value {
        let mut json = json!({
            "id": self.id, "service": self.service, "schema": self.name, "group_id": self.group_id,
            "networking_method": "Directly",
            "destination_schema_names": if self.source_naming { "SOURCE_NAMING" } else { "FIVETRAN_NAMING" },
        });
        self.add_health(&mut json);
        if let Some(config) = config {
            json["config"] = config;
        }
        patched(json, &self.patch)
    }

    pub(super) fn schemas_text(&self) -> Option<String> {
        self.raw_schemas.as_ref().map(Value::to_string).or_else(|| {
            let handling = &self.schema_change_handling;
            let rest = json!({"schema_change_handling": handling, "enable_new_by_default": handling == "ALLOW_ALL"});
            let schemas = self
                .schemas
                .as_ref()?
                .iter()
                .map(|(name, schema)| (name, schema.text()));
            Some(text::with(&rest, "schemas", &text::object(schemas)))
        })
    }
}

/// A convenient default, not Fivetran's rules, which differ by connector.
pub(super) fn destination_name(source: &str) -> String {
    source
        .to_lowercase()
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

pub(super) fn patched(mut json: Value, patch: &Option<Value>) -> Value {
    if let Some(patch) = patch {
        merge(&mut json, patch);
    }
    json
}

fn merge(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (key, value) in patch {
                if value.is_null() {
                    target.remove(key);
                } else {
                    merge(
                        target.entry(key).or_insert(Value::Object(Map::new())),
                        value,
                    );
                }
            }
        }
        (target, _) => *target = patch.clone(),
    }
}

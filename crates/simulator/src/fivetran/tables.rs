//! A connection's schemas, tables and columns, and their JSON.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::model::{destination_name, patched};
use crate::text;

#[derive(Clone, Debug)]
pub struct Schema {
    pub destination: String,
    pub enabled: bool,
    pub tables: BTreeMap<String, Table>,
    pub patch: Option<Value>,
}

impl Schema {
    pub(super) fn text(&self) -> String {
        let rest = json!({"name_in_destination": self.destination, "enabled": self.enabled});
        let tables = self
            .tables
            .iter()
            .map(|(name, table)| (name, table.json().to_string()));
        let whole = text::with(&rest, "tables", &text::object(tables));
        match self.patch {
            Some(_) => patched(whole.parse().expect("JSON"), &self.patch).to_string(),
            None => whole,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    pub destination: String,
    pub enabled: bool,
    /// It is gone from the source. `enabled` may stay true beside it.
    pub deleted: bool,
    pub sync_mode: Option<String>,
    pub supports_columns: bool,
    pub columns: Vec<Column>,
    pub patch: Option<Value>,
}

impl Table {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            destination: destination_name(name),
            enabled: true,
            deleted: false,
            sync_mode: Some("SOFT_DELETE".into()),
            supports_columns: true,
            columns: Vec::new(),
            patch: None,
        }
    }

    pub fn lands_as(self, destination: &str) -> Self {
        Self {
            destination: destination.into(),
            ..self
        }
    }

    pub fn disabled(self) -> Self {
        Self {
            enabled: false,
            ..self
        }
    }

    pub fn deleted(self) -> Self {
        Self {
            deleted: true,
            ..self
        }
    }

    /// The mode is `SOFT_DELETE`, `HISTORY` or `LIVE`.
    pub fn sync_mode(self, mode: &str) -> Self {
        Self {
            sync_mode: Some(mode.into()),
            ..self
        }
    }

    pub fn patch(self, patch: Value) -> Self {
        Self {
            patch: Some(patch),
            ..self
        }
    }

    /// Adds a column of the primary key.
    pub fn key(self, name: &str) -> Self {
        self.column(Column {
            primary_key: true,
            ..Column::new(name)
        })
    }

    pub fn column(mut self, column: Column) -> Self {
        self.columns.push(column);
        self
    }

    pub fn columns(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        names
            .into_iter()
            .fold(self, |table, name| table.column(Column::new(name.as_ref())))
    }

    fn json(&self) -> Value {
        let mut json = json!({
            "name_in_destination": self.destination, "enabled": self.enabled,
            "supports_columns_config": self.supports_columns,
            "enabled_patch_settings": patch_settings(self.deleted.then_some("DELETED")),
        });
        if let Some(mode) = &self.sync_mode {
            json["sync_mode"] = json!(mode);
        }
        // The schema config lists only the columns that someone has changed.
        if self.columns.iter().any(Column::is_overridden) {
            json["columns"] =
                columns_json(self.columns.iter().filter(|column| column.is_overridden()));
        }
        patched(json, &self.patch)
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub destination: String,
    pub enabled: bool,
    pub hashed: bool,
    pub primary_key: bool,
    /// It is gone from the source. `enabled` may stay true beside it.
    pub deleted: bool,
    pub patch: Option<Value>,
}

impl Column {
    pub fn new(name: &str) -> Self {
        let destination = destination_name(name);
        Self {
            name: name.into(),
            destination,
            enabled: true,
            hashed: false,
            primary_key: false,
            deleted: false,
            patch: None,
        }
    }

    pub fn lands_as(self, destination: &str) -> Self {
        Self {
            destination: destination.into(),
            ..self
        }
    }

    pub fn hashed(self) -> Self {
        Self {
            hashed: true,
            ..self
        }
    }

    pub fn disabled(self) -> Self {
        Self {
            enabled: false,
            ..self
        }
    }

    pub fn deleted(self) -> Self {
        Self {
            deleted: true,
            ..self
        }
    }

    fn is_overridden(&self) -> bool {
        self.hashed || !self.enabled
    }

    fn json(&self) -> Value {
        let locked_for =
            (self.deleted.then_some("DELETED")).or(self.primary_key.then_some("SYSTEM_COLUMN"));
        let json = json!({
            "name_in_destination": self.destination, "enabled": self.enabled, "hashed": self.hashed,
            "is_primary_key": self.primary_key,
            "enabled_patch_settings": patch_settings(locked_for),
        });
        patched(json, &self.patch)
    }
}

pub(super) fn columns_json<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Value {
    columns
        .into_iter()
        .map(|column| (column.name.clone(), column.json()))
        .collect()
}

fn patch_settings(locked_for: Option<&str>) -> Value {
    locked_for.map_or(
        json!({"allowed": true}),
        |reason| json!({"allowed": false, "reason_code": reason}),
    )
}

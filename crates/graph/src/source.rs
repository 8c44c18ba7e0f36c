//! Fivetran's half of the graph. A snapshot stores these types, so their JSON is part of its format.

use std::collections::BTreeSet;

use fivetran_lineage_core::{Dataset, SourceKey};
use serde::{Deserialize, Serialize};

use crate::questions::health::Health;
use crate::{Node, ObjectId};

/// A connection that loads this Snowflake account, or may.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Connection {
    pub id: String,
    pub name: String,
    pub service: String,
    pub group_id: String,
    pub health: Health,
    /// `CONNECTOR_ID` or the rules keep it out of lineage. Fivetran loads it all the same.
    pub is_excluded: bool,

    // `Loader::settings` fills these.
    /// The source's database.
    pub database: Option<String>,
    /// The account that Fivetran signs in to the source with.
    pub source_user: Option<String>,
    pub update_method: Option<String>,
    pub publication_name: Option<String>,
    pub replication_slot: Option<String>,

    // `Loader::tables` fills these.
    /// `ALLOW_ALL`, `ALLOW_COLUMNS` or `BLOCK_ALL`.
    pub schema_change_handling: Option<String>,
    /// The source's schemas that are switched off, where no new table is loaded either.
    pub deselected_schemas: BTreeSet<String>,
    /// The schemas that it loads, or has loaded, each as `DATABASE.SCHEMA`.
    pub target_schemas: BTreeSet<String>,
    /// They are sorted by key, and include those that are not loaded.
    #[serde(skip)]
    pub tables: Vec<SourceTable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceTable {
    pub key: SourceKey,
    pub status: TableStatus,
    /// Only a loaded table has a name in lineage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset: Option<Dataset>,
    /// Where it lands, or landed. A loaded table always has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<ObjectId>,
    /// The paid rows of the last 30 days, if the account loads Fivetran's figures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paid_rows: Option<u64>,
    /// They are sorted by name. Unless `listing` is `Complete`, they are only those that the schema config names,
    /// which include every blocked and every hashed one.
    #[serde(skip)]
    pub columns: Vec<SourceColumn>,
    pub listing: Listing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableStatus {
    Loaded,
    /// The table or its schema is switched off in Fivetran.
    Deselected,
    DeletedAtSource,
    /// Fivetran's entry makes no sense, so the table may be loaded. There is a gap for it.
    Unreadable,
}

/// How much is known of a source table's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Listing {
    NotAsked,
    /// Fivetran has no list of columns for this table. It is a gap only for a question about a column.
    NotOffered,
    /// There is a gap for the table.
    Failed,
    Complete,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceColumn {
    pub name: String,
    /// The name as Snowflake stores it. A blocked or unreadable column has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(default, skip_serializing_if = "crate::snapshot::is_default")]
    pub handling: Handling,
    #[serde(default, skip_serializing_if = "crate::snapshot::is_default")]
    pub is_key: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Handling {
    #[default]
    Copied,
    Hashed,
    Blocked,
    /// Fivetran's entry for the column is incomplete.
    Unreadable,
}

impl Connection {
    pub fn table(&self, key: &SourceKey) -> Option<&SourceTable> {
        let place = self.tables.binary_search_by(|table| table.key.cmp(key));
        Some(&self.tables[place.ok()?])
    }

    /// A connection is called after its schema, after the prefix of its schemas, or `schema.table`.
    pub fn may_have_named(&self, schema: &str) -> bool {
        let prefix = self.name.split('.').next().unwrap_or_default();
        let schema = schema.to_uppercase();
        let rest = schema.strip_prefix(&prefix.to_uppercase());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    }

    /// Returns each loaded table with its landing table.
    pub fn loaded_tables(&self) -> impl Iterator<Item = (&SourceTable, &ObjectId)> {
        (self.tables.iter()).filter_map(|table| Some((table, table.landing()?)))
    }
}

impl SourceTable {
    /// Nothing is known of it yet.
    pub fn new(key: SourceKey) -> Self {
        Self {
            key,
            status: TableStatus::Unreadable,
            dataset: None,
            target: None,
            paid_rows: None,
            columns: Vec::new(),
            listing: Listing::NotAsked,
        }
    }

    /// Returns the landing table, while Fivetran loads it.
    pub fn landing(&self) -> Option<&ObjectId> {
        (self.target.as_ref()).filter(|_| self.status == TableStatus::Loaded)
    }

    /// Returns the column in Snowflake that one of the table's columns is loaded into.
    pub fn landing_column(&self, column: &SourceColumn) -> Option<Node> {
        Some(Node::column(self.landing()?, column.target.as_ref()?))
    }
}

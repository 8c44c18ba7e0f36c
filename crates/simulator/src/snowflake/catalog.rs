//! An account's tables, views and streams, and who may see them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use super::{Node, ObjectName, PublicKey, State, name};

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub is_view: bool,
    /// Each column's stored name and its type.
    pub columns: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct Stream {
    pub source: ObjectName,
    /// The tables under the source, if that is a view.
    pub base_tables: Vec<ObjectName>,
    /// `DEFAULT`, `APPEND_ONLY` or `INSERT_ONLY`.
    pub mode: String,
    pub stale: bool,
    pub stale_after: Option<SystemTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    None,
    References,
    Select,
}

#[derive(Clone, Debug)]
pub struct Role {
    pub ingest_lineage: bool,
    pub delete_lineage: bool,
    pub view_lineage: bool,
    pub resolve_all: bool,
    pub create_database: bool,
    /// CREATE ROLE, CREATE USER and MANAGE GRANTS.
    pub manage_access: bool,
    /// The databases and schemas that it may use. `None` allows all.
    pub usage: Option<BTreeSet<Vec<String>>>,
    /// Its access to every object that `objects` does not name.
    pub access: Access,
    pub objects: BTreeMap<ObjectName, Access>,
    /// Whether it has future grants on the schemas and tables of every database.
    pub future_grants: bool,
    /// The schemas, each with its database, in which it has a future grant on tables.
    pub future_grants_in_schemas: BTreeSet<[String; 2]>,
}

/// A user that SQL has created. It signs in by key pair, and only to the lineage endpoints.
#[derive(Clone, Debug)]
pub struct User {
    pub keys: Vec<PublicKey>,
    pub default_role: String,
    pub roles: BTreeSet<String>,
}

/// Every privilege that the product's manual asks for.
impl Default for Role {
    fn default() -> Self {
        Self {
            ingest_lineage: true,
            delete_lineage: true,
            view_lineage: true,
            resolve_all: false,
            create_database: false,
            manage_access: false,
            usage: None,
            access: Access::Select,
            objects: BTreeMap::new(),
            future_grants: true,
            future_grants_in_schemas: BTreeSet::new(),
        }
    }
}

impl Role {
    pub(super) fn access_to(&self, name: &ObjectName) -> Access {
        let path = [name.database.clone(), name.schema.clone()];
        match &self.usage {
            Some(usage) if !usage.contains(&path[..1]) || !usage.contains(&path[..]) => {
                Access::None
            }
            _ => self.objects.get(name).copied().unwrap_or(self.access),
        }
    }
}

/// Names are written as in SQL: `raw.shop.orders`, `RAW.SHOP."Order Lines"`.
impl State {
    /// Creates a table, or sets an existing one's columns. A column is `name` or `name TYPE`.
    pub fn create_table(&mut self, name: &str, columns: &[&str]) {
        self.create(name, false, columns);
    }

    pub fn create_view(&mut self, name: &str, columns: &[&str]) {
        self.create(name, true, columns);
    }

    fn create(&mut self, name: &str, is_view: bool, columns: &[&str]) {
        let name = ObjectName::parse(name);
        self.missing.remove(&name);
        self.tables.insert(
            name,
            Table {
                is_view,
                columns: columns.iter().map(|sql| column(sql)).collect(),
            },
        );
    }

    /// Marks it missing, breaks the edges into it and makes its streams stale.
    pub fn drop_table(&mut self, name: &str) {
        self.recreate_table(name);
        let name = ObjectName::parse(name);
        self.tables.remove(&name);
        self.missing.insert(name);
    }

    /// As `CREATE OR REPLACE`: it exists afterwards, but the edges into it are broken and its streams stale.
    pub fn recreate_table(&mut self, name: &str) {
        let name = ObjectName::parse(name);
        if self.missing.remove(&name) && !self.every_table_exists {
            self.tables.insert(name.clone(), Table::default());
        }
        for stream in self.streams.values_mut() {
            stream.stale |= stream.source == name || stream.base_tables.contains(&name);
        }
        let node = Node::Table(name);
        self.native.break_at(&node);
        for (edge, places) in self.external.break_at(&node) {
            *self.broken.entry(edge).or_default() += places;
            self.broken_places += places;
        }
    }

    /// Takes every privilege on a table or a stream from the default role.
    pub fn hide_table(&mut self, name: &str) {
        self.role_mut()
            .objects
            .insert(ObjectName::parse(name), Access::None);
    }

    /// The user's default role.
    pub fn role_mut(&mut self) -> &mut Role {
        self.roles.entry(self.default_role.clone()).or_default()
    }

    /// A standard stream with fourteen days left.
    pub fn create_stream(&mut self, name: &str, source: &str) -> &mut Stream {
        let stream = Stream {
            source: ObjectName::parse(source),
            base_tables: Vec::new(),
            mode: "DEFAULT".into(),
            stale: false,
            stale_after: Some(SystemTime::now() + Duration::from_secs(14 * 86_400)),
        };
        self.streams
            .entry(ObjectName::parse(name))
            .insert_entry(stream)
            .into_mut()
    }

    /// An edge that Snowflake recorded itself, with its (source, target) column edges.
    pub fn add_native_edge(&mut self, source: &str, target: &str, columns: &[(&str, &str)]) {
        let columns = columns
            .iter()
            .map(|(source, target)| (column(source).0, column(target).0))
            .collect();
        self.native.add(
            Node::table(source),
            Node::table(target),
            None,
            columns,
            false,
        );
    }

    pub fn exists(&self, name: &ObjectName) -> bool {
        self.tables.contains_key(name) || (self.every_table_exists && !self.missing.contains(name))
    }

    /// A table that is not in `tables` has every column.
    pub(super) fn has_column(&self, name: &ObjectName, column: &str) -> bool {
        self.tables
            .get(name)
            .is_none_or(|table| table.columns.iter().any(|(name, _)| name == column))
    }

    pub(super) fn is_view(&self, name: &ObjectName) -> bool {
        self.tables.get(name).is_some_and(|table| table.is_view)
    }

    /// Whether `SHOW` and `DESCRIBE` show the object.
    pub(super) fn is_visible(&self, role: &Role, name: &ObjectName) -> bool {
        self.exists(name) && role.access_to(name) != Access::None
    }

    pub(super) fn may_view_lineage(&self, role: &Role, name: &ObjectName) -> bool {
        self.is_visible(role, name) || (role.resolve_all && self.exists(name))
    }

    pub(super) fn may_ingest(&self, role: &Role, name: &ObjectName) -> bool {
        let access = role.access_to(name);
        let privileged = access == Access::Select
            || (access == Access::References && self.variant.references_suffices)
            || (role.resolve_all && self.variant.resolve_all_suffices);
        privileged && self.exists(name)
    }
}

pub(super) fn column(sql: &str) -> (String, String) {
    let (name, kind) = name::read_quoted(sql).unwrap_or_else(|| {
        let (name, kind) = sql.split_once(' ').unwrap_or((sql, ""));
        (name.to_ascii_uppercase(), kind)
    });
    (
        name,
        if kind.is_empty() {
            "VARCHAR(256)"
        } else {
            kind.trim()
        }
        .into(),
    )
}

//! Maps Fivetran's schemas to edges: one from each selected source table to its table in Snowflake.

use std::collections::BTreeMap;

use crate::account::locator_in;
use crate::fivetran::{Connection, Entry, Schema, Table};
use crate::rules::Text;
use crate::source::{Family, Overrides, Source};
use crate::{
    Account, Columns, Completeness, ConnectionRules, DesiredEdge, DesiredLineage, Digest, Edge,
    Reason, Rules, SourceKey, TableName, Target, identifier,
};

/// The settings that decide which edges exist and what their ends are called.
pub struct Mapping<'a> {
    pub account: &'a Account,
    /// Snowflake is asked for its locator only if a host needs it, and may refuse.
    pub own_locator: Option<String>,
    pub rules: &'a Rules,
    /// From `SOURCE_DB_HOST`.
    pub source_namespace: Option<&'a str>,
    /// From `SOURCE_DB_NAME`.
    pub source_database: Option<&'a str>,
    /// From `SNOWFLAKE_DATABASE`, as Snowflake stores it.
    pub target_database: Option<&'a str>,
    pub column_lineage: bool,
}

/// What Fivetran answers when asked for a connection's schema config.
pub enum Schemas {
    /// The keys are the schemas' names at the source.
    Listed(BTreeMap<String, Entry<Schema>>),
    /// Fivetran says that the connection has no schema config.
    None,
    /// Fivetran refuses the request for another reason.
    Unavailable,
}

impl Mapping<'_> {
    pub fn edges(
        &self,
        connection: &Connection,
        target: &Target,
        schemas: Schemas,
    ) -> DesiredLineage {
        let is_implied = !matches!(&schemas, Schemas::Listed(listed) if !listed.is_empty());
        let Some(schemas) = listed_or_implied(connection, schemas) else {
            let skip = Reason::NoSchemaConfig.of(&connection.name);
            return DesiredLineage::nothing(&connection.name, Completeness::Partial, skip);
        };
        let rules = self.rules.of_connection(&connection.id, &connection.name);
        let overrides = self.overrides(connection, &rules);
        let source = Source::new(connection, overrides)
            .with_servers(self.rules)
            .with_tables(table_names(&schemas));
        let wants_columns = |item: &SourceKey| match &rules.columns {
            Some(rule) => rule.covers(&item.schema, &item.table),
            None => self.column_lineage,
        };
        let ruled_casing = self.rules.casing_of_group(&connection.group_id);
        let mut desired = DesiredLineage {
            name: connection.name.clone(),
            casing: ruled_casing.unwrap_or(connection.casing()),
            source_hidden: source.is_hidden(),
            is_implied,
            has_never_synced: connection.succeeded_at.is_none(),
            name_origin: source.origin.clone(),
            service: connection.service.clone(),
            // A connection's name is unique only in its group.
            job_namespace: Some(format!("fivetran://{}", connection.group_id)),
            ..DesiredLineage::default()
        };
        if target.is_assumed {
            desired
                .skips
                .push(Reason::AccountAssumed.of(&connection.group_id));
        }
        if is_empty_read(&schemas) {
            desired.missed(Reason::EmptyRead.of(&connection.name));
        }

        for (schema_name, schema_entry) in &schemas {
            let is_admitted = self.rules.admits_schema(&rules, schema_name);
            let is_schema_selected = select(&mut desired, schema_entry, is_admitted, schema_name);
            let Some(schema) = schema_entry.enabled_or_not() else {
                continue;
            };
            for (table_name, entry) in &schema.tables {
                let item = SourceKey {
                    schema: schema_name.clone(),
                    table: table_name.clone(),
                };
                let is_selected = is_schema_selected && {
                    let is_admitted = self.rules.admits_table(&rules, schema_name, table_name);
                    select(&mut desired, entry, is_admitted, &item)
                };
                let is_loaded = schema_entry.enabled().is_some() && entry.enabled().is_some();
                // The rules exclude it, so it is neither wanted nor deselected.
                if is_loaded && !is_selected {
                    continue;
                }
                let Some(table) = entry.enabled_or_not() else {
                    continue;
                };
                let edge = Edge {
                    source: source.dataset(&item),
                    target: self.account.dataset(&TableName {
                        database: target.database.clone(),
                        schema: desired.casing.stored(&schema.name_in_destination),
                        table: desired.casing.stored(&table.name_in_destination),
                    }),
                };
                if !is_loaded {
                    desired.deselected.push((item, edge));
                    continue;
                }
                let job = format!(
                    "{}_{}_{}",
                    connection.name, schema.name_in_destination, table.name_in_destination
                );
                desired.edges.push(DesiredEdge {
                    job: job.to_lowercase(),
                    edge,
                    columns: match wants_columns(&item) {
                        true if is_implied => Columns::AtLeast(Vec::new()),
                        true if table.has_readable_columns => Columns::FromFivetran {
                            entry: table.digest.to_string(),
                        },
                        _ => Columns::Off,
                    },
                    item,
                });
            }
        }
        desired
    }

    /// Returns the database that the connection reads, as Snowflake stores it, if its source is our own account.
    /// The role must then see that database too. `connection` must have its config, which lists leave out.
    pub fn own_source_database(&self, connection: &Connection) -> Option<String> {
        let rules = self.rules.of_connection(&connection.id, &connection.name);
        let overrides = self.overrides(connection, &rules);
        let is_ours = overrides.namespace == Some(self.account.namespace());
        let database = overrides.database.or(connection.config.text("database"))?;
        (is_ours && self.has_snowflake_names(connection)).then(|| identifier::fold(&database))
    }

    /// Whether the connection's sources get the names of Snowflake's tables. A list's entry is enough to tell.
    pub fn has_snowflake_names(&self, connection: &Connection) -> bool {
        Family::of(&connection.service) == Some(Family::Snowflake)
    }

    /// Whether it takes `own_locator` to tell if the connection's source is our own account.
    pub fn needs_locator(&self, connection: &Connection) -> bool {
        self.has_snowflake_names(connection)
            && connection
                .host("host")
                .is_some_and(|host| locator_in(&host).is_some())
    }

    fn overrides(&self, connection: &Connection, rules: &ConnectionRules) -> Overrides {
        let ruled = |text: &Option<Text>| text.as_ref().map(|text| text.0.clone());
        let mut overrides = Overrides {
            namespace: self
                .source_namespace
                .map(str::to_owned)
                .or(ruled(&rules.namespace)),
            database: self
                .source_database
                .map(str::to_owned)
                .or(ruled(&rules.database)),
            dataset_type: ruled(&rules.dataset_type),
        };
        let host = overrides.namespace.clone().or(connection.host("host"));
        let is_ours = |host: String| self.is_our_host(&host) == Some(true);
        if self.has_snowflake_names(connection) && host.is_some_and(is_ours) {
            // The source is a real table, which Snowflake finds only under the account's own name and with no type.
            overrides.namespace = Some(self.account.namespace());
            overrides.dataset_type = None;
        }
        overrides
    }
}

/// A connection that loads just one table may have no schema config. It gets the one that it would have.
fn listed_or_implied(
    connection: &Connection,
    schemas: Schemas,
) -> Option<BTreeMap<String, Entry<Schema>>> {
    let (schema, table) = match (schemas, connection.sole_table()) {
        // For any other service, an empty list is more likely a bad read.
        (Schemas::Listed(listed), Some(sole))
            if listed.is_empty() && connection.always_loads_one_table() =>
        {
            sole
        }
        (Schemas::Listed(listed), _) => return Some(listed),
        (Schemas::None, Some(sole)) => sole,
        (Schemas::None | Schemas::Unavailable, _) => return None,
    };
    let entry = Table {
        name_in_destination: table.into(),
        has_readable_columns: false,
        sync_mode: None,
        digest: Digest([0; 16]),
    };
    let tables = [(table.into(), Entry::Enabled(entry))].into();
    let implied = Schema {
        name_in_destination: schema.into(),
        tables,
    };
    Some([(schema.into(), Entry::Enabled(implied))].into())
}

fn table_names(schemas: &BTreeMap<String, Entry<Schema>>) -> impl Iterator<Item = &str> {
    let enabled = schemas.values().filter_map(Entry::enabled);
    enabled.flat_map(|schema| schema.tables.keys().map(String::as_str))
}

/// A config in which no enabled schema lists a table is more likely a bad read than the truth.
fn is_empty_read(schemas: &BTreeMap<String, Entry<Schema>>) -> bool {
    let enabled = || schemas.values().filter_map(Entry::enabled);
    let are_all_off = !schemas.is_empty() && enabled().next().is_none();
    !are_all_off && enabled().all(|schema| schema.tables.is_empty())
}

/// Whether a schema or table should have edges. For one that should not, it notes why.
fn select<T>(
    desired: &mut DesiredLineage,
    entry: &Entry<T>,
    is_admitted: bool,
    subject: &impl ToString,
) -> bool {
    let skip = |reason: Reason| reason.of(subject.to_string());
    match entry {
        Entry::Disabled(_) => desired.skips.push(skip(Reason::Disabled)),
        Entry::Deleted => desired.skips.push(skip(Reason::DeletedAtSource)),
        _ if !is_admitted => desired.skips.push(skip(Reason::Excluded)),
        Entry::Malformed(cause) => desired.missed(skip(Reason::Unreadable).because(cause)),
        Entry::Enabled(_) => return true,
    }
    false
}

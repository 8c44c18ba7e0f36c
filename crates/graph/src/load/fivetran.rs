//! Connections, their settings and their tables.

use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_clients::fivetran::Fivetran;
use fivetran_lineage_core::fivetran;
use fivetran_lineage_core::identifier::quote;
use fivetran_lineage_core::source::Family;
use fivetran_lineage_core::{
    Casing, Columns, DesiredLineage, Placement, Reason, Schemas, Skip, SourceKey, TableName,
};
use serde_json::Value;

use super::live::{Live, Step};
use crate::questions::health::Health;
use crate::{
    Connection, Graph, Handling, Listing, Part, Scope, SourceColumn, SourceTable, TableStatus,
};

/// One connection's schema config, both as lineage reads it and as Fivetran sent it. Lineage has no use for what is
/// not loaded, but the questions do.
struct Selection {
    desired: DesiredLineage,
    config: Value,
    database: String,
}

impl Live<'_> {
    pub async fn connections(&mut self, graph: &mut Graph) -> Result<()> {
        if !self.steps_taken.insert(Step::Connections) {
            return Ok(());
        }
        let deadline = self.monitor.deadline();
        let listed = self.catalog.fivetran.connections(&deadline).await?;
        let groups = BTreeSet::from_iter(listed.iter().map(|it| it.group_id.clone()));
        let groups = Vec::from_iter(groups);
        let place = async |group: &String| -> Result<(Placement, Option<String>)> {
            let deadline = self.monitor.deadline();
            let placement = self.catalog.place(group, &deadline).await?;
            let destination = self.catalog.fivetran.destination(group, &deadline).await?;
            Ok((placement, destination.and_then(|it| it.user)))
        };
        let placements = self.each("destinations", &groups, place).await;
        for (group, placement) in groups.into_iter().zip(placements) {
            let target = match placement {
                Ok((Placement::Elsewhere(_), _)) => continue,
                Ok((Placement::Here(target), user)) => {
                    self.loaders.extend(user.map(|user| user.to_uppercase()));
                    Ok(target)
                }
                Ok((Placement::Unknown(cause), _)) => Err(cause.to_owned()),
                Err(error) => Err(error.to_string()),
            };
            self.targets.insert(group, target);
        }
        let is_here = |it: &fivetran::Connection| self.targets.contains_key(&it.group_id);
        for listed in listed.into_iter().filter(is_here) {
            let (name, group) = (Some(&*listed.name), Some(&*listed.group_id));
            graph.connections.push(Connection {
                health: Health::of(&listed, graph.taken_at),
                is_excluded: !self.catalog.settings.serves(&listed.id)
                    || !self.rules.admits_connection(&listed.id, name, group),
                id: listed.id,
                name: listed.name,
                service: listed.service,
                group_id: listed.group_id,
                ..Connection::default()
            });
        }
        (graph.connections).sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
        Ok(())
    }

    pub async fn settings(&mut self, graph: &mut Graph, wanted: &dyn Fn(&Connection) -> bool) {
        let places = self.not_yet(graph, wanted, Step::Settings);
        let fetch = async |(_, id): &(usize, String)| -> Result<fivetran::Connection> {
            let deadline = self.monitor.deadline();
            let found = self.catalog.fivetran.connection(id, &deadline).await?;
            let gone = || ErrorKind::Transient.error(Reason::ConnectionNotFound.advice());
            found.ok_or_else(gone)
        };
        let answers = self.each("connections", &places, fetch).await;
        for ((place, id), answer) in places.into_iter().zip(answers) {
            match answer {
                Ok(mut details) => {
                    let connection = &mut graph.connections[place];
                    connection.database = details.config.text("database");
                    connection.update_method = details.config.text("update_method");
                    connection.publication_name = details.config.text("publication_name");
                    connection.replication_slot = details.config.text("replication_slot");
                    // An application's connector may sign in as a person.
                    let is_database = matches!(
                        Family::of(&connection.service),
                        Some(Family::Postgres | Family::MySql | Family::SqlServer)
                    );
                    connection.source_user = details.config.text("user").filter(|_| is_database);
                    details.id.clone_from(&id);
                    self.details.insert(id, details);
                }
                Err(error) => graph.add_gap(Scope::Connection(id), Part::SourceTables, error),
            }
        }
    }

    pub async fn tables(&mut self, graph: &mut Graph, wanted: &dyn Fn(&Connection) -> bool) {
        self.settings(graph, wanted).await;
        let mut places = self.not_yet(graph, wanted, Step::Tables);
        places.retain(|(_, id)| self.details.contains_key(id));
        let fetch = async |(place, id): &(usize, String)| -> Result<_> {
            let selection = self.selection(&self.details[id]).await?;
            let connection = selection.fill(graph.connections[*place].clone());
            Ok((
                connection,
                selection.desired.casing,
                selection.desired.skips,
            ))
        };
        let answers = self.each("connections", &places, fetch).await;
        for ((place, id), answer) in places.into_iter().zip(answers) {
            match answer {
                Ok((connection, casing, skips)) => {
                    for (scope, reason) in skips.iter().filter_map(|it| gap_of(&connection, it)) {
                        graph.add_gap(scope, Part::SourceTables, reason);
                    }
                    graph.connections[place] = connection;
                    self.casings.insert(id, casing);
                }
                Err(error) => graph.add_gap(Scope::Connection(id), Part::SourceTables, error),
            }
        }
    }

    /// Returns the place and the id of each wanted connection for which the step is new.
    fn not_yet(
        &mut self,
        graph: &Graph,
        wanted: &dyn Fn(&Connection) -> bool,
        step: fn(String) -> Step,
    ) -> Vec<(usize, String)> {
        (graph.connections.iter().enumerate())
            .filter(|(_, it)| wanted(it) && self.steps_taken.insert(step(it.id.clone())))
            .map(|(place, it)| (place, it.id.clone()))
            .collect()
    }

    async fn selection(&self, connection: &fivetran::Connection) -> Result<Selection> {
        let target = match self.targets.get(&connection.group_id) {
            Some(target) => target.as_ref().map_err(String::as_str),
            None => {
                Err("Fivetran gave the connection another `group_id` than in its list; try again")
            }
        };
        let target = target.map_err(|cause| ErrorKind::Config.error(cause))?;
        let deadline = self.monitor.deadline();
        let (schemas, response) = self
            .catalog
            .fivetran
            .schemas(&connection.id, &deadline)
            .await?;
        let config = match schemas {
            Schemas::Listed(_) => Fivetran::data(&response)?,
            Schemas::None | Schemas::Unavailable => Value::Null,
        };
        let mut mapping = self.catalog.settings.mapping()?;
        mapping.own_locator = self.catalog.known_locator().await;
        Ok(Selection {
            desired: mapping.edges(connection, target, schemas),
            config,
            database: target.database.clone(),
        })
    }
}

impl Selection {
    fn fill(&self, mut connection: Connection) -> Connection {
        let casing = self.desired.casing;
        let stored = |entry: &Value| Some(casing.stored(entry["name_in_destination"].as_str()?));
        let mut tables = BTreeMap::new();
        for (schema_name, schema) in entries(&self.config["schemas"]) {
            if schema["enabled"] == false {
                connection.deselected_schemas.insert(schema_name.clone());
            }
            let target_schema = stored(schema).map(|it| schema_id(&self.database, &it));
            connection.target_schemas.extend(target_schema.clone());
            for (table_name, table) in entries(&schema["tables"]) {
                let key = SourceKey {
                    schema: schema_name.clone(),
                    table: table_name.clone(),
                };
                let target = target_schema.as_ref().zip(stored(table));
                let unloaded = SourceTable {
                    status: status_unless_loaded([schema, table]),
                    target: target.map(|(schema, table)| format!("{schema}.{}", quote(&table))),
                    columns: entries(&table["columns"])
                        .filter(|(_, column)| !is_deleted(column))
                        .map(|(name, column)| overridden_column(name, column, casing))
                        .collect(),
                    ..SourceTable::new(key.clone())
                };
                tables.insert(key, unloaded);
            }
        }
        for desired in &self.desired.edges {
            let table = tables.entry(desired.item.clone());
            let table = table.or_insert_with(|| SourceTable::new(desired.item.clone()));
            table.status = TableStatus::Loaded;
            table.dataset = Some(desired.edge.source.clone());
            table.target = Some(desired.edge.target.name.clone());
            if !matches!(desired.columns, Columns::FromFivetran { .. }) {
                table.listing = Listing::NotOffered;
            }
            if let Ok(name) = desired.edge.target.name.parse::<TableName>() {
                let schema = schema_id(&name.database, &name.schema);
                connection.target_schemas.insert(schema);
            }
        }
        let handling = self.config["schema_change_handling"].as_str();
        connection.schema_change_handling = handling.map(String::from);
        connection.tables = tables.into_values().collect();
        connection
    }
}

pub fn schema_id(database: &str, schema: &str) -> String {
    format!("{}.{}", quote(database), quote(schema))
}

/// The entries are sorted by name.
fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    BTreeMap::from_iter(object.as_object().into_iter().flatten()).into_iter()
}

fn is_deleted(entry: &Value) -> bool {
    entry["enabled_patch_settings"]["reason_code"] == "DELETED"
}

fn status_unless_loaded(schema_and_table: [&Value; 2]) -> TableStatus {
    if schema_and_table.into_iter().any(is_deleted) {
        TableStatus::DeletedAtSource
    } else if schema_and_table.iter().any(|it| it["enabled"] == false) {
        TableStatus::Deselected
    } else {
        TableStatus::Unreadable
    }
}

fn overridden_column(name: &str, column: &Value, casing: Casing) -> SourceColumn {
    let target = column["name_in_destination"].as_str();
    let (handling, target) = match (column["enabled"].as_bool(), target) {
        (Some(false), _) => (Handling::Blocked, None),
        (Some(true), Some(_)) if column["hashed"] == true => (Handling::Hashed, target),
        (Some(true), Some(_)) => (Handling::Copied, target),
        _ => (Handling::Unreadable, None),
    };
    SourceColumn {
        name: name.into(),
        target: target.map(|target| casing.stored(target)),
        handling,
        is_key: column["is_primary_key"] == true,
    }
}

/// Returns a gap if the skip means that tables may be loaded which the read did not show.
fn gap_of<'s>(connection: &Connection, skip: &'s Skip) -> Option<(Scope, &'s str)> {
    let id = connection.id.clone();
    match skip.reason {
        // It has loaded nothing yet.
        Reason::NoSchemaConfig if connection.health.last_sync.is_none() => None,
        Reason::NoSchemaConfig => Some((Scope::Connection(id), skip.reason.advice())),
        Reason::EmptyRead => Some((
            Scope::Connection(id),
            "Fivetran lists no tables; check the connection's Schema tab",
        )),
        Reason::Unreadable => {
            let mut keys = connection.tables.iter().map(|table| &table.key);
            let scope = match keys.find(|key| key.to_string() == skip.subject) {
                Some(key) => Scope::SourceTable(id, key.clone()),
                None => Scope::SourceSchema(id, skip.subject.clone()),
            };
            Some((
                scope,
                skip.detail.as_deref().unwrap_or(skip.reason.advice()),
            ))
        }
        _ => None,
    }
}

//! Finds a table by either of its names, in every connection that the key sees.

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::error;
use fivetran_lineage_clients::fivetran::Fivetran;
use fivetran_lineage_core::Schemas;
use fivetran_lineage_core::fivetran::Connection;
use fivetran_lineage_core::{Placement, SourceKey, TableName};
use serde_json::Value;
use tracing::Level;

use crate::connections::title;
use crate::spelling::split_name;
use crate::{CliError, Context, Result, output, spelling};

pub struct FoundTable {
    /// It has its config, which lists leave out.
    pub connection: Connection,
    pub key: SourceKey,
    pub is_selected: bool,
    /// A table that lands in another account has no target here.
    pub target: Option<TableName>,
}

struct ListedTable {
    source: SourceKey,
    /// Their case may differ from Snowflake's.
    destination: SourceKey,
    is_selected: bool,
}

/// Also looks in the connections that the settings leave out, since that may be the explanation.
pub async fn find(
    typed: &str,
    only: Option<&str>,
    catalog: &Catalog,
    context: &Context,
) -> Result<Vec<FoundTable>> {
    let mut connections = catalog.fivetran.connections(&context.deadline()).await?;
    if let Some(only) = only {
        connections.retain(|connection| connection.id == only || same(&connection.name, only));
        if connections.is_empty() {
            return Err(CliError::Failure(format!(
                "no connection that the API key sees has the id or name {only:?}"
            )));
        }
    }
    connections.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
    let list =
        async |connection: &Connection| list_tables(connection, &catalog.fivetran, context).await;
    let listings = context.each_connection(&connections, list).await;

    let parts = split_name(typed);
    let mut found = Vec::new();
    let mut unlisted = Vec::new();
    for (connection, listing) in connections.iter().zip(&listings) {
        let connection_title = title(&connection.id, &connection.name);
        match listing {
            Ok(tables) if tables.is_empty() => unlisted.push(connection_title),
            Ok(tables) => {
                for table in tables.iter().filter(|table| table.may_be(typed, &parts)) {
                    found.extend(confirm(table, &connection.id, &parts, catalog, context).await?);
                }
            }
            Err(error) => output::log_to_stderr(
                Level::WARN,
                &format!("{connection_title} was not searched: {error}"),
            ),
        }
    }
    if !found.is_empty() {
        return Ok(found);
    }
    let names = listings
        .iter()
        .flatten()
        .flatten()
        .map(|table| table.source.table.as_str());
    let table = parts.last().map_or(typed, String::as_str);
    let mut message = match spelling::closest(table, names) {
        Some(closest) => format!("Fivetran lists no table {typed:?}; try `explain {closest}`"),
        None => format!(
            "Fivetran lists no table {typed:?}; a new table appears after its connection's next sync"
        ),
    };
    if !unlisted.is_empty() {
        message += &format!("\nIt lists no tables at all for {}", unlisted.join(", "));
    }
    Err(CliError::Failure(message))
}

/// The mapping drops what is not selected, so the schema config is read here with every name that it has.
async fn list_tables(
    connection: &Connection,
    fivetran: &Fivetran,
    context: &Context,
) -> error::Result<Vec<ListedTable>> {
    let config: Value = match fivetran
        .schemas(&connection.id, &context.deadline())
        .await?
    {
        (Schemas::Listed(_), response) => Fivetran::data(&response)?,
        _ => Value::Null,
    };
    let key = |schema: &str, table: &str| SourceKey {
        schema: schema.into(),
        table: table.into(),
    };
    let mut tables = Vec::new();
    for (schema_name, schema) in config["schemas"].as_object().into_iter().flatten() {
        for (table_name, table) in schema["tables"].as_object().into_iter().flatten() {
            tables.push(ListedTable {
                source: key(schema_name, table_name),
                destination: key(
                    schema["name_in_destination"]
                        .as_str()
                        .unwrap_or(schema_name),
                    table["name_in_destination"].as_str().unwrap_or(table_name),
                ),
                is_selected: schema["enabled"] == true && table["enabled"] == true,
            });
        }
    }
    if let (true, Some((schema, table))) = (tables.is_empty(), connection.sole_table()) {
        tables.push(ListedTable {
            source: key(schema, table),
            destination: key(schema, table),
            is_selected: true,
        });
    }
    Ok(tables)
}

/// Reads the connection's details, and drops a table that is in another database than the one that was typed.
async fn confirm(
    table: &ListedTable,
    id: &str,
    parts: &[String],
    catalog: &Catalog,
    context: &Context,
) -> Result<Option<FoundTable>> {
    let deadline = context.deadline();
    let Some(mut connection) = catalog.fivetran.connection(id, &deadline).await? else {
        return Ok(None);
    };
    connection.id = id.to_owned();
    let rules = &catalog.settings.rules;
    let casing = rules
        .casing_of_group(&connection.group_id)
        .unwrap_or(connection.casing());
    let target = match catalog.place(&connection.group_id, &deadline).await? {
        Placement::Here(target) => Some(TableName {
            database: target.database,
            schema: casing.stored(&table.destination.schema),
            table: casing.stored(&table.destination.table),
        }),
        Placement::Elsewhere(_) | Placement::Unknown(_) => None,
    };
    if let [database, _, _] = parts {
        let is_target = target
            .as_ref()
            .is_none_or(|target| same(&target.database, database));
        let is_source = connection
            .config
            .text("database")
            .is_none_or(|own| same(&own, database))
            || rules
                .of_connection(id, &connection.name)
                .database
                .is_some_and(|ruled| same(&ruled.0, database));
        let is_elsewhere = match (
            ends_with(parts, &table.destination),
            ends_with(parts, &table.source),
        ) {
            (true, false) => !is_target,
            (false, true) => !is_source,
            (true, true) => !is_target && !is_source,
            (false, false) => false,
        };
        if is_elsewhere {
            return Ok(None);
        }
    }
    Ok(Some(FoundTable {
        connection,
        key: table.source.clone(),
        is_selected: table.is_selected,
        target,
    }))
}

impl ListedTable {
    /// A source's names may hold dots, as a Kafka topic's does, so they are also compared whole.
    fn may_be(&self, typed: &str, parts: &[String]) -> bool {
        ends_with(parts, &self.source)
            || ends_with(parts, &self.destination)
            || same(typed, &self.source.table)
            || same(typed, &self.source.to_string())
    }
}

fn ends_with(parts: &[String], key: &SourceKey) -> bool {
    match parts {
        [table] => same(table, &key.table),
        [schema, table] | [_, schema, table] => {
            same(schema, &key.schema) && same(table, &key.table)
        }
        _ => false,
    }
}

fn same(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

//! `streams sql`: print the SQL for a stream and its task. It never calls Snowflake.

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_core::fivetran::{Column, Connection, Entry, Table};
use fivetran_lineage_core::{
    DesiredEdge, DesiredLineage, Schemas, SourceKey, TableName, identifier,
};
use serde::Serialize;
use tracing::Level;

use crate::connections::Named;
use crate::output::text::{safe, sql_comment};
use crate::output::{self, Format};
use crate::snowflake_names::{PUBLISHER, stored_name};
use crate::streams::script::{Pipeline, Statement};
use crate::streams::sync_mode::SyncMode;
use crate::{CliError, Context, Result, Verdict};

/// Print the SQL for a stream and a task that keep a table in step with a loaded one. Nothing is run
#[derive(clap::Args)]
pub struct Arguments {
    /// By id or by name
    connection: String,
    /// As the source calls it, or as Snowflake does
    #[arg(value_name = "SCHEMA.TABLE")]
    table: String,
    /// The table to create and fill. The stream and the task are named after it
    #[arg(long, value_name = "DB.SCHEMA.TABLE")]
    into: TableName,
    /// Append each change to a log, in place of keeping a copy
    #[arg(long)]
    audit: bool,
    /// For a table whose mode Fivetran does not report: soft-delete, history or live [default: soft-delete]
    #[arg(long, value_name = "MODE")]
    sync_mode: Option<SyncMode>,
    /// Give the task no warehouse, even if SNOWFLAKE_WAREHOUSE is set
    #[arg(long)]
    serverless: bool,
    /// The role that runs `streams check`, for the grants that end the script
    #[arg(long, value_name = "NAME", default_value = PUBLISHER, value_parser = stored_name)]
    role: String,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Script {
    source: String,
    target: String,
    sync_mode: String,
    statements: Vec<Statement>,
    grants: Vec<String>,
}

pub async fn run(arguments: Arguments, catalog: &Catalog, context: &Context) -> Result<Verdict> {
    let choice = Named {
        connections: vec![arguments.connection],
    }
    .choose(catalog, None, context)
    .await?;
    let [connection] = choice.connections.as_slice() else {
        return Ok(Verdict::Findings);
    };
    let desired = catalog.lineage(&connection.id, &context.deadline()).await?;
    let DesiredEdge { item, edge, .. } = find(&desired, arguments.table.trim())?;
    let source = edge.target.name.parse().map_err(CliError::Failure)?;
    let target = arguments.into;
    let loads_target = |lineage: &DesiredLineage| {
        let name = target.to_string();
        lineage.edges.iter().any(|it| it.edge.target.name == name)
    };
    if loads_target(&desired) || any_other(&connection.id, loads_target, catalog, context).await? {
        return Err(CliError::Misuse(format!(
            "Fivetran loads {target}; give --into a table of your own"
        )));
    }
    let (table, columns) =
        describe(&connection.id, &desired.service, item, catalog, context).await?;
    let mode = sync_mode(item, table.sync_mode.as_deref(), arguments.sync_mode)?;
    let warehouse = catalog
        .snowflake
        .warehouse
        .as_deref()
        .filter(|_| !arguments.serverless);

    // An identifier has no escapes, so such a name could only be printed as it is.
    let names = columns
        .iter()
        .map(|column| column.name_in_destination.clone());
    let mut names = names
        .chain([edge.target.name.clone(), target.to_string()])
        .chain(warehouse.map(Into::into));
    if let Some(name) = names.find(|name| safe(name) != *name) {
        return Err(CliError::Failure(format!(
            "the name {name:?} holds a control character; rename it"
        )));
    }

    let pipeline = Pipeline {
        source: &source,
        target: &target,
        columns: &columns,
        casing: desired.casing,
        mode,
        is_audit: arguments.audit,
        warehouse,
    };
    let script = Script {
        source: source.to_string(),
        target: target.to_string(),
        sync_mode: mode.to_string(),
        statements: pipeline.script().map_err(CliError::Failure)?,
        grants: pipeline
            .grants(&arguments.role)
            .map_err(CliError::Failure)?,
    };
    arguments.format.print(&script, Script::as_text)?;
    Ok(Verdict::Clean)
}

/// Tests every other connection that the API key sees, those outside `CONNECTOR_ID` too. One that cannot be read
/// does not stop the command, since the script itself fails on a table that it did not create.
async fn any_other(
    own_id: &str,
    test: impl Fn(&DesiredLineage) -> bool,
    catalog: &Catalog,
    context: &Context,
) -> Result<bool> {
    let mut others = catalog.fivetran.connections(&context.deadline()).await?;
    others.retain(|other| other.id != own_id);
    let read = async |other: &Connection| {
        let lineage = catalog.lineage(&other.id, &context.deadline()).await;
        lineage
            .map(|lineage| test(&lineage))
            .unwrap_or_else(|error| {
                let remark = format!(
                    "--into was not compared with the tables of {}: {error}",
                    other.name
                );
                output::log_to_stderr(Level::WARN, &remark);
                false
            })
    };
    Ok(context.each_connection(&others, read).await.contains(&true))
}

/// Finds a table by its exact name at the source, or by its name in Snowflake, or by its source name in any case.
fn find<'a>(desired: &'a DesiredLineage, typed: &str) -> Result<&'a DesiredEdge> {
    let parts = identifier::split(typed).unwrap_or_default();
    let matchers: [&dyn Fn(&DesiredEdge) -> bool; 3] = [
        &|edge| edge.item.to_string() == typed,
        &|edge| {
            parts.len() > 1
                && identifier::split(&edge.edge.target.name).is_ok_and(|own| own.ends_with(&parts))
        },
        &|edge| edge.item.to_string().eq_ignore_ascii_case(typed),
    ];
    for matches in matchers {
        match desired
            .edges
            .iter()
            .filter(|edge| matches(edge))
            .collect::<Vec<_>>()
            .as_slice()
        {
            [] => {}
            [found] => return Ok(found),
            several => {
                let names: Vec<_> = several
                    .iter()
                    .map(|edge| format!("{} ({})", edge.item, edge.edge.target.name))
                    .collect();
                return Err(CliError::Failure(format!(
                    "{typed:?} may mean {}; name one",
                    names.join(" or ")
                )));
            }
        }
    }
    let schema = typed.split_once('.').map_or("", |(schema, _)| schema);
    let own = desired.skips.iter().find(|skip| {
        [typed, schema]
            .iter()
            .any(|name| skip.subject.eq_ignore_ascii_case(name))
    });
    let cause = match own.or(desired.skips.last().filter(|_| desired.edges.is_empty())) {
        Some(skip) => skip.detail.as_deref().unwrap_or(skip.reason.advice()),
        None => "give SCHEMA.TABLE as `plan` lists it",
    };
    Err(CliError::Failure(format!(
        "the connection loads no table {typed:?}: {cause}"
    )))
}

async fn describe(
    connection: &str,
    service: &str,
    item: &SourceKey,
    Catalog { fivetran, .. }: &Catalog,
    context: &Context,
) -> Result<(Table, Vec<Column>)> {
    let deadline = context.deadline();
    let table = if let (Schemas::Listed(mut schemas), _) =
        fivetran.schemas(connection, &deadline).await?
        && let Some(Entry::Enabled(mut schema)) = schemas.remove(&item.schema)
        && let Some(Entry::Enabled(table)) = schema.tables.remove(&item.table)
        && table.has_readable_columns
    {
        table
    } else {
        return Err(CliError::Failure(format!(
            "Fivetran does not list the columns of {item}, so its key is not known; adapt another table's script"
        )));
    };
    let mut list = fivetran
        .columns_of_table(connection, &item.schema, &item.table, &deadline)
        .await?
        .as_loaded_from(service);
    // With part of its key, a MERGE would fold different rows into one.
    if let Some(name) = list.unsynced_keys.first().or(list.unreadable.first()) {
        return Err(CliError::Failure(format!(
            "the column {name:?} of {item} is in the primary key but not synced, or Fivetran's entry for it \
             cannot be read; check the connection's Schema tab"
        )));
    }
    // Without a key of the source's own, Fivetran's keys only stand in for a key that the source lacks.
    if list.copied.iter().any(|column| column.is_primary_key) {
        list.copied.append(&mut list.system_keys);
    }
    Ok((table, list.copied))
}

fn sync_mode(
    item: &SourceKey,
    reported: Option<&str>,
    stated: Option<SyncMode>,
) -> Result<SyncMode> {
    match (reported.map(str::parse::<SyncMode>), stated) {
        (Some(Ok(reported)), Some(stated)) if reported != stated => Err(CliError::Misuse(format!(
            "Fivetran syncs {item} in {reported} mode; leave --sync-mode out"
        ))),
        (Some(Ok(mode)), _) | (_, Some(mode)) => Ok(mode),
        (Some(Err(_)), None) => Err(CliError::Failure(format!(
            "Fivetran syncs {item} in the unknown mode {:?}; give --sync-mode if it acts like a known one",
            reported.unwrap_or_default()
        ))),
        (None, None) => {
            let assumed = format!(
                "Fivetran reports no sync mode for {item}, so soft-delete is assumed; if the table has no \
                 _fivetran_deleted column, give --sync-mode"
            );
            output::log_to_stderr(Level::WARN, &assumed);
            Ok(SyncMode::SoftDelete)
        }
    }
}

impl Script {
    /// The grants are comments, so that the script also runs in an account that lacks the role.
    fn as_text(&self) -> String {
        let mut text = format!(
            "-- For a table in {} mode. It is safe to run again.\n",
            self.sync_mode
        );
        for Statement { comment, sql } in &self.statements {
            text += &format!("\n-- {comment}\n{sql};\n");
        }
        text += "\n-- `streams check` sees the stream only after these grants to the role that runs it:\n";
        text.extend(
            self.grants
                .iter()
                .map(|grant| sql_comment(&format!("  {grant};"))),
        );
        text
    }
}

//! `inventory`: a row for each source column, with where it lands and whether it is hashed or blocked.

use std::collections::BTreeMap;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::error::{self, Error, ErrorKind};
use fivetran_lineage_core::fivetran::ColumnList;
use fivetran_lineage_core::identifier::quote;
use fivetran_lineage_core::{Casing, Edge};
use serde::Serialize;
use tracing::Level;
use wildmatch::WildMatch;

use crate::connections::{Chosen, Named, title};
use crate::output::{self, text};
use crate::source_tables::{self, describe, hides_tables, read_columns};
use crate::{Context, Result, Verdict};

const HEADER: [&str; 7] = [
    "connection",
    "source_namespace",
    "source_table",
    "source_column",
    "target_table",
    "target_column",
    "handling",
];
/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// List each source column, where it lands, and whether it is copied, hashed or blocked
///
/// Asks Fivetran alone, within its source quota and whatever the budgets. Exits 1 if a table could not be read.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    named: Named,
    /// Only the columns of this name, at the source or in Snowflake. Takes * and ?, ignores case, and may be repeated
    #[arg(long = "column", value_name = "PATTERN", value_parser = pattern)]
    patterns: Vec<WildMatch>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

#[derive(Default, Serialize)]
struct Inventory {
    columns: Vec<Row>,
    unread: Vec<Unread>,
    #[serde(skip)]
    patterns: Vec<WildMatch>,
    /// All connections share one quota, so none is asked after this error.
    #[serde(skip)]
    spent_quota: Option<Error>,
}

#[derive(Serialize)]
struct Row {
    connection: String,
    /// A connection's name is unique only in its group.
    connection_id: String,
    source_namespace: String,
    source_table: String,
    source_column: String,
    target_table: String,
    /// A blocked column lands nowhere.
    target_column: Option<String>,
    handling: &'static str,
}

/// The inventory may lack the columns of this table, schema or whole connection.
#[derive(Serialize)]
struct Unread {
    connection: String,
    connection_id: String,
    subject: String,
    reason: String,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let (catalog, choice) = source_tables::open(&arguments.named, context).await?;
    let mut inventory = Inventory {
        patterns: arguments.patterns,
        ..Inventory::default()
    };
    let bar = output::progress_bar("connections", choice.connections.len());
    for connection in bar.wrap_iter(choice.connections.iter()) {
        if let Err(error) = inventory
            .add_connection(connection, &catalog, context)
            .await
        {
            inventory.note_unread(connection, &connection.name, &error.to_string());
        }
    }
    bar.finish_and_clear();

    match arguments.format {
        Format::Table => output::print(&inventory.as_table())?,
        Format::Csv => output::print(&inventory.as_csv())?,
        Format::Json => output::print_json(&inventory)?,
    }
    inventory.log_unread();
    Ok(Verdict::findings_if(
        choice.has_failures || !inventory.unread.is_empty(),
    ))
}

fn pattern(typed: &str) -> std::result::Result<WildMatch, &'static str> {
    match typed.trim() {
        "" => Err("give a column's name, or a pattern such as '*mail*'"),
        pattern => Ok(WildMatch::new_case_insensitive(pattern)),
    }
}

impl Inventory {
    async fn add_connection(
        &mut self,
        connection: &Chosen,
        catalog: &Catalog,
        context: &Context,
    ) -> error::Result<()> {
        if let Some(error) = &self.spent_quota {
            return Err(error.clone());
        }
        let desired = catalog.lineage(&connection.id, &context.deadline()).await?;
        for skip in desired.skips.iter().filter(|skip| hides_tables(skip)) {
            self.note_unread(connection, &skip.subject, describe(skip));
        }
        let tables = Vec::from_iter(&desired.edges);
        let lists = read_columns(
            &catalog.fivetran,
            context,
            &connection.id,
            &desired.service,
            &tables,
        )
        .await;
        let mut errors = lists.values().filter_map(|list| list.as_ref().err());
        self.spent_quota = errors
            .find(|error| matches!(error.kind, ErrorKind::RetryAfter(_)))
            .cloned();
        for table in tables {
            match &lists[&table.item] {
                Ok(list) => {
                    self.add_table(connection, &table.edge, desired.casing, list);
                    if !list.unreadable.is_empty() {
                        let reason = format!(
                            "Fivetran's entries for the columns {:?} are incomplete",
                            list.unreadable
                        );
                        self.note_unread(connection, &table.item.to_string(), &reason);
                    }
                }
                Err(error) => {
                    self.note_unread(connection, &table.item.to_string(), &error.to_string())
                }
            }
        }
        Ok(())
    }

    fn add_table(&mut self, connection: &Chosen, edge: &Edge, casing: Casing, list: &ColumnList) {
        let loaded = list.copied.iter().map(|column| {
            let handling = if column.is_hashed { "hashed" } else { "copied" };
            (
                &column.name_at_source,
                Some(casing.stored(&column.name_in_destination)),
                handling,
            )
        });
        let blocked = list.blocked.iter().map(|name| (name, None, "blocked"));
        let mut columns: Vec<_> = loaded.chain(blocked).collect();
        columns.sort();
        for (source, target, handling) in columns {
            if self.wants(source) || target.as_ref().is_some_and(|target| self.wants(target)) {
                self.columns.push(Row {
                    connection: connection.name.clone(),
                    connection_id: connection.id.clone(),
                    source_namespace: edge.source.namespace.clone(),
                    source_table: edge.source.name.clone(),
                    source_column: source.clone(),
                    target_table: edge.target.name.clone(),
                    target_column: target.map(|target| quote(&target).into_owned()),
                    handling,
                });
            }
        }
    }

    fn wants(&self, column: &str) -> bool {
        self.patterns.is_empty() || self.patterns.iter().any(|pattern| pattern.matches(column))
    }

    fn note_unread(&mut self, connection: &Chosen, subject: &str, reason: &str) {
        self.unread.push(Unread {
            connection: connection.name.clone(),
            connection_id: connection.id.clone(),
            subject: subject.into(),
            reason: reason.into(),
        });
    }

    fn log_unread(&self) {
        let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for unread in &self.unread {
            let connection = title(&unread.connection_id, &unread.connection);
            groups
                .entry((connection, &unread.reason))
                .or_default()
                .push(&unread.subject);
        }
        for ((connection, reason), subjects) in groups {
            let message = format!(
                "{connection}: {reason}\nnot listed: {}",
                subjects.join(", ")
            );
            output::log_to_stderr(Level::ERROR, &message);
        }
    }

    fn as_table(&self) -> String {
        let header = HEADER.map(|name| name.replace('_', " ").to_uppercase());
        let rows = self.columns.iter().map(|row| row.cells().map(String::from));
        text::table(header.each_ref().map(String::as_str), rows)
    }

    fn as_csv(&self) -> String {
        let rows = std::iter::once(HEADER).chain(self.columns.iter().map(Row::cells));
        rows.map(|cells| cells.map(csv_cell).join(",") + "\n")
            .collect()
    }
}

impl Row {
    fn cells(&self) -> [&str; 7] {
        [
            &self.connection,
            &self.source_namespace,
            &self.source_table,
            &self.source_column,
            &self.target_table,
            self.target_column.as_deref().unwrap_or_default(),
            self.handling,
        ]
    }
}

/// A leading apostrophe makes a spreadsheet take the cell for text. A semicolon is quoted as well, because in many
/// locales it ends a cell.
fn csv_cell(name: &str) -> String {
    let mut cell = name
        .split('\n')
        .map(text::safe)
        .collect::<Vec<_>>()
        .join("\n");
    if cell.trim_start().starts_with(FORMULA_SIGNS) {
        cell.insert(0, '\'');
    }
    if cell.contains([',', ';', '"', '\n']) {
        format!("\"{}\"", cell.replace('"', "\"\""))
    } else {
        cell
    }
}

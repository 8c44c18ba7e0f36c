//! `inventory`: a row for each source column, with where it lands and whether it is hashed or blocked.

use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_graph::questions::inventory::{Inventory, Row, Selection};
use fivetran_lineage_graph::{Connection, Graph};
use tracing::Level;
use wildmatch::WildMatch;

use crate::answer::{self, csv_line, word};
use crate::connections::title;
use crate::graph_source::{self, GraphSource};
use crate::output::{self, text};
use crate::{CliError, Context, Result, Verdict};

const HEADER: [&str; 10] = [
    "connection",
    "source_namespace",
    "source_table",
    "source_column",
    "target_table",
    "target_column",
    "handling",
    "target_kind",
    "via",
    "shares",
];
/// The rest of the header comes with `--downstream`.
const LANDING_CELLS: usize = 7;

/// List each source column, where it lands, and whether it is copied, hashed or blocked
///
/// Asks Fivetran within its source quota, whatever the budgets, and Snowflake only for --downstream. Exits 1 if
/// something could not be read.
#[derive(clap::Args)]
pub struct Arguments {
    /// By id or by name [default: all that the rules allow]
    #[arg(value_name = "CONNECTION")]
    connections: Vec<String>,
    /// Only the columns of this name, at the source or where it lands. Takes * and ?, ignores case, and may be repeated
    #[arg(long = "column", value_name = "PATTERN", value_parser = pattern)]
    patterns: Vec<WildMatch>,
    /// Add a row for each table, view and app that a column reaches
    #[arg(long)]
    downstream: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    source: GraphSource,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let mut loader = arguments.source.open(context).await?;
    let (ids, has_failures) = choose(&loader.graph, &arguments.connections);
    let wanted = |connection: &Connection| ids.contains(&connection.id);
    let patterns = &arguments.patterns;
    let wants = |column: &str| patterns.is_empty() || patterns.iter().any(|it| it.matches(column));
    loader.tables(wanted).await;
    loader.source_columns(|it, _| wanted(it)).await?;
    if arguments.downstream {
        loader.usage().await?;
        let starts = Selection::new(&loader.graph, &ids, wants).starts();
        if patterns.is_empty() {
            // A query for every column would be too dear, so some steps stay known only by table.
            let tables = BTreeSet::from_iter(starts.into_iter().map(|node| node.object));
            loader.uses_of_all_columns(&Vec::from_iter(tables)).await?;
        } else {
            loader.uses(&starts).await?;
        }
    }

    let graph = &loader.graph;
    let inventory = Selection::new(graph, &ids, wants).inventory(arguments.downstream);
    let rows = inventory.columns.iter().map(cells);
    match (arguments.format, arguments.downstream) {
        (Format::Json, _) => answer::print_json(graph, &inventory)?,
        (Format::Table, false) => output::print(&as_table::<LANDING_CELLS>(rows))?,
        (Format::Table, true) => output::print(&as_table::<{ HEADER.len() }>(rows))?,
        (Format::Csv, follows) => {
            let width = if follows { HEADER.len() } else { LANDING_CELLS };
            let lines = rows.map(|cells| csv_line(&cells[..width]));
            output::print(&(csv_line(&HEADER[..width]) + &String::from_iter(lines)))?;
        }
    }
    log_unread(&inventory);
    answer::log_basis(graph, &inventory.gaps);
    let is_whole = inventory.unread.is_empty() && inventory.gaps.is_empty();
    Ok(Verdict::findings_if(has_failures || !is_whole))
}

fn pattern(typed: &str) -> std::result::Result<WildMatch, &'static str> {
    match typed.trim() {
        "" => Err("give a column's name, or a pattern such as '*mail*'"),
        pattern => Ok(WildMatch::new_case_insensitive(pattern)),
    }
}

/// Returns the ids in the order typed, and whether a name matched none. The others are still listed.
fn choose(graph: &Graph, typed: &[String]) -> (Vec<String>, bool) {
    if typed.is_empty() {
        let admitted = graph.connections.iter().filter(|it| !it.is_excluded);
        return (admitted.map(|it| it.id.clone()).collect(), false);
    }
    let (mut ids, mut has_failures) = (Vec::new(), false);
    for name in typed.chunks(1) {
        match graph_source::choose(graph, name) {
            Ok(mut found) => {
                found.retain(|id| !ids.contains(id));
                ids.extend(found);
            }
            Err(CliError::Failure(cause) | CliError::Misuse(cause)) => {
                output::log_to_stderr(Level::ERROR, &cause);
                has_failures = true;
            }
        }
    }
    (ids, has_failures)
}

fn cells(row: &Row) -> [String; HEADER.len()] {
    let reach = row.reach.as_ref();
    let shares = reach.iter().flat_map(|it| it.shares).map(String::as_str);
    [
        row.connection.into(),
        row.source_namespace.into(),
        row.source_table.into(),
        row.source_column.into(),
        row.target_table.clone(),
        row.target_column.clone().unwrap_or_default(),
        word(row.handling),
        (reach.and_then(|it| it.target_kind).unwrap_or_default()).into(),
        word(reach.map(|it| it.via)),
        Vec::from_iter(shares).join(" "),
    ]
}

fn as_table<const WIDTH: usize>(rows: impl Iterator<Item = [String; HEADER.len()]>) -> String {
    let header = HEADER.map(|name| name.replace('_', " ").to_uppercase());
    text::table::<WIDTH>(
        std::array::from_fn(|place| header[place].as_str()),
        rows.map(|mut cells| std::array::from_fn(|place| std::mem::take(&mut cells[place]))),
    )
}

fn log_unread(inventory: &Inventory) {
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for unread in &inventory.unread {
        let connection = title(unread.connection_id, unread.connection);
        let subjects = groups.entry((connection, unread.reason)).or_default();
        subjects.push(&unread.subject);
    }
    for ((connection, reason), subjects) in groups {
        let message = format!(
            "{connection}: {reason}; not listed: {}",
            subjects.join(", ")
        );
        output::log_to_stderr(Level::ERROR, &message);
    }
}

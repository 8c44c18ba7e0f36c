//! `unused`: the tables that Fivetran loads and nobody reads.

use fivetran_lineage_graph::Connection;
use fivetran_lineage_graph::questions::unused::{self, TableUse, Unused, paid_in_vain, unused};

use crate::answer::{self, Page, csv_line, grouped, word};
use crate::connections::title;
use crate::graph_source::{self, GraphSource};
use crate::output::text::counted;
use crate::{Context, Result, Verdict, output};

const HEADER: [&str; 6] = [
    "connection",
    "source_table",
    "target_table",
    "verdict",
    "paid_rows",
    "feeds",
];
const ADVICE: &str = "\
Nothing was switched off. To stop loading a table, clear its box on the connection's Schema tab in Fivetran.
Ask its owners first: switching a table on again re-syncs it, which can bill every row.";

/// List the tables that Fivetran loads and nobody reads, the dearest first
///
/// It switches nothing off. Exits 3 if something that could hide a use or a table cannot be read.
#[derive(clap::Args)]
pub struct Arguments {
    /// By id or by name [default: all]
    #[arg(value_name = "CONNECTION")]
    connections: Vec<String>,
    /// List the used tables too
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    source: GraphSource,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Markdown,
    Csv,
    Json,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let mut loader = arguments.source.open(context).await?;
    let ids = graph_source::choose(&loader.graph, &arguments.connections)?;
    let wanted = |connection: &Connection| ids.contains(&connection.id);
    loader.tables(wanted).await;
    loader.usage().await?;
    loader.paid_rows().await;
    let suspects = unused(&loader.graph, wanted).suspects();
    loader.external_dependents(&suspects).await;

    let graph = &loader.graph;
    let mut found = unused(graph, wanted);
    if ids.is_empty() {
        found.gaps.push(answer::NO_CONNECTION.into());
    }
    let is_listed = |table: &TableUse| arguments.all || table.verdict != unused::Verdict::Used;
    match arguments.format {
        Format::Json => {
            found.tables.retain(is_listed);
            answer::print_json(graph, &found)?;
        }
        Format::Csv => {
            let lines = found.tables.iter().filter(|it| is_listed(it)).map(as_csv);
            output::print(&(csv_line(&HEADER) + &String::from_iter(lines)))?;
            answer::log_basis(graph, &found.gaps);
        }
        Format::Table | Format::Markdown => {
            let mut page = Page::new(arguments.format == Format::Markdown, arguments.all);
            write(&mut page, &found);
            page.print(graph, &found.gaps)?;
        }
    }
    Ok(match found.gaps.is_empty() {
        true => Verdict::Clean,
        false => Verdict::Unknown,
    })
}

fn as_csv(table: &TableUse) -> String {
    csv_line(&[
        table.connection,
        &table.source_table,
        table.target_table,
        &word(table.verdict),
        &table.paid_rows.map(|it| it.to_string()).unwrap_or_default(),
        &table.feeds.join(" "),
    ])
}

fn write(page: &mut Page, found: &Unused) {
    use unused::Verdict::{DeadEnd, New, Unknown, Unread, Used};

    for tables in (found.tables).chunk_by(|a, b| a.connection_id == b.connection_id) {
        let is_listed =
            |table: &&TableUse| page.lists_all || !matches!(table.verdict, Used | Unknown);
        let rows = Vec::from_iter(tables.iter().filter(is_listed).map(row));
        if !rows.is_empty() {
            let name = title(tables[0].connection_id, tables[0].connection);
            page.heading(&name, &format!("has {}", share(tables)));
            page.table(["TABLE", "VERDICT", "PAID ROWS", "FEEDS"], rows);
        }
    }
    let count = |verdict| {
        (found.tables.iter())
            .filter(|it| it.verdict == verdict)
            .count()
    };
    let counts = [Unread, DeadEnd, New, Unknown, Used].map(|verdict| (count(verdict), verdict));
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let counts = counts.map(|(count, verdict)| format!("{count} {}", word(verdict)));
    let mut summary = match found.tables.len() {
        0 => "No loaded table was found.".into(),
        all => format!(
            "{}: {}.",
            counted(all, "table"),
            Vec::from_iter(counts).join(", ")
        ),
    };
    let has_unused = count(Unread) + count(DeadEnd) > 0;
    match paid_in_vain(&found.tables) {
        Some(rows) => {
            summary += &format!(
                " The unused ones had {} paid rows in 30 days.",
                grouped(rows)
            )
        }
        None if has_unused => {
            summary += " Paid rows need Fivetran's Platform Connector to load this account."
        }
        None => {}
    }
    if found.never_loaded > 0 {
        let tables = counted(found.never_loaded, "selected table");
        summary += &format!("\nLeft out: {tables} that Fivetran has not made in Snowflake.");
    }
    page.sentence(&summary);
    if has_unused {
        page.sentence(ADVICE);
    }
}

/// As in `2 of 6 tables unused, with 1,000 paid rows`.
fn share(tables: &[TableUse]) -> String {
    let unused = tables.iter().filter(|it| it.verdict.is_unused()).count();
    let paid = paid_in_vain(tables).map(|rows| format!(", with {} paid rows", grouped(rows)));
    let all = counted(tables.len(), "table");
    format!("{unused} of {all} unused{}", paid.unwrap_or_default())
}

fn row(table: &TableUse) -> [String; 4] {
    let feeds = match table.feeds.as_slice() {
        [] => String::new(),
        [only] => only.clone(),
        [first, rest @ ..] => format!("{first} and {} more", rest.len()),
    };
    [
        table.target_table.clone(),
        word(table.verdict),
        table.paid_rows.map(grouped).unwrap_or_default(),
        feeds,
    ]
}

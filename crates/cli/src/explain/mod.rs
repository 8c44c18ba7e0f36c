//! `explain`: why a table has its edge or lacks it, and what to do next.

mod rules;
mod search;
mod state;

use serde::Serialize;
use state::Explanation;

use crate::connections::title;
use crate::output::Format;
use crate::output::text::{BAD, BOLD, GOOD, WARNING, paint, safe};
use crate::{Context, Result, Verdict};

/// Show why a table has its edge or lacks it, and what to do next
///
/// Writes nothing. Exits 1 if something is wrong with the edge; a table that somebody left out on purpose is not.
#[derive(clap::Args)]
pub struct Arguments {
    /// [[DATABASE.]SCHEMA.]TABLE, as the source or Snowflake calls it, in any case
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// Look only in this connection, by id or by name
    #[arg(long)]
    connection: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct ExplainReport {
    tables: Vec<Explanation>,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let previewer = context.previewer().await?;
    let found = search::find(
        &arguments.name,
        arguments.connection.as_deref(),
        &previewer.catalog,
        context,
    )
    .await?;
    let mut tables = Vec::new();
    for table in &found {
        tables.push(state::explain(table, &previewer, context).await?);
    }
    let verdict = Verdict::findings_if(tables.iter().any(|table| !table.ok));
    arguments
        .format
        .print(&ExplainReport { tables }, ExplainReport::as_text)?;
    Ok(verdict)
}

impl ExplainReport {
    fn as_text(&self) -> String {
        self.tables
            .iter()
            .map(as_text)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

fn as_text(table: &Explanation) -> String {
    let source = match &table.source {
        Some(dataset) => dataset.to_string(),
        None => table.table.clone(),
    };
    let rules = if table.rules.is_empty() {
        "none".into()
    } else {
        table.rules.join("; ")
    };
    let style = match (table.ok, table.health.is_healthy()) {
        (true, true) => GOOD,
        (true, false) => WARNING,
        (false, _) => BAD,
    };
    let mut lines = vec![
        ("Connection", safe(title(&table.connection, &table.name))),
        ("Fivetran", safe(&table.fivetran)),
        ("Rules", safe(rules)),
        ("Source", safe(source)),
        (
            "Target",
            safe(table.target.as_deref().unwrap_or("not in this account")),
        ),
        ("Ledger", safe(&table.ledger)),
        ("Snowflake", safe(&table.snowflake)),
        ("Next", paint(style, &table.next)),
    ];
    if !table.health.is_healthy() {
        lines.insert(2, ("Health", safe(&table.health)));
    }
    let lines: String = lines
        .iter()
        .map(|(label, text)| format!("  {label:<12}{text}\n"))
        .collect();
    format!("{}\n{lines}", paint(BOLD, &table.table))
}

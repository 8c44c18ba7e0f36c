//! `check`: whether a change to a source's tables would harm anybody who uses them in Snowflake.

mod files;
mod github;
mod markdown;
mod report;

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use files::Files;
use fivetran_lineage_graph::check::{self, Request};
use fivetran_lineage_schema::{Change, ChangeKind, Subject};
use report::Report;
use tracing::Level;

use crate::graph_source::{self, GraphSource};
use crate::spelling::split_name;
use crate::{CliError, Context, Result, Verdict, output, spelling};

/// Tell whether a change to a source's tables or columns would harm what uses them in Snowflake
///
/// The exit code is 0 if every change is safe or accepted, 1 if one is used or would expose a protected column, 3 if
/// that cannot be told, and 2 for misuse. Needs a snapshot, or both vendors' keys and a Snowflake warehouse.
#[derive(clap::Args)]
pub struct Arguments {
    /// By id or by name. The other connections that read its database are checked too
    connection: String,
    /// Judge these as if they were dropped. Put a part that holds a dot in double quotes
    #[arg(
        value_name = "SCHEMA.TABLE[.COLUMN]",
        value_parser = parse_name,
        required_unless_present_any = ["migration", "before", "after"]
    )]
    names: Vec<Subject>,
    #[command(flatten)]
    files: files::Arguments,
    /// The schema of the tables that the files name without one [default: every schema that has such a table]
    #[arg(long, value_name = "NAME", requires = "files")]
    schema: Option<String>,
    /// Leave out the other connections that read the same database
    #[arg(long)]
    only: bool,
    /// Show the findings of this table or column, but let them pass. May be repeated
    #[arg(long, value_name = "[SCHEMA.]TABLE[.COLUMN]", value_parser = parse_accepted)]
    accept: Vec<Accepted>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also append the report to this file, as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    #[command(flatten)]
    source: GraphSource,
}

#[derive(Clone)]
struct Accepted(Vec<String>);

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    /// For a pull request's comment or a job's summary
    Markdown,
    /// Annotations, which GitHub Actions shows on the files' lines
    Github,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let files = Files::read(&arguments.files)?;
    let mut loader = arguments.source.open(context).await?;
    let chosen = graph_source::choose(&loader.graph, &[arguments.connection])?;
    loader.settings(|it| chosen.contains(&it.id)).await;
    let connection = (loader
        .graph
        .connections
        .iter()
        .find(|it| chosen.contains(&it.id)))
    .ok_or_else(|| {
        CliError::Failure(
            "Fivetran no longer has the connection, or it loads another account".into(),
        )
    })?
    .clone();

    let mut reading = files.changes(&connection, arguments.schema.as_deref())?;
    let named = arguments.names.into_iter().map(|subject| Change {
        file: String::new(),
        line: 0,
        kind: ChangeKind::Named,
        subject: Some(subject),
        accepted: None,
    });
    let request = Request {
        connection: connection.id.clone(),
        only: arguments.only,
        schema: arguments.schema,
        changes: named.chain(reading.changes.drain(..)).collect(),
        accepted: arguments.accept.into_iter().map(|it| it.0).collect(),
        closest: |typed, known| spelling::closest(typed, known.iter().copied()).map(String::from),
    };
    check::load(&mut loader, &request).await?;
    let report = Report::new(
        &loader.graph,
        &connection,
        &request,
        &reading,
        files.left_out,
    );

    match arguments.format {
        Format::Text => output::print(&report.as_text())?,
        Format::Json => output::print_json(&report)?,
        Format::Markdown => output::print(&markdown::write(&report))?,
        Format::Github => output::print(&github::write(&report))?,
    }
    if let Some(path) = &arguments.summary
        && let Err(error) = append(path, &markdown::write(&report))
    {
        // The verdict stands, and the exit code must still give it.
        output::log_to_stderr(
            Level::WARN,
            &format!("cannot write {}: {error}", path.display()),
        );
    }
    Ok(match report.verdict {
        check::Verdict::Safe | check::Verdict::Accepted => Verdict::Clean,
        check::Verdict::Unknown => Verdict::Unknown,
        check::Verdict::Used | check::Verdict::Exposes => Verdict::Findings,
    })
}

fn append(path: &Path, text: &str) -> std::io::Result<()> {
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    writeln!(file, "{text}")
}

fn parse_name(typed: &str) -> std::result::Result<Subject, &'static str> {
    let parts = parts(typed, 2)
        .ok_or("write SCHEMA.TABLE or SCHEMA.TABLE.COLUMN, as Fivetran's Schema tab shows them")?;
    Ok(Subject {
        schemas: parts[..1].to_vec(),
        table: parts.get(1).cloned(),
        column: parts.get(2).cloned(),
        ..Subject::default()
    })
}

fn parse_accepted(typed: &str) -> std::result::Result<Accepted, &'static str> {
    (parts(typed, 1).map(Accepted))
        .ok_or("write the name of a table or a column, as its finding shows it")
}

fn parts(typed: &str, fewest: usize) -> Option<Vec<String>> {
    let parts = split_name(typed);
    ((fewest..=3).contains(&parts.len()) && !parts.iter().any(String::is_empty)).then_some(parts)
}

//! `check`: whether a change to a source's tables would break something downstream.

mod dependents;
mod lookup;
mod report;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fivetran_lineage_core::DesiredEdge;
use fivetran_lineage_core::fivetran::Connection;
use fivetran_lineage_core::source::Family;
use fivetran_lineage_schema::{Change, ChangeKind, Dialect, Scanner, Subject};
use lookup::{Lookup, Source};
use report::{CheckReport, Finding, Judgement};

use crate::connections::Named;
use crate::impact::{Limits, LineageReader};
use crate::source_tables::{self, ColumnLists, read_columns, split_name};
use crate::{CliError, Context, Result, Verdict, output};

/// Tell whether dropping, renaming or retyping a source's tables or columns would break something
///
/// The exit code is 0 if lineage shows no dependent, 1 if something depends on a change, 3 if that cannot be told,
/// and 2 for misuse. Needs a Snowflake warehouse, and writes nothing.
#[derive(clap::Args)]
pub struct Arguments {
    /// By id or by name
    connection: String,
    /// As the source calls it. Put a part that holds a dot in double quotes
    #[arg(value_name = "SCHEMA.TABLE[.COLUMN]", value_parser = parse_name, required_unless_present = "migration")]
    names: Vec<Subject>,
    /// Check what these SQL files drop, rename or retype, in PostgreSQL, MySQL or SQL Server
    #[arg(long, value_name = "FILE", num_args = 1..)]
    migration: Vec<PathBuf>,
    /// The schema that the migrations run in [default: public, dbo, or MySQL's database]
    #[arg(long, value_name = "NAME", requires = "migration")]
    schema: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Markdown,
}

/// A change to check. One from the command line has no file.
struct Request<'a> {
    file: Option<&'a Path>,
    change: Change,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let texts: Vec<String> = arguments
        .migration
        .iter()
        .map(|path| read_file(path))
        .collect::<Result<_>>()?;
    let named = Named {
        connections: vec![arguments.connection.clone()],
    };
    let (catalog, choice) = source_tables::open(&named, context).await?;
    let [chosen] = choice.connections.as_slice() else {
        return Ok(Verdict::Unknown);
    };
    let connection = catalog
        .fivetran
        .connection(&chosen.id, &context.deadline())
        .await?
        .found();
    let connection = connection.ok_or_else(|| {
        CliError::Failure(format!(
            "Fivetran no longer has the connection {}",
            chosen.id
        ))
    })?;

    let mut report = CheckReport::new(chosen);
    let mut requests: Vec<Request> = arguments
        .names
        .iter()
        .cloned()
        .map(Request::named)
        .collect();
    let dialect = dialect_of(&connection);
    if !texts.is_empty() {
        let mut scanner = Scanner::new(dialect.ok_or_else(|| no_dialect(&connection))?);
        for (path, text) in arguments.migration.iter().zip(&texts) {
            let migration = scanner.read(text);
            report.statements += migration.statements;
            report.unclear_statements += migration.unclear_statements;
            requests.extend(migration.changes.into_iter().map(|change| Request {
                file: Some(path),
                change,
            }));
        }
    }

    let desired = catalog.lineage(&chosen.id, &context.deadline()).await?;
    let mut source = Source::new(&desired, &connection, dialect, arguments.schema.clone());
    let tables = tables_with_changed_columns(&source, &requests);
    let columns = read_columns(
        &catalog.fivetran,
        context,
        &chosen.id,
        &desired.service,
        &tables,
    )
    .await;
    let mut reader = LineageReader::new(&catalog.snowflake, context, arguments.limits);
    for request in &requests {
        report.add(check(request, &mut source, &columns, &mut reader).await);
    }
    drop(reader);

    match arguments.format {
        Format::Text => output::print(&report.as_text())?,
        Format::Json => output::print_json(&report)?,
        Format::Markdown => output::print(&report.as_markdown())?,
    }
    Ok(report.verdict.into())
}

/// Returns a finding for each table that the change concerns, which for a whole schema is several.
async fn check(
    request: &Request<'_>,
    source: &mut Source<'_>,
    columns: &ColumnLists,
    reader: &mut LineageReader<'_>,
) -> Vec<Finding> {
    let Change { kind, subject, .. } = &request.change;
    let Some(subject) = subject else {
        return Vec::from_iter(
            request
                .unclear()
                .map(|unclear| request.finding(None, unclear)),
        );
    };
    let tables = match source.tables(subject, *kind) {
        Lookup::Loaded(tables) => tables,
        Lookup::Settled(_) if *kind == ChangeKind::Added => return Vec::new(),
        Lookup::Settled(judgement) => {
            return vec![request.finding(Some(subject.to_string()), judgement)];
        }
    };
    let mut findings = Vec::new();
    for table in tables {
        let judgement = match (&subject.column, request.unclear()) {
            (_, Some(unclear)) => unclear,
            (None, _) => dependents::judge(reader, table, None).await,
            (Some(column), _) if *kind == ChangeKind::Added => {
                source.note_added(table, column);
                continue;
            }
            (Some(column), _) => match &columns[&table.item] {
                Ok(list) => match source.column(table, list, column, subject.is_optional, *kind) {
                    Lookup::Loaded(stored) => dependents::judge(reader, table, Some(&stored)).await,
                    Lookup::Settled(judgement) => judgement,
                },
                Err(error) => dependents::judge_without_columns(reader, table, error).await,
            },
        };
        let column = subject
            .column
            .as_ref()
            .map(|column| format!(".{column}"))
            .unwrap_or_default();
        findings.push(Finding {
            target_table: Some(table.edge.target.name.clone()),
            ..request.finding(Some(format!("{}{column}", table.item)), judgement)
        });
    }
    findings
}

fn tables_with_changed_columns<'a>(
    source: &Source<'a>,
    requests: &[Request],
) -> Vec<&'a DesiredEdge> {
    let mut tables = BTreeMap::new();
    for Request { change, .. } in requests {
        if let Some(subject) = &change.subject
            && subject.column.is_some()
            && change.kind != ChangeKind::Added
            && let Lookup::Loaded(loaded) = source.tables(subject, change.kind)
        {
            tables.extend(loaded.into_iter().map(|table| (&table.item, table)));
        }
    }
    tables.into_values().collect()
}

impl Request<'_> {
    fn named(subject: Subject) -> Self {
        Self {
            file: None,
            change: Change {
                line: 0,
                kind: ChangeKind::Named,
                subject: Some(subject),
            },
        }
    }

    fn unclear(&self) -> Option<Judgement> {
        let ChangeKind::Unclear(cause) = self.change.kind else {
            return None;
        };
        Some(Judgement::unknown(format!(
            "{cause}; check what it changes by name"
        )))
    }

    fn finding(&self, name: Option<String>, judgement: Judgement) -> Finding {
        Finding {
            name,
            change: match self.change.kind {
                ChangeKind::Dropped => Some("dropped"),
                ChangeKind::Renamed => Some("renamed"),
                ChangeKind::Retyped => Some("retyped"),
                ChangeKind::Replaced => Some("replaced"),
                ChangeKind::Named | ChangeKind::Added | ChangeKind::Unclear(_) => None,
            },
            file: self.file.map(|path| path.display().to_string()),
            line: self.file.map(|_| self.change.line),
            target_table: None,
            judgement,
        }
    }
}

fn parse_name(typed: &str) -> std::result::Result<Subject, &'static str> {
    let parts = split_name(typed);
    if !(2..=3).contains(&parts.len()) || parts.iter().any(String::is_empty) {
        return Err(
            "write SCHEMA.TABLE or SCHEMA.TABLE.COLUMN, as Fivetran's Schema tab shows them",
        );
    }
    Ok(Subject {
        schemas: parts[..1].to_vec(),
        table: parts.get(1).cloned(),
        column: parts.get(2).cloned(),
        ..Subject::default()
    })
}

/// SQL Server's tools save scripts as UTF-16, which the decoder knows by its byte-order mark.
fn read_file(path: &Path) -> Result<String> {
    let misuse =
        |cause: String| CliError::Misuse(format!("cannot read {}: {cause}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| misuse(error.to_string()))?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    if has_errors {
        return Err(misuse("it is not UTF-8 text, so save it as UTF-8".into()));
    }
    Ok(text.into_owned())
}

fn dialect_of(connection: &Connection) -> Option<Dialect> {
    match Family::of(&connection.service)? {
        Family::Postgres => Some(Dialect::Postgres),
        Family::MySql => Some(Dialect::MySql),
        Family::SqlServer => Some(Dialect::SqlServer),
        _ => None,
    }
}

fn no_dialect(connection: &Connection) -> CliError {
    CliError::Misuse(format!(
        "--migration reads PostgreSQL, MySQL and SQL Server, but this connection's service is {}; name the tables \
         and columns instead",
        connection.service
    ))
}

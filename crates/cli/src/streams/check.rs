//! `streams check`: find the streams that lose changes, or soon will.

use std::collections::BTreeMap;
use std::time::Duration;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::config::values;
use fivetran_lineage_core::{Reason, TableName};
use jiff::Timestamp;
use serde::Serialize;
use tracing::Level;

use crate::connections::{Chosen, Named, title};
use crate::output::text::{self, BAD, counted, paint, safe};
use crate::output::{self, Format};
use crate::streams::health::{CheckedStream, Checker, ProblemKind};
use crate::streams::{listing, unlisted};
use crate::{Context, Result, Verdict};

/// List the streams on loaded tables and on views over them, and fail if one is stale, nearly so, or append-only
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    named: Named,
    /// Fail for a stream that will be stale within this time
    #[arg(long, value_name = "DURATION", default_value = "48h", value_parser = values::duration)]
    within: Duration,
    /// A stream that is append-only on purpose; may be repeated
    #[arg(long, value_name = "DB.SCHEMA.STREAM")]
    append_only_ok: Vec<TableName>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct StreamsReport {
    streams: Vec<CheckedStream>,
    complete: bool,
    /// Why streams may be missing from the list.
    gaps: Vec<String>,
    /// Set when a grant may be missing, as it may whenever no stream was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'static str>,
}

const MISSING_GRANT: &str = "Snowflake lists only the streams on which the role has a privilege. If one is missing \
    here, grant the role SELECT on it, and USAGE on its database and schema; `setup snowflake --reader --database \
    NAME` prints such grants for a whole database.";

pub async fn run(arguments: Arguments, catalog: &Catalog, context: &Context) -> Result<Verdict> {
    let (loaded, mut gaps) = loaded_tables(&arguments.named, catalog, context).await?;
    let listing = listing::list(&catalog.snowflake.session(&context.deadline())).await?;
    let tables = loaded.iter().filter_map(|name| name.parse().ok());
    let unlisted = unlisted::gaps(tables, &listing, &catalog.snowflake, context).await?;
    let may_lack_grants = !unlisted.is_empty();
    gaps.extend(listing.gaps.into_iter().chain(unlisted));

    let checker = Checker::new(loaded, Timestamp::now(), arguments.within);
    let mut streams: Vec<_> = listing
        .streams
        .values()
        .filter_map(|listed| checker.check(listed))
        .collect();
    for stream in &mut streams {
        if arguments
            .append_only_ok
            .iter()
            .any(|name| name.to_string() == stream.stream)
        {
            stream
                .problems
                .retain(|problem| problem.kind != ProblemKind::AppendOnly);
        }
    }
    let report = StreamsReport {
        hint: (may_lack_grants || streams.is_empty()).then_some(MISSING_GRANT),
        streams,
        complete: gaps.is_empty(),
        gaps,
    };
    arguments.format.print(&report, StreamsReport::as_text)?;
    Ok(Verdict::findings_if(
        !report.complete
            || report
                .streams
                .iter()
                .any(|stream| !stream.problems.is_empty()),
    ))
}

/// Returns the tables' names, and the reasons why there may be more.
async fn loaded_tables(
    named: &Named,
    catalog: &Catalog,
    context: &Context,
) -> Result<(Vec<String>, Vec<String>)> {
    let choice = named.choose(catalog, None, context).await?;
    let mut loaded = Vec::new();
    let mut gaps = Vec::new();
    gaps.extend(
        choice
            .has_failures
            .then(|| "not every connection was found".to_owned()),
    );
    let read =
        async |connection: &Chosen| catalog.lineage(&connection.id, &context.deadline()).await;
    let lineages = context.each_connection(&choice.connections, read).await;
    let mut failures = BTreeMap::<String, Vec<String>>::new();
    for (connection, desired) in choice.connections.iter().zip(lineages) {
        let title = title(&connection.id, &connection.name);
        let desired = match desired {
            Ok(desired) => desired,
            Err(error) => {
                failures.entry(error.to_string()).or_default().push(title);
                continue;
            }
        };
        for skip in &desired.skips {
            let cause = skip.detail.as_deref().unwrap_or(skip.reason.advice());
            let remark = || format!("{title}: {} was not read: {cause}", skip.subject);
            let lists_no_table = matches!(
                skip.reason,
                Reason::NoSchemaConfig | Reason::EmptyRead | Reason::ConnectionNotFound
            );
            if lists_no_table && named.connections.is_empty() {
                // That can last, and then a check of all connections could never pass.
                output::log_to_stderr(Level::WARN, &remark());
            } else if lists_no_table || skip.reason == Reason::Unreadable {
                gaps.push(remark());
            }
        }
        loaded.extend(
            desired
                .edges
                .into_iter()
                .map(|desired| desired.edge.target.name),
        );
    }
    gaps.extend(
        failures
            .iter()
            .map(|(error, titles)| format!("{}: {error}", titles.join(", "))),
    );
    Ok((loaded, gaps))
}

impl StreamsReport {
    fn as_text(&self) -> String {
        let row = |stream: &CheckedStream| {
            let labels: Vec<_> = stream
                .problems
                .iter()
                .map(|problem| problem.kind.label())
                .collect();
            let state = if labels.is_empty() {
                "ok".into()
            } else {
                labels.join(", ")
            };
            [
                stream.stream.clone(),
                stream.source.clone(),
                stream.mode.clone(),
                time_left(stream.seconds_left),
                state,
            ]
        };
        let mut lines = match self.streams.len() {
            0 => String::new(),
            _ => {
                text::table(
                    ["STREAM", "SOURCE", "MODE", "TIME LEFT", "STATE"],
                    self.streams.iter().map(row),
                ) + "\n"
            }
        };
        let mut by_kind: BTreeMap<ProblemKind, String> = BTreeMap::new();
        for stream in &self.streams {
            for problem in &stream.problems {
                let detail = problem
                    .detail
                    .as_ref()
                    .map(|detail| format!(" ({detail})"))
                    .unwrap_or_default();
                *by_kind.entry(problem.kind).or_default() +=
                    &format!("  {}{}\n", safe(&stream.stream), safe(detail));
            }
        }
        for (kind, streams) in by_kind {
            lines += &format!(
                "{} {}\n{streams}\n",
                paint(BAD, format!("{}:", kind.label())),
                kind.remedy()
            );
        }
        for gap in &self.gaps {
            lines += &format!("{} {}\n", paint(BAD, "incomplete:"), safe(gap));
        }
        lines.extend(self.hint.map(|hint| format!("{hint}\n")));
        let troubled = self
            .streams
            .iter()
            .filter(|stream| !stream.problems.is_empty())
            .count();
        let completeness = if self.complete {
            "of those that the role can see"
        } else {
            "and there may be more"
        };
        lines
            + &format!(
                "{} checked, {completeness}; {troubled} with a problem.\n",
                counted(self.streams.len(), "stream")
            )
    }
}

fn time_left(seconds: Option<u64>) -> String {
    match seconds.map(|seconds| (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60)) {
        None => "unknown".into(),
        Some(_) if seconds == Some(0) => "none".into(),
        Some((0, hours, minutes)) => format!("{hours}h {minutes}m"),
        Some((days, hours, _)) => format!("{days}d {hours}h"),
    }
}

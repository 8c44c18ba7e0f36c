//! `stale`: what Fivetran has stopped keeping up to date, and who is affected.

mod incidents;
mod object;

use fivetran_lineage_graph::questions::freshness::{self, freshness};
use fivetran_lineage_graph::questions::stale::{stale, starts};
use fivetran_lineage_graph::{Direction, Graph, Node};
use jiff::Timestamp;

use crate::answer::{self, Page};
use crate::graph_source::GraphSource;
use crate::output::text::counted;
use crate::{Context, Result, Verdict};

/// Show broken, late and paused connections and frozen tables, with what each leaves stale
///
/// A frozen table is still used, but no longer loaded. Exits 1 if anything stale has a use, and 3 if that cannot be
/// ruled out.
#[derive(clap::Args)]
pub struct Arguments {
    /// Show the landing tables and connections behind this table or view instead: [[DATABASE.]SCHEMA.]TABLE
    #[arg(value_parser = object::TypedName::parse)]
    name: Option<object::TypedName>,
    /// Show every incident, dashboard and reader, in place of the first screenful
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
    Json,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let mut loader = arguments.source.open(context).await?;
    loader.tables(|_| true).await;
    loader.usage().await?;
    if arguments.format == Format::Markdown {
        loader.graph.redact_alerts();
    }
    let mut page = Page::new(arguments.format == Format::Markdown, arguments.all);

    if let Some(name) = &arguments.name {
        let id = name.find(&loader.graph)?;
        loader
            .walk(&[Node::whole(&id)], Direction::Upstream)
            .await?;
        let graph = &loader.graph;
        name.check_known(graph, &id)?;
        let found = freshness(graph, &id);
        if arguments.format == Format::Json {
            answer::print_json(graph, &found)?;
        } else {
            object::write(&mut page, graph, &found);
            page.print(graph, &found.gaps)?;
        }
        return Ok(match found.verdict {
            freshness::Verdict::Fresh => Verdict::Clean,
            freshness::Verdict::Stale => Verdict::Findings,
            freshness::Verdict::Unknown => Verdict::Unknown,
        });
    }

    let starts = starts(&loader.graph);
    loader.walk(&starts, Direction::Downstream).await?;
    let graph = &loader.graph;
    let mut found = stale(graph);
    if graph.connections.is_empty() {
        found.gaps.push(answer::NO_CONNECTION.into());
    }
    if arguments.format == Format::Json {
        answer::print_json(graph, &found)?;
    } else {
        incidents::write(&mut page, graph, &found);
        page.print(graph, &found.gaps)?;
    }
    Ok(match (found.has_use(), found.gaps.is_empty()) {
        (true, _) => Verdict::Findings,
        (false, true) => Verdict::Clean,
        (false, false) => Verdict::Unknown,
    })
}

/// As in `9 hours ago`, counted from when the vendors were asked.
fn ago(graph: &Graph, moment: Timestamp) -> String {
    let minutes = graph.taken_at.duration_since(moment).as_mins();
    let before = if graph.is_from_snapshot {
        "before the snapshot"
    } else {
        "ago"
    };
    format!("{} {before}", span(minutes))
}

/// As in `2026-03-01 09:15 UTC, 9 hours ago`.
fn when(graph: &Graph, moment: Timestamp) -> String {
    format!("{} UTC, {}", moment.strftime("%F %R"), ago(graph, moment))
}

fn span(minutes: i64) -> String {
    match usize::try_from(minutes).unwrap_or_default() {
        minutes @ 0..120 => counted(minutes, "minute"),
        minutes @ 120..2880 => counted((minutes + 30) / 60, "hour"),
        minutes => counted((minutes + 12 * 60) / (24 * 60), "day"),
    }
}

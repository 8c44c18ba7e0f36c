//! `impact`: what depends on a table or a column, through native and external edges.

mod report;
mod source;
mod start;
mod tree;

use fivetran_lineage_graph::{Direction, Graph, Node, SEE_MASKED};
use report::ImpactReport;
use source::Origin;
use tracing::Level;

use crate::graph_source::LiveSource;
use crate::{CliError, Context, Result, Verdict, output};

/// Show what depends on a table or a column, or where it comes from
///
/// Needs a Snowflake warehouse. With Fivetran's credentials too, it knows how a source's column is loaded, and which
/// reads are Fivetran's own. An answer that may lack something says so, and exits 1.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    typed: start::TypedName,
    /// Walk to the sources instead
    #[arg(long)]
    upstream: bool,
    /// Look for reads and shares too, as `check` does, and exit 1 if it has a use, or may
    #[arg(long, conflicts_with = "upstream")]
    fail_if_used: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    source: LiveSource,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "table")]
    Tree,
    Json,
    Mermaid,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let candidates = arguments.typed.candidates(context.settings()?.account()?)?;
    let direction = if arguments.upstream {
        Direction::Upstream
    } else {
        Direction::Downstream
    };
    let mut loader = arguments.source.loader(context).await?;
    let start = loader.find(&candidates, direction).await?;
    let is_unlinked = !arguments.upstream && is_unlinked_column(&loader.graph, &start);
    let origin = match arguments.fail_if_used || is_unlinked {
        true => source::ask_fivetran(&mut loader, &start).await?,
        false => Origin::Other,
    };
    let landed = match &origin {
        Origin::Loaded(landed) => landed.clone(),
        Origin::Blocked => Vec::new(),
        Origin::Other => vec![start.clone()],
    };
    if arguments.fail_if_used {
        loader.uses(&landed).await?;
    }
    if origin != Origin::Blocked {
        loader.walk(std::slice::from_ref(&start), direction).await?;
    }

    let graph = &loader.graph;
    let mut trace = graph.trace(&start, direction);
    if is_unlinked && origin == Origin::Other && trace.reached.len() == 1 && graph.gaps.is_empty() {
        return Err(CliError::Failure(format!(
            "Snowflake's lineage has the table, but no column {}; it is misspelt (names are case-sensitive), or no \
             edge was sent for it",
            graph.name(&start)
        )));
    }
    let max_nodes = arguments.source.options().max_nodes.unwrap_or(usize::MAX);
    trace.truncate(if origin == Origin::Blocked {
        1
    } else {
        max_nodes
    });
    let uses = (arguments.fail_if_used)
        .then(|| Vec::from_iter(landed.iter().map(|node| graph.uses(node))));
    let mut report = ImpactReport::new(graph, &trace, direction, uses.as_deref());
    report.queries = loader.queries();
    report.blocked = origin == Origin::Blocked;

    match arguments.format {
        Format::Tree => output::print(&report.as_text())?,
        Format::Json => output::print_json(&report)?,
        Format::Mermaid => output::print(&report.as_mermaid())?,
    }
    for gap in &report.gaps {
        output::log_to_stderr(Level::ERROR, &format!("the answer is incomplete: {gap}"));
    }
    if report.has_masked_nodes() && arguments.format != Format::Tree {
        output::log_to_stderr(Level::WARN, SEE_MASKED);
    }
    Ok(Verdict::findings_if(
        !report.gaps.is_empty() || report.is_used(),
    ))
}

/// Whether it is an external object's column for which Snowflake has no edge.
fn is_unlinked_column(graph: &Graph, node: &Node) -> bool {
    let object = graph.object(&node.object);
    let has_edge = |column| {
        object
            .feeds
            .values()
            .any(|link| link.columns.contains_key(column))
    };
    object.is_external() && node.column.as_ref().is_some_and(|column| !has_edge(column))
}

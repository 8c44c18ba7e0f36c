//! `impact`: what depends on a table or a column, through native and external edges.

mod graph;
mod reader;
mod report;
mod start;
mod tree;
mod walk;

pub use reader::{Limits, LineageReader, WalkError, WalkResult};
use report::ImpactReport;
use tracing::Level;
pub use tree::BY_TABLE_NOTE;
pub use walk::{SEE_MASKED, Start, Walk};

use crate::{CliError, Context, Result, Verdict, output};
use fivetran_lineage_graph::get_lineage::Direction;

/// Show what depends on a table or a column, or where it comes from
///
/// Needs a Snowflake warehouse, and no Fivetran credentials. An answer that may lack something says so, and exits 1.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    named: start::Named,
    /// Walk to the sources instead
    #[arg(long)]
    upstream: bool,
    /// Exit 1 if anything depends on it, or may
    #[arg(long, conflicts_with = "upstream")]
    fail_if_used: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    limits: Limits,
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
    let snowflake = context.catalog().await?.snowflake;
    let candidates = arguments.named.candidates(&snowflake.account)?;
    let direction = if arguments.upstream {
        Direction::Upstream
    } else {
        Direction::Downstream
    };
    let mut reader = LineageReader::new(&snowflake, context, arguments.limits);
    let start = start::first_known(&mut reader, &candidates, direction).await?;
    let walk = Walk::run(&mut reader, start, direction).await?;
    let report = ImpactReport::new(&walk, reader.queries);
    drop(reader);

    match arguments.format {
        Format::Tree => output::print(&report.as_text())?,
        Format::Json => output::print_json(&report)?,
        Format::Mermaid => output::print(&report.as_mermaid())?,
    }
    if !walk.gaps.is_empty() {
        return Err(CliError::Failure(format!(
            "the answer is incomplete:\n{}",
            walk.gaps.join("\n")
        )));
    }
    if walk.has_masked_nodes() && arguments.format != Format::Tree {
        output::log_to_stderr(Level::WARN, SEE_MASKED);
    }
    Ok(Verdict::findings_if(
        arguments.fail_if_used && !report.edges.is_empty(),
    ))
}

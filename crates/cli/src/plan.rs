//! `plan`: what a sync would do.

use super::connections::{Chosen, Named};
use super::preview::{PlanFormat, PlanReport};
use super::{CliError, Context, Result, Verdict, diagnostics};

/// Show the edges that a sync would add and remove. Writes nothing
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    named: Named,
    /// Give one row for each connection, and rules to edit for the servers' names; with --format mermaid, draw sources to schemas
    #[arg(long)]
    summary: bool,
    #[arg(long, value_enum, default_value_t)]
    format: PlanFormat,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    if arguments.summary && arguments.format == PlanFormat::Events {
        return Err(CliError::misuse(
            "--summary has no events; leave it out, or give --format table, json or mermaid",
        ));
    }
    let previewer = context.previewer().await?;
    let fivetran = &previewer.catalog.fivetran;
    let settings = &previewer.catalog.settings;
    let choice = arguments
        .named
        .choose(&previewer.catalog, previewer.ledger.as_ref(), context)
        .await?;

    let mut report = PlanReport::new(&previewer, arguments.format)?;
    let preview = async |connection: &Chosen| {
        let mut job = context.job(&connection.id, settings.policy);
        let preview = report.preview(&previewer, &mut job).await;
        (job, preview)
    };
    let previews = context.each_connection(&choice.connections, preview).await;
    for (connection, (job, preview)) in choice.connections.iter().zip(previews) {
        report.add_preview(&job, &connection.name, preview);
    }

    let is_chosen = |id: &str| choice.connections.iter().any(|chosen| chosen.id == id);
    let about_rules =
        diagnostics::check_rules(&choice.listed, is_chosen, fivetran, settings, context);
    report.warnings = diagnostics::doubtful_names(&report.sources, &settings.rules);
    report.warnings.extend(about_rules.await);
    if arguments.named.connections.is_empty() && !report.has_failures() {
        let unmatched = diagnostics::unmatched_servers(&report.sources, &settings.rules);
        report.warnings.extend(unmatched);
    }

    if arguments.summary {
        let group_names = diagnostics::group_names(fivetran, context).await;
        let rules = diagnostics::server_rules(&report.sources, &settings.rules);
        report.print_summary(&choice.listed, &group_names, &rules)?;
    } else {
        report.print()?;
    }
    Ok(Verdict::findings_if(
        choice.has_failures || report.has_failures(),
    ))
}

//! `remove`: take our edges out of Snowflake.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{IsTerminal, Write};

use fivetran_lineage_clients::snowflake::{Presence, Removed};
use fivetran_lineage_core::plan::Policy;
use fivetran_lineage_core::{Dataset, DesiredLineage, Edge, Reason, Skip, TableName};
use fivetran_lineage_sync::ledger::Ledger;
use fivetran_lineage_sync::publish::{Lineage, Publisher};
use serde::Serialize;
use tracing::Level;

use super::connections::{Chosen, Named, title};
use super::output::text::{self, counted, safe};
use super::output::{self, Format};
use super::{CliError, Context, Result, Verdict, each_edge, publishing};

/// Remove the edges of some connections or of all, or one edge by its two ends
///
/// A connection that still syncs gets its edges back, unless LINEAGE_RULES excludes it. With a ledger, exclude it
/// first. Without one, remove first, since an excluded connection shows no edges to remove.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).args(["connections", "all", "target"]))]
pub struct Arguments {
    /// By id or by name; an app by its namespace
    #[arg(value_name = "CONNECTION")]
    connections: Vec<String>,
    /// Every connection and app
    #[arg(long)]
    all: bool,
    /// For one edge: the source's namespace, exactly as it was sent
    #[arg(long, value_name = "NAMESPACE", requires = "target")]
    source_namespace: Option<String>,
    /// For one edge: the source's name, exactly as it was sent
    #[arg(long, value_name = "NAME", requires = "target")]
    source_name: Option<String>,
    /// For one edge: the source's dataset type, if it was sent with one
    #[arg(long, value_name = "TYPE", requires = "target")]
    source_type: Option<String>,
    /// For one edge: the Snowflake table
    #[arg(long, value_name = "DB.SCHEMA.TABLE", requires_all = ["source_namespace", "source_name"])]
    target: Option<TableName>,
    /// Go on even if the role sees none of the connection's tables, as when they are dropped
    #[arg(long, conflicts_with = "target")]
    forget: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// A ledger's runs have a fuller report.
#[derive(Default, Serialize)]
struct RemovalReport {
    removed: usize,
    skips: Vec<Skip>,
    errors: Vec<String>,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    context.check_agrees_with_stack()?;
    let publisher = context.publisher().await?;
    let report = match (one_edge(&arguments, &publisher)?, &publisher.ledger) {
        (Some(edge), _) => remove_one(&edge, &arguments, &publisher, context).await?,
        (None, None) => remove_desired(&arguments, &publisher, context).await?,
        (None, Some(ledger)) => {
            return remove_recorded(&arguments, ledger, &publisher, context).await;
        }
    };
    arguments.format.print(&report, RemovalReport::as_text)?;
    Ok(Verdict::findings_if(
        !report.skips.is_empty() || !report.errors.is_empty(),
    ))
}

impl Arguments {
    fn named(&self) -> Named {
        Named {
            connections: self.connections.clone(),
        }
    }

    fn policy(&self, publisher: &Publisher) -> Policy {
        Policy {
            prune: true,
            force: true,
            confirm_removals: true,
            forget_unconfirmed: self.forget,
            ..publisher.catalog.settings.policy
        }
    }
}

fn one_edge(arguments: &Arguments, publisher: &Publisher) -> Result<Option<Edge>> {
    let (Some(namespace), Some(name), Some(target)) = (
        &arguments.source_namespace,
        &arguments.source_name,
        &arguments.target,
    ) else {
        return Ok(None);
    };
    // To Snowflake a blank end may be no end, and then it removes every edge into the table.
    if [Some(namespace), Some(name), arguments.source_type.as_ref()]
        .into_iter()
        .flatten()
        .any(|text| text.trim().is_empty())
    {
        return Err(CliError::misuse(
            "--source-namespace, --source-name and --source-type must not be empty",
        ));
    }
    let source = Dataset {
        namespace: namespace.clone(),
        name: name.clone(),
        kind: arguments.source_type.clone(),
    };
    Ok(Some(Edge {
        source,
        target: publisher.catalog.snowflake.account.dataset(target),
    }))
}

async fn remove_one(
    edge: &Edge,
    arguments: &Arguments,
    publisher: &Publisher,
    context: &Context,
) -> Result<RemovalReport> {
    // The ledger would go on believing that a recorded edge is there.
    if let Some(ledger) = &publisher.ledger {
        let recorded =
            each_edge::recorded_from(ledger, &[edge.source.namespace.clone()].into()).await?;
        if recorded.contains(&edge.identity()) {
            return Err(CliError::Failure(format!(
                "{edge} is in the ledger; exclude its table in LINEAGE_RULES, and a sync removes it"
            )));
        }
    }
    confirm(&format!("the edge {edge}"), arguments.yes)?;
    let deadline = context.deadline();
    let session = publisher.catalog.snowflake.session(&deadline);
    if session.presence(edge).await == Ok(Presence::Absent) {
        output::log_to_stderr(
            Level::WARN,
            "Snowflake shows no such edge; if it should, check the names and that the role can see the table",
        );
    }
    let mut report = RemovalReport::default();
    match session.remove(edge).await {
        Ok(Removed::Gone) => report.removed = 1,
        Ok(Removed::StillVisible) => report.skips.push(Reason::RemovalPending.of(edge)),
        Ok(Removed::Refused(cause)) => report.skips.push(Reason::RemovalRefused.of(edge).because(cause)),
        Ok(Removed::Unresolved) => report.errors.push(format!("{edge}: the table is dropped, which took the edge with it, or the role cannot see it; check its grants")),
        Err(error) => report.errors.push(format!("{edge}: {error}")),
    }
    Ok(report)
}

async fn remove_recorded(
    arguments: &Arguments,
    ledger: &Ledger,
    publisher: &Publisher,
    context: &Context,
) -> Result<Verdict> {
    ledger.check_account().await?;
    let states = ledger.all_states().await?;
    let choice = arguments.named().choose_recorded(&states);
    let chosen_states = choice
        .connections
        .iter()
        .filter_map(|chosen| states.get(&chosen.id));
    let edges: usize = chosen_states.map(|state| state.usage.tables).sum();
    let owners = match choice.connections.as_slice() {
        [one] => title(&one.id, &one.name),
        several => counted(several.len(), "connection"),
    };
    confirm(
        &format!("{} of {owners}", counted(edges, "edge")),
        arguments.yes || edges == 0,
    )?;

    let withdrawn = |_: &Chosen| Lineage::Withdrawn(DesiredLineage::default());
    let runs = publishing::publish_all(
        context,
        publisher,
        &choice.connections,
        arguments.policy(publisher),
        withdrawn,
    )
    .await;
    if runs.0.is_empty() && arguments.format == Format::Table && !context.is_interrupted() {
        output::print("The ledger has no edge to remove.\n")?;
        return Ok(Verdict::findings_if(choice.has_failures));
    }
    let verdict = runs.print(arguments.format, context)?;
    // A sync leaves a pending removal to the next one, but after this command there may be none.
    let is_pending = runs
        .0
        .iter()
        .any(|report| report.count(Reason::RemovalPending) > 0);
    Ok(if choice.has_failures || is_pending {
        Verdict::Findings
    } else {
        verdict
    })
}

/// Without a ledger, the only edges known to be ours are those that a sync would send now.
async fn remove_desired(
    arguments: &Arguments,
    publisher: &Publisher,
    context: &Context,
) -> Result<RemovalReport> {
    let choice = arguments
        .named()
        .choose(&publisher.catalog, publisher.ledger.as_ref(), context)
        .await?;
    let mut report = RemovalReport::default();
    if choice.has_failures {
        report.errors.push("not every connection was found".into());
    }
    let read = async |chosen: &Chosen| {
        publisher
            .catalog
            .lineage(&chosen.id, &context.deadline())
            .await
    };
    let reads = context.each_connection(&choice.connections, read).await;
    let mut sent = BTreeMap::new();
    let mut keys = BTreeSet::new();
    for (chosen, read) in choice.connections.iter().zip(reads) {
        match read {
            Ok(mut desired) => {
                desired
                    .edges
                    .retain(|desired| keys.insert(desired.edge.key()));
                sent.insert(&chosen.id, desired);
            }
            Err(error) => report.add_error(chosen, error),
        }
    }
    let edges: Vec<&Edge> = sent
        .values()
        .flat_map(|desired| &desired.edges)
        .map(|desired| &desired.edge)
        .collect();
    let what = match edges.as_slice() {
        [edge] => format!("the edge {edge}"),
        edges => counted(edges.len(), "edge"),
    };
    confirm(&what, arguments.yes || edges.is_empty())?;

    let withdrawn =
        |chosen: &Chosen| Lineage::Withdrawn(sent.get(&chosen.id).cloned().unwrap_or_default());
    let runs = publishing::publish_all(
        context,
        publisher,
        &choice.connections,
        arguments.policy(publisher),
        withdrawn,
    )
    .await;
    for (chosen, run) in choice.connections.iter().zip(runs.0) {
        report.removed += run.removed;
        report.skips.extend(run.skips);
        if let Some(error) = run.outcome.error() {
            report.add_error(chosen, error);
        }
    }
    if context.is_interrupted() {
        report
            .errors
            .push("interrupted; run it again to go on".into());
    }
    Ok(report)
}

fn confirm(what: &str, is_confirmed: bool) -> Result<()> {
    if is_confirmed {
        return Ok(());
    }
    let mut answer = String::new();
    let asked = write!(
        std::io::stderr(),
        "Remove {} from Snowflake? [y/N] ",
        safe(what)
    );
    let length = asked
        .and_then(|()| std::io::stdin().read_line(&mut answer))
        .unwrap_or(0);
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ if length == 0 && !std::io::stdin().is_terminal() => {
            Err(CliError::misuse("nobody is there to answer; give --yes"))
        }
        _ => Err(CliError::Failure("nothing was removed".into())),
    }
}

impl RemovalReport {
    /// An error that several connections meet is kept once.
    fn add_error(&mut self, chosen: &Chosen, error: impl ToString) {
        let error = error.to_string();
        if !self.errors.iter().any(|known| known.ends_with(&error)) {
            self.errors
                .push(format!("{}: {error}", title(&chosen.id, &chosen.name)));
        }
    }

    fn as_text(&self) -> String {
        let errors: String = self
            .errors
            .iter()
            .map(|error| format!("failed: {}\n", safe(error)))
            .collect();
        format!(
            "{} no longer in Snowflake.\n{}{errors}",
            counted(self.removed, "edge"),
            text::skips(&self.skips)
        )
    }
}

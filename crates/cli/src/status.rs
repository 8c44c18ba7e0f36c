//! `status`: what the ledger and the queue hold. It calls neither vendor.

use std::collections::BTreeMap;

use crate::queue_counts::{DEAD_LETTERS_REMEDY, IDLE_REMEDY, QueueCounts, UNREADABLE_REMEDY};
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_core::{ConnectionState, LastRun, Reason, Usage};
use fivetran_lineage_sync::ledger::Ledger;
use serde::Serialize;
use tracing::Level;

use super::connections::{Named, title};
use super::output::text::{self, BAD, WARNING, counted, paint, safe};
use super::output::{self, Budget, Format};
use super::{CliError, Context, Result, Verdict};

/// Show each connection's last run, edges, unresolved tables and held removals, from the ledger
///
/// It also counts the queue's waiting messages and dead letters.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    named: Named,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct StatusReport<'a> {
    connections: Vec<Row<'a>>,
    budget: Budget,
    /// It is left out where there is no queue, or it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    queue: Option<QueueCounts>,
}

#[derive(Serialize)]
struct Row<'a> {
    connection: &'a str,
    name: &'a str,
    last_run: Option<&'a LastRun>,
    edges: usize,
    column_edges: usize,
    unresolved: usize,
    held: usize,
    /// Fivetran has not made these tables yet. They count neither as edges nor as unresolved.
    waiting: usize,
    /// How many of the last finished run's skips need a person, by their reason.
    findings: &'a BTreeMap<Reason, usize>,
}

pub async fn run(Arguments { named, format }: Arguments, context: &Context) -> Result<Verdict> {
    let settings = context.settings()?;
    let ledger = Ledger::open(&settings, &context.aws)
        .await
        .map_err(CliError::misuse)?;
    let ledger = ledger.ok_or_else(|| {
        CliError::misuse("`status` reads the ledger; give --stack, or set LEDGER_TABLE")
    })?;
    ledger.check_account().await?;
    let states = ledger.states().await?;
    let choice = named.choose_recorded(&states);
    let chosen = choice
        .connections
        .iter()
        .filter_map(|chosen| states.get_key_value(&chosen.id));
    let report = StatusReport {
        connections: chosen.map(|(id, state)| Row::of(id, state)).collect(),
        budget: Budget::new(Usage::of_states(states.values()), settings.policy),
        queue: queue_counts(&settings, context).await,
    };
    format.print(&report, StatusReport::as_text)?;
    // SQS does not say whose the dead letters are, so they are no finding about a named connection.
    let has_dead_letters = named.connections.is_empty()
        && report
            .queue
            .as_ref()
            .is_some_and(QueueCounts::has_dead_letters);
    Ok(Verdict::findings_if(
        choice.has_failures || has_dead_letters || report.connections.iter().any(Row::is_finding),
    ))
}

async fn queue_counts(settings: &Settings, context: &Context) -> Option<QueueCounts> {
    let counts = QueueCounts::read(&context.aws, settings.queue_url.as_ref()?).await;
    counts
        .inspect_err(|error| {
            output::log_to_stderr(Level::WARN, &format!("{error}; {UNREADABLE_REMEDY}"))
        })
        .ok()
}

impl<'a> Row<'a> {
    fn of(connection: &'a str, state: &'a ConnectionState) -> Self {
        Self {
            connection,
            name: &state.name,
            last_run: state.last_run.as_ref(),
            edges: state.usage.tables,
            column_edges: state.usage.columns,
            unresolved: state.unresolved,
            held: state.held,
            waiting: state.waiting,
            findings: &state.findings,
        }
    }

    fn failure(&self) -> Option<&str> {
        self.last_run?.outcome.strip_prefix("failed: ")
    }

    fn is_finding(&self) -> bool {
        self.unresolved > 0
            || self.held > 0
            || !self.findings.is_empty()
            || self.failure().is_some()
    }

    fn cells(&self) -> [String; 8] {
        let outcome = self.last_run.and_then(|run| run.outcome.split(':').next());
        [
            title(self.connection, self.name),
            self.last_run
                .map_or("never".into(), |run| format!("{:.0}", run.at)),
            outcome.unwrap_or_default().into(),
            self.edges.to_string(),
            self.column_edges.to_string(),
            self.unresolved.to_string(),
            self.held.to_string(),
            self.waiting.to_string(),
        ]
    }
}

impl StatusReport<'_> {
    fn as_text(&self) -> String {
        let header = [
            "CONNECTION",
            "LAST RUN",
            "OUTCOME",
            "EDGES",
            "COLUMN EDGES",
            "UNRESOLVED",
            "HELD",
            "WAITING",
        ];
        let mut lines = vec![text::table(header, self.connections.iter().map(Row::cells))];
        for row in &self.connections {
            let label = paint(BAD, format!("{} failed:", title(row.connection, row.name)));
            lines.extend(
                row.failure()
                    .map(|failure| format!("{label} {}", safe(failure))),
            );
            for (reason, count) in row.findings {
                let label = format!(
                    "{} has {}:",
                    title(row.connection, row.name),
                    counted(*count, "finding")
                );
                lines.push(format!("{} {}", paint(WARNING, label), reason.advice()));
            }
        }
        lines.push(format!("Budget: {}.", self.budget));
        if let Some(queue) = &self.queue {
            lines.push(format!("Queue: {queue}."));
            if queue.looks_idle() {
                lines.push(format!(
                    "{} {IDLE_REMEDY}",
                    paint(WARNING, "Nothing is taking messages:")
                ));
            }
            if queue.has_dead_letters() {
                lines.push(format!(
                    "{} {DEAD_LETTERS_REMEDY}",
                    paint(BAD, "Messages have failed for good:")
                ));
            }
        }
        lines.join("\n") + "\n"
    }
}

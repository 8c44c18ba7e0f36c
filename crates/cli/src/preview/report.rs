//! The plans of several connections, or of an app, in each of the four formats.

use std::collections::BTreeMap;

use fivetran_lineage_clients::error;
use fivetran_lineage_core::event::Events;
use fivetran_lineage_core::fivetran::Connection;
use fivetran_lineage_core::{Account, Dataset, EdgeRecords, Usage};
use fivetran_lineage_sync::publish::{Job, Preview, Previewer};
use serde::Serialize;
use tracing::Level;

use super::changes::{Changes, RecordsAfter};
use super::summary::{self, Flows, SummaryRow};
use crate::diagnostics::{MappedSource, Warning};
use crate::output::mermaid::Flowchart;
use crate::output::{Budget, Notices, text};
use crate::{Result, output};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum PlanFormat {
    #[default]
    Table,
    Json,
    /// An OpenLineage event a line, for every edge that holds, sent before or not
    Events,
    /// The graph as it will be
    Mermaid,
}

#[derive(Serialize)]
pub struct PlanReport {
    connections: Vec<Changes>,
    /// So much will be used once the plans are carried out.
    budget: Budget,
    pub warnings: Vec<Warning>,
    #[serde(skip)]
    pub sources: Vec<MappedSource>,
    #[serde(skip)]
    format: PlanFormat,
    #[serde(skip)]
    account: Account,
    /// There is one for each of `connections`.
    #[serde(skip)]
    flows: Vec<Flows>,
    #[serde(skip)]
    chart: Flowchart,
    #[serde(skip)]
    events: String,
}

#[derive(Serialize)]
struct SummaryReport<'a> {
    connections: &'a [SummaryRow<'a>],
    budget: Budget,
    warnings: &'a [Warning],
    rules: &'a str,
}

impl PlanReport {
    pub fn new(previewer: &Previewer, format: PlanFormat) -> Result<Self> {
        let settings = &previewer.catalog.settings;
        Ok(Self {
            connections: Vec::new(),
            budget: Budget::new(Usage::of_states(previewer.states.values()), settings.policy),
            warnings: Vec::new(),
            sources: Vec::new(),
            format,
            account: settings.account()?.clone(),
            flows: Vec::new(),
            chart: Flowchart::default(),
            events: String::new(),
        })
    }

    pub async fn preview(&self, previewer: &Previewer, job: &mut Job) -> error::Result<Preview> {
        // The events are for other receivers, and the budgets are for Snowflake's cap.
        if self.format == PlanFormat::Events {
            (job.policy.edge_budget, job.policy.column_budget) = (usize::MAX, usize::MAX);
        }
        previewer.preview(job).await
    }

    pub async fn add(&mut self, previewer: &Previewer, mut job: Job, name: &str) {
        let preview = self.preview(previewer, &mut job).await;
        self.add_preview(&job, name, preview);
    }

    pub fn add_preview(&mut self, job: &Job, name: &str, preview: error::Result<Preview>) {
        let mut changes = Changes::new(job.owner.key(), name);
        let mut flows = Flows::default();
        match preview {
            Ok(preview) => {
                let after = changes.fill(&preview);
                let counted = after.values().filter(|record| record.is_in_budget());
                counted.for_each(|record| flows.add(&record.edge));
                self.count(&preview.records, &after);
                self.draw(job, &preview, after, &changes);
                let source = MappedSource::of(job.owner.key(), &preview.desired);
                self.sources.push(source);
            }
            Err(error) => changes.error = Some(error.to_string()),
        }
        self.connections.push(changes);
        self.flows.push(flows);
    }

    fn count(&mut self, records: &EdgeRecords, after: &RecordsAfter) {
        let before = Usage::of(records);
        let after: Usage = (after.values().filter(|record| record.is_in_budget()))
            .map(|record| Usage {
                tables: 1,
                columns: record.columns.len(),
            })
            .sum();
        let budget = &mut self.budget;
        budget.edges = (budget.edges + after.total()).saturating_sub(before.total());
        budget.column_edges = (budget.column_edges + after.columns).saturating_sub(before.columns);
    }

    /// Fills the two formats that show the whole graph, and not what changes in it.
    fn draw(&mut self, job: &Job, preview: &Preview, mut after: RecordsAfter, changes: &Changes) {
        let standing = (preview.desired.edges.iter())
            .filter_map(|desired| Some((desired, after.remove(&desired.edge.key())?)));
        if self.format == PlanFormat::Events {
            let job_namespace = preview.desired.job_namespace.as_deref();
            let events = Events::new(&job.owner, &job.trigger, job_namespace);
            for (desired, record) in standing {
                let event = events.of(desired, &record.columns);
                self.events += &text::safe_json(&format!("{event}\n"));
            }
        } else if self.format == PlanFormat::Mermaid {
            let node = |dataset: &Dataset| vec![dataset.namespace.clone(), dataset.name.clone()];
            let standing = standing.map(|(desired, _)| (&desired.edge, None));
            let removed = (changes.remove.iter()).map(|listed| (&listed.edge, Some("remove")));
            let held = (changes.held.iter()).map(|listed| (&listed.edge, Some("held")));
            for (edge, note) in standing.chain(removed).chain(held) {
                self.chart
                    .link(node(&edge.source), node(&edge.target), note);
            }
        }
    }

    pub fn has_failures(&self) -> bool {
        (self.connections.iter()).any(|changes| changes.error.is_some())
    }

    pub fn print(&self) -> Result<()> {
        match self.format {
            PlanFormat::Table => {
                let each = (self.connections.iter()).map(|changes| changes.as_text(&self.account));
                output::print(&(each.collect::<String>() + &self.remarks() + &self.totals()))
            }
            PlanFormat::Json => output::print_json(self),
            PlanFormat::Events => {
                output::print_to_stderr(&self.remarks());
                output::print(&self.events)
            }
            PlanFormat::Mermaid => {
                let too_large = "the chart is beyond Mermaid's default limits; name fewer connections, or \
                                 use `plan --summary`";
                let warning = (!self.chart.fits_default_limits()).then(|| too_large.to_owned());
                self.print_chart(&self.chart, warning)
            }
        }
    }

    pub fn print_summary(
        &self,
        listed: &[Connection],
        group_names: &BTreeMap<String, String>,
        rules: &str,
    ) -> Result<()> {
        let by_id: BTreeMap<_, _> = listed.iter().map(|listed| (&listed.id, listed)).collect();
        let rows: Vec<SummaryRow> = (self.connections.iter().zip(&self.flows))
            .map(|(changes, flows)| {
                let listed = by_id.get(&changes.connection).copied();
                SummaryRow::new(changes, flows, listed, group_names)
            })
            .collect();
        match self.format {
            PlanFormat::Json => output::print_json(&SummaryReport {
                connections: &rows,
                budget: self.budget,
                warnings: &self.warnings,
                rules,
            }),
            PlanFormat::Mermaid => {
                let (chart, loss) = summary::chart(&rows);
                let warning = loss.map(|loss| {
                    format!("to stay within Mermaid's default limits, the chart shows {loss}")
                });
                self.print_chart(&chart, warning)
            }
            PlanFormat::Table | PlanFormat::Events => {
                let table = summary::table(&rows);
                let gap = if rules.is_empty() { "" } else { "\n" };
                output::print(&format!(
                    "{table}\n{rules}{gap}{}{}",
                    self.remarks(),
                    self.totals()
                ))
            }
        }
    }

    fn print_chart(&self, chart: &Flowchart, warning: Option<String>) -> Result<()> {
        output::print_to_stderr(&self.remarks());
        if let Some(warning) = warning {
            output::log_to_stderr(Level::WARN, &warning);
        }
        output::print(&chart.render())
    }

    /// Writes the skips that nobody chose, the failures and the warnings.
    fn remarks(&self) -> String {
        let mut notices = Notices::default();
        for changes in &self.connections {
            notices.add_skips(&changes.connection, &changes.name, &changes.skips);
            if let Some(error) = &changes.error {
                notices.add_failure(&changes.connection, &changes.name, error);
            }
        }
        let mut remarks = notices.as_text();
        if self.connections.is_empty() {
            remarks += "There is no connection to plan among those that the API key sees, and that \
                        CONNECTOR_ID and LINEAGE_RULES admit.\n\n";
        }
        remarks.extend(self.warnings.iter().map(Warning::as_text));
        remarks
    }

    fn totals(&self) -> String {
        let sum = |count: fn(&Changes) -> usize| self.connections.iter().map(count).sum::<usize>();
        format!(
            "In {}: {} to add, {} to send again, {} to remove, {} held, {} unchanged.\n\
             Budget afterwards: {}.\n",
            self.account.namespace(),
            sum(|changes| changes.add.len()),
            sum(|changes| changes.resend.len()),
            sum(|changes| changes.remove.len()),
            sum(|changes| changes.held.len()),
            sum(|changes| changes.unchanged),
            self.budget,
        )
    }
}

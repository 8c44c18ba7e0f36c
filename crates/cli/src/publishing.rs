//! Runs the publisher for the commands that write, and reports the runs.

use fivetran_lineage_core::Reason;
use fivetran_lineage_core::plan::Policy;
use fivetran_lineage_sync::publish::{Job, Lineage, Origin, Outcome, Publisher, Report};
use serde_json::{Value, json};

use super::connections::{Chosen, NONE_CHOSEN, title};
use super::output::text::{self, counted};
use super::output::{self, Format, Notices};
use super::{CliError, Context, Result, Verdict};

#[derive(Clone, Copy, clap::Args)]
pub struct Overrides {
    /// Send every edge, also those that the ledger says are there; repeat every removal; and look for edges of deselected tables
    #[arg(long)]
    force: bool,
    /// Release a held removal; `plan` shows what it would take
    #[arg(long)]
    confirm_removals: bool,
}

impl Overrides {
    pub fn of(self, policy: Policy) -> Policy {
        Policy {
            force: self.force,
            confirm_removals: self.confirm_removals,
            ..policy
        }
    }
}

pub struct Runs(pub Vec<Report>);

/// Publishes the owners side by side. After Ctrl-C, those that had not begun get no report.
pub async fn publish_all(
    context: &Context,
    publisher: &Publisher,
    owners: &[Chosen],
    policy: Policy,
    lineage: impl Fn(&Chosen) -> Lineage,
) -> Runs {
    context.catch_interrupts();
    let edges = output::progress_bar("edges", 0);
    let publish = async |owner: &Chosen| {
        let job = || {
            let edges = edges.clone();
            let on_progress = Box::new(move || {
                edges.inc_length(1);
                edges.inc(1);
            });
            Job {
                lineage: lineage(owner),
                origin: Origin::Command,
                on_progress,
                ..context.job(&owner.id, policy)
            }
        };
        if context.is_interrupted() {
            return None;
        }
        let first = job();
        let mut report = publisher.publish(&first).await;
        while let Outcome::Unfinished(resume) = report.outcome.clone()
            && !context.is_interrupted()
        {
            let next = Job {
                trigger: first.trigger.clone(),
                resume: Some(resume),
                ..job()
            };
            report = joined(report, publisher.publish(&next).await);
        }
        if report.name.is_empty() {
            report.name.clone_from(&owner.name);
        }
        Some(report)
    };
    let reports = context.each_connection(owners, publish).await;
    edges.finish_and_clear();
    Runs(reports.into_iter().flatten().collect())
}

/// Makes one report of a run and its continuation, which repeats some of its skips.
fn joined(mut first: Report, next: Report) -> Report {
    first.skips.extend(next.skips);
    first.skips.sort();
    first.skips.dedup();
    Report {
        sent: first.sent + next.sent,
        removed: first.removed + next.removed,
        outcome: next.outcome,
        usage: next.usage,
        ..first
    }
}

impl Runs {
    pub fn print(&self, format: Format, context: &Context) -> Result<Verdict> {
        format.print(&self.as_json(), |_| self.as_text())?;
        self.verdict(context)
    }

    pub fn as_json(&self) -> Value {
        let with_skips = |report: &Report| {
            let mut summary = report.summary();
            summary["skips"] = json!(report.skips);
            summary
        };
        let connections: Vec<Value> = self.0.iter().map(with_skips).collect();
        json!({"connections": connections})
    }

    pub fn verdict(&self, context: &Context) -> Result<Verdict> {
        if context.is_interrupted() {
            return Err(CliError::Failure(
                "interrupted; what was done is recorded, so run it again to go on".into(),
            ));
        }
        let has_failure = |report: &Report| {
            report.outcome != Outcome::Done
                || report.skips.iter().any(|skip| skip.reason.is_failure())
        };
        Ok(Verdict::findings_if(self.0.iter().any(has_failure)))
    }

    pub fn as_text(&self) -> String {
        if self.0.is_empty() {
            return NONE_CHOSEN.into();
        }
        let row = |report: &Report| {
            let [sent, removed, unchanged, columns] = [
                report.sent,
                report.removed,
                report.unchanged,
                report.usage.columns,
            ]
            .map(|count| count.to_string());
            [
                title(&report.owner, &report.name),
                report.outcome.label().to_owned(),
                sent,
                removed,
                unchanged,
                columns,
            ]
        };
        let table = text::table(
            [
                "CONNECTION",
                "OUTCOME",
                "SENT",
                "REMOVED",
                "UNCHANGED",
                "COLUMN EDGES",
            ],
            self.0.iter().map(row),
        );
        let mut notices = Notices::default();
        for Report {
            owner,
            name,
            skips,
            outcome,
            sent,
            unchanged,
            ..
        } in &self.0
        {
            if sent + unchanged == 0 {
                notices.add_every_skip(owner, name, skips);
            } else {
                notices.add_skips(owner, name, skips);
            }
            if let Some(error) = outcome.error() {
                notices.add_failure(owner, name, &error.to_string());
            }
        }
        let sum = |count: fn(&Report) -> usize| self.0.iter().map(count).sum::<usize>();
        format!(
            "{table}\n{}{}: {} sent, {} removed, {} unchanged, {} waiting.\n",
            notices.as_text(),
            counted(self.0.len(), "connection"),
            sum(|report| report.sent),
            sum(|report| report.removed),
            sum(|report| report.unchanged),
            sum(|report| report.count(Reason::Waiting)),
        )
    }
}

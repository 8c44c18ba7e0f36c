//! The Lambda's log: JSON lines, with one called `sync` for each run.

use std::io::Write;

use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::logging::Fields;
use fivetran_lineage_core::{Reason, Skip};
use fivetran_lineage_sync::publish::{Outcome, Report};
use serde_json::{Value, json};
use tracing::Level;

use crate::metrics;

/// A line must stay well under CloudWatch's limit.
const SUBJECTS_PER_LINE: usize = 100;

pub fn write(level: Level, mut fields: Fields) {
    fields.insert("level".into(), level.as_str().into());
    print(&fields.into());
}

pub fn print(line: &Value) {
    // There is nowhere to report a log that cannot be written.
    let _ = std::io::stdout().write_all(format!("{line}\n").as_bytes());
}

pub fn report(report: &Report, settings: &Settings) {
    for (Skip { reason, detail, .. }, subjects) in Skip::grouped(&report.skips) {
        if reason.is_routine() {
            continue;
        }
        for subjects in subjects.chunks(SUBJECTS_PER_LINE) {
            let json = json!({
                "connection": report.owner,
                "reason": reason,
                "detail": detail,
                "subjects": subjects,
            });
            if *reason == Reason::Waiting {
                tracing::info!(%json, "{}", reason.advice());
            } else {
                tracing::warn!(%json, "{}", reason.advice());
            }
        }
    }
    let json = report.summary();
    match report.outcome {
        Outcome::Failed(_) => tracing::error!(%json, "sync"),
        Outcome::Waiting { .. } => tracing::warn!(%json, "sync"),
        Outcome::Done if report.sent + report.unchanged == 0 => {
            tracing::warn!(%json, note = "it yields no edge", "sync")
        }
        Outcome::Unfinished(_) if settings.queue_url.is_none() => {
            let note = "too many tables for one request; deploy with the queue";
            tracing::error!(%json, note, "sync");
        }
        _ => tracing::info!(%json, "sync"),
    }
    metrics::emit_report(report, settings);
}

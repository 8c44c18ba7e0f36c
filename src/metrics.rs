//! Metrics, embedded in the log. They have no dimension per connection: CloudWatch bills each one apart.

use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::error::Error;
use fivetran_lineage_core::Reason;
use fivetran_lineage_sync::publish::{Outcome, Report};
use jiff::Timestamp;
use serde_json::json;

use crate::log;

const NAMESPACE: &str = "FivetranLineage";

/// Alarms and dashboards depend on these names.
#[derive(Clone, Copy, Debug)]
pub enum Metric {
    WebhooksAccepted,
    SignaturesRefused,
    RunsCompleted,
    RunsFailed,
    RunsOverdue,
    CredentialsRefused,
    EdgesSent,
    EdgesRemoved,
    TablesUnresolved,
    ItemsUnreadable,
    RemovalsHeld,
    RemovalsRefused,
    EdgesOverBudget,
    BudgetUsedPercent,
}

/// Zeros are left out. The line bypasses the log level, which must not silence an alarm.
pub fn emit(values: &[(Metric, usize)]) {
    let mut line =
        json!({"FunctionName": std::env::var("AWS_LAMBDA_FUNCTION_NAME").unwrap_or_default()});
    let mut definitions = Vec::new();
    for (metric, value) in values.iter().filter(|(_, value)| *value > 0) {
        let name = format!("{metric:?}");
        line[&name] = json!(value);
        definitions.push(json!({"Name": name}));
    }
    if !definitions.is_empty() {
        line["_aws"] = json!({
            "Timestamp": Timestamp::now().as_millisecond(),
            "CloudWatchMetrics": [{
                "Namespace": NAMESPACE,
                "Dimensions": [["FunctionName"]],
                "Metrics": definitions,
            }],
        });
        log::print(&line);
    }
}

pub fn emit_report(report: &Report, settings: &Settings) {
    let is_done = report.outcome == Outcome::Done;
    let has_failed = matches!(report.outcome, Outcome::Failed(_));
    let count = |reason| report.count(reason);
    let unresolved = count(Reason::Unresolved) + count(Reason::Rejected);
    emit(&[
        (Metric::RunsCompleted, is_done.into()),
        (Metric::RunsFailed, has_failed.into()),
        (Metric::EdgesSent, report.sent),
        (Metric::EdgesRemoved, report.removed),
        (Metric::TablesUnresolved, unresolved),
        (Metric::ItemsUnreadable, report.unreadable()),
        (Metric::RemovalsHeld, count(Reason::RemovalHeld)),
        (Metric::RemovalsRefused, count(Reason::RemovalRefused)),
        (Metric::EdgesOverBudget, count(Reason::OverBudget)),
    ]);
    if let Some(error) = report.outcome.error() {
        emit_error(error);
    }
    if let Some(used) = report.budget_used {
        emit_budget(used, settings);
    }
}

pub fn emit_error(error: &Error) {
    if error.is_about_credentials() {
        emit(&[(Metric::CredentialsRefused, 1)]);
    }
}

pub fn emit_budget(used: usize, settings: &Settings) {
    let percent = used * 100 / settings.policy.edge_budget.max(1);
    emit(&[(Metric::BudgetUsedPercent, percent)]);
}

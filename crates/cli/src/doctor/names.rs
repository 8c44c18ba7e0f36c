//! Rules that do nothing, and source names that may be wrong. `plan` gives the same warnings.

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_core::fivetran::Connection;

use super::check::Check;
use super::loaded::Loaded;
use super::report::DoctorReport;
use crate::Context;
use crate::diagnostics::{self, MappedSource, Warning, WarningKind};

/// `connections` are all that the key sees, also those that the settings exclude.
pub async fn check_rules(
    connections: &[Connection],
    catalog: &Catalog,
    context: &Context,
    report: &mut DoctorReport,
) {
    let Catalog {
        fivetran, settings, ..
    } = catalog;
    let warnings =
        diagnostics::check_rules(connections, |_| true, fivetran, settings, context).await;
    if warnings.is_empty() {
        report.pass(Check::Rules, "no rule is unmatched or ambiguous");
    }
    describe(warnings, report);
}

pub fn check_sources(loaded: &Loaded, settings: &Settings, report: &mut DoctorReport) {
    let sources = loaded
        .connections
        .iter()
        .map(|connection| MappedSource::of(&connection.id, &connection.desired));
    let sources: Vec<_> = sources.collect();
    let mut warnings = diagnostics::doubtful_names(&sources, &settings.rules);
    warnings.extend(diagnostics::unmatched_servers(&sources, &settings.rules));
    if warnings.is_empty() && !sources.is_empty() {
        report.pass(
            Check::Names,
            "no source has a stand-in name or a doubtful node",
        );
    }
    describe(warnings, report);
}

fn describe(warnings: Vec<Warning>, report: &mut DoctorReport) {
    for Warning {
        kind,
        message,
        subjects,
        remedy,
        rule,
    } in warnings
    {
        let finding = match kind {
            // The connection that was meant goes without its rules, and so may publish what it should not.
            WarningKind::UnmatchedHeading => report.fail(Check::Destinations, message, remedy),
            WarningKind::NotSnowflake => report.note(Check::Destinations, message).remedy(remedy),
            WarningKind::SharedNode | WarningKind::StandInName => {
                report.note(Check::Names, message).remedy(remedy)
            }
            _ => report.note(Check::Rules, message).remedy(remedy),
        };
        finding.subjects(subjects).rule(rule);
    }
}

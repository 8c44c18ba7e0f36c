//! Workflow commands for GitHub Actions. Outside text stands only within one, escaped, so it cannot begin another.

use std::collections::BTreeSet;

use fivetran_lineage_graph::check::{Finding, Verdict};

use super::files::STANDARD_INPUT;
use super::report::{MAX_FINDINGS, Report, WORST_FIRST, details, reason, word};
use crate::output::text::safe;

pub fn write(report: &Report) -> String {
    let mut text = String::new();
    for verdict in WORST_FIRST.into_iter().filter(|it| *it != Verdict::Safe) {
        let findings = report.with_verdict(verdict).take(MAX_FINDINGS);
        text.extend(findings.map(|finding| annotation(report, finding)));
    }
    let summary = format!("{}. {}", report.headline(), report.counts());
    let lines = [vec![summary], report.footnotes()].concat();
    text + &format!("::notice title=Lineage::{}\n", message(&lines.join("\n")))
}

fn annotation(report: &Report, finding: &Finding) -> String {
    let level = match finding.verdict {
        Verdict::Accepted => "warning",
        _ => "error",
    };
    let file = finding
        .file
        .as_deref()
        .filter(|file| *file != STANDARD_INPUT);
    let place = (file.zip(finding.line))
        .map(|(file, line)| format!("file={},line={},", property(&safe(file)), line.max(1)))
        .unwrap_or_default();
    let title = format!(
        "{}: {}",
        report.title(finding, |name| safe(name)),
        reason(finding)
    );
    let lines = [vec![title], details(finding, &mut BTreeSet::new())].concat();
    format!(
        "::{level} {place}title={}::{}\n",
        property(&format!("Lineage: {}", word(finding.verdict))),
        message(&lines.join("\n"))
    )
}

/// The text has been made safe, so it has no carriage return.
fn message(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}

//! What several connections have to report, with each cause said once.

use std::collections::BTreeMap;

use fivetran_lineage_core::{Reason, Skip};

use super::text::{BAD, WARNING, abridged, paint, safe};
use crate::connections::title;

/// Collects failures and skips, each cause with a line for every connection that has it.
#[derive(Default)]
pub struct Notices {
    failures: BTreeMap<String, Vec<String>>,
    skips: BTreeMap<(Reason, Option<String>), Vec<String>>,
}

impl Notices {
    pub fn add_failure(&mut self, id: &str, name: &str, error: &str) {
        let lines = self.failures.entry(error.to_owned()).or_default();
        lines.push(title(id, name));
    }

    /// Leaves out what somebody deselected or excluded.
    pub fn add_skips(&mut self, id: &str, name: &str, skips: &[Skip]) {
        let is_notable =
            |skip: &&Skip| !skip.reason.is_routine() || skip.reason == Reason::OtherDestination;
        let notable: Vec<Skip> = skips.iter().filter(is_notable).cloned().collect();
        self.add_every_skip(id, name, &notable);
    }

    /// For a connection with no edge, the routine skips are the reason.
    pub fn add_every_skip(&mut self, id: &str, name: &str, skips: &[Skip]) {
        for (Skip { reason, detail, .. }, subjects) in Skip::grouped(skips) {
            let line = match subjects[..] {
                [group] if *reason == Reason::AccountAssumed => format!("the group {group}"),
                [whole] if whole == id || whole == name => title(id, name),
                _ => format!("{}: {}", title(id, name), abridged(&subjects).join(", ")),
            };
            let lines = self.skips.entry((*reason, detail.clone())).or_default();
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
    }

    /// Writes a paragraph for each cause, and an empty line after each.
    pub fn as_text(&self) -> String {
        let skips = self.skips.iter().map(|((reason, detail), lines)| {
            let label = if reason.is_routine() {
                "skipped,".to_owned()
            } else {
                paint(WARNING, "!")
            };
            paragraph(&label, &cause(*reason, detail), lines)
        });
        let failures = (self.failures.iter())
            .map(|(error, lines)| paragraph(&paint(BAD, "failed:"), error, lines));
        skips.chain(failures).collect()
    }
}

fn cause(reason: Reason, detail: &Option<String>) -> String {
    match detail {
        Some(detail) => format!("{} ({detail})", reason.advice()),
        None => reason.advice().to_owned(),
    }
}

/// `label` may be painted. The rest is made safe here.
fn paragraph(label: &str, cause: &str, lines: &[String]) -> String {
    let lines: String = (abridged(lines).iter())
        .map(|line| format!("    {line}\n"))
        .collect();
    format!("{label} {}\n{lines}\n", safe(cause))
}

//! What the checks found.

use fivetran_lineage_clients::error::{Error, ErrorKind};
use serde::Serialize;

use super::check::Check;
use crate::output::text::{BAD, BOLD, GOOD, WARNING, counted, paint, safe};

/// Beyond these the text counts a finding's subjects; the JSON names them all.
const MAX_SUBJECTS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// Nothing is wrong, so it does not change the exit code.
    Note,
    Failed,
    Skipped,
}

#[derive(Serialize)]
pub struct Finding {
    check: Check,
    status: Status,
    finding: String,
    remedy: Option<String>,
    subjects: Vec<String>,
    /// TOML to paste into the rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
}

/// A check has one finding or more.
#[derive(Default, Serialize)]
pub struct DoctorReport {
    checks: Vec<Finding>,
}

impl Finding {
    pub fn remedy(&mut self, remedy: impl ToString) -> &mut Self {
        self.remedy = Some(remedy.to_string());
        self
    }

    pub fn subjects(&mut self, subjects: impl IntoIterator<Item = impl ToString>) -> &mut Self {
        self.subjects = subjects
            .into_iter()
            .map(|subject| subject.to_string())
            .collect();
        self
    }

    pub fn rule(&mut self, rule: Option<String>) {
        self.rule = rule;
    }

    fn as_text(&self) -> String {
        let (style, label) = match self.status {
            Status::Ok => (GOOD, "ok"),
            Status::Note => (WARNING, "note"),
            Status::Failed => (BAD, "FAILED"),
            Status::Skipped => (WARNING, "skipped"),
        };
        let mut lines = vec![safe(&self.finding)];
        lines.extend(
            self.subjects
                .iter()
                .take(MAX_SUBJECTS)
                .map(|subject| format!("  {}", safe(subject))),
        );
        if self.subjects.len() > MAX_SUBJECTS {
            lines.push(format!("  and {} more", self.subjects.len() - MAX_SUBJECTS));
        }
        lines.extend(
            self.remedy
                .iter()
                .map(|remedy| format!("{} {}", paint(BOLD, "remedy:"), safe(remedy))),
        );
        let rule = self.rule.iter().flat_map(|rule| rule.lines());
        lines.extend(rule.map(|line| format!("  {}", safe(line))));
        let body = lines.join(&format!("\n{:25}", ""));
        format!(
            "{} {:15} {body}\n",
            paint(style, format!("{label:8}")),
            self.check.name()
        )
    }
}

impl DoctorReport {
    pub fn pass(&mut self, check: Check, finding: impl ToString) -> &mut Finding {
        self.add(check, Status::Ok, finding)
    }

    pub fn note(&mut self, check: Check, finding: impl ToString) -> &mut Finding {
        self.add(check, Status::Note, finding)
    }

    pub fn skip(&mut self, check: Check, why: impl ToString) -> &mut Finding {
        self.add(check, Status::Skipped, why)
    }

    pub fn fail(
        &mut self,
        check: Check,
        finding: impl ToString,
        remedy: impl ToString,
    ) -> &mut Finding {
        self.add(check, Status::Failed, finding).remedy(remedy)
    }

    /// An error that somebody must fix ends with its own remedy. `otherwise` is for an outage or a wrong address.
    pub fn error(&mut self, check: Check, error: &Error, otherwise: &str) -> &mut Finding {
        let message = error.to_string();
        let has_remedy = error.is_about_credentials() || error.kind == ErrorKind::Config;
        match message.split_once("; ").filter(|_| has_remedy) {
            Some((finding, remedy)) => self.fail(check, finding, remedy),
            None => self.fail(check, message, otherwise),
        }
    }

    pub fn has_failures(&self) -> bool {
        self.count(Status::Failed) > 0
    }

    /// Says of each check that did not run what stood in its way.
    pub fn complete(mut self) -> Self {
        for (check, needs) in Check::ALWAYS_REPORTED {
            if self.checks.iter().all(|finding| finding.check != *check) {
                let why = needs.iter().find_map(|need| self.obstacle(*need));
                self.skip(
                    *check,
                    why.unwrap_or_else(|| "there is nothing to try it on".into()),
                );
            }
        }
        self.checks.sort_by_key(|finding| finding.check);
        self
    }

    fn obstacle(&self, check: Check) -> Option<String> {
        let mut findings = self.checks.iter().filter(|finding| finding.check == check);
        findings.find_map(|finding| match finding.status {
            Status::Failed => Some(format!("the {} check failed", check.name())),
            Status::Skipped => Some(format!("the {} check was skipped", check.name())),
            Status::Ok | Status::Note => None,
        })
    }

    pub fn as_text(&self) -> String {
        let findings: String = self.checks.iter().map(Finding::as_text).collect();
        let failed = self.count(Status::Failed);
        let skipped = self.count(Status::Skipped);
        format!(
            "{findings}\n{}, {} skipped.\n",
            counted(failed, "failure"),
            counted(skipped, "check")
        )
    }

    fn count(&self, status: Status) -> usize {
        self.checks
            .iter()
            .filter(|finding| finding.status == status)
            .count()
    }

    fn add(&mut self, check: Check, status: Status, finding: impl ToString) -> &mut Finding {
        self.checks.push_mut(Finding {
            check,
            status,
            finding: finding.to_string(),
            remedy: None,
            subjects: Vec::new(),
            rule: None,
        })
    }
}

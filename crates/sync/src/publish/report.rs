//! What a run did, and what it left out.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use fivetran_lineage_core::{Reason, Skip, Usage};
use serde_json::{Value, json};

use super::Resume;
use fivetran_lineage_clients::error::Error;

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub owner: String,
    pub name: String,
    pub outcome: Outcome,
    pub sent: usize,
    pub removed: usize,
    pub unchanged: usize,
    pub skips: Vec<Skip>,
    /// The connection uses this much of the budgets.
    pub usage: Usage,
    /// The whole deployment uses this many edges, if the run had cause to count them.
    pub budget_used: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    /// The run finished, perhaps with skips.
    #[default]
    Done,
    /// A run that began after the message was queued has finished.
    AlreadyDone,
    /// The deadline came. Progress was made, and is saved.
    Unfinished(Resume),
    /// A vendor's limit or another run's lease puts the work off. That is no failure.
    Waiting {
        delay: Duration,
        cause: Error,
    },
    Failed(Error),
}

impl From<Error> for Outcome {
    fn from(cause: Error) -> Self {
        match cause.wait() {
            Some(delay) => Self::Waiting { delay, cause },
            None => Self::Failed(cause),
        }
    }
}

impl Outcome {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::AlreadyDone => "already_done",
            Self::Unfinished(_) => "unfinished",
            Self::Waiting { .. } => "waiting",
            Self::Failed(_) => "failed",
        }
    }

    pub fn error(&self) -> Option<&Error> {
        match self {
            Self::Failed(cause) | Self::Waiting { cause, .. } => Some(cause),
            _ => None,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.label())?;
        self.error().map_or(Ok(()), |error| write!(f, ": {error}"))
    }
}

impl Report {
    pub fn count(&self, reason: Reason) -> usize {
        self.skips
            .iter()
            .filter(|skip| skip.reason == reason)
            .count()
    }

    /// Counts what has stopped following Fivetran because it could not be read or named.
    pub fn unreadable(&self) -> usize {
        use Reason::{InDoubt, NameTooLong, SourceHidden, Unreadable};
        let reasons = [Unreadable, InDoubt, SourceHidden, NameTooLong];
        reasons.map(|reason| self.count(reason)).iter().sum()
    }

    pub(super) fn skipped(&self) -> BTreeMap<Reason, usize> {
        let mut skipped = BTreeMap::new();
        for skip in &self.skips {
            *skipped.entry(skip.reason).or_default() += 1;
        }
        skipped
    }

    /// Gives counts only, so that its size does not grow with the tables.
    pub fn summary(&self) -> Value {
        json!({
            "connection": self.owner,
            "name": self.name,
            "outcome": self.outcome.label(),
            "sent": self.sent,
            "removed": self.removed,
            "unchanged": self.unchanged,
            "unresolved": self.count(Reason::Unresolved),
            "waiting": self.count(Reason::Waiting),
            "held": self.count(Reason::RemovalHeld),
            "column_edges": self.usage.columns,
            "skipped": self.skipped(),
            "error": self.outcome.error().map(ToString::to_string),
        })
    }
}

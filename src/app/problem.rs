//! What could not be resolved, at its place in the app's code.

use std::fmt;

use serde::Serialize;

use super::extract::{self, Statement};
use super::sql;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    /// Relative to the app's folder.
    pub file: String,
    pub line: usize,
    /// The cause and the remedy. Like `file`, it can hold the app's control characters.
    pub message: String,
    /// No edge of the whole app is removed while this lasts.
    pub stops_removals: bool,
}

impl Problem {
    pub(super) fn in_code(problem: &extract::Problem) -> Self {
        let extract::Problem { file, line, message, incomplete } = problem.clone();
        Self { file, line, message, stops_removals: incomplete }
    }

    pub(super) fn at(statement: &Statement, message: String) -> Self {
        Self { file: statement.file.clone(), line: statement.line, message, stops_removals: false }
    }

    pub(super) fn in_sql(statement: &Statement, problem: &sql::Problem) -> Self {
        let message = &problem.message;
        match (problem.hole.and_then(|hole| statement.holes.get(hole)), problem.line) {
            (Some(hole), _) => Self {
                file: hole.file.clone(),
                line: hole.line,
                ..Self::at(statement, format!("`{}`: {message}", hole.source))
            },
            // The text may be put together from several files, so its lines are not those of the first.
            (None, Some(line @ 2..)) => Self::at(statement, format!("in line {line} of this SQL, {message}")),
            (None, _) => Self::at(statement, message.clone()),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.message)?;
        if self.stops_removals { f.write_str(" (until then, nothing is removed)") } else { Ok(()) }
    }
}

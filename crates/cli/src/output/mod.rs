//! Printing: results to stdout, all else to stderr, colour only on a terminal.

mod budget;
pub mod mermaid;
mod notices;
pub mod text;

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};
use std::sync::{LazyLock, Mutex, PoisonError};

pub use budget::Budget;
use fivetran_lineage_clients::logging::Fields;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
pub use notices::Notices;
use serde::Serialize;
use text::{BAD, WARNING, paint, safe};
use tracing::Level;

use super::{CliError, Result};

/// The bars are drawn on stderr, and only if that is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static WARNINGS_SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
}

impl Format {
    pub fn print<T: Serialize>(self, report: &T, as_text: impl FnOnce(&T) -> String) -> Result<()> {
        match self {
            Self::Table => print(&as_text(report)),
            Self::Json => print_json(report),
        }
    }
}

pub fn print_json(report: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(report)
        .map_err(|error| CliError::Failure(format!("cannot write JSON: {error}")))?;
    print(&format!("{}\n", text::safe_json(&json)))
}

/// Names in `text` must have been through `text::safe`.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        // A reader such as `head` has had enough.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(CliError::Failure(format!(
            "cannot write the result: {error}"
        ))),
        _ => Ok(()),
    }
}

/// Writes text that is ready for a terminal to stderr, for a format whose stdout has no place for it.
pub fn print_to_stderr(text: &str) {
    // There is nowhere to report that stderr cannot be written.
    let _ = BARS.suspend(|| anstream::stderr().write_all(text.as_bytes()));
}

/// Writes one line, so that no name in it can start another, where a CI runner would obey `::`.
/// A warning that has been shown already is dropped.
pub fn log_to_stderr(level: Level, message: &str) {
    if level == Level::WARN {
        let mut shown = WARNINGS_SHOWN
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !shown.insert(message.to_owned()) {
            return;
        }
    }
    let label = match level {
        Level::ERROR => paint(BAD, "error:"),
        Level::WARN => paint(WARNING, "warning:"),
        _ => format!("{}:", level.as_str().to_lowercase()),
    };
    print_to_stderr(&format!("{label} {}\n", safe(message)));
}

pub fn log(level: Level, mut fields: Fields) {
    let message = fields
        .remove("message")
        .and_then(|message| message.as_str().map(str::to_owned))
        .unwrap_or_default();
    log_to_stderr(
        level,
        &fields.iter().fold(message, |line, (name, value)| {
            format!("{line} {name}={value}")
        }),
    );
}

/// Call `finish_and_clear` before printing a result.
pub fn progress_bar(unit: &str, length: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{bar:30}} {{pos}}/{{len}} {unit} {{wide_msg}}"));
    BARS.add(
        ProgressBar::new(length as u64)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())),
    )
}

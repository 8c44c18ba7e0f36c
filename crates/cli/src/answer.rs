//! Prints a question's answer, with what it rests on: the history's period, a snapshot's age, and the gaps.

use std::collections::BTreeSet;

use fivetran_lineage_graph::{Graph, Period};
use jiff::Timestamp;
use serde::Serialize;

use crate::graph_source::snapshot_age;
use crate::output::text::{self, BOLD, WARNING, paint, safe};
use crate::{Result, output};

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
const MAX_GAPS: usize = 5;
pub const NO_CONNECTION: &str = "the API key sees no connection into this Snowflake account; check SNOWFLAKE_ACCOUNT and the key";

/// Lines for a terminal, or the same in Markdown. Names, values and cells are escaped. Sentences, labels and the rest
/// of a heading are not, so they must hold nobody else's text.
pub struct Page {
    is_markdown: bool,
    pub lists_all: bool,
    text: String,
}

impl Page {
    pub fn new(is_markdown: bool, lists_all: bool) -> Self {
        Self {
            is_markdown,
            lists_all,
            text: String::new(),
        }
    }

    pub fn line_count(&self) -> usize {
        self.text.lines().count()
    }

    pub fn heading(&mut self, name: &str, rest: &str) {
        self.blank_line();
        self.text += &match self.is_markdown {
            true => format!("### {} {rest}\n\n", code_span(name)),
            false => format!("{} {rest}\n", paint(BOLD, name)),
        };
    }

    /// Starts a paragraph.
    pub fn sentence(&mut self, words: &str) {
        self.blank_line();
        self.text += &format!("{words}\n");
    }

    /// Writes the first `most` values under one label, and counts the rest.
    pub fn list(&mut self, label: &str, values: impl IntoIterator<Item = String>, most: usize) {
        let mut values = Vec::from_iter(values);
        if values.len() > most + 1 && !self.lists_all {
            let more = values.len() - most;
            values.truncate(most);
            values.push(format!("and {more} more"));
        }
        for (place, value) in values.iter().enumerate() {
            self.text += &match (self.is_markdown, place) {
                (true, 0) => format!("- {label}\n  - {}\n", code_span(value)),
                (true, _) => format!("  - {}\n", code_span(value)),
                (false, 0) => format!("  {label:9} {}\n", safe(value)),
                (false, _) => format!("  {:9} {}\n", "", safe(value)),
            };
        }
    }

    pub fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        if !self.is_markdown {
            let table = text::table(header, rows);
            self.text
                .extend(table.lines().map(|line| format!("  {line}\n")));
            return;
        }
        self.blank_line();
        self.text += &format!("| {} |\n{}|\n", header.join(" | "), "|---".repeat(N));
        for row in rows {
            let cells = row.map(|cell| code_span(&cell).replace('|', "\\|"));
            self.text += &format!("| {} |\n", cells.join(" | "));
        }
    }

    pub fn print(mut self, graph: &Graph, gaps: &[String]) -> Result<()> {
        if !gaps.is_empty() {
            let words = "This answer is incomplete:";
            self.sentence(&match self.is_markdown {
                true => format!("**{words}**\n"),
                false => paint(WARNING, words),
            });
            self.list("Gaps", gaps.iter().cloned(), MAX_GAPS);
        }
        let period = graph.period.map(|period| period.to_string());
        let basis = Vec::from_iter(snapshot_age(graph).into_iter().chain(period));
        if !basis.is_empty() {
            self.sentence(&basis.join("\n"));
        }
        self.list("Notes", graph.notes.iter().cloned(), MAX_GAPS);
        output::print(&self.text)
    }

    pub fn blank_line(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }
}

pub fn print_json(graph: &Graph, answer: &impl Serialize) -> Result<()> {
    #[derive(Serialize)]
    struct Report<'a, T> {
        #[serde(flatten)]
        answer: T,
        taken_at: Timestamp,
        from_snapshot: bool,
        period: Option<Period>,
        notes: &'a BTreeSet<String>,
    }
    output::print_json(&Report {
        answer,
        taken_at: graph.taken_at,
        from_snapshot: graph.is_from_snapshot,
        period: graph.period,
        notes: &graph.notes,
    })
}

/// Says on stderr what a page would end with, for a format that has only rows.
pub fn log_basis(graph: &Graph, gaps: &[String]) {
    for line in snapshot_age(graph).iter().chain(&graph.notes) {
        output::print_to_stderr(&format!("{}\n", safe(line)));
    }
    for gap in gaps {
        output::log_to_stderr(tracing::Level::ERROR, gap);
    }
}

pub fn csv_line(cells: &[impl AsRef<str>]) -> String {
    Vec::from_iter(cells.iter().map(|cell| csv_cell(cell.as_ref()))).join(",") + "\n"
}

/// Returns the word that the JSON has for a variant.
pub fn word(variant: impl Serialize) -> String {
    let json = serde_json::to_value(variant).unwrap_or_default();
    json.as_str().unwrap_or_default().to_owned()
}

/// As in `1,204,330`.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// A leading apostrophe makes a spreadsheet take the cell for text. A semicolon is quoted as well, because in many
/// locales it ends a cell.
fn csv_cell(name: &str) -> String {
    let mut cell = Vec::from_iter(name.split('\n').map(safe)).join("\n");
    if cell.trim_start().starts_with(FORMULA_SIGNS) {
        cell.insert(0, '\'');
    }
    if cell.contains([',', ';', '"', '\n']) {
        format!("\"{}\"", cell.replace('"', "\"\""))
    } else {
        cell
    }
}

pub fn code_span(name: &str) -> String {
    if name.is_empty() {
        return String::new();
    }
    let longest = name.split(|c| c != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0) + 1);
    let padding = if name.contains('`') { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", safe(name))
}

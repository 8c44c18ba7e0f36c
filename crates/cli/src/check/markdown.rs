//! Outside text stands only in code spans and blocks, where it cannot become a link, a mention or HTML.

use std::collections::BTreeSet;

use fivetran_lineage_graph::check::Verdict;

use super::report::{MAX_FINDINGS, Report, WORST_FIRST, details, reason, word};
use crate::answer::code_span;
use crate::output::text::safe;

/// GitHub refuses a comment of more than 65,536 characters. The rest is room for the counts and the notes.
const MAX_BYTES: usize = 56_000;

pub fn write(report: &Report) -> String {
    let mut text = format!("### {}\n\n{}\n", report.headline(), report.counts());
    let mut said = BTreeSet::new();
    for verdict in WORST_FIRST {
        let mut entries = Vec::new();
        let mut length = text.len();
        for finding in report.with_verdict(verdict).take(MAX_FINDINGS) {
            let entry = if verdict == Verdict::Safe {
                format!(
                    "{}: {}",
                    report.title(finding, |name| safe(name)),
                    reason(finding)
                )
            } else {
                let lines = [vec![reason(finding)], details(finding, &mut said)].concat();
                format!(
                    "\n**{}**: {}\n\n{}",
                    word(verdict),
                    report.title(finding, code_span),
                    code_block(&lines)
                )
            };
            length += entry.len();
            if length > MAX_BYTES {
                break;
            }
            entries.push(entry);
        }
        let rest = report.the_rest(verdict, entries.len());
        if verdict != Verdict::Safe {
            text.extend(entries);
            text.extend(rest.map(|rest| format!("\n**{}**: {rest}\n", word(verdict))));
        } else if report.with_verdict(verdict).next().is_some() {
            entries.extend(rest);
            let block = code_block(&entries);
            text += &format!("\n<details><summary>Safe changes</summary>\n\n{block}\n</details>\n");
        }
    }
    let footnotes = report.footnotes();
    if !footnotes.is_empty() {
        text += &format!("\n{}", code_block(&footnotes));
    }
    text
}

/// The fence has more backticks than the text has in a row, so that the text cannot end its own block.
fn code_block(lines: &[String]) -> String {
    let text = lines.join("\n");
    let longest = text.split(|character| character != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or_default().max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n")
}

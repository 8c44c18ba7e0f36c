//! A check's report, and the words that its formats share. Whatever is returned as text is fit for a terminal.

use std::collections::BTreeSet;

use fivetran_lineage_graph::check::{self, Dependent, Finding, Reader, Request, Verdict};
use fivetran_lineage_graph::{Connection, Graph, Period};
use fivetran_lineage_schema::Reading;
use jiff::Timestamp;
use serde::Serialize;

use crate::graph_source::snapshot_age;
use crate::output::text::{BAD, GOOD, WARNING, counted, paint, safe};

pub const WORST_FIRST: [Verdict; 5] = [
    Verdict::Exposes,
    Verdict::Used,
    Verdict::Unknown,
    Verdict::Accepted,
    Verdict::Safe,
];
// Only the JSON lists what is beyond these.
pub const MAX_FINDINGS: usize = 50;
const MAX_READERS: usize = 4;
const MAX_DEPENDENTS: usize = 6;
const MAX_NAMES: usize = 3;

#[derive(Serialize)]
pub struct Report {
    connection: String,
    name: String,
    /// All that were checked.
    connections: Vec<Covered>,
    pub verdict: Verdict,
    statements: usize,
    unclear_statements: usize,
    files_left_out: Vec<String>,
    period: Option<Period>,
    snapshot_taken_at: Option<Timestamp>,
    notes: Vec<String>,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Covered {
    id: String,
    name: String,
}

impl Report {
    pub fn new(
        graph: &Graph,
        connection: &Connection,
        request: &Request,
        reading: &Reading,
        files_left_out: Vec<String>,
    ) -> Self {
        let findings = check::judge(graph, request);
        let connections = check::covered(graph, request)
            .into_iter()
            .map(|it| Covered {
                id: it.id.clone(),
                name: it.name.clone(),
            });
        let connections = Vec::from_iter(connections);
        let names = Vec::from_iter(connections.iter().map(|it| &it.name));
        let notes = [
            (names.len() > 1).then(|| format!("Checked the connections {}.", some(&names))),
            (!files_left_out.is_empty()).then(|| {
                format!(
                    "Left out, as down files or no migrations: {}.",
                    some(&files_left_out)
                )
            }),
            snapshot_age(graph),
            graph.period.map(|period| period.to_string()),
        ];
        Self {
            connection: connection.id.clone(),
            name: connection.name.clone(),
            verdict: findings
                .iter()
                .map(|it| it.verdict)
                .max()
                .unwrap_or(Verdict::Safe),
            statements: reading.statements,
            unclear_statements: reading.unclear_statements,
            period: graph.period,
            snapshot_taken_at: graph.is_from_snapshot.then_some(graph.taken_at),
            notes: notes
                .into_iter()
                .flatten()
                .chain(graph.notes.iter().cloned())
                .collect(),
            connections,
            files_left_out,
            findings,
        }
    }

    pub fn as_text(&self) -> String {
        let mut said = BTreeSet::new();
        let mut text = String::new();
        for verdict in WORST_FIRST {
            let label = painted(verdict, &format!("{:<8}", word(verdict)));
            for finding in self.with_verdict(verdict).take(MAX_FINDINGS) {
                text += &format!(
                    "{label} {}: {}\n",
                    self.title(finding, |name| safe(name)),
                    reason(finding)
                );
                text.extend(
                    details(finding, &mut said)
                        .iter()
                        .map(|line| format!("         {line}\n")),
                );
            }
            text.extend(
                self.the_rest(verdict, MAX_FINDINGS)
                    .map(|line| format!("{label} {line}\n")),
            );
        }
        if !text.is_empty() {
            text += "\n";
        }
        text += &format!(
            "{} {}\n",
            painted(self.verdict, &format!("{}.", self.headline())),
            self.counts()
        );
        text.extend(self.footnotes().iter().map(|note| format!("{note}\n")));
        text
    }

    pub fn with_verdict(&self, verdict: Verdict) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |it| it.verdict == verdict)
    }

    pub fn the_rest(&self, verdict: Verdict, shown: usize) -> Option<String> {
        more(self.with_verdict(verdict).count(), shown, "finding")
    }

    /// `write_name` makes outside text fit for the format.
    pub fn title(&self, finding: &Finding, write_name: impl Fn(&str) -> String) -> String {
        let subject = match (&finding.name, finding.phrase.as_str()) {
            (None, "") => "a statement".into(),
            (None, phrase) => write_name(&format!("the database {phrase}")),
            (Some(name), "") => write_name(name),
            (Some(name), phrase) => write_name(&format!("{name} {phrase}")),
        };
        let place = (finding.file.as_ref().zip(finding.line))
            .map(|(file, line)| format!(" in {}", write_name(&format!("{file}:{line}"))));
        let connection = (self.connections.iter())
            .find(|it| self.connections.len() > 1 && Some(&it.id) == finding.connection.as_ref())
            .map(|it| format!(", for {}", write_name(&it.name)));
        [Some(subject), place, connection]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn headline(&self) -> &'static str {
        match self.verdict {
            Verdict::Safe => "The change harms no use",
            Verdict::Accepted => "What the change may harm is accepted",
            Verdict::Unknown => "Cannot tell whether the change is safe",
            Verdict::Used => "Something depends on the change",
            Verdict::Exposes => "The change would load protected data in clear",
        }
    }

    pub fn counts(&self) -> String {
        let count = |verdict| match (self.with_verdict(verdict).count(), verdict) {
            (0, Verdict::Exposes | Verdict::Accepted) => None,
            (count, _) => Some(format!("{count} {}", word(verdict))),
        };
        let counts = Vec::from_iter(WORST_FIRST.into_iter().filter_map(count)).join(", ");
        match self.statements {
            0 => format!("{counts}."),
            all => {
                let understood = all.saturating_sub(self.unclear_statements);
                format!(
                    "{counts}; understood {understood} of {}.",
                    counted(all, "statement")
                )
            }
        }
    }

    pub fn footnotes(&self) -> Vec<String> {
        let how_to_accept = (self.verdict > Verdict::Accepted).then_some(
            "To go ahead all the same, put `-- lineage-accept: REASON` before the statement, or give --accept NAME.",
        );
        let notes = self.notes.iter().map(String::as_str).chain(how_to_accept);
        notes.map(one_line).collect()
    }
}

pub fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Safe => "safe",
        Verdict::Accepted => "accepted",
        Verdict::Unknown => "unknown",
        Verdict::Used => "used",
        Verdict::Exposes => "exposes",
    }
}

fn painted(verdict: Verdict, text: &str) -> String {
    let style = match verdict {
        Verdict::Safe => GOOD,
        Verdict::Accepted | Verdict::Unknown => WARNING,
        Verdict::Used | Verdict::Exposes => BAD,
    };
    paint(style, text)
}

pub fn reason(finding: &Finding) -> String {
    one_line(&finding.reason)
}

/// Returns the lines under a finding's title. Many findings share a gap, so a note that is in `said` is left out.
pub fn details<'f>(finding: &'f Finding, said: &mut BTreeSet<&'f str>) -> Vec<String> {
    let mut lines = Vec::new();
    lines.extend(finding.accepted.iter().map(|accepted| {
        let why = accepted.reason.as_deref().unwrap_or("named by --accept");
        format!("Accepted, though {}: {why}", word(accepted.verdict))
    }));
    lines.extend(finding.effect.clone());
    lines.extend(finding.readers.iter().take(MAX_READERS).map(reader));
    lines.extend(more(finding.readers.len(), MAX_READERS, "reader"));
    if !finding.shares.is_empty() {
        lines.push(format!(
            "shared through {}",
            some(&Vec::from_iter(&finding.shares))
        ));
    }
    // The direct dependents are those that must be mended, and people know the apps and dashboards by name.
    let mut dependents = Vec::from_iter(&finding.dependents);
    dependents.sort_by_key(|it| (it.path.len() > 2, !it.is_external));
    lines.extend(
        dependents
            .iter()
            .take(MAX_DEPENDENTS)
            .map(|it| dependent(it)),
    );
    lines.extend(more(dependents.len(), MAX_DEPENDENTS, "dependent"));
    lines.extend(
        finding
            .notes
            .iter()
            .filter(|note| said.insert(note))
            .cloned(),
    );
    lines.iter().map(|line| one_line(line)).collect()
}

fn reader(reader: &Reader) -> String {
    let mut line = format!(
        "{} read {} {}, last on {}",
        reader.name,
        some(&reader.objects),
        counted(usize::try_from(reader.count).unwrap_or(usize::MAX), "time"),
        reader.last_at.strftime("%F"),
    );
    if !reader.wrote.is_empty() {
        line += &format!(", to write {}", some(&reader.wrote));
    }
    line
}

fn dependent(dependent: &Dependent) -> String {
    let name = &dependent.name;
    if dependent.writes {
        format!("{name} writes the table")
    } else if dependent.by_table {
        format!("may feed {name} (by table)")
    } else if dependent.by_filter {
        format!("decides the rows of {name}")
    } else {
        format!("feeds {name}")
    }
}

fn more(all: usize, shown: usize, noun: &str) -> Option<String> {
    let rest = all.checked_sub(shown).filter(|rest| *rest > 0)?;
    Some(format!(
        "and {}, which --format json lists",
        counted(rest, &format!("more {noun}"))
    ))
}

fn some(names: &[impl AsRef<str>]) -> String {
    let first = Vec::from_iter(names.iter().take(MAX_NAMES).map(AsRef::as_ref)).join(", ");
    match names.len().saturating_sub(MAX_NAMES) {
        0 => first,
        rest => format!("{first} and {rest} more"),
    }
}

fn one_line(text: &str) -> String {
    safe(text.replace('\n', " "))
}

//! A verdict with its evidence. These types are the JSON that `check` prints.

use std::collections::BTreeSet;

use fivetran_lineage_schema::{Change, ChangeKind, ColumnType, Feed, Key, Subject};
use serde::Serialize;

use super::affected::{Dependent, Reader, dependents};
use super::cases::{Case, Test};
use super::sources::is_like;
use crate::{Gap, Graph, Node, Part, SEE_MASKED, Scope};

const INCOMPLETE: &str = "no use was found, but not all could be read";

/// The worst finding decides, and a known harm is worse than a doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Safe,
    Accepted,
    #[default]
    Unknown,
    Used,
    Exposes,
}

#[derive(Debug, Default, Serialize)]
pub struct Finding {
    /// A statement that could not be read may name nothing.
    pub name: Option<String>,
    pub change: Option<&'static str>,
    /// The change in words that follow the name, such as "is renamed to total".
    #[serde(skip)]
    pub phrase: String,
    pub file: Option<String>,
    pub line: Option<u64>,
    pub connection: Option<String>,
    pub target_table: Option<String>,
    pub verdict: Verdict,
    pub reason: String,
    /// What would happen in Snowflake.
    pub effect: Option<String>,
    pub accepted: Option<Acceptance>,
    /// What could not be read.
    pub notes: Vec<String>,
    /// The latest comes first.
    pub readers: Vec<Reader>,
    pub shares: BTreeSet<String>,
    /// The nearest comes first.
    pub dependents: Vec<Dependent>,
}

#[derive(Debug, Serialize)]
pub struct Acceptance {
    /// The verdict that the finding would otherwise have.
    pub verdict: Verdict,
    /// Only a comment gives one.
    pub reason: Option<String>,
}

impl Finding {
    /// Returns the verdict, as it was before any acceptance.
    pub fn found(&self) -> Verdict {
        self.accepted.as_ref().map_or(self.verdict, |it| it.verdict)
    }

    pub(super) fn of(case: &Case, graph: &Graph, accepted: &[Vec<String>]) -> Option<Self> {
        let change = &case.change;
        let mut finding = Self::tested(case, graph);
        if let Some(exposure) = &case.exposure {
            finding.verdict = Verdict::Exposes;
            finding.reason = "its new name is not protected".into();
            let effects = [Some(exposure.clone()), finding.effect]
                .into_iter()
                .flatten();
            finding.effect = Some(Vec::from_iter(effects).join(" "));
        }
        if change.kind == ChangeKind::Added && finding.verdict == Verdict::Safe {
            return None;
        }
        let subject = change.subject.clone().unwrap_or_default();
        let (schema, table) = match case.table {
            Some(table) => (Some(&table.key.schema), Some(&table.key.table)),
            None => (subject.schemas.first(), subject.table.as_ref()),
        };
        let column = subject.column.as_ref();
        let is_named = |name: &Vec<String>| names(name, [schema, table, column]);
        if finding.verdict != Verdict::Safe
            && (change.accepted.is_some() || accepted.iter().any(is_named))
        {
            finding.accepted = Some(Acceptance {
                verdict: std::mem::replace(&mut finding.verdict, Verdict::Accepted),
                reason: change.accepted.clone(),
            });
        }
        let is_in_file = change.kind != ChangeKind::Named;
        let (word, phrase) = words(change);
        Some(Self {
            name: match (case.table, column) {
                (Some(table), Some(column)) => Some(format!("{}.{column}", table.key)),
                (Some(table), None) => Some(table.key.to_string()),
                (None, _) => change.subject.as_ref().map(ToString::to_string),
            },
            change: word,
            phrase,
            file: is_in_file.then(|| change.file.clone()),
            line: is_in_file.then_some(change.line),
            connection: case.connection.map(|it| it.id.clone()),
            target_table: case.table.and_then(|table| table.landing().cloned()),
            ..finding
        })
    }

    fn tested(case: &Case, graph: &Graph) -> Self {
        match &case.test {
            Test::NotLoaded(reason) => Self::passed(graph, reason, &[]),
            Test::Harmless(reason) => Self::harmless(graph, reason),
            Test::Unknown(reason, gaps) => Self {
                reason: reason.clone(),
                notes: graph.describe_gaps(gaps),
                ..Self::default()
            },
            Test::Uses {
                node,
                effect,
                doubt,
            } => Self::by_uses(graph, node, effect, doubt.as_deref()),
            Test::NewType {
                column,
                to,
                at_stake,
            } => Self::by_type(graph, column, to, at_stake),
            Test::NewColumn(table) => {
                let column = case
                    .change
                    .subject
                    .as_ref()
                    .and_then(|it| it.column.as_deref());
                Self::by_star_views(graph, table, column.unwrap_or_default())
            }
        }
    }

    /// Only this gives `safe`, and a gap keeps it from doing so.
    fn passed(graph: &Graph, reason: &str, gaps: &[Gap]) -> Self {
        let (verdict, reason) = match gaps {
            [] => (Verdict::Safe, reason),
            _ => (Verdict::Unknown, INCOMPLETE),
        };
        Self {
            verdict,
            reason: reason.into(),
            notes: graph.describe_gaps(gaps),
            ..Self::default()
        }
    }

    /// Since an old snapshot was taken, Fivetran may have begun to load more, or been set up anew.
    fn harmless(graph: &Graph, reason: &str) -> Self {
        let gaps = graph
            .gaps_of(Scope::Account)
            .filter(|gap| gap.part == Part::Snapshot);
        Self::passed(graph, reason, &Vec::from_iter(gaps.cloned()))
    }

    fn by_uses(graph: &Graph, node: &Node, effect: &str, doubt: Option<&str>) -> Self {
        let uses = graph.uses(node);
        if !uses.is_used() {
            let reason = match uses.is_absent {
                true => format!("Snowflake has no column {} yet", graph.name(node)),
                false => format!("nothing uses {}", graph.name(node)),
            };
            return Self::passed(graph, &reason, &uses.gaps);
        }
        let mut finding = Self {
            notes: graph.describe_gaps(&uses.gaps),
            readers: uses
                .readers()
                .iter()
                .map(|it| Reader::new(graph, it))
                .collect(),
            shares: uses.shares.iter().map(|(_, name)| (*name).into()).collect(),
            dependents: dependents(graph, &uses),
            ..Self::default()
        };
        let is_masked = uses
            .dependents()
            .any(|(_, it)| graph.object(&it.object).is_masked);
        if is_masked && !finding.notes.iter().any(|note| note.contains(SEE_MASKED)) {
            finding.notes.push(SEE_MASKED.into());
        }
        match doubt {
            Some(doubt) => finding.reason = format!("it has {}, and {doubt}", finding.counts()),
            None => {
                finding.verdict = Verdict::Used;
                finding.reason = finding.counts();
                finding.effect = Some(effect.into());
            }
        }
        finding
    }

    fn by_type(graph: &Graph, column: &Node, to: &ColumnType, at_stake: &Node) -> Self {
        let types = &graph.object(&column.object).columns;
        let name = graph.name(column);
        let Some(from) = column.column.as_ref().and_then(|it| types.get(it)) else {
            return Self::by_uses(
                graph,
                at_stake,
                "",
                Some("its type in Snowflake could not be read"),
            );
        };
        let effect = format!(
            "{name} is {from}, and would get values of another kind. Fivetran keeps the wider of the two types, \
             and replaces the column if it must."
        );
        let doubt = format!(
            "what Fivetran makes of the type {to} is not known; if it stays {from}, accept the finding"
        );
        match to.changes_kind(from) {
            Some(false) => Self::harmless(graph, &format!("{name} stays {from} in kind")),
            Some(true) => Self::by_uses(graph, at_stake, &effect, None),
            None => Self::by_uses(graph, at_stake, "", Some(&doubt)),
        }
    }

    fn by_star_views(graph: &Graph, table: &str, column: &str) -> Self {
        if graph
            .object(table)
            .columns
            .keys()
            .any(|it| is_like(it, column))
        {
            return Self::harmless(graph, "Snowflake has the column already");
        }
        let (views, gaps) = graph.star_views(table);
        if views.is_empty() {
            return Self::passed(graph, "no view selects every column", &gaps);
        }
        let view = |id: &&String| Dependent::beside(graph, table, id);
        let mut finding = Self {
            verdict: Verdict::Used,
            effect: Some(format!(
                "Snowflake would refuse to run a view that selects * from {table}, until the view is created again."
            )),
            notes: graph.describe_gaps(&gaps),
            dependents: views.iter().map(view).collect(),
            ..Self::default()
        };
        let reads = (views.iter()).flat_map(|id| {
            graph
                .object(id)
                .reads
                .iter()
                .map(|read| (id.as_str(), read))
        });
        finding.readers = (crate::Reader::all(reads).iter())
            .map(|it| Reader::new(graph, it))
            .collect();
        finding.reason = finding.counts();
        finding
    }

    fn counts(&self) -> String {
        let counts = [
            (self.dependents.len(), "dependent"),
            (self.readers.len(), "reader"),
            (self.shares.len(), "share"),
        ];
        let counted = |(count, noun)| match count {
            0 => None,
            1 => Some(format!("1 {noun}")),
            _ => Some(format!("{count} {noun}s")),
        };
        let at_least = if self.notes.is_empty() {
            ""
        } else {
            "at least "
        };
        let counts = Vec::from_iter(counts.into_iter().filter_map(counted));
        format!("{at_least}{}", counts.join(", "))
    }
}

/// A table's name covers its columns too, and one without a schema covers every schema.
fn names(typed: &[String], [schema, table, column]: [Option<&String>; 3]) -> bool {
    let starts = |parts: &[Option<&String>]| {
        let is_same =
            |(typed, part): (&String, &Option<&String>)| part.is_some_and(|it| is_like(it, typed));
        typed.len() <= parts.len() && typed.iter().zip(parts).all(is_same)
    };
    starts(&[table, column]) || (typed.len() > 1 && starts(&[schema, table, column]))
}

/// Returns the change's word in JSON, and its phrase for people.
fn words(change: &Change) -> (Option<&'static str>, String) {
    let new_name = |to: &Subject| to.column.clone().unwrap_or(to.to_string());
    let (word, phrase) = match &change.kind {
        ChangeKind::Named | ChangeKind::Unclear(_) => return (None, String::new()),
        ChangeKind::Dropped => ("dropped", "is dropped".into()),
        ChangeKind::Renamed { to } => ("renamed", format!("is renamed to {}", new_name(to))),
        ChangeKind::Copied { to } => ("renamed", format!("may live on as {}", new_name(to))),
        ChangeKind::Retyped { to } => ("retyped", format!("is retyped to {to}")),
        ChangeKind::Replaced | ChangeKind::Redefined(_) => ("replaced", "is replaced".into()),
        ChangeKind::KeyChanged { to } => (
            "key_changed",
            match to {
                Key::Unknown => "may get another key".into(),
                Key::Columns(columns) if columns.is_empty() => "loses its key".into(),
                Key::Columns(columns) => format!("gets the key ({})", columns.join(", ")),
            },
        ),
        ChangeKind::FeedCut {
            feed: feed @ Feed::Truncate,
            ..
        } => ("truncated", feed.to_string()),
        ChangeKind::FeedCut { feed, .. } => ("feed_cut", feed.to_string()),
        ChangeKind::Added => ("added", "is added".into()),
        ChangeKind::Created => ("created", "is created".into()),
    };
    (Some(word), phrase)
}

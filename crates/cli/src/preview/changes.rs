//! One connection's plan, and its text.

use std::collections::BTreeMap;

use fivetran_lineage_core::{Account, ColumnEdge, Digest, Edge, EdgeRecord, Reason, Skip};
use fivetran_lineage_sync::publish::Preview;
use serde::Serialize;

use crate::connections::title;
use crate::output::text::{self, BAD, BOLD, GOOD, WARNING, counted, paint, safe};

/// A connection's records as they will be once its plan is carried out.
pub type RecordsAfter<'a> = BTreeMap<Digest, &'a EdgeRecord>;

#[derive(Default, Serialize)]
pub struct Changes {
    pub connection: String,
    pub name: String,
    pub add: Vec<ListedEdge>,
    /// Recorded already, but changed, unresolved or due.
    pub resend: Vec<ListedEdge>,
    pub remove: Vec<ListedEdge>,
    pub held: Vec<ListedEdge>,
    pub unchanged: usize,
    pub skips: Vec<Skip>,
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct ListedEdge {
    #[serde(flatten)]
    pub edge: Edge,
    columns: Vec<ColumnEdge>,
}

impl ListedEdge {
    fn of(record: &EdgeRecord) -> Self {
        Self {
            edge: record.edge.clone(),
            columns: record.columns.clone(),
        }
    }
}

/// What is printed under one pair of namespaces.
#[derive(Default)]
struct Section<'a> {
    /// This counts, by their old source namespace, the edges that only move here.
    moved: BTreeMap<&'a str, usize>,
    lines: String,
}

impl Changes {
    pub fn new(connection: &str, name: &str) -> Self {
        Self {
            connection: connection.to_owned(),
            name: name.to_owned(),
            ..Self::default()
        }
    }

    pub fn fill<'a>(&mut self, preview: &'a Preview) -> RecordsAfter<'a> {
        let Preview {
            desired,
            records,
            plan,
        } = preview;
        self.unchanged = plan.unchanged;
        self.skips = [desired.skips.as_slice(), &plan.skips].concat();

        let mut after: RecordsAfter = records.iter().map(|(key, record)| (*key, record)).collect();
        after.extend((plan.record_updates.iter()).map(|record| (record.edge.key(), record)));
        after.retain(|_, record| !record.is_removed());
        let mut sends: Vec<_> = plan.all_sends().collect();
        sends.sort_by_key(|send| send.index);
        for send in sends {
            match after.insert(send.record.edge.key(), &send.record) {
                None => self.add.push(ListedEdge::of(&send.record)),
                Some(_) => self.resend.push(ListedEdge::of(&send.record)),
            }
        }
        let removed = (plan.all_removals()).filter_map(|record| after.remove(&record.edge.key()));
        self.remove = removed.map(ListedEdge::of).collect();
        let held = plan.held.iter().filter_map(|key| records.get(key));
        self.held = held.map(ListedEdge::of).collect();
        for list in [&mut self.remove, &mut self.held] {
            list.sort_by(|a, b| a.edge.cmp(&b.edge));
        }
        after
    }

    /// Leaves out failures and all skips that nobody chose, which are said once for all connections.
    pub fn as_text(&self, account: &Account) -> String {
        let mut lines = String::new();
        for ((source, target), section) in self.sections() {
            let moved = section.moved.iter().map(|(old, count)| {
                format!(", in place of {old} ({} moved)", counted(*count, "edge"))
            });
            let heading = heading(source, target, account) + &moved.collect::<String>();
            lines += &format!("  {}\n{}", safe(heading), section.lines);
        }
        if self.unchanged > 0 {
            lines += &format!("  {} unchanged\n", counted(self.unchanged, "edge"));
        }
        let mut chosen = self.skips.clone();
        chosen.retain(|skip| skip.reason.is_routine() && skip.reason != Reason::OtherDestination);
        lines += &text::skips(&chosen);
        if lines.is_empty() {
            return lines;
        }
        let title = paint(BOLD, title(&self.connection, &self.name));
        format!("{title}\n{lines}\n")
    }

    fn sections(&self) -> BTreeMap<(&str, &str), Section<'_>> {
        let mut sections = BTreeMap::<_, Section>::new();
        let mut removed = BTreeMap::<_, Vec<&ListedEdge>>::new();
        for listed in &self.remove {
            let twins = removed.entry(without_namespace(&listed.edge)).or_default();
            twins.push(listed);
        }
        let mut added = Vec::new();
        for listed in &self.add {
            match (removed.get_mut(&without_namespace(&listed.edge))).and_then(Vec::pop) {
                Some(old) => {
                    let section = sections.entry(namespaces(&listed.edge)).or_default();
                    *section.moved.entry(&old.edge.source.namespace).or_default() += 1;
                }
                None => added.push(listed),
            }
        }
        for (style, sign, list) in [
            (GOOD, "+", added),
            (WARNING, "~", self.resend.iter().collect()),
            (BAD, "-", removed.into_values().flatten().collect()),
            (WARNING, "held", self.held.iter().collect()),
        ] {
            for ListedEdge { edge, columns } in list {
                let mut line = format!("{} -> {}", edge.source.name, edge.target.name);
                if !columns.is_empty() {
                    line += &format!(" ({})", counted(columns.len(), "column"));
                }
                let section = sections.entry(namespaces(edge)).or_default();
                section.lines += &format!("    {} {}\n", paint(style, sign), safe(line));
            }
        }
        sections
    }
}

fn namespaces(edge: &Edge) -> (&str, &str) {
    (&edge.source.namespace, &edge.target.namespace)
}

/// Returns all of an edge that stays the same when its source's host moves.
fn without_namespace(edge: &Edge) -> impl Ord + '_ {
    (&edge.source.name, &edge.source.kind, &edge.target)
}

/// Our own namespace goes without saying.
fn heading(source: &str, target: &str, account: &Account) -> String {
    let ours = account.namespace();
    if source == target {
        format!("within {source}")
    } else if target == ours {
        format!("from {source}")
    } else if source == ours {
        format!("to {target}")
    } else {
        format!("from {source} to {target}")
    }
}

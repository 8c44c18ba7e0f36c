//! The incidents, on one screen.

use std::collections::BTreeMap;

use fivetran_lineage_graph::questions::affected::{Affected, Consumer};
use fivetran_lineage_graph::questions::stale::{Frozen, Incident, Stale};
use fivetran_lineage_graph::{Graph, Node, Reader};

use super::{ago, span, when};
use crate::answer::{Page, grouped};
use crate::connections::title;
use crate::output::text::counted;

/// The lists of an incident that starts below this line are short.
const LAST_LONG_START: usize = 18;
/// An incident that would start below this line gets one row. All of them then fit in 60 lines.
const LAST_START: usize = 26;
const LONG_LIST: usize = 7;
const SHORT_LIST: usize = 3;
const CAUSE_CHARACTERS: usize = 240;
const SUMMARY_CHARACTERS: usize = 120;

#[derive(Clone, Copy)]
enum Entry<'a> {
    Connection(&'a Incident<'a>),
    Table(&'a Frozen<'a>),
}

pub fn write(page: &mut Page, graph: &Graph, found: &Stale) {
    let connections = found.connections.iter().map(Entry::Connection);
    let entries = connections.chain(found.frozen.iter().map(Entry::Table));
    let (mut used, idle): (Vec<_>, Vec<_>) = entries.partition(|it| it.affected().has_use());
    used.sort_by_key(|entry| entry.affected().rank());

    let mut rest = Vec::new();
    for &entry in &used {
        let line = page.line_count();
        if line > LAST_START && !page.lists_all {
            rest.push(entry);
            continue;
        }
        match entry {
            Entry::Connection(incident) => write_connection(page, graph, incident),
            Entry::Table(table) => write_frozen(page, graph, table),
        }
        let most = if line > LAST_LONG_START {
            SHORT_LIST
        } else {
            LONG_LIST
        };
        write_affected(page, graph, entry.affected(), most);
    }
    if !rest.is_empty() {
        page.sentence("These are stale and used too. `--all` shows what they feed.");
        page.list("Also", rest.iter().map(|it| it.summary(graph)), SHORT_LIST);
    }
    if !idle.is_empty() {
        page.sentence(
            "These connections are not up to date, but no use of their tables was found.",
        );
        page.list("Idle", idle.iter().map(|it| it.summary(graph)), SHORT_LIST);
    }
    let healthy = graph.connections.len() - found.connections.len();
    let all = counted(graph.connections.len(), "connection");
    let conclusion = match used.is_empty() && found.gaps.is_empty() {
        true if graph.is_from_snapshot => {
            " Nothing that is used was stale when the snapshot was taken."
        }
        true => " Nothing that is used is stale.",
        false => "",
    };
    page.sentence(&format!("Healthy: {healthy} of {all}.{conclusion}"));
}

impl<'a> Entry<'a> {
    fn affected(self) -> &'a Affected<'a> {
        match self {
            Self::Connection(incident) => &incident.affected,
            Self::Table(table) => &table.affected,
        }
    }

    fn summary(self, graph: &Graph) -> String {
        match self {
            Self::Table(table) => format!("{} is frozen", table.target_table),
            Self::Connection(incident) => {
                let name = title(incident.connection_id, incident.connection);
                let last = (incident.health.last_sync).map_or("never synced".into(), |at| {
                    format!("synced {}", ago(graph, at))
                });
                clipped(
                    &format!("{name}, {last}, is {}", incident.health),
                    SUMMARY_CHARACTERS,
                )
            }
        }
    }
}

fn write_connection(page: &mut Page, graph: &Graph, incident: &Incident) {
    let health = incident.health;
    let name = title(incident.connection_id, incident.connection);
    page.heading(&name, &format!("is {}", health.state));
    let causes = health.causes.iter().chain(incident.details);
    page.list(
        "Cause",
        causes.map(|cause| clipped(cause, CAUSE_CHARACTERS)),
        SHORT_LIST,
    );
    let synced = health
        .last_sync
        .map_or("never".into(), |at| when(graph, at));
    let due = (health.every_minutes).map(|wait| format!("due every {}", span(wait)));
    let failed = (health.failed_at).map(|at| format!("last failed {}", ago(graph, at)));
    let times = Vec::from_iter([Some(synced), due, failed].into_iter().flatten());
    page.list("Last sync", [times.join("; ")], 1);
    let used = &incident.affected.used_tables;
    let names = first(used.iter().map(|table| table.to_string()));
    let count = format!("{} of {}", used.len(), incident.tables.len());
    page.list("Tables", [format!("{count} used: {names}")], 1);
}

fn write_frozen(page: &mut Page, graph: &Graph, table: &Frozen) {
    page.heading(table.target_table, "is frozen");
    let connection = table.connection_id.zip(table.connection);
    let connection = connection.map(|(id, name)| format!("{}: ", title(id, name)));
    let cause = connection.unwrap_or_default() + table.cause.describe();
    page.list("Cause", [cause], 1);
    let since =
        (table.last_loaded).map_or("before the history starts".into(), |at| when(graph, at));
    page.list("Last load", [since], 1);
}

fn write_affected(page: &mut Page, graph: &Graph, affected: &Affected, most: usize) {
    page.list("Feeds", consumers(&affected.consumers), most);
    let reader = |reader: &Reader| {
        let plural = if reader.count == 1 { "" } else { "s" };
        let (count, last) = (grouped(reader.count), ago(graph, reader.last_at));
        let writes = match reader.wrote.len() {
            0 => String::new(),
            tables => format!("; writes {}", counted(tables, "table")),
        };
        format!(
            "{}: {count} read{plural}, the last {last}{writes}",
            reader.name()
        )
    };
    page.list("Read by", affected.readers.iter().map(reader), most);
    let names = (affected.objects.iter()).map(|id| graph.name(&Node::whole(id)));
    let count = affected.objects.len();
    let objects =
        (!affected.objects.is_empty()).then(|| format!("{count} downstream: {}", first(names)));
    page.list("Objects", objects, 1);
}

/// The kinds take turns, so that an app's fifty routes do not push a share off the screen.
fn consumers(consumers: &[Consumer]) -> Vec<String> {
    let mut seen = BTreeMap::<&str, usize>::new();
    let mut lines = Vec::from_iter(consumers.iter().map(|Consumer { kind, name, .. }| {
        let turn = seen.entry(kind).or_default();
        *turn += 1;
        (*turn, format!("{kind} {name}"))
    }));
    lines.sort();
    lines.into_iter().map(|(_, line)| line).collect()
}

fn first(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = if names.len() > SHORT_LIST {
        ", …"
    } else {
        ""
    };
    Vec::from_iter(names.take(SHORT_LIST)).join(", ") + more
}

/// Fivetran's texts can run to pages.
fn clipped(text: &str, characters: usize) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    match line.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

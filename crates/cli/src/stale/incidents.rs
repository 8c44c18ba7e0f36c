//! The incidents, on one screen.

use std::collections::BTreeMap;

use fivetran_lineage_graph::questions::affected::{Affected, Consumer};
use fivetran_lineage_graph::questions::stale::{Frozen, Incident, Stale};
use fivetran_lineage_graph::{Graph, Node, Reader};

use super::{ago, span, when};
use crate::answer::{Page, grouped};
use crate::connections::title;
use crate::output::text::counted;

/// An incident that would start below this line gets one row.
const LAST_START: usize = 30;
const MAX_ROWS: usize = 8;
const MAX_NAMES: usize = 3;
const MAX_CHARACTERS: usize = 240;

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
        if page.line_count() > LAST_START {
            rest.push(entry);
            continue;
        }
        match entry {
            Entry::Connection(incident) => write_connection(page, graph, incident),
            Entry::Table(table) => write_frozen(page, graph, table),
        }
        write_affected(page, graph, entry.affected());
    }
    if !rest.is_empty() {
        page.sentence("These are stale and used too. `--format json` has all that they feed.");
        page.list("Also", rest.iter().map(|it| it.summary(graph)), MAX_ROWS);
    }
    if !idle.is_empty() {
        page.sentence("These are not up to date either, but no use of their tables was found.");
        page.list("Idle", idle.iter().map(|it| it.summary(graph)), MAX_ROWS);
    }
    let healthy = graph.connections.len() - found.connections.len();
    let all = counted(graph.connections.len(), "connection");
    let conclusion = match used.is_empty() && found.gaps.is_empty() {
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
                clipped(&format!("{name}, {last}, is {}", incident.health))
            }
        }
    }
}

fn write_connection(page: &mut Page, graph: &Graph, incident: &Incident) {
    let health = incident.health;
    let name = title(incident.connection_id, incident.connection);
    page.heading(&name, &format!("is {}", health.state));
    let causes = health.causes.iter().chain(incident.details);
    page.list("Cause", causes.map(|cause| clipped(cause)), MAX_NAMES);
    let mut since = (health.last_sync).map_or("it has never synced".into(), |at| when(graph, at));
    since.extend(
        health
            .every_minutes
            .map(|it| format!("; due after {}", span(it))),
    );
    since.extend(
        health
            .failed_at
            .map(|at| format!("; last failed {}", ago(graph, at))),
    );
    page.list("Since", [since], 1);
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
    page.list("Since", [since], 1);
}

fn write_affected(page: &mut Page, graph: &Graph, affected: &Affected) {
    page.list("Feeds", consumers(&affected.consumers), MAX_ROWS);
    let reader = |reader: &Reader| {
        let verb = if reader.wrote.is_empty() {
            "read"
        } else {
            "build"
        };
        let count = format!(
            "{} {verb}{}",
            grouped(reader.count),
            if reader.count == 1 { "" } else { "s" }
        );
        format!(
            "{}: {count}, the last {}",
            reader.name(),
            ago(graph, reader.last_at)
        )
    };
    page.list("Read by", affected.readers.iter().map(reader), MAX_ROWS);
    let names = (affected.objects.iter()).map(|id| graph.name(&Node::whole(id)));
    let count = counted(affected.objects.len(), "object");
    let objects = (!affected.objects.is_empty()).then(|| format!("{count}: {}", first(names)));
    page.list("Further", objects, 1);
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
    let more = if names.len() > MAX_NAMES { ", …" } else { "" };
    Vec::from_iter(names.take(MAX_NAMES)).join(", ") + more
}

/// Fivetran's texts can run to pages.
fn clipped(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    match line.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

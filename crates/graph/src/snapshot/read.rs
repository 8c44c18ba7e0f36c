//! Reads a snapshot. Opening one only finds its entries, so that a question about one table is quick.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use fivetran_lineage_clients::text_file;
use fivetran_lineage_core::SourceKey;
use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{Activity, FORMAT, History, MAX_BYTES};
use crate::{
    Connection, Gap, Graph, LoadError, Node, Object, ObjectId, Options, Part, Period, Scope,
    SourceTable,
};

/// Two machines' clocks may differ by this much.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(24);
const REMEDY: &str = "take it again with `fivetran-lineage snapshot`";

type Result<T = ()> = std::result::Result<T, LoadError>;

#[derive(Deserialize)]
struct Stored<'a> {
    format: u64,
    taken_at: Timestamp,
    history: Option<History>,
    connections: Vec<Connection>,
    omitted: BTreeSet<String>,
    gaps: BTreeSet<Gap>,
    notes: BTreeSet<String>,
    #[serde(borrow)]
    tables: Vec<StoredTable<'a>>,
    #[serde(borrow)]
    objects: FxHashMap<ObjectId, &'a RawValue>,
    #[serde(borrow)]
    activity: FxHashMap<ObjectId, &'a RawValue>,
}

#[derive(Deserialize)]
struct StoredTable<'a> {
    connection: String,
    table: SourceTable,
    #[serde(borrow)]
    columns: &'a RawValue,
}

#[derive(Deserialize)]
struct Header {
    format: u64,
}

/// Each entry is taken out of here when it goes into the graph. A range is its place in the text.
pub struct Snapshot {
    name: String,
    text: String,
    with_users: bool,
    omitted: BTreeSet<String>,
    tables: BTreeMap<String, Vec<SourceTable>>,
    columns: BTreeMap<String, BTreeMap<SourceKey, Range<usize>>>,
    objects: FxHashMap<ObjectId, Range<usize>>,
    activity: FxHashMap<ObjectId, Range<usize>>,
}

impl Snapshot {
    pub fn open(path: &Path, options: Options) -> Result<(Self, Graph)> {
        let name = path.display().to_string();
        let text = read_text(path).map_err(|error| unreadable(&name, error))?;
        let stored = parse_outline(&text).map_err(|cause| unreadable(&name, cause))?;
        let place = |raw: &RawValue| {
            let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
            start..start + raw.get().len()
        };
        let (mut tables, mut columns) = (
            BTreeMap::<_, Vec<_>>::new(),
            BTreeMap::<_, BTreeMap<_, _>>::new(),
        );
        for entry in stored.tables {
            let own = columns.entry(entry.connection.clone()).or_default();
            own.insert(entry.table.key.clone(), place(entry.columns));
            tables
                .entry(entry.connection)
                .or_default()
                .push(entry.table);
        }
        let [objects, activity] = [stored.objects, stored.activity].map(|entries| {
            entries
                .into_iter()
                .map(|(id, raw)| (id, place(raw)))
                .collect()
        });
        let mut graph = Graph {
            taken_at: stored.taken_at,
            is_from_snapshot: true,
            period: None,
            connections: stored.connections,
            objects: BTreeMap::new(),
            gaps: stored.gaps,
            notes: stored.notes,
        };
        apply(&mut graph, stored.history, options);
        let omitted = stored.omitted;
        let snapshot = Self {
            name,
            text,
            with_users: options.with_users,
            omitted,
            tables,
            columns,
            objects,
            activity,
        };
        Ok((snapshot, graph))
    }

    pub fn tables(&mut self, graph: &mut Graph, wanted: &dyn Fn(&Connection) -> bool) {
        for connection in graph.connections.iter_mut().filter(|it| wanted(it)) {
            if let Some(mut tables) = self.tables.remove(&connection.id) {
                tables.sort_by(|a, b| a.key.cmp(&b.key));
                connection.tables = tables;
            } else if self.omitted.contains(&connection.id) {
                graph.gaps.insert(Gap {
                    scope: Scope::Connection(connection.id.clone()),
                    part: Part::SourceTables,
                    reason: "its tables are not in the snapshot; take one that names it too".into(),
                });
            }
        }
    }

    pub fn source_columns(
        &mut self,
        graph: &mut Graph,
        wanted: &dyn Fn(&Connection, &SourceTable) -> bool,
    ) -> Result {
        for connection in &mut graph.connections {
            for place in 0..connection.tables.len() {
                let table = &connection.tables[place];
                if wanted(connection, table)
                    && let Some(own) = self.columns.get_mut(&connection.id)
                    && let Some(entry) = own.remove(&table.key)
                {
                    connection.tables[place].columns = self.parse(entry)?;
                }
            }
        }
        Ok(())
    }

    pub fn all_objects(&mut self, graph: &mut Graph) -> Result {
        self.add_objects(graph, self.objects.keys().cloned().collect())
    }

    pub fn downstream(&mut self, graph: &mut Graph, nodes: &[Node]) -> Result {
        self.add_objects(
            graph,
            nodes.iter().map(|node| node.object.clone()).collect(),
        )
    }

    /// Adds these objects, and all that they refer to.
    fn add_objects(&mut self, graph: &mut Graph, mut ids: Vec<ObjectId>) -> Result {
        while let Some(id) = ids.pop() {
            let Some(entry) = self.objects.remove(&id) else {
                continue;
            };
            let mut object: Object = self.parse(entry)?;
            if let Some(entry) = self.activity.remove(&id) {
                Activity {
                    loaded_at: object.loaded_at,
                    reads: object.reads,
                } = self.parse(entry)?;
            }
            let from = graph.period.map_or(Timestamp::MIN, |period| period.from);
            object.reads.retain(|read| read.last_at >= from);
            object.tidy_reads(self.with_users);
            for target in object.feeds.keys() {
                graph.object_mut(target).fed_by.insert(id.clone());
            }
            let written = object.reads.iter().filter_map(|read| read.wrote.as_ref());
            ids.extend(
                object
                    .feeds
                    .keys()
                    .chain(&object.writers)
                    .chain(written)
                    .cloned(),
            );
            let slot = graph.object_mut(&id);
            object.fed_by = std::mem::take(&mut slot.fed_by);
            *slot = object;
        }
        Ok(())
    }

    fn parse<T: DeserializeOwned>(&self, entry: Range<usize>) -> Result<T> {
        serde_json::from_str(&self.text[entry.clone()]).map_err(|error| {
            let line = self.text[..entry.start].matches('\n').count() + 1;
            unreadable(
                &self.name,
                format!("the entry on line {line} is damaged ({error}); {REMEDY}"),
            )
        })
    }
}

fn unreadable(name: &str, cause: impl std::fmt::Display) -> LoadError {
    LoadError::Snapshot(format!("cannot read the snapshot {name}: {cause}"))
}

/// Unlike a typed file, a snapshot is too large to copy, and has no comment in which a wrong byte would be harmless.
fn read_text(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut bytes = Vec::new();
    if length <= MAX_BYTES {
        bytes.reserve_exact(length as usize + 1);
        file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    }
    if length.max(bytes.len() as u64) > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(io::Error::other(format!(
            "it has more than {limit} MiB; check that it is the right file"
        )));
    }
    match bytes.first() {
        Some(first) if !first.is_ascii() => text_file::read_from(bytes.as_slice(), MAX_BYTES),
        _ => String::from_utf8(bytes)
            .map_err(|_| io::Error::other(format!("it is not UTF-8; {REMEDY}"))),
    }
}

fn parse_outline(text: &str) -> std::result::Result<Stored<'_>, String> {
    let parsed = serde_json::from_str::<Stored>(text);
    let format = match &parsed {
        Ok(stored) => Some(stored.format),
        Err(_) => serde_json::from_str(text).ok().map(|it: Header| it.format),
    };
    match (format, parsed) {
        (Some(format), _) if format != FORMAT => Err(format!(
            "it has format {format}, and this release reads format {FORMAT}; upgrade fivetran-lineage"
        )),
        (_, Err(error)) if error.is_eof() => Err(format!("it is cut short; {REMEDY}")),
        (_, parsed) => {
            parsed.map_err(|error| format!("it is no snapshot, or is damaged ({error}); {REMEDY}"))
        }
    }
}

/// Sets the period, and adds a gap if the snapshot cannot answer what the options ask.
fn apply(graph: &mut Graph, history: Option<History>, options: Options) {
    let mut reasons = Vec::new();
    let age = Timestamp::now().duration_since(graph.taken_at);
    let taken_at = graph.taken_at.strftime("%F %R");
    if age < -CLOCK_SKEW {
        reasons.push(format!(
            "the snapshot is dated {taken_at} UTC, which is still to come; check the clocks"
        ));
    } else if age.is_positive()
        && options
            .max_age
            .is_some_and(|most| age.unsigned_abs() > most)
    {
        reasons.push(format!(
            "the snapshot of {taken_at} UTC is older than --max-age; {REMEDY}"
        ));
    }
    if let Some(History {
        days,
        first_record_at,
    }) = history
    {
        let asked = options.days.unwrap_or(days);
        if asked > days {
            reasons.push(format!(
                "the snapshot has the reads of {days} days; take it again with --days {asked}"
            ));
        }
        graph.period = Some(Period::ending(
            graph.taken_at,
            asked.min(days),
            first_record_at,
        ));
    }
    for reason in reasons {
        graph.add_gap(Scope::Account, Part::Snapshot, reason);
    }
}

//! What counts as a use of a table or a column. Every command that says "used" asks here.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use crate::{Direction, Gap, Graph, Node, Object, ObjectId, Part, Read, Scope, Trace};

/// Somebody who reads every column on this many days has a job that does so, and is not just looking.
const HABIT_DAYS: u32 = 3;

pub struct Uses<'g> {
    /// The node itself, and then its dependents.
    pub trace: Trace,
    /// The reads of the node and of its dependents, each with the place in `trace` of what was read.
    pub reads: Vec<(usize, &'g Read)>,
    /// The shares that hold the node or a dependent, each with the place in `trace` of what is shared.
    pub shares: Vec<(usize, &'g str)>,
    /// Lineage does not say which columns an app's route fills, so one that writes the table counts for each.
    pub writers: Vec<&'g ObjectId>,
    /// Why there may be more.
    pub gaps: Vec<Gap>,
    /// The table has no such column yet, and so it has no use. Fivetran makes a column when it first has a value.
    pub is_absent: bool,
}

/// All reads by one role and client, and by one user if users were asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reader<'g> {
    pub role: Option<&'g str>,
    pub client: Option<&'g str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<&'g str>,
    /// A query that reads several of the objects counts for each.
    pub count: u64,
    pub last_at: Timestamp,
    pub objects: BTreeSet<&'g str>,
    pub wrote: BTreeSet<&'g str>,
}

impl Graph {
    /// Whatever was not loaded shows as a gap, and never as an absence of uses.
    pub fn uses(&self, node: &Node) -> Uses<'_> {
        let object = self.object(&node.object);
        let is_absent = (node.column.as_ref()).is_some_and(|column| object.lacks_column(column));
        let mut uses = Uses {
            trace: self.trace(node, Direction::Downstream),
            reads: Vec::new(),
            shares: Vec::new(),
            writers: Vec::new(),
            gaps: Vec::new(),
            is_absent,
        };
        if is_absent {
            uses.trace.truncate(1);
        } else {
            uses.writers.extend(&object.writers);
            self.add_reads_and_shares(&mut uses);
        }
        uses.gaps = self.gaps_along(&uses.trace);
        if !is_absent {
            uses.gaps.extend(self.hidden_filters(&uses.trace));
        }
        uses
    }

    /// Returns the reads that are a use of the node itself.
    pub fn reads(&self, node: &Node) -> impl Iterator<Item = &Read> {
        let object = self.object(&node.object);
        let counts = |read: &&Read| match &node.column {
            Some(column) => read.columns.contains(column) && !is_a_look(read, object),
            None => true,
        };
        Vec::from_iter(object.reads.iter().filter(counts)).into_iter()
    }

    /// Returns the views that Snowflake would refuse to run if the table had another column, and why there may be more.
    pub fn star_views(&self, table: &str) -> (Vec<&ObjectId>, Vec<Gap>) {
        let mut gaps = self.gaps_along(&Trace::of(Node::whole(table)));
        gaps.retain(|gap| matches!(gap.part, Part::Lineage | Part::Catalog | Part::Snapshot));
        let mut views = Vec::new();
        for (id, link) in &self.object(table).feeds {
            let far = self.object(id);
            match link.selects_star {
                Some(true) => views.push(id),
                None if far.is_view() || far.is_masked => gaps.push(Gap {
                    scope: Scope::Object(id.clone()),
                    part: Part::Catalog,
                    reason:
                        "the view's text could not be read; see for yourself whether it selects *"
                            .into(),
                }),
                Some(false) | None => {}
            }
        }
        (views, gaps)
    }

    fn add_reads_and_shares<'g>(&'g self, uses: &mut Uses<'g>) {
        // One column can fill several of a table's, and a read or a share of that table is still one.
        let mut seen_reads = BTreeSet::new();
        let mut seen_objects = BTreeSet::new();
        for (place, reached) in uses.trace.reached.iter().enumerate() {
            let id = &reached.node.object;
            let reads = self.reads(&reached.node);
            let unseen = reads.filter(|read| seen_reads.insert((id, *read)));
            uses.reads.extend(unseen.map(|read| (place, read)));
            if seen_objects.insert(id) {
                let shares = self.object(id).shares.iter();
                uses.shares.extend(shares.map(|it| (place, it.as_str())));
            }
        }
    }

    /// Lineage leaves out a column that only chooses rows. A view's text or the history shows it, but a secure view's
    /// text is hidden, and the history has neither the queries of a share's consumers nor a dynamic table's refreshes.
    fn hidden_filters(&self, trace: &Trace) -> BTreeSet<Gap> {
        let nodes = || trace.reached.iter().map(|reached| &reached.node);
        let reached = BTreeSet::from_iter(nodes().map(|node| &node.object));
        let by_column = nodes().filter(|node| node.column.is_some());
        let links = by_column.flat_map(|node| &self.object(&node.object).feeds);
        let is_shared = |id: &ObjectId| {
            let fed = self.fed_from([id.clone()]);
            fed.iter().any(|id| !self.object(id).shares.is_empty())
        };
        let hidden = links.filter(|(id, link)| {
            let far = self.object(id);
            let is_unread_view = far.is_view() && link.selects_star.is_none();
            !link.is_complete
                && !reached.contains(id)
                && (far.is_dynamic_table() || (is_unread_view && is_shared(id)))
        });
        let gap = |(id, _): (&ObjectId, _)| {
            Gap {
            scope: Scope::Object(id.clone()),
            part: Part::ReadColumns,
            reason: "its text could not be read, and the history lacks its queries; see for yourself whether it \
                     filters or joins on the column"
                .into(),
        }
        };
        hidden.map(gap).collect()
    }

    fn gaps_along(&self, trace: &Trace) -> Vec<Gap> {
        let general = self.gaps_of(Scope::Account);
        let general = general.filter(|gap| gap.part != Part::Streams);
        let mut gaps = BTreeSet::from_iter(general.cloned());
        for Node { object, column } in trace.reached.iter().map(|reached| &reached.node) {
            let own = self.gaps_of(Scope::Object(object.clone()));
            let matters = |gap: &&Gap| gap.part != Part::ReadColumns || column.is_some();
            gaps.extend(own.filter(matters).cloned());
        }
        let id = &trace.reached[0].node.object;
        let object = self.object(id);
        let lacks = |part| !gaps.iter().any(|gap| gap.part == part);
        let (part, reason) = if object.is_missing && lacks(Part::Lineage) {
            (Part::Lineage, crate::load::MISSING)
        } else if !object.is_walked && lacks(Part::Lineage) {
            (
                Part::Lineage,
                "its lineage is not in the graph; take a snapshot that has its connection",
            )
        } else if self.period.is_none() && lacks(Part::Reads) {
            (Part::Reads, "its reads are not in the graph")
        } else {
            return Vec::from_iter(gaps);
        };
        gaps.insert(Gap {
            scope: Scope::Object(id.clone()),
            part,
            reason: reason.into(),
        });
        Vec::from_iter(gaps)
    }
}

/// The history lists every column for `SELECT *`, so one curious query would otherwise make them all used.
fn is_a_look(read: &Read, object: &Object) -> bool {
    let mut columns = object.columns.keys();
    let reads_all = columns.len() > 0 && columns.all(|column| read.columns.contains(column));
    reads_all && read.wrote.is_none() && read.days < HABIT_DAYS
}

impl Trace {
    fn of(node: Node) -> Self {
        let start = crate::Reached {
            node,
            parent: None,
            next: BTreeMap::new(),
        };
        Self {
            reached: vec![start],
        }
    }
}

impl Uses<'_> {
    pub fn is_used(&self) -> bool {
        self.trace.reached.len() > 1
            || !(self.reads.is_empty() && self.shares.is_empty() && self.writers.is_empty())
    }

    /// Returns each dependent with its place in `trace`.
    pub fn dependents(&self) -> impl ExactSizeIterator<Item = (usize, &Node)> {
        let nodes = self.trace.reached.iter().map(|reached| &reached.node);
        nodes.enumerate().skip(1)
    }

    /// The latest comes first.
    pub fn readers(&self) -> Vec<Reader<'_>> {
        let object = |place: &usize| self.trace.reached[*place].node.object.as_str();
        Reader::all((self.reads.iter()).map(|(place, read)| (object(place), *read)))
    }
}

impl<'g> Reader<'g> {
    /// Sums reads up, each given with the id of the object that was read. The latest reader comes first.
    pub fn all(reads: impl IntoIterator<Item = (&'g str, &'g Read)>) -> Vec<Self> {
        let mut readers = BTreeMap::new();
        for (object, read) in reads {
            let [role, client, user] = [&read.role, &read.client, &read.user].map(Option::as_deref);
            let reader = readers.entry((role, client, user)).or_insert(Self {
                role,
                client,
                user,
                count: 0,
                last_at: read.last_at,
                objects: BTreeSet::new(),
                wrote: BTreeSet::new(),
            });
            reader.count = reader.count.saturating_add(read.count);
            reader.last_at = reader.last_at.max(read.last_at);
            reader.objects.insert(object);
            reader.wrote.extend(read.wrote.as_deref());
        }
        let mut readers = Vec::from_iter(readers.into_values());
        readers.sort_by_key(|reader| std::cmp::Reverse(reader.last_at));
        readers
    }

    /// Returns a name such as `REPORTER (Tableau)`.
    pub fn name(&self) -> String {
        let role = self.role.unwrap_or("an unknown role");
        let who = (self.user).map_or(role.to_owned(), |user| format!("{user} as {role}"));
        (self.client).map_or(who.clone(), |client| format!("{who} ({client})"))
    }
}

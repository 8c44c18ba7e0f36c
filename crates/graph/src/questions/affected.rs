//! All that some tables feed, in the order in which somebody on call wants it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{Gap, Graph, Node, ObjectId, Read, Reader};

#[derive(Serialize)]
pub struct Affected<'g> {
    /// Those of the tables that have a use.
    pub used_tables: Vec<&'g ObjectId>,
    pub consumers: Vec<Consumer<'g>>,
    /// Those who only read come before those who build tables, and then the busiest first.
    pub readers: Vec<Reader<'g>>,
    /// The tables, views and streams downstream, the most read first.
    pub objects: Vec<&'g ObjectId>,
    /// Why there may be more.
    #[serde(skip)]
    pub gaps: BTreeSet<Gap>,
}

/// Something outside the account, whose users cannot see that their data is stale.
#[derive(Serialize)]
pub struct Consumer<'g> {
    /// `app`, `share`, or the type that another tool gave, such as `dashboard`.
    pub kind: String,
    pub name: String,
    /// The affected objects that feed it directly.
    pub fed_by: BTreeSet<&'g ObjectId>,
}

impl<'g> Affected<'g> {
    pub fn by(graph: &'g Graph, tables: &[&'g ObjectId]) -> Self {
        let (mut used_tables, mut gaps) = (Vec::new(), BTreeSet::new());
        for &table in tables {
            let mut uses = graph.uses(&Node::whole(table));
            // An app that only writes the table does not mind how old it is.
            uses.writers.clear();
            if uses.is_used() {
                used_tables.push(table);
            }
            gaps.extend(uses.gaps);
        }

        let reached = graph.fed_from(tables.iter().map(|&table| table.clone()));
        let reached = reached
            .iter()
            .filter_map(|id| graph.objects.get_key_value(id));
        let mut reached = BTreeMap::from_iter(reached);

        let mut consumers = BTreeMap::<_, BTreeSet<_>>::new();
        for (&id, object) in &reached {
            let shares = (object.shares.iter()).map(|share| ("share".to_owned(), share.clone()));
            let outside = (object.feeds.keys())
                .filter(|far| graph.object(far).is_external())
                .map(|far| (kind(graph, far), graph.name(&Node::whole(far))));
            for consumer in outside.chain(shares) {
                consumers.entry(consumer).or_default().insert(id);
            }
        }

        let reads = (reached.iter())
            .flat_map(|(&id, &object)| object.reads.iter().map(move |read| (id.as_str(), read)));
        // A query on a view is on record for the tables under it too, and should count once.
        let who = |read: &'g Read| (&read.role, &read.client, &read.user, &read.wrote);
        let direct = reads.clone().filter(|(_, read)| !read.is_through_view);
        let direct = BTreeSet::from_iter(direct.map(|(_, read)| who(read)));
        let reads = reads.filter(|(_, read)| !read.is_through_view || !direct.contains(&who(read)));
        let mut readers = Reader::all(reads);
        readers.sort_by_key(|reader| (!reader.wrote.is_empty(), Reverse(reader.count)));

        for table in tables {
            reached.remove(table);
        }
        // A temporary table is known only by its reads.
        reached.retain(|_, it| {
            !it.is_external() && (it.created_at.is_some() || !it.fed_by.is_empty())
        });
        let mut objects = Vec::from_iter(reached.into_keys());
        objects.sort_by_cached_key(|id| {
            let reads = graph.object(id).reads.iter();
            let selects = reads.filter(|read| read.wrote.is_none() && !read.is_through_view);
            Reverse(selects.map(|read| u128::from(read.count)).sum::<u128>())
        });
        Self {
            used_tables,
            consumers: (consumers.into_iter())
                .map(|((kind, name), fed_by)| Consumer { kind, name, fed_by })
                .collect(),
            readers,
            objects,
            gaps,
        }
    }

    pub fn has_use(&self) -> bool {
        !self.used_tables.is_empty()
    }

    /// The lowest is the gravest.
    pub fn rank(&self) -> Reverse<[usize; 3]> {
        Reverse([self.consumers.len(), self.readers.len(), self.objects.len()])
    }
}

fn kind(graph: &Graph, id: &str) -> String {
    match graph.object(id) {
        object if object.is_app() => "app".into(),
        object => object.kind.as_deref().unwrap_or("external").to_lowercase(),
    }
}

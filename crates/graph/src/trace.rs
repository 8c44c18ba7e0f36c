//! Follows a table or a column through the graph.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{Direction, Graph, Link, Node, Object, ObjectId};

/// What is known of one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Via {
    /// A table feeds a table, or a column fills a column.
    Lineage,
    /// The column is read to make the object, as by a filter or a join, and fills none of its columns.
    Filter,
    /// No column lineage covers the step, so it may carry the column.
    Table,
}

/// All that a node leads to. The start is the first of `reached`, and the nearest follow.
#[derive(Clone, Debug)]
pub struct Trace {
    pub reached: Vec<Reached>,
}

#[derive(Clone, Debug)]
pub struct Reached {
    pub node: Node,
    /// The place of the node from which it was first reached.
    pub parent: Option<usize>,
    /// The places of the nodes that are one step on.
    pub next: BTreeMap<usize, Via>,
}

impl Graph {
    pub fn trace(&self, start: &Node, direction: Direction) -> Trace {
        let reached = |node: &Node, parent| Reached {
            node: node.clone(),
            parent,
            next: BTreeMap::new(),
        };
        let mut places = HashMap::from([(start.clone(), 0)]);
        let mut all = vec![reached(start, None)];
        let mut near = 0;
        while near < all.len() {
            for (node, via) in self.steps(&all[near].node, direction, near == 0) {
                let far = *places.entry(node).or_insert_with_key(|node| {
                    all.push(reached(node, Some(near)));
                    all.len() - 1
                });
                all[near].next.insert(far, via);
            }
            near += 1;
        }
        Trace { reached: all }
    }

    /// Returns these objects and all that they feed, by a link or by a query that wrote it.
    pub fn fed_from(&self, starts: impl IntoIterator<Item = ObjectId>) -> BTreeSet<ObjectId> {
        let (mut found, mut open) = (BTreeSet::new(), Vec::from_iter(starts));
        while let Some(id) = open.pop() {
            let object = self.object(&id);
            if found.insert(id) {
                let written = object.reads.iter().filter_map(|read| read.wrote.as_ref());
                open.extend(object.feeds.keys().chain(written).cloned());
            }
        }
        found
    }

    /// Returns the nodes that are one step on.
    pub fn next(&self, node: &Node, direction: Direction) -> BTreeMap<Node, Via> {
        self.steps(node, direction, false)
    }

    pub(crate) fn steps(
        &self,
        node: &Node,
        direction: Direction,
        is_start: bool,
    ) -> BTreeMap<Node, Via> {
        let Some(column) = &node.column else {
            let links = self.links(&node.object, direction);
            return (links.map(|(far, _)| (Node::whole(far), Via::Lineage))).collect();
        };
        let object = self.object(&node.object);
        // What an app's route or a job does with a column that reaches it is not on record.
        let is_opaque = object.is_external() && !is_start;
        let is_walked = object.has_walked(column, direction);
        let mut steps = BTreeMap::new();
        for (far, link) in self.column_links(&node.object, direction) {
            let filled: Option<Vec<&String>> = match direction {
                Direction::Downstream => link.columns.get(column).map(Vec::from_iter),
                Direction::Upstream => {
                    let sources = link.columns.iter().filter(|(_, to)| to.contains(column));
                    Some(Vec::from_iter(sources.map(|(from, _)| from))).filter(|it| !it.is_empty())
                }
            };
            let is_masked = self.object(far).is_masked;
            let is_ruled_out = link.is_complete || (is_walked && link.maps_columns());
            match filled.as_deref() {
                Some(_) if is_masked => _ = steps.insert(Node::whole(far), Via::Lineage),
                Some([]) => _ = steps.insert(Node::whole(far), Via::Filter),
                Some(filled) => steps
                    .extend((filled.iter()).map(|name| (Node::column(far, name), Via::Lineage))),
                None if is_ruled_out && !is_opaque && !is_masked => {}
                None => _ = steps.insert(Node::whole(far), Via::Table),
            }
        }
        steps
    }

    fn links(&self, id: &str, direction: Direction) -> impl Iterator<Item = (&ObjectId, &Link)> {
        let object = self.object(id);
        let is_downstream = direction == Direction::Downstream;
        let down = object.feeds.iter().take_while(move |_| is_downstream);
        let up = (object.fed_by.iter().take_while(move |_| !is_downstream))
            .filter_map(move |source| Some((source, self.object(source).feeds.get(id)?)));
        down.chain(up)
    }

    /// Column lineage has no streams: it joins a stream's table to the stream's readers. So does this.
    pub(crate) fn column_links(
        &self,
        id: &str,
        direction: Direction,
    ) -> BTreeMap<&ObjectId, &Link> {
        let (streams, mut links): (BTreeMap<_, _>, BTreeMap<_, _>) =
            (self.links(id, direction)).partition(|(far, _)| self.object(far).is_stream());
        for (far, link) in streams.keys().flat_map(|it| self.links(it, direction)) {
            links.entry(far).or_insert(link);
        }
        links
    }
}

impl Object {
    pub(crate) fn has_walked(&self, column: &str, direction: Direction) -> bool {
        match direction {
            Direction::Downstream => self.walked_columns.contains(column),
            Direction::Upstream => self.columns_walked_upstream.contains(column),
        }
    }
}

impl Trace {
    /// Returns the places from the start to `place`, along the steps by which each node was first reached.
    pub fn path_to(&self, place: usize) -> Vec<usize> {
        let back = std::iter::successors(Some(place), |place| self.reached[*place].parent);
        let mut path = Vec::from_iter(back);
        path.reverse();
        path
    }

    /// Returns the least certain step of the path to `place`.
    pub fn via(&self, place: usize) -> Via {
        let path = self.path_to(place);
        let steps = path.windows(2).map(|it| self.reached[it[0]].next[&it[1]]);
        steps.max().unwrap_or(Via::Lineage)
    }

    /// Keeps the nearest nodes.
    pub fn truncate(&mut self, length: usize) {
        self.reached.truncate(length);
        for reached in &mut self.reached {
            reached.next.retain(|far, _| *far < length);
        }
    }
}

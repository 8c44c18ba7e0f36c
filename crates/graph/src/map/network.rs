//! The graph as the page draws it, where source tables, shares and readers are nodes like any other.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::node::{ColumnEnd, Kind, MapEdge, MapNode, Mark, Reads};
use crate::{
    Direction, Graph, Handling, Listing, Node, Object, Part, Read, Reader, Scope, SourceTable,
    TableStatus, Via,
};

#[derive(Default)]
pub struct Network<'g> {
    pub nodes: Vec<MapNode<'g>>,
    pub edges: BTreeMap<(usize, usize), MapEdge>,
    objects: HashMap<&'g str, usize>,
    /// The shares and the readers, by type, place and name.
    consumers: HashMap<[String; 3], usize>,
}

/// Stands for the columns that the map does not know of.
const UNKNOWN_COLUMNS: (ColumnEnd, ColumnEnd) = (ColumnEnd::Whole, ColumnEnd::ByTable);

impl<'g> Network<'g> {
    pub fn of(graph: &'g Graph) -> Self {
        let mut network = Self::default();
        for (id, columns) in columns_by_object(graph) {
            let place = network.add(MapNode {
                columns: Vec::from_iter(columns),
                ..MapNode::of_object(graph, id)
            });
            network.objects.insert(id, place);
        }
        for (place, connection) in graph.connections.iter().enumerate() {
            for table in &connection.tables {
                network.add_source(place, &connection.name, table);
            }
        }
        for id in graph.objects.keys() {
            network.add_dependents(graph, id);
            network.add_readers(graph, id);
        }
        network
    }

    /// The id is of an object of the graph, or of a loaded table's target.
    pub fn object_mut(&mut self, id: &str) -> &mut MapNode<'g> {
        &mut self.nodes[self.objects[id]]
    }

    /// Returns the share's place, and adds it if it is new.
    pub fn share(&mut self, name: &str) -> usize {
        self.consumer(Kind::App, ["share".into(), String::new(), name.into()])
    }

    /// `order` has the connections' present places, in their new order.
    pub fn reorder_connections(&mut self, order: impl Iterator<Item = usize>) {
        let new_places = HashMap::<_, _>::from_iter(order.zip(0..));
        for node in &mut self.nodes {
            node.connection = node.connection.map(|old| new_places[&old]);
        }
    }

    /// Returns the places of the nodes that one feeds directly, without its indirect readers.
    pub fn targets_of(&self, from: usize) -> impl Iterator<Item = usize> {
        (self.edges.range((from, 0)..(from + 1, 0)))
            .filter(|(_, edge)| edge.reads.as_ref().is_none_or(|it| !it.are_indirect))
            .map(|((_, to), _)| *to)
    }

    fn add(&mut self, node: MapNode<'g>) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn consumer(&mut self, kind: Kind, key: [String; 3]) -> usize {
        if let Some(known) = self.consumers.get(&key) {
            return *known;
        }
        let [type_name, place, name] = key.clone();
        let added = self.add(MapNode {
            kind,
            type_name,
            place,
            name,
            ..MapNode::default()
        });
        self.consumers.insert(key, added);
        added
    }

    fn edge(&mut self, from: usize, to: usize) -> &mut MapEdge {
        self.edges.entry((from, to)).or_default()
    }

    fn column(&self, node: usize, name: Option<&String>) -> Option<ColumnEnd> {
        let place = self.nodes[node].columns.binary_search(&name?.as_str());
        place.ok().map(ColumnEnd::Column)
    }

    fn add_source(&mut self, connection: usize, connection_name: &str, table: &'g SourceTable) {
        let is_loaded = table.landing().is_some();
        let is_off = !is_loaded && table.status != TableStatus::Unreadable;
        let source = self.add(MapNode {
            kind: Kind::Source,
            type_name: "source table".into(),
            place: format!("{connection_name}.{}", table.key.schema),
            name: table.key.table.clone(),
            marks: BTreeSet::from_iter(is_off.then_some(Mark::NotLoaded)),
            columns: table.columns.iter().map(|it| it.name.as_str()).collect(),
            connection: Some(connection),
            ..MapNode::default()
        });
        let target = table.target.as_deref();
        let landing = target.and_then(|id| self.objects.get(id)).copied();
        if let Some(landing) = landing {
            let node = &mut self.nodes[landing];
            // Another source table may load it now.
            if is_loaded || node.connection.is_none() {
                node.lands_from(Some(connection));
                node.paid_rows = table.paid_rows;
            }
            let unlisted = (table.listing != Listing::Complete).then_some(UNKNOWN_COLUMNS);
            self.edge(source, landing).pairs.extend(unlisted);
        }
        for (place, column) in table.columns.iter().enumerate() {
            let from = ColumnEnd::Column(place);
            let mark = match column.handling {
                Handling::Hashed => Some(Mark::Hashed),
                Handling::Blocked => Some(Mark::Blocked),
                Handling::Copied | Handling::Unreadable => None,
            };
            (self.nodes[source].column_marks).extend(mark.map(|mark| (from, mark)));
            if let Some(landing) = landing.filter(|_| mark != Some(Mark::Blocked)) {
                let to = self.column(landing, column.target.as_ref());
                self.nodes[landing].column_marks.extend(to.zip(mark));
                let pair = (from, to.unwrap_or(ColumnEnd::ByTable));
                self.edge(source, landing).pairs.insert(pair);
            }
        }
    }

    fn add_dependents(&mut self, graph: &Graph, id: &str) {
        let (object, from) = (graph.object(id), self.objects[id]);
        for (target, link) in &object.feeds {
            let is_unknown = link.columns.is_empty() && !link.is_complete;
            let edge = self.edge(from, self.objects[target.as_str()]);
            edge.pairs.extend(is_unknown.then_some(UNKNOWN_COLUMNS));
        }
        // A route that writes a table depends on it as one that reads it does.
        let writers = object.writers.iter().map(|it| self.objects[it.as_str()]);
        let mut of_every_column = Vec::from_iter(writers.map(|to| (to, ColumnEnd::ByTable)));
        for share in &object.shares {
            of_every_column.push((self.share(share), ColumnEnd::Whole));
        }
        let columns = self.nodes[from].columns.clone();
        for (to, end) in of_every_column {
            let pairs = (0..columns.len()).map(|place| (ColumnEnd::Column(place), end));
            self.edge(from, to).pairs.extend(pairs);
        }
        for (place, column) in columns.into_iter().enumerate() {
            for (far, via) in graph.next(&Node::column(id, column), Direction::Downstream) {
                let to = self.objects[far.object.as_str()];
                let end = match via {
                    Via::Table => ColumnEnd::ByTable,
                    _ => (self.column(to, far.column.as_ref())).unwrap_or(ColumnEnd::Whole),
                };
                let pair = (ColumnEnd::Column(place), end);
                self.edge(from, to).pairs.insert(pair);
            }
        }
    }

    fn add_readers(&mut self, graph: &Graph, id: &str) {
        let (object, from) = (graph.object(id), self.objects[id]);
        let mut places = BTreeMap::new();
        for reader in Reader::all(object.reads.iter().map(|read| (id, read))) {
            let key = [reader.role, reader.client, reader.user];
            let client = reader.client.unwrap_or_default().into();
            let (last_at, count) = (reader.last_at, reader.count);
            let name = Reader {
                client: None,
                ..reader
            }
            .name();
            let to = self.consumer(Kind::Reader, ["reader".into(), client, name]);
            let mut own = object.reads.iter().filter(|read| reader_of(read) == key);
            self.edge(from, to).reads = Some(Reads {
                last_at,
                count,
                are_indirect: own.all(|read| is_indirect(read, object)),
            });
            places.insert(key, to);
        }
        let mut gaps = graph.gaps_of(Scope::Object(id.into()));
        let lacks_columns = gaps.any(|gap| gap.part == Part::ReadColumns);
        for (place, column) in self.nodes[from].columns.clone().into_iter().enumerate() {
            let node = Node::column(id, column);
            let known = BTreeSet::from_iter(graph.reads(&node).map(reader_of));
            for (key, to) in &places {
                let end = match known.contains(key) {
                    true => ColumnEnd::Whole,
                    false if lacks_columns => ColumnEnd::ByTable,
                    false => continue,
                };
                let pair = (ColumnEnd::Column(place), end);
                self.edge(from, *to).pairs.insert(pair);
            }
        }
    }
}

fn reader_of(read: &Read) -> [Option<&str>; 3] {
    [&read.role, &read.client, &read.user].map(Option::as_deref)
}

fn is_indirect(read: &Read, object: &Object) -> bool {
    let builds_a_model =
        (read.wrote.as_ref()).is_some_and(|table| object.feeds.contains_key(table));
    builds_a_model || (read.is_through_view && !object.feeds.is_empty())
}

/// Has every object that an edge can end at, with each column that anything names.
fn columns_by_object(graph: &Graph) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    for (id, object) in &graph.objects {
        let read = object.reads.iter().flat_map(|read| &read.columns);
        let passed_on = object.feeds.values().flat_map(|link| link.columns.keys());
        let own = object.columns.keys().chain(read).chain(passed_on);
        (all.entry(id.as_str()).or_default()).extend(own.map(String::as_str));
        for (target, link) in &object.feeds {
            let filled = link.columns.values().flatten().map(String::as_str);
            all.entry(target.as_str()).or_default().extend(filled);
        }
        for writer in &object.writers {
            all.entry(writer.as_str()).or_default();
        }
    }
    for (table, id) in graph.connections.iter().flat_map(|it| it.loaded_tables()) {
        let landed = table.columns.iter().filter_map(|it| it.target.as_deref());
        all.entry(id.as_str()).or_default().extend(landed);
    }
    all
}

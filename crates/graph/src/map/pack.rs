//! Packs nodes and edges as arrays of numbers. A company repeats its names and its lists of columns so often that
//! storing each once keeps the file small. The page's graph.js is the other half of this format.

use std::collections::HashMap;
use std::hash::Hash;

use fivetran_lineage_core::identifier::is_unprintable;
use serde::Serialize;

use super::network::Network;
use super::node::{ColumnEnd, Kind, MapEdge, MapNode, Mark};

#[derive(Serialize)]
pub struct Packed {
    texts: Vec<String>,
    lists: Vec<Vec<i64>>,
    /// Traits, place, name and columns; then the connection and the paid rows, if known. The traits are a list of
    /// the kind, the type, the marks and the columns' marks, which few nodes have to themselves.
    nodes: Vec<Vec<u64>>,
    /// From (less the previous edge's), to, and the pairs of columns. A reader's edge goes on with the last read,
    /// the number of reads, and 1 if all are indirect.
    edges: Vec<Vec<u64>>,
}

#[derive(Default)]
struct Packer {
    texts: HashMap<String, u64>,
    lists: HashMap<Vec<i64>, u64>,
}

pub fn pack(network: &Network) -> Packed {
    let mut packer = Packer::default();
    let nodes = Vec::from_iter(network.nodes.iter().map(|node| packer.node(node)));
    let mut previous = 0;
    let edges = Vec::from_iter(network.edges.iter().map(|(&(from, to), edge)| {
        packer.edge(from - std::mem::replace(&mut previous, from), to, edge)
    }));
    let texts = in_order(packer.texts);
    Packed {
        texts: texts.iter().map(|text| printable(text)).collect(),
        lists: in_order(packer.lists),
        nodes,
        edges,
    }
}

/// Spells out what a browser would hide or obey, such as a character that turns the text around.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match is_unprintable(character) {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

impl Packer {
    fn text(&mut self, text: &str) -> u64 {
        place_in(&mut self.texts, text.into())
    }

    fn list(&mut self, list: Vec<i64>) -> u64 {
        place_in(&mut self.lists, list)
    }

    fn texts<'t>(&mut self, texts: impl Iterator<Item = &'t str>) -> u64 {
        let places = texts.map(|text| self.text(text) as i64).collect();
        self.list(places)
    }

    fn node(&mut self, node: &MapNode) -> Vec<u64> {
        let column_marks = (node.column_marks.iter())
            .flat_map(|(column, mark)| [number(*column), self.text(word(*mark)) as i64])
            .collect();
        let kind = match node.kind {
            Kind::Source => "source",
            Kind::Landing => "landing",
            Kind::Model => "model",
            Kind::App => "app",
            Kind::Reader => "reader",
        };
        let traits = [
            self.text(kind),
            self.text(&node.type_name),
            self.texts(node.marks.iter().map(|mark| word(*mark))),
            self.list(column_marks),
        ];
        let mut packed = vec![
            self.list(traits.map(|place| place as i64).into()),
            self.text(&node.place),
            self.text(&node.name),
            self.texts(node.columns.iter().copied()),
        ];
        if let Some(connection) = node.connection {
            packed.push(connection as u64);
            packed.extend(node.paid_rows);
        }
        packed
    }

    fn edge(&mut self, from: usize, to: usize, edge: &MapEdge) -> Vec<u64> {
        let ends = edge.pairs.iter().flat_map(|(from, to)| [*from, *to]);
        let pairs = self.list(ends.map(number).collect());
        let mut packed = vec![from as u64, to as u64, pairs];
        if let Some(reads) = &edge.reads {
            let last_at = reads.last_at.as_second().try_into().unwrap_or_default();
            packed.extend([last_at, reads.count, reads.are_indirect.into()]);
        }
        packed
    }
}

fn place_in<T: Hash + Eq>(places: &mut HashMap<T, u64>, value: T) -> u64 {
    let next = places.len() as u64;
    *places.entry(value).or_insert(next)
}

fn in_order<T>(places: HashMap<T, u64>) -> Vec<T> {
    let mut all = Vec::from_iter(places);
    all.sort_by_key(|(_, place)| *place);
    all.into_iter().map(|(value, _)| value).collect()
}

fn number(end: ColumnEnd) -> i64 {
    match end {
        ColumnEnd::Column(place) => place as i64,
        ColumnEnd::Whole => -1,
        ColumnEnd::ByTable => -2,
    }
}

fn word(mark: Mark) -> &'static str {
    match mark {
        Mark::Frozen => "frozen",
        Mark::Unused => "unused",
        Mark::DeadEnd => "dead end",
        Mark::Stale => "stale",
        Mark::New => "new",
        Mark::NeverLoaded => "never loaded",
        Mark::NotLoaded => "not loaded",
        Mark::Hashed => "hashed",
        Mark::Blocked => "blocked",
    }
}

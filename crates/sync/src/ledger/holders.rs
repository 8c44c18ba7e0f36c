//! Finds the other owners that hold an edge, without reading every owner.
//!
//! An edge's scope is its two ends without their tables' names. An owner is listed under a scope before it records an
//! edge there, and until it has none left. A crash can leave an owner listed in vain, which costs only a read.

use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::{ColumnEdge, Dataset, Digest, Edge, EdgeRecord};
use serde::de::IgnoredAny;

use super::Ledger;
use super::table::Write;

/// Edges by their identity, each with the column mappings on record.
pub type HeldEdges = BTreeMap<Digest, Vec<ColumnEdge>>;

pub fn add_holdings<'a>(held: &mut HeldEdges, records: impl Iterator<Item = &'a EdgeRecord>) {
    for record in records.filter(|record| record.holds_edge()) {
        held.entry(record.edge.identity())
            .or_default()
            .extend(record.mappings().cloned());
    }
}

#[derive(Default)]
pub struct Scopes(BTreeSet<Digest>);

impl Scopes {
    pub fn of<'a>(edges: impl IntoIterator<Item = &'a Edge>) -> Self {
        let scope_of_end = |end: &'a Dataset| [end.namespace.as_str(), end.parent()];
        let distinct: BTreeSet<_> = edges
            .into_iter()
            .map(|edge| [scope_of_end(&edge.source), scope_of_end(&edge.target)])
            .collect();
        Self(
            distinct
                .iter()
                .map(|scope| Digest::of(scope.as_flattened()))
                .collect(),
        )
    }

    pub fn of_records<'a>(records: impl IntoIterator<Item = &'a EdgeRecord>) -> Self {
        let live = records.into_iter().filter(|record| !record.is_removed());
        Self::of(live.map(|record| &record.edge))
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }

    pub fn add(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    fn partitions(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|scope| format!("holders#{scope}"))
    }

    pub(super) fn listing(&self, owner: &str) -> impl Iterator<Item = Result<Write>> {
        self.partitions()
            .map(move |partition| Write::put((&partition, owner), &()))
    }

    pub(super) fn unlisting(&self, owner: &str) -> impl Iterator<Item = Write> {
        self.partitions()
            .map(move |partition| Write::delete((&partition, owner)))
    }
}

impl Ledger {
    /// Returns the edges that the owners in these scopes hold and are not removing. The owner `except` is left out.
    pub(super) async fn held_edges(&self, scopes: &Scopes, except: &str) -> Result<HeldEdges> {
        let mut owners = BTreeSet::new();
        for partition in scopes.partitions() {
            let listed = self.table.query::<IgnoredAny>(&partition).await?;
            owners.extend(listed.into_iter().map(|(owner, _)| owner));
        }
        let mut held = HeldEdges::new();
        for owner in owners.iter().filter(|owner| *owner != except) {
            add_holdings(&mut held, self.records(owner).await?.values());
        }
        Ok(held)
    }
}

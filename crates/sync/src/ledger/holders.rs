//! Finds the other owners that hold an edge, without reading every owner.
//!
//! An edge's scope is its two ends without their tables' names. An owner is listed under a scope before it records an
//! edge there, and until it has none left. A crash can leave an owner listed in vain, which costs only a read.

use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_core::{ColumnEdge, Dataset, Digest, Edge};
use serde::de::IgnoredAny;

use super::Ledger;
use super::table::{Change, Key};
use fivetran_lineage_clients::error::Result;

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

    pub fn without(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }

    pub fn add(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    fn partitions(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|scope| format!("holders#{scope}"))
    }
}

impl Ledger {
    pub async fn list_holder(&self, owner: &str, scopes: &Scopes) -> Result<()> {
        let puts = scopes
            .partitions()
            .map(|partition| Change::put(Key::new(partition, owner), &()));
        self.table.write(puts.collect::<Result<_>>()?).await
    }

    pub async fn unlist_holder(&self, owner: &str, scopes: &Scopes) -> Result<()> {
        let deletes = scopes
            .partitions()
            .map(|partition| Change::Delete(Key::new(partition, owner)));
        self.table.write(deletes.collect()).await
    }

    /// Returns the edges that the owners in these scopes hold and are not removing, by their identity, each with the
    /// column mappings on record. The owner `except` is left out.
    pub async fn held_edges(
        &self,
        scopes: &Scopes,
        except: Option<&str>,
    ) -> Result<BTreeMap<Digest, Vec<ColumnEdge>>> {
        let mut owners = BTreeSet::new();
        for partition in scopes.partitions() {
            let add = |owner, _: IgnoredAny| {
                owners.insert(owner);
            };
            self.table.query(&partition, add).await?;
        }
        let mut held = BTreeMap::<_, Vec<_>>::new();
        for owner in owners.iter().filter(|owner| Some(owner.as_str()) != except) {
            let records = self.records(owner).await?;
            for record in records.values().filter(|record| record.holds_edge()) {
                held.entry(record.edge.identity())
                    .or_default()
                    .extend(record.mappings().cloned());
            }
        }
        Ok(held)
    }
}

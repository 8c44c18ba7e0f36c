//! Tells our own false edges from other producers' edges into the same tables.

use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::{Dataset, Edge, SourceKey};
use fivetran_lineage_sync::ledger::Ledger;

use super::connection::Verified;

/// What a connection's sources would be called, under today's names or earlier ones.
pub struct Likeness {
    connection: String,
    by_target: BTreeMap<Dataset, Vec<(SourceKey, Edge)>>,
}

impl Likeness {
    pub fn new(connection: &str, edges: impl Iterator<Item = (SourceKey, Edge)>) -> Self {
        let mut by_target: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (item, edge) in edges {
            by_target
                .entry(edge.target.clone())
                .or_default()
                .push((item, edge));
        }
        Self {
            connection: connection.to_owned(),
            by_target,
        }
    }

    pub fn one_edge_per_table(&self) -> impl Iterator<Item = &Edge> {
        self.by_target.values().map(|edges| &edges[0].1)
    }

    /// A moved host or a rule changes the namespace or the database, but the name still ends in the schema and the table.
    pub fn fits(&self, Edge { source, target }: &Edge) -> bool {
        let mut ours = self.by_target.get(target).into_iter().flatten();
        ends_in(&source.namespace, &self.connection)
            || ours.any(|(item, ours)| {
                source.name == ours.source.name || ends_in(&source.name, &item.to_string())
            })
    }
}

fn ends_in(name: &str, last_parts: &str) -> bool {
    name.strip_suffix(last_parts)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with(['.', '/']))
}

/// Adds the other edges that come from one of our namespaces, and then drops those that some owner wants.
pub async fn settle(connections: &mut [Verified], ledger: Option<&Ledger>) -> Result<()> {
    let found = connections
        .iter()
        .flat_map(|verified| verified.stray.iter().chain(&verified.other_edges));
    let namespaces: BTreeSet<&String> = found.map(|edge| &edge.source.namespace).collect();
    if namespaces.is_empty() {
        return Ok(());
    }
    let desired = || connections.iter().flat_map(|verified| &verified.desired);
    let mut ours: BTreeSet<_> = desired()
        .map(|edge| edge.source.namespace.clone())
        .collect();
    let mut wanted: BTreeSet<_> = desired().map(Edge::identity).collect();
    if let Some(ledger) = ledger {
        for (owner, state) in ledger.states().await? {
            let is_settled = |it: &Verified| it.connection == owner && it.wants_only_desired;
            if state.namespaces.iter().any(|it| namespaces.contains(it))
                && !connections.iter().any(is_settled)
            {
                let records = ledger.records(&owner).await?;
                let held = records.values().filter(|record| record.holds_edge());
                wanted.extend(held.map(|record| record.edge.identity()));
            }
            ours.extend(state.namespaces);
        }
    }
    for Verified {
        stray, other_edges, ..
    } in connections
    {
        stray.extend(
            other_edges
                .drain(..)
                .filter(|edge| ours.contains(&edge.source.namespace)),
        );
        stray.sort();
        // An edge that two connections have found is named once.
        stray.retain(|edge| wanted.insert(edge.identity()));
    }
    Ok(())
}

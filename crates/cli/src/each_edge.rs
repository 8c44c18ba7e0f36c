//! Asks about many edges, outside a run: of Snowflake, and of the ledger.

use std::collections::BTreeSet;

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::{Session, Snowflake};
use fivetran_lineage_core::Digest;
use fivetran_lineage_sync::ledger::Ledger;
use futures_util::{StreamExt, stream};

use super::Context;

/// This many are asked about under one deadline.
const EDGES_PER_ROUND: usize = 400;

/// Returns the answers in order. All callers share Snowflake's limits.
pub async fn ask<E, T>(
    context: &Context,
    snowflake: &Snowflake,
    edges: &[E],
    question: impl AsyncFn(&Session, &E) -> Result<T>,
) -> Vec<Result<T>> {
    let mut answers = Vec::new();
    for edges in edges.chunks(EDGES_PER_ROUND) {
        let deadline = context.deadline();
        let session = snowflake.shared_session(&deadline);
        let round = stream::iter(edges)
            .map(|edge| question(&session, edge))
            .buffered(snowflake.concurrency);
        answers.extend(round.collect::<Vec<_>>().await);
    }
    answers
}

/// Returns the identity of every edge that an owner with a source in these namespaces holds.
pub async fn recorded_from(
    ledger: &Ledger,
    namespaces: &BTreeSet<String>,
) -> Result<BTreeSet<Digest>> {
    let mut recorded = BTreeSet::new();
    for (owner, state) in ledger.states().await? {
        if !state.namespaces.is_disjoint(namespaces) {
            let records = ledger.records(&owner).await?;
            let held = records.values().filter(|record| record.holds_edge());
            recorded.extend(held.map(|record| record.edge.identity()));
        }
    }
    Ok(recorded)
}

//! The ledger as a run's store.

use async_trait::async_trait;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::{Digest, EdgeRecord, EdgeRecords, Usage};
use jiff::Timestamp;
use tokio::sync::Mutex;

use super::lease::{MAX_RACES, contended};
use super::store::{Changes, Head, Store, Stored, Total};
use super::table::{Key, Write, new_revision};
use super::{HEADS, HeldEdges, Ledger, Scopes, edges_of};

const TOTAL: Key = ("ledger", "total");

impl Ledger {
    /// Counts the total again from the heads, which mends it after somebody has edited the table.
    pub async fn recount(&self) -> Result<Usage> {
        Ok(self.counted_total(true).await?.value.usage)
    }

    async fn counted_total(&self, must_count: bool) -> Result<Stored<Total>> {
        for _ in 0..MAX_RACES {
            let found = self.table.get::<Total>(TOTAL).await?;
            if !must_count && !found.is_outdated && !found.revision.is_empty() {
                return Ok(found);
            }
            // Every change of a share also changes the revision, so the write fails if the count has missed one.
            let mut counted = Stored::<Total>::default();
            counted.value.usage = Usage::of_states(self.all_states().await?.values());
            counted.revision = new_revision();
            let write = Write::put(TOTAL, &counted.value)?.over(&found.revision, &counted.revision);
            if self.table.transact(&[write]).await? {
                return Ok(counted);
            }
        }
        Err(contended())
    }
}

#[async_trait(?Send)]
impl Store for Ledger {
    fn is_durable(&self) -> bool {
        true
    }

    fn time(&self, local: Timestamp) -> Timestamp {
        self.table.clock.correct(local)
    }

    fn turn(&self) -> &Mutex<()> {
        &self.turn
    }

    async fn head(&self, owner: &str) -> Result<Stored<Head>> {
        self.table.get((HEADS, owner)).await
    }

    async fn total(&self) -> Result<Stored<Total>> {
        self.counted_total(false).await
    }

    async fn swap(
        &self,
        owner: &str,
        fence: &str,
        head: Option<&Head>,
        total: Option<Stored<Total>>,
    ) -> Result<Option<String>> {
        let revision = new_revision();
        let write = match head {
            Some(head) => Write::put((HEADS, owner), head)?,
            None => Write::delete((HEADS, owner)),
        };
        let mut writes = vec![write.over(fence, &revision)];
        if let Some(total) = total {
            writes.push(Write::put(TOTAL, &total.value)?.over(&total.revision, &revision));
        }
        Ok(self.table.transact(&writes).await?.then_some(revision))
    }

    async fn load(&self, owner: &str, fence: &str) -> Result<EdgeRecords> {
        self.migrated_records(owner, fence).await
    }

    async fn write(&self, owner: &str, fence: &str, changes: &Changes) -> Result<bool> {
        let edges = edges_of(owner);
        let put =
            |record: &EdgeRecord| Write::put((&edges, &record.edge.key().to_string()), record);
        let delete = |key: &Digest| Ok(Write::delete((&edges, &key.to_string())));
        let writes = changes
            .listed
            .listing(owner)
            .chain(changes.stored.iter().map(put))
            .chain(changes.forgotten.iter().map(delete))
            .chain(changes.unlisted.unlisting(owner).map(Ok));
        let check = Write::check((HEADS, owner)).over(fence, fence);
        self.table.write_all(Some(check), writes).await
    }

    async fn held_by_others(&self, owner: &str, scopes: &Scopes) -> Result<HeldEdges> {
        self.held_edges(scopes, owner).await
    }
}

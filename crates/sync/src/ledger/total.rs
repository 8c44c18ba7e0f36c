//! One item holds the sum of all owners' usage, so that a run can check the budget without reading them all.
//!
//! A run changes the total before it changes its own state, and leaves an entry in the total with the share that is
//! counted for it. So the sum is exact after any crash: it counts each owner's entry or, without one, its state.
//!
//! The first release knew neither this item nor the lists of holders. A recount brings what it wrote into both.

use std::collections::BTreeMap;

use fivetran_lineage_core::Usage;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lease::StoredState;
use super::table::{Found, Key, new_revision};
use super::{Ledger, Scopes};
use fivetran_lineage_clients::error::{Error, ErrorKind, Result};

/// A write of the total fails after losing this many races in a row.
const MAX_RACES: u32 = 12;
/// A process that ends leaves its last entries behind. Beyond this many, a recount clears them.
const MAX_ENTRIES: usize = 200;

#[derive(Default, Serialize, Deserialize)]
struct Total {
    usage: Usage,
    /// This is the time of the last recount. It is `None` if a run of the first release was going on then.
    counted_at: Option<Timestamp>,
    entries: BTreeMap<String, Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    usage: Usage,
    /// This is the revision of the lease that wrote it.
    lease: String,
}

/// An owner that holds a lease, as the total sees it.
pub(super) struct Shareholder<'a> {
    pub owner: &'a str,
    pub lease: &'a str,
    /// Its state had this usage when the lease was taken.
    pub usage: Usage,
    pub now: Timestamp,
}

impl Total {
    fn beside(&self, holder: &Shareholder) -> Usage {
        self.usage
            - self
                .entries
                .get(holder.owner)
                .map_or(holder.usage, |entry| entry.usage)
    }
}

impl Ledger {
    pub(super) async fn usage_beside(&self, holder: &Shareholder<'_>) -> Result<Usage> {
        let _turn = self.total_lock.lock().await;
        Ok(self
            .total_counted_after(Timestamp::MIN, holder.now)
            .await?
            .value
            .beside(holder))
    }

    /// Sets the owner's share to what `decide` makes of the others' usage, and returns that usage. Nobody else's
    /// share changes in between, so two runs cannot both take the last place in the budget.
    pub(super) async fn set_share(
        &self,
        holder: &Shareholder<'_>,
        decide: impl Fn(Usage) -> Usage,
    ) -> Result<Usage> {
        let _turn = self.total_lock.lock().await;
        for races in 0..MAX_RACES {
            let Found {
                value: mut total,
                revision,
            } = self.total_counted_after(Timestamp::MIN, holder.now).await?;
            let others = total.beside(holder);
            let usage = decide(others);
            if others + usage == total.usage {
                return Ok(others);
            }
            total.usage = others + usage;
            let spent = self.spent_entries.borrow().clone();
            total
                .entries
                .retain(|_, entry| !spent.contains(&entry.lease));
            total.entries.insert(
                holder.owner.to_owned(),
                Entry {
                    usage,
                    lease: holder.lease.to_owned(),
                },
            );
            if self
                .table
                .put_if(key(), &total, Some(&revision), &new_revision())
                .await?
            {
                self.spent_entries
                    .borrow_mut()
                    .retain(|lease| !spent.contains(lease));
                return Ok(others);
            }
            self.table.back_off(races).await;
        }
        Err(self.contended())
    }

    /// Counts the total again from every owner's state.
    pub async fn recount(&self, now: Timestamp) -> Result<Usage> {
        let _turn = self.total_lock.lock().await;
        Ok(self
            .total_counted_after(Timestamp::MAX, now)
            .await?
            .value
            .usage)
    }

    /// Makes sure that a state which the first release wrote is in the total and in the lists of holders.
    pub(super) async fn adopt(&self, stored: &StoredState, now: Timestamp) -> Result<()> {
        let last_written = match (&stored.lease, &stored.state.last_run) {
            (None, Some(last_run)) => last_run.at,
            _ => Timestamp::MAX,
        };
        let _turn = self.total_lock.lock().await;
        self.total_counted_after(last_written, now).await.map(drop)
    }

    /// Reads the total, and recounts it unless its last recount was after `time`. The caller holds `total_lock`.
    async fn total_counted_after(&self, time: Timestamp, now: Timestamp) -> Result<Found<Total>> {
        for races in 0..MAX_RACES {
            let (earlier, over) = match self.table.get::<Total>(key()).await? {
                Some(found)
                    if found.value.counted_at > Some(time)
                        && found.value.entries.len() <= MAX_ENTRIES =>
                {
                    return Ok(found);
                }
                Some(found) => (found.value, Some(found.revision)),
                None => (Total::default(), None),
            };
            // Every change of a share also changes the revision, so the write fails if the count has missed one.
            let counted = Found {
                value: self.count(earlier.entries, now).await?,
                revision: new_revision(),
            };
            if self
                .table
                .put_if(key(), &counted.value, over.as_deref(), &counted.revision)
                .await?
            {
                return Ok(counted);
            }
            self.table.back_off(races).await;
        }
        Err(self.contended())
    }

    async fn count(&self, mut entries: BTreeMap<String, Entry>, now: Timestamp) -> Result<Total> {
        let mut total = Total {
            counted_at: Some(now),
            ..Total::default()
        };
        for (owner, stored) in self.stored_states().await? {
            if !stored.is_counted {
                let records = self.records(&owner).await?;
                self.list_holder(
                    &owner,
                    &Scopes::of(records.values().map(|record| &record.edge)),
                )
                .await?;
                total
                    .counted_at
                    .take_if(|_| stored.running_lease(now).is_some());
            }
            // Once a lease is given up, the state has caught up with its entry.
            let entry = entries
                .remove(&owner)
                .filter(|_| stored.is_counted && stored.lease.is_some());
            total.usage = total.usage
                + entry
                    .as_ref()
                    .map_or(stored.state.usage, |entry| entry.usage);
            total.entries.extend(entry.map(|entry| (owner, entry)));
        }
        Ok(total)
    }

    fn contended(&self) -> Error {
        ErrorKind::Transient.error(format!(
            "cannot {}: other runs keep changing the budget's total",
            self.table.doing("write")
        ))
    }
}

fn key() -> Key {
    Key::new("ledger", "total")
}

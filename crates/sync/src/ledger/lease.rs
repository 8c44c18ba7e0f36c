//! One writer for each owner. Every write depends on the head's revision, so a run that has lost its lease writes nothing.

use std::time::Duration;

use fivetran_lineage_clients::error::{Error, ErrorKind, Result};
use fivetran_lineage_core::{ConnectionState, EdgeRecords, Usage};
use jiff::{SignedDuration, Timestamp};

use super::store::{Changes, Head, Store, Stored, Terms, Total};

/// A write fails after losing this many races in a row.
pub(super) const MAX_RACES: u32 = 12;
/// The loser of a race waits this long, since it does not know the winner's deadline.
const WAIT_AFTER_RACE: Duration = Duration::from_secs(30);
/// No run lasts this long, so a lease that ends later was written by a wrong clock.
const MAX_LEASE: SignedDuration = SignedDuration::from_mins(16);

pub struct Lease<'a> {
    pub store: &'a dyn Store,
    owner: &'a str,
    /// The store holds this head, as far as is known.
    head: Stored<Head>,
}

impl<'a> Lease<'a> {
    /// Reads the head. Nothing can be written until [`Self::take`] has succeeded.
    pub async fn read(store: &'a dyn Store, owner: &'a str) -> Result<Self> {
        let head = store.head(owner).await?;
        Ok(Self { store, owner, head })
    }

    pub fn state(&self) -> &ConnectionState {
        &self.head.value.state
    }

    /// Takes the lease and saves `state`, whose usage must be as it was read. The same `holder` takes over a running
    /// lease, since a message is delivered again only after its first run has died.
    pub async fn take(
        &mut self,
        state: &ConnectionState,
        holder: &str,
        now: Timestamp,
        time: Duration,
    ) -> Result<()> {
        if let Some(running) = &self.head.value.lease
            && running.holder != holder
            && let left = running.until.duration_since(now)
            && left.is_positive()
            && left <= MAX_LEASE
        {
            return Err(self.busy(left.unsigned_abs()));
        }
        let lease = Some(Terms {
            holder: holder.to_owned(),
            until: now.checked_add(time).unwrap_or(Timestamp::MAX),
        });
        let state = state.clone();
        match self.swap(Some(Head { state, lease }), None).await? {
            true => Ok(()),
            false => Err(self.busy(WAIT_AFTER_RACE)),
        }
    }

    pub async fn records(&self) -> Result<EdgeRecords> {
        self.store.load(self.owner, &self.head.revision).await
    }

    pub async fn write(&mut self, changes: &Changes<'_>) -> Result<()> {
        for _ in 0..MAX_RACES {
            let fence = &self.head.revision;
            if self.store.write(self.owner, fence, changes).await? {
                return Ok(());
            }
            self.check_still_held().await?;
        }
        Err(contended())
    }

    /// Reads what the other owners use of the budgets.
    pub async fn others_usage(&self) -> Result<Usage> {
        let _turn = self.store.turn().lock().await;
        Ok(self.store.total().await?.value.usage - self.state().usage)
    }

    /// Saves the state. With `share`, its usage is what that makes of the other owners' usage, which is returned. Nobody
    /// else's share changes in between, so two runs cannot both take the last place in the budget.
    pub async fn save(
        &mut self,
        state: &ConnectionState,
        share: Option<&dyn Fn(Usage) -> Usage>,
    ) -> Result<Option<Usage>> {
        let (state, lease) = (state.clone(), self.head.value.lease.clone());
        self.commit(Some(Head { state, lease }), share).await
    }

    /// Without a state, the store forgets the owner.
    pub async fn release(mut self, state: Option<ConnectionState>) -> Result<()> {
        let head = state.map(|state| Head { state, lease: None });
        self.commit(head, None).await.map(drop)
    }

    async fn commit(
        &mut self,
        mut next: Option<Head>,
        share: Option<&dyn Fn(Usage) -> Usage>,
    ) -> Result<Option<Usage>> {
        let store = self.store;
        let wanted = next
            .as_ref()
            .map(|head| head.state.usage)
            .unwrap_or_default();
        for _ in 0..MAX_RACES {
            let saved = self.state().usage;
            let mut usage = wanted;
            let mut others = None;
            let mut total = None;
            // A run that changes the total keeps its turn until the swap is made.
            let _turn;
            if share.is_some() || wanted != saved {
                _turn = store.turn().lock().await;
                let mut found = store.total().await?;
                let beside = found.value.usage - saved;
                usage = share.map_or(wanted, |share| share(beside));
                found.value.usage = beside + usage;
                others = Some(beside);
                total = (usage != saved).then_some(found);
            }
            if let Some(Head { state, .. }) = &mut next {
                state.usage = usage;
                state.due_before = state.due_before.max(self.state().due_before);
            }
            if next.as_ref() == Some(&self.head.value) || self.swap(next.clone(), total).await? {
                return Ok(others);
            }
            self.check_still_held().await?;
        }
        Err(contended())
    }

    async fn swap(&mut self, head: Option<Head>, total: Option<Stored<Total>>) -> Result<bool> {
        let fence = &self.head.revision;
        let swapped = self.store.swap(self.owner, fence, head.as_ref(), total);
        let Some(revision) = swapped.await? else {
            return Ok(false);
        };
        self.head.value = head.unwrap_or_default();
        self.head.revision = revision;
        Ok(true)
    }

    /// A run that has slept through its lease may have undone at Snowflake what a later run did. So it makes every edge
    /// due, and the next run sends or deletes each one again.
    async fn check_still_held(&mut self) -> Result<()> {
        for _ in 0..MAX_RACES {
            let Stored {
                value: mut head,
                revision,
                ..
            } = self.store.head(self.owner).await?;
            if head.lease == self.head.value.lease {
                (self.head.value, self.head.revision) = (head, revision);
                return Ok(());
            }
            head.state.due_before = Some(self.store.time(Timestamp::now()));
            head.state.completed_from = None;
            let marked = || self.store.swap(self.owner, &revision, Some(&head), None);
            if revision.is_empty() || marked().await?.is_some() {
                break;
            }
        }
        Err(self.busy(WAIT_AFTER_RACE))
    }

    fn busy(&self, time: Duration) -> Error {
        ErrorKind::RetryAfter(time).error(format!(
            "another run is writing {}; try again in {} s",
            self.owner,
            time.as_secs() + 1
        ))
    }
}

pub(super) fn contended() -> Error {
    ErrorKind::Transient.error("cannot write the ledger: other runs keep changing it")
}

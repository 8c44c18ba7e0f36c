//! One writer for each owner. The lease is stored with the owner's state, so one read gives both.

use std::time::Duration;

use fivetran_lineage_core::{ConnectionState, Digest, EdgeRecord, Usage};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Ledger;
use super::table::{Key, new_revision};
use super::total::Shareholder;
use fivetran_lineage_clients::error::{Error, ErrorKind, Result};

/// All states share one partition, so that one query lists the owners.
pub(super) const STATES: &str = "heads";
/// The loser of a race waits this long, since it does not know the winner's deadline.
const WAIT_AFTER_RACE: Duration = Duration::from_secs(30);
/// No run lasts this long, so a lease that ends later was written by a wrong clock.
const MAX_LEASE: SignedDuration = SignedDuration::from_mins(16);

#[derive(Serialize, Deserialize)]
pub(super) struct StoredState {
    #[serde(rename = "head")]
    pub state: ConnectionState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease: Option<Terms>,
    /// The owner is in the total and in the lists of holders. The first release drops this mark when it writes.
    #[serde(default, rename = "counted")]
    pub is_counted: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Terms {
    holder: String,
    until: Timestamp,
}

impl StoredState {
    pub fn running_lease(&self, now: Timestamp) -> Option<&Terms> {
        self.lease
            .as_ref()
            .filter(|terms| terms.until > now && terms.until.duration_since(now) <= MAX_LEASE)
    }
}

/// An owner's state as it was read. Taking the lease fails if somebody has written it since.
pub struct Unleased<'a> {
    ledger: &'a Ledger,
    owner: &'a str,
    revision: Option<String>,
    stored: StoredState,
}

pub struct Lease<'a> {
    ledger: &'a Ledger,
    owner: &'a str,
    revision: String,
    terms: Terms,
    now: Timestamp,
    /// The state had this usage when the lease was taken.
    first_usage: Usage,
    /// The total counts this much for the owner. It is `None` after a crash or a write whose outcome is unknown.
    share: Option<Usage>,
    has_claimed: bool,
    /// The ledger holds this state, as far as is known.
    saved: ConnectionState,
}

impl Ledger {
    pub async fn read_state<'a>(&'a self, owner: &'a str) -> Result<Unleased<'a>> {
        let (revision, stored) = match self.table.get(key(owner)).await? {
            Some(found) => (Some(found.revision), found.value),
            None => (
                None,
                StoredState {
                    state: ConnectionState::default(),
                    lease: None,
                    is_counted: true,
                },
            ),
        };
        Ok(Unleased {
            ledger: self,
            owner,
            revision,
            stored,
        })
    }
}

impl<'a> Unleased<'a> {
    pub fn state(&self) -> &ConnectionState {
        &self.stored.state
    }

    /// Says when the last run ended at the latest, if it never gave up its lease.
    pub fn abandoned_at(&self, now: Timestamp) -> Option<Timestamp> {
        self.stored.lease.as_ref().map(|terms| terms.until.min(now))
    }

    /// Takes the lease and saves `state`, whose usage must be as it was read. The same `holder` takes over a running
    /// lease, since a message is delivered again only after its first run has died.
    pub async fn lease(
        self,
        state: &ConnectionState,
        holder: &str,
        now: Timestamp,
        time: Duration,
    ) -> Result<Lease<'a>> {
        let Self {
            ledger,
            owner,
            stored,
            ..
        } = self;
        ledger.bind_account(stored.state.usage.tables > 0).await?;
        if let Some(running) = stored
            .running_lease(now)
            .filter(|terms| terms.holder != holder)
        {
            return Err(busy(
                owner,
                running.until.duration_since(now).unsigned_abs(),
            ));
        }
        if !stored.is_counted {
            ledger.adopt(&stored, now).await?;
        }
        let terms = Terms {
            holder: holder.to_owned(),
            until: now.checked_add(time).unwrap_or(Timestamp::MAX),
        };
        let revision = new_revision();
        let leased = stored_state(state, Some(terms.clone()));
        if !ledger
            .table
            .put_if(key(owner), &leased, self.revision.as_deref(), &revision)
            .await?
        {
            return Err(busy(owner, WAIT_AFTER_RACE));
        }
        Ok(Lease {
            ledger,
            owner,
            revision,
            terms,
            now,
            first_usage: state.usage,
            has_claimed: false,
            share: stored.lease.is_none().then_some(state.usage),
            saved: state.clone(),
        })
    }
}

impl Lease<'_> {
    pub async fn write_records(&self, stored: &[EdgeRecord], forgotten: &[Digest]) -> Result<()> {
        self.ledger
            .write_records(self.owner, stored, forgotten)
            .await
    }

    /// Reads what the other owners use of the budgets.
    pub async fn others_usage(&self) -> Result<Usage> {
        self.ledger.usage_beside(&self.shareholder()).await
    }

    /// Claims the share that `decide` makes of the other owners' usage, and returns that usage.
    pub async fn claim(&mut self, decide: impl Fn(Usage) -> Usage) -> Result<Usage> {
        self.share = None;
        self.has_claimed = true;
        let others = self.ledger.set_share(&self.shareholder(), &decide).await?;
        self.share = Some(decide(others));
        Ok(others)
    }

    pub async fn save(&mut self, state: &ConnectionState) -> Result<()> {
        self.update_total(state.usage).await?;
        if *state != self.saved {
            self.put(
                &stored_state(state, Some(self.terms.clone())),
                &self.revision,
            )
            .await?;
            self.saved = state.clone();
        }
        Ok(())
    }

    /// Without a state, the ledger forgets the owner.
    pub async fn release(mut self, state: Option<ConnectionState>) -> Result<()> {
        self.update_total(state.as_ref().map(|state| state.usage).unwrap_or_default())
            .await?;
        match state {
            Some(state) => {
                self.put(&stored_state(&state, None), &new_revision())
                    .await?
            }
            None => {
                self.ledger
                    .table
                    .delete_if(key(self.owner), &self.revision)
                    .await?
            }
        }
        if self.has_claimed {
            self.ledger.spent_entries.borrow_mut().insert(self.revision);
        }
        Ok(())
    }

    async fn update_total(&mut self, usage: Usage) -> Result<()> {
        if self.share != Some(usage) {
            self.claim(|_| usage).await?;
        }
        Ok(())
    }

    async fn put(&self, stored: &StoredState, revision: &str) -> Result<()> {
        let is_written = self
            .ledger
            .table
            .put_if(key(self.owner), stored, Some(&self.revision), revision)
            .await?;
        if is_written {
            Ok(())
        } else {
            Err(busy(self.owner, WAIT_AFTER_RACE))
        }
    }

    fn shareholder(&self) -> Shareholder<'_> {
        Shareholder {
            owner: self.owner,
            lease: &self.revision,
            usage: self.first_usage,
            now: self.now,
        }
    }
}

fn stored_state(state: &ConnectionState, lease: Option<Terms>) -> StoredState {
    StoredState {
        state: state.clone(),
        lease,
        is_counted: true,
    }
}

fn key(owner: &str) -> Key {
    Key::new(STATES, owner)
}

fn busy(owner: &str, time: Duration) -> Error {
    ErrorKind::RetryAfter(time).error(format!(
        "another run is writing {owner}; try again in {} s",
        time.as_secs() + 1
    ))
}

//! A ledger serves one Snowflake account, since its records say nothing about another.

use fivetran_lineage_core::{EdgeRecord, EdgeState};
use serde::{Deserialize, Serialize};

use super::Ledger;
use super::table::{Found, Key, new_revision};
use fivetran_lineage_clients::error::{ErrorKind, Result};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Binding {
    account: String,
    /// This is the account's locator, if a run has had to ask for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    locator: Option<String>,
}

impl Ledger {
    /// Refuses a ledger that has edges in another Snowflake account. It writes nothing.
    pub async fn check_account(&self) -> Result<()> {
        self.checked_binding().await.map(drop)
    }

    /// Binds the ledger to our account. While the caller's own connection has edges, nobody can have rebound it.
    pub(super) async fn bind_account(&self, caller_has_edges: bool) -> Result<()> {
        if caller_has_edges && self.binding.borrow().is_some() {
            return Ok(());
        }
        // Whoever wins a race to bind it, the second round sees the winner.
        for _ in 0..2 {
            let found = match self.checked_binding().await? {
                Some(found) if found.value.account == self.account => {
                    self.binding.replace(Some(found.value));
                    return Ok(());
                }
                found => found,
            };
            if self.write_binding(None, found).await? {
                return Ok(());
            }
        }
        Err(ErrorKind::Transient
            .error("another run is binding the ledger to another Snowflake account"))
    }

    pub fn locator(&self) -> Option<String> {
        self.binding.borrow().as_ref()?.locator.clone()
    }

    /// Does nothing in a process that only reads the ledger.
    pub async fn remember_locator(&self, locator: &str) -> Result<()> {
        if self.binding.borrow().is_none() || self.locator().is_some() {
            return Ok(());
        }
        let found = self.table.get::<Binding>(key()).await?;
        if found
            .as_ref()
            .is_some_and(|found| found.value.account == self.account)
        {
            self.write_binding(Some(locator.to_owned()), found).await?;
        }
        Ok(())
    }

    async fn write_binding(
        &self,
        locator: Option<String>,
        over: Option<Found<Binding>>,
    ) -> Result<bool> {
        let binding = Binding {
            account: self.account.clone(),
            locator,
        };
        let over = over.map(|found| found.revision);
        let is_written = self
            .table
            .put_if(key(), &binding, over.as_deref(), &new_revision())
            .await?;
        if is_written {
            self.binding.replace(Some(binding));
        }
        Ok(is_written)
    }

    async fn checked_binding(&self) -> Result<Option<Found<Binding>>> {
        let found = self.table.get::<Binding>(key()).await?;
        if let Some(Found { value: bound, .. }) = &found
            && bound.account != self.account
            && self.may_have_edges().await?
        {
            return Err(ErrorKind::Config.error(format!(
                "the ledger {} serves the Snowflake account {}, not {}; correct SNOWFLAKE_ACCOUNT, \
                 or give this account a LEDGER_TABLE of its own",
                self.table.name, bound.account, self.account
            )));
        }
        Ok(found)
    }

    /// A mistyped account leaves records too, but only of edges that no Snowflake has been seen to accept.
    async fn may_have_edges(&self) -> Result<bool> {
        let was_accepted =
            |record: &EdgeRecord| record.has_resolved() || record.state == EdgeState::Removing;
        for (owner, stored) in self.stored_states().await? {
            let has_unanswered_posts =
                stored.lease.is_some() || stored.state.late_posts_until.is_some();
            let records = self.records(&owner).await?;
            if records
                .values()
                .any(|record| has_unanswered_posts || was_accepted(record))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn key() -> Key {
    Key::new("ledger", "account")
}

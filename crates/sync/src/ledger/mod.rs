//! The ledger, which records the edges that are ours. Its rules are in the core crate; this module stores them.
//!
//! | Module | Items |
//! |---|---|
//! | `account` | The one Snowflake account that the ledger serves |
//! | `lease` | Each owner's state, with the lease of the run that is writing it |
//! | here | Each owner's edge records |
//! | `total` | What all owners use of the budgets |
//! | `holders` | Which owners may hold the same edge |

mod account;
mod clock;
mod holders;
mod lease;
mod table;
mod total;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_core::{Account, ConnectionState, Digest, EdgeRecord, EdgeRecords};
pub use holders::Scopes;
use jiff::Timestamp;
pub use lease::{Lease, Unleased};
use lease::{STATES, StoredState};
use table::{Change, Key, Table};
use tokio::sync::Mutex;

use fivetran_lineage_clients::aws::Aws;
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::http::RetryPolicy;

pub struct Ledger {
    table: Table,
    account: String,
    /// This is set once the process has written the binding, or checked it in order to write.
    binding: RefCell<Option<account::Binding>>,
    /// The runs of one process take turns at the total, so that they do not make each other's writes fail.
    total_lock: Mutex<()>,
    /// These entries of the total are no longer needed, and go at its next write from this process.
    spent_entries: RefCell<BTreeSet<String>>,
}

impl Ledger {
    /// Returns `None` if the settings name no ledger. It makes no request.
    pub async fn open(settings: &Settings, aws: &Aws) -> Result<Option<Self>> {
        let Some(table) = &settings.ledger_table else {
            return Ok(None);
        };
        let ledger = Self::new(aws, table, settings.account()?, settings.retry_policy);
        Ok(Some(ledger.await))
    }

    pub async fn new(aws: &Aws, table: &str, account: &Account, retry_policy: RetryPolicy) -> Self {
        Self {
            table: Table::new(aws, table, retry_policy).await,
            account: account.to_string(),
            binding: RefCell::default(),
            total_lock: Mutex::default(),
            spent_entries: RefCell::default(),
        }
    }

    /// Corrects a reading of the local clock, taken just before the last request, by AWS's time.
    pub fn aws_time(&self, local: Timestamp) -> Timestamp {
        self.table.clock.correct(local)
    }

    /// Reads the state of every connection and app, by its key.
    pub async fn states(&self) -> Result<BTreeMap<String, ConnectionState>> {
        let stored = self.stored_states().await?;
        Ok(stored
            .into_iter()
            .map(|(owner, stored)| (owner, stored.state))
            .collect())
    }

    async fn stored_states(&self) -> Result<Vec<(String, StoredState)>> {
        let mut states = Vec::new();
        self.table
            .query(STATES, |owner, stored| states.push((owner, stored)))
            .await?;
        Ok(states)
    }

    pub async fn records(&self, owner: &str) -> Result<EdgeRecords> {
        let mut records = EdgeRecords::new();
        let add = |_, record: EdgeRecord| {
            records.insert(record.edge.key(), record);
        };
        self.table.query(&edges_of(owner), add).await?;
        Ok(records)
    }

    /// Only a lease calls this, so that an owner has one writer.
    async fn write_records(
        &self,
        owner: &str,
        stored: &[EdgeRecord],
        forgotten: &[Digest],
    ) -> Result<()> {
        let key = |edge: Digest| Key::new(edges_of(owner), edge.to_string());
        let puts = stored
            .iter()
            .map(|record| Change::put(key(record.edge.key()), record));
        let deletes = forgotten.iter().map(|edge| Ok(Change::Delete(key(*edge))));
        self.table
            .write(puts.chain(deletes).collect::<Result<_>>()?)
            .await
    }
}

fn edges_of(owner: &str) -> String {
    format!("edges#{owner}")
}

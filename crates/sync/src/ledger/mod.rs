//! The ledger, which records the edges that are ours. Its rules are in the core crate; this module stores them.
//!
//! The DynamoDB table has the string keys `pk` and `sk`. Every item has a `format` number and a JSON `body`, and one that
//! is written conditionally has a `revision`.
//!
//! | `pk` | `sk` | `body` |
//! |---|---|---|
//! | `ledger` | `account` | The Snowflake account that the ledger serves, and the rules in force |
//! | `ledger` | `total` | What all owners use of the budgets |
//! | `heads` | An owner | Its state, and the lease of the run that is writing it |
//! | `edges#OWNER` | An edge's key | Its record |
//! | `holders#SCOPE` | An owner with edges in that scope | `null` |

mod account;
mod clock;
mod dynamodb;
mod holders;
mod lease;
mod migrate;
mod store;
mod table;

use std::cell::RefCell;
use std::collections::BTreeMap;

use fivetran_lineage_clients::aws::Aws;
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::{ConnectionState, EdgeRecord, EdgeRecords};
pub(crate) use holders::{HeldEdges, Scopes, add_holdings};
pub(crate) use lease::Lease;
pub(crate) use store::{Changes, Memory, Store};
use store::{Head, Stored};
pub(crate) use table::MAX_WRITES;
use table::Table;
use tokio::sync::Mutex;

/// All heads share one partition, so that one query lists the owners.
const HEADS: &str = "heads";

pub struct Ledger {
    table: Table,
    account: String,
    /// It is read once for each piece of work, until [`Ledger::reset`].
    binding: RefCell<Option<account::Binding>>,
    turn: Mutex<()>,
}

impl Ledger {
    /// Returns `None` if the settings name no ledger. It makes no request.
    pub async fn open(settings: &Settings, aws: &Aws) -> Result<Option<Self>> {
        let Some(table) = &settings.ledger_table else {
            return Ok(None);
        };
        Ok(Some(Self {
            account: settings.account()?.to_string(),
            table: Table::new(aws, table, settings.retry_policy).await,
            binding: RefCell::default(),
            turn: Mutex::default(),
        }))
    }

    /// Reads the state of every connection and app, by its key.
    pub async fn states(&self) -> Result<BTreeMap<String, ConnectionState>> {
        let mut states = self.all_states().await?;
        states.retain(|_, state| !state.is_retired);
        Ok(states)
    }

    /// Includes the retired owners, whose DELETEs are still to be repeated.
    pub async fn all_states(&self) -> Result<BTreeMap<String, ConnectionState>> {
        let heads = self.table.query::<Head>(HEADS).await?.into_iter();
        Ok(heads.map(|(owner, it)| (owner, it.value.state)).collect())
    }

    /// Includes the records of removed edges.
    pub async fn records(&self, owner: &str) -> Result<EdgeRecords> {
        Ok(by_key(self.table.query(&edges_of(owner)).await?))
    }
}

fn by_key(items: Vec<(String, Stored<EdgeRecord>)>) -> EdgeRecords {
    let records = items.into_iter().map(|(_, item)| item.value);
    records.map(|record| (record.edge.key(), record)).collect()
}

fn edges_of(owner: &str) -> String {
    format!("edges#{owner}")
}

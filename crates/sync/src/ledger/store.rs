//! What a run needs of a ledger, and the one in memory that serves previews and deployments without a table.

use std::cell::RefCell;
use std::collections::BTreeMap;

use async_trait::async_trait;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::{ConnectionState, Digest, EdgeRecord, EdgeRecords, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::{HeldEdges, Scopes};

#[derive(Default)]
pub struct Stored<T> {
    pub value: T,
    /// It changes with every write, and is empty while there is no item.
    pub revision: String,
    /// The item has an earlier format, and `value` is what it means in this one.
    pub is_outdated: bool,
}

/// The lease is stored with the owner's state, so one read gives both.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    #[serde(rename = "head")]
    pub state: ConnectionState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease: Option<Terms>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub holder: String,
    pub until: Timestamp,
}

/// The sum of every head's usage, so that a run can check the budget without reading them all.
#[derive(Default, Serialize, Deserialize)]
pub struct Total {
    pub usage: Usage,
}

/// They are made in this order, so that an owner is listed as a holder for as long as it holds anything.
#[derive(Default)]
pub struct Changes<'a> {
    pub listed: Scopes,
    pub stored: &'a [EdgeRecord],
    pub forgotten: &'a [Digest],
    pub unlisted: Scopes,
}

/// A `fence` is the revision that the owner's head must still have, so only the lease's holder can write.
#[async_trait(?Send)]
pub trait Store {
    /// Whether a later run finds the records that this one writes.
    fn is_durable(&self) -> bool;

    /// Corrects a reading of the local clock, taken just before the last request.
    fn time(&self, local: Timestamp) -> Timestamp;

    /// The runs of one process take turns at the total, so that they do not make each other's writes fail.
    fn turn(&self) -> &Mutex<()>;

    async fn head(&self, owner: &str) -> Result<Stored<Head>>;

    async fn total(&self) -> Result<Stored<Total>>;

    /// Replaces or deletes the head, and replaces the total over its revision, all or nothing. Returns the head's new
    /// revision, or `None` if either has been written since it was read.
    async fn swap(
        &self,
        owner: &str,
        fence: &str,
        head: Option<&Head>,
        total: Option<Stored<Total>>,
    ) -> Result<Option<String>>;

    async fn load(&self, owner: &str, fence: &str) -> Result<EdgeRecords>;

    /// Returns `false` at the fence. Like an error, that may come after some of the changes are made.
    async fn write(&self, owner: &str, fence: &str, changes: &Changes) -> Result<bool>;

    async fn held_by_others(&self, owner: &str, scopes: &Scopes) -> Result<HeldEdges>;
}

/// Of all that is written it keeps only each owner's usage, so that the runs of one process share the budget.
#[derive(Default)]
pub struct Memory {
    pub states: RefCell<BTreeMap<String, ConnectionState>>,
    turn: Mutex<()>,
}

impl Memory {
    pub fn set_usage(&self, owner: &str, usage: Usage) {
        let mut states = self.states.borrow_mut();
        states.entry(owner.to_owned()).or_default().usage = usage;
    }
}

#[async_trait(?Send)]
impl Store for Memory {
    fn is_durable(&self) -> bool {
        false
    }

    fn time(&self, local: Timestamp) -> Timestamp {
        local
    }

    fn turn(&self) -> &Mutex<()> {
        &self.turn
    }

    async fn head(&self, owner: &str) -> Result<Stored<Head>> {
        let mut head = Stored::<Head>::default();
        head.value.state = self.states.borrow().get(owner).cloned().unwrap_or_default();
        Ok(head)
    }

    async fn total(&self) -> Result<Stored<Total>> {
        let mut total = Stored::<Total>::default();
        total.value.usage = Usage::of_states(self.states.borrow().values());
        Ok(total)
    }

    async fn swap(
        &self,
        owner: &str,
        _: &str,
        head: Option<&Head>,
        _: Option<Stored<Total>>,
    ) -> Result<Option<String>> {
        let usage = head.map(|head| head.state.usage).unwrap_or_default();
        self.set_usage(owner, usage);
        Ok(Some(String::new()))
    }

    async fn load(&self, _: &str, _: &str) -> Result<EdgeRecords> {
        Ok(EdgeRecords::new())
    }

    async fn write(&self, _: &str, _: &str, _: &Changes) -> Result<bool> {
        Ok(true)
    }

    async fn held_by_others(&self, _: &str, _: &Scopes) -> Result<HeldEdges> {
        Ok(HeldEdges::new())
    }
}

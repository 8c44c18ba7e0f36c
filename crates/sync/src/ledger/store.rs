//! What a run needs of a ledger, and the one in memory that serves previews and deployments without a table.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::ready;

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::{ConnectionState, Digest, EdgeRecord, EdgeRecords, Usage};
use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::{HeldEdges, Scopes};

pub type Pending<'a, T> = LocalBoxFuture<'a, Result<T>>;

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
pub trait Store {
    /// Whether a later run finds the records that this one writes.
    fn is_durable(&self) -> bool;

    /// Corrects a reading of the local clock, taken just before the last request.
    fn time(&self, local: Timestamp) -> Timestamp;

    /// The runs of one process take turns at the total, so that they do not make each other's writes fail.
    fn turn(&self) -> &Mutex<()>;

    fn head<'a>(&'a self, owner: &'a str) -> Pending<'a, Stored<Head>>;

    fn total(&self) -> Pending<'_, Stored<Total>>;

    /// Replaces or deletes the head, and replaces the total over its revision, all or nothing. Returns the head's new
    /// revision, or `None` if either has been written since it was read.
    fn swap<'a>(
        &'a self,
        owner: &'a str,
        fence: &'a str,
        head: Option<&'a Head>,
        total: Option<Stored<Total>>,
    ) -> Pending<'a, Option<String>>;

    fn load<'a>(&'a self, owner: &'a str, fence: &'a str) -> Pending<'a, EdgeRecords>;

    /// Returns `false` at the fence. Like an error, that may come after some of the changes are made.
    fn write<'a>(
        &'a self,
        owner: &'a str,
        fence: &'a str,
        changes: &'a Changes,
    ) -> Pending<'a, bool>;

    fn held_by_others<'a>(&'a self, owner: &'a str, scopes: &'a Scopes) -> Pending<'a, HeldEdges>;
}

/// Keeps only each owner's usage, so that the runs of one process share the budget.
#[derive(Default)]
pub struct Memory {
    pub usage: RefCell<BTreeMap<String, Usage>>,
    turn: Mutex<()>,
}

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

    fn head<'a>(&'a self, owner: &'a str) -> Pending<'a, Stored<Head>> {
        let mut head = Stored::<Head>::default();
        head.value.state.usage = self.usage.borrow().get(owner).copied().unwrap_or_default();
        Box::pin(ready(Ok(head)))
    }

    fn total(&self) -> Pending<'_, Stored<Total>> {
        let mut total = Stored::<Total>::default();
        total.value.usage = self.usage.borrow().values().copied().sum();
        Box::pin(ready(Ok(total)))
    }

    fn swap<'a>(
        &'a self,
        owner: &'a str,
        _: &'a str,
        head: Option<&'a Head>,
        _: Option<Stored<Total>>,
    ) -> Pending<'a, Option<String>> {
        let usage = head.map(|head| head.state.usage).unwrap_or_default();
        self.usage.borrow_mut().insert(owner.to_owned(), usage);
        Box::pin(ready(Ok(Some(String::new()))))
    }

    fn load<'a>(&'a self, _: &'a str, _: &'a str) -> Pending<'a, EdgeRecords> {
        Box::pin(ready(Ok(EdgeRecords::new())))
    }

    fn write<'a>(&'a self, _: &'a str, _: &'a str, _: &'a Changes) -> Pending<'a, bool> {
        Box::pin(ready(Ok(true)))
    }

    fn held_by_others<'a>(&'a self, _: &'a str, _: &'a Scopes) -> Pending<'a, HeldEdges> {
        Box::pin(ready(Ok(HeldEdges::new())))
    }
}

//! Calls to Fivetran's REST API.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use base64::Engine;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::Instant;
use url::Url;

use super::columns::{ColumnList, ManyTables, OneTable};
use super::schemas::SchemaConfig;
use super::source_quota::SourceQuota;
use super::{Connection, Destination, Entry, Schema};
use crate::aws::{CredentialStore, Credentials};
use crate::deadline::Deadline;
use crate::fault::{Kind, Result};
use crate::http::{Authorization, Call, Http, Method, Reply, StatusCode, Throttle};

/// Several calls may be in flight, and their answers must fit in memory together.
const LARGEST_ANSWER: usize = 8 << 20;
/// A schema config or a batch of column lists is not paged. They are read one at a time.
const LARGEST_LISTING: usize = 64 << 20;
const PAGE: &str = "1000";
const MOST_PAGES: usize = 1000;
/// Connections and destinations are served in this version; the other endpoints answer 406 to it.
const VERSION_2: &str = "application/json;version=2";
const DESTINATION_CACHED_FOR: Duration = Duration::from_secs(60 * 60);
const TRIAL_REQUESTS_AN_HOUR: u64 = 500;
const REMEDY: &str =
    "check FIVETRAN_API_KEY and FIVETRAN_API_SECRET, and that the key may read connections and destinations";

pub struct Fivetran {
    http: Http,
    base: Url,
    credentials: Arc<CredentialStore>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    destinations: BTreeMap<String, (Destination, Instant)>,
    /// The requests left of the hourly quota, and its size, as the last answer gave them.
    quota: Option<(u64, u64)>,
    source_quota: SourceQuota,
}

pub enum Lookup<T> {
    Found(T),
    /// With Fivetran's error code.
    NotFound(String),
}

impl Fivetran {
    pub fn new(http: Http, base: Url, credentials: Arc<CredentialStore>) -> Self {
        Self { http, base, credentials, memory: Mutex::default() }
    }

    pub async fn connection(&self, id: &str, deadline: &Deadline) -> Result<Lookup<Connection>> {
        self.details(&["connections", id], deadline).await
    }

    pub async fn connections(&self, deadline: &Deadline) -> Result<Vec<Connection>> {
        let mut connections: Vec<Connection> = self.list("connections", VERSION_2, REMEDY, deadline).await?;
        connections.retain(|connection| !connection.id.is_empty());
        Ok(connections)
    }

    /// A group's id is also its destination's.
    pub async fn destination(&self, group: &str, deadline: &Deadline) -> Result<Lookup<Destination>> {
        if let Some((destination, read)) = self.memory().destinations.get(group)
            && read.elapsed() < DESTINATION_CACHED_FOR
        {
            return Ok(Lookup::Found(destination.clone()));
        }
        let lookup: Lookup<Destination> = self.details(&["destinations", group], deadline).await?;
        if let Lookup::Found(destination) = &lookup
            && !destination.service.is_empty()
            && (destination.service != "snowflake" || destination.database.is_some())
        {
            self.memory().destinations.insert(group.to_owned(), (destination.clone(), Instant::now()));
        }
        Ok(lookup)
    }

    pub async fn schemas(
        &self,
        id: &str,
        deadline: &Deadline,
    ) -> Result<Lookup<BTreeMap<String, Entry<Schema>>>> {
        let call = self.call(Method::GET, &["connections", id, "schemas"])?.limit(LARGEST_LISTING);
        let reply = self.send(&call, deadline).await?;
        // Some connectors have no schema config at all, and may say so with a 400.
        if matches!(reply.status.as_u16(), 400 | 404) && !reply.is_html() {
            return Ok(Lookup::NotFound(reply.code));
        }
        Ok(Lookup::Found(Self::data::<SchemaConfig>(&reply)?.parse()))
    }

    /// The batch call. A table that it leaves out, or lists with no columns, is not in the result.
    pub async fn columns_of_tables(
        &self,
        connection: &str,
        schema: &str,
        tables: &[&str],
        deadline: &Deadline,
    ) -> Result<BTreeMap<String, ColumnList>> {
        let call =
            self.call(Method::POST, &["connections", connection, "schemas", schema, "fetch-source-columns"])?;
        let call = call.limit(LARGEST_LISTING).json(&json!({"tables": tables}))?;
        let reply = self.send_to_source(&call, deadline).await?;
        Ok(Self::data::<ManyTables>(&reply)?.parse())
    }

    pub async fn columns_of_table(
        &self,
        connection: &str,
        schema: &str,
        table: &str,
        deadline: &Deadline,
    ) -> Result<ColumnList> {
        let call = self
            .call(Method::GET, &["connections", connection, "schemas", schema, "tables", table, "columns"])?;
        let reply = self.send_to_source(&call, deadline).await?;
        Self::data::<OneTable>(&reply)?
            .parse()
            .ok_or_else(|| Kind::Passing.fault("Fivetran listed no columns"))
    }

    /// Whether under a fifth is left of the quota, which the account's other tools share.
    pub fn is_quota_low(&self) -> bool {
        self.memory().quota.is_some_and(|(left, size)| left.saturating_mul(5) < size)
    }

    async fn details<T: DeserializeOwned>(&self, path: &[&str], deadline: &Deadline) -> Result<Lookup<T>> {
        let reply = self.send(&self.call(Method::GET, path)?.accept(VERSION_2), deadline).await?;
        // A web page's 404 comes from a proxy or a wrong URL, and says nothing about the connection.
        if reply.status == StatusCode::NOT_FOUND && !reply.is_html() {
            return Ok(Lookup::NotFound(reply.code));
        }
        Self::data(&reply).map(Lookup::Found)
    }

    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        what: &str,
        accept: &'static str,
        remedy: &str,
        deadline: &Deadline,
    ) -> Result<Vec<T>> {
        #[derive(Deserialize)]
        struct Page<'a> {
            #[serde(borrow)]
            items: Vec<&'a RawValue>,
            next_cursor: Option<String>,
        }
        let (mut items, mut cursors, mut cursor) = (Vec::new(), BTreeSet::new(), None::<String>);
        loop {
            let query: Vec<_> =
                [("limit", PAGE)].into_iter().chain(cursor.as_deref().map(|it| ("cursor", it))).collect();
            let reply =
                self.send(&self.call(Method::GET, &[what])?.accept(accept).query(&query), deadline).await?;
            let page: Page = Self::data_or(&reply, remedy)?;
            items.extend(page.items.iter().filter_map(|item| serde_json::from_str(item.get()).ok()));
            let Some(next) = page.next_cursor.filter(|cursor| !cursor.is_empty()) else { return Ok(items) };
            if !cursors.insert(next.clone()) || cursors.len() > MOST_PAGES {
                return Err(Kind::Passing.fault(format!("Fivetran's list of {what} never ends")));
            }
            cursor = Some(next);
        }
    }

    pub(super) fn call(&self, method: Method, path: &[&str]) -> Result<Call> {
        Call::new("Fivetran", method, &self.base, &[&["v1"], path].concat(), LARGEST_ANSWER)
    }

    /// What a successful answer holds under `data`.
    pub(super) fn data<'a, T: Deserialize<'a>>(reply: &'a Reply) -> Result<T> {
        Self::data_or(reply, REMEDY)
    }

    /// `remedy` is for refused credentials.
    pub(super) fn data_or<'a, T: Deserialize<'a>>(reply: &'a Reply, remedy: &str) -> Result<T> {
        #[derive(Deserialize)]
        struct Envelope<T> {
            data: T,
        }
        if !reply.status.is_success() {
            return Err(reply.unexpected(remedy));
        }
        reply.json().map(|envelope: Envelope<T>| envelope.data)
    }

    /// For a call that counts as a source interaction.
    async fn send_to_source(&self, call: &Call, deadline: &Deadline) -> Result<Reply> {
        let booked = {
            let mut memory = self.memory();
            let is_trial = memory.quota.is_some_and(|(_, size)| size <= TRIAL_REQUESTS_AN_HOUR);
            memory.source_quota.book(is_trial, Instant::now(), deadline.time_to_begin())
        };
        let wait =
            booked.map_err(|wait| Kind::Wait(wait).fault("our share of Fivetran's source quota is spent"))?;
        deadline.pause(wait).await;
        self.send(call, deadline).await
    }

    pub(super) async fn send(&self, call: &Call, deadline: &Deadline) -> Result<Reply> {
        let throttle = Throttle::new(1);
        let credentials = self.credentials.get(None).await?;
        let mut reply = self.http.send(call, &authorization(&credentials)?, deadline, &throttle).await?;
        if reply.status == StatusCode::UNAUTHORIZED {
            let rotated = self.credentials.get(Some(&credentials)).await?;
            if !Arc::ptr_eq(&rotated, &credentials) {
                reply = self.http.send(call, &authorization(&rotated)?, deadline, &throttle).await?;
            }
        }
        let number = |name| reply.header(name)?.parse().ok();
        self.memory().quota = number("x-rate-limit-remaining").zip(number("x-rate-limit"));
        Ok(reply)
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn authorization(credentials: &Credentials) -> Result<Authorization> {
    let (key, secret) = credentials.require_fivetran()?;
    let pair = base64::prelude::BASE64_STANDARD.encode(format!(
        "{}:{}",
        key.expose_secret(),
        secret.expose_secret()
    ));
    Ok(Authorization::new("Basic", pair.into())?.hiding(secret).hiding(key))
}

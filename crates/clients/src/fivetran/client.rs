//! Calls to Fivetran's REST API.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use fivetran_lineage_core::Schemas;
use fivetran_lineage_core::fivetran::{
    ColumnList, Connection, Destination, ManyTables, OneTable, SchemaConfig,
};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::Url;

use super::quota::Quota;
use super::source_quota::SourceQuota;
use crate::aws::{CredentialStore, Credentials};
use crate::config::Settings;
use crate::deadline::Deadline;
use crate::error::{ErrorKind, Result};
use crate::http::{Authorization, Http, Method, Request, Response, StatusCode, Throttle};

/// Several calls may be in flight, and their answers must fit in memory together.
const MAX_RESPONSE_BYTES: usize = 8 << 20;
/// A schema config or a batch of column lists is not paged.
const MAX_LISTING: usize = 64 << 20;
const PAGE: &str = "1000";
const MAX_PAGES: usize = 1000;
/// Connections and destinations are served in this version; the other endpoints answer 406 to it.
const VERSION_2: &str = "application/json;version=2";
const DESTINATION_CACHED_FOR: Duration = Duration::from_secs(60 * 60);
/// The account's other tools share Fivetran's quota, so only a few requests are in flight.
const CONCURRENCY: usize = 8;
const REMEDY: &str = "check FIVETRAN_API_KEY and FIVETRAN_API_SECRET, and that the key may read connections and destinations";

pub struct Fivetran {
    http: Http,
    base: Url,
    credentials: Arc<CredentialStore>,
    throttle: RefCell<Rc<Throttle>>,
    /// Each group has a lock, so that connections which are read side by side fetch their destination once.
    destinations: RefCell<BTreeMap<String, Rc<CachedDestination>>>,
    /// A destination that was fetched before this time belongs to an earlier run.
    reset_at: Cell<Instant>,
    pub quota: RefCell<Quota>,
    source_quota: RefCell<SourceQuota>,
}

/// It has the time at which it was fetched.
type CachedDestination = Mutex<Option<(Destination, Instant)>>;

impl Fivetran {
    pub fn new(settings: &Settings, http: Http, credentials: Arc<CredentialStore>) -> Self {
        Self {
            http,
            base: settings.fivetran_url.clone(),
            credentials,
            throttle: RefCell::new(Throttle::new(CONCURRENCY).into()),
            destinations: RefCell::default(),
            reset_at: Cell::new(Instant::now()),
            quota: RefCell::default(),
            source_quota: RefCell::default(),
        }
    }

    /// Forgets earlier failures, and stops counting the cached destinations as fresh.
    pub fn reset(&self) {
        self.throttle.replace(Throttle::new(CONCURRENCY).into());
        self.reset_at.set(Instant::now());
    }

    pub fn throttle(&self) -> Rc<Throttle> {
        self.throttle.borrow().clone()
    }

    /// Returns `None` for a connection that is deleted, or hidden from the key.
    pub async fn connection(&self, id: &str, deadline: &Deadline) -> Result<Option<Connection>> {
        self.details(&["connections", id], deadline).await
    }

    pub async fn connections(&self, deadline: &Deadline) -> Result<Vec<Connection>> {
        let mut connections: Vec<Connection> = self
            .list("connections", VERSION_2, REMEDY, deadline)
            .await?;
        connections.retain(|connection| !connection.id.is_empty());
        Ok(connections)
    }

    /// A group's id is also its destination's. The answer may be up to an hour old.
    pub async fn destination(
        &self,
        group: &str,
        deadline: &Deadline,
    ) -> Result<Option<Destination>> {
        self.destination_within(DESTINATION_CACHED_FOR, group, deadline)
            .await
    }

    /// Fetches the destination again, unless that was done since the last reset.
    pub async fn fresh_destination(
        &self,
        group: &str,
        deadline: &Deadline,
    ) -> Result<Option<Destination>> {
        self.destination_within(self.reset_at.get().elapsed(), group, deadline)
            .await
    }

    async fn destination_within(
        &self,
        max_age: Duration,
        group: &str,
        deadline: &Deadline,
    ) -> Result<Option<Destination>> {
        let asked = Instant::now();
        let slot = self
            .destinations
            .borrow_mut()
            .entry(group.to_owned())
            .or_default()
            .clone();
        let mut cached = slot.lock().await;
        if let Some((destination, fetched)) = &*cached
            && asked.duration_since(*fetched) < max_age
        {
            return Ok(Some(destination.clone()));
        }
        let found = self.details(&["destinations", group], deadline).await?;
        // The group's rules go by this id, so it must not depend on the answer.
        let id = group.to_owned();
        let found = found.map(|found| Destination { id, ..found });
        // An answer that lacks something may be a passing fault, so it is not kept.
        let is_whole = |it: &Destination| {
            !it.service.is_empty() && (it.service != "snowflake" || it.database.is_some())
        };
        let whole = found.clone().filter(is_whole);
        *cached = whole.map(|destination| (destination, Instant::now()));
        Ok(found)
    }

    /// The response comes too, for callers that want more of it than the mapping does.
    pub async fn schemas(&self, id: &str, deadline: &Deadline) -> Result<(Schemas, Response)> {
        let request = self.call(Method::GET, &["connections", id, "schemas"])?;
        let response = self.send(&request.limit(MAX_LISTING), deadline).await?;
        // Some connectors have no schema config at all, and may say so with a 400.
        let schemas = if matches!(response.status.as_u16(), 400 | 404) && !response.is_html {
            self.throttle().reset_failures();
            match response.code.as_str() {
                "NotFound_SchemaConfig" => Schemas::None,
                _ => Schemas::Unavailable,
            }
        } else {
            Schemas::Listed(Self::data::<SchemaConfig>(&response)?.parse())
        };
        Ok((schemas, response))
    }

    /// Makes the batch call. A table that it leaves out, or lists with no columns, is not given to `listed`.
    pub async fn columns_of_tables(
        &self,
        id: &str,
        schema: &str,
        tables: &[&str],
        deadline: &Deadline,
        listed: impl FnMut((String, ColumnList)),
    ) -> Result<()> {
        let path = ["connections", id, "schemas", schema, "fetch-source-columns"];
        let request = self.call(Method::POST, &path)?.limit(MAX_LISTING);
        let request = request.json(&json!({"tables": tables}));
        let response = self.send_to_source(request, deadline).await?;
        Self::data::<ManyTables>(&response)?
            .parse()
            .for_each(listed);
        Ok(())
    }

    pub async fn columns_of_table(
        &self,
        id: &str,
        schema: &str,
        table: &str,
        deadline: &Deadline,
    ) -> Result<ColumnList> {
        let path = [
            "connections",
            id,
            "schemas",
            schema,
            "tables",
            table,
            "columns",
        ];
        let request = self.call(Method::GET, &path)?;
        let response = self.send_to_source(request, deadline).await?;
        Self::data::<OneTable>(&response)?
            .parse()
            .ok_or_else(|| ErrorKind::Transient.error("Fivetran listed no columns"))
    }

    async fn details<T: DeserializeOwned>(
        &self,
        path: &[&str],
        deadline: &Deadline,
    ) -> Result<Option<T>> {
        let response = self
            .send(
                &self.call(Method::GET, path)?.header("accept", VERSION_2),
                deadline,
            )
            .await?;
        // A web page's 404 comes from a proxy or a wrong URL, and says nothing about the connection.
        if response.status == StatusCode::NOT_FOUND && !response.is_html {
            self.throttle().reset_failures();
            return Ok(None);
        }
        Self::data(&response).map(Some)
    }

    pub async fn list<T: DeserializeOwned>(
        &self,
        what: &str,
        accept: &str,
        remedy: &str,
        deadline: &Deadline,
    ) -> Result<Vec<T>> {
        #[derive(Deserialize)]
        struct Page<'a> {
            #[serde(borrow)]
            items: Vec<&'a RawValue>,
            next_cursor: Option<String>,
        }
        let (mut items, mut cursors) = (Vec::new(), BTreeSet::new());
        let request = self.call(Method::GET, &[what])?.header("accept", accept);
        let mut request = request.query(&[("limit", PAGE)]);
        loop {
            let response = self.send(&request, deadline).await?;
            let page: Page = Self::data_or(&response, remedy)?;
            items.extend(
                page.items
                    .iter()
                    .filter_map(|item| serde_json::from_str(item.get()).ok()),
            );
            let Some(next) = page.next_cursor.filter(|cursor| !cursor.is_empty()) else {
                return Ok(items);
            };
            if !cursors.insert(next.clone()) || cursors.len() > MAX_PAGES {
                return Err(
                    ErrorKind::Transient.error(format!("Fivetran's list of {what} never ends"))
                );
            }
            request = request.query(&[("limit", PAGE), ("cursor", &next)]);
        }
    }

    pub fn call(&self, method: Method, path: &[&str]) -> Result<Request> {
        Request::new(
            "Fivetran",
            method,
            &self.base,
            &[&["v1"], path].concat(),
            MAX_RESPONSE_BYTES,
        )
    }

    /// Parses what a successful response holds under `data`.
    pub fn data<'a, T: Deserialize<'a>>(response: &'a Response) -> Result<T> {
        Self::data_or(response, REMEDY)
    }

    /// `remedy` is for refused credentials.
    pub fn data_or<'a, T: Deserialize<'a>>(response: &'a Response, remedy: &str) -> Result<T> {
        #[derive(Deserialize)]
        struct Envelope<T> {
            data: T,
        }
        if !response.status.is_success() {
            return Err(response.unexpected(remedy));
        }
        response.json().map(|envelope: Envelope<T>| envelope.data)
    }

    /// Sends a request that makes Fivetran query the source. Its failure says nothing about Fivetran as a whole.
    async fn send_to_source(&self, request: Request, deadline: &Deadline) -> Result<Response> {
        self.quota.borrow().admit_columns()?;
        let is_trial = self.quota.borrow().is_trial();
        let booked =
            self.source_quota
                .borrow_mut()
                .book(is_trial, Instant::now(), deadline.time_to_begin());
        let wait = booked.map_err(|wait| {
            ErrorKind::RetryAfter(wait).error("our share of Fivetran's source quota is spent")
        })?;
        deadline.pause(wait).await;
        let response = self
            .send_signed_in(&request.with_own_limit(), deadline)
            .await;
        self.throttle().reset_failures();
        response
    }

    pub async fn send(&self, request: &Request, deadline: &Deadline) -> Result<Response> {
        let sent = self.send_signed_in(request, deadline).await;
        let response = sent.inspect_err(|error| self.throttle().halt_if_lasting(error))?;
        if response.status == StatusCode::UNAUTHORIZED {
            self.throttle().halt(&response.unexpected(REMEDY));
        }
        Ok(response)
    }

    /// A 401 is answered once with credentials that are fetched again, in case they were rotated.
    async fn send_signed_in(&self, request: &Request, deadline: &Deadline) -> Result<Response> {
        let throttle = self.throttle();
        throttle.check()?;
        let credentials = self
            .credentials
            .get(None)
            .await
            .inspect_err(|error| throttle.halt(error))?;
        let mut response = self
            .http
            .send(request, &authorization(&credentials)?, deadline, &throttle)
            .await?;
        if response.status == StatusCode::UNAUTHORIZED {
            let rotated = self.credentials.get(Some(&credentials)).await?;
            if !Arc::ptr_eq(&rotated, &credentials) {
                response = self
                    .http
                    .send(request, &authorization(&rotated)?, deadline, &throttle)
                    .await?;
            }
        }
        self.quota.borrow_mut().note(&response);
        Ok(response)
    }
}

fn authorization(credentials: &Credentials) -> Result<Authorization> {
    let (key, secret) = credentials.require_fivetran()?;
    let pair = base64::prelude::BASE64_STANDARD.encode(format!(
        "{}:{}",
        key.expose_secret(),
        secret.expose_secret()
    ));
    Ok(Authorization::new("Basic", pair.into())?
        .hiding(secret)
        .hiding(key))
}

//! Fivetran's REST API and its webhooks.

mod api;
mod model;
pub mod payload;
mod quota;
mod status;
mod tables;
mod webhooks;

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::*;
pub use model::{Connection, Group};
pub use quota::Quota;
use serde_json::{Value, json};
pub use status::Status;
pub use tables::{Column, Schema, Table};
pub use webhooks::{Probe, Webhook};

use crate::server::{Answer, Call, Reply, Service, Shared, StandIn};

pub const API_KEY: &str = "simulated-fivetran-key";
pub const API_SECRET: &str = "simulated-fivetran-secret";
/// The default group. Its destination is [`DATABASE`] in the Snowflake stand-in's account.
pub const GROUP: &str = "quiet_meadow";
pub const DATABASE: &str = "RAW";
/// The Snowflake user of every destination.
pub const LOADER: &str = "FIVETRAN";

pub type Fivetran = StandIn<State>;

impl Fivetran {
    /// The URL and the credentials, as the product's settings.
    pub fn env(&self) -> Vec<(String, String)> {
        let state = self.state();
        self.env_with(&[
            ("FIVETRAN_API_URL", &self.url()),
            ("FIVETRAN_API_KEY", &state.api_key),
            ("FIVETRAN_API_SECRET", &state.api_secret),
        ])
    }
}

/// How the undocumented `fetch-source-columns` call behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchColumns {
    /// It answers with `tables.<table>.columns.<column>`.
    Nested,
    /// It answers with `tables.<table>.<column>`.
    Flat,
    /// It answers 501.
    NotImplemented,
    /// It answers 404.
    Absent,
}

#[derive(Clone, Debug)]
pub struct State {
    pub api_key: String,
    pub api_secret: String,
    pub groups: BTreeMap<String, Group>,
    pub connections: BTreeMap<String, Connection>,
    /// Pages hold no more than this, whatever `limit` asks for.
    pub page_size: usize,
    pub quota: Quota,
    /// Each call for columns spends this, besides `quota`.
    pub source_quota: Quota,
    pub batch_columns: BatchColumns,
    pub webhooks: BTreeMap<String, Webhook>,
    /// Lets a webhook have a plain `http` URL on loopback.
    pub allow_http_webhooks: bool,
    /// The outcome of a delivery to anywhere but loopback, which is never really made.
    pub remote_probe: Probe,
}

impl Default for State {
    fn default() -> Self {
        let group = Group::snowflake(GROUP, "acme-prod.snowflakecomputing.com", DATABASE);
        Self {
            api_key: API_KEY.into(),
            api_secret: API_SECRET.into(),
            groups: BTreeMap::from([(GROUP.into(), group)]),
            connections: BTreeMap::new(),
            page_size: 1000,
            quota: Quota::default(),
            source_quota: Quota::default(),
            batch_columns: BatchColumns::Nested,
            webhooks: BTreeMap::new(),
            allow_http_webhooks: false,
            remote_probe: Probe::Answered(200, String::new()),
        }
    }
}

impl State {
    /// Adds a connection, or replaces the one with its id.
    pub fn add(&mut self, connection: Connection) {
        self.connections.insert(connection.id.clone(), connection);
    }

    pub fn add_group(&mut self, group: Group) {
        self.groups.insert(group.id.clone(), group);
    }

    pub fn connection_mut(&mut self, id: &str) -> &mut Connection {
        self.connections
            .get_mut(id)
            .unwrap_or_else(|| panic!("no connection {id}"))
    }

    fn admit(&mut self, call: &Call) -> Answer<()> {
        let expected = BASE64_STANDARD.encode(format!("{}:{}", self.api_key, self.api_secret));
        if call
            .header("authorization")
            .and_then(|value| value.strip_prefix("Basic "))
            != Some(&expected)
        {
            return Err(refusal(
                401,
                "AuthFailed",
                "The API key or secret is not valid",
            ));
        }
        self.quota.spend()?;
        let accept = call.header("accept").unwrap_or("*/*");
        let has_version_2 = matches!(call.route()[..], ["v1", "connections" | "destinations", ..])
            && call.segments.len() <= 3;
        let takes_json = accept.contains("application/json") || accept.contains("*/*");
        if !takes_json || (api::asks_version_2(call) && !has_version_2) {
            return Err(refusal(
                406,
                "NotAcceptable",
                "This endpoint has no such representation",
            ));
        }
        if matches!(call.method.as_str(), "POST" | "PATCH") && !call.has_json_body() {
            return Err(refusal(
                400,
                "InvalidInput",
                "The body must be application/json",
            ));
        }
        Ok(())
    }
}

impl Service for State {
    async fn serve(state: Shared<Self>, call: Arc<Call>) -> Reply {
        let admitted = state.lock().admit(&call);
        let answer = match admitted {
            Err(refused) => Err(refused),
            Ok(()) if call.route().starts_with(&["v1", "webhooks"]) => {
                webhooks::serve(&state, &call).await
            }
            Ok(()) => api::serve(&mut state.lock(), &call),
        };
        let quota = state.lock().quota.clone();
        answer
            .unwrap_or_else(|refused| refused)
            .header("x-rate-limit", quota.limit)
            .header("x-rate-limit-remaining", quota.remaining())
    }
}

fn success(status: u16, data: Value) -> Reply {
    let mut body = json!({"code": "Success"});
    body["data"] = data;
    Reply::json(status, &body)
}

/// An error in Fivetran's shape, for fault hooks too.
pub fn refusal(status: u16, code: &str, message: &str) -> Reply {
    Reply::json(status, &json!({"code": code, "message": message}))
}

fn not_found(kind: &str, id: &str) -> Reply {
    refusal(
        404,
        &format!("NotFound_{kind}"),
        &format!("{kind} '{id}' does not exist"),
    )
}

fn invalid(message: &str) -> Reply {
    refusal(400, "InvalidInput", message)
}

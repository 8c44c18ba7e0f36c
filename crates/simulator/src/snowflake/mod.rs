//! Snowflake's external lineage endpoints and its SQL API.
//!
//! Error codes that Snowflake documents are exact. Other codes, and all message texts, are invented.

mod auth;
mod catalog;
mod datasets;
mod delete;
mod graph;
mod ingest;
mod keys;
mod name;
mod read;
pub mod sql;
mod usage;
mod variant;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use catalog::{Access, Role, Stream, Table, User};
use graph::Graph;
pub use graph::{Edge, Node, UNTYPED};
pub use keys::{KeyPair, PublicKey};
pub use name::ObjectName;
use serde_json::json;
pub use usage::{Bill, Query, Usage};
pub use variant::{DeleteType, Namespace, Variant};

use crate::server::{Answer, Call, Reply, Service, Shared, StandIn};
use crate::stamp;

pub const ACCOUNT: &str = "ACME-PROD";
pub const NAMESPACE: &str = "snowflake://ACME-PROD";
pub const TOKEN: &str = "simulated-snowflake-token";
pub const USER: &str = "LINEAGE_PUBLISHER";
pub const ROLE: &str = "LINEAGE_WRITER";
pub const WAREHOUSE: &str = "LINEAGE_XS";
/// For ingest and DELETE. With `:get` after it, for reading.
pub const LINEAGE_PATH: &str = "/api/v2/lineage/external-lineage";

pub type Snowflake = StandIn<State>;

impl Snowflake {
    /// The URL, the account and [`TOKEN`], as the product's settings.
    pub fn env(&self) -> Vec<(String, String)> {
        let account = self.state().identifier();
        self.env_with(&[
            ("SNOWFLAKE_URL", &self.url()),
            ("SNOWFLAKE_ACCOUNT", &account),
            ("SNOWFLAKE_TOKEN", TOKEN),
        ])
    }
}

/// One account. Its main user holds every role.
pub struct State {
    pub variant: Variant,
    pub organization: String,
    pub account: String,
    pub locator: String,
    pub user: String,
    /// The programmatic access tokens that are valid.
    pub tokens: BTreeSet<String>,
    pub public_keys: Vec<PublicKey>,
    /// Without it every bad JWT is 390144, as a real client sees it.
    pub detailed_jwt_errors: bool,
    /// Whether the user has a workload identity, and so takes the tokens of the STS stand-in.
    pub trusts_aws: bool,
    pub default_role: String,
    pub roles: BTreeMap<String, Role>,
    pub other_users: BTreeMap<String, User>,
    /// Only those that SQL has created.
    pub databases: BTreeSet<String>,
    /// Any table that was not dropped exists, with any column. True by default.
    pub every_table_exists: bool,
    pub tables: BTreeMap<ObjectName, Table>,
    pub streams: BTreeMap<ObjectName, Stream>,
    pub edge_cap: usize,
    pub sql: sql::Engine,
    pub usage: Usage,
    missing: BTreeSet<ObjectName>,
    external: Graph,
    native: Graph,
    /// The sends of each edge that a dropped table broke, and their sum.
    broken: BTreeMap<(Node, Node), usize>,
    broken_places: usize,
}

impl Default for State {
    fn default() -> Self {
        Self {
            variant: Variant::default(),
            organization: "ACME".into(),
            account: "PROD".into(),
            locator: "QX40417".into(),
            user: USER.into(),
            tokens: BTreeSet::from([TOKEN.into()]),
            public_keys: Vec::new(),
            detailed_jwt_errors: true,
            trusts_aws: true,
            default_role: ROLE.into(),
            roles: BTreeMap::from([(ROLE.into(), Role::default())]),
            other_users: BTreeMap::new(),
            databases: BTreeSet::new(),
            every_table_exists: true,
            tables: BTreeMap::new(),
            streams: BTreeMap::new(),
            edge_cap: 20_000,
            sql: sql::Engine::default(),
            usage: Usage::default(),
            missing: BTreeSet::new(),
            external: Graph::default(),
            native: Graph::default(),
            broken: BTreeMap::new(),
            broken_places: 0,
        }
    }
}

impl State {
    /// `ORG-ACCOUNT`
    pub fn identifier(&self) -> String {
        format!("{}-{}", self.organization, self.account)
    }

    pub fn namespace(&self) -> String {
        format!("snowflake://{}", self.identifier())
    }

    /// The ingested edges that stand. Native ones are not among them.
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.external.all().filter(|edge| !edge.columns_only)
    }

    pub fn native_edges(&self) -> impl Iterator<Item = &Edge> {
        self.native.all()
    }

    pub fn edge(&self, source: &Node, target: &Node) -> Option<&Edge> {
        self.external
            .get(source, target)
            .filter(|edge| !edge.columns_only)
    }

    pub fn edge_count(&self) -> usize {
        self.external.tally.edges
    }

    /// Each ingested edge as `<source> -> <target>`, sorted. See [`Node`] for how an end prints.
    pub fn edge_lines(&self) -> Vec<String> {
        sorted(
            self.edges()
                .map(|edge| format!("{} -> {}", edge.source, edge.target)),
        )
    }

    /// Each ingested column edge as `<source>.<column> -> <target>.<column>`, sorted.
    pub fn column_lines(&self) -> Vec<String> {
        sorted(self.external.all().flat_map(|edge| {
            edge.columns
                .iter()
                .map(|(from, to)| format!("{}.{from} -> {}.{to}", edge.source, edge.target))
        }))
    }

    /// An edge as if another producer had sent it.
    pub fn add_edge(&mut self, source: Node, target: Node, columns: &[(&str, &str)]) {
        let columns = columns
            .iter()
            .map(|&(source, target)| (source.into(), target.into()))
            .collect();
        self.external
            .add(source, target, Some(stamp::random_id()), columns, false);
    }

    pub fn remove_edge(&mut self, source: &Node, target: &Node) -> Option<Edge> {
        self.external.remove(source, target)
    }

    /// How much of `edge_cap` is taken, under the current variant.
    pub fn quota_used(&self) -> usize {
        let (variant, tally) = (&self.variant, self.external.tally);
        let (standing, broken) = match variant.repeated_edges_use_quota {
            true => (tally.sends, self.broken_places),
            false => (tally.edges, self.broken.len()),
        };
        standing
            + if variant.column_edges_use_quota {
                tally.columns
            } else {
                0
            }
            + if variant.broken_edges_use_quota {
                broken
            } else {
                0
            }
    }

    fn answer(&mut self, call: &Call) -> Answer {
        if call
            .header("user-agent")
            .is_none_or(|agent| agent.trim().is_empty())
        {
            return Err(refusal(
                400,
                "391903",
                "The User-Agent header is missing or empty",
            ));
        }
        let is_lineage = call.path.starts_with(LINEAGE_PATH);
        let other_user = auth::authenticate(self, call, self.variant.wif_accepted || !is_lineage)?;
        if !call.body.is_empty() && !call.has_json_body() {
            return Err(refusal(
                415,
                "391902",
                "The content type must be application/json",
            ));
        }
        let asked = call
            .header("x-snowflake-role")
            .filter(|_| self.variant.role_header_honoured);
        let default_role = other_user.map_or(&self.default_role, |user| &user.default_role);
        let role = asked.map_or_else(|| default_role.clone(), str::to_ascii_uppercase);
        if !self.roles.contains_key(&role)
            || other_user.is_some_and(|user| !is_lineage || !user.roles.contains(&role))
        {
            return Err(refusal(
                400,
                "390186",
                "The role is not granted to this user",
            ));
        }
        match (call.method.as_str(), &call.route()[..]) {
            ("POST", ["api", "v2", "lineage", "external-lineage"]) => {
                ingest::ingest(self, &role, call)
            }
            ("DELETE", ["api", "v2", "lineage", "external-lineage"]) => {
                delete::delete(self, &role, call)
            }
            ("POST", ["api", "v2", "lineage", "external-lineage:get"])
                if self.variant.get_deployed =>
            {
                read::get(self, &role, call)
            }
            (_, ["api", "v2", "statements", rest @ ..]) => sql::serve(self, call, rest),
            _ => Err(refusal(404, "390404", "No such endpoint")),
        }
    }
}

impl Service for State {
    async fn serve(state: Shared<Self>, call: Arc<Call>) -> Reply {
        let reply = state.lock().answer(&call).unwrap_or_else(|refused| refused);
        reply.header("x-snowflake-request-id", stamp::random_id())
    }
}

fn sorted(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines
}

/// An error in Snowflake's shape, for fault hooks too.
pub fn refusal(status: u16, code: &str, message: &str) -> Reply {
    let body = json!({"code": code, "message": message, "error_code": code, "request_id": stamp::random_id()});
    Reply::json(status, &body)
}

fn invalid(message: &str) -> Reply {
    refusal(400, "390400", message)
}

fn forbidden(privilege: &str) -> Reply {
    refusal(
        403,
        "003001",
        &format!("Insufficient privileges: the role lacks {privilege} on the account"),
    )
}

//! Reads edges back through `:get`, which not every account has.

use fivetran_lineage_core::{Dataset, Edge};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Session;
use crate::error::Result;
use crate::http::{Method, StatusCode};

pub const PATH: [&str; 2] = ["lineage", "external-lineage:get"];
const MAX_RESPONSE_BYTES: usize = 2 << 20;
/// One 400 may be about one edge, but this many in a row are about the account.
const MAX_BAD_REQUESTS_IN_A_ROW: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    Present,
    Absent,
    /// Snowflake gave no read-back, for this reason. That is not the same as absent.
    Unknown(String),
}

enum ReadBack {
    Edges(Vec<Value>),
    Unavailable(String),
}

impl Session<'_> {
    pub async fn presence(&self, edge: &Edge) -> Result<Presence> {
        let mut filter = json!({"namespace": edge.source.namespace, "name": edge.source.name});
        // A response may leave the type out, and so cannot tell a typed source from its untyped twin.
        if let Some(kind) = &edge.source.kind {
            filter["datasetType"] = kind.as_str().into();
        }
        let is_this_edge = |found: &Value| {
            self.is_node(&found["source"], &edge.source)
                && self.is_node(&found["target"], &edge.target)
        };
        Ok(match self.edges_into(&edge.target, Some(filter)).await? {
            ReadBack::Edges(edges) if edges.iter().any(is_this_edge) => Presence::Present,
            ReadBack::Edges(_) => Presence::Absent,
            ReadBack::Unavailable(reason) => Presence::Unknown(reason),
        })
    }

    /// Lists the external sources of a dataset, whoever sent them. The list is empty without read-back.
    pub async fn sources_of(&self, target: &Dataset) -> Result<Vec<Dataset>> {
        let ReadBack::Edges(edges) = self.edges_into(target, None).await? else {
            return Ok(Vec::new());
        };
        let source = |edge: &Value| {
            let node = &edge["source"];
            let text = |key: &str| node[key].as_str().map(str::to_owned);
            let kind = text("datasetType").filter(|kind| kind != Dataset::DEFAULT_TYPE);
            let source = Dataset {
                namespace: text("namespace")?,
                name: text("name")?,
                kind,
            };
            let is_live = self.is_node(node, &source) && self.is_node(&edge["target"], target);
            (is_live && !self.snowflake.account.holds(&source)).then_some(source)
        };
        Ok(edges.iter().filter_map(source).collect())
    }

    async fn edges_into(&self, target: &Dataset, filter: Option<Value>) -> Result<ReadBack> {
        #[derive(Deserialize)]
        struct Found {
            edges: Vec<Value>,
        }
        let traffic = &self.traffic;
        if let Some(reason) = traffic.read_back_refusal.get() {
            return Ok(ReadBack::Unavailable(reason.clone()));
        }
        let anchor = json!({"side": "TARGET", "namespace": target.namespace, "name": target.name});
        let mut body = json!({"anchor": anchor});
        if let Some(filter) = filter {
            body["filter"] = filter;
        }
        let request = self
            .request(Method::POST, &PATH, MAX_RESPONSE_BYTES)?
            .json(&body);
        let has_edges = |body: &[u8]| serde_json::from_slice::<Found>(body).is_ok();
        let response = self.send(&request.expecting(has_edges)).await?;
        if response.is_success {
            traffic.bad_read_backs_in_a_row.set(0);
            return Ok(ReadBack::Edges(response.json::<Found>()?.edges));
        }
        traffic.bad_read_backs_in_a_row.update(|count| count + 1);
        let is_garbled = response.status.is_success();
        traffic.was_read_back_garbled.update(|was| was | is_garbled);
        let may_be_about_this_edge = is_garbled || response.status == StatusCode::BAD_REQUEST;
        if !may_be_about_this_edge
            || traffic.bad_read_backs_in_a_row.get() >= MAX_BAD_REQUESTS_IN_A_ROW
        {
            traffic.read_back_refusal.get_or_init(|| response.words());
        }
        Ok(ReadBack::Unavailable(response.words()))
    }

    /// Every key of a node is optional, so only those that are there can tell it from `dataset`.
    fn is_node(&self, node: &Value, dataset: &Dataset) -> bool {
        let agrees =
            |key: &str, expected: &str| node[key].as_str().is_none_or(|found| found == expected);
        if node["status"] == "DELETED" {
            return false;
        }
        if self.snowflake.account.holds(dataset) {
            // The request has named the table. But under a wrong namespace, that name is an external node's.
            return !node["domain"]
                .as_str()
                .is_some_and(|domain| domain.starts_with("EXTERNAL"));
        }
        agrees("namespace", &dataset.namespace)
            && agrees("name", &dataset.name)
            && agrees(
                "datasetType",
                dataset.kind.as_deref().unwrap_or(Dataset::DEFAULT_TYPE),
            )
    }
}

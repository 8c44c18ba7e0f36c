//! Finds a table's apps and dashboards through the lineage endpoint's `:get`, which takes no statement.

use std::cell::OnceCell;

use fivetran_lineage_clients::error::{Error, ErrorKind};
use fivetran_lineage_clients::http::Method;
use fivetran_lineage_clients::snowflake::READ_BACK_PATH;
use fivetran_lineage_core::Dataset;
use serde::Deserialize;
use serde_json::{Value, json};

use super::live::Live;
use crate::get_lineage::Address;
use crate::{Direction, Graph, ObjectId, Part, Scope};

const MAX_READ_BACK_BYTES: usize = 8 << 20;

enum NoAnswer {
    /// Not every account has the call.
    NotOffered(String),
    Failed(Error),
}

#[derive(Deserialize)]
struct ReadBack {
    edges: Vec<Value>,
}

impl Live<'_> {
    /// Links the tables to their neighbours outside Snowflake. A call that fails leaves a gap. An account that lacks
    /// the call only gets a note, since an app's queries are in the history too.
    pub async fn link_external(
        &mut self,
        graph: &mut Graph,
        objects: &[ObjectId],
        direction: Direction,
    ) {
        let is_table =
            |id: &&ObjectId| graph.object(id).name.is_none() && !graph.object(id).is_masked;
        let tables = Vec::from_iter(objects.iter().filter(is_table));
        let stop = OnceCell::new();
        let read = async |table: &&ObjectId| match stop.get() {
            Some(_) => None,
            None => (self.read_back(table, direction).await)
                .map_err(|cause| _ = stop.set(cause))
                .ok(),
        };
        let answers = self.each("tables", &tables, read).await;
        for (table, datasets) in tables.into_iter().zip(answers) {
            if let (None, Some(NoAnswer::Failed(error))) = (&datasets, stop.get()) {
                let reason = format!("its apps and dashboards could not be read: {error}");
                graph.add_gap(Scope::Object(table.clone()), Part::Lineage, reason);
            }
            for dataset in datasets.into_iter().flatten() {
                let far = self.add_end(graph, &Address::external(dataset).whole(), "");
                match direction {
                    Direction::Downstream => graph.link(table, &far.object),
                    Direction::Upstream => graph.link(&far.object, table),
                };
            }
        }
        if let Some(NoAnswer::NotOffered(cause)) = stop.get() {
            let unlisted = match direction {
                Direction::Downstream => "the apps and dashboards that read",
                Direction::Upstream => "the apps that write",
            };
            graph.notes.insert(format!(
                "Snowflake did not list {unlisted} each table ({cause}), so one counts only if its queries are in \
                 the history."
            ));
        }
    }

    async fn read_back(&self, table: &str, direction: Direction) -> Result<Vec<Dataset>, NoAnswer> {
        let snowflake = &self.catalog.snowflake;
        let deadline = self.monitor.deadline();
        let session = snowflake.session(&deadline);
        let (side, namespace) = (direction.near_side(), snowflake.account.namespace());
        let body = json!({"anchor": {"side": side, "namespace": namespace, "name": table}});
        let send = async {
            let request = session.request(Method::POST, &READ_BACK_PATH, MAX_READ_BACK_BYTES)?;
            session.send(&request.json(&body)).await
        };
        let response = send.await.map_err(|error| match error.kind {
            ErrorKind::Forbidden => NoAnswer::NotOffered(error.to_string()),
            _ => NoAnswer::Failed(error),
        })?;
        if !response.status.is_success() {
            return Err(NoAnswer::NotOffered(response.words()));
        }
        let ReadBack { edges } = response.json().map_err(NoAnswer::Failed)?;
        let far_side = direction.opposite().near_side().to_lowercase();
        let dataset = |edge: &Value| {
            let node = &edge[&far_side];
            let text = |key: &str| node[key].as_str().map(String::from);
            let dataset = Dataset {
                namespace: text("namespace")?,
                name: text("name")?,
                kind: text("datasetType").filter(|kind| kind != Dataset::DEFAULT_TYPE),
            };
            (node["status"] != "DELETED" && !snowflake.account.holds(&dataset)).then_some(dataset)
        };
        Ok(edges.iter().filter_map(dataset).collect())
    }
}

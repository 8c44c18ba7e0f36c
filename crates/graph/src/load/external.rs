//! Finds a table's apps and dashboards through the lineage endpoint's `:get`, which takes no statement.

use std::cell::OnceCell;

use fivetran_lineage_clients::http::Method;
use fivetran_lineage_clients::snowflake::{READ_BACK_PATH, UNTYPED};
use fivetran_lineage_core::Dataset;
use serde_json::{Value, json};

use super::live::Live;
use crate::get_lineage::Address;
use crate::{Graph, ObjectId};

const MAX_READ_BACK_BYTES: usize = 8 << 20;

impl Live<'_> {
    pub async fn external_dependents(&mut self, graph: &mut Graph, objects: &[ObjectId]) {
        let is_table =
            |id: &&ObjectId| graph.object(id).name.is_none() && !graph.object(id).is_masked;
        let tables = Vec::from_iter(objects.iter().filter(is_table));
        let refusal = OnceCell::new();
        let read = async |table: &&ObjectId| match refusal.get() {
            Some(_) => None,
            None => self
                .read_back(table)
                .await
                .map_err(|cause| refusal.set(cause))
                .ok(),
        };
        let answers = self.each("tables", &tables, read).await;
        for (table, datasets) in tables.into_iter().zip(answers) {
            for dataset in datasets.into_iter().flatten() {
                let far = self.add_end(graph, &Address::external(dataset).whole(), "");
                graph.link(table, &far.object);
            }
        }
        graph.notes.extend(refusal.get().map(|cause| {
            format!("Snowflake did not list the apps and dashboards of each table ({cause}), so one counts only if its queries are in the history.")
        }));
    }

    async fn read_back(&self, table: &str) -> Result<Vec<Dataset>, String> {
        let snowflake = &self.catalog.snowflake;
        let deadline = self.monitor.deadline();
        let session = snowflake.session(&deadline);
        let anchor =
            json!({"side": "SOURCE", "namespace": snowflake.account.namespace(), "name": table});
        let send = async {
            let request = session.request(Method::POST, &READ_BACK_PATH, MAX_READ_BACK_BYTES)?;
            session
                .send(&request.json(&json!({"anchor": anchor}))?)
                .await
        };
        let response = send.await.map_err(|error| error.to_string())?;
        let body: Value = response.json().unwrap_or_default();
        let edges = body["edges"].as_array().ok_or_else(|| response.words())?;
        let dataset = |node: &Value| {
            let text = |key: &str| node[key].as_str().map(String::from);
            let dataset = Dataset {
                namespace: text("namespace")?,
                name: text("name")?,
                kind: text("datasetType").filter(|kind| kind != UNTYPED),
            };
            (node["status"] != "DELETED" && !snowflake.account.holds(&dataset)).then_some(dataset)
        };
        Ok(edges
            .iter()
            .filter_map(|edge| dataset(&edge["target"]))
            .collect())
    }
}

//! Snowflake's graph and the ledger, each against what Fivetran holds.

use std::collections::BTreeMap;

use bench::{LEDGER, Stage, assert_same, true_edges};
use serde_json::Value;

/// Leaves out the edges of connections that are not `included`.
pub fn graph(stage: &Stage, included: impl Fn(&str) -> bool) {
    let (mut found, mut expected) = (stage.snowflake.state().edge_lines(), Vec::new());
    for (id, connection) in &stage.fivetran.state().connections {
        if included(id) {
            expected.extend(true_edges(connection));
        } else {
            found
                .retain(|edge| !edge.contains(connection.config["host"].as_str().expect("a host")));
        }
    }
    assert_same("the graph", &found, &expected);
}

/// Each connection has exactly its own edges, all sent; its head counts them, and nobody holds its lease.
pub fn ledger(stage: &Stage) {
    let (mut heads, mut edges) = (BTreeMap::new(), BTreeMap::<String, Vec<String>>::new());
    for item in stage.aws.state().dynamodb.items(LEDGER) {
        let [partition, sort, body] = ["pk", "sk", "body"].map(|name| text(&item[name]["S"]));
        let body: Value = serde_json::from_str(body).expect("a JSON body");
        // A removed edge stays on record, so that its DELETE can be repeated.
        if body["state"]["removed"].is_object() {
            continue;
        }
        if let Some(owner) = partition.strip_prefix("edges#") {
            assert!(
                body["state"]["sent"].is_string(),
                "an edge is not settled: {body}"
            );
            let (source, target) = (&body["edge"]["source"], &body["edge"]["target"]);
            let edge = format!(
                "{} {} -> {}",
                text(&source["namespace"]),
                text(&source["name"]),
                text(&target["name"])
            );
            edges.entry(owner.into()).or_default().push(edge);
        } else if partition == "heads" {
            heads.insert(sort.to_owned(), body);
        }
    }
    for (id, connection) in &stage.fivetran.state().connections {
        let expected = true_edges(connection);
        assert_same(
            &format!("the ledger of {id}"),
            &edges.remove(id).unwrap_or_default(),
            &expected,
        );
        let stored = heads.remove(id).unwrap_or_default();
        assert_eq!(
            stored["head"]["usage"]["tables"],
            expected.len(),
            "the head of {id}: {stored}"
        );
        assert!(stored["lease"].is_null(), "the lease of {id} is still held");
    }
    assert!(
        heads.is_empty() && edges.is_empty(),
        "the ledger knows connections that Fivetran does not"
    );
}

fn text(value: &Value) -> &str {
    value.as_str().expect("text")
}

//! Who a change would affect, by name. These types are part of the JSON that `check` prints.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use crate::{Graph, Node, Uses, Via};

#[derive(Debug, Serialize)]
pub struct Dependent {
    pub name: String,
    /// The path leads from the landing table or column to the dependent.
    pub path: Vec<String>,
    /// Some step of the path has no column lineage.
    pub by_table: bool,
    /// Some step of the path only filters or joins.
    pub by_filter: bool,
    pub writes: bool,
    /// It is outside Snowflake, as an app or a dashboard is.
    pub is_external: bool,
}

#[derive(Debug, Serialize)]
pub struct Reader {
    pub name: String,
    pub role: Option<String>,
    pub client: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    pub count: u64,
    pub last_at: Timestamp,
    /// The landing table, or its dependents.
    pub objects: Vec<String>,
    pub wrote: Vec<String>,
}

pub fn dependents(graph: &Graph, uses: &Uses) -> Vec<Dependent> {
    let trace = &uses.trace;
    let label = |place: usize| graph.label(&trace.reached[place].node);
    let downstream = uses.dependents().map(|(place, node)| Dependent {
        name: label(place),
        path: trace.path_to(place).into_iter().map(label).collect(),
        by_table: trace.via(place) == Via::Table,
        by_filter: trace.via(place) == Via::Filter,
        writes: false,
        is_external: graph.object(&node.object).is_external(),
    });
    let writers = uses.writers.iter().map(|id| Dependent {
        by_table: true,
        writes: true,
        ..Dependent::beside(graph, &trace.reached[0].node.object, id)
    });
    downstream.chain(writers).collect()
}

impl Dependent {
    pub(super) fn beside(graph: &Graph, table: &str, id: &str) -> Self {
        let [table, name] = [table, id].map(|id| graph.label(&Node::whole(id)));
        Self {
            path: vec![table, name.clone()],
            name,
            by_table: false,
            by_filter: false,
            writes: false,
            is_external: graph.object(id).is_external(),
        }
    }
}

impl Reader {
    pub(super) fn new(graph: &Graph, reader: &crate::Reader) -> Self {
        let names =
            |ids: &BTreeSet<&str>| ids.iter().map(|id| graph.name(&Node::whole(id))).collect();
        Self {
            name: reader.name(),
            role: reader.role.map(String::from),
            client: reader.client.map(String::from),
            user: reader.user.map(String::from),
            count: reader.count,
            last_at: reader.last_at,
            objects: names(&reader.objects),
            wrote: names(&reader.wrote),
        }
    }
}

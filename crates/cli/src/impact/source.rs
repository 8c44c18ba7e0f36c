//! Asks Fivetran about the start, since Snowflake cannot tell a blocked column from one that has no edge.

use std::collections::BTreeSet;

use fivetran_lineage_clients::error::ErrorKind;
use fivetran_lineage_core::source::Family;
use fivetran_lineage_core::{Dataset, TableName};
use fivetran_lineage_graph::{Connection, Graph, Handling, LoadError, Loader, Node, SourceTable};
use tracing::Level;

use crate::{Result, output};

#[derive(PartialEq)]
pub enum Origin {
    /// Fivetran loads the start into these. That alone is no use of it.
    Loaded(Vec<Node>),
    /// Every connection that loads the table leaves the column out.
    Blocked,
    /// The start is no source, or Fivetran cannot say.
    Other,
}

/// Adds the column's own edge to the graph, where Fivetran knows it.
pub async fn ask_fivetran(loader: &mut Loader<'_>, start: &Node) -> Result<Origin> {
    match loader.connections().await {
        Ok(()) => {}
        Err(LoadError::Vendor(error)) if error.kind == ErrorKind::NoCredentials => {
            return Ok(Origin::Other);
        }
        Err(error) => {
            output::log_to_stderr(Level::WARN, &format!("Fivetran was not asked: {error}"));
            return Ok(Origin::Other);
        }
    }
    let object = loader.graph.object(&start.object);
    let Some(dataset) = object.dataset().filter(|_| !object.is_app()) else {
        return Ok(Origin::Other);
    };
    let targets = BTreeSet::from_iter(object.feeds.keys().cloned());
    let schemas = targets.iter().filter_map(|id| id.parse::<TableName>().ok());
    let schemas = BTreeSet::from_iter(schemas.map(|table| table.schema));
    // A connection's schemas start with its name, which saves reading all the others.
    let may_load = |it: &Connection| schemas.iter().any(|schema| it.may_have_named(schema));
    loader.tables(may_load).await;
    // Under source naming they do not, which only a database's connection can have.
    let mut loaded = loader.graph.connections.iter().flat_map(|it| &it.tables);
    if !loaded.any(|table| is_named(table, &dataset)) {
        loader.tables(|it| Family::of(&it.service).is_some()).await;
    }
    if start.column.is_some() {
        loader
            .source_columns(|_, table| is_named(table, &dataset))
            .await?;
    }

    let Some(landed) = landed(&loader.graph, &dataset, start.column.as_deref(), &targets) else {
        return Ok(Origin::Other);
    };
    for node in &landed {
        let link = loader.graph.link(&start.object, &node.object);
        if let Some((from, to)) = start.column.clone().zip(node.column.clone()) {
            link.columns.entry(from).or_default().insert(to);
        }
    }
    Ok(match landed.is_empty() {
        true => Origin::Blocked,
        false => Origin::Loaded(landed),
    })
}

fn is_named(table: &SourceTable, dataset: &Dataset) -> bool {
    (table.dataset.as_ref())
        .is_some_and(|own| (&own.namespace, &own.name) == (&dataset.namespace, &dataset.name))
}

/// Returns `None` unless Fivetran accounts for each of `targets`, which are all that the dataset feeds.
fn landed(
    graph: &Graph,
    dataset: &Dataset,
    column: Option<&str>,
    targets: &BTreeSet<String>,
) -> Option<Vec<Node>> {
    let loaded = graph.connections.iter().flat_map(Connection::loaded_tables);
    let loaded = Vec::from_iter(loaded.filter(|(table, _)| is_named(table, dataset)));
    let is_loaded = |target: &String| loaded.iter().any(|(_, landing)| *landing == target);
    if loaded.is_empty() || !targets.iter().all(is_loaded) {
        return None;
    }
    let mut nodes = Vec::new();
    for (table, landing) in loaded {
        let Some(name) = column else {
            nodes.push(Node::whole(landing));
            continue;
        };
        let column = table.columns.iter().find(|column| column.name == name)?;
        if column.handling != Handling::Blocked {
            nodes.push(table.landing_column(column)?);
        }
    }
    Some(nodes)
}

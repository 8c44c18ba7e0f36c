//! Each source column, how Fivetran handles it, and where it ends up.

use std::collections::BTreeSet;

use fivetran_lineage_core::identifier::quote;
use serde::Serialize;

use super::is_absent;
use crate::{
    Connection, Gap, Graph, Handling, Listing, Node, Part, Scope, SourceColumn, SourceTable, Trace,
    Via,
};

#[derive(Default, Serialize)]
pub struct Inventory<'g> {
    pub columns: Vec<Row<'g>>,
    pub unread: Vec<Unread<'g>>,
    /// Why columns may reach further.
    pub gaps: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Row<'g> {
    pub connection: &'g str,
    /// A connection's name is unique only in its group.
    pub connection_id: &'g str,
    pub source_namespace: &'g str,
    pub source_table: &'g str,
    pub source_column: &'g str,
    pub target_table: String,
    /// A blocked column lands nowhere, and a step downstream may be known only for the whole table.
    pub target_column: Option<String>,
    pub handling: Handling,
    #[serde(flatten)]
    pub reach: Option<Reach<'g>>,
}

#[derive(Clone, Serialize)]
pub struct Reach<'g> {
    /// Such as `TABLE`, `VIEW` or `API`.
    pub target_kind: Option<&'g str>,
    pub via: Route,
    pub shares: &'g BTreeSet<String>,
}

/// How a source's column gets to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Fivetran,
    /// It fills the target column.
    Column,
    /// Nothing records which columns the step carries.
    Table,
    /// It only chooses or joins rows.
    Filter,
}

/// The inventory may lack the columns of this table, schema or whole connection.
#[derive(Serialize)]
pub struct Unread<'g> {
    pub connection: &'g str,
    pub connection_id: &'g str,
    pub subject: String,
    pub reason: &'g str,
}

/// The columns that were asked about.
pub struct Selection<'g> {
    graph: &'g Graph,
    connections: Vec<&'g Connection>,
    columns: Vec<(&'g Connection, &'g SourceTable, &'g SourceColumn)>,
}

impl<'g> Selection<'g> {
    /// A column is wanted by its name at the source or in Snowflake.
    pub fn new(graph: &'g Graph, connections: &[String], wants: impl Fn(&str) -> bool) -> Self {
        let connections = Vec::from_iter(connections.iter().filter_map(|id| graph.connection(id)));
        let mut columns = Vec::new();
        for &connection in &connections {
            let tables = connection.loaded_tables().map(|(table, _)| table);
            for table in tables.filter(|table| table.listing == Listing::Complete) {
                let wanted = table.columns.iter().filter(|column| {
                    column.handling != Handling::Unreadable
                        && (wants(&column.name) || column.target.as_deref().is_some_and(&wants))
                });
                columns.extend(wanted.map(|column| (connection, table, column)));
            }
        }
        Self {
            graph,
            connections,
            columns,
        }
    }

    /// Returns the columns in Snowflake whose uses a downstream inventory needs.
    pub fn starts(&self) -> Vec<Node> {
        let starts =
            (self.columns.iter()).filter_map(|(_, table, column)| self.start(table, column));
        starts.collect()
    }

    pub fn inventory(&self, follows: bool) -> Inventory<'g> {
        let graph = self.graph;
        let mut rows = Vec::new();
        let whole = graph.gaps_of(Scope::Account).cloned();
        let mut gaps = BTreeSet::<Gap>::from_iter(whole);
        for &(connection, table, column) in &self.columns {
            let (Some(dataset), Some(target)) = (&table.dataset, table.landing()) else {
                continue;
            };
            let reach = |id: &str, via| Reach {
                target_kind: graph.object(id).kind.as_deref(),
                via,
                shares: &graph.object(id).shares,
            };
            let landed = Row {
                connection: &connection.name,
                connection_id: &connection.id,
                source_namespace: &dataset.namespace,
                source_table: &dataset.name,
                source_column: &column.name,
                target_table: target.clone(),
                target_column: column.target.as_ref().map(|it| quote(it).into_owned()),
                handling: column.handling,
                reach: follows.then(|| reach(target, Route::Fivetran)),
            };
            rows.push(landed.clone());
            let Some(start) = self.start(table, column).filter(|_| follows) else {
                continue;
            };
            let uses = graph.uses(&start);
            let carriers = carriers(&uses.trace);
            for (place, node) in uses.dependents() {
                let is_external = graph.object(&node.object).is_external();
                let (target_column, via) = match &node.column {
                    Some(name) if is_external => (Some(name.clone()), Route::Column),
                    Some(name) => (Some(quote(name).into_owned()), Route::Column),
                    None if carriers.contains(&place) => (None, Route::Table),
                    None => (None, Route::Filter),
                };
                rows.push(Row {
                    target_table: graph.name(&Node::whole(&node.object)),
                    target_column,
                    reach: Some(reach(&node.object, via)),
                    ..landed.clone()
                });
            }
            gaps.extend(uses.gaps);
        }
        // A snapshot may have gaps on Snowflake's side, which a plain inventory does not look at.
        gaps.retain(|gap| {
            follows
                || matches!(
                    gap.part,
                    Part::Snapshot | Part::SourceTables | Part::SourceColumns
                )
        });
        Inventory {
            columns: rows,
            unread: self.unread(),
            gaps: graph.describe_gaps(&gaps),
        }
    }

    fn start(&self, table: &SourceTable, column: &SourceColumn) -> Option<Node> {
        (table.landing_column(column)).filter(|node| !is_absent(self.graph, &node.object))
    }

    fn unread(&self) -> Vec<Unread<'g>> {
        let mut all = Vec::new();
        for &connection in &self.connections {
            let gaps = self.graph.gaps.iter().filter_map(|gap| {
                let subject = match &gap.scope {
                    Scope::Connection(id) if *id == connection.id => connection.name.clone(),
                    Scope::SourceSchema(id, schema) if *id == connection.id => schema.clone(),
                    Scope::SourceTable(id, key) if *id == connection.id => key.to_string(),
                    _ => return None,
                };
                Some((subject, gap.reason.as_str()))
            });
            let unlisted = connection.loaded_tables().filter_map(|(table, _)| {
                let reason = match table.listing {
                    Listing::NotOffered => "Fivetran offers no list of the table's columns",
                    Listing::NotAsked => "its columns were not read",
                    Listing::Failed | Listing::Complete => return None,
                };
                Some((table.key.to_string(), reason))
            });
            all.extend(gaps.chain(unlisted).map(|(subject, reason)| Unread {
                connection: &connection.name,
                connection_id: &connection.id,
                subject,
                reason,
            }));
        }
        all
    }
}

/// Returns the places that some path reaches with no filter on it, which need not be the shortest path.
fn carriers(trace: &Trace) -> BTreeSet<usize> {
    let (mut places, mut pending) = (BTreeSet::new(), vec![0]);
    while let Some(place) = pending.pop() {
        if places.insert(place) {
            let steps = trace.reached[place].next.iter();
            pending.extend(steps.filter_map(|(far, via)| (*via != Via::Filter).then_some(*far)));
        }
    }
    places
}

//! The model: what is true of each connection, how Fivetran shows it, and the graph that should follow from it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use simulator::fivetran::{Column, Connection, Table};

use super::observed::{Edge, Graph, Mappings};
use super::script::{CRM, Id, Rules, SHOP, Setup, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Selected,
    Deselected,
    MarkedDeleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Alive,
    Deleted { is_announced: bool },
}

#[derive(Clone)]
pub struct Source {
    pub host: u8,
    pub tables: BTreeMap<u8, Status>,
    /// By table and column.
    pub deselected_columns: BTreeSet<(u8, u8)>,
    pub view: View,
    pub life: Life,
}

#[derive(Clone)]
pub struct World {
    pub sources: BTreeMap<Id, Source>,
    /// A table begins with the columns 0 and 1; these have been added or dropped since. All hosts are replicas.
    pub toggled_columns: BTreeSet<(u8, u8)>,
    /// These are in force, whether or not the deployment still brings them.
    pub rules: Option<Rules>,
    has_columns: bool,
}

impl World {
    pub fn new(setup: &Setup) -> Self {
        let source = |tables: u8| Source {
            host: 0,
            tables: (0..tables).map(|table| (table, Status::Selected)).collect(),
            deselected_columns: BTreeSet::new(),
            view: View::Whole,
            life: Life::Alive,
        };
        Self {
            sources: setup
                .connections
                .iter()
                .map(|(id, tables)| (*id, source(*tables)))
                .collect(),
            toggled_columns: BTreeSet::new(),
            rules: None,
            has_columns: setup.has_columns,
        }
    }

    pub fn ids(&self) -> Vec<Id> {
        self.sources.keys().copied().collect()
    }

    /// The edge that a table has, or would have if it were selected.
    pub fn edge(&self, id: Id, table: u8) -> Edge {
        let (namespace, mut name) = match id {
            CRM => ("zendesk://crm.crm".into(), format!("public.t{table}")),
            _ => dataset(self.sources[id].host, table),
        };
        if id == SHOP && self.rules.is_some_and(|rules| rules.renames) {
            name = name.replace("sales.", "main.");
        }
        Edge {
            source: format!("{namespace} {name}"),
            target: target(id, table),
        }
    }

    /// The edges that one connection should have.
    pub fn truth_of(&self, id: Id) -> Graph {
        let source = &self.sources[id];
        let mappings = |table: u8| -> Mappings {
            (self.columns(table))
                .filter(|column| {
                    self.has_columns && !source.deselected_columns.contains(&(table, *column))
                })
                .map(|column| (format!("c{column}"), format!("C{column}")))
                .collect()
        };
        (source.tables.iter())
            .filter(|(_, status)| source.life == Life::Alive && **status == Status::Selected)
            .filter(|(table, _)| {
                self.rules
                    .is_none_or(|rules| rules.excluded_table != **table)
            })
            .map(|(table, _)| (self.edge(id, *table), mappings(*table)))
            .collect()
    }

    pub fn truth(&self) -> Graph {
        let mut graph = Graph::new();
        for (edge, mappings) in self.sources.keys().flat_map(|id| self.truth_of(id)) {
            graph.entry(edge).or_default().extend(mappings);
        }
        graph
    }

    /// What Fivetran's API has, which may be less than the truth.
    pub fn shown(&self) -> BTreeMap<String, Connection> {
        (self.sources.iter())
            .filter(|(_, source)| source.life == Life::Alive && source.view != View::NotFound)
            .map(|(id, source)| (id.to_string(), self.connection(id, source)))
            .collect()
    }

    fn connection(&self, id: Id, source: &Source) -> Connection {
        // With this table, dropping all the others is not an empty read.
        let mut connection =
            Connection::postgres(id, id, &format!("db{}.example.com", source.host), "sales")
                .table("public", Table::new("audit").disabled());
        if id == CRM {
            connection.service = "zendesk".into();
        }
        for (&number, &status) in &source.tables {
            let column = |column| Column {
                enabled: !source.deselected_columns.contains(&(number, column)),
                ..Column::new(&format!("c{column}"))
            };
            let table = Table {
                enabled: status != Status::Deselected,
                deleted: status == Status::MarkedDeleted,
                columns: self.columns(number).map(column).collect(),
                patch: (source.view == View::Nameless(number))
                    .then(|| json!({"name_in_destination": null})),
                ..Table::new(&format!("t{number}"))
            };
            connection.add_table("public", table);
        }
        connection.schema_mut("public").destination = schema(id).to_lowercase();
        match source.view {
            View::NoColumns => connection.setup_state = "broken".into(),
            View::Empty => connection.schema_mut("public").tables.clear(),
            View::NoSchemaConfig => connection.schemas = None,
            View::NoTablesKey => {
                connection.schema_mut("public").patch = Some(json!({"tables": null}))
            }
            View::HiddenHost => connection.config["host"] = json!("******"),
            View::Whole | View::Nameless(_) | View::NotFound => {}
        }
        connection
    }

    fn columns(&self, table: u8) -> impl Iterator<Item = u8> {
        (0..3)
            .filter(move |column| (*column < 2) != self.toggled_columns.contains(&(table, *column)))
    }
}

/// A source table's namespace and name.
pub fn dataset(host: u8, table: u8) -> (String, String) {
    (
        format!("postgres://db{host}.example.com:5432"),
        format!("sales.public.t{table}"),
    )
}

pub fn target(id: Id, table: u8) -> String {
    format!("RAW.{}.T{table}", schema(id))
}

pub fn schema(id: Id) -> &'static str {
    if id == CRM { "CRM" } else { "SHOP" }
}

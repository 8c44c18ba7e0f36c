//! The columns of source tables. Each call for them makes Fivetran query the source, and has a small quota.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::time::Duration;

use fivetran_lineage_clients::error::{Error, ErrorKind, Result};
use fivetran_lineage_core::Casing;
use fivetran_lineage_core::fivetran::{ColumnList, ColumnSink, Unread};

use super::live::Live;
use crate::redact::redacted;
use crate::{Connection, Graph, Handling, Listing, Part, Scope, SourceColumn, SourceTable};

/// The minute's share of the quota is waited for, and the hour's is not.
const MAX_QUOTA_WAIT: Duration = Duration::from_secs(60);

/// The answers, by each table's place in its connection.
type Lists = BTreeMap<usize, Result<Vec<SourceColumn>>>;

impl Live<'_> {
    pub async fn source_columns(
        &mut self,
        graph: &mut Graph,
        wanted: &dyn Fn(&Connection, &SourceTable) -> bool,
    ) {
        let mut requests = Vec::new();
        for (place, connection) in graph.connections.iter().enumerate() {
            let tables = connection.tables.iter().enumerate().filter(|(_, table)| {
                table.landing().is_some()
                    && table.listing == Listing::NotAsked
                    && wanted(connection, table)
            });
            let tables = Vec::from_iter(tables.map(|(place, _)| place));
            requests.extend((!tables.is_empty()).then_some((place, tables)));
        }
        let total = requests.iter().map(|(_, tables)| tables.len()).sum();
        let done = Cell::new(0);
        let count = || {
            done.update(|done| done + 1);
            self.monitor.progress("tables", done.get(), total);
        };
        // All connections share the quota, so none is asked once it is spent.
        let spent = OnceCell::new();
        let read = async |(place, tables): &(usize, Vec<usize>)| {
            self.read_lists(&graph.connections[*place], tables, &spent, &count)
                .await
        };
        let answers = self.each("connections", &requests, read).await;
        for ((place, _), lists) in requests.iter().zip(answers) {
            let id = graph.connections[*place].id.clone();
            let service = graph.connections[*place].service.clone();
            for (table, list) in lists {
                let table = &mut graph.connections[*place].tables[table];
                match list {
                    Ok(columns) => (table.listing, table.columns) = (Listing::Complete, columns),
                    Err(error) => {
                        table.listing = Listing::Failed;
                        let scope = Scope::SourceTable(id.clone(), table.key.clone());
                        graph.add_gap(scope, Part::SourceColumns, describe(&error, &service));
                    }
                }
            }
        }
    }

    /// A large connection outlasts one deadline, so it is read in rounds for as long as those get somewhere.
    async fn read_lists(
        &self,
        connection: &Connection,
        tables: &[usize],
        spent: &OnceCell<Error>,
        count: &dyn Fn(),
    ) -> Lists {
        let mut sink = Collector {
            service: &connection.service,
            casing: self
                .casings
                .get(&connection.id)
                .copied()
                .unwrap_or_default(),
            lists: Lists::new(),
            count,
        };
        let mut unread: Unread = tables
            .iter()
            .map(|&table| (table, &connection.tables[table].key))
            .collect();
        let error = loop {
            if let Some(error) = spent.get() {
                break error.clone();
            }
            let asked = unread.len();
            let deadline = self.monitor.deadline();
            let read = self.catalog.fivetran.read_columns(
                &connection.id,
                unread.clone(),
                &deadline,
                &mut sink,
            );
            let Err(error) = read.await else {
                return sink.lists;
            };
            unread.retain(|(table, _)| !sink.lists.contains_key(table));
            let is_pause = match error.kind {
                ErrorKind::RetryAfter(wait) => wait <= MAX_QUOTA_WAIT,
                kind => kind == ErrorKind::OutOfTime,
            };
            if !is_pause || unread.len() == asked {
                if matches!(error.kind, ErrorKind::RetryAfter(_)) {
                    spent.get_or_init(|| error.clone());
                }
                break error;
            }
        };
        for (table, _) in unread {
            sink.refused(table, &error);
        }
        sink.lists
    }
}

/// A gap ends up in snapshots and pull requests, and after its status Fivetran may quote the source's own error.
fn describe(error: &Error, service: &str) -> String {
    let text = error.to_string();
    let cause = match (error.kind, text.split_once(": ")) {
        (ErrorKind::RetryAfter(_), _) => {
            format!("{text}; try again in an hour, or name fewer connections")
        }
        (ErrorKind::Transient, Some((status, message))) if status.contains("Fivetran answered") => {
            format!("{status}: {}", redacted(message, service))
        }
        _ => text,
    };
    format!("its columns could not be read: {cause}")
}

struct Collector<'a> {
    service: &'a str,
    casing: Casing,
    lists: Lists,
    count: &'a dyn Fn(),
}

impl ColumnSink<Error> for Collector<'_> {
    fn listed(&mut self, table: usize, list: ColumnList) {
        let columns = source_columns(list.as_loaded_from(self.service), self.casing);
        self.lists.insert(table, Ok(columns));
        (self.count)();
    }

    fn refused(&mut self, table: usize, error: &Error) {
        self.lists.insert(table, Err(error.clone()));
        (self.count)();
    }
}

fn source_columns(list: ColumnList, casing: Casing) -> Vec<SourceColumn> {
    let loaded = list.copied.into_iter().map(|column| SourceColumn {
        target: Some(casing.stored(&column.name_in_destination)),
        name: column.name_at_source,
        handling: match column.is_hashed {
            true => Handling::Hashed,
            false => Handling::Copied,
        },
        is_key: column.is_primary_key,
    });
    let blocked = list.blocked.into_iter().map(|it| (it, Handling::Blocked));
    let unreadable = list
        .unreadable
        .into_iter()
        .map(|it| (it, Handling::Unreadable));
    let unloaded = blocked
        .chain(unreadable)
        .map(|(name, handling)| SourceColumn {
            is_key: list.unsynced_keys.contains(&name),
            name,
            target: None,
            handling,
        });
    let mut columns = Vec::from_iter(loaded.chain(unloaded));
    columns.sort_by(|a, b| a.name.cmp(&b.name));
    columns
}

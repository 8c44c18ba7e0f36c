//! The rows that Fivetran bills for. No call of its API gives them, but its Platform Connector loads them.

use std::collections::BTreeMap;

use fivetran_lineage_clients::snowflake::sql::Rows;
use fivetran_lineage_core::TableName;
use fivetran_lineage_core::identifier::dotted;

use super::live::{Failure, Live};
use crate::reader_views::{PLATFORM_SERVICE, REMEDY, paid_rows_table};
use crate::{Connection, Graph, SourceTable};

const DAYS: u32 = 30;
/// One such connection usually covers the whole Fivetran account.
const MAX_PLATFORM_CONNECTIONS: usize = 2;

/// The paid rows of each schema and table, in lower case.
type Bill = BTreeMap<(String, String), u64>;

impl Live<'_> {
    pub async fn paid_rows(&mut self, graph: &mut Graph) {
        let table = |connection: &Connection| {
            let target = self.targets.get(&connection.group_id)?.as_ref().ok()?;
            Some(paid_rows_table(&target.database, &connection.name))
        };
        let platforms = graph
            .connections
            .iter()
            .filter(|it| it.service == PLATFORM_SERVICE);
        let tables = Vec::from_iter(platforms.filter_map(table).take(MAX_PLATFORM_CONNECTIONS));
        // The bills are by group, and then by the connection's name.
        let mut bills = BTreeMap::<String, BTreeMap<String, Bill>>::new();
        for table in &tables {
            let Some(rows) = self.read_paid_rows(table).await else {
                graph.notes.insert(format!(
                    "Paid rows could not be read from {table}; {REMEDY}."
                ));
                continue;
            };
            for row in rows.iter() {
                let cell = |name| row.get(name).unwrap_or_default().to_lowercase();
                let group = bills.entry(cell("DESTINATION_ID")).or_default();
                let bill = group.entry(cell("CONNECTION_NAME")).or_default();
                let paid = cell("PAID_ROWS")
                    .split('.')
                    .next()
                    .and_then(|it| it.parse().ok());
                bill.extend(paid.map(|paid| ((cell("SCHEMA_NAME"), cell("TABLE_NAME")), paid)));
            }
        }
        for connection in &mut graph.connections {
            if let Some(group) = bills.get(&connection.group_id.to_lowercase()) {
                let bill = group.get(&connection.name.to_lowercase());
                add_bill(&mut connection.tables, bill.unwrap_or(&Bill::new()));
            }
        }
    }

    /// Older versions of the connector have another word for a connection.
    async fn read_paid_rows(&self, table: &TableName) -> Option<Rows> {
        let table = dotted(&[&table.database, &table.schema, &table.table]);
        for name in ["CONNECTION_NAME", "CONNECTOR_NAME"] {
            let statement = format!(
                "SELECT DESTINATION_ID, {name} AS CONNECTION_NAME, SCHEMA_NAME, TABLE_NAME, \
                 SUM(IFF(FREE_TYPE = 'PAID', INCREMENTAL_ROWS, 0)) AS PAID_ROWS FROM {table} \
                 WHERE MEASURED_DATE >= DATEADD(DAY, -{DAYS}, CURRENT_DATE()) \
                 GROUP BY DESTINATION_ID, {name}, SCHEMA_NAME, TABLE_NAME"
            );
            match self.query(&statement).await {
                Err(Failure::Refused(error)) if error.refuses_arguments() => {}
                answer => return answer.ok(),
            }
        }
        None
    }
}

/// Fivetran does not say whether a bill has the source's names or the destination's, so both are tried.
fn add_bill(tables: &mut [SourceTable], bill: &Bill) {
    let paid = |table: &SourceTable| {
        let target = table
            .target
            .as_ref()
            .and_then(|id| id.parse::<TableName>().ok());
        let at_source = (table.key.schema.clone(), table.key.table.clone());
        let mut names = (target.map(|it| (it.schema, it.table)).into_iter()).chain([at_source]);
        names.find_map(|(schema, table)| {
            bill.get(&(schema.to_lowercase(), table.to_lowercase()))
                .copied()
        })
    };
    // If no name matches, a table that is not on the bill may still cost something.
    if bill.is_empty() || tables.iter().any(|table| paid(table).is_some()) {
        for table in tables {
            table.paid_rows = paid(table).or(table.landing().map(|_| 0));
        }
    }
}

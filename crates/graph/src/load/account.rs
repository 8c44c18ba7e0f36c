//! What can be read of the whole account at once: its objects, their dependencies, its shares and its history.

use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_clients::snowflake::sql::{MAX_LISTING, Row, Rows};
use fivetran_lineage_core::TableName;
use fivetran_lineage_core::identifier::literal;

use super::history::{READS, WRITES};
use super::live::{Failure, Live, Step, stored_table, table_in, time_in, unquoted};
use crate::reader_views::SCHEMA;
use crate::{Graph, ObjectId, Part, Scope};

pub const TABLE_CELLS: [&str; 3] = ["TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME"];
const NO_TABLES: &str = "ACCOUNT_USAGE lists no table at all; try again, since it takes up to three hours to show a new one";

/// The shares that hold each database role, by its database and its name.
type SharedRoles = BTreeMap<(String, String), BTreeSet<String>>;

impl Live<'_> {
    pub async fn usage(&mut self, graph: &mut Graph) {
        if !self.steps_taken.insert(Step::Usage) {
            return;
        }
        let statements = [
            (Part::Catalog, tables_statement()),
            (
                Part::Catalog,
                format!("SELECT DISTINCT * FROM {SCHEMA}.OBJECT_DEPENDENCIES"),
            ),
            (
                Part::Shares,
                format!("SELECT DISTINCT * FROM {SCHEMA}.GRANTS_TO_SHARES"),
            ),
            (Part::Reads, self.history_statement(READS)),
            (Part::Reads, self.history_statement(WRITES)),
        ];
        let [tables, dependencies, shares, reads, writes] =
            self.query_views(graph, statements).await;
        // Every landing table would seem never to have been made.
        let has_landing_tables = graph.connections.iter().any(|it| !it.tables.is_empty());
        if has_landing_tables && tables.as_ref().is_some_and(|rows| rows.iter().len() == 0) {
            graph.add_gap(Scope::Account, Part::Catalog, NO_TABLES);
        }
        for row in tables.iter().flat_map(Rows::iter) {
            add_table(graph, row);
        }
        for row in dependencies.iter().flat_map(Rows::iter) {
            let ends = ["REFERENCED", "REFERENCING"].map(|side| add_end(graph, row, side));
            if let [Some(source), Some(target)] = ends {
                graph.link(&source, &target);
            }
        }
        self.add_streams(graph).await;
        let mut roles = SharedRoles::new();
        for row in shares.iter().flat_map(Rows::iter) {
            add_share(graph, row, &mut roles);
        }
        self.add_shared_roles(graph, &roles).await;
        if let Some(reads) = reads {
            self.add_history(graph, &reads, writes.as_ref());
        }
        self.add_former_schemas(graph);
    }

    /// The history leaves out most reads of a stream, so one that is not listed is a use that nobody sees.
    async fn add_streams(&self, graph: &mut Graph) {
        let statement = format!("SHOW STREAMS IN ACCOUNT LIMIT {MAX_LISTING}");
        let cause = match self.query(&statement).await {
            Ok(rows) => {
                for row in rows.iter() {
                    add_stream(graph, row);
                }
                if rows.iter().len() < MAX_LISTING {
                    return;
                }
                format!("Snowflake lists only {MAX_LISTING} of the account's streams")
            }
            Err(Failure::Refused(error)) => format!("the streams could not be listed: {error}"),
            Err(Failure::Unanswered(cause)) => cause,
        };
        graph.add_gap(Scope::Account, Part::Streams, cause);
    }

    async fn add_shared_roles(&self, graph: &mut Graph, roles: &SharedRoles) {
        if roles.is_empty() {
            return;
        }
        let databases = BTreeSet::from_iter(roles.keys().map(|(database, _)| literal(database)));
        let statement = format!(
            "SELECT DISTINCT * FROM {SCHEMA}.GRANTS_TO_ROLES WHERE TABLE_CATALOG IN ({})",
            Vec::from_iter(databases).join(", ")
        );
        let [grants] = self.query_views(graph, [(Part::Shares, statement)]).await;
        for row in grants.iter().flat_map(Rows::iter) {
            if let Some(table) = table_in(row, ["TABLE_CATALOG", "TABLE_SCHEMA", "NAME"])
                && let Some(role) = row.get("GRANTEE_NAME").map(last_part)
                && let Some(shares) = roles.get(&(table.database.clone(), role))
            {
                let object = graph.object_mut(&table.to_string());
                object.shares.extend(shares.iter().cloned());
            }
        }
    }
}

/// A table that is made again each night is as old as its name.
fn tables_statement() -> String {
    format!(
        "WITH live AS (SELECT TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, \
         MAX(IFF(DELETED IS NULL, TABLE_TYPE, NULL)) AS LIVE_TYPE, DATE_PART(EPOCH_SECOND, MIN(CREATED)) AS CREATED_AT \
         FROM {SCHEMA}.TABLES WHERE TABLE_TYPE <> 'TEMPORARY TABLE' GROUP BY TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME), \
         synced AS (SELECT DISTINCT TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME FROM {SCHEMA}.COLUMNS \
         WHERE UPPER(COLUMN_NAME) = '_FIVETRAN_SYNCED') \
         SELECT t.*, IFF(s.TABLE_NAME IS NULL, 0, 1) AS IS_SYNCED FROM live t LEFT JOIN synced s \
         ON s.TABLE_CATALOG = t.TABLE_CATALOG AND s.TABLE_SCHEMA = t.TABLE_SCHEMA AND s.TABLE_NAME = t.TABLE_NAME \
         WHERE t.LIVE_TYPE IS NOT NULL"
    )
}

fn add_table(graph: &mut Graph, row: Row<'_>) -> Option<()> {
    let object = graph.object_mut(&table_in(row, TABLE_CELLS)?.to_string());
    object.created_at = time_in(row, "CREATED_AT");
    object.has_synced_column = row.get("IS_SYNCED") == Some("1");
    let kind = row.get("LIVE_TYPE")?.trim_start_matches("BASE ");
    object.kind.get_or_insert_with(|| kind.replace(' ', "_"));
    Some(())
}

fn add_end(graph: &mut Graph, row: Row<'_>, side: &str) -> Option<ObjectId> {
    let cells = ["DATABASE", "SCHEMA", "OBJECT_NAME"].map(|cell| format!("{side}_{cell}"));
    let name = table_in(row, cells.each_ref().map(String::as_str))?.to_string();
    let kind = row.get(&format!("{side}_OBJECT_DOMAIN"))?;
    let kind = kind.to_uppercase().replace(' ', "_");
    // A function or a policy may have the name of a table.
    let is_table =
        kind.ends_with("TABLE") || matches!(&*kind, "VIEW" | "MATERIALIZED_VIEW" | "STREAM");
    let id = match is_table {
        true => name.clone(),
        false => format!("{name} [{kind}]"),
    };
    let object = graph.object_mut(&id);
    object.name = (!is_table).then_some(name);
    object.kind.get_or_insert(kind);
    Some(id)
}

fn add_stream(graph: &mut Graph, row: Row<'_>) -> Option<()> {
    let stream = table_in(row, ["database_name", "schema_name", "name"])?.to_string();
    let source = stored_table(row.get("table_name")?)?.to_string();
    graph.object_mut(&stream).kind = Some("STREAM".into());
    graph.link(&source, &stream);
    Some(())
}

fn add_share(graph: &mut Graph, row: Row<'_>, roles: &mut SharedRoles) -> Option<()> {
    let share = row.get("SHARE_NAME")?.to_owned();
    let granted_on = row.get("GRANTED_ON")?.to_uppercase().replace(' ', "_");
    if granted_on == "DATABASE_ROLE" {
        let role = (
            row.get("OBJECT_DATABASE")?.into(),
            last_part(row.get("OBJECT_NAME")?),
        );
        roles.entry(role).or_default().insert(share);
    } else if granted_on.ends_with("TABLE") || granted_on.ends_with("VIEW") {
        let table: TableName = table_in(row, ["OBJECT_DATABASE", "OBJECT_SCHEMA", "OBJECT_NAME"])?;
        graph.object_mut(&table.to_string()).shares.insert(share);
    }
    Some(())
}

/// A database role may be given with its database, or without.
fn last_part(role: &str) -> String {
    unquoted(role.rsplit('.').next().unwrap_or(role))
}

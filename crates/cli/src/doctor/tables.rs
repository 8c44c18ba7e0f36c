//! Whether the default role sees the tables at the ends of our edges. `SHOW` needs no warehouse.

use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::Session;
use fivetran_lineage_clients::snowflake::sql::{MAX_LISTING, QueryError};
use fivetran_lineage_core::identifier::{literal, object, quote};
use fivetran_lineage_core::plan::is_waiting;
use fivetran_lineage_core::{Account, EdgeRecord, Reason, Skip, TableName};
use fivetran_lineage_sync::ledger::Ledger;
use futures_util::{StreamExt, stream};

use super::check::Check;
use super::loaded::{Loaded, LoadedConnection};
use super::report::DoctorReport;
use super::role::DefaultRole;
use super::snowflake::UNREACHABLE;
use crate::Context;
use crate::output::text::counted;

const CHECK: Check = Check::Tables;

/// A schema that Fivetran loads and the role sees.
pub struct VisibleSchema {
    pub database: String,
    pub name: String,
    /// The roles that own the loaded tables which the role sees.
    pub owners: BTreeSet<String>,
}

/// The tables that one schema should have, by name.
type Expected<'a> = BTreeMap<String, ExpectedTable<'a>>;

struct ExpectedTable<'a> {
    connection: &'a LoadedConnection,
    /// A source may be a view.
    is_source: bool,
}

#[derive(Default)]
struct Tally {
    seen: usize,
    waiting: Vec<String>,
    hidden_schemas: Vec<String>,
    hidden_tables: Vec<String>,
}

pub async fn check(
    loaded: &Loaded,
    ledger: Option<&Ledger>,
    role: &DefaultRole,
    catalog: &Catalog,
    context: &Context,
    report: &mut DoctorReport,
) -> Vec<VisibleSchema> {
    let schemas = expected_tables(loaded, &catalog.snowflake.account);
    let mut listings = stream::iter(&schemas)
        .map(async |(schema, expected)| {
            let deadline = context.deadline();
            (
                schema,
                expected,
                list(&catalog.snowflake.session(&deadline), schema, expected).await,
            )
        })
        .buffered(catalog.settings.concurrency);
    let mut history = History {
        ledger,
        resolved: BTreeMap::new(),
    };
    let mut tally = Tally::default();
    let mut visible = Vec::new();
    while let Some(([database, schema], expected, listing)) = listings.next().await {
        let schema_name = format!("{}.{}", quote(database), quote(schema));
        let listing = match listing {
            Ok(listing) => listing,
            Err(error) => {
                // The rest would most likely fail alike, and each only after its retries.
                report
                    .error(CHECK, &error, UNREACHABLE)
                    .subjects([schema_name]);
                return visible;
            }
        };
        let seen = listing.as_ref().map_or(0, BTreeMap::len);
        let mut hidden = Vec::new();
        for (name, table) in expected {
            if listing
                .as_ref()
                .is_some_and(|listing| listing.contains_key(name))
            {
                continue;
            }
            let name = format!("{schema_name}.{}", quote(name));
            // Fivetran reads from a source, so that exists already.
            let has_resolved =
                table.is_source || history.has_resolved(&table.connection.id, &name).await;
            if is_waiting(has_resolved, seen > 0, !table.connection.has_synced) {
                tally.waiting.push(name);
            } else {
                hidden.push(name);
            }
        }
        tally.seen += seen;
        match listing {
            Some(listing) => {
                tally.hidden_tables.extend(hidden);
                let owners = listing.into_values().collect();
                visible.push(VisibleSchema {
                    database: database.clone(),
                    name: schema.clone(),
                    owners,
                });
            }
            None if hidden.is_empty() => {}
            None => tally.hidden_schemas.push(schema_name),
        }
    }
    tally.describe(&role.name, report);
    describe_skips(loaded, report);
    visible
}

/// Groups the tables by their database and schema.
fn expected_tables<'a>(
    loaded: &'a Loaded,
    account: &Account,
) -> BTreeMap<[String; 2], Expected<'a>> {
    let mut schemas = BTreeMap::<_, Expected>::new();
    for connection in &loaded.connections {
        for edge in connection.desired.edges.iter().map(|desired| &desired.edge) {
            for (end, is_source) in [(&edge.source, true), (&edge.target, false)] {
                if account.holds(end)
                    && let Ok(TableName {
                        database,
                        schema,
                        table,
                    }) = end.name.parse()
                {
                    let expected = ExpectedTable {
                        connection,
                        is_source,
                    };
                    schemas
                        .entry([database, schema])
                        .or_default()
                        .insert(table, expected);
                }
            }
        }
    }
    schemas
}

/// Returns the owner of each expected table that the role sees, or `None` if it does not see the schema.
async fn list(
    session: &Session<'_>,
    schema: &[String; 2],
    expected: &Expected<'_>,
) -> Result<Option<BTreeMap<String, String>>> {
    let kind = if expected.values().any(|table| table.is_source) {
        "OBJECTS"
    } else {
        "TABLES"
    };
    let show = format!(
        "SHOW {kind} IN SCHEMA {} LIMIT {MAX_LISTING}",
        object(schema)
    );
    let mut owners = BTreeMap::new();
    let mut cursor: Option<String> = None;
    loop {
        let from = cursor
            .as_ref()
            .map(|name| format!(" FROM {}", literal(name)))
            .unwrap_or_default();
        let page = match session.query(&format!("{show}{from}")).await {
            Ok(page) => page,
            Err(QueryError::Sql(error)) if error.is_unknown_object() => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        let mut last = None;
        for row in page.iter() {
            let Some(name) = row.get("name") else {
                continue;
            };
            if expected.contains_key(name) {
                owners.insert(
                    name.to_owned(),
                    row.get("owner").unwrap_or_default().to_owned(),
                );
            }
            last = Some(name);
        }
        if owners.len() == expected.len() || last <= cursor.as_deref() {
            return Ok(Some(owners));
        }
        cursor = last.map(String::from);
    }
}

/// Which tables Snowflake has resolved before. A connection's records are read only once one of its tables is missed.
struct History<'a> {
    ledger: Option<&'a Ledger>,
    resolved: BTreeMap<&'a str, Option<BTreeSet<String>>>,
}

impl<'a> History<'a> {
    /// A table counts as resolved if its records cannot be read, so that an outage hides no failure.
    async fn has_resolved(&mut self, connection: &'a str, table: &str) -> bool {
        let Some(ledger) = self.ledger else {
            return false;
        };
        if !self.resolved.contains_key(connection) {
            let records = ledger.records(connection).await.ok();
            let tables = records.map(|records| {
                let resolved = records.into_values().filter(EdgeRecord::has_resolved);
                resolved.map(|record| record.edge.target.name).collect()
            });
            self.resolved.insert(connection, tables);
        }
        self.resolved[connection]
            .as_ref()
            .is_none_or(|tables| tables.contains(table))
    }
}

impl Tally {
    fn describe(self, role: &str, report: &mut DoctorReport) {
        if self.seen > 0 && self.hidden_schemas.is_empty() && self.hidden_tables.is_empty() {
            let all = if self.waiting.is_empty() { "all " } else { "" };
            report.pass(
                CHECK,
                format!("{role} sees {all}{}", counted(self.seen, "table")),
            );
        }
        if !self.hidden_schemas.is_empty() {
            let finding = format!(
                "{} missing, or hidden from {role}",
                counted(self.hidden_schemas.len(), "schema")
            );
            let remedy = "run the SQL from `setup snowflake`, which grants USAGE; if an administrator cannot see them \
                          either, check SNOWFLAKE_DATABASE and the rules' `database` and `casing`";
            report
                .fail(CHECK, finding, remedy)
                .subjects(self.hidden_schemas);
        }
        if !self.hidden_tables.is_empty() {
            let finding = format!(
                "{} missing, or hidden from {role}",
                counted(self.hidden_tables.len(), "table")
            );
            let remedy = "if an administrator sees them, a grant is missing: run the SQL from `setup snowflake`; if \
                          not, they were dropped or never made: re-sync them in Fivetran, or exclude them in \
                          LINEAGE_RULES";
            report
                .fail(CHECK, finding, remedy)
                .subjects(self.hidden_tables);
        }
        if !self.waiting.is_empty() {
            let finding = format!(
                "{} waiting: Fivetran makes a table at its first sync, or when it has a row",
                counted(self.waiting.len(), "table")
            );
            let remedy =
                "none, unless an administrator sees them; then run the SQL from `setup snowflake`";
            report
                .note(CHECK, finding)
                .subjects(self.waiting)
                .remedy(remedy);
        }
    }
}

fn describe_skips(loaded: &Loaded, report: &mut DoctorReport) {
    // The destinations' check reports an assumed account.
    let is_worth_noting =
        |skip: &&Skip| !skip.reason.is_routine() && skip.reason != Reason::AccountAssumed;
    let skips = loaded
        .connections
        .iter()
        .flat_map(|connection| &connection.desired.skips);
    let skips: Vec<Skip> = skips.filter(is_worth_noting).cloned().collect();
    for (Skip { reason, detail, .. }, subjects) in Skip::grouped(&skips) {
        let detail = detail
            .as_ref()
            .map(|detail| format!(" ({detail})"))
            .unwrap_or_default();
        report
            .note(CHECK, format!("not checked: {}{detail}", reason.advice()))
            .subjects(subjects);
    }
}

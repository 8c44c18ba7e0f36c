//! Whether the default role will see the tables that Fivetran has yet to make. Without a future grant, a new table
//! looks like one that is only waiting for its first row.

use std::collections::BTreeSet;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::Session;
use fivetran_lineage_clients::snowflake::sql::Rows;
use fivetran_lineage_core::identifier::{object, quote};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::check::Check;
use super::report::DoctorReport;
use super::role::DefaultRole;
use super::tables::VisibleSchema;
use crate::Context;

const CHECK: Check = Check::FutureGrants;
const TABLE_KINDS: &[&str] = &["TABLE", "ICEBERG_TABLE"];

/// Who has future grants on one kind of object in a database or a schema. The best for us comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grantee {
    Nobody,
    OtherRoles,
    /// The default role may inherit from a database role, which is not followed.
    DatabaseRole,
    Us,
}

/// The databases and schemas in which the role lacks a future grant.
#[derive(Default)]
struct Gaps {
    on_tables: BTreeSet<String>,
    on_schemas: BTreeSet<String>,
    /// These schemas' own future grants override their database's.
    overriding: BTreeSet<String>,
    unknown: BTreeSet<String>,
}

pub async fn check(
    schemas: &[VisibleSchema],
    role: &DefaultRole,
    catalog: &Catalog,
    context: &Context,
    report: &mut DoctorReport,
) {
    if schemas.is_empty() {
        return;
    }
    let deadline = context.deadline();
    let session = catalog.snowflake.session(&deadline);
    match Gaps::find(schemas, role, &session, catalog.settings.concurrency).await {
        Ok(gaps) => gaps.describe(role, report),
        Err(error) => _ = report.note(CHECK, format!("cannot list them: {error}")),
    }
}

impl Gaps {
    async fn find(
        schemas: &[VisibleSchema],
        role: &DefaultRole,
        session: &Session<'_>,
        concurrency: usize,
    ) -> Result<Self> {
        // A role that inherits from Fivetran's owns whatever Fivetran makes.
        let owns = |schema: &VisibleSchema| {
            !schema.owners.is_empty() && schema.owners.iter().all(|owner| role.includes(owner))
        };
        let schemas: Vec<_> = schemas.iter().filter(|schema| !owns(schema)).collect();
        let mut gaps = Self::default();
        for schemas in schemas.chunk_by(|a, b| a.database == b.database) {
            let database = &schemas[0].database;
            let database_name = quote(database).into_owned();
            let in_database = show(session, "DATABASE", &[database]).await?;
            if grantee(&in_database, &["SCHEMA"], role) < Grantee::DatabaseRole {
                gaps.on_schemas.insert(database_name.clone());
            }
            let listings = stream::iter(schemas)
                .map(async |schema| show(session, "SCHEMA", &[database, &schema.name]).await);
            let in_schemas: Vec<Rows> = listings.buffered(concurrency).try_collect().await?;
            for (schema, in_schema) in schemas.iter().zip(&in_schemas) {
                let schema_name = format!("{database_name}.{}", quote(&schema.name));
                match (
                    grantee(in_schema, TABLE_KINDS, role),
                    grantee(&in_database, TABLE_KINDS, role),
                ) {
                    (Grantee::Us, _) | (Grantee::Nobody, Grantee::Us) => continue,
                    (Grantee::DatabaseRole, _) | (Grantee::Nobody, Grantee::DatabaseRole) => {
                        gaps.unknown.insert(schema_name)
                    }
                    _ if role.doubt.is_some() => gaps.unknown.insert(schema_name),
                    (Grantee::OtherRoles, _) => gaps.overriding.insert(schema_name),
                    (Grantee::Nobody, _) => gaps.on_tables.insert(database_name.clone()),
                };
            }
        }
        Ok(gaps)
    }

    fn describe(self, role: &DefaultRole, report: &mut DoctorReport) {
        let name = &role.name;
        let run_setup = "run the SQL from `setup snowflake`";
        if self.on_tables.is_empty() && self.overriding.is_empty() && self.unknown.is_empty() {
            report.pass(
                CHECK,
                format!("{name} will see the tables that Fivetran adds or replaces"),
            );
        }
        // A new schema in sight of no grant fails the run that meets it, so that gap cannot go unnoticed.
        let on_schemas: Vec<_> = self.on_schemas.difference(&self.on_tables).collect();
        if !on_schemas.is_empty() && role.doubt.is_none() {
            let finding = format!(
                "{name} has no future grant on schemas in these databases, so it will not see a new one"
            );
            report
                .note(CHECK, finding)
                .subjects(on_schemas)
                .remedy(run_setup);
        }
        if !self.on_tables.is_empty() {
            let finding = format!(
                "{name} has no future grant on tables in these databases, so a new table will get no edge"
            );
            report
                .fail(CHECK, finding, run_setup)
                .subjects(self.on_tables);
        }
        if !self.overriding.is_empty() {
            let finding = format!(
                "these schemas have future grants of their own, and none to {name}, so a new table will get no edge"
            );
            let remedy = format!("{run_setup}, with --schema for each");
            report
                .fail(CHECK, finding, remedy)
                .subjects(self.overriding);
        }
        if !self.unknown.is_empty() {
            let why = role
                .doubt
                .as_deref()
                .unwrap_or("they go to a database role");
            let finding =
                format!("cannot tell whether {name} has the future grants in these schemas: {why}");
            report.note(CHECK, finding).subjects(self.unknown);
        }
    }
}

async fn show(session: &Session<'_>, kind: &str, name: &[&String]) -> Result<Rows> {
    Ok(session
        .query(&format!("SHOW FUTURE GRANTS IN {kind} {}", object(name)))
        .await?)
}

fn grantee(grants: &Rows, kinds: &[&str], role: &DefaultRole) -> Grantee {
    let relevant = grants.iter().filter(|grant| {
        grant
            .get("grant_on")
            .is_some_and(|kind| kinds.contains(&kind))
    });
    let grantees = relevant.map(
        |grant| match (grant.get("grant_to"), grant.get("grantee_name")) {
            (Some("DATABASE_ROLE"), _) => Grantee::DatabaseRole,
            (_, Some(name)) if role.includes(name) => Grantee::Us,
            _ => Grantee::OtherRoles,
        },
    );
    grantees.max().unwrap_or(Grantee::Nobody)
}

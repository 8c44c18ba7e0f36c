//! The databases on which the role needs grants.

use std::collections::BTreeMap;
use std::fmt::Display;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_core::{Placement, TableName};
use fivetran_lineage_graph::reader_views::{PLATFORM_SERVICE, paid_rows_table};
use serde::Serialize;

use crate::destinations::{self, Group};
use crate::{Context, Result};

const ASSUMED: [&str; 3] = [
    "Its host names no account, so it may be another account's, and a database of this name here may be unrelated.",
    "If SELECT CURRENT_ACCOUNT() gives the host's locator, uncomment these grants, or add the locator to account.aliases in",
    "the rules. Once the user can sign in, this command asks by itself.",
];

#[derive(Default, Serialize)]
pub struct Database {
    pub name: String,
    /// The Fivetran groups that load it.
    pub groups: Vec<String>,
    /// It is not certain that any of those groups loads this account, so its grants are comments.
    pub assumed: bool,
    /// The connections that read from it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub source_of: Vec<String>,
    /// A data lake is read through it. Its tables are Iceberg tables, which take grants of their own.
    #[serde(skip)]
    pub has_iceberg_tables: bool,
    /// The tables in it that count Fivetran's paid rows.
    #[serde(skip)]
    pub paid_rows: Vec<TableName>,
}

impl Database {
    /// Says why the role needs it, in a sentence for each reason.
    pub fn reasons(&self) -> Vec<String> {
        let mut reasons = Vec::new();
        if !self.groups.is_empty() {
            reasons.push(format!(
                "Loaded by Fivetran's destination {}.",
                self.groups.join(", ")
            ));
        }
        if self.assumed {
            reasons.extend(ASSUMED.map(String::from));
        }
        if !self.source_of.is_empty() {
            reasons.push(format!(
                "The source of Fivetran's connection {}.",
                self.source_of.join(", ")
            ));
        }
        reasons
    }
}

#[derive(Default)]
pub struct Databases {
    by_name: BTreeMap<String, Database>,
    /// What could not be found out, and so has no grants.
    pub gaps: Vec<String>,
}

impl Databases {
    /// Asks Fivetran about the connections that the settings admit.
    pub async fn find(catalog: &Catalog, context: &Context) -> Result<Self> {
        let mut databases = Self::default();
        let connections = catalog.fivetran.connections(&context.deadline()).await?;
        for group in destinations::groups(connections, catalog, context).await? {
            let gap =
                |cause: &dyn Display| format!("the group {} gets no grants: {cause}", group.id);
            match &group.placement {
                Ok(Placement::Here(target)) => {
                    let database = databases.add(&target.database);
                    database.assumed =
                        target.is_assumed && (database.assumed || database.groups.is_empty());
                    database.groups.push(group.id.clone());
                    let platforms = group
                        .connections
                        .iter()
                        .filter(|it| it.service == PLATFORM_SERVICE);
                    let paid_rows = platforms.map(|it| paid_rows_table(&target.database, &it.name));
                    database
                        .paid_rows
                        .extend(paid_rows.filter(|_| !target.is_assumed));
                    database.has_iceberg_tables |= is_data_lake(&group, catalog, context).await?;
                    databases.add_sources(&group, catalog, context).await?;
                }
                Ok(Placement::Elsewhere(_)) => {}
                Ok(Placement::Unknown(cause)) => databases.gaps.push(gap(cause)),
                Err(error) => databases.gaps.push(gap(error)),
            }
        }
        if databases.by_name.is_empty() {
            databases.gaps.push(format!(
                "no connection loads into {}, so no table is granted; `doctor` shows where they load",
                catalog.snowflake.account
            ));
        }
        Ok(databases)
    }

    /// Where a connection reads from this very account, Snowflake must resolve both ends of its edges.
    async fn add_sources(
        &mut self,
        group: &Group,
        catalog: &Catalog,
        context: &Context,
    ) -> Result<()> {
        let mapping = catalog.settings.mapping()?;
        for listed in group
            .connections
            .iter()
            .filter(|listed| mapping.has_snowflake_names(listed))
        {
            let deadline = context.deadline();
            let database = match catalog.fivetran.connection(&listed.id, &deadline).await {
                Ok(Some(found)) => {
                    let mapping = catalog.mapping_for(&found, &deadline).await;
                    mapping.map(|mapping| mapping.own_source_database(&found))
                }
                not_found => not_found.map(|_| None),
            };
            match database {
                Ok(Some(name)) => self.add(&name).source_of.push(listed.name.clone()),
                Ok(None) => {}
                Err(error) => self.gaps.push(format!(
                    "the source of {} gets no grants: {error}",
                    listed.name
                )),
            }
        }
        Ok(())
    }

    pub fn add(&mut self, name: &str) -> &mut Database {
        self.by_name.entry(name.into()).or_insert_with(|| Database {
            name: name.into(),
            ..Database::default()
        })
    }

    /// Assumed databases come last, so that the script's comments are together.
    pub fn into_sorted(self) -> Vec<Database> {
        let mut databases: Vec<Database> = self.by_name.into_values().collect();
        for database in &mut databases {
            database.assumed &= database.source_of.is_empty();
        }
        databases.sort_by_key(|database| database.assumed);
        databases
    }
}

/// A destination that is not Snowflake counts only through a rule, so no other group's is asked for.
async fn is_data_lake(group: &Group, catalog: &Catalog, context: &Context) -> Result<bool> {
    if catalog
        .settings
        .rules
        .database_of_group(&group.id)
        .is_none()
    {
        return Ok(false);
    }
    let lookup = catalog
        .fivetran
        .destination(&group.id, &context.deadline())
        .await?;
    Ok(lookup.is_some_and(|destination| destination.service != "snowflake"))
}

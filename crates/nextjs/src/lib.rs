//! Finds the lineage of a Next.js app, from tables to API routes to pages, without running its code.
//!
//! [`App::read`] finds the SQL and the requests in the code. The caller looks up the columns of [`App::tables`], and
//! [`App::graph`] then traces each statement and returns the edges, which are published as a connection's are.

mod extract;
mod flows;
mod graph;
mod problem;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use extract::AppCode;
use fivetran_lineage_core::{Account, TableName, identifier};
use fivetran_lineage_sql::{self as sql, Catalog};
use graph::Analyses;
pub use graph::Graph;
pub use problem::AppProblem;

/// `*` is traced through a chain of at most this many temporary tables.
const MAX_TEMPORARY_CHAIN: usize = 8;

#[derive(Debug, Default)]
pub struct ColumnLists {
    pub found: Catalog,
    /// The tables that were asked for in vain, each with the cause and the remedy.
    pub failed: BTreeMap<TableName, String>,
}

/// What only the deployment knows, as the user typed it.
pub struct Deployment {
    /// Replaces the name in `package.json`.
    pub name: Option<String>,
    pub vars: BTreeMap<String, String>,
    pub database: Option<String>,
    pub schema: Option<String>,
}

/// An app whose code has been read, and whose SQL is yet to be traced.
pub struct App {
    code: AppCode,
    session: sql::Context,
}

impl App {
    pub fn read(dir: &Path, deployment: Deployment) -> Result<Self, String> {
        let Deployment {
            name,
            mut vars,
            database,
            schema,
        } = deployment;
        let filled = [
            ("database", &database),
            ("SNOWFLAKE_DATABASE", &database),
            ("schema", &schema),
            ("SNOWFLAKE_SCHEMA", &schema),
        ];
        for (name, value) in filled {
            if let Some(value) = value {
                vars.entry(name.into()).or_insert_with(|| value.clone());
            }
        }
        Ok(Self {
            code: extract::extract(dir, name.as_deref(), &vars)?,
            session: sql::Context {
                database: database.as_deref().map(identifier::fold),
                schema: schema.as_deref().map(identifier::fold),
                catalog: Catalog::new(),
            },
        })
    }

    /// The namespace is also the owner of the app's edges in the ledger.
    pub fn namespace(&self) -> String {
        format!("app://{}", self.code.name)
    }

    /// Returns the tables whose columns are worth looking up.
    pub fn tables(&self) -> BTreeSet<TableName> {
        let analyses = analyse_all(&self.code, self.session.clone());
        let mut tables = BTreeSet::new();
        for uses in self.code.usages() {
            tables.extend(graph::flows(uses, &analyses).tables().cloned());
        }
        tables
    }

    pub fn graph(self, columns: ColumnLists, account: &Account) -> Graph {
        let namespace = self.namespace();
        let context = sql::Context {
            catalog: columns.found,
            ..self.session
        };
        let analyses = analyse_all(&self.code, context);
        graph::build(&self.code, &namespace, account, &analyses, &columns.failed)
    }
}

/// Analyses each text once, however many routes share it.
fn analyse_all(code: &AppCode, mut context: sql::Context) -> Analyses<'_> {
    let statements = code.usages().flat_map(|uses| &uses.statements);
    let texts: BTreeSet<&str> = statements
        .map(|statement| statement.text.as_str())
        .collect();
    let mut analyses: Analyses = texts
        .into_iter()
        .map(|text| (text, sql::analyse(text, &context)))
        .collect();
    // Only the statement that creates a temporary table knows its columns, which the others then need.
    for _ in 0..MAX_TEMPORARY_CHAIN {
        let created: Catalog = analyses
            .values()
            .flat_map(|analysis| analysis.temporary.clone())
            .filter(|(table, columns)| !columns.is_empty() && !context.catalog.contains_key(table))
            .collect();
        context.catalog.extend(created.clone());
        for (text, analysis) in &mut analyses {
            if analysis.tables().any(|table| created.contains_key(table)) {
                *analysis = sql::analyse(text, &context);
            }
        }
    }
    analyses
}

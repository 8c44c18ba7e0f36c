//! What the steps that ask the vendors share.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::error::ErrorKind;
use fivetran_lineage_clients::snowflake::sql::{QueryError, Row, Rows, SqlError};
use fivetran_lineage_core::{Casing, Rules, TableName, Target, fivetran};
use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use super::{Monitor, Options};
use crate::get_lineage::Address;
use crate::{Direction, Graph, Node, ObjectId, Part, Scope, reader_views};

/// A warehouse runs this many statements side by side, and queues the rest.
const CONCURRENCY: usize = 8;
const DEFAULT_DAYS: u32 = 90;

pub struct Live<'a> {
    pub catalog: Catalog,
    /// The catalog's own rules exclude nothing.
    pub rules: Rules,
    pub options: Options,
    pub monitor: Box<dyn Monitor + 'a>,
    /// It is kept, so that an outage is waited for only once.
    pub outage: OnceCell<String>,
    pub steps_taken: BTreeSet<Step>,

    /// Where each group loads, or why that is unknown.
    pub targets: BTreeMap<String, Result<Target, String>>,
    /// The users that Fivetran signs in to Snowflake as, in upper case.
    pub loaders: BTreeSet<String>,
    /// Each connection with its config, which the list leaves out.
    pub details: BTreeMap<String, fivetran::Connection>,
    pub casings: BTreeMap<String, Casing>,

    /// The tables that somebody other than Fivetran wrote.
    pub written_by_others: BTreeSet<ObjectId>,
    /// Each described table's columns, in the order in which `*` gives them.
    pub column_order: fivetran_lineage_sql::Catalog,

    /// How to ask about each object that Snowflake's lineage has named.
    pub addresses: BTreeMap<ObjectId, Address>,
    pub asked: BTreeSet<(Node, Direction)>,
    pub walked_upstream: BTreeSet<ObjectId>,
    pub queries: usize,
    /// The walks so far may take this many queries, unless the options say otherwise.
    pub allowance: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Connections,
    Settings(String),
    Tables(String),
    Usage,
    WrittenColumns,
    Catalog(ObjectId),
    Describe(ObjectId),
    Writers(ObjectId),
}

/// Why a statement gave no rows.
pub enum Failure {
    /// Snowflake refused this statement. Others may still succeed.
    Refused(SqlError),
    /// The text gives the cause and the remedy.
    Unanswered(String),
}

impl<'a> Live<'a> {
    pub fn new(
        catalog: Catalog,
        options: Options,
        monitor: Box<dyn Monitor + 'a>,
    ) -> (Self, Graph) {
        let live = Self {
            rules: catalog.settings.rules.clone(),
            catalog: catalog.unfiltered(),
            options,
            monitor,
            outage: OnceCell::new(),
            steps_taken: BTreeSet::new(),
            targets: BTreeMap::new(),
            loaders: BTreeSet::new(),
            details: BTreeMap::new(),
            casings: BTreeMap::new(),
            written_by_others: BTreeSet::new(),
            column_order: BTreeMap::new(),
            addresses: BTreeMap::new(),
            asked: BTreeSet::new(),
            walked_upstream: BTreeSet::new(),
            queries: 0,
            allowance: super::walk::BASE_QUERIES,
        };
        let now = Timestamp::now();
        let graph = Graph {
            taken_at: Timestamp::from_second(now.as_second()).unwrap_or(now),
            ..Graph::default()
        };
        (live, graph)
    }

    pub fn days(&self) -> u32 {
        self.options.days.unwrap_or(DEFAULT_DAYS)
    }

    /// Works on several items side by side, and returns the results in their order.
    pub async fn each<'i, I, T>(
        &self,
        unit: &'static str,
        items: &'i [I],
        work: impl AsyncFn(&'i I) -> T,
    ) -> Vec<T> {
        let done = Cell::new(0);
        self.monitor.progress(unit, 0, items.len());
        let (work, done) = (&work, &done);
        let numbered = items.iter().enumerate().map(|(place, item)| async move {
            let result = work(item).await;
            done.update(|done| done + 1);
            self.monitor.progress(unit, done.get(), items.len());
            (place, result)
        });
        let finished = stream::iter(numbered).buffer_unordered(CONCURRENCY);
        let mut results: Vec<_> = finished.collect().await;
        results.sort_unstable_by_key(|(place, _)| *place);
        results.into_iter().map(|(_, result)| result).collect()
    }

    pub async fn query(&self, statement: &str) -> Result<Rows, Failure> {
        self.check_outage()?;
        let deadline = self.monitor.deadline();
        let session = self.catalog.snowflake.session(&deadline);
        session.query(statement).await.map_err(|error| match error {
            // The answer may only be too large, and other statements may still succeed.
            QueryError::Request(error) if error.kind == ErrorKind::Transient => {
                Failure::Unanswered(match statement.contains("ACCESS_HISTORY") {
                    true => format!(
                        "the history could not be read; try again, or give fewer --days ({error})"
                    ),
                    false => error.to_string(),
                })
            }
            error => self.classify(error),
        })
    }

    /// Runs statements on the reader's views. One that fails leaves a gap in its part of the graph.
    pub async fn query_views<const N: usize>(
        &self,
        graph: &mut Graph,
        statements: [(Part, String); N],
    ) -> [Option<Rows>; N] {
        let query = async |(_, statement): &(Part, String)| self.query(statement).await;
        let mut answers = self
            .each("statements", &statements, query)
            .await
            .into_iter();
        statements.map(|(part, _)| {
            let gap = |failure| graph.add_gap(Scope::Account, part, view_failure(failure));
            answers.next()?.map_err(gap).ok()
        })
    }

    pub fn check_outage(&self) -> Result<(), Failure> {
        match self.outage.get() {
            Some(cause) => Err(Failure::Unanswered(cause.clone())),
            None => Ok(()),
        }
    }

    pub fn classify(&self, error: QueryError) -> Failure {
        let cause = match error {
            QueryError::Request(error) if error.kind == ErrorKind::OutOfTime => {
                return Failure::Unanswered(format!(
                    "Snowflake took too long; use a larger warehouse, or fewer --days: {error}"
                ));
            }
            QueryError::Request(error) => error.to_string(),
            QueryError::Sql(error) if error.lacks_warehouse() => {
                let cause = match &self.catalog.snowflake.warehouse {
                    Some(name) => format!(
                        "the warehouse {name} does not exist, or the role lacks USAGE on it; check"
                    ),
                    None => {
                        "reading lineage needs a warehouse, and the user has no default one; set"
                            .into()
                    }
                };
                format!(
                    "{cause} SNOWFLAKE_WAREHOUSE, or use the role that `setup snowflake --reader` prints ({error})"
                )
            }
            QueryError::Sql(error) => return Failure::Refused(error),
        };
        self.stop(cause)
    }

    /// Asks Snowflake nothing more.
    pub fn stop(&self, cause: String) -> Failure {
        Failure::Unanswered(self.outage.get_or_init(|| cause).clone())
    }
}

pub fn view_failure(failure: Failure) -> String {
    match failure {
        Failure::Refused(error) if error.is_unknown_object() || error.lacks_privilege() => {
            reader_views::UNREADABLE.into()
        }
        Failure::Refused(error) => format!(
            "a statement on the views in {} failed with {error}; if they are from an older release, {}",
            reader_views::SCHEMA,
            reader_views::REMEDY
        ),
        Failure::Unanswered(cause) => cause,
    }
}

/// Reads a name that a row gives in three cells.
pub fn table_in(row: Row<'_>, cells: [&str; 3]) -> Option<TableName> {
    let [database, schema, table] = cells.map(|cell| row.get(cell).map(String::from));
    Some(TableName {
        database: database?,
        schema: schema?,
        table: table?,
    })
}

/// Reads a name as the history and `SHOW` write it: the parts as stored, and in quotes where they need them.
pub fn stored_table(written: &str) -> Option<TableName> {
    let mut is_quoted = false;
    let mut parts = written.splitn(3, |character| {
        is_quoted ^= character == '"';
        character == '.' && !is_quoted
    });
    let mut next = || parts.next().map(unquoted);
    Some(TableName {
        database: next()?,
        schema: next()?,
        table: next()?,
    })
}

pub fn unquoted(part: &str) -> String {
    let inner = part.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    inner.map_or(part.into(), |inner| inner.replace("\"\"", "\""))
}

/// Reads a cell of seconds since 1970.
pub fn time_in(row: Row<'_>, cell: &str) -> Option<Timestamp> {
    let seconds = row.get(cell)?.split('.').next()?;
    Timestamp::from_second(seconds.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_the_history_keeps_its_case_with_or_without_quotes() {
        let id = |written| stored_table(written).map(|name| name.to_string());
        for written in [r#"RAW."Shop"."a.b""#, "RAW.Shop.a.b"] {
            assert_eq!(id(written).unwrap(), r#"RAW."Shop"."a.b""#);
        }
        assert_eq!(id(r#""A.B".S."T""#).unwrap(), r#""A.B".S.T"#);
        assert_eq!(id("TRUNCATED"), None);
    }
}

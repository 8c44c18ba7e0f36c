//! Runs a command's lineage queries: each one once, and no more of them than the limit allows.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::rc::Rc;

use fivetran_lineage_clients::snowflake::Snowflake;
use fivetran_lineage_clients::snowflake::sql::{QueryError, SqlError};
use fivetran_lineage_core::TableName;
use indicatif::ProgressBar;

use crate::{CliError, Context, output};
use fivetran_lineage_graph::get_lineage::{Direction, GetLineage, Node, Object, Step};

#[derive(Clone, Copy, clap::Args)]
pub struct Limits {
    /// Stop after this many queries
    #[arg(long, value_name = "N", default_value = "500")]
    max_queries: NonZeroUsize,
    /// Stop after this many tables and columns
    #[arg(long, value_name = "N", default_value = "5000")]
    pub max_nodes: NonZeroUsize,
}

#[derive(Clone)]
pub enum WalkError {
    /// Snowflake refused the query about one node. Others may still succeed.
    Refused(SqlError),
    /// A limit was reached. What was found so far is still worth printing.
    Limit(String),
    /// The command cannot go on.
    Fatal(String),
}

pub type WalkResult<T> = Result<T, WalkError>;

impl fmt::Display for WalkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(error) => error.fmt(f),
            Self::Limit(message) | Self::Fatal(message) => f.write_str(message),
        }
    }
}

impl From<WalkError> for CliError {
    fn from(error: WalkError) -> Self {
        Self::Failure(error.to_string())
    }
}

/// A query asks about a node, in one direction and up to a distance.
type Question = (Node, Direction, usize);

pub struct LineageReader<'a> {
    snowflake: &'a Snowflake,
    context: &'a Context,
    pub limits: Limits,
    pub queries: usize,
    /// This holds until an answer shows otherwise.
    pub shows_external_objects: bool,
    answers: BTreeMap<Question, WalkResult<Rc<[Step]>>>,
    columns: BTreeMap<TableName, Rc<[String]>>,
    /// A fatal error is kept, so that an outage is waited for only once.
    fatal: Option<WalkError>,
    bar: ProgressBar,
}

impl<'a> LineageReader<'a> {
    pub fn new(snowflake: &'a Snowflake, context: &'a Context, limits: Limits) -> Self {
        Self {
            snowflake,
            context,
            limits,
            queries: 0,
            shows_external_objects: true,
            answers: BTreeMap::new(),
            columns: BTreeMap::new(),
            fatal: None,
            bar: output::progress_bar("queries at most", limits.max_queries.get()),
        }
    }

    pub async fn lineage(
        &mut self,
        node: &Node,
        direction: Direction,
        max_distance: usize,
    ) -> WalkResult<Rc<[Step]>> {
        let question = (node.clone(), direction, max_distance);
        if let Some(answer) = self.answers.get(&question) {
            return answer.clone();
        }
        self.count_query()?;
        let deadline = self.context.deadline();
        let session = self.snowflake.session(&deadline);
        let answer = match session.lineage(node, direction, max_distance).await {
            Ok(answer) => {
                self.shows_external_objects &= answer.shows_external_objects;
                Ok(answer.steps.into())
            }
            Err(error) => Err(self.classify(error)),
        };
        self.answers.insert(question, answer.clone());
        answer
    }

    /// The list is empty where the role cannot describe the table.
    pub async fn columns(&mut self, table: &TableName) -> WalkResult<Rc<[String]>> {
        if let Some(columns) = self.columns.get(table) {
            return Ok(columns.clone());
        }
        self.count_query()?;
        let deadline = self.context.deadline();
        let session = self.snowflake.session(&deadline);
        let columns: Rc<[String]> = match session.columns(table).await {
            Ok(columns) => columns.into(),
            Err(QueryError::Sql(_)) => Rc::default(),
            Err(error) => return Err(self.classify(error)),
        };
        self.columns.insert(table.clone(), columns.clone());
        Ok(columns)
    }

    /// Tells whether any column edge joins two objects, and says no where that cannot be told.
    ///
    /// A column without an edge of its own is unused only if its table's edge maps columns at all. Snowflake cannot
    /// be asked that, so the columns are asked one by one, until one shows it.
    pub async fn has_column_lineage(
        &mut self,
        near: &Object,
        far: &Object,
        direction: Direction,
    ) -> WalkResult<bool> {
        // Only Snowflake's own tables can list their columns.
        let (table, name, other, direction) = match (near, far) {
            (_, Object::Masked { .. }) => return Ok(false),
            (Object::Native { name, .. }, _) => (near, name, far, direction),
            (_, Object::Native { name, .. }) => (far, name, near, direction.opposite()),
            _ => return Ok(false),
        };
        for column in self.columns(name).await?.iter() {
            match self.lineage(&table.column(column), direction, 1).await {
                Ok(steps) if steps.iter().any(|step| step.far.object == *other) => return Ok(true),
                Ok(_) | Err(WalkError::Refused(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    fn count_query(&mut self) -> WalkResult<()> {
        if let Some(fatal) = &self.fatal {
            return Err(fatal.clone());
        }
        if self.queries == self.limits.max_queries.get() {
            let message = format!(
                "the walk stopped at --max-queries {}; raise it",
                self.queries
            );
            return Err(WalkError::Limit(message));
        }
        self.queries += 1;
        self.bar.inc(1);
        Ok(())
    }

    fn classify(&mut self, error: QueryError) -> WalkError {
        let message = match error {
            QueryError::Request(error) => error.to_string(),
            QueryError::Sql(error) if error.lacks_warehouse() => match &self.snowflake.warehouse {
                Some(name) => format!(
                    "the warehouse {name} does not exist, or the role lacks USAGE on it; check \
                     SNOWFLAKE_WAREHOUSE, or use the role that `setup snowflake --reader` prints\n{error}"
                ),
                None => format!(
                    "reading lineage needs a warehouse, and the user has no default one; set \
                     SNOWFLAKE_WAREHOUSE, or use the role that `setup snowflake --reader` prints\n{error}"
                ),
            },
            QueryError::Sql(error) if error.lacks_privilege() => format!(
                "the role may not read lineage; grant VIEW LINEAGE on the account to the user's default role\n{error}"
            ),
            QueryError::Sql(error) => return WalkError::Refused(error),
        };
        self.fatal.insert(WalkError::Fatal(message)).clone()
    }
}

impl Drop for LineageReader<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

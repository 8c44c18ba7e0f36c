//! Snowflake's SQL API: one statement in, its rows out.

use std::fmt;
use std::time::Duration;

use fivetran_lineage_core::{TableName, identifier};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Session;
use crate::error::{Error, ErrorKind, Result};
use crate::http::{Method, Request, Response};

/// `SHOW` cuts its listing off here.
pub const MAX_LISTING: usize = 10_000;
/// The limit is for the unpacked bytes.
const MAX_PARTITION_BYTES: usize = 64 << 20;
const MAX_ROWS: usize = 1_000_000;
const FIRST_POLL: Duration = Duration::from_millis(25);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(2);
/// This code comes with the SQL state of an unknown object, which it must not be taken for.
const STATEMENT_NOT_FOUND: &str = "000709";
const REMEDY: &str = "check that the user's default role may use the SQL API";

/// Snowflake took the statement, and it failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SqlError {
    pub code: String,
    pub sql_state: String,
    pub message: String,
}

impl SqlError {
    /// Snowflake does not tell an object that is missing from one that the role cannot see.
    pub fn is_unknown_object(&self) -> bool {
        matches!(self.code.as_str(), "002003" | "002043")
            || matches!(self.sql_state.as_str(), "02000" | "42S02")
            || self.message.contains("does not exist or not authorized")
            || self.message.contains("External node not found")
    }

    pub fn lacks_privilege(&self) -> bool {
        self.sql_state == "42501"
    }

    /// The statement did not compile as written: a function lacks that parameter, say, or that value for it.
    pub fn refuses_arguments(&self) -> bool {
        let did_not_compile = self.sql_state.starts_with("42")
            || self.sql_state == "22023"
            || self.message.contains("Unknown domain");
        did_not_compile && !self.is_unknown_object() && !self.lacks_privilege()
    }

    /// `GET_LINEAGE` shows the nodes of Horizon's connectors, but may refuse to start at one.
    pub fn refuses_anchor(&self) -> bool {
        self.message
            .contains("Anchoring GET_LINEAGE on an external object is not enabled")
    }

    pub fn lacks_warehouse(&self) -> bool {
        self.code == "000606" || self.sql_state == "57P03"
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "SQL error {} (state {}): {}",
            self.code, self.sql_state, self.message
        )
    }
}

pub type QueryResult<T> = std::result::Result<T, QueryError>;

#[derive(Debug)]
pub enum QueryError {
    Sql(SqlError),
    /// The statement got no answer.
    Request(Error),
}

impl QueryError {
    /// Returns the statement's own error, and passes any other on.
    pub fn into_sql(self) -> Result<SqlError> {
        match self {
            Self::Sql(error) => Ok(error),
            Self::Request(error) => Err(error),
        }
    }
}

impl From<Error> for QueryError {
    fn from(error: Error) -> Self {
        Self::Request(error)
    }
}

impl From<QueryError> for Error {
    fn from(error: QueryError) -> Self {
        match error {
            QueryError::Sql(error) => ErrorKind::Transient.error(error.to_string()),
            QueryError::Request(error) => error,
        }
    }
}

type Cells = Vec<Option<String>>;

#[derive(Debug)]
pub struct Rows {
    columns: Vec<String>,
    cells: Vec<Cells>,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    columns: &'a [String],
    cells: &'a Cells,
}

impl Rows {
    pub fn has_column(&self, column: &str) -> bool {
        place_of(column, &self.columns).is_some()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.cells.iter().map(|cells| Row {
            columns: &self.columns,
            cells,
        })
    }
}

impl<'a> Row<'a> {
    /// Finds a cell by name in any case, since accounts differ in their columns. NULL and a missing column give `None`.
    pub fn get(self, column: &str) -> Option<&'a str> {
        self.cells.get(place_of(column, self.columns)?)?.as_deref()
    }
}

fn place_of(column: &str, all: &[String]) -> Option<usize> {
    all.iter().position(|it| it.eq_ignore_ascii_case(column))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResultSet {
    statement_handle: Option<String>,
    result_set_meta_data: Layout,
    data: Vec<Cells>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layout {
    num_rows: Option<usize>,
    row_type: Vec<ColumnHeader>,
    #[serde(default)]
    partition_info: Vec<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct ColumnHeader {
    name: String,
}

#[derive(Deserialize)]
struct Partition {
    data: Vec<Cells>,
}

impl Session<'_> {
    pub async fn columns(&self, table: &TableName) -> QueryResult<Vec<String>> {
        let object = identifier::dotted(&[&table.database, &table.schema, &table.table]);
        let rows = self.query(&format!("DESCRIBE TABLE {object}")).await?;
        Ok(rows
            .iter()
            .filter_map(|row| row.get("name"))
            .map(Into::into)
            .collect())
    }

    pub async fn query(&self, statement: &str) -> QueryResult<Rows> {
        self.query_bound(statement, &[]).await
    }

    /// Binds one of `values` to each `?`.
    pub async fn query_bound(&self, statement: &str, values: &[&str]) -> QueryResult<Rows> {
        let timeout = self.deadline.time_to_begin().as_secs().max(1);
        let mut body = json!({"statement": statement, "timeout": timeout});
        if let Some(warehouse) = &self.snowflake.warehouse {
            body["warehouse"] = json!(warehouse);
        }
        for (value, number) in values.iter().zip(1_u32..) {
            body["bindings"][number.to_string()] = json!({"type": "TEXT", "value": value});
        }
        // With its id and `retry`, a request that is sent again does not run again. Without `async`, Snowflake
        // would hold it open for longer than a call may take.
        let id = uuid::Builder::from_random_bytes(fastrand::u128(..).to_be_bytes())
            .into_uuid()
            .to_string();
        let submit = self.statements(Method::POST, &[])?.query(&[
            ("requestId", &id),
            ("retry", "true"),
            ("async", "true"),
        ]);
        let mut response = self.send(&submit.json(&body)).await?;
        if response.status.as_u16() == 202 {
            let status: Value = response.json()?;
            let Some(handle) = status["statementHandle"].as_str() else {
                return Err(response.unexpected(REMEDY).into());
            };
            response = self.wait_for(handle).await?;
        }
        match response.status.as_u16() {
            200 => Ok(self.collect(response.json()?).await?),
            422 if response.code != STATEMENT_NOT_FOUND => {
                self.throttle().reset_failures();
                let status: Value = response.json().unwrap_or_default();
                Err(QueryError::Sql(SqlError {
                    code: response.code,
                    sql_state: status["sqlState"].as_str().unwrap_or_default().into(),
                    message: response.message,
                }))
            }
            _ => Err(response.unexpected(REMEDY).into()),
        }
    }

    /// At the deadline Snowflake ends the statement itself, by the `timeout` that it was given.
    async fn wait_for(&self, handle: &str) -> Result<Response> {
        let poll = self.statements(Method::GET, &[handle])?.with_own_limit();
        let mut pause = FIRST_POLL;
        loop {
            self.deadline.pause(pause).await;
            pause = (pause * 2).min(MAX_POLL_INTERVAL);
            match self.send(&poll).await {
                Ok(response) if response.status.as_u16() == 202 => {}
                // Here a 429 means "still running".
                Err(error)
                    if error.kind == ErrorKind::RateLimited
                        && self.throttle().halted().is_none() =>
                {
                    self.throttle().reset_failures()
                }
                done => return done,
            }
        }
    }

    async fn collect(&self, first: ResultSet) -> Result<Rows> {
        let (layout, mut cells) = (first.result_set_meta_data, first.data);
        let handle = first.statement_handle.unwrap_or_default();
        for partition in 1..layout.partition_info.len() {
            if cells.len() > MAX_ROWS {
                return Err(ErrorKind::Transient
                    .error(format!("Snowflake's answer has more than {MAX_ROWS} rows")));
            }
            let call = self
                .statements(Method::GET, &[&handle])?
                .query(&[("partition", &partition.to_string())]);
            let response = self.send(&call).await?;
            if response.status.as_u16() != 200 {
                return Err(response.unexpected(REMEDY));
            }
            cells.extend(response.json::<Partition>()?.data);
        }
        let (announced, sent) = (layout.num_rows.unwrap_or(cells.len()), cells.len());
        if announced != sent {
            let cause = format!("Snowflake announced {announced} rows and sent {sent}; try again");
            return Err(ErrorKind::Transient.error(cause));
        }
        let columns = layout.row_type.into_iter().map(|it| it.name).collect();
        Ok(Rows { columns, cells })
    }

    fn statements(&self, method: Method, path: &[&str]) -> Result<Request> {
        self.request(
            method,
            &[&["statements"], path].concat(),
            MAX_PARTITION_BYTES,
        )
    }
}

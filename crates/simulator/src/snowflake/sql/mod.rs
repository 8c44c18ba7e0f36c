//! The SQL API, and the few statements that it understands.
//!
//! To add a statement, write a function like those in `show` and list its opening words in `STATEMENTS`.

mod api;
mod ddl;
mod history;
mod lineage;
mod reader_views;
mod session;
mod show;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(super) use api::serve;
pub use tokens::{Cursor, Token, tokenize};

use super::{State, WAREHOUSE};

pub type Outcome<T = Rows> = Result<T, SqlError>;

/// Reads what follows a statement's opening words.
type Run = fn(&State, &Statement, Cursor) -> Outcome;

const STATEMENTS: &[(&str, Run)] = &[
    (
        "SELECT * FROM TABLE(SNOWFLAKE.CORE.GET_LINEAGE(",
        lineage::get_lineage,
    ),
    ("SELECT", session::select_context),
    ("SHOW STREAMS", show::streams),
    ("SHOW DATABASES", show::containers),
    ("SHOW SCHEMAS", show::containers),
    ("SHOW GRANTS TO ROLE", show::grants),
    ("SHOW FUTURE GRANTS", show::future_grants),
    ("SHOW TABLES", show::tables),
    ("SHOW OBJECTS", show::objects),
    ("DESCRIBE TABLE", show::describe),
    ("DESC TABLE", show::describe),
];

type Hook = Arc<dyn Fn(&mut State, &Statement) -> Option<Outcome> + Send + Sync>;

/// The SQL API's settings and history.
pub struct Engine {
    pub warehouses: BTreeSet<String>,
    /// The user has no default warehouse unless a test sets one.
    pub default_warehouse: Option<String>,
    /// The secondary roles that a session reports as active.
    pub secondary_roles: Vec<String>,
    /// How many times a statement answers 202 before its result.
    pub waits: usize,
    pub rows_per_partition: usize,
    /// With a seed, the columns of each result come in another order.
    pub shuffle_columns: Option<u64>,
    /// Where `SHOW` cuts its listing off.
    pub show_limit: usize,
    /// Every statement that ran, in order.
    pub executed: Vec<String>,
    /// Every statement that was cancelled while it ran.
    pub cancelled: Vec<String>,
    hook: Option<Hook>,
    runs: BTreeMap<String, api::Run>,
    handles_by_request: BTreeMap<String, String>,
}

impl Default for Engine {
    fn default() -> Self {
        Self {
            warehouses: BTreeSet::from([WAREHOUSE.into()]),
            default_warehouse: None,
            secondary_roles: Vec::new(),
            waits: 0,
            rows_per_partition: 1000,
            shuffle_columns: None,
            show_limit: 10_000,
            executed: Vec::new(),
            cancelled: Vec::new(),
            hook: None,
            runs: BTreeMap::new(),
            handles_by_request: BTreeMap::new(),
        }
    }
}

impl Engine {
    /// Asks `hook` about every statement first. It is lent the state, and must not lock it.
    pub fn set_hook(
        &mut self,
        hook: impl Fn(&mut State, &Statement) -> Option<Outcome> + Send + Sync + 'static,
    ) {
        self.hook = Some(Arc::new(hook));
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub text: String,
    /// Each bound value stands in the place of its `?`.
    pub tokens: Vec<Token>,
    pub has_bindings: bool,
    pub role: String,
    /// There is none also when the named warehouse does not exist.
    pub warehouse: Option<String>,
    pub database: Option<String>,
    pub schema: Option<String>,
}

impl Statement {
    /// Completes a name of fewer than `length` parts from the session.
    fn qualify(&self, parts: Vec<String>, length: usize) -> Outcome<Vec<String>> {
        let lacking = length
            .checked_sub(parts.len())
            .ok_or_else(|| SqlError::unknown("Object", &parts))?;
        let context: Option<Vec<_>> = [&self.database, &self.schema]
            .into_iter()
            .take(lacking)
            .cloned()
            .collect();
        let context = context
            .ok_or_else(|| SqlError::new("090105", "22000", "The session has no database"))?;
        Ok([context, parts].concat())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    /// Each column's name and type.
    pub columns: Vec<(String, String)>,
    pub rows: Vec<Vec<Option<String>>>,
}

impl Rows {
    /// A column is `name`, which is text, or `name:type`.
    pub fn new(columns: &[&str]) -> Self {
        let columns = columns
            .iter()
            .map(|column| column.split_once(':').unwrap_or((column, "text")));
        Self {
            columns: columns
                .map(|(name, kind)| (name.into(), kind.into()))
                .collect(),
            rows: Vec::new(),
        }
    }

    /// What DDL returns.
    pub fn done() -> Self {
        Self::new(&["status"]).row(&["Statement executed successfully."])
    }

    pub fn row(mut self, cells: &[&str]) -> Self {
        self.rows
            .push(cells.iter().map(|&cell| Some(cell.into())).collect());
        self
    }
}

/// The API answers it with 422.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SqlError {
    pub code: String,
    pub sql_state: String,
    pub message: String,
}

impl SqlError {
    pub fn new(code: &str, sql_state: &str, message: &str) -> Self {
        Self {
            code: code.into(),
            sql_state: sql_state.into(),
            message: message.into(),
        }
    }

    fn compilation(code: &str, sql_state: &str, message: &str) -> Self {
        Self::new(
            code,
            sql_state,
            &format!("SQL compilation error:\n{message}"),
        )
    }

    fn no_warehouse() -> Self {
        let message = "No active warehouse selected in the current session.";
        Self::new("000606", "57P03", message)
    }

    fn syntax(detail: &str) -> Self {
        Self::compilation("001003", "42000", &format!("syntax error: {detail}"))
    }

    fn unknown(kind: &str, name: &[String]) -> Self {
        Self::compilation(
            "002003",
            "02000",
            &format!(
                "{kind} '{}' does not exist or not authorized.",
                name.join(".")
            ),
        )
    }
}

fn execute(state: &mut State, statement: &Statement) -> Outcome {
    if let Some(outcome) = state
        .sql
        .hook
        .clone()
        .and_then(|hook| hook(state, statement))
    {
        return outcome;
    }
    if let Some(outcome) =
        ddl::execute(state, statement).or_else(|| reader_views::execute(state, statement))
    {
        return outcome;
    }
    let mut cursor = Cursor(&statement.tokens);
    match STATEMENTS.iter().find(|(opening, _)| cursor.eat(opening)) {
        Some((_, run)) => run(state, statement, cursor),
        None => Err(SqlError::syntax(
            "the stand-in does not know this statement",
        )),
    }
}

//! Goes through a script's statements, and notes each step that concerns a table.
//!
//! This reads sqlparser's tokens, and not its syntax trees. Its grammar lacks much of what migrations hold, such as
//! `DO` blocks and SQL Server's `ALTER COLUMN`, and only a statement's opening words matter here. Every branch of a
//! condition counts as run.

mod alter_table;
mod calls;
mod create;
mod cursor;
mod dynamic;
mod feed;
mod file;
mod functions;
mod objects;
mod rows;
mod script;
mod session;
mod split;

use std::collections::{BTreeMap, BTreeSet};

use cursor::Cursor;
use script::Acceptances;
use session::Session;

use crate::step::{Action, Edit, Step};
use crate::{ChangeKind, ColumnType, Dialect, Subject};

const NOT_UNDERSTOOD: &str = "the statement is not understood; check what it changes by name";

/// Each definition is read up to the next semicolon, so very many without one would take quadratic time.
const MAX_DEFINITIONS: usize = 100;
/// In a block, a statement may begin right after one of these words.
const BLOCK_WORDS: &str = "BEGIN|THEN|ELSE|LOOP|DO|REPEAT";
/// These statements name functions without calling them.
const DEFINING_WORDS: &str =
    "CREATE|ALTER|DROP|GRANT|REVOKE|COMMENT|COPY|ANALYZE|ANALYSE|VACUUM|REINDEX|SECURITY";

/// One scanner reads all the files of a check, since a later file may use what an earlier one defines.
pub struct Scanner {
    dialect: Dialect,
    steps: Vec<Step>,
    /// For each procedure and function, by its name in lower case, these are the steps that a call takes.
    routines: BTreeMap<String, Vec<Step>>,
    /// Only triggers can depend on these functions.
    trigger_functions: BTreeSet<String>,
    types: BTreeMap<String, ColumnType>,
    unique_indexes: BTreeMap<String, Vec<String>>,
    session: Session,
    acceptances: Acceptances,
    accepted: Option<String>,
    is_conditional: bool,
    is_dump: bool,
    undecodable_at: Option<u64>,
    line: u64,
    /// A block's tokens count their lines from the block's own start.
    line_offset: u64,
    depth: usize,
    called_steps: usize,
}

impl Scanner {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            steps: Vec::new(),
            routines: BTreeMap::new(),
            trigger_functions: BTreeSet::new(),
            types: BTreeMap::new(),
            unique_indexes: BTreeMap::new(),
            session: Session::default(),
            acceptances: Acceptances::new(),
            accepted: None,
            is_conditional: false,
            is_dump: false,
            undecodable_at: None,
            line: 1,
            line_offset: 0,
            depth: 0,
            called_steps: 0,
        }
    }

    fn move_to(&mut self, position: Cursor) {
        if !position.is_empty() {
            self.line = self.line_offset + position.line();
            if let Some(reason) = self.acceptances.get(&position.location()) {
                self.accepted = Some(reason.clone());
            }
        }
    }

    /// Looks at every token, because blocks hold statements, and SQL Server needs no semicolon between them.
    fn statement(&mut self, statement: Cursor) {
        if let Some(name) = split::routine(statement) {
            return self.define(name);
        }
        // A comment before SQL Server's statement must not reach those that follow it without a semicolon.
        let outer_acceptance = self
            .accepted
            .clone()
            .filter(|_| self.depth > 0 || self.dialect != Dialect::SqlServer);
        let is_sql_server = self.dialect == Dialect::SqlServer;
        let mut previous = statement.take(0);
        let mut may_begin = true;
        let mut is_in_alter = false;
        let mut is_definition = false;
        let mut definitions = 0;
        for position in statement.positions() {
            self.move_to(position);
            let known = self.steps.len();
            // These have a `DROP TABLE` that leaves the table where it is.
            if position.starts_with("ALTER PUBLICATION|EXTENSION") {
                let outcome = self.feed_command(position);
                self.require(outcome);
                break;
            }
            self.is_conditional |= is_sql_server && is_condition(previous, position);
            // `alter_table` has read the clauses, in which even `DROP type` may mean a column.
            let is_clause = is_in_alter
                && match self.dialect {
                    Dialect::SqlServer => position.starts_with("DROP COLUMN"),
                    _ => !position.starts_with("ALTER|DROP|RENAME TABLE"),
                };
            if !is_clause && position.starts_with("ALTER|CREATE|DROP|RENAME") {
                definitions += 1;
                if definitions > MAX_DEFINITIONS && !is_sql_server {
                    self.unclear(NOT_UNDERSTOOD);
                    break;
                }
                let outcome = self.definition_change(position);
                self.require(outcome);
            }
            if may_begin || is_sql_server {
                let outcome = self.command(position);
                self.require(outcome);
                is_definition |= position.starts_with(DEFINING_WORDS);
            }
            is_definition &= !(position.starts_with("AS SELECT|WITH") && creates_table(statement));
            if !is_definition {
                self.function_call(previous, position, may_begin);
            }
            self.forget_variable(previous, position);
            if is_sql_server && self.steps.len() > known {
                self.accepted.clone_from(&outer_acceptance);
            }
            may_begin = position.starts_with(BLOCK_WORDS);
            is_in_alter |=
                position.starts_with("ALTER TABLE|IGNORE|ONLINE|FOREIGN|MATERIALIZED|VIEW");
            previous = position;
        }
        self.accepted = outer_acceptance;
    }

    /// These words are not reserved everywhere, so they count only where a statement may begin.
    fn command(&mut self, sql: Cursor) -> Option<()> {
        self.session_command(sql)?;
        self.feed_command(sql)?;
        self.row_command(sql);
        self.dynamic_command(sql);
        if self.dialect == Dialect::Postgres && sql.starts_with("DO") {
            self.block(sql);
        }
        self.execute(sql)
    }

    /// Every reader here returns `None` for a statement of its kind that it cannot follow.
    fn require(&mut self, outcome: Option<()>) {
        if outcome.is_none() {
            self.unclear(NOT_UNDERSTOOD);
        }
    }

    fn step(&mut self, action: Action) {
        self.steps.push(Step {
            line: self.line,
            accepted: self.accepted.clone(),
            is_conditional: self.is_conditional,
            action,
        });
    }

    fn edit(&mut self, table: &Subject, edit: Edit) {
        self.step(Action::Table(table.clone(), edit));
    }

    fn report(&mut self, kind: ChangeKind, subject: Subject) {
        self.step(Action::Report(kind, Some(subject)));
    }

    fn unclear(&mut self, reason: &'static str) {
        self.step(Action::Report(ChangeKind::Unclear(reason), None));
    }
}

fn creates_table(statement: Cursor) -> bool {
    statement.starts_with("CREATE TABLE")
        || statement.starts_with("CREATE TEMP|TEMPORARY|UNLOGGED TABLE")
}

/// SQL Server's conditions have no closing word, so one reaches to the end of its batch.
fn is_condition(previous: Cursor, position: Cursor) -> bool {
    let is_part_of_drop =
        previous.starts_with("TABLE|COLUMN|CONSTRAINT|INDEX|VIEW|PROC|PROCEDURE|FUNCTION|TRIGGER");
    (position.starts_with("IF|WHILE|GOTO") && !is_part_of_drop)
        || position.starts_with("BEGIN CATCH")
}

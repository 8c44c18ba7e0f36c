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
mod functions;
mod objects;
mod rows;
mod script;
mod session;
mod split;

use std::collections::{BTreeMap, BTreeSet};

use cursor::Cursor;
use script::{Acceptances, Script};
use session::Session;

use crate::step::{Action, Edit, Step};
use crate::{ChangeKind, ColumnType, Dialect, Error, SourceFile, Subject, files};

const NOT_UNDERSTOOD: &str = "the statement is not understood; check what it changes by name";
const UNREADABLE: &str =
    "the rest of the file cannot be read; look for a quote or a comment that is never closed";
const NO_STATEMENT: &str = "it has no statement; check that the tool that writes the file has run";
const DUMP: &str = "it is a dump, which does not show what is gone; give the old and the new one to --before and --after";
const NO_SQL: &str = "Django has a step here that has no SQL; give dumps from before and after it to --before and --after";
const NO_REASON: &str =
    "the comment accepts nothing without a reason; write `-- lineage-accept: REASON`";
const MISPLACED: &str =
    "a `lineage-accept` comment concerns the next statement; move it to a line of its own";
const INCLUDE: &str = "it includes another file; give that file in place of this line";
const RUN_TIME: &str =
    "it runs a command that is only known at run time; check what it changes by name";
const TOO_MANY: &str =
    "its calls make too many changes to follow; give two dumps to --before and --after";

/// Calls multiply a routine's steps, so a file's size does not bound them.
const MAX_STEPS: usize = 500_000;
/// Each definition is read up to the next semicolon, so very many without one would take quadratic time.
const MAX_DEFINITIONS: usize = 100;
const DUMP_HEADERS: [&str; 3] = ["PostgreSQL database dump", "MySQL dump ", "MariaDB dump "];
/// A file in another language must not pass as one that changes nothing.
const FIRST_WORDS: &str = "(|ABORT|ALTER|ANALYSE|ANALYZE|BEGIN|BREAK|BULK|CALL|CHECKPOINT|CLOSE|CLUSTER|COMMENT|COMMIT|\
    CONTINUE|COPY|CREATE|DBCC|DEALLOCATE|DECLARE|DELETE|DENY|DISABLE|DISCARD|DO|DROP|ELSE|ENABLE|END|EXEC|EXECUTE|\
    EXPLAIN|FETCH|FLUSH|GOTO|GRANT|IF|INSERT|LISTEN|LOAD|LOCK|MERGE|NOTIFY|OPEN|OPTIMIZE|PREPARE|PRINT|RAISERROR|\
    REASSIGN|REFRESH|REINDEX|RELEASE|RENAME|REPAIR|REPLACE|RESET|RETURN|REVOKE|ROLLBACK|SAVE|SAVEPOINT|SECURITY|\
    SELECT|SET|SHOW|START|THROW|TRUNCATE|UNLOCK|UPDATE|USE|VACUUM|VALUES|WAITFOR|WHILE|WITH";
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

#[derive(Default)]
pub struct Scan {
    pub statements: usize,
    pub unclear_statements: usize,
    pub steps: Vec<Step>,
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

    pub fn dump(mut self, file: SourceFile) -> Result<Scan, Error> {
        self.is_dump = true;
        self.migration(file)
    }

    pub fn migration(&mut self, file: SourceFile) -> Result<Scan, Error> {
        (self.session, self.line, self.is_conditional) = (Session::default(), 1, false);
        let mut scan = Scan::default();
        match files::other_language(file) {
            Some(advice) => self.count(&mut scan, |scanner| scanner.unclear(advice)),
            None => self.file(
                &Script::new(&script::up_half(file.text), self.dialect),
                &mut scan,
            ),
        }
        scan.steps = std::mem::take(&mut self.steps);
        match self.undecodable_at.take() {
            Some(line) => Err(Error {
                file: file.name.to_owned(),
                line,
            }),
            None => Ok(scan),
        }
    }

    fn count(&mut self, scan: &mut Scan, read: impl FnOnce(&mut Self)) {
        let known = self.steps.len();
        read(self);
        scan.statements += 1;
        scan.unclear_statements += usize::from(self.steps[known..].iter().any(Step::is_unclear));
    }

    fn file(&mut self, script: &Script, scan: &mut Scan) {
        self.open(script);
        self.find_trigger_functions(script.cursor());
        let is_header = |text: &str| {
            DUMP_HEADERS
                .iter()
                .any(|header| text.trim_start().starts_with(header))
        };
        let header = script
            .comments
            .iter()
            .position(|comment| is_header(&comment.text))
            .filter(|_| !self.is_dump);
        for (index, comment) in script.comments.iter().enumerate() {
            let cause = match comment.text.contains("CANNOT BE WRITTEN AS SQL") {
                true => NO_SQL,
                false if header == Some(index) => DUMP,
                false => continue,
            };
            (self.line, self.accepted) =
                (comment.line, self.acceptances.get(&comment.before).cloned());
            self.count(scan, |scanner| scanner.unclear(cause));
        }
        let statements: Vec<Cursor> = split::statements(script.cursor()).collect();
        let may_not_run = statements
            .iter()
            .any(|sql| sql.starts_with("ROLLBACK|ABORT") || sql.starts_with("\\ if"));
        self.is_conditional = may_not_run;
        for statement in statements {
            if split::is_go(statement) {
                self.is_conditional = may_not_run;
            } else {
                self.accepted = self.acceptances.get(&statement.location()).cloned();
                self.count(scan, |scanner| scanner.top_level_statement(statement));
            }
        }
        self.accepted = None;
        if let Some(line) = script.unreadable_from {
            self.line = line;
            self.count(scan, |scanner| scanner.unclear(UNREADABLE));
        } else if scan.statements == 0 && !self.is_dump {
            (self.line, self.accepted) = (1, self.acceptances.get(&None).cloned());
            self.unclear(NO_STATEMENT);
        }
        self.accepted = None;
    }

    /// Takes up a file's or a block's comments, and returns the acceptances that were in force before.
    fn open(&mut self, script: &Script) -> Acceptances {
        if let Some(line) = script.undecodable_at {
            self.undecodable_at.get_or_insert(self.line_offset + line);
        }
        let mut acceptances = Acceptances::new();
        for comment in &script.comments {
            let Some(reason) = comment.acceptance() else {
                continue;
            };
            self.line = self.line_offset + comment.line;
            if reason.is_empty() {
                self.unclear(NO_REASON);
            } else if comment.is_trailing {
                self.unclear(MISPLACED);
            } else {
                acceptances.insert(comment.before, reason.to_owned());
            }
        }
        std::mem::replace(&mut self.acceptances, acceptances)
    }

    fn move_to(&mut self, position: Cursor) {
        if !position.is_empty() {
            self.line = self.line_offset + position.line();
            if let Some(reason) = self.acceptances.get(&position.location()) {
                self.accepted = Some(reason.clone());
            }
        }
    }

    fn top_level_statement(&mut self, statement: Cursor) {
        self.move_to(statement);
        if statement.starts_with("\\ i|ir|include|include_relative|.")
            || statement.starts_with(": r")
        {
            self.unclear(INCLUDE);
        } else if statement.starts_with("\\ gexec|!") {
            self.unclear(RUN_TIME);
        } else if statement.starts_with("COMMIT|END|ROLLBACK") {
            self.session.end_transaction();
        } else if !statement.starts_with(FIRST_WORDS) && !split::is_client_command(statement) {
            // The first statement of a batch may call a procedure by its name alone.
            let is_call =
                self.dialect == Dialect::SqlServer && statement.after("sp_rename").is_some();
            if !is_call || self.call(statement).is_none() {
                self.unclear(NOT_UNDERSTOOD);
            }
        }
        self.statement(statement);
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

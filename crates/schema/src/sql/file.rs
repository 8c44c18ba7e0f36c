//! Reads one file: its comments, and each statement at its top level.

use super::cursor::Cursor;
use super::script::{self, Acceptances, Script};
use super::session::Session;
use super::{NOT_UNDERSTOOD, Scanner, split};
use crate::step::Step;
use crate::{Dialect, Error, SourceFile, files};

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
const DUMP_HEADERS: [&str; 3] = ["PostgreSQL database dump", "MySQL dump ", "MariaDB dump "];
/// A file in another language must not pass as one that changes nothing.
const FIRST_WORDS: &str = "(|ABORT|ALTER|ANALYSE|ANALYZE|BEGIN|BREAK|BULK|CALL|CHECKPOINT|CLOSE|CLUSTER|COMMENT|COMMIT|\
    CONTINUE|COPY|CREATE|DBCC|DEALLOCATE|DECLARE|DELETE|DENY|DISABLE|DISCARD|DO|DROP|ELSE|ENABLE|END|EXEC|EXECUTE|\
    EXPLAIN|FETCH|FLUSH|GOTO|GRANT|IF|INSERT|LISTEN|LOAD|LOCK|MERGE|NOTIFY|OPEN|OPTIMIZE|PREPARE|PRINT|RAISERROR|\
    REASSIGN|REFRESH|REINDEX|RELEASE|RENAME|REPAIR|REPLACE|RESET|RETURN|REVOKE|ROLLBACK|SAVE|SAVEPOINT|SECURITY|\
    SELECT|SET|SHOW|START|THROW|TRUNCATE|UNLOCK|UPDATE|USE|VACUUM|VALUES|WAITFOR|WHILE|WITH";

#[derive(Default)]
pub struct Scan {
    pub statements: usize,
    pub unclear_statements: usize,
    pub steps: Vec<Step>,
}

impl Scanner {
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
    pub(super) fn open(&mut self, script: &Script) -> Acceptances {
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
}

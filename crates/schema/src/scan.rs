//! Goes through a script's statements, and notes each change to a table.

use std::collections::BTreeMap;

use super::cursor::{Cursor, has_placeholder};
use super::split::{self, Script};
use super::{Change, ChangeKind, Dialect, Migration, Subject};

pub(super) const NOT_UNDERSTOOD: &str = "the statement is not understood";
/// A file in another language, such as a Rails or Alembic migration, must not pass as one that changes nothing.
const FIRST_WORDS: &str = "(|ABORT|ALTER|ANALYZE|BEGIN|BREAK|BULK|CALL|CHECKPOINT|CLOSE|CLUSTER|COMMENT|COMMIT|\
    CONTINUE|COPY|CREATE|DBCC|DEALLOCATE|DECLARE|DELETE|DENY|DISABLE|DISCARD|DO|DROP|ELSE|ENABLE|END|EXEC|EXECUTE|\
    EXPLAIN|FETCH|FLUSH|GOTO|GRANT|IF|INSERT|LISTEN|LOAD|LOCK|MERGE|NOTIFY|OPEN|OPTIMIZE|PREPARE|PRINT|RAISERROR|\
    REASSIGN|REFRESH|REINDEX|RELEASE|RENAME|REPAIR|REPLACE|RESET|RETURN|REVOKE|ROLLBACK|SAVE|SAVEPOINT|SECURITY|\
    SELECT|SET|SHOW|START|THROW|TRUNCATE|UNLOCK|UPDATE|USE|VACUUM|VALUES|WAITFOR|WHILE|WITH";
/// In a block, a statement may begin right after one of these words.
const BLOCK_WORDS: &str = "BEGIN|THEN|ELSE|LOOP|DO|REPEAT";

/// One scanner reads all the files of a check, since a later file may call what an earlier one defines.
pub struct Scanner {
    pub(super) dialect: Dialect,
    pub(super) changes: Vec<Change>,
    /// For each procedure and function, by its name in lower case, these are the changes that a call makes.
    pub(super) routines: BTreeMap<String, Vec<Change>>,
    pub(super) session: Session,
    pub(super) line: u64,
    /// A block's tokens count their lines from the block's own start.
    pub(super) line_offset: u64,
    pub(super) depth: usize,
}

/// What `USE` and `SET search_path` have chosen.
#[derive(Clone, Default)]
pub(super) struct Session {
    database: Option<String>,
    schemas: Vec<String>,
    /// `SET LOCAL` beats the schemas until the transaction ends.
    local_schemas: Option<Vec<String>>,
}

impl Scanner {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            changes: Vec::new(),
            routines: BTreeMap::new(),
            session: Session::default(),
            line: 1,
            line_offset: 0,
            depth: 0,
        }
    }

    pub fn read(&mut self, text: &str) -> Migration {
        self.session = Session::default();
        let script = Script::new(text, self.dialect);
        let mut statements = 0;
        let mut unclear_statements = 0;
        for statement in split::statements(script.cursor()) {
            let known = self.changes.len();
            self.top_level_statement(statement);
            let is_unclear = |change: &Change| matches!(change.kind, ChangeKind::Unclear(_));
            statements += 1;
            unclear_statements += usize::from(self.changes[known..].iter().any(is_unclear));
        }
        if let Some(line) = script.unreadable_from {
            self.line = line;
            self.unclear("the rest of the file cannot be read; look for a quote or a comment that is never closed");
            statements += 1;
            unclear_statements += 1;
        }
        Migration {
            statements,
            unclear_statements,
            changes: std::mem::take(&mut self.changes),
        }
    }

    fn top_level_statement(&mut self, statement: Cursor) {
        self.line = statement.line();
        if statement.starts_with("\\ i|ir|include|include_relative|.")
            || statement.starts_with(": r")
        {
            self.unclear("it includes another file; give that file in place of this line");
        } else if statement.starts_with("\\ gexec|!") {
            self.unclear("it runs a command that is only known at run time");
        } else if statement.starts_with("COMMIT|END|ROLLBACK") {
            self.session.local_schemas = None;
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
    pub(super) fn statement(&mut self, statement: Cursor) {
        if let Some(name) = split::routine(statement) {
            return self.define(name);
        }
        let only_names_routines = statement.starts_with("CREATE|ALTER|DROP|GRANT|REVOKE|COMMENT");
        let mut may_begin = true;
        let mut is_in_alter = false;
        for position in statement.positions() {
            self.line = self.line_offset + position.line();
            // These have a `DROP TABLE` that leaves the table where it is.
            if position.starts_with("ALTER PUBLICATION|EXTENSION") {
                return;
            }
            // `alter_table` has read the clauses, in which even `DROP type` may mean a column.
            let is_clause = is_in_alter
                && match self.dialect {
                    Dialect::SqlServer => position.starts_with("DROP COLUMN"),
                    _ => !position.starts_with("ALTER|DROP|RENAME TABLE"),
                };
            if !is_clause && self.definition_change(position).is_none() {
                self.unclear(NOT_UNDERSTOOD);
            }
            if (may_begin || self.dialect == Dialect::SqlServer) && self.command(position).is_none()
            {
                self.unclear(NOT_UNDERSTOOD);
            }
            if !only_names_routines {
                self.function_call(position);
            }
            may_begin = position.starts_with(BLOCK_WORDS);
            is_in_alter |=
                position.starts_with("ALTER TABLE|IGNORE|ONLINE|FOREIGN|MATERIALIZED|VIEW");
        }
    }

    /// Like every reader here, this returns `None` for a statement of its kind that it cannot follow.
    fn definition_change(&mut self, mut sql: Cursor) -> Option<()> {
        if sql.eat("ALTER TABLE|VIEW")
            || sql.eat("ALTER FOREIGN|MATERIALIZED|IGNORE|ONLINE TABLE|VIEW")
        {
            self.alter_table(sql)?;
        } else if sql.eat("DROP TABLE|TABLES|VIEW")
            || sql.eat("DROP FOREIGN|MATERIALIZED TABLE|VIEW")
        {
            self.drop_each(sql, Self::table)?;
        } else if sql.eat("DROP SCHEMA")
            || (self.dialect == Dialect::MySql && sql.eat("DROP DATABASE"))
        {
            self.drop_each(sql, Self::schema)?;
        } else if sql.eat("RENAME TABLE|TABLES") {
            sql.eat("IF EXISTS");
            for mut pair in sql.items() {
                self.note(ChangeKind::Renamed, self.table(&mut pair)?);
            }
        } else if sql.eat("ALTER SCHEMA") {
            let schema = self.schema(&mut sql)?;
            if sql.eat("RENAME") {
                self.note(ChangeKind::Renamed, schema);
            } else if sql.eat("TRANSFER") && !sql.starts_with("TYPE|XML") {
                sql.eat("OBJECT ::");
                self.note(ChangeKind::Renamed, self.table(&mut sql)?);
            }
        } else if self.dialect == Dialect::MySql && sql.eat("CREATE OR REPLACE TABLE|VIEW") {
            self.note(ChangeKind::Replaced, self.table(&mut sql)?);
        } else if sql.starts_with("DROP DATABASE|OWNED")
            || (sql.starts_with("DROP TYPE|DOMAIN|EXTENSION") && sql.after("CASCADE").is_some())
        {
            self.unclear("it may drop tables or columns that it does not name");
        } else if sql.starts_with("DROP|RENAME COLUMN") {
            return None;
        }
        Some(())
    }

    fn drop_each(
        &mut self,
        mut sql: Cursor,
        subject: fn(&Self, &mut Cursor) -> Option<Subject>,
    ) -> Option<()> {
        sql.eat("IF EXISTS");
        loop {
            self.note(ChangeKind::Dropped, subject(self, &mut sql)?);
            if !sql.eat(",") {
                sql.eat("CASCADE|RESTRICT");
                return (sql.is_empty() || self.dialect == Dialect::SqlServer).then_some(());
            }
        }
    }

    /// These words are not reserved everywhere, so they count only where a statement may begin.
    fn command(&mut self, mut sql: Cursor) -> Option<()> {
        if sql.eat("USE") && !sql.starts_with("HINT|PLAN") {
            let name = sql.identifier()?;
            match self.dialect {
                Dialect::MySql => self.session.schemas = vec![name],
                _ => self.session.database = Some(name),
            }
        } else if self.dialect != Dialect::Postgres {
            self.execute(sql)?;
        } else if sql.starts_with("DO") {
            self.block(sql);
        } else if sql.eat("SET") {
            let is_local = sql.eat("LOCAL");
            sql.eat("SESSION");
            if sql.eat("search_path TO|=") || sql.eat("SCHEMA") {
                self.set_search_path(search_path(sql)?, is_local);
            }
        } else if sql.eat("RESET search_path|ALL") {
            self.set_search_path(Vec::new(), false);
        } else if sql.starts_with("SELECT|PERFORM")
            && let Some(mut arguments) = sql.after("set_config (")
            && arguments.string().is_some_and(|name| name == "search_path")
        {
            arguments.eat(",");
            let path = Script::new(&arguments.string()?, self.dialect);
            self.set_search_path(search_path(path.cursor())?, arguments.eat(", true"));
        } else {
            self.execute(sql)?;
        }
        Some(())
    }

    fn set_search_path(&mut self, schemas: Vec<String>, is_local: bool) {
        self.session.local_schemas = is_local.then(|| schemas.clone());
        if !is_local {
            self.session.schemas = schemas;
        }
    }

    fn schema(&self, sql: &mut Cursor) -> Option<Subject> {
        Some(Subject {
            database: self.session.database.clone(),
            schemas: vec![sql.identifier()?],
            ..Subject::default()
        })
    }

    pub(super) fn table(&self, sql: &mut Cursor) -> Option<Subject> {
        self.table_named(sql.name()?)
    }

    pub(super) fn table_named(&self, mut parts: Vec<Option<String>>) -> Option<Subject> {
        let table = parts.pop()??;
        let search_path = self
            .session
            .local_schemas
            .as_ref()
            .unwrap_or(&self.session.schemas);
        Some(Subject {
            table: Some(table),
            schemas: parts
                .pop()
                .flatten()
                .map_or_else(|| search_path.clone(), |schema| vec![schema]),
            database: parts.pop().flatten().or(self.session.database.clone()),
            ..Subject::default()
        })
    }

    pub(super) fn note(&mut self, kind: ChangeKind, subject: Subject) {
        self.changes.push(Change {
            line: self.line,
            kind,
            subject: Some(subject),
        });
    }

    pub(super) fn unclear(&mut self, reason: &'static str) {
        self.changes.push(Change {
            line: self.line,
            kind: ChangeKind::Unclear(reason),
            subject: None,
        });
    }
}

fn search_path(sql: Cursor) -> Option<Vec<String>> {
    if sql.is_empty() || sql.starts_with("DEFAULT") {
        return Some(Vec::new());
    }
    let schema = |mut item: Cursor| {
        item.identifier()
            .or_else(|| item.string().filter(|name| !has_placeholder(name)))
    };
    sql.items().map(schema).collect()
}

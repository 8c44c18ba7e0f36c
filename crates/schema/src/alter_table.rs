//! Reads the actions of `ALTER TABLE`.

use super::cursor::Cursor;
use super::scan::{NOT_UNDERSTOOD, Scanner};
use super::{ChangeKind, Dialect, Subject};

/// An action that starts with one of these words leaves the table's name and its columns as they are.
const HARMLESS_ACTIONS: &str = "ALGORITHM|ATTACH|AUTO_INCREMENT|CHARACTER|CHARSET|CHECK|CLUSTER|COLLATE|COMMENT|\
    CONVERT|DEFAULT|DETACH|DISABLE|ENABLE|ENGINE|FORCE|INHERIT|LOCK|NO|NOCHECK|NOT|OF|OWNER|REBUILD|REPLICA|RESET|\
    ROW_FORMAT|SET|SWITCH|VALIDATE|WITH|WITHOUT";

impl Scanner {
    pub(super) fn alter_table(&mut self, mut sql: Cursor) -> Option<()> {
        sql.eat("IF EXISTS");
        if self.dialect == Dialect::Postgres {
            sql.eat("ONLY");
        }
        let table = self.table(&mut sql)?;
        sql.eat("*");
        let is_view_definition = sql.starts_with("AS|(") || sql.starts_with("WITH SCHEMABINDING");
        let outcome = if is_view_definition {
            self.note(ChangeKind::Replaced, table.clone());
            Some(())
        } else if self.dialect == Dialect::SqlServer {
            self.sql_server_action(&table, sql)
        } else {
            self.actions(&table, sql)
        };
        if outcome.is_none() {
            self.note(ChangeKind::Unclear(NOT_UNDERSTOOD), table);
        }
        Some(())
    }

    fn actions(&mut self, table: &Subject, sql: Cursor) -> Option<()> {
        let mut outcome = Some(());
        for action in sql.items() {
            // These come last, and have lists of their own.
            let is_list =
                action.starts_with("ORDER|PARTITION BY") || action.skip(1).starts_with("PARTITION");
            if is_list && self.dialect == Dialect::MySql {
                break;
            }
            self.line = self.line_offset + action.line().max(sql.line());
            let lacks_comma = action.skip(1).after("DROP|RENAME COLUMN").is_some();
            outcome = outcome
                .and(self.action(table, action))
                .filter(|()| !lacks_comma);
        }
        outcome
    }

    fn action(&mut self, table: &Subject, mut sql: Cursor) -> Option<()> {
        // In PostgreSQL, a column may be called `key` or `index`.
        let other_objects = match self.dialect {
            Dialect::MySql => "DROP|RENAME|ALTER CONSTRAINT|INDEX|KEY|PRIMARY|FOREIGN|CHECK",
            _ => "DROP|RENAME|ALTER CONSTRAINT",
        };
        if sql.starts_with(other_objects) {
            return Some(());
        }
        if sql.eat("ADD") {
            self.added(table, sql);
        } else if sql.eat("DROP") {
            self.note(ChangeKind::Dropped, column(table, &mut sql)?);
            sql.eat("CASCADE|RESTRICT");
            return sql.is_empty().then_some(());
        } else if sql.eat("SET SCHEMA") || sql.eat("RENAME TO|AS") {
            self.note(ChangeKind::Renamed, table.clone());
        } else if sql.eat("RENAME") {
            if self.dialect == Dialect::MySql && !sql.starts_with("COLUMN") {
                self.note(ChangeKind::Renamed, table.clone());
                return Some(());
            }
            self.note(ChangeKind::Renamed, column(table, &mut sql)?);
            sql.eat("TO").then(|| self.added(table, sql))?;
        } else if sql.eat("ALTER") {
            let column = column(table, &mut sql)?;
            if !(sql.eat("TYPE") || sql.eat("SET DATA TYPE")) {
                return sql.eat("SET|DROP|ADD|RESET|RESTART|OPTIONS").then_some(());
            }
            self.note(ChangeKind::Retyped, column);
        } else if sql.eat("MODIFY") {
            self.note(ChangeKind::Retyped, column(table, &mut sql)?);
        } else if sql.eat("CHANGE") {
            let old = column(table, &mut sql)?;
            let new = table.column(sql.identifier()?, old.is_optional);
            self.note(
                if old == new {
                    ChangeKind::Retyped
                } else {
                    ChangeKind::Renamed
                },
                old,
            );
            self.note(ChangeKind::Added, new);
        } else {
            let is_table_option = sql.skip(1).starts_with("=");
            return (is_table_option || sql.starts_with(HARMLESS_ACTIONS)).then_some(());
        }
        Some(())
    }

    /// SQL Server takes one action, and the next statement may follow it without a semicolon.
    fn sql_server_action(&mut self, table: &Subject, mut sql: Cursor) -> Option<()> {
        if sql.eat("ADD") {
            self.added(table, sql);
        } else if sql.eat("ALTER COLUMN") {
            let column = table.column(sql.identifier()?, false);
            if !sql.starts_with("ADD|DROP") {
                self.note(ChangeKind::Retyped, column);
            }
        } else if sql.eat("DROP") {
            self.sql_server_drops(table, sql)?;
        } else if !sql.starts_with(HARMLESS_ACTIONS) {
            return None;
        }
        Some(())
    }

    /// A name means a constraint, until the word `COLUMN` says otherwise.
    fn sql_server_drops(&mut self, table: &Subject, mut sql: Cursor) -> Option<()> {
        let mut is_column = false;
        let mut is_optional = false;
        loop {
            if sql.starts_with("COLUMN|CONSTRAINT") {
                is_column = sql.starts_with("COLUMN");
                sql = sql.skip(1);
                is_optional = sql.eat("IF EXISTS");
            }
            let name = sql.identifier()?;
            if is_column {
                self.note(ChangeKind::Dropped, table.column(name, is_optional));
            }
            if sql.eat("WITH (") {
                sql = sql.after(")")?;
            }
            if !sql.eat(",") {
                return Some(());
            }
        }
    }

    fn added(&mut self, table: &Subject, mut sql: Cursor) {
        sql.eat("COLUMN");
        sql.eat("IF NOT EXISTS");
        if !sql.starts_with("CONSTRAINT|PRIMARY|FOREIGN|UNIQUE|CHECK")
            && let Some(name) = sql.identifier()
        {
            self.note(ChangeKind::Added, table.column(name, false));
        }
    }
}

fn column(table: &Subject, sql: &mut Cursor) -> Option<Subject> {
    sql.eat("COLUMN");
    let is_optional = sql.eat("IF EXISTS");
    Some(table.column(sql.identifier()?, is_optional))
}

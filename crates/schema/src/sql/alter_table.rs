//! Reads the actions of `ALTER TABLE`.

use super::create::Element;
use super::cursor::Cursor;
use super::{NOT_UNDERSTOOD, Scanner};
use crate::step::{Action, ColumnEdit, Edit};
use crate::{ChangeKind, Dialect, Feed, Key, Subject};

/// An action that starts with one of these words leaves the table's name and its columns as they are.
const HARMLESS_ACTIONS: &str = "ALGORITHM|ATTACH|AUTO_INCREMENT|CHARACTER|CHARSET|CHECK|CLUSTER|COLLATE|COMMENT|\
    CONVERT|DEFAULT|DETACH|DISABLE|ENABLE|ENGINE|FORCE|INHERIT|LOCK|NO|NOCHECK|NOT|OF|OWNER|REBUILD|REPLICA|RESET|\
    ROW_FORMAT|SET|SWITCH|VALIDATE|WITH|WITHOUT";
/// Each feed, with the action that cuts it and the one that restores it.
const FEED_ACTIONS: [(Feed, &str, &str); 3] = [
    (Feed::Unlogged, "SET UNLOGGED", "SET LOGGED"),
    (
        Feed::ReplicaIdentity,
        "REPLICA IDENTITY NOTHING",
        "REPLICA IDENTITY",
    ),
    (
        Feed::ChangeTracking,
        "DISABLE CHANGE_TRACKING",
        "ENABLE CHANGE_TRACKING",
    ),
];

impl Scanner {
    pub(super) fn alter_table(&mut self, mut sql: Cursor) -> Option<()> {
        let if_exists = sql.eat("IF EXISTS");
        if self.dialect == Dialect::Postgres {
            sql.eat("ONLY");
        }
        let table = self.table(&mut sql)?;
        sql.eat("*");
        let is_view_definition = sql.starts_with("AS|(") || sql.starts_with("WITH SCHEMABINDING");
        let outcome = if is_view_definition {
            self.report(ChangeKind::Replaced, table.clone());
            Some(())
        } else if self.dialect == Dialect::SqlServer {
            self.sql_server_action(&table, sql)
        } else {
            self.actions(&table, sql, if_exists)
        };
        if outcome.is_none() {
            self.report(ChangeKind::Unclear(NOT_UNDERSTOOD), table);
        }
        Some(())
    }

    fn actions(&mut self, table: &Subject, sql: Cursor, if_exists: bool) -> Option<()> {
        if sql.starts_with("TRUNCATE PARTITION") {
            self.step(Action::Cut(Feed::Truncate, Some(table.clone())));
        }
        // These come last, and have lists of their own.
        let is_list = |action: &Cursor| {
            self.dialect == Dialect::MySql
                && (action.starts_with("ORDER|PARTITION BY")
                    || action.skip(1).starts_with("PARTITION"))
        };
        let mut actions: Vec<Cursor> = sql.items().take_while(|action| !is_list(action)).collect();
        // Both engines drop first, and every action means the table by its old name.
        actions.sort_by_key(|action| (!action.starts_with("DROP"), renames_table(*action)));
        // MySQL renames all columns at once, so `CHANGE a b, CHANGE b a` is a swap and no round trip.
        let mut new_names = Vec::new();
        let is_swap = actions
            .iter()
            .filter_map(|action| renamed_column(*action))
            .any(|(old, new)| {
                let is_taken = new_names.contains(&old);
                new_names.push(new);
                is_taken
            });
        let outer = (self.accepted.clone(), self.is_conditional);
        self.is_conditional |= is_swap;
        let mut outcome = Some(());
        for action in actions {
            self.move_to(action);
            let lacks_comma = action.skip(1).after("DROP|RENAME COLUMN").is_some();
            outcome = outcome
                .and(self.action(table, action, if_exists))
                .filter(|()| !lacks_comma);
            self.accepted.clone_from(&outer.0);
        }
        self.is_conditional = outer.1;
        outcome
    }

    fn action(&mut self, table: &Subject, mut sql: Cursor, if_exists: bool) -> Option<()> {
        let is_mysql = self.dialect == Dialect::MySql;
        if sql.eat("DROP CONSTRAINT") || (is_mysql && sql.eat("DROP INDEX|KEY")) {
            sql.eat("IF EXISTS");
            let unknown = Edit::SetKey {
                key: Key::Unknown,
                constraint: None,
            };
            self.edit(
                table,
                sql.identifier().map_or(unknown, Edit::DropConstraint),
            );
        } else if sql.eat("DROP PRIMARY KEY") {
            self.edit(
                table,
                Edit::SetKey {
                    key: Key::NONE,
                    constraint: None,
                },
            );
        } else if sql.starts_with("RENAME|ALTER CONSTRAINT")
            // In PostgreSQL, a column may be called `key` or `index`.
            || (is_mysql && sql.starts_with("DROP|RENAME|ALTER INDEX|KEY|FOREIGN|CHECK"))
        {
            return Some(());
        } else if sql.eat("ADD") {
            self.add(table, sql)?;
        } else if sql.eat("DROP") {
            let (name, if_exists) = column(&mut sql)?;
            self.edit(table, Edit::Column(name, ColumnEdit::Drop { if_exists }));
            sql.eat("CASCADE|RESTRICT");
            return sql.is_empty().then_some(());
        } else if renames_table(sql) {
            let to = self.new_name(table, sql)?;
            self.edit(table, Edit::Rename { to, if_exists });
        } else if sql.eat("RENAME") {
            let (name, if_exists) = column(&mut sql)?;
            let to = sql.eat("TO").then(|| sql.identifier())??;
            self.edit(
                table,
                Edit::Column(name, ColumnEdit::Rename { to, if_exists }),
            );
        } else if sql.eat("ALTER") {
            let (name, if_exists) = column(&mut sql)?;
            if !(sql.eat("TYPE") || sql.eat("SET DATA TYPE")) {
                return sql.eat("SET|DROP|ADD|RESET|RESTART|OPTIONS").then_some(());
            }
            self.edit(
                table,
                Edit::Column(
                    name,
                    ColumnEdit::Retype {
                        to: self.column_type(sql),
                        if_exists,
                    },
                ),
            );
        } else if sql.starts_with("MODIFY|CHANGE") {
            self.redefine_column(table, sql)?;
        } else {
            return self.other_action(table, sql);
        }
        Some(())
    }

    fn other_action(&mut self, table: &Subject, sql: Cursor) -> Option<()> {
        for (feed, cuts, restores) in FEED_ACTIONS {
            if sql.starts_with(cuts) {
                self.step(Action::Cut(feed, Some(table.clone())));
            } else if sql.starts_with(restores) {
                self.step(Action::Supply(feed, Some(table.clone())));
            }
        }
        // This turns every text column into a binary one.
        let retypes_all = sql.starts_with("CONVERT") && sql.after("SET|CHARSET binary").is_some();
        let is_table_option = sql.skip(1).starts_with("=");
        ((is_table_option || sql.starts_with(HARMLESS_ACTIONS)) && !retypes_all).then_some(())
    }

    fn new_name(&self, table: &Subject, mut sql: Cursor) -> Option<Subject> {
        if sql.eat("SET SCHEMA") {
            return Some(Subject {
                schemas: vec![sql.identifier()?],
                ..table.clone()
            });
        }
        sql.eat("RENAME");
        sql.eat("TO|AS");
        match self.dialect {
            Dialect::MySql => self.table(&mut sql),
            _ => Some(Subject {
                table: Some(sql.identifier()?),
                ..table.clone()
            }),
        }
    }

    fn redefine_column(&mut self, table: &Subject, mut sql: Cursor) -> Option<()> {
        let has_two_names = sql.starts_with("CHANGE");
        sql = sql.skip(1);
        sql.eat("COLUMN");
        let if_exists = sql.eat("IF EXISTS");
        let old = if has_two_names {
            sql.identifier()?
        } else {
            sql.take(1).identifier()?
        };
        let Element { column, key, .. } = self.column_element(sql)?;
        let new = column?;
        self.edit(
            table,
            Edit::Column(
                old.clone(),
                ColumnEdit::Retype {
                    to: new.column_type,
                    if_exists,
                },
            ),
        );
        if old != new.name {
            self.edit(
                table,
                Edit::Column(
                    old,
                    ColumnEdit::Rename {
                        to: new.name,
                        if_exists,
                    },
                ),
            );
        }
        if let Some(key) = key {
            self.edit(
                table,
                Edit::SetKey {
                    key,
                    constraint: None,
                },
            );
        }
        Some(())
    }

    fn add(&mut self, table: &Subject, mut sql: Cursor) -> Option<()> {
        sql.eat("COLUMN");
        sql.eat("IF NOT EXISTS");
        for item in sql.brackets().unwrap_or(sql).items() {
            let Element {
                column,
                key,
                constraint,
            } = self.element(item)?;
            if let Some(column) = column {
                self.edit(
                    table,
                    Edit::Column(column.name.clone(), ColumnEdit::Add(column.column_type)),
                );
                if let Some(value) = item.split_at("AS").1.skip(1).brackets() {
                    self.copy_column(table, column.name, value);
                }
            }
            match (key, constraint) {
                (Some(key), constraint) => self.edit(table, Edit::SetKey { key, constraint }),
                (None, Some(constraint)) => self.edit(table, Edit::AddConstraint(constraint)),
                (None, None) => {}
            }
        }
        Some(())
    }

    /// SQL Server takes one action, and the next statement may follow it without a semicolon.
    fn sql_server_action(&mut self, table: &Subject, mut sql: Cursor) -> Option<()> {
        sql.eat("WITH CHECK|NOCHECK");
        if sql.eat("ADD") {
            self.add(table, sql.rest_of_statement().split_at("SELECT|SET").0)?;
        } else if sql.eat("ALTER COLUMN") {
            let name = sql.identifier()?;
            if !sql.starts_with("ADD|DROP") {
                let to = self.column_type(sql.rest_of_statement());
                self.edit(
                    table,
                    Edit::Column(
                        name,
                        ColumnEdit::Retype {
                            to,
                            if_exists: false,
                        },
                    ),
                );
            }
        } else if sql.eat("DROP") {
            self.sql_server_drops(table, sql)?;
        } else {
            self.other_action(table, sql)?;
        }
        Some(())
    }

    /// A name means a constraint, until the word `COLUMN` says otherwise.
    fn sql_server_drops(&mut self, table: &Subject, mut sql: Cursor) -> Option<()> {
        let mut is_column = false;
        let mut if_exists = false;
        loop {
            if sql.starts_with("COLUMN|CONSTRAINT") {
                is_column = sql.starts_with("COLUMN");
                sql = sql.skip(1);
                if_exists = sql.eat("IF EXISTS");
            }
            let name = sql.identifier()?;
            if is_column {
                self.edit(table, Edit::Column(name, ColumnEdit::Drop { if_exists }));
            } else {
                self.edit(table, Edit::DropConstraint(name));
            }
            if sql.eat("WITH (") {
                sql = sql.after(")")?;
            }
            if !sql.eat(",") {
                return Some(());
            }
        }
    }
}

fn renames_table(action: Cursor) -> bool {
    let is_short_form = action.dialect == Dialect::MySql
        && action.starts_with("RENAME")
        && !action.starts_with("RENAME COLUMN|INDEX|KEY");
    action.starts_with("SET SCHEMA") || action.starts_with("RENAME TO|AS") || is_short_form
}

/// Returns the old and the new name, in lower case.
fn renamed_column(mut action: Cursor) -> Option<(String, String)> {
    (action.eat("CHANGE") || action.eat("RENAME COLUMN")).then_some(())?;
    let (old, _) = column(&mut action)?;
    action.eat("TO");
    Some((old.to_lowercase(), action.identifier()?.to_lowercase()))
}

/// Returns the column's name, and whether the action is valid also where there is no such column.
fn column(sql: &mut Cursor) -> Option<(String, bool)> {
    sql.eat("COLUMN");
    let if_exists = sql.eat("IF EXISTS");
    Some((sql.identifier()?, if_exists))
}

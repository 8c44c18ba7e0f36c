//! Reads the statements that drop or rename a whole table, schema, type or function.

use super::Scanner;
use super::cursor::Cursor;
use crate::step::{Action, Edit};
use crate::{ChangeKind, Dialect, Key, Subject};

const UNNAMED: &str = "it may drop or move tables that it does not name; check those by name";
const CASCADE: &str = "CASCADE also drops the columns that depend on it; drop what depends on it by name, and leave \
    CASCADE out";
const LABEL: &str = "it renames an enum's label, and loaded rows keep the old one; check what filters on the label, \
    and accept the change";

impl Scanner {
    pub(super) fn definition_change(&mut self, mut sql: Cursor) -> Option<()> {
        let is_mysql = self.dialect == Dialect::MySql;
        if sql.eat("CREATE") {
            // A new object whose name is a placeholder harms nothing, but a dump must show all its tables.
            return self.create(sql).or((!self.is_dump).then_some(()));
        } else if sql.eat("ALTER TABLE|VIEW")
            || sql.eat("ALTER FOREIGN|MATERIALIZED|IGNORE|ONLINE TABLE|VIEW")
        {
            self.alter_table(sql)?;
        } else if sql.eat("DROP TABLE|TABLES|VIEW")
            || sql.eat("DROP FOREIGN|MATERIALIZED TABLE|VIEW")
        {
            self.drop_each(sql, |scanner, sql| {
                Some(Action::Table(scanner.table(sql)?, Edit::Drop))
            })?;
        } else if sql.eat("DROP SCHEMA") || (is_mysql && sql.eat("DROP DATABASE")) {
            self.drop_each(sql, |scanner, sql| {
                Some(Action::Report(
                    ChangeKind::Dropped,
                    Some(scanner.schema(sql)?),
                ))
            })?;
        } else if sql.eat("RENAME TABLE|TABLES") {
            let if_exists = sql.eat("IF EXISTS");
            for mut pair in sql.items() {
                let table = self.table(&mut pair)?;
                let to = self.table(&mut pair.after("TO")?)?;
                self.edit(&table, Edit::Rename { to, if_exists });
            }
        } else if sql.eat("ALTER SCHEMA") {
            self.alter_schema(sql)?;
        } else if sql.eat("ALTER TYPE") {
            self.alter_type(sql)?;
        } else if is_mysql && sql.eat("DROP INDEX") {
            if sql
                .identifier()
                .is_some_and(|name| name.eq_ignore_ascii_case("PRIMARY"))
                && sql.eat("ON")
            {
                let table = self.table(&mut sql)?;
                self.edit(
                    &table,
                    Edit::SetKey {
                        key: Key::NONE,
                        constraint: None,
                    },
                );
            }
        } else if (sql.starts_with("DROP DATABASE|OWNED") || renames_database(sql)) && !self.is_dump
        {
            self.unclear(UNNAMED);
        } else if sql.starts_with("DROP TYPE|DOMAIN|EXTENSION|COLLATION") && cascades(sql) {
            self.unclear(CASCADE);
        } else if sql.eat("DROP FUNCTION|ROUTINE") && cascades(sql) {
            sql.eat("IF EXISTS");
            for mut item in sql.items() {
                let name = item.short_name()?;
                // A trigger's function takes no argument, so one that has some is another function of that name.
                if !(self.trigger_functions.contains(&name)
                    && item.brackets().is_none_or(Cursor::is_empty))
                {
                    self.unclear(CASCADE);
                }
            }
        } else if sql.starts_with("DROP|RENAME COLUMN") {
            return None;
        }
        Some(())
    }

    /// Looks ahead, since a file usually drops a trigger's function and then defines it anew.
    pub(super) fn find_trigger_functions(&mut self, file: Cursor) {
        let name = |mut sql: Cursor| {
            let name = sql.eat("FUNCTION").then(|| sql.short_name())??;
            sql.starts_with("( ) RETURNS trigger|event_trigger")
                .then_some(name)
        };
        self.trigger_functions
            .extend(file.positions().filter_map(name));
    }

    fn drop_each(
        &mut self,
        mut sql: Cursor,
        action: fn(&Self, &mut Cursor) -> Option<Action>,
    ) -> Option<()> {
        sql.eat("IF EXISTS");
        loop {
            self.step(action(self, &mut sql)?);
            if !sql.eat(",") {
                sql.eat("CASCADE|RESTRICT");
                return (sql.is_empty() || self.dialect == Dialect::SqlServer).then_some(());
            }
        }
    }

    fn alter_schema(&mut self, mut sql: Cursor) -> Option<()> {
        let schema = self.schema(&mut sql)?;
        if sql.eat("RENAME") {
            sql.eat("TO");
            self.report(
                ChangeKind::Renamed {
                    to: self.schema(&mut sql)?,
                },
                schema,
            );
        } else if sql.eat("TRANSFER") && !sql.starts_with("TYPE|XML") {
            sql.eat("OBJECT ::");
            let table = self.table(&mut sql)?;
            let to = Subject {
                schemas: schema.schemas,
                ..table.clone()
            };
            self.edit(
                &table,
                Edit::Rename {
                    to,
                    if_exists: false,
                },
            );
        }
        Some(())
    }

    fn alter_type(&mut self, mut sql: Cursor) -> Option<()> {
        let name = sql.short_name();
        if sql.eat("RENAME TO") {
            if let Some(known) = name.and_then(|name| self.types.remove(&name)) {
                self.types.insert(sql.identifier()?, known);
            }
        } else if sql.after("RENAME VALUE").is_some() {
            self.unclear(LABEL);
        } else if cascades(sql) {
            self.unclear(CASCADE);
        }
        Some(())
    }
}

fn renames_database(sql: Cursor) -> bool {
    sql.starts_with("ALTER DATABASE")
        && (sql.skip(3).starts_with("RENAME") || sql.skip(3).starts_with("MODIFY NAME"))
}

fn cascades(sql: Cursor) -> bool {
    sql.dialect == Dialect::Postgres && sql.after("CASCADE").is_some()
}

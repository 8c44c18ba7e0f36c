//! Reads `CREATE` statements, and the definitions of columns and constraints.

use super::Scanner;
use super::cursor::Cursor;
use crate::definition::DefinedColumn;
use crate::step::{Action, Body, Edit};
use crate::{ChangeKind, ColumnType, Dialect, Feed, Key, Subject};

/// A column's type ends before one of these words.
const AFTER_TYPE: &str = "AFTER|AS|AUTO_INCREMENT|CHECK|COLLATE|COMMENT|COMPRESSION|CONSTRAINT|DEFAULT|ELSE|END|FIRST|\
    GENERATED|IDENTITY|INVISIBLE|KEY|NOT|NULL|ON|PRIMARY|REFERENCES|SELECT|SPARSE|STORAGE|UNIQUE|USING";

/// One item of `CREATE TABLE`'s list, or of `ADD`.
#[derive(Default)]
pub struct Element {
    pub column: Option<DefinedColumn>,
    pub key: Option<Key>,
    pub constraint: Option<String>,
}

impl Scanner {
    pub(super) fn create(&mut self, mut sql: Cursor) -> Option<()> {
        let replaces = sql.eat("OR REPLACE|ALTER");
        sql.eat("GLOBAL|LOCAL");
        let is_temporary = sql.eat("TEMP|TEMPORARY");
        let is_unlogged = sql.eat("UNLOGGED");
        sql.eat("FOREIGN|MATERIALIZED|RECURSIVE");
        if sql.starts_with("ALGORITHM|DEFINER|SQL") {
            sql = sql.skip(
                sql.take(24)
                    .positions()
                    .position(|position| position.starts_with("VIEW"))
                    .unwrap_or(0),
            );
        }
        let is_view = sql.starts_with("VIEW");
        if sql.eat("TABLE|VIEW") {
            let may_exist = sql.eat("IF NOT EXISTS") || is_temporary || is_view;
            let table = self.table(&mut sql)?;
            if is_temporary {
                self.session.temporary_tables.insert(table.clone());
            }
            // PostgreSQL lets a view keep its columns and gain more, and no other change.
            if replaces && self.dialect != Dialect::Postgres && !self.is_dump {
                self.report(ChangeKind::Replaced, table.clone());
            } else if replaces && self.is_dump {
                self.edit(&table, Edit::Drop);
            }
            if is_view {
                let body = Body::View(sql.rest_of_statement().text());
                self.edit(&table, Edit::Create { body, may_exist });
            } else {
                self.create_table(&table, sql, may_exist)?;
            }
            if is_unlogged {
                self.step(Action::Cut(Feed::Unlogged, Some(table)));
            }
        } else if sql.eat("TYPE") {
            let name = sql.short_name()?;
            if sql.eat("AS ENUM") {
                let labels = sql
                    .brackets()?
                    .items()
                    .filter_map(|mut label| label.string())
                    .collect();
                self.types
                    .insert(name.clone(), ColumnType::enumeration(&name, labels));
            }
        } else if sql.eat("DOMAIN") {
            let name = sql.short_name()?;
            sql.eat("AS");
            self.types.insert(name, self.column_type(sql));
        } else if self.dialect == Dialect::Postgres && sql.eat("UNIQUE INDEX") {
            sql.eat("CONCURRENTLY");
            sql.eat("IF NOT EXISTS");
            if let (Some(name), Key::Columns(columns)) = (sql.identifier(), key_columns(sql)) {
                self.unique_indexes.insert(name, columns);
            }
        }
        Some(())
    }

    fn create_table(&mut self, table: &Subject, mut sql: Cursor, may_exist: bool) -> Option<()> {
        let list = match sql.starts_with("LIKE") {
            true => Some(sql),
            false if sql.starts_with("( SELECT") => None,
            false => sql.brackets(),
        };
        let has_query = self.dialect != Dialect::SqlServer && sql.after("SELECT|TABLE").is_some();
        let body = match list {
            None if sql.eat("PARTITION OF") => Some(copy_of(self.table(&mut sql)?, None)),
            None if has_query => self
                .copied_table(sql)
                .map(|model| copy_of(model, Some(Key::NONE))),
            Some(list) if !has_query => self.listed_body(list, sql),
            _ => None,
        };
        let is_read = body.is_some();
        self.edit(
            table,
            Edit::Create {
                body: body.unwrap_or(Body::Unknown),
                may_exist,
            },
        );
        if has_query && sql.after("WITH NO DATA").is_none() {
            self.fill(table, sql);
        }
        is_read.then_some(())
    }

    /// Returns the table of `AS SELECT * FROM table`, whose columns are all copied and no others.
    fn copied_table(&self, mut query: Cursor) -> Option<Subject> {
        query.eat("AS");
        (query.eat("SELECT * FROM") || query.eat("TABLE")).then_some(())?;
        let table = self.table(&mut query)?;
        (query.is_empty() || query.starts_with("WHERE|WITH|ORDER|LIMIT")).then_some(table)
    }

    fn listed_body(&self, list: Cursor, mut options: Cursor) -> Option<Body> {
        let mut like = None;
        let mut key = Some(Key::NONE);
        let mut columns = Vec::new();
        if options.eat("INHERITS") {
            let mut parents = options.brackets()?;
            like = Some(self.table(&mut parents)?);
            parents.is_empty().then_some(())?;
        }
        for mut item in list.items().filter(|item| !item.is_empty()) {
            if item.eat("LIKE") {
                like.replace(self.table(&mut item)?)
                    .is_none()
                    .then_some(())?;
                let has_indexes = item.after("INCLUDING ALL|INDEXES").is_some()
                    && item.after("EXCLUDING INDEXES").is_none();
                key = key.filter(|_| !(has_indexes || self.dialect == Dialect::MySql));
            } else {
                let element = self.element(item)?;
                columns.extend(element.column);
                key = element.key.or(key);
            }
        }
        Some(Body::Columns { like, key, columns })
    }

    pub(super) fn element(&self, mut sql: Cursor) -> Option<Element> {
        const CONSTRAINTS: &str = "PRIMARY|FOREIGN|UNIQUE|CHECK";
        let mut element = Element::default();
        let is_named = sql.eat("CONSTRAINT");
        if is_named && !sql.starts_with(CONSTRAINTS) {
            element.constraint = sql.identifier();
        }
        // In PostgreSQL, a column may be called `key` or `index`.
        let is_other = match self.dialect {
            Dialect::Postgres => sql.starts_with("EXCLUDE USING|(") || sql.starts_with("NOT NULL"),
            Dialect::MySql => sql.starts_with("KEY|INDEX|FULLTEXT|SPATIAL|PARTITION"),
            Dialect::SqlServer => sql.starts_with("INDEX|DEFAULT") || sql.starts_with("PERIOD FOR"),
        };
        if sql.eat("PRIMARY KEY") {
            element.key = Some(match sql.eat("USING INDEX") {
                true => self
                    .unique_indexes
                    .get(&sql.identifier()?)
                    .cloned()
                    .map_or(Key::Unknown, Key::Columns),
                false => key_columns(sql),
            });
        } else if !(is_named || is_other || sql.starts_with(CONSTRAINTS)) {
            return self.column_element(sql);
        } else if sql.after("PRIMARY KEY").is_some() {
            // The constraint's name is a placeholder.
            element.key = Some(Key::Unknown);
        }
        Some(element)
    }

    pub(super) fn column_element(&self, mut sql: Cursor) -> Option<Element> {
        let line = self.line_offset + sql.line();
        let name = sql.identifier()?;
        let is_key = !sql.split_at("PRIMARY KEY").1.is_empty();
        Some(Element {
            key: is_key.then(|| Key::Columns(vec![name.clone()])),
            constraint: None,
            column: Some(DefinedColumn {
                name,
                column_type: self.column_type(sql),
                line,
            }),
        })
    }

    pub(super) fn column_type(&self, sql: Cursor) -> ColumnType {
        let (written, _) = sql.split_at(AFTER_TYPE);
        let mut rest = written;
        let Some(name) = rest.short_name() else {
            return ColumnType::new("", self.dialect);
        };
        if let Some(known) = self.types.get(&name).filter(|_| rest.is_empty()) {
            return known.clone();
        }
        if name.eq_ignore_ascii_case("enum")
            && let Some(labels) = rest.brackets()
        {
            return ColumnType::enumeration(
                &name,
                labels
                    .items()
                    .filter_map(|mut label| label.string())
                    .collect(),
            );
        }
        let space = if rest.starts_with("(") || rest.is_empty() {
            ""
        } else {
            " "
        };
        ColumnType::new(
            &format!("{name}{space}{}", rest.text()).replace(" [", "["),
            self.dialect,
        )
    }
}

fn copy_of(model: Subject, key: Option<Key>) -> Body {
    Body::Columns {
        like: Some(model),
        key,
        columns: Vec::new(),
    }
}

fn key_columns(sql: Cursor) -> Key {
    let list = sql.split_at("(").1.brackets();
    let columns = list.and_then(|list| list.items().map(|mut item| item.identifier()).collect());
    columns.map_or(Key::Unknown, Key::Columns)
}

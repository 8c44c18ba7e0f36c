//! Notes which tables and columns are filled from others. Only a filled copy makes up for what it replaces.

use super::Scanner;
use super::cursor::Cursor;
use crate::step::{Body, ColumnEdit, Edit};
use crate::{Dialect, Key, Subject};

/// Older migrations rename an enum's label, or retype a column, by updating one of these.
const CATALOGS: [&str; 4] = ["pg_attribute", "pg_class", "pg_enum", "pg_type"];
const EDITS_CATALOG: &str = "it edits PostgreSQL's catalog; check what it changes by name";

impl Scanner {
    /// A statement that cannot be followed fills nothing, which errs on the side of a finding.
    pub(super) fn row_command(&mut self, mut sql: Cursor) -> Option<()> {
        if sql.eat("INSERT|REPLACE") {
            sql.eat("IGNORE");
            sql.eat("INTO");
            let table = self.table(&mut sql)?;
            let sql = sql.rest_of_statement();
            if sql.split_at("VALUES|VALUE").1.is_empty() {
                self.fill(&table, sql);
            }
        } else if sql.eat("UPDATE") {
            sql.eat("ONLY|IGNORE");
            let table = self.table(&mut sql)?;
            if CATALOGS
                .iter()
                .any(|catalog| table.table.as_deref() == Some(catalog))
            {
                self.unclear(EDITS_CATALOG);
            }
            let (_, mut sql) = sql.rest_of_statement().split_at("SET");
            sql.eat("SET").then_some(())?;
            let (assignments, _) = sql.split_at("FROM|WHERE");
            let columns = assignments
                .items()
                .filter_map(|mut item| item.short_name())
                .collect();
            for mut item in assignments.items() {
                if let (Some(column), true) = (item.short_name(), item.eat("=")) {
                    self.copy_column(&table, column, item);
                }
            }
            let is_target = |position: &Cursor| position.skip(1).starts_with("=");
            let values = assignments
                .items()
                .flat_map(|item| item.positions().skip_while(|at| !is_target(at)).skip(1));
            let conditions = sql.split_at("FROM|WHERE").1.positions();
            let names = values
                .chain(conditions)
                .filter_map(|mut position| position.identifier())
                .collect();
            self.edit(&table, Edit::FillColumns { columns, names });
        } else if self.dialect == Dialect::SqlServer && sql.eat("SELECT * INTO") {
            let table = self.table(&mut sql)?;
            let model = sql.eat("FROM").then(|| self.table(&mut sql))??;
            let body = Body::Columns {
                like: Some(model.clone()),
                key: Some(Key::NONE),
                columns: Vec::new(),
            };
            self.edit(
                &table,
                Edit::Create {
                    body,
                    may_exist: false,
                },
            );
            self.edit(&table, Edit::Fill(vec![model.clone()]));
            if !table.table.as_ref()?.starts_with('#') {
                self.edit(&table, Edit::CopyOf(model));
            }
        }
        Some(())
    }

    pub(super) fn copy_column(&mut self, table: &Subject, column: String, mut value: Cursor) {
        if let Some(source) = value
            .short_name()
            .filter(|_| value.is_empty() || value.starts_with("::"))
        {
            self.edit(table, Edit::Column(column, ColumnEdit::CopyOf(source)));
        }
    }

    pub(super) fn fill(&mut self, table: &Subject, query: Cursor) {
        let source = |mut position: Cursor| {
            position
                .eat("FROM|JOIN|TABLE")
                .then(|| self.table(&mut position))?
        };
        let sources: Vec<Subject> = query.positions().filter_map(source).collect();
        let is_whole = query
            .after("SELECT * FROM")
            .is_some_and(|from| self.table(&mut { from }).as_ref() == sources.first())
            || query.starts_with("AS TABLE");
        if let Some(source) = sources
            .first()
            .filter(|_| is_whole && !self.session.temporary_tables.contains(table))
        {
            self.edit(table, Edit::CopyOf(source.clone()));
        }
        if !sources.is_empty() {
            self.edit(table, Edit::Fill(sources));
        }
    }
}

//! Reads a dump by following its statements, as a migration's are followed.

use std::collections::BTreeSet;

use super::{Content, Schema, Table, Unread};
use crate::net::NetEffect;
use crate::sql::Scanner;
use crate::step::Action;
use crate::{ChangeKind, Dialect, Error, SourceFile};

pub fn read(dialect: Dialect, file: SourceFile) -> Result<Schema, Error> {
    let mut schema = Schema::default();
    let mut net = NetEffect::new(dialect, None);
    for step in Scanner::new(dialect).dump(file)?.steps {
        match step.action {
            Action::Report(ChangeKind::Unclear(cause), _) => {
                schema.unread.push(Unread {
                    line: step.line,
                    cause,
                    text: None,
                });
            }
            _ => net.apply(0, step),
        }
    }
    for (name, line, definition, query) in net.created() {
        let content = match (definition, query) {
            (Some(definition), _) => Content::Columns(definition),
            (None, Some(query)) => Content::Query(query.to_owned()),
            (None, None) => Content::Unknown,
        };
        schema.tables.push(Table {
            name: name.clone(),
            line,
            content,
        });
    }
    // A dump is often made from a copy such as `shop_test`. Under that name, its tables would pass as not loaded.
    let schemas: BTreeSet<_> = schema
        .tables
        .iter()
        .map(|table| table.name.schemas.clone())
        .collect();
    for table in &mut schema.tables {
        table.name.database = None;
        if dialect == Dialect::MySql && schemas.len() == 1 {
            table.name.schemas.clear();
        }
    }
    schema.feeds = net.feeds;
    Ok(schema)
}

//! Compares two files that each describe a whole schema.

mod dump;
mod prisma;
mod rails;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};

use crate::net::{Address, Feeds, Names};
use crate::{
    Change, ChangeKind, Definition, Dialect, Error, Key, Reading, SourceFile, Subject, files,
};

const NO_SCHEMA: &str =
    "it defines no table, so it is no schema; give a schema.rb, a Prisma schema or a dump";
const NOT_UNDERSTOOD: &str =
    "the line is not understood; check what it changes by name, or compare two dumps";
const NO_COLUMNS: &str =
    "the file does not show the table's columns; check them by name, or compare two dumps";

#[derive(Default)]
struct Schema {
    tables: Vec<Table>,
    feeds: Feeds,
    unread: Vec<Unread>,
}

struct Table {
    name: Subject,
    line: u64,
    content: Content,
}

enum Content {
    Columns(Definition),
    /// A view has only its query.
    Query(String),
    Unknown,
}

struct Unread {
    line: u64,
    cause: &'static str,
    /// A statement that both files have changes nothing. One with no text may hide a change even so.
    text: Option<String>,
}

/// A change of the second file, with its line.
type Difference = (ChangeKind, Option<Subject>, u64);

/// Compares Rails's `schema.rb`, Prisma's schema, or dumps of `pg_dump` or `mysqldump`.
///
/// A change is placed in `after`. Only what cannot be read in `before` is placed there.
pub fn compare_schemas(
    dialect: Dialect,
    before: SourceFile,
    after: SourceFile,
) -> Result<Reading, Error> {
    let (old, new) = (read(dialect, before)?, read(dialect, after)?);
    let mut changes = Vec::new();
    let mut add = |file: SourceFile, (kind, subject, line): Difference| {
        changes.push(Change {
            file: file.name.to_owned(),
            line,
            kind,
            subject,
            accepted: None,
        });
    };
    for (file, own, other) in [(before, &old, &new), (after, &new, &old)] {
        let shared: BTreeSet<_> = other
            .unread
            .iter()
            .filter_map(|unread| unread.text.as_ref())
            .collect();
        for unread in own.unread.iter().filter(|unread| {
            !unread
                .text
                .as_ref()
                .is_some_and(|text| shared.contains(text))
        }) {
            add(file, (ChangeKind::Unclear(unread.cause), None, unread.line));
        }
    }
    if !(old.tables.is_empty() || new.tables.is_empty()) {
        let mut differences = differences(&Names::new(dialect, None), &old, &new);
        differences.sort_by_key(|(_, _, line)| *line);
        differences
            .into_iter()
            .for_each(|difference| add(after, difference));
    }
    let unclear_statements = changes
        .iter()
        .filter(|change| matches!(change.kind, ChangeKind::Unclear(_)))
        .count();
    Ok(Reading {
        statements: new.tables.len().max(unclear_statements),
        unclear_statements,
        changes,
    })
}

fn read(dialect: Dialect, file: SourceFile) -> Result<Schema, Error> {
    let text = file.text.replace("\r\n", "\n").replace('\r', "\n");
    let undecodable = |line| Error {
        file: file.name.to_owned(),
        line,
    };
    let mut schema = if rails::is_schema(&text) {
        rails::read(dialect, &text)
    } else if prisma::is_schema(&text) {
        prisma::read(dialect, &text)
    } else if files::other_language(file).is_none() {
        dump::read(dialect, file)?
    } else {
        Schema::default()
    };
    for table in &schema.tables {
        let columns = match &table.content {
            Content::Columns(definition) => definition.columns.as_slice(),
            _ => &[],
        };
        let mut names = columns
            .iter()
            .map(|column| (column.name.clone(), column.line))
            .chain([(table.name.to_string(), table.line)]);
        if let Some((_, line)) = names.find(|(name, _)| name.contains(char::REPLACEMENT_CHARACTER))
        {
            return Err(undecodable(line));
        }
    }
    if schema.tables.is_empty() {
        let line = schema.unread.first().map_or(1, |unread| unread.line);
        schema.unread = vec![Unread {
            line,
            cause: NO_SCHEMA,
            text: None,
        }];
    }
    Ok(schema)
}

fn differences(names: &Names, old: &Schema, new: &Schema) -> Vec<Difference> {
    let (old_tables, new_tables) = (old.by_address(names), new.by_address(names));
    let is_added = |table: &&Table| !old_tables.contains_key(&names.address(&table.name));
    let added: Vec<&Table> = new.tables.iter().filter(is_added).collect();
    let mut differences = Vec::new();
    for (address, table) in &old_tables {
        match new_tables.get(address) {
            Some(new) if new.name.table == table.name.table => {
                differences.extend(table_differences(table, new))
            }
            Some(new) => differences.push((
                ChangeKind::Renamed {
                    to: new.name.clone(),
                },
                Some(table.name.clone()),
                new.line,
            )),
            None => {
                differences.push((ChangeKind::Dropped, Some(table.name.clone()), 1));
                let alike = added.iter().find(|added| added.width() == table.width());
                if let Some(heir) = alike.or(added.first()) {
                    differences.push((
                        ChangeKind::Copied {
                            to: heir.name.clone(),
                        },
                        Some(table.name.clone()),
                        heir.line,
                    ));
                }
            }
        }
    }
    // A table's grants come and go with the table.
    let is_in_both = |subject: &Subject| {
        let address = names.address(subject);
        subject.table.is_none()
            || (old_tables.contains_key(&address) && new_tables.contains_key(&address))
    };
    for (kind, subject, line) in new.feeds.lost_since(&old.feeds) {
        if subject.as_ref().is_none_or(is_in_both) {
            let subject = subject.map(|subject| Subject {
                is_new: false,
                ..subject
            });
            differences.push((kind, subject, line.unwrap_or(1)));
        }
    }
    differences
}

fn table_differences(old: &Table, new: &Table) -> Vec<Difference> {
    let of_table = |kind| (kind, Some(old.name.clone()), new.line);
    let (before, after) = match (&old.content, &new.content) {
        (Content::Columns(before), Content::Columns(after)) => (before, after),
        (Content::Query(before), Content::Query(after)) if before == after => return Vec::new(),
        (Content::Unknown, _) | (_, Content::Unknown) => {
            return vec![of_table(ChangeKind::Unclear(NO_COLUMNS))];
        }
        _ => return vec![of_table(ChangeKind::Replaced)],
    };
    let columns: Vec<_> = before
        .columns
        .iter()
        .map(|column| (column.name.as_str(), Some(&column.column_type)))
        .collect();
    let changes = after.changes_from(&old.name, &columns).into_iter();
    let mut differences: Vec<_> = changes
        .map(|(kind, subject, line)| (kind, Some(subject), line.unwrap_or(new.line)))
        .collect();
    let is_same_key = match &before.key {
        Key::Columns(key) => {
            after
                .key
                .differs_from(&Vec::from_iter(key.iter().map(String::as_str)))
                == Some(false)
        }
        Key::Unknown => false,
    };
    if !is_same_key {
        differences.push(of_table(ChangeKind::KeyChanged {
            to: after.key.clone(),
        }));
    }
    differences
}

impl Schema {
    fn by_address(&self, names: &Names) -> BTreeMap<Address, &Table> {
        self.tables
            .iter()
            .map(|table| (names.address(&table.name), table))
            .collect()
    }

    fn not_understood(&mut self, line: u64, text: Option<String>) {
        self.unread.push(Unread {
            line,
            cause: NOT_UNDERSTOOD,
            text,
        });
    }
}

impl Table {
    fn width(&self) -> Option<usize> {
        match &self.content {
            Content::Columns(definition) => Some(definition.columns.len()),
            _ => None,
        }
    }
}

fn table_name(schema: Option<&str>, table: &str) -> Subject {
    Subject {
        schemas: Vec::from_iter(schema.map(str::to_owned)),
        table: Some(table.to_owned()),
        ..Subject::default()
    }
}

//! Follows one table's columns.

use std::collections::{BTreeMap, BTreeSet};

use super::{MAX_SOURCES, Mark, Report};
use crate::definition::DefinedColumn;
use crate::step::ColumnEdit;
use crate::{ChangeKind, ColumnType, Dialect, Key, Subject};

#[derive(Clone)]
pub struct Columns {
    dialect: Dialect,
    all: Vec<Column>,
    /// A name that its column has left holds `None`.
    holders: BTreeMap<String, Option<usize>>,
}

#[derive(Clone, Default)]
struct Column {
    /// A column that takes a name which another has left did not exist before, under any name.
    was: Option<String>,
    now: Option<String>,
    is_new: bool,
    is_optional: bool,
    added: Option<(ColumnType, Mark)>,
    /// `CREATE TABLE` lists the column.
    is_defined: bool,
    /// There are several only if the later ones are conditional.
    retypes: Vec<(ColumnType, Mark)>,
    /// The last drop or rename.
    moved: Option<Mark>,
    /// The former names of the columns that a new column is filled from.
    sources: BTreeSet<String>,
    copy_of: Option<(String, Mark)>,
}

impl Column {
    /// Only the type of a column that the steps make is known.
    fn new_type(&self) -> Option<&ColumnType> {
        let added = self.added.as_ref()?;
        Some(&self.retypes.last().unwrap_or(added).0)
    }
}

impl Columns {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            all: Vec::new(),
            holders: BTreeMap::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    fn holder(&self, name: &str) -> Option<usize> {
        *self.holders.get(&self.dialect.fold(name))?
    }

    fn insert(&mut self, name: &str, column: Column) -> usize {
        self.holders
            .insert(self.dialect.fold(name), Some(self.all.len()));
        self.all.push(Column {
            now: Some(name.to_owned()),
            ..column
        });
        self.all.len() - 1
    }

    fn find(&mut self, name: &str, is_optional: bool) -> usize {
        self.holder(name).unwrap_or_else(|| {
            let is_new = self.holders.contains_key(&self.dialect.fold(name));
            self.insert(
                name,
                Column {
                    was: Some(name.to_owned()),
                    is_new,
                    is_optional,
                    ..Column::default()
                },
            )
        })
    }

    fn add(&mut self, name: &str, column_type: ColumnType, mark: Mark, is_defined: bool) {
        if self.holder(name).is_none() {
            let is_unused = !self.holders.contains_key(&self.dialect.fold(name));
            let was = is_unused.then(|| name.to_owned());
            let added = Some((column_type, mark));
            self.insert(
                name,
                Column {
                    was,
                    is_new: true,
                    is_optional: true,
                    added,
                    is_defined,
                    ..Column::default()
                },
            );
        }
    }

    pub fn define(&mut self, column: DefinedColumn, mark: &Mark) {
        self.add(
            &column.name,
            column.column_type,
            Mark {
                line: column.line,
                ..mark.clone()
            },
            true,
        );
    }

    pub fn edit(&mut self, name: &str, edit: ColumnEdit, mark: Mark) {
        match edit {
            ColumnEdit::Add(column_type) => self.add(name, column_type, mark, false),
            ColumnEdit::CopyOf(source) => {
                if let Some(index) = self.holder(name) {
                    self.all[index].copy_of = Some((source, mark));
                }
            }
            ColumnEdit::Drop { if_exists } => self.leave(name, None, if_exists, mark),
            ColumnEdit::Rename { to, if_exists } => self.leave(name, Some(to), if_exists, mark),
            ColumnEdit::Retype { to, if_exists } => {
                let index = self.find(name, if_exists);
                let retypes = &mut self.all[index].retypes;
                if !mark.is_conditional {
                    retypes.clear();
                }
                retypes.push((to, mark));
            }
        }
    }

    fn leave(&mut self, name: &str, to: Option<String>, if_exists: bool, mark: Mark) {
        let index = self.find(name, if_exists);
        self.holders.insert(self.dialect.fold(name), None);
        if let Some(to) = &to {
            let holder = self.holders.entry(self.dialect.fold(to)).or_default();
            if !(mark.is_conditional || if_exists) {
                *holder = Some(index);
            }
        }
        let column = &mut self.all[index];
        (column.now, column.moved) = (to, Some(mark));
    }

    pub fn fill(&mut self, columns: &[String], names: &[String]) {
        let mut sources = BTreeSet::new();
        for name in names.iter().take(MAX_SOURCES) {
            match self.holder(name).map(|index| &self.all[index]) {
                Some(column) => {
                    sources.extend(column.was.iter().map(|was| self.dialect.fold(was)));
                    sources.extend(column.sources.iter().take(MAX_SOURCES).cloned());
                }
                None => sources.extend([self.dialect.fold(name)]),
            }
        }
        for name in columns {
            if let Some(column) = self.holder(name).map(|index| &mut self.all[index])
                && column.added.is_some()
            {
                column
                    .sources
                    .extend(sources.iter().take(MAX_SOURCES).cloned());
            }
        }
    }

    pub fn listed(&self) -> Vec<DefinedColumn> {
        let listed = |column: &Column| {
            Some(DefinedColumn {
                name: column.now.clone()?,
                column_type: column.new_type()?.clone(),
                line: column.added.as_ref()?.1.line,
            })
        };
        self.all.iter().filter_map(listed).collect()
    }

    /// In a copy that stands in for a table, even the columns that `CREATE TABLE` lists are additions.
    pub fn reports(
        &self,
        table: &dyn Fn(&Mark) -> Subject,
        has_new_key: bool,
        is_copy: bool,
    ) -> Vec<Report> {
        let old_names: BTreeSet<String> = self
            .all
            .iter()
            .filter(|column| !column.is_new)
            .filter_map(|column| Some(self.dialect.fold(column.was.as_ref()?)))
            .collect();
        let mut reports = Vec::new();
        let mut copies = BTreeMap::new();
        for column in &self.all {
            if let (Some((_, mark)), Some(now)) = (&column.added, &column.now)
                && !old_names.contains(&self.dialect.fold(now))
            {
                copies.extend(
                    column
                        .sources
                        .iter()
                        .map(|source| (source.as_str(), now.as_str())),
                );
                // A source that has left its name is reported with its drop or rename.
                if let Some((source, mark)) = &column.copy_of
                    && self.holders.get(&self.dialect.fold(source)) != Some(&None)
                {
                    let subject = Subject {
                        is_optional: true,
                        ..table(mark).column(source)
                    };
                    reports.push((
                        mark.clone(),
                        ChangeKind::Copied {
                            to: table(mark).column(now),
                        },
                        Some(subject),
                    ));
                }
                if is_copy || !column.is_defined {
                    reports.push((
                        mark.clone(),
                        ChangeKind::Added,
                        Some(table(mark).column(now)),
                    ));
                }
            }
        }
        for (index, column) in self.all.iter().enumerate() {
            let Some(was) = &column.was else { continue };
            let mut report = |mark: &Mark, kind| {
                let mut subject = table(mark).column(was);
                subject.is_optional = column.is_optional;
                subject.is_new |= column.is_new;
                reports.push((mark.clone(), kind, Some(subject)));
            };
            let heir = self.holder(was);
            let is_back = heir == Some(index) && column.now == column.was;
            let Some(mark) = column.moved.as_ref().filter(|_| !is_back) else {
                for (to, mark) in &column.retypes {
                    report(mark, ChangeKind::Retyped { to: to.clone() });
                }
                continue;
            };
            let folded = self.dialect.fold(was);
            let heir = heir.map(|heir| &self.all[heir]).filter(|heir| {
                heir.sources.contains(&folded)
                    && heir
                        .added
                        .as_ref()
                        .is_some_and(|(_, mark)| !mark.is_conditional)
            });
            match (heir.and_then(Column::new_type), &column.now) {
                (None, None) => report(mark, ChangeKind::Dropped),
                (None, Some(to)) => {
                    report(
                        mark,
                        ChangeKind::Renamed {
                            to: table(mark).column(to),
                        },
                    );
                    continue;
                }
                (Some(to), _) => {
                    report(mark, ChangeKind::Retyped { to: to.clone() });
                    // The key stays with the old column, or goes with it.
                    if !has_new_key {
                        report(mark, ChangeKind::KeyChanged { to: Key::NONE });
                    }
                }
            }
            if let Some(to) = column
                .now
                .as_deref()
                .or(copies.get(folded.as_str()).copied())
            {
                report(
                    mark,
                    ChangeKind::Copied {
                        to: table(mark).column(to),
                    },
                );
            }
            if let Some(now) = &column.now {
                reports.push((
                    mark.clone(),
                    ChangeKind::Added,
                    Some(table(mark).column(now)),
                ));
            }
        }
        reports
    }
}

//! Follows each table and column through the steps, so that only the difference between start and end is reported.
//!
//! The database's state is not known. A name is taken to exist at the start when a step first uses it.

mod columns;
mod feeds;
mod key;
mod outcome;

use std::collections::{BTreeMap, BTreeSet};

use columns::Columns;
pub use feeds::Feeds;
use key::KeyHistory;

use crate::step::{Action, Body, Edit, Step};
use crate::{ChangeKind, Dialect, Feed, Subject};

/// Past this many, sources are forgotten, and what their copy replaces counts as dropped.
const MAX_SOURCES: usize = 256;
const MAX_COPIED_COLUMNS: usize = 1_000_000;

pub struct NetEffect {
    pub names: Names,
    pub feeds: Feeds,
    tables: Vec<Table>,
    /// A name that its table has left, by a drop or a rename, holds `None`.
    holders: BTreeMap<Address, Option<usize>>,
    reports: Vec<Report>,
}

/// Two spellings of one table's name, or of one schema's, have the same address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    database: Option<String>,
    schema: String,
    table: Option<String>,
}

pub struct Names {
    dialect: Dialect,
    default_schema: String,
}

/// Where a step is written, and what its table was called before the files ran.
#[derive(Clone)]
pub struct Mark {
    file: usize,
    pub line: u64,
    accepted: Option<String>,
    is_conditional: bool,
    table: Subject,
}

type Report = (Mark, ChangeKind, Option<Subject>);

struct Table {
    /// A table that takes a name which another has left did not exist before, under any name.
    was: Option<Subject>,
    now: Option<Subject>,
    shape: Shape,
    created: Option<Mark>,
    must_be_new: bool,
    unlogged: Option<Mark>,
    /// The last drop or rename.
    moved: Option<Mark>,
    /// Only a table that surely has its name makes up for the one that had it.
    is_certain: bool,
    /// The tables whose rows are copied into this one, directly or through others.
    filled_from: BTreeSet<usize>,
    copy_of: Option<(usize, Mark)>,
    columns: Columns,
    key: KeyHistory,
}

#[derive(Clone, PartialEq)]
enum Shape {
    /// It began with the columns of this existing table, which may be itself.
    Like(usize),
    Listed,
    Unknown,
    View(String),
}

impl Names {
    pub fn new(dialect: Dialect, default_schema: Option<&str>) -> Self {
        let usual = match dialect {
            Dialect::Postgres => "public",
            Dialect::MySql => "",
            Dialect::SqlServer => "dbo",
        };
        Self {
            dialect,
            default_schema: default_schema.unwrap_or(usual).to_owned(),
        }
    }

    pub fn address(&self, subject: &Subject) -> Address {
        let fold = |name: &String| self.dialect.fold(name);
        let schema = subject.schemas.iter().find(|schema| *schema != "$user");
        Address {
            database: subject.database.as_ref().map(fold),
            schema: fold(schema.unwrap_or(&self.default_schema)),
            table: subject.table.as_ref().map(fold),
        }
    }
}

impl NetEffect {
    pub fn new(dialect: Dialect, default_schema: Option<&str>) -> Self {
        Self {
            names: Names::new(dialect, default_schema),
            feeds: Feeds::default(),
            tables: Vec::new(),
            holders: BTreeMap::new(),
            reports: Vec::new(),
        }
    }

    pub fn apply(&mut self, file: usize, step: Step) {
        let mark = Mark {
            file,
            line: step.line,
            accepted: step.accepted,
            is_conditional: step.is_conditional,
            table: Subject::default(),
        };
        match step.action {
            Action::Report(kind, subject) => {
                let subject = subject.map(|subject| self.former_name(subject));
                self.reports.push((mark, kind, subject));
            }
            Action::Cut(feed, subject) => {
                if let (Feed::Truncate, Some(table)) = (&feed, &subject) {
                    let index = self.find(table);
                    self.tables[index].filled_from.clear();
                }
                self.note_unlogged(&feed, subject.as_ref(), Some(&mark));
                let subject = subject.map(|subject| self.former_name(subject));
                self.feeds.cut(&self.names, feed, subject, mark);
            }
            Action::Supply(feed, subject) if !mark.is_conditional => {
                self.note_unlogged(&feed, subject.as_ref(), None);
                let subject = subject.map(|subject| self.former_name(subject));
                self.feeds.supply(&self.names, feed, subject);
            }
            Action::Supply(..) => {}
            Action::Table(table, Edit::Create { body, may_exist }) => {
                self.create(body, may_exist, Mark { table, ..mark });
            }
            Action::Table(table, edit) => {
                let index = self.find(&table);
                let mark = Mark {
                    table: self.former_name(table.clone()),
                    ..mark
                };
                self.edit(index, &table, edit, mark);
            }
        }
    }

    /// A copy is often unlogged while it is filled, and must not stay so when it stands in for its table.
    fn note_unlogged(&mut self, feed: &Feed, table: Option<&Subject>, mark: Option<&Mark>) {
        if let (Feed::Unlogged, Some(index)) = (feed, table.and_then(|table| self.holder(table))) {
            self.tables[index].unlogged = mark.cloned();
        }
    }

    fn holder(&self, name: &Subject) -> Option<usize> {
        *self.holders.get(&self.names.address(name))?
    }

    /// The statement's own spelling is kept where it can be, since a name without a schema concerns more tables.
    fn former_name(&self, name: Subject) -> Subject {
        let Some(table) = self.holder(&name).map(|index| &self.tables[index]) else {
            return name;
        };
        match &table.was {
            Some(was) if self.names.address(was) != self.names.address(&name) => was.clone(),
            Some(was) => Subject {
                is_new: was.is_new,
                ..name
            },
            None => Subject {
                is_new: true,
                ..name
            },
        }
    }

    fn find(&mut self, name: &Subject) -> usize {
        if let Some(index) = self.holder(name) {
            return index;
        }
        // Under a condition, a table may still have a name that it was to leave, or be the one that was to get it.
        let is_new = self.holders.contains_key(&self.names.address(name));
        let was = Subject {
            is_new,
            ..name.clone()
        };
        self.insert(name, Some(was), Shape::Like(self.tables.len()))
    }

    fn insert(&mut self, name: &Subject, was: Option<Subject>, shape: Shape) -> usize {
        let index = self.tables.len();
        self.holders.insert(self.names.address(name), Some(index));
        self.tables.push(Table {
            was,
            now: Some(name.clone()),
            shape,
            created: None,
            must_be_new: false,
            unlogged: None,
            copy_of: None,
            moved: None,
            is_certain: true,

            filled_from: BTreeSet::new(),
            columns: Columns::new(self.names.dialect),
            key: KeyHistory::default(),
        });
        index
    }

    fn create(&mut self, body: Body, may_exist: bool, mark: Mark) {
        let name = &mark.table;
        let must_be_new = !(may_exist || mark.is_conditional);
        if self.holder(name).is_some() {
            if must_be_new {
                self.reports
                    .push((mark.clone(), ChangeKind::Created, Some(name.clone())));
            }
            return;
        }
        let is_unused = !self.holders.contains_key(&self.names.address(name));
        let was = is_unused.then(|| Subject {
            is_new: true,
            ..name.clone()
        });
        let index = match body {
            Body::Unknown => self.insert(name, was, Shape::Unknown),
            Body::View(text) => self.insert(name, was, Shape::View(text)),
            Body::Columns { like, key, columns } => {
                let model = like.map(|model| self.find(&model));
                let index = self.insert(name, was, Shape::Listed);
                if let Some(model) = model {
                    self.copy_shape(model, index);
                }
                let table = &mut self.tables[index];
                if let Some(key) = key {
                    table.key.define(key, &mark);
                }
                for column in columns {
                    table.columns.define(column, &mark);
                }
                index
            }
        };
        let table = &mut self.tables[index];
        table.must_be_new = must_be_new;
        table.is_certain = !mark.is_conditional;
        table.created = Some(mark);
    }

    fn copy_shape(&mut self, model: usize, copy: usize) {
        let model = &self.tables[model];
        // Many copies of a wide table would take memory far beyond the file's size.
        let (shape, columns) = match &model.shape {
            Shape::Like(_) | Shape::Listed
                if model.columns.len() * self.tables.len() <= MAX_COPIED_COLUMNS =>
            {
                (model.shape.clone(), model.columns.clone())
            }
            _ => (Shape::Unknown, Columns::new(self.names.dialect)),
        };
        let key = model.key.clone();
        let copy = &mut self.tables[copy];
        (copy.shape, copy.columns, copy.key) = (shape, columns, key);
    }

    fn edit(&mut self, index: usize, name: &Subject, edit: Edit, mark: Mark) {
        let dialect = self.names.dialect;
        let table = &mut self.tables[index];
        match edit {
            Edit::Create { .. } => {}
            Edit::Drop => {
                self.holders.insert(self.names.address(name), None);
                (table.now, table.moved) = (None, Some(mark));
            }
            Edit::Rename { to, if_exists } => {
                self.holders.insert(self.names.address(name), None);
                let address = self.names.address(&to);
                if mark.is_conditional || (if_exists && table.created.is_none()) {
                    table.is_certain = false;
                    self.holders.entry(address).or_default();
                } else {
                    self.holders.insert(address, Some(index));
                }
                (table.now, table.moved) = (Some(to), Some(mark));
            }
            Edit::Fill(names) => {
                for name in names {
                    let source = self.find(&name);
                    let earlier = self.tables[source]
                        .filled_from
                        .iter()
                        .copied()
                        .take(MAX_SOURCES);
                    let sources: Vec<usize> = earlier.chain([source]).collect();
                    self.tables[index].filled_from.extend(sources);
                }
            }
            Edit::CopyOf(source) => {
                let source = self.find(&source);
                self.tables[index].copy_of = Some((source, mark));
            }
            Edit::Column(column, edit) => table.columns.edit(&column, edit, mark),
            Edit::FillColumns { columns, names } => table.columns.fill(&columns, &names),
            Edit::SetKey { key, constraint } => table.key.set(key, constraint, mark),
            Edit::AddConstraint(constraint) => table.key.add_other(&constraint),
            Edit::DropConstraint(constraint) => {
                let table_name = name.table.as_deref().unwrap_or_default();
                table
                    .key
                    .drop_constraint(dialect, table_name, &constraint, mark)
            }
        }
    }
}

//! Finds the connections that read a database, and a changed table among theirs, by the source's own rules for names.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fivetran_lineage_core::source::Family;
use fivetran_lineage_schema::{Change, ChangeKind, Dialect, Subject};

use super::Request;
use crate::{Connection, Gap, Graph, Part, Scope, SourceTable, TableStatus};

pub struct Sources<'g> {
    pub graph: &'g Graph,
    pub request: &'g Request,
    pub all: Vec<Source<'g>>,
    /// The request's schema, unless no connection knows it. A slip would otherwise hide every table.
    schema: Option<&'g str>,
}

pub struct Source<'g> {
    pub connection: &'g Connection,
    pub tables: Vec<&'g SourceTable>,
    by_lower_case_name: HashMap<String, Vec<&'g SourceTable>>,
    /// It is concerned only by the changes that name its database.
    is_of_other_database: bool,
    gaps: Vec<&'g Gap>,
}

pub fn dialect_of(connection: &Connection) -> Option<Dialect> {
    match Family::of(&connection.service)? {
        Family::Postgres => Some(Dialect::Postgres),
        Family::MySql => Some(Dialect::MySql),
        Family::SqlServer => Some(Dialect::SqlServer),
        _ => None,
    }
}

/// Returns the id of the request's connection, and those of the others that pass the test beside it.
pub fn candidates(
    graph: &Graph,
    request: &Request,
    test: impl Fn(&Connection, &Connection) -> bool,
) -> BTreeSet<String> {
    let chosen = graph.connection(&request.connection);
    let passes = |other: &&Connection| !request.only && chosen.is_some_and(|it| test(it, other));
    let others = graph.connections.iter().filter(passes);
    let ids = others.map(|other| &other.id).chain([&request.connection]);
    ids.cloned().collect()
}

pub fn is_same_engine(chosen: &Connection, other: &Connection) -> bool {
    match Family::of(&chosen.service) {
        None => false,
        Some(Family::OtherDatabase { .. }) => chosen.service == other.service,
        family => family == Family::of(&other.service),
    }
}

/// A MySQL connection reads all of its server's databases, as schemas, so only its tables can rule it out.
pub fn may_be_concerned(chosen: &Connection, other: &Connection, request: &Request) -> bool {
    let is_named = |subject: &Subject| is_same_name(&subject.database, &other.database);
    is_same_engine(chosen, other)
        && (dialect_of(chosen) == Some(Dialect::MySql)
            || may_share_database(chosen, other)
            || subjects(request).any(is_named))
}

/// Fivetran may hide a connection's settings from the API key.
fn may_share_database(chosen: &Connection, other: &Connection) -> bool {
    let is_hidden = chosen.database.is_none() || other.database.is_none();
    is_same_name(&chosen.database, &other.database) || (is_hidden && dialect_of(chosen).is_some())
}

fn is_same_name(one: &Option<String>, other: &Option<String>) -> bool {
    matches!((one, other), (Some(one), Some(other)) if is_like(one, other))
}

pub fn is_like(one: &str, other: &str) -> bool {
    let lower = |name| str::chars(name).flat_map(char::to_lowercase);
    lower(one).eq(lower(other))
}

fn subjects(request: &Request) -> impl Iterator<Item = &Subject> {
    (request.changes.iter()).filter_map(|change| change.subject.as_ref())
}

impl<'g> Sources<'g> {
    pub fn new(graph: &'g Graph, request: &'g Request) -> Self {
        let ids = candidates(graph, request, |chosen, other| {
            may_be_concerned(chosen, other, request)
        });
        let chosen = graph.connection(&request.connection);
        let connections = ids.iter().filter_map(|id| graph.connection(id));
        let all =
            Vec::from_iter(connections.filter_map(|it| Source::new(graph, request, chosen?, it)));
        let is_known = |schema: &&str| {
            let mut tables = all.iter().flat_map(|source| &source.tables);
            tables.any(|table| is_like(&table.key.schema, schema))
        };
        Self {
            graph,
            request,
            schema: request.schema.as_deref().filter(is_known),
            all,
        }
    }

    pub fn concerned_by(&self, change: &Change) -> impl Iterator<Item = &Source<'g>> {
        let named = change
            .subject
            .as_ref()
            .and_then(|it| it.database.as_deref());
        self.all.iter().filter(move |source| match named {
            Some(named) => {
                (source.connection.database.as_ref()).is_none_or(|own| is_like(own, named))
            }
            None => !source.is_of_other_database,
        })
    }

    /// Returns the tables that a change names, whether they are loaded or not.
    pub fn tables(
        &self,
        source: &Source<'g>,
        subject: Option<&Subject>,
        kind: &ChangeKind,
    ) -> Vec<&'g SourceTable> {
        let Some(subject) = subject else {
            return source.tables.clone();
        };
        let named = match &subject.table {
            Some(name) => {
                let alike = source.by_lower_case_name.get(&name.to_lowercase());
                let mut by_schema = BTreeMap::<_, Vec<_>>::new();
                for table in alike.into_iter().flatten() {
                    by_schema.entry(&table.key.schema).or_default().push(*table);
                }
                let pick = |tables: Vec<&'g SourceTable>| {
                    source.named(&tables, name, kind, |it| &it.key.table)
                };
                by_schema.into_values().flat_map(pick).collect()
            }
            None => source.tables.clone(),
        };
        let path = self.search_path(source, subject, kind);
        if path.is_empty() {
            return named;
        }
        let in_schema = |schema: &&str| match self.schema == Some(schema) {
            true => source.named(&named, schema, &ChangeKind::Named, |it| &it.key.schema),
            false => source.named(&named, schema, kind, |it| &it.key.schema),
        };
        let found = path.iter().map(in_schema).find(|tables| !tables.is_empty());
        found.unwrap_or_default()
    }

    /// The table is in the first of these schemas that has it. With none, the files may run in every schema.
    fn search_path<'s>(
        &'s self,
        source: &'s Source,
        subject: &'s Subject,
        kind: &ChangeKind,
    ) -> Vec<&'s str> {
        let default = match dialect_of(source.connection) {
            Some(Dialect::Postgres) => Some("public"),
            Some(Dialect::SqlServer) => Some("dbo"),
            _ => source.connection.database.as_deref(),
        };
        match (subject.schemas.as_slice(), self.schema) {
            ([], _) if *kind == ChangeKind::Created => Vec::from_iter(self.schema.or(default)),
            ([], None) => Vec::new(),
            ([], Some(given)) => [given].into_iter().chain(default).collect(),
            (named, _) => named.iter().map(String::as_str).collect(),
        }
    }

    /// Returns why the connection may load a table of this name that the graph lacks.
    pub fn hidden_by(&self, source: &Source<'g>, change: &Change) -> Vec<Gap> {
        let path = (change.subject.as_ref()).map(|it| self.search_path(source, it, &change.kind));
        let path = path.unwrap_or_default();
        let matters = |gap: &&Gap| match &gap.scope {
            Scope::SourceSchema(_, schema) => {
                path.is_empty() || path.iter().any(|named| is_like(named, schema))
            }
            _ => true,
        };
        source
            .gaps
            .iter()
            .copied()
            .filter(matters)
            .cloned()
            .collect()
    }
}

impl<'g> Source<'g> {
    fn new(
        graph: &'g Graph,
        request: &Request,
        chosen: &Connection,
        connection: &'g Connection,
    ) -> Option<Self> {
        let hides_tables = |gap: &&Gap| match &gap.scope {
            Scope::Connection(id) | Scope::SourceSchema(id, _) => *id == connection.id,
            Scope::Account => gap.part == Part::SourceTables,
            Scope::SourceTable(..) | Scope::Object(_) => false,
        };
        let gaps = Vec::from_iter(graph.gaps.iter().filter(hides_tables));
        let mut tables = Vec::from_iter(&connection.tables);
        let is_chosen = chosen.id == connection.id;
        let is_mysql = dialect_of(chosen) == Some(Dialect::MySql);
        if is_mysql && !is_chosen && !is_same_name(&chosen.database, &connection.database) {
            let databases = mysql_databases(chosen, request);
            let is_shared = |name: &String| databases.contains(&name.to_lowercase());
            tables.retain(|table| is_shared(&table.key.schema));
            let may_hide_some =
                !gaps.is_empty() && connection.database.as_ref().is_none_or(is_shared);
            if tables.is_empty() && !may_hide_some {
                return None;
            }
        }
        let mut by_lower_case_name = HashMap::<_, Vec<_>>::new();
        for table in &tables {
            let name = table.key.table.to_lowercase();
            by_lower_case_name.entry(name).or_default().push(*table);
        }
        Some(Self {
            connection,
            tables,
            by_lower_case_name,
            is_of_other_database: !(is_chosen
                || is_mysql
                || may_share_database(chosen, connection)),
            gaps,
        })
    }

    /// Whether case counts in MySQL and SQL Server is a setting of the server, so the safe guess is that it does not.
    pub fn named<'t, T>(
        &self,
        items: &[&'t T],
        name: &str,
        kind: &ChangeKind,
        name_of: fn(&T) -> &String,
    ) -> Vec<&'t T> {
        let items = items.iter().copied();
        let exact = Vec::from_iter(items.clone().filter(|item| name_of(item) == name));
        let is_strict =
            dialect_of(self.connection) == Some(Dialect::Postgres) && *kind != ChangeKind::Named;
        match is_strict || !exact.is_empty() {
            true => exact,
            false => items.filter(|item| is_like(name_of(item), name)).collect(),
        }
    }
}

/// Returns the databases that the files may run in, in lower case.
fn mysql_databases(chosen: &Connection, request: &Request) -> BTreeSet<String> {
    let loaded = (chosen.tables.iter()).filter(|table| table.status == TableStatus::Loaded);
    let names = (loaded.map(|table| &table.key.schema))
        .chain(&chosen.database)
        .chain(&request.schema)
        .chain(subjects(request).flat_map(|subject| &subject.schemas));
    let names = BTreeSet::from_iter(names);
    names.into_iter().map(|name| name.to_lowercase()).collect()
}

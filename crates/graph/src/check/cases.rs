//! Pairs each change with the tables that it concerns, in every connection, and says what decides each verdict.

use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_core::{Reason, SourceKey};
use fivetran_lineage_schema::{Change, ChangeKind, ColumnType, Subject};

use super::effects::{self, Place};
use super::exposure;
use super::sources::{Source, Sources};
use crate::{Connection, Gap, Listing, Node, ObjectId, SourceTable, TableStatus};

pub struct Case<'g> {
    pub change: Change,
    pub connection: Option<&'g Connection>,
    pub table: Option<&'g SourceTable>,
    pub test: Test,
    /// What Fivetran would begin to load in clear.
    pub exposure: Option<String>,
}

pub enum Test {
    /// Fivetran lists it, and does not load it.
    NotLoaded(String),
    /// Nothing changes in Snowflake, as long as what the graph says of Fivetran still holds.
    Harmless(String),
    Unknown(String, Vec<Gap>),
    /// It does harm if the node has a use. With a doubt, that harm is only possible.
    Uses {
        node: Node,
        effect: String,
        doubt: Option<String>,
    },
    /// It does harm if the column's type changes in kind and `at_stake` has a use.
    NewType {
        column: Node,
        to: ColumnType,
        at_stake: Node,
    },
    /// It does harm if a view selects `*` from the table.
    NewColumn(ObjectId),
}

impl Test {
    pub fn nodes(&self) -> Vec<Node> {
        match self {
            Self::NotLoaded(_) | Self::Harmless(_) | Self::Unknown(..) => Vec::new(),
            Self::Uses { node, .. } => vec![node.clone()],
            Self::NewType {
                column, at_stake, ..
            } => vec![column.clone(), at_stake.clone()],
            Self::NewColumn(table) => vec![Node::whole(table)],
        }
    }
}

pub fn all<'g>(sources: &Sources<'g>) -> Vec<Case<'g>> {
    let changes = sources.request.changes.iter();
    changes.flat_map(|change| of(sources, change)).collect()
}

/// Fivetran's call for columns has a quota, so it is made only for these tables, which are given by connection.
pub fn tables_whose_columns_matter(sources: &Sources) -> BTreeMap<String, BTreeSet<SourceKey>> {
    let mut wanted = BTreeMap::<_, BTreeSet<_>>::new();
    for change in &sources.request.changes {
        let subject = change.subject.as_ref();
        let named = match &change.kind {
            ChangeKind::Added | ChangeKind::Created | ChangeKind::Unclear(_) => continue,
            ChangeKind::Renamed { to } | ChangeKind::Copied { to } => vec![subject, Some(to)],
            ChangeKind::Replaced | ChangeKind::Redefined(_) | ChangeKind::KeyChanged { .. } => {
                vec![subject]
            }
            _ if subject.is_some_and(|it| it.column.is_some()) => vec![subject],
            _ => continue,
        };
        for source in sources.concerned_by(change) {
            let tables = (named.iter()).flat_map(|it| sources.tables(source, *it, &change.kind));
            let keys = wanted.entry(source.connection.id.clone()).or_default();
            keys.extend(tables.map(|table| table.key.clone()));
        }
    }
    wanted
}

fn of<'g>(sources: &Sources<'g>, change: &Change) -> Vec<Case<'g>> {
    let subject = change.subject.as_ref();
    if let (None, ChangeKind::Unclear(reason)) = (subject, &change.kind) {
        return vec![Case::new(
            change,
            None,
            Test::Unknown((*reason).into(), Vec::new()),
        )];
    }
    let mut cases = Vec::new();
    let mut is_listed = false;
    for source in sources.concerned_by(change) {
        let connection = source.connection;
        let mut tables = sources.tables(source, subject, &change.kind);
        is_listed |= !tables.is_empty();
        if let ChangeKind::FeedCut { feed, spared } = &change.kind {
            if effects::relies_on(connection, feed) == Some(false) {
                let reason = format!("{} does not rely on that", connection.name);
                cases.push(Case::new(change, Some(connection), Test::Harmless(reason)));
                continue;
            }
            let spared =
                (spared.iter()).flat_map(|it| sources.tables(source, Some(it), &change.kind));
            let spared = BTreeSet::from_iter(spared.map(|table| &table.key));
            tables.retain(|table| !spared.contains(&table.key));
        }
        for table in tables {
            cases.extend(on_table(sources, source, table, change));
        }
        let gaps = sources.hidden_by(source, change);
        // Only the list of tables tells a new table from a dump.
        let is_new = subject.is_some_and(|it| it.is_new) && change.kind != ChangeKind::Created;
        if !gaps.is_empty() && !is_new {
            let mut reason = format!("not all tables of {} could be read", connection.name);
            if connection.id != sources.request.connection {
                reason += "; if it reads another database, give --only";
            }
            cases.push(Case::new(
                change,
                Some(connection),
                Test::Unknown(reason, gaps),
            ));
        }
    }
    if !is_listed && cases.is_empty() {
        return Vec::from_iter(unlisted(sources, change).map(|test| Case::new(change, None, test)));
    }
    // That one connection or schema leaves a table out is worth saying only if they all do.
    let is_left_out = |case: &Case| case.table.is_none() && matches!(case.test, Test::NotLoaded(_));
    match cases.iter().all(is_left_out) {
        true => cases.truncate(1),
        false => cases.retain(|case| !is_left_out(case)),
    }
    cases
}

fn on_table<'g>(
    sources: &Sources<'g>,
    source: &Source<'g>,
    table: &'g SourceTable,
    change: &Change,
) -> Vec<Case<'g>> {
    let place = Place {
        sources,
        source,
        table,
    };
    let changes = match &change.kind {
        ChangeKind::Redefined(_)
            if table.landing().is_some() && table.listing == Listing::Complete =>
        {
            change.expand(&Vec::from_iter(
                table.columns.iter().map(|it| it.name.as_str()),
            ))
        }
        _ => vec![change.clone()],
    };
    let case = |change: Change| {
        let exposure = exposure::of(&place, &change);
        let test = match (place.test(&change), &exposure) {
            (Some(test), _) => test,
            (None, Some(_)) => Test::NotLoaded(String::new()),
            (None, None) => return None,
        };
        let is_left_out = exposure.is_none()
            && matches!(
                table.status,
                TableStatus::Deselected | TableStatus::DeletedAtSource
            );
        Some(Case {
            table: (!is_left_out).then_some(table),
            exposure,
            ..Case::new(&change, Some(source.connection), test)
        })
    };
    changes.into_iter().filter_map(case).collect()
}

/// No connection lists the table.
fn unlisted(sources: &Sources, change: &Change) -> Option<Test> {
    let subject = change.subject.clone().unwrap_or_default();
    let Subject { schemas, table, .. } = &subject;
    let is_deselected = |source: &Source| {
        let deselected = &source.connection.deselected_schemas;
        !schemas.is_empty() && schemas.iter().all(|schema| deselected.contains(schema))
    };
    Some(match (&change.kind, table) {
        (ChangeKind::Created | ChangeKind::Copied { .. }, _) => return None,
        _ if subject.is_new => return None,
        // The wrong connection would pass every change.
        _ if sources.all.iter().all(|source| source.tables.is_empty()) => Test::Unknown(
            "Fivetran lists no table of the connection yet; check that it is the right one".into(),
            Vec::new(),
        ),
        _ if sources.concerned_by(change).next().is_none() => {
            Test::Harmless("no connection that is checked reads that database".into())
        }
        _ if sources.all.iter().all(is_deselected) => {
            Test::NotLoaded(Reason::Disabled.advice().into())
        }
        (ChangeKind::Named, Some(table)) => {
            let tables = sources.all.iter().flat_map(|source| &source.tables);
            let known = Vec::from_iter(tables.map(|table| table.key.table.as_str()));
            not_listed(sources, "table", table, &known)
        }
        _ => Test::Harmless("Fivetran does not load it".into()),
    })
}

pub fn not_listed(sources: &Sources, noun: &str, name: &str, known: &[&str]) -> Test {
    let remedy = match (sources.request.closest)(name, known).filter(|closest| closest != name) {
        Some(closest) => format!("did you mean {closest:?}?"),
        None if sources.graph.is_from_snapshot => "check the name, or take a new snapshot".into(),
        None => "check the name against the connection's Schema tab".into(),
    };
    Test::Unknown(
        format!("Fivetran lists no such {noun}; {remedy}"),
        Vec::new(),
    )
}

impl<'g> Case<'g> {
    fn new(change: &Change, connection: Option<&'g Connection>, test: Test) -> Self {
        Self {
            change: change.clone(),
            connection,
            table: None,
            test,
            exposure: None,
        }
    }
}

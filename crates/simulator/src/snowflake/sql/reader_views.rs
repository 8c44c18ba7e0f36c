//! The statements on the views that `setup snowflake --reader` creates, and on the table of paid rows.
//!
//! The stand-in has no SQL engine. It knows each statement by the view that it reads, takes its period and its lists of
//! names from its text, and works the answer out from its own state. Only `live-check` shows that Snowflake agrees.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{Cursor, Outcome, Rows, SqlError, Statement, Token, history};
use crate::snowflake::{Node, ObjectName, State};

const SCHEMA: &str = "FIVETRAN_LINEAGE.READER";
const TABLE_CELLS: [&str; 3] = ["TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME"];
const DEFAULT_AGE_IN_DAYS: f64 = 400.0;

/// Returns `None` for any other statement.
pub(super) fn execute(state: &State, statement: &Statement) -> Option<Outcome> {
    let is_view = |name: &ObjectName| format!("{}.{}", name.database, name.schema) == SCHEMA;
    let mut read =
        all_after(statement, "FROM").filter_map(|mut it| ObjectName::from_parts(it.name().ok()?));
    let name = read.find(|name| is_view(name) || name.name == "INCREMENTAL_MAR")?;
    let is_readable = match is_view(&name) {
        true => state.usage.has_reader_views,
        false => state.is_visible(&state.roles[&statement.role], &name),
    };
    if statement.warehouse.is_none() {
        return Some(Err(SqlError::no_warehouse()));
    }
    Some(match name.name.as_str() {
        _ if !is_readable => Err(SqlError::unknown("Object", &[name.to_string()])),
        _ if all_after(statement, "LIMIT 0").next().is_some() => Ok(Rows::new(&["NOTHING"])),
        "ACCESS_HISTORY" => history::select(state, statement),
        "TABLES" => Ok(tables(state)),
        "COLUMNS" => Ok(columns(state, statement)),
        "VIEWS" => Ok(views(state, statement)),
        "OBJECT_DEPENDENCIES" => Ok(dependencies(state)),
        "GRANTS_TO_SHARES" => Ok(share_grants(state)),
        "GRANTS_TO_ROLES" => Ok(role_grants(state)),
        "INCREMENTAL_MAR" => paid_rows(state, statement),
        _ => Err(SqlError::unknown("Object", &[name.to_string()])),
    })
}

/// Returns a cursor after each place where `sql` stands.
fn all_after<'a>(statement: &'a Statement, sql: &str) -> impl Iterator<Item = Cursor<'a>> {
    let wanted = super::tokenize(sql).expect("a valid pattern");
    let tokens = &statement.tokens;
    (0..tokens.len()).filter_map(move |start| tokens[start..].strip_prefix(&wanted[..]).map(Cursor))
}

/// A statement on a history must be bounded by time.
pub(super) fn days_in(statement: &Statement) -> Outcome<f64> {
    let mut period = all_after(statement, ">= DATEADD(DAY, -").next();
    let period = period
        .as_mut()
        .ok_or_else(|| SqlError::syntax("the stand-in wants a period"))?;
    Ok(period.number()? as f64)
}

/// Returns the test that the statement's lists of names make.
fn name_filter(statement: &Statement) -> impl Fn(&ObjectName) -> bool {
    let lists = TABLE_CELLS.map(|cell| {
        let list = all_after(statement, &format!("{cell} IN (")).next()?;
        let tokens = list
            .0
            .iter()
            .take_while(|token| **token != Token::Symbol(')'));
        let texts = tokens.filter_map(|token| Cursor(std::slice::from_ref(token)).text().ok());
        Some(BTreeSet::from_iter(texts))
    });
    move |name| {
        (lists.iter().zip(parts(name)))
            .all(|(list, part)| list.as_ref().is_none_or(|it| it.contains(part)))
    }
}

fn parts(name: &ObjectName) -> [&str; 3] {
    [&name.database, &name.schema, &name.name]
}

fn by_table(more: &[&str]) -> Rows {
    Rows::new(&[&TABLE_CELLS, more].concat())
}

fn tables(state: &State) -> Rows {
    let header = by_table(&["LIVE_TYPE", "CREATED_AT:fixed", "IS_SYNCED:fixed"]);
    state.tables.iter().fold(header, |rows, (name, table)| {
        let age = state.usage.ages_in_days.get(name);
        let created = state
            .usage
            .seconds_ago(age.copied().unwrap_or(DEFAULT_AGE_IN_DAYS))
            .to_string();
        let kind = if table.is_view { "VIEW" } else { "BASE TABLE" };
        let is_synced =
            (table.columns.iter()).any(|(it, _)| it.eq_ignore_ascii_case("_fivetran_synced"));
        let is_synced = if is_synced { "1" } else { "0" };
        rows.row(&[&parts(name)[..], &[kind, &created, is_synced]].concat())
    })
}

fn columns(state: &State, statement: &Statement) -> Rows {
    let is_wanted = name_filter(statement);
    let tables =
        (state.tables.iter()).filter(|(name, table)| is_wanted(name) && !table.columns.is_empty());
    tables.fold(by_table(&["TYPED_COLUMNS"]), |rows, (name, table)| {
        let typed = table
            .columns
            .iter()
            .map(|(name, kind)| match kind.split('(').next() {
                Some("VARCHAR") => (name, "TEXT"),
                Some("NUMBER") | None => (name, kind.as_str()),
                Some(word) => (name, word),
            });
        let typed = json!(Vec::from_iter(typed)).to_string();
        rows.row(&[&parts(name)[..], &[&typed]].concat())
    })
}

fn views(state: &State, statement: &Statement) -> Rows {
    let is_wanted = name_filter(statement);
    let texts = state
        .view_texts()
        .into_iter()
        .filter(|(name, _)| is_wanted(name));
    texts.fold(by_table(&["VIEW_DEFINITION"]), |rows, (name, text)| {
        rows.row(&[&parts(&name)[..], &[&text]].concat())
    })
}

fn domain(state: &State, name: &ObjectName) -> &'static str {
    if state.is_view(name) { "VIEW" } else { "TABLE" }
}

fn dependencies(state: &State) -> Rows {
    let cells = ["DATABASE", "SCHEMA", "OBJECT_NAME", "OBJECT_DOMAIN"];
    let header =
        ["REFERENCED", "REFERENCING"].map(|side| cells.map(|cell| format!("{side}_{cell}")));
    let mut rows = Rows::new(&Vec::from_iter(header.iter().flatten().map(String::as_str)));
    for edge in state.native_edges() {
        if let (Node::Table(source), Node::Table(view)) = (&edge.source, &edge.target)
            && state.is_view(view)
        {
            rows = rows.row(
                &[
                    &parts(source)[..],
                    &[domain(state, source)],
                    &parts(view),
                    &["VIEW"],
                ]
                .concat(),
            );
        }
    }
    rows
}

fn share_grants(state: &State) -> Rows {
    let header = [
        "SHARE_NAME",
        "PRIVILEGE",
        "GRANTED_ON",
        "OBJECT_DATABASE",
        "OBJECT_SCHEMA",
        "OBJECT_NAME",
    ];
    (state.usage.shares.iter()).fold(
        Rows::new(&header),
        |rows, (share, object, role)| match role {
            Some(role) => rows.row(&[share, "USAGE", "DATABASE_ROLE", &object.database, "", role]),
            None => rows.row(
                &[
                    &[share.as_str(), "SELECT", domain(state, object)][..],
                    &parts(object),
                ]
                .concat(),
            ),
        },
    )
}

fn role_grants(state: &State) -> Rows {
    let header = Rows::new(&["TABLE_CATALOG", "TABLE_SCHEMA", "NAME", "GRANTEE_NAME"]);
    (state.usage.shares.iter()).fold(header, |rows, (_, object, role)| match role {
        Some(role) => rows.row(&[&parts(object)[..], &[role]].concat()),
        None => rows,
    })
}

fn paid_rows(state: &State, statement: &Statement) -> Outcome {
    let days = days_in(statement)?;
    let mut sums = BTreeMap::<[&str; 4], u64>::new();
    for bill in state
        .usage
        .bills
        .iter()
        .filter(|bill| bill.days_ago <= days)
    {
        let table = [&*bill.group, &bill.connection, &bill.schema, &bill.table];
        *sums.entry(table).or_default() += if bill.is_paid { bill.rows } else { 0 };
    }
    let header = [
        "DESTINATION_ID",
        "CONNECTION_NAME",
        "SCHEMA_NAME",
        "TABLE_NAME",
        "PAID_ROWS:fixed",
    ];
    Ok(
        (sums.into_iter()).fold(Rows::new(&header), |rows, (table, sum)| {
            rows.row(&[&table[..], &[&sum.to_string()]].concat())
        }),
    )
}

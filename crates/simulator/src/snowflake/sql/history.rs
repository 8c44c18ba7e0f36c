//! The three statements on `ACCESS_HISTORY`, which are told apart by a column of their results.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::reader_views::days_in;
use super::{Outcome, Rows, SqlError, Statement, Token};
use crate::snowflake::{Query, State};

const LAG_IN_DAYS: f64 = 3.0 / 24.0;

/// A query on one of its days.
struct Run<'a> {
    query: &'a Query,
    at: i64,
    is_load: bool,
}

#[derive(Default)]
struct Total {
    count: u64,
    times: BTreeSet<i64>,
}

pub(super) fn select(state: &State, statement: &Statement) -> Outcome {
    let days = days_in(statement)?;
    let runs = state.usage.queries.iter().flat_map(|query| {
        let user = Token::Text(query.user.to_uppercase());
        let is_load = statement.tokens.contains(&user);
        (0..query.days)
            .map(|day| query.days_ago + f64::from(day))
            .filter(|age| (LAG_IN_DAYS..=days).contains(age))
            .map(move |age| Run {
                query,
                at: state.usage.seconds_ago(age),
                is_load,
            })
    });
    let gives = |column: &str| statement.tokens.contains(&Token::Word(column.into()));
    if gives("ACTIVE_DAYS") {
        Ok(reads(runs))
    } else if gives("IS_LOAD") {
        Ok(writes(runs))
    } else if gives("COLUMN_PAIRS") {
        Ok(column_pairs(runs))
    } else {
        Err(SqlError::syntax(
            "the stand-in does not know this statement",
        ))
    }
}

fn reads<'a>(runs: impl Iterator<Item = Run<'a>>) -> Rows {
    let mut totals = BTreeMap::<Vec<Option<String>>, Total>::new();
    for Run { query, at, is_load } in runs {
        for (object, access) in &query.reads {
            let is_own_target = query.target.as_ref() == Some(object);
            if is_own_target || (is_load && query.target.is_none()) {
                continue;
            }
            let name = match query.is_cut_short {
                true => "TRUNCATED".into(),
                false => object.to_string(),
            };
            let group = vec![
                Some(name),
                Some(json!(access.columns).to_string()),
                Some(u8::from(access.is_direct).to_string()),
                query.target.as_ref().map(ToString::to_string),
                Some(query.user.clone()),
                Some(query.role.clone()),
                query.client.clone(),
            ];
            totals.entry(group).or_default().add(query, at);
        }
    }
    let groups = [
        "OBJECT_NAME",
        "COLUMN_NAMES",
        "IS_DIRECT:fixed",
        "WROTE",
        "USER_NAME",
        "ROLE_NAME",
        "CLIENT_NAME",
    ];
    summed(&groups, totals)
}

fn writes<'a>(runs: impl Iterator<Item = Run<'a>>) -> Rows {
    let mut totals = BTreeMap::<Vec<Option<String>>, Total>::new();
    for Run { query, at, is_load } in runs {
        if let Some(target) = &query.target {
            let group = vec![
                Some(target.to_string()),
                Some(u8::from(is_load).to_string()),
            ];
            totals.entry(group).or_default().add(query, at);
        }
    }
    summed(&["OBJECT_NAME", "IS_LOAD:fixed"], totals)
}

fn column_pairs<'a>(runs: impl Iterator<Item = Run<'a>>) -> Rows {
    let mut pairs = BTreeMap::<_, BTreeSet<_>>::new();
    for Run { query, .. } in runs {
        for ((source, from, to), target) in query.filled.iter().zip(query.target.iter().cycle()) {
            pairs
                .entry((source, target))
                .or_default()
                .insert((from, to));
        }
    }
    let header = Rows::new(&["SOURCE_NAME", "TARGET_NAME", "COLUMN_PAIRS"]);
    pairs
        .into_iter()
        .fold(header, |rows, ((source, target), pairs)| {
            rows.row(&[
                &source.to_string(),
                &target.to_string(),
                &json!(pairs).to_string(),
            ])
        })
}

impl Total {
    fn add(&mut self, query: &Query, at: i64) {
        self.count += query.times;
        self.times.insert(at);
    }
}

fn summed(groups: &[&str], totals: BTreeMap<Vec<Option<String>>, Total>) -> Rows {
    let sums = [
        "QUERIES:fixed",
        "ACTIVE_DAYS:fixed",
        "FIRST_AT:fixed",
        "LAST_AT:fixed",
    ];
    let mut rows = Rows::new(&[groups, &sums].concat());
    for (mut cells, Total { count, times }) in totals {
        let days = BTreeSet::from_iter(times.iter().map(|at| at / 86_400)).len();
        cells.extend([Some(count.to_string()), Some(days.to_string())]);
        cells.extend([times.first(), times.last()].map(|at| at.map(i64::to_string)));
        rows.rows.push(cells);
    }
    rows
}

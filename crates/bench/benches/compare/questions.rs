//! How many statements the questions send to Snowflake, for a company and for one ten times as large.
//!
//! Each connection loads ten tables. A mart is built from two of them, and a dashboard reads it. One connection is
//! broken. Counts do not vary, so nothing is repeated.

use bench::{Stage, database};
use serde_json::Value;
use simulator::fivetran::DATABASE;
use simulator::sample;
use simulator::snowflake::{Query, WAREHOUSE};

use crate::table::Row;
use crate::table::Target::Within;
use crate::table::Unit::Calls;

const TABLES: usize = 10;
const USED_TABLES: usize = 2;

pub fn rows(_repeats: usize) -> Vec<Row> {
    let (small, large) = (statements(80), statements(800));
    let questions = ["`stale`, one broken", "`stale MART`", "`unused`"];
    let mut rows = Vec::from_iter(questions.iter().enumerate().map(|(place, question)| {
        let measure = format!("Statements of {question}, 800 connections");
        let other = ("80 connections", small[place]);
        Row::beside(&measure, Calls, large[place], other, Within(1.0))
    }));
    rows.push(Row::under(
        "Statements of `unused`, 8,000 tables",
        Calls,
        large[2],
        13.0,
    ));
    rows
}

fn statements(connections: usize) -> [f64; 3] {
    let stage = company(connections);
    let ask = |question: &str, exit_code, list: &str, length: usize| {
        let line = format!("{question} --format json --snowflake-warehouse {WAREHOUSE}");
        let answer: Value = serde_json::from_str(&stage.answer(&line, exit_code)).expect("JSON");
        let found = answer.pointer(list).and_then(Value::as_array).map(Vec::len);
        assert_eq!(found, Some(length), "{question} is wrong about {list}");
        std::mem::take(&mut stage.snowflake.state().sql.executed).len() as f64
    };
    [
        ask("stale", 1, "/connections/0/used_tables", USED_TABLES),
        ask("stale MARTS.PUBLIC.SHOP_000", 1, "/tables", USED_TABLES),
        ask("unused", 0, "/tables", connections * (TABLES - USED_TABLES)),
    ]
}

fn company(connections: usize) -> Stage {
    let shop = |number| database(&format!("shop_{number:03}"), TABLES);
    let stage = Stage::new((0..connections).map(shop));
    stage
        .fivetran
        .state()
        .add(shop(0).broken("The password has expired"));
    let mut snowflake = stage.snowflake.state();
    for connection in (0..connections).map(shop) {
        sample::load(&mut snowflake, DATABASE, &connection);
        let mart = format!("MARTS.PUBLIC.{}", connection.name);
        snowflake.create_table(&mart, &["ID"]);
        for number in 0..USED_TABLES {
            let table = format!(
                "{DATABASE}.{}_public.customer_orders_{number:05}",
                connection.name
            );
            snowflake.add_native_edge(&table, &mart, &[]);
            snowflake.record(Query::insert(&mart, &table, &[]).by("DBT", "TRANSFORMER"));
        }
        snowflake.record(Query::select(&mart, &["ID"]).client("Tableau"));
    }
    drop(snowflake);
    stage
}

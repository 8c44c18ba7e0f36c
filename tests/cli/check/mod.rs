//! `check`. Most verdicts are asked for twice, of the vendors and of a snapshot, which must agree.

mod action;
mod connections;
mod files;
mod formats;
mod gaps;
mod verdicts;

use serde_json::{Value, json};
use simulator::fivetran::{Column, Connection, Table};
use simulator::sample::{self, ORDERS, POSTGRES_ID};
use simulator::snowflake::{Query, WAREHOUSE};

use crate::scenario::{Ran, Scenario};

const COUPONS: &str = "RAW.STORE_PUBLIC.COUPONS";

/// A view selects `orders.amount`, and only a dashboard reads `orders.status`. Nothing uses `orders.note` or `coupons`.
/// `orders.card` is blocked, and `users.email` is hashed.
fn company() -> Scenario {
    let company = Scenario::sample().with("SNOWFLAKE_WAREHOUSE", WAREHOUSE);
    let coupons = Table::new("coupons").key("id").columns(["code"]);
    let mut store = sample::postgres().table("public", coupons);
    let orders = &mut store.table_mut("public", "orders").columns;
    orders.extend([Column::new("note"), Column::new("card").disabled()]);
    for (setting, value) in [
        ("user", "fivetran"),
        ("update_method", "WAL_PGOUTPUT"),
        ("publication_name", "feed"),
        ("replication_slot", "slot"),
    ] {
        store.config[setting] = json!(value);
    }
    add_connection(&company, store);
    let dashboard = Query::select(ORDERS, &["status"]).by("PERSON", "REPORTER");
    record(&company, dashboard.client("Tableau").times(3));
    record(&company, Query::load(COUPONS));
    company
}

fn add_connection(company: &Scenario, connection: Connection) {
    sample::load(&mut company.snowflake.state(), "RAW", &connection);
    company.fivetran.state().add(connection);
}

fn change_store(company: &Scenario, change: impl FnOnce(&mut Connection)) {
    change(company.fivetran.state().connection_mut(POSTGRES_ID));
}

fn record(company: &Scenario, query: Query) {
    company.snowflake.state().record(query);
}

fn migrate(company: &Scenario, arguments: &str, sql: impl AsRef<[u8]>) -> Ran {
    company.file("up.sql", sql);
    company.run(&format!("check {arguments} --migration up.sql"))
}

/// Each migration must give these findings, as `VERDICT NAME` with commas between, and their exit code.
#[track_caller]
fn assert_findings(company: &Scenario, arguments: &str, cases: &[(&str, &str)]) {
    company.run("snapshot --output lineage.json");
    for (sql, expected) in cases {
        for source in ["", "--snapshot lineage.json"] {
            let ran = migrate(company, &format!("{arguments} {source} --format json"), sql);
            assert_eq!(findings(&ran), *expected, "{sql} {source}\n{}", ran.stdout);
            let has = |verdict| expected.split([' ', ',']).any(|word| word == verdict);
            ran.exits(match (has("used") || has("exposes"), has("unknown")) {
                (true, _) => 1,
                (false, true) => 3,
                (false, false) => 0,
            });
        }
    }
}

#[track_caller]
fn findings(ran: &Ran) -> String {
    let finding = |it: &Value| {
        let words = [&it["verdict"], &it["name"]].map(Value::as_str);
        Vec::from_iter(words.into_iter().flatten()).join(" ")
    };
    Vec::from_iter(
        ran.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(finding),
    )
    .join(", ")
}

use std::collections::BTreeSet;

use serde_json::json;
use simulator::company::{EMPTY_TABLES, InUse};
use simulator::fivetran::Table;
use simulator::sample::{self, CUSTOMER_REVENUE, ORDERS};
use simulator::snowflake::Query;
use simulator::snowflake::sql::SqlError;
use simulator::{Fault, Reply};

use super::{company, lines, sample, statements};
use crate::scenario::Scenario;

fn verdict_of_orders(scenario: &Scenario) -> String {
    let found = scenario.run("unused store --all --format json").json();
    let tables = lines(&found["tables"], &["target_table", "verdict"]);
    let verdict = tables.iter().find_map(|it| it.strip_prefix(ORDERS));
    verdict.unwrap().trim().into()
}

#[test]
fn the_companys_unused_tables_are_found_in_twelve_statements() {
    let (scenario, truth) = (company(), InUse::default());
    let found = scenario.run("unused --format json").exits(0).json();
    assert!(statements(&scenario).len() <= 12);

    let unread = truth.unread.iter().map(|it| format!("{it} unread"));
    let dead_ends = truth.dead_ends.iter().map(|it| format!("{it} dead_end"));
    let new = ["RAW.SHIPPING_PUBLIC.TRACKING_EVENTS new".to_owned()];
    let listed = lines(&found["tables"], &["target_table", "verdict"]);
    assert_eq!(
        BTreeSet::from_iter(listed),
        unread.chain(dead_ends).chain(new).collect()
    );
    // Two connections, of six tables and of one, have never synced.
    assert_eq!(found["never_loaded"], EMPTY_TABLES + 7);

    let bills = truth.snowflake.usage.bills.iter();
    let mut dearest = Vec::from_iter(
        bills
            .filter(|it| it.connection == "old_dw")
            .map(|it| it.rows),
    );
    dearest.sort_unstable_by(|a, b| b.cmp(a));
    let dearest = Vec::from_iter(dearest.iter().map(|rows| format!("old_dw {rows}")));
    assert_eq!(
        lines(&found["tables"], &["connection", "paid_rows"])[..6],
        dearest
    );

    let ran = scenario.run("unused search").exits(0).prints("dead_end");
    ran.prints("Schema tab").prints("can bill every row");
    let calls = scenario.fivetran.calls();
    assert!(calls.iter().all(|call| call.method == "GET"));
}

#[test]
fn a_table_is_used_only_if_its_data_gets_to_somebody() {
    let through_the_view = |target| {
        let build = Query::insert(target, CUSTOMER_REVENUE, &[("REVENUE", "TOTAL")]);
        build.reaching(ORDERS, &["AMOUNT"])
    };
    for (queries, verdict) in [
        (vec![Query::load(ORDERS)], "dead_end"),
        (
            vec![Query::select(ORDERS, &["ID"]).days_ago(91.0)],
            "dead_end",
        ),
        (vec![Query::select(ORDERS, &[])], "used"),
        (vec![through_the_view("A.B.MART")], "dead_end"),
        (
            vec![
                through_the_view("A.B.MART"),
                Query::select("A.B.MART", &["TOTAL"]),
            ],
            "used",
        ),
        (vec![through_the_view("A.B.RENAMED_SINCE")], "used"),
        (
            vec![Query::select("A.B.MART", &[]).without_objects()],
            "unknown",
        ),
    ] {
        let scenario = sample();
        scenario
            .snowflake
            .state()
            .create_table("A.B.MART", &["TOTAL"]);
        scenario
            .snowflake
            .state()
            .usage
            .queries
            .extend(queries.clone());
        assert_eq!(verdict_of_orders(&scenario), verdict, "{queries:?}");
    }
}

#[test]
fn with_a_gap_nothing_is_unused() {
    let upsets: [fn(&mut simulator::snowflake::State); 3] = [
        |it| it.usage.queries.clear(),
        |it| it.usage.has_reader_views = false,
        |it| {
            it.sql.set_hook(|_, statement| {
                let is_hit = statement.text.starts_with("SHOW STREAMS");
                is_hit.then(|| Err(SqlError::new("000603", "XX000", "internal error")))
            })
        },
    ];
    for upset in upsets {
        let scenario = sample();
        upset(&mut scenario.snowflake.state());
        let found = scenario.run("unused --format json").exits(3).json();
        assert_eq!(lines(&found["tables"], &["verdict"]), ["unknown"; 6]);
        let ran = scenario.run("unused").exits(3).prints("incomplete");
        assert!(!ran.stdout.contains("Schema tab"), "{}", ran.stdout);
    }
}

#[test]
fn names_stay_text_in_csv_and_markdown() {
    let scenario = sample();
    let mut store = sample::postgres().table("=1+1", Table::new("t").lands_as("a|`b"));
    store.schema_mut("=1+1").destination = "odd".into();
    sample::load(&mut scenario.snowflake.state(), "RAW", &store);
    scenario.fivetran.state().add(store);
    let csv = scenario.run("unused store --format csv").exits(0);
    csv.prints("store,'=1+1.t,\"RAW.ODD.\"\"A|`B\"\"\",unread,,\n");
    let markdown = scenario.run("unused store --format markdown").exits(0);
    markdown.prints("| `` RAW.ODD.\"A\\|`B\" `` | `unread` |");
}

#[test]
fn apps_that_could_not_be_read_are_a_gap_unless_the_account_has_no_call_for_them() {
    for (status, code, verdict) in [(500, 3, "unknown"), (404, 0, "dead_end")] {
        let scenario = sample();
        (scenario.snowflake)
            .set_fault(move |call| call.is("POST", ":get").then(|| Fault::status(status)));
        scenario
            .run("unused")
            .exits(code)
            .prints("apps and dashboards");
        assert_eq!(verdict_of_orders(&scenario), verdict);
    }
}

#[test]
fn an_empty_list_of_tables_is_a_gap() {
    let scenario = sample();
    scenario.snowflake.set_fault(|call| {
        let empty = json!({"resultSetMetaData": {"rowType": []}, "data": []});
        let is_hit = call.text().contains("LIVE_TYPE");
        is_hit.then(|| Fault::Reply(Reply::json(200, &empty)))
    });
    for question in ["unused", "stale"] {
        scenario.run(question).exits(3).prints("no table at all");
    }
}

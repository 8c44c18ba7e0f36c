use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use simulator::fivetran::{Connection, GROUP, Group};
use simulator::sample::{CUSTOMER_REVENUE, ORDERS, POSTGRES_ID, USERS};
use simulator::snowflake::sql::SqlError;
use simulator::snowflake::{ObjectName, WAREHOUSE};

use crate::scenario::Scenario;

const FEED: &str = "ANALYTICS.MARTS.FEED";

fn sample() -> Scenario {
    Scenario::sample().with("SNOWFLAKE_WAREHOUSE", WAREHOUSE)
}

fn with_stream_on(source: &str) -> Scenario {
    let scenario = sample();
    scenario.snowflake.state().create_stream(FEED, source);
    scenario
}

/// Each listed stream, with the kinds of its problems.
fn problems(report: &Value) -> Value {
    let kinds = |stream: &Value| {
        stream["problems"]
            .as_array()
            .unwrap()
            .iter()
            .map(|problem| problem["kind"].clone())
            .collect()
    };
    let entry = |stream: &Value| -> (String, Value) {
        (stream["stream"].as_str().unwrap().into(), kinds(stream))
    };
    report["streams"]
        .as_array()
        .unwrap()
        .iter()
        .map(entry)
        .collect()
}

#[test]
fn it_lists_streams_on_loaded_tables_and_on_views_over_them() {
    let scenario = with_stream_on(ORDERS).with("LINEAGE_RULES", "exclude.tables = ['orders']");
    {
        let mut snowflake = scenario.snowflake.state();
        snowflake.sql.shuffle_columns = Some(1);
        snowflake
            .create_stream("BI.S.REVENUE", CUSTOMER_REVENUE)
            .base_tables = vec![ObjectName::parse(USERS)];
        snowflake.create_table("BI.S.OWN", &["id"]);
        snowflake.create_stream("BI.S.NOT_OURS", "BI.S.OWN").stale = true;
    }
    scenario
        .run("streams check")
        .exits(0)
        .prints("standard  13d 23h    ok")
        .prints("2 streams checked");
    let report = scenario
        .run("streams check store --format json")
        .exits(0)
        .json();
    assert_eq!(problems(&report), json!({FEED: [], "BI.S.REVENUE": []}));
    let view = &report["streams"][1];
    assert_eq!(
        json!([view["source"], view["loaded_tables"]]),
        json!([CUSTOMER_REVENUE, [USERS]])
    );
    scenario
        .run("streams check depot")
        .exits(0)
        .prints("0 streams checked");
}

#[test]
fn a_destination_under_an_alias_of_the_account_counts_as_loaded() {
    let scenario =
        with_stream_on(ORDERS).with("LINEAGE_RULES", "account.aliases = ['ACME-FAILOVER']");
    scenario.fivetran.state().add_group(Group::snowflake(
        GROUP,
        "acme-failover.snowflakecomputing.com",
        "RAW",
    ));
    scenario.snowflake.state().recreate_table(ORDERS);
    let report = scenario.run("streams check --format json").exits(1).json();
    assert_eq!(problems(&report), json!({FEED: ["stale"]}));
}

#[test]
fn a_recreated_dropped_or_hidden_source_is_a_finding() {
    let check = |change: fn(&mut simulator::snowflake::State, &str)| {
        let scenario = with_stream_on(ORDERS);
        change(&mut scenario.snowflake.state(), ORDERS);
        problems(&scenario.run("streams check --format json").exits(1).json())[FEED].clone()
    };
    assert_eq!(
        check(|account, table| account.recreate_table(table)),
        json!(["stale"])
    );
    assert_eq!(
        check(|account, table| account.drop_table(table)),
        json!(["stale", "source_unknown"])
    );
    assert_eq!(
        check(|account, table| account.hide_table(table)),
        json!(["source_unknown"])
    );
}

#[test]
fn within_says_how_soon_is_too_soon() {
    let scenario = sample();
    scenario
        .snowflake
        .state()
        .create_stream(FEED, ORDERS)
        .stale_after = Some(SystemTime::now() + Duration::from_hours(47));
    scenario
        .run("streams check")
        .exits(1)
        .prints("1d 22h")
        .prints("stale soon: consume it before then");
    scenario.run("streams check --within 46h").exits(0);
    scenario
        .run("streams check --within soon")
        .exits(2)
        .complains("give a duration");
}

#[test]
fn append_only_is_a_finding_unless_it_is_meant() {
    let scenario = sample();
    scenario.snowflake.state().create_stream(FEED, ORDERS).mode = "APPEND_ONLY".into();
    scenario
        .run("streams check")
        .exits(1)
        .prints("it misses Fivetran's updates and deletes");
    scenario
        .run("streams check --append-only-ok analytics.marts.other")
        .exits(1);
    scenario
        .run("streams check --append-only-ok analytics.marts.feed")
        .exits(0);
}

#[test]
fn a_listing_that_is_cut_off_is_narrowed_or_called_incomplete() {
    let scenario = sample();
    let fill = |schema: &str, count: usize| {
        let mut snowflake = scenario.snowflake.state();
        (0..count).for_each(|n| {
            _ = snowflake.create_stream(&format!("\"ORDER\".{schema}.S{n}"), "BI.S.OWN")
        });
    };
    {
        let mut snowflake = scenario.snowflake.state();
        snowflake.sql.rows_per_partition = 10_000;
        snowflake.create_table("BI.S.OWN", &["id"]);
        snowflake.create_stream("\"ORDER\".Z.LAST", ORDERS);
    }
    fill("A", 9_999);
    fill("B", 1);
    let report = scenario.run("streams check --format json").exits(0).json();
    assert_eq!(
        json!([report["complete"], problems(&report)]),
        json!([true, {"ORDER.Z.LAST": []}])
    );

    fill("A", 10_000);
    scenario.snowflake.state().sql.set_hook(|_, statement| {
        statement
            .text
            .contains("DATABASE \"RAW\"")
            .then(|| Err(SqlError::new("003001", "42501", "not allowed")))
    });
    scenario
        .run("streams check")
        .exits(1)
        .prints(r#"incomplete: SHOW STREAMS IN SCHEMA "ORDER"."A" was cut off at 10000 rows"#)
        .prints(r#"incomplete: SHOW STREAMS IN DATABASE "RAW" failed"#)
        .prints("1 stream checked, and there may be more");
}

#[test]
fn tables_that_were_not_read_make_it_incomplete() {
    let scenario = with_stream_on(ORDERS);
    scenario
        .fivetran
        .state()
        .add(Connection::new("id_new", "hubspot", "unsynced"));
    scenario
        .run("streams check")
        .exits(0)
        .complains("unsynced (id_new): unsynced was not read");
    scenario
        .run("streams check unsynced")
        .exits(1)
        .prints("no schema config");
    scenario
        .run("streams check store nonesuch")
        .exits(1)
        .complains("nonesuch")
        .prints(FEED);

    scenario
        .fivetran
        .state()
        .connection_mut(POSTGRES_ID)
        .table_mut("public", "orders")
        .patch = Some(json!({"name_in_destination": null}));
    let ran = scenario
        .run("streams check --format json")
        .exits(1)
        .prints("public.orders was not read");
    assert_eq!(ran.json()["complete"], false);
}

#[test]
fn refused_credentials_are_a_failure_and_not_an_empty_list() {
    let ran = with_stream_on(ORDERS)
        .with("SNOWFLAKE_TOKEN", "expired")
        .run("streams check")
        .exits(1);
    assert_eq!(ran.complains("SNOWFLAKE_TOKEN").stdout, "");
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let scenario = sample();
    scenario
        .snowflake
        .state()
        .create_stream("BI.S.\"a\u{1b}[2J\nb\"", ORDERS)
        .stale = true;
    scenario
        .run("streams check")
        .exits(1)
        .prints("\n  BI.S.\"a\\u{1b}[2J\\nb\"\n");
}

#[test]
fn a_check_that_sees_no_stream_names_the_grant_that_may_be_missing() {
    let scenario = with_stream_on(ORDERS);
    assert!(
        !scenario
            .run("streams check")
            .exits(0)
            .stdout
            .contains("grant")
    );
    scenario.snowflake.state().hide_table(FEED);
    scenario
        .run("streams check")
        .exits(0)
        .prints("0 streams checked")
        .prints("grant the role SELECT on it");
}

#[test]
fn a_stream_that_only_lineage_shows_makes_it_incomplete() {
    let views = ["1", "2", "3", "4", "5", "6"].map(|depth| format!("BI.S.V{depth}"));
    for (source, is_on_loaded_table) in [(ORDERS, true), ("BI.S.V6", true), ("BI.S.COPY", false)] {
        let scenario = sample();
        {
            let mut snowflake = scenario.snowflake.state();
            let mut below = ORDERS;
            for view in &views {
                snowflake.create_view(view, &["id"]);
                snowflake.add_native_edge(below, view, &[]);
                below = view;
            }
            snowflake.create_table("BI.S.COPY", &["id"]);
            snowflake.add_native_edge(ORDERS, "BI.S.COPY", &[]);
            // The simulator's lineage shows only what is also a table.
            snowflake.create_table(FEED, &[]);
            snowflake.create_stream(FEED, source).base_tables = vec![ObjectName::parse(ORDERS)];
            snowflake.add_native_edge(source, FEED, &[]);
        }
        scenario.run("streams check").exits(0);
        scenario.snowflake.state().hide_table(FEED);
        let ran = scenario.run("streams check --format json");
        assert_eq!(ran.json()["complete"], !is_on_loaded_table, "{source}");
        if is_on_loaded_table {
            ran.exits(1)
                .prints("lineage shows")
                .prints("grant the role SELECT on it");
        }
    }
}

#[test]
fn it_is_incomplete_if_lineage_cannot_be_searched() {
    with_stream_on(ORDERS)
        .without(&["SNOWFLAKE_WAREHOUSE"])
        .run("streams check")
        .exits(1)
        .prints(FEED)
        .prints("give --snowflake-warehouse");

    let scenario = sample();
    scenario.snowflake.state().sql.set_hook(|_, statement| {
        let unknown = || Err(SqlError::new("002003", "02000", "does not exist"));
        statement.text.contains("GET_LINEAGE").then(unknown)
    });
    scenario
        .run("streams check")
        .exits(1)
        .prints("sees none of the loaded tables");
}

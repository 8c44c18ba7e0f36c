use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;
use simulator::Fault;
use simulator::fivetran::{Connection, Table};
use simulator::sample::{ORDERS, POSTGRES_ID};

use crate::scenario::{Ran, Scenario};

fn with_wide_connection(tables: usize) -> Scenario {
    let scenario = Scenario::sample().with_ledger();
    scenario.snowflake.state().every_table_exists = true;
    load_wide(&scenario, tables);
    scenario
}

fn load_wide(scenario: &Scenario, tables: usize) {
    let wide = Connection::postgres("wide_id", "wide", "db.example.com", "d");
    scenario
        .fivetran
        .state()
        .add(wide.tables("s", (0..tables).map(|n| format!("t{n:03}"))));
}

#[test]
fn it_backfills_every_connection_and_sends_again_only_when_forced() {
    let scenario = Scenario::sample().with_ledger();
    let first = scenario
        .run("sync")
        .exits(0)
        .prints("store (amber_thistle)   done     2");
    assert_eq!((scenario.graph().len(), first.stderr.as_str()), (6, ""));
    scenario.run("sync").exits(0);
    assert_eq!(scenario.snowflake.call_count(), 6);
    assert_eq!(
        scenario
            .run("sync store --force --format json")
            .exits(0)
            .json()["connections"][0]["sent"],
        2
    );
}

#[test]
fn a_failing_connection_does_not_stop_the_others_and_shows_in_status() {
    let scenario = Scenario::sample().with_ledger();
    scenario.fivetran.set_fault(|call| {
        call.is("GET", "/gentle_compass/schemas")
            .then_some(Fault::DropBefore)
    });
    scenario
        .run("sync")
        .exits(1)
        .prints("failed: cannot reach Fivetran");
    assert_eq!(scenario.graph().len(), 4);
    scenario
        .run("status")
        .exits(1)
        .prints("gentle_compass failed: cannot reach Fivetran");
    scenario.run("status store").exits(0);
}

#[test]
fn an_unresolved_table_is_a_finding_with_its_remedy() {
    let scenario = Scenario::sample().with_ledger();
    scenario.run("sync store").exits(0);
    scenario.snowflake.state().drop_table(ORDERS);
    scenario
        .run("sync store --force")
        .exits(1)
        .prints(ORDERS)
        .prints("future tables");
    let scenario = scenario.without(&["FIVETRAN_API_KEY", "SNOWFLAKE_TOKEN"]);
    let status = scenario.run("status --format json").exits(1).json();
    let row = &status["connections"][0];
    assert_eq!(
        json!([
            row["connection"],
            row["last_run"]["outcome"],
            row["edges"],
            row["unresolved"],
            row["held"]
        ]),
        json!([POSTGRES_ID, "done", 2, 1, 0])
    );
}

#[test]
fn a_held_removal_waits_until_it_is_confirmed() {
    let scenario = with_wide_connection(15);
    scenario.run("sync wide").exits(0);
    load_wide(&scenario, 2);
    scenario.run("plan wide").exits(0).prints("13 held");
    scenario
        .run("sync wide")
        .exits(1)
        .prints("--confirm-removals");
    assert_eq!(
        scenario.run("status --format json").exits(1).json()["connections"][0]["held"],
        13
    );
    assert_eq!(scenario.graph().len(), 15);
    scenario.run("sync wide --confirm-removals").exits(0);
    scenario.run("status").exits(0);
    assert_eq!(scenario.graph().len(), 2);
}

#[test]
fn ctrl_c_records_what_was_sent_and_frees_the_lease() {
    let scenario = with_wide_connection(200).with("CONCURRENCY", "2");
    let (posted, first_post) = mpsc::channel();
    scenario.snowflake.set_latency(Duration::from_millis(200));
    scenario
        .snowflake
        .set_observer(move |_, _| _ = posted.send(()));
    let child = scenario.spawn(&["sync", "wide"]);
    first_post.recv_timeout(Duration::from_secs(120)).unwrap();
    Ran::interrupted(child)
        .exits(1)
        .prints("unfinished")
        .complains("run it again");
    assert!(scenario.graph().len() < 200);

    scenario.snowflake.set_latency(Duration::ZERO);
    scenario.run("sync wide").exits(0);
    assert_eq!(
        (scenario.graph().len(), scenario.snowflake.call_count()),
        (200, 200)
    );
}

#[test]
fn status_needs_a_ledger() {
    Scenario::sample()
        .run("status")
        .exits(2)
        .complains("LEDGER_TABLE");
}

fn with_many_connections() -> Scenario {
    let scenario = Scenario::sample();
    scenario.fivetran.state().connections.clear();
    for number in 0..20 {
        let name = format!("tenant_{number:02}");
        let connection = Connection::postgres(&name, &name, "db.example", &name)
            .tables("public", (0..15).map(|table| format!("t{table}")));
        scenario.fivetran.state().add(connection);
    }
    scenario.snowflake.state().every_table_exists = true;
    scenario
}

#[test]
fn connections_go_side_by_side_under_one_limit_and_share_the_budget_in_order() {
    let scenario = with_many_connections()
        .with("CONCURRENCY", "4")
        .with("EDGE_BUDGET", "50");
    scenario.fivetran.set_latency(Duration::from_millis(30));
    let report = scenario.run("sync --format json").exits(1).json();
    let sent: Vec<_> = report["connections"]
        .as_array()
        .unwrap()
        .iter()
        .map(|connection| connection["sent"].as_u64().unwrap())
        .collect();
    assert_eq!(sent[..5], [15, 15, 15, 5, 0]);
    assert!(scenario.snowflake.peak_in_flight() <= 4);
    assert!((2..=8).contains(&scenario.fivetran.peak_in_flight()));
}

#[test]
fn the_whole_command_stops_when_snowflake_refuses_everything() {
    let scenario = with_many_connections();
    scenario.snowflake.fail_next(usize::MAX, Fault::status(403));
    scenario.run("sync").exits(1).prints("gave up");
    assert!(scenario.snowflake.call_count() <= 200);
}

#[test]
fn a_connection_whose_events_are_all_rejected_stops_no_removal_of_another() {
    let scenario = Scenario::sample().with_ledger();
    scenario.run("sync").exits(0);
    let big = Connection::postgres("big", "a_big_one", "db.example", "big")
        .tables("public", (0..250).map(|table| format!("t{table}")));
    scenario.fivetran.state().add(big);
    scenario.snowflake.state().every_table_exists = true;
    scenario.snowflake.state().edge_cap = 0;
    scenario
        .fivetran
        .state()
        .connection_mut(POSTGRES_ID)
        .remove_table("public", "orders");
    // The other connection is read only when the rejections are over.
    scenario.fivetran.set_fault(|call| {
        call.path
            .ends_with(POSTGRES_ID)
            .then_some(Fault::Delay(Duration::from_secs(3)))
    });
    scenario.run("sync").exits(1).prints("rejected");
    assert_eq!(scenario.graph().len(), 5);
}

#[test]
fn it_tries_a_waiting_table_whatever_the_back_off_says() {
    let scenario = Scenario::sample().with_ledger();
    scenario.snowflake.state().drop_table(ORDERS);
    for _ in 0..5 {
        scenario.run("sync store").exits(0).prints("1 waiting");
    }
    scenario.snowflake.state().create_table(ORDERS, &[]);
    scenario.run("sync store").exits(0).prints("1 sent");
}

#[test]
fn it_waits_for_a_short_run_that_holds_the_lease() {
    let scenario = Scenario::sample().with_ledger();
    let (posted, first_post) = mpsc::channel();
    scenario.snowflake.set_fault(move |_| {
        posted.send(()).ok();
        Some(Fault::Delay(Duration::from_secs(4)))
    });
    let first = scenario.spawn(&["sync", "store"]);
    first_post.recv_timeout(Duration::from_secs(120)).unwrap();
    scenario
        .run("sync store")
        .exits(0)
        .prints("0 sent, 0 removed, 2 unchanged");
    Ran::of(first).exits(0);
}

#[test]
fn status_names_what_has_stopped_following_fivetran() {
    let scenario = Scenario::sample().with_ledger().with("EDGE_BUDGET", "1");
    scenario.run("sync store").exits(1);
    scenario
        .run("status")
        .exits(1)
        .prints("EDGE_BUDGET is spent");

    let scenario = scenario.without(&["EDGE_BUDGET"]);
    let put =
        |table| (scenario.fivetran.state().connection_mut(POSTGRES_ID)).add_table("public", table);
    put(Table::new("odd").patch(json!({"enabled": "perhaps"})));
    scenario.run("sync store").exits(1);
    let status = scenario.run("status --format json").exits(1).json();
    assert_eq!(
        status["connections"][0]["findings"],
        json!({"unreadable": 1})
    );
    put(Table::new("odd").disabled());
    scenario.run("sync store").exits(0);
    scenario.run("status").exits(0);
}

#[test]
fn commands_that_bring_no_rule_go_by_the_rules_on_record() {
    let scenario = Scenario::sample().with_ledger();
    scenario
        .run("sync --lineage-rules exclude.tables=['orders']")
        .exits(0);
    let before = scenario.graph();
    scenario.run("plan").exits(0).prints("0 to add");
    scenario.run("verify").exits(0);
    scenario.run("sync").exits(0);
    assert_eq!((before.len(), scenario.graph()), (5, before));
}

#[test]
fn commands_that_only_read_open_a_ledger_of_format_1_and_write_nothing() {
    let scenario = Scenario::sample().with("LEDGER_TABLE", "ledger");
    let fixture: serde_json::Value =
        serde_json::from_str(include_str!("../fixtures/b9353ff/sample_company.json")).unwrap();
    for item in fixture["ledger"].as_array().unwrap() {
        scenario.aws.state().dynamodb.put("ledger", item);
    }
    scenario
        .run("status")
        .exits(0)
        .prints("store (amber_thistle)");
    scenario.run("plan store").exits(0).prints("refunds");
    scenario.run("explain orders").prints("sent at");
    scenario.run("verify").prints("missing");
    assert_eq!(scenario.aws.state().dynamodb.items_written, 0);
}

#[test]
fn the_budgets_do_not_cut_an_export_of_events() {
    let scenario = Scenario::sample().with("COLUMN_LINEAGE", "true");
    let whole = scenario.run("plan --format events").exits(0).stdout;
    let cut = scenario.run("plan --format events --edge-budget 1 --column-edge-budget 1");
    let cut = cut.exits(0).stdout;
    let size = |events: &str| {
        (
            events.lines().count(),
            events.matches("inputFields").count(),
        )
    };
    assert!(size(&whole).1 > 1);
    assert_eq!(size(&cut), size(&whole));
}

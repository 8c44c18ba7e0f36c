use simulator::fivetran::{Connection, Group, Table};
use simulator::sample::{self, ORDERS, POSTGRES_ID, USERS};

use crate::scenario::Scenario;

fn with_ledger() -> Scenario {
    let scenario = Scenario::sample().with("LEDGER_TABLE", "ledger");
    scenario.aws.state().dynamodb.create_table("ledger");
    scenario
}

fn synced() -> Scenario {
    let scenario = with_ledger();
    scenario.run("sync store").exits(0);
    scenario
}

#[test]
fn every_name_of_a_table_gives_the_same_explanation() {
    let scenario = synced().with("COLUMN_LINEAGE", "true");
    scenario.fivetran.clear_calls();
    let ran = scenario.run("explain public.orders").exits(0);
    let ran = ran
        .prints("Connection  store (amber_thistle)\n  Fivetran    selected")
        .prints("Source      postgres://sampledb.acme.example:5432 sampledb.public.orders")
        .prints(&format!("Target      {ORDERS}\n  Ledger      sent at 20"))
        .prints("Snowflake   has the edge\n  Next        nothing\n");
    for name in [
        "ORDERS",
        "sampledb.public.orders",
        "store_public.orders",
        r#"raw.store_public."ORDERS""#,
    ] {
        assert_eq!(
            scenario.run(&format!("explain {name}")).exits(0).stdout,
            ran.stdout
        );
    }
    assert!(
        !scenario
            .fivetran
            .calls()
            .iter()
            .any(|call| call.path.ends_with("columns"))
    );
    for name in [
        "dev.store_public.orders",
        "otherdb.public.orders",
        "public.ordrs",
    ] {
        scenario
            .run(&format!("explain {name}"))
            .exits(1)
            .complains("try `explain orders`");
    }
}

#[test]
fn a_name_in_several_connections_is_explained_for_each() {
    let scenario = synced();
    scenario.fivetran.state().add_group(Group::snowflake(
        "dev",
        "acme-dev.snowflakecomputing.com",
        "RAW",
    ));
    let staging = Connection::postgres("staging_id", "staging", "db", "sampledb").in_group("dev");
    scenario
        .fivetran
        .state()
        .add(staging.tables("public", ["orders"]));
    let report = scenario
        .run("explain public.orders --format json")
        .exits(0)
        .json();
    assert!(
        report["tables"][0]["next"]
            .as_str()
            .unwrap()
            .contains("is not this Snowflake account")
    );
    assert_eq!(report["tables"][1]["has_edge"], true);
    let report = scenario
        .run("explain orders --connection store --format json")
        .exits(0)
        .json();
    assert_eq!(report["tables"].as_array().unwrap().len(), 1);
}

#[test]
fn a_table_that_is_left_out_on_purpose_gets_the_reason() {
    let scenario = synced();
    let hidden = Table::new("Secret Plans").lands_as("plans").disabled();
    scenario
        .fivetran
        .state()
        .connection_mut(POSTGRES_ID)
        .add_table("public", hidden);
    scenario
        .run("explain raw.store_public.plans")
        .exits(0)
        .prints("public.Secret Plans")
        .prints("not selected");

    let rules = "include.connections = ['st*']\n[connections.store]\nexclude.tables = ['us*']";
    let scenario = scenario.with("LINEAGE_RULES", rules);
    scenario
        .run("explain users")
        .exits(0)
        .prints(r#"include.connections has "st*"; [connections.store] exclude.tables has "us*""#)
        .prints("the next sync removes its edge");
    scenario
        .run("explain raw.crm.account")
        .exits(0)
        .prints("include.connections has no pattern that matches");
    let scenario = scenario
        .without(&["LINEAGE_RULES"])
        .with("CONNECTOR_ID", POSTGRES_ID);
    scenario
        .run("explain account")
        .exits(0)
        .prints("CONNECTOR_ID does not list");
}

#[test]
fn each_fault_has_its_own_next_step() {
    let scenario = synced();
    scenario
        .run("explain products")
        .exits(1)
        .prints("no run of the connection")
        .prints("sync gentle_compass");
    scenario
        .run("explain products --edge-budget 2")
        .exits(1)
        .prints("EDGE_BUDGET is spent");

    scenario.snowflake.state().recreate_table(ORDERS);
    scenario
        .run("explain orders")
        .exits(1)
        .prints("does not have the edge")
        .prints("sync amber_thistle --force");

    scenario.snowflake.state().hide_table(USERS);
    scenario.run("sync store --force").exits(1);
    scenario
        .run("explain users")
        .exits(1)
        .prints("unresolved")
        .prints("grant USAGE");

    scenario.snowflake.state().variant.get_deployed = false;
    scenario
        .run("explain orders")
        .exits(0)
        .prints("did not say")
        .prints("Snowsight");
}

#[test]
fn a_table_that_fivetran_has_not_created_is_only_waiting() {
    let scenario = with_ledger();
    scenario
        .fivetran
        .state()
        .add(sample::postgres().tables("public", ["refunds"]));
    scenario.run("sync store").exits(0);
    scenario
        .run("explain refunds")
        .exits(0)
        .prints("waiting since");
}

#[test]
fn a_held_removal_is_named() {
    let scenario = with_ledger();
    let store = sample::postgres().tables("bulk", (0..40).map(|n| format!("t{n}")));
    sample::load(&mut scenario.snowflake.state(), "RAW", &store);
    scenario.fivetran.state().add(store);
    scenario.run("sync store").exits(0);
    scenario
        .fivetran
        .state()
        .connection_mut(POSTGRES_ID)
        .schema_mut("bulk")
        .tables
        .retain(|name, _| name == "t0");
    scenario
        .fivetran
        .state()
        .connection_mut(POSTGRES_ID)
        .table_mut("bulk", "t0")
        .enabled = false;
    scenario
        .run("explain bulk.t0")
        .exits(1)
        .prints("--confirm-removals");
}

#[test]
fn a_broken_connection_is_told_of_although_its_edge_is_there() {
    let scenario = synced();
    let store = scenario
        .fivetran
        .state()
        .connection_mut(POSTGRES_ID)
        .clone();
    scenario
        .fivetran
        .state()
        .add(store.broken("The password has expired"));
    scenario
        .run("explain public.orders")
        .exits(0)
        .prints("Health      broken: The password has expired")
        .prints("Next        look in Fivetran: the connection is broken");
    let json = scenario.run("explain public.orders --format json").json();
    assert_eq!(json["tables"][0]["health"]["state"], "broken");
}

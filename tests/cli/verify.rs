use serde_json::json;
use simulator::sample::{ORDERS, POSTGRES_ID, POSTGRES_NAMESPACE, USERS};
use simulator::snowflake::Node;
use simulator::{Fault, Reply};

use crate::scenario::Scenario;

#[test]
fn it_names_an_edge_that_went_with_its_table() {
    let scenario = Scenario::sample();
    scenario.run("sync").exits(0);
    scenario.run("verify").exits(0);
    scenario.snowflake.state().recreate_table(ORDERS);
    scenario
        .run("verify")
        .exits(1)
        .prints("missing postgres://sampledb.acme.example:5432 sampledb.public.orders ->");
    let store = &scenario.run("verify store --format json").exits(1).json()["connections"][0];
    assert_eq!(
        json!([store["present"], store["missing"][0]["target"]["name"]]),
        json!([1, ORDERS])
    );
}

#[test]
fn unavailable_is_not_missing() {
    let scenario = Scenario::sample();
    scenario.run("sync").exits(0);
    scenario.snowflake.state().variant.get_deployed = false;
    scenario
        .run("verify")
        .exits(1)
        .prints("Read-back is unavailable for 6 edges");
    let store = &scenario.run("verify store --format json").json()["connections"][0];
    assert_eq!(
        json!([store["present"], store["missing"], store["unverified"]]),
        json!([0, [], 2])
    );
}

#[test]
fn refused_credentials_are_a_failure_and_not_a_missing_edge() {
    let ran = Scenario::sample()
        .with("SNOWFLAKE_TOKEN", "expired")
        .run("verify store --format json")
        .exits(1);
    assert_eq!(
        ran.prints("SNOWFLAKE_TOKEN").json()["connections"][0]["missing"],
        json!([])
    );
}

#[test]
fn it_names_an_edge_from_our_source_that_should_not_be_there_and_no_other_producers() {
    let scenario = Scenario::sample().with_ledger();
    scenario.run("sync").exits(0);
    let plant = |namespace| {
        scenario.snowflake.state().add_edge(
            Node::external(namespace, "sampledb.public.ghost"),
            Node::table(ORDERS),
            &[],
        )
    };
    plant("s3://theirs");
    scenario
        .run("verify")
        .exits(0)
        .prints("6 present, 0 missing, 0 stray");
    plant(POSTGRES_NAMESPACE);
    scenario
        .run("verify")
        .exits(1)
        .prints("stray postgres://sampledb.acme.example:5432 sampledb.public.ghost ->");
}

#[test]
fn it_names_a_second_upstream_that_an_earlier_name_left() {
    let scenario = Scenario::sample();
    scenario.run("sync").exits(0);
    for (namespace, name, table) in [
        (
            "postgres://old.acme.example:5432",
            "sampledb.public.orders",
            ORDERS,
        ),
        ("postgres://alias", "shop.public.users", USERS),
        ("salesforce://velvet_orchard", "Account", "RAW.CRM.ACCOUNT"),
        ("postgres://theirs", "sampledb.not_public.orders", ORDERS),
        ("s3://theirs", "orders", ORDERS),
    ] {
        let source = Node::external(namespace, name);
        scenario
            .snowflake
            .state()
            .add_edge(source, Node::table(table), &[]);
    }
    let ran = scenario
        .run("verify")
        .exits(1)
        .prints("6 present, 0 missing, 3 stray");
    assert!(!ran.stdout.contains("theirs"), "{ran:?}");
}

#[test]
fn it_names_the_edge_of_a_deselected_table_with_or_without_a_ledger() {
    for scenario in [Scenario::sample(), Scenario::sample().with_ledger()] {
        scenario.run("sync").exits(0);
        let mut fivetran = scenario.fivetran.state();
        fivetran
            .connection_mut(POSTGRES_ID)
            .table_mut("public", "users")
            .enabled = false;
        drop(fivetran);
        scenario
            .run("verify")
            .exits(1)
            .prints("stray postgres://sampledb.acme.example:5432 sampledb.public.users ->")
            .prints("5 present, 0 missing, 1 stray");
    }
}

#[test]
fn it_names_the_recorded_edges_of_a_vanished_connection_unless_they_are_kept_on_purpose() {
    let scenario = Scenario::sample().with_ledger();
    scenario.run("sync").exits(0);
    scenario.fivetran.state().connections.remove(POSTGRES_ID);
    scenario
        .run("verify")
        .exits(1)
        .prints("4 present, 0 missing, 2 stray");
    let scenario = scenario.with("PRUNE", "false");
    scenario.run("verify").exits(0).prints("0 stray");
    scenario.snowflake.state().variant.get_deployed = false;
    scenario.run("verify store").exits(1).prints("2 unverified");
}

#[test]
fn a_connection_that_cannot_be_read_does_not_pass_and_has_no_strays() {
    let scenario = Scenario::sample().with_ledger();
    scenario.run("sync").exits(0);
    let gone = Fault::Reply(Reply::json(404, &json!({"code": "NotFound_Destination"})));
    scenario
        .fivetran
        .set_fault(move |call| call.path.contains("/destinations/").then(|| gone.clone()));
    scenario
        .run("verify")
        .exits(1)
        .prints("could not be read")
        .prints("0 stray");
}

#[test]
fn a_table_that_was_never_created_is_waiting_with_or_without_a_ledger() {
    for scenario in [Scenario::sample(), Scenario::sample().with_ledger()] {
        scenario.snowflake.state().drop_table(ORDERS);
        scenario
            .run("sync")
            .exits(0)
            .prints("5 sent, 0 removed, 0 unchanged, 1 waiting");
        scenario
            .run("verify")
            .exits(0)
            .prints(ORDERS)
            .prints("1 waiting");
    }
}

#[test]
fn a_refusal_of_everything_is_said_once() {
    let scenario = Scenario::sample().with("SNOWFLAKE_TOKEN", "expired");
    for command in ["sync", "verify"] {
        let ran = scenario.run(command).exits(1);
        assert_eq!(
            ran.stdout.matches("SNOWFLAKE_TOKEN").count(),
            1,
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn having_no_edge_to_work_on_comes_with_its_reason() {
    for command in ["sync", "verify"] {
        let elsewhere = Scenario::sample().with("SNOWFLAKE_ACCOUNT", "ACME-OTHER");
        elsewhere
            .run(command)
            .exits(0)
            .prints("the destination is not this Snowflake account");
        let excluded = Scenario::sample().with("LINEAGE_RULES", "exclude.tables = ['*']");
        excluded
            .run(command)
            .exits(0)
            .prints("excluded by CONNECTOR_ID or LINEAGE_RULES");
        let nobody = Scenario::sample().with("LINEAGE_RULES", "exclude.connections = ['*']");
        nobody
            .run(command)
            .exits(0)
            .prints("no connection to work on");
    }
}

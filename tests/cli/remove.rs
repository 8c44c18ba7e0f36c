use simulator::sample::{ORDERS, POSTGRES_NAMESPACE};

use crate::scenario::Scenario;

/// An edge such as the Python handler leaves, from `postgres://old:5432 legacy.public.orders`.
fn leave_old_edge(scenario: &Scenario) {
    let legacy =
        "--connector-id amber_thistle --source-db-host postgres://old:5432 --source-db-name legacy";
    let rules = "--lineage-rules exclude.tables=['users'] --ledger-table=";
    scenario.run(&format!("sync {legacy} {rules}")).exits(0);
}

#[test]
fn it_asks_first() {
    let scenario = Scenario::sample().with_ledger();
    scenario.run("sync").exits(0);
    scenario.run("remove store").exits(2).complains("--yes");
    scenario
        .run_with(&["remove", "store"], "n\n")
        .exits(1)
        .complains("Remove 2 edges of store (amber_thistle)");
    scenario.run("remove --yes").exits(2);
    assert_eq!(scenario.graph().len(), 6);
    scenario.run_with(&["remove", "store"], "y\n").exits(0);
    assert_eq!(scenario.graph().len(), 4);
}

#[test]
fn all_takes_our_edges_and_no_other_and_needs_no_fivetran() {
    let scenario = Scenario::sample().with_ledger();
    leave_old_edge(&scenario);
    let foreign = scenario.graph();
    scenario.run("sync").exits(0);
    let scenario = scenario
        .without(&["FIVETRAN_API_KEY"])
        .with("PRUNE", "false");
    scenario.run("remove --all --yes").exits(0);
    assert_eq!((foreign.len(), scenario.graph()), (1, foreign));
    assert_eq!(
        scenario.run("status --format json").exits(0).json()["connections"],
        serde_json::json!([])
    );
}

#[test]
fn without_a_ledger_it_takes_the_edges_that_a_sync_would_send() {
    let scenario = Scenario::sample();
    leave_old_edge(&scenario);
    scenario.run("sync").exits(0);
    assert_eq!(
        scenario
            .run("remove store crm --yes --format json")
            .exits(0)
            .json()["removed"],
        4
    );
    assert_eq!(scenario.graph().len(), 3);
}

#[test]
fn one_edge_goes_by_its_two_ends_unless_the_ledger_has_it() {
    let scenario = Scenario::sample().with_ledger();
    scenario.run("sync").exits(0);
    let ours = scenario.graph();
    leave_old_edge(&scenario);
    let remove = |namespace: &str, name: &str| {
        scenario.run(&format!(
            "remove -y --source-namespace={namespace} --source-name={name} --target {}",
            ORDERS.to_lowercase()
        ))
    };
    remove(POSTGRES_NAMESPACE, "sampledb.public.orders")
        .exits(1)
        .complains("is in the ledger");
    remove("postgres://old:5432", "")
        .exits(2)
        .complains("must not be empty");
    scenario
        .run(&format!("remove -y --target {ORDERS}"))
        .exits(2)
        .complains("--source-name");
    assert_eq!(scenario.graph().len(), 7);
    remove("postgres://old:5432", "legacy.public.orders").exits(0);
    assert_eq!(scenario.graph(), ours);
}

#[test]
fn a_role_that_sees_no_table_claims_no_removal_unless_told_to_forget() {
    let recorded = |scenario: &Scenario| {
        scenario.run("status --format json").json()["budget"]["edges"].clone()
    };
    let without_ledger = Scenario::sample();
    let with_ledger = Scenario::sample().with_ledger();
    for scenario in [&without_ledger, &with_ledger] {
        scenario.run("sync").exits(0);
        scenario.snowflake.state().role_mut().usage = Some(Default::default());
        scenario
            .run("remove --all --yes")
            .exits(1)
            .prints("--forget");
        assert_eq!(scenario.graph().len(), 6);
    }
    assert_eq!(recorded(&with_ledger), 6);
    with_ledger.run("remove --all --yes --forget").exits(0);
    assert_eq!(recorded(&with_ledger), 0);

    // The tables were only hidden, so their edges go once the grants are back.
    with_ledger.snowflake.state().role_mut().usage = None;
    with_ledger.run("remove --all").exits(0);
    assert_eq!(with_ledger.graph().len(), 0);
}

//! New edges stop at the budget.

use serde_json::json;
use simulator::fivetran::Connection;

use crate::scenario::*;

#[test]
fn the_budget_is_the_whole_deployments_and_what_it_leaves_out_is_reported() {
    let s = Scenario::queued(depot(["bins", "crates"]))
        .with("EDGE_BUDGET", 4)
        .synced();
    let run = s.sync_of(&yard(["trucks", "vans", "wagons"]));
    assert_has(
        &run,
        json!({"outcome": "done", "sent": 2, "skipped": {"over_budget": 1}}),
    );
    assert_eq!(s.reported("over_budget"), ["RAW.YARD_PUBLIC.WAGONS"]);
    assert_eq!(
        (s.metric("EdgesOverBudget"), s.metric("BudgetUsedPercent")),
        (1, 100)
    );

    s.sync_of(&depot(["bins"]));
    s.look_at("misty_quarry");
    assert_eq!(s.tables(), ["bins", "trucks", "vans", "wagons"]);
}

#[test]
fn a_replacement_is_not_new() {
    let s = Scenario::queued(depot(["bins", "crates"]))
        .with("EDGE_BUDGET", 2)
        .synced();
    let moved = Connection::postgres(ID, "depot", "moved.example", "stock");
    let run = s.sync_of(&moved.tables("public", ["aisles", "bins", "crates"]));
    assert_has(
        &run,
        json!({"sent": 2, "removed": 2, "skipped": {"over_budget": 1}}),
    );
    assert_eq!(s.tables(), ["bins", "crates"]);
}

#[test]
fn a_lowered_budget_removes_nothing_and_stops_no_refresh() {
    let s = Scenario::queued(depot(["bins", "crates"]))
        .synced()
        .with("EDGE_BUDGET", 1)
        .with("REFRESH_AFTER", 0);
    assert_has(&s.sync(), json!({"sent": 2, "removed": 0, "skipped": {}}));
}

#[test]
fn tables_that_do_not_exist_hold_no_place() {
    let s = Scenario::queued_on_stand_in(depot(numbered(5))).with("EDGE_BUDGET", 3);
    for table in numbered(3) {
        s.snowflake
            .state()
            .drop_table(&format!("RAW.DEPOT_PUBLIC.{table}"));
    }
    s.sync();
    assert_has(&s.sync(), json!({"sent": 2, "skipped": {"waiting": 3}}));
}

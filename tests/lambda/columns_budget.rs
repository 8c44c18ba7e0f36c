//! Column lineage: the two budgets.

use serde_json::json;
use simulator::fivetran::Table;

use crate::columns_reading::wide;
use crate::scenario::*;

#[test]
fn the_budget_admits_whole_tables_in_a_stable_order() {
    let s = Scenario::queued(wide(3, 3))
        .with("COLUMN_LINEAGE", true)
        .with("COLUMN_EDGE_BUDGET", 7);
    assert_has(&s.sync(), json!({"sent": 3, "column_edges": 6}));
    assert_eq!(
        s.reported("columns_over_budget"),
        ["RAW.DEPOT_PUBLIC.T0002"]
    );
    let admitted = s.columns();

    s.sync();
    assert_eq!((s.column_calls(), s.snowflake.call_count()), ((0, 0), 0));
    s.age_records(24 * 60);
    s.sync();
    assert_eq!(s.columns(), admitted);
    assert_has(
        &s.with("COLUMN_EDGE_BUDGET", 9).sync(),
        json!({"sent": 1, "column_edges": 9}),
    );
}

#[test]
fn tables_come_before_columns_in_the_edge_budget() {
    let s = Scenario::queued(wide(3, 2))
        .with("COLUMN_LINEAGE", true)
        .with("EDGE_BUDGET", 6);
    assert_has(&s.sync(), json!({"sent": 3, "column_edges": 2}));
}

#[test]
fn columns_are_read_only_while_some_of_the_deployments_budget_remains() {
    let s = Scenario::queued_on_stand_in(wide(250, 1))
        .with("COLUMN_LINEAGE", true)
        .with("COLUMN_EDGE_BUDGET", 100);
    assert_has(&s.sync(), json!({"sent": 250, "column_edges": 100}));
    assert_eq!(s.column_calls(), (1, 0));
    let run = s.sync_of(&yard(NONE).table("public", Table::new("vans").key("id")));
    assert_has(
        &run,
        json!({"sent": 1, "skipped": {"columns_over_budget": 1}}),
    );
    assert_eq!(s.column_calls(), (0, 0));
}

#[test]
fn the_columns_of_tables_that_were_waiting_must_find_room_again() {
    let s = Scenario::queued_on_stand_in(wide(3, 3))
        .with("COLUMN_LINEAGE", true)
        .with("PRUNE", false);
    let tables = numbered(3).into_iter();
    let tables = Vec::from_iter(tables.map(|it| format!("RAW.DEPOT_PUBLIC.{}", it.to_uppercase())));
    for table in &tables {
        s.snowflake.state().drop_table(table);
    }
    assert_has(&s.sync(), json!({"sent": 0}));
    let s = s.with("COLUMN_EDGE_BUDGET", 4);
    for table in &tables {
        s.snowflake
            .state()
            .create_table(table, &["T0000", "T0001", "T0002"]);
    }
    assert_has(&s.sync(), json!({"sent": 3}));
    assert_eq!(s.columns().len(), 3);
}

//! A table that Fivetran has not created yet is waiting, and is no failure.

use serde_json::json;
use simulator::fivetran::Table;

use crate::scenario::*;

const CRATES: &str = "RAW.DEPOT_PUBLIC.CRATES";

fn with_empty_crates() -> Scenario {
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates", "docks"]));
    s.snowflake.state().drop_table(CRATES);
    s
}

#[test]
fn it_is_named_raises_no_alarm_and_gets_its_edge_once_it_exists() {
    let s = with_empty_crates();
    // The last of these runs tries nothing, and names the table from the summary.
    for _ in 0..5 {
        assert_has(&s.sync(), json!({"waiting": 1, "unresolved": 0}));
        assert_eq!(
            (s.reported("waiting"), s.metric("TablesUnresolved")),
            (vec![CRATES.to_owned()], 0)
        );
    }
    assert_eq!(s.snowflake.call_count(), 0);
    s.snowflake.state().create_table(CRATES, &[]);
    s.age_records(15);
    assert_has(&s.sync(), json!({"sent": 1, "waiting": 0}));
}

#[test]
fn it_leaves_its_place_in_the_budget_to_a_table_that_exists() {
    let s = with_empty_crates().with("EDGE_BUDGET", 2).synced();
    assert_has(&s.sync(), json!({"sent": 1}));
    assert_eq!(s.tables(), ["bins", "docks"]);
    // With no room to try it, nobody would learn that the table exists.
    assert_eq!(s.reported("over_budget"), [CRATES]);
}

#[test]
fn it_needs_no_delete_when_it_is_deselected_or_its_host_moves() {
    let s = with_empty_crates().synced();
    assert_has(
        &s.sync_of(&moved(["bins", "crates", "docks"])),
        json!({"sent": 2, "removed": 2, "waiting": 1}),
    );
    assert_has(&s.sync_of(&moved(["bins", "docks"])), json!({"removed": 0}));
    assert_eq!((s.snowflake.call_count(), s.states().len()), (0, 2));
}

#[test]
fn a_table_that_used_to_resolve_is_a_failure_even_under_a_new_source_name() {
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates"]))
        .with("REFRESH_AFTER", 0)
        .synced();
    s.snowflake.state().hide_table(CRATES);
    for connection in [
        depot(["bins", "crates"]),
        depot(["bins", "crates"]),
        moved(["bins", "crates"]),
    ] {
        assert_has(
            &s.sync_of(&connection),
            json!({"waiting": 0, "unresolved": 1}),
        );
    }
}

#[test]
fn all_tables_wait_until_the_first_sync_and_are_tried_at_once_after_it() {
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates"]).never_synced());
    s.snowflake.state().every_table_exists = false;
    for _ in 0..6 {
        assert_has(&s.look_at(ID), json!({"waiting": 2}));
    }
    assert_has(
        &s.sync_of(&depot(["bins", "crates"])),
        json!({"waiting": 0, "unresolved": 2}),
    );
    assert_eq!(s.metric("TablesUnresolved"), 2);
}

#[test]
fn a_table_that_used_to_resolve_is_a_failure_when_it_is_renamed_at_a_full_budget() {
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates"]))
        .with("EDGE_BUDGET", 2)
        .synced();
    s.snowflake.state().drop_table(CRATES);
    assert_has(
        &s.sync_of(&moved(["bins", "crates"])),
        json!({"removed": 1, "waiting": 0, "unresolved": 1}),
    );
}

#[test]
fn a_connection_whose_table_is_waiting_does_not_keep_anothers_edge_in() {
    let s = with_empty_crates().synced();
    s.snowflake.state().create_table(CRATES, &[]);
    let twin = |tables: &[&str]| simulator::fivetran::Connection {
        id: "twin".into(),
        ..depot(tables)
    };
    s.sync_of(&twin(&["bins", "crates"]));
    s.sync_of(&twin(&["bins"]));
    assert_eq!(s.tables(), ["bins", "docks"]);
}

#[test]
fn a_schemas_only_table_waits_under_its_new_name_and_keeps_its_old_edge() {
    let s = Scenario::queued_on_stand_in(depot(["bins"])).synced();
    s.snowflake.state().drop_table(CRATES);
    s.edit(|depot| *depot.table_mut("public", "bins") = Table::new("bins").lands_as("crates"));
    assert_has(&s.look_at(ID), json!({"waiting": 1, "unresolved": 0}));
    assert_eq!(s.edges().len(), 1);
}

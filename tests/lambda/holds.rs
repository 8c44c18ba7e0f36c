//! A mass removal is held.

use serde_json::json;
use simulator::fivetran::{Connection, payload};
use simulator::lambda::event;

use crate::scenario::*;

#[test]
fn a_removal_is_held_only_above_ten_edges_and_above_half() {
    for (recorded, dropped, held) in [(11, 10, 0), (22, 11, 0), (21, 11, 11)] {
        let s = Scenario::queued(depot(numbered(recorded))).synced();
        let run = s.sync_of(&depot(numbered(recorded - dropped)));
        assert_has(
            &run,
            json!({"outcome": "done", "held": held, "removed": dropped - held}),
        );
        assert_eq!(
            (s.reported("removal_held").len(), s.metric("RemovalsHeld")),
            (held, held as u64)
        );
    }
}

#[test]
fn a_hold_outlasts_later_syncs_and_ends_when_the_tables_return() {
    let s = Scenario::queued(depot(numbered(12))).synced();
    s.sync_of(&depot(numbered(1)));
    assert_says(s.log(), &["--confirm-removals", "RAW.DEPOT_PUBLIC.T0011"]);
    let grown = depot(numbered(1)).tables(
        "fresh",
        numbered(15).iter().map(|name| format!("new_{name}")),
    );
    assert_has(&s.sync_of(&grown), json!({"sent": 15, "held": 11}));
    assert_has(&s.sync(), json!({"removed": 0, "held": 11}));
    assert_has(
        &s.sync_of(&grown.tables("public", numbered(12))),
        json!({"sent": 0, "held": 0}),
    );
}

#[test]
fn replaced_edges_are_no_mass_removal() {
    let s = Scenario::queued(depot(numbered(12))).synced();
    let moved =
        Connection::postgres(ID, "depot", "moved.example", "stock").tables("public", numbered(12));
    assert_has(
        &s.sync_of(&moved),
        json!({"sent": 12, "removed": 12, "held": 0}),
    );
}

#[test]
fn a_connection_that_answers_404_is_held_until_its_deletion_is_announced() {
    let s = Scenario::queued(depot(numbered(12))).synced();
    s.fivetran.state().connections.clear();
    assert_has(
        &s.look_at(ID),
        json!({"name": "depot", "held": 12, "removed": 0}),
    );
    assert_has(
        &s.deliver(&payload::lifecycle("delete_connector", &depot(NONE))),
        json!({"removed": 12}),
    );
    assert_eq!(s.edges(), NONE);
    s.age_records(367 * 24 * 60);
    s.look_at(ID);
    assert!(
        s.items()
            .iter()
            .all(|item| !format!("{}{}", item["pk"], item["sk"]).contains(ID)),
        "the connection is forgotten after a year"
    );
}

#[test]
fn a_404_holds_even_one_edge() {
    let s = Scenario::queued(depot(["bins"])).synced();
    s.fivetran.state().connections.clear();
    assert_has(&s.sync(), json!({"held": 1, "removed": 0}));
}

#[test]
fn an_announced_deletion_removes_nothing_while_the_connection_answers() {
    let s = Scenario::queued(depot(["bins"])).synced();
    assert_has(
        &s.deliver(&payload::lifecycle("delete_connector", &depot(NONE))),
        json!({"removed": 0}),
    );
    s.fivetran.state().connections.clear();
    assert_has(&s.look_at(ID), json!({"removed": 1}));
}

#[test]
fn narrowing_connector_id_removes_nothing() {
    let s = Scenario::queued(depot(["bins"]))
        .synced()
        .with("CONNECTOR_ID", "misty_quarry");
    assert_eq!(
        s.worker().invoke(&event::scheduled(), s.timeout).response(),
        json!({"queued": 0})
    );
    s.look_at(ID);
    assert_eq!(
        (s.vendor_calls(), s.states()),
        (0, vec!["bins sent".to_owned()])
    );
}

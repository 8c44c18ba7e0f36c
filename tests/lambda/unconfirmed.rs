//! A removed edge stays on record and its DELETE is repeated, since no answer proves that it is gone for good.

use serde_json::json;
use simulator::Fault;
use simulator::fivetran::payload;
use simulator::lambda::event;
use simulator::snowflake::{Access, LINEAGE_PATH, Node};

use crate::scenario::*;

const DAY: i64 = 24 * 60;

#[test]
fn a_deleted_connection_out_of_sight_ends_quietly_and_loses_its_edges_once_they_show() {
    side_by_side([true, false], |has_read_back| {
        let s = Scenario::queued_on_stand_in(depot(["bins", "crates"])).synced();
        s.snowflake.state().variant.get_deployed = has_read_back;
        let access = std::mem::replace(&mut s.snowflake.state().role_mut().access, Access::None);
        s.fivetran.state().connections.clear();
        assert_has(
            &s.deliver(&payload::lifecycle("delete_connector", &depot(NONE))),
            json!({"outcome": "done", "skipped": {"connection_not_found": 1}}),
        );
        s.age_records(100 * DAY);
        s.look_at(ID);
        assert_eq!((s.posted().len(), s.edges().len()), (0, 2));

        s.snowflake.state().role_mut().access = access;
        s.age_records(30 * DAY);
        s.worker().invoke(&event::scheduled(), s.timeout);
        s.drain();
        assert_eq!(s.edges(), NONE);
        assert_eq!(s.all_states(), ["bins removed", "crates removed"]);
    });
}

#[test]
fn a_post_that_lands_after_its_edges_removal_is_deleted_again() {
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates"]));
    let mut is_held_up = true;
    s.snowflake.set_fault(move |call| {
        let is_crates = call.is("POST", LINEAGE_PATH) && call.text().contains("CRATES");
        (is_crates && std::mem::take(&mut is_held_up)).then(|| Fault::status(504))
    });
    s.sync();
    assert_has(&s.sync_of(&depot(["bins"])), json!({"removed": 1}));
    assert_eq!(s.snowflake.call_count(), 3, "two DELETEs and a read-back");

    s.snowflake.state().add_edge(
        Node::external(SOURCE, "stock.public.crates"),
        Node::table("RAW.DEPOT_PUBLIC.CRATES"),
        &[],
    );
    s.sync();
    assert_eq!(s.snowflake.call_count(), 0);
    s.age_records(61);
    assert_has(&s.sync(), json!({"removed": 0}));
    assert_eq!(s.tables(), ["bins"]);
}

#[test]
fn a_repeat_spares_an_edge_that_is_wanted_again_or_that_another_connection_has_taken_up() {
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates", "docks"])).synced();
    s.sync_of(&depot(["bins"]));
    s.sync_of(&simulator::fivetran::Connection {
        id: "twin".into(),
        ..depot(["docks"])
    });
    s.age_records(61);
    s.sync_of(&depot(["bins", "crates"]));
    assert_eq!((s.deletes(), s.edges().len()), (0, 3));
}

#[test]
fn removing_an_edge_never_creates_it() {
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates"])).synced();
    s.snowflake.state().drop_table("RAW.DEPOT_PUBLIC.CRATES");
    s.snowflake
        .state()
        .create_table("RAW.DEPOT_PUBLIC.CRATES", &[]);
    s.snowflake.state().role_mut().delete_lineage = false;
    assert_has(&s.sync_of(&depot(["bins"])), json!({"removed": 1}));
    assert_eq!((s.posted().len(), s.tables()), (0, vec!["bins".to_owned()]));
}

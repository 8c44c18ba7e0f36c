//! Remove only our own edges, and only when sure.

use serde_json::json;
use simulator::fivetran::{Connection, Table};
use simulator::snowflake::{DeleteType, LINEAGE_PATH, Node};
use simulator::{Fault, Reply};

use crate::scenario::*;

#[test]
fn edges_that_no_longer_hold_go_and_other_producers_stay() {
    let s = Scenario::queued(depot(["bins", "crates", "docks", "gates", "hoists"])).synced();
    let crates = Node::table("RAW.DEPOT_PUBLIC.CRATES");
    s.snowflake
        .state()
        .add_edge(Node::external("s3://theirs", "in"), crates, &[]);
    s.snowflake.state().add_edge(
        Node::external(SOURCE, "stock.public.crates"),
        Node::table("A.B.THEIRS"),
        &[],
    );

    let s = s.with("LINEAGE_RULES", "exclude.tables = ['*.hoists']");
    let next = depot(["bins", "hoists"]).table("public", Table::new("docks").disabled());
    assert_has(
        &s.sync_of(&next.table("public", Table::new("gates").deleted())),
        json!({"removed": 4}),
    );
    assert_eq!(
        s.edges(),
        [
            format!("{SOURCE} stock.public.bins -> RAW.DEPOT_PUBLIC.BINS"),
            format!("{SOURCE} stock.public.crates -> A.B.THEIRS"),
            "s3://theirs in -> RAW.DEPOT_PUBLIC.CRATES".into(),
        ]
    );
    assert_eq!(s.states(), ["bins sent"]);
}

#[test]
fn a_delete_works_whichever_type_snowflake_wants_with_or_without_read_back() {
    let s = Scenario::queued(depot(NONE)).with(
        "LINEAGE_RULES",
        "connections.depot.dataset_type = 'Our Table'",
    );
    for delete_type in [DeleteType::Table, DeleteType::ExternalNode] {
        for get_deployed in [true, false] {
            s.snowflake.state().variant.delete_type = delete_type;
            s.snowflake.state().variant.get_deployed = get_deployed;
            s.sync_of(&depot(["bins", "crates"]));
            assert_has(&s.sync_of(&depot(["bins"])), json!({"removed": 1}));
            assert_eq!(s.tables(), ["bins"]);
            assert!(
                s.snowflake
                    .calls_to("DELETE", LINEAGE_PATH)
                    .iter()
                    .all(|call| call.query.len() == 6)
            );
        }
    }
}

#[test]
fn the_edge_of_a_dropped_table_counts_as_removed() {
    let s = Scenario::queued(depot(["bins", "crates"])).synced();
    s.snowflake.state().drop_table("RAW.DEPOT_PUBLIC.CRATES");
    s.sync_of(&depot(["bins"]));
    assert_eq!(s.states(), ["bins sent"]);
}

#[test]
fn a_delete_that_is_refused_or_has_no_effect_is_reported_and_tried_again() {
    for status in [403, 200] {
        let s = Scenario::queued(depot(["bins", "crates"])).synced();
        s.snowflake
            .set_fault(move |call| (call.method == "DELETE").then(|| Fault::status(status)));
        assert_has(
            &s.sync_of(&depot(["bins", "docks"])),
            json!({"outcome": "done", "sent": 1, "removed": 0}),
        );
        if status == 200 {
            // An edge that shows just after its DELETE may be only lag.
            assert_eq!(
                (
                    s.reported("removal_pending").len(),
                    s.metric("RemovalsRefused")
                ),
                (1, 0)
            );
            s.sync();
        }
        assert_says(
            s.reported("removal_refused").concat(),
            &["RAW.DEPOT_PUBLIC.CRATES"],
        );
        assert_eq!(s.metric("RemovalsRefused"), 1);
        let crates = if status == 200 {
            "crates still_visible"
        } else {
            "crates removing"
        };
        assert_eq!(s.states(), ["bins sent", crates, "docks sent"]);

        s.snowflake.clear_fault();
        assert_has(&s.sync(), json!({"removed": 1}));
    }
}

#[test]
fn a_role_that_may_not_delete_fails_no_run_however_many_edges_are_stale() {
    for concurrency in [16, 128] {
        let s = Scenario::queued_on_stand_in(depot(numbered(420)))
            .with("CONCURRENCY", concurrency)
            .synced();
        s.snowflake.state().role_mut().delete_lineage = false;
        let run = s.sync_of(&depot(numbered(210)));
        assert_has(
            &run,
            json!({"outcome": "done", "skipped": {"removal_refused": 210}}),
        );
    }
}

#[test]
fn nothing_is_removed_after_an_empty_or_partial_read() {
    let s = Scenario::queued(depot(["bins", "crates"])).synced();
    let raw = |schemas| Connection {
        raw_schemas: Some(schemas),
        ..depot(NONE)
    };
    let mut without_tables = depot(["bins"]).tables("archive", ["old"]);
    without_tables.schema_mut("archive").patch = Some(json!({"tables": null}));
    let nameless = Table::new("docks").patch(json!({"name_in_destination": null}));
    for (connection, reason) in [
        (depot(NONE), "no_schema_config"),
        (raw(json!({"schemas": {}})), "empty_read"),
        (
            raw(
                json!({"schemas": {"public": {"name_in_destination": "x", "enabled": true, "tables": {}}}}),
            ),
            "empty_read",
        ),
        (without_tables, "unreadable"),
        (depot(["bins"]).table("public", nameless), "unreadable"),
        (
            depot(["bins"]).in_group("without_destination"),
            "unreadable",
        ),
        (
            depot(["bins"]).config(json!({"host": "******", "database": "stock"})),
            "source_hidden",
        ),
    ] {
        s.sync_of(&connection);
        assert_eq!(
            (s.reported(reason).len(), s.snowflake.call_count()),
            (1, 0),
            "{}",
            s.log()
        );
        assert_eq!(s.reported("in_doubt"), ["depot"], "{reason}");
        assert!(s.metric("ItemsUnreadable") > 0, "{reason}");
    }
    assert_eq!(s.states(), ["bins sent", "crates sent"]);
}

#[test]
fn a_disabled_schema_loses_its_edges_and_does_not_vouch_for_an_empty_read() {
    let s = Scenario::queued(depot(["bins"]).tables("archive", ["old"])).synced();
    s.edit(|connection| {
        connection.remove_table("public", "bins");
        connection.schema_mut("archive").enabled = false;
    });
    s.sync();
    assert_eq!(
        (s.reported("empty_read").len(), s.tables()),
        (1, vec!["bins".to_owned()])
    );
}

#[test]
fn nothing_is_removed_after_a_failed_read() {
    let s = Scenario::queued(depot(["bins", "crates"])).synced();
    s.put(depot(["bins"]));
    s.post_sync();
    for reply in [
        Reply::empty(403),
        Reply::html(404),
        Reply::bytes(200, "application/json", "{\"data\":{\"sch"),
    ] {
        s.fivetran.set_fault(move |call| {
            call.is("GET", "/schemas")
                .then(|| Fault::Reply(reply.clone()))
        });
        s.redeliver(&s.fail());
    }
    assert_eq!(s.deletes(), 0);
}

#[test]
fn a_replaced_edge_stays_while_its_successors_table_is_unknown() {
    let s = Scenario::queued(depot(["bins", "crates"])).synced();
    s.snowflake.set_fault(|call| {
        call.text()
            .contains("moved.example")
            .then(|| Fault::Reply(simulator::snowflake::refusal(400, "394919", "Unknown")))
    });
    assert_has(
        &s.sync_of(&moved(["bins", "crates"])),
        json!({"sent": 0, "removed": 0}),
    );
    assert_eq!(s.tables(), ["bins", "crates"]);

    s.snowflake.clear_fault();
    assert_has(&s.sync(), json!({"sent": 2, "removed": 2}));
    assert_eq!(
        s.edges()
            .iter()
            .map(|edge| edge.starts_with("postgres://moved"))
            .collect::<Vec<_>>(),
        [true; 2]
    );
}

#[test]
fn a_source_that_gains_or_loses_its_type_is_replaced() {
    let mut s = Scenario::queued(depot(["bins"])).synced();
    for (rules, shown) in [
        ("connections.depot.dataset_type = 'TABLE'", " [TABLE]"),
        (NO_RULES, ""),
    ] {
        s = s.with("LINEAGE_RULES", rules);
        assert_has(&s.sync(), json!({"sent": 1, "removed": 1}));
        assert_eq!(
            s.edges(),
            [format!(
                "{SOURCE} stock.public.bins{shown} -> RAW.DEPOT_PUBLIC.BINS"
            )]
        );
    }
    assert_eq!(s.states(), ["bins sent"]);
}

#[test]
fn an_edge_that_two_connections_hold_goes_with_the_last_of_them() {
    let twin = |tables: &[&str]| Connection {
        id: "twin".into(),
        ..depot(tables)
    };
    let s = Scenario::queued(depot(["bins", "crates"])).synced();
    s.sync_of(&twin(&["bins", "crates"]));
    s.sync_of(&depot(["bins"]));
    assert_eq!((s.deletes(), s.states()), (0, vec!["bins sent".to_owned()]));
    s.sync_of(&twin(&["bins"]));
    assert_eq!(s.tables(), ["bins"]);
}

#[test]
fn with_pruning_off_stale_edges_stay_on_record() {
    let s = Scenario::queued(depot(["bins", "crates"]))
        .with("PRUNE", false)
        .synced();
    s.sync_of(&depot(["bins"]));
    assert_eq!(s.deletes(), 0);
    assert_has(&s.with("PRUNE", true).sync(), json!({"removed": 1}));
}

#[test]
fn spelling_out_the_default_type_keeps_the_edge() {
    let mut s = Scenario::queued(depot(["bins"])).synced();
    for rules in ["connections.depot.dataset_type = 'External Node'", NO_RULES] {
        s = s.with("LINEAGE_RULES", rules);
        s.sync();
        assert_eq!(
            (s.tables(), s.deletes(), s.states().len()),
            (vec!["bins".to_owned()], 0, 1)
        );
    }
}

#[test]
fn a_record_with_a_blank_end_gets_no_delete() {
    let s = Scenario::queued_on_stand_in(depot(["bins"])).synced();
    let mut item = s.edge_items(ID).remove(0);
    item["sk"]["S"] = "another".into();
    item["body"]["S"] = item["body"]["S"]
        .as_str()
        .unwrap()
        .replace("stock.public.bins", " ")
        .replace("\"bins\"", "\"blank\"")
        .into();
    s.put_item(&item);
    s.put(depot(["bins", "crates"]));
    s.post_sync();
    s.fail();
    assert_says(&s.last_run()["error"], &["sourceName is blank"]);
    assert_eq!((s.deletes(), s.tables().len()), (0, 2));
}

#[test]
fn one_unreadable_entry_stops_neither_a_deselection_nor_a_move() {
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates", "docks"])).synced();
    let odd = Table::new("docks").patch(json!({"name_in_destination": null}));
    let next = moved(["bins"]).table("public", Table::new("crates").disabled());
    assert_has(
        &s.sync_of(&next.table("public", odd)),
        json!({"sent": 1, "removed": 2, "skipped": {"disabled": 1, "unreadable": 1, "in_doubt": 1}}),
    );
    assert_eq!(
        s.edges(),
        [
            format!("{SOURCE} stock.public.docks -> RAW.DEPOT_PUBLIC.DOCKS"),
            "postgres://moved.example:5432 stock.public.bins -> RAW.DEPOT_PUBLIC.BINS".into(),
        ]
    );
    s.sync();
    assert_eq!(
        s.metric("ItemsUnreadable"),
        2,
        "the summary keeps the alarm up"
    );
}

#[test]
fn removals_that_are_always_refused_do_not_starve_the_others() {
    let tables = |stale: Vec<String>| depot(numbered(200)).tables("old", stale);
    let s = Scenario::queued_on_stand_in(tables(numbered(60)))
        .with("CONCURRENCY", 1)
        .synced();
    s.snowflake.set_fault(|call| {
        let is_stuck = call
            .param("sourceName")
            .is_some_and(|name| name != "stock.old.t0059");
        is_stuck.then(|| Fault::status(403))
    });
    s.put(depot(numbered(200)));
    let removed: u64 = (0..4).filter_map(|_| s.sync()["removed"].as_u64()).sum();
    assert_eq!((removed, s.edges().len()), (1, 259));
}

#[test]
fn the_schedule_removes_an_unrecorded_edge_of_a_deselected_table_if_it_has_exactly_our_name() {
    let off = |name| Table::new(name).disabled();
    let connection = depot(["bins"])
        .table("public", off("crates"))
        .table("public", off("docks"));
    let s = Scenario::queued_on_stand_in(connection);
    let leave = |namespace, table: &str| {
        s.snowflake.state().add_edge(
            Node::external(namespace, &format!("stock.public.{table}")),
            Node::table(&format!("RAW.DEPOT_PUBLIC.{table}")),
            &[],
        );
    };
    leave(SOURCE, "crates");
    leave("postgres://theirs:5432", "docks");
    assert_has(&s.sync(), json!({"removed": 0}));
    assert_has(&s.look_at(ID), json!({"removed": 1}));
    assert_eq!(s.tables(), ["bins", "docks"]);

    leave(SOURCE, "docks");
    s.look_at(ID);
    assert_eq!(s.snowflake.call_count(), 0, "it looks once a week");
    s.age_records(7 * 24 * 60);
    assert_has(&s.look_at(ID), json!({"removed": 1}));
}

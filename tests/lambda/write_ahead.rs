//! An edge is on record before its POST, so none is ever an orphan.

use serde_json::json;
use simulator::Fault;
use simulator::aws::{action, refusal};

use crate::scenario::*;

#[test]
fn an_edge_is_recorded_before_its_post_so_a_crash_leaves_no_orphan() {
    let s = Scenario::queued(depot(["bins", "crates"]));
    s.snowflake.fail_next(2, Fault::StallAfter);
    s.post_sync();
    let crashed = s.crash_when(|| s.edges().len() == 2, || ());
    assert_eq!(s.states(), ["bins intended", "crates intended"]);

    s.put(depot(["bins"]));
    s.redeliver(&crashed.message);
    s.drain();
    assert_eq!(s.tables(), ["bins"]);
    assert_eq!(s.all_states(), ["bins sent", "crates removed"]);
}

#[test]
fn an_edge_is_no_longer_believed_in_once_its_delete_may_have_been_made() {
    let s = Scenario::queued(depot(["bins", "crates"])).synced();
    s.put(depot(["bins"]));
    s.snowflake
        .set_fault(|call| (call.method == "DELETE").then_some(Fault::StallAfter));
    s.post_sync();
    let crashed = s.crash_when(|| s.edges().len() == 1, || ());
    s.snowflake.clear_fault();
    assert_eq!(s.states(), ["bins sent", "crates removing"]);

    s.put(depot(["bins", "crates"]));
    s.redeliver(&crashed.message);
    s.drain();
    assert_eq!(s.tables(), ["bins", "crates"]);
    assert_eq!(s.states(), ["bins sent", "crates sent"]);
}

#[test]
fn what_cannot_be_recorded_is_neither_sent_nor_removed() {
    for next in [&["bins", "crates", "docks"][..], &["bins"]] {
        let s = Scenario::queued_on_stand_in(depot(["bins", "crates"])).synced();
        s.put(depot(next));
        s.forget();
        let denied = Fault::Reply(refusal(400, "AccessDeniedException", "Not for this role"));
        s.aws
            .set_fault(move |call| (action(call)? == "TransactWriteItems").then(|| denied.clone()));
        s.post_sync();
        s.fail();
        assert_eq!(s.snowflake.call_count(), 0);
        assert_says(
            &s.last_run()["error"],
            &["LEDGER_TABLE", "AccessDeniedException"],
        );
    }
}

#[test]
fn an_unchanged_sync_rewrites_no_edge_and_costs_snowflake_nothing() {
    let s = Scenario::queued_on_stand_in(depot(numbered(1000))).synced();
    s.worker().kill();
    let batches = s.aws.state().count("TransactWriteItems");
    let written = s.aws.state().dynamodb.items_written;
    assert_has(&s.sync(), json!({"sent": 0, "unchanged": 1000}));
    assert_eq!((s.snowflake.call_count(), s.fivetran.call_count()), (0, 3));
    assert_eq!(s.aws.state().count("TransactWriteItems"), batches);
    assert_eq!(
        s.aws.state().dynamodb.items_written,
        written + 2,
        "the lease is taken and given up"
    );
}

#[test]
fn without_a_queue_the_webhook_keeps_the_ledger_itself() {
    let s = Scenario::queued(depot(["bins", "crates"]))
        .with("QUEUE_URL", "")
        .synced();
    s.put(depot(["bins", "docks"]));
    assert_has(
        &s.post_sync().json(),
        json!({"sent": 1, "removed": 1, "unchanged": 1}),
    );
    assert_eq!(s.states(), ["bins sent", "docks sent"]);

    s.fivetran.state().connections.clear();
    s.deliver(&simulator::fivetran::payload::lifecycle(
        "delete_connector",
        &depot(NONE),
    ));
    assert_eq!(s.edges(), NONE);
}

#[test]
fn without_a_ledger_everything_is_sent_and_nothing_removed() {
    for s in [
        Scenario::inline(depot(NONE)),
        Scenario::queued(depot(NONE)).with("LEDGER_TABLE", ""),
    ] {
        s.sync_of(&depot(["bins", "crates"]));
        assert_has(
            &s.sync_of(&depot(["bins"])),
            json!({"sent": 1, "removed": 0}),
        );
        assert_eq!(s.tables(), ["bins", "crates"]);
    }
}

//! A 2xx counts only if it is Snowflake's own answer, or a read-back confirms it.

use serde_json::json;
use simulator::snowflake::LINEAGE_PATH;
use simulator::{Fault, Reply};

use crate::scenario::*;

#[test]
fn an_answer_that_only_looks_like_success_changes_no_record() {
    let replies = [
        Reply::html(200),
        Reply::bytes(200, "text/html", "\u{feff}<p>Sign in"),
        Reply::bytes(200, "text/plain", "OK"),
        Reply::json(200, &json!({"code": "390100", "message": "Not now"})),
        Reply::json(200, &json!({"status": "unsuccessful"})),
        Reply::empty(202),
    ];
    let cases = replies
        .iter()
        .flat_map(|reply| [true, false].map(|has_read_back| (reply.clone(), has_read_back)));
    side_by_side(cases, |(reply, has_read_back)| {
        let s = Scenario::queued_on_stand_in(depot(["bins", "crates"])).synced();
        s.snowflake.state().variant.get_deployed = has_read_back;
        s.snowflake.set_fault(move |call| {
            (call.path == LINEAGE_PATH).then(|| Fault::Reply(reply.clone()))
        });
        s.put(depot(["bins", "docks"]));
        s.post_sync();
        let message = s.fail();
        assert_eq!(
            s.states(),
            ["bins sent", "crates removing", "docks intended"]
        );
        s.snowflake.clear_fault();
        s.redeliver(&message);
        s.drain();
        assert_eq!(s.tables(), ["bins", "docks"]);
    });
}

#[test]
fn an_unknown_answer_counts_once_a_read_back_confirms_it() {
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates"])).synced();
    s.snowflake.set_fault(|call| {
        (call.path == LINEAGE_PATH).then(|| Fault::ReplyAfter(Reply::json(200, &json!({"id": 7}))))
    });
    assert_has(
        &s.sync_of(&depot(["bins", "docks"])),
        json!({"outcome": "done", "sent": 1, "removed": 1}),
    );
}

#[test]
fn a_failed_rename_posts_no_old_edge_that_a_garbled_read_back_left_in_doubt() {
    let s = Scenario::queued_on_stand_in(depot(["bins"])).synced();
    s.snowflake.state().recreate_table("RAW.DEPOT_PUBLIC.BINS");
    // These answer the new edge's POST, its read-back, and the old edge's read-back.
    let garbled = Reply::json(200, &json!({"id": 7}));
    s.snowflake.fail_next(3, Fault::Reply(garbled));
    s.put(moved(["bins"]));
    s.post_sync();
    s.fail();
    assert_eq!(s.edges(), Vec::<String>::new());
}

#[test]
fn a_202_is_polled_at_snowflakes_own_address() {
    let s = Scenario::inline(depot(["bins"]));
    let mut polls = 0;
    s.snowflake.set_fault(move |call| {
        let running =
            Reply::empty(202).header("location", "https://elsewhere.example/api/v2/results/h1");
        if call.path == LINEAGE_PATH {
            return Some(Fault::ReplyAfter(running));
        }
        polls += 1;
        Some(Fault::Reply(if polls < 2 {
            running
        } else {
            Reply::empty(200)
        }))
    });
    assert_has(&s.sync(), json!({"sent": 1}));
    assert_eq!(s.snowflake.calls_to("GET", "/api/v2/results/h1").len(), 2);
}

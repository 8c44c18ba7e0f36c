//! Snowflake caps an account's edges, and other producers share the cap.

use serde_json::json;
use simulator::snowflake::{LINEAGE_PATH, refusal};
use simulator::{Fault, Shared};

use crate::scenario::*;

fn leave_room(s: &Scenario, room: usize) {
    let mut snowflake = s.snowflake.state();
    snowflake.edge_cap = snowflake.quota_used() + room;
}

/// Starts to keep the highest number of edges that Snowflake holds at once.
fn watch_peak(s: &Scenario) -> Shared<usize> {
    let peak = Shared::<usize>::default();
    let (seen, snowflake) = (peak.clone(), s.snowflake.shared());
    s.snowflake.set_observer(move |_, _| {
        let edges = snowflake.lock().edge_count();
        let mut seen = seen.lock();
        *seen = edges.max(*seen);
    });
    peak
}

#[test]
fn a_move_completes_with_no_room_whatever_status_marks_the_cap() {
    side_by_side([400, 403, 409, 507], |status| {
        let s = Scenario::queued_on_stand_in(depot(numbered(60))).synced();
        s.snowflake.state().variant.cap_error.0 = status;
        leave_room(&s, 0);
        assert_has(
            &s.sync_of(&moved(numbered(60))),
            json!({"outcome": "done", "sent": 60, "removed": 60}),
        );
        assert!(
            s.edges()
                .iter()
                .all(|edge| edge.starts_with("postgres://moved")),
            "{status}"
        );
    });
}

#[test]
fn a_rename_that_frees_no_place_does_not_take_another_tables() {
    let s = Scenario::queued_on_stand_in(depot(numbered(60))).synced();
    let mut twin = depot(numbered(60).into_iter().step_by(2));
    twin.id = "twin".into();
    s.sync_of(&twin);
    leave_room(&s, 0);
    s.sync_of(&moved(numbered(60)));
    assert_eq!(s.tables(), numbered(60));
}

#[test]
fn old_and_new_never_stand_together_in_bulk() {
    side_by_side([18_000, 125, 120], |budget| {
        let s = Scenario::queued_on_stand_in(depot(numbered(120)))
            .with("EDGE_BUDGET", budget)
            .synced();
        let peak = watch_peak(&s);
        assert_has(
            &s.sync_of(&moved(numbered(120))),
            json!({"sent": 120, "removed": 120, "skipped": {}}),
        );
        assert!(
            *peak.lock() <= 120 + 16,
            "{} edges with a budget of {budget}",
            *peak.lock()
        );
    });
}

#[test]
fn successors_stop_going_beyond_the_budget_while_their_predecessors_stay() {
    side_by_side([403, 200], |status| {
        let s = Scenario::queued_on_stand_in(depot(numbered(60)))
            .with("EDGE_BUDGET", 60)
            .synced();
        s.snowflake
            .set_fault(move |call| (call.method == "DELETE").then(|| Fault::status(status)));
        s.put(moved(numbered(60)));
        for _ in 0..2 {
            s.sync();
            assert_eq!(
                (s.edges().len(), s.reported("over_budget").len()),
                (60 + 16, 44)
            );
        }
        s.snowflake.clear_fault();
        assert_has(&s.sync(), json!({"sent": 44, "removed": 60}));
    });
}

#[test]
fn a_move_with_room_for_a_third_of_its_edges_costs_few_more_calls_to_the_ledger() {
    let [roomy, tight] = [18_000, 400].map(|budget| {
        let s = Scenario::queued_on_stand_in(depot(numbered(300)))
            .with("EDGE_BUDGET", budget)
            .synced();
        s.aws.clear_calls();
        assert_has(
            &s.sync_of(&moved(numbered(300))),
            json!({"sent": 300, "removed": 300}),
        );
        s.aws.call_count()
    });
    assert!(tight < 2 * roomy, "{tight} calls against {roomy}");
}

#[test]
fn room_that_a_move_uses_again_is_not_overrun_when_predecessors_begin_to_stay() {
    let s = Scenario::queued_on_stand_in(depot(numbered(300)))
        .with("EDGE_BUDGET", 400)
        .synced();
    // The first hundred edges go, with two DELETEs each.
    let mut deletes = 0;
    s.snowflake.set_fault(move |call| {
        deletes += usize::from(call.method == "DELETE");
        (call.method == "DELETE" && deletes > 200).then(|| Fault::status(403))
    });
    s.sync_of(&moved(numbered(300)));
    assert_eq!(
        (s.edges().len(), s.reported("over_budget").len()),
        (400 + 16, 84)
    );
}

#[test]
fn an_outage_of_ingestion_during_a_move_removes_nothing() {
    side_by_side([400, 403, 503], |status| {
        let s = Scenario::queued_on_stand_in(depot(numbered(5))).synced();
        let refused = Fault::Reply(refusal(status, "390000", "Not now"));
        s.snowflake
            .set_fault(move |call| call.is("POST", LINEAGE_PATH).then(|| refused.clone()));
        s.put(moved(numbered(5)));
        s.post_sync();
        s.work();
        assert_eq!((s.deletes(), s.edges().len()), (0, 5), "{status}");
    });
}

#[test]
fn a_predecessor_comes_back_if_its_successor_is_rejected_for_its_own_sake() {
    let s = Scenario::queued_on_stand_in(depot(numbered(40))).synced();
    let before = s.edges();
    let rejected = Fault::Reply(refusal(400, "390000", "Not that name"));
    s.snowflake.set_fault(move |call| {
        call.text()
            .contains("moved.example")
            .then(|| rejected.clone())
    });
    assert_has(
        &s.sync_of(&moved(numbered(40))),
        json!({"removed": 0, "skipped": {"rejected": 40}}),
    );
    assert_eq!(s.edges(), before);
}

#[test]
fn removals_make_room_first_and_are_not_stopped_by_rejected_posts() {
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates"])).synced();
    leave_room(&s, 0);
    let run = s.sync_of(&depot(["bins"]).tables("public", numbered(50)));
    assert_has(
        &run,
        json!({"sent": 1, "removed": 1, "skipped": {"rejected": 49}}),
    );
    let rejections = s
        .log_records()
        .into_iter()
        .filter(|line| line["reason"] == "rejected");
    assert_eq!(rejections.count(), 1, "request ids must not split the line");
}

#[test]
fn a_new_database_must_resolve_before_a_full_budget_gives_up_the_old_edges() {
    let s = Scenario::queued_on_stand_in(depot(numbered(20)))
        .with("EDGE_BUDGET", 20)
        .synced();
    let s = s
        .with("CONNECTOR_ID", ID)
        .with("SNOWFLAKE_DATABASE", "LAKE");
    let unknown = Fault::Reply(refusal(400, "394919", "Unknown"));
    s.snowflake
        .set_fault(move |call| call.text().contains("LAKE.").then(|| unknown.clone()));
    assert_has(&s.sync(), json!({"removed": 0, "unresolved": 20}));

    s.snowflake.clear_fault();
    assert_has(&s.sync(), json!({"sent": 20, "removed": 20}));
}

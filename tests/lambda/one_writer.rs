//! One writer for a connection, one Snowflake account for a ledger.

use std::time::Duration;

use serde_json::json;
use simulator::Fault;

use crate::scenario::*;

/// A worker that died in the middle of a run, and its message.
fn crashed(s: &Scenario) -> simulator::aws::Message {
    s.snowflake.fail_next(1, Fault::StallBefore);
    s.post_sync();
    let message = s
        .crash_when(|| s.snowflake.call_count() == 1, || ())
        .message;
    s.forget();
    message
}

#[test]
fn a_lease_keeps_out_all_but_a_redelivery_of_its_holder() {
    let s = Scenario::queued(depot(["bins"]));
    let holder = crashed(&s);
    s.send("another group", &json!({"connection": ID}).to_string());
    s.fail();
    assert_says(&s.last_run()["error"], &["another run is writing"]);
    assert_eq!(s.vendor_calls(), 0);

    assert_has(&s.sync_of(&yard(["vans"])), json!({"sent": 1}));
    s.redeliver(&holder);
    s.drain();
    assert_eq!(s.tables(), ["bins", "vans"]);
}

#[test]
fn the_webhook_without_a_queue_respects_the_lease() {
    let s = Scenario::queued(depot(["bins"]));
    crashed(&s);
    let answer = s.with("QUEUE_URL", "").post_sync();
    assert_eq!(answer.status, 503);
    assert_says(answer.body, &["another run is writing"]);
}

#[test]
fn a_lease_ends_at_its_holders_deadline() {
    let s = Scenario::queued_on_stand_in(depot(["bins"]));
    let before = jiff::Timestamp::now();
    crashed(&s);
    let mut head = s
        .items()
        .into_iter()
        .find(|item| item["sk"]["S"] == ID)
        .unwrap();
    let mut body: serde_json::Value =
        serde_json::from_str(head["body"]["S"].as_str().unwrap()).unwrap();
    let until: jiff::Timestamp = body["lease"]["until"].as_str().unwrap().parse().unwrap();
    let second = Duration::from_secs(1);
    assert!((before + s.timeout - second..jiff::Timestamp::now() + s.timeout).contains(&until));

    s.send("another group", &json!({"connection": ID}).to_string());
    let kept_out = s.fail();
    let waits = s.aws.state().queue(QUEUE).messages()[1]
        .changed_visibility
        .unwrap();
    assert!(
        waits <= s.timeout + second,
        "it comes back when the lease ends"
    );

    body["lease"]["until"] = before.to_string().into();
    head["body"]["S"] = body.to_string().into();
    s.put_item(&head);
    s.delete(&kept_out);
    s.send("another group", &kept_out.body);
    s.drain();
    assert_eq!(s.tables(), ["bins"]);
}

#[test]
fn a_ledger_refuses_another_snowflake_account() {
    let s = Scenario::queued(depot(["bins"]))
        .synced()
        .with("SNOWFLAKE_ACCOUNT", "ACME-TEST");
    let before = s.items();
    s.forget();
    s.post_sync();
    s.fail();
    assert_says(
        &s.last_run()["error"],
        &["ACME-PROD", "ACME-TEST", "LEDGER_TABLE"],
    );
    assert_eq!((s.vendor_calls(), s.items()), (0, before));
}

#[test]
fn a_ledger_with_no_edge_may_change_its_account() {
    let mut s = Scenario::queued(depot(["bins"]))
        .with("SNOWFLAKE_ACCOUNT", "ACME-PORD")
        .synced();
    assert_eq!(s.edges(), NONE);
    s.set("SNOWFLAKE_ACCOUNT", "ACME-PROD");
    assert_has(&s.sync(), json!({"sent": 1}));
}

#[test]
fn a_run_goes_by_the_time_of_aws_and_not_by_its_own() {
    let s = Scenario::queued_on_stand_in(depot(["bins"]));
    let aws_time = jiff::Timestamp::now() - Duration::from_secs(24 * 60 * 60);
    s.aws.state().clock = Some(aws_time);
    s.sync();
    let item = s
        .items()
        .into_iter()
        .find(|item| item["pk"]["S"] == "heads")
        .unwrap();
    let body: serde_json::Value =
        serde_json::from_str(item["body"]["S"].as_str().unwrap()).unwrap();
    let started: jiff::Timestamp = body["head"]["completed_from"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!(started.as_second(), aws_time.as_second());
}

#[test]
fn times_that_a_fast_clock_has_stored_silence_no_message() {
    let s = Scenario::queued_on_stand_in(depot(["bins"])).synced();
    s.age_records(-24 * 60);
    assert_has(
        &s.sync_of(&depot(["bins", "crates"])),
        json!({"outcome": "done", "sent": 2}),
    );
}

#[test]
fn a_run_that_wakes_after_its_lease_writes_nothing_and_the_next_run_mends_what_it_undid() {
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates"])).synced();
    let mut later = Some(s.items());
    s.put(depot(["bins"]));
    // While the run waits for its DELETE, another takes the lease, sends the edge again and ends.
    let aws = s.aws.shared();
    s.snowflake.set_fault(move |_| {
        for item in later.take().iter().flatten() {
            aws.lock().dynamodb.put(LEDGER, item);
        }
        None
    });
    s.post_sync();
    let message = s.fail();
    assert_has(&s.last_run(), json!({"outcome": "waiting"}));
    assert_eq!(s.states(), ["bins sent", "crates sent"]);
    assert_eq!(s.tables(), ["bins"]);

    s.put(depot(["bins", "crates"]));
    s.redeliver(&message);
    s.drain();
    assert_eq!(s.tables(), ["bins", "crates"]);
}

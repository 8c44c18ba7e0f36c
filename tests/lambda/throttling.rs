//! Waiting is not failing: rate limits, Fivetran's quota, and when a message comes back.

use std::time::Duration;

use serde_json::{Value, json};
use simulator::fivetran::{Quota, Table, payload};
use simulator::lambda::event;
use simulator::{Fault, Reply};

use crate::scenario::*;

fn queued() -> Scenario {
    let s = Scenario::queued_on_stand_in(depot(["bins"]));
    s.post_sync();
    s
}

/// For how many seconds the queue's first message was last given back.
fn delay(s: &Scenario) -> u64 {
    let first = &s.aws.state().queue(QUEUE).messages()[0];
    first.changed_visibility.unwrap().as_secs()
}

fn let_time_pass(s: &Scenario) {
    s.aws.state().queue(QUEUE).release_in_flight();
}

#[test]
fn no_number_of_waits_makes_a_dead_letter_and_each_is_kept() {
    let s = queued();
    s.fivetran.fail_next(usize::MAX, Fault::rate_limited(600));
    for runs in 1..=8 {
        while s.work().is_some() {}
        assert_eq!(s.fivetran.call_count(), runs);
        assert!((540..=600).contains(&delay(&s)), "{}", delay(&s));
        let_time_pass(&s);
    }
    s.fivetran.clear_fault();
    s.drain();
    assert_eq!(s.tables(), ["bins"]);
    assert!(s.dead_letters().is_empty());
    assert_eq!((s.metric("RunsFailed"), s.metric("RunsOverdue")), (0, 0));
}

#[test]
fn the_copy_of_a_waiting_message_keeps_its_webhook_and_its_time() {
    let s = queued();
    s.fivetran.fail_next(2, Fault::rate_limited(600));
    let original = s.fail();
    let_time_pass(&s);
    assert!(s.work().unwrap().is_done);
    let [before, after]: [Value; 2] =
        [&original.body, &s.fail().body].map(|body| serde_json::from_str(body).unwrap());
    let queued = jiff::Timestamp::from_millisecond(original.sent_timestamp).unwrap();
    assert_has(
        &after,
        json!({"news": "synced", "occasion": before["occasion"], "queued": queued}),
    );
}

#[test]
fn waiting_too_long_or_too_often_raises_an_alarm() {
    let long_ago = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(91);
    for (message, alarms, left) in [
        (json!({"connection": ID, "queued": long_ago}), 2, 1),
        (json!({"connection": ID, "hops": 12}), 1, 0),
    ] {
        let s = Scenario::queued_on_stand_in(depot(["bins"]));
        s.fivetran.fail_next(usize::MAX, Fault::rate_limited(600));
        s.send(ID, &message.to_string());
        s.redeliver(&s.fail());
        assert!(s.work().unwrap().is_done);
        assert_eq!(s.metric("RunsOverdue"), alarms);
        assert_eq!(s.aws.state().queue(QUEUE).len(), left);
    }
}

#[test]
fn failures_come_back_soon_and_then_ever_later_until_they_are_dead_letters() {
    let s = queued();
    s.snowflake.fail_next(usize::MAX, Fault::status(403));
    let mut delays = Vec::new();
    while s.work().is_some() {
        delays.push(delay(&s));
        let_time_pass(&s);
    }
    assert_eq!(delays, [30, 90, 600, 3600, 3600]);
    assert_eq!((s.dead_letters().len(), s.metric("RunsFailed")), (1, 5));
}

#[test]
fn a_long_retry_after_becomes_the_visibility_timeout_up_to_11_hours() {
    for (status, asked, given) in [(429, 3600, 3600), (503, 120, 120), (429, 86_400, 11 * 3600)] {
        let s = queued();
        let reply = Reply::empty(status).header("retry-after", asked);
        s.snowflake.fail_next(1, Fault::Reply(reply));
        s.fail();
        assert_eq!(delay(&s), given);
    }
}

#[test]
fn seconds_of_429s_are_waited_out_with_one_request_at_a_time() {
    let s = Scenario::inline(depot(numbered(100)));
    let mut first = None;
    s.snowflake.set_fault(move |call| {
        let lasted = call.arrived - *first.get_or_insert(call.arrived);
        (lasted < Duration::from_secs(3)).then(|| Fault::status(429))
    });
    assert_has(&s.sync(), json!({"outcome": "done", "sent": 100}));
    let refused = s.snowflake.call_count() - 100;
    assert!(refused <= 16 + 12 + 20, "{refused} calls were refused");
}

#[test]
fn a_run_that_gets_only_429s_until_its_deadline_waits() {
    let s = hurried(|timeout| {
        let mut s = Scenario::queued_on_stand_in(depot(numbered(40)));
        s.look_at("warming_up");
        s.forget();
        s.post_sync();
        s.snowflake.fail_next(usize::MAX, Fault::status(429));
        s.timeout = timeout;
        s.fail();
        (s.snowflake.call_count() > 16 && !s.runs().is_empty()).then_some(s)
    });
    assert_has(&s.last_run(), json!({"outcome": "waiting"}));
    assert_says(&s.last_run()["error"], &["Snowflake answered 429"]);
    assert_eq!((delay(&s), s.metric("RunsFailed")), (60, 0));
}

#[test]
fn a_first_sync_at_a_fixed_rate_completes_in_one_run() {
    let s = Scenario::queued_on_stand_in(depot(numbered(300)));
    s.snowflake.admit_per_second(100);
    assert_has(&s.sync(), json!({"outcome": "done", "sent": 300}));
    assert_eq!(s.runs().len(), 1);
    assert!(
        s.snowflake.call_count() < 600,
        "{}",
        s.snowflake.call_count()
    );
}

#[test]
fn under_a_fifth_of_the_quota_tables_are_published_and_their_columns_wait() {
    let bins = depot(NONE).table("public", Table::new("bins").columns(["id"]));
    let s = Scenario::queued_on_stand_in(bins).with("COLUMN_LINEAGE", true);
    s.fivetran.state().quota = Quota::with_remaining(20_000, 3900);
    assert_has(&s.sync(), json!({"sent": 1, "column_edges": 0}));
    assert_eq!(s.column_calls(), (0, 0));

    s.fivetran.state().quota = Quota::with_remaining(20_000, 4100);
    assert_has(&s.sync(), json!({"column_edges": 1}));
}

#[test]
fn work_that_is_put_off_for_the_last_twentieth_of_the_quota_spends_none_of_it() {
    let s = queued();
    s.put(yard(["vans"]));
    s.post(&payload::sync_end(&yard(NONE)));
    s.fivetran.state().quota = Quota::with_remaining(1000, 50);
    s.fail();
    s.fail();
    assert_eq!((s.vendor_calls(), delay(&s)), (1, 1800));

    s.fivetran.state().quota = Quota::with_remaining(1000, 60);
    let_time_pass(&s);
    s.drain();
    assert_eq!(s.tables(), ["bins", "vans"]);
}

#[test]
fn a_schedule_that_must_wait_for_fivetran_queues_what_the_ledger_knows() {
    let s = Scenario::queued_on_stand_in(depot(["bins"])).synced();
    s.fivetran.fail_next(1, Fault::rate_limited(3600));
    let outcome = s.worker().invoke(&event::scheduled(), s.timeout);
    assert_eq!(outcome.response(), json!({"queued": 1}));
}

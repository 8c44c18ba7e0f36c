//! Work that outlasts an invocation. Saving progress within a short margin needs the simulator's speed.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use simulator::Fault;
use simulator::fivetran::payload;
use simulator::lambda::Outcome;
use simulator::lambda::event::HttpRequest;

use crate::scenario::*;

/// More than fit one invocation of `slow`.
const TABLES: usize = 45;

/// A warm deployment with one webhook queued.
fn slow(timeout: Duration) -> Scenario {
    // The ledger then makes every edge due, so only the continuation keeps a table from being sent twice.
    let mut s = Scenario::queued_on_stand_in(depot(numbered(TABLES)))
        .with("CONCURRENCY", 1)
        .with("REFRESH_AFTER", 0);
    s.look_at("warming_up");
    s.post_sync();
    s.forget();
    s.snowflake.set_latency(timeout / 40);
    s.timeout = timeout;
    s
}

fn sent(s: &Scenario) -> u64 {
    s.runs()
        .iter()
        .map(|run| run["sent"].as_u64().unwrap())
        .sum()
}

#[test]
fn a_continuation_goes_on_where_its_parent_stopped() {
    let (s, messages) = hurried(|timeout| {
        let s = slow(timeout);
        let messages = std::iter::from_fn(|| s.work())
            .map(|delivery| delivery.is_done.then_some(delivery.message));
        let messages: Vec<_> = messages.collect::<Option<_>>()?;
        Some((s, messages))
    });
    assert!(messages.len() >= 2);
    assert_eq!(
        (s.tables(), sent(&s), s.metric("RunsFailed")),
        (numbered(TABLES), TABLES as u64, 0)
    );
    assert_eq!(
        BTreeSet::from_iter(messages.iter().map(|message| &message.deduplication_id)).len(),
        messages.len()
    );
    assert!(messages.iter().all(|message| message.group_id == ID));
    assert_says(&messages[1].body, &["\"hops\":1"]);
    assert_eq!(
        BTreeSet::from_iter(
            s.events()
                .iter()
                .map(|event| event["eventTime"].to_string())
        )
        .len(),
        1
    );
}

/// Applies `fault` to each write of edges' records.
fn on_records(s: &Scenario, fault: Fault) {
    s.aws.set_fault(move |call| {
        let is_write = simulator::aws::action(call)? == "TransactWriteItems";
        (is_write && call.json().to_string().contains("edges#")).then(|| fault.clone())
    });
}

#[test]
fn a_run_stops_in_time_for_a_write_that_takes_longer_than_the_margin() {
    let s = hurried(|timeout| {
        let s = slow(timeout);
        on_records(&s, Fault::Delay(timeout * 2 / 9));
        s.work()?.is_done.then_some(s)
    });
    assert_has(&s.last_run(), json!({"outcome": "unfinished"}));
    assert_eq!(sent(&s), s.tables().len() as u64);
}

#[test]
fn a_message_whose_run_stalls_until_the_deadline_comes_back_soon() {
    let delay = hurried(|timeout| {
        let s = slow(timeout);
        on_records(&s, Fault::StallBefore);
        s.fail();
        s.aws.state().queue(QUEUE).messages()[0].changed_visibility
    });
    assert_eq!(delay, Duration::from_secs(30));
}

#[test]
fn a_chain_ends_after_12_continuations() {
    side_by_side([(11, 1), (12, 0)], |(hops, continuations)| {
        let s = hurried(|timeout| {
            let s = slow(timeout);
            s.delete(&s.receive(1)[0]);
            s.send(ID, &json!({"connection": ID, "hops": hops}).to_string());
            s.work()?.is_done.then_some(s)
        });
        assert_eq!(s.receive(10).len(), continuations);
        assert_eq!(
            s.log().contains("the rest waits for the next sync"),
            continuations == 0
        );
    });
}

#[test]
fn a_run_without_progress_fails_and_queues_nothing() {
    let s = hurried(|timeout| {
        let s = slow(timeout);
        s.snowflake.fail_next(usize::MAX, Fault::StallBefore);
        s.fail();
        (s.snowflake.call_count() > 0 && !s.runs().is_empty()).then_some(s)
    });
    assert_has(&s.last_run(), json!({"outcome": "failed"}));
    assert_eq!(s.aws.state().queue(QUEUE).len(), 1);
}

#[test]
fn a_continuation_that_cannot_be_queued_fails_its_parent() {
    hurried(|timeout| {
        let s = slow(timeout);
        let refusal = Fault::Reply(simulator::aws::refusal(
            400,
            "AccessDenied",
            "Not for this role",
        ));
        s.aws.set_fault(move |call| {
            (simulator::aws::action(call)? == "SendMessageBatch").then(|| refusal.clone())
        });
        s.fail();
        s.log().contains("AccessDenied").then_some(())
    });
}

#[test]
fn without_a_queue_too_much_work_is_a_5xx_and_a_ledger_keeps_its_progress() {
    let (s, answer) = hurried(|timeout| {
        let s = slow(timeout)
            .with("QUEUE_URL", "")
            .with("REFRESH_AFTER", "");
        s.webhook().invoke(
            &HttpRequest::webhook(&payload::creation_probe(), SIGNING_KEY).http_api(),
            timeout * 30,
        );
        let outcome = s.webhook().invoke(
            &HttpRequest::webhook(&sync_end(), SIGNING_KEY).http_api(),
            timeout,
        );
        let answer = (outcome != Outcome::TimedOut).then(|| outcome.http())?;
        (answer.status != 503).then_some((s, answer))
    });
    assert_eq!(answer.status, 504);
    assert_says(s.log(), &["deploy with the queue"]);

    let mut s = s;
    s.timeout *= 30;
    s.snowflake.set_latency(Duration::ZERO);
    assert_has(&s.sync(), json!({"unchanged": answer.json()["sent"]}));
    assert_eq!(s.tables(), numbered(TABLES));
}

#[test]
fn a_deadline_before_the_year_2000_is_a_duration() {
    let s = Scenario::inline(depot(["bins"]));
    s.webhook().set_deadline_header(Some(600_000));
    assert_has(&s.sync(), json!({"sent": 1}));
}

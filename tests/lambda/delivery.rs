//! Concurrency, retries, and when to stop.

use std::time::Duration;

use serde_json::json;
use simulator::{Fault, Reply, Server, Transport};

use crate::scenario::*;

#[test]
fn calls_overlap_up_to_the_limit_on_connections_that_are_reused() {
    for (setting, most) in [("", 16), ("3", 3)] {
        let s = Scenario::inline(depot(numbered(most * 10))).with("CONCURRENCY", setting);
        s.snowflake.set_latency(Duration::from_millis(30));
        assert_has(&s.sync(), json!({"sent": most * 10}));
        assert!(
            (2..=most).contains(&s.snowflake.peak_in_flight()),
            "{}",
            s.snowflake.peak_in_flight()
        );
        assert!(
            s.snowflake.sockets_opened() <= most * 3,
            "{}",
            s.snowflake.sockets_opened()
        );
    }
}

#[test]
fn both_vendors_are_reached_over_tls() {
    let (fivetran, snowflake) = (
        simulator::Fivetran::start_tls(),
        simulator::Snowflake::start_tls(),
    );
    fivetran.state().add(depot(["bins"]));
    let s = Scenario::inline(depot(NONE)).with("FIVETRAN_API_URL", fivetran.url());
    s.with("SNOWFLAKE_URL", snowflake.url()).sync();
    assert_eq!(snowflake.state().edge_count(), 1);
}

#[test]
fn what_may_pass_is_retried_within_the_run() {
    let statuses = [408, 429, 500, 502, 503, 504].map(Fault::status);
    side_by_side(
        statuses
            .into_iter()
            .chain([Fault::DropBefore, Fault::DropAfter]),
        |fault| {
            let s = Scenario::inline(depot(["bins"]));
            s.fivetran.fail_next(2, fault.clone());
            s.snowflake.fail_next(2, fault.clone());
            assert_has(&s.sync(), json!({"sent": 1}));
            assert_eq!(
                (s.fivetran.call_count(), s.snowflake.call_count()),
                (5, 3),
                "{fault:?}"
            );
            assert_eq!(s.events()[0], s.events()[2]);
        },
    );
}

#[test]
fn what_cannot_pass_is_not_retried() {
    let s = Scenario::inline(depot(["bins"]));
    for status in [400, 403, 404, 415] {
        s.forget();
        s.snowflake.fail_next(1, Fault::status(status));
        s.post_sync();
        assert_eq!(s.snowflake.call_count(), 1, "{status}");
    }
}

#[test]
fn a_short_retry_after_is_waited_for() {
    let s = Scenario::inline(depot(["bins"]));
    s.fivetran.fail_next(1, Fault::rate_limited(1));
    s.snowflake
        .fail_next(1, Fault::Reply(Reply::empty(503).header("retry-after", 1)));
    assert_has(&s.sync(), json!({"sent": 1}));
    for calls in [s.fivetran.calls(), s.snowflake.calls()] {
        assert!(calls[1].arrived - calls[0].arrived >= Duration::from_secs(1));
    }
}

#[test]
fn a_long_retry_after_ends_the_run() {
    let s = Scenario::inline(depot(numbered(100)));
    let tomorrow = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24);
    for asked in [
        "3600".to_owned(),
        tomorrow.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string(),
    ] {
        s.forget();
        s.snowflake.fail_next(
            usize::MAX,
            Fault::Reply(Reply::empty(429).header("retry-after", asked)),
        );
        assert_says(s.post_sync().body, &["asks for a pause"]);
        assert!(s.snowflake.call_count() <= 16);
    }
}

#[test]
fn fewer_calls_overlap_after_a_429() {
    let latency = Duration::from_millis(100);
    let s = Scenario::inline(depot(numbered(24))).with("CONCURRENCY", 8);
    s.snowflake.set_latency(latency);
    s.snowflake.fail_next(8, Fault::status(429));
    assert_has(&s.sync(), json!({"sent": 24}));
    // With at most six in flight, any seventh call has waited for an answer.
    let mut arrivals: Vec<_> = s
        .snowflake
        .calls()
        .iter()
        .map(|call| call.arrived)
        .collect();
    arrivals.sort();
    assert!(
        arrivals[8..20]
            .windows(7)
            .all(|seven| seven[6] - seven[0] >= latency)
    );
}

#[test]
fn an_endpoint_that_refuses_everything_gets_at_most_200_calls() {
    let cases = [400, 401, 403, 404, 503].map(|status| (status, 16));
    side_by_side(
        cases.into_iter().chain([(400, 128), (503, 128)]),
        |(status, concurrency)| {
            let s = Scenario::inline(depot(numbered(400))).with("CONCURRENCY", concurrency);
            s.snowflake.fail_next(usize::MAX, Fault::status(status));
            let answer = s.post_sync();
            assert_eq!(answer.status, 503, "{status}");
            assert_says(answer.body, &[&format!("Snowflake answered {status}")]);
            assert!(
                s.snowflake.call_count() <= 200,
                "{} calls at {status}",
                s.snowflake.call_count()
            );

            s.forget();
            s.fivetran.fail_next(usize::MAX, Fault::status(status));
            s.post_sync();
            assert!(
                s.vendor_calls() <= 5,
                "{} calls at {status}",
                s.vendor_calls()
            );
        },
    );
}

#[test]
fn the_200_calls_include_those_for_removals() {
    side_by_side(
        [
            (400, 16, 150),
            (400, 16, 31),
            (403, 16, 170),
            (404, 16, 20),
            (400, 128, 0),
        ],
        |(status, concurrency, new)| {
            let tables = numbered(300 + new);
            let s = Scenario::queued_on_stand_in(depot(&tables[..300]))
                .with("CONCURRENCY", concurrency)
                .synced();
            s.put(depot(&tables[140..]));
            s.forget();
            s.snowflake.fail_next(usize::MAX, Fault::status(status));
            s.post_sync();
            s.work();
            assert!(s.deletes() > 0, "{new} refused at {status}");
            assert!(
                s.snowflake.call_count() <= 200,
                "{} calls at {status}",
                s.snowflake.call_count()
            );
        },
    );
}

#[test]
fn any_number_of_unresolved_tables_is_tried_once_each_and_stops_nothing() {
    let s = Scenario::inline(depot(numbered(300)));
    s.snowflake.state().every_table_exists = false;
    s.snowflake
        .state()
        .create_table("RAW.DEPOT_PUBLIC.T0299", &[]);
    assert_has(&s.sync(), json!({"sent": 1, "waiting": 299}));
    assert_eq!(
        (s.posted(), s.reported("waiting").len()),
        (numbered(300), 299)
    );
}

#[test]
fn a_table_that_keeps_failing_costs_no_other() {
    let s = Scenario::inline(depot(["bins", "crates", "docks"])).with("CONCURRENCY", 1);
    s.snowflake
        .set_fault(|call| call.text().contains("BINS").then(|| Fault::status(500)));
    assert_eq!(s.post_sync().status, 503);
    assert_eq!(s.tables(), ["crates", "docks"]);
}

#[test]
fn no_redirect_is_followed() {
    let elsewhere = Server::answering(Transport::Plain, |_| Reply::empty(200));
    let s = Scenario::inline(depot(["bins"]));
    for vendor in [&*s.fivetran, &*s.snowflake] {
        for status in [301, 302, 307, 308] {
            vendor.fail_next(1, Fault::Reply(Reply::redirect(status, &elsewhere.url())));
            let answer = s.post_sync();
            assert_eq!(answer.status, 503);
            assert_says(answer.body, &["redirects are not followed"]);
        }
    }
    assert_eq!(elsewhere.call_count(), 0);
}

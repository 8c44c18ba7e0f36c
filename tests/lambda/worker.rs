//! The worker's messages: which are done, and which fail.

use serde_json::{Value, json};
use simulator::Fault;
use simulator::fivetran::payload;
use simulator::lambda::{Outcome, event};

use crate::scenario::*;

#[test]
fn a_backlog_costs_one_run() {
    let s = Scenario::queued(depot(["bins"]));
    (0..4).for_each(|_| drop(s.post_sync()));
    s.drain();
    let outcomes: Vec<_> = s.runs().iter().map(|run| run["outcome"].clone()).collect();
    assert_eq!(
        outcomes,
        ["done", "already_done", "already_done", "already_done"]
    );
    assert_eq!(s.vendor_calls(), 4);
}

#[test]
fn a_failed_run_covers_no_message() {
    let s = Scenario::queued(depot(["bins"]));
    (0..2).for_each(|_| drop(s.post_sync()));
    s.snowflake.fail_next(1, Fault::status(403));
    s.delete(&s.fail());
    s.drain();
    assert_eq!(s.tables(), ["bins"]);
}

#[test]
fn a_resync_in_a_backlog_is_not_taken_as_done() {
    let s = Scenario::queued(depot(["bins"])).synced();
    let resync = payload::lifecycle("resync_connector", &depot(NONE));
    for backlog in [
        [resync, sync_end()],
        [sync_end(), payload::historical_sync_end(&depot(NONE))],
    ] {
        s.snowflake.state().recreate_table("RAW.DEPOT_PUBLIC.BINS");
        backlog.iter().for_each(|payload| drop(s.post(payload)));
        s.drain();
        assert_eq!(s.tables(), ["bins"]);
    }
}

#[test]
fn a_cached_destination_changes_no_edge() {
    let s = Scenario::queued(depot(["bins"])).synced();
    let group = depot(NONE).group_id;
    s.fivetran
        .state()
        .add_group(simulator::fivetran::Group::snowflake(
            &group,
            "acme-prod.snowflakecomputing.com",
            "LAKE",
        ));
    s.sync_of(&depot(["bins", "crates"]));
    assert!(
        s.edges().iter().all(|edge| edge.contains("-> LAKE.")),
        "{:?}",
        s.edges()
    );
    assert_eq!(s.tables(), ["bins", "crates"]);
}

#[test]
fn a_destination_that_cannot_be_read_again_fails_only_a_run_with_changes() {
    let s = Scenario::queued_on_stand_in(depot(["bins"])).synced();
    s.fivetran.set_fault(|call| {
        call.path
            .contains("/destinations/")
            .then(|| Fault::status(403))
    });
    s.put(depot(["bins", "crates"]));
    s.post_sync();
    s.delete(&s.fail());
    assert_has(
        &s.sync_of(&depot(["bins"])),
        json!({"outcome": "done", "unchanged": 1}),
    );
}

#[test]
fn a_deletion_behind_a_backlog_still_removes_the_edges() {
    let s = Scenario::queued(depot(["bins"])).synced();
    s.post_sync();
    s.fivetran.state().connections.clear();
    s.deliver(&payload::lifecycle("delete_connector", &depot(NONE)));
    assert_eq!(s.edges(), NONE);
}

#[test]
fn in_a_batch_a_failure_takes_only_the_rest_of_its_group_with_it() {
    let s = Scenario::queued_on_stand_in(depot(["bins"]));
    s.put(yard(["vans"]));
    s.fivetran.fail_next(1, Fault::status(403));
    (0..2).for_each(|_| drop(s.post_sync()));
    s.send("misty_quarry", "garbage");
    s.post(&payload::sync_end(&yard(NONE)));
    let batch = s.receive(10);
    let failed = s
        .worker()
        .invoke(&event::sqs(QUEUE, &batch), s.timeout)
        .failed_messages();
    assert_eq!(
        failed,
        batch[..3]
            .iter()
            .map(|message| message.id.clone())
            .collect::<Vec<_>>()
    );
    assert_eq!(s.tables(), ["vans"]);
}

#[test]
fn malformed_messages_fail_alone_and_end_as_dead_letters() {
    let s = Scenario::queued(depot(["bins"]));
    let mut bodies = [
        "not JSON",
        "[\"tidal_kiln\"]",
        "{}",
        "{\"connection\":\"\"}",
        "{\"connection\":7}",
    ];
    bodies
        .iter()
        .enumerate()
        .for_each(|(group, body)| s.send(&group.to_string(), body));
    s.post_sync();
    while let Some(Worked { message, is_done }) = s.work() {
        if !is_done {
            assert_says(s.log(), &["malformed queue message", &message.id]);
            s.redeliver(&message);
        }
    }
    let mut dead: Vec<_> = s
        .dead_letters()
        .into_iter()
        .map(|message| message.body)
        .collect();
    dead.sort();
    bodies.sort_unstable();
    assert_eq!(dead, bodies);
    assert_eq!(s.tables(), ["bins"]);
}

#[test]
fn a_passing_fault_or_refused_credentials_fail_the_message_until_they_pass() {
    let s = Scenario::queued(depot(["bins", "crates"]));
    s.post_sync();
    for status in [503, 401] {
        s.snowflake.set_fault(move |call| {
            call.text()
                .contains("CRATES")
                .then(|| Fault::status(status))
        });
        s.redeliver(&s.fail());
    }
    assert_eq!(
        (s.metric("RunsFailed"), s.metric("CredentialsRefused")),
        (2, 1)
    );
    s.snowflake.clear_fault();
    s.forget();
    s.drain();
    assert_eq!(s.posted(), ["crates"]);
}

#[test]
fn the_messages_that_an_earlier_release_queued_are_done() {
    let fixture = include_str!("../fixtures/b9353ff/naming_1.json");
    let fixture: Value = serde_json::from_str(fixture).unwrap();
    let messages = fixture["messages"].as_array().unwrap();
    let s = Scenario::queued_on_stand_in(depot(["bins"]));
    for body in messages {
        s.send(ID, body.as_str().unwrap());
    }
    s.drain();
    assert_eq!((s.runs().len(), messages.len()), (14, 14));
    assert_eq!(s.tables(), ["bins"]);
    assert_has(
        &s.events()[0],
        json!({"eventTime": "2026-03-03T10:00:00.000Z"}),
    );
}

#[test]
fn destinations_are_cached_but_a_connections_group_is_not() {
    let s = Scenario::queued(depot(["bins"])).synced().synced();
    assert_eq!(s.fivetran.call_count(), 2);
    let lake =
        simulator::fivetran::Group::snowflake("lake", "acme-prod.snowflakecomputing.com", "LAKE");
    s.fivetran.state().add_group(lake);
    s.edit(|connection| connection.group_id = "lake".into());
    s.sync();
    assert_eq!(
        s.edges(),
        [format!(
            "{SOURCE} stock.public.bins -> LAKE.DEPOT_PUBLIC.BINS"
        )]
    );
}

#[test]
fn an_event_of_another_kind_is_an_error_that_says_what_the_worker_takes() {
    let s = Scenario::queued_on_stand_in(depot(NONE));
    for event in [
        json!({}),
        json!("ping"),
        json!({"headers": {}, "body": "{}"}),
    ] {
        let outcome = s.worker().invoke(&event, s.timeout);
        let Outcome::Error(error) = outcome else {
            panic!("{outcome:?}")
        };
        assert_says(error, &["SQS batches"]);
    }
}

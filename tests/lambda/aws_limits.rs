//! What AWS does under load, and moto never does.

use serde_json::json;
use simulator::aws::action;
use simulator::fivetran::Table;
use simulator::lambda::{Outcome, event};
use simulator::{Fault, Reply};

use crate::scenario::*;

#[test]
fn a_throttled_transaction_is_made_again_and_every_page_is_read() {
    let s = Scenario::queued_on_stand_in(depot(numbered(60)));
    s.aws.state().dynamodb.throttled_transactions = 3;
    s.aws.state().dynamodb.page_bytes = 1;
    assert_has(&s.sync(), json!({"sent": 60}));
    assert_has(
        &s.sync_of(&depot(numbered(35))),
        json!({"sent": 0, "unchanged": 35, "removed": 25}),
    );
    assert_eq!(s.states().len(), 35);
}

#[test]
fn records_are_written_in_transactions_of_a_size_that_dynamodb_takes() {
    let wide = |table: &String| {
        let names = numbered(700)
            .into_iter()
            .map(|name| "c".repeat(100) + &name);
        Table::new(table).columns(names)
    };
    let tables = numbered(30)
        .iter()
        .map(wide)
        .fold(depot(NONE), |depot, table| depot.table("public", table));
    let s = Scenario::queued_on_stand_in(tables)
        .with("COLUMN_LINEAGE", true)
        .with("EDGE_BUDGET", 30_000)
        .with("COLUMN_EDGE_BUDGET", 30_000);
    assert_has(&s.sync(), json!({"sent": 30, "column_edges": 21_000}));
}

#[test]
fn a_write_whose_answer_was_lost_is_not_taken_for_another_writers() {
    let s = Scenario::queued_on_stand_in(depot(["bins"]));
    let mut seen = std::collections::BTreeSet::new();
    s.aws
        .set_fault(move |call| seen.insert(call.body.clone()).then_some(Fault::DropAfter));
    assert_has(&s.sync(), json!({"outcome": "done", "sent": 1}));
    assert_eq!(s.runs().len(), 1);
}

#[test]
fn a_schedule_fails_if_sqs_leaves_an_entry_out() {
    let s = Scenario::queued_on_stand_in(depot(NONE));
    let failed = json!({"Successful": [], "Failed": [{"Id": "0", "SenderFault": false, "Code": "InternalError"}]});
    let answer = Fault::Reply(Reply::json(200, &failed));
    s.aws
        .set_fault(move |call| (action(call)? == "SendMessageBatch").then(|| answer.clone()));
    let outcome = s.worker().invoke(&event::scheduled(), s.timeout);
    let Outcome::Error(error) = outcome else {
        panic!("{outcome:?}")
    };
    assert_says(error, &["QUEUE_URL", "InternalError"]);
}

#[test]
fn columns_never_outgrow_a_ledger_item() {
    let named = |stem: &str, count| {
        let names = numbered(count)
            .into_iter()
            .map(|number| format!("{}{number}", stem.repeat(100)));
        depot(NONE).table("public", Table::new("bins").columns(names))
    };
    let s = Scenario::queued_on_stand_in(depot(NONE))
        .with("COLUMN_LINEAGE", true)
        .with("REFRESH_AFTER", 0);
    assert_has(
        &s.sync_of(&named("a", 2000)),
        json!({"sent": 1, "skipped": {"columns_rejected": 1}}),
    );

    // Without pruning, the mappings that no longer hold pile up.
    let s = s.with("PRUNE", false);
    for stem in ["b", "c", "d", "\""] {
        assert_has(&s.sync_of(&named(stem, 700)), json!({"sent": 1}));
    }
}

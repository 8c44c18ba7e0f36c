//! A destination whose host is a locator is ours only if Snowflake says so.

use serde_json::{Value, json};
use simulator::Fault;
use simulator::fivetran::{Connection, Group};

use crate::scenario::*;

const STATEMENTS: &str = "/api/v2/statements";

fn behind_locator(locator: &str) -> Scenario {
    let s = Scenario::queued_on_stand_in(depot(["bins"]).in_group("old"));
    let host = format!("{locator}.eu-west-1.snowflakecomputing.com");
    s.fivetran
        .state()
        .add_group(Group::snowflake("old", &host, "raw"));
    s.snowflake.state().locator = "KQ88213".into();
    s
}

fn answer_sql_with(s: &Scenario, status: u16) {
    s.snowflake.set_fault(move |call| {
        call.path
            .starts_with(STATEMENTS)
            .then(|| Fault::status(status))
    });
}

#[test]
fn our_own_is_asked_for_once_and_remembered_by_the_ledger() {
    let s = behind_locator("kq88213");
    assert_has(&s.sync(), json!({"sent": 1, "skipped": {}}));
    let s = s.with("RUST_LOG", "info");
    assert_has(&s.sync(), json!({"unchanged": 1, "skipped": {}}));
    assert_eq!(s.snowflake.call_count(), 0);
}

#[test]
fn a_refusal_assumes_it_and_a_later_answer_takes_the_edges_back() {
    let s = behind_locator("zz00001");
    answer_sql_with(&s, 403);
    assert_has(
        &s.sync(),
        json!({"sent": 1, "skipped": {"account_assumed": 1}}),
    );
    s.sync();
    assert_eq!(s.snowflake.call_count(), 0);

    s.snowflake.clear_fault();
    let s = s.with("RUST_LOG", "info");
    assert_has(
        &s.sync(),
        json!({"removed": 1, "skipped": {"other_destination": 1}}),
    );
    assert_eq!(s.edges(), NONE);
}

#[test]
fn an_outage_fails_the_run_and_assumes_nothing() {
    let s = behind_locator("zz00001");
    answer_sql_with(&s, 503);
    s.post_sync();
    s.fail();
    assert_says(&s.last_run()["error"], &["locator", "503"]);
    assert_eq!(s.edges(), NONE);
}

/// Also returns the connection behind the second locator.
fn behind_rival_locators() -> (Scenario, Connection) {
    let s = behind_locator("kq88213");
    let twin = Group::snowflake("twin", "zz00001.eu-west-1.snowflakecomputing.com", "raw");
    s.fivetran.state().add_group(twin);
    let other = yard(["bins"]).in_group("twin");
    s.fivetran.state().add(other.clone());
    answer_sql_with(&s, 403);
    (s, other)
}

#[test]
fn of_several_that_snowflake_will_not_judge_none_is_published_until_a_rule_names_ours() {
    let (s, other) = behind_rival_locators();
    s.post_sync();
    let failed = s.fail();
    assert_says(
        &s.last_run()["error"],
        &["KQ88213, ZZ00001", "account.aliases"],
    );
    assert_eq!(s.edges(), NONE);

    let s = s.with("LINEAGE_RULES", "account.aliases = ['KQ88213']");
    s.redeliver(&failed);
    s.drain();
    assert_has(
        &s.sync_of(&other),
        json!({"skipped": {"other_destination": 1}}),
    );
    assert_eq!(s.edges().len(), 1);
}

#[test]
fn a_warm_worker_sees_that_new_rules_on_record_exclude_the_rival() {
    let (s, _) = behind_rival_locators();
    s.post_sync();
    let failed = s.fail();

    let mut items = s.items().into_iter();
    let mut item = items.find(|item| item["sk"]["S"] == "account").unwrap();
    let mut body: Value = item["body"]["S"].as_str().unwrap().parse().unwrap();
    body["rules"] = json!({"text": "exclude.groups = ['twin']"});
    item["body"]["S"] = body.to_string().into();
    s.put_item(&item);

    s.redeliver(&failed);
    s.drain();
    assert_eq!(s.edges().len(), 1);
}

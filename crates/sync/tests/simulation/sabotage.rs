//! The model must be able to fail. Each test takes one safeguard away, and demands that the model notices.

use fivetran_lineage_core::Reason;

use super::harness::Harness;
use super::invariants::Rule;
use super::months::{RULES, WORK, lasting, shop};
use super::play;
use super::script::{Change, History, SHOP, Step, Upset};

async fn broken_rule(mut harness: Harness, history: History) -> Option<Rule> {
    let played = play(&mut harness, &history).await;
    played.err().map(|failure| failure.rule)
}

/// DynamoDB acknowledges and discards every write that holds this text.
async fn losing(text: &'static str) -> Harness {
    let harness = Harness::start().await;
    harness.fault_injector.orders.lock().loses = Some(text);
    harness
}

#[tokio::test]
async fn without_the_write_ahead_an_orphan_is_found() {
    let rule = broken_rule(losing("intended").await, shop(&[WORK])).await;
    assert_eq!(rule, Some(Rule::NoOrphan));
}

#[tokio::test]
async fn without_the_removing_mark_a_false_record_is_found() {
    let history = shop(&[WORK, Step::Change(SHOP, Change::Deselect(0))]);
    let rule = broken_rule(losing("removing").await, history).await;
    assert_eq!(rule, Some(Rule::SentMeansThere));
}

#[tokio::test]
async fn without_the_rules_on_record_a_needless_removal_is_found() {
    let [deploy, lose] = [Upset::DeployRules(RULES), Upset::LoseRules].map(Step::Upset);
    let history = shop(&[deploy, WORK, lose, WORK]);
    let rule = broken_rule(losing("exclude.tables").await, history).await;
    assert_eq!(rule, Some(Rule::RemovalHasCause));
}

#[tokio::test]
async fn without_the_alarm_for_a_hidden_schema_its_silence_is_found() {
    let mut harness = Harness::start().await;
    harness.alarming.retain(|it| *it != Reason::Unresolved);
    let history = lasting(shop(&[Step::Upset(Upset::HideSchema(SHOP)), WORK]));
    assert_eq!(broken_rule(harness, history).await, Some(Rule::NoSilence));
}

#[tokio::test]
async fn an_alarm_for_a_table_that_is_only_waiting_is_found() {
    let mut harness = Harness::start().await;
    harness.alarming.push(Reason::Waiting);
    let history = lasting(shop(&[Step::Change(SHOP, Change::AddEmptyTable)]));
    let rule = broken_rule(harness, history).await;
    assert_eq!(rule, Some(Rule::NoFalseAlarm));
}

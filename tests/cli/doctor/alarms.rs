//! Whether anybody gets the stack's alarms.

use simulator::aws::Subscription::{self, Confirmed, Deleted, Pending};
use simulator::aws::action;
use simulator::{Fault, Reply};

use super::{Findings, doctor_with, with_stack};
use crate::scenario::Scenario;

const TOPIC: &str = "arn:aws:sns:us-east-1:123456789012:alarms";

fn with_topic(subscriptions: &[Subscription]) -> Scenario {
    let scenario = with_stack(&[]);
    let mut aws = scenario.aws.state();
    aws.topics.insert(TOPIC.into(), subscriptions.into());
    let stack = aws.stacks.get_mut("lineage").unwrap();
    stack.outputs.insert("AlarmTopic".into(), TOPIC.into());
    drop(aws);
    scenario
}

fn findings(scenario: &Scenario) -> Findings {
    doctor_with(scenario, "--stack lineage")
}

#[test]
fn it_fails_until_a_subscription_is_confirmed() {
    findings(&with_topic(&[])).fails("alarms", &[TOPIC, "AlarmEmail"]);
    findings(&with_topic(&[Deleted])).fails("alarms", &["AlarmEmail"]);
    findings(&with_topic(&[Pending])).fails("alarms", &["the link in the mail"]);
    findings(&with_topic(&[Pending, Confirmed]))
        .has("alarms", "ok", &["1 confirmed subscription"])
        .only("failed", &[]);
}

#[test]
fn a_topic_that_is_gone_fails_and_one_that_cannot_be_read_does_not_pass() {
    let scenario = with_topic(&[Confirmed]);
    scenario.aws.state().topics.clear();
    findings(&scenario).fails("alarms", &["does not exist"]);

    let denied = "<ErrorResponse><Error><Code>AuthorizationError</Code></Error></ErrorResponse>";
    scenario.aws.set_fault(move |call| {
        let reply = Reply::bytes(403, "text/xml", denied);
        (action(call)? == "ListSubscriptionsByTopic").then_some(Fault::Reply(reply))
    });
    findings(&scenario).has("alarms", "skipped", &["sns:ListSubscriptionsByTopic"]);
}

//! The stand-in's own switches, and the rules of AWS that moto does not enforce. `moto.rs` has those that both do.

use std::time::Duration;

use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};
use simulator::Aws;
use simulator::aws::Queue;

use crate::{client, send, verdict};

pub fn call(aws: &Aws, action: &str, request: Value) -> RequestBuilder {
    let post = client().post(aws.url()).header("authorization", "signed");
    post.header("x-amz-target", format!("Service.{action}"))
        .json(&request)
}

#[test]
fn a_rotated_secret_keeps_its_previous_version() {
    let aws = Aws::start();
    let get = |stage| {
        call(
            &aws,
            "GetSecretValue",
            json!({"SecretId": "s", "VersionStage": stage}),
        )
    };
    aws.state().put_secret("s", "old");
    assert_eq!(verdict(get("AWSPREVIOUS")), "400 ResourceNotFoundException");
    aws.state().put_secret("s", "new");
    assert_eq!(
        ["AWSCURRENT", "AWSPREVIOUS"].map(|stage| send(get(stage)).1["SecretString"].take()),
        ["new", "old"]
    );
    assert_eq!(aws.state().count("GetSecretValue"), 3);
}

fn with_table() -> Aws {
    let aws = Aws::start();
    aws.state().dynamodb.create_table("t");
    aws
}

fn item(number: u32) -> Value {
    json!({"pk": {"S": "a"}, "sk": {"S": number.to_string()}})
}

#[test]
fn a_transaction_may_be_throttled_and_is_applied_once_for_its_token() {
    let aws = with_table();
    let put = json!({"TableName": "t", "Item": item(1), "ConditionExpression": "attribute_not_exists(pk)"});
    let write = |token: &str| {
        let request = json!({"ClientRequestToken": token, "TransactItems": [{"Put": put}]});
        send(call(&aws, "TransactWriteItems", request)).1["CancellationReasons"][0]["Code"].clone()
    };
    aws.state().dynamodb.throttled_transactions = 1;
    assert_eq!(
        json!(["a", "a", "a", "b"].map(write)),
        json!(["ThrottlingError", null, null, "ConditionalCheckFailed"])
    );
}

#[test]
fn a_condition_must_use_every_value() {
    let request = json!({
        "TableName": "t", "Item": item(1), "ConditionExpression": "attribute_not_exists(pk)",
        "ExpressionAttributeValues": {":unused": {"S": "x"}},
    });
    assert_eq!(
        verdict(call(&with_table(), "PutItem", request)),
        "400 ValidationException"
    );
}

#[test]
fn sqs_checks_a_messages_ids() {
    let aws = Aws::start();
    let url = aws.create_queue("q.fifo");
    for (group, id) in [("a b", "1"), ("a", &"1".repeat(129))] {
        let message = json!({"QueueUrl": url, "MessageBody": "x", "MessageGroupId": group, "MessageDeduplicationId": id});
        assert_eq!(
            verdict(call(&aws, "SendMessage", message)),
            "400 InvalidParameterValue"
        );
    }
}

#[test]
fn a_message_comes_back_after_its_visibility_timeout() {
    let mut queue = Queue::default();
    queue.send("a", "id", "x");
    queue.receive().unwrap();
    assert_eq!(queue.receive(), None);
    queue.advance(Duration::from_secs(1800));
    assert_eq!(queue.receive().unwrap().receive_count, 2);
}

#[test]
fn deduplication_outlives_the_message_for_five_minutes() {
    let mut queue = Queue::default();
    queue.send("a", "same", "x");
    let handle = queue.receive().unwrap().receipt_handle;
    queue.delete(&handle);
    queue.send("a", "same", "x");
    assert!(queue.is_empty());
    queue.advance(Duration::from_secs(300));
    queue.send("a", "same", "x");
    assert_eq!(queue.len(), 1);
}

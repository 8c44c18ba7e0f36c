//! The ledger's simulation rests on the stand-in's DynamoDB and SQS, so each rule here runs against moto too.

use serde_json::{Value, json};
use simulator::aws::Message;
use simulator::{Aws, Moto};

use crate::{aws, send};

const INVALID: &str = "400 ValidationException";
const QUEUE: &str = "work.fifo";

/// One table and one queue, on the stand-in or on moto.
struct Backend {
    /// moto serves where this is `None`.
    stand_in: Option<Aws>,
    table: String,
    queue_url: String,
}

impl Backend {
    fn stand_in() -> Self {
        let aws = Aws::start();
        aws.state().dynamodb.create_table("ledger");
        Self {
            table: "ledger".into(),
            queue_url: aws.create_queue(QUEUE),
            stand_in: Some(aws),
        }
    }

    fn moto() -> Self {
        let moto = Moto::shared();
        Self {
            stand_in: None,
            table: moto.create_ledger(),
            queue_url: moto.create_queues().url,
        }
    }

    fn call(&self, service: &str, action: &str, request: Value) -> (u16, Value) {
        match &self.stand_in {
            Some(stand_in) => send(aws::call(stand_in, action, request)),
            None => Moto::shared().try_call(service, action, request),
        }
    }

    fn dynamodb(&self, action: &str, mut request: Value) -> (u16, Value) {
        if action != "TransactWriteItems" {
            request["TableName"] = json!(self.table);
        }
        self.call("dynamodb", action, request)
    }

    fn sqs(&self, action: &str, mut request: Value) -> (u16, Value) {
        request["QueueUrl"] = json!(self.queue_url);
        self.call("sqs", action, request)
    }

    fn send(&self, group: &str, body: &str) {
        assert_eq!(
            verdict(self.sqs("SendMessage", message(group, body))),
            "200"
        );
    }

    fn receive(&self) -> Option<Message> {
        match &self.stand_in {
            Some(aws) => aws.state().queue(QUEUE).receive(),
            None => Moto::shared().receive(&self.queue_url, 1).pop(),
        }
    }

    fn delete(&self, message: &Message) {
        match &self.stand_in {
            Some(aws) => assert!(aws.state().queue(QUEUE).delete(&message.receipt_handle)),
            None => Moto::shared().delete(&self.queue_url, message),
        }
    }

    fn change_visibility(&self, message: &Message, seconds: u32) -> String {
        let request =
            json!({"ReceiptHandle": message.receipt_handle, "VisibilityTimeout": seconds});
        verdict(self.sqs("ChangeMessageVisibility", request))
    }

    /// The numbers of waiting messages, of those in flight, and of dead letters.
    fn counts(&self) -> [Value; 3] {
        let attributes = |url: &str| {
            let request = json!({"QueueUrl": url, "AttributeNames": ["All"]});
            self.call("sqs", "GetQueueAttributes", request).1["Attributes"].take()
        };
        let own = attributes(&self.queue_url);
        let policy: Value = serde_json::from_str(own["RedrivePolicy"].as_str().unwrap()).unwrap();
        let (_, name) = policy["deadLetterTargetArn"]
            .as_str()
            .unwrap()
            .rsplit_once(':')
            .unwrap();
        let (account_url, _) = self.queue_url.rsplit_once('/').unwrap();
        let dead = attributes(&format!("{account_url}/{name}"));
        let visible = "ApproximateNumberOfMessages";
        [
            &own[visible],
            &own["ApproximateNumberOfMessagesNotVisible"],
            &dead[visible],
        ]
        .map(Value::clone)
    }
}

/// The status and the error's type without its prefix, as in `400 ValidationException`.
fn verdict((status, body): (u16, Value)) -> String {
    let kind = body["__type"]
        .as_str()
        .and_then(|kind| kind.rsplit(['#', '.']).next());
    kind.map_or(status.to_string(), |kind| format!("{status} {kind}"))
}

fn key(pk: &str, sk: impl ToString) -> Value {
    json!({"pk": {"S": pk}, "sk": {"S": sk.to_string()}})
}

/// Its body is also its id in a batch, and its deduplication id.
fn message(group: &str, body: &str) -> Value {
    json!({"Id": body, "MessageBody": body, "MessageGroupId": group, "MessageDeduplicationId": body})
}

/// Makes two tests of each rule.
macro_rules! on_both {
    ($($rule:ident),* $(,)?) => {$(
        mod $rule {
            #[test]
            fn stand_in() {
                super::$rule(&super::Backend::stand_in());
            }

            #[test]
            fn moto() {
                super::$rule(&super::Backend::moto());
            }
        }
    )*};
}

on_both! {
    conditions_are_evaluated_and_checked,
    a_delete_is_conditional_too,
    a_transaction_has_limits,
    a_transaction_is_all_or_nothing,
    a_query_pages_through_one_partition,
    a_batch_of_messages_has_ten_at_most,
    a_visibility_timeout_is_twelve_hours_at_most,
    a_message_in_flight_blocks_its_group_until_it_is_a_dead_letter,
    a_duplicate_is_dropped,
}

fn conditions_are_evaluated_and_checked(aws: &Backend) {
    let put = |owner: &str, condition: &str| {
        let mut item = key("a", "lease");
        item["owner"] = json!({"S": owner});
        let request = json!({
            "Item": item, "ConditionExpression": condition,
            "ExpressionAttributeNames": {"#o": "owner"}, "ExpressionAttributeValues": {":me": {"S": owner}},
        });
        verdict(aws.dynamodb("PutItem", request))
    };
    let outcomes =
        ["one", "one", "two"].map(|owner| put(owner, "attribute_not_exists(pk) OR #o=:me"));
    assert_eq!(
        outcomes,
        ["200", "200", "400 ConditionalCheckFailedException"]
    );

    assert_eq!(
        put("one", "attribute_not_exists(#o) OR owner = :me"),
        INVALID,
        "a word is reserved"
    );
}

fn a_delete_is_conditional_too(aws: &Backend) {
    let mut item = key("a", "lease");
    item["holder"] = json!({"S": "one"});
    aws.dynamodb("PutItem", json!({"Item": item}));
    let delete = |holder: &str| {
        let request = json!({
            "Key": key("a", "lease"), "ConditionExpression": "holder = :me",
            "ExpressionAttributeValues": {":me": {"S": holder}},
        });
        verdict(aws.dynamodb("DeleteItem", request))
    };
    let refused = "400 ConditionalCheckFailedException";
    assert_eq!(["two", "one", "one"].map(delete), [refused, "200", refused]);
    let (status, found) = aws.dynamodb(
        "GetItem",
        json!({"Key": key("a", "lease"), "ConsistentRead": true}),
    );
    assert_eq!((status, found.get("Item")), (200, None));
}

fn a_transaction_has_limits(aws: &Backend) {
    let write = |items: Vec<Value>| {
        let put = |item: &Value| json!({"Put": {"TableName": aws.table, "Item": item}});
        let puts: Value = items.iter().map(put).collect();
        aws.dynamodb("TransactWriteItems", json!({"TransactItems": puts}))
            .0
    };
    let numbered = |count| (0..count).map(|number| key("a", number)).collect();
    let mut huge = key("a", 0);
    huge["filler"] = json!({"S": "x".repeat(400 * 1024)});
    assert_eq!(
        [vec![key("a", 0); 2], vec![huge], numbered(101)].map(write),
        [400; 3]
    );
    assert_eq!(write(numbered(100)), 200);
}

fn a_transaction_is_all_or_nothing(aws: &Backend) {
    let write = || {
        let items = json!([
            {"Put": {"TableName": aws.table, "Item": key("a", "record")}},
            {"ConditionCheck": {
                "TableName": aws.table, "Key": key("a", "lease"), "ConditionExpression": "attribute_exists(pk)",
            }},
        ]);
        let (_, answer) = aws.dynamodb("TransactWriteItems", json!({"TransactItems": items}));
        let (_, found) = aws.dynamodb("GetItem", json!({"Key": key("a", "record")}));
        (
            answer["CancellationReasons"][1]["Code"].clone(),
            found.get("Item").is_some(),
        )
    };
    assert_eq!(write(), (json!("ConditionalCheckFailed"), false));
    aws.dynamodb("PutItem", json!({"Item": key("a", "lease")}));
    assert_eq!(write(), (Value::Null, true));
}

fn a_query_pages_through_one_partition(aws: &Backend) {
    for mut item in [
        key("a", 1),
        key("b", 4),
        key("b", 3),
        key("b", 2),
        key("b", 1),
        key("c", 1),
    ] {
        item["filler"] = json!({"S": "x".repeat(390_000)});
        aws.dynamodb("PutItem", json!({"Item": item}));
    }
    let mut query = json!({"KeyConditionExpression": "pk = :pk", "ExpressionAttributeValues": {":pk": {"S": "b"}}});
    let mut pages = Vec::new();
    loop {
        let (_, page) = aws.dynamodb("Query", query.clone());
        let keys = page["Items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["sk"]["S"].clone());
        pages.push(keys.collect::<Vec<_>>());
        let Some(last) = page.get("LastEvaluatedKey") else {
            break;
        };
        query["ExclusiveStartKey"] = last.clone();
    }
    assert!(pages.len() > 1, "a page holds about 1 MB");
    assert_eq!(pages.concat(), ["1", "2", "3", "4"]);
}

fn a_batch_of_messages_has_ten_at_most(aws: &Backend) {
    let send = |count| {
        let entries: Value = (0..count)
            .map(|number| message("a", &format!("m{number}")))
            .collect();
        verdict(aws.sqs("SendMessageBatch", json!({"Entries": entries})))
    };
    assert_eq!(
        [send(11), send(10)],
        ["400 TooManyEntriesInBatchRequest", "200"]
    );
    assert_eq!(aws.counts(), ["10", "0", "0"]);
}

fn a_visibility_timeout_is_twelve_hours_at_most(aws: &Backend) {
    aws.send("a", "first");
    let received = aws.receive().unwrap();
    let outcomes = [43_201, 39_600].map(|seconds| aws.change_visibility(&received, seconds));
    assert_eq!(outcomes, ["400 InvalidParameterValue", "200"]);
}

fn a_message_in_flight_blocks_its_group_until_it_is_a_dead_letter(aws: &Backend) {
    for (group, body) in [("a", "first"), ("a", "second"), ("b", "other")] {
        aws.send(group, body);
    }
    let mut first = aws.receive().unwrap();
    let other = aws.receive().unwrap();
    assert_eq!([&first.body, &other.body], ["first", "other"]);
    assert_eq!(aws.receive(), None);
    assert_eq!(aws.counts(), ["1", "2", "0"]);
    aws.delete(&other);
    for count in 2..=5 {
        aws.change_visibility(&first, 0);
        first = aws.receive().unwrap();
        assert_eq!((first.body.as_str(), first.receive_count), ("first", count));
    }
    aws.change_visibility(&first, 0);
    assert_eq!(aws.receive().unwrap().body, "second");
    assert_eq!(aws.counts(), ["0", "1", "1"]);
}

fn a_duplicate_is_dropped(aws: &Backend) {
    aws.send("a", "same");
    aws.send("a", "same");
    assert_eq!(aws.counts(), ["1", "0", "0"]);
}

//! One endpoint for the AWS calls that moto lacks or serves too slowly. It routes by the shape of a request,
//! and wants an `Authorization` header but does not check its signature.

mod dynamodb;
mod secrets;
mod sns;
mod sqs;
mod stacks;
mod sts;
mod xml;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use dynamodb::{DynamoDb, Item};
pub use secrets::{Secret, SecretVersion};
use serde_json::{Value, json};
pub use sns::Subscription;
pub use sqs::{Message, Queue};
pub use stacks::{DeployedFunction, Resource, Stack};
pub(crate) use sts::is_identity_token_for;

use crate::server::{Answer, Call, Reply, Service, Shared, StandIn};

pub const ACCOUNT_ID: &str = "123456789012";
pub const REGION: &str = "us-east-1";

pub type Aws = StandIn<State>;

impl Aws {
    /// Dummy credentials and this endpoint, so that an SDK looks nowhere else.
    pub fn env(&self) -> Vec<(String, String)> {
        self.env_with(&[
            ("AWS_ENDPOINT_URL", &self.url()),
            ("AWS_REGION", REGION),
            ("AWS_DEFAULT_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", "simulated"),
            ("AWS_SECRET_ACCESS_KEY", "simulated-aws-secret"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ])
    }

    /// Creates a FIFO queue, and gives its URL.
    pub fn create_queue(&self, name: &str) -> String {
        assert!(name.ends_with(".fifo"), "a FIFO queue's name ends in .fifo");
        self.state().queues.insert(name.into(), Queue::default());
        format!("{}/{ACCOUNT_ID}/{name}", self.url())
    }
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub secrets: BTreeMap<String, Secret>,
    pub dynamodb: DynamoDb,
    pub queues: BTreeMap<String, Queue>,
    /// STS then answers 403, as in an account that has not enabled outbound identity federation.
    pub federation_disabled: bool,
    /// Each topic's subscriptions, by its ARN.
    pub topics: BTreeMap<String, Vec<Subscription>>,
    pub stacks: BTreeMap<String, Stack>,
    pub functions: BTreeMap<String, DeployedFunction>,
    /// Answers carry this time in their `Date` header, in place of the machine's.
    pub clock: Option<jiff::Timestamp>,
    /// The handled calls, by action name.
    pub counts: BTreeMap<String, usize>,
}

impl State {
    pub fn count(&self, action: &str) -> usize {
        self.counts.get(action).copied().unwrap_or(0)
    }

    pub fn queue(&mut self, name: &str) -> &mut Queue {
        self.queues
            .get_mut(name)
            .unwrap_or_else(|| panic!("no queue {name}"))
    }

    fn answer(&mut self, call: &Call) -> Answer {
        if let ["code", function] = call.route()[..] {
            return stacks::code(self, function);
        }
        if call.header("authorization").is_none() {
            return Err(refusal(
                403,
                "MissingAuthenticationToken",
                "The request is not signed",
            ));
        }
        let action = action(call).unwrap_or_default();
        *self.counts.entry(action.clone()).or_default() += 1;
        let body = match action.as_str() {
            "GetSecretValue" => secrets::get_value(self, &call.json()),
            "GetItem" => self.dynamodb.get_item(&call.json()),
            "PutItem" => self.dynamodb.put_item(&call.json()),
            "DeleteItem" => self.dynamodb.delete_item(&call.json()),

            "Query" => return self.dynamodb.query(&call.json()),
            "TransactWriteItems" => self.dynamodb.transact_write(&call.json()),
            "SendMessage" => sqs::send(self, &call.json()),
            "SendMessageBatch" => sqs::send_batch(self, &call.json()),
            "ChangeMessageVisibility" => sqs::change_visibility(self, &call.json()),
            "GetQueueAttributes" => sqs::attributes(self, &call.json()),
            "GetFunction" => return stacks::get_function(self, call),
            "GetWebIdentityToken" => return sts::get_web_identity_token(self, call),
            "ListSubscriptionsByTopic" => return sns::list_subscriptions(self, call),
            "DescribeStacks" => return stacks::describe(self, call),
            "DescribeStackResources" => {
                return stacks::resources(self, call, &action, "StackResources");
            }
            "ListStackResources" => {
                return stacks::resources(self, call, &action, "StackResourceSummaries");
            }
            _ => Err(refusal(
                400,
                "UnknownOperationException",
                &format!("The stand-in lacks '{action}'"),
            )),
        }?;
        Ok(Reply::bytes(
            200,
            "application/x-amz-json-1.0",
            body.to_string(),
        ))
    }
}

impl Service for State {
    async fn serve(state: Shared<Self>, call: Arc<Call>) -> Reply {
        let mut state = state.lock();
        let reply = state.answer(&call).unwrap_or_else(|refused| refused);
        match state.clock {
            Some(now) => reply.header("date", now.strftime("%a, %d %b %Y %H:%M:%S GMT")),
            None => reply,
        }
    }
}

/// A call's action name, such as `PutItem`, for fault hooks and observers.
pub fn action(call: &Call) -> Option<String> {
    match (call.header("x-amz-target"), &call.route()[..]) {
        (Some(target), _) => target.rsplit('.').next().map(String::from),
        (None, ["2015-03-31", "functions", _]) if call.method == "GET" => {
            Some("GetFunction".into())
        }
        _ => call.form_field("Action"),
    }
}

/// An error of the JSON protocols, for fault hooks too.
pub fn refusal(status: u16, kind: &str, message: &str) -> Reply {
    let body = json!({"__type": kind, "message": message});
    Reply::bytes(status, "application/x-amz-json-1.0", body.to_string())
        .header("x-amzn-errortype", kind)
}

fn text<'a>(request: &'a Value, key: &str) -> &'a str {
    request[key].as_str().unwrap_or_default()
}

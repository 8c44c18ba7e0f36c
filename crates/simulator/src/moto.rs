//! moto, a stand-in for AWS that others wrote. Every test of a process shares one server, and makes resources of its own.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::aws::{ACCOUNT_ID, Message, REGION};
use crate::server::{Reply, Server, Transport};

/// The shell waits for the end of its input, which comes when this process ends, however it ends.
const KEEPER: &str = r#""$0" --host 127.0.0.1 --port 0 & exec 2>&-; read -r _; kill -9 $!"#;

static SERVER: LazyLock<Result<Moto, String>> = LazyLock::new(Moto::start);

pub struct Moto {
    url: String,
    client: Client,
    _gate: Server,
    _keeper: Child,
}

/// A FIFO queue as the template makes it: five receives, then the dead-letter queue.
#[derive(Clone, Debug)]
pub struct Queues {
    pub url: String,
    pub dead_letters_url: String,
}

impl Moto {
    /// Starts the server at the first call.
    pub fn shared() -> &'static Self {
        SERVER.as_ref().unwrap_or_else(|said| {
            panic!("moto_server did not start. `make test` installs it into .tools/bin. It said:\n{said}")
        })
    }

    fn start() -> Result<Self, String> {
        let pinned = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.tools/bin/moto_server");
        let mut command = Command::new("sh");
        command.args(["-c", KEEPER]).arg(if pinned.exists() {
            &pinned
        } else {
            Path::new("moto_server")
        });
        command
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs(environment("http://127.0.0.1:0"));
        // In a group of its own, the shell outlives a signal to ours.
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let mut keeper = command.spawn().map_err(|error| error.to_string())?;

        let mut lines = BufReader::new(keeper.stderr.take().expect("a pipe"))
            .lines()
            .map_while(Result::ok);
        let mut said = String::new();
        let url = loop {
            let Some(line) = lines.next() else {
                return Err(said);
            };
            match line.split_once("Running on ") {
                Some((_, url)) => break url.trim().to_owned(),
                None => said += &format!("{line}\n"),
            }
        };
        thread::spawn(move || lines.for_each(drop));

        let gate = one_at_a_time(url);
        gate.record_calls(false);
        let client = Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(Duration::from_secs(120));
        Ok(Self {
            url: gate.url(),
            client: client.build().expect("a client"),
            _gate: gate,
            _keeper: keeper,
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Dummy credentials and this endpoint, so that an SDK looks nowhere else.
    pub fn env(&self) -> Vec<(String, String)> {
        environment(&self.url)
    }

    /// One call to `secretsmanager`, `sqs` or `dynamodb`. It panics at a refusal.
    #[track_caller]
    pub fn call(&self, service: &str, action: &str, request: Value) -> Value {
        let (status, body) = self.try_call(service, action, request);
        assert_eq!(status, 200, "moto refused {action}: {body}");
        body
    }

    /// Returns the status and the body, also of a refusal.
    pub fn try_call(&self, service: &str, action: &str, request: Value) -> (u16, Value) {
        let (prefix, version) = match service {
            "sqs" => ("AmazonSQS", "1.0"),
            "dynamodb" => ("DynamoDB_20120810", "1.0"),
            _ => (service, "1.1"),
        };
        // moto finds the service and the region in the credential's scope.
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential=simulated/20260101/{REGION}/{service}/aws4_request, \
             SignedHeaders=host, Signature=0"
        );
        let request = (self.client.post(&self.url).body(request.to_string()))
            .header("authorization", authorization)
            .header("content-type", format!("application/x-amz-json-{version}"))
            .header("x-amz-target", format!("{prefix}.{action}"));
        let response = request.send().expect("an answer from moto");
        let status = response.status().as_u16();
        let body = response.text().expect("a body");
        (status, serde_json::from_str(&body).unwrap_or(body.into()))
    }

    /// Returns the secret's name. The template creates the credentials' secret without a value.
    pub fn create_secret(&self, value: Option<&str>) -> String {
        let name = unique("secret");
        let mut request = json!({"Name": name});
        if let Some(value) = value {
            request["SecretString"] = value.into();
        }
        self.call("secretsmanager", "CreateSecret", request);
        name
    }

    /// The value before it becomes `AWSPREVIOUS`.
    pub fn put_secret(&self, name: &str, value: &str) {
        self.call(
            "secretsmanager",
            "PutSecretValue",
            json!({"SecretId": name, "SecretString": value}),
        );
    }

    pub fn secret(&self, name: &str) -> String {
        text(
            &self.call(
                "secretsmanager",
                "GetSecretValue",
                json!({"SecretId": name}),
            )["SecretString"],
        )
    }

    pub fn create_queues(&self) -> Queues {
        let create = |name: &str, attributes: Value| {
            let request = json!({"QueueName": name, "Attributes": attributes});
            text(&self.call("sqs", "CreateQueue", request)["QueueUrl"])
        };
        let dead = unique("dead") + ".fifo";
        let dead_letters_url = create(&dead, json!({"FifoQueue": "true"}));
        let arn = format!("arn:aws:sqs:{REGION}:{ACCOUNT_ID}:{dead}");
        let redrive = json!({"deadLetterTargetArn": arn, "maxReceiveCount": 5}).to_string();
        let attributes =
            json!({"FifoQueue": "true", "VisibilityTimeout": "1800", "RedrivePolicy": redrive});
        Queues {
            url: create(&(unique("work") + ".fifo"), attributes),
            dead_letters_url,
        }
    }

    pub fn send(&self, queue_url: &str, group: &str, body: &str) {
        let request = json!({
            "QueueUrl": queue_url, "MessageBody": body,
            "MessageGroupId": group, "MessageDeduplicationId": unique("message"),
        });
        self.call("sqs", "SendMessage", request);
    }

    /// Receives up to ten messages, ready for [`crate::lambda::event::sqs`].
    pub fn receive(&self, queue_url: &str, max_messages: usize) -> Vec<Message> {
        let request = json!({"QueueUrl": queue_url, "MaxNumberOfMessages": max_messages, "AttributeNames": ["All"]});
        let answer = self.call("sqs", "ReceiveMessage", request);
        answer["Messages"]
            .as_array()
            .into_iter()
            .flatten()
            .map(message)
            .collect()
    }

    pub fn delete(&self, queue_url: &str, message: &Message) {
        let request = json!({"QueueUrl": queue_url, "ReceiptHandle": message.receipt_handle});
        self.call("sqs", "DeleteMessage", request);
    }

    /// Ends a received message's visibility timeout.
    pub fn redeliver(&self, queue_url: &str, message: &Message) {
        let request = json!({"QueueUrl": queue_url, "ReceiptHandle": message.receipt_handle, "VisibilityTimeout": 0});
        self.call("sqs", "ChangeMessageVisibility", request);
    }

    /// Creates a table with the string keys `pk` and `sk`, and returns its name.
    pub fn create_ledger(&self) -> String {
        let name = unique("ledger");
        let request = json!({
            "TableName": name, "BillingMode": "PAY_PER_REQUEST",
            "KeySchema": [{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}],
            "AttributeDefinitions": [
                {"AttributeName": "pk", "AttributeType": "S"}, {"AttributeName": "sk", "AttributeType": "S"},
            ],
        });
        self.call("dynamodb", "CreateTable", request);
        name
    }

    /// `item` is in DynamoDB's JSON: `{"pk": {"S": "…"}}`.
    pub fn put_item(&self, table: &str, item: &Value) {
        self.call(
            "dynamodb",
            "PutItem",
            json!({"TableName": table, "Item": item}),
        );
    }

    /// Every item, in DynamoDB's JSON and in key order.
    pub fn scan(&self, table: &str) -> Vec<Value> {
        let mut items = Vec::new();
        let mut request = json!({"TableName": table});
        loop {
            let page = self.call("dynamodb", "Scan", request.clone());
            items.extend(page["Items"].as_array().into_iter().flatten().cloned());
            let Some(key) = page.get("LastEvaluatedKey") else {
                break;
            };
            request["ExclusiveStartKey"] = key.clone();
        }
        items.sort_by_key(|item| (text(&item["pk"]["S"]), text(&item["sk"]["S"])));
        items
    }
}

/// moto locks nothing, and a transaction copies its table while other requests may change it.
fn one_at_a_time(moto: String) -> Server {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let client = Arc::new(tokio::sync::Mutex::new(client.build().expect("a client")));
    Server::serving(Transport::Plain, move |call| {
        let (client, mut url) = (client.clone(), reqwest::Url::parse(&moto).expect("a URL"));
        url.set_path(&call.path);
        if !call.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&call.query);
        }
        // A task of its own keeps the turn until moto has answered, even if the caller hangs up.
        let forwarded = tokio::spawn(async move {
            let client = client.lock().await;
            let request = client.request(call.method.parse().expect("a method"), url);
            let request = request
                .headers(call.headers.clone())
                .body(call.body.clone());
            let answer = request.send().await?;
            let mut reply = Reply::empty(answer.status().as_u16());
            for name in [
                "content-type",
                "x-amzn-errortype",
                "x-amzn-query-error",
                "date",
            ] {
                if let Some(Ok(value)) = answer.headers().get(name).map(|value| value.to_str()) {
                    reply = reply.header(name, value);
                }
            }
            reply.body = answer.bytes().await?;
            reqwest::Result::Ok(reply)
        });
        async move {
            let answer = forwarded.await.expect("no panic");
            answer.unwrap_or_else(|_| Reply::empty(502))
        }
    })
}

fn environment(endpoint: &str) -> Vec<(String, String)> {
    let settings = [
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_REGION", REGION),
        ("AWS_DEFAULT_REGION", REGION),
        ("AWS_ACCESS_KEY_ID", "simulated"),
        ("AWS_SECRET_ACCESS_KEY", "simulated-aws-secret"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    settings
        .map(|(name, value)| (name.into(), value.into()))
        .into()
}

fn message(received: &Value) -> Message {
    let attribute = |name: &str| text(&received["Attributes"][name]);
    let mut message = Message::default();
    message.id = text(&received["MessageId"]);
    message.body = text(&received["Body"]);
    message.receipt_handle = text(&received["ReceiptHandle"]);
    message.group_id = attribute("MessageGroupId");
    message.deduplication_id = attribute("MessageDeduplicationId");
    message.sent_timestamp = attribute("SentTimestamp").parse().expect("milliseconds");
    message.receive_count = attribute("ApproximateReceiveCount")
        .parse()
        .expect("a count");
    message
}

fn unique(stem: &str) -> String {
    format!("{stem}-{:016x}", fastrand::u64(..))
}

#[track_caller]
fn text(value: &Value) -> String {
    value
        .as_str()
        .unwrap_or_else(|| panic!("moto gave {value} for a text"))
        .to_owned()
}

//! What the Lambda answers, queues, sends and logs.

use std::collections::BTreeSet;
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::{Value, json};
use simulator::fivetran::{Connection, payload};
use simulator::lambda::Outcome;
use simulator::lambda::event::{self, HttpRequest};
use simulator::sample::{self, ORDERS, USERS};
use simulator::snowflake::LINEAGE_PATH;
use simulator::{Fault, Function};

use crate::company::{Company, QUEUE, SIGNING_KEY};
use crate::redact::{self, lines, pretty};

const TIMEOUT: Duration = Duration::from_secs(300);

struct Deployment {
    company: Company,
    webhook: Function,
    worker: Function,
}

impl Deployment {
    fn of(company: Company) -> Self {
        Self {
            webhook: company.function("webhook"),
            worker: company.function("worker"),
            company,
        }
    }

    fn post(&self, payload: &Value) -> Value {
        self.webhook
            .invoke(
                &HttpRequest::webhook(payload, SIGNING_KEY).http_api(),
                TIMEOUT,
            )
            .response()
    }

    /// Delivers a sync of `connection`, and has the worker take the message once.
    fn sync(&self, connection: &Connection) -> Value {
        self.company.fivetran.state().add(connection.clone());
        self.post(&payload::sync_end(connection));
        let batch = self.company.aws.state().queue(QUEUE).receive_batch(1);
        let response = self
            .worker
            .invoke(&event::sqs(QUEUE, &batch), TIMEOUT)
            .response();
        self.company
            .aws
            .state()
            .queue(QUEUE)
            .delete(&batch[0].receipt_handle);
        response
    }

    fn records(&self) -> impl Iterator<Item = Value> {
        self.webhook
            .log_records()
            .into_iter()
            .chain(self.worker.log_records())
    }

    fn log(&self) -> String {
        lines(self.records().filter(|record| !is_metric(record)))
    }
}

fn is_metric(record: &Value) -> bool {
    record["_aws"].is_object()
}

fn wide(tables: usize) -> Connection {
    let names = (0..tables).map(|number| format!("t{number:02}"));
    Connection::postgres("wide_id", "wide", "db.acme.example", "wide").tables("public", names)
}

#[test]
fn event() {
    let deployment = Deployment::of(Company::new().with("COLUMN_LINEAGE", "true"));
    deployment.sync(&sample::postgres());
    let calls = deployment.company.snowflake.calls_to("POST", LINEAGE_PATH);
    let event = calls
        .iter()
        .map(|call| call.json())
        .rfind(|event| event["outputs"][0]["name"] == USERS);
    assert_snapshot!(pretty(&event.unwrap()));
}

#[test]
fn user_agent() {
    let deployment = Deployment::of(Company::new());
    deployment.sync(&sample::postgres());
    deployment.company.run("verify store", 0);
    let calls = [
        deployment.company.fivetran.calls(),
        deployment.company.snowflake.calls(),
    ]
    .concat();
    let agents: BTreeSet<_> = calls
        .iter()
        .map(|call| redact::text(call.header("user-agent").unwrap()))
        .collect();
    assert_snapshot!(Vec::from_iter(agents).join("\n"));
}

#[test]
fn queue_messages() {
    let deployment = Deployment::of(Company::new().with("CONNECTOR_ID", sample::POSTGRES_ID));
    let store = sample::postgres();
    deployment.post(&payload::sync_end(&store));
    deployment.post(&payload::historical_sync_end(&store));
    deployment.post(&payload::resync_table(&store, "public", "orders"));
    deployment.post(&payload::lifecycle("delete_connector", &store));
    deployment
        .worker
        .invoke(&event::scheduled(), TIMEOUT)
        .response();
    let messages = deployment.company.aws.state().queue(QUEUE).messages();
    assert_snapshot!(lines(messages.iter().map(|message| {
        let body: Value = serde_json::from_str(&message.body).unwrap();
        json!({"group_id": message.group_id, "deduplication_id": message.deduplication_id, "body": body})
    })));
}

#[test]
fn webhook_answers_and_log() {
    let deployment = Deployment::of(Company::new());
    let answers = [
        deployment.post(&payload::sync_end(&sample::postgres())),
        deployment.post(&payload::test_delivery("sync_end")),
        deployment.post(&json!([])),
        deployment
            .webhook
            .invoke(&HttpRequest::post("{}").http_api(), TIMEOUT)
            .response(),
    ];
    assert_snapshot!("webhook_answers", lines(answers));
    assert_snapshot!("webhook_log", deployment.log());
}

#[test]
fn inline_answer() {
    let company = Company::new()
        .with("QUEUE_URL", "")
        .with("LEDGER_TABLE", "");
    let request = HttpRequest::webhook(&payload::sync_end(&sample::postgres()), SIGNING_KEY);
    assert_snapshot!(pretty(
        &company
            .function("webhook")
            .invoke(&request.http_api(), TIMEOUT)
            .http()
            .json()
    ));
}

#[test]
fn worker_answers_and_log() {
    let deployment = Deployment::of(Company::new().with("REFRESH_AFTER", "0"));
    let done = deployment.sync(&sample::postgres());
    deployment.company.snowflake.state().drop_table(ORDERS);
    deployment.sync(&sample::postgres());
    deployment
        .company
        .fivetran
        .set_fault(|_| Some(Fault::status(401)));
    let failed = deployment.sync(&sample::postgres());
    deployment.company.fivetran.clear_fault();
    let scheduled = deployment
        .worker
        .invoke(&event::scheduled(), TIMEOUT)
        .response();
    assert_snapshot!("worker_answers", lines([done, failed, scheduled]));
    assert_snapshot!(
        "worker_log",
        lines(
            deployment
                .worker
                .log_records()
                .into_iter()
                .filter(|record| !is_metric(record))
        )
    );
}

/// The log level is chosen by the crate's name, and must reach every part of the product.
#[test]
fn log_level() {
    let deployment =
        Deployment::of(Company::new().with("RUST_LOG", "error,fivetran_lineage=debug"));
    deployment.company.fivetran.fail_next(1, Fault::status(503));
    deployment.sync(&sample::postgres());
    let records = deployment.records().filter(|record| !is_metric(record));
    assert_snapshot!(lines(
        records.map(|record| json!([record["level"], record["message"]]))
    ));
}

#[test]
fn metrics() {
    let deployment = Deployment::of(
        Company::new()
            .with("EDGE_BUDGET", "20")
            .with("REFRESH_AFTER", "0"),
    );
    let snowflake = &deployment.company.snowflake;
    sample::load(&mut snowflake.state(), "RAW", &wide(21));
    deployment
        .webhook
        .invoke(&HttpRequest::post("{}").http_api(), TIMEOUT)
        .response();
    deployment.sync(&wide(21));
    // One removal is made, the next is refused, and a mass removal is held.
    deployment.sync(&wide(19));
    snowflake.state().role_mut().delete_lineage = false;
    deployment.sync(&wide(18));
    snowflake.state().drop_table("RAW.WIDE_PUBLIC.T00");
    deployment.sync(&wide(2));
    snowflake.state().tokens.clear();
    deployment.sync(&wide(2));
    deployment.sync(&wide(2).in_group("unreadable"));
    // A message that was queued long ago must wait again.
    let fivetran = &deployment.company.fivetran;
    fivetran.fail_next(1, Fault::rate_limited(3600));
    let body = json!({"connection": sample::MYSQL_ID, "queued": "2020-01-01T00:00:00Z"});
    let mut overdue = simulator::aws::Queue::default();
    overdue.send(sample::MYSQL_ID, "overdue", &body.to_string());
    let batch = event::sqs(QUEUE, &overdue.receive_batch(1));
    deployment.worker.invoke(&batch, TIMEOUT).response();

    let records: Vec<_> = deployment.records().filter(is_metric).collect();
    let definitions = records
        .iter()
        .flat_map(|record| record["_aws"]["CloudWatchMetrics"][0]["Metrics"].as_array());
    let names: BTreeSet<_> = definitions
        .flatten()
        .map(|metric| metric["Name"].as_str().unwrap())
        .collect();
    assert_snapshot!("metric_names", Vec::from_iter(names).join("\n"));
    assert_snapshot!("metric_line", pretty(&records[0]));
}

#[test]
fn error_types() {
    let error_type = |company: &Company, event: Value| match company
        .function("worker")
        .invoke(&event, TIMEOUT)
    {
        Outcome::Error(error) => error["errorType"].clone(),
        other => panic!("the invocation did not fail: {other:?}"),
    };
    let mut types = vec![format!(
        "an unknown event: {}",
        error_type(&Company::new(), json!({}))
    )];
    for (cause, fault) in [
        ("401", Fault::status(401)),
        ("403", Fault::status(403)),
        ("503", Fault::status(503)),
    ] {
        let company = Company::new();
        company.fivetran.set_fault(move |_| Some(fault.clone()));
        types.push(format!(
            "Fivetran answers {cause}: {}",
            error_type(&company, event::scheduled())
        ));
    }
    assert_snapshot!(types.join("\n"));
}

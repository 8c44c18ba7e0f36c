//! One deployment and its vendors. Its functions start when they are first needed.

mod backend;
mod observe;

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use backend::Backend;
pub use backend::{LEDGER, QUEUE};
pub use observe::{assert_has, assert_says};
use serde_json::{Value, json};
use simulator::aws::Message;
use simulator::fivetran::{Connection, payload};
use simulator::lambda::event::{self, HttpRequest};
use simulator::lambda::{HttpAnswer, Outcome};
use simulator::{Aws, Fivetran, Function, Moto, Snowflake};

pub const ID: &str = "tidal_kiln";
pub const SOURCE: &str = "postgres://db.depot.example:5432";
pub const SIGNING_KEY: &str = "a-key-that-signs-webhooks";
/// Blank rules would leave those on record in force.
pub const NO_RULES: &str = "exclude.tables = []";
pub const NONE: [&str; 0] = [];

/// What the template keeps from a webhook that has a queue.
const WORKER_ONLY: [&str; 4] = [
    "FIVETRAN_API_KEY",
    "FIVETRAN_API_SECRET",
    "SNOWFLAKE_TOKEN",
    "LEDGER_TABLE",
];

/// `LAMBDA_BINARY` points the tests at another build, such as the package that ships.
fn binary() -> String {
    std::env::var("LAMBDA_BINARY").unwrap_or(env!("CARGO_BIN_EXE_fivetran-lineage-lambda").into())
}

/// The usual connection. Its table `bins` is `stock.public.bins`, and lands as `RAW.DEPOT_PUBLIC.BINS`.
pub fn depot(tables: impl IntoIterator<Item = impl AsRef<str>>) -> Connection {
    Connection::postgres(ID, "depot", "db.depot.example", "stock").tables("public", tables)
}

/// The usual connection, after its database has moved to another host.
pub fn moved(tables: impl IntoIterator<Item = impl AsRef<str>>) -> Connection {
    Connection::postgres(ID, "depot", "moved.example", "stock").tables("public", tables)
}

/// A second one, which shares nothing with it.
pub fn yard(tables: impl IntoIterator<Item = impl AsRef<str>>) -> Connection {
    Connection::postgres("misty_quarry", "yard", "db.yard.example", "fleet")
        .tables("public", tables)
}

/// `t0000`, `t0001`, …
pub fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("t{number:04}")).collect()
}

pub struct Scenario {
    pub fivetran: Fivetran,
    pub snowflake: Snowflake,
    /// The functions use it unless they are on moto.
    pub aws: Aws,
    /// Of each invocation.
    pub timeout: Duration,
    backend: Backend,
    settings: BTreeMap<String, String>,
    webhook: OnceLock<Function>,
    worker: OnceLock<Function>,
}

/// A message that the worker was given.
pub struct Worked {
    pub message: Message,
    pub is_done: bool,
}

impl Scenario {
    /// No queue and no ledger.
    pub fn inline(connection: Connection) -> Self {
        let (fivetran, snowflake, aws) = (Fivetran::start(), Snowflake::start(), Aws::start());
        fivetran.state().add(connection);
        let settings = [fivetran.env(), snowflake.env(), aws.env()]
            .concat()
            .into_iter()
            .collect();
        // One root certificate loads faster than the machine's hundreds.
        let roots = fivetran.ca_file().display().to_string();
        let (webhook, worker) = Default::default();
        let (timeout, backend) = (Duration::from_secs(300), Backend::StandIn);
        Self {
            fivetran,
            snowflake,
            aws,
            timeout,
            backend,
            settings,
            webhook,
            worker,
        }
        .with("SSL_CERT_FILE", roots)
        .with("FIVETRAN_WEBHOOK_SECRET", SIGNING_KEY)
    }

    /// The whole stack, on moto.
    pub fn queued(connection: Connection) -> Self {
        let (queues, ledger) = (
            Moto::shared().create_queues(),
            Moto::shared().create_ledger(),
        );
        let scenario = Self::inline(connection)
            .on_moto()
            .with("QUEUE_URL", &queues.url);
        Self {
            backend: Backend::Moto(queues),
            ..scenario.with("LEDGER_TABLE", ledger)
        }
    }

    /// The whole stack, on the simulator's AWS.
    pub fn queued_on_stand_in(connection: Connection) -> Self {
        let scenario = Self::inline(connection);
        scenario.aws.state().dynamodb.create_table(LEDGER);
        let queue_url = scenario.aws.create_queue(QUEUE);
        scenario
            .with("QUEUE_URL", queue_url)
            .with("LEDGER_TABLE", LEDGER)
    }

    pub fn on_moto(self) -> Self {
        self.with("AWS_ENDPOINT_URL", Moto::shared().url())
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.set(name, value);
        self
    }

    /// As a deployment would, it ends the running functions. An empty value counts as unset.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.settings.insert(name.into(), value.to_string());
        (self.webhook, self.worker) = Default::default();
    }

    /// After one sync.
    #[track_caller]
    pub fn synced(self) -> Self {
        assert_has(&self.sync(), json!({"outcome": "done"}));
        self
    }

    /// Adds a connection to Fivetran, or replaces the one with its id.
    pub fn put(&self, connection: Connection) {
        self.fivetran.state().add(connection);
    }

    pub fn edit(&self, change: impl FnOnce(&mut Connection)) {
        change(self.fivetran.state().connection_mut(ID));
    }

    fn is_queued(&self) -> bool {
        self.settings
            .get("QUEUE_URL")
            .is_some_and(|url| !url.is_empty())
    }

    pub fn webhook(&self) -> &Function {
        let is_given = |name: &str| !self.is_queued() || !WORKER_ONLY.contains(&name);
        let settings = self.settings.iter().filter(|(name, _)| is_given(name));
        self.webhook
            .get_or_init(|| Function::spawn(binary(), settings))
    }

    pub fn worker(&self) -> &Function {
        let settings = self
            .settings
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()));
        self.worker
            .get_or_init(|| Function::spawn(binary(), settings.chain([("_HANDLER", "worker")])))
    }

    #[track_caller]
    pub fn request(&self, request: &HttpRequest) -> HttpAnswer {
        self.webhook()
            .invoke(&request.http_api(), self.timeout)
            .http()
    }

    #[track_caller]
    pub fn post(&self, payload: &Value) -> HttpAnswer {
        self.request(&HttpRequest::webhook(payload, SIGNING_KEY))
    }

    #[track_caller]
    pub fn post_sync(&self) -> HttpAnswer {
        self.post(&sync_end())
    }

    /// Plays Lambda's poller for one message. One that fails stays in flight.
    pub fn work(&self) -> Option<Worked> {
        let message = self.receive(1).pop()?;
        let outcome = self.worker().invoke(
            &event::sqs(QUEUE, std::slice::from_ref(&message)),
            self.timeout,
        );
        assert!(
            !matches!(outcome, Outcome::Error(_)),
            "a failed message is no Lambda error: {outcome:?}"
        );
        let is_done =
            matches!(outcome, Outcome::Response(_)) && outcome.failed_messages().is_empty();
        if is_done {
            self.delete(&message);
        }
        Some(Worked { message, is_done })
    }

    /// Works until no message can be received, and each must be done.
    #[track_caller]
    pub fn drain(&self) {
        while let Some(worked) = self.work() {
            assert!(
                worked.is_done,
                "{} failed:\n{}",
                worked.message.body,
                self.log()
            );
        }
    }

    /// The worker's next message, which must fail.
    #[track_caller]
    pub fn fail(&self) -> Message {
        let worked = self.work().expect("a message");
        assert!(
            !worked.is_done,
            "{} did not fail:\n{}",
            worked.message.body,
            self.log()
        );
        worked.message
    }

    /// Forgets the calls and logs so far, has a webhook dealt with, and gives the run's log line.
    #[track_caller]
    pub fn deliver(&self, payload: &Value) -> Value {
        self.forget();
        let answer = self.post(payload);
        assert_eq!(answer.status, 200, "{}", self.log());
        if self.is_queued() {
            self.drain();
        }
        self.last_run()
    }

    #[track_caller]
    pub fn sync(&self) -> Value {
        self.deliver(&sync_end())
    }

    #[track_caller]
    pub fn sync_of(&self, connection: &Connection) -> Value {
        self.put(connection.clone());
        self.deliver(&payload::sync_end(connection))
    }

    /// As `deliver`, for a run that no webhook caused.
    #[track_caller]
    pub fn look_at(&self, id: &str) -> Value {
        self.forget();
        self.send(id, &json!({"connection": id}).to_string());
        self.drain();
        self.last_run()
    }

    /// What the webhook says as it refuses to start.
    #[track_caller]
    pub fn refusal_to_start(&self) -> String {
        refusal_to_start(self.webhook())
    }
}

/// A successful sync of the usual connection.
pub fn sync_end() -> Value {
    payload::sync_end(&depot(NONE))
}

#[track_caller]
pub fn refusal_to_start(function: &Function) -> String {
    let outcome = function.invoke(&json!({}), Duration::from_secs(300));
    assert!(
        matches!(outcome, Outcome::Died(status) if status.code() == Some(1)),
        "{outcome:?}"
    );
    let said = function.log_records().pop().expect("a log line");
    said["message"].as_str().expect("a message").to_owned()
}

/// For cases that mostly wait.
pub fn side_by_side<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    let test = &test;
    thread::scope(|scope| {
        cases
            .into_iter()
            .for_each(|case| drop(scope.spawn(move || test(case))))
    });
}

/// For a test that needs a short deadline. `attempt` gives `None` if a busy machine was too slow for it.
#[track_caller]
pub fn hurried<T>(attempt: impl Fn(Duration) -> Option<T>) -> T {
    let mut timeouts = [2, 5, 12, 30].map(Duration::from_secs).into_iter();
    timeouts
        .find_map(attempt)
        .expect("it came about under none of the deadlines")
}

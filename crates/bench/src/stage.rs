//! Fresh stand-ins over TLS, and the functions that run against them, all with the same settings.
//!
//! Our packaged binary and the peers are hosted alike, behind the simulator's Lambda Runtime API. All trust one file, with
//! the system's root certificates and the simulator's authority, and all fetch their secrets from its Secrets Manager.

use std::fs;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use simulator::aws::Message;
use simulator::fivetran::{self, Connection};
use simulator::lambda::event::{self, HttpRequest};
use simulator::{Aws, Fivetran, Function, Snowflake, ca_pem, snowflake};
use tempfile::NamedTempFile;

use crate::{existing, package, python, true_edges};

pub const CONCURRENCY: usize = 16;
pub const QUEUE: &str = "work.fifo";
pub const LEDGER: &str = "ledger";
const SIGNING_KEY: &str = "a-key-that-signs-benchmarks";
/// The worker's, in the stack.
const TIMEOUT: Duration = Duration::from_secs(300);
/// After so many deliveries the stack's queue makes a dead letter.
const MAX_RECEIVES: u32 = 6;
/// Debian's, Amazon Linux's and Alpine's.
const SYSTEM_ROOTS: [&str; 3] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/cert.pem",
];

/// Both are in `peers/`. They run under `awslambdaric`, keep their secrets and certificates between calls, and have no
/// ledger.
#[derive(Clone, Copy, Debug)]
pub enum Peer {
    /// It sends in series with `urllib`, which opens a connection for each event.
    Baseline,
    /// It uses the asynchronous transport of `openlineage-python`, with as many requests in flight as ours.
    AsyncTransport,
}

pub struct Stage {
    pub fivetran: Fivetran,
    pub snowflake: Snowflake,
    pub aws: Aws,
    queue_url: String,
    roots: NamedTempFile,
}

impl Stage {
    pub fn new(connections: impl IntoIterator<Item = Connection>) -> Self {
        let (fivetran, snowflake, aws) = (
            Fivetran::start_tls(),
            Snowflake::start_tls(),
            Aws::start_tls(),
        );
        for server in [&*fivetran, &*snowflake, &*aws] {
            server.record_calls(false);
        }
        connections
            .into_iter()
            .for_each(|connection| fivetran.state().add(connection));
        let credentials = json!({
            "FIVETRAN_API_KEY": fivetran::API_KEY,
            "FIVETRAN_API_SECRET": fivetran::API_SECRET,
            "SNOWFLAKE_TOKEN": snowflake::TOKEN,
        });
        aws.state().put_secret("credentials", credentials);
        aws.state().put_secret("signing", SIGNING_KEY);
        aws.state().dynamodb.create_table(LEDGER);

        // Loading a real bundle is a large part of a cold start.
        let system = SYSTEM_ROOTS
            .iter()
            .find_map(|path| fs::read_to_string(path).ok());
        let system = system.expect("the system's root certificates; install ca-certificates");
        let roots = NamedTempFile::new().expect("a temporary file");
        fs::write(&roots, format!("{system}\n{}", ca_pem())).expect("room for the certificates");
        let queue_url = aws.create_queue(QUEUE);
        aws.state().queue(QUEUE).max_receives = MAX_RECEIVES;
        Self {
            queue_url,
            fivetran,
            snowflake,
            aws,
            roots,
        }
    }

    /// The webhook with neither queue nor ledger, which does what the peers do.
    pub fn inline(&self) -> Function {
        self.product(&[])
    }

    /// The stack's two functions.
    pub fn webhook(&self) -> Function {
        self.product(&[("QUEUE_URL", &self.queue_url)])
    }

    pub fn worker(&self, settings: &[(&str, &str)]) -> Function {
        let own = [
            ("_HANDLER", "worker"),
            ("QUEUE_URL", &self.queue_url),
            ("LEDGER_TABLE", LEDGER),
        ];
        self.product(&[&own, settings].concat())
    }

    /// Runs the command, which must succeed. `line` is split at spaces.
    pub fn run(&self, line: &str) {
        self.answer(line, 0);
    }

    /// Runs the command, which must end with `exit_code`, and returns its standard output.
    pub fn answer(&self, line: &str, exit_code: i32) -> String {
        let mut command = Command::new(crate::command());
        self.configure(command.args(line.split(' ')).env_clear());
        let output = command.output().expect("the command starts");
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert_eq!(
            output.status.code(),
            Some(exit_code),
            "{line}: {stdout}{stderr}"
        );
        stdout.into_owned()
    }

    pub fn peer(&self, peer: Peer) -> Function {
        let handler = match peer {
            Peer::Baseline => "baseline.handler",
            Peer::AsyncTransport => "async_transport.handler",
        };
        self.host(
            Command::new(python())
                .args(["-m", "awslambdaric", handler])
                .current_dir(existing("crates/bench/peers")),
        )
    }

    fn product(&self, settings: &[(&str, &str)]) -> Function {
        let mut command = Command::new(package().join("bootstrap"));
        self.host(
            command
                .current_dir(package())
                .env("LINEAGE_RULES", "rules.toml")
                .envs(settings.iter().copied()),
        )
    }

    fn host(&self, command: &mut Command) -> Function {
        self.configure(command);
        Function::spawn_command(command)
    }

    fn configure(&self, command: &mut Command) {
        command.envs(self.aws.env()).envs([
            ("FIVETRAN_API_URL", self.fivetran.url()),
            ("SNOWFLAKE_URL", self.snowflake.url()),
            ("SNOWFLAKE_ACCOUNT", snowflake::ACCOUNT.into()),
            ("WEBHOOK_SECRET_ID", "signing".into()),
            ("CREDENTIALS_SECRET_ID", "credentials".into()),
            ("CONCURRENCY", CONCURRENCY.to_string()),
        ]);
        command.envs(["SSL_CERT_FILE", "AWS_CA_BUNDLE"].map(|name| (name, self.roots.path())));
    }

    /// Signs the payload, and demands a 200.
    pub fn deliver(function: &Function, payload: &Value) {
        let outcome = function.invoke(
            &HttpRequest::webhook(payload, SIGNING_KEY).http_api(),
            TIMEOUT,
        );
        let simulator::lambda::Outcome::Response(response) = &outcome else {
            panic!("{outcome:?}\n{}", function.log());
        };
        assert_eq!(
            response["statusCode"],
            200,
            "{response}\n{}",
            function.log()
        );
    }

    pub fn receive(&self) -> Option<Message> {
        self.aws.state().queue(QUEUE).receive()
    }

    /// Plays Lambda's poller, and says whether the message is done. One that is not comes back at once, whatever
    /// delay the worker has asked for.
    pub fn work(&self, worker: &Function, message: &Message) -> bool {
        let batch = event::sqs(QUEUE, std::slice::from_ref(message));
        let is_done = worker.invoke(&batch, TIMEOUT).failed_messages().is_empty();
        let mut aws = self.aws.state();
        if is_done {
            assert!(
                aws.queue(QUEUE).delete(&message.receipt_handle),
                "the message was handed out twice"
            );
        } else {
            aws.queue(QUEUE)
                .change_visibility(&message.receipt_handle, 0)
                .expect("a message in flight");
        }
        is_done
    }

    pub fn assert_true_graph(&self) {
        crate::assert_same(
            "the graph",
            &self.snowflake.state().edge_lines(),
            &self.true_edges(),
        );
    }

    /// What the graph must hold, by what Fivetran holds now.
    pub fn true_edges(&self) -> Vec<String> {
        self.fivetran
            .state()
            .connections
            .values()
            .flat_map(true_edges)
            .collect()
    }
}

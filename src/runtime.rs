//! Starts the handler that Lambda asks for, and feeds it invocations.

use std::process::ExitCode;
use std::time::Duration;

use fivetran_lineage_clients::aws::Aws;
use fivetran_lineage_clients::config::{Settings, Variables};
use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::error::{Error, ErrorKind};
use fivetran_lineage_clients::logging;
use jiff::Timestamp;
use lambda_runtime::{Context, Diagnostic, LambdaEvent, service_fn};
use serde_json::{Value, json};
use tracing::Level;

use crate::webhook::Webhook;
use crate::worker::Worker;
use crate::{gateway, log};

const YEAR_2000_IN_MILLISECONDS: u64 = 946_684_800_000;
const MAX_INVOCATION: Duration = Duration::from_secs(15 * 60);

/// Serves invocations until Lambda ends the process. A bad setting stops the start.
#[tokio::main(flavor = "current_thread")]
pub async fn main() -> ExitCode {
    let Err(error) = serve(&Variables::from_environment()).await else {
        return ExitCode::SUCCESS;
    };
    log::print(&json!({"level": "ERROR", "message": format!("cannot run: {error}")}));
    ExitCode::FAILURE
}

async fn serve(variables: &Variables) -> Result<(), lambda_runtime::Error> {
    logging::start(
        variables
            .get("RUST_LOG")
            .or(variables.get("AWS_LAMBDA_LOG_LEVEL")),
        Level::INFO,
        log::write,
    )?;
    let settings = Settings::read(variables)?;
    let aws = Aws::new(settings.retry_policy);
    if variables.get("_HANDLER") == Some("worker") {
        let worker = &Worker::new(settings, &aws).await?;
        host(variables, async |event, deadline| {
            worker.handle(event, &deadline).await
        })
        .await
    } else {
        let webhook = &Webhook::new(settings, &aws).await?;
        host(variables, async |event, deadline| {
            Ok(webhook.handle(gateway::request(event), deadline).await)
        })
        .await
    }
}

async fn host(
    variables: &Variables,
    handle: impl AsyncFn(Value, Deadline) -> Result<Value, Error>,
) -> Result<(), lambda_runtime::Error> {
    // The runtime would panic without it.
    variables.get("AWS_LAMBDA_RUNTIME_API").ok_or(
        "AWS_LAMBDA_RUNTIME_API is not set; this program runs in Lambda, or under `cargo lambda watch`",
    )?;
    let invoke = async |event: LambdaEvent<Value>| {
        let failure = |error: Error| Diagnostic {
            error_type: error_type(error.kind),
            error_message: error.to_string(),
        };
        handle(event.payload, deadline(&event.context))
            .await
            .map_err(failure)
    };
    lambda_runtime::run(service_fn(&invoke)).await
}

fn deadline(context: &Context) -> Deadline {
    // `cargo lambda watch` sends a duration where Lambda sends a time.
    let now = if context.deadline < YEAR_2000_IN_MILLISECONDS {
        0
    } else {
        Timestamp::now().as_millisecond().unsigned_abs()
    };
    Deadline::after(Duration::from_millis(context.deadline.saturating_sub(now)).min(MAX_INVOCATION))
}

/// Lambda shows this as `errorType`, on which people filter.
fn error_type(kind: ErrorKind) -> String {
    match kind {
        ErrorKind::Transient => "Passing".into(),
        ErrorKind::Config => "Setup".into(),
        kind => format!("{kind:?}"),
    }
}

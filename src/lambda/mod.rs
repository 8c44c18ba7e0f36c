//! The Lambda: one binary, two handlers. Start with `webhook`.

mod gateway;
mod log;
mod message;
mod metrics;
mod schedule;
mod webhook;
mod worker;

use std::process::ExitCode;
use std::time::Duration;

use jiff::Timestamp;
use lambda_runtime::{Context, Diagnostic, LambdaEvent, service_fn};
use serde::Serialize;
use serde_json::Value;
use tracing::Level;

use crate::aws::Aws;
use crate::config::{Settings, Variables};
use crate::deadline::Deadline;
use crate::fault::Fault;
use crate::logging;
use webhook::Webhook;
use worker::Worker;

/// In milliseconds since 1970.
const YEAR_2000: u64 = 946_684_800_000;
const LONGEST_INVOCATION: Duration = Duration::from_secs(15 * 60);

/// Serves invocations until Lambda ends the process. A bad setting stops the start.
#[tokio::main(flavor = "current_thread")]
pub async fn main() -> ExitCode {
    let Err(error) = serve(&Variables::from_environment()).await else { return ExitCode::SUCCESS };
    log::write(
        Level::ERROR,
        [("message".into(), format!("cannot run: {error}").into())].into_iter().collect(),
    );
    ExitCode::FAILURE
}

async fn serve(variables: &Variables) -> Result<(), lambda_runtime::Error> {
    logging::start(
        variables.get("RUST_LOG").or(variables.get("AWS_LAMBDA_LOG_LEVEL")),
        Level::INFO,
        log::write,
    )?;
    let settings = Settings::read(variables)?;
    let aws = Aws::new(settings.patience);
    metrics::name_function(variables.get("AWS_LAMBDA_FUNCTION_NAME").unwrap_or_default());
    if variables.get("_HANDLER") == Some("worker") {
        let worker = &Worker::new(settings, &aws).await?;
        host(variables, async |event, deadline| worker.handle(event, &deadline).await).await
    } else {
        let webhook = &Webhook::new(settings, &aws).await?;
        host(variables, async |event, deadline| {
            let answer = webhook.handle(gateway::request(event), deadline).await;
            Ok(gateway::response(answer.status(), answer.body()))
        })
        .await
    }
}

async fn host<T: Serialize>(
    variables: &Variables,
    handle: impl AsyncFn(Value, Deadline) -> Result<T, Fault>,
) -> Result<(), lambda_runtime::Error> {
    // The runtime would panic without it.
    variables.get("AWS_LAMBDA_RUNTIME_API").ok_or(
        "AWS_LAMBDA_RUNTIME_API is not set; this program runs in Lambda, or under `cargo lambda watch`",
    )?;
    let invoke = async |event: LambdaEvent<Value>| {
        let failure = |fault: Fault| Diagnostic {
            error_type: format!("{:?}", fault.kind),
            error_message: fault.to_string(),
        };
        handle(event.payload, deadline(&event.context)).await.map_err(failure)
    };
    lambda_runtime::run(service_fn(&invoke)).await
}

fn deadline(context: &Context) -> Deadline {
    // `cargo lambda watch` sends a duration where Lambda sends a time.
    let now = if context.deadline < YEAR_2000 { 0 } else { Timestamp::now().as_millisecond().unsigned_abs() };
    Deadline::after(Duration::from_millis(context.deadline.saturating_sub(now)).min(LONGEST_INVOCATION))
}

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
use lambda_runtime::{Context, LambdaEvent, service_fn};
use tracing::Level;

use crate::aws::Aws;
use crate::config::{Settings, Variables};
use crate::deadline::Deadline;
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
        let handle = |event: LambdaEvent<_>| async move {
            worker.handle(event.payload, &deadline(&event.context)).await
        };
        is_hosted(variables)?;
        lambda_runtime::run(service_fn(async |event| handle(event).await.map_err(|fault| fault.to_string())))
            .await
    } else {
        let webhook = &Webhook::new(settings, &aws).await?;
        let handle = |event: LambdaEvent<_>| async move {
            let answer = webhook.handle(gateway::request(event.payload), deadline(&event.context)).await;
            Ok::<_, String>(gateway::response(answer))
        };
        is_hosted(variables)?;
        lambda_runtime::run(service_fn(handle)).await
    }
}

/// The runtime would panic without it.
fn is_hosted(variables: &Variables) -> Result<(), &'static str> {
    let remedy =
        "AWS_LAMBDA_RUNTIME_API is not set; this program runs in Lambda, or under `cargo lambda watch`";
    variables.get("AWS_LAMBDA_RUNTIME_API").map(drop).ok_or(remedy)
}

fn deadline(context: &Context) -> Deadline {
    // `cargo lambda watch` sends a duration where Lambda sends a time.
    let now = if context.deadline < YEAR_2000 { 0 } else { Timestamp::now().as_millisecond().unsigned_abs() };
    Deadline::after(Duration::from_millis(context.deadline.saturating_sub(now)).min(LONGEST_INVOCATION))
}

//! The webhook: it verifies Fivetran's request and parses it, and then queues the work. Without a queue, it does the
//! work itself.

use fivetran_lineage_clients::aws::{Aws, Queue, SigningKeys};
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::error::{Error, Result};
use fivetran_lineage_clients::http::StatusCode;
use fivetran_lineage_core::fivetran::webhook::{self, Payload, WebhookEvent};
use fivetran_lineage_core::{Digest, Owner, WebhookKind};
use fivetran_lineage_sync::publish::{Job, Outcome, Publisher};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::gateway::{Request, respond};
use crate::log;
use crate::message::Message;
use crate::metrics::{self, Metric};

const MAX_BODY_BYTES: usize = 1 << 20;

pub struct Webhook {
    settings: Settings,
    keys: SigningKeys,
    mode: Mode,
}

enum Mode {
    Queued(Queue),
    Inline(Box<Publisher>),
}

impl Webhook {
    pub async fn new(settings: Settings, aws: &Aws) -> Result<Self> {
        let mode = match Queue::new(&settings, aws).await {
            Some(queue) => Mode::Queued(queue),
            None => Mode::Inline(Publisher::for_lambda(settings.clone(), aws).await?.into()),
        };
        Ok(Self {
            keys: SigningKeys::new(&settings, aws).await?,
            settings,
            mode,
        })
    }

    pub async fn handle(&self, request: Option<Request>, deadline: Deadline) -> Value {
        let Some(request) = request else {
            return refuse(
                StatusCode::BAD_REQUEST,
                "the event is not an HTTP request with a readable body",
            );
        };
        let body = request.body.as_slice();
        if body.len() > MAX_BODY_BYTES {
            return refuse(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 1 MiB");
        }
        match deadline.bound(self.is_signed(&request)).await {
            Ok(true) => metrics::emit(&[(Metric::WebhooksAccepted, 1)]),
            Ok(false) => {
                metrics::emit(&[(Metric::SignaturesRefused, 1)]);
                return refuse(
                    StatusCode::UNAUTHORIZED,
                    "X-Fivetran-Signature-256 is missing or wrong",
                );
            }
            Err(error) => return retry_later("the signature cannot be checked now", &error),
        }

        let event = match webhook::parse(body, self.settings.sole_connection(), Timestamp::now()) {
            Ok(Payload::WebhookEvent(event)) => event,
            Ok(Payload::Ignored(reason)) => return ignore(reason),
            Err(cause) => return refuse(StatusCode::BAD_REQUEST, cause),
        };
        if !self.settings.admits(
            &event.connection,
            event.name.as_deref(),
            event.group.as_deref(),
        ) {
            return ignore("the connection is excluded by CONNECTOR_ID or LINEAGE_RULES");
        }

        // Fivetran delivers an event again with the same bytes, so they identify the delivery.
        let body_digest = Digest::of([body]);
        match &self.mode {
            Mode::Queued(queue) => enqueue(queue, event, body_digest, &deadline).await,
            Mode::Inline(publisher) => publish(publisher, event, body_digest, deadline).await,
        }
    }

    async fn is_signed(&self, request: &Request) -> Result<bool> {
        match &request.signature {
            Some(signature) => {
                self.keys
                    .any(|key| signature.signs(&request.body, key))
                    .await
            }
            None => Ok(false),
        }
    }
}

async fn enqueue(
    queue: &Queue,
    event: WebhookEvent,
    body_digest: Digest,
    deadline: &Deadline,
) -> Value {
    let message = Message {
        webhook: Some(event.kind),
        trigger: Some(event.trigger),
        ..Message::new(&event.connection)
    };
    match deadline
        .bound(queue.send(&[message.for_queue(body_digest)]))
        .await
    {
        Ok(()) => {
            tracing::info!(connection = event.connection, "queued");
            respond(
                StatusCode::OK,
                json!({"outcome": "queued", "connection": event.connection}),
            )
        }
        Err(error) => retry_later("the work cannot be queued now", &error),
    }
}

async fn publish(
    publisher: &Publisher,
    event: WebhookEvent,
    body_digest: Digest,
    deadline: Deadline,
) -> Value {
    if publisher.ledger.is_none()
        && matches!(event.kind, WebhookKind::Resync | WebhookKind::Deleted)
    {
        return ignore("without a ledger, every sync sends every edge and none is removed");
    }
    let job = Job::new(
        Owner::Connection(event.connection),
        body_digest.to_string(),
        publisher.catalog.settings.policy,
        deadline,
    );
    let job = Job {
        webhook: Some(event.kind),
        trigger: event.trigger,
        ..job
    };
    publisher.reset();
    let report = publisher.publish(&job).await;
    log::report(&report, &publisher.catalog.settings);
    let status = match report.outcome {
        Outcome::Done | Outcome::AlreadyDone => StatusCode::OK,
        Outcome::Unfinished(_) => StatusCode::GATEWAY_TIMEOUT,
        Outcome::Failed(_) | Outcome::Waiting { .. } => StatusCode::SERVICE_UNAVAILABLE,
    };
    respond(status, report.summary())
}

fn ignore(reason: &str) -> Value {
    tracing::info!(reason, "ignored");
    respond(
        StatusCode::OK,
        json!({"outcome": "ignored", "reason": reason}),
    )
}

fn refuse(status: StatusCode, cause: &str) -> Value {
    tracing::warn!(status = status.as_u16(), error = cause, "refused");
    respond(status, json!({"outcome": "refused", "error": cause}))
}

/// Fivetran retries a 5xx. The caller may be anybody, so the error goes only to the log.
fn retry_later(what: &str, error: &Error) -> Value {
    tracing::error!(%error, "{what}");
    metrics::emit_error(error);
    respond(
        StatusCode::SERVICE_UNAVAILABLE,
        json!({"outcome": "failed", "error": what}),
    )
}

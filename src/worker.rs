//! The worker: it publishes the connection that each queue message names. It also runs the schedule.

use std::collections::BTreeSet;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use fivetran_lineage_clients::aws::{Aws, Queue};
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::connect;
use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::error::{Error, ErrorKind, Result};
use fivetran_lineage_core::{Digest, Owner};
use fivetran_lineage_sync::publish::{Job, Origin, Outcome, Publisher, Resume};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::message::Message;
use crate::{log, schedule};

/// Lambda takes a chain of 16 invocations for a loop, and cuts it.
const MAX_HOPS: u32 = 12;

pub struct Worker {
    publisher: Publisher,
    queue: Queue,
}

/// What SQS is to do with a message.
enum Disposition {
    Ack,
    /// The message comes back, and in the end becomes a dead letter.
    Retry,
}

impl Worker {
    pub async fn new(settings: Settings, aws: &Aws) -> Result<Self> {
        let queue = connect::queue(&settings, aws).await.ok_or_else(|| {
            ErrorKind::Config
                .error("QUEUE_URL is not set; the worker needs the URL of its SQS FIFO queue")
        })?;
        Ok(Self {
            publisher: Publisher::for_lambda(settings, aws).await?,
            queue,
        })
    }

    pub async fn handle(&self, event: Value, deadline: &Deadline) -> Result<Value> {
        if event["detail-type"] == "Scheduled Event" {
            let id = event["id"].as_str().unwrap_or_default();
            let queued = schedule::queue_all(&self.publisher, &self.queue, id, deadline);
            return Ok(json!({"queued": deadline.bound(queued).await?}));
        }
        let batch: SqsEvent = serde_json::from_value(event).map_err(|_| {
            ErrorKind::Config.error("the worker takes SQS batches and EventBridge's Scheduled Event, and this is neither")
        })?;
        Ok(json!(self.handle_batch(&batch.records, deadline).await))
    }

    async fn handle_batch(&self, batch: &[SqsMessage], deadline: &Deadline) -> SqsBatchResponse {
        let mut response = SqsBatchResponse::default();
        // A FIFO group keeps its order only if whatever follows a retried message is retried too.
        let mut retried_connections = BTreeSet::new();
        for delivery in batch {
            let id = delivery.message_id.as_deref().unwrap_or_default();
            let message = match Message::parse(delivery.body.as_deref().unwrap_or_default()) {
                Ok(message) => message,
                Err(error) => {
                    tracing::error!(
                        message_id = id,
                        error,
                        "malformed queue message; it will end as a dead letter"
                    );
                    response.add_failure(id);
                    continue;
                }
            };
            let disposition =
                if retried_connections.contains(&message.connection) || deadline.is_near() {
                    Disposition::Retry
                } else {
                    self.handle_message(&message, delivery, deadline).await
                };
            match disposition {
                Disposition::Ack => {}
                Disposition::Retry => {
                    response.add_failure(id);
                    retried_connections.insert(message.connection);
                }
            }
        }
        response
    }

    async fn handle_message(
        &self,
        message: &Message,
        delivery: &SqsMessage,
        deadline: &Deadline,
    ) -> Disposition {
        let job = self.job(message, delivery, deadline);
        self.publisher.reset();
        let report = self.publisher.publish(&job).await;
        log::report(&report, &self.publisher.catalog.settings);

        let log_failure = |what: &str, error: Error| tracing::error!(connection = message.connection, %error, "{what}");
        match report.outcome {
            Outcome::Done | Outcome::AlreadyDone => Disposition::Ack,
            Outcome::Unfinished(resume) => match deadline
                .bound(self.queue_continuation(&job, message.hops, resume))
                .await
            {
                Ok(()) => Disposition::Ack,
                Err(error) => {
                    log_failure("cannot queue the continuation", error);
                    Disposition::Retry
                }
            },
            Outcome::Failed(error) => {
                if let (ErrorKind::RetryAfter(delay), Some(receipt)) =
                    (error.kind, &delivery.receipt_handle)
                {
                    deadline
                        .bound(self.queue.postpone(receipt, delay))
                        .await
                        .unwrap_or_else(|error| log_failure("cannot postpone the message", error));
                }
                Disposition::Retry
            }
        }
    }

    fn job(&self, message: &Message, delivery: &SqsMessage, deadline: &Deadline) -> Job {
        let owner = Owner::Connection(message.connection.clone());
        let lease_holder = delivery.message_id.clone().unwrap_or_default();
        let job = Job::new(
            owner,
            lease_holder,
            self.publisher.catalog.settings.policy,
            deadline.clone(),
        );
        let sent_at = delivery
            .attributes
            .get("SentTimestamp")
            .and_then(|at| Timestamp::from_millisecond(at.parse().ok()?).ok());
        Job {
            origin: Origin::Queue {
                sent_at: sent_at.unwrap_or(job.now),
            },
            webhook: message.webhook,
            trigger: message.trigger.clone().unwrap_or(job.trigger),
            resume: message.resume.clone(),
            ..job
        }
    }

    async fn queue_continuation(&self, job: &Job, hops: u32, resume: Resume) -> Result<()> {
        if hops >= MAX_HOPS {
            tracing::warn!(
                connection = job.owner.key(),
                "stopping after {MAX_HOPS} continuations; the rest waits for the next sync"
            );
            return Ok(());
        }
        let continuation = Message {
            trigger: Some(job.trigger.clone()),
            resume: Some(resume),
            hops: hops + 1,
            ..Message::new(job.owner.key())
        };
        self.queue
            .send(continuation.for_queue(Digest::of(["continuation of", &job.lease_holder])))
            .await
    }
}

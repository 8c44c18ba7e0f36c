//! The worker: it publishes the connection that each queue message names. It also runs the schedule.

use std::collections::BTreeSet;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use fivetran_lineage_clients::aws::{Aws, Queue};
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_core::{Digest, Owner};
use fivetran_lineage_sync::publish::{Job, Origin, Outcome, Publisher};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::disposition::{self, Disposition};
use crate::message::Message;
use crate::metrics::{self, Metric};
use crate::{log, schedule};

/// Lambda takes a chain of 16 invocations for a loop, and cuts it.
const MAX_HOPS: u32 = 12;
/// The queue's own alarm has the same threshold, but it takes the copy of a waiting message for a new one.
const OVERDUE_AFTER: SignedDuration = SignedDuration::from_mins(90);

pub struct Worker {
    publisher: Publisher,
    queue: Queue,
}

impl Worker {
    pub async fn new(settings: Settings, aws: &Aws) -> Result<Self> {
        let queue = Queue::new(&settings, aws).await.ok_or_else(|| {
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
            ErrorKind::Config.error(
                "the worker takes SQS batches and EventBridge's Scheduled Event, \
                 and this is neither",
            )
        })?;
        Ok(json!(self.handle_batch(&batch.records, deadline).await))
    }

    async fn handle_batch(&self, batch: &[SqsMessage], deadline: &Deadline) -> SqsBatchResponse {
        let mut response = SqsBatchResponse::default();
        // A FIFO group keeps its order only if whatever follows a returned message is returned too.
        let mut blocked = BTreeSet::new();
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
            let connection = message.connection.clone();
            if !blocked.contains(&connection) && !deadline.is_near() {
                let disposition = self.run(message, delivery, deadline).await;
                let is_done = !matches!(disposition, Disposition::GiveBack(_));
                // A run that stalled has used up its own deadline, and its message must still come back soon.
                let disposed = self.dispose(disposition, delivery);
                match deadline.extended().bound(disposed).await {
                    Ok(()) if is_done => continue,
                    Ok(()) => {}
                    Err(error) => tracing::error!(connection, %error, "the message will come back"),
                }
            }
            response.add_failure(id);
            blocked.insert(connection);
        }
        response
    }

    async fn run(
        &self,
        mut message: Message,
        delivery: &SqsMessage,
        deadline: &Deadline,
    ) -> Disposition {
        let number = |name| delivery.attributes.get(name)?.parse::<i64>().ok();
        let deliveries = number("ApproximateReceiveCount").unwrap_or(1) as usize;
        if let Some(delay) = disposition::wait_left(&message, deliveries) {
            return Disposition::GiveBack(delay);
        }

        let settings = &self.publisher.catalog.settings;
        let owner = Owner::Connection(message.connection.clone());
        let lease_holder = delivery.message_id.clone().unwrap_or_default();
        let job = Job::new(owner, lease_holder, settings.policy, deadline.clone());
        let sent_at = number("SentTimestamp").and_then(|at| Timestamp::from_millisecond(at).ok());
        let sent_at = *message.queued.get_or_insert(sent_at.unwrap_or(job.now));
        let job = Job {
            origin: Origin::Queue { sent_at },
            webhook: message.webhook,
            trigger: message.trigger.get_or_insert(job.trigger).clone(),
            resume: message.resume.clone(),
            ..job
        };
        self.publisher.reset();
        let report = self.publisher.publish(&job).await;
        log::report(&report, settings);

        let is_overdue = job.now.duration_since(sent_at) >= OVERDUE_AFTER;
        if is_overdue && matches!(report.outcome, Outcome::Waiting { .. }) {
            metrics::emit(&[(Metric::RunsOverdue, 1)]);
        }
        disposition::decide(&message, deliveries, &report.outcome)
    }

    async fn dispose(&self, disposition: Disposition, delivery: &SqsMessage) -> Result<()> {
        match disposition {
            Disposition::Delete => Ok(()),
            Disposition::Replace(next) if next.hops > MAX_HOPS => {
                tracing::warn!(
                    connection = next.connection,
                    "stopping after {MAX_HOPS} continuations; the rest waits for the next sync"
                );
                metrics::emit(&[(Metric::RunsOverdue, 1)]);
                Ok(())
            }
            Disposition::Replace(next) => {
                let id = delivery.message_id.as_deref().unwrap_or_default();
                let next = next.for_queue(Digest::of(["continuation of", id]));
                self.queue.send(&[next]).await
            }
            Disposition::GiveBack(delay) => {
                let receipt = delivery.receipt_handle.as_deref().unwrap_or_default();
                self.queue.postpone(receipt, delay).await
            }
        }
    }
}

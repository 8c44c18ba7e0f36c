//! The FIFO queue between the webhook and the worker.

use std::time::Duration;

use aws_sdk_sqs::types::SendMessageBatchRequestEntry;
use fivetran_lineage_core::Digest;

use super::{Aws, sdk_error};
use crate::config::Settings;
use crate::error::{ErrorKind, Result};

const MAX_BATCH_ENTRIES: usize = 10;
const MAX_ID_LENGTH: usize = 128;
/// SQS allows 12 hours, counted from when the message was received.
const MAX_DELAY: Duration = Duration::from_secs(11 * 60 * 60);

pub struct Queue {
    client: aws_sdk_sqs::Client,
    url: String,
}

pub struct QueueMessage {
    /// Messages of one group are delivered one at a time, in order.
    pub group_id: String,
    /// Messages with the same identity within five minutes count as one.
    pub deduplication_id: Digest,
    pub body: String,
}

impl QueueMessage {
    fn valid_group_id(&self) -> String {
        let is_allowed = self.group_id.len() <= MAX_ID_LENGTH
            && self.group_id.bytes().all(|byte| byte.is_ascii_graphic());
        if is_allowed {
            self.group_id.clone()
        } else {
            Digest::of([&self.group_id]).to_string()
        }
    }
}

impl Queue {
    /// Returns `None` if the settings name no queue.
    pub async fn new(settings: &Settings, aws: &Aws) -> Option<Self> {
        Some(Self {
            url: settings.queue_url.clone()?,
            client: aws_sdk_sqs::Client::new(aws.config().await),
        })
    }

    /// Tries every message, and fails if any was not taken.
    pub async fn send(&self, messages: &[QueueMessage]) -> Result<()> {
        let mut outcome = Ok(());
        for batch in messages.chunks(MAX_BATCH_ENTRIES) {
            outcome = outcome.and(self.send_batch(batch).await);
        }
        outcome
    }

    async fn send_batch(&self, messages: &[QueueMessage]) -> Result<()> {
        let sending = format!("send to the queue {} (QUEUE_URL)", self.url);
        let failure =
            |cause: &str| ErrorKind::Transient.error(format!("cannot {sending}: {cause}"));
        let mut request = self.client.send_message_batch().queue_url(&self.url);
        for (index, message) in messages.iter().enumerate() {
            let entry = SendMessageBatchRequestEntry::builder()
                .id(index.to_string())
                .message_body(&message.body);
            let entry = entry
                .message_group_id(message.valid_group_id())
                .message_deduplication_id(message.deduplication_id.to_string());
            request = request.entries(entry.build().map_err(|error| failure(&error.to_string()))?);
        }
        let response = request
            .send()
            .await
            .map_err(|error| sdk_error(&sending, error))?;
        // A batch answers 200 even when some of its entries failed.
        response
            .failed
            .first()
            .map_or(Ok(()), |failed| Err(failure(&failed.code)))
    }

    /// Makes a message in flight come back after `delay`.
    pub async fn postpone(&self, receipt: &str, delay: Duration) -> Result<()> {
        let seconds = delay.min(MAX_DELAY).as_secs_f64().ceil() as i32;
        let request = self
            .client
            .change_message_visibility()
            .queue_url(&self.url)
            .receipt_handle(receipt);
        request
            .visibility_timeout(seconds)
            .send()
            .await
            .map(drop)
            .map_err(|error| sdk_error("postpone a message", error))
    }
}

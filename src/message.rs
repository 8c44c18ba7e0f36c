//! The message that asks the worker to publish one connection.

use fivetran_lineage_clients::aws::QueueMessage;
use fivetran_lineage_core::event::Trigger;
use fivetran_lineage_core::{Digest, WebhookKind};
use fivetran_lineage_sync::publish::Resume;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Messages outlive a deployment, in the queue and among the dead letters. So keys stay, and new ones are optional.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Message {
    pub connection: String,
    /// The schedule's messages have neither a webhook nor a trigger.
    #[serde(rename = "news", skip_serializing_if = "Option::is_none")]
    pub webhook: Option<WebhookKind>,
    #[serde(rename = "occasion", skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Trigger>,
    /// A continuation finishes a run that met its deadline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<Resume>,
    /// How many messages came before this one, each replaced by the next.
    #[serde(default)]
    pub hops: u32,
    /// The copy of a waiting message keeps the time at which the original was queued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queued: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Timestamp>,
}

impl Message {
    pub fn new(connection: &str) -> Self {
        Self {
            connection: connection.to_owned(),
            ..Self::default()
        }
    }

    pub fn parse(body: &str) -> Result<Self, String> {
        let message: Self = serde_json::from_str(body).map_err(|error| error.to_string())?;
        // serde would also read a struct from an array.
        if !body.trim_start().starts_with('{') || message.connection.is_empty() {
            return Err("it names no `connection`".into());
        }
        Ok(message)
    }

    /// A connection is a FIFO group, so the worker never has two of its messages at once.
    pub fn for_queue(&self, deduplication_id: Digest) -> QueueMessage {
        QueueMessage {
            group_id: self.connection.clone(),
            deduplication_id,
            body: json!(self).to_string(),
        }
    }
}

//! How many messages the queue and its dead-letter queue hold. SQS's counts may lag by a minute.

use std::collections::HashMap;
use std::fmt;

use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::QueueAttributeName as Attribute;
use fivetran_lineage_clients::aws::{Aws, sdk_error};
use fivetran_lineage_clients::error::Result;
use serde::Serialize;
use serde_json::Value;

use crate::output::text::counted;

pub const UNREADABLE_REMEDY: &str = "check QUEUE_URL, and that your AWS credentials have sqs:GetQueueAttributes on the queue and its dead-letter queue";
pub const IDLE_REMEDY: &str = "if that lasts, check that the worker's SQS trigger is enabled, and that its concurrency is not reserved to 0";
pub const DEAD_LETTERS_REMEDY: &str =
    "fix the cause that the worker's log names, and then redrive or purge the dead-letter queue";

#[derive(Serialize)]
pub struct QueueCounts {
    pub waiting: usize,
    /// The worker has these messages now, or they failed and will come back.
    pub in_flight: usize,
    /// A queue may have no dead-letter queue.
    pub dead: Option<usize>,
}

impl QueueCounts {
    pub async fn read(aws: &Aws, queue_url: &str) -> Result<Self> {
        let client = Client::new(aws.config().await);
        let queue = Attributes::read(&client, queue_url).await?;
        let dead_letters = match queue.dead_letter_url(queue_url) {
            Some(url) => Some(Attributes::read(&client, &url).await?),
            None => None,
        };
        Ok(Self {
            waiting: queue.waiting(),
            in_flight: queue.in_flight(),
            dead: dead_letters.map(|queue| queue.waiting() + queue.in_flight()),
        })
    }

    /// A working trigger takes a message at once, unless another of its connection is in flight.
    pub fn looks_idle(&self) -> bool {
        self.waiting > 0 && self.in_flight == 0
    }

    pub fn has_dead_letters(&self) -> bool {
        self.dead.is_some_and(|dead| dead > 0)
    }
}

impl fmt::Display for QueueCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} waiting, {} in flight",
            counted(self.waiting, "message"),
            self.in_flight
        )?;
        match self.dead {
            Some(dead) => write!(f, ", {}", counted(dead, "dead letter")),
            None => Ok(()),
        }
    }
}

struct Attributes(HashMap<Attribute, String>);

impl Attributes {
    async fn read(client: &Client, url: &str) -> Result<Self> {
        let request = client
            .get_queue_attributes()
            .queue_url(url)
            .attribute_names(Attribute::All);
        let response = request
            .send()
            .await
            .map_err(|error| sdk_error(&format!("read the queue {url}"), error))?;
        Ok(Self(response.attributes.unwrap_or_default()))
    }

    fn waiting(&self) -> usize {
        self.count(&Attribute::ApproximateNumberOfMessages)
    }

    fn in_flight(&self) -> usize {
        self.count(&Attribute::ApproximateNumberOfMessagesNotVisible)
    }

    fn count(&self, attribute: &Attribute) -> usize {
        self.0
            .get(attribute)
            .and_then(|count| count.parse().ok())
            .unwrap_or(0)
    }

    /// A dead-letter queue is in its queue's account and region, so their URLs differ only in the name.
    fn dead_letter_url(&self, queue_url: &str) -> Option<String> {
        let policy: Value = serde_json::from_str(self.0.get(&Attribute::RedrivePolicy)?).ok()?;
        let (_, name) = policy["deadLetterTargetArn"].as_str()?.rsplit_once(':')?;
        let (account_url, _) = queue_url.rsplit_once('/')?;
        Some(format!("{account_url}/{name}"))
    }
}

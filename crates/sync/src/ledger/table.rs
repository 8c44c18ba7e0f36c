//! The DynamoDB table under the ledger. An item is its keys, a format version and one JSON document.

use std::collections::HashMap;
use std::time::Duration;

use aws_sdk_dynamodb::error::ProvideErrorMetadata;
use aws_sdk_dynamodb::types::{AttributeValue, DeleteRequest, PutRequest, WriteRequest};
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::clock::AwsClock;
use fivetran_lineage_clients::aws::{Aws, sdk_error};
use fivetran_lineage_clients::error::{Error, ErrorKind, Result};
use fivetran_lineage_clients::http::RetryPolicy;

const FORMAT: u32 = 1;
const MAX_BATCH: usize = 25;
/// A connection's items share a partition, which takes 1,000 writes a second.
const BATCH_CONCURRENCY: usize = 4;
/// A batch fails after this many attempts in which DynamoDB takes none of its items.
const MAX_IDLE_ATTEMPTS: u32 = 8;

type Attributes = HashMap<String, AttributeValue>;

pub struct Table {
    client: aws_sdk_dynamodb::Client,
    pub name: String,
    pub clock: AwsClock,
    first_pause: Duration,
}

pub struct Key {
    pub partition: String,
    pub sort: String,
}

pub struct Found<T> {
    pub value: T,
    pub revision: String,
}

pub enum Change {
    Put(Attributes),
    Delete(Key),
}

impl Change {
    pub fn put(key: Key, value: &impl Serialize) -> Result<Self> {
        key.item(value).map(Self::Put)
    }

    fn into_request(self) -> Result<WriteRequest> {
        let request = WriteRequest::builder();
        let request = match self {
            Self::Put(item) => PutRequest::builder()
                .set_item(Some(item))
                .build()
                .map(|put| request.put_request(put)),
            Self::Delete(key) => DeleteRequest::builder()
                .set_key(Some(key.attributes()))
                .build()
                .map(|delete| request.delete_request(delete)),
        };
        request.map(|request| request.build()).map_err(unwritable)
    }
}

impl Key {
    pub fn new(partition: impl Into<String>, sort: impl Into<String>) -> Self {
        Self {
            partition: partition.into(),
            sort: sort.into(),
        }
    }

    fn attributes(&self) -> Attributes {
        [
            ("pk".into(), text(&self.partition)),
            ("sk".into(), text(&self.sort)),
        ]
        .into()
    }

    fn item(&self, value: &impl Serialize) -> Result<Attributes> {
        let mut item = self.attributes();
        item.insert("format".into(), AttributeValue::N(FORMAT.to_string()));
        item.insert(
            "body".into(),
            AttributeValue::S(serde_json::to_string(value).map_err(unwritable)?),
        );
        Ok(item)
    }
}

impl Table {
    pub async fn new(aws: &Aws, name: &str, retry_policy: RetryPolicy) -> Self {
        let clock = AwsClock::default();
        let config =
            aws_sdk_dynamodb::config::Builder::from(aws.config().await).interceptor(clock.clone());
        Self {
            client: aws_sdk_dynamodb::Client::from_conf(config.build()),
            name: name.to_owned(),
            clock,
            first_pause: retry_policy.first_pause,
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, key: Key) -> Result<Option<Found<T>>> {
        let request = self
            .client
            .get_item()
            .table_name(&self.name)
            .set_key(Some(key.attributes()))
            .consistent_read(true);
        let response = request
            .send()
            .await
            .map_err(|error| sdk_error(&self.doing("read"), error))?;
        let found = |item| {
            Ok(Found {
                value: self.decode(&item)?,
                revision: text_of(&item, "revision").to_owned(),
            })
        };
        response.item.map(found).transpose()
    }

    /// Hands `each` the items of a partition with their sort keys, a page at a time.
    pub async fn query<T: DeserializeOwned>(
        &self,
        partition: &str,
        mut each: impl FnMut(String, T),
    ) -> Result<()> {
        let mut start = None;
        loop {
            let request = self
                .client
                .query()
                .table_name(&self.name)
                .consistent_read(true)
                .set_exclusive_start_key(start)
                .key_condition_expression("pk = :pk")
                .expression_attribute_values(":pk", text(partition));
            let page = request
                .send()
                .await
                .map_err(|error| sdk_error(&self.doing("read"), error))?;
            for item in page.items.into_iter().flatten() {
                each(text_of(&item, "sk").to_owned(), self.decode(&item)?);
            }
            start = page.last_evaluated_key.filter(|key| !key.is_empty());
            if start.is_none() {
                return Ok(());
            }
        }
    }

    /// Writes only over the revision given, or over nothing, and returns `false` if something else is there. Finding
    /// the new revision also counts, since the SDK repeats a write whose response was lost.
    pub async fn put_if(
        &self,
        key: Key,
        value: &impl Serialize,
        over: Option<&str>,
        revision: &str,
    ) -> Result<bool> {
        let mut item = key.item(value)?;
        item.insert("revision".into(), text(revision));
        let request = self
            .client
            .put_item()
            .table_name(&self.name)
            .set_item(Some(item))
            .expression_attribute_names("#revision", "revision")
            .expression_attribute_values(":new", text(revision));
        let request = match over {
            Some(old) => request
                .condition_expression("#revision = :old OR #revision = :new")
                .expression_attribute_values(":old", text(old)),
            None => request.condition_expression("attribute_not_exists(pk) OR #revision = :new"),
        };
        self.was_written(request.send().await)
    }

    /// Does nothing if the item has gone or changed.
    pub async fn delete_if(&self, key: Key, revision: &str) -> Result<()> {
        let request = self
            .client
            .delete_item()
            .table_name(&self.name)
            .set_key(Some(key.attributes()))
            .condition_expression("#revision = :old")
            .expression_attribute_names("#revision", "revision")
            .expression_attribute_values(":old", text(revision));
        self.was_written(request.send().await).map(drop)
    }

    fn was_written<T, E>(&self, result: std::result::Result<T, E>) -> Result<bool>
    where
        E: std::error::Error + ProvideErrorMetadata + Send + Sync + 'static,
    {
        let Err(error) = result else { return Ok(true) };
        match error.code() {
            Some("ConditionalCheckFailedException") => Ok(false),
            _ => Err(sdk_error(&self.doing("write"), error)),
        }
    }

    pub async fn write(&self, changes: Vec<Change>) -> Result<()> {
        let batches = stream::iter(changes)
            .map(Change::into_request)
            .chunks(MAX_BATCH);
        let written = batches.map(|batch| async {
            self.write_batch(batch.into_iter().collect::<Result<_>>()?)
                .await
        });
        // Every batch is awaited even after a failure, since one left in flight could land after a later write.
        let outcomes: Vec<Result<()>> = written.buffer_unordered(BATCH_CONCURRENCY).collect().await;
        outcomes.into_iter().collect()
    }

    async fn write_batch(&self, mut requests: Vec<WriteRequest>) -> Result<()> {
        let mut idle_attempts = 0;
        while idle_attempts < MAX_IDLE_ATTEMPTS {
            let offered = requests.len();
            let request = self
                .client
                .batch_write_item()
                .request_items(&self.name, requests);
            let response = request
                .send()
                .await
                .map_err(|error| sdk_error(&self.doing("write"), error))?;
            // Under throttling, DynamoDB answers 200 and hands part of the batch back.
            requests = response
                .unprocessed_items
                .into_iter()
                .flat_map(HashMap::into_values)
                .flatten()
                .collect();
            if requests.is_empty() {
                return Ok(());
            }
            idle_attempts += u32::from(requests.len() >= offered);
            self.back_off(idle_attempts).await;
        }
        Err(ErrorKind::Transient.error(format!(
            "cannot {}: DynamoDB keeps throttling",
            self.doing("write")
        )))
    }

    pub async fn back_off(&self, attempts: u32) {
        let longest = self.first_pause * 2_u32.pow(attempts.min(4));
        tokio::time::sleep(longest.mul_f64(fastrand::f64())).await;
    }

    fn decode<T: DeserializeOwned>(&self, item: &Attributes) -> Result<T> {
        let refusal = |cause: String| {
            let partition = text_of(item, "pk");
            let sort = text_of(item, "sk");
            ErrorKind::Config.error(format!(
                "the item {partition}/{sort} in the ledger {} {cause}",
                self.name
            ))
        };
        match item
            .get("format")
            .and_then(|format| format.as_n().ok()?.parse().ok())
        {
            Some(FORMAT) => serde_json::from_str(text_of(item, "body")).map_err(|error| {
                refusal(format!(
                    "is damaged ({error}); restore the table from point-in-time recovery"
                ))
                .caused_by(error)
            }),
            Some(other) => Err(refusal(format!(
                "has format {other}, and this release reads up to {FORMAT}; upgrade to the release that wrote it"
            ))),
            None => Err(refusal(
                "has no format version; LEDGER_TABLE must name a table that nothing else writes"
                    .into(),
            )),
        }
    }

    pub fn doing(&self, verb: &str) -> String {
        format!("{verb} the ledger {} (LEDGER_TABLE)", self.name)
    }
}

pub fn new_revision() -> String {
    // The generator's seed alone may repeat in processes started from one snapshot.
    format!(
        "{:x}-{:x}",
        jiff::Timestamp::now().as_nanosecond(),
        fastrand::u64(..)
    )
}

fn text(value: &str) -> AttributeValue {
    AttributeValue::S(value.to_owned())
}

fn text_of<'a>(item: &'a Attributes, name: &str) -> &'a str {
    item.get(name)
        .and_then(|value| value.as_s().ok())
        .map_or("", String::as_str)
}

fn unwritable(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    ErrorKind::Config
        .error(format!("cannot build a ledger item: {error}"))
        .caused_by(error)
}

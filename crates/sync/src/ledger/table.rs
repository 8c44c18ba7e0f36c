//! The DynamoDB table under the ledger. An item is its keys, a format version and one JSON document.

use std::collections::HashMap;
use std::time::Duration;

use aws_sdk_dynamodb::error::{BuildError, ProvideErrorMetadata};
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{AttributeValue, ConditionCheck, Delete, Put, TransactWriteItem};
use fivetran_lineage_clients::aws::{Aws, sdk_error};
use fivetran_lineage_clients::error::{Error, ErrorKind, Result};
use fivetran_lineage_clients::http::RetryPolicy;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::clock::AwsClock;
use super::migrate::{EARLIER_FORMAT, upgraded};
use super::store::Stored;

const FORMAT: u32 = 2;
/// A transaction has 100 items at most, and one of them is the fence.
pub const MAX_WRITES: usize = 99;
/// A transaction ends at 4 MB, and its last item may have 400 KB.
const FULL_TRANSACTION_BYTES: usize = 3_000_000;
/// The SDK does not repeat a transaction that was throttled, or that met another.
const MAX_ATTEMPTS: u32 = 10;

type Attributes = HashMap<String, AttributeValue>;
/// The partition and the sort key.
pub type Key<'a> = (&'a str, &'a str);

pub struct Table {
    client: aws_sdk_dynamodb::Client,
    pub name: String,
    pub clock: AwsClock,
    first_pause: Duration,
}

#[derive(Clone)]
pub struct Write {
    action: Action,
    /// For a delete or a check, it has only the keys.
    item: Attributes,
    condition: Option<String>,
    values: Option<Attributes>,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Put,
    Delete,
    Check,
}

impl Write {
    pub fn put(key: Key, value: &impl Serialize) -> Result<Self> {
        let body = serde_json::to_string(value).map_err(unwritable)?;
        let mut write = Self::new(Action::Put, key);
        write.item.extend([
            ("format".into(), AttributeValue::N(FORMAT.to_string())),
            ("body".into(), AttributeValue::S(body)),
        ]);
        Ok(write)
    }

    pub fn delete(key: Key) -> Self {
        Self::new(Action::Delete, key)
    }

    pub fn check(key: Key) -> Self {
        Self::new(Action::Check, key)
    }

    fn new(action: Action, key: Key) -> Self {
        Self {
            action,
            item: attributes(key),
            condition: None,
            values: None,
        }
    }

    /// Demands the `old` revision, or no item if that is empty. Finding the `new` one also counts, since the SDK repeats
    /// a write whose response was lost.
    pub fn over(mut self, old: &str, new: &str) -> Self {
        let mut values = Attributes::from([(":new".into(), text(new))]);
        let is_old = if old.is_empty() {
            "attribute_not_exists(pk)"
        } else {
            values.insert(":old".into(), text(old));
            "revision = :old"
        };
        if self.action == Action::Put {
            self.item.insert("revision".into(), text(new));
        }
        self.condition = Some(format!("{is_old} OR revision = :new"));
        self.values = Some(values);
        self
    }

    fn in_transaction(self, table: &str) -> std::result::Result<TransactWriteItem, BuildError> {
        // The SDK's three builders have these methods in common, and no trait.
        macro_rules! built {
            ($builder:expr) => {
                ($builder.table_name(table))
                    .set_condition_expression(self.condition)
                    .set_expression_attribute_values(self.values)
                    .build()?
            };
        }
        let (builder, item) = (TransactWriteItem::builder(), Some(self.item));
        let builder = match self.action {
            Action::Put => builder.put(built!(Put::builder().set_item(item))),
            Action::Delete => builder.delete(built!(Delete::builder().set_key(item))),
            Action::Check => {
                builder.condition_check(built!(ConditionCheck::builder().set_key(item)))
            }
        };
        Ok(builder.build())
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

    /// Gives the default for an item that is not there.
    pub async fn get<T: DeserializeOwned + Default>(&self, key: Key<'_>) -> Result<Stored<T>> {
        let request = self
            .client
            .get_item()
            .table_name(&self.name)
            .set_key(Some(attributes(key)))
            .consistent_read(true);
        let response = request
            .send()
            .await
            .map_err(|error| sdk_error(&self.doing("read"), error))?;
        response
            .item
            .map_or_else(|| Ok(Stored::default()), |item| self.decode(&item))
    }

    /// Returns the items of a partition with their sort keys. Only one page at a time is held undecoded.
    pub async fn query<T: DeserializeOwned>(
        &self,
        partition: &str,
    ) -> Result<Vec<(String, Stored<T>)>> {
        let request = self
            .client
            .query()
            .table_name(&self.name)
            .consistent_read(true)
            .key_condition_expression("pk = :pk")
            .expression_attribute_values(":pk", text(partition));
        let mut stream = request.into_paginator().items().send();
        let mut items = Vec::new();
        while let Some(item) = stream.next().await {
            let item = item.map_err(|error| sdk_error(&self.doing("read"), error))?;
            items.push((text_of(&item, "sk").to_owned(), self.decode(&item)?));
        }
        Ok(items)
    }

    /// Makes the writes in order, in as few transactions as they fit, each with the `check`. It stops at one that fails.
    pub async fn write_all(
        &self,
        check: Option<Write>,
        writes: impl Iterator<Item = Result<Write>>,
    ) -> Result<bool> {
        let mut writes = writes.peekable();
        while writes.peek().is_some() {
            let mut transaction = Vec::from_iter(check.clone());
            let mut bytes = 0;
            for write in writes.by_ref().take(MAX_WRITES) {
                let write = write?;
                bytes += text_of(&write.item, "body").len();
                transaction.push(write);
                if bytes > FULL_TRANSACTION_BYTES {
                    break;
                }
            }
            if !self.transact(&transaction).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes all of the writes, or returns `false` if one's condition does not hold.
    pub async fn transact(&self, writes: &[Write]) -> Result<bool> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let Some((codes, error)) = self.refusal(writes).await? else {
                return Ok(true);
            };
            let has_code = |parts: &[&str]| parts.iter().any(|part| codes.contains(part));
            let is_passing = has_code(&[
                "Conflict",
                "InProgress",
                "ThrottlingError",
                "ThroughputExceeded",
            ]);
            let has_lost = has_code(&["ConditionalCheckFailed"]);
            if !has_lost && (!is_passing || attempts == MAX_ATTEMPTS) {
                return Err(error);
            }
            // The loser of a race pauses too, so that it does not meet the same rival again.
            let longest = self.first_pause * 2_u32.pow((attempts - 1).min(4));
            tokio::time::sleep(longest.mul_f64(fastrand::f64())).await;
            if has_lost {
                return Ok(false);
            }
        }
    }

    /// Sends the writes once. A refusal comes with its codes, and a cancelled transaction has one for each item.
    async fn refusal(&self, writes: &[Write]) -> Result<Option<(String, Error)>> {
        let doing = self.doing("write");
        // A transaction costs twice as much.
        if let [write] = writes
            && write.action == Action::Put
        {
            let request = self
                .client
                .put_item()
                .table_name(&self.name)
                .set_item(Some(write.item.clone()))
                .set_condition_expression(write.condition.clone())
                .set_expression_attribute_values(write.values.clone());
            let error = request.send().await.err();
            return Ok(error.map(|error| {
                (
                    error.code().unwrap_or_default().to_owned(),
                    sdk_error(&doing, error),
                )
            }));
        }
        let item = |write: &Write| write.clone().in_transaction(&self.name).map_err(unwritable);
        let items = Some(writes.iter().map(item).collect::<Result<_>>()?);
        let request = self.client.transact_write_items().set_transact_items(items);
        Ok(request.send().await.err().map(|error| {
            let codes = match error.as_service_error() {
                Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
                    let reasons = cancelled.cancellation_reasons().iter();
                    reasons.filter_map(|reason| reason.code()).collect()
                }
                _ => error.code().unwrap_or_default().to_owned(),
            };
            (codes, sdk_error(&doing, error))
        }))
    }

    fn decode<T: DeserializeOwned>(&self, item: &Attributes) -> Result<Stored<T>> {
        let partition = text_of(item, "pk");
        let refusal = |cause: String| {
            let sort = text_of(item, "sk");
            ErrorKind::Config.error(format!(
                "the item {partition}/{sort} in the ledger {} {cause}",
                self.name
            ))
        };
        let body = text_of(item, "body");
        let format = item
            .get("format")
            .and_then(|format| format.as_n().ok()?.parse().ok());
        let value = match format {
            Some(FORMAT) => serde_json::from_str(body),
            Some(EARLIER_FORMAT) => upgraded(partition, body).and_then(serde_json::from_value),
            Some(other) => {
                return Err(refusal(format!(
                    "has format {other}, and this release reads up to {FORMAT}; upgrade to the release that wrote it"
                )));
            }
            None => {
                let remedy = "LEDGER_TABLE must name a table that nothing else writes";
                return Err(refusal(format!("has no format version; {remedy}")));
            }
        };
        let damaged = |error: serde_json::Error| {
            let remedy = "restore the table from point-in-time recovery";
            refusal(format!("is damaged ({error}); {remedy}"))
        };
        Ok(Stored {
            value: value.map_err(damaged)?,
            revision: text_of(item, "revision").to_owned(),
            is_outdated: format != Some(FORMAT),
        })
    }

    fn doing(&self, verb: &str) -> String {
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

fn attributes((partition, sort): Key) -> Attributes {
    [("pk".into(), text(partition)), ("sk".into(), text(sort))].into()
}

fn text(value: &str) -> AttributeValue {
    AttributeValue::S(value.to_owned())
}

fn text_of<'a>(item: &'a Attributes, name: &str) -> &'a str {
    item.get(name)
        .and_then(|value| value.as_s().ok())
        .map_or("", String::as_str)
}

fn unwritable(error: impl std::error::Error) -> Error {
    ErrorKind::Config.error(format!("cannot build a ledger item: {error}"))
}

//! DynamoDB, for tables with the string keys `pk` and `sk`. Every read is consistent.

mod expression;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use expression::{Condition, Test};
use serde_json::{Map, Value, json};

use super::{refusal, text};
use crate::server::{Answer, Reply};

const LARGEST_ITEM: usize = 400 * 1024;
const MOST_ITEMS_IN_A_TRANSACTION: usize = 100;
const LARGEST_TRANSACTION: usize = 4 << 20;

const READ_UNIT_BYTES: usize = 4096;

/// In DynamoDB's JSON: `{"pk": {"S": "…"}}`.
pub type Item = Map<String, Value>;
type Key = (String, String);

#[derive(Clone, Debug)]
pub struct DynamoDb {
    /// Each table's items, by `(pk, sk)`.
    pub tables: BTreeMap<String, BTreeMap<Key, Item>>,
    /// A query's page ends with the item that reaches this size.
    pub page_bytes: usize,
    /// So many of the next transactions are cancelled for throttling.
    pub throttled_transactions: usize,
    /// The tokens of the transactions that were applied. A repeat of one succeeds, and changes nothing.
    pub applied_tokens: BTreeSet<String>,
    /// Items put or deleted so far.
    pub items_written: usize,
    /// These count consistent reads as DynamoDB bills them: a unit for each request, or for each 4 KB that it returns.
    pub read_units: usize,
    pub bytes_read: usize,
}

impl Default for DynamoDb {
    fn default() -> Self {
        Self {
            tables: BTreeMap::new(),
            page_bytes: 1 << 20,
            throttled_transactions: 0,
            applied_tokens: BTreeSet::new(),
            items_written: 0,
            read_units: 0,
            bytes_read: 0,
        }
    }
}

impl DynamoDb {
    pub fn create_table(&mut self, name: &str) {
        self.tables.insert(name.into(), BTreeMap::new());
    }

    /// In key order.
    pub fn items(&self, table: &str) -> impl Iterator<Item = &Item> + use<'_> {
        self.tables
            .get(table)
            .unwrap_or_else(|| panic!("no table {table}"))
            .values()
    }

    /// Stores an item given in DynamoDB's JSON.
    pub fn put(&mut self, table: &str, item: &Value) {
        let (key, item) = checked_item(item).expect("an item with pk and sk");
        self.tables
            .entry(table.into())
            .or_default()
            .insert(key, item.clone());
    }

    fn table(&mut self, name: &str) -> Answer<&mut BTreeMap<Key, Item>> {
        self.tables.get_mut(name).ok_or_else(|| {
            refusal(
                400,
                "ResourceNotFoundException",
                "Requested resource not found",
            )
        })
    }

    pub(super) fn get_item(&mut self, request: &Value) -> Answer<Value> {
        let item = self
            .table(text(request, "TableName"))?
            .get(&checked_key(&request["Key"])?);
        let bytes = item.map_or(0, size_of_map);
        let answer = item.map_or(json!({}), |item| json!({"Item": item}));
        self.count_read(bytes);
        Ok(answer)
    }

    fn count_read(&mut self, bytes: usize) {
        self.bytes_read += bytes;
        self.read_units += bytes.div_ceil(READ_UNIT_BYTES).max(1);
    }

    pub(super) fn put_item(&mut self, request: &Value) -> Answer<Value> {
        let (key, item) = checked_item(&request["Item"])?;
        self.write_if(request, key, Some(item))
    }

    pub(super) fn delete_item(&mut self, request: &Value) -> Answer<Value> {
        self.write_if(request, checked_key(&request["Key"])?, None)
    }

    fn write_if(&mut self, request: &Value, key: Key, item: Option<&Item>) -> Answer<Value> {
        let table = text(request, "TableName");
        let old = self.table(table)?.get(&key);
        if !Condition::parse(request, "ConditionExpression")?.holds(old) {
            let kind = "ConditionalCheckFailedException";
            let mut body = json!({"__type": kind, "message": "The conditional request failed"});
            if let Some(old) =
                old.filter(|_| request["ReturnValuesOnConditionCheckFailure"] == "ALL_OLD")
            {
                body["Item"] = json!(old);
            }
            return Err(Reply {
                body: body.to_string().into(),
                ..refusal(400, kind, "")
            });
        }
        let old = self
            .write(table, key, item)?
            .filter(|_| request["ReturnValues"] == "ALL_OLD");
        Ok(old.map_or(json!({}), |old| json!({"Attributes": old})))
    }

    fn write(&mut self, table: &str, key: Key, item: Option<&Item>) -> Answer<Option<Item>> {
        self.items_written += 1;
        let table = self.table(table)?;
        Ok(match item {
            Some(item) => table.insert(key, item.clone()),
            None => table.remove(&key),
        })
    }

    pub(super) fn query(&mut self, request: &Value) -> Answer {
        if let Some(key) = ["FilterExpression", "ProjectionExpression", "IndexName"]
            .iter()
            .find(|key| !request[key].is_null())
        {
            return Err(invalid(&format!("The stand-in does not support {key}")));
        }
        let condition = Condition::parse(request, "KeyConditionExpression")?;
        let pk = match &condition.0[..] {
            [tests] => match &tests[..] {
                [pk] | [pk, Test { name: "sk", .. }] if pk.name == "pk" && pk.operator == "=" => {
                    pk.operand["S"].as_str()
                }
                _ => None,
            },
            _ => None,
        };
        let pk =
            pk.ok_or_else(|| invalid("A query needs pk = :value, and may add one test of sk"))?;
        let start = match request.get("ExclusiveStartKey") {
            Some(key) => Bound::Excluded(checked_key(key)?),
            None => Bound::Included((pk.to_owned(), String::new())),
        };
        let (limit, mut room) = (request["Limit"].as_u64(), self.page_bytes);
        let partition = self
            .table(text(request, "TableName"))?
            .range((start, Bound::Unbounded));
        let (mut items, mut page) = (Vec::new(), json!({}));
        for (_, item) in partition
            .take_while(|(key, _)| key.0 == pk)
            .filter(|(_, item)| condition.holds(Some(item)))
        {
            items.push(item);
            room = room.saturating_sub(size_of_map(item));
            // As in DynamoDB, a full page has a key to go on from even if nothing follows.
            if room == 0 || limit == Some(items.len() as u64) {
                page["LastEvaluatedKey"] = json!({"pk": item["pk"], "sk": item["sk"]});
                break;
            }
        }
        (page["Count"], page["ScannedCount"]) = (json!(items.len()), json!(items.len()));
        let bytes = items.iter().copied().map(size_of_map).sum();
        let items = serde_json::to_string(&items).expect("JSON");
        self.count_read(bytes);
        Ok(Reply::bytes(
            200,
            "application/x-amz-json-1.0",
            crate::text::with(&page, "Items", &items),
        ))
    }

    pub(super) fn transact_write(&mut self, request: &Value) -> Answer<Value> {
        let token = text(request, "ClientRequestToken");
        if self.applied_tokens.contains(token) {
            return Ok(json!({}));
        }
        let (mut writes, mut keys, mut codes) = (Vec::new(), BTreeSet::new(), Vec::new());
        let entries = request["TransactItems"].as_array().into_iter().flatten();
        for (action, write) in entries.filter_map(|entry| entry.as_object()?.iter().next()) {
            let (key, item) = match action.as_str() {
                "Put" => checked_item(&write["Item"]).map(|(key, item)| (key, Some(item)))?,
                "Delete" | "ConditionCheck" => (checked_key(&write["Key"])?, None),
                _ => return Err(invalid(&format!("The stand-in does not support {action}"))),
            };
            let table = text(write, "TableName");
            if !keys.insert((table, key.clone())) {
                return Err(invalid(
                    "A transaction cannot include multiple operations on one item",
                ));
            }
            let condition = Condition::parse(write, "ConditionExpression")?;
            let holds = condition.holds(self.table(table)?.get(&key));
            codes.push(if holds {
                "None"
            } else {
                "ConditionalCheckFailed"
            });
            writes.extend((action != "ConditionCheck").then_some((table, key, item)));
        }
        let bytes: usize = writes
            .iter()
            .filter_map(|write| write.2)
            .map(size_of_map)
            .sum();
        if !(1..=MOST_ITEMS_IN_A_TRANSACTION).contains(&keys.len()) || bytes > LARGEST_TRANSACTION {
            return Err(invalid(
                "A transaction holds 1 to 100 items, and 4 MB at most",
            ));
        }
        if let Some(left) = self.throttled_transactions.checked_sub(1) {
            self.throttled_transactions = left;
            codes.fill("ThrottlingError");
        }
        if codes.iter().any(|code| *code != "None") {
            let kind = "TransactionCanceledException";
            let message = format!(
                "Transaction cancelled, for these reasons [{}]",
                codes.join(", ")
            );
            let reasons: Value = codes.iter().map(|code| json!({"Code": code})).collect();
            let body = json!({"__type": kind, "Message": message, "CancellationReasons": reasons});
            return Err(Reply {
                body: body.to_string().into(),
                ..refusal(400, kind, "")
            });
        }
        for (table, key, item) in writes {
            self.write(table, key, item)?;
        }
        self.applied_tokens
            .extend((!token.is_empty()).then(|| token.to_owned()));
        Ok(json!({}))
    }
}

fn invalid(message: &str) -> Reply {
    refusal(400, "ValidationException", message)
}

fn key_of(item: &Value) -> Answer<Key> {
    let part = |name: &str, longest: usize| {
        let text = item[name]["S"]
            .as_str()
            .filter(|text| (1..=longest).contains(&text.len()));
        text.map(String::from)
            .ok_or_else(|| invalid(&format!("{name} must be a string of 1 to {longest} bytes")))
    };
    Ok((part("pk", 2048)?, part("sk", 1024)?))
}

fn checked_key(key: &Value) -> Answer<Key> {
    match key.as_object().map(Map::len) {
        Some(2) => key_of(key),
        _ => Err(invalid(
            "The provided key element does not match the schema",
        )),
    }
}

fn checked_item(json: &Value) -> Answer<(Key, &Item)> {
    let item = json
        .as_object()
        .filter(|item| size_of_map(item) <= LARGEST_ITEM);
    let item = item.ok_or_else(|| invalid("Item size has exceeded the maximum allowed size"))?;
    if item.values().any(|value| {
        ["SS", "NS", "BS"]
            .iter()
            .any(|set| value[set].as_array().is_some_and(Vec::is_empty))
    }) {
        return Err(invalid("A set may not be empty"));
    }
    Ok((key_of(json)?, item))
}

fn size_of_map(map: &Item) -> usize {
    map.iter()
        .map(|(name, value)| name.len() + size_of_value(value))
        .sum()
}

/// By DynamoDB's published rules for an item's size.
fn size_of_value(value: &Value) -> usize {
    let scalar = |kind: &str, text: &str| match kind {
        "N" | "NS" => text.len().div_ceil(2) + 1,
        "B" | "BS" => text.trim_end_matches('=').len() * 3 / 4,
        _ => text.len(),
    };
    match value
        .as_object()
        .and_then(|typed| typed.iter().next())
        .map(|(kind, inner)| (kind.as_str(), inner))
    {
        Some((kind, Value::String(text))) => scalar(kind, text),
        Some(("L", Value::Array(list))) => {
            3 + list.len() + list.iter().map(size_of_value).sum::<usize>()
        }
        Some((kind, Value::Array(set))) => set
            .iter()
            .filter_map(Value::as_str)
            .map(|text| scalar(kind, text))
            .sum(),
        Some((_, Value::Object(map))) => 3 + map.len() + size_of_map(map),
        _ => 1,
    }
}

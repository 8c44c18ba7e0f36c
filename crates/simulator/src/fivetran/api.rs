//! The calls that read an account.

use std::collections::BTreeMap;
use std::ops::Bound;

use base64::prelude::*;
use serde_json::{Map, Value, json};

use super::tables::columns_json;
use super::{BatchColumns, Connection, Group, State, invalid, not_found, refusal, success};
use crate::server::{Answer, Call, Reply};
use crate::text;

const MAX_BATCH_TABLES: usize = 100;

pub(super) fn asks_version_2(call: &Call) -> bool {
    call.header("accept")
        .is_some_and(|accept| accept.replace(' ', "").contains(";version=2"))
}

pub(super) fn serve(state: &mut State, call: &Call) -> Answer {
    let data = match (call.method.as_str(), &call.route()[..]) {
        ("GET", ["v1", "account", "info"]) => {
            json!({"account_id": "steady_acorn", "account_name": "Acme"})
        }
        ("GET", ["v1", "groups"]) => {
            page(state, call, &state.groups, |group| Some(group_json(group)))?
        }
        ("GET", ["v1", "groups", id]) => group_json(group(state, id)?),
        ("GET", ["v1", "groups", id, "connections"]) => {
            connections(state, call, Some(&group(state, id)?.id))?
        }
        ("GET", ["v1", "destinations"]) => page(state, call, &state.groups, destination_json)?,
        ("GET", ["v1", "destinations", id]) => destination(state, id)?,
        ("GET", ["v1", "connections"]) => connections(state, call, call.param("group_id"))?,
        ("GET", ["v1", "connections", id]) => details(connection(state, id)?, call),
        ("GET", ["v1", "connections", id, "schemas"]) => {
            let data = connection(state, id)?
                .schemas_text()
                .ok_or_else(|| not_found("SchemaConfig", id))?;
            return Ok(Reply::bytes(
                200,
                "application/json",
                text::with(&json!({"code": "Success"}), "data", &data),
            ));
        }
        (
            "GET",
            [
                "v1",
                "connections",
                id,
                "schemas",
                schema,
                "tables",
                table,
                "columns",
            ],
        ) => {
            state.source_quota.spend()?;
            json!({"columns": columns(connection(state, id)?, schema, table)?})
        }
        (
            "POST",
            [
                "v1",
                "connections",
                id,
                "schemas",
                schema,
                "fetch-source-columns",
            ],
        ) => batch_columns(state, id, schema, &call.json())?,
        ("GET", _) => return Err(not_found("Endpoint", &call.path)),
        _ => {
            return Err(refusal(
                405,
                "MethodNotAllowed",
                "The stand-in does not serve this call",
            ));
        }
    };
    Ok(success(200, data))
}

/// Returns one page of the items that `show` gives JSON for.
pub(super) fn page<T>(
    state: &State,
    call: &Call,
    items: &BTreeMap<String, T>,
    show: impl Fn(&T) -> Option<Value>,
) -> Answer<Value> {
    let limit = call
        .param("limit")
        .map_or(Some(100), |limit| limit.parse::<usize>().ok());
    let limit = limit
        .filter(|limit| (1..=1000).contains(limit))
        .ok_or_else(|| invalid("limit is 1 to 1000"))?;
    let start = match call.param("cursor") {
        Some(cursor) => {
            Bound::Included(read_cursor(cursor).ok_or_else(|| invalid("Invalid cursor"))?)
        }
        None => Bound::Unbounded,
    };
    let mut rest = items
        .range((start, Bound::Unbounded))
        .filter_map(|(id, item)| Some((id, show(item)?)));
    let shown: Vec<_> = rest
        .by_ref()
        .take(limit.min(state.page_size))
        .map(|(_, json)| json)
        .collect();
    let mut data = json!({"items": shown});
    if let Some((id, _)) = rest.next() {
        // The signs catch a client that does not encode the cursor.
        data["next_cursor"] = json!(format!("+&{}", BASE64_STANDARD.encode(id)));
    }
    Ok(data)
}

fn read_cursor(cursor: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(cursor.strip_prefix("+&")?).ok()?).ok()
}

pub(super) fn group<'a>(state: &'a State, id: &str) -> Answer<&'a Group> {
    state.groups.get(id).ok_or_else(|| not_found("Group", id))
}

fn group_json(group: &Group) -> Value {
    json!({"id": group.id, "name": group.name, "created_at": "2025-06-02T10:00:00.000Z"})
}

fn destination_json(group: &Group) -> Option<Value> {
    let service = group.service.as_ref()?;
    Some(
        json!({"id": group.id, "group_id": group.id, "service": service, "setup_status": "connected"}),
    )
}

fn destination(state: &State, id: &str) -> Answer<Value> {
    let found = state
        .groups
        .get(id)
        .and_then(|group| Some((destination_json(group)?, group)));
    let (mut json, group) = found.ok_or_else(|| not_found("Destination", id))?;
    json["config"] = group.config.clone();
    Ok(json)
}

fn connection<'a>(state: &'a State, id: &str) -> Answer<&'a Connection> {
    state
        .connections
        .get(id)
        .ok_or_else(|| not_found("Connection", id))
}

fn connections(state: &State, call: &Call, group: Option<&str>) -> Answer<Value> {
    page(state, call, &state.connections, |connection| {
        let wanted = group.is_none_or(|id| id == connection.group_id)
            && call
                .param("schema")
                .is_none_or(|name| name == connection.name);
        wanted.then(|| connection.json(None))
    })
}

fn details(connection: &Connection, call: &Call) -> Value {
    let mut config = connection.config.clone();
    // Version 1 gives the port as text.
    if config["port"].is_number() && !asks_version_2(call) {
        config["port"] = json!(config["port"].to_string());
    }
    connection.json(Some(config))
}

fn columns(connection: &Connection, schema: &str, table: &str) -> Answer<Value> {
    let schemas = connection
        .schemas
        .as_ref()
        .ok_or_else(|| not_found("SchemaConfig", &connection.id))?;
    let tables = &schemas
        .get(schema)
        .ok_or_else(|| not_found("Schema", schema))?
        .tables;
    let table = tables.get(table).ok_or_else(|| not_found("Table", table))?;
    if connection.setup_state != "connected" {
        return Err(invalid("The connection cannot reach its source"));
    }
    if !table.supports_columns {
        return Err(invalid("This table does not support column config"));
    }
    Ok(columns_json(&table.columns))
}

/// One bad table fails the batch, which is the harsher of the possibilities.
fn batch_columns(state: &mut State, id: &str, schema: &str, body: &Value) -> Answer<Value> {
    let nested = match state.batch_columns {
        BatchColumns::Absent => return Err(not_found("Endpoint", "fetch-source-columns")),
        BatchColumns::NotImplemented => {
            return Err(refusal(501, "NotImplemented", "Not for this connector"));
        }
        shape => shape == BatchColumns::Nested,
    };
    let names: Vec<String> = serde_json::from_value(body["tables"].clone()).unwrap_or_default();
    if !(1..=MAX_BATCH_TABLES).contains(&names.len()) {
        return Err(invalid("tables must hold 1 to 100 names"));
    }
    state.source_quota.spend()?;
    let connection = connection(state, id)?;
    let mut tables = Map::new();
    for name in names {
        let columns = columns(connection, schema, &name)?;
        tables.insert(
            name,
            if nested {
                json!({"columns": columns})
            } else {
                columns
            },
        );
    }
    Ok(json!({"tables": tables}))
}

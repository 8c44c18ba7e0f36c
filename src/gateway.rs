//! The events of a REST API, an HTTP API and a function URL, and the one answer that all three take.
//!
//! `lambda_http` would also rebuild each request's URI, and panics on one that it cannot parse. Anybody can send such a
//! request, so only the signature and the body are read here.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fivetran_lineage_clients::http::StatusCode;
use serde_json::{Value, json};

use crate::signature::{self, Signature};

pub struct Request {
    /// It is `None` if the header is missing or malformed.
    pub signature: Option<Signature>,
    pub body: Vec<u8>,
}

/// Returns `None` for another kind of event, or a body that is not the base64 it claims to be.
pub fn request(mut event: Value) -> Option<Request> {
    event.get("headers").or(event.get("body"))?;
    let body = match event["body"].take() {
        Value::Null => Vec::new(),
        Value::String(text) if event["isBase64Encoded"] == true => {
            BASE64_STANDARD.decode(text).ok()?
        }
        Value::String(text) => text.into_bytes(),
        _ => return None,
    };
    // A REST API keeps the case of header names, and may give a header in either map.
    let header = ["multiValueHeaders", "headers"]
        .into_iter()
        .filter_map(|map| event[map].as_object())
        .flatten()
        .filter(|(name, _)| name.eq_ignore_ascii_case(signature::HEADER))
        .find_map(|(_, value)| value.get(0).unwrap_or(value).as_str());
    let signature = header.and_then(Signature::parse);
    Some(Request { signature, body })
}

pub fn respond(status: StatusCode, body: Value) -> Value {
    json!({
        "statusCode": status.as_u16(),
        "headers": {"content-type": "application/json"},
        "multiValueHeaders": {},
        "body": body.to_string(),
        "isBase64Encoded": false,
    })
}

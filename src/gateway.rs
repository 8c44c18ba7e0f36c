//! The events of a REST API, an HTTP API and a function URL, and the one answer that all three take.
//!
//! `lambda_http::run` would also rebuild each request's URI, and panics on one that it cannot parse. Anybody can
//! send such a request, so only the headers and the body are read here.

use base64::Engine;
pub use lambda_http::aws_lambda_events::apigw::ApiGatewayProxyResponse as Response;
use lambda_http::http::StatusCode;
use lambda_http::http::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use lambda_http::{Body, Request};
use serde_json::Value;

/// Returns `None` for another kind of event, or a body that is not the base64 it claims to be.
pub fn request(mut event: Value) -> Option<Request> {
    let event = event
        .as_object_mut()
        .filter(|event| event.contains_key("headers") || event.contains_key("body"))?;
    let body = match event.remove("body") {
        None | Some(Value::Null) => Body::Empty,
        Some(Value::String(text))
            if event
                .get("isBase64Encoded")
                .is_some_and(|flag| flag == true) =>
        {
            Body::Binary(base64::prelude::BASE64_STANDARD.decode(text).ok()?)
        }
        Some(Value::String(text)) => Body::Text(text),
        Some(_) => return None,
    };
    let mut request = Request::new(body);
    // A REST API keeps the case of header names, and may give a header in either map.
    let headers = ["multiValueHeaders", "headers"]
        .into_iter()
        .filter_map(|map| event.get(map)?.as_object())
        .flatten();
    request
        .headers_mut()
        .extend(headers.filter_map(|(name, value)| {
            let value = value.get(0).unwrap_or(value).as_str()?;
            Some((
                HeaderName::try_from(name).ok()?,
                HeaderValue::try_from(value).ok()?,
            ))
        }));
    Some(request)
}

pub fn respond(status: StatusCode, body: Value) -> Response {
    let mut response = Response::default();
    response.status_code = status.as_u16().into();
    response
        .headers
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response.body = Some(Body::Text(body.to_string()));
    response
}

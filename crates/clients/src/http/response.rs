//! A vendor's answer, and how much of it may go into a message.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;

use super::Request;
use crate::error::{Error, ErrorKind, Result};

const MAX_QUOTE: usize = 400;

/// Displays as a sentence about the status and the error, with no secret in it.
pub struct Response {
    vendor: &'static str,
    pub status: StatusCode,
    /// The status is a final 2xx, and the body is of the kind that the vendor sends with one.
    pub is_success: bool,
    /// It is a proxy's page or a sign-in page, which may well come with a 200.
    pub is_html: bool,
    headers: HeaderMap,
    pub body: Vec<u8>,
    /// Both vendors explain an error with `code` and `message`. They are empty where there is none.
    pub code: String,
    pub message: String,
    request_id: String,
}

impl Response {
    pub(super) fn new(
        request: &Request,
        status: StatusCode,
        headers: HeaderMap,
        body: Vec<u8>,
        secrets: &[SecretString],
    ) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Problem {
            code: Value,
            message: Value,
        }
        let is_html = body.trim_ascii_start().starts_with(b"<");
        let is_success = status.is_success()
            && status != StatusCode::ACCEPTED
            && !is_html
            && (request.is_success_body)(&body);
        let problem = if is_success {
            Problem::default()
        } else {
            serde_json::from_slice(&body).unwrap_or_default()
        };
        let quote = |value: Value| -> String {
            let text = value
                .as_str()
                .map(str::to_owned)
                .or(value.as_number().map(ToString::to_string))
                .unwrap_or_default();
            let text = secrets.iter().fold(text, |text, secret| {
                text.replace(secret.expose_secret(), "***")
            });
            text.chars().take(MAX_QUOTE).collect()
        };
        let request_id = headers
            .get("x-snowflake-request-id")
            .and_then(|id| id.to_str().ok());
        let request_id = quote(request_id.into());
        Self {
            vendor: request.vendor,
            status,
            is_success,
            is_html,
            headers,
            body,
            code: quote(problem.code),
            message: quote(problem.message),
            request_id,
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        // serde's own message quotes the offending value, which may be a connector's password.
        serde_json::from_slice(&self.body).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            ErrorKind::Transient.error(format!(
                "{} answered {}, but not with the JSON expected (line {line}, column {column}); \
                 check its URL, and any proxy on the way",
                self.vendor,
                self.status.as_u16()
            ))
        })
    }

    /// Describes the response without its request id, so that equal refusals read alike.
    pub fn words(&self) -> String {
        let mut words = format!("{} answered {}", self.vendor, self.status.as_u16());
        if self.is_html {
            words += " with a web page";
        }
        if !self.code.is_empty() {
            words += &format!(" ({})", self.code);
        }
        if !self.message.is_empty() {
            words += &format!(": {}", self.message);
        }
        words
    }

    pub(super) fn is_retryable(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429)
            || (self.status.is_server_error() && self.status != StatusCode::NOT_IMPLEMENTED)
    }

    pub(super) fn retry_after(&self) -> Option<Duration> {
        let asked = self.header("retry-after")?;
        if let Ok(seconds) = asked.parse() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        let date = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(asked)
            .ok()?;
        date.duration_since(Timestamp::now()).try_into().ok()
    }

    /// Makes an error of a response that the caller has no use for. `remedy` is for refused credentials.
    pub fn unexpected(&self, remedy: &str) -> Error {
        let mut error = match self.status.as_u16() {
            401 => ErrorKind::Unauthorized.error(format!("{self}; {remedy}")),
            403 => ErrorKind::Forbidden.error(format!("{self}; {remedy}")),
            300..=399 => ErrorKind::Config.error(format!(
                "{self}; redirects are not followed, so set the final URL"
            )),
            200..=299 => ErrorKind::Transient.error(format!(
                "{self}, which is not how it reports success; \
                 check its URL, and any proxy on the way"
            )),
            _ => ErrorKind::Transient.error(self.to_string()),
        };
        error.vendor_status = (!self.is_html).then_some(self.status.as_u16());
        error
    }
}

impl fmt::Display for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words())?;
        if !self.request_id.is_empty() {
            write!(f, " [request {:.40}]", self.request_id)?;
        }
        Ok(())
    }
}

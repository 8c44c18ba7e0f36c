//! The one place that builds HTTP clients, and retries their calls.

mod reply;
mod throttle;

use std::time::Duration;

use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
pub use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use url::Url;

pub use reply::Reply;
pub use throttle::Throttle;

use crate::deadline::Deadline;
use crate::fault::{Kind, Result, with_causes};

const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const ATTEMPTS: u32 = 5;
/// A longer `Retry-After` is handed back to the caller instead of being slept through.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// Doubles with each retry.
    pub first_pause: Duration,
    /// For a whole call, body included. One that times out gets one more try, three times as long.
    pub first_timeout: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { first_pause: Duration::from_millis(100), first_timeout: Duration::from_secs(10) }
    }
}

/// Clones share one pool of connections and one copy of the root certificates.
#[derive(Clone)]
pub struct Http {
    client: reqwest::Client,
    patience: Patience,
}

pub struct Call {
    /// Whom it goes to, for messages.
    vendor: &'static str,
    method: Method,
    url: Url,
    accept: &'static str,
    headers: Vec<(&'static str, String)>,
    body: Option<Vec<u8>>,
    /// The largest answer, in bytes.
    limit: usize,
}

/// Headers that prove who calls, and the secrets in them, which are cut from any error that echoes them.
#[derive(Default)]
pub struct Authorization {
    headers: HeaderMap,
    secrets: Vec<SecretString>,
}

impl Authorization {
    pub fn new(scheme: &str, token: SecretString) -> Result<Self> {
        let mut value =
            HeaderValue::try_from(format!("{scheme} {}", token.expose_secret())).map_err(|_| {
                Kind::Setup.fault("a credential holds a line break or a control character; store it again")
            })?;
        value.set_sensitive(true);
        Ok(Self { headers: HeaderMap::from_iter([(AUTHORIZATION, value)]), secrets: vec![token] })
    }

    pub fn with_header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }

    pub fn hiding(mut self, secret: &SecretString) -> Self {
        self.secrets.push(secret.clone());
        self
    }
}

impl Call {
    /// Each of `segments` stays one segment, whatever it holds.
    pub fn new(
        vendor: &'static str,
        method: Method,
        base: &Url,
        segments: &[&str],
        limit: usize,
    ) -> Result<Self> {
        if let Some(segment) = segments.iter().find(|segment| matches!(**segment, "" | "." | "..")) {
            return Err(
                Kind::Passing.fault(format!("the name {segment:?} cannot be part of a URL of {vendor}"))
            );
        }
        let mut url = base.clone();
        let encoded: String =
            segments.iter().map(|segment| format!("/{}", encode(segment).replace("%3A", ":"))).collect();
        url.set_path(&format!("{}{encoded}", base.path().trim_end_matches('/')));
        Ok(Self { vendor, method, url, accept: "application/json", headers: Vec::new(), body: None, limit })
    }

    pub fn download(vendor: &'static str, url: Url, limit: usize) -> Self {
        Self { vendor, method: Method::GET, url, accept: "*/*", headers: Vec::new(), body: None, limit }
    }

    /// Spaces go as `%20`: not every server reads `+` as one.
    pub fn query(mut self, pairs: &[(&str, &str)]) -> Self {
        let pairs: Vec<String> =
            pairs.iter().map(|(key, value)| format!("{key}={}", encode(value))).collect();
        self.url.set_query(Some(&pairs.join("&")));
        self
    }

    pub fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    #[cfg(feature = "cli")]
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn json(self, body: &impl Serialize) -> Result<Self> {
        let body = serde_json::to_vec(body)
            .map_err(|error| Kind::Setup.fault(format!("cannot write a request: {error}")))?;
        Ok(Self { body: Some(body), ..self })
    }
}

fn encode(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    percent_encoding::utf8_percent_encode(text, RESERVED).to_string()
}

/// Why one attempt brought no answer.
enum Broken {
    TimedOut,
    TooLarge,
    Transport(reqwest::Error),
}

impl Http {
    pub fn new(patience: Patience) -> Result<Self> {
        let client = reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect could carry credentials to another host.
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(|error| Kind::Setup.fault(format!("cannot set up TLS: {}", with_causes(&error))))?;
        Ok(Self { client, patience })
    }

    /// Retries what may pass (408, 429, 5xx, a broken connection) and returns any other answer.
    pub async fn send(
        &self,
        call: &Call,
        authorization: &Authorization,
        deadline: &Deadline,
        throttle: &Throttle,
    ) -> Result<Reply> {
        let (vendor, mut attempts, mut timeout) = (call.vendor, 0, self.patience.first_timeout);
        let out_of_time = |cause: &str| Kind::OutOfTime.fault(format!("the deadline came while {cause}"));
        loop {
            let pass = throttle.enter().await?;
            if deadline.is_near() {
                return Err(out_of_time(&format!("calling {vendor}")));
            }
            attempts += 1;
            let allowed = timeout.min(deadline.time_to_finish());
            let attempt = tokio::time::timeout(allowed, self.attempt(call, authorization));
            let (cause, asked_pause, is_limited) = match attempt.await.unwrap_or(Err(Broken::TimedOut)) {
                Ok(reply) => {
                    pass.answered(&reply);
                    if !reply.may_pass() {
                        return Ok(reply);
                    }
                    (reply.to_string(), reply.retry_after(), reply.status == StatusCode::TOO_MANY_REQUESTS)
                }
                Err(Broken::TimedOut) if allowed < timeout => {
                    return Err(out_of_time(&format!("waiting for {vendor}")));
                }
                Err(Broken::TimedOut) => {
                    let cause = format!("{vendor} did not finish its answer within {timeout:?}");
                    pass.stalled(&cause);
                    if timeout > self.patience.first_timeout {
                        return Err(Kind::Passing.fault(cause));
                    }
                    timeout *= 3;
                    (cause, None, false)
                }
                Err(Broken::TooLarge) => {
                    let cause =
                        format!("{vendor}'s answer is larger than the limit of {} KiB", call.limit >> 10);
                    pass.stalled(&cause);
                    return Err(Kind::Passing.fault(cause));
                }
                Err(Broken::Transport(error)) => {
                    let host = call.url.host_str().unwrap_or_default();
                    let cause =
                        format!("cannot reach {vendor} at {host}: {}", with_causes(&error.without_url()));
                    pass.failed(&cause);
                    (cause, None, false)
                }
            };
            let pause = self.pause(attempts, asked_pause, is_limited, &cause)?;
            if pause >= deadline.time_to_begin() {
                return Err(out_of_time(&format!("retrying: {cause}")));
            }
            tracing::debug!(%cause, ?pause, "retrying");
            deadline.pause(pause).await;
        }
    }

    fn pause(
        &self,
        attempts: u32,
        asked: Option<Duration>,
        is_limited: bool,
        cause: &str,
    ) -> Result<Duration> {
        if let Some(asked) = asked.filter(|asked| *asked > LONGEST_PAUSE) {
            return Err(
                Kind::Wait(asked).fault(format!("{cause}; it asks for a pause of {} s", asked.as_secs()))
            );
        }
        if attempts >= ATTEMPTS {
            let kind = if is_limited { Kind::RateLimited } else { Kind::Passing };
            return Err(kind.fault(format!("{cause} ({attempts} attempts)")));
        }
        let backoff = self.patience.first_pause * 2_u32.pow(attempts - 1);
        Ok(asked.unwrap_or_default() + backoff.mul_f64(0.5 + fastrand::f64() / 2.0))
    }

    async fn attempt(
        &self,
        call: &Call,
        authorization: &Authorization,
    ) -> std::result::Result<Reply, Broken> {
        let mut request = self
            .client
            .request(call.method.clone(), call.url.clone())
            .headers(authorization.headers.clone())
            .header(ACCEPT, HeaderValue::from_static(call.accept))
            .header(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for (name, value) in &call.headers {
            request = request.header(*name, value);
        }
        if let Some(body) = &call.body {
            request = request.body(body.clone());
        }
        let mut response = request.send().await.map_err(Broken::Transport)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(Broken::Transport)? {
            if body.len() + chunk.len() > call.limit {
                return Err(Broken::TooLarge);
            }
            body.extend_from_slice(&chunk);
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Reply::new(call.vendor, response.status(), headers, body, &authorization.secrets))
    }
}

/// Plain `http` is safe only where it stays on this machine.
pub fn is_safe(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_in_paths_and_queries() {
        let base = Url::parse("https://example.com/proxy/").unwrap();
        let call = Call::new("x", Method::GET, &base, &["v1", "a/b ?#%2e\\\t", "x:get"], 1).unwrap();
        let call = call.query(&[("type", "External Node&x=+")]);
        assert_eq!(
            call.url.as_str(),
            "https://example.com/proxy/v1/a%2Fb%20%3F%23%252e%5C%09/x:get?type=External%20Node%26x%3D%2B"
        );
        assert!(Call::new("x", Method::GET, &base, &["v1", ".."], 1).is_err());
    }
}

//! The one place that builds HTTP clients, and retries their calls.

mod request;
mod response;
mod throttle;

use std::time::Duration;

pub use request::{Authorization, Request};
pub use reqwest::{Method, StatusCode};
pub use response::Response;
pub use throttle::Throttle;
use url::Url;

use crate::deadline::Deadline;
use crate::error::{ErrorKind, Result, with_causes};

const USER_AGENT: &str = concat!("fivetran-lineage/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_ATTEMPTS: u32 = 5;
/// A longer `Retry-After` is handed back to the caller instead of being slept through.
const MAX_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// The pause doubles with each retry.
    pub first_pause: Duration,
    /// A request and its body must take no longer. One that times out gets one more try, three times as long.
    pub first_timeout: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self {
            first_pause: Duration::from_millis(100),
            first_timeout: Duration::from_secs(10),
        }
    }
}

/// Clones share one pool of connections and one copy of the root certificates.
#[derive(Clone)]
pub struct Http {
    client: reqwest::Client,
    pub retry_policy: RetryPolicy,
}

/// Why one attempt brought no answer.
enum NoResponse {
    TimedOut,
    TooLarge,
    Transport(reqwest::Error),
}

impl Http {
    pub fn new(retry_policy: RetryPolicy) -> Result<Self> {
        let client = reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect could carry credentials to another host.
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(|error| {
                ErrorKind::Config.error(format!("cannot set up TLS: {}", with_causes(&error)))
            })?;
        Ok(Self {
            client,
            retry_policy,
        })
    }

    /// Waits out 429s, retries after a 408, a 5xx or a broken connection, and returns any other response.
    pub async fn send(
        &self,
        request: &Request,
        authorization: &Authorization,
        deadline: &Deadline,
        throttle: &Throttle,
    ) -> Result<Response> {
        let vendor = request.vendor;
        let mut attempts = 0;
        let mut timeout = self.retry_policy.first_timeout;
        let out_of_time =
            |cause: &str| ErrorKind::OutOfTime.error(format!("the deadline came while {cause}"));
        loop {
            let permit = throttle.permit(deadline).await?;
            if deadline.is_near() {
                let error = || out_of_time(&format!("calling {vendor}"));
                return Err(throttle.rate_limit().unwrap_or_else(error));
            }
            let allowed = timeout.min(deadline.time_to_finish());
            let attempt = tokio::time::timeout(allowed, self.attempt(request, authorization));
            let attempt = attempt.await.unwrap_or(Err(NoResponse::TimedOut));
            let (error, asked_pause) = match attempt {
                Ok(response) => {
                    let asked = response.retry_after();
                    let is_limited = response.status == StatusCode::TOO_MANY_REQUESTS;
                    if is_limited && !request.has_own_limit && asked <= Some(MAX_PAUSE) {
                        permit.slow_down(&response, self.retry_policy.first_pause);
                        continue;
                    }
                    permit.answered(&response);
                    if !response.is_retryable() {
                        return Ok(response);
                    }
                    let kind = if is_limited {
                        ErrorKind::RateLimited
                    } else {
                        ErrorKind::Transient
                    };
                    (kind.error(response.to_string()), asked)
                }
                Err(NoResponse::TimedOut) if allowed < timeout => {
                    return Err(out_of_time(&format!("waiting for {vendor}")));
                }
                Err(NoResponse::TimedOut) => {
                    let cause = format!("{vendor} did not finish its answer within {timeout:?}");
                    throttle.count_stall(&cause);
                    drop(permit);
                    if timeout > self.retry_policy.first_timeout {
                        return Err(ErrorKind::Transient.error(cause));
                    }
                    timeout *= 3;
                    (ErrorKind::Transient.error(cause), None)
                }
                Err(NoResponse::TooLarge) => {
                    let cause = format!(
                        "{vendor}'s answer is larger than the limit of {} KiB",
                        request.limit >> 10
                    );
                    throttle.count_stall(&cause);
                    return Err(ErrorKind::Transient.error(cause));
                }
                Err(NoResponse::Transport(error)) => {
                    let host = request.url.host_str().unwrap_or_default();
                    let error = error.without_url();
                    let cause = format!("cannot reach {vendor} at {host}: {}", with_causes(&error));
                    let error = ErrorKind::Transient.error(cause);
                    throttle.count(1, || error.clone());
                    drop(permit);
                    (error, None)
                }
            };
            if let Some(asked) = asked_pause.filter(|asked| *asked > MAX_PAUSE) {
                let message = format!("{error}; it asks for a pause of {} s", asked.as_secs());
                return Err(ErrorKind::RetryAfter(asked).error(message));
            }
            attempts += 1;
            if attempts >= MAX_ATTEMPTS {
                return Err(error.reword(|cause| format!("{cause} ({attempts} attempts)")));
            }
            let backoff = self.retry_policy.first_pause * 2_u32.pow(attempts - 1);
            let pause =
                asked_pause.unwrap_or_default() + backoff.mul_f64(0.5 + fastrand::f64() / 2.0);
            if pause >= deadline.time_to_begin() {
                return Err(out_of_time(&format!("retrying: {error}")));
            }
            tracing::debug!(cause = %error, ?pause, "retrying");
            deadline.pause(pause).await;
        }
    }

    async fn attempt(
        &self,
        request: &Request,
        authorization: &Authorization,
    ) -> std::result::Result<Response, NoResponse> {
        let sent = request.build(&self.client, authorization).send().await;
        let mut response = sent.map_err(NoResponse::Transport)?;
        // A buffer that grows by doubling leaves as much again behind in the heap.
        let announced = response
            .content_length()
            .and_then(|length| usize::try_from(length).ok());
        let mut body = Vec::with_capacity(announced.unwrap_or(0).min(request.limit));
        while let Some(chunk) = response.chunk().await.map_err(NoResponse::Transport)? {
            if body.len() + chunk.len() > request.limit {
                return Err(NoResponse::TooLarge);
            }
            body.extend_from_slice(&chunk);
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Response::new(
            request,
            response.status(),
            headers,
            body,
            &authorization.secrets,
        ))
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

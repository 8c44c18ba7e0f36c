//! Why work could not be finished. The kind says what to do next, and the message names the cause and the remedy.

use std::fmt;
use std::time::Duration;

const WAIT_AFTER_RATE_LIMIT: Duration = Duration::from_secs(60);

pub type Result<T> = std::result::Result<T, Error>;

/// It keeps no source, because an SDK's error holds the raw response, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    /// The vendor itself answered with this HTTP status, and a retry was pointless.
    pub vendor_status: Option<u16>,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An outage, or anything else that a later try may not meet.
    Transient,
    /// A vendor named no long pause, but was still answering 429 when the deadline came or the retries ended.
    RateLimited,
    /// The work can be tried again, but no sooner than this.
    RetryAfter(Duration),
    /// The deadline came first.
    OutOfTime,
    /// A vendor does not accept the credentials (401).
    Unauthorized,
    /// A vendor accepts the credentials, but they lack a right (403).
    Forbidden,
    /// There are no credentials yet.
    NoCredentials,
    /// Somebody has to change a setting, a secret or the deployment.
    Config,
}

impl ErrorKind {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error {
            kind: self,
            vendor_status: None,
            message: message.into(),
        }
    }
}

impl Error {
    pub fn reword(self, reword: impl FnOnce(&str) -> String) -> Self {
        Self {
            message: reword(&self.message),
            ..self
        }
    }

    pub fn is_about_credentials(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::Unauthorized | ErrorKind::Forbidden | ErrorKind::NoCredentials
        )
    }

    /// Says for how long to wait, if nothing is wrong and the work only has to wait.
    pub fn wait(&self) -> Option<Duration> {
        match self.kind {
            ErrorKind::RetryAfter(delay) => Some(delay),
            ErrorKind::RateLimited => Some(WAIT_AFTER_RATE_LIMIT),
            _ => None,
        }
    }

    /// Whether the next call to the same vendor would fail alike.
    pub fn ends_run(&self) -> bool {
        !matches!(
            self.kind,
            ErrorKind::Transient | ErrorKind::RateLimited | ErrorKind::Forbidden
        )
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Describes an error with its causes. Libraries keep the telling one, such as "connection refused", at the end.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut causes: Vec<String> = std::iter::successors(Some(error), |error| error.source())
        .map(ToString::to_string)
        .collect();
    causes.dedup();
    causes.join(": ")
}

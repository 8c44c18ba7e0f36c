//! Secrets Manager, SQS and STS. A client is built only for a handler that uses it.

mod credentials;
mod identity;
mod queue;
mod secrets;
mod signing_keys;

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, SdkConfig};
use aws_sdk_sqs::error::ProvideErrorMetadata;
pub use credentials::{CredentialStore, Credentials};
pub use identity::Identity;
pub use queue::{Queue, QueueMessage};
pub use secrets::{Fields, Secret};
pub use signing_keys::SigningKeys;
use tokio::sync::OnceCell;

use crate::error::{Error, ErrorKind, with_causes};
use crate::http::RetryPolicy;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const ATTEMPTS: u32 = 5;

/// The SDK's configuration, loaded when the first client needs it.
pub struct Aws {
    pub config: OnceCell<SdkConfig>,
    retry_policy: RetryPolicy,
}

impl Aws {
    pub fn new(retry_policy: RetryPolicy) -> Self {
        Self {
            config: OnceCell::new(),
            retry_policy,
        }
    }

    pub async fn config(&self) -> &SdkConfig {
        self.config.get_or_init(|| self.loader().load()).await
    }

    pub fn loader(&self) -> aws_config::ConfigLoader {
        let timeouts = TimeoutConfig::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .operation_attempt_timeout(self.retry_policy.first_timeout);
        let retries = RetryConfig::standard()
            .with_max_attempts(ATTEMPTS)
            .with_initial_backoff(self.retry_policy.first_pause);
        aws_config::defaults(BehaviorVersion::latest())
            .timeout_config(timeouts.build())
            .retry_config(retries)
    }
}

/// `doing` completes "cannot …". The SDK's fuller descriptions are left out, since they hold the raw response.
pub fn sdk_error<E>(doing: &str, error: E) -> Error
where
    E: std::error::Error + ProvideErrorMetadata + 'static,
{
    let cause = match (error.code(), error.message()) {
        (Some(code), Some(message)) => format!("{code}: {message}"),
        (Some(code), None) => code.to_owned(),
        (None, _) => with_causes(&error),
    };
    let kind = match error
        .code()
        .unwrap_or_default()
        .trim_end_matches("Exception")
    {
        "AccessDenied"
        | "KmsAccessDenied"
        | "DecryptionFailure"
        | "ExpiredToken"
        | "InvalidClientTokenId"
        | "InvalidSignature"
        | "SignatureDoesNotMatch"
        | "UnrecognizedClient" => ErrorKind::Forbidden,
        "ResourceNotFound"
        | "QueueDoesNotExist"
        | "AWS.SimpleQueueService.NonExistentQueue"
        | "InvalidRequest"
        | "Validation" => ErrorKind::Config,
        _ => ErrorKind::Transient,
    };
    kind.error(format!("cannot {doing}: {cause}"))
}

//! The keys that Fivetran may have signed a webhook with, across a rotation.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::Instant;

use super::Aws;
use super::secrets::{CACHED_FOR, Fields, Secret, Version};
use crate::config::Settings;
use crate::error::{ErrorKind, Result};

/// Fivetran retries a delivery for a day.
const PREVIOUS_ACCEPTED_FOR: SignedDuration = SignedDuration::from_hours(24);
/// Anybody can send a wrong signature, and each fetch costs money.
const REFETCH_AT_MOST_EVERY: Duration = Duration::from_secs(60);

pub enum SigningKeys {
    Environment(SecretString),
    SecretsManager { secret: Secret, cache: Mutex<Cache> },
}

#[derive(Default)]
pub struct Cache {
    keys: Option<Keys>,
    last_refetch: Option<Instant>,
}

struct Keys {
    fetched: Instant,
    current: SecretString,
    previous_until: Option<Timestamp>,
    /// Fetched only once a signature fails against the current key.
    previous: OnceCell<Option<SecretString>>,
}

impl SigningKeys {
    pub async fn new(settings: &Settings, aws: &Aws) -> Result<Self> {
        match (&settings.webhook_secret_id, &settings.webhook_secret) {
            (Some(id), _) => Ok(Self::SecretsManager {
                secret: Secret::new(aws, id).await,
                cache: Mutex::default(),
            }),
            (None, Some(key)) => Ok(Self::Environment(key.clone())),
            (None, None) => Err(ErrorKind::Config.error(
                "neither WEBHOOK_SECRET_ID nor FIVETRAN_WEBHOOK_SECRET is set; \
                 without one no signature can be checked",
            )),
        }
    }

    /// The key that Fivetran should sign with.
    pub async fn newest(&self) -> Result<SecretString> {
        match self {
            Self::Environment(key) => Ok(key.clone()),
            Self::SecretsManager { secret, .. } => Ok(Keys::fetch(secret).await?.current),
        }
    }

    /// Whether a valid key passes `test`.
    pub async fn any(&self, test: impl Fn(&SecretString) -> bool) -> Result<bool> {
        let (secret, mut cache) = match self {
            Self::Environment(key) => return Ok(test(key)),
            Self::SecretsManager { secret, cache } => (secret, cache.lock().await),
        };
        let Cache { keys, last_refetch } = &mut *cache;
        if let Some(cached) = keys
            && cached.fetched.elapsed() < CACHED_FOR
        {
            if cached.any(secret, &test).await? {
                return Ok(true);
            }
            if last_refetch.is_some_and(|at| at.elapsed() < REFETCH_AT_MOST_EVERY) {
                return Ok(false);
            }
            *last_refetch = Some(Instant::now());
        }
        keys.insert(Keys::fetch(secret).await?)
            .any(secret, &test)
            .await
    }
}

impl Keys {
    async fn fetch(secret: &Secret) -> Result<Self> {
        let version = secret.current().await?;
        let current = version.as_ref().and_then(key_in).ok_or_else(|| {
            ErrorKind::Config.error(format!(
                "the secret {} (WEBHOOK_SECRET_ID) does not exist or holds no signing key; \
                 store plain text, or JSON with the key FIVETRAN_WEBHOOK_SECRET",
                secret.id
            ))
        })?;
        let previous_until =
            version.and_then(|version| version.created?.checked_add(PREVIOUS_ACCEPTED_FOR).ok());
        Ok(Self {
            fetched: Instant::now(),
            current,
            previous_until,
            previous: OnceCell::new(),
        })
    }

    async fn any(&self, secret: &Secret, test: &impl Fn(&SecretString) -> bool) -> Result<bool> {
        if test(&self.current) {
            return Ok(true);
        }
        if self
            .previous_until
            .is_none_or(|until| until < Timestamp::now())
        {
            return Ok(false);
        }
        let fetch =
            async || -> Result<_> { Ok(secret.previous().await?.as_ref().and_then(key_in)) };
        let previous = self.previous.get_or_try_init(fetch).await?;
        Ok(previous.as_ref().is_some_and(test))
    }
}

/// JSON without the key is no key, so that a placeholder such as `{}` can never sign.
fn key_in(version: &Version) -> Option<SecretString> {
    let text = version.text.expose_secret().trim();
    match Fields::parse(text) {
        Some(fields) => fields.get("FIVETRAN_WEBHOOK_SECRET").map(Into::into),
        None => (!text.is_empty()).then(|| text.into()),
    }
}

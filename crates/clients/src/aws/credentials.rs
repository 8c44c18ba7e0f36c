//! The credentials for Fivetran and Snowflake: cached, and fetched again when a vendor refuses them.

use std::collections::BTreeMap;
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Aws;
use super::secrets::{CACHED_FOR, Fields, Secret};
use crate::config::Settings;
use crate::error::{ErrorKind, Result};

#[derive(Clone, Debug)]
pub struct Credentials {
    values: BTreeMap<&'static str, SecretString>,
    /// Where they came from, for messages.
    origin: String,
}

impl Credentials {
    pub const KEYS: [&str; 6] = [
        "FIVETRAN_API_KEY",
        "FIVETRAN_API_SECRET",
        "SNOWFLAKE_TOKEN",
        "SNOWFLAKE_USER",
        "SNOWFLAKE_PRIVATE_KEY",
        "SNOWFLAKE_PRIVATE_KEY_PASSPHRASE",
    ];

    pub fn new<'a>(origin: String, value: impl Fn(&'static str) -> Option<&'a str>) -> Self {
        let values = Self::KEYS
            .into_iter()
            .filter_map(|key| Some((key, value(key)?.into())))
            .collect();
        Self { values, origin }
    }

    pub fn get(&self, key: &str) -> Option<&SecretString> {
        self.values.get(key)
    }

    pub fn require(&self, key: &str) -> Result<&SecretString> {
        self.get(key).ok_or_else(|| {
            ErrorKind::NoCredentials.error(format!("{key} is missing from {}", self.origin))
        })
    }

    /// The API key and its secret.
    pub fn require_fivetran(&self) -> Result<(&SecretString, &SecretString)> {
        Ok((
            self.require("FIVETRAN_API_KEY")?,
            self.require("FIVETRAN_API_SECRET")?,
        ))
    }
}

pub enum CredentialStore {
    Environment(Arc<Credentials>),
    /// The lock holds what was last fetched, and when.
    SecretsManager(Secret, Mutex<Option<(Arc<Credentials>, Instant)>>),
}

impl CredentialStore {
    pub async fn new(settings: &Settings, aws: &Aws) -> Arc<Self> {
        Arc::new(match &settings.credentials_secret_id {
            Some(id) => Self::SecretsManager(Secret::new(aws, id).await, Mutex::default()),
            None => Self::Environment(settings.credentials.clone().into()),
        })
    }

    /// With `refused`, never those very credentials from the cache. Of many calls that were refused together,
    /// only the first fetches.
    pub async fn get(&self, refused: Option<&Arc<Credentials>>) -> Result<Arc<Credentials>> {
        let (secret, mut cached) = match self {
            Self::Environment(credentials) => return Ok(credentials.clone()),
            Self::SecretsManager(secret, cached) => (secret, cached.lock().await),
        };
        if let Some((credentials, fetched)) = &*cached
            && fetched.elapsed() < CACHED_FOR
            && !refused.is_some_and(|refused| Arc::ptr_eq(refused, credentials))
        {
            return Ok(credentials.clone());
        }
        let credentials = Arc::new(fetch(secret).await?);
        *cached = Some((credentials.clone(), Instant::now()));
        Ok(credentials)
    }
}

async fn fetch(secret: &Secret) -> Result<Credentials> {
    let origin = format!("the secret {} (CREDENTIALS_SECRET_ID)", secret.id);
    let remedy = "store the credentials with `fivetran-lineage setup secrets`";
    let absent = || {
        ErrorKind::NoCredentials.error(format!(
            "{origin} does not exist or holds no credentials; {remedy}"
        ))
    };
    let version = secret.current().await?.ok_or_else(absent)?;
    let text = version.text.expose_secret();
    let fields = Fields::parse(text).ok_or_else(|| match text.trim() {
        "" => absent(),
        _ => ErrorKind::Config.error(format!("{origin} is not a JSON object; {remedy}")),
    })?;
    let credentials = Credentials::new(origin.clone(), |key| fields.get(key));
    if credentials.values.is_empty() {
        Err(absent())
    } else {
        Ok(credentials)
    }
}

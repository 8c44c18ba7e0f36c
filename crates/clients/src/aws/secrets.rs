//! One secret in Secrets Manager.

use std::time::Duration;

use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use jiff::Timestamp;
use secrecy::SecretString;

use super::{Aws, sdk_error};
use crate::error::Result;

pub(super) const CACHED_FOR: Duration = Duration::from_secs(5 * 60);

pub struct Secret {
    client: aws_sdk_secretsmanager::Client,
    pub id: String,
}

pub struct Version {
    pub text: SecretString,
    pub created: Option<Timestamp>,
}

impl Secret {
    pub async fn new(aws: &Aws, id: &str) -> Self {
        Self {
            client: aws_sdk_secretsmanager::Client::new(aws.config().await),
            id: id.to_owned(),
        }
    }

    /// `None` if the secret does not exist, or has no value yet.
    pub async fn current(&self) -> Result<Option<Version>> {
        self.version("AWSCURRENT").await
    }

    pub async fn previous(&self) -> Result<Option<Version>> {
        self.version("AWSPREVIOUS").await
    }

    async fn version(&self, stage: &str) -> Result<Option<Version>> {
        let request = self.client.get_secret_value().secret_id(&self.id);
        let found = match request.version_stage(stage).send().await {
            Ok(found) => found,
            Err(error) if error.code() == Some("ResourceNotFoundException") => return Ok(None),
            Err(error) => return Err(sdk_error(&format!("read the secret {}", self.id), error)),
        };
        let created = found
            .created_date
            .and_then(|at| Timestamp::from_second(at.secs()).ok());
        let binary = || String::from_utf8(found.secret_binary?.into_inner()).ok();
        let text = found.secret_string.or_else(binary).map(Into::into);
        Ok(text.map(|text| Version { text, created }))
    }

    pub async fn store(&self, fields: &Fields) -> Result<()> {
        let text = serde_json::Value::Object(fields.0.clone()).to_string();
        let stored = self
            .client
            .put_secret_value()
            .secret_id(&self.id)
            .secret_string(text)
            .send()
            .await;
        stored
            .map(drop)
            .map_err(|error| sdk_error(&format!("write the secret {}", self.id), error))
    }
}

/// A secret's text as a JSON object, if it is one.
#[derive(Clone, Default, PartialEq)]
pub struct Fields(serde_json::Map<String, serde_json::Value>);

impl Fields {
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .ok()
            .map(Self)
    }

    /// By name in any letter case, and trimmed, since people paste values.
    pub fn get(&self, name: &str) -> Option<&str> {
        let named = self
            .0
            .iter()
            .filter(|(key, _)| key.trim().eq_ignore_ascii_case(name));
        named
            .filter_map(|(_, value)| value.as_str())
            .map(str::trim)
            .find(|value| !value.is_empty())
    }

    /// Replaces the field in whichever letter case it has, and with `None` removes it.
    pub fn assign(&mut self, name: &str, value: Option<&str>) {
        if self.get(name) != value {
            self.0
                .retain(|key, _| !key.trim().eq_ignore_ascii_case(name));
            self.0
                .extend(value.map(|value| (name.to_owned(), value.into())));
        }
    }
}

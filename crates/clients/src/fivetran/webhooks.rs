//! Fivetran's API for managing webhooks.

use fivetran_lineage_core::fivetran::lenient;
use fivetran_lineage_core::fivetran::webhook::EVENTS;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::Fivetran;
use crate::deadline::Deadline;
use crate::error::{ErrorKind, Result};
use crate::http::{Method, Request, StatusCode};

const REMEDY: &str =
    "check FIVETRAN_API_KEY and FIVETRAN_API_SECRET, and that the key may manage webhooks";
/// A test's message is the receiver's whole response, which may be a web page.
const MAX_MESSAGE_CHARS: usize = 300;

/// A webhook's signing secret cannot be read back. A field that is missing or malformed is left empty.
#[serde_with::apply(_ => #[serde(deserialize_with = "lenient")])]
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Webhook {
    pub id: String,
    /// A webhook without a group serves the whole account.
    group_id: Option<String>,
    pub url: String,
    events: Vec<String>,
    pub active: bool,
}

impl Webhook {
    pub fn group(&self) -> Option<&str> {
        self.group_id.as_deref().filter(|group| !group.is_empty())
    }

    /// A stray slash at the end is ignored, so that `setup webhook` corrects it.
    pub fn has_url(&self, url: &Url) -> bool {
        let wanted = url.as_str().trim_end_matches('/');
        Url::parse(&self.url).is_ok_and(|own| own.as_str().trim_end_matches('/') == wanted)
    }

    pub fn missing_events(&self) -> Vec<&'static str> {
        let needed = EVENTS.into_iter().map(|(name, _)| name);
        needed
            .filter(|name| !self.events.iter().any(|event| event == name))
            .collect()
    }
}

/// How the receiver answered a test.
#[serde_with::apply(_ => #[serde(deserialize_with = "lenient")])]
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct TestDelivery {
    #[serde(rename(deserialize = "succeed"))]
    pub succeeded: bool,
    /// Fivetran gives 0 if there was no answer.
    pub status: u16,
    pub message: String,
}

pub struct WebhookApi<'a> {
    pub fivetran: &'a Fivetran,
    pub deadline: Deadline,
}

impl WebhookApi<'_> {
    pub async fn list(&self) -> Result<Vec<Webhook>> {
        let mut webhooks: Vec<Webhook> = self
            .fivetran
            .list("webhooks", "application/json", REMEDY, &self.deadline)
            .await?;
        webhooks.retain(|webhook| !webhook.id.is_empty());
        Ok(webhooks)
    }

    /// Fivetran probes the URL first, and creates nothing unless it answers.
    pub async fn create(
        &self,
        group: Option<&str>,
        url: &Url,
        secret: &SecretString,
    ) -> Result<Webhook> {
        let path: &[&str] = match group {
            Some(group) => &["webhooks", "group", group],
            None => &["webhooks", "account"],
        };
        let request = self.fivetran.call(Method::POST, path)?;
        self.save(request, url, secret).await
    }

    /// Makes a webhook active, with this URL, this secret and our events.
    pub async fn update(&self, id: &str, url: &Url, secret: &SecretString) -> Result<()> {
        let request = self.fivetran.call(Method::PATCH, &["webhooks", id])?;
        self.save(request, url, secret).await.map(drop)
    }

    pub async fn delete(&self, id: &str) -> Result<()> {
        let request = self.fivetran.call(Method::DELETE, &["webhooks", id])?;
        let response = self.fivetran.send(&request, &self.deadline).await?;
        let is_gone = response.status.is_success() || response.status == StatusCode::NOT_FOUND;
        if is_gone && !response.is_html {
            Ok(())
        } else {
            Err(response.unexpected(REMEDY))
        }
    }

    /// Makes Fivetran send a `sync_end` that names no real connection.
    pub async fn test(&self, id: &str) -> Result<TestDelivery> {
        let request = self
            .fivetran
            .call(Method::POST, &["webhooks", id, "test"])?;
        let request = request.json(&json!({"event": "sync_end"}));
        let response = self.fivetran.send(&request, &self.deadline).await?;
        let mut delivery: TestDelivery = Fivetran::data_or(&response, REMEDY)?;
        delivery.message = delivery.message.chars().take(MAX_MESSAGE_CHARS).collect();
        Ok(delivery)
    }

    async fn save(&self, request: Request, url: &Url, secret: &SecretString) -> Result<Webhook> {
        let secret = secret.expose_secret();
        let events = EVENTS.map(|(name, _)| name);
        let body = json!({"url": url.as_str(), "events": events, "active": true, "secret": secret});
        let sent = self
            .fivetran
            .send(&request.json(&body), &self.deadline)
            .await;
        let saved = sent.and_then(|response| match response.status {
            StatusCode::BAD_REQUEST => Err(ErrorKind::Config.error(format!(
                "{response}; Fivetran wants a 200 from {url} within 10 s, so check the URL and \
                 the webhook function's log, or run this again if the function was only starting"
            ))),
            _ => Fivetran::data_or(&response, REMEDY),
        });
        // A refusal may quote the request.
        saved.map_err(|error| error.reword(|message| message.replace(secret, "***")))
    }
}

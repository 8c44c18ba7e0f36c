//! What `setup webhook` did.

use serde::Serialize;
use url::Url;

use super::scope;
use crate::output::text::{BAD, GOOD, paint, safe};
use fivetran_lineage_clients::fivetran::webhooks::TestDelivery;

#[derive(Serialize)]
pub struct WebhookReport {
    /// `--remove --id` needs no URL.
    url: Option<String>,
    pub webhooks: Vec<SavedWebhook>,
    pub deleted: Vec<String>,
    pub errors: Vec<String>,
}

#[derive(Serialize)]
pub struct SavedWebhook {
    pub id: String,
    /// A webhook for the whole account has none.
    pub group: Option<String>,
    pub created: bool,
    /// Which of `url`, `events` and `active` were wrong. The secret cannot be read, and so is always set.
    #[serde(rename = "mended")]
    pub fixed: Vec<&'static str>,
    pub test: Option<TestDelivery>,
}

impl WebhookReport {
    pub fn new(url: Option<&Url>) -> Self {
        Self {
            url: url.map(Url::to_string),
            webhooks: Vec::new(),
            deleted: Vec::new(),
            errors: Vec::new(),
        }
    }

    pub fn as_text(&self) -> String {
        let url = self.url.as_deref().unwrap_or_default();
        let mut text = String::new();
        for webhook in &self.webhooks {
            let verb = if webhook.created {
                "Created"
            } else {
                "Set the signing secret of"
            };
            let scope = scope(webhook.group.as_deref());
            text += &safe(format!(
                "{verb} the webhook {}, for {scope}, to {url}",
                webhook.id
            ));
            if !webhook.fixed.is_empty() {
                text += &format!("\n  fixed: {}", webhook.fixed.join(", "));
            }
            if webhook.test.as_ref().is_some_and(|test| test.succeeded) {
                text += &format!("\n  {}", paint(GOOD, "its test was delivered"));
            }
            text += "\n";
        }
        let reason = if self.webhooks.is_empty() {
            ""
        } else {
            ", which would have delivered twice"
        };
        for id in &self.deleted {
            text += &format!("Deleted the webhook {}{reason}\n", safe(id));
        }
        for error in &self.errors {
            text += &format!("{} {}\n", paint(BAD, "failed:"), safe(error));
        }
        if text.is_empty() {
            text = format!("Fivetran has no such webhook to {url}, so nothing was deleted\n");
        }
        text
    }
}

//! Where Fivetran is to send its webhooks, for which groups, and what to do if a test of one fails.

use fivetran_lineage_clients::fivetran::webhooks::TestDelivery;
use fivetran_lineage_clients::http::is_safe;
use url::Url;

use crate::Context;

#[derive(clap::Args)]
pub struct Address {
    /// Where Fivetran sends its webhooks [default: the stack's WebhookUrl]
    #[arg(long, value_name = "URL", value_parser = webhook_url)]
    url: Option<Url>,
}

impl Address {
    pub fn url(&self, context: &Context) -> Option<Url> {
        self.url
            .clone()
            .or_else(|| webhook_url(context.stack.as_ref()?.output("WebhookUrl")?).ok())
    }
}

fn webhook_url(typed: &str) -> std::result::Result<Url, String> {
    Url::parse(typed.trim())
        .ok()
        .filter(is_safe)
        .ok_or_else(|| "give an https URL".into())
}

pub fn scope(group: Option<&str>) -> String {
    group.map_or("the whole account".into(), |group| {
        format!("the group {group}")
    })
}

/// Returns the cause and the remedy.
pub fn test_failure(test: &TestDelivery, webhook_id: &str) -> (String, &'static str) {
    let answer = match test.status {
        0 => "no answer".into(),
        status => status.to_string(),
    };
    let remedy = match test.status {
        401 => {
            "the function has another signing secret than Fivetran: check WEBHOOK_SECRET_ID and run \
             `setup webhook`, a minute after any change of the secret"
        }
        500.. => "read the webhook function's log, which names the cause",
        _ => "check that the URL is the stack's WebhookUrl, and that the stack is deployed",
    };
    let message = &test.message;
    (
        format!("a test of the webhook {webhook_id} got {answer} ({message})"),
        remedy,
    )
}

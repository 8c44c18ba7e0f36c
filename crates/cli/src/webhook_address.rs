//! Where Fivetran is to send its webhooks, and for which groups.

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

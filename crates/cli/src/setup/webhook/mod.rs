//! `setup webhook`: make Fivetran call the stack, once for each sync, with the current signing secret.

mod report;

use std::collections::BTreeSet;

use fivetran_lineage_clients::aws::{CredentialStore, SigningKeys};
use fivetran_lineage_clients::error;
use fivetran_lineage_clients::fivetran::Fivetran;
use fivetran_lineage_clients::fivetran::webhooks::{Webhook, WebhookApi};
use fivetran_lineage_clients::http::Http;
use report::{SavedWebhook, WebhookReport};
use secrecy::SecretString;
use url::Url;

use crate::output::Format;
use crate::webhook_address::{Address, scope, test_failure};
use crate::{CliError, Context, Result, Verdict};

/// Create or fix Fivetran's webhook, and send a test through it
///
/// It sets the URL, the events and the current signing secret, and switches the webhook on. Other webhooks with the
/// same URL that would deliver a sync twice are deleted.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    address: Address,
    /// Serve this Fivetran group, and not the whole account; may be repeated
    #[arg(long = "group", value_name = "ID")]
    groups: Vec<String>,
    /// Serve the whole account, in place of the groups served so far
    #[arg(long, conflicts_with = "groups")]
    account: bool,
    /// Take over this webhook, which has another URL, such as an earlier stack's
    #[arg(long, value_name = "WEBHOOK")]
    id: Option<String>,
    /// Delete the webhooks that have the URL; with --group only that group's, and with --id only that one
    #[arg(long, conflicts_with = "account")]
    remove: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let settings = context.settings()?;
    let credentials = CredentialStore::new(&settings, &context.aws).await;
    let fivetran = Fivetran::new(&settings, Http::new(settings.retry_policy)?, credentials);
    let api = WebhookApi {
        fivetran: &fivetran,
        deadline: context.deadline(),
    };
    let report = match arguments.address.url(context) {
        url if arguments.remove && (url.is_some() || arguments.id.is_some()) => {
            arguments.remove(&api, url.as_ref()).await?
        }
        Some(url) => {
            let keys = SigningKeys::new(&settings, &context.aws)
                .await
                .map_err(CliError::misuse)?;
            let secret = keys.newest().await?;
            arguments
                .register(&Registration { api, url, secret })
                .await?
        }
        None => {
            return Err(CliError::misuse(
                "the webhook's URL is not known; give --stack or --url",
            ));
        }
    };
    arguments.format.print(&report, WebhookReport::as_text)?;
    Ok(Verdict::findings_if(!report.errors.is_empty()))
}

impl Arguments {
    async fn register(&self, registration: &Registration<'_>) -> Result<WebhookReport> {
        let ours = self
            .ours(&registration.api, Some(&registration.url))
            .await?;
        let mut report = WebhookReport::new(Some(&registration.url));
        for group in self.scopes(&ours) {
            let existing = ours.iter().find(|webhook| webhook.group() == group);
            if let Err(error) = registration.save(group, existing, &mut report).await {
                report
                    .errors
                    .push(format!("the webhook for {}: {error}", scope(group)));
            }
        }
        // Until the right ones work, a surplus one may be all that does.
        if report.errors.is_empty()
            && let Err(error) = registration.delete_surplus(&ours, &mut report).await
        {
            report.errors.push(format!(
                "cannot delete a second webhook with this URL: {error}"
            ));
        }
        Ok(report)
    }

    async fn remove(&self, api: &WebhookApi<'_>, url: Option<&Url>) -> Result<WebhookReport> {
        let mut report = WebhookReport::new(url);
        let mut webhooks = self.ours(api, url.filter(|_| self.id.is_none())).await?;
        if !self.groups.is_empty() {
            webhooks.retain(|webhook| {
                self.groups
                    .iter()
                    .any(|group| webhook.group() == Some(group.trim()))
            });
        }
        for Webhook { id, .. } in webhooks {
            match api.delete(&id).await {
                Ok(()) => report.deleted.push(id),
                Err(error) => report
                    .errors
                    .push(format!("cannot delete the webhook {id}: {error}")),
            }
        }
        Ok(report)
    }

    /// Lists the webhook that `--id` names and those with the URL. The one most worth keeping comes first.
    async fn ours(&self, api: &WebhookApi<'_>, url: Option<&Url>) -> Result<Vec<Webhook>> {
        let mut webhooks = api.list().await?;
        let is_named = |webhook: &Webhook| self.id.as_deref().map(str::trim) == Some(&webhook.id);
        if let Some(id) = self.id.as_ref().filter(|_| !webhooks.iter().any(is_named)) {
            return Err(CliError::Failure(format!(
                "--id: the API key sees no webhook {id:?}; `doctor` lists them"
            )));
        }
        webhooks.retain(|webhook| is_named(webhook) || url.is_some_and(|url| webhook.has_url(url)));
        webhooks.sort_by_key(|webhook| (!is_named(webhook), !webhook.active));
        Ok(webhooks)
    }

    /// Without a flag the scopes stay as they are, so that pushing a new secret never widens a group's webhook.
    fn scopes<'a>(&'a self, ours: &'a [Webhook]) -> BTreeSet<Option<&'a str>> {
        let served: BTreeSet<_> = ours.iter().map(Webhook::group).collect();
        if self.account || (self.groups.is_empty() && (served.is_empty() || served.contains(&None)))
        {
            return [None].into();
        }
        served
            .into_iter()
            .flatten()
            .chain(self.groups.iter().map(|group| group.trim()))
            .map(Some)
            .collect()
    }
}

/// What each of our webhooks should have.
struct Registration<'a> {
    api: WebhookApi<'a>,
    url: Url,
    secret: SecretString,
}

impl Registration<'_> {
    async fn save(
        &self,
        group: Option<&str>,
        existing: Option<&Webhook>,
        report: &mut WebhookReport,
    ) -> error::Result<()> {
        let Self { api, url, secret } = self;
        let (id, fixed) = match existing {
            Some(old) => {
                api.update(&old.id, url, secret).await?;
                (old.id.clone(), self.wrong_fields(old))
            }
            None => (api.create(group, url, secret).await?.id, Vec::new()),
        };
        let test = api.test(&id).await;
        match &test {
            Ok(test) if test.succeeded => {}
            Ok(test) => {
                let (cause, remedy) = test_failure(test, &id);
                report.errors.push(format!("{cause}; {remedy}"));
            }
            Err(error) => report
                .errors
                .push(format!("cannot test the webhook {id}: {error}")),
        }
        report.webhooks.push(SavedWebhook {
            id,
            group: group.map(Into::into),
            created: existing.is_none(),
            fixed,
            test: test.ok(),
        });
        Ok(())
    }

    fn wrong_fields(&self, webhook: &Webhook) -> Vec<&'static str> {
        let fields = [
            ("url", webhook.url != self.url.as_str()),
            ("events", !webhook.missing_events().is_empty()),
            ("active", !webhook.active),
        ];
        fields
            .into_iter()
            .filter_map(|(field, is_wrong)| is_wrong.then_some(field))
            .collect()
    }

    /// Lists the webhooks again, because a creation whose response was lost has been sent twice.
    async fn delete_surplus(
        &self,
        ours: &[Webhook],
        report: &mut WebhookReport,
    ) -> error::Result<()> {
        for webhook in self.api.list().await? {
            let is_ours = webhook.has_url(&self.url) || ours.iter().any(|own| own.id == webhook.id);
            if is_ours && !report.webhooks.iter().any(|kept| kept.id == webhook.id) {
                self.api.delete(&webhook.id).await?;
                report.deleted.push(webhook.id);
            }
        }
        Ok(())
    }
}

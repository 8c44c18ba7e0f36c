//! Whether Fivetran calls the stack, and is let in.

use fivetran_lineage_clients::error::ErrorKind;
use url::Url;

use super::check::Check;
use super::fivetran::UNREACHABLE;
use super::report::DoctorReport;
use crate::destinations::Group;
use crate::webhook_address::{scope, test_failure};
use fivetran_lineage_clients::fivetran::webhooks::{Webhook, WebhookApi};

const CHECK: Check = Check::Webhook;
const RUN_SETUP: &str = "run `setup webhook`";

pub async fn check(
    url: Option<Url>,
    groups: &[Group],
    api: &WebhookApi<'_>,
    report: &mut DoctorReport,
) {
    let Some(url) = url else {
        report
            .skip(CHECK, "the webhook's URL is not known")
            .remedy("give --stack or --url");
        return;
    };
    let webhooks = match api.list().await {
        Ok(webhooks) => webhooks,
        // The function needs no such right, so a key may well be without it.
        Err(error) if error.kind == ErrorKind::Forbidden => {
            report.skip(CHECK, error);
            return;
        }
        Err(error) => {
            report.error(CHECK, &error, UNREACHABLE);
            return;
        }
    };
    let (ours, others): (Vec<_>, Vec<_>) = webhooks
        .into_iter()
        .partition(|webhook| webhook.has_url(&url));
    if ours.is_empty() {
        let mut finding = format!("Fivetran has no webhook to {url}");
        let mut remedy = RUN_SETUP.to_owned();
        if !others.is_empty() {
            finding += ", only to these";
            remedy += ", with --id to take one of those over";
        }
        report
            .fail(CHECK, finding, remedy)
            .subjects(others.iter().map(id_and_host));
        return;
    }
    for webhook in &ours {
        if check_subscription(webhook, report) {
            check_delivery(&webhook.id, api, report).await;
        }
    }
    check_coverage(&ours, groups, report);
}

/// The rest of another tool's URL may be its secret.
fn id_and_host(webhook: &Webhook) -> String {
    let url = Url::parse(&webhook.url).ok();
    format!(
        "{}: {}",
        webhook.id,
        url.as_ref().and_then(Url::host_str).unwrap_or("no URL")
    )
}

/// Returns whether the webhook is active and has our events.
fn check_subscription(webhook: &Webhook, report: &mut DoctorReport) -> bool {
    let id = &webhook.id;
    let missing = webhook.missing_events();
    if !webhook.active {
        report.fail(
            CHECK,
            format!("{id} is switched off, as Fivetran does after three days of failures"),
            RUN_SETUP,
        );
    }
    if !missing.is_empty() {
        report.fail(
            CHECK,
            format!("{id} is not subscribed to {}", missing.join(", ")),
            RUN_SETUP,
        );
    }
    let is_right = webhook.active && missing.is_empty();
    if is_right {
        report.pass(
            CHECK,
            format!(
                "{id} is active and subscribed, for {}",
                scope(webhook.group())
            ),
        );
    }
    is_right
}

fn check_coverage(ours: &[Webhook], groups: &[Group], report: &mut DoctorReport) {
    let serving = |group: Option<&str>| {
        ours.iter()
            .filter(|webhook| webhook.group().is_none() || webhook.group() == group)
            .count()
    };
    let unserved: Vec<_> = groups
        .iter()
        .map(|group| &group.id)
        .filter(|id| serving(Some(id)) == 0)
        .collect();
    if !unserved.is_empty() {
        let remedy = format!("{RUN_SETUP} with --group for each, or with --account");
        report
            .fail(
                CHECK,
                "no webhook tells of the syncs of these groups",
                remedy,
            )
            .subjects(unserved);
    }
    if ours.iter().any(|webhook| serving(webhook.group()) > 1) {
        report
            .note(CHECK, "several webhooks tell of the same syncs")
            .remedy(RUN_SETUP);
    }
}

/// Only a test shows whether both sides have the same secret. It names no connection, so it causes no run.
async fn check_delivery(id: &str, api: &WebhookApi<'_>, report: &mut DoctorReport) {
    let check = Check::Delivery;
    match api.test(id).await {
        Ok(test) if test.succeeded => {
            report.pass(check, format!("a signed test from {id} was accepted"))
        }
        Ok(test) => {
            let (cause, remedy) = test_failure(&test, id);
            report.fail(check, cause, remedy)
        }
        Err(error) if error.kind == ErrorKind::Forbidden => report.skip(check, error),
        Err(error) => report.error(check, &error, UNREACHABLE),
    };
}

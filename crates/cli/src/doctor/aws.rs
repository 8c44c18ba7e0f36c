//! The secrets, the ledger and the queue.

use std::collections::BTreeMap;

use fivetran_lineage_clients::aws::{CredentialStore, SigningKeys};
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_clients::snowflake::SignInMethod;
use fivetran_lineage_core::ConnectionState;
use fivetran_lineage_sync::ledger::Ledger;

use super::check::Check;
use super::report::DoctorReport;
use super::settings::{BadSettings, Needs};
use crate::Context;
use crate::output::text::counted;
use crate::queue_counts::{DEAD_LETTERS_REMEDY, IDLE_REMEDY, QueueCounts, UNREADABLE_REMEDY};

/// For which vendors there are credentials worth trying.
#[derive(Default)]
pub struct UsableCredentials {
    pub fivetran: bool,
    pub snowflake: bool,
}

pub async fn credentials(
    store: &CredentialStore,
    settings: &Settings,
    bad_settings: &BadSettings,
    report: &mut DoctorReport,
) -> UsableCredentials {
    let credentials = match store.get(None).await {
        Ok(credentials) => credentials,
        Err(error) => {
            report.error(
                Check::Credentials,
                &error,
                &access("CREDENTIALS_SECRET_ID", "secretsmanager:GetSecretValue"),
            );
            let snowflake = settings.sign_in_method == Some(SignInMethod::WorkloadIdentity);
            return UsableCredentials {
                snowflake,
                ..UsableCredentials::default()
            };
        }
    };
    let method = settings
        .sign_in_method
        .unwrap_or_else(|| SignInMethod::default_for(&credentials));
    let fivetran = credentials.require_fivetran().map(drop);
    let snowflake = if bad_settings.allow(Needs::Method) {
        method.check(&credentials)
    } else {
        Ok(())
    };
    for error in [&fivetran, &snowflake]
        .into_iter()
        .filter_map(|result| result.as_ref().err())
    {
        report.error(Check::Credentials, error, "store it with `setup secrets`");
    }
    if fivetran.is_ok() && snowflake.is_ok() {
        let place = settings
            .credentials_secret_id
            .as_deref()
            .unwrap_or("the environment");
        report.pass(
            Check::Credentials,
            format!("complete for sign-in by {}, in {place}", method.name()),
        );
    }
    UsableCredentials {
        fivetran: fivetran.is_ok(),
        snowflake: snowflake.is_ok(),
    }
}

pub async fn signing_secret(settings: &Settings, context: &Context, report: &mut DoctorReport) {
    let check = Check::SigningSecret;
    let Ok(keys) = SigningKeys::new(settings, &context.aws).await else {
        report
            .skip(
                check,
                "neither WEBHOOK_SECRET_ID nor FIVETRAN_WEBHOOK_SECRET is set",
            )
            .remedy("give --stack");
        return;
    };
    let place = settings
        .webhook_secret_id
        .as_deref()
        .unwrap_or("the environment");
    match keys.newest().await {
        Ok(_) => report.pass(check, format!("in {place}")),
        Err(error) => report.error(
            check,
            &error,
            &access("WEBHOOK_SECRET_ID", "secretsmanager:GetSecretValue"),
        ),
    };
}

pub struct OpenLedger {
    pub ledger: Ledger,
    pub states: BTreeMap<String, ConnectionState>,
}

/// Returns the ledger if it can be read, and serves this account.
pub async fn ledger(
    settings: &Settings,
    context: &Context,
    report: &mut DoctorReport,
) -> Option<OpenLedger> {
    let check = Check::Ledger;
    let table = settings.ledger_table.as_deref().unwrap_or_default();
    match open_ledger(settings, context).await {
        Ok(Some(open)) => {
            report.pass(
                check,
                format!("{table} knows {}", counted(open.states.len(), "connection")),
            );
            return Some(open);
        }
        Ok(None) => report.note(
            check,
            "LEDGER_TABLE is not set, so every sync sends every edge and none is removed",
        ),
        Err(error) if error.kind == ErrorKind::Config => {
            report.error(check, &error, "check LEDGER_TABLE")
        }
        Err(error) => report.fail(
            check,
            error,
            access("LEDGER_TABLE", "dynamodb:GetItem and dynamodb:Query"),
        ),
    };
    None
}

async fn open_ledger(settings: &Settings, context: &Context) -> Result<Option<OpenLedger>> {
    let Some(ledger) = Ledger::open(settings, &context.aws).await? else {
        return Ok(None);
    };
    ledger.check_account().await?;
    let states = ledger.states().await?;
    Ok(Some(OpenLedger { ledger, states }))
}

pub async fn queue(settings: &Settings, context: &Context, report: &mut DoctorReport) {
    let check = Check::Queue;
    let Some(url) = &settings.queue_url else {
        return;
    };
    match QueueCounts::read(&context.aws, url).await {
        Ok(counts) if counts.has_dead_letters() => report.fail(check, counts, DEAD_LETTERS_REMEDY),
        Ok(counts) if counts.looks_idle() => report
            .note(check, format!("{counts}, so nothing is taking them now"))
            .remedy(IDLE_REMEDY),
        Ok(counts) => report.pass(check, counts),
        // The stack's functions do not depend on the right to count messages.
        Err(error) => report.note(check, error).remedy(UNREADABLE_REMEDY),
    };
}

fn access(setting: &str, actions: &str) -> String {
    format!("check {setting} and AWS_REGION, and that your AWS credentials have {actions} on it")
}

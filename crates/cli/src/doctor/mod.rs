//! `doctor`: check each link between Fivetran and Snowflake. It writes no lineage, and changes nothing.
//!
//! A check returns what later ones need only if they can use it. The report explains those that never ran.

mod alarms;
mod aws;
mod check;
mod fivetran;
mod future_grants;
mod loaded;
mod names;
mod reader;
mod report;
mod role;
mod runs;
mod settings;
mod snowflake;
mod tables;
mod webhook;

use check::Check;
use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::aws::CredentialStore;
use fivetran_lineage_clients::error;
use fivetran_lineage_clients::fivetran::Fivetran;
use fivetran_lineage_clients::http::Http;
use loaded::Loaded;
use report::DoctorReport;
use settings::Needs;

use super::output::Format;
use super::webhook_address::Address;
use super::{CliError, Context, Result, Verdict};
use fivetran_lineage_clients::fivetran::webhooks::WebhookApi;

/// Check each link from Fivetran to Snowflake, and name the remedy for any that is broken
///
/// It writes no lineage and changes nothing. A bad setting is a finding here, with exit code 1.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    address: Address,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let mut report = DoctorReport::default();
    if let Err(error) = examine(&arguments, context, &mut report).await {
        report.error(Check::Settings, &error, "correct the setting");
    }
    conclude(report, arguments.format)
}

/// Reports a stack or an env file that cannot be read.
pub fn without_settings(arguments: &Arguments, error: CliError) -> Result<Verdict> {
    let (CliError::Misuse(cause) | CliError::Failure(cause)) = error;
    let (finding, remedy) = cause
        .rsplit_once("; ")
        .unwrap_or((&cause, "correct it, and run this again"));
    let mut report = DoctorReport::default();
    report.fail(Check::Settings, finding, remedy);
    conclude(report, arguments.format)
}

fn conclude(report: DoctorReport, format: Format) -> Result<Verdict> {
    let report = report.complete();
    format.print(&report, DoctorReport::as_text)?;
    Ok(Verdict::findings_if(report.has_failures()))
}

async fn examine(
    arguments: &Arguments,
    context: &Context,
    report: &mut DoctorReport,
) -> error::Result<()> {
    let (mut settings, bad_settings) = settings::check(context, report);
    let store = CredentialStore::new(&settings, &context.aws).await;
    let credentials = aws::credentials(&store, &settings, &bad_settings, report).await;
    aws::signing_secret(&settings, context, report).await;
    aws::queue(&settings, context, report).await;
    alarms::check(context, report).await;
    let mut ledger = None;
    if bad_settings.allow(Needs::Account) {
        ledger = aws::ledger(&settings, context, report).await;
    }
    if let Some(open) = &ledger
        && let Err(error) = open.ledger.apply_rules(&mut settings).await
    {
        report.error(Check::Ledger, &error, "check LINEAGE_RULES");
    }
    let mut catalog = None;
    if bad_settings.allow(Needs::Snowflake) {
        match Catalog::new(settings.clone(), &context.aws).await {
            Ok(built) => catalog = Some(built),
            Err(error) => _ = report.error(Check::Settings, &error, "correct the setting"),
        }
    }

    let fivetran = Fivetran::new(&settings, Http::new(settings.retry_policy)?, store);
    let mut loaded = Loaded::default();
    if credentials.fivetran
        && bad_settings.allow(Needs::Fivetran)
        && let Some(connections) = fivetran::key(&fivetran, context, report).await
    {
        let mut groups = Vec::new();
        if let Some(catalog) = catalog
            .as_ref()
            .filter(|_| bad_settings.allow(Needs::Selection))
        {
            groups = fivetran::destinations(connections, catalog, context, report).await;
            loaded = Loaded::read(&groups, catalog, context, report).await;
            names::check_sources(&loaded, &settings, report);
        }
        if let Some(open) = &ledger {
            runs::check(&groups, &open.states, &settings, report);
        }
        let api = WebhookApi {
            fivetran: &fivetran,
            deadline: context.deadline(),
        };
        webhook::check(arguments.address.url(context), &groups, &api, report).await;
    }

    if let Some(catalog) = catalog.as_ref().filter(|_| credentials.snowflake)
        && let Some(role) = snowflake::sign_in(catalog, context, report).await
    {
        let role = role::check(role, &settings, catalog, context, report).await;
        if role.is_reader() {
            reader::check(catalog, context, report).await;
        }
        let ledger = ledger.as_ref().map(|open| &open.ledger);
        let schemas = tables::check(&loaded, ledger, &role, catalog, context, report).await;
        future_grants::check(&schemas, &role, catalog, context, report).await;
        if let Some(edge) = loaded.any_edge() {
            snowflake::read_back(edge, catalog, context, report).await;
        }
    }
    Ok(())
}

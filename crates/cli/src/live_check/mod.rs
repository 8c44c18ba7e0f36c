//! `live-check`: asks a real Snowflake account what no public source settles, on scratch objects of its own.

mod cap;
mod clean_up;
mod edges;
mod findings;
mod history;
mod questions;
mod reading;
mod requests;
mod rights;
mod sandbox;
mod scratch;
mod visibility;

use std::time::Duration;

use findings::Findings;
use fivetran_lineage_clients::config::values;
use fivetran_lineage_clients::error::{self, ErrorKind};
use fivetran_lineage_clients::snowflake::SignInMethod;
use sandbox::Sandbox;
use scratch::Scratch;
use tracing::Level;

use super::output::{self, Format};
use super::{Context, Result, Verdict};

/// Find out how this Snowflake account treats external lineage, on scratch objects that are then removed
///
/// Creates a database, two roles and a user, all named FIVETRAN_LINEAGE_CHECK_<ID>, and some twenty edges from the
/// namespace live-check://<id>. The user's default role needs INGEST LINEAGE, DELETE LINEAGE, VIEW LINEAGE and CREATE
/// DATABASE on the account, and a warehouse. The questions about privileges also need CREATE ROLE, CREATE USER and
/// MANAGE GRANTS, and those about the history need the views of `setup snowflake --reader`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Also fill the account's edge cap for some minutes, in which no other producer can add an edge
    #[arg(long)]
    fill_cap: bool,
    /// How long a change may take to show
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = values::duration)]
    wait: Duration,
    /// Only remove what the run with this id left; repeat its --fill-cap
    #[arg(long, value_name = "ID", value_parser = scratch::parse_id)]
    clean_up: Option<u64>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub async fn run(
    Arguments {
        fill_cap,
        wait,
        clean_up,
        format,
    }: Arguments,
    context: &Context,
) -> Result<Verdict> {
    let catalog = context.catalog_as_given().await?;
    context.catch_interrupts();
    let scratch = Scratch::new(
        &catalog.snowflake,
        clean_up.unwrap_or_else(|| fastrand::u64(..)),
    )
    .await?;
    let again = format!(
        "live-check --clean-up {}{}",
        scratch.id(),
        if fill_cap { " --fill-cap" } else { "" }
    );
    let sandbox = Sandbox::new(&catalog.snowflake, context, scratch, wait);
    let mut findings = Findings::default();
    let outcome = if clean_up.is_some() {
        sandbox.assume_everything_exists(fill_cap);
        Ok(())
    } else {
        say(&format!(
            "making {}; if this run is killed, `{again}` removes it",
            sandbox.scratch.name
        ));
        let by_identity = catalog.settings.sign_in_method == Some(SignInMethod::WorkloadIdentity);
        ask(&sandbox, &mut findings, by_identity, fill_cap).await
    };
    let left = clean_up::remove_all(&sandbox).await;
    if clean_up.is_none() {
        if outcome.is_ok() && !context.is_interrupted() {
            history::ask(context, &mut findings).await?;
        }
        format.print(&findings.all(), |all| findings::as_text(all))?;
    }
    let mut failures = Vec::from_iter(outcome.err().map(|error| error.to_string()));
    if !left.is_empty() {
        failures.push(format!("some of it is left; `{again}` tries again:"));
        failures.extend(left);
    }
    for failure in &failures {
        output::log_to_stderr(Level::ERROR, failure);
    }
    Ok(Verdict::findings_if(!failures.is_empty()))
}

async fn ask(
    sandbox: &Sandbox<'_>,
    findings: &mut Findings,
    by_identity: bool,
    fill_cap: bool,
) -> error::Result<()> {
    findings.leave_open(
        &[&questions::WORKLOAD_IDENTITY],
        "run it with SNOWFLAKE_AUTH=workload-identity",
    );
    if !fill_cap {
        findings.leave_open(
            &questions::OF_THE_CAP,
            "only a full account shows it, which takes --fill-cap",
        );
    }
    sandbox.create_database().await?;
    let admitted = sandbox.check_can_delete().await;
    // The same token has just been good for SQL.
    match &admitted {
        Ok(()) if by_identity => findings.answer(&questions::WORKLOAD_IDENTITY, true),
        Err(error) if by_identity && error.kind == ErrorKind::Unauthorized => {
            findings.answer(&questions::WORKLOAD_IDENTITY, false);
        }
        _ => {}
    }
    admitted?;
    edges::ask(sandbox, findings).await?;
    rights::ask(sandbox, findings).await?;
    if fill_cap {
        cap::ask(sandbox, findings).await?;
    }
    Ok(())
}

fn say(progress: &str) {
    output::log_to_stderr(Level::INFO, progress);
}

//! `live-check`: asks a real Snowflake account what no public source settles, on scratch objects of its own.

mod cap;
mod clean_up;
mod edges;
mod findings;
mod lab;
mod questions;
mod rights;
mod scratch;
mod sight;

use std::time::Duration;

use tracing::Level;

use super::output::{self, Format};
use super::{Context, Result, Stop, Verdict};
use crate::config::values;
use crate::snowflake::SignInMethod;
use findings::Findings;
use lab::Lab;
use scratch::Scratch;

/// Find out how this Snowflake account treats external lineage, on scratch objects that are then removed
///
/// Creates a database, two roles and a user, all named FIVETRAN_LINEAGE_CHECK_<ID>, and some twenty edges from the
/// namespace live-check://<id>. The user's default role needs INGEST LINEAGE, DELETE LINEAGE, VIEW LINEAGE and CREATE
/// DATABASE on the account, and a warehouse. The questions about privileges also need CREATE ROLE, CREATE USER and
/// MANAGE GRANTS.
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
    Arguments { fill_cap, wait, clean_up, format }: Arguments,
    context: &Context,
) -> Result<Verdict> {
    let publisher = context.publisher().await?;
    context.catch_interrupts();
    let scratch = Scratch::new(&publisher.snowflake, clean_up.unwrap_or_else(|| fastrand::u64(..))).await?;
    let again =
        format!("live-check --clean-up {}{}", scratch.id(), if fill_cap { " --fill-cap" } else { "" });
    let lab = Lab::new(&publisher.snowflake, context, scratch, wait);
    let mut findings = Findings::default();
    let outcome = if clean_up.is_some() {
        lab.assume_everything_exists(fill_cap);
        Ok(())
    } else {
        say(&format!("making {}; if this run is killed, `{again}` removes it", lab.scratch.name));
        let by_identity = publisher.settings.sign_in_method == Some(SignInMethod::WorkloadIdentity);
        ask(&lab, &mut findings, by_identity, fill_cap).await
    };
    let left = clean_up::remove_all(&lab).await;
    if clean_up.is_none() {
        format.print(&findings.all(), |all| findings::as_text(all))?;
    }
    let mut failures = Vec::from_iter(outcome.err().map(|fault| fault.to_string()));
    if !left.is_empty() {
        failures.push(format!("some of it is left; `{again}` tries again:\n{}", left.join("\n")));
    }
    if failures.is_empty() { Ok(Verdict::Clean) } else { Err(Stop::Failure(failures.join("\n"))) }
}

async fn ask(
    lab: &Lab<'_>,
    findings: &mut Findings,
    by_identity: bool,
    fill_cap: bool,
) -> crate::fault::Result<()> {
    findings.leave_open(&[&questions::WORKLOAD_IDENTITY], "run it with SNOWFLAKE_AUTH=workload-identity");
    if !fill_cap {
        findings.leave_open(&questions::OF_THE_CAP, "only a full account shows it, which takes --fill-cap");
    }
    lab.create_database().await?;
    let admitted = lab.check_can_delete().await;
    // The same token has just been good for SQL.
    match &admitted {
        Ok(()) if by_identity => findings.answer(&questions::WORKLOAD_IDENTITY, true),
        Err(fault) if by_identity && fault.kind == crate::fault::Kind::Unauthorized => {
            findings.answer(&questions::WORKLOAD_IDENTITY, false);
        }
        _ => {}
    }
    admitted?;
    edges::ask(lab, findings).await?;
    rights::ask(lab, findings).await?;
    if fill_cap {
        cap::ask(lab, findings).await?;
    }
    Ok(())
}

fn say(progress: &str) {
    output::complain(Level::INFO, progress);
}

//! `setup`: the three steps between a deployed stack and its first edge. Each can be run again at any time.

mod rules;
mod secrets;
mod snowflake;
mod webhook;

use super::{Context, Result, Verdict};

/// Prepare Snowflake, the credentials and Fivetran's webhook
#[derive(clap::Subcommand)]
pub enum Step {
    Secrets(secrets::Arguments),
    Snowflake(snowflake::Arguments),
    Webhook(webhook::Arguments),
    Rules(rules::Arguments),
}

pub async fn run(step: Step, context: &Context) -> Result<Verdict> {
    match step {
        Step::Secrets(arguments) => secrets::run(arguments, context).await,
        Step::Snowflake(arguments) => snowflake::run(arguments, context).await,
        Step::Webhook(arguments) => webhook::run(arguments, context).await,
        Step::Rules(arguments) => rules::run(arguments, context),
    }
}

//! `streams`: Snowflake streams on the tables that Fivetran loads.
//!
//! Streams are in Snowflake's own lineage already, so nothing is published for them.

mod check;
mod health;
mod listing;
mod script;
mod sql;
mod sync_mode;
mod unlisted;

use super::{Context, Result, Verdict};

/// Check the streams on Fivetran's tables, or write the SQL for one
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Check(check::Arguments),
    Sql(sql::Arguments),
}

pub async fn run(Arguments { command }: Arguments, context: &Context) -> Result<Verdict> {
    let catalog = context.catalog().await?.unfiltered();
    match command {
        Command::Check(arguments) => check::run(arguments, &catalog, context).await,
        Command::Sql(arguments) => sql::run(arguments, &catalog, context).await,
    }
}

//! A flag for each setting, made from the one list of their names.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use fivetran_lineage_clients::aws::Credentials;
use fivetran_lineage_clients::config::NAMES;

/// The settings that were given as flags.
pub struct Flags(pub Vec<(&'static str, String)>);

pub fn long(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}

/// Secrets get no flag: arguments show in process lists and in a shell's history.
fn flagged() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    let is_secret = |name: &str| {
        name == "FIVETRAN_WEBHOOK_SECRET"
            || (Credentials::KEYS.contains(&name) && name != "SNOWFLAKE_USER")
    };
    let is_lambdas =
        |name: &str| name.starts_with("AWS_LAMBDA_") || matches!(name, "_HANDLER" | "RUST_LOG");
    NAMES
        .iter()
        .filter(move |(name, _)| !is_secret(name) && !is_lambdas(name))
}

pub fn all() -> impl Iterator<Item = Arg> {
    // The numbers put these behind `--stack` and `--env-file`.
    flagged().zip(100..).map(|((name, meaning), order)| {
        Arg::new(name)
            .long(long(name))
            .value_name("VALUE")
            .help(format!("{meaning} [env: {name}]"))
            .display_order(order)
            .global(true)
            .hide_short_help(true)
    })
}

impl Args for Flags {
    fn augment_args(command: Command) -> Command {
        command.args(all())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(
            flagged()
                .filter_map(|(name, _)| Some((*name, matches.get_one::<String>(name)?.clone())))
                .collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

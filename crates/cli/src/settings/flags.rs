//! A flag for each setting.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

/// Secrets get no flag: arguments show in process lists and in a shell's history.
const FLAGS: &[(&str, &str)] = &[
    ("SNOWFLAKE_ACCOUNT", "The Snowflake account, as ORG-ACCOUNT"),
    (
        "WEBHOOK_SECRET_ID",
        "The Secrets Manager secret with the webhook's signing key",
    ),
    (
        "CREDENTIALS_SECRET_ID",
        "The Secrets Manager secret with the credentials for Fivetran and Snowflake",
    ),
    (
        "SNOWFLAKE_USER",
        "The login name for key-pair sign-in, when no secret is named",
    ),
    ("SNOWFLAKE_AUTH", "token, key-pair or workload-identity"),
    ("SNOWFLAKE_WAREHOUSE", "The warehouse for the command's SQL"),
    (
        "CONNECTOR_ID",
        "Only these connections, by id, separated by commas",
    ),
    (
        "SOURCE_DB_HOST",
        "The source's namespace, for exactly one CONNECTOR_ID",
    ),
    (
        "SOURCE_DB_NAME",
        "The source's database, for exactly one CONNECTOR_ID",
    ),
    (
        "SNOWFLAKE_DATABASE",
        "The target's database, for exactly one CONNECTOR_ID",
    ),
    (
        "LINEAGE_RULES",
        "Filters and overrides: TOML text, or a path to it",
    ),
    ("QUEUE_URL", "The SQS FIFO queue"),
    ("LEDGER_TABLE", "The DynamoDB table of the ledger"),
    ("CONCURRENCY", "Most Snowflake requests in flight"),
    (
        "REFRESH_AFTER",
        "Send an unchanged edge again after this long",
    ),
    ("PRUNE", "Remove edges that no longer hold: true or false"),
    ("COLUMN_LINEAGE", "Send column lineage: true or false"),
    ("EDGE_BUDGET", "Most edges of the whole deployment"),
    ("COLUMN_EDGE_BUDGET", "Most column edges among them"),
    ("FIVETRAN_API_URL", "Another base URL for Fivetran"),
    ("SNOWFLAKE_URL", "Another base URL for Snowflake"),
];

/// The settings that were given as flags.
pub struct Flags(pub Vec<(&'static str, String)>);

pub fn long(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}

pub fn all() -> impl Iterator<Item = Arg> {
    // The numbers put these behind `--stack` and `--env-file`.
    FLAGS.iter().zip(100..).map(|((name, meaning), order)| {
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
            FLAGS
                .iter()
                .filter_map(|(name, _)| Some((*name, matches.get_one::<String>(name)?.clone())))
                .collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

#[cfg(test)]
mod tests {
    use fivetran_lineage_clients::config::NAMES;

    use super::*;

    #[test]
    fn every_setting_has_a_flag_unless_it_is_secret_or_the_runtimes() {
        let has_flag = |name: &&str| FLAGS.iter().any(|(flag, _)| flag == name);
        let (flagged, others): (Vec<&str>, Vec<&str>) = NAMES.iter().copied().partition(has_flag);
        assert_eq!(flagged.len(), FLAGS.len());
        assert_eq!(
            others,
            [
                "FIVETRAN_WEBHOOK_SECRET",
                "FIVETRAN_API_KEY",
                "FIVETRAN_API_SECRET",
                "SNOWFLAKE_TOKEN",
                "SNOWFLAKE_PRIVATE_KEY",
                "SNOWFLAKE_PRIVATE_KEY_PASSPHRASE",
                "RUST_LOG",
                "AWS_LAMBDA_LOG_LEVEL",
                "AWS_LAMBDA_RUNTIME_API",
                "AWS_LAMBDA_FUNCTION_NAME",
                "_HANDLER",
            ]
        );
    }
}

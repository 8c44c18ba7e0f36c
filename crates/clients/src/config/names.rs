//! Every variable that is read, and the values that were given for them.

use std::collections::BTreeMap;

use super::values::RulesSource;

/// Each variable's name, with what it means.
pub const NAMES: &[(&str, &str)] = &[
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
        "FIVETRAN_WEBHOOK_SECRET",
        "The webhook's signing key, when no secret is named",
    ),
    (
        "FIVETRAN_API_KEY",
        "Fivetran's API key, when no secret is named",
    ),
    (
        "FIVETRAN_API_SECRET",
        "Fivetran's API secret, when no secret is named",
    ),
    (
        "SNOWFLAKE_TOKEN",
        "A programmatic access token, when no secret is named",
    ),
    (
        "SNOWFLAKE_USER",
        "The login name for key-pair sign-in, when no secret is named",
    ),
    (
        "SNOWFLAKE_PRIVATE_KEY",
        "The PKCS#8 key for key-pair sign-in, when no secret is named",
    ),
    (
        "SNOWFLAKE_PRIVATE_KEY_PASSPHRASE",
        "The passphrase of an encrypted key, when no secret is named",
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
    (
        "RUST_LOG",
        "The log level: error, warn, info, debug or trace",
    ),
    (
        "AWS_LAMBDA_LOG_LEVEL",
        "The log level as Lambda sets it, unless RUST_LOG is set",
    ),
    (
        "AWS_LAMBDA_RUNTIME_API",
        "Set by Lambda: where invocations come from",
    ),
    (
        "AWS_LAMBDA_FUNCTION_NAME",
        "Set by Lambda: the one dimension of the metrics",
    ),
    (
        "_HANDLER",
        "Set by Lambda: worker, or anything else for the webhook",
    ),
];

/// The values that were given, trimmed and never empty. It has no `Debug`, since some are secret.
#[derive(Clone, Default)]
pub struct Variables {
    values: BTreeMap<&'static str, String>,
    /// It is set with `LINEAGE_RULES`, and then replaced where a path is not on this machine.
    pub rules: Option<RulesSource>,
}

impl Variables {
    pub fn from_environment() -> Self {
        let mut variables = Self::default();
        for (name, _) in NAMES {
            if let Some(value) = std::env::var_os(name) {
                variables.set(name, &value.to_string_lossy());
            }
        }
        variables
    }

    /// An empty value unsets the variable; an unknown name is ignored.
    pub fn set(&mut self, name: &str, value: &str) {
        let Some((name, _)) = NAMES.iter().find(|(known, _)| *known == name) else {
            return;
        };
        match value.trim() {
            "" => self.values.remove(name),
            value => self.values.insert(name, value.to_owned()),
        };
        if *name == "LINEAGE_RULES" {
            self.rules = self.get(name).map(RulesSource::typed);
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        debug_assert!(
            NAMES.iter().any(|(known, _)| *known == name),
            "{name} is missing from NAMES"
        );
        self.values.get(name).map(String::as_str)
    }
}

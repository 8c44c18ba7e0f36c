//! Every variable that is read, and the values that were given for them.

use std::collections::BTreeMap;

use super::values::RulesSource;

/// Lambda sets the last four.
pub const NAMES: &[&str] = &[
    "SNOWFLAKE_ACCOUNT",
    "WEBHOOK_SECRET_ID",
    "CREDENTIALS_SECRET_ID",
    "FIVETRAN_WEBHOOK_SECRET",
    "FIVETRAN_API_KEY",
    "FIVETRAN_API_SECRET",
    "SNOWFLAKE_TOKEN",
    "SNOWFLAKE_USER",
    "SNOWFLAKE_PRIVATE_KEY",
    "SNOWFLAKE_PRIVATE_KEY_PASSPHRASE",
    "SNOWFLAKE_AUTH",
    "SNOWFLAKE_WAREHOUSE",
    "CONNECTOR_ID",
    "SOURCE_DB_HOST",
    "SOURCE_DB_NAME",
    "SNOWFLAKE_DATABASE",
    "LINEAGE_RULES",
    "QUEUE_URL",
    "LEDGER_TABLE",
    "CONCURRENCY",
    "REFRESH_AFTER",
    "PRUNE",
    "COLUMN_LINEAGE",
    "EDGE_BUDGET",
    "COLUMN_EDGE_BUDGET",
    "FIVETRAN_API_URL",
    "SNOWFLAKE_URL",
    "RUST_LOG",
    "AWS_LAMBDA_LOG_LEVEL",
    "AWS_LAMBDA_RUNTIME_API",
    "AWS_LAMBDA_FUNCTION_NAME",
    "_HANDLER",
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
        for name in NAMES {
            if let Some(value) = std::env::var_os(name) {
                variables.set(name, &value.to_string_lossy());
            }
        }
        variables
    }

    /// An empty value unsets the variable; an unknown name is ignored.
    pub fn set(&mut self, name: &str, value: &str) {
        let Some(name) = NAMES.iter().find(|known| **known == name) else {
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
        debug_assert!(NAMES.contains(&name), "{name} is missing from NAMES");
        self.values.get(name).map(String::as_str)
    }
}

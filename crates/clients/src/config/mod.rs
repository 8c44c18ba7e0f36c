//! Settings, read and checked once at the start.

mod names;
#[cfg(test)]
mod tests;
pub mod values;

use std::fmt;
use std::time::Duration;

use fivetran_lineage_core::plan::Policy;
use fivetran_lineage_core::{Account, Mapping, Rules, identifier};
pub use names::{NAMES, Variables};
use secrecy::SecretString;
use url::Url;
use values::RulesSource;

use crate::aws::Credentials;
use crate::error::{ErrorKind, Result};
use crate::http::RetryPolicy;
use crate::snowflake::SignInMethod;

const FIVETRAN_URL: &str = "https://api.fivetran.com";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Every value that was given is valid. What a handler cannot do without is demanded when its clients are built.
#[derive(Clone, Debug)]
pub struct Settings {
    account: Option<Account>,
    pub webhook_secret_id: Option<String>,
    pub webhook_secret: Option<SecretString>,
    pub credentials_secret_id: Option<String>,
    pub credentials: Credentials,
    pub sign_in_method: Option<SignInMethod>,
    pub warehouse: Option<String>,
    /// Empty if all connections are served.
    pub connection_ids: Vec<String>,
    source_namespace: Option<String>,
    source_database: Option<String>,
    /// The name is as Snowflake stores it.
    pub target_database: Option<String>,
    pub rules: Rules,
    pub queue_url: Option<String>,
    pub ledger_table: Option<String>,
    pub concurrency: usize,
    pub policy: Policy,
    pub(crate) column_lineage: bool,
    pub fivetran_url: Url,
    pub snowflake_url: Option<Url>,
    pub retry_policy: RetryPolicy,
}

impl Settings {
    pub fn read(variables: &Variables) -> std::result::Result<Self, SettingError> {
        let text = |name| variables.get(name).map(str::to_owned);
        let settings = Self {
            account: parsed(variables, "SNOWFLAKE_ACCOUNT", values::account)?,
            webhook_secret_id: text("WEBHOOK_SECRET_ID"),
            webhook_secret: text("FIVETRAN_WEBHOOK_SECRET").map(Into::into),
            credentials_secret_id: text("CREDENTIALS_SECRET_ID"),
            credentials: Credentials::new(
                "the environment; set it, or CREDENTIALS_SECRET_ID".into(),
                |key| variables.get(key),
            ),
            sign_in_method: parsed(variables, "SNOWFLAKE_AUTH", values::sign_in_method)?,
            warehouse: parsed(variables, "SNOWFLAKE_WAREHOUSE", identifier::single)?,
            connection_ids: parsed(variables, "CONNECTOR_ID", values::ids)?.unwrap_or_default(),
            source_namespace: text("SOURCE_DB_HOST"),
            source_database: text("SOURCE_DB_NAME"),
            target_database: parsed(variables, "SNOWFLAKE_DATABASE", identifier::single)?,
            rules: rules(variables)?,
            queue_url: parsed(variables, "QUEUE_URL", values::queue_url)?,
            ledger_table: parsed(variables, "LEDGER_TABLE", values::table)?,
            concurrency: parsed(variables, "CONCURRENCY", values::concurrency)?.unwrap_or(16),
            policy: Policy {
                refresh_after: parsed(variables, "REFRESH_AFTER", values::duration)?.unwrap_or(DAY),
                prune: parsed(variables, "PRUNE", values::switch)?.unwrap_or(true),
                edge_budget: parsed(variables, "EDGE_BUDGET", values::count)?.unwrap_or(18_000),
                column_budget: parsed(variables, "COLUMN_EDGE_BUDGET", values::count)?
                    .unwrap_or(10_000),
                force: false,
                confirm_removals: false,
                forget_unconfirmed: false,
            },
            column_lineage: parsed(variables, "COLUMN_LINEAGE", values::switch)?.unwrap_or(false),
            fivetran_url: parsed(variables, "FIVETRAN_API_URL", values::base_url)?
                .unwrap_or_else(|| FIVETRAN_URL.parse().expect("it is a URL")),
            snowflake_url: parsed(variables, "SNOWFLAKE_URL", values::base_url)?,
            retry_policy: RetryPolicy::default(),
        };
        for (name, rule) in [
            ("SOURCE_DB_HOST", "`namespace` under [connections.ID]"),
            ("SOURCE_DB_NAME", "`database` under [connections.ID]"),
            ("SNOWFLAKE_DATABASE", "`database` under [groups.ID]"),
        ] {
            let remedy = format!(
                "it describes one connection, so CONNECTOR_ID must name exactly one; for several, set {rule} in LINEAGE_RULES"
            );
            if let Some(value) = variables.get(name)
                && settings.sole_connection().is_none()
            {
                return Err(SettingError::new(name, value, remedy));
            }
        }
        Ok(settings)
    }

    pub fn account(&self) -> Result<&Account> {
        self.account.as_ref().ok_or_else(|| {
            ErrorKind::Config.error("SNOWFLAKE_ACCOUNT is not set; give it as ORG-ACCOUNT")
        })
    }

    /// Credentials in the environment cannot appear later, so a function without them need not start.
    pub fn check_credentials(&self) -> Result<()> {
        if self.credentials_secret_id.is_some() {
            return Ok(());
        }
        self.credentials.require_fivetran()?;
        let default = SignInMethod::default_for(&self.credentials);
        self.sign_in_method
            .unwrap_or(default)
            .check(&self.credentials)
    }

    pub fn sole_connection(&self) -> Option<&str> {
        if let [id] = self.connection_ids.as_slice() {
            Some(id)
        } else {
            None
        }
    }

    /// Whether `CONNECTOR_ID` allows it. Unlike an exclusion by the rules, this never removes an edge.
    pub fn serves(&self, connection: &str) -> bool {
        self.connection_ids.is_empty() || self.connection_ids.iter().any(|id| id == connection)
    }

    /// Whether both `CONNECTOR_ID` and the rules allow it. What is not known of it rules nothing out.
    pub fn admits(&self, connection: &str, name: Option<&str>, group: Option<&str>) -> bool {
        self.serves(connection) && self.rules.admits_connection(connection, name, group)
    }

    pub fn mapping(&self) -> Result<Mapping<'_>> {
        Ok(Mapping {
            account: self.account()?,
            own_locator: None,
            rules: &self.rules,
            source_namespace: self.source_namespace.as_deref(),
            source_database: self.source_database.as_deref(),
            target_database: self.target_database.as_deref(),
            column_lineage: self.column_lineage,
        })
    }
}

/// A setting's value is not accepted.
#[derive(Debug)]
pub struct SettingError {
    pub name: &'static str,
    /// The value is left out where it may hold a secret.
    value: Option<String>,
    remedy: String,
}

impl SettingError {
    fn new(name: &'static str, value: &str, remedy: String) -> Self {
        // A URL may hold a password.
        let is_shown = !value.contains(['@', '=']);
        Self {
            name,
            value: is_shown.then(|| value.to_owned()),
            remedy,
        }
    }
}

impl fmt::Display for SettingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "{} is {value:?}: {}", self.name, self.remedy),
            None => write!(f, "{}: {}", self.name, self.remedy),
        }
    }
}

impl std::error::Error for SettingError {}

fn rules(variables: &Variables) -> std::result::Result<Rules, SettingError> {
    let Some(source) = &variables.rules else {
        return Ok(Rules::default());
    };
    let rules = source.read().and_then(|text| Rules::parse(&text));
    rules.map_err(|remedy| SettingError {
        name: "LINEAGE_RULES",
        // The text may be a secret that was given by mistake, and the error names the line.
        value: match source {
            RulesSource::File(path) => Some(path.clone()),
            RulesSource::Text(_) => None,
        },
        remedy,
    })
}

fn parsed<T, E: Into<String>>(
    variables: &Variables,
    name: &'static str,
    parse: impl Fn(&str) -> std::result::Result<T, E>,
) -> std::result::Result<Option<T>, SettingError> {
    let Some(value) = variables.get(name) else {
        return Ok(None);
    };
    let refusal = |remedy: E| SettingError::new(name, value, remedy.into());
    parse(value).map(Some).map_err(refusal)
}

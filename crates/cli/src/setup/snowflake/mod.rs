//! `setup snowflake`: print the SQL for an administrator to run.

mod databases;
mod reader;
mod script;
mod sign_in;

use databases::Databases;
use fivetran_lineage_clients::aws::{CredentialStore, Credentials};
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::snowflake::SignInMethod;
use fivetran_lineage_core::identifier;
use script::{Privilege, Purpose, REFERENCES_UNCONFIRMED, Script};
use secrecy::ExposeSecret;
use serde::Serialize;
use sign_in::{SignInFlags, UserSignIn};
use tracing::Level;

use crate::output::{self, Format};
use crate::snowflake_names::{PUBLISHER, stored_name};
use crate::{CliError, Context, Result, Verdict};

/// The name of the read-only role and of its user, unless `--role` gives another.
const READER: &str = "FIVETRAN_LINEAGE_READER";

/// Print the SQL for a role, a service user, and grants on the databases that Fivetran loads
///
/// It runs none of it, and needs only Fivetran's credentials. The user is --snowflake-user, else the stored one, else
/// FIVETRAN_LINEAGE.
#[derive(clap::Args)]
pub struct Arguments {
    /// The role to create [default: FIVETRAN_LINEAGE, or with --reader FIVETRAN_LINEAGE_READER]
    #[arg(long, value_name = "NAME", value_parser = stored_name)]
    role: Option<String>,
    /// The privilege on tables. references reads no data, but is unconfirmed for sending lineage [default: select, or
    /// with --reader references]
    #[arg(long, value_enum)]
    privilege: Option<Privilege>,
    /// Print a read-only role for people and CI, with views of who reads what, a warehouse, and a user of the role's name
    #[arg(long)]
    reader: bool,
    /// With --reader: a downstream database whose tables, views and streams the role sees too; may be repeated
    #[arg(long = "database", value_name = "NAME", requires = "reader", value_parser = stored_name)]
    databases: Vec<String>,
    #[command(flatten)]
    sign_in: SignInFlags,
    /// A schema that has future grants of its own, and so ignores the database's; may be repeated
    #[arg(long = "schema", value_name = "DB.SCHEMA", value_parser = schema_name)]
    schemas: Vec<[String; 2]>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct ScriptReport {
    #[serde(flatten)]
    script: Script,
    method: &'static str,
    sql: String,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let catalog = context.catalog().await?;
    let settings = &catalog.settings;
    let stored = CredentialStore::new(settings, &context.aws)
        .await
        .get(None)
        .await?;
    let mut script = if arguments.reader {
        arguments.reader_script(settings, &stored)?
    } else {
        arguments.publisher_script(settings, &stored, context)?
    };

    let mut databases = Databases::find(&catalog, context).await?;
    for name in &arguments.databases {
        databases.add(name).assumed = false;
    }
    let gaps = std::mem::take(&mut databases.gaps);
    script.databases = databases.into_sorted();
    for database in script.databases.iter().filter(|it| it.assumed) {
        let advice = format!(
            "the grants on {} are comments, since it may be another account's; the script says how to tell",
            database.name
        );
        output::log_to_stderr(Level::WARN, &advice);
    }
    if script.is_unconfirmed() {
        output::log_to_stderr(Level::WARN, REFERENCES_UNCONFIRMED);
    }

    let report = ScriptReport {
        sql: script.sql(),
        method: script.sign_in.method().name(),
        script,
    };
    arguments
        .format
        .print(&report, |report| report.sql.clone())?;
    for gap in &gaps {
        output::log_to_stderr(Level::ERROR, gap);
    }
    Ok(Verdict::findings_if(!gaps.is_empty()))
}

impl Arguments {
    fn publisher_script(
        &self,
        settings: &Settings,
        stored: &Credentials,
        context: &Context,
    ) -> Result<Script> {
        let function_role = context
            .stack
            .as_ref()
            .and_then(|stack| stack.output("PublisherRoleArn"));
        let sign_in = match self.sign_in.parse(function_role)? {
            Some(sign_in) => {
                warn_unless_in_use(sign_in.method(), settings);
                sign_in
            }
            None => UserSignIn::without_flags(
                settings
                    .sign_in_method
                    .unwrap_or_else(|| SignInMethod::default_for(stored)),
            ),
        };
        Ok(Script {
            account: settings.account()?.to_string(),
            user: user_name(chosen_user(settings, stored, context))?,
            role: self.role.as_deref().unwrap_or(PUBLISHER).into(),
            privilege: self.privilege.unwrap_or(Privilege::Select),
            purpose: Purpose::Publisher,
            sign_in,
            databases: Vec::new(),
            schemas: self.schemas.clone(),
        })
    }

    /// `SNOWFLAKE_USER` is not used: it usually names the function's user, which would stop publishing with this role.
    fn reader_script(&self, settings: &Settings, stored: &Credentials) -> Result<Script> {
        let name = self.role.as_deref().unwrap_or(READER);
        if name == PUBLISHER || name == user_name(stored_user(settings, stored))? {
            return Err(CliError::Misuse(format!(
                "{name} publishes lineage; give the reader another --role"
            )));
        }
        Ok(Script {
            account: settings.account()?.to_string(),
            user: name.into(),
            role: name.into(),
            privilege: self.privilege.unwrap_or(Privilege::References),
            purpose: Purpose::Reader {
                warehouse: settings.warehouse.clone(),
            },
            sign_in: self.sign_in.parse(None)?.unwrap_or(UserSignIn::Token),
            databases: Vec::new(),
            schemas: self.schemas.clone(),
        })
    }
}

/// It only warns, because the user is prepared before the stack is switched over.
fn warn_unless_in_use(method: SignInMethod, settings: &Settings) {
    if method != settings.sign_in_method.unwrap_or(SignInMethod::KeyPair) {
        let advice = format!(
            "this takes effect once SNOWFLAKE_AUTH (SnowflakeAuth) is {}",
            method.name()
        );
        output::log_to_stderr(Level::WARN, &advice);
    }
}

/// The script replaces the user's key and default role. `SNOWFLAKE_USER` in a shell or an env file may be meant for
/// another tool, so it does not choose whose.
fn chosen_user<'a>(
    settings: &Settings,
    stored: &'a Credentials,
    context: &'a Context,
) -> Option<&'a str> {
    let chosen = (context.flags.get("SNOWFLAKE_USER")).or(stored_user(settings, stored));
    if let Some(ignored) = context.variables.get("SNOWFLAKE_USER")
        && user_name(Some(ignored)).ok() != user_name(chosen).ok()
    {
        let advice = format!(
            "SNOWFLAKE_USER is not used; to prepare that user, give --snowflake-user {ignored}"
        );
        output::log_to_stderr(Level::WARN, &advice);
    }
    chosen
}

/// Without a secret, the credentials are only the environment's.
fn stored_user<'a>(settings: &Settings, stored: &'a Credentials) -> Option<&'a str> {
    settings.credentials_secret_id.as_ref()?;
    Some(stored.get("SNOWFLAKE_USER")?.expose_secret())
}

fn user_name(given: Option<&str>) -> Result<String> {
    stored_name(given.unwrap_or(PUBLISHER))
        .map_err(|cause| CliError::Misuse(format!("SNOWFLAKE_USER: {cause}")))
}

fn schema_name(typed: &str) -> std::result::Result<[String; 2], String> {
    identifier::split(typed)?
        .try_into()
        .map_err(|_| "write it as DATABASE.SCHEMA".into())
}

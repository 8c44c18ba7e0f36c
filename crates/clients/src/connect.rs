//! Builds the clients that the settings describe. Each demands the settings that it cannot do without.

use std::sync::Arc;

use url::Url;

use crate::aws::{Aws, CredentialStore, Identity, Queue, Secret, SigningKeys};
use crate::config::Settings;
use crate::error::{ErrorKind, Result};
use crate::fivetran::Fivetran;
use crate::http::{Http, is_loopback};
use crate::snowflake::{SignIn, SignInMethod, Snowflake};

const FIVETRAN_URL: &str = "https://api.fivetran.com";
const SNOWFLAKE_DOMAINS: [&str; 3] = [
    ".snowflakecomputing.com",
    ".snowflakecomputing.cn",
    ".snowflakecomputing.mil",
];

pub async fn signing_keys(settings: &Settings, aws: &Aws) -> Result<SigningKeys> {
    match (&settings.webhook_secret_id, &settings.webhook_secret) {
        (Some(id), _) => Ok(SigningKeys::in_secret(Secret::new(aws, id).await)),
        (None, Some(key)) => Ok(SigningKeys::Environment(key.clone())),
        (None, None) => Err(ErrorKind::Config.error(
            "neither WEBHOOK_SECRET_ID nor FIVETRAN_WEBHOOK_SECRET is set; \
             without one no signature can be checked",
        )),
    }
}

pub async fn credential_store(settings: &Settings, aws: &Aws) -> Arc<CredentialStore> {
    Arc::new(match &settings.credentials_secret_id {
        Some(id) => CredentialStore::in_secret(Secret::new(aws, id).await),
        None => CredentialStore::Environment(Arc::new(settings.credentials.clone())),
    })
}

/// Credentials in the environment cannot appear later, so a function without them need not start.
pub fn check_credentials(settings: &Settings) -> Result<()> {
    if settings.credentials_secret_id.is_some() {
        return Ok(());
    }
    settings.credentials.require_fivetran()?;
    settings
        .sign_in_method
        .unwrap_or_else(|| SignInMethod::default_for(&settings.credentials))
        .check(&settings.credentials)
}

pub fn fivetran(
    settings: &Settings,
    http: &Http,
    credentials: &Arc<CredentialStore>,
) -> Result<Fivetran> {
    let base = settings
        .fivetran_url
        .clone()
        .map_or_else(|| url(FIVETRAN_URL), Ok)?;
    Ok(Fivetran::new(http.clone(), base, credentials.clone()))
}

pub async fn snowflake(
    settings: &Settings,
    http: &Http,
    credentials: &Arc<CredentialStore>,
    aws: &Aws,
) -> Result<Snowflake> {
    let account = settings.account()?.clone();
    let base = settings
        .snowflake_url
        .clone()
        .map_or_else(|| url(&format!("https://{}", account.host())), Ok)?;
    let sign_in = if settings.sign_in_method == Some(SignInMethod::WorkloadIdentity) {
        // Whoever receives an identity token can sign in with it.
        let host = base.host_str().unwrap_or_default();
        if !is_loopback(&base)
            && !SNOWFLAKE_DOMAINS
                .iter()
                .any(|domain| host.ends_with(domain))
        {
            return Err(ErrorKind::Config.error(format!(
                "SNOWFLAKE_URL is {base}: with SNOWFLAKE_AUTH=workload-identity \
                 its host must be Snowflake's own"
            )));
        }
        SignIn::with_identity(Identity::new(aws).await)
    } else {
        SignIn::with_credentials(
            credentials.clone(),
            settings.sign_in_method,
            account.clone(),
        )
    };
    Ok(Snowflake {
        http: http.clone(),
        base,
        account,
        sign_in,
        concurrency: settings.concurrency,
        warehouse: settings.warehouse.clone(),
        shared: Default::default(),
    })
}

pub async fn queue(settings: &Settings, aws: &Aws) -> Option<Queue> {
    Some(Queue::new(aws, settings.queue_url.as_ref()?).await)
}

fn url(text: &str) -> Result<Url> {
    Url::parse(text).map_err(|error| {
        ErrorKind::Config.error(format!(
            "{text} is not a URL ({error}); check SNOWFLAKE_ACCOUNT"
        ))
    })
}

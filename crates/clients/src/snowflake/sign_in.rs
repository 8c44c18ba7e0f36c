//! The bearer token for Snowflake, by whichever method is set.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use secrecy::ExposeSecret;
use tokio::time::Instant;
use url::Url;

use super::Session;
use super::key_pair::KeyPair;
use crate::aws::{Aws, CredentialStore, Credentials, Identity};
use crate::error::{ErrorKind, Result};
use crate::http::{Authorization, is_loopback};

/// Snowflake may refuse a JWT that arrives over a minute after it was issued.
const REUSED_FOR: Duration = Duration::from_secs(45);
const TOKEN_TYPE: &str = "x-snowflake-authorization-token-type";
const OWN_DOMAINS: [&str; 3] = [
    ".snowflakecomputing.com",
    ".snowflakecomputing.cn",
    ".snowflakecomputing.mil",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignInMethod {
    Token,
    KeyPair,
    WorkloadIdentity,
}

impl SignInMethod {
    pub fn default_for(credentials: &Credentials) -> Self {
        if credentials.get("SNOWFLAKE_PRIVATE_KEY").is_some() {
            Self::KeyPair
        } else {
            Self::Token
        }
    }

    /// Checks, without a call, that the credentials have what this method needs.
    pub fn check(self, credentials: &Credentials) -> Result<()> {
        match self {
            Self::Token => credentials.require("SNOWFLAKE_TOKEN").map(drop),
            Self::KeyPair => KeyPair::from_credentials(credentials).map(drop),
            Self::WorkloadIdentity => Ok(()),
        }
    }

    /// As `SNOWFLAKE_AUTH` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Token => "token",
            Self::KeyPair => "key-pair",
            Self::WorkloadIdentity => "workload-identity",
        }
    }

    pub(super) fn remedy(self) -> &'static str {
        match self {
            Self::Token => {
                "check that SNOWFLAKE_TOKEN has not expired, and that its user's network policy admits this address"
            }
            Self::KeyPair => {
                "check that SNOWFLAKE_USER is the login name, and that SNOWFLAKE_PRIVATE_KEY's public key is set on that user"
            }
            Self::WorkloadIdentity => {
                "SNOWFLAKE_AUTH=workload-identity needs a user whose WORKLOAD_IDENTITY has this role's ARN and the account's ISSUER"
            }
        }
    }

    fn token_type(self) -> &'static str {
        match self {
            Self::Token => "PROGRAMMATIC_ACCESS_TOKEN",
            Self::KeyPair => "KEYPAIR_JWT",
            Self::WorkloadIdentity => "WORKLOAD_IDENTITY_FEDERATION",
        }
    }
}

pub enum SignIn {
    /// Without a method, the credentials decide, so that storing a key switches to it.
    Credentials(Arc<CredentialStore>, Option<SignInMethod>),
    Identity(Identity),
}

pub struct Token {
    pub(super) authorization: Authorization,
    pub(super) method: SignInMethod,
    made: Instant,
    from: Option<Arc<Credentials>>,
}

impl SignIn {
    pub(super) async fn new(
        method: Option<SignInMethod>,
        credentials: Arc<CredentialStore>,
        base: &Url,
        aws: &Aws,
    ) -> Result<Self> {
        if method != Some(SignInMethod::WorkloadIdentity) {
            return Ok(Self::Credentials(credentials, method));
        }
        // Whoever receives an identity token can sign in with it.
        let host = base.host_str().unwrap_or_default();
        if !is_loopback(base) && !OWN_DOMAINS.iter().any(|domain| host.ends_with(domain)) {
            return Err(ErrorKind::Config.error(format!(
                "SNOWFLAKE_URL is {base}: with SNOWFLAKE_AUTH=workload-identity its host must be Snowflake's own"
            )));
        }
        Ok(Self::Identity(Identity::new(aws).await))
    }
}

impl Token {
    fn new(
        method: SignInMethod,
        authorization: Authorization,
        from: Option<Arc<Credentials>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            authorization: authorization.with_header(TOKEN_TYPE, method.token_type()),
            method,
            made: Instant::now(),
            from,
        })
    }
}

impl Session<'_> {
    /// Makes a new token if the cache still holds the one that was just refused. Of many requests that were refused
    /// together, only the first makes one. If that fails, it halts the throttle, since no request can do without.
    pub(super) async fn token(&self, refused: Option<&Arc<Token>>) -> Result<Arc<Token>> {
        let mut cached = self.snowflake.token.lock().await;
        self.throttle().check()?;
        let reusable = cached.clone().filter(|token| {
            token.made.elapsed() < REUSED_FOR
                && !refused.is_some_and(|refused| Arc::ptr_eq(refused, token))
        });
        let token = self.reused_or_new(reusable, refused).await;
        let token = token.inspect_err(|error| self.throttle().halt(error))?;
        Ok(cached.insert(token).clone())
    }

    async fn reused_or_new(
        &self,
        reusable: Option<Arc<Token>>,
        refused: Option<&Arc<Token>>,
    ) -> Result<Arc<Token>> {
        match (&self.snowflake.sign_in, reusable) {
            (SignIn::Identity(_), Some(token)) => Ok(token),
            (SignIn::Identity(identity), None) => {
                let token = identity.token().await?;
                let bearer = format!("WIF.AWS.{}", token.expose_secret());
                let header = Authorization::new("Bearer", bearer.into())?.hiding(&token);
                Ok(Token::new(SignInMethod::WorkloadIdentity, header, None))
            }
            (SignIn::Credentials(store, method), reusable) => {
                // Fivetran's client renews the store too. Were a token from older credentials refused, nothing would
                // be fetched.
                let credentials = store.get(refused.and_then(|it| it.from.as_ref())).await?;
                let is_current = |from: &Arc<_>| Arc::ptr_eq(from, &credentials);
                if let Some(token) = reusable.filter(|it| it.from.iter().any(is_current)) {
                    return Ok(token);
                }
                let method = method.unwrap_or_else(|| SignInMethod::default_for(&credentials));
                let bearer = match method {
                    SignInMethod::KeyPair => KeyPair::from_credentials(&credentials)?
                        .jwt(&self.snowflake.account, Timestamp::now())?,
                    _ => credentials.require("SNOWFLAKE_TOKEN")?.clone(),
                };
                let header = Authorization::new("Bearer", bearer)?;
                Ok(Token::new(method, header, Some(credentials)))
            }
        }
    }
}

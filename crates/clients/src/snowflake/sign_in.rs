//! The bearer token for Snowflake, by whichever method is set.

use std::sync::Arc;
use std::time::Duration;

use fivetran_lineage_core::Account;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::key_pair::KeyPair;
use crate::aws::{CredentialStore, Credentials, Identity};
use crate::error::Result;
use crate::http::{Authorization, Throttle};

/// Snowflake may refuse a JWT that arrives over a minute after it was issued.
const REUSED_FOR: Duration = Duration::from_secs(45);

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

pub struct SignIn {
    source: TokenSource,
    cached: Mutex<Option<Arc<Token>>>,
}

enum TokenSource {
    Credentials {
        store: Arc<CredentialStore>,
        method: Option<SignInMethod>,
        account: Account,
    },
    Identity(Identity),
}

pub(super) struct Token {
    pub authorization: Authorization,
    pub method: SignInMethod,
    made: Instant,
    from: Option<Arc<Credentials>>,
}

impl Token {
    fn is_from(&self, credentials: &Arc<Credentials>) -> bool {
        self.from
            .as_ref()
            .is_some_and(|from| Arc::ptr_eq(from, credentials))
    }
}

impl SignIn {
    /// Without a method, the credentials decide, so that storing a key switches to it.
    pub fn with_credentials(
        store: Arc<CredentialStore>,
        method: Option<SignInMethod>,
        account: Account,
    ) -> Self {
        Self {
            source: TokenSource::Credentials {
                store,
                method,
                account,
            },
            cached: Mutex::default(),
        }
    }

    pub fn with_identity(identity: Identity) -> Self {
        Self {
            source: TokenSource::Identity(identity),
            cached: Mutex::default(),
        }
    }

    /// Makes a new token if the cache still holds the one that was just refused. Of many requests that were refused
    /// together, only the first makes one. If that fails, it halts the throttle, since no request can do without.
    pub(super) async fn token(
        &self,
        refused: Option<&Arc<Token>>,
        throttle: &Throttle,
    ) -> Result<Arc<Token>> {
        let mut cached = self.cached.lock().await;
        throttle.check()?;
        self.cached_or_new(&mut cached, refused)
            .await
            .inspect_err(|error| throttle.halt(error))
    }

    async fn cached_or_new(
        &self,
        cached: &mut Option<Arc<Token>>,
        refused: Option<&Arc<Token>>,
    ) -> Result<Arc<Token>> {
        let reusable = cached.clone().filter(|token| {
            token.made.elapsed() < REUSED_FOR
                && !refused.is_some_and(|refused| Arc::ptr_eq(refused, token))
        });
        let (method, authorization, from) = match &self.source {
            TokenSource::Identity(identity) => {
                if let Some(token) = reusable {
                    return Ok(token);
                }
                let token = identity.token().await?;
                let bearer = format!("WIF.AWS.{}", token.expose_secret());
                let authorization = Authorization::new("Bearer", bearer.into())?.hiding(&token);
                (SignInMethod::WorkloadIdentity, authorization, None)
            }
            TokenSource::Credentials {
                store,
                method,
                account,
            } => {
                // Fivetran's client renews the store too. Were a token from older credentials refused, nothing would
                // be fetched.
                let credentials = store
                    .get(refused.and_then(|refused| refused.from.as_ref()))
                    .await?;
                if let Some(token) = reusable.filter(|token| token.is_from(&credentials)) {
                    return Ok(token);
                }
                let method = method.unwrap_or_else(|| SignInMethod::default_for(&credentials));
                let bearer = match method {
                    SignInMethod::KeyPair => {
                        KeyPair::from_credentials(&credentials)?.jwt(account, Timestamp::now())?
                    }
                    _ => credentials.require("SNOWFLAKE_TOKEN")?.clone(),
                };
                (
                    method,
                    Authorization::new("Bearer", bearer)?,
                    Some(credentials),
                )
            }
        };
        let authorization =
            authorization.with_header("x-snowflake-authorization-token-type", method.token_type());
        Ok(cached
            .insert(Arc::new(Token {
                authorization,
                method,
                made: Instant::now(),
                from,
            }))
            .clone())
    }
}

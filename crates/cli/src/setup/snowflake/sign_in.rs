//! How the Snowflake user signs in: the flags that say so, and the SQL for them.

use std::path::{Path, PathBuf};

use aws_lc_rs::rsa::PublicEncryptingKey;
use base64::prelude::{BASE64_STANDARD, Engine};
use fivetran_lineage_clients::snowflake::SignInMethod;
use fivetran_lineage_clients::text_file;
use fivetran_lineage_core::identifier::{literal, object, quote};
use tracing::Level;

use crate::output::text::sql_comment;
use crate::{CliError, Result, output};

const TOKEN_DAYS: u32 = 90;

#[derive(clap::Args)]
pub struct SignInFlags {
    /// For key-pair sign-in: the public key, in PEM
    #[arg(long, value_name = "FILE", conflicts_with_all = ["issuer", "role_arn"])]
    public_key: Option<PathBuf>,
    /// Register it as the user's second key, and leave the first valid
    #[arg(long, requires = "public_key")]
    second_key: bool,
    /// For workload identity: the AWS account's issuer, from `aws iam get-outbound-web-identity-federation-info`
    #[arg(long, value_name = "URL", value_parser = issuer)]
    issuer: Option<String>,
    /// For workload identity: the function's role [default: the stack's]
    #[arg(long, value_name = "ARN", requires = "issuer")]
    role_arn: Option<String>,
}

pub enum UserSignIn {
    Token,
    KeyPair {
        base64_key: String,
        is_second: bool,
    },
    WorkloadIdentity {
        role_arn: String,
        issuer: String,
    },
    /// The user's sign-in is left as it is, because this method's flag was not given.
    Unchanged(SignInMethod, &'static str),
}

impl SignInFlags {
    pub fn parse(&self, default_role_arn: Option<&str>) -> Result<Option<UserSignIn>> {
        if let Some(path) = &self.public_key {
            let base64_key = public_key(path)
                .map_err(|cause| CliError::Misuse(format!("--public-key: {cause}")))?;
            return Ok(Some(UserSignIn::KeyPair {
                base64_key,
                is_second: self.second_key,
            }));
        }
        let Some(issuer) = self.issuer.clone() else {
            return Ok(None);
        };
        match self.role_arn.as_deref().or(default_role_arn).map(str::trim) {
            Some(arn) if arn.starts_with("arn:") => Ok(Some(UserSignIn::WorkloadIdentity {
                role_arn: arn.into(),
                issuer,
            })),
            _ => Err(CliError::misuse(
                "--issuer needs the AWS role that signs in; give its ARN as --role-arn, or for the function's, --stack",
            )),
        }
    }
}

impl UserSignIn {
    /// The grants alone are worth printing, because they fix a user that exists.
    pub fn without_flags(method: SignInMethod) -> Self {
        let flag = match method {
            SignInMethod::Token => return Self::Token,
            SignInMethod::KeyPair => "--public-key",
            SignInMethod::WorkloadIdentity => "--issuer",
        };
        output::log_to_stderr(
            Level::WARN,
            &format!("without {flag}, the SQL does not let a new user sign in"),
        );
        Self::Unchanged(method, flag)
    }

    pub fn method(&self) -> SignInMethod {
        match self {
            Self::Token => SignInMethod::Token,
            Self::KeyPair { .. } => SignInMethod::KeyPair,
            Self::WorkloadIdentity { .. } => SignInMethod::WorkloadIdentity,
            Self::Unchanged(method, _) => *method,
        }
    }

    /// `token_use` says what to do with a new token.
    pub fn sql(&self, user: &str, role: &str, token_use: &str) -> String {
        let user = object(&[user]);
        match self {
            Self::Token => token_advice(&user, role, token_use),
            Self::KeyPair {
                base64_key,
                is_second,
            } => {
                let slot = if *is_second {
                    "RSA_PUBLIC_KEY_2"
                } else {
                    "RSA_PUBLIC_KEY"
                };
                format!("ALTER USER {user} SET {slot} = {};\n", literal(base64_key))
            }
            Self::WorkloadIdentity { role_arn, issuer } => format!(
                "ALTER USER {user} SET WORKLOAD_IDENTITY = (TYPE = AWS ARN = {} ISSUER = {});\n",
                literal(role_arn),
                literal(issuer)
            ),
            Self::Unchanged(_, flag) => sql_comment(&format!(
                "How the user signs in is left as it is. To set it, give {flag}."
            )),
        }
    }
}

/// These are comments, because the policy is the administrator's choice, and a token's name can be used only once.
fn token_advice(user: &str, role: &str, token_use: &str) -> String {
    let role = literal(&quote(role));
    let lines = [
        "A service user can make and use a token only under a network policy. If the account has none, either",
        "admit the stack's fixed address (SubnetIds) and your own:",
        "  CREATE NETWORK POLICY IF NOT EXISTS FIVETRAN_LINEAGE ALLOWED_IP_LIST = ('<address>', '<address>');",
        &format!("  ALTER USER {user} SET NETWORK_POLICY = FIVETRAN_LINEAGE;"),
        "or waive the requirement for this user:",
        "  CREATE AUTHENTICATION POLICY IF NOT EXISTS <database>.<schema>.FIVETRAN_LINEAGE",
        "    PAT_POLICY = (NETWORK_POLICY_EVALUATION = ENFORCED_NOT_REQUIRED);",
        &format!(
            "  ALTER USER {user} SET AUTHENTICATION POLICY <database>.<schema>.FIVETRAN_LINEAGE;"
        ),
        &format!("Then make the token, once, and {token_use}:"),
        &format!(
            "  ALTER USER {user} ADD PROGRAMMATIC ACCESS TOKEN FIVETRAN_LINEAGE ROLE_RESTRICTION = {role} \
             DAYS_TO_EXPIRY = {TOKEN_DAYS};"
        ),
    ];
    lines.map(sql_comment).concat()
}

/// Returns the key as Snowflake takes it, in base64 and without the PEM lines.
fn public_key(path: &Path) -> std::result::Result<String, String> {
    let how = "`openssl pkey -in KEY.p8 -pubout` prints it";
    let text = text_file::read(path, text_file::MIB)
        .map_err(|cause| format!("cannot read that file ({cause})"))?;
    if text.contains("PRIVATE KEY") {
        return Err(format!(
            "that file holds a private key; give the public one: {how}"
        ));
    }
    let body: String = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with("-----"))
        .collect();
    let key = BASE64_STANDARD
        .decode(&body)
        .ok()
        .and_then(|der| PublicEncryptingKey::from_der(&der).ok());
    key.map(|_| body)
        .ok_or_else(|| format!("that is not an RSA public key of at least 2,048 bits; {how}"))
}

/// The URL is not normalised, because Snowflake compares it with a token's issuer letter by letter.
fn issuer(typed: &str) -> std::result::Result<String, String> {
    let typed = typed.trim();
    if typed.starts_with("https://") {
        Ok(typed.into())
    } else {
        Err("give an https URL".into())
    }
}

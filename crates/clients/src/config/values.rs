//! The kinds of value that settings take. Each error says what is accepted.

use std::path::Path;
use std::time::Duration;

use fivetran_lineage_core::{Account, AccountError, Rules};
use url::Url;

use crate::http::is_safe;
use crate::snowflake::SignInMethod;
use crate::text_file;

/// With more in flight, a run could not stop within 200 calls of an outage.
const MAX_CONCURRENCY: usize = 128;

type Parsed<T> = Result<T, String>;

pub fn account(value: &str) -> Parsed<Account> {
    let remedy = "give ORG-ACCOUNT, which this prints: SELECT CURRENT_ORGANIZATION_NAME() || '-' || CURRENT_ACCOUNT_NAME();";
    Account::parse(value).map_err(|error| match error {
        AccountError::Locator => {
            format!("that is an account locator, whose lineage would not join the rest; {remedy}")
        }
        AccountError::Malformed => format!("that is not a Snowflake account; {remedy}"),
    })
}

pub fn sign_in_method(value: &str) -> Parsed<SignInMethod> {
    match value.to_ascii_lowercase().replace('_', "-").as_str() {
        "token" => Ok(SignInMethod::Token),
        "key-pair" => Ok(SignInMethod::KeyPair),
        "workload-identity" => Ok(SignInMethod::WorkloadIdentity),
        _ => Err("give token, key-pair or workload-identity".into()),
    }
}

pub fn switch(value: &str) -> Parsed<bool> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err("give true or false".into()),
    }
}

pub fn count(value: &str) -> Parsed<usize> {
    value
        .parse::<u32>()
        .map(|count| count as usize)
        .map_err(|_| "give a whole number, in digits only".into())
}

pub fn concurrency(value: &str) -> Parsed<usize> {
    let within = count(value)
        .ok()
        .filter(|count| (1..=MAX_CONCURRENCY).contains(count));
    within.ok_or_else(|| format!("give a whole number from 1 to {MAX_CONCURRENCY}"))
}

pub fn duration(value: &str) -> Parsed<Duration> {
    // The value goes to lower case, or `15M` would be fifteen months.
    humantime::parse_duration(&value.to_ascii_lowercase())
        .map_err(|_| "give a duration such as 90s, 15m, 24h or 7d, or 0".into())
}

pub fn ids(value: &str) -> Parsed<Vec<String>> {
    let mut ids: Vec<String> = value
        .split(',')
        .map(str::trim)
        .filter(|id| !id.is_empty())
        .map(str::to_owned)
        .collect();
    ids.sort();
    ids.dedup();
    if ids.is_empty() || ids.iter().any(|id| id.contains(char::is_whitespace)) {
        return Err("give connection ids, separated by commas".into());
    }
    Ok(ids)
}

pub fn base_url(value: &str) -> Parsed<Url> {
    let is_bare =
        |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
    let url = Url::parse(value)
        .ok()
        .filter(|url| is_safe(url) && is_bare(url));
    url.ok_or_else(|| {
        "give an https URL with no user and no query; plain http is only for loopback".into()
    })
}

pub fn queue_url(value: &str) -> Parsed<String> {
    let is_fifo = Url::parse(value)
        .is_ok_and(|url| url.scheme().starts_with("http") && url.path().ends_with(".fifo"));
    if is_fifo {
        Ok(value.to_owned())
    } else {
        Err("give the URL of an SQS FIFO queue, which ends in .fifo".into())
    }
}

pub fn table(value: &str) -> Parsed<String> {
    let is_name = value
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if is_name || value.starts_with("arn:") {
        Ok(value.to_owned())
    } else {
        Err("give the name or the ARN of a DynamoDB table".into())
    }
}

/// Where the rules are. The one setting holds either.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RulesSource {
    Text(String),
    File(String),
}

impl RulesSource {
    pub fn typed(value: &str) -> Self {
        let may_be_toml = value.contains(['=', '\n']) || value.starts_with(['[', '#']);
        if may_be_toml && !Path::new(value).is_file() {
            Self::Text(value.to_owned())
        } else {
            Self::File(value.to_owned())
        }
    }

    pub fn read(&self) -> Parsed<String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::File(path) => {
                text_file::read(path.as_ref(), Rules::MAX_BYTES as u64).map_err(|cause| {
                    format!("cannot read that file ({cause}); give TOML text, or a path to it")
                })
            }
        }
    }
}

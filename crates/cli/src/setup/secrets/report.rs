//! What `setup secrets` stored. It names the credentials, and never shows one.

use std::collections::BTreeMap;

use fivetran_lineage_clients::aws::{Credentials, Fields};
use fivetran_lineage_clients::snowflake::SignInMethod;
use serde::Serialize;

use super::required;
use crate::output::text::{self, safe};

#[derive(Serialize)]
pub struct SecretsReport {
    pub secret: String,
    pub method: &'static str,
    /// Only a key pair names its user.
    pub user: Option<String>,
    pub written: bool,
    pub credentials: BTreeMap<&'static str, Change>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Stored,
    Unchanged,
    Removed,
    Missing,
}

impl Change {
    fn label(self) -> &'static str {
        match self {
            Self::Stored => "stored",
            Self::Unchanged => "unchanged",
            Self::Removed => "removed",
            Self::Missing => "missing",
        }
    }
}

pub fn changes(
    before: &Fields,
    after: &Fields,
    method: SignInMethod,
) -> BTreeMap<&'static str, Change> {
    let change = |key| match (before.get(key), after.get(key)) {
        (_, None) if required(method).any(|needed| needed == key) => Some((key, Change::Missing)),
        (None, None) => None,
        (Some(_), None) => Some((key, Change::Removed)),
        (old, new) => Some((
            key,
            if old == new {
                Change::Unchanged
            } else {
                Change::Stored
            },
        )),
    };
    Credentials::KEYS.into_iter().filter_map(change).collect()
}

impl SecretsReport {
    pub fn is_incomplete(&self) -> bool {
        self.credentials
            .values()
            .any(|change| *change == Change::Missing)
    }

    pub fn as_text(&self) -> String {
        let rows = self
            .credentials
            .iter()
            .map(|(key, change)| [*key, change.label()].map(String::from));
        let user = self
            .user
            .as_ref()
            .map(|user| format!(", as {}", safe(user)))
            .unwrap_or_default();
        format!(
            "{}\n{} {}. Snowflake sign-in is by {}{user}.\n{}",
            text::table(["CREDENTIAL", "STATE"], rows),
            if self.written {
                "Wrote the secret"
            } else {
                "Nothing changed in the secret"
            },
            safe(&self.secret),
            self.method,
            if self.is_incomplete() {
                "Run this again with what is missing.\n"
            } else {
                ""
            },
        )
    }
}

//! The user's default role, the roles that it inherits from, and their lineage privileges.

use std::collections::BTreeSet;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::error::Error;
use fivetran_lineage_clients::snowflake::Session;
use fivetran_lineage_clients::snowflake::sql::MAX_LISTING;
use fivetran_lineage_core::identifier::{fold, object};
use fivetran_lineage_graph::reader_views;

use super::check::Check;
use super::report::DoctorReport;
use crate::Context;

/// Every role inherits from it, and it is the role of a user without a default.
pub const PUBLIC: &str = "PUBLIC";
const CHECK: Check = Check::Privileges;
const MAX_ROLES: usize = 100;
const INGEST: &str = "INGEST LINEAGE";
const DELETE: &str = "DELETE LINEAGE";
const RESOLVE_ALL: &str = "RESOLVE ALL";
/// It stands for a grant on any of the reader's views.
const READER_VIEWS: &str = reader_views::SCHEMA;

pub struct DefaultRole {
    pub name: String,
    /// The role itself and those that it inherits from.
    roles: BTreeSet<String>,
    privileges: BTreeSet<&'static str>,
    /// Why it may have more roles and privileges than these.
    pub doubt: Option<String>,
}

impl DefaultRole {
    /// Whether it has the privileges of a role that `SHOW` names.
    pub fn includes(&self, shown: &str) -> bool {
        self.roles.contains(&stored(shown))
    }

    /// Whether `setup snowflake --reader` made it. An earlier release's script granted no views.
    pub fn is_reader(&self) -> bool {
        self.privileges.contains(READER_VIEWS)
            || (self.privileges.contains(RESOLVE_ALL) && !self.may_publish())
    }

    pub fn may_publish(&self) -> bool {
        self.privileges.contains(INGEST)
    }

    async fn read(name: String, session: &Session<'_>) -> Self {
        let mut pending = vec![PUBLIC.to_owned(), name.clone()];
        let mut role = Self {
            name,
            roles: BTreeSet::new(),
            privileges: BTreeSet::new(),
            doubt: None,
        };
        while let Some(next) = pending.pop() {
            if role.roles.len() == MAX_ROLES {
                role.doubt = Some(format!("it inherits from over {MAX_ROLES} roles"));
                break;
            }
            if role.roles.insert(next.clone()) {
                pending.extend(role.add_grants_of(&next, session).await);
            }
        }
        role
    }

    /// Returns the roles that `name` inherits from directly.
    async fn add_grants_of(&mut self, name: &str, session: &Session<'_>) -> Vec<String> {
        let mut parents = Vec::new();
        let grants = match session
            .query(&format!("SHOW GRANTS TO ROLE {}", object(&[name])))
            .await
        {
            Ok(grants) => grants,
            Err(error) => {
                self.doubt = Some(Error::from(error).to_string());
                return parents;
            }
        };
        if grants.iter().len() >= MAX_LISTING {
            self.doubt = Some(format!("{name} has more grants than Snowflake lists"));
        }
        for grant in grants.iter() {
            match (
                grant.get("privilege"),
                grant.get("granted_on"),
                grant.get("name"),
            ) {
                (Some(INGEST), Some("ACCOUNT"), _) => _ = self.privileges.insert(INGEST),
                (Some(DELETE), Some("ACCOUNT"), _) => _ = self.privileges.insert(DELETE),
                (Some(RESOLVE_ALL), Some("ACCOUNT"), _) => _ = self.privileges.insert(RESOLVE_ALL),
                (Some("SELECT"), Some("VIEW"), Some(view)) if view.starts_with(READER_VIEWS) => {
                    self.privileges.insert(READER_VIEWS);
                }
                (Some("USAGE"), Some("ROLE"), Some(parent)) => parents.push(stored(parent)),
                _ => {}
            }
        }
        parents
    }
}

/// `SHOW` quotes some names that need quotes, and gives all others as they are stored.
fn stored(shown: &str) -> String {
    if shown.starts_with('"') {
        fold(shown)
    } else {
        shown.to_owned()
    }
}

pub async fn check(
    name: String,
    settings: &Settings,
    catalog: &Catalog,
    context: &Context,
    report: &mut DoctorReport,
) -> DefaultRole {
    let role = DefaultRole::read(name, &catalog.snowflake.session(&context.deadline())).await;
    let name = &role.name;
    let lacking: Vec<&str> = [INGEST, DELETE]
        .into_iter()
        .filter(|privilege| !role.privileges.contains(privilege))
        .collect();
    if lacking.is_empty() {
        report.pass(CHECK, format!("{name} has {INGEST} and {DELETE}"));
    } else if role.is_reader() && !role.may_publish() && context.stack.is_none() {
        report.note(
            CHECK,
            format!("{name} is a reader's role, which sends no edges"),
        );
    } else if let Some(doubt) = &role.doubt {
        let finding = format!(
            "cannot tell whether {name} has {}: {doubt}",
            lacking.join(" and ")
        );
        report
            .note(CHECK, finding)
            .remedy("`sync` shows whether it may send edges");
    } else if name == PUBLIC && lacking.contains(&INGEST) {
        let finding = "the user has no default role but PUBLIC, and its other roles do not count";
        report.fail(
            CHECK,
            finding,
            "set its DEFAULT_ROLE, as the SQL from `setup snowflake` does",
        );
    } else {
        let removes_edges = settings.policy.prune && settings.ledger_table.is_some();
        for privilege in lacking {
            let finding = format!("the default role {name} lacks {privilege}");
            let grant = format!("GRANT {privilege} ON ACCOUNT TO ROLE {};", object(&[name]));
            if privilege == INGEST || removes_edges {
                report.fail(CHECK, finding, grant);
            } else {
                report
                    .note(CHECK, format!("{finding}, which only `remove` needs here"))
                    .remedy(grant);
            }
        }
    }
    role
}

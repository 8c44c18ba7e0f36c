//! Signing in to Snowflake, and reading an edge back.

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::snowflake::{Presence, SignInMethod};
use fivetran_lineage_core::identifier::object;
use fivetran_lineage_core::{Account, Edge};
use serde_json::Value;

use super::check::Check;
use super::report::DoctorReport;
use super::role::PUBLIC;
use crate::Context;

pub const UNREACHABLE: &str = "check SNOWFLAKE_ACCOUNT, SNOWFLAKE_URL and the network, and that the user's default role is granted to it";
const WHO_AM_I: &str = "SELECT CURRENT_USER() AS user_name, CURRENT_ROLE() AS role_name, \
    CURRENT_SECONDARY_ROLES() AS secondary_roles, \
    CURRENT_ORGANIZATION_NAME() || '-' || CURRENT_ACCOUNT_NAME() AS account_name";

/// Returns the name of the default role.
pub async fn sign_in(
    catalog: &Catalog,
    context: &Context,
    report: &mut DoctorReport,
) -> Option<String> {
    let check = Check::SignIn;
    let Catalog {
        settings,
        snowflake,
        ..
    } = catalog;
    if context.stack.is_some() && settings.sign_in_method == Some(SignInMethod::WorkloadIdentity) {
        report
            .skip(check, "the stack signs in by workload identity, which only its own function can do")
            .remedy("`status` shows how its runs end; docs/deploying.md says how to check as a user of your own");
        return None;
    }
    let rows = match snowflake.session(&context.deadline()).query(WHO_AM_I).await {
        Ok(rows) => rows,
        Err(error) => {
            report.error(check, &error.into(), UNREACHABLE);
            return None;
        }
    };
    let cell = |name| rows.iter().next().and_then(|row| row.get(name));
    let user = cell("user_name").unwrap_or("a user");
    let role = cell("role_name").unwrap_or(PUBLIC);
    match cell("account_name").and_then(|name| Account::parse(name).ok()) {
        Some(actual) if actual != snowflake.account => report.fail(
            check,
            format!(
                "this is the account {actual}, not {}; Snowflake would accept the events and attach them to no table",
                snowflake.account
            ),
            format!("set SNOWFLAKE_ACCOUNT to {actual}, or correct SNOWFLAKE_URL"),
        ),
        _ => report.pass(check, format!("as {user}, with the role {role}")),
    };
    let secondary = secondary_roles(cell("secondary_roles").unwrap_or_default(), role);
    if !secondary.is_empty() {
        let finding = "the user has secondary roles, which count for these checks but not for the lineage endpoint, \
                       so a table that is seen here may still not resolve";
        let remedy = format!(
            "ALTER USER {} SET DEFAULT_SECONDARY_ROLES = ();",
            object(&[user])
        );
        report
            .note(check, finding)
            .subjects(secondary)
            .remedy(remedy);
    }
    Some(role.to_owned())
}

/// Reads `{"roles": "A,B", "value": "ALL"}`, and leaves out the roles that add nothing to the default one.
fn secondary_roles(json: &str, default_role: &str) -> Vec<String> {
    let value: Value = serde_json::from_str(json).unwrap_or_default();
    let roles = value["roles"]
        .as_str()
        .unwrap_or_default()
        .split(',')
        .map(str::trim);
    roles
        .filter(|role| !["", PUBLIC, default_role].contains(role))
        .map(String::from)
        .collect()
}

/// It does not matter whether the edge is there, only that Snowflake answers.
pub async fn read_back(
    edge: &Edge,
    catalog: &Catalog,
    context: &Context,
    report: &mut DoctorReport,
) {
    let check = Check::ReadBack;
    match catalog.snowflake.session(&context.deadline()).presence(edge).await {
        Ok(Presence::Present | Presence::Absent) => report.pass(check, "available, so `verify` can confirm edges"),
        Ok(Presence::Unknown(reason)) => report
            .note(check, format!("unavailable, so `verify` cannot confirm edges; sending them does not need it ({reason})"))
            .remedy("grant VIEW LINEAGE on the account; if the role has it, the account has no `:get` endpoint yet"),
        // The SQL API took these credentials, and the lineage endpoint does not.
        Err(error) if error.is_about_credentials() => report.error(check, &error, UNREACHABLE),
        Err(error) => report.note(check, format!("cannot tell: {error}")),
    };
}

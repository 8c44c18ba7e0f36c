//! Fivetran's key, and where its connections load.

use std::collections::BTreeSet;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::fivetran::Fivetran;
use fivetran_lineage_core::Placement;
use fivetran_lineage_core::fivetran::Connection;
use fivetran_lineage_graph::questions::health::Health;
use jiff::Timestamp;

use super::check::Check;
use super::names;
use super::report::DoctorReport;
use crate::Context;
use crate::connections::title;
use crate::destinations::{self, Group};
use crate::output::text::counted;

pub const UNREACHABLE: &str =
    "check FIVETRAN_API_URL and the network; after an outage or a rate limit, try later";

pub async fn key(
    fivetran: &Fivetran,
    context: &Context,
    report: &mut DoctorReport,
) -> Option<Vec<Connection>> {
    let listed = fivetran.connections(&context.deadline()).await;
    let connections = listed
        .map_err(|error| _ = report.error(Check::FivetranKey, &error, UNREACHABLE))
        .ok()?;
    if connections.is_empty() {
        let remedy = "give FIVETRAN_API_KEY the right to read connections and destinations";
        report.fail(
            Check::FivetranKey,
            "it is accepted, but sees no connection",
            remedy,
        );
    } else {
        report.pass(
            Check::FivetranKey,
            format!("it sees {}", counted(connections.len(), "connection")),
        );
    }
    Some(connections)
}

/// Returns the groups that load into this account.
pub async fn destinations(
    connections: Vec<Connection>,
    catalog: &Catalog,
    context: &Context,
    report: &mut DoctorReport,
) -> Vec<Group> {
    let check = Check::Destinations;
    if connections.is_empty() {
        return Vec::new();
    }
    check_ids(&connections, &catalog.settings, report);
    names::check_rules(&connections, catalog, context, report).await;
    match destinations::groups(connections, catalog, context).await {
        Ok(mut groups) => {
            describe(&groups, report);
            groups.retain(|group| matches!(group.placement, Ok(Placement::Here(_))));
            note_unhealthy(&groups, report);
            groups
        }
        Err(error) => {
            report.error(check, &error, UNREACHABLE);
            Vec::new()
        }
    }
}

/// Our own links may all be sound while Fivetran loads nothing, so this is a note.
fn note_unhealthy(groups: &[Group], report: &mut DoctorReport) {
    let now = Timestamp::now();
    let describe = |connection: &Connection| {
        let health = Health::of(connection, now);
        let title = title(&connection.id, &connection.name);
        (!health.is_healthy()).then(|| format!("{title} is {health}"))
    };
    let connections = groups.iter().flat_map(|group| &group.connections);
    let unhealthy: Vec<String> = connections.filter_map(describe).collect();
    if !unhealthy.is_empty() {
        let count = counted(unhealthy.len(), "connection");
        report
            .note(
                Check::Connections,
                format!("Fivetran is not keeping {count} up to date"),
            )
            .subjects(unhealthy)
            .remedy("`stale` shows what that leaves stale, and for whom");
    }
}

/// A mistyped id is no error to a sync; it just has no effect.
fn check_ids(connections: &[Connection], settings: &Settings, report: &mut DoctorReport) {
    let check = Check::Destinations;
    let is_unknown = |id: &&String| connections.iter().all(|connection| connection.id != **id);
    let unknown: Vec<_> = settings.connection_ids.iter().filter(is_unknown).collect();
    if !unknown.is_empty() {
        let remedy = "give ids, not names, in CONNECTOR_ID, and let FIVETRAN_API_KEY read them";
        report
            .fail(
                check,
                "CONNECTOR_ID names connections that the key does not see",
                remedy,
            )
            .subjects(unknown);
    }
}

fn describe(groups: &[Group], report: &mut DoctorReport) {
    let check = Check::Destinations;
    let mut databases = BTreeSet::new();
    let mut loaded = 0;
    let mut assumed = Vec::new();
    let mut elsewhere = Vec::new();
    for Group {
        id,
        connections,
        placement,
    } in groups
    {
        match placement {
            Ok(Placement::Here(target)) => {
                databases.insert(target.database.as_str());
                loaded += connections.len();
                assumed.extend(target.is_assumed.then_some(id));
            }
            Ok(Placement::Elsewhere(host)) => elsewhere.push(format!("{id}: {host}")),
            Err(error) => {
                _ = report
                    .error(
                        check,
                        error,
                        "check the network; after an outage or a rate limit, try later",
                    )
                    .subjects([id])
            }
            Ok(Placement::Unknown(cause)) => {
                let (finding, remedy) = cause.rsplit_once("; ").unwrap_or((cause, UNREACHABLE));
                report.fail(check, format!("the group {id}: {finding}"), remedy);
            }
        }
    }
    if groups.is_empty() {
        report.fail(
            check,
            "every connection is excluded",
            "widen CONNECTOR_ID or LINEAGE_RULES",
        );
    } else if loaded > 0 {
        let databases = Vec::from_iter(databases).join(", ");
        report.pass(
            check,
            format!("{databases}, loaded by {}", counted(loaded, "connection")),
        );
    } else if !elsewhere.is_empty() {
        let remedy = "set SNOWFLAKE_ACCOUNT to the account that Fivetran loads; if that is this one by another name, \
                      list it under `account.aliases` in LINEAGE_RULES; for a data lake that it reads, set \
                      `database` under [groups.ID]";
        report
            .fail(check, "no destination is this Snowflake account", remedy)
            .subjects(elsewhere);
    }
    if !assumed.is_empty() {
        report
            .note(
                check,
                "these groups are assumed to load into this account, as neither their hosts nor Snowflake tell",
            )
            .subjects(assumed)
            .remedy("put this account's locator into `account.aliases` in LINEAGE_RULES, or exclude any group that does not");
    }
}

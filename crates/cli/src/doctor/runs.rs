//! Whether each connection's last run has kept up with Fivetran's syncs. That is how a dead worker shows.

use std::collections::BTreeMap;

use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_core::ConnectionState;
use jiff::{SignedDuration, Timestamp};

use super::check::Check;
use super::report::DoctorReport;
use crate::connections::title;
use crate::destinations::Group;
use crate::output::text::counted;

const CHECK: Check = Check::Runs;
/// Fivetran's clock dates a sync, and ours a run.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);
/// A message whose run fails comes back after half an hour, so this allows for a second try.
const MAX_DELAY: SignedDuration = SignedDuration::from_hours(1);
/// The stack's schedule runs every connection this often, whether or not it has synced.
const SCHEDULE: SignedDuration = SignedDuration::from_hours(6);

pub fn check(
    groups: &[Group],
    states: &BTreeMap<String, ConnectionState>,
    settings: &Settings,
    report: &mut DoctorReport,
) {
    let now = Timestamp::now();
    let mut current = 0;
    let mut never_run = Vec::new();
    let mut behind = Vec::new();
    for connection in groups.iter().flat_map(|group| &group.connections) {
        let Some(synced) = connection.succeeded_at else {
            continue;
        };
        let title = title(&connection.id, &connection.name);
        match states
            .get(&connection.id)
            .and_then(|state| state.last_run.as_ref())
        {
            None => never_run.push(title),
            Some(run) if is_behind(run.at, synced, now) => {
                behind.push(format!(
                    "{title}: last run {:.0}, last sync {synced:.0}",
                    run.at
                ));
            }
            Some(_) => current += 1,
        }
    }
    if !behind.is_empty() {
        let finding = "the last run of these connections is well behind Fivetran's last sync";
        // Without a queue, runs may come from `sync` alone, as often as its user likes.
        if settings.queue_url.is_some() {
            let remedy = "check that the worker's SQS trigger is enabled, and read its log; `sync` catches up meanwhile";
            report.fail(CHECK, finding, remedy).subjects(behind);
        } else {
            report
                .note(CHECK, finding)
                .subjects(behind)
                .remedy("run `sync`");
        }
    } else if current > 0 {
        report.pass(
            CHECK,
            format!(
                "{} up to date with Fivetran's syncs",
                counted(current, "connection")
            ),
        );
    }
    if !never_run.is_empty() {
        report
            .note(CHECK, "these connections have had no run yet")
            .subjects(never_run)
            .remedy("run `sync`");
    }
}

fn is_behind(last_run: Timestamp, last_sync: Timestamp, now: Timestamp) -> bool {
    let lag = last_sync.duration_since(last_run);
    let has_waited = lag > MAX_CLOCK_SKEW && now.duration_since(last_sync) > MAX_DELAY;
    // A connection that syncs every few minutes always has a fresh sync, so its lag alone must tell.
    has_waited || lag > SCHEDULE + MAX_DELAY
}

#[cfg(test)]
mod tests {
    use super::*;

    fn behind(run_minutes_ago: i64, sync_minutes_ago: i64) -> bool {
        let ago = |minutes| Timestamp::UNIX_EPOCH - SignedDuration::from_mins(minutes);
        is_behind(ago(run_minutes_ago), ago(sync_minutes_ago), ago(0))
    }

    #[test]
    fn a_sync_that_has_waited_for_an_hour_is_behind() {
        assert!(behind(120, 61));
        assert!(!behind(120, 59));
        assert!(!behind(100, 120), "the run came after the sync");
        assert!(!behind(122, 120), "the clocks differ a little");
    }

    #[test]
    fn a_fresh_sync_is_behind_only_once_the_schedule_was_missed() {
        assert!(!behind(6 * 60, 1));
        assert!(behind(8 * 60, 1));
    }
}

//! Whether a connection keeps its tables up to date, by Fivetran's status and the connection's own schedule.

use std::fmt;

use fivetran_lineage_core::fivetran::Connection;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

const HOUR: i64 = 60;
const DAY: i64 = 24 * HOUR;
const WEEKDAYS: [&str; 7] = [
    "MONDAY",
    "TUESDAY",
    "WEDNESDAY",
    "THURSDAY",
    "FRIDAY",
    "SATURDAY",
    "SUNDAY",
];

/// From the worst to the best. A snapshot that gives no state must not read as healthy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Broken,
    #[default]
    Late,
    Paused,
    Healthy,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    pub state: State,
    /// Fivetran's own words, where it has any. A healthy connection has none.
    pub causes: Vec<String>,
    /// Fivetran's longer texts, which no snapshot holds.
    #[serde(skip)]
    pub details: Vec<String>,
    /// The end of the last successful sync, since when an unhealthy connection's tables are stale.
    pub last_sync: Option<Timestamp>,
    /// The last failure, unless a sync has succeeded since.
    pub failed_at: Option<Timestamp>,
    /// The longest wait between two syncs. A manual or a cron schedule has none.
    pub every_minutes: Option<i64>,
}

impl Health {
    pub fn of(connection: &Connection, now: Timestamp) -> Self {
        let status = parsed(connection.status.as_deref());
        let last_sync = connection.succeeded_at;
        let failed_at = connection.failed_at.filter(|at| Some(*at) > last_sync);
        let every_minutes = longest_wait(connection);
        let is_overdue = match (last_sync, every_minutes) {
            (None, _) => true,
            (Some(_), None) => false,
            // The next sync needs time to run.
            (Some(at), Some(wait)) => {
                now.duration_since(at).as_mins() > wait + wait.clamp(HOUR, 6 * HOUR)
            }
        };
        let is_late = is_overdue || status["update_state"] == "delayed";
        let has_tasks = status["tasks"].get(0).is_some();
        // Fivetran retries a failed sync, so one failure within the schedule is no incident.
        let is_failing = failed_at.is_some() && (is_late || has_tasks || every_minutes.is_none());
        let is_unfinished = status["setup_state"] == "incomplete";
        let state = if connection.paused || status["sync_state"] == "paused" {
            State::Paused
        } else if is_failing || is_unfinished || status["setup_state"] == "broken" {
            State::Broken
        } else if is_late {
            State::Late
        } else {
            State::Healthy
        };
        let mut health = Self {
            state,
            last_sync,
            failed_at,
            every_minutes,
            ..Self::default()
        };
        if !health.is_healthy() {
            health.add_causes(&status);
        }
        health
    }

    pub fn is_healthy(&self) -> bool {
        self.state == State::Healthy
    }

    fn add_causes(&mut self, status: &Value) {
        // A task stops the syncs. A warning seldom does, so it is only offered when there is no task.
        let mut lists = ["tasks", "warnings"]
            .into_iter()
            .filter_map(|key| status[key].as_array());
        for alert in lists.find(|list| !list.is_empty()).into_iter().flatten() {
            let text = |key: &str| {
                let text = alert[key].as_str()?.trim();
                (!text.is_empty()).then(|| text.to_owned())
            };
            self.causes.extend(text("message").or_else(|| text("code")));
            self.details.extend(text("details"));
        }
        if status["setup_state"] == "incomplete" {
            self.causes.push("Its setup is incomplete".into());
        }
        if status["sync_state"] == "rescheduled" {
            let until = status["rescheduled_for"].as_str().unwrap_or("later");
            self.causes.push(format!(
                "Rescheduled for {until}, when the source takes more API calls"
            ));
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Broken => "broken",
            Self::Late => "late",
            Self::Paused => "paused",
            Self::Healthy => "healthy",
        })
    }
}

/// As in `broken: The password has expired`.
impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.causes.as_slice() {
            [] => write!(f, "{}", self.state),
            causes => write!(f, "{}: {}", self.state, causes.join("; ")),
        }
    }
}

fn parsed(json: Option<&RawValue>) -> Value {
    json.and_then(|json| serde_json::from_str(json.get()).ok())
        .unwrap_or_default()
}

/// In minutes. `schedule` takes precedence over `sync_frequency`, and neither can be longer than a day.
fn longest_wait(connection: &Connection) -> Option<i64> {
    let schedule = parsed(connection.schedule.as_deref());
    let kind = schedule["schedule_type"].as_str().unwrap_or_default();
    if connection.schedule_type == "manual" || matches!(kind, "MANUAL" | "CRON") {
        return None;
    }
    let interval = match kind {
        "TIME_OF_DAY" => None,
        _ => schedule["interval"].as_i64().or(connection.sync_frequency),
    };
    let days = schedule["days_of_week"].as_array();
    let syncs_on = WEEKDAYS.map(|day| {
        days.is_none_or(|days| days.is_empty() || days.iter().any(|listed| listed == day))
    });
    // A run of days off may span the end of the week.
    let fortnight = [syncs_on, syncs_on].concat();
    let days_off = fortnight.split(|syncs| *syncs).map(<[bool]>::len).max();
    Some(interval.unwrap_or(DAY).clamp(1, DAY) + DAY * days_off.unwrap_or(0).min(6) as i64)
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;
    use serde_json::json;

    use super::*;

    const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn ago(hours: i64) -> Timestamp {
        NOW - SignedDuration::from_hours(hours)
    }

    fn health(synced_hours_ago: i64, mut connection: Value) -> Health {
        connection["succeeded_at"] = json!(ago(synced_hours_ago));
        Health::of(&serde_json::from_str(&connection.to_string()).unwrap(), NOW)
    }

    #[test]
    fn lateness_follows_the_connections_own_schedule() {
        let weekdays = json!({"interval": 60, "days_of_week": WEEKDAYS[..5]});
        let sundays = json!({"schedule_type": "TIME_OF_DAY", "days_of_week": ["SUNDAY"]});
        for (connection, last_hour_on_time) in [
            (json!({"sync_frequency": 5}), 1),
            (json!({"sync_frequency": 60}), 2),
            (json!({"sync_frequency": 360}), 12),
            (json!({"sync_frequency": 1440}), 30),
            (json!({"sync_frequency": i64::MAX}), 30),
            (json!({"sync_frequency": "often", "status": 7}), 30),
            (json!({"sync_frequency": 5, "schedule": weekdays}), 55),
            (json!({"sync_frequency": 5, "schedule": sundays}), 174),
        ] {
            let states = [0, 1].map(|more| health(last_hour_on_time + more, connection.clone()));
            let states = states.map(|health| health.state);
            assert_eq!(states, [State::Healthy, State::Late], "{connection}");
        }
        let never_synced = Health::of(&Connection::default(), NOW);
        assert_eq!(never_synced.state, State::Late);
    }

    #[test]
    fn only_fivetran_can_call_a_manual_or_a_cron_schedule_late() {
        for mut connection in [
            json!({"sync_frequency": 60, "schedule_type": "manual"}),
            json!({"sync_frequency": 60, "schedule": {"schedule_type": "CRON"}}),
        ] {
            assert_eq!(health(4000, connection.clone()).state, State::Healthy);
            connection["status"] = json!({"update_state": "delayed"});
            assert_eq!(health(1, connection).state, State::Late);
        }
    }

    #[test]
    fn a_failure_counts_when_no_retry_will_mend_it_in_time() {
        let task = json!({"tasks": [{"code": "reconnect"}]});
        for (synced, failed, status, schedule, state) in [
            (2, 1, json!({}), "auto", State::Healthy),
            (2, 1, task.clone(), "auto", State::Broken),
            (1, 2, task, "auto", State::Healthy),
            (9, 1, json!({}), "auto", State::Broken),
            (2, 1, json!({}), "manual", State::Broken),
            (
                0,
                9,
                json!({"setup_state": "broken"}),
                "auto",
                State::Broken,
            ),
            (9, 1, json!({"sync_state": "paused"}), "auto", State::Paused),
        ] {
            let connection = json!({
                "sync_frequency": 60, "failed_at": ago(failed), "status": status, "schedule_type": schedule,
            });
            assert_eq!(
                health(synced, connection.clone()).state,
                state,
                "{connection}"
            );
        }
    }

    #[test]
    fn without_a_task_the_status_gives_the_cause() {
        let rescheduled =
            json!({"sync_state": "rescheduled", "rescheduled_for": "2027-01-15T09:00:00Z"});
        for (status, start) in [
            (json!({"warnings": [{"message": "Slow"}]}), "late: Slow"),
            (rescheduled, "late: Rescheduled for 2027-01-15T09:00:00Z"),
            (
                json!({"setup_state": "incomplete"}),
                "broken: Its setup is incomplete",
            ),
        ] {
            let said = health(99, json!({"status": status})).to_string();
            assert!(said.starts_with(start), "{said}");
        }
    }

    #[test]
    fn the_cause_is_in_fivetrans_words_and_its_details_are_not_stored() {
        let status = json!({
            "setup_state": "broken", "warnings": [{"message": "A table was re-synced"}],
            "tasks": [{"message": "The password has expired", "details": "for replicator"}, 7, {"code": "reconnect"}],
        });
        let health = health(9, json!({"status": status}));
        assert_eq!(
            health.to_string(),
            "broken: The password has expired; reconnect"
        );
        assert_eq!(health.details, ["for replicator"]);
        assert!(!json!(health).to_string().contains("replicator"));
    }
}

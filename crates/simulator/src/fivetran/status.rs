//! A connection's schedule, and how its syncs are going.

use std::time::Duration;

use serde_json::{Value, json};

use super::Connection;
use crate::stamp;

#[derive(Clone, Debug)]
pub struct Status {
    /// In minutes. Fivetran reports it for a manual schedule too.
    pub sync_frequency: u32,
    pub is_manual: bool,
    pub failed_at: Option<String>,
    /// Whether Fivetran itself calls the connection delayed.
    pub is_delayed: bool,
    /// Each is a code and a message.
    pub tasks: Vec<(String, String)>,
    pub warnings: Vec<(String, String)>,
}

/// The schedule is manual, so that a new connection's fixed time of sync never makes it late.
impl Default for Status {
    fn default() -> Self {
        Self {
            sync_frequency: 360,
            is_manual: true,
            failed_at: None,
            is_delayed: false,
            tasks: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

impl Connection {
    pub fn every(mut self, minutes: u32) -> Self {
        self.status.sync_frequency = minutes;
        self.status.is_manual = false;
        self
    }

    pub fn synced_ago(mut self, age: Duration) -> Self {
        self.succeeded_at = Some(ago(age));
        self
    }

    pub fn paused(mut self) -> Self {
        self.paused = true;
        self
    }

    /// It cannot reach its source, so it lists no columns either.
    pub fn broken(mut self, message: &str) -> Self {
        self.setup_state = "broken".into();
        self.status.is_delayed = true;
        self.status.tasks.push(("reconnect".into(), message.into()));
        self.status.failed_at = Some(ago(Duration::from_mins(12)));
        self
    }

    pub fn warning(mut self, code: &str, message: &str) -> Self {
        self.status.warnings.push((code.into(), message.into()));
        self
    }

    pub(super) fn add_health(&self, json: &mut Value) {
        let status = &self.status;
        let sync_state = if self.paused { "paused" } else { "scheduled" };
        json["paused"] = json!(self.paused);
        json["succeeded_at"] = json!(self.succeeded_at);
        json["failed_at"] = json!(status.failed_at);
        json["sync_frequency"] = json!(status.sync_frequency);
        json["schedule_type"] = json!(if status.is_manual { "manual" } else { "auto" });
        json["status"] = json!({
            "setup_state": self.setup_state, "sync_state": sync_state,
            "update_state": if status.is_delayed { "delayed" } else { "on_schedule" },
            "is_historical_sync": false,
            "tasks": alerts(&status.tasks), "warnings": alerts(&status.warnings),
        });
    }
}

fn alerts(alerts: &[(String, String)]) -> Value {
    let alert = |(code, message): &(String, String)| json!({"code": code, "message": message, "details": ""});
    alerts.iter().map(alert).collect()
}

fn ago(age: Duration) -> String {
    stamp::iso(stamp::now_millis() - age.as_millis() as i64)
}

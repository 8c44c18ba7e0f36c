//! Everything that changes the account goes through here, and is written down before it is done.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_clients::http::Response;
use fivetran_lineage_clients::snowflake::sql::QueryError;
use fivetran_lineage_clients::snowflake::{Snowflake, TABLE_TYPES};
use fivetran_lineage_core::event::{Events, Trigger};
use fivetran_lineage_core::{ColumnEdge, Columns, DesiredEdge, Owner, SourceKey, Transformation};
use jiff::Timestamp;

use super::scratch::{MAX_FILLERS, Probe, Scratch, TABLES};
use super::visibility::ReadMethod;
use super::{requests, say};
use crate::Context;

/// Ctrl-C never cuts a call short: a statement that was left running could outlast the clean-up.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Sandbox<'a> {
    pub snowflake: &'a Snowflake,
    pub scratch: Scratch,
    pub wait: Duration,
    context: &'a Context,
    /// A method of reading that has been seen to work.
    pub read_method: Cell<Option<ReadMethod>>,
    /// The edges that may be there.
    pub sent: RefCell<BTreeSet<Probe>>,
    /// The kind and name of each object that may be there, oldest first.
    pub made: RefCell<Vec<(&'static str, String)>>,
}

impl<'a> Sandbox<'a> {
    pub fn new(
        snowflake: &'a Snowflake,
        context: &'a Context,
        scratch: Scratch,
        wait: Duration,
    ) -> Self {
        Self {
            snowflake,
            scratch,
            wait,
            context,
            read_method: Cell::default(),
            sent: RefCell::default(),
            made: RefCell::default(),
        }
    }

    pub fn assume_everything_exists(&self, with_fillers: bool) {
        // With one filler listed, the others are at least looked for before their table is dropped.
        let fillers = (0..if with_fillers { MAX_FILLERS } else { 1 }).map(Probe::Filler);
        self.sent
            .replace(Probe::NAMED.iter().copied().chain(fillers).collect());
        let [default, other] = self.scratch.roles();
        let name = &self.scratch.name;
        self.made.replace(vec![
            ("DATABASE", name.clone()),
            ("ROLE", default),
            ("ROLE", other),
            ("USER", name.clone()),
        ]);
    }

    pub fn check_interrupt(&self) -> Result<()> {
        if self.context.is_interrupted() {
            Err(ErrorKind::OutOfTime.error("interrupted"))
        } else {
            Ok(())
        }
    }

    pub async fn let_changes_show(&self) -> Result<()> {
        say(&format!(
            "waiting {} for the changes to show",
            humantime::format_duration(self.wait)
        ));
        let began = tokio::time::Instant::now();
        while began.elapsed() < self.wait && !self.context.is_interrupted() {
            self.context
                .deadline()
                .pause(self.wait.saturating_sub(began.elapsed()))
                .await;
        }
        self.check_interrupt()
    }

    pub async fn execute(&self, statement: &str) -> std::result::Result<(), QueryError> {
        let deadline = Deadline::after(CALL_TIMEOUT);
        self.snowflake
            .session(&deadline)
            .query(statement)
            .await
            .map(drop)
    }

    /// Uses neither `OR REPLACE` nor `IF NOT EXISTS`, because what is there already is not ours to drop.
    pub async fn create(
        &self,
        kind: &'static str,
        name: &str,
        properties: &str,
    ) -> std::result::Result<(), QueryError> {
        self.check_interrupt()?;
        self.made.borrow_mut().push((kind, name.into()));
        let outcome = self
            .execute(&format!("CREATE {kind} {name} {properties}"))
            .await;
        // A statement that got no answer may still have run.
        if let Err(QueryError::Sql(_)) = outcome {
            self.made.borrow_mut().pop();
        }
        outcome
    }

    pub async fn create_database(&self) -> Result<()> {
        if let Err(error) = self.create("DATABASE", &self.scratch.name, "").await {
            return Err(ErrorKind::Config.error(format!(
                "the user's default role needs CREATE DATABASE on the account: {}",
                error.into_sql()?
            )));
        }
        for table in TABLES {
            self.replace_table(table).await?;
        }
        Ok(())
    }

    pub async fn replace_table(&self, table: &str) -> Result<()> {
        self.check_interrupt()?;
        let table = self.scratch.table(table);
        let statement =
            format!("CREATE OR REPLACE TABLE {table} (A NUMBER, B NUMBER, \"Mixed\" NUMBER)");
        match self.execute(&statement).await {
            Ok(()) => Ok(()),
            Err(error) => {
                Err(ErrorKind::Config
                    .error(format!("cannot create {table}: {}", error.into_sql()?)))
            }
        }
    }

    /// Call this before the first edge is sent, because an edge that cannot be deleted would stay for a year.
    pub async fn check_can_delete(&self) -> Result<()> {
        let response = self.delete_as(Probe::Control, TABLE_TYPES[0]).await?;
        match response.status.as_u16() {
            403 => Err(response
                .unexpected("grant DELETE LINEAGE on the account to the user's default role")),
            _ => Ok(()),
        }
    }

    pub async fn post(&self, probe: Probe, columns: &[(&str, &str)]) -> Result<Response> {
        self.post_as(self.snowflake, None, probe, columns).await
    }

    /// Sends the same event as a sync would.
    pub async fn post_as(
        &self,
        user: &Snowflake,
        role: Option<&str>,
        probe: Probe,
        columns: &[(&str, &str)],
    ) -> Result<Response> {
        self.check_interrupt()?;
        let edge = self.scratch.edge(probe);
        let item = SourceKey {
            schema: self.scratch.id(),
            table: edge.source.name.clone(),
        };
        let desired = DesiredEdge {
            item,
            job: "live_check".into(),
            edge,
            columns: Columns::Off,
        };
        let column = |&(source, target): &(&str, &str)| ColumnEdge {
            source: source.into(),
            target: target.into(),
            how: Transformation::Copied,
        };
        let columns: Vec<_> = columns.iter().map(column).collect();
        let trigger = Trigger {
            created: Timestamp::now(),
            sync_id: None,
        };
        let owner = Owner::from_key("live-check");
        let events = Events::new(&owner, &trigger, None);
        let deadline = Deadline::after(CALL_TIMEOUT);
        self.sent.borrow_mut().insert(probe);
        requests::post(
            &user.session(&deadline),
            &events.of(&desired, &columns),
            role,
        )
        .await
    }

    pub async fn delete_as(&self, probe: Probe, target_type: &str) -> Result<Response> {
        let deadline = Deadline::after(CALL_TIMEOUT);
        requests::delete(
            &self.snowflake.session(&deadline),
            &self.scratch.edge(probe),
            target_type,
        )
        .await
    }

    /// Deletes by both types. A 400 or 404 may only mean that one of them is wrong, or that the edge is not there.
    pub async fn delete(&self, probe: Probe) -> Result<()> {
        for target_type in TABLE_TYPES {
            let response = self.delete_as(probe, target_type).await?;
            if !matches!(response.status.as_u16(), 200..300 | 400 | 404 | 422) {
                return Err(response
                    .unexpected("grant DELETE LINEAGE on the account to the user's default role"));
            }
        }
        Ok(())
    }
}

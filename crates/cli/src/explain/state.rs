//! Compares what Fivetran, the ledger and Snowflake say of one table, and chooses the next step.

use fivetran_lineage_clients::snowflake::Presence;
use fivetran_lineage_core::plan::Policy;
use fivetran_lineage_core::{ConnectionState, Dataset, Edge, EdgeRecord, EdgeState, Reason, Skip};
use fivetran_lineage_graph::questions::health::Health;
use fivetran_lineage_sync::publish::{Preview, Previewer};
use jiff::Timestamp;
use serde::Serialize;

use super::rules;
use super::search::FoundTable;
use crate::output::text::counted;
use crate::{Context, Result};

#[derive(Serialize)]
pub struct Explanation {
    pub connection: String,
    pub name: String,
    pub table: String,
    pub fivetran: String,
    pub health: Health,
    pub rules: Vec<String>,
    /// A table that has no edge and should have none has no source dataset.
    pub source: Option<Dataset>,
    pub target: Option<String>,
    pub ledger: String,
    pub snowflake: String,
    /// It is `None` where Snowflake was not asked, or did not say.
    pub has_edge: Option<bool>,
    /// It is about the edge alone, whatever the connection's health.
    pub ok: bool,
    pub next: String,
}

enum Next {
    Fine(String),
    Fix(String),
}

struct Facts<'a> {
    table: &'a FoundTable,
    preview: &'a Preview,
    /// The table should have this edge.
    desired: Option<&'a Edge>,
    record: Option<&'a EdgeRecord>,
    is_served: bool,
    prunes: bool,
}

pub async fn explain(
    table: &FoundTable,
    previewer: &Previewer,
    context: &Context,
) -> Result<Explanation> {
    let connection = &table.connection;
    // With no room for columns, the preview does not spend Fivetran's source quota on them.
    let policy = Policy {
        column_budget: 0,
        ..previewer.catalog.settings.policy
    };
    let preview = previewer
        .preview(&context.job(&connection.id, policy))
        .await?;
    let desired = preview
        .desired
        .edges
        .iter()
        .find(|edge| edge.item == table.key)
        .map(|edge| &edge.edge);
    let live = || {
        preview
            .records
            .values()
            .filter(|record| !record.is_removed())
    };
    let record = (live().find(|record| Some(&record.edge) == desired))
        .or_else(|| live().find(|record| record.item == table.key));
    let is_served = previewer.catalog.settings.serves(&connection.id);
    let facts = Facts {
        table,
        preview: &preview,
        desired,
        record,
        is_served,
        prunes: policy.prune,
    };

    let edge = desired.or(record.map(|record| &record.edge));
    let deadline = context.deadline();
    let session = previewer.catalog.snowflake.session(&deadline);
    let presence = match edge {
        Some(edge) => Some(
            session
                .presence(edge)
                .await
                .unwrap_or_else(|error| Presence::Unknown(error.to_string())),
        ),
        None => None,
    };
    let (snowflake, has_edge) = match &presence {
        None => ("not asked".into(), None),
        Some(Presence::Present) => ("has the edge".into(), Some(true)),
        Some(Presence::Absent) => ("does not have the edge".into(), Some(false)),
        Some(Presence::Unknown(reason)) => (format!("did not say: {reason}"), None),
    };
    let health = Health::of(connection, Timestamp::now());
    let (ok, next) = match facts.next(has_edge) {
        Next::Fine(text) if !health.is_healthy() => {
            let stale = format!(
                "the connection is {}, so its tables may be stale",
                health.state
            );
            (
                true,
                format!("look in Fivetran: {stale}. For the edge: {text}"),
            )
        }
        Next::Fine(text) => (true, text),
        Next::Fix(text) => (false, text),
    };
    Ok(Explanation {
        connection: connection.id.clone(),
        name: connection.name.clone(),
        table: table.key.to_string(),
        fivetran: facts.selection(),
        health,
        rules: rules::applying_to(table, &previewer.catalog.settings),
        source: edge.map(|edge| edge.source.clone()),
        target: edge
            .map(|edge| edge.target.name.clone())
            .or(table.target.as_ref().map(ToString::to_string)),
        ledger: match previewer.ledger {
            Some(_) => facts.ledger(previewer.states.get(&connection.id)),
            None => "there is none; give --stack or LEDGER_TABLE".into(),
        },
        snowflake,
        has_edge,
        ok,
        next,
    })
}

impl Facts<'_> {
    /// Finds the skip that is about the table, its schema or its whole connection.
    fn skip<'a>(&self, skips: &'a [Skip], reasons: impl Fn(Reason) -> bool) -> Option<&'a Skip> {
        let FoundTable {
            connection, key, ..
        } = self.table;
        let target = self.desired.map(|edge| &edge.target.name);
        let subjects = [
            Some(&key.to_string()),
            target,
            Some(&key.schema),
            Some(&connection.name),
            Some(&connection.id),
        ];
        let about = |subject: &String| {
            skips
                .iter()
                .find(|skip| skip.subject == *subject && reasons(skip.reason))
        };
        subjects.into_iter().flatten().find_map(about)
    }

    fn selection(&self) -> String {
        let is_deleted = self
            .skip(&self.preview.desired.skips, |reason| {
                reason == Reason::DeletedAtSource
            })
            .is_some();
        match (
            is_deleted,
            self.table.is_selected,
            self.table.connection.succeeded_at,
        ) {
            (true, ..) => "deleted at the source".into(),
            (_, false, _) => "not selected".into(),
            (_, true, Some(at)) => format!("selected; the connection last synced at {at:.0}"),
            (_, true, None) => "selected; the connection has never synced".into(),
        }
    }

    fn ledger(&self, state: Option<&ConnectionState>) -> String {
        let Some(record) = self.record else {
            return match state.and_then(|state| state.last_run.as_ref()) {
                Some(run) => format!(
                    "no record; the connection's last run, at {:.0}, was: {}",
                    run.at, run.outcome
                ),
                None => "no record, and no run of the connection".into(),
            };
        };
        let text = match record.state {
            EdgeState::Intended { .. } => "recorded, but not sent yet".into(),
            EdgeState::Sent(at) => format!(
                "sent at {at:.0}, with {}",
                counted(record.columns.len(), "column")
            ),
            EdgeState::Waiting(_) => format!("waiting since {:.0}", record.since),
            _ => match record.tries() {
                Some(tries) => format!("unresolved, last tried at {:.0}", tries.last),
                None => "being removed".into(),
            },
        };
        match self.desired {
            Some(edge) if *edge != record.edge => {
                format!("{text}, under other names: {}", record.edge)
            }
            _ => text,
        }
    }

    fn next(&self, has_edge: Option<bool>) -> Next {
        if !self.is_served {
            return Next::Fine(
                "nothing; to give it an edge, add the connection to CONNECTOR_ID".into(),
            );
        }
        let Some(desired) = self.desired else {
            return self.next_without_edge();
        };
        if has_edge == Some(true) {
            return Next::Fine("nothing".into());
        }
        let stops_the_edge = |reason| {
            matches!(
                reason,
                Reason::OverBudget | Reason::NameTooLong | Reason::SourceHidden
            )
        };
        let record = self.record.filter(|record| record.edge == *desired);
        let force = self.sync(" --force");
        match record {
            Some(record) if record.is_waiting() => {
                Next::Fine(format!("nothing; {}", Reason::Waiting.advice()))
            }
            Some(record) if record.tries().is_some() => {
                Next::Fix(format!("{}; then run {force}", advice(&record.refusal())))
            }
            Some(record) if record.is_sent() && has_edge.is_none() => Next::Fine(
                "look in Snowsight, since the edge was sent but cannot be read back".into(),
            ),
            Some(record) if record.is_sent() => Next::Fix(format!(
                "run {force}; a recreated table loses its edges, though a new edge can take two minutes to show"
            )),
            _ => match self.skip(&self.preview.plan.skips, stops_the_edge) {
                Some(skip) => Next::Fix(advice(skip)),
                None if self.preview.desired.has_never_synced => {
                    Next::Fine("nothing; the edge is sent after the connection's first sync".into())
                }
                None => Next::Fix(format!(
                    "run {force}; if no webhook brings edges, `fivetran-lineage doctor` says why"
                )),
            },
        }
    }

    fn next_without_edge(&self) -> Next {
        if self
            .record
            .is_some_and(|record| self.preview.plan.held.contains(&record.edge.key()))
        {
            return Next::Fix(format!(
                "its removal is held; if `plan` looks right, run {}",
                self.sync(" --confirm-removals")
            ));
        }
        let Some(skip) = self.skip(&self.preview.desired.skips, |reason| {
            reason != Reason::AccountAssumed
        }) else {
            return Next::Fix("Fivetran's answers about the table disagree; try again".into());
        };
        let stale_edge = match (self.record, self.prunes) {
            (None, _) => "",
            (Some(_), true) => "; the next sync removes its edge",
            (Some(_), false) => "; its edge stays, since PRUNE is off",
        };
        match skip.reason {
            Reason::Disabled => Next::Fine(format!(
                "to give it an edge, select it in Fivetran's Schema tab{stale_edge}"
            )),
            Reason::Excluded => Next::Fine(format!(
                "it is excluded; to give it an edge, change that rule{stale_edge}"
            )),
            reason if reason.is_routine() => {
                Next::Fine(format!("nothing; {}{stale_edge}", reason.advice()))
            }
            _ => Next::Fix(advice(skip)),
        }
    }

    fn sync(&self, option: &str) -> String {
        format!(
            "`fivetran-lineage sync {}{option}`",
            self.table.connection.id
        )
    }
}

fn advice(skip: &Skip) -> String {
    match &skip.detail {
        Some(detail) => format!("{} ({detail})", skip.reason.advice()),
        None => skip.reason.advice().into(),
    }
}

//! Reads one connection's edges back.

use std::collections::BTreeSet;

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::sql::QueryError;
use fivetran_lineage_clients::snowflake::{Presence, Session};
use fivetran_lineage_core::{Completeness, Edge, EdgeRecords, Reason, Skip, TableName};
use fivetran_lineage_sync::publish::Publisher;
use serde::Serialize;

use crate::connections::Chosen;
use crate::{Context, each_edge};

#[derive(Default, Serialize)]
pub struct Verified {
    pub connection: String,
    pub name: String,
    pub present: usize,
    pub missing: Vec<Edge>,
    /// These edges lead into the connection's tables, and should not be there.
    pub stray: Vec<Edge>,
    /// Snowflake offers no read-back for these edges. They may well be there.
    pub unverified: usize,
    /// Fivetran has not created these tables yet. The skips name them.
    pub waiting: usize,
    /// These say why some edges were not looked for, or need not be there.
    pub skips: Vec<Skip>,
    pub error: Option<String>,
    #[serde(skip)]
    pub desired: Vec<Edge>,
    #[serde(skip)]
    pub read_back_refusal: Option<String>,
}

impl Verified {
    pub async fn read_back(chosen: &Chosen, publisher: &Publisher, context: &Context) -> Self {
        let mut verified = Self {
            connection: chosen.id.clone(),
            name: chosen.name.clone(),
            ..Self::default()
        };
        if let Err(error) = verified.fill(publisher, context).await {
            // Once a vendor has refused everything, that is every connection's error.
            verified.error = Some(
                publisher
                    .catalog
                    .check_vendors()
                    .err()
                    .unwrap_or(error)
                    .to_string(),
            );
        }
        verified
    }

    pub fn has_findings(&self) -> bool {
        !self.missing.is_empty()
            || !self.stray.is_empty()
            || self.unverified > 0
            || self.error.is_some()
    }

    async fn fill(&mut self, publisher: &Publisher, context: &Context) -> Result<()> {
        publisher.catalog.check_vendors()?;
        let job = context.job(&self.connection, publisher.catalog.settings.policy);
        let desired = publisher
            .catalog
            .lineage(&self.connection, &job.deadline)
            .await?;
        let is_partial = desired.completeness != Completeness::Complete;
        let is_relevant =
            |skip: &&Skip| desired.edges.is_empty() || (is_partial && !skip.reason.is_routine());
        self.skips = desired.skips.iter().filter(is_relevant).cloned().collect();
        let has_never_synced = desired.has_never_synced;
        self.desired = desired.into_edges();

        let answers = each_edge::ask(
            context,
            &publisher.catalog.snowflake,
            &self.desired,
            look_at,
        )
        .await;
        let mut first_error = Ok(());
        let mut visible_schemas = BTreeSet::new();
        for (edge, answer) in self.desired.iter().zip(answers) {
            let (presence, other_edges) = match answer {
                Ok(answer) => answer,
                Err(error) => {
                    first_error = first_error.and(Err(error));
                    continue;
                }
            };
            self.stray.extend(other_edges);
            match presence {
                Presence::Present => {
                    self.present += 1;
                    visible_schemas
                        .extend(target_table(edge).map(|table| (table.database, table.schema)));
                }
                Presence::Absent => self.missing.push(edge.clone()),
                Presence::Unknown(reason) => {
                    self.unverified += 1;
                    self.read_back_refusal = Some(reason);
                }
            }
        }
        first_error?;
        self.set_waiting_aside(has_never_synced, &visible_schemas, publisher, context)
            .await
    }

    /// The ledger knows which tables are waiting. For a table that it does not know, Snowflake is asked.
    async fn set_waiting_aside(
        &mut self,
        has_never_synced: bool,
        visible_schemas: &BTreeSet<(String, String)>,
        publisher: &Publisher,
        context: &Context,
    ) -> Result<()> {
        let records = match publisher
            .ledger
            .as_ref()
            .filter(|_| !self.missing.is_empty())
        {
            Some(ledger) => ledger.records(&self.connection).await?,
            None => EdgeRecords::new(),
        };
        let mut has_sql_api = true;
        for edge in std::mem::take(&mut self.missing) {
            let table = target_table(&edge).filter(|table| {
                visible_schemas.contains(&(table.database.clone(), table.schema.clone()))
            });
            let is_waiting = match (records.get(&edge.key()), table) {
                (Some(record), _) => record.is_waiting,
                (None, Some(table)) if has_sql_api && !has_never_synced => {
                    match publisher
                        .catalog
                        .snowflake
                        .session(&context.deadline())
                        .columns(&table)
                        .await
                    {
                        Err(QueryError::Sql(error)) => error.is_unknown_object(),
                        described => {
                            has_sql_api = described.is_ok();
                            false
                        }
                    }
                }
                (None, _) => has_never_synced,
            };
            if is_waiting {
                self.waiting += 1;
                self.skips.push(Reason::Waiting.of(&edge.target.name));
            } else {
                self.missing.push(edge);
            }
        }
        Ok(())
    }
}

/// Returns whether the edge is there, and the other edges into its table. Usually one request tells both.
async fn look_at(session: &Session<'_>, edge: &Edge) -> Result<(Presence, Vec<Edge>)> {
    let sources = session.sources_of(&edge.target).await?;
    let found = sources.into_iter().map(|source| Edge {
        source,
        target: edge.target.clone(),
    });
    let (same, mut others): (Vec<_>, Vec<_>) =
        found.partition(|found| found.identity() == edge.identity());
    if !same.is_empty() {
        return Ok((Presence::Present, others));
    }
    // A list may leave out a node's type or namespace, so only a request for the very edge shows that it is absent.
    others.retain(|other| {
        (&other.source.namespace, &other.source.name) != (&edge.source.namespace, &edge.source.name)
    });
    Ok((session.presence(edge).await?, others))
}

fn target_table(edge: &Edge) -> Option<TableName> {
    edge.target.name.parse().ok()
}

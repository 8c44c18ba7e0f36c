//! Reads one connection's edges back.

use std::collections::BTreeSet;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::sql::QueryError;
use fivetran_lineage_clients::snowflake::{Presence, Session};
use fivetran_lineage_core::plan::is_waiting;
use fivetran_lineage_core::{Completeness, Dataset, Edge, EdgeRecords, Reason, Skip, TableName};
use fivetran_lineage_sync::ledger::Ledger;
use serde::Serialize;

use super::strays::Likeness;
use crate::connections::Chosen;
use crate::{Context, each_edge};

#[derive(Default, Serialize)]
pub struct Verified {
    pub connection: String,
    pub name: String,
    pub present: usize,
    pub missing: Vec<Edge>,
    /// Edges that look like ours and should not be there.
    pub stray: Vec<Edge>,
    /// Snowflake offers no read-back for these edges. They may well be there.
    pub unverified: usize,
    /// Fivetran has not created these tables yet. The skips name them.
    pub waiting: usize,
    /// Why some edges were not looked for, or need not be there.
    pub skips: Vec<Skip>,
    pub error: Option<String>,
    #[serde(skip)]
    pub desired: Vec<Edge>,
    /// The read left no doubt, so any other edge on the connection's record is false.
    #[serde(skip)]
    pub wants_only_desired: bool,
    /// Edges into the connection's tables that do not look like its own.
    #[serde(skip)]
    pub other_edges: Vec<Edge>,
    #[serde(skip)]
    pub read_back_refusal: Option<String>,
}

impl Verified {
    pub async fn read_back(
        chosen: &Chosen,
        catalog: &Catalog,
        ledger: Option<&Ledger>,
        context: &Context,
    ) -> Self {
        let mut verified = Self {
            connection: chosen.id.clone(),
            name: chosen.name.clone(),
            ..Self::default()
        };
        if let Err(error) = verified.fill(catalog, ledger, context).await {
            // Once a vendor has refused everything, that is every connection's error.
            verified.error = Some(catalog.check_vendors().err().unwrap_or(error).to_string());
        }
        verified
    }

    pub fn has_findings(&self) -> bool {
        !self.missing.is_empty()
            || !self.stray.is_empty()
            || self.unverified > 0
            || self.skips.iter().any(|skip| skip.reason.is_failure())
            || self.error.is_some()
    }

    async fn fill(
        &mut self,
        catalog: &Catalog,
        ledger: Option<&Ledger>,
        context: &Context,
    ) -> Result<()> {
        catalog.check_vendors()?;
        let mut desired = catalog
            .lineage(&self.connection, &context.deadline())
            .await?;
        let records = match ledger {
            Some(ledger) => ledger.records(&self.connection).await?,
            None => EdgeRecords::new(),
        };
        let is_partial = desired.completeness == Completeness::Partial;
        let is_relevant = |skip: &&Skip| {
            desired.edges.is_empty()
                || skip.reason.is_failure()
                || (is_partial && !skip.reason.is_routine())
        };
        self.skips = desired.skips.iter().filter(is_relevant).cloned().collect();
        self.wants_only_desired =
            !is_partial && !desired.source_hidden && catalog.settings.policy.prune;

        let deselected = std::mem::take(&mut desired.deselected);
        let loaded = desired
            .edges
            .iter()
            .map(|it| (it.item.clone(), it.edge.clone()));
        let recorded = records
            .values()
            .map(|it| (it.item.clone(), it.edge.clone()));
        let likeness = Likeness::new(&self.connection, loaded.chain(deselected).chain(recorded));
        let has_never_synced = desired.has_never_synced;
        // Several tables can give the same edge.
        let distinct = BTreeSet::from_iter(desired.edges.into_iter().map(|it| it.edge));
        self.desired = Vec::from_iter(distinct);

        let visible_schemas = self.look_at_loaded_tables(catalog, context).await?;
        self.look_at_other_tables(&likeness, catalog, context)
            .await?;
        (self.stray, self.other_edges) = self
            .other_edges
            .drain(..)
            .partition(|edge| likeness.fits(edge));
        self.set_waiting_aside(
            has_never_synced,
            &visible_schemas,
            &records,
            catalog,
            context,
        )
        .await;
        Ok(())
    }

    /// Returns the schemas in which an edge is present.
    async fn look_at_loaded_tables(
        &mut self,
        catalog: &Catalog,
        context: &Context,
    ) -> Result<BTreeSet<String>> {
        let answers = each_edge::ask(context, &catalog.snowflake, &self.desired, look_at).await;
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
            self.other_edges.extend(other_edges);
            match presence {
                Presence::Present => {
                    self.present += 1;
                    visible_schemas.insert(edge.target.parent().to_owned());
                }
                Presence::Absent => self.missing.push(edge.clone()),
                Presence::Unknown(reason) => {
                    self.unverified += 1;
                    self.read_back_refusal = Some(reason);
                }
            }
        }
        first_error.map(|()| visible_schemas)
    }

    /// Looks at the tables that are deselected, or that only the ledger knows.
    async fn look_at_other_tables(
        &mut self,
        likeness: &Likeness,
        catalog: &Catalog,
        context: &Context,
    ) -> Result<()> {
        let loaded: BTreeSet<&Dataset> = self.desired.iter().map(|edge| &edge.target).collect();
        let others: Vec<&Edge> = likeness
            .one_edge_per_table()
            .filter(|edge| !loaded.contains(&edge.target))
            .collect();
        let ask =
            async |session: &Session<'_>, edge: &&Edge| edges_into(session, &edge.target).await;
        for found in each_edge::ask(context, &catalog.snowflake, &others, ask).await {
            self.other_edges.extend(found?);
        }
        // Without read-back every list is empty, and no loaded table has shown whether there is any.
        if let Some(edge) = others.first().filter(|_| loaded.is_empty()) {
            let deadline = context.deadline();
            let session = catalog.snowflake.shared_session(&deadline);
            if let Presence::Unknown(reason) = session.presence(edge).await? {
                self.unverified += others.len();
                self.read_back_refusal = Some(reason);
            }
        }
        Ok(())
    }

    /// The ledger knows which tables are waiting. For a table that it does not know, Snowflake is asked.
    async fn set_waiting_aside(
        &mut self,
        has_never_synced: bool,
        visible_schemas: &BTreeSet<String>,
        records: &EdgeRecords,
        catalog: &Catalog,
        context: &Context,
    ) {
        let mut has_sql_api = true;
        for edge in std::mem::take(&mut self.missing) {
            let is_schema_visible = visible_schemas.contains(edge.target.parent());
            let may_wait = is_waiting(false, is_schema_visible, has_never_synced);
            let is_waiting = match (
                records.get(&edge.key()),
                edge.target.name.parse::<TableName>(),
            ) {
                (Some(record), _) => record.is_waiting(),
                (None, Ok(table)) if may_wait && has_sql_api && !has_never_synced => {
                    let deadline = context.deadline();
                    match catalog.snowflake.session(&deadline).columns(&table).await {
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
    }
}

/// Returns whether the edge is there, and the other edges into its table. Usually one request tells both.
async fn look_at(session: &Session<'_>, edge: &Edge) -> Result<(Presence, Vec<Edge>)> {
    let found = edges_into(session, &edge.target).await?.into_iter();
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

async fn edges_into(session: &Session<'_>, target: &Dataset) -> Result<Vec<Edge>> {
    let edge = |source| Edge {
        source,
        target: target.clone(),
    };
    Ok(session
        .sources_of(target)
        .await?
        .into_iter()
        .map(edge)
        .collect())
}

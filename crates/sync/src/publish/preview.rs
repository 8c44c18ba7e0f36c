//! A run's read and plan, without the run.

use std::collections::BTreeMap;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::plan::Plan;
use fivetran_lineage_core::{ConnectionState, DesiredLineage, EdgeRecords, Usage};

use super::line::Line;
use super::session::LedgerSession;
use super::{Job, read};
use crate::ledger::{Ledger, Memory};

pub struct Preview {
    pub desired: DesiredLineage,
    /// The ledger has these records now.
    pub records: EdgeRecords,
    pub plan: Plan,
}

/// Reads all that a publisher would. What a run would write goes to a store in memory.
pub struct Previewer {
    pub catalog: Catalog,
    pub ledger: Option<Ledger>,
    pub states: BTreeMap<String, ConnectionState>,
    memory: Memory,
    line: Line,
}

impl Previewer {
    /// Reads the rules on record and every owner's state once, for all the previews that follow.
    pub async fn new(mut catalog: Catalog, ledger: Option<Ledger>) -> Result<Self> {
        let mut states = BTreeMap::new();
        if let Some(ledger) = &ledger {
            ledger.apply_rules(&mut catalog.settings).await?;
            states = ledger.all_states().await?;
        }
        let memory = Memory::default();
        memory.states.replace(states.clone());
        Ok(Self {
            catalog,
            ledger,
            states,
            memory,
            line: Line::default(),
        })
    }

    /// What the plan would use of the budget is not there for later previews.
    pub async fn preview(&self, job: &Job) -> Result<Preview> {
        let owner = job.owner.key();
        let mut session = LedgerSession::read(&self.memory, Some(self.line.join()), job).await?;
        let desired = read::read_once(&self.catalog, job).await?;
        if let Some(ledger) = &self.ledger {
            session.records = ledger.records(owner).await?;
        }
        let mut plan = session.plan(&self.catalog.fivetran, &desired).await?;

        let records = session.records;
        let usage = Usage::of(&records) + plan.growth;
        self.memory.set_usage(owner, usage);
        let refusals: Vec<_> = plan.refusals(&records).collect();
        plan.skips.extend(refusals);
        Ok(Preview {
            desired,
            records,
            plan,
        })
    }
}

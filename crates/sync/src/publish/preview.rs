//! A run's read and plan, without the run.

use std::collections::BTreeMap;

use fivetran_lineage_core::plan::Plan;
use fivetran_lineage_core::{ConnectionState, DesiredLineage, EdgeRecords, Usage};

use super::ledger_session::LedgerSession;
use super::{Job, Publisher, read};
use fivetran_lineage_clients::catalog::Purpose;
use fivetran_lineage_clients::error::Result;

pub struct Preview {
    pub desired: DesiredLineage,
    /// These are the records as the ledger has them now.
    pub records: EdgeRecords,
    pub plan: Plan,
}

impl Publisher {
    /// Reads every owner's state once, for all the previews that follow.
    pub async fn begin_previews(&self) -> Result<BTreeMap<String, ConnectionState>> {
        let Some(ledger) = &self.ledger else {
            return Ok(BTreeMap::new());
        };
        ledger.check_account().await?;
        let states = ledger.states().await?;
        for (owner, state) in &states {
            self.budget.set_usage(owner, state.usage);
        }
        Ok(states)
    }

    /// Reads all that `publish` would, and writes nothing. Later previews have that much less of the budget.
    pub async fn preview(
        &self,
        job: &Job,
        states: &BTreeMap<String, ConnectionState>,
    ) -> Result<Preview> {
        let state = states.get(job.owner.key()).cloned().unwrap_or_default();
        let mut ledger = LedgerSession::unleased(self, job, state);
        let desired = read::read_once(&self.catalog, job, Purpose::Read)
            .await?
            .desired;
        ledger.read_records(&desired).await?;
        let mut plan = self.plan(job, &desired, &mut ledger).await?;

        let records = ledger.records;
        self.budget
            .set_usage(job.owner.key(), Usage::of(&records) + plan.growth);
        let unresolved = plan.unresolved.iter().filter_map(|key| records.get(key));
        plan.skips.extend(unresolved.map(|record| record.refusal()));
        Ok(Preview {
            desired,
            records,
            plan,
        })
    }
}

//! Publishes one connection: **read** Fivetran and the ledger, make a **plan**, and **apply** it to Snowflake.
//!
//! The webhook, the worker and the command all come through [`Publisher::publish`].

mod apply;
mod budget;
mod columns;
mod job;
mod ledger_session;
mod preview;
mod read;
mod recorder;
mod remove;
mod report;
mod run;
mod send;
mod tasks;
mod waves;

use budget::SharedBudget;
use fivetran_lineage_core::plan::{Diff, Plan};
use fivetran_lineage_core::{DesiredLineage, Reason};
pub use job::{Job, Lineage, Origin, Resume};
use ledger_session::LedgerSession;
pub use preview::Preview;
pub use report::{Outcome, Report};

use crate::ledger::Ledger;
use fivetran_lineage_clients::aws::Aws;
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::{Catalog, connect};

/// Jobs may run side by side. They share each vendor's limits and the budget, until [`Publisher::reset`].
pub struct Publisher {
    pub catalog: Catalog,
    pub ledger: Option<Ledger>,
    budget: SharedBudget,
}

impl Publisher {
    /// Brings the owner's edges in Snowflake in line with Fivetran. A failure is part of the report.
    pub async fn publish(&self, job: &Job) -> Report {
        let mut report = Report::new(job.owner.key());
        if matches!(job.lineage, Lineage::FromFivetran)
            && !self.catalog.settings.serves(job.owner.key())
        {
            report.skips.push(Reason::Excluded.of(&job.owner));
            return report;
        }
        let under_lease = async {
            self.catalog.check_vendors()?;
            let Some(mut ledger) = LedgerSession::open(self, job).await? else {
                return Ok(Outcome::AlreadyDone);
            };
            let outcome = self.read_plan_apply(job, &mut ledger, &mut report).await;
            ledger
                .close(outcome.unwrap_or_else(Outcome::Failed), &mut report)
                .await
        };
        report.outcome = job
            .deadline
            .bound(under_lease)
            .await
            .unwrap_or_else(Outcome::Failed);
        report
    }

    async fn read_plan_apply(
        &self,
        job: &Job,
        ledger: &mut LedgerSession<'_>,
        report: &mut Report,
    ) -> Result<Outcome> {
        let desired = read::desired_lineage(self, job, ledger).await?;
        report.note_read(&desired);
        if let Some(summary) = ledger.summary_that_holds(&desired) {
            report.note_summary(summary);
            return Ok(Outcome::Done);
        }
        ledger.read_records(&desired).await?;

        let plan = self.plan(job, &desired, ledger).await?;

        let outcome =
            apply::execute(&self.catalog.snowflake, job, &desired, plan, ledger, report).await?;
        if outcome == Outcome::Done {
            ledger.summarise(&desired);
        }
        Ok(outcome)
    }

    async fn plan(
        &self,
        job: &Job,
        desired: &DesiredLineage,
        ledger: &mut LedgerSession<'_>,
    ) -> Result<Plan> {
        let mut diff = Diff::new(desired, ledger.plan_inputs());
        columns::read(&self.catalog.fivetran, job, &mut diff, ledger).await?;
        let granted = ledger.claim_budget(&diff).await?;
        Ok(diff.plan(&ledger.records, granted))
    }

    /// A warm Lambda calls this before each piece of work, so that an earlier one's failures do not count against it.
    pub fn reset(&self) {
        self.catalog.fivetran.reset();
        self.catalog.snowflake.reset();
        self.budget.reset();
    }

    /// Makes no request, since credentials are fetched when a vendor is first asked.
    pub async fn new(settings: Settings, aws: &Aws) -> Result<Self> {
        Ok(Self {
            ledger: Ledger::open(&settings, aws).await?,
            catalog: Catalog::new(settings, aws).await?,
            budget: SharedBudget::default(),
        })
    }

    /// Also refuses settings with which the function could never publish, so that it does not start.
    pub async fn for_lambda(settings: Settings, aws: &Aws) -> Result<Self> {
        settings.account()?;
        connect::check_credentials(&settings)?;
        Self::new(settings, aws).await
    }
}

//! Publishes one connection: **read** Fivetran and the ledger, make a **plan**, and **apply** it to Snowflake.
//!
//! The webhook, the worker and the command all come through [`Publisher::publish`].

mod apply;
mod job;
mod line;
mod look;
mod preview;
mod read;
mod recorder;
mod remove;
mod report;
mod run;
mod send;
mod session;
mod tasks;
mod waves;

use std::sync::Once;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::aws::Aws;
use fivetran_lineage_clients::catalog::Purpose;
use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::Reason;
use futures_util::future::LocalBoxFuture;
pub use job::{Job, Lineage, Origin, Resume};
use line::Line;
pub use preview::{Preview, Previewer};
pub use report::{Outcome, Report};
use session::LedgerSession;

use crate::ledger::{Ledger, Memory, Store};

/// Jobs may run side by side. They share each vendor's limits and the budget, until [`Publisher::reset`].
pub struct Publisher {
    /// It has the rules that the settings bring. Runs go by [`Publisher::catalog_in_force`].
    pub catalog: Catalog,
    pub ledger: Option<Ledger>,
    memory: Memory,
    line: Line,
    lost_rules_warning: Once,
}

impl Publisher {
    /// Makes no request, since credentials are fetched when a vendor is first asked.
    pub async fn new(settings: Settings, aws: &Aws) -> Result<Self> {
        Ok(Self {
            ledger: Ledger::open(&settings, aws).await?,
            catalog: Catalog::new(settings, aws).await?,
            memory: Memory::default(),
            line: Line::default(),
            lost_rules_warning: Once::new(),
        })
    }

    /// Also refuses settings with which the function could never publish, so that it does not start.
    pub async fn for_lambda(settings: Settings, aws: &Aws) -> Result<Self> {
        settings.account()?;
        settings.check_credentials()?;
        Self::new(settings, aws).await
    }

    /// A warm Lambda calls this before each piece of work, so that an earlier one's failures do not count against it.
    pub fn reset(&self) {
        self.catalog.fivetran.reset();
        self.catalog.snowflake.reset();
        self.ledger.iter().for_each(Ledger::reset);
        self.memory.states.take();
    }

    /// Puts the settings' rules on record or, if they have none, gives a catalog with the rules on record.
    pub async fn catalog_in_force(&self) -> Result<Catalog> {
        let mut catalog = self.catalog.clone();
        let own = &self.catalog.settings.rules;
        if let Some(ledger) = &self.ledger
            && let Some(recorded) = ledger.bind(Some(own)).await?.rules_in_place_of(own)?
        {
            catalog.settings.rules = recorded;
            self.lost_rules_warning.call_once(|| {
                tracing::warn!(
                    "LINEAGE_RULES has no rule, so the rules on record in the ledger stay in force"
                );
            });
        }
        Ok(catalog)
    }

    /// Brings the owner's edges in Snowflake in line with Fivetran. A failure is part of the report.
    /// The box makes this crate compile the run, and not each caller.
    pub fn publish<'a>(&'a self, job: &'a Job) -> LocalBoxFuture<'a, Report> {
        Box::pin(self.report_on(job))
    }

    async fn report_on(&self, job: &Job) -> Report {
        let mut report = Report {
            owner: job.owner.to_string(),
            ..Report::default()
        };
        let reads_fivetran = matches!(job.lineage, Lineage::FromFivetran);
        if reads_fivetran && !self.catalog.settings.serves(job.owner.key()) {
            report.skips.push(Reason::Excluded.of(&job.owner));
            return report;
        }
        let turn = self.line.join();
        let under_lease = async {
            let mut catalog = match reads_fivetran {
                true => self.catalog_in_force().await?,
                false => self.catalog.clone(),
            };
            catalog.purpose = match job.origin {
                Origin::Queue { .. } => Purpose::QueuedWrite,
                Origin::Direct | Origin::Command => Purpose::Write,
            };
            catalog.check_vendors()?;
            let store: &dyn Store = match &self.ledger {
                Some(ledger) => {
                    ledger.bind(None).await?;
                    ledger
                }
                None => &self.memory,
            };
            let Some(mut session) = LedgerSession::open(store, turn, job).await? else {
                return Ok(Outcome::AlreadyDone);
            };
            let outcome = self.run(&catalog, job, &mut session, &mut report).await;
            let outcome = outcome.unwrap_or_else(Outcome::from);
            session.close(outcome, &mut report).await
        };
        let outcome = job.deadline.bound(under_lease).await;
        report.outcome = outcome.unwrap_or_else(Outcome::from);
        report
    }

    /// Reads, plans and applies, while `session` holds the lease.
    async fn run(
        &self,
        catalog: &Catalog,
        job: &Job,
        session: &mut LedgerSession<'_>,
        report: &mut Report,
    ) -> Result<Outcome> {
        let desired = read::desired_lineage(catalog, self.ledger.as_ref(), job, session).await?;
        report.name.clone_from(&desired.name);
        report.skips.extend_from_slice(&desired.skips);
        if let Some(summary) = session.summary_that_holds(&desired) {
            report.unchanged = summary.unchanged;
            report.skips.extend_from_slice(&summary.skips);
            return Ok(Outcome::Done);
        }
        session.read_records(&desired).await?;

        let snowflake = catalog.snowflake.shared_session(&job.deadline);
        if matches!(job.lineage, Lineage::Withdrawn(_))
            && !job.policy.forget_unconfirmed
            && job.resume.is_none()
        {
            let unconfirmed = look::out_of_sight(&snowflake, &session.records).await?;
            if !unconfirmed.is_empty() {
                report.skips.extend(unconfirmed);
                return Ok(Outcome::Done);
            }
        }
        if session.is_sweep_due(&desired) {
            look::record_strays(&catalog.snowflake, job, &desired, session).await?;
        }

        let plan = session.plan(&catalog.fivetran, &desired).await?;

        let outcome = apply::execute(snowflake, job, &desired, plan, session, report).await?;
        if outcome == Outcome::Done {
            session.summarise(&desired);
        }
        Ok(outcome)
    }
}

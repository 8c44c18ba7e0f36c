//! Read: find the edges that the job's owner should have.

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::catalog::{ConnectionRead, Purpose};
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::{Completeness, DesiredLineage, WebhookKind};

use super::ledger_session::LedgerSession;
use super::{Job, Lineage, Origin, Publisher};

pub async fn desired_lineage(
    Publisher {
        catalog, ledger, ..
    }: &Publisher,
    job: &Job,
    session: &LedgerSession<'_>,
) -> Result<DesiredLineage> {
    let purpose = match job.origin {
        Origin::Queue { .. } => Purpose::QueuedWrite,
        Origin::Direct => Purpose::Write,
    };
    if let Some(locator) = ledger.as_ref().and_then(|ledger| ledger.locator()) {
        catalog.set_locator(locator).await;
    }
    let read = read_once(catalog, job, purpose).await?;
    if let (Some(ledger), Some(locator)) = (ledger, catalog.known_locator().await) {
        ledger.remember_locator(&locator).await?;
    }
    // A cached destination is good enough to see that nothing has changed, but not to change the ledger's edges.
    if let Some((group, destination)) = read.destination
        && session.is_leased()
        && session.summary_that_holds(&read.desired).is_none()
        && catalog
            .fivetran
            .fresh_destination(&group, &job.deadline)
            .await?
            .found()
            != Some(destination)
    {
        return Ok(read_once(catalog, job, purpose).await?.desired);
    }
    Ok(read.desired)
}

pub async fn read_once(catalog: &Catalog, job: &Job, purpose: Purpose) -> Result<ConnectionRead> {
    Ok(match &job.lineage {
        Lineage::FromFivetran => {
            let mut read = catalog
                .read(job.owner.key(), purpose, &job.deadline)
                .await?;
            // Fivetran's API may not show a sync yet when its webhook arrives.
            read.desired.has_never_synced &= !matches!(
                job.webhook,
                Some(WebhookKind::Synced | WebhookKind::SyncedHistory)
            );
            read
        }
        Lineage::Given(desired) => desired.clone().into(),
        Lineage::Withdrawn(_) => DesiredLineage {
            completeness: Completeness::Gone,
            ..DesiredLineage::default()
        }
        .into(),
    })
}

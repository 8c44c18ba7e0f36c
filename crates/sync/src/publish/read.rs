//! Read: find the edges that the job's owner should have.

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::catalog::{ConnectionRead, Purpose};
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::{Completeness, DesiredLineage, WebhookKind};

use super::session::LedgerSession;
use super::{Job, Lineage, Origin};
use crate::ledger::Ledger;

pub async fn desired_lineage(
    catalog: &Catalog,
    ledger: Option<&Ledger>,
    job: &Job,
    session: &LedgerSession<'_>,
) -> Result<DesiredLineage> {
    let purpose = match job.origin {
        Origin::Queue { .. } => Purpose::QueuedWrite,
        Origin::Direct | Origin::Command => Purpose::Write,
    };
    let Some(ledger) = ledger else {
        return Ok(read_once(catalog, job, purpose).await?.desired);
    };
    if let Some(locator) = ledger.bind(None).await?.locator {
        catalog.set_locator(locator).await;
    }
    let read = read_once(catalog, job, purpose).await?;
    if let Some(locator) = catalog.known_locator().await {
        ledger.remember_locator(locator).await?;
    }
    // A cached destination is good enough to see that nothing has changed, but not to change the ledger's edges.
    if let Some((group, destination)) = read.destination
        && session.summary_that_holds(&read.desired).is_none()
    {
        let fresh = catalog.fivetran.fresh_destination(&group, &job.deadline);
        if fresh.await? != Some(destination) {
            return Ok(read_once(catalog, job, purpose).await?.desired);
        }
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

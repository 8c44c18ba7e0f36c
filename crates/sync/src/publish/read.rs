//! Read: find the edges that the job's owner should have.

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::catalog::{ConnectionRead, Purpose};
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::WebhookKind::{Synced, SyncedHistory};
use fivetran_lineage_core::{Completeness, DesiredLineage};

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
        return Ok(read_once(catalog, job, purpose).await?.0);
    };
    if let Some(locator) = ledger.bind(None).await?.locator {
        catalog.set_locator(locator).await;
    }
    let (desired, destination) = read_once(catalog, job, purpose).await?;
    if let Some(locator) = catalog.known_locator().await {
        ledger.remember_locator(locator).await?;
    }
    // A cached destination is good enough to see that nothing has changed, but not to change the ledger's edges.
    if let Some(cached) = destination
        && session.summary_that_holds(&desired).is_none()
    {
        let fresh = (catalog.fivetran).fresh_destination(&cached.id, &job.deadline);
        if fresh.await?.as_ref() != Some(&cached) {
            return Ok(read_once(catalog, job, purpose).await?.0);
        }
    }
    Ok(desired)
}

pub async fn read_once(catalog: &Catalog, job: &Job, purpose: Purpose) -> Result<ConnectionRead> {
    let gone = DesiredLineage {
        completeness: Completeness::Gone,
        ..DesiredLineage::default()
    };
    let (mut desired, destination) = match &job.lineage {
        Lineage::FromFivetran => (catalog.read(job.owner.key(), purpose, &job.deadline)).await?,
        Lineage::Given(desired) => (desired.clone(), None),
        Lineage::Withdrawn(_) => (gone, None),
    };
    // Fivetran's API may not show a sync yet when its webhook arrives.
    desired.has_never_synced &= !matches!(job.webhook, Some(Synced | SyncedHistory));
    Ok((desired, destination))
}

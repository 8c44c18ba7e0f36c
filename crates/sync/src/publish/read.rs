//! Read: find the edges that the job's owner should have.

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::WebhookKind::{Synced, SyncedHistory};
use fivetran_lineage_core::{Completeness, DesiredLineage};

use super::session::LedgerSession;
use super::{Job, Lineage};
use crate::ledger::Ledger;

pub async fn desired_lineage(
    catalog: &Catalog,
    ledger: Option<&Ledger>,
    job: &Job,
    session: &LedgerSession<'_>,
) -> Result<DesiredLineage> {
    let Some(ledger) = ledger else {
        return read_once(catalog, job).await;
    };
    if let Some(locator) = ledger.bind(None).await?.locator {
        catalog.set_locator(locator).await;
    }
    let desired = read_once(catalog, job).await?;
    if let Some(locator) = catalog.known_locator().await {
        ledger.remember_locator(locator).await?;
    }
    // A cached destination is good enough to see that nothing has changed, but not to change the ledger's edges.
    if let Some(cached) = &desired.destination
        && session.summary_that_holds(&desired).is_none()
    {
        let fresh = catalog
            .fivetran
            .fresh_destination(&cached.id, &job.deadline);
        if fresh.await?.as_ref() != Some(cached) {
            return read_once(catalog, job).await;
        }
    }
    Ok(desired)
}

pub async fn read_once(catalog: &Catalog, job: &Job) -> Result<DesiredLineage> {
    let mut desired = match &job.lineage {
        Lineage::FromFivetran => catalog.lineage(job.owner.key(), &job.deadline).await?,
        Lineage::Given(desired) => desired.clone(),
        Lineage::Withdrawn(_) => DesiredLineage {
            completeness: Completeness::Gone,
            ..DesiredLineage::default()
        },
    };
    // Fivetran's API may not show a sync yet when its webhook arrives.
    desired.has_never_synced &= !matches!(job.webhook, Some(Synced | SyncedHistory));
    Ok(desired)
}

//! The schedule queues a run for every connection, for those that are paused, deleted, or whose webhook was lost.

use std::collections::BTreeSet;

use fivetran_lineage_clients::aws::Queue;
use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_core::fivetran::Connection;
use fivetran_lineage_core::{Digest, Owner};
use fivetran_lineage_sync::publish::Publisher;

use crate::message::Message;
use crate::metrics;

/// Returns how many it queued. If only one of Fivetran and the ledger answers, its connections are still queued.
pub async fn queue_all(
    publisher: &Publisher,
    queue: &Queue,
    event_id: &str,
    deadline: &Deadline,
) -> Result<usize> {
    publisher.reset();
    // If the ledger cannot be read, each run finds that out for itself.
    let in_force = publisher.catalog_in_force().await;
    let settings = &in_force.as_ref().unwrap_or(&publisher.catalog).settings;
    let listed = match publisher.catalog.fivetran.connections(deadline).await {
        Err(error) if error.kind == ErrorKind::NoCredentials => {
            tracing::warn!(%error, "nothing is scheduled until there are credentials");
            return Ok(0);
        }
        Err(error) if error.wait().is_some() => {
            tracing::warn!(%error, "only the ledger's connections are scheduled");
            Ok(Vec::new())
        }
        listed => listed.inspect_err(metrics::emit_error),
    };
    let recorded = recorded_connections(publisher).await;

    let is_admitted =
        |it: &&Connection| settings.admits(&it.id, Some(&it.name), Some(&it.group_id));
    let listed_ids = listed.iter().flatten().filter(is_admitted).map(|it| &it.id);
    let recorded_ids = recorded.iter().flatten().filter(|id| settings.serves(id));
    let ids: BTreeSet<&String> = listed_ids.chain(recorded_ids).collect();
    let messages: Vec<_> = ids
        .iter()
        .map(|id| Message::new(id).for_queue(Digest::of([event_id, id])))
        .collect();
    queue.send(&messages).await?;
    tracing::info!(connections = messages.len(), "scheduled");
    listed.and(recorded)?;
    Ok(messages.len())
}

/// Also reports the budget's use, so that its alarm stays raised while no connection changes.
async fn recorded_connections(publisher: &Publisher) -> Result<Vec<String>> {
    let Some(ledger) = &publisher.ledger else {
        return Ok(Vec::new());
    };
    let owners = ledger.all_states().await?.into_keys();
    match ledger.recount().await {
        Ok(used) => metrics::emit_budget(used.total(), &publisher.catalog.settings),
        Err(error) => tracing::warn!(%error, "the budget was not counted again"),
    }
    Ok(owners
        .filter(|owner| Owner::from_key(owner).connection_id().is_some())
        .collect())
}

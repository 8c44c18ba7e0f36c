//! Removing what a run made, however it ended. Ctrl-C does not stop this; a second one does.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fivetran_lineage_clients::error::{Error, Result};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::sandbox::Sandbox;
use super::say;
use super::scratch::Probe;
use super::visibility::{EdgeVisibility, ReadMethod};

const READ_INTERVAL: Duration = Duration::from_secs(10);
/// One edge that cannot be deleted must not keep the others, nor an outage take hours.
const MAX_FAILURES: usize = 50;
/// Reading one filler back shows them all.
const FILLERS: Probe = Probe::Filler(0);

/// Returns a line for each thing that may be left.
pub async fn remove_all(sandbox: &Sandbox<'_>) -> Vec<String> {
    say(&format!("removing {}", sandbox.scratch.name));
    // Nobody knows how to delete the edges of a table that is gone.
    let (mut left, keeps_database) = match remove_edges(sandbox).await {
        Ok(standing) => {
            let line = |probe: &Probe| {
                format!(
                    "{}: still there after its DELETE",
                    sandbox.scratch.edge(*probe)
                )
            };
            let needs_table = |(probe, visibility): (&Probe, &EdgeVisibility)| {
                *visibility == EdgeVisibility::Attached || *probe == FILLERS
            };
            (
                standing.keys().map(line).collect(),
                standing.iter().any(needs_table),
            )
        }
        Err(error) => (vec![format!("edges: {error}")], true),
    };
    for (kind, name) in sandbox.made.take().into_iter().rev() {
        let failure = if kind == "DATABASE" && keeps_database {
            Some("kept, so that its edges can still be deleted".to_owned())
        } else {
            let dropped = sandbox
                .execute(&format!("DROP {kind} IF EXISTS {name}"))
                .await;
            dropped.err().map(|error| Error::from(error).to_string())
        };
        left.extend(failure.map(|failure| format!("{kind} {name}: {failure}")));
    }
    left
}

/// Returns the edges that are still there.
async fn remove_edges(sandbox: &Sandbox<'_>) -> Result<BTreeMap<Probe, EdgeVisibility>> {
    let sent = sandbox.sent.take();
    let deletes = stream::iter(&sent).map(|probe| sandbox.delete(*probe));
    let errors = deletes
        .buffer_unordered(sandbox.snowflake.concurrency)
        .filter_map(|deleted| std::future::ready(deleted.err()));
    if let Some(error) = errors.take(MAX_FAILURES).collect::<Vec<_>>().await.pop() {
        return Err(error);
    }

    let one_filler = |probe| {
        if let Probe::Filler(_) = probe {
            FILLERS
        } else {
            probe
        }
    };
    let mut unconfirmed: BTreeSet<Probe> = sent.into_iter().map(one_filler).collect();
    let began = Instant::now();
    let method = sandbox.read_method.get().unwrap_or(ReadMethod::Get);
    loop {
        let mut visibilities = BTreeMap::new();
        for probe in unconfirmed {
            visibilities.insert(probe, sandbox.read(method, probe, None).await?);
        }
        if let Some(why) = visibilities
            .values()
            .find_map(|visibility| visibility.is_there().err())
        {
            say(&format!(
                "some edges were deleted, but cannot be read back to confirm it: {why}"
            ));
        }
        visibilities.retain(|_, visibility| {
            matches!(
                visibility,
                EdgeVisibility::Attached | EdgeVisibility::External
            )
        });
        if visibilities.is_empty() || began.elapsed() >= sandbox.wait {
            return Ok(visibilities);
        }
        unconfirmed = visibilities.into_keys().collect();
        sleep(READ_INTERVAL).await;
    }
}

//! Removing what a run made, however it ended. Ctrl-C does not stop this; a second one does.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::lab::Lab;
use super::say;
use super::scratch::Probe;
use super::sight::{Sight, Way};
use crate::fault::Result;

const LOOKS_EVERY: Duration = Duration::from_secs(10);
/// One edge that cannot be deleted must not keep the others, nor an outage take hours.
const MOST_FAILURES: usize = 50;
/// Looking at one shows them all.
const FILLERS: Probe = Probe::Filler(0);

/// Gives a line for each thing that may be left.
pub async fn remove_all(lab: &Lab<'_>) -> Vec<String> {
    say(&format!("removing {}", lab.scratch.name));
    // Nobody knows how to delete the edges of a table that is gone.
    let (mut left, keeps_database) = match remove_edges(lab).await {
        Ok(standing) => {
            let line = |probe: &Probe| format!("{}: still there after its DELETE", lab.scratch.edge(*probe));
            let needs_table =
                |(probe, sight): (&Probe, &Sight)| *sight == Sight::Attached || *probe == FILLERS;
            (standing.keys().map(line).collect(), standing.iter().any(needs_table))
        }
        Err(fault) => (vec![format!("edges: {fault}")], true),
    };
    for (kind, name) in lab.made.take().into_iter().rev() {
        let failure = if kind == "DATABASE" && keeps_database {
            Some("kept, so that its edges can still be deleted".to_owned())
        } else {
            match lab.execute(&format!("DROP {kind} IF EXISTS {name}")).await {
                Ok(outcome) => outcome.err().map(|error| error.to_string()),
                Err(fault) => Some(fault.to_string()),
            }
        };
        left.extend(failure.map(|failure| format!("{kind} {name}: {failure}")));
    }
    left
}

/// Gives those that are still there.
async fn remove_edges(lab: &Lab<'_>) -> Result<BTreeMap<Probe, Sight>> {
    let sent = lab.sent.take();
    let deletes = stream::iter(&sent).map(|probe| lab.delete(*probe));
    let faults = deletes.buffer_unordered(lab.snowflake.concurrency).filter_map(async |it| it.err());
    if let Some(fault) = faults.take(MOST_FAILURES).collect::<Vec<_>>().await.pop() {
        return Err(fault);
    }

    let one_filler = |probe| if let Probe::Filler(_) = probe { FILLERS } else { probe };
    let mut unconfirmed: BTreeSet<Probe> = sent.into_iter().map(one_filler).collect();
    let (began, way) = (Instant::now(), lab.way.get().unwrap_or(Way::Get));
    loop {
        let mut sights = BTreeMap::new();
        for probe in unconfirmed {
            sights.insert(probe, lab.look(way, probe, None).await?);
        }
        if let Some(why) = sights.values().find_map(|sight| sight.is_there().err()) {
            say(&format!("some edges were deleted, but cannot be read back to confirm it: {why}"));
        }
        sights.retain(|_, sight| matches!(sight, Sight::Attached | Sight::External));
        if sights.is_empty() || began.elapsed() >= lab.wait {
            return Ok(sights);
        }
        unconfirmed = sights.into_keys().collect();
        sleep(LOOKS_EVERY).await;
    }
}

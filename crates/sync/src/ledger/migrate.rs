//! Format 1, which the releases before the rules were on record wrote.
//!
//! Any item is upgraded as it is read, so a command that only reads writes nothing. A run writes the upgraded items back:
//! the account's at its start, the head with its lease, and then the records. Each step can be repeated after a crash.

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::{EdgeRecord, EdgeRecords, EdgeState, Tries};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::store::{Changes, Store};
use super::{HEADS, Ledger, Scopes, by_key, edges_of};

pub const EARLIER_FORMAT: u32 = 1;

/// These fields have become a record's state. The others are unchanged.
#[derive(Deserialize)]
struct EarlierFields {
    state: EarlierState,
    rejection: Option<String>,
    was_accepted: Option<bool>,
    waiting: Option<bool>,
    after_delete: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum EarlierState {
    Intended,
    Sent(Timestamp),
    Unresolved(Tries),
    Removing,
}

pub fn upgraded(partition: &str, body: &str) -> serde_json::Result<Value> {
    let mut body: serde_json::Map<_, _> = match serde_json::from_str(body)? {
        Value::Object(fields) => fields,
        other => return Ok(other),
    };
    if let Some(owner) = partition.strip_prefix("edges#") {
        let state = upgraded_state(EarlierFields::deserialize(&body)?);
        body.insert("state".into(), json!(state));
        // An earlier naming scheme named more sources after their connection. No such name is worth holding on to.
        let namespace = body
            .get("edge")
            .and_then(|edge| edge["source"]["namespace"].as_str());
        if namespace.is_some_and(|namespace| namespace.ends_with(&format!("://{owner}"))) {
            body.insert("source_hidden".into(), true.into());
        }
    } else if partition == HEADS
        && let Some(Value::Object(state)) = body.get_mut("head")
    {
        // Without a summary, the owner's next run reads its records.
        state.remove("summary");
    }
    Ok(body.into())
}

fn upgraded_state(earlier: EarlierFields) -> EdgeState {
    let has_resolved = earlier.was_accepted == Some(true);
    match (earlier.state, earlier.after_delete.as_deref()) {
        (EarlierState::Intended, _) => EdgeState::Intended {
            has_resolved,
            refusals: 0,
        },
        (EarlierState::Sent(at), _) => EdgeState::Sent(at),
        (EarlierState::Unresolved(tries), _) => match earlier.rejection {
            Some(words) => EdgeState::Rejected {
                has_resolved,
                tries,
                words,
            },
            None if earlier.waiting == Some(true) => EdgeState::Waiting(tries),
            None if has_resolved => EdgeState::Unresolved(tries),
            None => EdgeState::Missing(tries),
        },
        (EarlierState::Removing, None) => EdgeState::Removing { failed_at: None },
        // The time of the last DELETE is not on record, so the next one is due at once.
        (EarlierState::Removing, Some("may_return")) => EdgeState::Removed {
            at: Timestamp::now(),
            repeated_at: Timestamp::UNIX_EPOCH,
        },
        (EarlierState::Removing, Some(_)) => EdgeState::StillVisible(Timestamp::UNIX_EPOCH),
    }
}

impl Ledger {
    /// The first release listed no holders, and an edge must be left to its holder before that has had a run.
    pub(super) async fn list_every_holder(&self) -> Result<()> {
        for owner in self.all_states().await?.into_keys() {
            let scopes = Scopes::of_records(self.records(&owner).await?.values());
            self.table.write_all(None, scopes.listing(&owner)).await?;
        }
        Ok(())
    }

    /// Reads the owner's records, and writes back those of format 1.
    pub(super) async fn migrated_records(&self, owner: &str, fence: &str) -> Result<EdgeRecords> {
        let items = self.table.query::<EdgeRecord>(&edges_of(owner)).await?;
        let outdated = items.iter().filter(|(_, item)| item.is_outdated);
        let outdated = Vec::from_iter(outdated.map(|(_, item)| item.value.clone()));
        let changes = Changes {
            stored: &outdated,
            ..Changes::default()
        };
        // If the lease is lost, the run's next write finds out.
        self.write(owner, fence, &changes).await?;
        Ok(by_key(items))
    }
}

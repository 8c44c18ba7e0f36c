//! Lets a run see that it has nothing to do, without reading the connection's records.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Diff, PlanInputs};
use crate::{Completeness, DesiredLineage, Digest, Skip, Usage};

/// Every run writes the summary again, so it must stay small.
const MAX_SKIPS: usize = 100;

/// Says that the records need no change for as long as the inputs are the same and nothing falls due.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    inputs: String,
    until: Timestamp,
    pub unchanged: usize,
    /// A run that is spared its plan still reports these.
    pub skips: Vec<Skip>,
}

impl Summary {
    /// Plans the next run, and summarises that plan if it is empty. So a summary cannot disagree with the planner.
    pub fn of(desired: &DesiredLineage, mut inputs: PlanInputs) -> Option<Self> {
        inputs.policy.force = false;
        inputs.retries_now = false;
        inputs.resume_after = None;
        let mut diff = Diff::new(desired, inputs);
        // What waits for room in the budget depends on the other connections.
        let wants_room = diff.demand() != Usage::default() || !diff.tables_to_ask().is_empty();
        if wants_room || diff.held() > 0 {
            return None;
        }
        let plan = diff.plan(inputs.records, Usage::default());
        let mut skips = plan.skips.clone();
        skips.extend(plan.refusals(inputs.records));
        (plan.changes_nothing() && skips.len() <= MAX_SKIPS).then(|| Self {
            inputs: digest(desired, inputs),
            until: diff.due.next_due.get(),
            unchanged: plan.unchanged,
            skips,
        })
    }

    /// Ignores `inputs.records`, which need not have been read.
    pub fn holds_for(&self, desired: &DesiredLineage, inputs: PlanInputs) -> bool {
        let has_retries = inputs.retries_now && !self.skips.is_empty();
        !inputs.policy.force
            && !has_retries
            && inputs.now < self.until
            && self.inputs == digest(desired, inputs)
    }
}

fn digest(desired: &DesiredLineage, inputs: PlanInputs) -> String {
    // Another release may plan differently.
    let release = env!("CARGO_PKG_VERSION");
    let lineage = (
        desired.completeness,
        &desired.partly_read,
        // After an incomplete read, the skips decide what may be removed.
        (desired.completeness == Completeness::Partial || desired.source_hidden)
            .then_some(&desired.skips),
        desired.is_implied,
        desired.source_hidden,
        desired.has_never_synced,
    );
    let rules = (
        inputs.policy.refresh_after,
        inputs.policy.prune,
        inputs.state.due_before,
    );
    let edges = desired
        .edges
        .iter()
        .map(|edge| serde_json::to_string(edge).unwrap_or_default());
    Digest::of(edges.chain([json!([release, lineage, rules]).to_string()])).to_string()
}

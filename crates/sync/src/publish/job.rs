//! What one run is asked to do.

use fivetran_lineage_core::event::Trigger;
use fivetran_lineage_core::plan::Policy;
use fivetran_lineage_core::{DesiredLineage, Owner, SourceKey, WebhookKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use fivetran_lineage_clients::deadline::Deadline;

pub struct Job {
    pub owner: Owner,
    pub lineage: Lineage,
    pub origin: Origin,
    /// The events get their time and their run ids from it.
    pub trigger: Trigger,
    /// It is `None` if no webhook caused the job.
    pub webhook: Option<WebhookKind>,
    pub resume: Option<Resume>,
    /// The lease is taken in this name. A message that is delivered again has the same one.
    pub lease_holder: String,
    pub policy: Policy,
    /// Decisions depend on this one reading of the local clock, which the ledger corrects by AWS's time.
    pub now: Timestamp,
    pub deadline: Deadline,
    /// It is called after each edge that has been dealt with.
    pub on_progress: Box<dyn Fn()>,
}

/// Where the desired edges come from.
#[derive(Clone)]
pub enum Lineage {
    FromFivetran,
    /// The caller has worked them out, as it does for an app.
    Given(DesiredLineage),
    /// Every edge is to be removed. Without a ledger, these are the ones that are taken to be there.
    Withdrawn(DesiredLineage),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The worker took the job from the queue, so it can come back later.
    Queue { sent_at: Timestamp },
    /// A webhook is waiting for the outcome, or it is a preview.
    Direct,
    /// A person is, who can wait for another run's lease, and wants every refused table tried now.
    Command,
}

/// Where an unfinished run goes on. It travels in queue messages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    /// The run's first part began at this time.
    pub started: Timestamp,
    pub after: Option<SourceKey>,
}

impl Job {
    /// Makes a job that reads Fivetran, and that no webhook caused.
    pub fn new(owner: Owner, lease_holder: String, policy: Policy, deadline: Deadline) -> Self {
        let now = Timestamp::now();
        Self {
            owner,
            lineage: Lineage::FromFivetran,
            origin: Origin::Direct,
            trigger: Trigger {
                created: now,
                sync_id: None,
            },
            webhook: None,
            resume: None,
            lease_holder,
            policy,
            now,
            deadline,
            on_progress: Box::new(|| ()),
        }
    }

    /// Says when the job's message was queued, if it came from the queue.
    pub(super) fn sent_at(&self) -> Option<Timestamp> {
        match self.origin {
            Origin::Queue { sent_at } => Some(sent_at),
            Origin::Direct | Origin::Command => None,
        }
    }

    pub(super) fn resume_after(&self) -> Option<&SourceKey> {
        self.resume.as_ref()?.after.as_ref()
    }
}

//! The one policy that says what becomes of a message after its run, and when it comes back.
//!
//! SQS counts every delivery toward a dead letter, and a FIFO queue can delay a message only by giving it back. So only a
//! message's first delivery is spent on a wait. A later wait replaces the message with a copy, whose count starts again.

use std::time::Duration;

use fivetran_lineage_sync::publish::Outcome;
use jiff::Timestamp;

use crate::message::Message;

/// The seconds after each failed delivery. They start short because a message blocks its connection's later ones, and end
/// long so that an outage of two hours makes no dead letter.
const BACK_OFF: [u64; 5] = [30, 90, 600, 3600, 3600];

pub enum Disposition {
    Delete,
    Replace(Message),
    GiveBack(Duration),
}

/// `deliveries` counts from 1.
pub fn decide(message: &Message, deliveries: usize, outcome: &Outcome) -> Disposition {
    match *outcome {
        Outcome::Done | Outcome::AlreadyDone => Disposition::Delete,
        Outcome::Unfinished(ref resume) => Disposition::Replace(Message {
            trigger: message.trigger.clone(),
            resume: Some(resume.clone()),
            hops: message.hops + 1,
            ..Message::new(&message.connection)
        }),
        Outcome::Waiting { delay, .. } if deliveries == 1 => Disposition::GiveBack(delay),
        Outcome::Waiting { delay, .. } => Disposition::Replace(Message {
            not_before: Timestamp::now().checked_add(delay).ok(),
            hops: message.hops + 1,
            ..message.clone()
        }),
        Outcome::Failed(_) => {
            let seconds = BACK_OFF[deliveries.clamp(1, BACK_OFF.len()) - 1];
            Disposition::GiveBack(Duration::from_secs(seconds))
        }
    }
}

/// Says for how long a copy that has just been queued must still wait.
pub fn wait_left(message: &Message, deliveries: usize) -> Option<Duration> {
    let not_before = message.not_before.filter(|_| deliveries == 1)?;
    not_before.duration_since(Timestamp::now()).try_into().ok()
}

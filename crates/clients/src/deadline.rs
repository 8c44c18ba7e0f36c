//! The time that a run has, with a margin in which to save its progress and answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use crate::error::{ErrorKind, Result};

const MAX_MARGIN: Duration = Duration::from_secs(10);
const INTERRUPT_CHECK_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Debug)]
pub struct Deadline {
    end: Instant,
    /// An `Instant` stands still while a laptop sleeps, and a lease does not.
    wall_clock_end: SystemTime,
    margin: Duration,
    interrupted: Arc<AtomicBool>,
}

impl Deadline {
    pub fn after(time: Duration) -> Self {
        Self::interruptible(time, Arc::default())
    }

    /// Raising the flag ends a run as gently as its deadline would.
    pub fn interruptible(time: Duration, interrupted: Arc<AtomicBool>) -> Self {
        Self {
            end: Instant::now() + time,
            wall_clock_end: SystemTime::now() + time,
            margin: (time / 5).min(MAX_MARGIN),
            interrupted,
        }
    }

    /// Gives a deadline for a request that must follow one already made. It ignores an interruption, and may begin
    /// after the last ordinary request has ended.
    pub fn extended(&self) -> Self {
        Self {
            margin: self.margin / 2,
            interrupted: Arc::default(),
            ..*self
        }
    }

    /// Gives a deadline for optional work, which must leave half of the time to what follows it.
    pub fn halved(&self) -> Self {
        Self::interruptible(self.time_to_begin() / 2, self.interrupted.clone())
    }

    pub fn time_left(&self) -> Duration {
        let by_wall_clock = self.wall_clock_end.duration_since(SystemTime::now());
        self.end
            .saturating_duration_since(Instant::now())
            .min(by_wall_clock.unwrap_or_default())
    }

    /// Says for how long new requests may still begin.
    pub fn time_to_begin(&self) -> Duration {
        if self.interrupted.load(Ordering::Relaxed) {
            Duration::ZERO
        } else {
            self.time_left().saturating_sub(self.margin)
        }
    }

    /// Says for how long a request that has begun may go on.
    pub fn time_to_finish(&self) -> Duration {
        self.time_left().saturating_sub(self.margin * 2 / 3)
    }

    pub fn is_near(&self) -> bool {
        self.time_to_begin().is_zero()
    }

    /// Sleeps, but not through an interruption.
    pub async fn pause(&self, time: Duration) {
        let wake = Instant::now() + time;
        while Instant::now() < wake && !self.is_near() {
            tokio::time::sleep_until(wake.min(Instant::now() + INTERRUPT_CHECK_INTERVAL)).await;
        }
    }

    /// Gives up on `work` just in time to answer, as the last resort against a stall.
    pub async fn bound<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::time::timeout_at(self.end - self.margin / 5, work)
            .await
            .unwrap_or_else(|_| {
                Err(ErrorKind::OutOfTime.error("the work did not finish before the deadline"))
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_that_has_slept_past_the_deadline_begins_no_request() {
        let mut deadline = Deadline::after(Duration::from_secs(300));
        assert!(!deadline.is_near());
        deadline.wall_clock_end -= Duration::from_secs(3600);
        assert!(deadline.is_near() && deadline.extended().is_near());
    }
}

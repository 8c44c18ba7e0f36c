//! Puts work off while little is left of Fivetran's hourly quota, which the account's other tools share.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use crate::error::{ErrorKind, Result};
use crate::http::Response;

/// The quota is a rolling hour, so after this long it is worth asking again.
const RECOVERS_IN: Duration = Duration::from_secs(30 * 60);
const TRIAL_REQUESTS_AN_HOUR: u64 = 500;

#[derive(Default)]
pub struct Quota {
    last: Option<Reading>,
    /// These connections were put off since the last response.
    put_off: BTreeSet<String>,
}

struct Reading {
    left: u64,
    size: u64,
    at: Instant,
}

impl Quota {
    pub(super) fn note(&mut self, response: &Response) {
        let number = |name| response.header(name)?.parse().ok();
        let numbers = number("x-rate-limit-remaining").zip(number("x-rate-limit"));
        self.last = numbers.map(|(left, size)| Reading {
            left,
            size,
            at: Instant::now(),
        });
        self.put_off.clear();
    }

    pub(super) fn is_trial(&self) -> bool {
        self.last
            .as_ref()
            .is_some_and(|last| last.size <= TRIAL_REQUESTS_AN_HOUR)
    }

    /// Fails while under a fifth is left. The first connection to come back may spend one request to see how much is.
    pub fn admit(&mut self, connection: &str) -> Result<()> {
        let is_low = |last: &Reading| {
            last.left.saturating_mul(5) < last.size && last.at.elapsed() < RECOVERS_IN
        };
        if self.last.as_ref().is_some_and(is_low) && self.put_off.insert(connection.to_owned()) {
            return Err(ErrorKind::RetryAfter(RECOVERS_IN)
                .error("put off: under a fifth of Fivetran's hourly quota is left"));
        }
        Ok(())
    }
}

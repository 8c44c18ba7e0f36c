//! Leaves a reserve of Fivetran's hourly quota to the account's other tools. Only queued work is put off for it.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use crate::error::{ErrorKind, Result};
use crate::http::Response;

/// The quota is a rolling hour, so after this long it is worth asking again.
const RECOVERS_IN: Duration = Duration::from_secs(30 * 60);
/// A run needs three requests, so it may use all but this much of the quota. Its columns may need thousands.
const RUN_RESERVE_PERCENT: u64 = 5;
const COLUMNS_RESERVE_PERCENT: u64 = 20;
const TRIAL_REQUESTS_AN_HOUR: u64 = 500;

#[derive(Default)]
pub struct Quota {
    last: Option<Reading>,
    is_queued: bool,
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

    /// The first connection to come back may spend one request, to see how much is left.
    pub fn admit(&mut self, connection: &str) -> Result<()> {
        self.is_queued = true;
        match self.check(RUN_RESERVE_PERCENT) {
            Err(low) if self.put_off.insert(connection.to_owned()) => Err(low),
            _ => Ok(()),
        }
    }

    pub(super) fn admit_columns(&self) -> Result<()> {
        self.check(COLUMNS_RESERVE_PERCENT)
    }

    fn check(&self, percent: u64) -> Result<()> {
        let is_low = |last: &Reading| {
            last.left.saturating_mul(100) < last.size.saturating_mul(percent)
                && last.at.elapsed() < RECOVERS_IN
        };
        if self.is_queued && self.last.as_ref().is_some_and(is_low) {
            let cause = format!("put off: under {percent}% of Fivetran's hourly quota is left");
            return Err(ErrorKind::RetryAfter(RECOVERS_IN).error(cause));
        }
        Ok(())
    }
}

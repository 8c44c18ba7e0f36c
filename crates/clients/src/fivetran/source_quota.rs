//! Paces the calls that make Fivetran query a source. Their quota is small, shared, and shown in no header.

use std::time::Duration;

use tokio::time::Instant;

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(60 * 60);
/// Half of what Fivetran allows in each window.
const PAID: [(Duration, usize); 2] = [(MINUTE, 250), (HOUR, 2500)];
const TRIAL: [(Duration, usize); 2] = [(MINUTE, 12), (HOUR, 125)];

#[derive(Default)]
pub struct SourceQuota {
    /// When the last hour's calls were made, or are booked for.
    calls: Vec<Instant>,
}

impl SourceQuota {
    /// Books a call and returns how long to wait for it; or, as the error, a wait beyond `max_wait`.
    pub fn book(
        &mut self,
        is_trial: bool,
        now: Instant,
        max_wait: Duration,
    ) -> Result<Duration, Duration> {
        self.calls.retain(|call| *call + HOUR > now);
        let opens = |(window, most): (Duration, usize)| {
            Some(*self.calls.iter().nth_back(most - 1)? + window)
        };
        let limits = if is_trial { TRIAL } else { PAID };
        let at = limits.into_iter().filter_map(opens).fold(now, Instant::max);
        if at - now > max_wait {
            return Err(at - now);
        }
        self.calls.push(at);
        Ok(at - now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_wait_for_the_minute_and_then_for_the_hour() {
        let (mut quota, now) = (SourceQuota::default(), Instant::now());
        let waits: Vec<_> = (0..2501)
            .map(|_| quota.book(false, now, MINUTE * 30))
            .collect();
        assert_eq!(
            [waits[249], waits[250], waits[2499], waits[2500]],
            [Ok(Duration::ZERO), Ok(MINUTE), Ok(MINUTE * 9), Err(HOUR)]
        );
        assert_eq!(
            quota.book(false, now + HOUR, Duration::ZERO),
            Ok(Duration::ZERO)
        );
    }
}

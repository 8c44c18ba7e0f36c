//! AWS's time, from the `Date` header of DynamoDB's responses. The command runs on laptops, whose clocks may be wrong.

use std::sync::{Arc, Mutex, PoisonError};

use aws_sdk_dynamodb::config::interceptors::BeforeDeserializationInterceptorContextRef;
use aws_sdk_dynamodb::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_dynamodb::error::BoxError;
use jiff::{SignedDuration, Timestamp};

/// The header has whole seconds, and a request takes a moment. Within this lead of it, a clock counts as right.
const TRUSTED_LEAD: std::ops::Range<SignedDuration> =
    SignedDuration::from_secs(-2)..SignedDuration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct AwsClock(Arc<Mutex<Option<Timestamp>>>);

impl AwsClock {
    /// Returns `local` if it agrees with the last response, and else that response's time. `local` must have been read
    /// just before the request.
    pub fn correct(&self, local: Timestamp) -> Timestamp {
        let date = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        date.filter(|date| !TRUSTED_LEAD.contains(&local.duration_since(*date)))
            .unwrap_or(local)
    }
}

impl Intercept for AwsClock {
    fn name(&self) -> &'static str {
        "AwsClock"
    }

    fn read_after_transmit(
        &self,
        context: &BeforeDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let header = context.response().headers().get("date").unwrap_or_default();
        let date = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(header)
            .ok();
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = date;
        Ok(())
    }
}

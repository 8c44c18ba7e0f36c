//! What the requests of one run share: their session, and the reason to stop.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use fivetran_lineage_clients::error::{Error, ErrorKind, Result};
use fivetran_lineage_clients::snowflake::Session;
use fivetran_lineage_core::event::Events;
use fivetran_lineage_core::{DesiredLineage, Edge, Reason, Skip};
use jiff::Timestamp;
use tokio::time::Instant;

use super::remove::Removals;
use super::tasks::Cap;
use super::{Job, Outcome, Resume};

pub struct Run<'a> {
    pub session: Session<'a>,
    pub events: Events<'a>,
    pub job: &'a Job,
    pub desired: &'a DesiredLineage,
    pub now: Timestamp,
    pub removals: Removals,
    pub cap: Cell<Cap>,
    /// The run stops this long before the deadline's margin, to record its last results.
    time_to_record: Cell<Duration>,
    /// The deadline or a vendor's limit came while there was work left.
    interruption: RefCell<Option<Error>>,
    /// These edges failed alone, and the others went on.
    failures: RefCell<Vec<(String, Error)>>,
}

impl<'a> Run<'a> {
    pub fn new(
        session: Session<'a>,
        job: &'a Job,
        desired: &'a DesiredLineage,
        now: Timestamp,
    ) -> Self {
        Self {
            session,
            events: Events::new(&job.owner, &job.trigger, desired.job_namespace.as_deref()),
            job,
            desired,
            now,
            removals: Removals::default(),
            cap: Cell::new(Cap::Unknown),
            time_to_record: Cell::default(),
            interruption: RefCell::default(),
            failures: RefCell::default(),
        }
    }

    /// Callers ask this only when there is work left.
    pub fn must_stop(&self) -> bool {
        let mut interruption = self.interruption.borrow_mut();
        if self.job.deadline.time_to_begin() <= self.time_to_record.get() {
            interruption.get_or_insert_with(out_of_time);
        }
        interruption.is_some() || self.session.throttle().halted().is_some()
    }

    /// Times a write to the ledger. Up to two waves are unrecorded when a run stops, so it keeps time for two such writes,
    /// but never more than half of what is left, or it would make no progress.
    pub async fn timed<T>(&self, write: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let written = write.await;
        let needed = (began.elapsed() * 2).min(self.job.deadline.time_to_begin() / 2);
        self.time_to_record.update(|kept| kept.max(needed));
        written
    }

    pub fn has_failed(&self) -> bool {
        !self.failures.borrow().is_empty()
    }

    /// Records an error against the edge, for the run's outcome. The other edges go on.
    pub fn ok_or_record<T>(&self, edge: &Edge, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(error) if is_interruption(&error) => {
                self.interruption.borrow_mut().get_or_insert(error);
            }
            Err(error) => self
                .failures
                .borrow_mut()
                .push((edge.snowflake_end().to_owned(), error)),
        }
        None
    }

    /// `resume` is `None` if the run made no progress, in which case going on would never end.
    pub fn outcome(&self, resume: Option<Resume>, skips: &mut Vec<Skip>) -> Outcome {
        let failures = self.failures.take();
        let halt = self.session.throttle().halted();
        if let Some(error) = &halt
            && !is_interruption(error)
        {
            return Outcome::Failed(error.clone());
        }
        if !failures.is_empty()
            && let Err(error) = self.session.check_rejections()
        {
            return Outcome::Failed(error);
        }
        skips.extend(failures.iter().map(|(table, _)| Reason::Failed.of(table)));
        if let Some((table, error)) = failures.into_iter().next() {
            return Outcome::Failed(error.reword(|cause| format!("{table}: {cause}")));
        }
        match (halt.or(self.interruption.take()), resume) {
            (None, _) => Outcome::Done,
            // A continuation would come before the pause that the vendor has asked for is over.
            (Some(cause), Some(resume)) if !matches!(cause.kind, ErrorKind::RetryAfter(_)) => {
                Outcome::Unfinished(resume)
            }
            (Some(cause), _) => cause.into(),
        }
    }
}

pub fn out_of_time() -> Error {
    ErrorKind::OutOfTime.error("the deadline came before Snowflake was called")
}

/// Whether the error says nothing about the edge, only that the work must go on later.
pub fn is_interruption(error: &Error) -> bool {
    error.kind == ErrorKind::OutOfTime || error.wait().is_some()
}

//! What the requests of one run share: their session, their progress, and the reason to stop.

use std::cell::{Cell, RefCell};

use fivetran_lineage_core::event::Events;
use fivetran_lineage_core::{DesiredLineage, Edge, Reason, Skip};
use jiff::Timestamp;

use super::ledger_session::LedgerSession;
use super::{Job, Outcome, Resume};
use fivetran_lineage_clients::error::{Error, ErrorKind, Result};
use fivetran_lineage_clients::snowflake::Session;

pub struct Run<'a> {
    pub session: Session<'a>,
    pub events: Events<'a>,
    pub job: &'a Job,
    pub now: Timestamp,
    /// Snowflake has resolved one of the connection's tables in this run, so the role is not blind.
    pub has_seen_a_table: Cell<bool>,
    /// An earlier run made a POST that got no answer, and Snowflake may still apply it.
    follows_unanswered_post: bool,
    /// The deadline came while there was work left.
    out_of_time: RefCell<Option<Error>>,
    /// These edges failed alone, and the others went on.
    failures: RefCell<Vec<(String, Error)>>,
}

impl<'a> Run<'a> {
    pub fn new(
        session: Session<'a>,
        job: &'a Job,
        desired: &'a DesiredLineage,
        ledger: &LedgerSession,
    ) -> Self {
        Self {
            session,
            events: Events::new(&job.owner, &job.trigger).for_lineage(desired),
            job,
            now: ledger.now,
            follows_unanswered_post: ledger.state.late_posts_until.is_some(),
            has_seen_a_table: Cell::new(false),
            out_of_time: RefCell::default(),
            failures: RefCell::default(),
        }
    }

    /// Callers ask this only when there is work left.
    pub fn must_stop(&self) -> bool {
        let mut out_of_time = self.out_of_time.borrow_mut();
        if self.job.deadline.is_near() {
            out_of_time.get_or_insert_with(|| {
                ErrorKind::OutOfTime.error("the deadline came before Snowflake was called")
            });
        }
        out_of_time.is_some() || self.session.throttle().halted().is_some()
    }

    /// Whether what is deleted now may be brought back by a POST that got no answer.
    pub fn expects_late_posts(&self) -> bool {
        self.follows_unanswered_post || self.session.has_unanswered_post.get()
    }

    pub fn has_failed(&self) -> bool {
        !self.failures.borrow().is_empty() || self.session.throttle().halted().is_some()
    }

    pub fn is_out_of_time(&self) -> bool {
        self.out_of_time.borrow().is_some()
    }

    /// Records an error against the edge, for the run's outcome. The other edges go on.
    pub fn ok_or_record<T>(&self, edge: &Edge, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(error) if error.kind == ErrorKind::OutOfTime => {
                self.out_of_time.borrow_mut().get_or_insert(error);
            }
            Err(error) => self
                .failures
                .borrow_mut()
                .push((edge.snowflake_end().to_owned(), error)),
        }
        None
    }

    /// Whether the edge has an end in Snowflake, which only a role that sees the table can change.
    pub fn touches_a_table(&self, edge: &Edge) -> bool {
        let account = &self.session.snowflake.account;
        account.holds(&edge.target) || account.holds(&edge.source)
    }

    pub fn note_resolved(&self, edge: &Edge) {
        if !self.has_seen_a_table.get() {
            self.has_seen_a_table.set(self.touches_a_table(edge));
        }
    }

    /// `resume` is `None` if the run made no progress, in which case going on would never end.
    pub fn outcome(&self, resume: Option<Resume>, skips: &mut Vec<Skip>) -> Outcome {
        let failures = self.failures.take();
        let rejected = self
            .session
            .traffic
            .rejections
            .halted()
            .filter(|_| !failures.is_empty());
        if let Some(halt) = self.session.throttle().halted().or(rejected) {
            return Outcome::Failed(halt);
        }
        skips.extend(failures.iter().map(|(table, _)| Reason::Failed.of(table)));
        match (failures.into_iter().next(), self.out_of_time.take(), resume) {
            (Some((table, error)), ..) => {
                Outcome::Failed(error.reword(|cause| format!("{table}: {cause}")))
            }
            (None, Some(_), Some(resume)) => Outcome::Unfinished(resume),
            (None, Some(out_of_time), None) => Outcome::Failed(out_of_time),
            (None, None, _) => Outcome::Done,
        }
    }
}

//! One run of the publisher, judged request by request.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_core::event::Trigger;
use fivetran_lineage_core::plan::Policy;
use fivetran_lineage_sync::publish::{Job, Origin, Publisher, Report};

use super::fault_injector::Request;
use super::harness::AMPLE;
use super::invariants::{Rule, Verdict, Violation, Writer};
use super::observed;
use super::queue::Message;
use super::runner::Runner;
use super::script::{Cause, Mishap, Turn, Vendor};

pub struct Run {
    turn: Turn,
    pub writer: Writer,
    /// It has met a fault that is more than a request to wait.
    pub has_met_fault: bool,
    message: Message,
    interrupted: Arc<AtomicBool>,
    /// `None` once it has ended. Dropping it is the crash.
    pub future: Option<Pin<Box<dyn Future<Output = Report>>>>,
    pub report: Option<Report>,
    pub stalled_at: Option<Instant>,
    has_begun: bool,
}

impl Runner<'_> {
    pub fn begin(&mut self, turn: Turn, publisher: Rc<Publisher>, is_alone: bool) -> Run {
        let message = match turn.cause {
            Cause::Message { place, comes_again } => {
                self.queue.receive(turn.id, place, comes_again)
            }
            Cause::Command { .. } | Cause::SkewedCommand(_) => Message {
                queued_at: None,
                ..self.queue.message(turn.id, None)
            },
        };
        let usual = publisher.catalog.settings.policy;
        let (edge_budget, column_budget) = self
            .invariants
            .budgets
            .unwrap_or((usual.edge_budget, usual.column_budget));
        let confirm_removals = turn.cause == Cause::Command { confirms: true };
        let policy = Policy {
            edge_budget,
            column_budget,
            confirm_removals,
            ..usual
        };
        let interrupted = Arc::<AtomicBool>::default();
        let deadline = Deadline::interruptible(AMPLE, interrupted.clone());
        let now = self.queue.tick();
        let skew = if let Cause::SkewedCommand(minutes) = turn.cause {
            minutes
        } else {
            0
        };
        if skew != 0 {
            self.count("runs with a wrong clock");
        }
        // A person's run would wait for a lease in real time, so it plays only where it cannot meet one.
        let head = observed::heads(&self.harness.aws.state()).remove(turn.id);
        let origin = match message.queued_at {
            Some(sent_at) => Origin::Queue { sent_at },
            None if is_alone && head.is_none_or(|head| head["lease"].is_null()) => Origin::Command,
            None => Origin::Direct,
        };
        let job = Job {
            webhook: message.news,
            trigger: Trigger {
                created: message.created,
                sync_id: None,
            },
            origin,
            resume: message.resume.clone(),
            now: now + jiff::SignedDuration::from_mins(skew),
            ..Job::new(
                fivetran_lineage_core::Owner::from_key(turn.id),
                format!("message {}", message.number),
                policy,
                deadline,
            )
        };
        self.trace.push(format!(
            "  {} begins at {} with {message:?}",
            turn.id, job.now
        ));
        self.harness.aws.state().clock = Some(now);
        publisher.reset();
        let future = Box::pin(async move { publisher.publish(&job).await });
        Run {
            turn,
            writer: (self.invariants).writer(turn.id, confirm_removals, &self.world),
            has_met_fault: false,
            message,
            interrupted,
            future: Some(future),
            report: None,
            stalled_at: None,
            has_begun: false,
        }
    }

    /// Lets a run go on until its next request is settled, or it ends.
    pub async fn advance(&mut self, run: &mut Run) -> Verdict {
        let Some(future) = &mut run.future else {
            return Ok(());
        };
        let fault_injector = &mut self.harness.fault_injector;
        let is_alone = self.setup.overlaps_requests();
        if !(is_alone && run.has_begun) {
            fault_injector.orders.lock().trouble = run.turn.trouble;
        }
        run.has_begun = true;
        // A request is announced before its answer leaves, so the run never gets ahead of the checks.
        let next = tokio::select! {
            biased;
            Some(request) = fault_injector.settled.recv() => Ok(request),
            report = future => Err(report),
        };
        run.turn.trouble = fault_injector.orders.lock().trouble;
        match next {
            Ok(request) => self.judge(run, &request),
            Err(report) => self.end(run, Some(report)),
        }
    }

    fn judge(&mut self, run: &mut Run, request: &Request) -> Verdict {
        let Request {
            vendor,
            action,
            is_write,
            mishap,
            is_applied,
        } = request;
        let fate = mishap.map(|mishap| {
            format!(
                "{mishap:?}, {}",
                if *is_applied {
                    "applied"
                } else {
                    "not applied"
                }
            )
        });
        self.trace.push(format!(
            "    {} {vendor:?} {action} {}",
            run.turn.id,
            fate.as_deref().unwrap_or("")
        ));
        self.count("requests");
        if let Some(mishap) = mishap {
            self.count(format!("{vendor:?}: {mishap:?}"));
            let is_limit = matches!(mishap, Mishap::Status(429) | Mishap::LongPause);
            run.has_met_fault |=
                *mishap != Mishap::Sleep && (!is_limit || *vendor == Vendor::DynamoDb);
        }
        match mishap {
            // Dropping a run would leave its other requests on their way, so it goes on with none arriving.
            Some(Mishap::Crash) if self.setup.overlaps_requests() => {}
            Some(Mishap::Crash) => self.end(run, None)?,
            Some(Mishap::Sleep) => run.writer.has_slept = true,
            Some(Mishap::Interruption) => run.interrupted.store(true, Ordering::Relaxed),
            Some(Mishap::Timeout) => run.stalled_at = Some(Instant::now()),
            _ => {}
        }
        if !is_write {
            return Ok(());
        }
        self.count("writes checked");
        if *vendor == Vendor::Snowflake {
            self.invariants.snowflake_written(
                &self.harness.snowflake.state(),
                &self.world,
                &run.writer,
            )
        } else {
            self.invariants
                .ledger_written(&self.harness.aws.state(), &self.world, &run.writer)
        }
    }

    fn end(&mut self, run: &mut Run, report: Option<Report>) -> Verdict {
        run.future = None;
        let has_crashed = std::mem::take(&mut self.harness.fault_injector.orders.lock().is_dead);
        let report = report.filter(|_| !has_crashed);
        if self.setup.overlaps_requests() {
            self.count("runs with several requests in flight");
        }
        let outcome = report.as_ref().map(|report| &report.outcome);
        self.trace
            .push(format!("  {} ends: {outcome:?}", run.turn.id));
        self.count(format!(
            "runs: {}",
            outcome.map_or("crashed", |outcome| outcome.label())
        ));
        let skips = report.iter().flat_map(|report| &report.skips);
        for reason in BTreeSet::from_iter(skips.map(|skip| skip.reason)) {
            self.count(format!("reports of {reason:?}"));
        }
        // Only a failure counts toward a dead letter.
        if let Some(error) = outcome.and_then(|outcome| outcome.error())
            && error.wait().is_none()
            && !(run.has_met_fault || self.invariants.is_account_full)
        {
            return Err(Violation(Rule::WaitingIsNotFailing, error.to_string()));
        }
        if run.message.queued_at.is_some() {
            self.queue.follow_up(run.message.clone(), outcome);
        }
        run.report = report;
        Ok(())
    }
}

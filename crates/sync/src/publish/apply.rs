//! Apply: carry out a plan, and keep the ledger true at every step.

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::{REMOVAL_CONCURRENCY, Session};
use fivetran_lineage_core::plan::{Plan, Replacement, newly_waiting};
use fivetran_lineage_core::{DesiredLineage, EdgeRecord, Reason, Usage};

use super::recorder::Recorder;
use super::run::Run;
use super::session::LedgerSession;
use super::tasks::Task;
use super::waves::in_waves;
use super::{Job, Outcome, Report, Resume};

pub async fn execute(
    snowflake: Session<'_>,
    job: &Job,
    desired: &DesiredLineage,
    mut plan: Plan,
    ledger: &mut LedgerSession<'_>,
    report: &mut Report,
) -> Result<Outcome> {
    report.unchanged = plan.unchanged;
    report.skips.append(&mut plan.skips);
    let held = plan.held.iter().filter_map(|key| ledger.records.get(key));
    report
        .skips
        .extend(held.map(|record| Reason::RemovalHeld.of(&record.edge)));

    let run = Run::new(snowflake, job, desired, ledger.now);
    let mut recorder = Recorder {
        run: &run,
        ledger,
        report,
        unresolved: std::mem::take(&mut plan.unresolved),
        has_progressed: false,
    };
    let sent_up_to = in_order(plan, &mut recorder).await?;
    let (unresolved, has_progressed) = (recorder.unresolved, recorder.has_progressed);

    // An app's tables are not Fivetran's to create.
    if job.owner.connection_id().is_some() {
        let waiting = newly_waiting(&ledger.records, desired.has_never_synced);
        ledger.write(waiting, &[]).await?;
    }
    let unresolved = unresolved.iter().filter_map(|key| ledger.records.get(key));
    report.skips.extend(unresolved.map(EdgeRecord::refusal));

    let after = sent_up_to.map(|index| &desired.edges[index].item);
    let resume = Resume {
        started: ledger.started(),
        after: after.or(job.resume_after()).cloned(),
    };
    Ok(run.outcome(has_progressed.then_some(resume), &mut report.skips))
}

/// Removes first, so that a full account has room for what follows. Returns the last index of a desired edge up
/// to which every send was answered.
async fn in_order(plan: Plan, recorder: &mut Recorder<'_, '_>) -> Result<Option<usize>> {
    let run = recorder.run;
    recorder.ledger.write(plan.record_updates, &[]).await?;
    in_waves(plan.removals.into_iter().map(Task::Remove), recorder).await?;

    run.removals.failures_in_a_row.set(0);
    replace(plan.replacements, plan.spare, recorder).await?;

    let indexes: Vec<usize> = plan.sends.iter().map(|send| send.index).collect();
    let answered = in_waves(plan.sends.into_iter().map(Task::Send), recorder).await?;

    run.removals.failures_in_a_row.set(0);
    let repeats = plan.repeated_removals.into_iter();
    in_waves(repeats.map(Task::Remove), recorder).await?;
    Ok(indexes[..answered].last().copied())
}

/// Makes the replacements that fit the spare room, and then the others in batches.
async fn replace(
    replacements: Vec<Replacement>,
    spare: Usage,
    recorder: &mut Recorder<'_, '_>,
) -> Result<()> {
    let run = recorder.run;
    let mut room = spare;
    let (with_room, without_room): (Vec<_>, Vec<_>) = replacements
        .into_iter()
        .partition(|replacement| room.take(replacement.overlap));
    in_waves(with_room.into_iter().map(Task::Replace), recorder).await?;

    // A few successors at a time go beyond the budget, for as long as their predecessors give the places back.
    let mut rest = without_room.into_iter().peekable();
    while rest.peek().is_some() && !run.must_stop() {
        if run.removals.stayed.get() >= REMOVAL_CONCURRENCY {
            let skips = rest.map(|it| Reason::OverBudget.of(&it.successor.record.edge.target.name));
            recorder.report.skips.extend(skips);
            break;
        }
        let mut batch: Vec<_> = rest.by_ref().take(REMOVAL_CONCURRENCY).collect();
        // The spare room is free again, unless a POST that failed has been applied all the same.
        let mut room = spare;
        while !run.has_failed()
            && let Some(next) = rest.next_if(|next| room.take(next.overlap))
        {
            batch.push(next);
        }
        in_waves(batch.into_iter().map(Task::Replace), recorder).await?;
    }
    Ok(())
}

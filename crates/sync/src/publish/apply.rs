//! Apply: carry out a plan, and keep the ledger true at every step.

use std::collections::BTreeSet;

use fivetran_lineage_core::plan::{Plan, Replacement};
use fivetran_lineage_core::{DesiredLineage, Reason};

use super::ledger_session::LedgerSession;
use super::recorder::Recorder;
use super::run::Run;
use super::tasks::{Task, TaskRunner};
use super::waves::in_waves;
use super::{Job, Outcome, Report, Resume};
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::Snowflake;

/// Without room in the budget, this many tables at a time are without an edge while theirs is replaced.
const SWAP_BATCH: usize = 100;
/// Before it removes, a run asks about this many true edges at most, to see whether the role resolves any table.
const MAX_PROBE_EDGES: usize = 3;

pub async fn execute(
    snowflake: &Snowflake,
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

    let run = Run::new(
        snowflake.shared_session(&job.deadline),
        job,
        desired,
        ledger,
    );
    let recorded = desired
        .edges
        .iter()
        .filter_map(|desired| ledger.records.get(&desired.edge.key()));
    let probe_edges =
        recorded.filter(|record| record.is_sent() && run.touches_a_table(&record.edge));
    let runner = TaskRunner::new(
        &run,
        desired,
        probe_edges.take(MAX_PROBE_EDGES).cloned().collect(),
    );
    let mut recorder = Recorder::new(&run, ledger, report, std::mem::take(&mut plan.unresolved));

    let applied = in_order(plan, &runner, &mut recorder).await;
    recorder.note_unanswered_posts();
    let sent_up_to = applied?;
    recorder.settle_unconfirmed().await?;
    recorder.mark_waiting_and_report(desired).await?;

    let after = sent_up_to
        .map(|index| &desired.edges[index].item)
        .or(job.resume_after());
    let resume = Resume {
        started: recorder.ledger.started(),
        after: after.cloned(),
    };
    Ok(run.outcome(
        recorder.has_progressed.then_some(resume),
        &mut recorder.report.skips,
    ))
}

/// Removes first, so that a full account has room for what follows. Returns the last index of a desired edge up
/// to which every send was answered.
async fn in_order(
    plan: Plan,
    runner: &TaskRunner<'_>,
    recorder: &mut Recorder<'_, '_>,
) -> Result<Option<usize>> {
    recorder
        .ledger
        .write(plan.record_updates, &plan.forgotten)
        .await?;
    in_waves(
        plan.removals.into_iter().map(Task::remove),
        runner,
        recorder,
    )
    .await?;

    let (with_room, mut without_room): (Vec<_>, Vec<_>) = plan
        .replacements
        .into_iter()
        .partition(|replacement| replacement.has_room);
    in_waves(with_room.into_iter().map(Task::replace), runner, recorder).await?;
    let mut tried_schemas = BTreeSet::new();
    while !without_room.is_empty() && !runner.run.must_stop() {
        let batch = without_room
            .drain(..SWAP_BATCH.min(without_room.len()))
            .collect();
        let batch = with_known_schemas(batch, &mut tried_schemas, runner, recorder).await?;
        swap(batch, runner, recorder).await?;
    }

    let indexes: Vec<usize> = plan.sends.iter().map(|send| send.index).collect();
    let answered = in_waves(plan.sends.into_iter().map(Task::send), runner, recorder).await?;
    in_waves(
        plan.repeated_removals.into_iter().map(Task::remove),
        runner,
        recorder,
    )
    .await?;
    Ok(indexes[..answered].last().copied())
}

/// Keeps the replacements that may remove first. A wrong setting can rename every target, so a new schema must resolve
/// before its predecessors go. To find out, one successor in it is sent first, beyond the budget.
async fn with_known_schemas(
    batch: Vec<Replacement>,
    tried_schemas: &mut BTreeSet<String>,
    runner: &TaskRunner<'_>,
    recorder: &mut Recorder<'_, '_>,
) -> Result<Vec<Replacement>> {
    let mut known_schemas = recorder.resolved_schemas();
    let mut kept = Vec::new();
    for replacement in batch {
        let target = &replacement.successor.record.edge.target;
        if replacement.keeps_target() || known_schemas.contains(target.parent()) {
            kept.push(replacement);
        } else if tried_schemas.insert(target.parent().to_owned()) {
            in_waves([Task::replace(replacement)].into_iter(), runner, recorder).await?;
            known_schemas = recorder.resolved_schemas();
        } else if !runner.run.has_failed() && !runner.run.must_stop() {
            recorder
                .report
                .skips
                .push(Reason::Unresolved.of(&target.name));
        }
    }
    Ok(kept)
}

/// Removes the predecessors, and then sends each successor whose place in the budget has come free.
async fn swap(
    replacements: Vec<Replacement>,
    runner: &TaskRunner<'_>,
    recorder: &mut Recorder<'_, '_>,
) -> Result<()> {
    let predecessors = replacements
        .iter()
        .flat_map(|replacement| &replacement.predecessors);
    in_waves(predecessors.cloned().map(Task::remove), runner, recorder).await?;
    let mut sends = Vec::new();
    for Replacement {
        successor,
        predecessors,
        ..
    } in replacements
    {
        if predecessors
            .iter()
            .any(|record| recorder.has_made_room(record))
        {
            sends.push(Task::send(successor));
        } else if !runner.run.must_stop() {
            recorder
                .report
                .skips
                .push(Reason::OverBudget.of(&successor.record.edge.target.name));
        }
    }
    in_waves(sends.into_iter(), runner, recorder).await?;
    Ok(())
}

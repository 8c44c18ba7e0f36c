//! Runs tasks so that Snowflake never waits for the ledger.
//!
//! A wave of tasks is written ahead to the ledger, and only then queued for Snowflake. While the queue is worked off,
//! the results are recorded in the tasks' order and the next wave is written ahead.

use std::collections::VecDeque;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::sync::{mpsc, oneshot};

use super::recorder::Recorder;
use super::tasks::{Task, TaskResult};
use crate::ledger::MAX_WRITES;
use fivetran_lineage_clients::error::Result;

/// The first wave takes one write to the ledger, even at two records a task, so that Snowflake is called early.
const FIRST_WAVE: usize = MAX_WRITES / 3;
/// A later wave has this many tasks for each request in flight. Each wave of removals reads the other holders' records.
const ROUNDS_PER_WAVE: usize = 25;

/// Returns how many sends Snowflake answered before the first that it did not.
pub async fn in_waves(
    mut tasks: impl Iterator<Item = Task>,
    recorder: &mut Recorder<'_, '_>,
) -> Result<usize> {
    let run = recorder.run;
    let concurrency = run.session.snowflake.concurrency;
    let (queue, mut queued) = mpsc::unbounded_channel::<(Task, oneshot::Sender<TaskResult>)>();

    let at_snowflake = stream::poll_fn(|context| queued.poll_recv(context)).for_each_concurrent(
        concurrency,
        async |(task, reply)| {
            // Once the ledger has failed, nobody waits for a reply and no further task begins.
            if !reply.is_closed() {
                let _ = reply.send(run.execute(task).await);
            }
        },
    );

    let in_ledger = async move {
        let full_wave = concurrency * ROUNDS_PER_WAVE;
        let mut wave_size = FIRST_WAVE;
        let mut replies = VecDeque::new();
        let mut answers = Vec::new();
        loop {
            while replies.len() < full_wave {
                let wave: Vec<Task> = tasks.by_ref().take(wave_size).collect();
                if wave.is_empty() || run.must_stop() {
                    break;
                }
                recorder.write_ahead(&wave).await?;
                wave_size = full_wave;
                for task in wave {
                    let (reply, awaited) = oneshot::channel();
                    let _ = queue.send((task, reply));
                    replies.push_back(awaited);
                }
            }
            if replies.is_empty() {
                return Ok(answers
                    .into_iter()
                    .take_while(|is_answered| *is_answered)
                    .count());
            }
            // One write's worth at a time leaves little to record after Snowflake's last answer.
            let oldest = replies.drain(..MAX_WRITES.min(replies.len()));
            let results: Vec<TaskResult> = join_all(oldest).await.into_iter().flatten().collect();
            answers.extend(results.iter().map(|result| result.answered.is_some()));
            recorder.record(results).await?;
        }
    };

    tokio::join!(in_ledger, at_snowflake).0
}

//! Runs tasks so that Snowflake never waits for the ledger.
//!
//! A wave of tasks is written ahead to the ledger, and only then queued for Snowflake. While the queue is worked off,
//! the results are recorded in the tasks' order and the next wave is written ahead.

use std::collections::VecDeque;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::sync::{mpsc, oneshot};

use super::recorder::Recorder;
use super::tasks::{Task, TaskResult, TaskRunner};
use fivetran_lineage_clients::error::Result;

/// The first wave takes one write to the ledger, so that Snowflake is called early.
const FIRST_WAVE: usize = 25;
/// A later wave has this many tasks for each request in flight. Each wave of removals reads the other holders' records.
const ROUNDS_PER_WAVE: usize = 25;
/// The ledger writes this many records at once, so little is left to record after Snowflake's last answer.
const RESULTS_PER_WRITE: usize = 100;

/// Returns how many sends Snowflake answered before the first that it did not.
pub async fn in_waves(
    mut tasks: impl Iterator<Item = Task>,
    runner: &TaskRunner<'_>,
    recorder: &mut Recorder<'_, '_>,
) -> Result<usize> {
    let concurrency = runner.run.session.snowflake.concurrency;
    let (queue, mut queued) = mpsc::unbounded_channel::<(Task, oneshot::Sender<TaskResult>)>();

    let at_snowflake = stream::poll_fn(|context| queued.poll_recv(context)).for_each_concurrent(
        concurrency,
        async |(task, reply)| {
            // Once the ledger has failed, nobody waits for a reply and no further task begins.
            if !reply.is_closed() {
                let _ = reply.send(runner.execute(task).await);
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
                let wave = recorder
                    .write_ahead(tasks.by_ref().take(wave_size).collect())
                    .await?;
                if wave.is_empty() {
                    break;
                }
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
            let oldest = replies.drain(..RESULTS_PER_WRITE.min(replies.len()));
            let results: Vec<TaskResult> = join_all(oldest).await.into_iter().flatten().collect();
            answers.extend(results.iter().map(|result| result.answered.is_some()));
            recorder.record(results).await?;
        }
    };

    tokio::join!(in_ledger, at_snowflake).0
}

//! `make soak`: many webhooks through the real webhook and workers, while tables change and both vendors fail. In the
//! last quarter Fivetran fails every call about one connection. No schedule runs, since it would mend whatever a lost
//! webhook had left behind.
//!
//! It fails unless:
//!
//! - every webhook is answered 200, and ends as a dropped duplicate, a finished message or a dead letter;
//! - only the cut-off connection has dead letters, and every other connection's edges are right without them;
//! - after a redrive, the graph and the ledger hold exactly Fivetran's tables, with every edge settled and no lease held;
//! - Snowflake's calls stay within their target;
//! - no process dies, and the peak memory of each stays flat in the second half.

mod audit;
mod traffic;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use bench::{QUEUE, Stage, count, database, hardware, is_cargo_bench, mebibytes};
use serde_json::Value;
use simulator::Function;
use traffic::{Faults, Traffic};

const CONNECTIONS: usize = 500;
const TABLES_EACH: usize = 20;
const USUAL_WEBHOOKS: usize = 20_000;
/// The usual webhooks must take fewer calls than this. The first syncs and the changes need most of them.
const SNOWFLAKE_CALLS: usize = 30_000;
/// As many as the stack allows.
const WORKERS: usize = 5;
/// A long backlog would be merged into few runs, and so test little.
const LONGEST_BACKLOG: usize = 50;
const TIME_LIMIT: Duration = Duration::from_secs(20 * 60);
const PAUSE: Duration = Duration::from_millis(2);
/// How much a process's peak memory may grow in the second half, in MiB.
const FLAT: f64 = 0.5;

struct Soak {
    stage: Stage,
    webhook: Function,
    workers: [Function; WORKERS],
    started: Instant,
    deliveries: Mutex<Deliveries>,
}

#[derive(Clone, Copy, Default)]
struct Deliveries {
    done: usize,
    failed: usize,
    /// The worker queued these in place of a message that had to wait, or met its deadline.
    copies: usize,
}

fn main() {
    if !is_cargo_bench() {
        return;
    }
    let (webhooks, seed, hardware) = (
        count("WEBHOOKS", USUAL_WEBHOOKS),
        count("SEED", 1) as u64,
        hardware(),
    );
    let stage =
        Stage::new((0..CONNECTIONS).map(|number| database(&traffic::id(number), TABLES_EACH)));
    let faults = Faults::install(&stage, seed);
    let (webhook, workers) = (stage.webhook(), std::array::from_fn(|_| stage.worker(&[])));
    let soak = Soak {
        stage,
        webhook,
        workers,
        started: Instant::now(),
        deliveries: Mutex::default(),
    };
    let (stage, mut traffic, mut peaks) = (&soak.stage, Traffic::new(seed), Vec::new());

    for quarter in 1..=4 {
        faults.cut_off(quarter == 4);
        soak.with_workers(|| {
            while traffic.sent < webhooks * quarter / 4 {
                soak.wait_for_backlog(LONGEST_BACKLOG);
                Stage::deliver(&soak.webhook, &traffic.next(stage));
            }
        });
        peaks.push(soak.peak_memory());
        eprintln!(
            "{} webhooks after {:.0?}",
            traffic.sent,
            soak.started.elapsed()
        );
    }

    let (dead, merged) = {
        let mut aws = stage.aws.state();
        (
            std::mem::take(&mut aws.queue(QUEUE).dead_letters),
            aws.queue(QUEUE).duplicates,
        )
    };
    let Deliveries {
        done,
        failed,
        copies,
    } = *soak.deliveries.lock().expect("no worker panicked");
    assert_eq!(
        merged + done + dead.len(),
        webhooks + copies,
        "each message is a duplicate, done or a dead letter"
    );
    assert!(
        merged <= traffic.duplicates,
        "the queue dropped a webhook that was no duplicate"
    );
    assert!(
        !dead.is_empty(),
        "the outage must leave dead letters; raise WEBHOOKS"
    );
    assert!(
        dead.iter()
            .all(|letter| traffic::is_cut_off(&letter.group_id)),
        "dead outside the outage: {dead:?}"
    );
    audit::graph(stage, |connection| !traffic::is_cut_off(connection));

    faults.cut_off(false);
    soak.with_workers(|| {
        for letter in &dead {
            stage
                .aws
                .state()
                .queue(QUEUE)
                .send(&letter.group_id, &letter.id, &letter.body);
        }
    });
    assert!(
        stage.aws.state().queue(QUEUE).dead_letters.is_empty(),
        "a dead letter died again"
    );
    audit::graph(stage, |_| true);
    audit::ledger(stage);

    println!("\n| Soak | Result |\n|---|---|");
    println!(
        "| Webhooks | {webhooks} for {CONNECTIONS} connections, in {:.0?} |",
        soak.started.elapsed()
    );
    println!(
        "| Duplicates | {}, of which the queue dropped {merged} |",
        traffic.duplicates
    );
    println!("| Changes to tables | {} |", traffic.changes);
    println!(
        "| Fivetran calls | {}, of which {} failed |",
        stage.fivetran.call_count(),
        faults.fivetran()
    );
    println!(
        "| Snowflake calls | {}, of which {} failed |",
        stage.snowflake.call_count(),
        faults.snowflake()
    );
    println!(
        "| Messages | {done} done; {copies} replaced by a copy; {failed} given back; {} dead letters, all redriven |",
        dead.len()
    );
    println!(
        "| Edges at the end | {}, the same in Fivetran, Snowflake and the ledger |",
        stage.true_edges().len()
    );
    for (name, processes) in [("Webhook's", 0..1), ("Largest worker's", 1..1 + WORKERS)] {
        let largest =
            |peaks: &Vec<f64>| peaks[processes.clone()].iter().copied().fold(0.0, f64::max);
        let quarters: Vec<_> = peaks
            .iter()
            .map(|peaks| format!("{:.1}", largest(peaks)))
            .collect();
        println!(
            "| {name} peak memory after each quarter | {} MiB |",
            quarters.join(", ")
        );
    }
    println!("\nSEED={seed}, on {hardware}.");
    let is_flat = peaks[1]
        .iter()
        .zip(&peaks[3])
        .all(|(halfway, end)| end - halfway <= FLAT);
    assert!(is_flat, "memory grew in the second half: {peaks:.1?}");
    let limit = SNOWFLAKE_CALLS * webhooks.max(USUAL_WEBHOOKS) / USUAL_WEBHOOKS;
    let calls = stage.snowflake.call_count();
    assert!(
        calls < limit,
        "Snowflake took {calls} calls, and the target is under {limit}"
    );
}

impl Soak {
    /// The workers poll while `feed` runs, and then until the queue is empty.
    fn with_workers(&self, feed: impl FnOnce()) {
        /// Ends the polling, also when a thread panics: the scope would otherwise never end.
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let is_over = &AtomicBool::new(false);
        thread::scope(|scope| {
            let _stop = Stop(is_over);
            for worker in &self.workers {
                scope.spawn(move || {
                    while !is_over.load(Ordering::Relaxed) {
                        self.poll(worker);
                    }
                });
            }
            feed();
            self.wait_for_backlog(0);
        });
    }

    fn poll(&self, worker: &Function) {
        let Some(message) = self.stage.receive() else {
            return thread::sleep(PAUSE);
        };
        let is_done = self.stage.work(worker, &message);
        let mut deliveries = self.deliveries.lock().expect("no worker panicked");
        let body: Value = serde_json::from_str(&message.body).expect("a message in JSON");
        deliveries.copies +=
            usize::from(message.receive_count == 1 && body["hops"].as_u64() > Some(0));
        *if is_done {
            &mut deliveries.done
        } else {
            &mut deliveries.failed
        } += 1;
    }

    fn wait_for_backlog(&self, most: usize) {
        loop {
            assert!(
                self.started.elapsed() < TIME_LIMIT,
                "the soak did not end within {TIME_LIMIT:?}"
            );
            if self.stage.aws.state().queue(QUEUE).len() <= most {
                return;
            }
            thread::sleep(PAUSE);
        }
    }

    /// The webhook's, then each worker's. A process that died has already failed the run.
    fn peak_memory(&self) -> Vec<f64> {
        [&self.webhook]
            .into_iter()
            .chain(&self.workers)
            .map(|process| mebibytes(process.peak_rss_bytes()))
            .collect()
    }
}

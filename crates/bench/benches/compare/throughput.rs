//! Sending many new tables: how long it takes when calls are slow, and how much CPU when they are not.

use std::process;
use std::time::Duration;

use bench::{CONCURRENCY, Peer, Stage, cpu_time, database};
use simulator::Function;
use simulator::fivetran::payload;

use crate::ledger::Pipeline;
use crate::table::Target::{Better, Within};
use crate::table::Unit::{Microseconds, Seconds};
use crate::table::{Row, medians, seconds};

const TABLES: usize = 1000;
pub const LATENCY: Duration = Duration::from_millis(50);
const AWS_LATENCY: Duration = Duration::from_millis(5);
/// The connection, its destination and its schema config.
const FIVETRAN_CALLS: usize = 3;
/// A run of the baseline takes most of a minute, and hardly varies.
const MAX_BASELINE_RUNS: usize = 3;

/// Times one webhook from its event to its answer. Like the peers, ours has no queue and no ledger here.
///
/// The limit is Fivetran's calls in series, and then Snowflake's in rounds of `CONCURRENCY`, so only a higher one makes
/// it much faster. The rest is opening TLS connections, and the simulator's timer, which rounds each wait up to a
/// millisecond.
pub fn with_latency(repeats: usize) -> Vec<Row> {
    let limit = (FIVETRAN_CALLS + TABLES.div_ceil(CONCURRENCY)) as f64 * LATENCY.as_secs_f64();
    let [ours, worker, fastest] = medians(repeats, || {
        [
            slow_sync(Stage::inline),
            slow_sync_with_ledger(),
            slow_sync(|stage| stage.peer(Peer::AsyncTransport)),
        ]
    });
    let [baseline] = medians(repeats.min(MAX_BASELINE_RUNS), || {
        [slow_sync(|stage| stage.peer(Peer::Baseline))]
    });
    let measure = "1,000 new tables, 50 ms a call";
    let by_worker = "The same by the worker, with the ledger";
    vec![
        Row::beside(measure, Seconds, ours, ("the limit", limit), Within(1.1)),
        Row::beside(measure, Seconds, ours, ("baseline", baseline), Better(15.0)),
        Row::beside(
            measure,
            Seconds,
            ours,
            ("fastest peer", fastest),
            Better(1.0),
        ),
        Row::beside(
            by_worker,
            Seconds,
            worker,
            ("the limit", limit),
            Within(1.1),
        ),
    ]
}

fn slow_stage() -> Stage {
    with_latencies(Stage::new([database("shop", TABLES)]))
}

pub fn with_latencies(stage: Stage) -> Stage {
    stage.fivetran.set_latency(LATENCY);
    stage.snowflake.set_latency(LATENCY);
    stage.aws.set_latency(AWS_LATENCY);
    stage
}

/// The function has started, but has no vendor credentials and no connection to either vendor.
fn slow_sync(start: impl Fn(&Stage) -> Function) -> f64 {
    let stage = slow_stage();
    let function = start(&stage);
    Stage::deliver(&function, &payload::creation_probe());
    let sync_end = payload::sync_end(&database("shop", 0));
    let time = seconds(|| Stage::deliver(&function, &sync_end));
    check(&stage, TABLES);
    time
}

/// Times one queue message. The lease, the records, the budget and one write ahead come before the first event, and the
/// last write and the lease after the last. The ledger's other writes overlap Snowflake's calls.
fn slow_sync_with_ledger() -> f64 {
    let stage = slow_stage();
    let cost = Pipeline::start(&stage, &[]).sync("shop");
    check(&stage, TABLES);
    cost.time
}

/// User and system time goes into building each event, HTTP and TLS. The simulator's is shown because it runs on the
/// same cores, and is not counted in ours.
pub fn cpu_per_event(repeats: usize) -> Vec<Row> {
    let [ours, simulator, fastest] = medians(repeats, || {
        let [ours, simulator] = cpu(Stage::inline);
        [
            ours,
            simulator,
            cpu(|stage| stage.peer(Peer::AsyncTransport))[0],
        ]
    });
    let measure = "CPU time per event, no latency";
    vec![
        Row::beside(
            measure,
            Microseconds,
            ours,
            ("fastest peer", fastest),
            Better(10.0),
        ),
        Row::beside(
            measure,
            Microseconds,
            ours,
            ("the simulator", simulator),
            Within(1.0),
        )
        .without_target(),
    ]
}

/// The function's and the simulator's. A smaller sync goes first, so that nobody is charged for what is done once.
fn cpu(start: impl Fn(&Stage) -> Function) -> [f64; 2] {
    const WARM_UP: usize = 100;
    let stage = Stage::new([database("warm_up", WARM_UP), database("shop", TABLES)]);
    let function = start(&stage);
    Stage::deliver(&function, &payload::sync_end(&database("warm_up", 0)));
    let spent = || [function.pid(), process::id()].map(cpu_time);
    let before = spent();
    Stage::deliver(&function, &payload::sync_end(&database("shop", 0)));
    let after = spent();
    check(&stage, WARM_UP + TABLES);
    [0, 1].map(|who| (after[who] - before[who]).as_secs_f64() / TABLES as f64)
}

fn check(stage: &Stage, events: usize) {
    stage.assert_true_graph();
    assert_eq!(
        stage.snowflake.call_count(),
        events,
        "one call for each table"
    );
    assert!(
        stage.snowflake.peak_in_flight() <= CONCURRENCY,
        "too many requests in flight"
    );
}

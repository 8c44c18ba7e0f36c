//! The worker with its ledger: how memory, time and calls grow with the number of tables.
//!
//! No call has latency here, and the times include the simulator's.

use bench::{Stage, cpu_time, database, mebibytes};
use serde_json::json;
use simulator::Function;
use simulator::fivetran::payload;

use crate::table::Target::Within;
use crate::table::Unit::{Calls, Mebibytes, Milliseconds};
use crate::table::{Row, medians, seconds};

/// Linear work gives a ratio of 10, so a tenth of noise is all that the target allows.
const SCALINGS_PER_REPEAT: usize = 3;

/// The stack's two functions, both past their start.
pub struct Pipeline<'a> {
    stage: &'a Stage,
    webhook: Function,
    pub worker: Function,
}

/// What one sync cost the worker.
pub struct Cost {
    pub time: f64,
    pub cpu: f64,
    aws_calls: f64,
}

impl<'a> Pipeline<'a> {
    pub fn start(stage: &'a Stage, settings: &[(&str, &str)]) -> Self {
        let worker = stage.worker(settings);
        worker
            .invoke(&json!({"Records": []}), std::time::Duration::from_secs(30))
            .response();
        Self {
            stage,
            webhook: stage.webhook(),
            worker,
        }
    }

    pub fn sync(&self, connection: &str) -> Cost {
        let Self {
            stage,
            webhook,
            worker,
        } = self;
        Stage::deliver(webhook, &payload::sync_end(&database(connection, 0)));
        let message = stage.receive().expect("the webhook's message");
        let (cpu, calls) = (cpu_time(worker.pid()), stage.aws.call_count());
        let time = seconds(|| assert!(stage.work(worker, &message), "{}", worker.log()));
        let cpu = (cpu_time(worker.pid()) - cpu).as_secs_f64();
        Cost {
            time,
            cpu,
            aws_calls: (stage.aws.call_count() - calls) as f64,
        }
    }
}

/// A first sync and an unchanged one, by one process, and its peak memory.
fn two_syncs(tables: usize) -> ([Cost; 2], f64) {
    let stage = Stage::new([database("shop", tables)]);
    let pipeline = Pipeline::start(&stage, &[]);
    let costs = [pipeline.sync("shop"), pipeline.sync("shop")];
    stage.assert_true_graph();
    assert_eq!(
        stage.snowflake.call_count(),
        tables,
        "an unchanged sync sends nothing"
    );
    let last = pipeline
        .worker
        .log_records()
        .into_iter()
        .rfind(|line| line["message"] == "sync");
    assert_eq!(
        last.expect("a report")["unchanged"],
        tables,
        "the second sync compared every table"
    );
    (costs, mebibytes(pipeline.worker.peak_rss_bytes()))
}

/// At 100 tables the peak is mostly the binary's own pages. Above that it grows with the tables, as a run holds all that
/// it read, the ledger's records and the plan.
pub fn memory(repeats: usize) -> Vec<Row> {
    let [small, large] = medians(repeats, || [100, 10_000].map(|tables| two_syncs(tables).1));
    vec![
        Row::under("Peak memory, 100 tables", Mebibytes, small, 16.0),
        Row::under("Peak memory, 10,000 tables", Mebibytes, large, 48.0),
    ]
}

/// Time, CPU time and AWS calls: of the first sync, then of the unchanged one.
fn mean_costs(tables: usize, runs: usize) -> [f64; 6] {
    let figures = |_| {
        two_syncs(tables)
            .0
            .map(|cost| [cost.time, cost.cpu, cost.aws_calls])
            .concat()
    };
    let all = Vec::from_iter((0..runs).map(figures));
    std::array::from_fn(|place| all.iter().map(|run| run[place]).sum::<f64>() / runs as f64)
}

/// The work is linear, so each ratio tends to 10. An unchanged sync has almost no fixed cost and is over in
/// milliseconds, so a single round can miss its target.
pub fn scale(repeats: usize) -> Vec<Row> {
    let figures: [f64; 12] = medians(repeats * SCALINGS_PER_REPEAT, || {
        // Ten small syncs last as long as a large one, and so meet as many of the machine's fast and slow spells.
        let (large, small) = (mean_costs(10_000, 1), mean_costs(1000, 10));
        std::array::from_fn(|place| [large, small][place % 2][place / 2])
    });
    let mut pairs = figures.chunks(2);
    let mut rows = Vec::new();
    for sync in ["first", "unchanged"] {
        let kinds = [
            ("time", Milliseconds),
            ("CPU time", Milliseconds),
            ("AWS calls", Calls),
        ];
        for ((what, unit), pair) in kinds.into_iter().zip(&mut pairs) {
            let measure = format!("10,000 tables, {sync} sync: {what}");
            rows.push(Row::beside(
                &measure,
                unit,
                pair[0],
                ("1,000 tables", pair[1]),
                Within(11.0),
            ));
        }
    }
    rows
}

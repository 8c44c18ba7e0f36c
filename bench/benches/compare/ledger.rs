//! The worker with its ledger: how memory, time and calls grow with the number of tables.

use bench::{Stage, assert_same, cpu_time, database, mebibytes};
use serde_json::json;
use simulator::Function;
use simulator::fivetran::payload;

use crate::table::Target::Within;
use crate::table::Unit::{Calls, Mebibytes, Milliseconds};
use crate::table::{Row, medians, seconds};

/// The stack's two functions, both past their start.
pub struct Pipeline<'a> {
    stage: &'a Stage,
    webhook: Function,
    worker: Function,
}

/// What one sync cost the worker.
pub struct Cost {
    pub time: f64,
    cpu: f64,
    pub aws_calls: f64,
}

impl<'a> Pipeline<'a> {
    pub fn start(stage: &'a Stage) -> Self {
        let worker = stage.worker();
        worker.invoke(&json!({"Records": []}), std::time::Duration::from_secs(30)).response();
        Self { stage, webhook: stage.webhook(), worker }
    }

    pub fn sync(&self, connection: &str) -> Cost {
        let Self { stage, webhook, worker } = self;
        Stage::deliver(webhook, &payload::sync_end(&database(connection, 0)));
        let message = stage.receive().expect("the webhook's message");
        let (cpu, calls) = (cpu_time(worker.pid()), stage.aws.call_count());
        let time = seconds(|| assert!(stage.work(worker, &message), "{}", worker.log()));
        let cpu = (cpu_time(worker.pid()) - cpu).as_secs_f64();
        Cost { time, cpu, aws_calls: (stage.aws.call_count() - calls) as f64 }
    }
}

/// A first sync and an unchanged one, by one process, and its peak memory.
fn two_syncs(tables: usize) -> ([Cost; 2], f64) {
    let stage = Stage::new([database("shop", tables)]);
    let pipeline = Pipeline::start(&stage);
    let costs = [pipeline.sync("shop"), pipeline.sync("shop")];
    assert_same("the graph", &stage.snowflake.state().edge_lines(), &stage.true_edges());
    assert_eq!(stage.snowflake.call_count(), tables, "an unchanged sync sends nothing");
    let last = pipeline.worker.log_records().into_iter().rfind(|line| line["message"] == "sync");
    assert_eq!(last.expect("a report")["unchanged"], tables, "the second sync compared every table");
    (costs, mebibytes(pipeline.worker.peak_rss_bytes()))
}

pub fn memory(repeats: usize) -> Vec<Row> {
    let [small, large] = medians(repeats, || [100, 10_000].map(|tables| two_syncs(tables).1));
    vec![
        Row::under("Peak memory, 100 tables", Mebibytes, small, 16.0),
        Row::under("Peak memory, 10,000 tables", Mebibytes, large, 48.0),
    ]
}

pub fn scale(repeats: usize) -> Vec<Row> {
    let figures: [f64; 12] = medians(repeats, || {
        let [(large, _), (small, _)] = [10_000, 1000].map(two_syncs);
        let pairs = large.iter().zip(&small).flat_map(|(large, small)| {
            [large.time, small.time, large.cpu, small.cpu, large.aws_calls, small.aws_calls]
        });
        Vec::from_iter(pairs).try_into().expect("six figures for each sync")
    });
    let mut pairs = figures.chunks(2);
    let mut rows = Vec::new();
    for sync in ["first", "unchanged"] {
        let kinds = [("time", Milliseconds), ("CPU time", Milliseconds), ("AWS calls", Calls)];
        for ((what, unit), pair) in kinds.into_iter().zip(&mut pairs) {
            let measure = format!("10,000 tables, {sync} sync: {what}");
            rows.push(Row::beside(&measure, unit, pair[0], ("1,000 tables", pair[1]), Within(11.0)));
        }
    }
    rows
}

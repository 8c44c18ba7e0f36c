//! What ordinary months cost the worker: a Snowflake that throttles, and a database that moves to another host.

use bench::{Stage, database};

use crate::ledger::Pipeline;
use crate::table::Target::Within;
use crate::table::Unit::{Milliseconds, Seconds};
use crate::table::{Row, medians};
use crate::throughput::with_latencies;

const TABLES: usize = 1000;
/// The worker could make three times as many calls, so the rate is what bounds it.
const CALLS_A_SECOND: u32 = 100;

pub fn rows(repeats: usize) -> Vec<Row> {
    // The stand-in admits a second's worth of calls at once, and the rest at the rate.
    let allowed = TABLES as f64 / f64::from(CALLS_A_SECOND) - 1.0;
    let [throttled] = medians(repeats, || [throttled_sync()]);
    // Ten small moves last as long as a large one, and so meet as many of the machine's fast and slow spells.
    let [large, small] = medians(repeats, || {
        let large = host_move(10 * TABLES);
        [
            large,
            (0..10).map(|_| host_move(TABLES)).sum::<f64>() / 10.0,
        ]
    });
    vec![
        Row::beside(
            "1,000 new tables, while Snowflake admits 100 calls a second",
            Seconds,
            throttled,
            ("what the rate allows", allowed),
            Within(1.15),
        ),
        Row::beside(
            "10,000 tables move to another host: CPU time",
            Milliseconds,
            large,
            ("1,000 tables", small),
            Within(11.0),
        ),
    ]
}

/// Times one message, with the usual latencies. Snowflake's 429s name no pause, so the worker must find the rate itself.
fn throttled_sync() -> f64 {
    let stage = with_latencies(Stage::new([database("shop", TABLES)]));
    let pipeline = Pipeline::start(&stage, &[]);
    stage.snowflake.admit_per_second(CALLS_A_SECOND);
    let cost = pipeline.sync("shop");
    stage.assert_true_graph();
    cost.time
}

/// Gives the worker's CPU time for replacing every edge. At 10,000 tables the default budget has no room for both sets
/// of edges, so the figure covers that way of replacing too.
fn host_move(tables: usize) -> f64 {
    let stage = Stage::new([database("shop", tables)]);
    let pipeline = Pipeline::start(&stage, &[]);
    pipeline.sync("shop");
    stage.fivetran.state().connection_mut("shop").config["host"] = "moved.example.com".into();
    let cost = pipeline.sync("shop");
    stage.assert_true_graph();
    cost.cpu
}

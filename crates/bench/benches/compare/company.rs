//! The command on a company of many small connections, when calls are slow.
//!
//! A time is that of a whole process, from its start to its exit. The limit is one call a table at the vendors' latency,
//! with `CONCURRENCY` in flight. `plan` is held against the calls that it made to Fivetran, had they gone one at a time.

use bench::{CONCURRENCY, LEDGER, Stage, database};

use crate::table::Target::{Better, Within};
use crate::table::Unit::Seconds;
use crate::table::{Row, medians, seconds};
use crate::throughput::{LATENCY, with_latencies};

const CONNECTIONS: usize = 80;
const TABLES: usize = 30;

pub fn commands(repeats: usize) -> Vec<Row> {
    let limit = (CONNECTIONS * TABLES / CONCURRENCY) as f64 * LATENCY.as_secs_f64();
    let [plan, plan_in_series, sync, verify, with_ledger] = medians(repeats, || {
        let stage = company();
        let plan = seconds(|| stage.run("plan"));
        let plan_in_series = stage.fivetran.call_count() as f64 * LATENCY.as_secs_f64();
        let sync = sync_of(&stage, "sync");
        let verify = seconds(|| stage.run("verify"));
        let with_ledger = sync_of(&company(), &format!("sync --ledger-table {LEDGER}"));
        [plan, plan_in_series, sync, verify, with_ledger]
    });
    let row =
        |measure, time| Row::beside(measure, Seconds, time, ("the limit", limit), Within(1.15));
    vec![
        row("`sync`, 80 connections of 30 tables, 50 ms a call", sync),
        row("The same with the ledger", with_ledger),
        row("`verify` on the same", verify),
        Row::beside(
            "`plan` on the same",
            Seconds,
            plan,
            ("its calls in series", plan_in_series),
            Better(5.0),
        ),
    ]
}

fn company() -> Stage {
    with_latencies(Stage::new(
        (0..CONNECTIONS).map(|number| database(&format!("shop_{number:02}"), TABLES)),
    ))
}

fn sync_of(stage: &Stage, line: &str) -> f64 {
    let time = seconds(|| stage.run(line));
    stage.assert_true_graph();
    assert!(
        stage.snowflake.peak_in_flight() <= CONCURRENCY,
        "too many requests in flight"
    );
    time
}

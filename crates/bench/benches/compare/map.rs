//! The map's size, and its speed in a browser. map.js does the measuring, and describes it.

use std::process::{Command, Stdio};

use bench::{command, existing};

use crate::table::Unit::{Kilobytes, Megabytes, Milliseconds, Seconds};
use crate::table::{Row, medians};

pub fn rows(repeats: usize) -> Vec<Row> {
    let output = Command::new("node")
        .arg(existing("crates/bench/benches/compare/map.js"))
        .arg(repeats.to_string())
        .env("COMMAND", command())
        .stderr(Stdio::inherit())
        .output()
        .expect("the map's rows need Node.js");
    assert!(output.status.success(), "map.js failed");
    let mut rounds: Vec<[f64; 4]> = serde_json::from_slice(&output.stdout).unwrap();
    let [empty, large, usable, choosing] = medians(repeats, || rounds.pop().unwrap());
    vec![
        Row::under("`map` with no data", Kilobytes, empty, 100e3),
        Row::under("`map` with 20,000 table edges", Megabytes, large / 1e6, 2.0),
        Row::under("That map, until it is usable", Seconds, usable, 1.0),
        Row::under("Choosing a node there", Milliseconds, choosing, 0.1),
    ]
}

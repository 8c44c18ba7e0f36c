//! `make bench`: the Lambda beside its peers, as a Markdown table. It needs Linux. It fails if a target is missed, and
//! stops at once if anybody's edges are wrong.
//!
//! A figure is the median of `REPEATS` runs, each with a new process and new stand-ins. `ROWS` chooses among the
//! measures, and each module says how it takes its own and what bounds them. `PACKAGE=FOLDER` measures another build's
//! `bootstrap` and `rules.toml`, and `COMMAND=FILE` another build of the command.

mod app;
mod columns;
mod company;
mod ledger;
mod map;
mod questions;
mod reads;
mod snapshot;
mod start;
mod table;
mod throughput;
mod upkeep;

use std::process::ExitCode;

use bench::{count, hardware, is_cargo_bench, setting};
use table::Row;

type Measure = fn(repeats: usize) -> Vec<Row>;

const MEASURES: [(&str, Measure); 14] = [
    ("latency", throughput::with_latency),
    ("cpu", throughput::cpu_per_event),
    ("cold", start::cold),
    ("memory", ledger::memory),
    ("scale", ledger::scale),
    ("company", company::commands),
    ("reads", reads::ledger),
    ("columns", columns::memory),
    ("zip", start::zip),
    ("app", app::plan),
    ("snapshot", snapshot::rows),
    ("questions", questions::rows),
    ("map", map::rows),
    ("upkeep", upkeep::rows),
];

fn main() -> ExitCode {
    if !is_cargo_bench() {
        return ExitCode::SUCCESS;
    }
    let names = MEASURES.map(|(name, _)| name);
    let chosen = setting("ROWS").unwrap_or(names.join(" "));
    let chosen: Vec<_> = chosen.split_whitespace().collect();
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(name)) {
        eprintln!("ROWS holds {unknown:?}; choose from: {}", names.join(" "));
        return ExitCode::FAILURE;
    }
    let (repeats, hardware) = (count("REPEATS", 5), hardware());

    let mut rows = Vec::new();
    for (name, measure) in MEASURES.iter().filter(|(name, _)| chosen.contains(name)) {
        eprintln!("measuring {name}");
        rows.extend(measure(repeats));
    }
    println!(
        "\n{}\nREPEATS={repeats}, on {hardware}.",
        table::markdown(&rows)
    );
    if rows.iter().all(Row::holds) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

//! The real publisher and its real clients, played through histories of changes, faults and crashes, and judged
//! against a model after every write. CONTRIBUTING.md says what is covered.
//!
//! `HISTORIES=N` sets how many are played. `HISTORY=SEED` replays one, or is the first of the `N`.

// The AWS SDK's futures nest deeply.
#![recursion_limit = "256"]

mod alarms;
mod changes;
mod dice;
mod ending;
mod fault_injector;
mod fixed;
mod harness;
mod invariants;
mod months;
mod observed;
mod queue;
mod records;
mod run;
mod runner;
mod sabotage;
mod script;
mod upsets;
mod world;

use std::time::{Duration, Instant};

use harness::Harness;
use invariants::{Rule, Violation};
use runner::{Runner, Stop, Tally};
use script::History;

const USUAL_COUNT: u64 = 30;
/// One fault often breaks many histories, and the shortest of them is the easiest to read.
const MAX_FAILURES: usize = 20;
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(250);

struct Failure {
    rule: Rule,
    account: String,
}

/// A history that the machine was too slow for is played again, on new servers and with twice the timeout.
async fn play(harness: &mut Harness, history: &History) -> Result<Tally, Failure> {
    let mut timeout = SHORTEST_TIMEOUT;
    loop {
        let mut runner = Runner::new(harness, history, timeout).await;
        match runner.through(&history.steps).await {
            Ok(()) => return Ok(runner.tally),
            Err(Stop::Violated(Violation(rule, words))) => {
                let account = format!(
                    "{:?}\n{}\n{rule:?} is violated: {words}",
                    history.setup,
                    runner.trace.join("\n")
                );
                return Err(Failure { rule, account });
            }
            Err(Stop::TooSlow) => timeout *= 2,
        }
        *harness = Harness::start().await;
    }
}

fn variable(name: &str) -> Option<u64> {
    let value = std::env::var(name).ok().filter(|value| !value.is_empty())?;
    Some(
        value
            .parse()
            .unwrap_or_else(|_| panic!("{name} is {value:?}; give a whole number")),
    )
}

#[tokio::test]
async fn random_histories_keep_the_rules() {
    let first = variable("HISTORY");
    let count = variable("HISTORIES").unwrap_or(if first.is_some() { 1 } else { USUAL_COUNT });
    let (mut harness, mut total, began) = (Harness::start().await, Tally::new(), Instant::now());
    let mut failures = Vec::new();
    for (seed, played) in (first.unwrap_or(0)..).zip(1..=count) {
        match play(&mut harness, &History::from_seed(seed)).await {
            Ok(tally) => (tally.into_iter())
                .for_each(|(what, times)| *total.entry(what).or_default() += times),
            Err(Failure { rule, account }) => {
                println!("History {seed}: {account}\n");
                failures.push((seed, rule));
                harness = Harness::start().await;
            }
        }
        if failures.len() == MAX_FAILURES {
            break;
        }
        if played % 500 == 0 || played == count {
            println!("{played} histories in {:.0?}", began.elapsed());
        }
    }
    assert!(
        failures.is_empty(),
        "{failures:?}\nReplay one with HISTORY=SEED cargo test --workspace --test simulation random_histories"
    );
    total
        .iter()
        .for_each(|(what, times)| println!("{times:>9} {what}"));
}

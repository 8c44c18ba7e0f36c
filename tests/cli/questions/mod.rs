//! `stale`, `unused` and `inventory --downstream`, held to what is known of the simulator's company.

mod downstream;
mod frozen;
mod stale;
mod unused;

use serde_json::Value;
use simulator::company::InUse;
use simulator::snowflake::WAREHOUSE;

use crate::scenario::Scenario;

fn company() -> Scenario {
    let (scenario, company) = (sample(), InUse::default());
    *scenario.fivetran.state() = company.fivetran;
    *scenario.snowflake.state() = company.snowflake;
    scenario
}

/// All is healthy, and a view is the only use of `ORDERS` and `USERS`.
fn sample() -> Scenario {
    Scenario::sample().with("SNOWFLAKE_WAREHOUSE", WAREHOUSE)
}

/// Returns these keys of each item of a list, joined by spaces.
fn lines(list: &Value, keys: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    let line = |item: &Value| Vec::from_iter(keys.iter().map(|key| cell(&item[key]))).join(" ");
    list.as_array().unwrap().iter().map(line).collect()
}

fn statements(scenario: &Scenario) -> Vec<String> {
    std::mem::take(&mut scenario.snowflake.state().sql.executed)
}

#[test]
fn a_snapshot_gives_the_same_answers_with_no_call_and_says_how_old_it_is() {
    let scenario = company();
    let questions = [
        ("stale", "connections"),
        ("stale", "frozen"),
        ("stale sales.forecast", "tables"),
        ("stale deliveries", "tables"),
        ("unused --all", "tables"),
        ("inventory identity --downstream", "columns"),
    ];
    let answers = |source: &str| {
        questions.map(|(question, list)| {
            let ran = scenario.run(&format!("{question} --format json {source}"));
            let keys = [
                "target_table",
                "target_column",
                "via",
                "verdict",
                "paid_rows",
            ];
            let keys = [&keys[..], &["connection", "state", "consumers", "objects"]].concat();
            (ran.code, lines(&ran.json()[list], &keys))
        })
    };
    let live = answers("");
    // A broken connection lists no columns.
    scenario.run("snapshot --output all.json").exits(1);
    let calls = || scenario.fivetran.call_count() + scenario.snowflake.call_count();
    let calls_before = calls();
    assert_eq!(answers("--snapshot all.json"), live);
    for (question, _) in questions {
        let ran = scenario.run(&format!("{question} --snapshot all.json"));
        let said = ran.stdout + &ran.stderr;
        assert!(said.contains("less than an hour ago"), "{said}");
    }
    assert_eq!(calls(), calls_before);
}

#[test]
fn an_old_snapshot_calls_nothing_unused_or_fresh() {
    let scenario = sample();
    scenario.run("snapshot --output old.json").exits(0);
    let text = std::fs::read_to_string(scenario.folder.path().join("old.json")).unwrap();
    let mut snapshot: Value = serde_json::from_str(&text).unwrap();
    snapshot["taken_at"] = "2026-01-01T00:00:00Z".into();
    scenario.file("old.json", snapshot.to_string());
    for question in ["stale", "stale customer_revenue", "unused"] {
        let ran = scenario.run(&format!("{question} --snapshot old.json"));
        let ran = ran.exits(3).prints("taken at 2026-01-01");
        assert!(!ran.stdout.contains("unread") && !ran.stdout.contains("Nothing that"));
    }
}

#[test]
fn a_key_that_sees_no_connection_rules_nothing_out() {
    let scenario = sample();
    scenario.fivetran.state().connections.clear();
    for question in ["stale", "unused"] {
        scenario.run(question).exits(3).prints("sees no connection");
    }
}

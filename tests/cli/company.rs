//! The README's steps on an ordinary company's connections, with no rules.

use serde_json::json;
use simulator::company::{Company, EMPTY_TABLES};
use simulator::fivetran::Webhook;

use crate::scenario::Scenario;
use crate::setup_webhook::{EVENTS, URL};

/// Returns the scenario and its true edges.
fn company() -> (Scenario, Vec<String>) {
    let company = Company::default();
    assert_eq!(company.fivetran.connections.len(), 80);
    let scenario = Scenario::sample();
    *scenario.fivetran.state() = company.fivetran;
    *scenario.snowflake.state() = company.snowflake;
    (scenario, company.true_edges)
}

#[test]
fn the_steps_give_every_true_edge_and_no_other_and_all_exit_with_0() {
    let (scenario, true_edges) = company();
    let scenario = scenario
        .with_ledger()
        .with("FIVETRAN_WEBHOOK_SECRET", "signing-key");
    let webhook = Webhook::new("ours", URL, &EVENTS);
    scenario.fivetran.state().add_webhook(webhook);
    let doctor = format!("doctor --url {URL}");

    scenario.run(&doctor).exits(0);
    scenario.run("plan").exits(0);
    assert_eq!(scenario.graph().len(), 0);
    let last_empty_table = format!("RAW.CRM.UNUSED{}", EMPTY_TABLES - 1);
    scenario.run("sync").exits(0).prints(&last_empty_table);
    assert_eq!(scenario.graph(), true_edges);

    scenario.run("verify").exits(0);
    let status = scenario.run("status --format json").exits(0).json();
    assert_eq!(status["budget"]["edges"], true_edges.len());
    scenario
        .run(&doctor)
        .exits(0)
        .prints("[connections.vault_id]");
}

#[test]
fn the_first_summary_needs_only_a_fivetran_key_and_an_account_name() {
    let (mut scenario, _) = company();
    // The stand-ins' addresses stay, so that a stray call would be counted and reach nothing else.
    let credentials = [
        "SNOWFLAKE_TOKEN",
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_REGION",
    ];
    scenario = scenario.without(&credentials);
    let text = scenario.run("plan --summary").exits(0).stdout;
    let rows: Vec<Vec<&str>> = text
        .lines()
        .skip(1)
        .take_while(|line| !line.is_empty())
        .map(|line| line.split_whitespace().collect())
        .collect();
    assert_eq!(rows.len(), 80);
    let row = "app_eu (app_eu_id) postgres Production postgres://gate-eu.acme.example:5432 6 6 0 0";
    assert!(rows.contains(&row.split(' ').collect()), "{text}");
    assert_eq!(text.matches("assumed to be this one").count(), 1, "{text}");
    assert_eq!(
        scenario.snowflake.call_count() + scenario.aws.call_count(),
        0
    );
}

#[test]
fn the_summary_warns_of_what_no_setting_can_settle() {
    let (scenario, _) = company();
    let summary = scenario.run("plan --summary --format json").exits(0).json();
    let warnings: Vec<_> = (summary["warnings"].as_array().unwrap().iter())
        .map(|warning| json!([warning["kind"], warning["subjects"]]))
        .collect();
    assert_eq!(
        json!(warnings),
        json!([
            ["stand_in_name", ["vault (vault_id)"]],
            [
                "not_snowflake",
                ["amplitude (amplitude_id)", "segment (segment_id)"]
            ],
        ])
    );
}

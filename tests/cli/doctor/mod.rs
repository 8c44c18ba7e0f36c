//! Each failure that `doctor` diagnoses, from one healthy scenario.

mod alarms;
mod fivetran;
mod snowflake;
mod worker;

use serde_json::{Value, json};
use simulator::fivetran::{API_SECRET, Webhook};
use simulator::moto::Moto;
use simulator::snowflake::{LINEAGE_PATH, TOKEN};
use simulator::{Fault, aws};

use crate::scenario::Scenario;
use crate::setup_webhook::{EVENTS, URL};

fn healthy() -> Scenario {
    let scenario = Scenario::sample().with("FIVETRAN_WEBHOOK_SECRET", "signing-key");
    scenario
        .fivetran
        .state()
        .add_webhook(Webhook::new("ours", URL, &EVENTS));
    scenario
}

fn with_stack(variables: &[(&str, &str)]) -> Scenario {
    let scenario = healthy();
    let variables = [("SNOWFLAKE_ACCOUNT", "acme-prod")].iter().chain(variables);
    let environment = variables
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    let stack = aws::Stack::default()
        .output("PublisherFunction", "worker")
        .output("WebhookUrl", URL);
    scenario.aws.state().stacks.insert("lineage".into(), stack);
    scenario.aws.state().functions.insert(
        "worker".into(),
        aws::DeployedFunction {
            environment,
            ..Default::default()
        },
    );
    scenario
}

struct Findings(Vec<Value>);

#[track_caller]
fn doctor(scenario: &Scenario) -> Findings {
    doctor_with(scenario, &format!("--url {URL}"))
}

/// Whatever is wrong, each failure has a remedy, the exit code agrees, and nothing is written or given away.
#[track_caller]
fn doctor_with(scenario: &Scenario, flags: &str) -> Findings {
    let ran = scenario.run(&format!("doctor --format json {flags}"));
    let findings = Findings(ran.json()["checks"].as_array().unwrap().clone());
    assert!(
        findings
            .0
            .iter()
            .all(|finding| finding["status"] != "failed" || finding["remedy"].is_string()),
        "{ran:?}"
    );
    for secret in [API_SECRET, TOKEN, "signing-key"] {
        assert!(!format!("{ran:?}").contains(secret), "{ran:?}");
    }
    assert!(
        scenario
            .snowflake
            .calls()
            .iter()
            .all(|call| call.path != LINEAGE_PATH)
    );
    assert!(
        scenario
            .fivetran
            .calls()
            .iter()
            .all(|call| call.method == "GET" || call.is("POST", "/test"))
    );
    ran.exits(i32::from(!findings.with_status("failed").is_empty()));
    findings
}

impl Findings {
    fn with_status(&self, status: &str) -> Vec<&str> {
        self.0
            .iter()
            .filter(|finding| finding["status"] == status)
            .map(|finding| finding["check"].as_str().unwrap())
            .collect()
    }

    #[track_caller]
    fn has(self, check: &str, status: &str, words: &[&str]) -> Self {
        let says = |finding: &Value| words.iter().all(|word| finding.to_string().contains(word));
        let found = self.0.iter().any(|finding| {
            finding["check"] == check && finding["status"] == status && says(finding)
        });
        assert!(
            found,
            "no {status} {check} with {words:?} in {:#}",
            json!(self.0)
        );
        self
    }

    #[track_caller]
    fn only(self, status: &str, checks: &[&str]) -> Self {
        assert_eq!(self.with_status(status), checks, "{:#}", json!(self.0));
        self
    }

    /// And nothing else does.
    #[track_caller]
    fn fails(self, check: &str, words: &[&str]) -> Self {
        self.has(check, "failed", words).only("failed", &[check])
    }

    #[track_caller]
    fn notes(self, check: &str, words: &[&str]) -> Self {
        self.has(check, "note", words).only("failed", &[])
    }
}

#[test]
fn a_healthy_deployment_passes_every_check_and_its_ledger_stays_empty() {
    let scenario = healthy().with_ledger();
    assert_eq!(
        doctor(&scenario)
            .has("tables", "ok", &["all 6 tables"])
            .with_status("ok")
            .len(),
        15
    );
    scenario
        .run(&format!("doctor --url {URL}"))
        .exits(0)
        .prints("0 failures, 0 checks skipped.");
    assert!(
        Moto::shared()
            .scan(&scenario.env["LEDGER_TABLE"])
            .is_empty()
    );
}

#[test]
fn every_bad_setting_is_a_finding_and_the_other_checks_go_on() {
    let scenario = healthy()
        .with("CONCURRENCY", "lots")
        .with("PRUNE", "perhaps");
    doctor(&scenario)
        .has("settings", "failed", &["CONCURRENCY", "1 to 128"])
        .has("settings", "failed", &["PRUNE", "true or false"])
        .only("skipped", &[]);
}

#[test]
fn no_check_runs_on_the_default_of_a_bad_setting() {
    let scenario = healthy().with("SNOWFLAKE_ACCOUNT", "xy12345");
    let skipped = [
        "ledger",
        "destinations",
        "sign-in",
        "privileges",
        "tables",
        "future-grants",
        "read-back",
    ];
    doctor(&scenario)
        .fails("settings", &["locator"])
        .only("skipped", &skipped);
    let scenario = scenario.without(&["SNOWFLAKE_ACCOUNT"]);
    doctor(&scenario)
        .fails("settings", &["SNOWFLAKE_ACCOUNT is not set"])
        .only("skipped", &skipped);
    assert_eq!(scenario.snowflake.call_count(), 0);

    for (name, value) in [
        ("LINEAGE_RULES", "exclude.tabels = []"),
        ("CONNECTOR_ID", ","),
    ] {
        doctor(&healthy().with(name, value))
            .fails("settings", &[name])
            .only(
                "skipped",
                &["destinations", "tables", "future-grants", "read-back"],
            );
    }
}

#[test]
fn an_unreadable_stack_or_env_file_is_a_finding() {
    let findings =
        doctor_with(&healthy(), "--stack absent").fails("settings", &["absent", "AWS_REGION"]);
    assert_eq!(findings.with_status("skipped").len(), 12);
    doctor_with(&healthy(), "--env-file absent.env").fails("settings", &["absent.env"]);
}

#[test]
fn a_stacks_bad_parameter_is_fixed_by_deploying() {
    doctor_with(&with_stack(&[("REFRESH_AFTER", "soon")]), "--stack lineage")
        .fails("settings", &["REFRESH_AFTER", "deploy again"])
        .has("settings", "note", &["your own SNOWFLAKE_URL"])
        .has("webhook", "ok", &[]);
}

#[test]
fn an_empty_malformed_or_forbidden_credentials_secret() {
    let scenario = healthy().with("CREDENTIALS_SECRET_ID", "keys");
    doctor(&scenario)
        .fails("credentials", &["CREDENTIALS_SECRET_ID", "setup secrets"])
        .has("fivetran-key", "skipped", &["the credentials check failed"])
        .has("sign-in", "skipped", &["the credentials check failed"]);
    scenario.aws.state().put_secret("keys", "key=value");
    doctor(&scenario).fails("credentials", &["not a JSON object"]);
    scenario.aws.set_fault(|_| {
        Some(Fault::Reply(aws::refusal(
            400,
            "AccessDeniedException",
            "no",
        )))
    });
    doctor(&scenario).fails(
        "credentials",
        &["AccessDenied", "secretsmanager:GetSecretValue"],
    );
}

#[test]
fn one_vendors_missing_credential_leaves_the_other_checked() {
    doctor(&healthy().without(&["FIVETRAN_API_SECRET"]))
        .fails("credentials", &["FIVETRAN_API_SECRET"])
        .has("privileges", "ok", &[]);
    doctor(&healthy().without(&["SNOWFLAKE_TOKEN"]))
        .fails("credentials", &["SNOWFLAKE_TOKEN"])
        .has("delivery", "ok", &[]);
    doctor(
        &healthy()
            .with("SNOWFLAKE_USER", "me")
            .with("SNOWFLAKE_PRIVATE_KEY", "~/key.p8"),
    )
    .fails("credentials", &["SNOWFLAKE_PRIVATE_KEY", "not its path"]);
}

#[test]
fn a_signing_secret_without_a_key() {
    let scenario = healthy().with("WEBHOOK_SECRET_ID", "hook");
    scenario.aws.state().put_secret("hook", "{}");
    doctor(&scenario).fails("signing-secret", &["WEBHOOK_SECRET_ID", "no signing key"]);
}

#[test]
fn a_ledger_that_is_missing_or_another_accounts() {
    doctor(&healthy()).notes("ledger", &["none is removed"]);
    doctor(&healthy().with_ledger().with("LEDGER_TABLE", "absent"))
        .fails("ledger", &["LEDGER_TABLE"]);
    let scenario = healthy().with_ledger();
    scenario.run("sync store").exits(0);
    scenario.snowflake.clear_calls();
    doctor(&scenario.with("SNOWFLAKE_ACCOUNT", "acme-test")).has(
        "ledger",
        "failed",
        &["serves", "ACME-PROD"],
    );
}

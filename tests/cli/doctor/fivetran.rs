use serde_json::json;
use simulator::fivetran::{self, Connection, GROUP, Group, Probe, Webhook};
use simulator::{Fault, Reply, sample};

use super::{doctor, doctor_with, healthy};
use crate::scenario::Scenario;
use crate::setup_webhook::{EVENTS, URL};

fn hook(scenario: &Scenario, change: impl FnOnce(&mut Webhook)) {
    change(scenario.fivetran.state().webhooks.get_mut("ours").unwrap());
}

#[test]
fn a_fivetran_key_that_is_refused_blind_or_unanswered() {
    doctor(&healthy().with("FIVETRAN_API_SECRET", "stale"))
        .fails("fivetran-key", &["401", "FIVETRAN_API_SECRET"])
        .only(
            "skipped",
            &[
                "destinations",
                "tables",
                "future-grants",
                "read-back",
                "webhook",
                "delivery",
            ],
        );
    let scenario = healthy();
    scenario.fivetran.state().connections.clear();
    doctor(&scenario).fails("fivetran-key", &["sees no connection"]);
    scenario
        .fivetran
        .set_fault(|_| Some(Fault::Reply(Reply::html(404))));
    doctor(&scenario).fails("fivetran-key", &["FIVETRAN_API_URL"]);
}

#[test]
fn destinations_that_are_elsewhere_assumed_or_unreadable() {
    let scenario = healthy();
    let load_into = |group: Group| scenario.fivetran.state().add_group(group);
    load_into(Group::snowflake(
        GROUP,
        "acme-test.snowflakecomputing.com",
        "RAW",
    ));
    doctor(&scenario).fails(
        "destinations",
        &["SNOWFLAKE_ACCOUNT", "acme-test.snowflakecomputing.com"],
    );
    let by_locator = Group::snowflake(GROUP, "xy12345.us-east-1.snowflakecomputing.com", "RAW");
    load_into(Group {
        config: json!({"database": "RAW"}),
        ..by_locator.clone()
    });
    doctor(&scenario)
        .notes("destinations", &["assumed", GROUP])
        .has("tables", "ok", &[]);
    load_into(Group {
        config: json!({}),
        ..by_locator.clone()
    });
    doctor(&scenario).fails("destinations", &["[groups.ID]"]);
    load_into(Group {
        service: None,
        ..by_locator
    });
    doctor(&scenario).fails("destinations", &[GROUP, "no destination"]);
}

#[test]
fn a_selection_that_matches_nothing() {
    let ids = format!("{},store", sample::MYSQL_ID);
    doctor(&healthy().with("CONNECTOR_ID", &ids))
        .fails("destinations", &["CONNECTOR_ID", r#"["store"]"#])
        .has("tables", "ok", &["all 2 tables"]);
    doctor(&healthy().with("LINEAGE_RULES", "exclude.connections = ['*']"))
        .fails("destinations", &["every connection is excluded"]);
    let rules = format!(
        "[connections.STORE]\n[connections.stroe]\n[connections.{}]",
        sample::MYSQL_ID
    );
    doctor(&healthy().with("LINEAGE_RULES", &rules))
        .fails("destinations", &["store", r#"["stroe"]"#]);
}

#[test]
fn a_webhook_that_is_off_unsubscribed_or_elsewhere() {
    let scenario = healthy();
    hook(&scenario, |webhook| webhook.active = false);
    doctor(&scenario)
        .fails("webhook", &["switched off", "setup webhook"])
        .only("skipped", &["delivery"]);
    hook(&scenario, |webhook| {
        *webhook = Webhook::new("ours", URL, &EVENTS[..3])
    });
    doctor(&scenario).fails("webhook", &["not subscribed to delete_connector"]);
    hook(&scenario, |webhook| {
        webhook.url = "https://old.example.com/signing-key".into()
    });
    doctor(&scenario).fails(
        "webhook",
        &["no webhook to", "ours: old.example.com", "--id"],
    );
}

#[test]
fn webhooks_that_miss_a_group_or_overlap() {
    let scenario = healthy();
    hook(&scenario, |webhook| {
        webhook.group_id = Some("another".into())
    });
    doctor(&scenario).fails("webhook", &[GROUP, "--group"]);
    scenario
        .fivetran
        .state()
        .add_webhook(Webhook::new("second", URL, &EVENTS));
    doctor(&scenario).notes("webhook", &["several webhooks"]);
}

#[test]
fn a_webhook_that_cannot_be_looked_for_is_skipped() {
    let scenario = healthy();
    doctor_with(&scenario, "")
        .has("webhook", "skipped", &["--stack or --url"])
        .only("failed", &[]);
    let refused = Fault::Reply(fivetran::refusal(403, "Forbidden", "no"));
    scenario
        .fivetran
        .set_fault(move |call| call.is("GET", "/webhooks").then(|| refused.clone()));
    doctor(&scenario)
        .has("webhook", "skipped", &["may manage webhooks"])
        .only("failed", &[]);
}

#[test]
fn a_test_delivery_that_is_refused_or_lost() {
    let scenario = healthy();
    for (probe, remedy) in [
        (
            Probe::Answered(401, String::new()),
            "another signing secret",
        ),
        (Probe::Answered(500, String::new()), "function's log"),
        (Probe::Unreachable, "WebhookUrl"),
    ] {
        scenario.fivetran.state().remote_probe = probe;
        doctor(&scenario).fails("delivery", &[remedy]);
    }
}

#[test]
fn a_pattern_that_matches_nothing_is_noted_with_its_likely_meaning() {
    let scenario = healthy().with("LINEAGE_RULES", "exclude.tables = ['public.odrers']");
    doctor(&scenario).notes("rules", &["public.odrers", "public.orders"]);
}

#[test]
fn one_private_name_behind_two_tunnels_is_noted_with_the_rule_to_paste() {
    let scenario = healthy();
    for name in ["east", "west"] {
        let config = json!({"host": "db.internal", "database": "app", "connection_type": "SshTunnel", "tunnel_host": format!("{name}.acme.example")});
        let connection = Connection::new(&format!("{name}_id"), "postgres", name)
            .config(config)
            .tables("public", ["t"]);
        sample::load(&mut scenario.snowflake.state(), "RAW", &connection);
        scenario.fivetran.state().add(connection);
    }
    doctor(&scenario).notes(
        "names",
        &["east (east_id)", "west (west_id)", "[connections.west_id]"],
    );
    let text = scenario.run("doctor").exits(0).stdout;
    assert!(
        text.lines()
            .any(|line| line.trim() == "[connections.west_id]"),
        "{text}"
    );
}

#[test]
fn a_data_lake_is_passed_over_until_a_rule_names_its_database() {
    let scenario = healthy();
    let lake = Group {
        service: Some("managed_data_lake".into()),
        ..Group::snowflake("lake", "", "")
    };
    let connection = Connection::postgres("logs_id", "logs", "logs.acme.example", "logs")
        .in_group("lake")
        .tables("public", ["t"]);
    sample::load(&mut scenario.snowflake.state(), "LINKED", &connection);
    scenario.fivetran.state().add_group(lake);
    scenario.fivetran.state().add(connection);
    doctor(&scenario)
        .notes("destinations", &["passed over", "[groups.lake]"])
        .has("tables", "ok", &["all 6 tables"]);
    let scenario = scenario.with("LINEAGE_RULES", "groups.lake.database = 'linked'");
    doctor(&scenario)
        .has("destinations", "ok", &["LINKED, RAW"])
        .has("tables", "ok", &["all 7 tables"]);
}

#[test]
fn another_accounts_locator_is_another_destination() {
    let scenario = healthy();
    let group = Group::snowflake(GROUP, "xy12345.us-east-1.snowflakecomputing.com", "RAW");
    scenario.fivetran.state().add_group(group);
    doctor(&scenario).fails("destinations", &["no destination is this", "xy12345"]);
    scenario.snowflake.state().locator = "XY12345".into();
    assert!(
        !doctor(&scenario)
            .has("tables", "ok", &[])
            .with_status("note")
            .contains(&"destinations")
    );
    let scenario = scenario.with("SNOWFLAKE_TOKEN", "expired");
    doctor(&scenario).has("destinations", "note", &["assumed", GROUP]);
}

#[test]
fn a_broken_connection_is_a_note() {
    let scenario = healthy();
    let connection = Connection::new("desk_id", "zendesk", "desk").tables("zendesk", ["tags"]);
    sample::load(&mut scenario.snowflake.state(), "RAW", &connection);
    scenario
        .fivetran
        .state()
        .add(connection.broken("The token has expired"));
    doctor(&scenario).notes(
        "connections",
        &["desk (desk_id) is broken: The token has expired"],
    );
    scenario.run("doctor").exits(0);
}

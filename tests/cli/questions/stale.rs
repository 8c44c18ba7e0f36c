use std::time::Duration;

use serde_json::json;
use simulator::fivetran::Connection;
use simulator::sample::{self, CUSTOMER_REVENUE, ORDERS, POSTGRES_ID};
use simulator::snowflake::{Node, Query};
use simulator::{Fault, fivetran};

use super::{company, lines, sample, statements};
use crate::scenario::Scenario;

fn break_store(scenario: &Scenario, message: &str) {
    let store = sample::postgres().synced_ago(Duration::from_hours(9));
    scenario.fivetran.state().add(store.broken(message));
}

#[test]
fn the_companys_incidents_are_ranked_by_what_they_feed() {
    let scenario = company();
    let found = scenario.run("stale --format json").exits(1).json();
    assert_eq!(found["gaps"], json!([]));
    assert_eq!(
        lines(&found["connections"], &["connection", "state"]),
        [
            "crm broken",
            "app_intercom late",
            "fraud late",
            "sheets.draft late",
            "app_marketo paused"
        ]
    );
    let crm = &found["connections"][0];
    assert_eq!(
        lines(&crm["consumers"], &["kind", "name"]),
        [
            "app app://portal /api/customers",
            "dashboard tableau://bi.acme.example Board pack",
            "dashboard tableau://bi.acme.example Sales pipeline",
            "share AD_PARTNER",
        ]
    );
    assert_eq!(
        lines(&crm["readers"], &["role", "client"]),
        [
            "REPORTER Tableau",
            "GROWTH Hightouch",
            "GROWTH Looker",
            "ANALYST Hex",
            "FINANCE Sigma",
            "TRANSFORMER dbt",
        ]
    );
    // On each of 85 nights, dbt reads four staging views and two marts.
    assert_eq!(crm["readers"][5]["count"], 6 * 85);
    // Four staging views and five marts.
    assert_eq!(crm["objects"].as_array().unwrap().len(), 9);
    assert_eq!(crm["objects"][0], "ANALYTICS.SALES.PIPELINE");
    assert_eq!(
        lines(&found["frozen"], &["target_table", "connection", "cause"]),
        ["RAW.SHIPPING_PUBLIC.EVENTS shipping not_listed"]
    );

    let walks = statements(&scenario);
    let walks = walks.iter().filter(|it| it.contains("GET_LINEAGE"));
    let unhealthy = [
        "CRM",
        "APP_INTERCOM",
        "APP_MARKETO",
        "SHIPPING_PUBLIC",
        "ANALYTICS",
        "://",
    ];
    let mut asked = std::collections::BTreeSet::new();
    for walk in walks {
        assert!(unhealthy.iter().any(|it| walk.contains(it)), "{walk}");
        assert!(asked.insert(walk), "{walk} was asked twice");
    }
    assert!(!asked.is_empty());

    let text = scenario.run("stale").exits(1);
    let text = text
        .prints("refresh token has expired")
        .prints("9 hours ago");
    assert!(text.stdout.lines().count() <= 60, "{}", text.stdout);
    assert!(!text.stdout.contains("HIGHTOUCH"), "a user is named");
    let named = scenario.run("stale --with-users");
    named.prints("HIGHTOUCH as GROWTH");
}

#[test]
fn a_wide_outage_fits_on_a_screen_and_the_json_has_it_all() {
    let scenario = company();
    for connection in scenario.fivetran.state().connections.values_mut() {
        *connection = connection
            .clone()
            .broken(&"The warehouse is suspended.\n".repeat(99));
    }
    for number in 0..50 {
        let mut snowflake = scenario.snowflake.state();
        let route = Node::typed("app://portal", &format!("/api/{number}"), "API");
        snowflake.add_edge(Node::table("ANALYTICS.CORE.CUSTOMERS"), route, &[]);
        let query = Query::select("ANALYTICS.CORE.CUSTOMERS", &["ID"]);
        snowflake.record(query.by("SOMEBODY", &format!("TEAM_{number}")));
    }
    let ran = scenario.run("stale").exits(1).prints("share AD_PARTNER");
    assert!(ran.stdout.lines().count() <= 60, "{}", ran.stdout);
    let all = scenario.run("stale --all");
    all.prints("/api/49")
        .prints("TEAM_49")
        .prints("wallet (wallet_id) is broken");
    let found = scenario.run("stale --format json").json();
    assert_eq!(lines(&found["connections"], &[]).len(), 63);
    assert_eq!(lines(&found["connections"][0]["consumers"], &[]).len(), 54);
}

#[test]
fn an_unhealthy_connection_is_an_incident_only_if_its_tables_have_a_use() {
    let scenario = sample();
    scenario.fivetran.state().add(sample::mysql().paused());
    let ran = scenario.run("stale").exits(0).prints("is paused");
    ran.prints("Nothing that is used is stale");

    scenario.snowflake.state().usage.has_reader_views = false;
    let ran = scenario
        .run("stale")
        .exits(3)
        .prints("setup snowflake --reader");
    assert!(!ran.stdout.contains("Nothing that"));

    scenario.snowflake.state().usage.has_reader_views = true;
    let read = Query::select("RAW.DEPOT_INVENTORY.PRODUCTS", &["SKU"]);
    scenario.snowflake.state().record(read);
    scenario.run("stale").exits(1).prints("ANALYST: 1 read,");
}

#[test]
fn a_broken_connection_is_named_even_when_snowflake_tells_nothing() {
    let scenario = sample().without(&["SNOWFLAKE_WAREHOUSE"]);
    break_store(&scenario, "The password has expired");
    let ran = scenario.run("stale").exits(3);
    ran.prints("The password has expired")
        .prints("SNOWFLAKE_WAREHOUSE");
}

#[test]
fn a_mart_is_as_fresh_as_every_table_behind_it() {
    let scenario = company();
    let behind = |name: &str, code| {
        let ran = scenario.run(&format!("stale {name} --format json"));
        lines(
            &ran.exits(code).json()["tables"],
            &["target_table", "state"],
        )
    };
    let forecast = behind("analytics.sales.forecast", 1);
    assert_eq!(
        forecast[..2],
        ["RAW.CRM.ACCOUNT broken", "RAW.CRM.OPPORTUNITY broken"]
    );
    // Six regions' orders, and three systems' payments.
    assert_eq!(behind("revenue", 0).len(), 9);
    assert_eq!(forecast.len(), 11);
    assert_eq!(
        behind("ops.deliveries", 1),
        [
            "RAW.SHIPPING_PUBLIC.EVENTS frozen",
            "RAW.CARRIER.PARCELS healthy"
        ]
    );
    assert_eq!(behind("raw.crm.lead", 1), ["RAW.CRM.LEAD broken"]);

    scenario.run("stale orders").exits(2).complains("several");
    scenario.run("stale a.b.c.d").exits(2);
    for (typed, meant) in [
        ("revenu", "REVENUE"),
        ("analytics.sales.forcast", "ANALYTICS.SALES.FORECAST"),
    ] {
        let ran = scenario.run(&format!("stale {typed}")).exits(3);
        ran.complains(&format!("did you mean {meant}?"));
    }
}

#[test]
fn staleness_passes_through_a_temporary_table() {
    let scenario = sample();
    break_store(&scenario, "No route to host");
    {
        let mut snowflake = scenario.snowflake.state();
        snowflake.create_table("A.B.MART", &["ID"]);
        snowflake.share("A.B.MART", "PARTNER");
        for (target, source) in [
            ("A.B.TMP", ORDERS),
            ("A.B.MART", "A.B.TMP"),
            ("A.B.MART", "RAW.CRM.ACCOUNT"),
        ] {
            snowflake.record(Query::insert(target, source, &[("ID", "ID")]));
        }
    }
    scenario.run("stale mart").exits(1).prints(ORDERS);
    scenario.run("stale").exits(1).prints("share PARTNER");
}

#[test]
fn nothing_is_fresh_while_a_table_behind_it_is_unaccounted_for() {
    let question = format!("stale {CUSTOMER_REVENUE}");
    let unreadable: fn(&Scenario) = |it| {
        let refusal = fivetran::refusal(403, "Forbidden", "No access");
        let path = format!("{POSTGRES_ID}/schemas");
        (it.fivetran)
            .set_fault(move |call| call.is("GET", &path).then(|| Fault::Reply(refusal.clone())));
    };
    let no_history: fn(&Scenario) = |it| it.snowflake.state().usage.queries.clear();
    let hidden_connection: fn(&Scenario) = |it| {
        let mut snowflake = it.snowflake.state();
        snowflake.create_table("RAW.HIDDEN.RATES", &["ID"]);
        snowflake.record(Query::load("RAW.HIDDEN.RATES"));
        snowflake.add_native_edge("RAW.HIDDEN.RATES", CUSTOMER_REVENUE, &[]);
    };
    for upset in [unreadable, no_history, hidden_connection] {
        let scenario = sample();
        scenario.run(&question).exits(0).prints("only fresh");
        upset(&scenario);
        scenario.run(&question).exits(3).prints("may be stale");
    }
    let scenario = sample();
    scenario
        .snowflake
        .state()
        .create_table("A.B.UPLOADED", &["ID"]);
    scenario
        .run("stale uploaded")
        .exits(3)
        .prints("not loaded by Fivetran");
}

#[test]
fn a_snapshot_of_some_connections_calls_nothing_fresh_that_others_feed() {
    let scenario = company();
    scenario.run("snapshot carrier.files --output some.json");
    scenario
        .run("stale deliveries --snapshot some.json")
        .exits(3);
}

#[test]
fn names_and_fivetrans_words_stay_text() {
    let scenario = sample();
    let odd = "`@all` <img src=x> [a](b) | \u{1b}[2J";
    break_store(&scenario, odd);
    let renamed = Connection {
        name: "@team".into(),
        ..scenario.fivetran.state().connections[POSTGRES_ID].clone()
    };
    scenario.fivetran.state().add(renamed);
    let markdown = scenario.run("stale --format markdown").exits(1);
    (markdown.prints("### `@team (amber_thistle)` is broken")).prints("- Cause\n  - `…`\n");
    assert!(!scenario.run("stale").stdout.contains('\u{1b}'));
}

#[test]
fn a_snapshot_of_some_connections_cannot_rule_out_an_input_that_it_never_saw() {
    let scenario = sample();
    let depot = sample::mysql().paused();
    scenario.fivetran.state().add(depot);
    let products = "RAW.DEPOT_INVENTORY.PRODUCTS";
    {
        let mut snowflake = scenario.snowflake.state();
        snowflake.create_table("A.B.MART", &["ID"]);
        for source in [ORDERS, products] {
            snowflake.add_native_edge(source, "A.B.MART", &[]);
        }
    }
    scenario.run("stale mart").exits(1);
    scenario.run("snapshot store --output some.json").exits(0);
    let ran = scenario.run("stale mart --snapshot some.json").exits(3);
    ran.prints("not in the snapshot");
}

//! What `plan` says of doubtful names, and of rules that do nothing.

use serde_json::{Value, json};
use simulator::Fault;
use simulator::fivetran::{Connection, GROUP, Group};

use crate::scenario::Scenario;

fn warnings(scenario: &Scenario, rules: &str, connections: &[&str]) -> Vec<Value> {
    let arguments = ["plan", "--format", "json", "--lineage-rules", rules];
    let plan = scenario.run_with(&[&arguments, connections].concat(), "");
    plan.exits(0).json()["warnings"].as_array().unwrap().clone()
}

fn database(id: &str, config: Value) -> Connection {
    Connection::new(id, "postgres", &format!("{id}_db"))
        .config(config)
        .tables("public", ["orders"])
}

fn behind(gate: &str, port: u16, host: &str) -> Value {
    json!({"host": host, "database": "app", "tunnel_host": gate, "tunnel_port": port})
}

#[test]
fn each_rule_that_matches_nothing_gets_its_likely_meaning() {
    let scenario = Scenario::sample();
    let group = Group::snowflake(GROUP, "acme-prod.snowflakecomputing.com", "RAW");
    scenario
        .fivetran
        .state()
        .add_group(group.named("Production"));
    for (rules, meaning) in [
        (
            "exclude.tables = ['public.odrers']",
            r#"did you mean "public.orders"?"#,
        ),
        (
            "exclude.tables = ['*.shipmnets']",
            r#"did you mean "inventory.shipments"?"#,
        ),
        (
            "include.tables = ['RAW.STORE_PUBLIC.USERS']",
            r#"in Snowflake, and rules take the source's, such as "public.users""#,
        ),
        (
            "exclude.tables = ['sampledb.public.users']",
            r#"leave out the database, as in "public.users""#,
        ),
        ("exclude.tables = ['inventory']", r#"write "inventory.*""#),
        ("exclude.tables = ['tmp_*']", "or take it out"),
        (
            "include.schemas = ['depot_inventory']",
            r#"such as "inventory""#,
        ),
        ("exclude.schemas = ['pubilc']", r#"did you mean "public"?"#),
        (
            "connections.depot.exclude.tables = ['orders']",
            "or take it out",
        ),
        (
            "connections.store.columns = ['user']",
            r#"did you mean "public.users"?"#,
        ),
        (
            "include.groups = ['production']",
            r#"rules take its id; write "quiet_meadow""#,
        ),
        (
            "groups.Production.casing = 'keep'",
            r#"rules take its id; write "quiet_meadow""#,
        ),
        (
            "exclude.groups = ['quiet_medow']",
            r#"did you mean "quiet_meadow"?"#,
        ),
        ("exclude.connections = ['Production']", "that is a group"),
        (
            "exclude.connections = ['deopt']",
            r#"did you mean "depot"?"#,
        ),
        (
            "connections.stroe.database = 'd'",
            r#"did you mean "store"?"#,
        ),
        ("connections.'sto*'.database = 'd'", "takes no wildcard"),
        (
            "connections = { store.database = 'a', amber_thistle.database = 'b' }",
            "merge the two",
        ),
        (
            "connections.store.namespace = 'db.example.com:5432'",
            "scheme://host:port",
        ),
    ] {
        let [warning] = &warnings(&scenario, rules, &[])[..] else {
            panic!("{rules} did not give one warning")
        };
        assert!(
            warning["remedy"].as_str().unwrap().contains(meaning),
            "{rules}: {warning}"
        );
    }
}

#[test]
fn rules_that_match_or_cannot_be_judged_get_no_warning() {
    let scenario = Scenario::sample();
    let rules = "include = { groups = ['quiet_*'], connections = ['store', 'gentle_compass'] }\n\
                 exclude = { schemas = ['INVENTORY'], tables = ['schema_migrations', 'inventory.products'] }\n\
                 connections.STORE = { namespace = 'bigquery', columns = ['users'] }";
    assert_eq!(json!(warnings(&scenario, rules, &[])), json!([]));

    // The table is in a connection that is not planned, or that cannot be read.
    let rules = "exclude.tables = ['products']";
    assert_eq!(json!(warnings(&scenario, rules, &["store"])), json!([]));
    scenario.fivetran.set_fault(|call| {
        let refusal = simulator::fivetran::refusal(403, "Forbidden", "no");
        (call.is("GET", "/gentle_compass/schemas")).then_some(Fault::Reply(refusal))
    });
    let plan = scenario
        .with("LINEAGE_RULES", rules)
        .run("plan --format json");
    assert_eq!(plan.exits(1).json()["warnings"], json!([]));
}

#[test]
fn a_heading_that_fits_two_connections_names_both() {
    let scenario = Scenario::sample();
    let twin = Connection::postgres("twin", "store", "db.example.com", "d");
    scenario.fivetran.state().add(twin);
    let found = warnings(&scenario, "connections.store.database = 'd'", &[]);
    assert_eq!(found[0]["kind"], "ambiguous_heading");
    assert_eq!(
        found[0]["subjects"],
        json!(["store (amber_thistle)", "store (twin)"])
    );
}

#[test]
fn only_a_private_address_behind_different_routes_may_be_shared_wrongly() {
    for (first, second, is_doubtful) in [
        (
            behind("eu.example", 22, "10.0.0.5"),
            behind("us.example", 22, "10.0.0.5"),
            false,
        ),
        (
            behind("eu.example", 22, "10.0.0.5"),
            behind("eu.example", 23, "10.0.0.5"),
            true,
        ),
        (
            behind("eu.example", 22, "db.internal"),
            behind("us.example", 22, "db.internal"),
            true,
        ),
        (
            behind("eu.example", 22, "localhost"),
            behind("eu.example", 23, "localhost"),
            true,
        ),
        (
            behind("eu.example", 22, "10.0.0.5"),
            behind("eu.example", 22, "10.0.0.5"),
            false,
        ),
        (
            behind("eu.example", 22, "localhost"),
            behind("us.example", 22, "localhost"),
            false,
        ),
        (
            behind("eu.example", 22, "db.example.com"),
            behind("us.example", 22, "db.example.com"),
            false,
        ),
    ] {
        let scenario = Scenario::sample();
        scenario
            .fivetran
            .state()
            .add(database("one", first.clone()));
        scenario.fivetran.state().add(database("two", second));
        let found = warnings(&scenario, "", &["one", "two"]);
        assert_eq!(found.len(), usize::from(is_doubtful), "{first}: {found:?}");
    }
}

#[test]
fn the_printed_rules_can_be_pasted_and_settle_every_warning() {
    let scenario = Scenario::sample();
    let endpoint =
        json!({"host": "vpce-1.vpce-svc-2.eu-west-1.vpce.amazonaws.com", "database": "app"});
    let lake = Group {
        service: Some("managed_data_lake".into()),
        ..Group::snowflake("lake", "", "")
    };
    scenario.fivetran.state().add_group(lake);
    for connection in [
        database("eu", behind("eu.example", 22, "db.internal")),
        database("us", behind("us.example", 22, "db.internal")),
        database("hidden", json!({"host": "******"})),
        database("linked", endpoint),
        database("local", json!({"host": "localhost", "database": "app"})),
        database("wet", json!({"host": "db.example.com", "database": "app"})).in_group("lake"),
    ] {
        scenario.fivetran.state().add(connection);
    }
    let text = scenario.run("plan").exits(0).stdout;
    let is_rule = |line: &&str| line.starts_with("    [") || line.contains(" = \"");
    let pasted: Vec<&str> = text.lines().filter(is_rule).collect();
    assert_eq!(pasted.len(), 13, "{text}");

    let rules = pasted.join("\n");
    assert_eq!(json!(warnings(&scenario, &rules, &[])), json!([]));
    let plan = scenario.with("LINEAGE_RULES", &rules).run("plan");
    plan.prints("from postgres://eu_db.eu:5432")
        .prints("from postgres://us_db.us:5432")
        .prints("DATABASE.WET_DB_PUBLIC.ORDERS");
}

#[test]
fn the_summary_has_a_rule_to_edit_for_each_server_once() {
    let scenario = Scenario::sample();
    for id in ["one", "two"] {
        let config = json!({"host": "replica.example.com", "database": id});
        scenario.fivetran.state().add(database(id, config));
    }
    let summary = scenario.run("plan --summary --format json").exits(0).json();
    let rules = summary["rules"].as_str().unwrap();
    scenario.run("plan --summary").prints(rules);
    let lines = rules
        .lines()
        .filter(|line| line.contains("replica.example"));
    assert_eq!(lines.count(), 1, "{rules}");

    scenario.file("as_printed.toml", rules);
    let unedited = scenario.run("plan --lineage-rules as_printed.toml");
    assert_eq!(unedited.exits(0).stdout, scenario.run("plan").stdout);

    let edited = rules.replace("= \"postgres://replica", "= \"postgres://primary");
    scenario.file("edited.toml", &edited);
    let plan = scenario.run("plan --lineage-rules edited.toml").exits(0);
    assert_eq!(plan.stdout.matches("postgres://primary.").count(), 2);
    assert!(!plan.stdout.contains("replica"));

    let moved = warnings(&scenario, &edited.replace("//replica", "//old"), &[]);
    assert_eq!(
        moved[0]["subjects"],
        json!(["postgres://old.example.com:5432"])
    );
}

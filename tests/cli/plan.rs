use serde_json::{Value, json};
use simulator::Fault;
use simulator::fivetran::{Connection, Table};
use simulator::moto::Moto;
use simulator::sample::POSTGRES_ID;

use crate::scenario::Scenario;

#[test]
fn it_shows_edges_skips_and_the_budget_and_writes_nothing() {
    let scenario = Scenario::sample().with_ledger();
    let expected = "\
store (amber_thistle)
  from postgres://sampledb.acme.example:5432
    + sampledb.public.orders -> RAW.STORE_PUBLIC.ORDERS
    + sampledb.public.users -> RAW.STORE_PUBLIC.USERS
  skipped, not selected in Fivetran: public.schema_migrations

In snowflake://ACME-PROD: 2 to add, 0 to send again, 0 to remove, 0 held, 0 unchanged.
Budget afterwards: 2 of 18000 edges, among them 0 of 10000 column edges.
";
    assert_eq!(scenario.run("plan store").exits(0).stdout, expected);
    assert_eq!(
        scenario
            .run(&format!("plan {POSTGRES_ID} STORE"))
            .exits(0)
            .stdout,
        expected
    );
    assert_eq!(
        (
            scenario.snowflake.call_count(),
            Moto::shared().scan(&scenario.env["LEDGER_TABLE"])
        ),
        (0, vec![])
    );
}

#[test]
fn it_shows_what_differs_from_the_ledger() {
    let scenario = Scenario::sample()
        .with_ledger()
        .with("COLUMN_LINEAGE", "true");
    scenario.run("sync").exits(0);
    scenario
        .fivetran
        .state()
        .connection_mut(POSTGRES_ID)
        .remove_table("public", "users");
    scenario
        .fivetran
        .state()
        .connection_mut(POSTGRES_ID)
        .add_table("public", Table::new("refunds").key("id"));
    let before = scenario.run("status --format json").json()["budget"]["edges"]
        .as_u64()
        .unwrap();

    let plan = scenario.run("plan store --format json").exits(0).json();
    let store = &plan["connections"][0];
    assert_eq!(
        store["add"][0]["columns"],
        json!([{"source": "id", "target": "ID", "how": "copied"}])
    );
    assert_eq!(
        (&store["remove"][0]["target"]["name"], &store["unchanged"]),
        (&json!("RAW.STORE_PUBLIC.USERS"), &json!(1))
    );
    assert_eq!(plan["budget"]["edges"], before + (1 + 1) - (1 + 4));
    scenario
        .run("plan store --format mermaid")
        .exits(0)
        .prints("n0 --> n1")
        .prints("-. remove .->");
}

#[test]
fn events_are_those_that_a_sync_sends_whatever_the_ledger_says() {
    let scenario = Scenario::sample()
        .with_ledger()
        .with("COLUMN_LINEAGE", "true");
    scenario.run("sync").exits(0);
    let timeless = |json: &[u8]| {
        let event: Value = serde_json::from_slice(json).unwrap();
        json!([event["job"], event["inputs"], event["outputs"]]).to_string()
    };
    let mut sent: Vec<_> = scenario
        .snowflake
        .calls()
        .iter()
        .map(|call| timeless(&call.body))
        .collect();
    let mut printed: Vec<_> = scenario
        .run("plan --format events")
        .exits(0)
        .stdout
        .lines()
        .map(|line| timeless(line.as_bytes()))
        .collect();
    sent.sort();
    printed.sort();
    assert_eq!((printed.len(), &printed), (6, &sent));
    assert!(sent[0].contains(r#""namespace":"fivetran://quiet_meadow""#));
}

#[test]
fn connections_share_one_budget() {
    let plan = Scenario::sample()
        .run("plan --edge-budget 3 --format json")
        .exits(0)
        .json();
    let added: Vec<_> = (0..3)
        .map(|place| plan["connections"][place]["add"].as_array().unwrap().len())
        .collect();
    assert_eq!(
        (added, &plan["budget"]["edges"]),
        (vec![2, 1, 0], &json!(3))
    );
}

#[test]
fn a_failing_unknown_or_ambiguous_connection_does_not_stop_the_others() {
    let scenario = Scenario::sample();
    scenario
        .fivetran
        .state()
        .add(Connection::postgres("twin", "crm", "db.example.com", "d"));
    scenario.fivetran.set_fault(|call| {
        call.is("GET", "/gentle_compass/schemas")
            .then_some(Fault::DropBefore)
    });
    scenario
        .run("plan depot store")
        .exits(1)
        .prints("failed: cannot reach Fivetran")
        .prints("2 to add");
    scenario
        .run("plan stor store")
        .exits(1)
        .complains(r#""stor"; did you mean "store"?"#)
        .prints("2 to add");
    scenario
        .run("plan crm store")
        .exits(1)
        .complains("twin, velvet_orchard")
        .prints("2 to add");
}

#[test]
fn a_name_stays_text_in_every_format() {
    let scenario = Scenario::sample();
    scenario
        .fivetran
        .state()
        .connection_mut(POSTGRES_ID)
        .add_table("public", Table::new("x\u{1b}[2J\u{9b}\"]\n").lands_as("x"));
    for (format, shown) in [
        ("table", r#"x\u{1b}[2J\u{9b}"]\n ->"#),
        ("json", r#"x\u001b[2J\u009b\"]\n""#),
        ("events", r#"x\u001b[2J\u009b\"]\n""#),
        ("mermaid", "x#27;#91;2J#155;#34;#93;#10;\"]"),
    ] {
        let ran = scenario
            .run(&format!("plan store --format {format}"))
            .exits(0)
            .prints(shown);
        assert!(!ran.stdout.contains(['\u{1b}', '\u{9b}']), "{format}");
    }
}

#[test]
fn a_moved_host_is_one_line() {
    let scenario = Scenario::sample().with_ledger();
    scenario.run("sync store").exits(0);
    {
        let mut fivetran = scenario.fivetran.state();
        let store = fivetran.connection_mut(POSTGRES_ID);
        store.config["host"] = json!("new.acme.example");
        store.remove_table("public", "schema_migrations");
        store.add_table("public", Table::new("refunds"));
    }
    let expected = "\
store (amber_thistle)
  from postgres://new.acme.example:5432, in place of postgres://sampledb.acme.example:5432 (2 edges moved)
    + sampledb.public.refunds -> RAW.STORE_PUBLIC.REFUNDS

In snowflake://ACME-PROD: 3 to add, 0 to send again, 2 to remove";
    scenario.run("plan store").exits(0).prints(expected);
}

#[test]
fn a_cause_that_several_connections_share_is_said_once() {
    let scenario = Scenario::sample();
    for id in ["first", "second"] {
        let connection = Connection::postgres(id, id, "db.example.com", "d");
        scenario.fivetran.state().add(connection);
    }
    let paragraph = "or a visit to the Schema tab\n    first\n    second\n";
    for flags in ["", "--summary", "--format events"] {
        let ran = scenario.run(&format!("plan {flags}")).exits(0);
        let said = ran.stdout + &ran.stderr;
        assert_eq!(said.matches("has no schema config").count(), 1, "{said}");
        assert!(said.contains(paragraph), "{said}");
    }
}

#[test]
fn a_summary_has_a_row_for_each_connection_and_draws_sources_to_schemas() {
    let scenario = Scenario::sample();
    let expected = "\
CONNECTION             SERVICE     GROUP                   SOURCE                                 EDGES  ADD  REMOVE  SKIPPED
crm (velvet_orchard)   salesforce  quiet_meadow_warehouse  salesforce://crm.velvet_orchard        2      2    0       0
store (amber_thistle)  postgres    quiet_meadow_warehouse  postgres://sampledb.acme.example:5432  2      2    0       1
";
    scenario
        .run("plan --summary crm store")
        .exits(0)
        .prints(expected);
    assert_eq!(
        scenario
            .run("plan --summary store --format mermaid")
            .exits(0)
            .stdout,
        "flowchart LR\n  n0[\"postgres://sampledb.acme.example:5432\"]\n  n1[\"RAW.STORE_PUBLIC<br>2 edges\"]\n  n0 --> n1\n"
    );
    scenario.run("plan --summary --format events").exits(2);

    // A key need not be allowed to list groups.
    scenario.fivetran.set_fault(|call| {
        let refusal = simulator::fivetran::refusal(403, "Forbidden", "no");
        call.is("GET", "/groups").then_some(Fault::Reply(refusal))
    });
    let summary = scenario
        .run("plan --summary store --format json")
        .exits(0)
        .json();
    assert_eq!(summary["connections"][0]["group"], "quiet_meadow");
    assert_eq!(summary["connections"][0]["skipped"], json!({"disabled": 1}));
}

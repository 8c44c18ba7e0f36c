//! The ledger's format: items carry a format version, and every earlier one stays readable.
//!
//! The fixture is what the first release left in its ledgers. Never edit it: a new format gets a new one.

use serde_json::{Value, json};
use simulator::fivetran::Connection;
use simulator::lambda::event;
use simulator::snowflake::Node;

use crate::scenario::*;

fn with_format_1(connection: Connection) -> Scenario {
    let s = Scenario::queued(connection)
        .with("REFRESH_AFTER", "36500d")
        .with("COLUMN_LINEAGE", true);
    let items: Vec<Value> =
        serde_json::from_str(include_str!("fixtures/ledger_format_1.json")).unwrap();
    items.iter().for_each(|item| s.put_item(item));
    s
}

/// Spelled out, because the fixture remembers columns by a digest of each table's entry.
fn fixtures_depot() -> Connection {
    let entry = |name: &str| {
        let has_columns = ["bins", "lanes", "pallets"].contains(&name);
        json!({"name_in_destination": name, "enabled": true, "supports_columns_config": has_columns})
    };
    let names = [
        "bins", "crates", "docks", "gates", "lanes", "pallets", "racks",
    ];
    let tables: Value = names.into_iter().map(|name| (name, entry(name))).collect();
    let public = json!({"name_in_destination": "depot_public", "enabled": true, "tables": tables});
    Connection {
        raw_schemas: Some(json!({"schemas": {"public": public}})),
        ..depot(NONE)
    }
}

#[test]
fn each_record_of_format_1_has_its_effect() {
    let s = with_format_1(fixtures_depot());
    for (table, columns) in [
        ("bins", &[][..]),
        ("hoists", &[]),
        ("lanes", &[("id", "ID"), ("width", "WIDTH")]),
    ] {
        let source = Node::external(SOURCE, &format!("stock.public.{table}"));
        s.snowflake.state().add_edge(
            source,
            Node::table(&format!("RAW.DEPOT_PUBLIC.{table}")),
            columns,
        );
    }
    let run = s.look_at(ID);
    assert_has(
        &run,
        json!({"sent": 4, "removed": 1, "unchanged": 2, "column_edges": 3, "skipped": {"rejected": 1}}),
    );
    // Intended; unresolved once; with a stale column; sent before a re-sync.
    assert_eq!(s.tables(), ["bins", "crates", "docks", "lanes", "racks"]);
    assert_eq!(
        (s.columns(), s.column_calls()),
        (vec!["lanes.id -> LANES.ID".to_owned()], (0, 0))
    );
    assert_says(
        s.log(),
        &["RAW.DEPOT_PUBLIC.GATES", "the words of a refusal"],
    );
    assert_eq!(s.states().len(), 7, "no record has moved to another key");

    // The head remembers a re-sync, and the columns stand in for those that cannot be read now.
    assert_has(&s.sync(), json!({"sent": 7}));
    assert_says(
        s.columns().join("\n"),
        &["bins.id -> BINS.ID", "bins.owner -> BINS.OWNER"],
    );
    assert_eq!(
        s.events()
            .iter()
            .filter(|event| event.to_string().contains("\"masking\":true"))
            .count(),
        1
    );
}

#[test]
fn each_head_of_format_1_has_its_effect() {
    let s = with_format_1(fixtures_depot());
    let vans = Node::typed("postgres://misty_quarry", "public.vans", "TABLE");
    s.snowflake
        .state()
        .add_edge(vans, Node::table("RAW.YARD_PUBLIC.VANS"), &[]);
    assert_eq!(
        s.worker().invoke(&event::scheduled(), s.timeout).response(),
        json!({"queued": 3})
    );
    while s.work().is_some() {}

    let run_of = |id: &str| {
        s.runs()
            .into_iter()
            .find(|run| run["connection"] == id)
            .unwrap()
    };
    assert_has(
        &run_of("misty_quarry"),
        json!({"name": "yard", "removed": 1, "held": 0}),
    );
    assert!(!s.tables().contains(&"vans".into()));
    // No run lasts as long as this lease, so a wrong clock wrote it.
    assert_has(&run_of("leased_for_long"), json!({"outcome": "done"}));
}

#[test]
fn format_1_binds_its_account_and_counts_toward_the_budget() {
    let s = with_format_1(Connection {
        id: "newcomer".into(),
        ..depot(["aisles", "belts"])
    });
    let mut s = s.with("EDGE_BUDGET", 16).with("COLUMN_LINEAGE", false);
    assert_has(
        &s.look_at("newcomer"),
        json!({"sent": 1, "skipped": {"over_budget": 1}}),
    );
    s.set("SNOWFLAKE_ACCOUNT", "ACME-TEST");
    s.post_sync();
    s.fail();
    assert_says(
        &s.last_run()["error"],
        &["serves the Snowflake account ACME-PROD"],
    );
}

#[test]
fn an_item_that_cannot_be_read_is_refused_and_left_untouched() {
    let newer = ("format", json!({"N": "3"}), "upgrade");
    let damaged = ("body", json!({"S": "{"}), "point-in-time recovery");
    for (partition, (attribute, value, remedy)) in [
        ("edges#tidal_kiln", &newer),
        ("heads", &newer),
        ("ledger", &newer),
        ("edges#tidal_kiln", &damaged),
    ] {
        let s = Scenario::queued(depot(["bins"]))
            .synced()
            .with("REFRESH_AFTER", 0);
        let mut item = s
            .items()
            .into_iter()
            .find(|item| item["pk"]["S"] == partition && item["sk"]["S"] != "total")
            .unwrap();
        item[attribute] = value.clone();
        s.put_item(&item);
        s.forget();
        s.post_sync();
        s.fail();
        assert_says(&s.last_run()["error"], &[partition, remedy]);
        assert!(s.items().contains(&item));
        assert_eq!(s.snowflake.call_count(), 0);
    }
}

#[test]
fn an_edge_that_a_connection_of_the_first_release_holds_is_left_to_it() {
    let s = with_format_1(Connection {
        id: "newcomer".into(),
        ..depot(["bins", "aisles"])
    })
    .with("COLUMN_LINEAGE", false);
    s.look_at("newcomer");
    s.put(Connection {
        id: "newcomer".into(),
        ..depot(["aisles"])
    });
    assert_has(&s.look_at("newcomer"), json!({"removed": 1}));
    assert_eq!(s.tables(), ["aisles", "bins"]);
}

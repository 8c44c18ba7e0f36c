//! An odd item in Fivetran's JSON costs that item alone.

use serde_json::json;
use simulator::fivetran::{Connection, Table, payload};

use crate::scenario::*;

#[test]
fn odd_schemas_and_tables_are_reported_and_the_rest_go_on() {
    let schemas = json!({"schemas": {
        "a_number": 4,
        "no_tables": {"name_in_destination": "x", "enabled": true},
        "listed_tables": {"name_in_destination": "x", "enabled": true, "tables": []},
        "public": {"name_in_destination": "depot_public", "enabled": true, "tables": {
            "bins": {"name_in_destination": "bins", "enabled": true},
            "crates": {"name_in_destination": "crates", "enabled": true, "columns": 1, "novelty": [{}]},
            "blank": {"name_in_destination": " ", "enabled": true},
            "nameless": {"enabled": true},
            "null": null,
            "numbered": {"name_in_destination": 9, "enabled": true},
            "undecided": {"name_in_destination": "undecided", "enabled": "yes"},
        }},
    }});
    let s = Scenario::inline(Connection {
        raw_schemas: Some(schemas),
        ..depot(NONE)
    })
    .synced();
    assert_eq!(s.tables(), ["bins", "crates"]);
    let mut reported = s.reported("unreadable");
    reported.sort();
    let tables =
        ["blank", "nameless", "null", "numbered", "undecided"].map(|name| format!("public.{name}"));
    assert_eq!(
        reported,
        [
            &["a_number", "listed_tables", "no_tables"].map(String::from)[..],
            &tables
        ]
        .concat()
    );
}

#[test]
fn odd_fields_of_a_connection_are_passed_over() {
    let s = Scenario::inline(depot(NONE));
    for (patch, namespace) in [
        (
            json!({"status": 3, "destination_schema_names": [], "paused": "no"}),
            SOURCE,
        ),
        (json!({"config": {"port": {"tcp": 1}}}), SOURCE),
        (
            json!({"config": {"host": "me:secret@DB.depot.example"}}),
            SOURCE,
        ),
        (json!({"config": null}), "postgres://depot.tidal_kiln"),
        (json!({"config": ["host"]}), "postgres://depot.tidal_kiln"),
    ] {
        s.sync_of(&Connection {
            patch: Some(patch),
            ..depot(["bins"])
        });
        assert_eq!(s.events()[0]["inputs"][0]["namespace"], namespace);
    }
    s.sync_of(&Connection {
        patch: Some(json!({"service": null})),
        ..depot(["bins"])
    });
    assert_eq!(s.reported("unreadable"), [ID]);
}

#[test]
fn a_name_beyond_snowflakes_limit_is_not_sent() {
    let s = Scenario::inline(
        depot(["bins"]).table("public", Table::new(&"n".repeat(1000)).lands_as("long")),
    );
    assert_has(&s.sync(), json!({"skipped": {"name_too_long": 1}}));
    assert_eq!(s.posted(), ["bins"]);
}

#[test]
fn names_stay_text_in_paths_queries_and_queue_ids() {
    let (id, table) = ("a/../b?c#d é", "50% & more/+?");
    let mut connection = Connection {
        id: id.into(),
        ..depot(["bins"])
    }
    .table("public", Table::new(table).key("id"));
    let s = Scenario::queued_on_stand_in(connection.clone()).with("COLUMN_LINEAGE", true);
    s.fivetran.state().batch_columns = simulator::fivetran::BatchColumns::Absent;
    assert_has(
        &s.deliver(&payload::sync_end(&connection)),
        json!({"sent": 2, "column_edges": 1}),
    );
    connection.remove_table("public", table);
    assert_has(&s.sync_of(&connection), json!({"removed": 1}));
    assert_eq!(s.tables(), ["bins"]);
}

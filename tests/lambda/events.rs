//! The events that reach Snowflake, and the names in them.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use simulator::fivetran::{Connection, GROUP, Group, Table};

use crate::scenario::*;

fn run_ids(s: &Scenario) -> BTreeSet<String> {
    s.events()
        .iter()
        .map(|event| event["run"]["runId"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_table_is_one_complete_event_timed_by_its_webhook() {
    let s = Scenario::queued(
        depot(NONE).table("public", Table::new("StorageBins").lands_as("storage_bins")),
    );
    let mut payload = sync_end();
    payload["created"] = json!("2026-02-03T04:05:06.789Z");
    s.deliver(&payload);
    let [event] = &s.events()[..] else {
        panic!("{:?}", s.events())
    };
    assert_has(
        event,
        json!({
            "eventType": "COMPLETE",
            "eventTime": "2026-02-03T04:05:06.789Z",
            "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
            "job": {"namespace": "fivetran://quiet_meadow", "name": "depot_depot_public_storage_bins"},
            "inputs": [{"namespace": SOURCE, "name": "stock.public.StorageBins"}],
            "outputs": [{"namespace": "snowflake://ACME-PROD", "name": "RAW.DEPOT_PUBLIC.STORAGE_BINS"}],
        }),
    );
    assert!(url::Url::parse(event["producer"].as_str().unwrap()).is_ok());
    let run_id: uuid::Uuid = event["run"]["runId"].as_str().unwrap().parse().unwrap();
    assert_eq!(run_id.get_version_num(), 7);
    assert_eq!(
        run_id.get_timestamp().unwrap().to_unix(),
        (1_770_091_506, 789_000_000)
    );
}

#[test]
fn run_ids_differ_by_table_and_sync_and_repeat_on_a_redelivery() {
    let s = Scenario::inline(depot(["bins", "crates"]).tables("archive", ["bins"]));
    let mut payload = sync_end();
    s.deliver(&payload);
    let first = run_ids(&s);
    assert_eq!(first.len(), 3);
    s.webhook().kill();
    s.deliver(&payload);
    assert_eq!(run_ids(&s), first);
    payload["sync_id"] = json!("another");
    s.deliver(&payload);
    assert_eq!(run_ids(&s).difference(&first).count(), 3);
}

#[test]
fn only_what_fivetran_loads_gets_an_edge() {
    let mut connection = depot(["bins"])
        .table("public", Table::new("crates").disabled())
        .table("public", Table::new("docks").deleted())
        .tables("archive", ["gates"]);
    connection.schema_mut("archive").enabled = false;
    let s = Scenario::inline(connection);
    assert_has(
        &s.sync(),
        json!({"skipped": {"disabled": 2, "deleted_at_source": 1}}),
    );
    assert_eq!(s.tables(), ["bins"]);
}

#[test]
fn only_this_accounts_destinations_get_edges() {
    let s = Scenario::inline(depot(NONE));
    let lake = Group {
        service: Some("big_query".into()),
        ..Group::snowflake("lake", "", "RAW")
    };
    for group in [
        lake,
        Group::snowflake("sister", "acme-test.snowflakecomputing.com", "RAW"),
    ] {
        s.fivetran.state().add_group(group.clone());
        assert_has(
            &s.sync_of(&depot(["bins"]).in_group(&group.id)),
            json!({"skipped": {"other_destination": 1}}),
        );
    }
    assert_eq!(s.edges(), NONE);
}

#[test]
fn targets_are_cased_and_quoted_as_sql_would() {
    let s = Scenario::inline(depot(NONE));
    for (source_naming, schema, table, expected) in [
        (false, "depot", "_bins$2", "RAW.DEPOT._BINS$2"),
        (false, "depot", "2nd_bins", r#"RAW.DEPOT."2ND_BINS""#),
        (true, "Depot", "BINS", r#"RAW."Depot".BINS"#),
        (true, "DEPOT", r#"a.b "c" é"#, r#"RAW.DEPOT."a.b ""c"" é""#),
    ] {
        let mut connection = Connection {
            source_naming,
            ..depot(NONE)
        };
        connection.add_table("public", Table::new("bins").lands_as(table));
        connection.schema_mut("public").destination = schema.into();
        assert_has(&s.sync_of(&connection), json!({"sent": 1}));
        assert_eq!(s.events()[0]["outputs"][0]["name"], expected);
    }
}

#[test]
fn an_accounts_underscore_stays_in_the_namespace() {
    let s = Scenario::inline(depot(["bins"])).with("SNOWFLAKE_ACCOUNT", "acme-prod_eu");
    s.snowflake.state().account = "PROD_EU".into();
    s.fivetran.state().add_group(Group::snowflake(
        GROUP,
        "acme-prod-eu.snowflakecomputing.com",
        "RAW",
    ));
    assert_has(&s.sync(), json!({"sent": 1, "skipped": {}}));
    assert_eq!(
        s.events()[0]["outputs"][0]["namespace"],
        "snowflake://ACME-PROD_EU"
    );
}

#[test]
fn each_family_of_sources_has_its_openlineage_name() {
    let s = Scenario::inline(depot(NONE));
    let server = json!({"host": "DB.Example", "database": "Stock"});
    let files = json!({"bucket": "drop", "prefix": "/in/", "files": [{"table_name": "Bins", "file_pattern": "b\\.csv"}]});
    let cases: [(&str, Value, &str); 12] = [
        (
            "postgres_rds",
            json!({"host": "h", "port": "6432", "database": "d"}),
            "postgres://h:6432 d.Main.Bins",
        ),
        (
            "azure_sql_db",
            server.clone(),
            "mssql://db.example:1433 Stock.Main.Bins",
        ),
        (
            "db2luw",
            server.clone(),
            "db2://db.example:50000 Stock.Main.Bins",
        ),
        (
            "oracle",
            json!({"host": "h", "database": "d", "pdb_name": "P"}),
            "oracle://h:1521 P.Main.Bins",
        ),
        (
            "aurora",
            server.clone(),
            "mysql://db.example:3306 Main.Bins",
        ),
        (
            "mongo",
            json!({"hosts": ["m2:27018", "m1"]}),
            "mongodb://m1:27017 Main.Bins",
        ),
        (
            "bigquery_db",
            json!({"project_id": "p"}),
            "bigquery p.Main.Bins",
        ),
        ("s3", files, "s3://drop in/b.csv"),
        ("sftp", json!({"host": "h", "pattern": ".*"}), "file://h /"),
        (
            "aws_msk",
            json!({"servers": "k2:9092,k1:9092"}),
            "kafka://k1:9092 Bins",
        ),
        (
            "oracle_fusion_hcm",
            server,
            "oracle-fusion-hcm://depot.tidal_kiln Main.Bins",
        ),
        (
            "postgres",
            json!({"host": "******", "database": "d"}),
            "postgres://depot.tidal_kiln Main.Bins",
        ),
    ];
    for (service, config, expected) in cases {
        s.sync_of(
            &Connection::new(ID, service, "depot")
                .config(config)
                .tables("Main", ["Bins"]),
        );
        let (namespace, name) = expected.split_once(' ').unwrap();
        assert_eq!(
            s.events()[0]["inputs"],
            json!([{"namespace": namespace, "name": name}])
        );
    }
}

#[test]
fn a_connection_with_no_schema_config_loads_the_table_that_its_name_gives() {
    let s = Scenario::inline(depot(NONE));
    let sheet = json!({"sheet_id": "https://sheets.example/spreadsheets/d/1xYz/edit#gid=0", "named_range": "Rota"});
    for connection in [
        Connection::new("sheet", "google_sheets", "office.rota").config(sheet),
        Connection::new("hook", "webhooks", "doors.openings").never_synced(),
        Connection::new("ads", "adroll", "ads.daily"),
        // For a file connector the name gives a group of tables.
        Connection::new("files", "s3", "drop.group").config(json!({"bucket": "drop"})),
        Connection::new("drive", "google_drive", "drive.group"),
        // These may yet get a config.
        Connection::new("new", "adroll", "ads.weekly").never_synced(),
        Connection {
            raw_schemas: Some(json!({"schemas": {}})),
            ..Connection::new("unread", "slack", "chat.log")
        },
    ] {
        s.sync_of(&connection);
    }
    assert_eq!(
        s.edges(),
        [
            "adroll://ads.daily.ads ads.daily -> RAW.ADS.DAILY",
            "gsheets://1xYz Rota -> RAW.OFFICE.ROTA",
            "webhooks://doors.openings.hook doors.openings -> RAW.DOORS.OPENINGS"
        ]
    );
}

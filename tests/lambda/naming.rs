//! The names of sources.

use serde_json::json;
use simulator::fivetran::{Connection, Table};

use crate::scenario::*;

fn behind_a_tunnel(connection: Connection, gate: &str) -> Connection {
    connection.config(json!({
        "host": "127.0.0.1", "port": 5432, "database": "stock",
        "connection_type": "SshTunnel", "tunnel_host": gate,
    }))
}

fn snowflake_source(host: &str) -> Connection {
    Connection::new(ID, "snowflake_db", "depot")
        .config(json!({"host": host, "database": "shop"}))
        .tables("PUBLIC", ["BINS"])
}

#[test]
fn databases_on_their_tunnels_loopbacks_stay_apart() {
    let s = Scenario::inline(behind_a_tunnel(depot(["bins"]), "eu.example")).synced();
    s.sync_of(&behind_a_tunnel(yard(["bins"]), "us.example"));
    assert_eq!(
        s.edges(),
        [
            "postgres://eu.example:5432 stock.public.bins -> RAW.DEPOT_PUBLIC.BINS",
            "postgres://us.example:5432 stock.public.bins -> RAW.YARD_PUBLIC.BINS",
        ]
    );
}

#[test]
fn a_naming_version_left_in_the_environment_is_ignored() {
    let desk = Connection::new(ID, "zendesk", "desk").tables("zendesk", ["tags"]);
    let s = Scenario::inline(desk).with("NAMING_VERSION", 1).synced();
    assert_says(s.edges().concat(), &["zendesk://desk.tidal_kiln "]);
}

#[test]
fn a_rule_for_a_server_renames_every_connection_to_it() {
    let rules = "servers.'postgres://eu.example:5432' = 'postgres://stock.example:5432'";
    let s = Scenario::inline(behind_a_tunnel(depot(["bins"]), "eu.example"))
        .with("LINEAGE_RULES", rules)
        .synced();
    s.sync_of(&behind_a_tunnel(yard(["vans"]), "eu.example"));
    assert_eq!(
        s.edges(),
        [
            "postgres://stock.example:5432 stock.public.bins -> RAW.DEPOT_PUBLIC.BINS",
            "postgres://stock.example:5432 stock.public.vans -> RAW.YARD_PUBLIC.VANS",
        ]
    );
}

#[test]
fn a_source_in_our_own_account_is_the_real_table_and_its_edge_can_be_removed() {
    let rules = "account.aliases = ['ACME-FAILOVER']\nconnections.depot.dataset_type = 'VIEW'";
    let s = Scenario::queued_on_stand_in(snowflake_source("acme-failover.snowflakecomputing.com"))
        .with("LINEAGE_RULES", rules)
        .synced();
    assert_eq!(s.edges(), ["SHOP.PUBLIC.BINS -> RAW.DEPOT_PUBLIC.BINS"]);
    assert_eq!(
        s.events()[0]["inputs"],
        json!([{"namespace": "snowflake://ACME-PROD", "name": "SHOP.PUBLIC.BINS"}])
    );

    s.edit(|connection| connection.table_mut("PUBLIC", "BINS").enabled = false);
    assert_has(&s.sync(), json!({"removed": 1}));
    assert_eq!(s.edges(), NONE);
}

#[test]
fn only_postgresqls_ctid_lands_under_another_name() {
    let table = || Table::new("bins").key("ctid");
    let s = Scenario::inline(depot(NONE).table("public", table()))
        .with("COLUMN_LINEAGE", true)
        .synced();
    s.sync_of(&Connection {
        service: "mysql".into(),
        ..yard(NONE).table("public", table())
    });
    assert_eq!(
        s.snowflake.state().column_lines(),
        [
            "mysql://db.yard.example:5432 public.bins.ctid -> RAW.YARD_PUBLIC.BINS.CTID",
            "postgres://db.depot.example:5432 stock.public.bins.ctid -> RAW.DEPOT_PUBLIC.BINS.CTID_FIVETRAN_ID",
        ]
    );
}

#[test]
fn a_sources_locator_is_judged_as_a_destinations_is() {
    let s = Scenario::inline(depot(NONE));
    let ours = s.snowflake.state().locator.clone();
    for (locator, namespace) in [
        (ours.as_str(), "snowflake://ACME-PROD"),
        ("DV77120", "snowflake://dv77120.eu-west-1.aws"),
    ] {
        s.sync_of(&snowflake_source(&format!(
            "{locator}.eu-west-1.snowflakecomputing.com"
        )));
        let posted = s.snowflake.calls_to("POST", "/external-lineage");
        assert_eq!(posted[0].json()["inputs"][0]["namespace"], namespace);
    }
}

#[test]
fn a_hidden_source_in_our_own_account_is_named_as_a_possible_cause() {
    let s = Scenario::inline(snowflake_source("acme-prod.snowflakecomputing.com"));
    s.snowflake.state().hide_table("SHOP.PUBLIC.BINS");
    assert_has(&s.sync(), json!({"sent": 0}));
    assert_says(s.log(), &["the database SHOP"]);
}

use serde_json::json;
use simulator::fivetran::{Column, Table};
use simulator::sample::POSTGRES_ID;

use crate::scenario::{Ran, Scenario};

const ORDERS: &str = "streams sql store public.orders --into analytics.marts.orders";

/// Runs the command for a table `public.t`.
fn script(table: Table, flags: &str) -> Ran {
    let scenario = Scenario::sample();
    scenario
        .fivetran
        .state()
        .connection_mut(POSTGRES_ID)
        .add_table("public", table);
    scenario.run(&format!("streams sql store public.t --into bi.s.t {flags}"))
}

fn keyed() -> Table {
    Table::new("t").key("id")
}

#[test]
fn it_prints_a_script_as_text_or_json_and_never_calls_snowflake() {
    let scenario = Scenario::sample()
        .without(&["SNOWFLAKE_TOKEN"])
        .with("SNOWFLAKE_WAREHOUSE", "etl");
    let text = scenario.run(ORDERS).exits(0).stdout;
    assert!(text.contains(r#"WAREHOUSE = "ETL""#), "{text}");

    let json = scenario
        .run(&format!("{ORDERS} --format json"))
        .exits(0)
        .json();
    assert_eq!(
        json!([json["source"], json["sync_mode"]]),
        json!(["RAW.STORE_PUBLIC.ORDERS", "soft-delete"])
    );
    let statements = json["statements"].as_array().unwrap();
    assert_eq!(statements.len(), 2);
    assert!(
        statements
            .iter()
            .all(|statement| text.contains(&format!("\n{};\n", statement["sql"].as_str().unwrap())))
    );
    assert_eq!(scenario.snowflake.calls().len(), 0);
}

#[test]
fn without_a_warehouse_the_task_is_serverless() {
    for flags in ["", "--snowflake-warehouse etl --serverless"] {
        let ran = script(keyed(), flags)
            .exits(0)
            .prints("TARGET_COMPLETION_INTERVAL");
        assert!(!ran.stdout.contains("WAREHOUSE"));
    }
}

#[test]
fn a_table_is_found_by_either_of_its_names() {
    let scenario = Scenario::sample();
    let run = |connection: &str, table: &str| {
        scenario.run(&format!("streams sql {connection} {table} --into a.b.c"))
    };
    for name in [
        "salesforce.Account",
        "SALESFORCE.account",
        "crm.account",
        "raw.crm.account",
    ] {
        run("crm", name)
            .exits(0)
            .prints(r#"ON TABLE "RAW"."CRM"."ACCOUNT""#);
    }
    scenario
        .fivetran
        .state()
        .connection_mut(POSTGRES_ID)
        .add_table("public", Table::new("Users").lands_as("u2"));
    run("store", "public.users").exits(0).prints(r#""USERS""#);
    run("store", "public.USERS")
        .exits(1)
        .complains("may mean public.Users (RAW.STORE_PUBLIC.U2) or public.users");
    run("store", "public.schema_migrations")
        .exits(1)
        .complains("not selected in Fivetran");
    run("store", "orders")
        .exits(1)
        .complains("give SCHEMA.TABLE");
    run("nonesuch", "public.orders")
        .exits(1)
        .complains("no connection");
}

#[test]
fn a_mode_that_fivetran_does_not_give_is_assumed_aloud_or_stated() {
    let silent = || Table {
        sync_mode: None,
        ..keyed()
    };
    script(silent(), "")
        .exits(0)
        .complains("soft-delete is assumed")
        .prints("_FIVETRAN_DELETED");
    assert_eq!(
        script(silent(), "--sync-mode live")
            .exits(0)
            .prints("in live mode")
            .stderr,
        ""
    );
    script(silent(), "--sync-mode hard")
        .exits(2)
        .complains("give soft-delete, history or live");
    script(keyed().sync_mode("HISTORY"), "--sync-mode live")
        .exits(2)
        .complains("in history mode");
    script(keyed().sync_mode("NOVEL"), "")
        .exits(1)
        .complains("unknown mode \"NOVEL\"");
    script(keyed().sync_mode("NOVEL"), "--sync-mode history")
        .exits(0)
        .prints("_FIVETRAN_START");
}

#[test]
fn the_key_is_whole_and_each_column_is_there_once() {
    let table = keyed()
        .key("_fivetran_index")
        .key("_fivetran_start")
        .columns(["_fivetran_synced", "a b", "a-b"]);
    script(table.sync_mode("HISTORY"), "")
        .exits(0)
        .prints(r#"PARTITION BY "ID", "_FIVETRAN_INDEX", "_FIVETRAN_START" ORDER"#)
        .prints(
            r#""_FIVETRAN_START", "A_B", "_FIVETRAN_END", "_FIVETRAN_ACTIVE", "_FIVETRAN_SYNCED")"#,
        );
}

#[test]
fn no_script_is_better_than_a_wrong_one() {
    let odd = Column {
        patch: Some(json!({"enabled": "perhaps"})),
        ..Column::new("line")
    };
    for (table, cause) in [
        (
            Table::new("t").columns(["a"]),
            "RAW.STORE_PUBLIC.T has no primary key",
        ),
        (
            Table::new("t").key("_fivetran_id").columns(["a"]),
            "has no primary key",
        ),
        (
            Table::new("t").columns(["a"]).sync_mode("HISTORY"),
            "has no primary key",
        ),
        (
            keyed().column(Column {
                primary_key: true,
                ..Column::new("line").disabled()
            }),
            "\"line\"",
        ),
        (keyed().column(odd), "\"line\""),
        (
            Table {
                supports_columns: false,
                ..keyed()
            },
            "does not list the columns",
        ),
        (
            keyed().column(Column::new("a").lands_as("a\n; DROP TABLE t")),
            "control character",
        ),
        (keyed().lands_as("t\u{1b}[2J"), "control character"),
    ] {
        assert_eq!(script(table, "").exits(1).complains(cause).stdout, "");
    }
}

#[test]
fn the_target_must_be_a_usable_name_of_ones_own() {
    let scenario = Scenario::sample();
    let into = |name: &str| scenario.run(&format!("streams sql store public.orders --into {name}"));
    into("marts.orders")
        .exits(2)
        .complains("DATABASE.SCHEMA.TABLE");
    into("raw.store_public.users")
        .exits(2)
        .complains("Fivetran loads RAW.STORE_PUBLIC.USERS");
    into("raw.crm.account")
        .exits(2)
        .complains("Fivetran loads RAW.CRM.ACCOUNT");
    into(&format!("a.b.{}", "c".repeat(248))).exits(0);
    into(&format!("a.b.{}", "c".repeat(249)))
        .exits(1)
        .complains("shorten --into");
}

#[test]
fn a_connection_that_is_kept_out_of_lineage_still_owns_its_tables() {
    for (name, value) in [
        ("CONNECTOR_ID", POSTGRES_ID),
        ("LINEAGE_RULES", "exclude.connections = ['crm']"),
    ] {
        Scenario::sample()
            .with(name, value)
            .run("streams sql store public.orders --into raw.crm.account")
            .exits(2)
            .complains("Fivetran loads RAW.CRM.ACCOUNT");
    }
}

#[test]
fn postgresqls_ctid_has_the_name_that_fivetran_gives_it() {
    let table = Table::new("t").key("ctid").columns(["note"]);
    let ran = script(table, "")
        .exits(0)
        .prints(r#"PARTITION BY "CTID_FIVETRAN_ID""#);
    assert!(!ran.stdout.contains(r#""CTID""#));
}

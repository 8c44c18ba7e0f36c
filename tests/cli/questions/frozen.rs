use std::time::Duration;

use simulator::sample::{self, ORDERS, POSTGRES_ID};
use simulator::snowflake::Query;

use super::{lines, sample};
use crate::scenario::Scenario;

fn frozen(scenario: &Scenario) -> Vec<String> {
    let ran = scenario.run("stale --format json");
    let frozen = lines(&ran.json()["frozen"], &["target_table", "cause"]);
    ran.exits(i32::from(!frozen.is_empty()));
    frozen
}

#[test]
fn a_used_table_is_frozen_however_it_stopped_being_loaded() {
    type Change = fn(&mut simulator::fivetran::Connection);
    let changes: [(Change, &str); 3] = [
        (
            |it| it.table_mut("public", "orders").enabled = false,
            "deselected",
        ),
        (
            |it| it.table_mut("public", "orders").deleted = true,
            "deleted_at_source",
        ),
        // Its last load is older than the history, so only its columns show that it is Fivetran's.
        (|it| _ = it.remove_table("public", "orders"), "not_listed"),
    ];
    for (change, cause) in changes {
        let scenario = sample();
        change(scenario.fivetran.state().connection_mut(POSTGRES_ID));
        assert_eq!(frozen(&scenario), [format!("{ORDERS} {cause}")]);
    }
}

#[test]
fn a_table_that_nobody_uses_or_that_the_rules_exclude_is_not_frozen() {
    let rules = "[connections.store]\nexclude.tables = ['*']";
    let scenario = sample().with("LINEAGE_RULES", rules);
    let mut depot = sample::mysql();
    depot.schema_mut("inventory").enabled = false;
    scenario.fivetran.state().add(depot);
    assert_eq!(frozen(&scenario), [""; 0]);
}

#[test]
fn other_tables_in_a_connections_schema_are_not_frozen() {
    let scenario = sample();
    let store = sample::postgres().every(60);
    (scenario.fivetran.state()).add(store.synced_ago(Duration::from_mins(9)));
    let [uploaded, copy, nested, audit] = ["UPLOADED", "COPY", "NESTED", "FIVETRAN_AUDIT"]
        .map(|name| format!("RAW.STORE_PUBLIC.{name}"));
    {
        let mut snowflake = scenario.snowflake.state();
        snowflake.create_table(&uploaded, &["ID"]);
        for table in [&copy, &nested, &audit] {
            snowflake.create_table(table, &["ID", "_FIVETRAN_SYNCED"]);
        }
        snowflake.record(Query::insert(&copy, ORDERS, &[("ID", "ID")]));
        snowflake.record(Query::load(&nested).days_ago(0.13));
        for table in [&uploaded, &copy, &nested, &audit] {
            snowflake.record(Query::select(table, &["ID"]));
        }
    }
    assert_eq!(frozen(&scenario), [""; 0]);
}

#[test]
fn a_view_under_the_old_name_mends_a_frozen_table() {
    let scenario = sample();
    let mut store = sample::postgres();
    store.table_mut("public", "orders").deleted = true;
    scenario.fivetran.state().add(store);
    scenario.snowflake.state().create_view(ORDERS, &["ID"]);
    assert_eq!(frozen(&scenario), [""; 0]);
}

#[test]
fn a_schema_that_has_left_the_config_is_searched_but_a_clone_of_one_is_not() {
    let scenario = sample();
    let store = sample::postgres().every(60);
    (scenario.fivetran.state()).add(store.synced_ago(Duration::from_mins(9)));
    let [left, clone] = ["RAW.STORE_OLD.ORDERS", "RAW.STORE_BACKUP.ORDERS"];
    {
        let mut snowflake = scenario.snowflake.state();
        for table in [left, clone] {
            snowflake.create_table(table, &["ID", "_FIVETRAN_SYNCED"]);
            snowflake.record(Query::select(table, &["ID"]));
        }
        snowflake.record(Query::load(left).days_ago(9.0));
    }
    assert_eq!(frozen(&scenario), [format!("{left} not_listed")]);
    scenario.run("snapshot --output all.json").exits(0);
    let ran = scenario.run("stale --snapshot all.json").exits(1);
    ran.prints(&format!("{left} is frozen"));
}

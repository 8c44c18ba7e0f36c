//! Column lineage: which mappings Snowflake has.

use serde_json::json;
use simulator::fivetran::{Column, Connection, Table};
use simulator::{Fault, snowflake};

use crate::scenario::*;

pub fn bins(columns: &[&str]) -> Connection {
    depot(NONE).table("public", Table::new("bins").columns(columns))
}

fn with_columns(connection: Connection) -> Scenario {
    Scenario::queued(connection)
        .with("COLUMN_LINEAGE", true)
        .synced()
}

#[test]
fn columns_are_off_unless_a_setting_or_a_rule_turns_them_on() {
    for (setting, rules, expected) in [
        ("", "", 0),
        ("true", "", 1),
        ("true", "connections.depot.columns = false", 0),
        ("false", "connections.tidal_kiln.columns = true", 1),
        ("false", "connections.yard.columns = true", 0),
    ] {
        let s = Scenario::inline(bins(&["id"]))
            .with("COLUMN_LINEAGE", setting)
            .with("LINEAGE_RULES", rules)
            .synced();
        assert_eq!(
            (s.columns().len(), s.column_calls()),
            (expected, (expected, 0)),
            "{setting} {rules}"
        );
    }
}

#[test]
fn copied_columns_are_mapped_and_a_hashed_one_is_marked_as_masking() {
    let table = Table::new("bins")
        .column(Column::new("BinId").lands_as("bin_id"))
        .column(Column::new("owner").hashed())
        .column(Column::new("notes").disabled())
        .column(Column::new("blank").lands_as(" "))
        .columns(["", "_fivetran_synced", "_FIVETRAN_DELETED"]);
    let s = Scenario::inline(depot(NONE).table("public", table))
        .with("COLUMN_LINEAGE", true)
        .synced();
    let facet = &s.events()[0]["outputs"][0]["facets"]["columnLineage"];
    let from = |field, subtype, masking| {
        let how = json!([{"type": "DIRECT", "subtype": subtype, "masking": masking}]);
        json!({"inputFields": [{"namespace": SOURCE, "name": "stock.public.bins", "field": field, "transformations": how}]})
    };
    let fields = json!({"BIN_ID": from("BinId", "IDENTITY", false), "OWNER": from("owner", "TRANSFORMATION", true)});
    assert_eq!(facet["fields"], fields);
    assert!(facet["_producer"].is_string() && facet["_schemaURL"].is_string());
}

#[test]
fn under_source_naming_target_columns_keep_their_case() {
    let table = Table::new("bins").column(Column::new("BinId").lands_as("BinId"));
    let connection = Connection {
        source_naming: true,
        ..depot(NONE)
    }
    .table("public", table);
    let s = Scenario::inline(connection)
        .with("COLUMN_LINEAGE", true)
        .synced();
    let fields = &s.events()[0]["outputs"][0]["facets"]["columnLineage"]["fields"];
    assert_eq!(
        fields.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["\"BinId\""]
    );
}

#[test]
fn a_deselected_column_loses_its_mapping_at_once() {
    let s = with_columns(bins(&["id", "width"]));
    s.edit(|connection| connection.table_mut("public", "bins").columns[1].enabled = false);
    assert_has(&s.sync(), json!({"column_edges": 1}));
    assert_eq!(s.columns(), ["bins.id -> BINS.ID"]);
    s.sync();
    assert_eq!(s.snowflake.call_count(), 0);
}

#[test]
fn a_column_whose_entry_cannot_be_read_keeps_its_mapping_and_costs_no_other() {
    let s = with_columns(bins(&["id", "width"]));
    s.age_records(24 * 60);
    let odd = Column {
        patch: Some(json!({"name_in_destination": null})),
        ..Column::new("width")
    };
    s.sync_of(&depot(NONE).table("public", Table::new("bins").columns(["depth"]).column(odd)));
    assert_eq!(
        s.columns(),
        ["bins.depth -> BINS.DEPTH", "bins.width -> BINS.WIDTH"]
    );
    assert_eq!(s.reported("columns_unread"), ["public.bins"]);
}

#[test]
fn a_change_at_the_source_shows_when_the_edge_is_due() {
    let s = with_columns(bins(&["id", "width"]));
    s.sync_of(&bins(&["depth", "id"]));
    assert_eq!((s.column_calls(), s.snowflake.call_count()), ((0, 0), 0));
    s.age_records(24 * 60);
    s.sync();
    assert_eq!(
        s.columns(),
        ["bins.depth -> BINS.DEPTH", "bins.id -> BINS.ID"]
    );
}

#[test]
fn switching_columns_on_and_off_adds_and_removes_the_mappings_but_not_the_edge() {
    let s = Scenario::queued(bins(&["id"]))
        .synced()
        .with("COLUMN_LINEAGE", true)
        .synced();
    assert_eq!(s.columns(), ["bins.id -> BINS.ID"]);
    let s = s.with("COLUMN_LINEAGE", false).synced();
    assert_eq!(
        (s.columns().len(), s.tables()),
        (0, vec!["bins".to_owned()])
    );
}

#[test]
fn a_mapping_that_may_not_be_removed_is_reported_and_the_edge_stays() {
    let s = with_columns(bins(&["id"])).with("COLUMN_LINEAGE", false);
    s.snowflake.state().role_mut().delete_lineage = false;
    assert_has(
        &s.sync(),
        json!({"column_edges": 1, "skipped": {"removal_refused": 1}}),
    );
    assert_eq!(s.tables(), ["bins"]);
}

#[test]
fn columns_that_snowflake_rejects_do_not_cost_the_edge() {
    let s = Scenario::queued(bins(&["id"])).with("COLUMN_LINEAGE", true);
    let refusal = Fault::Reply(snowflake::refusal(400, "390400", "No such facet"));
    s.snowflake.set_fault(move |call| {
        call.text()
            .contains("columnLineage")
            .then(|| refusal.clone())
    });
    assert_has(&s.sync(), json!({"sent": 1}));
    assert_eq!(s.reported("columns_rejected"), ["RAW.DEPOT_PUBLIC.BINS"]);
    assert_eq!(s.tables(), ["bins"]);
}

#[test]
fn a_renamed_source_keeps_its_columns_while_fivetran_lists_none() {
    let bins = || simulator::fivetran::Table::new("bins").key("id");
    let s = Scenario::queued_on_stand_in(depot(NONE).table("public", bins()))
        .with("COLUMN_LINEAGE", true)
        .synced();
    s.fivetran.set_fault(|call| {
        (call.path.ends_with("columns")).then(|| simulator::Fault::rate_limited(3000))
    });
    assert_has(
        &s.sync_of(&moved(NONE).table("public", bins())),
        json!({"sent": 1, "removed": 1, "column_edges": 1}),
    );
    assert_eq!(s.columns(), ["bins.id -> BINS.ID"]);
}

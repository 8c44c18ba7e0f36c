//! `LINEAGE_RULES`.

use serde_json::json;
use simulator::fivetran::{GROUP, Group, Table, payload};

use crate::scenario::*;

#[test]
fn schemas_and_tables_are_filtered_and_an_exclusion_wins() {
    let rules = r#"
        include.schemas = ["public", "a??it"]
        exclude.tables = ["*.TMP_*"]
        connections.depot.exclude.tables = ["audit.logins"]
    "#;
    let connection = depot(["bins", "tmp_load"])
        .tables("audit", ["logins", "visits"])
        .tables("private", ["wages"]);
    let s = Scenario::inline(connection).with("LINEAGE_RULES", rules);
    assert_has(&s.sync(), json!({"skipped": {"excluded": 3}}));
    assert_eq!(s.tables(), ["bins", "visits"]);
}

#[test]
fn a_filtered_connection_costs_no_vendor_call() {
    for rules in [
        format!("exclude.connections = ['{ID}']"),
        "exclude.connections = ['dep*']".into(),
        "include.connections = ['yard']".into(),
        format!("exclude.groups = ['{GROUP}']"),
        "include.groups = ['another']".into(),
    ] {
        let s = Scenario::inline(depot(["bins"])).with("LINEAGE_RULES", &rules);
        let answer = s.post_sync();
        assert_eq!((answer.status, s.vendor_calls()), (200, 0), "{rules}");
        assert_says(answer.body, &["LINEAGE_RULES"]);

        // Older payloads give neither the name nor the group.
        s.post(
            &json!({"event": "sync_end", "created": "2026-02-03T04:05:06Z", "connector_id": ID}),
        );
        assert_eq!(s.edges(), NONE, "{rules}");
    }
}

#[test]
fn a_file_as_an_editor_saves_it_overrides_one_connections_source() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let rules = "\u{feff}[connections.depot]\r\nnamespace = 'postgres://primary.example:6432'\r\n\
                 database = 'Stock'\r\ndataset_type = 'TABLE'\r\n";
    std::fs::write(&file, rules).unwrap();
    let s = Scenario::inline(depot(["bins"]))
        .with("LINEAGE_RULES", file.path().display())
        .synced();
    s.put(yard(["vans"]));
    s.deliver(&payload::sync_end(&yard(NONE)));
    assert_eq!(
        s.edges(),
        [
            "postgres://db.yard.example:5432 fleet.public.vans -> RAW.YARD_PUBLIC.VANS",
            "postgres://primary.example:6432 Stock.public.bins [TABLE] -> RAW.DEPOT_PUBLIC.BINS",
        ]
    );
}

#[test]
fn a_destination_under_an_alias_gets_its_edges_under_the_accounts_own_name() {
    let s =
        Scenario::inline(depot(NONE)).with("LINEAGE_RULES", "account.aliases = ['ACME-FAIL_OVER']");
    for (group, sent) in [("acme-test", 0), ("acme-fail-over", 1)] {
        s.fivetran.state().add_group(Group::snowflake(
            group,
            &format!("{group}.snowflakecomputing.com"),
            "RAW",
        ));
        assert_has(
            &s.sync_of(&depot(["bins"]).in_group(group)),
            json!({"sent": sent}),
        );
    }
    assert_eq!(
        s.edges(),
        [format!(
            "{SOURCE} stock.public.bins -> RAW.DEPOT_PUBLIC.BINS"
        )]
    );
}

#[test]
fn the_packed_file_has_no_rule() {
    let packed = concat!(env!("CARGO_MANIFEST_DIR"), "/rules.toml");
    assert_eq!(
        Scenario::inline(depot(["bins"]))
            .with("LINEAGE_RULES", packed)
            .synced()
            .tables(),
        ["bins"]
    );
}

#[test]
fn an_unknown_key_is_refused_with_its_line_and_column() {
    let s = Scenario::inline(depot(NONE)).with("LINEAGE_RULES", "[exclude]\n  tabels = ['x']");
    assert_says(
        s.refusal_to_start(),
        &["LINEAGE_RULES", "line 2, column 3", "tabels", "`tables`"],
    );
}

#[test]
fn a_groups_rule_makes_a_data_lake_count_but_not_another_account() {
    let rules = "groups.lake = { database = 'linked', casing = 'keep' }\n\
                 groups.sister.database = 'RAW'";
    let s = Scenario::inline(depot(NONE))
        .with("LINEAGE_RULES", rules)
        .with("CONNECTOR_ID", ID)
        .with("SNOWFLAKE_DATABASE", "ELSEWHERE");
    let lake = |id| Group {
        service: Some("managed_data_lake".into()),
        config: json!({"bucket": "lake"}),
        ..Group::snowflake(id, "", "")
    };
    let sister = Group::snowflake("sister", "acme-test.snowflakecomputing.com", "RAW");
    for (group, sent) in [(lake("lake"), 1), (lake("pond"), 0), (sister, 0)] {
        s.fivetran.state().add_group(group.clone());
        let run = s.sync_of(&depot(["bins"]).in_group(&group.id));
        assert_has(&run, json!({"sent": sent}));
    }
    assert_eq!(
        s.edges(),
        [format!(
            r#"{SOURCE} stock.public.bins -> LINKED."depot_public"."bins""#
        )]
    );
}

#[test]
fn patterns_choose_the_tables_that_get_columns_whatever_the_setting() {
    for setting in [false, true] {
        let connection = depot(NONE)
            .table("public", Table::new("bins").key("id"))
            .table("public", Table::new("wages").key("id"));
        let s = Scenario::inline(connection)
            .with("COLUMN_LINEAGE", setting)
            .with("LINEAGE_RULES", "connections.depot.columns = ['public.w*']")
            .synced();
        assert_eq!(s.tables(), ["bins", "wages"]);
        assert_eq!(s.columns(), ["wages.id -> WAGES.ID"]);
    }
}

#[test]
fn the_rules_on_record_stay_in_force_until_a_statement_drops_them() {
    let rules =
        "exclude.tables = ['*.crates']\nconnections.depot.namespace = 'postgres://stock:5432'";
    let mut s = Scenario::queued_on_stand_in(depot(["bins", "crates"]))
        .with("LINEAGE_RULES", rules)
        .synced();
    let before = s.edges();
    for blank in ["", "# No rule.\n\n"] {
        s.set("LINEAGE_RULES", blank);
        assert_has(&s.sync(), json!({"sent": 0, "removed": 0, "unchanged": 1}));
        assert_says(s.log(), &["the rules on record"]);
    }
    assert_eq!(s.edges(), before);
    for dropped in [NO_RULES, ""] {
        s.set("LINEAGE_RULES", dropped);
        s.sync();
        assert_eq!(s.tables(), ["bins", "crates"]);
    }
}

#[test]
fn rules_that_are_too_large_to_keep_are_never_dropped_in_silence() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let rules = "# Padding.\n".repeat(20_000) + "exclude.tables = ['*.crates']";
    std::fs::write(&file, rules).unwrap();
    let s = Scenario::queued_on_stand_in(depot(["bins", "crates"]))
        .with("LINEAGE_RULES", file.path().display())
        .synced()
        .with("LINEAGE_RULES", "");
    s.post_sync();
    s.fail();
    assert_says(&s.last_run()["error"], &["too large to keep"]);
    assert_eq!(s.tables(), ["bins"]);
}

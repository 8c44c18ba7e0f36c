//! `map`. What the page does with its data is tested in tests/browser.

use std::collections::BTreeSet;

use serde_json::Value;
use simulator::company::InUse;
use simulator::sample;
use simulator::snowflake::WAREHOUSE;

use crate::scenario::Scenario;

fn scenario() -> Scenario {
    Scenario::sample().with("SNOWFLAKE_WAREHOUSE", WAREHOUSE)
}

fn page(scenario: &Scenario, flags: &str) -> String {
    let ran = scenario.run(&format!("map --output map.html {flags}"));
    ran.exits(0).prints("Wrote map.html");
    std::fs::read_to_string(scenario.folder.path().join("map.html")).unwrap()
}

fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// Returns the full names of the nodes that have a mark.
fn marked(data: &Value, mark: &str) -> BTreeSet<String> {
    let at = |table: &str, place: &Value| &data[table][place.as_u64().unwrap() as usize];
    let text = |place: &Value| at("texts", place).as_str().unwrap();
    let nodes = data["nodes"].as_array().unwrap().iter().filter(|node| {
        let marks = at("lists", &at("lists", &node[0])[2]).as_array().unwrap();
        marks.iter().any(|it| text(it) == mark)
    });
    (nodes.map(|node| format!("{}.{}", text(&node[1]), text(&node[2])))).collect()
}

#[test]
fn the_marks_are_the_verdicts_of_stale_and_unused() {
    let (scenario, company) = (scenario(), InUse::default());
    *scenario.fivetran.state() = company.fivetran;
    *scenario.snowflake.state() = company.snowflake;
    let page = page(&scenario, "");
    let data = data(&page);
    let connections = data["connections"].as_array().unwrap();
    let trouble = connections.iter().take_while(|it| it["trouble"] == true);
    let trouble = Vec::from_iter(trouble.map(|it| it["name"].as_str().unwrap()));
    // One is broken, one is late, two have never synced, and one has a frozen table.
    assert_eq!(
        trouble,
        ["crm", "app_intercom", "fraud", "sheets.draft", "shipping"]
    );
    let never_loaded = marked(&data, "never loaded");
    assert!(
        never_loaded.contains("RAW.FRAUD_PUBLIC.ACCOUNTS"),
        "{never_loaded:?}"
    );
    let frozen = Vec::from_iter(marked(&data, "frozen"));
    assert_eq!(frozen, ["RAW.SHIPPING_PUBLIC.EVENTS"]);

    let unused = scenario.run("unused --format json").json();
    for (verdict, mark) in [("unread", "unused"), ("dead_end", "dead end")] {
        let tables = unused["tables"].as_array().unwrap().iter();
        let tables = tables.filter(|it| it["verdict"] == verdict);
        let names =
            BTreeSet::from_iter(tables.map(|it| it["target_table"].as_str().unwrap().into()));
        assert!(!names.is_empty());
        assert_eq!(marked(&data, mark), names);
    }
    let (stale, marked) = (
        scenario.run("stale --format json").json(),
        marked(&data, "stale"),
    );
    let objects = stale["connections"][0]["objects"].as_array().unwrap();
    assert!(!objects.is_empty());
    assert!(
        objects
            .iter()
            .all(|it| marked.contains(it.as_str().unwrap()))
    );
}

#[test]
fn a_snapshot_gives_the_map_that_the_vendors_give() {
    let scenario = scenario();
    let live = data(&page(&scenario, ""));
    let connections = live["connections"].as_array().unwrap();
    let names = Vec::from_iter(connections.iter().map(|it| it["name"].as_str().unwrap()));
    assert_eq!(names, ["crm", "depot", "store"]);
    assert!(connections.iter().all(|it| it["loaded"] == 2));

    scenario.run("snapshot --output graph.json").exits(0);
    let mut offline = scenario;
    offline.env.clear();
    let stored = data(&page(&offline, "--snapshot graph.json"));
    for key in ["gaps", "texts", "lists", "nodes", "edges"] {
        assert_eq!(stored[key], live[key], "{key}");
    }
}

#[test]
fn a_name_cannot_end_the_data_or_pass_for_a_placeholder() {
    let (scenario, odd) = (scenario(), "</script><!-- @script@");
    let store = sample::postgres().tables("public", &[odd.to_owned()]);
    scenario.fivetran.state().add(store);
    let page = page(&scenario, "");
    assert!(!page.contains(odd));
    let texts = &data(&page)["texts"];
    assert!(texts.as_array().unwrap().contains(&odd.into()), "{texts}");
    assert!(page.len() < 100_000, "{} bytes", page.len());
}

#[test]
fn what_snowflake_will_not_say_is_a_gap_and_no_failure() {
    let scenario = scenario();
    scenario.snowflake.state().tokens.clear();
    let data = data(&page(&scenario, ""));
    assert_ne!(data["gaps"], Value::Array(Vec::new()));
    let connections = data["connections"].as_array().unwrap();
    assert_eq!(connections.len(), 3);
    assert!(connections.iter().all(|it| it["unused"].is_null()));
}

#[test]
fn a_path_that_cannot_be_written_is_refused_before_any_call() {
    let scenario = scenario();
    let ran = scenario.run("map --output missing/map.html");
    ran.exits(2).complains("cannot write missing/map.html");
    assert_eq!(scenario.fivetran.call_count(), 0);
}

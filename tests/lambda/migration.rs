//! The ledgers and queues that the last release of format 1 left, taken over by this one.

use serde_json::{Value, json};
use simulator::aws::action;
use simulator::fivetran::{Connection, Table};
use simulator::lambda::event;
use simulator::snowflake::Node;
use simulator::{Fault, Shared};

use crate::scenario::*;

const FIXTURES: [&str; 2] = [
    include_str!("../fixtures/b9353ff/naming_1.json"),
    include_str!("../fixtures/b9353ff/naming_2.json"),
];

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn node(end: &Value) -> Node {
    match (end["table"].as_str(), end["type"].as_str()) {
        (Some(table), _) => Node::table(table),
        (None, Some(kind)) => Node::typed(text(&end["namespace"]), text(&end["name"]), kind),
        (None, None) => Node::external(text(&end["namespace"]), text(&end["name"])),
    }
}

/// The fixture's vendors and ledger, an hour after it was written.
fn upgraded(fixture: &Value) -> Scenario {
    let s = Scenario::queued_on_stand_in(depot(NONE)).with("COLUMN_LINEAGE", true);
    s.aws.state().clock = Some("2026-12-31T16:45:00Z".parse().unwrap());
    // Without a list from Fivetran, only the ledger can give the edges their columns.
    s.fivetran
        .set_fault(|call| (call.path.ends_with("columns")).then(|| Fault::rate_limited(3000)));
    for it in list(&fixture["connections"]) {
        s.put(Connection {
            raw_schemas: Some(json!({"schemas": it["schemas"]})),
            ..Connection::new(text(&it["id"]), text(&it["service"]), text(&it["name"]))
                .config(it["config"].clone())
        });
    }
    for edge in list(&fixture["edges"]) {
        let columns: Vec<_> = list(&edge["columns"])
            .map(|ends| (text(&ends[0]), text(&ends[1])))
            .collect();
        (s.snowflake.state()).add_edge(node(&edge["source"]), node(&edge["target"]), &columns);
    }
    for table in list(&fixture["missing_tables"]) {
        s.snowflake.state().drop_table(text(table));
    }
    list(&fixture["ledger"]).for_each(|item| s.put_item(item));
    s
}

fn run_the_schedule(s: &Scenario) {
    s.worker().invoke(&event::scheduled(), s.timeout).response();
    s.drain();
}

fn body(item: &Value) -> Value {
    serde_json::from_str(text(&item["body"]["S"])).unwrap()
}

#[track_caller]
fn assert_total_is_the_sum_of_the_heads(s: &Scenario) {
    for kind in ["tables", "columns"] {
        let sum = |path: &str| -> u64 {
            let usage = |item| body(item).pointer(path)?[kind].as_u64();
            s.items().iter().filter_map(usage).sum()
        };
        assert_eq!(sum("/usage"), sum("/head/usage"), "{kind}");
    }
}

#[test]
fn either_naming_version_ends_in_the_same_graph_with_nothing_lost() {
    let [first, second] = FIXTURES.map(|fixture| {
        let fixture: Value = serde_json::from_str(fixture).unwrap();
        let s = upgraded(&fixture);
        let columns = s.snowflake.state().column_lines().len();
        for message in list(&fixture["messages"]).map(text) {
            let group: Value = serde_json::from_str(message).unwrap();
            s.send(text(&group["connection"]), message);
        }
        s.drain();
        // The schedule's message must be younger than the runs so far.
        s.aws.state().clock = None;
        s.forget();
        run_the_schedule(&s);

        let held = |run: &Value| Some(run["held"].as_u64()?).filter(|held| *held > 0);
        assert_eq!(Vec::from_iter(s.runs().iter().filter_map(held)), [12]);
        assert_eq!(s.metric("RemovalsRefused"), 0);
        assert_eq!(
            s.all_states(),
            [
                "bins sent",
                "crates sent",
                "docks waiting",
                "gates unresolved",
                "hoists removed",
                "lanes sent",
                "pallets sent",
                "racks removed"
            ]
        );
        assert_eq!(s.snowflake.state().column_lines().len(), columns);
        assert_total_is_the_sum_of_the_heads(&s);
        // An app is migrated at its own next run, and a holder's item has no body to migrate.
        for item in s.items() {
            let keys = format!("{}{}", item["pk"], item["sk"]);
            let is_exempt = keys.contains("app://") || keys.contains("holders#");
            assert!(is_exempt || item["format"]["N"] == "2", "{item}");
        }
        s.edges()
    });
    assert_eq!(first, second);
}

#[test]
fn a_shared_edge_is_left_to_a_holder_that_is_not_migrated_yet() {
    let s = upgraded(&serde_json::from_str(FIXTURES[1]).unwrap());
    s.sync_of(&depot(["bins", "lanes"]).table("public", Table::new("crates").disabled()));
    assert!(s.all_states().contains(&"crates removed".into()));
    assert!(s.tables().contains(&"crates".into()));
}

#[test]
fn a_crash_at_any_write_of_the_migration_changes_nothing_in_the_end() {
    let mut first_release: Value = serde_json::from_str(FIXTURES[0]).unwrap();
    first_release["ledger"] =
        serde_json::from_str(include_str!("fixtures/ledger_format_1.json")).unwrap();
    let last_release = serde_json::from_str(FIXTURES[0]).unwrap();
    side_by_side([first_release, last_release], |fixture| {
        let ending = |crash_at: usize| {
            let s = upgraded(&fixture);
            let writes = Shared::new(0);
            let counted = writes.clone();
            s.aws.set_fault(move |call| {
                let is_write = matches!(action(call)?.as_str(), "PutItem" | "TransactWriteItems");
                *counted.lock() += usize::from(is_write);
                (is_write && *counted.lock() == crash_at).then_some(Fault::StallAfter)
            });
            s.send(ID, &json!({"connection": ID}).to_string());
            if crash_at > 0 {
                let crashed = s.crash_when(|| *writes.lock() >= crash_at, || ());
                s.redeliver(&crashed.message);
            }
            s.drain();
            assert_total_is_the_sum_of_the_heads(&s);
            let is_current = |item: &Value| item["format"]["N"] == "2";
            assert!(s.edge_items(ID).iter().all(is_current), "{crash_at}");
            let writes = *writes.lock();
            (writes, (s.edges(), s.all_states()))
        };
        let (writes, undisturbed) = ending(0);
        assert!(writes > 6, "{writes} writes");
        for crash_at in 1..=writes {
            assert_eq!(
                ending(crash_at).1,
                undisturbed,
                "a crash at write {crash_at}"
            );
        }
    });
}

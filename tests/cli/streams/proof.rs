//! The scripts that the command prints, run on DuckDB through random histories. See `histories.py`.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use simulator::fivetran::{Column, Connection, Table};

use crate::scenario::{Ran, Scenario};

const HISTORIES: usize = 12;
const EVERY_CHANGE: [&str; 7] = [
    "upsert", "upsert", "upsert", "delete", "reinsert", "rekey", "purge",
];
const AWKWARD: &str = r#"it's "x"; -- \ */ $$"#;

/// The script for `table`, with what Snowflake would hold, as stated here and not as the command has it.
fn case(table: Table, mode: &str, flags: &str, key: &[&str], values: &[&str]) -> Value {
    let scenario = Scenario::sample();
    let table = table.sync_mode(&mode.to_uppercase().replace('-', "_"));
    scenario
        .fivetran
        .state()
        .add(Connection::new("id_1", "postgres", "shop").table("public", table));
    let script = scenario
        .run(&format!(
            "streams sql shop public.order --into bi.marts.copy {flags}"
        ))
        .exits(0);
    json!({
        "script": script.stdout, "mode": mode, "audit": flags.contains("--audit"),
        "source": ["RAW", "SHOP_PUBLIC", "ORDER"], "target": ["BI", "MARTS", "COPY"],
        "key": key, "values": values, "prefix": "_FIVETRAN_",
        "changes": EVERY_CHANGE, "histories": HISTORIES,
    })
}

fn simple(mode: &str, flags: &str) -> Value {
    case(
        Table::new("order").key("id").columns(["amount"]),
        mode,
        flags,
        &["ID"],
        &["AMOUNT"],
    )
}

fn run(cases: &[Value]) -> Vec<Value> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut python = Command::new(root.join(".tools/bin/python"))
        .arg(root.join("tests/cli/streams/histories.py"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("`make tools` installs Python with DuckDB and sqlglot");
    // If it ended early, its own message says more.
    let _ = python
        .stdin
        .take()
        .unwrap()
        .write_all(json!(cases).to_string().as_bytes());
    let results: Vec<Value> = serde_json::from_value(Ran::of(python).exits(0).json()).unwrap();
    assert_eq!(results.len(), cases.len());
    results
}

#[test]
fn the_target_follows_the_source_through_any_history() {
    let composite = Table::new("order")
        .key("line")
        .key("group")
        .columns(["select", "s", "t"]);
    let composite = composite.column(Column::new("notes").disabled());
    let mut cases = Vec::new();
    for mode in ["soft-delete", "history", "live"] {
        cases.push(case(
            composite.clone(),
            mode,
            "",
            &["GROUP", "LINE"],
            &["SELECT", "S", "T"],
        ));
        cases.push(simple(mode, "--audit"));
    }
    cases.push(simple("soft-delete", "--snowflake-warehouse etl"));
    cases.push(case(
        Table::new("order").key("id"),
        "live",
        "",
        &["ID"],
        &[],
    ));
    cases.push(case(
        Table::new("order").columns(["id"]),
        "soft-delete",
        "--audit",
        &["ID"],
        &[],
    ));
    cases.push(with_awkward_names());

    for (case, result) in cases.iter().zip(run(&cases)) {
        let runs = result["runs"].as_u64().unwrap_or_default() as usize;
        assert!(
            runs >= 5 * HISTORIES,
            "{result} for\n{}",
            case["script"].as_str().unwrap()
        );
    }
}

fn with_awkward_names() -> Value {
    let kept = |name: &str| Column::new(name).lands_as(name);
    let table = Table::new("t").lands_as(AWKWARD).column(Column {
        primary_key: true,
        ..kept("Id")
    });
    let table = table.column(kept("id")).column(kept(AWKWARD));
    let connection = Connection {
        source_naming: true,
        ..Connection::new("id_1", "postgres", "shop")
    };
    let scenario = Scenario::sample();
    scenario
        .fivetran
        .state()
        .add(connection.table("public", table));
    let into = format!("bi.\"Marts.eu\".\"{}\"", AWKWARD.replace('"', "\"\""));
    let script = scenario
        .run_with(&["streams", "sql", "shop", "public.t", "--into", &into], "")
        .exits(0);
    json!({
        "script": script.stdout, "mode": "soft-delete", "audit": false,
        "source": ["RAW", "shop_public", AWKWARD], "target": ["BI", "Marts.eu", AWKWARD],
        "key": ["Id"], "values": ["id", AWKWARD], "prefix": "_fivetran_",
        "changes": EVERY_CHANGE, "histories": HISTORIES,
    })
}

#[test]
fn a_script_fails_on_a_target_that_another_script_made() {
    let copy = simple("soft-delete", "");
    let script = copy["script"].as_str().unwrap();
    let after = |earlier: &str, later: &str| {
        let mut case = copy.clone();
        (case["earlier_script"], case["script"]) = (json!(earlier), json!(later));
        case
    };
    let log = simple("soft-delete", "--audit");
    let other_key = Table::new("order").key("amount").columns(["id"]);
    let other_key = case(other_key, "soft-delete", "", &[], &[]);
    let no_comment = script.replace("\n  COMMENT = 'soft-delete copy by \"ID\"'", "");
    assert_ne!(no_comment, script);
    let results = run(&[
        after(&no_comment, script),
        after(script, &script.replace("RAW.SHOP_PUBLIC", "RAW.EU_PUBLIC")),
        after(log["script"].as_str().unwrap(), script),
        after(other_key["script"].as_str().unwrap(), script),
        after(
            "EXECUTE IMMEDIATE $$DECLARE ours INTEGER;\nBEGIN\nCREATE TABLE bi.marts.copy (id INT); END;$$;",
            script,
        ),
    ]);
    assert!(results[0]["runs"].is_u64(), "{}", results[0]);
    for result in &results[1..] {
        let fault = result["fault"].as_str().unwrap_or_default();
        assert!(fault.contains("already exists"), "{result}");
    }
}

#[test]
fn the_textbook_merge_and_other_mistakes_are_caught() {
    let right = simple("soft-delete", "");
    let script = right["script"].as_str().unwrap();
    let start = script.find("MERGE INTO").unwrap();
    let merge = script[start..].split(';').next().unwrap();
    let textbook =
        "MERGE INTO bi.marts.copy t USING bi.marts.copy_stream s ON t.id IS NOT DISTINCT FROM s.id
        WHEN MATCHED AND s.METADATA$ACTION = 'DELETE' AND NOT s.METADATA$ISUPDATE THEN DELETE
        WHEN MATCHED AND s.METADATA$ACTION = 'INSERT'
          THEN UPDATE SET amount = s.amount, _fivetran_synced = s._fivetran_synced
        WHEN NOT MATCHED AND s.METADATA$ACTION = 'INSERT'
          THEN INSERT (id, amount, _fivetran_synced) VALUES (s.id, s.amount, s._fivetran_synced)";
    let mistakes: [(&str, &str, &[&str], &str); 9] = [
        // It is right for plain inserts and updates, so what follows fails for the reason given.
        (merge, textbook, &["upsert"], ""),
        (
            merge,
            textbook,
            &["upsert", "delete"],
            "wrong rows: missing [], extra",
        ),
        (merge, textbook, &["upsert", "reinsert"], "nondeterministic"),
        (
            merge,
            textbook,
            &["upsert", "rekey"],
            "wrong rows: missing [], extra",
        ),
        ("IS NOT DISTINCT FROM", "=", &EVERY_CHANGE, "wrong rows"),
        (
            "END IF;",
            "END IF; CREATE OR REPLACE STREAM BI.MARTS.COPY_STREAM ON TABLE RAW.SHOP_PUBLIC.ORDER
             SHOW_INITIAL_ROWS = TRUE;",
            &EVERY_CHANGE,
            "wrong rows",
        ),
        (
            "\n  SHOW_INITIAL_ROWS = TRUE",
            "",
            &EVERY_CHANGE,
            "wrong rows: missing [(",
        ),
        (
            r#"ALTER TASK "BI"."MARTS"."COPY_TASK" RESUME;"#,
            "",
            &EVERY_CHANGE,
            "wrong rows: missing [(",
        ),
        (
            "_FIVETRAN_DELETED",
            "_fivetran_deleted",
            &EVERY_CHANGE,
            "invalid",
        ),
    ];
    let cases = mistakes.map(|(old, new, changes, _)| {
        let mut case = right.clone();
        (case["script"], case["changes"]) = (json!(script.replace(old, new)), json!(changes));
        case
    });
    for ((_, new, changes, expected), result) in mistakes.iter().zip(run(&cases)) {
        let fault = result["fault"].as_str().unwrap_or_default();
        let is_expected = fault.starts_with(expected) && fault.is_empty() == expected.is_empty();
        assert!(is_expected, "{result} for {new:?} under {changes:?}");
    }
}

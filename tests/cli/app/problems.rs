//! What is reported, and where.

use serde_json::json;

use super::*;

#[test]
fn every_format_reports_a_problem_with_its_file_and_line() {
    let scenario = jaffle();
    let place = format!("{DYNAMIC_ROUTE}:8: `table`: a table's name is known only at run time");
    for action in ["plan", "sync"] {
        app(&scenario, action).exits(0).prints(&place);
        let problems = app(&scenario, &format!("{action} --format json"))
            .exits(0)
            .json()["problems"]
            .take();
        let found = [&problems[0]["file"], &problems[0]["line"], &problems[1]];
        assert_eq!(found, [&json!(DYNAMIC_ROUTE), &json!(8), &json!(null)]);
    }
    for format in ["events", "mermaid"] {
        let ran = app(&scenario, &format!("plan --format {format}"))
            .exits(0)
            .complains(&place);
        assert!(ran.stdout.contains("GET /api/revenue") && !ran.stdout.contains("route.ts"));
    }
}

#[test]
fn strict_exits_1_on_any_problem_and_still_sends_what_is_certain() {
    let scenario = jaffle();
    app(&scenario, "plan --strict").exits(1);
    app(&scenario, "sync --strict").exits(1);
    assert_eq!(scenario.graph().len(), 27);
    route(&scenario, "tables/[table]", "SELECT * FROM menu_items");
    app(&scenario, "plan --strict").exits(0);
    app(&scenario, "sync --strict").exits(0);
}

#[test]
fn a_fault_within_a_statement_is_placed_by_the_statements_start() {
    let scenario = jaffle();
    route(&scenario, "typo", "SELECT sku,\n titel FROM menu_items");
    app(&scenario, "plan")
        .exits(0)
        .prints("api/typo/route.ts:3: in line 2 of this SQL, no table in scope has");
}

#[test]
fn a_table_that_snowflake_does_not_know_is_reported_where_it_is_used() {
    let scenario = jaffle();
    route(&scenario, "typo", "SELECT sku FROM menu_itmes");
    let cause = "cannot look up the columns of JAFFLE.MASTER_DATA.MENU_ITMES: it does not exist";
    app(&scenario, "sync")
        .exits(1)
        .prints(&format!("api/typo/route.ts:3: {cause}"))
        .prints("394919");
    assert_eq!(scenario.graph().len(), 27);
}

#[test]
fn the_apps_text_cannot_steer_the_terminal() {
    let scenario = jaffle();
    scenario.file("package.json", r#"{"name": "shop\u001b[2J"}"#);
    route(
        &scenario,
        "a\u{1b}[1m\nb",
        "SELECT 1 FROM menu_items, ${request.x['\u{9b}']}",
    );
    for action in [
        "plan",
        "plan --format json",
        "plan --format events",
        "plan --format mermaid",
        "sync",
    ] {
        let ran = app(&scenario, action).exits(0);
        let all = ran.stdout + &ran.stderr;
        assert!(
            !all.contains(['\u{1b}', '\u{9b}']) && !all.contains("1m\n"),
            "{action}: {all:?}"
        );
        assert!(all.contains(r"[1m\nb/route.ts"), "{action}: {all:?}");
    }
}

#[test]
fn a_bad_catalog_or_argument_is_misuse_and_says_where() {
    let scenario = jaffle();
    for (catalog, cause) in [
        (
            "{\n\"A.B.C\": [\"X\"],\n\"B.C\": []}",
            "write it as DATABASE.SCHEMA.TABLE at line 3",
        ),
        ("{\n\"A.B.C\": \"X\"}", "expected a sequence at line 2"),
        ("\u{feff}{\"A.B.C\": [", "at line 1 column 11"),
    ] {
        scenario.file("bad.json", catalog);
        app(&scenario, "sync --catalog bad.json")
            .exits(2)
            .complains("bad.json: ")
            .complains(cause);
    }
    app(&scenario, "sync --catalog absent.json")
        .exits(2)
        .complains("cannot read the catalog absent.json");
    app(&scenario, "sync --var AREA")
        .exits(2)
        .complains("NAME=VALUE");
    scenario
        .run("app sync . --schema JAFFLE.MASTER_DATA")
        .exits(2)
        .complains("give one name");
    assert_eq!(scenario.snowflake.call_count(), 0);
}

#[test]
fn a_catalog_may_be_utf_16_but_a_name_must_decode() {
    let scenario = jaffle();
    let plan = |file: &str| app(&scenario, &format!("plan --catalog {file}"));
    let text = fs::read_to_string(scenario.folder.path().join("catalog.json")).unwrap();
    let units = "\u{feff}".encode_utf16().chain(text.encode_utf16());
    scenario.file(
        "wide.json",
        units.flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!(
        plan("wide.json").exits(0).stdout,
        plan("catalog.json").stdout
    );

    for latin in [
        &b"{\n\"A.B.C\": [\"CAF\xc9\", \"X\"]}"[..],
        b"{\n\"A.B.CAF\xc9\": []}",
    ] {
        scenario.file("latin.json", latin);
        plan("latin.json")
            .exits(2)
            .complains("not UTF-8")
            .complains("at line 2");
    }
}

#[test]
fn one_remedy_is_one_report_with_all_of_its_places() {
    let scenario = jaffle();
    for path in ["tables/[table]", "tables/other"] {
        route(
            &scenario,
            path,
            "SELECT 1 FROM ${process.env.AREA ?? 'RAW.X'}.USERS",
        );
    }
    let report = app(&scenario, "plan --format json").exits(0).json();
    let expected = json!([{
        "file": DYNAMIC_ROUTE,
        "line": 3,
        "message": "the SQL depends on AREA, whose default is \"RAW.X\"; give it with --var AREA=VALUE",
        "stops_removals": false,
        "also_at": [{"file": "src/app/api/tables/other/route.ts", "line": 3}],
    }]);
    assert_eq!(report["problems"], expected);
}

use serde_json::{Value, json};
use simulator::fivetran::{API_SECRET, Connection, Table};
use simulator::sample::{self, ORDERS};
use simulator::snowflake::{Node, Query, TOKEN};
use simulator::{Fault, Reply};

use super::{PRODUCTS, SALES, company, statements};
use crate::scenario::Scenario;

fn text(company: &Scenario) -> String {
    std::fs::read_to_string(company.folder.path().join("lineage.json")).unwrap()
}

#[track_caller]
fn take(company: &Scenario, flags: &str) -> Value {
    company
        .run(&format!("snapshot --output lineage.json {flags}"))
        .exits(0);
    serde_json::from_str(&text(company)).unwrap()
}

#[test]
fn it_has_the_uses_and_no_secret_person_or_stranger() {
    let company = company();
    let file = take(&company, "");
    assert_eq!(file["format"], 1);
    assert_eq!(
        file["objects"][ORDERS]["feeds"][SALES],
        json!({"columns": {"AMOUNT": ["TOTAL"], "STATUS": []}, "is_complete": true})
    );
    assert_eq!(file["activity"][SALES]["reads"][0]["client"], "Tableau");
    for private in [API_SECRET, TOKEN, "KIM", "OTHER.PUBLIC.NOTES", "select "] {
        assert!(!text(&company).contains(private), "{private}");
    }
    take(&company, "--with-users");
    assert!(text(&company).contains("KIM@ACME.EXAMPLE"));
}

#[test]
fn a_read_changes_no_line_of_the_objects_and_a_share_changes_one() {
    let company = company();
    let lines = || {
        take(&company, "");
        let text = text(&company);
        let lasting =
            text[text.find("\"notes\"").unwrap()..text.find("\"taken_at\"").unwrap()].lines();
        Vec::from_iter(lasting.map(String::from))
    };
    let before = lines();
    company
        .snowflake
        .state()
        .record(Query::select(PRODUCTS, &["sku"]));
    assert_eq!(lines(), before);
    company.snowflake.state().share(PRODUCTS, "PARTNER");
    assert_eq!(
        lines().iter().zip(&before).filter(|(a, b)| a != b).count(),
        1
    );
}

#[test]
fn a_gap_is_written_down_and_an_outage_keeps_the_old_file() {
    let company = company();
    company.snowflake.state().usage.has_reader_views = false;
    let snapshot = || company.run("snapshot --output lineage.json").exits(1);
    snapshot().complains("setup snowflake --reader");
    let with_gaps = text(&company);
    assert!(with_gaps.contains(r#""part":"reads""#));

    company.snowflake.set_fault(|_| Some(Fault::status(401)));
    snapshot().complains("no snapshot was written");
    assert_eq!(text(&company), with_gaps);
    assert_eq!(std::fs::read_dir(company.folder.path()).unwrap().count(), 1);
}

#[test]
fn a_path_that_cannot_be_written_is_refused_before_any_call() {
    let company = company();
    for path in ["none/lineage.json", "."] {
        company
            .run(&format!("snapshot --output {path}"))
            .exits(2)
            .complains("cannot write");
    }
    assert_eq!(company.fivetran.call_count(), 0);
}

#[test]
fn a_table_that_fivetran_has_not_made_yet_is_no_gap_but_a_hidden_one_is() {
    let company = company();
    company.snowflake.state().drop_table(PRODUCTS);
    assert_eq!(take(&company, "")["objects"][PRODUCTS]["is_missing"], true);
    company.snowflake.state().hide_table(ORDERS);
    company
        .run("snapshot -o lineage.json")
        .exits(1)
        .complains("the role may not see it");
}

#[test]
fn it_says_which_columns_fivetrans_quota_left_out() {
    let company = company();
    company.fivetran.set_fault(|call| {
        let refusal =
            Reply::json(429, &json!({"code": "TooManyRequests"})).header("retry-after", "3600");
        call.path
            .ends_with("columns")
            .then_some(Fault::Reply(refusal))
    });
    let ran = company.run("snapshot -o lineage.json").exits(1);
    ran.complains("and 3 more: its columns could not be read")
        .complains("in an hour");
    assert_eq!(text(&company).matches(r#""listing":"failed""#).count(), 6);
}

#[test]
fn other_connections_keep_their_database_and_lose_their_tables() {
    let file = take(&company(), "depot");
    assert_eq!(file["omitted"].as_array().unwrap().len(), 2);
    assert_eq!(file["connections"][2]["database"], "sampledb");
    assert_eq!(file["tables"].as_array().unwrap().len(), 2);
    assert!(file["objects"].get(ORDERS).is_none());
}

/// Half of the tables feed a view, and a quarter feed an app, of whose columns only lineage queries tell.
#[test]
fn many_tables_take_at_most_one_and_a_half_statements_each() {
    const TABLES: usize = 200;
    let company = company();
    let mut wide = Connection::postgres("wide_id", "wide", "wide.example", "wide");
    for n in 0..TABLES {
        wide = wide.table(
            "s",
            Table::new(&format!("t{n}"))
                .key("id")
                .columns(["a", "b", "c"]),
        );
    }
    {
        let mut state = company.snowflake.state();
        sample::load(&mut state, "RAW", &wide);
        for n in (0..TABLES).step_by(2) {
            let (table, view) = (format!("raw.wide_s.t{n}"), format!("mart.s.v{n}"));
            state.create_view(&view, &["a"]);
            state.add_native_edge(&table, &view, &[("a", "a")]);
            if n % 4 == 0 {
                let route = Node::typed("app://shop", "GET /all", "API");
                state.add_edge(Node::table(&table), route, &[("B", "b")]);
            }
        }
        // The budget is spent long before this table.
        let route = Node::typed("app://shop", "POST /one", "API");
        state.add_edge(route, Node::table("raw.wide_s.t99"), &[]);
    }
    company.fivetran.state().add(wide);
    let file = take(&company, "wide");
    assert!(
        statements(&company) <= TABLES * 3 / 2,
        "{}",
        statements(&company)
    );
    assert_eq!(
        file["objects"]["RAW.WIDE_S.T198"]["feeds"]["MART.S.V198"]["is_complete"],
        true
    );
    let writers = &file["objects"]["RAW.WIDE_S.T99"]["writers"];
    assert!(writers.to_string().contains("POST /one"), "{writers}");
    assert!(
        file["notes"][0]
            .as_str()
            .unwrap()
            .contains("known only by table")
    );
    assert_eq!(
        take(&company, "wide --max-queries 2000")["notes"],
        json!([])
    );
}

#[test]
fn what_is_passed_on_has_no_name_from_fivetrans_messages() {
    let company = company();
    let message = "Login failed for kim, password=swordfish";
    (company.fivetran.state()).add(sample::postgres().broken(message));
    company.fivetran.set_fault(move |call| {
        let refusal = simulator::fivetran::refusal(400, "InvalidInput", message);
        (call.path.ends_with("columns")).then_some(Fault::Reply(refusal))
    });
    company.run("snapshot -o lineage.json").exits(1);
    let markdown = |question| company.run(&format!("{question} --format markdown")).stdout;
    for text in [
        text(&company),
        markdown("stale"),
        markdown("check store public.orders.user_id"),
    ] {
        assert!(text.contains("Login failed for …"), "{text}");
        assert!(!text.contains("kim") && !text.contains("swordfish"));
    }
    company.run("stale").prints(message);
}

#[test]
fn a_connection_that_has_no_list_of_columns_is_no_gap() {
    let company = company();
    let sheet = Connection {
        service: "google_sheets".into(),
        ..Connection::postgres("sheet_id", "sheets.budget", "", "")
    };
    company.fivetran.state().add(sheet);
    let missing = simulator::fivetran::refusal(404, "NotFound_SchemaConfig", "");
    company.fivetran.set_fault(move |call| {
        (call.path.contains("sheet_id/schemas")).then(|| Fault::Reply(missing.clone()))
    });
    take(&company, "");
    assert!(text(&company).contains(r#""listing":"not_offered""#));
}

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};
use simulator::snowflake::sql::SqlError;
use simulator::snowflake::{
    DeleteType, LINEAGE_PATH, Namespace, Node, Query, State, Variant, WAREHOUSE, refusal,
};
use simulator::{Fault, Reply};

use crate::scenario::{Ran, Scenario};

const CHECK: &str = "live-check --wait 0s --format json";
const CAP: [&str; 4] = [
    "cap",
    "columns_use_cap",
    "resends_use_cap",
    "broken_edges_use_cap",
];
const HISTORY: [&str; 9] = [
    "statements",
    "history",
    "history_names",
    "quoted_in_history",
    "roles",
    "clients",
    "written_columns",
    "filters",
    "view_text",
];
const DELETES: [&str; 6] = [
    "delete_shows_at_once",
    "delete_as_table",
    "delete_as_untyped",
    "delete_external",
    "columns_go",
    "resend_replaces",
];

/// The sample company with an administrator, a small cap, and another producer's edge.
fn account(change: impl FnOnce(&mut State)) -> Scenario {
    let scenario = Scenario::sample().without(&["FIVETRAN_API_KEY", "FIVETRAN_API_SECRET"]);
    let mut state = scenario.snowflake.state();
    (state.account, state.edge_cap) = ("PROD_EU".into(), 60);
    (
        state.role_mut().create_database,
        state.role_mut().manage_access,
    ) = (true, true);
    state.add_edge(
        Node::external("s3://theirs", "file"),
        Node::table(simulator::sample::ORDERS),
        &[("x", "ID")],
    );
    let mart = r#"mart.s."Sales""#;
    state.create_table(mart, &["total"]);
    let build = Query::insert(mart, simulator::sample::ORDERS, &[("amount", "total")]);
    state.record(build.reading(simulator::sample::ORDERS, &["status"]));
    state.record(Query::select(mart, &["total"]).client("Tableau"));
    change(&mut state);
    drop(state);
    scenario
        .with("SNOWFLAKE_ACCOUNT", "ACME-PROD_EU")
        .with("SNOWFLAKE_WAREHOUSE", WAREHOUSE)
}

fn contents(scenario: &Scenario) -> String {
    let state = scenario.snowflake.state();
    let objects = (
        &state.databases,
        state.tables.keys(),
        &state.roles,
        state.other_users.keys(),
    );
    format!(
        "{:#?}",
        (
            objects,
            state.edge_lines(),
            state.column_lines(),
            state.quota_used()
        )
    )
}

/// Runs the check, which must leave the account as it was.
#[track_caller]
fn check(scenario: &Scenario, flags: &str) -> Ran {
    let before = contents(scenario);
    let ran = scenario.run(&format!("{CHECK} {flags}"));
    assert_eq!(contents(scenario), before, "{ran:?}");
    ran
}

fn answers(ran: &Ran) -> BTreeMap<String, Option<bool>> {
    let answer = |finding: &Value| {
        (
            finding["key"].as_str().unwrap().to_owned(),
            finding["answer"].as_bool(),
        )
    };
    ran.json().as_array().unwrap().iter().map(answer).collect()
}

fn note(ran: &Ran, key: &str) -> String {
    ran.json()
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["key"] == key)
        .unwrap()["note"]
        .to_string()
}

/// The answers of the default variant, but for these.
fn expected(changes: &[(&[&str], Option<bool>)]) -> BTreeMap<String, Option<bool>> {
    let yes = "cap get external unknown_name binds delete_as_table delete_external columns_go lower_case quoted quoted_column \
               reserved_word delete_shows_at_once get_without_warehouse statements history view_text roles \
               history_names clients written_columns filters quoted_in_history";
    let no = "columns_use_cap resends_use_cap broken_edges_use_cap delete_as_untyped resend_replaces references \
              resolve_all locator hyphenated foreign role_header";
    let defaults = [
        (yes, Some(true)),
        (no, Some(false)),
        ("workload_identity", None),
    ];
    let defaults = defaults
        .into_iter()
        .flat_map(|(keys, answer)| keys.split(' ').map(move |key| (key, answer)));
    let changes = changes
        .iter()
        .flat_map(|(keys, answer)| keys.iter().map(|key| (*key, *answer)));
    defaults
        .chain(changes)
        .map(|(key, answer)| (key.to_owned(), answer))
        .collect()
}

macro_rules! variants {
    ($($test:ident: $switch:ident = $value:expr => $keys:expr, $answer:expr;)*) => {$(
        #[test]
        fn $test() {
            let scenario = account(|state| state.variant = Variant { $switch: $value, ..Variant::default() });
            let ran = check(&scenario, "--fill-cap").exits(0);
            assert_eq!(answers(&ran), expected(&[(&$keys, $answer)]));
        }
    )*};
}

const YES: Option<bool> = Some(true);
const NO: Option<bool> = Some(false);

variants! {
    columns_that_use_the_cap: column_edges_use_quota = true => ["columns_use_cap"], YES;
    resends_that_use_the_cap: repeated_edges_use_quota = true => ["resends_use_cap"], YES;
    broken_edges_that_use_the_cap: broken_edges_use_quota = true => ["broken_edges_use_cap"], YES;
    no_binds: get_lineage_binds = false => ["binds"], NO;
    delete_by_either_type: delete_type = DeleteType::Either => ["delete_as_untyped"], YES;
    columns_that_stay: column_edges_go_with_table = false => ["columns_go"], NO;
    resends_that_replace: resend_replaces_columns = true => ["resend_replaces"], YES;
    references_that_suffice: references_suffices = true => ["references"], YES;
    resolve_all_that_suffices: resolve_all_suffices = true => ["resolve_all"], YES;
    no_folding: folds_case = false => ["lower_case"], NO;
    no_quotes: quoted_names = false => ["quoted", "quoted_column"], NO;
    a_locator_that_resolves: locator_namespace = Namespace::Resolves => ["locator"], YES;
    hyphens_that_resolve: hyphenated_namespace = Namespace::Resolves => ["hyphenated"], YES;
    a_foreign_account_that_resolves: foreign_namespace = Namespace::Resolves => ["foreign"], YES;
    an_honoured_role_header: role_header_honoured = true => ["role_header"], YES;
}

#[test]
fn the_history_stays_open_without_the_readers_views() {
    let ran = check(&account(|state| state.usage.has_reader_views = false), "").exits(0);
    assert_eq!(answers(&ran), expected(&[(&CAP, None), (&HISTORY, None)]));
    assert!(note(&ran, "history").contains("setup snowflake --reader"));
}

#[test]
fn a_history_that_is_not_as_assumed() {
    let answer =
        |change: fn(&mut State), key: &str| answers(&check(&account(change), "").exits(0))[key];
    assert_eq!(answer(|state| state.usage.queries.clear(), "history"), NO);
    let strange =
        |state: &mut State| state.usage.queries = vec![Query::select("no.such.table", &[])];
    assert_eq!(answer(strange, "history_names"), NO);
    let unparsed = |state: &mut State| state.define_view(simulator::sample::CUSTOMER_REVENUE, "((");
    assert_eq!(answer(unparsed, "view_text"), NO);
    let refused = |state: &mut State| {
        state.sql.set_hook(|_, statement| {
            let error = SqlError::new("000904", "42000", "invalid identifier");
            statement
                .text
                .contains("COLUMN_PAIRS")
                .then_some(Err(error))
        });
    };
    assert_eq!(answer(refused, "statements"), NO);
}

#[test]
fn no_external_objects() {
    let ran = check(
        &account(|state| state.variant.get_lineage_external = false),
        "",
    )
    .exits(0);
    assert_eq!(
        answers(&ran),
        expected(&[(&CAP, None), (&["external"], NO), (&["unknown_name"], None)])
    );
}

#[test]
fn delete_by_the_other_type() {
    let ran = check(
        &account(|state| state.variant.delete_type = DeleteType::ExternalNode),
        "",
    )
    .exits(0);
    assert_eq!(
        answers(&ran),
        expected(&[
            (&CAP, None),
            (&["delete_as_table"], NO),
            (&["delete_as_untyped"], YES)
        ])
    );
}

#[test]
fn refused_namespaces_are_told_from_external_ones() {
    let ran = check(
        &account(|state| state.variant.locator_namespace = Namespace::Refused),
        "",
    )
    .exits(0);
    assert!(
        note(&ran, "locator").contains("refused")
            && note(&ran, "foreign").contains("external node")
    );
    let scenario = account(|state| {
        state.variant.hyphenated_namespace = Namespace::Refused;
        state.variant.foreign_namespace = Namespace::Refused;
    });
    let ran = check(&scenario, "").exits(0);
    assert!(
        note(&ran, "hyphenated").contains("refused") && note(&ran, "foreign").contains("refused")
    );
}

#[test]
fn the_error_of_the_cap_is_quoted_even_if_it_is_retried() {
    for (status, code) in [(400, "394999"), (403, "394001"), (429, "394002")] {
        let ran = check(
            &account(|state| state.variant.cap_error = (status, code)),
            "--fill-cap",
        )
        .exits(0);
        assert_eq!(answers(&ran), expected(&[]));
        assert!(
            note(&ran, "cap").contains(&format!("answered {status} ({code})")),
            "{ran:?}"
        );
    }
}

#[test]
fn a_workload_identity_is_tried_when_it_is_the_sign_in() {
    let run = |is_accepted| {
        let scenario = account(|state| state.variant.wif_accepted = is_accepted);
        check(&scenario.with("SNOWFLAKE_AUTH", "workload-identity"), "")
    };
    assert_eq!(
        answers(&run(true).exits(0)),
        expected(&[(&CAP, None), (&["workload_identity"], YES)])
    );
    let mut refused = answers(&run(false).exits(1));
    assert_eq!(refused.remove("workload_identity"), Some(NO));
    assert!(refused.values().all(Option::is_none));
}

#[test]
fn the_table_says_what_is_not_settled_and_only_scratch_things_are_touched() {
    let scenario = account(|_| {});
    let ran = scenario
        .run("live-check --wait 0s")
        .exits(0)
        .prints("[1] only a full account shows it");
    let row = |start: &str| {
        ran.stdout
            .lines()
            .find(|line| line.starts_with(start))
            .unwrap()
    };
    assert!(row("Is there a cap").ends_with("not settled [1]"));
    assert!(
        row("Is REFERENCES").contains(" no ")
            && row("Is REFERENCES").ends_with("Keep SELECT on the tables")
    );

    let is_scratch = |name: &str| name.to_uppercase().starts_with("FIVETRAN_LINEAGE_CHECK_");
    let calls = scenario.snowflake.calls();
    let changes: Vec<_> = calls
        .iter()
        .filter(|call| call.path == LINEAGE_PATH)
        .collect();
    assert!((20..100).contains(&changes.len()));
    for call in changes {
        let event = call.json();
        let source = call
            .param("sourceNamespace")
            .or(event["inputs"][0]["namespace"].as_str())
            .unwrap();
        let target = call
            .param("targetName")
            .or(event["outputs"][0]["name"].as_str())
            .unwrap();
        assert!(
            source.starts_with("live-check://") && (is_scratch(target) || target == "Page"),
            "{call:?}"
        );
    }
    for statement in scenario
        .snowflake
        .state()
        .sql
        .executed
        .iter()
        .filter(|statement| {
            !["SELECT", "WITH", "SHOW"]
                .iter()
                .any(|it| statement.starts_with(it))
        })
    {
        let words: Vec<_> = statement
            .split(' ')
            .filter(|word| !matches!(*word, "IF" | "EXISTS"))
            .collect();
        let named = words
            .windows(2)
            .filter(|pair| matches!(pair[0], "DATABASE" | "SCHEMA" | "TABLE" | "ROLE" | "USER"));
        assert_eq!(
            named.map(|pair| is_scratch(pair[1])).min(),
            Some(true),
            "{statement}"
        );
    }
}

#[test]
fn without_any_read_back_nothing_is_guessed() {
    let scenario =
        account(|state| state.variant.get_deployed = false).without(&["SNOWFLAKE_WAREHOUSE"]);
    let ran = check(&scenario, "")
        .exits(0)
        .complains("cannot be read back");
    let names = [
        "lower_case",
        "quoted",
        "quoted_column",
        "reserved_word",
        "get_without_warehouse",
        "locator",
        "hyphenated",
        "foreign",
    ];
    let sql = ["external", "unknown_name", "binds"];
    assert_eq!(
        answers(&ran),
        expected(&[
            (&CAP, None),
            (&DELETES, None),
            (&names, None),
            (&sql, None),
            (&HISTORY, None),
            (&["get"], NO)
        ])
    );
}

#[test]
fn privileges_stay_open_without_the_rights_or_a_sound_control() {
    let open = expected(&[
        (&CAP, None),
        (
            &[
                "references",
                "resolve_all",
                "role_header",
                "get_without_warehouse",
            ],
            None,
        ),
    ]);
    let ran = check(&account(|state| state.role_mut().manage_access = false), "").exits(0);
    assert_eq!(answers(&ran), open);
    assert!(note(&ran, "references").contains("CREATE USER"));

    // The grants have no effect.
    let scenario = account(|state| {
        state.sql.set_hook(|_, statement| {
            statement
                .text
                .starts_with("GRANT USAGE")
                .then(|| Ok(Default::default()))
        })
    });
    assert_eq!(answers(&check(&scenario, "").exits(0)), open);
}

#[test]
fn no_edge_is_sent_that_could_not_be_deleted() {
    let scenario = account(|state| state.role_mut().delete_lineage = false);
    check(&scenario, "")
        .exits(1)
        .complains("grant DELETE LINEAGE");
    assert!(scenario.snowflake.calls_to("POST", LINEAGE_PATH).is_empty());
}

#[test]
fn a_database_that_it_did_not_make_is_not_dropped() {
    let scenario = account(|state| {
        let exists = SqlError::new("002002", "42710", "already exists");
        state.sql.set_hook(move |_, statement| {
            statement
                .text
                .starts_with("CREATE")
                .then(|| Err(exists.clone()))
        })
    });
    check(&scenario, "").exits(1).complains("already exists");
    assert!(
        !scenario
            .snowflake
            .state()
            .sql
            .executed
            .iter()
            .any(|statement| statement.starts_with("DROP"))
    );
}

#[test]
fn it_cleans_up_after_a_call_that_took_effect_and_failed() {
    for cue in [
        "CREATE DATABASE",
        "CREATE USER",
        "\"Resend\"",
        "\"Filler7\"",
    ] {
        let scenario = account(|_| {});
        let lost = Fault::ReplyAfter(refusal(401, "390101", "lost"));
        scenario.snowflake.set_fault(move |call| {
            (!call.path.ends_with(":get") && call.text().contains(cue)).then(|| lost.clone())
        });
        check(&scenario, "--fill-cap")
            .exits(1)
            .complains("lost")
            .prints("the run ended before this");
    }
}

#[test]
fn it_cleans_up_after_ctrl_c() {
    let scenario = account(|_| {});
    let (before, (posted, last_post)) = (contents(&scenario), mpsc::channel());
    scenario.snowflake.set_observer(move |call, _| {
        if call.text().contains("QuotedColumn") {
            _ = posted.send(());
        }
    });
    let child = scenario.spawn(&["live-check", "--wait", "1h"]);
    last_post.recv_timeout(Duration::from_secs(120)).unwrap();
    assert_ne!(contents(&scenario), before);
    Ran::interrupted(child)
        .exits(1)
        .complains("interrupted")
        .prints("not settled");
    assert_eq!(contents(&scenario), before);
}

#[test]
fn what_is_left_is_named_and_a_later_run_removes_it() {
    let scenario = account(|_| {});
    let before = contents(&scenario);
    scenario
        .snowflake
        .set_fault(|call| (call.param("targetName") == Some("Page")).then(|| Fault::status(200)));
    let ran = scenario
        .run(CHECK)
        .exits(1)
        .complains("Page: still there after its DELETE");
    assert_eq!(
        answers(&ran),
        expected(&[(&CAP, None), (&["delete_external"], NO)])
    );

    scenario.snowflake.clear_fault();
    let id = ran
        .stderr
        .split("--clean-up ")
        .nth(1)
        .unwrap()
        .split('`')
        .next()
        .unwrap();
    scenario
        .run(&format!("live-check --clean-up {id}"))
        .exits(0);
    assert_eq!(contents(&scenario), before);
    scenario.run("live-check --clean-up RAW").exits(2);
}

#[test]
fn a_delete_that_fails_keeps_the_database_but_no_other_edge() {
    let scenario = account(|_| {}).with("CONCURRENCY", "1");
    scenario
        .snowflake
        .set_fault(|call| (call.param("sourceName") == Some("Quoted")).then(|| Fault::status(403)));
    scenario
        .run(CHECK)
        .exits(1)
        .complains("kept, so that its edges can still be deleted");
    let state = scenario.snowflake.state();
    // The other edge is the other producer's.
    assert_eq!(
        (
            state.edge_count(),
            state.databases.len(),
            state.other_users.len(),
            state.roles.len()
        ),
        (2, 1, 0, 1)
    );
}

#[test]
fn no_get() {
    let ran = check(&account(|state| state.variant.get_deployed = false), "").exits(0);
    assert_eq!(
        answers(&ran),
        expected(&[
            (&CAP, None),
            (&["get"], NO),
            (&["get_without_warehouse"], None)
        ])
    );
}

#[test]
fn a_reserved_word_that_does_not_resolve() {
    let scenario = account(|_| {});
    scenario.snowflake.set_fault(|call| {
        let is_bare = call.json()["outputs"][0]["name"]
            .as_str()?
            .ends_with(".ORDER");
        is_bare.then(|| Fault::Reply(refusal(400, "394919", "no such table")))
    });
    let ran = check(&scenario, "").exits(0);
    assert_eq!(
        answers(&ran),
        expected(&[(&CAP, None), (&["reserved_word"], NO)])
    );
}

#[test]
fn a_get_that_needs_a_warehouse() {
    let scenario = account(|_| {});
    scenario.snowflake.set_fault(|call| {
        // Only the scratch user signs in by key pair.
        let is_scratch_user = call.header("x-snowflake-authorization-token-type")? == "KEYPAIR_JWT";
        let refused = Fault::Reply(refusal(400, "000606", "No active warehouse selected"));
        (is_scratch_user && call.is("POST", ":get")).then_some(refused)
    });
    let ran = check(&scenario, "").exits(0);
    assert_eq!(
        answers(&ran),
        expected(&[(&CAP, None), (&["get_without_warehouse"], NO)])
    );
}

#[test]
fn a_delete_that_shows_late() {
    let scenario = account(|_| {});
    let mut reads = 0;
    scenario.snowflake.set_fault(move |call| {
        (call.json()["anchor"]["name"] == "DeleteAndRead").then(|| reads += 1)?;
        // The first read comes before the DELETE, and the second just after it.
        let stale = Reply::json(200, &json!({"edges": [{"target": {"domain": "TABLE"}}]}));
        (reads == 2).then_some(Fault::Reply(stale))
    });
    let ran = check(&scenario, "").exits(0);
    assert_eq!(
        answers(&ran),
        expected(&[(&CAP, None), (&["delete_shows_at_once"], NO)])
    );
}

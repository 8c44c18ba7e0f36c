//! What goes when the code changes, and what must stay.

use simulator::Fault;

use super::*;

const REVENUE_ROUTE: &str = "src/app/api/revenue/route.ts";

/// Nothing may be lost. A column may gain a mapping to `(rows)` while its result column is not known.
#[track_caller]
fn assert_kept(scenario: &Scenario, before: &[String]) {
    let mut now = lines(scenario);
    now.retain(|line| before.contains(line) || !line.ends_with(".(rows)"));
    assert_eq!(now, before);
}

#[test]
fn a_deleted_route_loses_its_edges_although_another_has_a_dynamic_table() {
    let scenario = synced();
    let before = lines(&scenario);
    delete(&scenario, REVENUE_ROUTE);
    app(&scenario, "plan").exits(0).prints("2 to remove");
    assert_eq!(lines(&scenario), before);
    app(&scenario, "sync")
        .exits(0)
        .prints(DYNAMIC_ROUTE)
        .prints("no route serves `/api/revenue");
    assert_eq!(lines(&scenario), without(&before, "/api/revenue"));
}

#[test]
fn a_column_that_is_no_longer_returned_loses_its_mapping() {
    let scenario = synced();
    let before = lines(&scenario);
    route(
        &scenario,
        "revenue",
        "SELECT ordered_at AS period, id AS orders FROM RAW.STORE_PUBLIC.ORDERS WHERE NOT _fivetran_deleted",
    );
    app(&scenario, "sync").exits(0);
    assert_eq!(lines(&scenario), without(&before, "ORDERS.AMOUNT"));
}

#[test]
fn a_route_that_is_understood_in_part_keeps_what_was_known_of_it() {
    let scenario = synced();
    let before = lines(&scenario);
    for sql in [
        "SELECT * FROM ${request.table}",
        "${request.sql}",
        "SELECT ${request.column} FROM RAW.STORE_PUBLIC.ORDERS",
        "SELECT FROM WHERE FROM RAW.STORE_PUBLIC.ORDERS (",
    ] {
        route(&scenario, "revenue", sql);
        app(&scenario, "sync")
            .exits(0)
            .prints(&format!("{REVENUE_ROUTE}:3"));
        assert_eq!(lines(&scenario), before, "{sql}");
    }
    route(
        &scenario,
        "revenue",
        "SELECT o.status, ${request.column} FROM RAW.STORE_PUBLIC.ORDERS o",
    );
    app(&scenario, "sync").exits(0);
    assert_eq!(lines(&scenario).len(), before.len() + 1);
    assert_eq!(
        without(&lines(&scenario), "/api/revenue [API].STATUS"),
        before
    );
}

#[test]
fn a_page_with_an_unknown_url_keeps_its_routes_until_they_are_deleted() {
    let scenario = synced();
    let before = lines(&scenario);
    scenario.file(
        "src/app/(dashboard)/page.tsx",
        "export default ({ params }) => fetch(`/api/${params.what}`)",
    );
    app(&scenario, "sync")
        .exits(0)
        .prints("cannot tell which route serves");
    assert_eq!(lines(&scenario), before);
    delete(&scenario, REVENUE_ROUTE);
    app(&scenario, "sync").exits(0);
    assert_eq!(lines(&scenario), without(&before, "/api/revenue"));
}

#[test]
fn a_file_that_does_not_parse_costs_that_file_alone_and_stops_every_removal() {
    let scenario = synced();
    let before = lines(&scenario);
    scenario.file("src/lib/orders.ts", "\nexport function listOrders( {");
    delete(&scenario, "src/app/api/menu/[sku]/status/route.ts");
    route(&scenario, "new", "SELECT 1 FROM menu_items");
    app(&scenario, "sync --confirm-removals")
        .exits(0)
        .prints("src/lib/orders.ts:2: ")
        .prints("nothing is removed");
    assert_eq!(without(&lines(&scenario), "/api/new"), before);
    assert_eq!(
        lines_with(&scenario, "/api/new"),
        ["JAFFLE.MASTER_DATA.MENU_ITEMS -> GET /api/new [API]"]
    );
}

#[test]
fn code_behind_a_dynamic_import_or_a_linked_folder_is_not_taken_for_deleted() {
    let scenario = synced();
    let before = lines(&scenario);
    scenario.file(
        REVENUE_ROUTE,
        "export const GET = async (request) => (await import(request.report)).run()",
    );
    app(&scenario, "sync")
        .exits(0)
        .prints("cannot tell which file this imports");
    assert_eq!(lines(&scenario), before);

    let [folder, moved] =
        ["src/app/api/orders", "moved"].map(|path| scenario.folder.path().join(path));
    fs::rename(&folder, &moved).unwrap();
    std::os::unix::fs::symlink(moved, folder).unwrap();
    app(&scenario, "sync")
        .exits(0)
        .prints("links to folders are not followed");
    assert_eq!(lines(&scenario), before);
}

#[test]
fn a_failed_column_lookup_drops_no_mapping() {
    let scenario = synced();
    let before = lines(&scenario);
    scenario
        .snowflake
        .set_fault(|call| call.is("POST", "/statements").then_some(Fault::status(403)));
    app(&scenario, "sync --force")
        .exits(0)
        .prints("cannot look up the columns of JAFFLE.MASTER_DATA.MENU_ITEMS");
    assert_kept(&scenario, &before);
    scenario.file("empty.json", "{}");
    app(&scenario, "sync --force --catalog empty.json")
        .exits(0)
        .prints("add it to --catalog");
    assert_kept(&scenario, &before);
}

#[test]
fn a_forgotten_flag_or_a_wrong_folder_removes_nothing() {
    let scenario = synced();
    let before = lines(&scenario);
    scenario
        .run("app sync . --confirm-removals")
        .exits(0)
        .prints("give --database");
    scenario
        .run("app sync absent")
        .exits(2)
        .complains("cannot open absent");
    scenario
        .run("app sync src")
        .exits(2)
        .complains("package.json");
    scenario.file("other/package.json", r#"{"name": "jaffle-app"}"#);
    scenario
        .run("app sync other")
        .exits(2)
        .complains("neither app/ nor src/app/");
    scenario.file("other/app/page.tsx", "export default () => null");
    scenario
        .run("app sync other --confirm-removals")
        .exits(0)
        .prints("the app has no edges");
    assert_kept(&scenario, &before);
}

#[test]
fn a_mass_removal_waits_for_its_confirmation() {
    let scenario = synced();
    fs::remove_dir_all(scenario.folder.path().join("src/app")).unwrap();
    route(&scenario, "new", "SELECT 1 FROM menu_items");
    app(&scenario, "sync")
        .exits(1)
        .prints("app sync DIR --confirm-removals");
    assert_eq!(
        scenario.graph().len(),
        27,
        "it may be another app, so its new edge waits too"
    );
    app(&scenario, "sync --confirm-removals").exits(0);
    assert_eq!(
        lines(&scenario),
        ["JAFFLE.MASTER_DATA.MENU_ITEMS -> GET /api/new [API]"]
    );
}

#[test]
fn remove_takes_an_app_by_its_namespace() {
    let scenario = synced();
    scenario.run("status").exits(0).prints("app://jaffle-app");
    scenario.run("remove app://jaffle-app --yes").exits(0);
    assert_eq!(lines(&scenario), [""; 0]);
}

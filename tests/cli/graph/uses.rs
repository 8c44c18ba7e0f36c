use simulator::Fault;
use simulator::fivetran::{Column, LOADER};
use simulator::sample::{ORDERS, POSTGRES_ID, POSTGRES_NAMESPACE, USERS};
use simulator::snowflake::sql::SqlError;
use simulator::snowflake::{Node, Query};

use super::{PRODUCTS, SALES, company};
use crate::scenario::{Ran, Scenario};

const EVERY_COLUMN: [&str; 6] = [
    "id",
    "sku",
    "title",
    "price",
    "_fivetran_deleted",
    "_fivetran_synced",
];

fn gate(company: &Scenario, name: &str) -> Ran {
    company.run(&format!("impact --fail-if-used {name}"))
}

fn after(query: Query) -> Scenario {
    let company = company();
    company.snowflake.state().record(query);
    company
}

fn product(column: &str) -> String {
    format!("{PRODUCTS}.{column}")
}

#[test]
fn a_column_that_a_mart_only_filters_on_reaches_the_marts_readers() {
    let company = company();
    let ran = gate(&company, &format!("{ORDERS}.STATUS")).exits(1);
    let ran = ran
        .prints(&format!("└── {SALES} [TABLE] (filter)"))
        .prints("Read by REPORTER (Tableau): 5 times")
        .prints("Reads cover 90 days");
    assert!(!ran.stdout.contains("KIM"), "{ran:?}");
    gate(&company, &format!("{ORDERS}.STATUS --with-users")).prints("KIM@ACME.EXAMPLE as REPORTER");
    gate(&company, &format!("{ORDERS}.USER_ID")).exits(0);
}

#[test]
fn a_column_that_an_unread_view_only_filters_on_is_used() {
    let company = company();
    {
        let mut state = company.snowflake.state();
        state.create_view("mart.s.cheap", &["sku"]);
        state.add_native_edge(PRODUCTS, "mart.s.cheap", &[("sku", "sku")]);
        state.define_view(
            "mart.s.cheap",
            &format!("select sku from {PRODUCTS} where price < 5"),
        );
    }
    gate(&company, &product("PRICE"))
        .exits(1)
        .prints("MART.S.CHEAP [VIEW] (filter)");
    gate(&company, &product("TITLE")).exits(0);
}

#[test]
fn only_the_reads_of_the_period_count() {
    let company = after(Query::select(PRODUCTS, &["sku"]).days_ago(100.0));
    gate(&company, PRODUCTS).exits(0);
    gate(&company, &format!("{PRODUCTS} --days 120"))
        .exits(1)
        .prints("Read by ANALYST");
}

#[test]
fn fivetran_is_no_reader_unless_it_builds_a_table_elsewhere() {
    let by_fivetran = |query: Query| after(query.by(LOADER, "FIVETRAN_ROLE"));
    gate(&by_fivetran(Query::select(PRODUCTS, &["id"])), PRODUCTS).exits(0);
    let scratch = Query::insert("raw.depot_inventory.gone", PRODUCTS, &[("id", "id")]);
    gate(&by_fivetran(scratch), PRODUCTS).exits(0);
    let model = Query::insert(SALES, PRODUCTS, &[("price", "total")]);
    gate(&by_fivetran(model), PRODUCTS).exits(1).prints(SALES);
}

#[test]
fn reading_every_column_uses_each_only_as_a_habit_or_to_write() {
    let look = || Query::select(PRODUCTS, &EVERY_COLUMN);
    let company = after(look().daily(2).times(9));
    for user in ["A", "B"] {
        company
            .snowflake
            .state()
            .record(look().by(user, "ANALYST").days_ago(7.0));
    }
    gate(&company, PRODUCTS).exits(1);
    gate(&company, &product("SKU")).exits(0);
    gate(&after(look().daily(3)), &product("SKU")).exits(1);
    let copy = Query::insert("scratch.s.gone", PRODUCTS, &[]).reading(PRODUCTS, &EVERY_COLUMN);
    gate(&after(copy), &product("SKU")).exits(1);
}

#[test]
fn a_read_of_no_column_or_through_a_view_that_is_gone_counts() {
    let company = after(Query::select(PRODUCTS, &[]));
    gate(&company, PRODUCTS).exits(1);
    gate(&company, &product("SKU")).exits(0);
    let company = after(Query::select("mart.s.gone", &["x"]).reaching(PRODUCTS, &["sku"]));
    gate(&company, &product("SKU")).exits(1);
}

#[test]
fn a_share_uses_every_column_also_through_a_database_role() {
    let company = company();
    company.snowflake.state().share(USERS, "PARTNER");
    company
        .snowflake
        .state()
        .share_through(PRODUCTS, "MARKET", "SHOPPER");
    gate(&company, &format!("{USERS}.EMAIL"))
        .exits(1)
        .prints("Shared in PARTNER");
    gate(&company, &product("SKU"))
        .exits(1)
        .prints("Shared in MARKET");
}

#[test]
fn a_route_that_writes_the_table_uses_every_column() {
    let company = company();
    let route = Node::typed("app://shop", "POST /products", "API");
    company
        .snowflake
        .state()
        .add_edge(route, Node::table(PRODUCTS), &[]);
    gate(&company, &product("SKU"))
        .exits(1)
        .prints("Written by app://shop POST /products");
}

#[test]
fn what_could_not_be_read_passes_nothing_and_names_the_remedy() {
    let fails = |company: &Scenario, remedy: &str| {
        gate(company, &product("SKU"))
            .exits(1)
            .prints("Incomplete")
            .complains(remedy);
    };
    let company = company();
    company.snowflake.state().usage.has_reader_views = false;
    fails(&company, "setup snowflake --reader");
    company.run(&format!("impact {PRODUCTS}")).exits(0);

    let company = super::company();
    company.snowflake.state().usage.queries.clear();
    fails(&company, "Enterprise Edition");

    fails(
        &after(Query::select(ORDERS, &["id"]).without_objects()),
        "the tables that it read",
    );

    for view in [
        "GRANTS_TO_SHARES",
        "OBJECT_DEPENDENCIES",
        "COLUMNS",
        "TABLES",
    ] {
        let company = super::company();
        company.snowflake.state().sql.set_hook(move |_, statement| {
            let is_hit = statement.text.contains(&format!("READER.{view}"));
            is_hit.then(|| Err(SqlError::new("000603", "XX000", "internal error")))
        });
        fails(&company, "internal error");
    }
}

#[test]
fn a_record_without_its_columns_leaves_only_that_tables_columns_unknown() {
    let company = after(Query::select(PRODUCTS, &["id"]).without_columns());
    gate(&company, &product("SKU"))
        .exits(1)
        .complains("the columns that it read");
    gate(&company, &format!("{ORDERS}.USER_ID")).exits(0);
}

#[test]
fn a_source_column_is_followed_as_fivetran_loads_it() {
    let company = company();
    {
        let mut fivetran = company.fivetran.state();
        let orders = fivetran
            .connection_mut(POSTGRES_ID)
            .table_mut("public", "orders");
        orders.columns.push(Column::new("card").disabled());
    }
    company.run("sync store").exits(0);
    let source =
        |column| format!("--namespace {POSTGRES_NAMESPACE} sampledb.public.orders.{column}");
    for flag in ["", "--fail-if-used"] {
        let ran = company
            .run(&format!("impact {} {flag}", source("card")))
            .exits(0);
        assert!(!ran.prints("blocked in Fivetran").stdout.contains(SALES));
    }
    // Landing is no use, as it is none for `check`.
    gate(&company, &source("user_id"))
        .exits(0)
        .prints(&format!("└── {ORDERS}.USER_ID\n"));
    gate(&company, &source("status")).exits(1).prints(SALES);
}

#[test]
fn a_shared_view_whose_text_is_hidden_may_filter_on_any_column() {
    let company = company();
    {
        let mut state = company.snowflake.state();
        state.create_view("mart.s.secure", &["sku"]);
        state.add_native_edge(PRODUCTS, "mart.s.secure", &[("sku", "sku")]);
        state.define_view("mart.s.secure", "select * from hidden ((");
    }
    gate(&company, &product("PRICE")).exits(0);
    company.snowflake.state().share("mart.s.secure", "PARTNER");
    let ran = gate(&company, &product("PRICE")).exits(1);
    ran.prints("Incomplete").complains("filters or joins");
}

#[test]
fn one_statement_that_fails_makes_no_false_use() {
    let company = company();
    company.snowflake.set_fault(|call| {
        let is_hit = call.text().contains("GRANTS_TO_SHARES");
        is_hit.then(|| Fault::status(500))
    });
    let ran = gate(&company, &format!("{ORDERS}.USER_ID --format json"));
    let report = ran.exits(1).json();
    assert_eq!([&report["used"], &report["complete"]], [false, false]);
}

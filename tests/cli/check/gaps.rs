use serde_json::Value;
use simulator::Fault;
use simulator::fivetran::{Connection, Table};
use simulator::sample::{CUSTOMER_REVENUE, ORDERS};

use super::{assert_findings, change_store, company, migrate};

#[test]
fn without_a_history_no_drop_of_what_is_loaded_is_safe() {
    let cases = [
        ("ALTER TABLE orders DROP note", "unknown public.orders.note"),
        ("TRUNCATE coupons", "unknown public.coupons"),
        (
            "ALTER TABLE orders DROP amount",
            "used public.orders.amount",
        ),
        ("DROP TABLE schema_migrations", "safe schema_migrations"),
    ];
    let company = company();
    company.snowflake.state().usage.queries.clear();
    assert_findings(&company, "store", &cases);
    company.snowflake.state().usage.has_reader_views = false;
    migrate(&company, "store", cases[0].0)
        .exits(3)
        .prints("setup snowflake --reader");
}

#[test]
fn an_old_snapshot_passes_nothing_that_is_or_may_by_now_be_loaded() {
    let company = company();
    company.run("snapshot --output lineage.json").exits(0);
    let text = std::fs::read_to_string(company.folder.path().join("lineage.json")).unwrap();
    let mut snapshot: Value = serde_json::from_str(&text).unwrap();
    snapshot["taken_at"] = "2020-01-01T00:00:00Z".into();
    company.file("old.json", snapshot.to_string());
    for sql in [
        "DROP TABLE coupons",
        "DROP TABLE made_since",
        "ALTER TABLE orders ALTER status TYPE text",
        "ALTER TABLE orders ADD gift boolean",
        "ALTER PUBLICATION search DROP TABLE orders",
    ] {
        migrate(&company, "store --snapshot lineage.json", sql).exits(0);
        migrate(&company, "store --snapshot old.json", sql)
            .exits(3)
            .prints("--max-age");
    }
    migrate(&company, "store --snapshot old.json", "DROP TABLE orders").exits(1);
    migrate(
        &company,
        "store --snapshot old.json",
        "DROP TABLE schema_migrations",
    )
    .exits(0);
}

#[test]
fn what_cannot_be_read_as_a_migration_is_unknown() {
    let cases = [
        ("", "unknown"),
        ("SELECT drop_old_columns()", "unknown"),
        ("ALTER TABLE coupons SHRED", "unknown public.coupons"),
        ("CREATE TABLE orders (id int)", "unknown public.orders"),
        ("CREATE TABLE IF NOT EXISTS orders (id int)", ""),
        (
            "ALTER TABLE orders DROP \"Amount\"",
            "unknown public.orders.Amount",
        ),
        (
            "CALL tidy(); DROP TABLE users",
            "unknown, used public.users",
        ),
    ];
    assert_findings(&company(), "store", &cases);
}

#[test]
fn what_a_vendor_does_not_tell_exits_3_and_says_why() {
    let company = company();
    let check = |arguments: &str| company.run(&format!("check {arguments}")).exits(3);
    check("store public.orders.amout").prints("did you mean \"amount\"?");
    check("store public.nope").prints("no such table");
    check("nope public.orders").complains("no connection");
    check("store public.orders.note public.coupons --max-queries 1").prints("--max-queries 1");
    company.snowflake.state().hide_table(ORDERS);
    check("store public.orders.note").prints("the role may not see it");
    company.snowflake.set_fault(|_| Some(Fault::status(401)));
    check("store public.orders.note").prints("401");
    change_store(&company, |store| store.schemas = None);
    migrate(&company, "store", "DROP TABLE orders")
        .exits(3)
        .prints("no schema config");
    migrate(&company, "store", "CREATE TABLE orders (id int)").exits(3);
    company.fivetran.set_fault(|_| Some(Fault::status(401)));
    check("store public.orders.note").complains("FIVETRAN_API_KEY");
}

#[test]
fn without_its_columns_a_table_is_safe_only_if_nothing_uses_it() {
    let company = company();
    change_store(&company, |store| store.setup_state = "broken".into());
    let cases = [
        ("ALTER TABLE orders DROP note", "unknown public.orders.note"),
        (
            "ALTER TABLE orders ADD PRIMARY KEY (id)",
            "unknown public.orders",
        ),
        (
            "ALTER TABLE orders RENAME card TO pan",
            "exposes public.orders.card",
        ),
        ("ALTER TABLE coupons DROP code", "safe public.coupons.code"),
    ];
    assert_findings(&company, "store", &cases);
    migrate(&company, "store", cases[0].0).prints("its columns could not be read");
}

#[test]
fn a_masked_dependent_counts_and_comes_with_the_remedy() {
    let company = company();
    company.snowflake.state().hide_table(CUSTOMER_REVENUE);
    let ran = company.run("check store public.users").exits(1);
    ran.prints("at least ").prints("setup snowflake --reader");
}

#[test]
fn a_connection_that_has_loaded_nothing_blocks_no_other_and_passes_nothing_itself() {
    let company = company();
    let draft = Connection::postgres("draft", "draft", "replica.example", "sampledb");
    company.fivetran.state().add(draft.never_synced());
    let sql = "DROP TABLE coupons";
    assert_findings(&company, "store", &[(sql, "safe public.coupons")]);
    assert_findings(&company, "draft --only", &[(sql, "unknown coupons")]);
}

#[test]
fn a_key_that_fivetran_does_not_mark_is_not_taken_to_be_unchanged() {
    let company = company();
    change_store(&company, |store| {
        store.add_table("public", Table::new("orders").columns(["id"]))
    });
    let sql = "ALTER TABLE orders DROP CONSTRAINT orders_pkey";
    assert_findings(&company, "store", &[(sql, "unknown public.orders")]);
}

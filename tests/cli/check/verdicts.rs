use simulator::fivetran::{Column, Table};
use simulator::sample::{ORDERS, USERS};
use simulator::snowflake::{Node, Query};

use super::{COUPONS, assert_findings, change_store, company, migrate, record};

#[test]
#[rustfmt::skip]
fn a_drop_or_a_rename_counts_if_it_has_a_use() {
    let company = company();
    record(&company, Query::select(COUPONS, &["code"]).days_ago(200.0));
    assert_findings(&company, "store", &[
        ("ALTER TABLE Orders DROP AMOUNT", "used public.orders.amount"),
        ("ALTER TABLE orders RENAME status TO state", "used public.orders.status"),
        ("ALTER TABLE orders DROP note", "safe public.orders.note"),
        ("DROP TABLE users", "used public.users"),
        ("ALTER TABLE coupons RENAME TO codes", "safe public.coupons"),
        ("DROP SCHEMA public CASCADE", "safe public.coupons, used public.orders, used public.users"),
        ("ALTER TABLE orders RENAME amount TO a; ALTER TABLE orders RENAME a TO amount", ""),
    ]);
    assert_findings(&company, "store --days 30", &[("DROP TABLE coupons", "safe public.coupons")]);
    migrate(&company, "store --days 365", "DROP TABLE coupons").exits(1);
}

#[test]
fn a_share_is_a_use_of_every_column() {
    let company = company();
    company.snowflake.state().share(COUPONS, "PARTNER");
    let ran = company.run("check store public.coupons.code").exits(1);
    ran.prints("shared through PARTNER");
}

#[test]
#[rustfmt::skip]
fn a_new_key_counts_if_the_table_has_a_use() {
    assert_findings(&company(), "store", &[
        ("ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id, note)", "used public.orders"),
        ("ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id)", "safe public.orders"),
        ("ALTER TABLE coupons DROP CONSTRAINT coupons_pkey, ADD PRIMARY KEY (code)", "safe public.coupons"),
        // Nothing reads the column itself.
        ("ALTER TABLE orders DROP id", "used public.orders.id"),
        ("ALTER TABLE orders RENAME id TO number", "used public.orders.id"),
        ("ALTER TABLE orders ALTER id TYPE uuid", "used public.orders.id"),
        ("ALTER TABLE orders ALTER id TYPE bigint", "safe public.orders.id"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_retype_counts_if_snowflakes_type_would_change_in_kind() {
    assert_findings(&company(), "store", &[
        ("ALTER TABLE orders ALTER status TYPE varchar(999)", "safe public.orders.status"),
        ("ALTER TABLE orders ALTER amount TYPE text", "used public.orders.amount"),
        ("ALTER TABLE orders ALTER note TYPE boolean", "safe public.orders.note"),
        ("ALTER TABLE orders ALTER amount TYPE price", "unknown public.orders.amount"),
        ("ALTER TABLE users ALTER email TYPE bytea", "safe public.users.email"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_cut_counts_if_it_is_the_connections_own_feed() {
    let company = company();
    assert_findings(&company, "store", &[
        ("ALTER PUBLICATION feed DROP TABLE orders", "used public.orders"),
        ("ALTER PUBLICATION search DROP TABLE orders", "safe orders"),
        ("ALTER PUBLICATION feed SET TABLE orders", "safe public.coupons, used public.users"),
        ("SELECT pg_drop_replication_slot('slot')", "safe public.coupons, used public.orders, used public.users"),
        ("REVOKE SELECT ON orders FROM fivetran", "used public.orders"),
        ("REVOKE SELECT ON orders FROM anon", "safe orders"),
        ("REVOKE SELECT ON orders FROM PUBLIC", "unknown public.orders"),
        ("ALTER TABLE orders SET UNLOGGED", "used public.orders"),
        ("ALTER TABLE orders REPLICA IDENTITY NOTHING", "used public.orders"),
        ("TRUNCATE orders", "used public.orders"),
        ("TRUNCATE coupons", "safe public.coupons"),
    ]);
    let leave = "ALTER PUBLICATION search DROP TABLE orders";
    change_store(&company, |store| store.config["publication_name"] = ().into());
    assert_findings(&company, "store", &[(leave, "unknown public.orders")]);
    change_store(&company, |store| store.config["update_method"] = "QUERY_BASED".into());
    assert_findings(&company, "store", &[(leave, "safe orders")]);
}

#[test]
#[rustfmt::skip]
fn a_new_column_counts_under_a_view_of_every_column() {
    let company = company();
    {
        let mut snowflake = company.snowflake.state();
        snowflake.create_view("mart.s.codes", &["id", "code"]);
        snowflake.add_native_edge(COUPONS, "mart.s.codes", &[("id", "id"), ("code", "code")]);
        snowflake.define_view("mart.s.codes", &format!("select * from {COUPONS}"));
    }
    let add = "ALTER TABLE coupons ADD ends date";
    assert_findings(&company, "store", &[
        (add, "used public.coupons.ends"),
        ("ALTER TABLE coupons ADD IF NOT EXISTS code text", ""),
        ("ALTER TABLE orders ADD ends date", ""),
    ]);
    change_store(&company, |store| store.schema_change_handling = "BLOCK_ALL".into());
    assert_findings(&company, "store", &[(add, "")]);
}

#[test]
#[rustfmt::skip]
fn a_new_name_exposes_what_was_kept_out_if_fivetran_would_load_it() {
    let company = company();
    let (column, table) = ("ALTER TABLE orders RENAME card TO pan", "ALTER TABLE users RENAME TO people");
    let switched_off = "ALTER TABLE schema_migrations RENAME TO versions";
    change_store(&company, |store| {
        store.table_mut("public", "orders").columns.push(Column::new("secret").disabled());
        store.add_table("archive", Table::new("old"));
        store.schema_mut("archive").enabled = false;
    });
    assert_findings(&company, "store", &[
        (column, "exposes public.orders.card"),
        (table, "exposes public.users"),
        (switched_off, "exposes public.schema_migrations"),
        ("ALTER TABLE users RENAME email TO mail", "exposes public.users.email"),
        ("ALTER TABLE users SET SCHEMA archive", "used public.users"),
        ("ALTER TABLE orders DROP card", "safe public.orders.card"),
    ]);
    change_store(&company, |store| store.schema_change_handling = "ALLOW_COLUMNS".into());
    assert_findings(&company, "store", &[
        (column, "exposes public.orders.card"),
        (table, "used public.users"),
        (switched_off, "safe schema_migrations"),
    ]);
    change_store(&company, |store| store.schema_change_handling = "BLOCK_ALL".into());
    assert_findings(&company, "store", &[(column, "safe public.orders.card")]);
    let onto = |name| migrate(&company, "store", format!("ALTER TABLE orders DROP {name}; ALTER TABLE orders RENAME card TO {name}"));
    onto("note").exits(1).prints("the blocked column card in clear, as note");
    onto("secret").exits(0);
}

#[test]
#[rustfmt::skip]
fn a_table_that_is_swapped_for_another_is_judged_by_their_difference() {
    let swap = |columns: &str| format!(
        "CREATE TABLE next (id int PRIMARY KEY, {columns}); INSERT INTO next SELECT * FROM coupons;
         DROP TABLE coupons; ALTER TABLE next RENAME TO coupons"
    );
    let company = company();
    record(&company, Query::select(COUPONS, &["code"]));
    migrate(&company, "store", swap("code text")).exits(0);
    migrate(&company, "store", swap("word text")).exits(1).prints("public.coupons.code is dropped");
}

#[test]
fn routes_that_filter_on_a_column_or_write_its_table_count() {
    let company = company();
    company.run("sync store").exits(0);
    company
        .run("check store public.users.email public.orders.note")
        .exits(0);
    let route = |name| Node::typed("app://shop", name, "API");
    {
        let mut snowflake = company.snowflake.state();
        snowflake.add_edge(
            Node::table(ORDERS),
            route("GET /open"),
            &[("NOTE", "(rows)")],
        );
        snowflake.add_edge(route("POST /users"), Node::table(USERS), &[]);
    }
    company
        .run("check store public.orders.note")
        .exits(1)
        .prints("GET /open.(rows)");
    let ran = company.run("check store public.users.email").exits(1);
    ran.prints("app://shop POST /users [API] writes the table");
}

#[test]
fn what_is_not_loaded_is_safe_without_snowflake() {
    let company = company();
    change_store(&company, |store| {
        store.add_table("hr", Table::new("people"));
        store.schema_mut("hr").enabled = false;
    });
    company
        .run("check store public.orders.card public.schema_migrations.version hr.people.pay hr.pay")
        .exits(0);
    let sql = "ALTER TABLE orders DROP IF EXISTS old; ALTER TABLE scratch SHRED; DROP TABLE other_db.public.orders;
               DROP TABLE \"Orders\"; CREATE TABLE fresh (id int); SET search_path = hr; DROP TABLE orders";
    migrate(&company, "store", sql).exits(0);
    assert_eq!(company.snowflake.call_count(), 0);
}

#[test]
fn a_column_that_has_not_landed_is_safe() {
    let company = company();
    change_store(&company, |store| {
        store
            .table_mut("public", "orders")
            .columns
            .push(Column::new("tip"))
    });
    company
        .run("check store public.orders.tip")
        .exits(0)
        .prints("ORDERS.TIP yet");
}

#[test]
#[rustfmt::skip]
fn an_accepted_finding_passes_and_is_still_shown() {
    let company = company();
    let both = "ALTER TABLE orders DROP amount;\nALTER TABLE orders DROP status;";
    let commented = format!("-- lineage-accept: the mart moves on\n{both}");
    let (one, all) = (
        "accepted public.orders.amount, used public.orders.status",
        "accepted public.orders.amount, accepted public.orders.status",
    );
    assert_findings(&company, "store", &[
        (&commented, one),
        ("-- lineage-accept: it only counts\nSELECT tidy()", "accepted"),
    ]);
    for (name, expected) in [("public.orders.amount", one), ("orders.amount", one), ("public.orders", all), ("orders", all)] {
        assert_findings(&company, &format!("store --accept {name}"), &[(both, expected)]);
    }
    for name in ["public", "amount", "other.orders", "public.orders.amount"] {
        migrate(&company, &format!("store --accept {name}"), "DROP TABLE orders").exits(1);
    }
    migrate(&company, "store", &commented).prints("Accepted, though used: the mart moves on").prints("CUSTOMER_REVENUE");
    assert_ne!(migrate(&company, "store", "-- lineage-accept:\nDROP TABLE orders").code, Some(0));
}

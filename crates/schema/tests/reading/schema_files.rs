//! Pairs of files that each describe a whole schema. Each case replaces some text of one file.

use fivetran_lineage_schema::Dialect::{self, MySql, Postgres};
use fivetran_lineage_schema::compare_schemas;

use crate::{compare, file};

const PG_DUMP: &str = include_str!("schemas/pg_dump.sql");
const MYSQLDUMP: &str = include_str!("schemas/mysqldump.sql");
const RAILS: &str = include_str!("schemas/schema.rb");
const PRISMA: &str = include_str!("schemas/schema.prisma");

#[track_caller]
fn assert_edits(dialect: Dialect, before: &str, cases: &[(&str, &str, &str)]) {
    assert_eq!(compare(dialect, before, &before.replace('\n', "\r\n")), "");
    let failure = |(old, new, expected): &(&str, &str, &str)| {
        assert!(before.contains(old), "{old}");
        let found = compare(dialect, before, &before.replace(old, new));
        (found != *expected)
            .then(|| format!("{old} to {new}\n     found: {found}\n  expected: {expected}"))
    };
    let failures: Vec<String> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn pg_dump() {
    assert_edits(
        Postgres,
        PG_DUMP,
        &[
            ("amount integer", "amount bigint", ""),
            (
                "amount integer",
                "amount text",
                "retyped public.orders.amount to text",
            ),
            (
                "card text",
                "pan text",
                "dropped public.orders.card, copied public.orders.card to public.orders.pan, added public.orders.pan",
            ),
            (
                "public.coupons",
                "public.vouchers",
                "dropped public.coupons, copied public.coupons to public.vouchers",
            ),
            (
                "KEY (id)",
                "KEY (id, amount)",
                "key public.orders (id amount)",
            ),
            ("'paid'", "'paid', 'sent'", ""),
            ("'paid'", "'settled'", "unclear public.orders.status"),
            (
                "ALTER PUBLICATION feed ADD TABLE ONLY public.orders;",
                "",
                "public.orders leaves the publication feed",
            ),
            (
                "GRANT SELECT ON TABLE public.orders TO loader;",
                "",
                "public.orders can no longer be read by loader",
            ),
            ("IDENTITY FULL", "IDENTITY DEFAULT", ""),
            ("SELECT id", "SELECT amount", "replaced public.recent"),
            ("SET lock_timeout = 0;", "\\i more.sql", "unclear"),
        ],
    );
}

#[test]
fn mysqldump() {
    assert_edits(
        MySql,
        MYSQLDUMP,
        &[
            ("shop_test", "shop_dev", ""),
            ("varchar(20)", "text", ""),
            (
                "  `key` varchar(20) DEFAULT NULL,\n",
                "",
                "dropped orders.key",
            ),
            ("`key`", "`Key`", "renamed orders.key to orders.Key"),
            ("tinyint(1)", "int", "retyped orders.gift to int"),
            ("'paid'", "'settled'", "unclear orders.status"),
            ("  PRIMARY KEY (`id`),\n", "", "key orders ()"),
        ],
    );
}

#[test]
fn rails() {
    assert_edits(
        Postgres,
        RAILS,
        &[
            ("t.integer \"amount\"", "t.bigint 'amount'", ""),
            (
                "t.integer \"amount\"",
                "t.string \"amount\"",
                "retyped orders.amount to varchar",
            ),
            (", array: true", "", "retyped orders.tags to varchar"),
            (
                "    t.text \"note\", default: \"# none\"\n",
                "",
                "dropped orders.note",
            ),
            (
                "\"orders\", force",
                "\"orders\", id: :uuid, force",
                "retyped orders.id to uuid",
            ),
            (
                "\"orders\", force",
                "\"orders\", :id => false, force",
                "dropped orders.id, key orders ()",
            ),
            (
                "%w[order_id line]",
                "[\"order_id\"]",
                "key billing.lines (order_id)",
            ),
            ("\"paid\"", "\"settled\"", "unclear orders.status"),
            ("SELECT id", "SELECT amount", "replaced recent"),
            (
                "t.integer \"line\"",
                "t.references \"line\"",
                "unclear billing.lines",
            ),
            (
                "enable_extension \"plpgsql\"",
                "drop_table \"orders\"",
                "unclear",
            ),
            ("own_helper 1", "own_helper 2", "unclear"),
        ],
    );
}

#[test]
fn prisma() {
    assert_edits(
        Postgres,
        PRISMA,
        &[
            ("total   Int      @map(\"amount\")", "amount BigInt", ""),
            (
                " @map(\"amount\")",
                "",
                "dropped orders.amount, copied orders.amount to orders.total, added orders.total",
            ),
            (
                "@@map(\"orders\")",
                "",
                "dropped orders, copied orders to Order",
            ),
            (
                "@db.Timestamptz(6)",
                "",
                "retyped orders.placed to datetime",
            ),
            ("  lines   Line[]\n", "", ""),
            ("  coupons Coupon[]\n", "", "dropped _CouponToOrder"),
            ("  owner   Elsewhere?\n", "", "dropped orders.owner?"),
            (
                "[orderId, number(sort: Desc)]",
                "[orderId]",
                "key billing.Line (order_id)",
            ),
            ("PAID @map(\"paid\")", "SETTLED @map(\"paid\")", ""),
            ("@map(\"paid\")", "", "unclear orders.status"),
            ("status  Status", "<<<<<<< HEAD", "unclear orders"),
        ],
    );
}

#[test]
fn what_is_no_schema_is_unclear_on_either_side() {
    let cut_short = &PRISMA[..PRISMA.find("@@map").unwrap()];
    for other in [
        "",
        "-- Nothing.",
        "class Tidy < ActiveRecord::Migration[7.2]\nend",
        cut_short,
    ] {
        assert!(
            compare(Postgres, PRISMA, other).contains("unclear"),
            "{other}"
        );
        assert!(
            compare(Postgres, other, PRISMA).contains("unclear"),
            "{other}"
        );
    }
}

#[test]
fn a_dropped_column_is_placed_at_its_table_and_an_undecodable_name_is_an_error() {
    let after = RAILS.replace("t.text \"note\"", "# caf\u{fffd}");
    assert_eq!(
        compare_schemas(Postgres, file(RAILS), file(&after))
            .unwrap()
            .changes[0]
            .line,
        7
    );
    let after = RAILS.replace("note", "caf\u{fffd}");
    assert_eq!(
        compare_schemas(Postgres, file(RAILS), file(&after))
            .unwrap_err()
            .line,
        9
    );
}

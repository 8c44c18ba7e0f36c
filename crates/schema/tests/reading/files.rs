//! Which files, and which halves of them, run.

use fivetran_lineage_schema::Dialect::{MySql, Postgres};
use fivetran_lineage_schema::{ChangeKind, SourceFile, migration_order, read_migrations};

use crate::assert_changes;

#[test]
fn a_folders_files_are_ordered_as_their_tools_do() {
    let cases = [
        (
            "10_a.up.sql 2_a.up.sql 2_a.down.sql README.md .keep atlas.sum",
            "2_a.up.sql 10_a.up.sql",
        ),
        (
            "R__v.sql a/V1_10__a.sql U1.2__a.sql V1.2__a.sql V1__9.sql",
            "V1__9.sql V1.2__a.sql a/V1_10__a.sql R__v.sql",
        ),
        (
            "2024-02-01_b/up.sql 2024-02-01_b/down.sql 20240101090000_a/up.sql",
            "20240101090000_a/up.sql 2024-02-01_b/up.sql",
        ),
        (
            "deploy/a.sql revert/a.sql down/more/a.sql meta/_journal.json",
            "deploy/a.sql down/more/a.sql",
        ),
        (
            "1_a_up.sql 1_a_down.sql 2_scale_down.sql 3.undo.a.sql",
            "1_a_up.sql 2_scale_down.sql",
        ),
        ("__init__.py 0002_a.py 0001_a.go", "0001_a.go 0002_a.py"),
    ];
    for (paths, expected) in cases {
        assert_eq!(
            migration_order(paths.split(' ').map(String::from).collect()).join(" "),
            expected
        );
    }
}

#[test]
fn the_down_half_is_not_run() {
    assert_changes(
        Postgres,
        &[
            (
                "-- +goose Up\nDROP TABLE a\n-- +goose Down\nDROP TABLE b; it's",
                "dropped a",
            ),
            (
                "-- migrate:up transaction:false\nDROP TABLE a;\n-- migrate:down\nDROP TABLE b;",
                "dropped a",
            ),
            (
                "-- +migrate Down\nDROP TABLE b;\n-- +migrate Up notransaction\nDROP TABLE a;",
                "dropped a",
            ),
            (
                "-- migrate:up\n-- migrate:down\nDROP TABLE b;\n-- migrate:up again\nDROP TABLE a;",
                "dropped a",
            ),
            ("-- +goose Down\nDROP TABLE a;", "dropped a"),
            (
                "-- Up Migration\n-- Down migration is not possible\nDROP TABLE a;",
                "dropped a",
            ),
            ("-- +goose Up\n-- +goose Down\nDROP TABLE b;", "unclear"),
        ],
    );
}

#[test]
fn the_comments_of_drizzle_and_liquibase_are_comments_in_mysql_too() {
    let sql = "--changeset a:1\nDROP TABLE a;--> statement-breakpoint\nDROP TABLE b;\n--rollback DROP TABLE c;";
    assert_changes(MySql, &[(sql, "dropped a, dropped b")]);
}

#[test]
fn another_language_gets_a_message_that_says_what_to_give() {
    let cases = [
        ("1_tidy.rb", "", "schema.rb"),
        (
            "-",
            "class Tidy < ActiveRecord::Migration[7.2]\nend",
            "schema.rb",
        ),
        ("0002_tidy.py", "", "sqlmigrate"),
        ("-", "from alembic import op", "alembic upgrade --sql"),
        ("changelog.xml", "<databaseChangeLog/>", "--before"),
    ];
    for (name, text, advice) in cases {
        let changes = read_migrations(Postgres, None, &[SourceFile { name, text }])
            .unwrap()
            .changes;
        assert!(
            matches!(&changes[..], [change] if matches!(change.kind, ChangeKind::Unclear(why) if why.contains(advice)))
        );
    }
}

//! What cannot be read must not pass, and what only looks like it must.

use fivetran_lineage_schema::Dialect::{MySql, Postgres, SqlServer};

use crate::assert_changes;

#[test]
fn what_may_alter_a_table_and_cannot_be_read_is_unclear() {
    let unclear = [
        "DO $$ BEGIN EXECUTE format('DROP TABLE %I', name); END $$",
        "DO LANGUAGE plpython3u $$ plpy.execute(q) $$",
        "DO $$ BEGIN EXECUTE 'ALTER TABLE t DROP c'; END $$",
        "DO $$ BEGIN EXECUTE format('CREATE INDEX i ON t (a); %s', more); END $$",
        "DO $$ BEGIN EXECUTE 'ALTER TABLE t ADD a int' || more; END $$",
        "",
        "-- Nothing yet.\n;",
        "BEGIN;\n-- THIS OPERATION CANNOT BE WRITTEN AS SQL\nCOMMIT;",
        "--\n-- PostgreSQL database dump\n--\nSET lock_timeout = 0;",
        "SELECT drop_old_columns()",
        "SELECT * FROM tools.purge(1)",
        "UPDATE t SET a = lower(tidy(a))",
        "CREATE TABLE t AS SELECT tidy()",
        "DO $$ DECLARE n int; BEGIN n := tidy(); END $$",
        "SELECT dblink_exec('DROP TABLE t')",
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots",
        "ALTER TYPE mood RENAME VALUE 'sad' TO 'low'",
        "UPDATE pg_enum SET enumlabel = 'low' WHERE enumlabel = 'sad'",
        "DROP FUNCTION IF EXISTS total(int) CASCADE",
        "ALTER DATABASE shop RENAME TO store",
        "CALL tidy()",
        "SELECT 'DROP TABLE ' || name FROM old \\gexec",
        "\\i other.sql",
        "DROP TABLE :name",
        "DROP TABLE ${schema}.t",
        "ALTER TABLE \"${schema}\".t DROP c",
        "SET search_path = :schema",
        "DROP TYPE mood CASCADE",
        "ALTER TABEL t DROP COLUMN c",
        "SELECT 'never closed; DROP TABLE t",
        "class Tidy < ActiveRecord::Migration\n  def change\n    remove_column :t, :c\n  end\nend",
        "D\0R\0O\0P\0 \0T\0A\0B\0L\0E\0 \0t\0",
    ];
    assert_changes(Postgres, &unclear.map(|sql| (sql, "unclear")));
    assert_changes(
        Postgres,
        &[
            ("ALTER TABLE t SHRED c, DROP d", "unclear t, dropped t.d"),
            ("ALTER TABLE t DROP COLUMN", "unclear t"),
            (
                "ALTER TABLE t ADD a int DROP COLUMN c",
                "unclear t, added t.a",
            ),
        ],
    );
}

#[test]
fn built_in_functions_and_other_names_with_brackets_block_nothing() {
    let harmless = [
        "SELECT pg_catalog.setval(pg_get_serial_sequence('t', 'id'), coalesce(max(id), 1)) FROM t",
        "INSERT INTO s.t (a, b) SELECT x::numeric(9, 2), now() FROM unnest(ARRAY[1]) v(x) ON CONFLICT (a) DO NOTHING",
        "WITH one (a) AS (VALUES (1)), two (b, c) AS (SELECT 1, 2) DELETE FROM t WHERE a IN (SELECT a FROM one)",
        "UPDATE t SET a = jsonb_set(a, '{b}', to_jsonb(count(*) FILTER (WHERE b) OVER (PARTITION BY c)))",
        "CREATE INDEX ON t (own(a)); ALTER TABLE t ALTER a SET DEFAULT own(); CREATE VIEW v AS SELECT own()",
        "DO $$ BEGIN IF NOT EXISTS (SELECT 1) THEN CREATE INDEX i ON t (own(a)); END IF; END $$",
        "CREATE FUNCTION own(n int) RETURNS int LANGUAGE sql AS 'SELECT own(n - 1)'; SELECT own(1)",
        "DROP FUNCTION touch CASCADE; CREATE FUNCTION touch() RETURNS trigger AS 'BEGIN END' LANGUAGE plpgsql",
        "ALTER TYPE mood ADD VALUE 'calm'",
    ];
    assert_changes(Postgres, &harmless.map(|sql| (sql, "")));
    assert_changes(
        MySql,
        &[
            ("SELECT get_lock('a', 1); UPDATE t SET a = own(a)", ""),
            ("SELECT tidy()", "unclear"),
        ],
    );
}

#[test]
fn a_string_that_is_written_out_and_removes_nothing_is_read() {
    assert_changes(
        Postgres,
        &[
            (
                "DO $$ BEGIN EXECUTE format('CREATE TABLE %I (a int DEFAULT %L)', name, 1); END $$",
                "",
            ),
            ("DO $$ BEGIN EXECUTE 'DROP SEQUENCE s_' || id; END $$", ""),
            (
                "DO $$ BEGIN EXECUTE 'ALTER TABLE t ALTER a TYPE text'; END $$",
                "retyped t.a to text",
            ),
        ],
    );
    assert_changes(
        MySql,
        &[
            (
                "SET @q = (SELECT IF((SELECT 1) > 0, 'SELECT 1', 'ALTER TABLE t ADD a int')); PREPARE s FROM @q; EXECUTE s",
                "added t.a",
            ),
            ("SET @q = 'SELECT 1'; SELECT text INTO @q FROM jobs; PREPARE s FROM @q; EXECUTE s", "unclear"),
            ("SET @q = CONCAT('SELECT ', @more); PREPARE s FROM @q; EXECUTE s", "unclear"),
            (
                "CREATE PROCEDURE p() BEGIN IF a THEN SET @q = 'DROP TABLE t'; ELSE SET @q = 'SELECT 1'; END IF;
                 PREPARE s FROM @q; EXECUTE s; END; CALL p()",
                "unclear",
            ),
        ],
    );
    assert_changes(
        SqlServer,
        &[(
            "EXEC ('CREATE SCHEMA a'); EXEC sp_executesql N'ALTER TABLE t ADD a int'",
            "added t.a",
        )],
    );
}

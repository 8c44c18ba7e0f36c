//! Single statements of each dialect.

use fivetran_lineage_schema::Dialect::{MySql, Postgres, SqlServer};
use fivetran_lineage_schema::{ChangeKind, read_migrations};

use crate::{assert_changes, describe, file, read};

#[test]
fn postgres_drops_renames_and_retypes() {
    assert_changes(
        Postgres,
        &[
            (
                r#"ALTER TABLE IF EXISTS ONLY Orders ADD a numeric(9, 2), DROP Note, DROP COLUMN IF EXISTS "B" CASCADE"#,
                "added orders.a, dropped orders.note, dropped orders.B?",
            ),
            (
                "ALTER TABLE s.t RENAME key TO k; ALTER TABLE t RENAME TO u",
                "renamed s.t.key to s.t.k, renamed t to u",
            ),
            (
                "ALTER TABLE t DROP type CASCADE, DROP index",
                "dropped t.type, dropped t.index",
            ),
            (
                r#"ALTER TABLE t ALTER a TYPE text COLLATE "C", ALTER COLUMN b SET DATA TYPE int[] USING ARRAY[1, 2]"#,
                "retyped t.a to text, retyped t.b to int[]",
            ),
            (
                "ALTER TABLE t SET SCHEMA old; ALTER SCHEMA a RENAME TO b",
                "renamed a to b, renamed t to old.t",
            ),
            (
                "DROP TABLE IF EXISTS a, shop.s.b CASCADE; DROP SCHEMA s CASCADE",
                "dropped s, dropped a, dropped shop.s.b",
            ),
            ("-- Goodbye\nDROP MATERIALIZED VIEW v", "dropped v"),
        ],
    );
}

#[test]
fn postgres_statements_that_change_nothing() {
    let harmless = [
        "ALTER TABLE t ALTER a SET NOT NULL, ALTER b DROP DEFAULT, DROP CONSTRAINT t_a_fkey, OWNER TO me",
        "CREATE INDEX CONCURRENTLY i ON call (a); VACUUM (FULL) t; DROP INDEX i; DROP TYPE mood",
        "INSERT INTO t VALUES ('; DROP TABLE t;') ON CONFLICT DO NOTHING; /* DROP TABLE t; */ -- DROP TABLE t;",
        "CREATE FUNCTION f() RETURNS trigger AS $x$ BEGIN DROP TABLE t; EXECUTE q; END $x$ LANGUAGE plpgsql;
         CREATE TRIGGER g AFTER INSERT ON t EXECUTE FUNCTION f(); GRANT EXECUTE ON FUNCTION f() TO me",
        "ALTER EXTENSION e DROP TABLE t",
        "COPY t FROM stdin;\nit's\t\\N\nDROP TABLE t;\n\\.\n",
    ];
    assert_changes(Postgres, &harmless.map(|sql| (sql, "")));
}

#[test]
fn postgres_blocks_calls_and_psql() {
    assert_changes(
        Postgres,
        &[
            (
                "DO $$ BEGIN IF true THEN ALTER TABLE t DROP c; END IF; END $$",
                "dropped t.c",
            ),
            (
                "CREATE FUNCTION f(a text DEFAULT 'x') RETURNS void LANGUAGE sql AS 'DROP TABLE t'; SELECT s.f()",
                "dropped t",
            ),
            (
                "\\set ON_ERROR_STOP on\n\\echo it's time\nDO $$ BEGIN DROP TABLE t; END $$ \\g\nDROP TABLE u",
                "dropped t, dropped u",
            ),
            (
                "SET search_path TO a; DROP TABLE t; RESET search_path; DROP TABLE u",
                "dropped a.t, dropped u",
            ),
            (
                "BEGIN; SET LOCAL search_path = 'a'; DROP TABLE t; COMMIT; DROP TABLE u",
                "dropped a.t, dropped u",
            ),
            (
                "SELECT pg_catalog.set_config('search_path', 'a', false); DROP TABLE t",
                "dropped a.t",
            ),
        ],
    );
}

#[test]
fn mysql() {
    assert_changes(
        MySql,
        &[
            (
                "ALTER TABLE `s`.`T` DROP KEY k, DROP FOREIGN KEY f, RENAME INDEX a TO b, ENGINE=InnoDB, DROP `c`",
                "dropped s.T.c",
            ),
            (
                "ALTER TABLE t MODIFY a int unsigned, CHANGE b b2 enum('x', 'y'), CHANGE COLUMN c c text",
                "retyped t.a to int unsigned, renamed t.b to t.b2, retyped t.c to text",
            ),
            (
                "USE s; RENAME TABLE a TO b, z.c TO d; ALTER TABLE e RENAME f",
                "renamed s.a to s.b, renamed z.c to s.d, renamed s.e to s.f",
            ),
            (
                "# DROP TABLE a\nDROP TEMPORARY TABLE b; /*!50001 DROP TABLE c */; DROP DATABASE s",
                "dropped s, dropped c",
            ),
            (
                "ALTER TABLE t DROP PARTITION p1, p2; SELECT 'it\\'s' FROM t USE INDEX (i)",
                "",
            ),
            (
                "SET @q = 'DROP TABLE t'; PREPARE s FROM @q; EXECUTE s",
                "unclear",
            ),
            (
                "DELIMITER $$\nCREATE DEFINER=`a`@`%` PROCEDURE p() BEGIN\nIF 1 THEN DROP TABLE a; END IF; DROP TABLE b;\nEND$$\n\
          DELIMITER ;\nDROP TABLE c;",
                "dropped c",
            ),
            (
                "CREATE PROCEDURE p() BEGIN SELECT CASE WHEN 1 THEN 2 END; ALTER TABLE t DROP c; END; CALL p(); DROP PROCEDURE p",
                "dropped t.c",
            ),
            (
                "CREATE PROCEDURE p() BEGIN SELECT begin FROM t; END; DROP TABLE c",
                "dropped c",
            ),
            ("source other.sql", "unclear"),
        ],
    );
}

#[test]
fn sql_server() {
    assert_changes(
        SqlServer,
        &[
            (
                "IF COL_LENGTH('t', 'a') IS NOT NULL\nBEGIN\nALTER TABLE [dbo].[T] DROP CONSTRAINT DF_a, COLUMN [a], b\nDROP TABLE u\nEND\nGO",
                "dropped dbo.T.a, dropped dbo.T.b, dropped u",
            ),
            (
                "ALTER TABLE t DROP FK_a\nALTER TABLE t WITH CHECK ADD CONSTRAINT c CHECK (a > 0)\ngo 2\nGRANT EXECUTE ON p TO me",
                "",
            ),
            (
                "ALTER TABLE t ALTER COLUMN a nvarchar(max) NULL ALTER TABLE t ALTER COLUMN b ADD SPARSE",
                "retyped t.a to nvarchar(max)",
            ),
            (
                "EXEC sys.sp_rename N'dbo.[Order Lines].a', 'b', 'COLUMN'; EXEC sp_rename 't.i', 'j', 'INDEX'",
                "renamed dbo.Order Lines.a to dbo.Order Lines.b",
            ),
            (
                "EXECUTE @r = sp_rename @objtype = 'column', @objname = 't.a', @newname = b",
                "renamed t.a to t.b",
            ),
            (
                "sp_rename 'a.b', 'c'",
                "renamed a.b to a.c, renamed a.b? to a.c",
            ),
            (
                "ALTER SCHEMA old TRANSFER OBJECT::dbo.t; USE shop; DROP TABLE other..u, v",
                "renamed dbo.t to old.t, dropped other.u, dropped shop.v",
            ),
            (
                "CREATE OR ALTER PROCEDURE p AS BEGIN SELECT 1; DROP TABLE a; END\nGO\nDROP TABLE b\nGO\nEXEC dbo.p",
                "dropped b, dropped a",
            ),
            (
                "CREATE OR ALTER VIEW v AS SELECT go FROM t\nGO\nEXEC sp_refreshview 'v'",
                "replaced v",
            ),
            (":setvar a b\nEXEC ('DROP TABLE ' + @t)", "unclear"),
            ("EXEC sp_executesql @q", "unclear"),
            ("EXEC sp_rename @old, 'b'", "unclear"),
            ("DROP TABLE [$(Schema)].t", "unclear"),
            ("SELECT 1\n:r other.sql", "unclear"),
        ],
    );
}

#[test]
fn changes_have_their_lines_and_statements_are_counted() {
    let sql = "ALTER TABLE t\n  DROP a,\n  DROP b;\nDO $$\nBEGIN\n  DROP TABLE u;\n  EXECUTE q;\nEND $$;\nSELECT 1;";
    let migration = read(Postgres, sql);
    let lines: Vec<u64> = migration.changes.iter().map(|change| change.line).collect();
    assert_eq!(lines, [2, 3, 6, 7]);
    assert_eq!((migration.statements, migration.unclear_statements), (3, 1));
}

#[test]
fn deep_blocks_and_routines_that_call_each_other_stay_small() {
    let nested = (0..200).fold("SELECT 1".to_owned(), |body, n| {
        format!("DO $q{n}$ {body} $q{n}$")
    });
    assert_eq!(describe(&read(Postgres, &nested).changes), "unclear");
    let routines: String = (0..60)
        .map(|n| format!("CREATE PROC p{} AS EXEC p{n}\nEXEC p{n}\nGO\n", n + 1))
        .collect();
    let sql = format!("CREATE PROC p0 AS DROP TABLE t\nGO\n{routines}EXEC p60");
    assert_eq!(describe(&read(SqlServer, &sql).changes), "dropped t");
}

#[test]
fn postgres_cuts_a_long_name_short() {
    let name = "a".repeat(63);
    assert_changes(
        Postgres,
        &[(&format!("DROP TABLE {name}bcd"), &format!("dropped {name}"))],
    );
}

#[test]
fn a_retype_counts_if_the_kind_of_type_in_snowflake_changes() {
    let cases = [
        (Postgres, "bigint", "NUMBER(38,0)", Some(false)),
        (Postgres, "numeric(12, 2)", "FIXED", Some(false)),
        (Postgres, "text USING a::text", "NUMBER(38,0)", Some(true)),
        (
            Postgres,
            "character varying(99) COLLATE \"C\"",
            "VARCHAR(20)",
            Some(false),
        ),
        (Postgres, "uuid", "TEXT", Some(false)),
        (Postgres, "double precision", "NUMBER(38,0)", Some(true)),
        (Postgres, "pg_catalog.jsonb", "VARIANT", Some(false)),
        (Postgres, "text[]", "TEXT", Some(true)),
        (Postgres, "integer ARRAY", "NUMBER", Some(true)),
        (
            Postgres,
            "timestamp(3) without time zone",
            "TIMESTAMP_NTZ(9)",
            Some(false),
        ),
        (
            Postgres,
            "timestamp(3) with time zone",
            "TIMESTAMP_NTZ(9)",
            Some(true),
        ),
        (Postgres, "mood", "TEXT", Some(false)),
        (Postgres, "cents", "TEXT", Some(true)),
        (Postgres, "defined_elsewhere", "TEXT", None),
        (Postgres, "text", "GEOGRAPHY", None),
        (MySql, "tinyint(1) NOT NULL", "BOOLEAN", Some(false)),
        (MySql, "tinyint(4)", "BOOLEAN", Some(true)),
        (MySql, "enum('int', 'b') DEFAULT 'b'", "TEXT", Some(false)),
        (MySql, "varchar(9) CHARACTER SET binary", "TEXT", Some(true)),
        (MySql, "timestamp NULL", "TIMESTAMP_TZ", Some(false)),
        (SqlServer, "[bit] NOT NULL", "BOOLEAN", Some(false)),
        (SqlServer, "timestamp", "TIMESTAMP_NTZ", Some(true)),
    ];
    for (dialect, new, old, expected) in cases {
        let sql = match dialect {
            Postgres => format!(
                "CREATE TYPE mood AS ENUM ('a'); CREATE DOMAIN cents AS int NOT NULL; ALTER TABLE t ALTER a TYPE {new}"
            ),
            MySql => format!("ALTER TABLE t MODIFY a {new}"),
            SqlServer => format!("ALTER TABLE t ALTER COLUMN a {new}"),
        };
        let ChangeKind::Retyped { to } = &read(dialect, &sql).changes[0].kind else {
            panic!("{sql}")
        };
        assert_eq!(to.changes_kind(old), expected, "{old} to {new}");
    }
}

#[test]
fn a_comment_accepts_the_next_statement_only() {
    assert_changes(
        Postgres,
        &[
            (
                "-- lineage-accept: moved\n-- More words.\nDROP TABLE a, b;\nDROP TABLE c",
                "dropped a [moved], dropped b [moved], dropped c",
            ),
            (
                "ALTER TABLE t\n/* lineage-accept: moved */ DROP a,\nDROP b",
                "dropped t.a [moved], dropped t.b",
            ),
            (
                "DO $$ BEGIN\n-- lineage-accept: moved\nDROP TABLE a;\nDROP TABLE b; END $$",
                "dropped a [moved], dropped b",
            ),
            (
                "-- lineage-accept: read by eye\nSELECT tidy();\nCALL more()",
                "unclear [read by eye], unclear",
            ),
            (
                "-- lineage-accept: moved\nALTER TABLE t RENAME a TO b;\nALTER TABLE t DROP b",
                "dropped t.a",
            ),
            ("-- lineage-accept:\nDROP TABLE a", "unclear, dropped a"),
            (
                "DROP TABLE a; -- lineage-accept: moved\nDROP TABLE b",
                "unclear, dropped a, dropped b",
            ),
            (
                "SELECT '\n-- lineage-accept: moved\n';\nDROP TABLE a",
                "dropped a",
            ),
            ("-- lineage-accept: on purpose", "unclear [on purpose]"),
        ],
    );
    assert_changes(
        SqlServer,
        &[(
            "-- lineage-accept: moved\nDROP TABLE a\nDROP TABLE b",
            "dropped a [moved], dropped b",
        )],
    );
}

#[test]
fn an_undecodable_byte_matters_only_in_a_name() {
    for dialect in [Postgres, MySql, SqlServer] {
        assert_changes(
            dialect,
            &[(
                "-- caf\u{fffd}\nUPDATE t SET a = 'caf\u{fffd}'; DROP TABLE t",
                "dropped t",
            )],
        );
        let error = read_migrations(dialect, None, &[file("SELECT 1;\nDROP TABLE caf\u{fffd}")])
            .unwrap_err();
        assert!(error.to_string().starts_with("up.sql, line 2: "), "{error}");
    }
    let block = file("DO $$ BEGIN\n\nDROP TABLE \"caf\u{fffd}\"; END $$");
    assert_eq!(
        read_migrations(Postgres, None, &[block]).unwrap_err().line,
        3
    );
}

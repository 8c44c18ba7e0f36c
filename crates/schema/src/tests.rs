use super::Dialect::{MySql, Postgres, SqlServer};
use super::*;

/// Lists the changes, without the added columns. An optional column ends with `?`.
fn changes(dialect: Dialect, sql: &str) -> String {
    let describe = |change: &Change| {
        let verb = match change.kind {
            ChangeKind::Added => return None,
            ChangeKind::Unclear(_) => "unclear".into(),
            kind => format!("{kind:?}").to_lowercase(),
        };
        Some(match &change.subject {
            Some(subject) => format!(
                "{verb} {subject}{}",
                if subject.is_optional { "?" } else { "" }
            ),
            None => verb,
        })
    };
    let mut described: Vec<String> = Scanner::new(dialect)
        .read(sql)
        .changes
        .iter()
        .filter_map(describe)
        .collect();
    described.dedup();
    described.join(", ")
}

#[track_caller]
fn assert_changes(dialect: Dialect, cases: &[(&str, &str)]) {
    for (sql, expected) in cases {
        for line_end in ["\n", "\r\n", "\r"] {
            assert_eq!(
                changes(dialect, &sql.replace('\n', line_end)),
                *expected,
                "{sql}"
            );
        }
    }
}

#[test]
fn postgres_drops_renames_and_retypes() {
    assert_changes(
        Postgres,
        &[
            (
                r#"ALTER TABLE IF EXISTS ONLY Orders ADD a numeric(9, 2), DROP Note, DROP COLUMN IF EXISTS "B" CASCADE"#,
                "dropped orders.note, dropped orders.B?",
            ),
            (
                "ALTER TABLE s.t RENAME key TO k; ALTER TABLE t RENAME TO u",
                "renamed s.t.key, renamed t",
            ),
            (
                "ALTER TABLE t DROP type CASCADE, DROP index",
                "dropped t.type, dropped t.index",
            ),
            (
                r#"ALTER TABLE t ALTER a TYPE text COLLATE "C", ALTER COLUMN b SET DATA TYPE int[] USING ARRAY[1, 2]"#,
                "retyped t.a, retyped t.b",
            ),
            (
                "ALTER TABLE t SET SCHEMA old; ALTER SCHEMA a RENAME TO b",
                "renamed t, renamed a",
            ),
            (
                "DROP TABLE IF EXISTS a, shop.s.b CASCADE; DROP SCHEMA s CASCADE",
                "dropped a, dropped shop.s.b, dropped s",
            ),
            ("-- Goodbye\nDROP MATERIALIZED VIEW v", "dropped v"),
        ],
    );
}

#[test]
fn postgres_statements_that_change_nothing() {
    let harmless = [
        "ALTER TABLE t ALTER a SET NOT NULL, ALTER b DROP DEFAULT, DROP CONSTRAINT c, OWNER TO me",
        "CREATE INDEX CONCURRENTLY i ON call (a); VACUUM (FULL) t; TRUNCATE t; DROP INDEX i; DROP TYPE mood",
        "INSERT INTO t VALUES ('; DROP TABLE t;') ON CONFLICT DO NOTHING; /* DROP TABLE t; */ -- DROP TABLE t;",
        "CREATE FUNCTION f() RETURNS trigger AS $x$ BEGIN DROP TABLE t; EXECUTE q; END $x$ LANGUAGE plpgsql;
         CREATE TRIGGER g AFTER INSERT ON t EXECUTE FUNCTION f(); GRANT EXECUTE ON FUNCTION f() TO me",
        "ALTER PUBLICATION p DROP TABLE t",
        "COPY t FROM stdin;\nit's\t\\N\nDROP TABLE t;\n\\.\n",
        "",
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
fn what_may_alter_a_table_and_cannot_be_read_is_unclear() {
    let unclear = [
        "DO $$ BEGIN EXECUTE format('DROP TABLE %I', name); END $$",
        "DO LANGUAGE plpython3u $$ plpy.execute(q) $$",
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
            ("ALTER TABLE t SHRED c, DROP d", "dropped t.d, unclear t"),
            ("ALTER TABLE t DROP COLUMN", "unclear t"),
            ("ALTER TABLE t ADD a int DROP COLUMN c", "unclear t"),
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
                "retyped t.a, renamed t.b, retyped t.c",
            ),
            (
                "USE s; RENAME TABLE a TO b, z.c TO d; ALTER TABLE e RENAME f",
                "renamed s.a, renamed z.c, renamed s.e",
            ),
            (
                "# DROP TABLE a\nDROP TEMPORARY TABLE b; /*!50001 DROP TABLE c */; DROP DATABASE s",
                "dropped c, dropped s",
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
                "IF COL_LENGTH('t', 'a') IS NOT NULL\nBEGIN\nALTER TABLE [dbo].[T] DROP CONSTRAINT k, COLUMN [a], b\nDROP TABLE u\nEND\nGO",
                "dropped dbo.T.a, dropped dbo.T.b, dropped u",
            ),
            (
                "ALTER TABLE t DROP k\nALTER TABLE t WITH CHECK ADD CONSTRAINT c CHECK (a > 0)\ngo 2\nGRANT EXECUTE ON p TO me",
                "",
            ),
            (
                "ALTER TABLE t ALTER COLUMN a nvarchar(max) NULL ALTER TABLE t ALTER COLUMN b ADD SPARSE",
                "retyped t.a",
            ),
            (
                "EXEC sys.sp_rename N'dbo.[Order Lines].a', 'b', 'COLUMN'; EXEC sp_rename 't.i', 'j', 'INDEX'",
                "renamed dbo.Order Lines.a",
            ),
            (
                "EXECUTE @r = sp_rename @objtype = 'column', @objname = 't.a', @newname = b",
                "renamed t.a",
            ),
            ("sp_rename 'a.b', 'c'", "renamed a.b, renamed a.b?"),
            (
                "ALTER SCHEMA old TRANSFER OBJECT::dbo.t; USE shop; DROP TABLE other..u, v",
                "renamed dbo.t, dropped other.u, dropped shop.v",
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
    let migration = Scanner::new(Postgres).read(sql);
    let lines: Vec<u64> = migration.changes.iter().map(|change| change.line).collect();
    assert_eq!(lines, [2, 3, 6, 7]);
    assert_eq!((migration.statements, migration.unclear_statements), (3, 1));
}

#[test]
fn deep_blocks_and_routines_that_call_each_other_stay_small() {
    let nested = (0..200).fold("SELECT 1".to_owned(), |body, n| {
        format!("DO $q{n}$ {body} $q{n}$")
    });
    assert_eq!(changes(Postgres, &nested), "unclear");
    let routines: String = (0..60)
        .map(|n| format!("CREATE PROC p{} AS EXEC p{n}\nEXEC p{n}\nGO\n", n + 1))
        .collect();
    let sql = format!("CREATE PROC p0 AS DROP TABLE t\nGO\n{routines}EXEC p60");
    assert_eq!(changes(SqlServer, &sql), "dropped t");
}

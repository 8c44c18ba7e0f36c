//! Only the difference between the start and the end of all files counts.

use fivetran_lineage_schema::Dialect::{MySql, Postgres, SqlServer};
use fivetran_lineage_schema::{ChangeKind, SourceFile, read_migrations};

use crate::{assert_changes, describe, read};

const COPY: &str = "CREATE TABLE new (LIKE t INCLUDING ALL); INSERT INTO new SELECT * FROM t;";

#[test]
fn columns() {
    assert_changes(
        Postgres,
        &[
            ("ALTER TABLE t ADD a int; ALTER TABLE t DROP a", ""),
            (
                "ALTER TABLE t RENAME a TO b; ALTER TABLE public.t RENAME b TO a",
                "",
            ),
            (
                "ALTER TABLE t RENAME a TO b; ALTER TABLE t RENAME b TO c",
                "renamed t.a to t.c",
            ),
            (
                "ALTER TABLE t RENAME TO u; ALTER TABLE u RENAME a TO b",
                "renamed t to u, renamed t.a to t.b",
            ),
            (
                "ALTER TABLE t ALTER a TYPE text; ALTER TABLE t ALTER a TYPE int",
                "retyped t.a to int",
            ),
            (
                "ALTER TABLE t DROP a, ADD a int; UPDATE t SET a = 0",
                "dropped t.a",
            ),
            (
                "ALTER TABLE t ADD b int; UPDATE t SET b = a; ALTER TABLE t DROP a",
                "added t.b, dropped t.a, copied t.a to t.b",
            ),
            (
                "ALTER TABLE t ADD b text; UPDATE t SET b = a; ALTER TABLE t DROP a; ALTER TABLE t RENAME b TO a",
                "retyped t.a to text, key t.a ()",
            ),
            (
                "ALTER TABLE t RENAME a TO old; ALTER TABLE t ADD a text; UPDATE t SET a = old",
                "retyped t.a to text, key t.a (), copied t.a to t.old, added t.old",
            ),
            (
                "ALTER TABLE public.t ADD b int; ALTER TABLE t DROP a",
                "added public.t.b, dropped t.a",
            ),
        ],
    );
    assert_changes(
        MySql,
        &[
            (
                "ALTER TABLE t CHANGE a b int, CHANGE b a int",
                "renamed t.a to t.b",
            ),
            (
                "ALTER TABLE t CHANGE a b int, DROP b",
                "dropped t.b, renamed t.a to t.b",
            ),
            (
                "ALTER TABLE t RENAME TO u, DROP a",
                "renamed t to u, dropped t.a",
            ),
            (
                "ALTER TABLE t CHANGE userId userid int",
                "renamed t.userId to t.userid",
            ),
        ],
    );
}

#[test]
fn a_table_that_is_swapped_for_its_filled_copy_has_only_the_copys_changes() {
    let swap = "DROP TABLE t; ALTER TABLE new RENAME TO t";
    assert_changes(
        Postgres,
        &[
            (&format!("{COPY} {swap}"), ""),
            (
                &format!("{COPY} ALTER TABLE new DROP a, ADD b int; {swap}"),
                "added t.b, dropped t.a",
            ),
            (
                &format!("{COPY} ALTER TABLE t RENAME TO old; ALTER TABLE new RENAME TO t"),
                "copied t to old",
            ),
            (
                &format!("{COPY} DROP TABLE t"),
                "dropped t, copied t to new",
            ),
            (&format!("{COPY} TRUNCATE new; {swap}"), "dropped t"),
            (
                &format!("{COPY} ALTER TABLE new SET UNLOGGED; {swap}"),
                "t becomes unlogged",
            ),
            (
                &format!("CREATE TABLE new (LIKE t INCLUDING ALL); {swap}"),
                "dropped t",
            ),
            (
                &format!("CREATE TABLE new (a int); INSERT INTO new SELECT a FROM u; {swap}"),
                "dropped t",
            ),
            (
                &format!("CREATE TABLE new AS SELECT * FROM t; {swap}"),
                "key t ()",
            ),
            (
                &format!("CREATE TABLE new AS SELECT a FROM t; {swap}"),
                "replaced t",
            ),
            (swap, "replaced t, renamed new to t"),
        ],
    );
    let mysql = "CREATE TABLE new LIKE t; INSERT new SELECT * FROM t; RENAME TABLE t TO old, new TO t; DROP TABLE old";
    assert_changes(MySql, &[(mysql, "")]);
    let sql_server = "CREATE TABLE dbo.Tmp (a int)\nGO\nIF EXISTS (SELECT * FROM t) EXEC('INSERT INTO Tmp (a) SELECT a FROM t')\n\
        GO\nDROP TABLE t\nGO\nEXEC sp_rename N'dbo.Tmp', N't', 'OBJECT'";
    assert_changes(SqlServer, &[(sql_server, "redefined t")]);
}

#[test]
fn a_copy_with_its_columns_written_out_is_compared_with_those_that_are_loaded() {
    let sql = "ALTER TABLE t RENAME TO old; CREATE TABLE t (id int, pan text, CONSTRAINT k PRIMARY KEY (id));
        INSERT INTO t SELECT id, card FROM old; DROP TABLE old";
    let changes = read(Postgres, sql).changes;
    assert_eq!(
        describe(&changes[0].expand(&["id", "card"])),
        "retyped t.id to int, dropped t.card, copied t.card to t.pan, added t.pan, key t (id)"
    );
}

#[test]
fn a_plain_copy_gives_the_values_a_new_name_though_the_old_one_stays() {
    assert_changes(
        Postgres,
        &[
            (
                "ALTER TABLE t ADD b text;\nUPDATE t SET b = t.a",
                "added t.b, copied t.a? to t.b",
            ),
            (
                "ALTER TABLE t ADD b text GENERATED ALWAYS AS (a) STORED",
                "copied t.a? to t.b, added t.b",
            ),
            (
                "ALTER TABLE t ADD b bool; UPDATE t SET b = a IS NULL",
                "added t.b",
            ),
            ("CREATE TABLE new AS SELECT * FROM t", "copied t to new"),
            (COPY, "copied t to new"),
            (&format!("{COPY} DROP TABLE new"), ""),
            (
                "CREATE TEMP TABLE new AS SELECT * FROM t; CREATE TABLE ids AS SELECT id FROM t",
                "",
            ),
        ],
    );
}

#[test]
fn a_statement_that_may_not_run_undoes_nothing() {
    assert_changes(
        Postgres,
        &[
            (
                "DO $$ BEGIN IF a THEN ALTER TABLE t RENAME TO u; ELSE ALTER TABLE u RENAME TO t; END IF; END $$",
                "renamed t to u",
            ),
            (
                "ALTER TABLE t RENAME a TO b; BEGIN; ALTER TABLE t RENAME b TO a; ROLLBACK",
                "renamed t.a to t.b",
            ),
            (
                "DO $$ BEGIN IF a THEN ALTER TABLE t ALTER a TYPE text; ELSE ALTER TABLE t ALTER a TYPE int; END IF; END $$",
                "retyped t.a to text, retyped t.a to int",
            ),
        ],
    );
}

#[test]
fn what_the_files_make_is_still_reported_in_case_it_is_loaded() {
    let kinds = |sql| {
        let changes = read(Postgres, sql).changes;
        assert!(
            changes
                .iter()
                .all(|change| change.subject.as_ref().unwrap().is_new),
            "{sql}"
        );
        Vec::from_iter(changes.into_iter().map(|change| change.kind))
    };
    assert_eq!(
        kinds("CREATE TABLE t (a int PRIMARY KEY)"),
        [ChangeKind::Created]
    );
    assert_eq!(
        kinds("CREATE TABLE IF NOT EXISTS t (a int); ALTER TABLE t DROP a"),
        [ChangeKind::Dropped]
    );
    assert_eq!(
        kinds("ALTER TABLE t ADD IF NOT EXISTS a int; ALTER TABLE t DROP a"),
        [ChangeKind::Dropped]
    );
}

#[test]
fn a_change_is_placed_in_the_file_that_completes_it() {
    let files = [
        SourceFile {
            name: "1.sql",
            text: "ALTER TABLE app.t RENAME a TO b; ALTER TABLE t RENAME c TO d",
        },
        SourceFile {
            name: "2.sql",
            text: "ALTER TABLE t RENAME b TO a;\nALTER TABLE t DROP d",
        },
    ];
    let changes = read_migrations(Postgres, Some("app"), &files)
        .unwrap()
        .changes;
    assert_eq!(
        (
            describe(&changes).as_str(),
            changes[0].file.as_str(),
            changes[0].line
        ),
        ("dropped t.c", "2.sql", 2)
    );
}

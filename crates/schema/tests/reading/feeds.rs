//! Keys, and what lets rows reach Fivetran.

use fivetran_lineage_schema::Dialect::{MySql, Postgres, SqlServer};
use fivetran_lineage_schema::Key;

use crate::assert_changes;

#[test]
fn keys() {
    assert_changes(
        Postgres,
        &[
            (
                "ALTER TABLE t ADD PRIMARY KEY (a, b), DROP CONSTRAINT anything",
                "key t (a b)",
            ),
            ("ALTER TABLE t DROP CONSTRAINT api_key_pkey1", "key t ()"),
            ("ALTER TABLE t DROP CONSTRAINT \"PK_3df\"", "key t ()"),
            ("ALTER TABLE t DROP CONSTRAINT x_key", "key t unknown"),
            ("ALTER TABLE t DROP CONSTRAINT primary_key", "key t ()"),
            ("ALTER TABLE a_b DROP CONSTRAINT a_b_key", "key a_b unknown"),
            (
                "ALTER TABLE t DROP CONSTRAINT constraint_3df",
                "key t unknown",
            ),
            (
                "ALTER TABLE t DROP CONSTRAINT positive; ALTER TABLE t ADD CONSTRAINT positive CHECK (a > 0)",
                "",
            ),
            (
                "ALTER TABLE t DROP CONSTRAINT t_pk_id_fkey, DROP CONSTRAINT t_a_1f_fk_u_id, DROP CONSTRAINT t_a_key",
                "",
            ),
            (
                "ALTER TABLE t ADD id serial PRIMARY KEY",
                "added t.id, key t (id)",
            ),
            (
                "CREATE UNIQUE INDEX i ON t USING btree (a, b); ALTER TABLE t ADD PRIMARY KEY USING INDEX i",
                "key t (a b)",
            ),
            (
                "ALTER TABLE t ADD CONSTRAINT k PRIMARY KEY USING INDEX i",
                "key t unknown",
            ),
        ],
    );
    assert_changes(
        MySql,
        &[
            (
                "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY USING BTREE (a(9), b DESC)",
                "key t (a b)",
            ),
            (
                "ALTER TABLE t DROP INDEX `PRIMARY`; DROP INDEX `PRIMARY` ON u",
                "key t (), key u ()",
            ),
            (
                "ALTER TABLE t MODIFY a int PRIMARY KEY, DROP CONSTRAINT anything",
                "retyped t.a to int, key t (a)",
            ),
        ],
    );
    assert_changes(
        SqlServer,
        &[(
            "ALTER TABLE t DROP PK_t\nALTER TABLE t WITH CHECK ADD CONSTRAINT k PRIMARY KEY CLUSTERED ([a] ASC)",
            "key t (a)",
        )],
    );
    let key = Key::Columns(vec!["a".into(), "B".into()]);
    assert_eq!(
        [key.differs_from(&["b", "a"]), key.differs_from(&["a"])],
        [Some(false), Some(true)]
    );
}

#[test]
fn publications_and_slots() {
    assert_changes(
        Postgres,
        &[
            (
                "ALTER PUBLICATION p DROP TABLE a, ONLY s.b",
                "a leaves the publication p, s.b leaves the publication p",
            ),
            (
                "ALTER PUBLICATION p DROP TABLE a; ALTER PUBLICATION p ADD TABLE a",
                "",
            ),
            (
                "ALTER PUBLICATION p DROP TABLE a; ALTER PUBLICATION p ADD TABLE a (id)",
                "a leaves the publication p",
            ),
            (
                "ALTER PUBLICATION p DROP TABLE a; ALTER PUBLICATION q ADD TABLE a",
                "a leaves the publication p",
            ),
            (
                "ALTER PUBLICATION p SET TABLE a, b WHERE (c), TABLES IN SCHEMA s",
                "all leaves the publication p but a but s",
            ),
            (
                "ALTER PUBLICATION p SET (publish = 'insert')",
                "all leaves the publication p",
            ),
            (
                "ALTER PUBLICATION p RENAME TO q",
                "all leaves the publication p",
            ),
            (
                "DROP PUBLICATION IF EXISTS p; CREATE PUBLICATION p FOR ALL TABLES",
                "",
            ),
            (
                "DROP PUBLICATION p; CREATE PUBLICATION p FOR TABLE a",
                "all leaves the publication p but a",
            ),
            (
                "ALTER PUBLICATION p OWNER TO me; ALTER PUBLICATION p SET (publish_via_partition_root = true)",
                "",
            ),
            (
                "SELECT pg_drop_replication_slot('s')",
                "all loses the replication slot s",
            ),
        ],
    );
}

#[test]
fn grants() {
    assert_changes(
        Postgres,
        &[
            (
                "REVOKE SELECT (a), INSERT ON TABLE t FROM f CASCADE",
                "t can no longer be read by f",
            ),
            (
                "REVOKE USAGE ON SCHEMA s FROM f; GRANT SELECT ON ALL TABLES IN SCHEMA s TO g",
                "s can no longer be read by f",
            ),
            (
                "REVOKE USAGE ON SCHEMA s FROM f; GRANT SELECT ON ALL TABLES IN SCHEMA s TO f",
                "s can no longer be read by f",
            ),
            (
                "REVOKE ALL ON ALL TABLES IN SCHEMA s FROM f; GRANT SELECT ON s.t TO f",
                "s can no longer be read by f but s.t",
            ),
            (
                "REVOKE ALL ON t FROM f; GRANT SELECT ON ALL TABLES IN SCHEMA public TO f",
                "",
            ),
            (
                "REVOKE ALL ON t FROM f; GRANT SELECT (a) ON t TO f; GRANT ALL ON SCHEMA public TO f",
                "t can no longer be read by f",
            ),
            (
                "REVOKE INSERT ON t FROM f; REVOKE ALL ON FUNCTION g() FROM f; REVOKE GRANT OPTION FOR SELECT ON t FROM f",
                "",
            ),
            ("REVOKE readers FROM f", "all can no longer be read by f"),
            (
                "ALTER ROLE f NOREPLICATION; ALTER ROLE g SET work_mem = 1",
                "all can no longer be read by f",
            ),
            ("DROP USER IF EXISTS f", "all can no longer be read by f"),
        ],
    );
    assert_changes(
        MySql,
        &[
            (
                "REVOKE SELECT ON shop.* FROM 'f'@'%'",
                "shop can no longer be read by f",
            ),
            (
                "REVOKE REPLICATION SLAVE ON *.* FROM f@localhost",
                "all can no longer be read by f",
            ),
            (
                "REVOKE REPLICATION SLAVE ON *.* FROM f; GRANT SELECT ON *.* TO f",
                "all can no longer be read by f",
            ),
        ],
    );
    assert_changes(
        SqlServer,
        &[(
            "DENY SELECT ON OBJECT::dbo.t TO f\nGRANT SELECT ON u TO g",
            "dbo.t can no longer be read by f",
        )],
    );
}

#[test]
fn what_a_table_needs_to_be_replicated() {
    assert_changes(
        Postgres,
        &[
            (
                "TRUNCATE ONLY a, b RESTART IDENTITY",
                "a is truncated, b is truncated",
            ),
            ("TRUNCATE a CASCADE", "unclear, a is truncated"),
            (
                "ALTER TABLE t SET UNLOGGED, REPLICA IDENTITY NOTHING",
                "t becomes unlogged, t loses its replica identity",
            ),
            (
                "ALTER TABLE t SET UNLOGGED; ALTER TABLE t SET LOGGED, REPLICA IDENTITY FULL",
                "",
            ),
            (
                "ALTER TABLE t RENAME TO u; TRUNCATE u; ALTER TABLE u RENAME TO t",
                "t is truncated",
            ),
        ],
    );
    assert_changes(
        MySql,
        &[
            ("SELECT CASE WHEN a THEN TRUNCATE(a, 2) END FROM t", ""),
            ("ALTER TABLE t TRUNCATE PARTITION ALL", "t is truncated"),
        ],
    );
    assert_changes(
        SqlServer,
        &[
            (
                "ALTER TABLE t DISABLE CHANGE_TRACKING",
                "t loses its change tracking",
            ),
            (
                "ALTER DATABASE shop SET CHANGE_TRACKING = OFF",
                "all loses its change tracking",
            ),
            (
                "EXEC sys.sp_cdc_disable_table @source_schema = N's', @source_name = N't'",
                "s.t loses its change tracking",
            ),
            ("TRUNCATE TABLE t SELECT a, b FROM u", "t is truncated"),
        ],
    );
}

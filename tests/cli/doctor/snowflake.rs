use serde_json::json;
use simulator::fivetran::{self, Connection};
use simulator::snowflake::sql::{Rows, SqlError};
use simulator::snowflake::{KeyPair, ROLE, Role};
use simulator::{Fault, Reply, sample};

use super::{doctor, doctor_with, healthy, with_stack};

#[test]
fn a_sign_in_that_is_refused_by_each_method_or_unanswered() {
    doctor(&healthy().with("SNOWFLAKE_TOKEN", "expired"))
        .fails("sign-in", &["SNOWFLAKE_TOKEN", "network policy"])
        .only(
            "skipped",
            &["privileges", "tables", "future-grants", "read-back"],
        );
    let key = KeyPair::shared().private_pem();
    doctor(
        &healthy()
            .with("SNOWFLAKE_USER", "lineage_publisher")
            .with("SNOWFLAKE_PRIVATE_KEY", &key),
    )
    .fails("sign-in", &["public key is set on that user"]);
    let scenario = healthy().with("SNOWFLAKE_AUTH", "workload-identity");
    scenario.aws.state().federation_disabled = true;
    doctor(&scenario).fails("sign-in", &["outbound identity federation"]);
    let scenario = healthy();
    scenario
        .snowflake
        .set_fault(|_| Some(Fault::Reply(Reply::html(404))));
    doctor(&scenario).fails("sign-in", &["SNOWFLAKE_ACCOUNT", "SNOWFLAKE_URL"]);
}

#[test]
fn an_account_of_another_name_than_the_namespace() {
    let scenario = healthy();
    scenario.snowflake.state().account = "RENAMED".into();
    doctor(&scenario).has(
        "sign-in",
        "failed",
        &["set SNOWFLAKE_ACCOUNT to ACME-RENAMED"],
    );
}

#[test]
fn a_stacks_workload_identity_is_skipped_and_not_failed() {
    let scenario = with_stack(&[("SNOWFLAKE_AUTH", "workload-identity")]);
    doctor_with(&scenario, "--stack lineage")
        .has("sign-in", "skipped", &["workload identity"])
        .only("failed", &[]);
    assert_eq!(
        scenario.snowflake.call_count() + scenario.aws.state().count("GetWebIdentityToken"),
        0
    );
    doctor_with(&scenario, "--stack lineage --snowflake-auth token")
        .only("skipped", &[])
        .only("failed", &[]);
}

#[test]
fn a_missing_privilege_fails_where_it_is_needed() {
    let scenario = healthy();
    scenario.snowflake.state().role_mut().ingest_lineage = false;
    doctor(&scenario).fails(
        "privileges",
        &["GRANT INGEST LINEAGE ON ACCOUNT", "LINEAGE_WRITER"],
    );
    let scenario = healthy();
    scenario.snowflake.state().role_mut().delete_lineage = false;
    doctor(&scenario).notes("privileges", &["DELETE LINEAGE"]);
    doctor(&scenario.with_ledger()).fails("privileges", &["GRANT DELETE LINEAGE"]);
}

#[test]
fn a_user_without_a_default_role() {
    let scenario = healthy();
    scenario.snowflake.state().default_role = "PUBLIC".into();
    scenario.snowflake.state().role_mut().ingest_lineage = false;
    doctor(&scenario).fails("privileges", &["DEFAULT_ROLE"]);
}

#[test]
fn inherited_privileges_count_and_unlisted_ones_are_not_called_missing() {
    let scenario = healthy();
    scenario
        .snowflake
        .state()
        .roles
        .insert("Base role".into(), Default::default());
    scenario.snowflake.state().sql.set_hook(|_, statement| {
        let inherits = Rows::new(&["privilege", "granted_on", "name"]).row(&[
            "USAGE",
            "ROLE",
            "\"Base role\"",
        ]);
        statement
            .text
            .ends_with("ROLE \"LINEAGE_WRITER\"")
            .then_some(Ok(inherits))
    });
    doctor(&scenario).has("privileges", "ok", &[]);
    scenario.snowflake.state().sql.set_hook(|_, statement| {
        statement
            .text
            .starts_with("SHOW GRANTS")
            .then(|| Err(SqlError::new("003001", "42501", "not allowed")))
    });
    doctor(&scenario).notes("privileges", &["cannot tell", "not allowed"]);
}

#[test]
fn tables_and_schemas_that_the_role_does_not_see_are_named() {
    let scenario = healthy();
    scenario.snowflake.state().sql.show_limit = 1;
    doctor(&scenario).has("tables", "ok", &["all 6 tables"]);
    scenario.snowflake.state().hide_table(sample::ORDERS);
    scenario.snowflake.state().drop_table("RAW.CRM.ACCOUNT");
    let both = r#"["RAW.CRM.ACCOUNT","RAW.STORE_PUBLIC.ORDERS"]"#;
    doctor(&scenario)
        .notes("tables", &["2 tables waiting", both])
        .has("tables", "ok", &["sees 4 tables"]);
    scenario.snowflake.state().hide_table(sample::USERS);
    let whole_schema = r#"["RAW.STORE_PUBLIC.ORDERS","RAW.STORE_PUBLIC.USERS"]"#;
    doctor(&scenario).fails("tables", &[whole_schema, "a grant is missing"]);

    let scenario = healthy();
    scenario
        .fivetran
        .state()
        .add(Connection::postgres("new_id", "new", "db", "db").tables("a\"\u{1b}[2J", ["t"]));
    doctor(&scenario).fails("tables", &["1 schema missing", "RAW.", "USAGE"]);
    assert!(
        !scenario
            .run("doctor")
            .exits(1)
            .prints("remedy:")
            .stdout
            .contains('\u{1b}')
    );
}

#[test]
fn one_unreadable_connection_leaves_the_others_checked() {
    let scenario = healthy();
    scenario
        .fivetran
        .state()
        .connection_mut(sample::SALESFORCE_ID)
        .schemas = None;
    doctor(&scenario).notes("tables", &["no schema config", "crm"]);
    let refused = Fault::Reply(fivetran::refusal(403, "Forbidden", "no"));
    let path = format!("{}/schemas", sample::MYSQL_ID);
    scenario
        .fivetran
        .set_fault(move |call| call.is("GET", &path).then(|| refused.clone()));
    doctor(&scenario)
        .fails("tables", &["depot", "403"])
        .has("tables", "ok", &["all 2 tables"]);
}

#[test]
fn missing_read_back_is_a_note_but_a_refused_identity_is_not() {
    let scenario = healthy().with("SNOWFLAKE_AUTH", "workload-identity");
    scenario.snowflake.state().variant.get_deployed = false;
    doctor(&scenario).notes("read-back", &["unavailable"]);
    scenario.snowflake.state().variant.wif_accepted = false;
    doctor(&scenario).fails("read-back", &["401"]);
}

#[test]
fn a_table_that_used_to_resolve_is_not_waiting() {
    let scenario = healthy().with_ledger();
    scenario.snowflake.state().drop_table("RAW.CRM.ACCOUNT");
    scenario.run("sync");
    scenario.snowflake.state().drop_table(sample::ORDERS);
    scenario.snowflake.clear_calls();
    doctor(&scenario)
        .fails("tables", &[r#"["RAW.STORE_PUBLIC.ORDERS"]"#])
        .has("tables", "note", &["waiting", r#"["RAW.CRM.ACCOUNT"]"#]);
}

#[test]
fn secondary_roles_are_noted_unless_they_add_nothing() {
    let scenario = healthy();
    scenario.snowflake.state().sql.secondary_roles = vec![ROLE.into(), "PUBLIC".into()];
    assert!(!doctor(&scenario).with_status("note").contains(&"sign-in"));
    scenario
        .snowflake
        .state()
        .sql
        .secondary_roles
        .push("ANALYST".into());
    doctor(&scenario).notes(
        "sign-in",
        &[r#"["ANALYST"]"#, "DEFAULT_SECONDARY_ROLES = ()"],
    );
}

#[test]
fn a_future_grant_is_needed_in_the_database_or_in_a_schema_that_overrides_it() {
    let crm = ["RAW", "CRM"].map(String::from);
    let scenario = healthy();
    let analyst = Role {
        future_grants_in_schemas: [crm.clone()].into(),
        ..Role::default()
    };
    scenario
        .snowflake
        .state()
        .roles
        .insert("ANALYST".into(), analyst);
    doctor(&scenario).fails("future-grants", &[r#"["RAW.CRM"]"#, "--schema"]);
    scenario
        .snowflake
        .state()
        .role_mut()
        .future_grants_in_schemas
        .insert(crm);
    doctor(&scenario)
        .has("future-grants", "ok", &[])
        .only("failed", &[]);
    scenario.snowflake.state().role_mut().future_grants = false;
    doctor(&scenario).fails("future-grants", &[r#"["RAW"]"#, "setup snowflake"]);
}

#[test]
fn future_grants_are_not_missed_where_the_role_inherits_them_or_owns_the_tables() {
    for (parent, future_grants) in [("ANALYST", true), ("FIVETRAN_LOADER", false)] {
        let scenario = healthy();
        let mut account = scenario.snowflake.state();
        account.role_mut().future_grants = false;
        account.roles.insert(
            parent.into(),
            Role {
                future_grants,
                ..Role::default()
            },
        );
        account.sql.set_hook(move |_, statement| {
            let inherits =
                Rows::new(&["privilege", "granted_on", "name"]).row(&["USAGE", "ROLE", parent]);
            statement
                .text
                .ends_with("ROLE \"LINEAGE_WRITER\"")
                .then_some(Ok(inherits))
        });
        drop(account);
        doctor(&scenario)
            .has("future-grants", "ok", &[])
            .only("failed", &[]);
    }
}

#[test]
fn future_grants_that_cannot_be_followed_are_a_note() {
    let to_database_role = Rows::new(&["grant_on", "grant_to", "grantee_name"]).row(&[
        "TABLE",
        "DATABASE_ROLE",
        "READERS",
    ]);
    let refusal = SqlError::new("003001", "42501", "not allowed");
    for (answer, words) in [
        (Ok(to_database_role), "database role"),
        (Err(refusal), "not allowed"),
    ] {
        let scenario = healthy();
        scenario
            .snowflake
            .state()
            .sql
            .set_hook(move |_, statement| {
                statement
                    .text
                    .starts_with("SHOW FUTURE")
                    .then(|| answer.clone())
            });
        doctor(&scenario).notes("future-grants", &[words]);
    }
}

#[test]
fn the_tables_of_a_connection_that_never_synced_are_waiting() {
    let scenario = healthy();
    let draft =
        Connection::postgres("draft_id", "draft", "db.acme.example", "db").tables("public", ["t"]);
    scenario.fivetran.state().add(draft.never_synced());
    doctor(&scenario).notes("tables", &["1 table waiting", "RAW.DRAFT_PUBLIC.T"]);
}

#[test]
fn a_source_in_this_account_must_be_seen_too() {
    let scenario = healthy();
    let config = json!({"host": "acme-prod.snowflakecomputing.com", "database": "finance"});
    let connection = Connection::new("own_id", "snowflake_db", "own")
        .config(config)
        .tables("BOOKS", ["LEDGER", "TOTALS"]);
    sample::load(&mut scenario.snowflake.state(), "RAW", &connection);
    scenario.fivetran.state().add(connection);
    scenario
        .snowflake
        .state()
        .create_table("FINANCE.BOOKS.LEDGER", &["id"]);
    doctor(&scenario).fails("tables", &[r#"["FINANCE.BOOKS.TOTALS"]"#]);
    scenario
        .snowflake
        .state()
        .create_view("FINANCE.BOOKS.TOTALS", &["id"]);
    doctor(&scenario).has("tables", "ok", &["all 10 tables"]);
}

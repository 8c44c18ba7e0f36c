use serde_json::json;
use simulator::aws::{DeployedFunction, Stack};
use simulator::fivetran::{Connection, GROUP, Group};
use simulator::snowflake::KeyPair;
use simulator::snowflake::sql::{Token, tokenize};

use crate::scenario::Scenario;

const HERE: &str = "acme-prod.snowflakecomputing.com";

fn sample() -> Scenario {
    Scenario::sample().without(&["SNOWFLAKE_TOKEN"])
}

fn load(scenario: &Scenario, group: &str, host: &str, database: &str) {
    let mut fivetran = scenario.fivetran.state();
    fivetran.add_group(Group::snowflake(group, host, database));
    fivetran
        .add(Connection::postgres(&format!("{database}_id"), "more", "db", "db").in_group(group));
}

pub fn statements(sql: &str) -> Vec<&str> {
    sql.lines()
        .filter(|line| !line.is_empty() && !line.starts_with("--"))
        .collect()
}

#[test]
fn it_prints_statements_that_can_run_twice_and_calls_no_snowflake() {
    let scenario = sample();
    let ran = scenario
        .run("setup snowflake --role r --snowflake-user u")
        .exits(0);
    let expected = r#"USE ROLE ACCOUNTADMIN;
CREATE ROLE IF NOT EXISTS "R";
GRANT INGEST LINEAGE ON ACCOUNT TO ROLE "R";
GRANT DELETE LINEAGE ON ACCOUNT TO ROLE "R";
GRANT VIEW LINEAGE ON ACCOUNT TO ROLE "R";
CREATE USER IF NOT EXISTS "U" TYPE = SERVICE;
GRANT ROLE "R" TO USER "U";
ALTER USER "U" SET DEFAULT_ROLE = "R";
ALTER USER "U" SET DEFAULT_SECONDARY_ROLES = ();
GRANT USAGE ON DATABASE "RAW" TO ROLE "R";
GRANT USAGE ON FUTURE SCHEMAS IN DATABASE "RAW" TO ROLE "R";
GRANT USAGE ON ALL SCHEMAS IN DATABASE "RAW" TO ROLE "R";
GRANT SELECT ON FUTURE TABLES IN DATABASE "RAW" TO ROLE "R";
GRANT SELECT ON ALL TABLES IN DATABASE "RAW" TO ROLE "R";"#;
    assert_eq!(statements(&ran.stdout).join("\n"), expected);
    ran.prints("network policy")
        .prints("ADD PROGRAMMATIC ACCESS TOKEN FIVETRAN_LINEAGE ROLE_RESTRICTION = 'R'");
    assert_eq!(scenario.snowflake.call_count(), 0);
}

#[test]
fn only_databases_that_are_loaded_in_this_account_are_granted() {
    let scenario = sample().with("LINEAGE_RULES", "exclude.groups = ['excluded']");
    load(
        &scenario,
        "by_locator",
        "xy12345.us-east-1.snowflakecomputing.com",
        "assumed",
    );
    load(&scenario, "second", HERE, "raw");
    load(
        &scenario,
        "foreign",
        "acme-test.snowflakecomputing.com",
        "foreign",
    );
    load(&scenario, "excluded", HERE, "excluded");
    scenario
        .fivetran
        .state()
        .add_group(Group::snowflake("idle", HERE, "idle"));
    let expected = json!([
        {"name": "RAW", "groups": [GROUP, "second"], "assumed": false},
        {"name": "ASSUMED", "groups": ["by_locator"], "assumed": true},
    ]);
    assert_eq!(
        scenario
            .run("setup snowflake --format json")
            .exits(0)
            .json()["databases"],
        expected
    );

    scenario
        .fivetran
        .state()
        .groups
        .get_mut("second")
        .unwrap()
        .service = None;
    scenario
        .run("setup snowflake")
        .exits(1)
        .prints("\"RAW\"")
        .complains("the group second gets no grants");
    let scenario = sample().with("SNOWFLAKE_ACCOUNT", "acme-other");
    scenario
        .run("setup snowflake")
        .exits(1)
        .complains("no connection loads into ACME-OTHER");
}

#[test]
fn a_schema_gets_future_grants_only_when_it_is_named() {
    let ran = sample()
        .run("setup snowflake --schema raw.\"Crm\"")
        .exits(0);
    let in_schemas: Vec<_> = statements(&ran.stdout)
        .into_iter()
        .filter(|statement| statement.contains("IN SCHEMA"))
        .collect();
    assert_eq!(
        in_schemas,
        [r#"GRANT SELECT ON FUTURE TABLES IN SCHEMA "RAW"."Crm" TO ROLE "FIVETRAN_LINEAGE";"#]
    );
    sample()
        .run("setup snowflake --schema crm")
        .exits(2)
        .complains("DATABASE.SCHEMA");
}

#[test]
fn names_stay_text_in_statements_and_comments() {
    let scenario = sample();
    load(&scenario, "g\nDROP ROLE r;", HERE, "a\"; DROP ROLE r; --");
    load(&scenario, "h", HERE, "b'\n\u{1b}; DROP ROLE r;");
    let ran = scenario
        .run_with(&["setup", "snowflake", "--role", "r'\"; DROP ROLE r;"], "")
        .exits(0);
    assert!(!ran.stdout.contains('\u{1b}'));
    let tokens: Vec<Token> = statements(&ran.stdout)
        .into_iter()
        .flat_map(|statement| tokenize(statement).unwrap())
        .collect();
    assert!(
        !tokens.contains(&Token::Word("DROP".into())),
        "{}",
        ran.stdout
    );
    assert!(tokens.contains(&Token::Quoted("A\"; DROP ROLE R; --".into())));
    ran.prints(r#"IDENTIFIER('"B''\u000a\u001b; DROP ROLE R;"')"#);
}

#[test]
fn a_key_pair_takes_a_public_key_and_refuses_a_private_one() {
    let scenario = sample().with("SNOWFLAKE_AUTH", "key-pair");
    let private = KeyPair::shared().private_pem();
    scenario.file("key.p8", &private);
    scenario.file(
        "junk.pub",
        "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n",
    );
    let mut openssl = std::process::Command::new("openssl");
    let public = openssl
        .args(["pkey", "-in", "key.p8", "-pubout"])
        .current_dir(&scenario.folder)
        .output()
        .unwrap();
    let public = String::from_utf8(public.stdout).unwrap();
    scenario.file(
        "key.pub",
        format!("\u{feff}{}", public.replace('\n', "\r\n")),
    );
    let body: String = public
        .lines()
        .filter(|line| !line.starts_with('-'))
        .collect();

    scenario
        .run("setup snowflake --public-key key.pub")
        .exits(0)
        .prints(&format!("RSA_PUBLIC_KEY = '{body}';"));
    scenario
        .run("setup snowflake --public-key key.pub --second-key")
        .exits(0)
        .prints("SET RSA_PUBLIC_KEY_2 =");
    scenario
        .run("setup snowflake")
        .exits(0)
        .prints("left as it is")
        .complains("--public-key");
    scenario
        .run("setup snowflake --public-key junk.pub")
        .exits(2)
        .complains("not an RSA public key");
    let refused = scenario
        .run("setup snowflake --public-key key.p8")
        .exits(2)
        .complains("private key");
    assert!(!format!("{refused:?}").contains(private.lines().nth(3).unwrap()));
}

#[test]
fn workload_identity_trusts_the_stacks_role() {
    let (scenario, arn) = (sample(), "arn:aws:iam::123456789012:role/worker");
    let settings = [
        ("SNOWFLAKE_ACCOUNT", "acme-prod"),
        ("SNOWFLAKE_AUTH", "workload-identity"),
    ];
    let environment = settings
        .map(|(name, value)| (name.into(), value.into()))
        .into();
    let stack = Stack::default()
        .output("PublisherFunction", "f")
        .output("PublisherRoleArn", arn);
    scenario.aws.state().stacks.insert("s".into(), stack);
    scenario.aws.state().functions.insert(
        "f".into(),
        DeployedFunction {
            environment,
            ..Default::default()
        },
    );
    scenario.run("--stack s setup snowflake --issuer https://issuer.example.com").exits(0).prints(&format!(
        "SET WORKLOAD_IDENTITY = (TYPE = AWS ARN = '{arn}' ISSUER = 'https://issuer.example.com');"
    ));
    scenario
        .run("--stack s setup snowflake")
        .exits(0)
        .complains("without --issuer");
    scenario
        .run("setup snowflake --issuer https://issuer.example.com")
        .exits(2)
        .complains("--role-arn");
}

#[test]
fn references_replaces_every_select_and_is_marked_as_unconfirmed() {
    let ran = sample()
        .run("setup snowflake --privilege references --schema raw.crm")
        .exits(0);
    let ran = ran
        .prints("unconfirmed until `live-check`")
        .complains("unconfirmed");
    let sql = statements(&ran.stdout).join("\n");
    assert_eq!(
        (
            sql.matches("GRANT REFERENCES ON").count(),
            sql.matches("SELECT").count()
        ),
        (3, 0)
    );
}

#[test]
fn a_reader_changes_no_lineage_reads_no_table_and_leaves_the_publisher_alone() {
    let scenario = sample().with("SNOWFLAKE_USER", "the_publisher");
    let ran = scenario
        .run("setup snowflake --reader --role r --database marts")
        .exits(0);
    let views = ran
        .stdout
        .split("\n\n")
        .find(|part| part.contains("CREATE OR REPLACE VIEW"));
    let without_views = ran.stdout.replace(views.unwrap(), "");
    let statements = statements(&without_views);
    let expected = r#"USE ROLE ACCOUNTADMIN;
CREATE ROLE IF NOT EXISTS "R";
GRANT RESOLVE ALL ON ACCOUNT TO ROLE "R";
GRANT VIEW LINEAGE ON ACCOUNT TO ROLE "R";
CREATE USER IF NOT EXISTS "R" TYPE = SERVICE;
GRANT ROLE "R" TO USER "R";
ALTER USER "R" SET DEFAULT_ROLE = "R";
ALTER USER "R" SET DEFAULT_SECONDARY_ROLES = ();
CREATE WAREHOUSE IF NOT EXISTS "R" WAREHOUSE_SIZE = XSMALL AUTO_SUSPEND = 60 AUTO_RESUME = TRUE INITIALLY_SUSPENDED = TRUE;
GRANT USAGE ON WAREHOUSE "R" TO ROLE "R";
ALTER USER "R" SET DEFAULT_WAREHOUSE = "R";
GRANT USAGE ON DATABASE "MARTS" TO ROLE "R";
GRANT USAGE ON FUTURE SCHEMAS IN DATABASE "MARTS" TO ROLE "R";
GRANT USAGE ON ALL SCHEMAS IN DATABASE "MARTS" TO ROLE "R";
GRANT REFERENCES ON FUTURE TABLES IN DATABASE "MARTS" TO ROLE "R";
GRANT REFERENCES ON ALL TABLES IN DATABASE "MARTS" TO ROLE "R";
GRANT REFERENCES ON FUTURE VIEWS IN DATABASE "MARTS" TO ROLE "R";
GRANT REFERENCES ON ALL VIEWS IN DATABASE "MARTS" TO ROLE "R";
GRANT SELECT ON FUTURE STREAMS IN DATABASE "MARTS" TO ROLE "R";
GRANT SELECT ON ALL STREAMS IN DATABASE "MARTS" TO ROLE "R";"#;
    let (own, loaded) = statements.split_at(expected.lines().count());
    assert_eq!(own.join("\n"), expected);
    assert_eq!(
        loaded.join("\n"),
        own[own.len() - 9..].join("\n").replace("MARTS", "RAW")
    );
    assert_eq!(ran.stderr, "");

    let ran = scenario
        .run("setup snowflake --reader --snowflake-warehouse bi")
        .exits(0);
    let ran = ran.prints(r#"GRANT USAGE ON WAREHOUSE "BI" TO ROLE "FIVETRAN_LINEAGE_READER""#);
    assert!(!ran.stdout.contains("CREATE WAREHOUSE"));
    scenario
        .run("setup snowflake --reader --role fivetran_lineage")
        .exits(2)
        .complains("another --role");
    scenario
        .run("setup snowflake --database marts")
        .exits(2)
        .complains("--reader");
}

#[test]
fn a_source_database_in_this_account_is_granted() {
    let scenario = sample();
    for (name, host) in [
        ("finance", HERE),
        ("partner", "other-prod.snowflakecomputing.com"),
    ] {
        let config = json!({"host": host, "database": name});
        scenario
            .fivetran
            .state()
            .add(Connection::new(&format!("{name}_id"), "snowflake_db", name).config(config));
    }
    let ran = scenario.run("setup snowflake").exits(0);
    let ran = ran
        .prints(r#"GRANT SELECT ON FUTURE TABLES IN DATABASE "FINANCE""#)
        .prints(r#"GRANT SELECT ON ALL VIEWS IN DATABASE "FINANCE""#);
    assert!(!ran.stdout.contains("PARTNER"));
}

#[test]
fn a_groups_rule_names_its_database_and_a_data_lake_has_iceberg_tables() {
    let rules = format!("groups.lake.database = 'linked'\ngroups.{GROUP}.database = 'landing'");
    let scenario = sample().with("LINEAGE_RULES", &rules);
    load(&scenario, "lake", "", "");
    scenario
        .fivetran
        .state()
        .groups
        .get_mut("lake")
        .unwrap()
        .service = Some("managed_data_lake".into());
    let ran = scenario
        .run("setup snowflake")
        .exits(0)
        .prints(r#"USAGE ON DATABASE "LANDING""#);
    let ran = ran.prints(r#"GRANT SELECT ON FUTURE ICEBERG TABLES IN DATABASE "LINKED""#);
    assert_eq!(
        (
            ran.stdout.matches("ICEBERG").count(),
            ran.stdout.contains("RAW")
        ),
        (2, false)
    );
}

#[test]
fn a_locator_is_judged_once_there_are_credentials() {
    let scenario = Scenario::sample();
    scenario.snowflake.state().locator = "XY12345".into();
    load(
        &scenario,
        "ours",
        "xy12345.us-east-1.snowflakecomputing.com",
        "ours",
    );
    load(
        &scenario,
        "development",
        "dv67890.us-east-1.snowflakecomputing.com",
        "dev",
    );
    let expected = json!([
        {"name": "OURS", "groups": ["ours"], "assumed": false},
        {"name": "RAW", "groups": [GROUP], "assumed": false},
    ]);
    assert_eq!(
        scenario
            .run("setup snowflake --format json")
            .exits(0)
            .json()["databases"],
        expected
    );
}

#[test]
fn a_reader_gets_narrow_views_and_the_paid_rows_but_no_querys_text() {
    let scenario = sample();
    let platform = Connection::new("log_id", "fivetran_log", "metadata");
    scenario.fivetran.state().add(platform);
    let ran = scenario.run("setup snowflake --reader --role r").exits(0);
    let ran =
        ran.prints(r#"GRANT SELECT ON VIEW FIVETRAN_LINEAGE.READER.ACCESS_HISTORY TO ROLE "R";"#);
    assert_eq!(
        statements(&ran.stdout).last().unwrap(),
        &r#"GRANT SELECT ON TABLE "RAW"."METADATA"."INCREMENTAL_MAR" TO ROLE "R";"#
    );
    for wide in ["QUERY_TEXT", "QUERY_TAG", "SELECT *", "_VIEWER", "IMPORTED"] {
        assert!(!ran.stdout.contains(wide), "{wide}");
    }
    let publisher = scenario.run("setup snowflake").exits(0).stdout;
    assert!(!publisher.contains("READER") && !publisher.contains("INCREMENTAL_MAR"));
}

#[test]
fn a_user_in_the_shell_or_an_env_file_keeps_its_key_and_its_role() {
    let in_shell = sample().with("SNOWFLAKE_USER", "DBT_PROD");
    let in_file = sample();
    in_file.file("dbt.env", "SNOWFLAKE_USER=DBT_PROD\n");
    for (scenario, flags) in [(&in_shell, ""), (&in_file, "--env-file dbt.env")] {
        let ran = scenario.run(&format!("setup snowflake {flags}")).exits(0);
        let ran = ran.complains("give --snowflake-user DBT_PROD");
        assert!(
            !ran.prints(r#"ALTER USER "FIVETRAN_LINEAGE""#)
                .stdout
                .contains("DBT_PROD")
        );
    }
}

#[test]
fn a_database_that_may_be_another_accounts_gets_only_comments() {
    let scenario = sample();
    load(
        &scenario,
        "g",
        "xy12345.us-east-1.snowflakecomputing.com",
        "finance",
    );
    let is_granted = |line: &str| {
        let ran = scenario
            .run(line)
            .exits(0)
            .prints(r#"ON DATABASE "FINANCE""#);
        statements(&ran.stdout)
            .iter()
            .any(|it| it.contains("FINANCE"))
    };
    assert!(!is_granted("setup snowflake"));
    assert!(!is_granted("setup snowflake --reader"));
    assert!(is_granted("setup snowflake --reader --database finance"));
}

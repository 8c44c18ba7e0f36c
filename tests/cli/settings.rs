use simulator::aws::{DeployedFunction, Stack};
use simulator::sample;

use crate::scenario::Scenario;

const RULES: &str = "[connections.store]\nnamespace = \"postgres://primary:5432\"\n";

fn deployed() -> Scenario {
    let scenario = Scenario::sample();
    let environment = [
        ("SNOWFLAKE_ACCOUNT", "acme-prod"),
        ("LINEAGE_RULES", "rules.toml"),
        ("SOURCE_DB_HOST", ""),
    ];
    let worker = DeployedFunction {
        handler: "worker".into(),
        environment: environment
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        files: [("rules.toml".into(), format!("\u{feff}{RULES}").into())].into(),
    };
    scenario
        .aws
        .state()
        .functions
        .insert("lineage-worker".into(), worker);
    scenario.aws.state().stacks.insert(
        "lineage".into(),
        Stack::default().output("PublisherFunction", "lineage-worker"),
    );
    scenario.without(&["SNOWFLAKE_ACCOUNT"])
}

#[test]
fn a_flag_beats_the_env_file_which_beats_the_environment() {
    let scenario = Scenario::sample()
        .with("CONNECTOR_ID", sample::POSTGRES_ID)
        .with("SNOWFLAKE_DATABASE", "from_shell");
    scenario.file(
        "settings.env",
        "SNOWFLAKE_DATABASE=from_file\nSNOWFLAKE_ROLE=x\nEDITOR=vi",
    );
    scenario.run("plan store").exits(0).prints("FROM_SHELL.");
    scenario
        .run("--env-file settings.env plan store")
        .exits(0)
        .prints("FROM_FILE.")
        .complains("SNOWFLAKE_ROLE");
    scenario
        .run("plan store --env-file settings.env --snowflake-database from_flag")
        .exits(0)
        .prints("FROM_FLAG.");
}

#[test]
fn another_tools_database_moves_no_edge() {
    let scenario = Scenario::sample().with("SNOWFLAKE_DATABASE", "DEV");
    scenario
        .run("plan store")
        .exits(0)
        .prints("RAW.STORE_PUBLIC")
        .complains("is ignored");
    scenario
        .run("plan store --snowflake-database dev")
        .exits(2)
        .complains("[groups.ID]");
}

#[test]
fn a_name_cannot_start_a_line_of_an_error() {
    let ran = Scenario::sample().run_with(&["plan", "--env-file", "a\n::error::x"], "");
    let said = ran.exits(2).complains(r"a\n::error::x").stderr;
    assert_eq!(said.lines().count(), 1);
}

#[test]
fn files_as_people_save_them_give_the_same_plan_or_the_cause() {
    let scenario = Scenario::sample();
    scenario.file("clean.toml", RULES);
    scenario.file(
        "clean.env",
        "COLUMN_LINEAGE=true\nLINEAGE_RULES=clean.toml\n",
    );
    scenario.file(
        "saved.toml",
        format!("\u{feff}{}", RULES.replace('\n', "  \r\n")),
    );
    scenario.file(
        "saved.env",
        "\u{feff}export COLUMN_LINEAGE = \"True\" \r\n\r\n  LINEAGE_RULES='saved.toml' # mine\r\n",
    );
    let clean = scenario
        .run("plan --env-file clean.env")
        .exits(0)
        .prints("postgres://primary:5432")
        .prints("(5 columns)");
    assert_eq!(
        scenario.run("plan --env-file saved.env").exits(0).stdout,
        clean.stdout
    );

    let utf_16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    scenario.file("wide.toml", utf_16(&format!("\u{feff}{RULES}")));
    scenario.file(
        "wide.env",
        utf_16("\u{feff}COLUMN_LINEAGE=true\r\nLINEAGE_RULES=wide.toml"),
    );
    scenario.file("accent.toml", [b"# caf\xe9\n", RULES.as_bytes()].concat());
    scenario.file(
        "accent.env",
        b"# caf\xe9\nCOLUMN_LINEAGE=true\nLINEAGE_RULES=accent.toml",
    );
    for file in ["wide.env", "accent.env"] {
        let ran = scenario.run(&format!("plan --env-file {file}"));
        assert_eq!(ran.exits(0).stdout, clean.stdout);
    }
    scenario.file("unmarked.env", utf_16("PRUNE=false"));
    scenario
        .run("plan --env-file unmarked.env")
        .exits(2)
        .complains("save it as UTF-8");
    scenario.file("name.toml", b"[exclude]\ntables = ['caf\xe9']");
    scenario
        .run("plan --lineage-rules name.toml")
        .exits(2)
        .complains("line 2")
        .complains("save the file as UTF-8");
    scenario
        .run("plan --env-file absent.env")
        .exits(2)
        .complains("absent.env");
    scenario.file("typo.toml", "[exclude]\ntabels = []");
    scenario
        .run("plan --lineage-rules typo.toml")
        .exits(2)
        .complains("line 2, column 1")
        .complains("tabels");
}

#[test]
fn a_stack_gives_the_workers_names_whatever_the_laptop_has() {
    let scenario = deployed().with("SNOWFLAKE_DATABASE", "leftover");
    scenario.file("rules.toml", "exclude.connections = ['*']");
    scenario
        .run("sync store --stack lineage")
        .exits(0)
        .complains("SNOWFLAKE_DATABASE is ignored");
    assert_eq!(
        scenario.graph()[0],
        "postgres://primary:5432 sampledb.public.orders -> RAW.STORE_PUBLIC.ORDERS"
    );
}

#[test]
fn a_departure_from_the_stack_can_be_previewed_but_not_written() {
    let scenario = deployed();
    scenario
        .run("--stack lineage plan store --column-lineage true")
        .exits(0)
        .prints("(5 columns)");
    scenario
        .run("--stack lineage sync --column-lineage true")
        .exits(2)
        .complains("--column-lineage differs");
    scenario
        .run("--stack lineage sync --concurrency 1")
        .exits(0);
    scenario
        .run("--stack elsewhere plan")
        .exits(1)
        .complains("cannot read the stack elsewhere");
}

#[test]
fn misuse_exits_with_2_and_secrets_are_not_arguments() {
    let scenario = Scenario::sample();
    scenario
        .run("plan --concurrency lots")
        .exits(2)
        .complains("CONCURRENCY is \"lots\"");
    scenario
        .run("plan --snowflake-token x")
        .exits(2)
        .complains("unexpected argument");
    scenario
        .without(&["SNOWFLAKE_ACCOUNT"])
        .run("plan")
        .exits(2)
        .complains("SNOWFLAKE_ACCOUNT is not set");
}

#[test]
fn completions_know_the_subcommands_and_flags() {
    Scenario::sample()
        .run("completions bash")
        .exits(0)
        .prints("--confirm-removals")
        .prints("--edge-budget");
}

#[test]
fn a_file_of_secrets_given_as_the_rules_is_not_repeated() {
    let scenario = Scenario::sample();
    scenario.file("secrets.env", "# mine\nSNOWFLAKE_TOKEN=hunter2\n");
    for rules in ["secrets.env", "['hunter2']"] {
        let ran = scenario.run(&format!("plan --lineage-rules {rules}"));
        let said = ran.exits(2).complains(": line ").stderr;
        assert!(!said.contains("hunter2"), "{said}");
    }
}

#[test]
fn a_file_over_the_size_limit_is_refused() {
    let scenario = Scenario::sample();
    scenario.file("full", "#".repeat(1 << 20));
    scenario.file("over", "#".repeat((1 << 20) + 1));
    for flag in ["--lineage-rules", "--env-file"] {
        scenario.run(&format!("plan store {flag} full")).exits(0);
        let ran = scenario.run(&format!("plan store {flag} over"));
        ran.exits(2).complains("over 1 MiB");
    }
}

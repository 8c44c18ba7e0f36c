//! The action's script, on a scratch repository that is checked out as GitHub does it, with no key in its environment.

use std::path::Path;
use std::process::{Command, Stdio};

use super::company;
use crate::scenario::{Ran, Scenario};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const HARMFUL: &str = "SELECT 1;\nALTER TABLE orders DROP amount;";
const HARMLESS: &str = "ALTER TABLE orders DROP note;";
const MIGRATIONS: (&str, &str) = ("INPUT_MIGRATIONS", "db/migrations\n");

struct Repository(Scenario);

impl Repository {
    /// The branch leaves `main` before a harmful migration is merged there, which is none of its business.
    fn with_pull_request(files: &[(&str, &str)]) -> Self {
        let repository = Self(company());
        let commit = |files: &[(&str, &str)]| {
            for (name, text) in files {
                repository.0.file(&format!("origin/{name}"), text);
            }
            repository.shell("cd origin && git add -A && git commit -qm change");
        };
        repository.shell("git init -qb main origin");
        repository
            .0
            .run("snapshot --output origin/lineage.json")
            .exits(0);
        let schema = "CREATE TABLE public.orders (id int PRIMARY KEY, amount int, note text);";
        commit(&[
            ("db/migrations/1.sql", HARMFUL),
            ("db/structure.sql", schema),
        ]);
        repository.shell("git -C origin switch -qc change");
        commit(files);
        repository.shell("git -C origin switch -q main");
        commit(&[("db/migrations/2.sql", "DROP TABLE users;")]);
        repository.shell("cd origin && git switch -qc merge && git merge -q --no-edit change");
        repository.shell("git clone -q --depth=1 --branch merge \"file://$PWD/origin\" checkout");
        repository
    }

    fn command(&self, program: &str) -> Command {
        let binary = Path::new(env!("CARGO_BIN_EXE_fivetran-lineage"));
        let path = format!(
            "{}:{}",
            binary.parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", path)
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
            .current_dir(&self.0.folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn shell(&self, line: &str) -> Ran {
        Ran::of(self.command("bash").args(["-c", line]).spawn().unwrap()).exits(0)
    }

    fn act(&self, inputs: &[(&str, &str)]) -> Ran {
        let mut script = self.command(&format!("{ROOT}/action/check.sh"));
        script
            .current_dir(self.0.folder.path().join("checkout"))
            .env("GITHUB_STEP_SUMMARY", self.0.file("summary.md", ""))
            .envs([
                ("INPUT_CONNECTION", "store"),
                ("INPUT_SNAPSHOT", "lineage.json"),
                ("INPUT_BASE", "main"),
            ]);
        Ran::of(script.envs(inputs.iter().copied()).spawn().unwrap())
    }
}

#[test]
fn a_harmful_migration_fails_the_job_on_its_line() {
    let repository = Repository::with_pull_request(&[
        ("db/migrations/3 $(new).up.sql", HARMFUL),
        (
            "db/migrations/3 $(new).down.sql",
            "ALTER TABLE orders ADD amount int;",
        ),
    ]);
    let ran = repository.act(&[MIGRATIONS]).exits(1);
    ran.prints("::error file=db/migrations/3 $(new).up.sql,line=2,")
        .prints("1 used, 0 unknown");
    repository
        .shell("cat summary.md")
        .prints("CUSTOMER_REVENUE.REVENUE");
    let accept = ("INPUT_ACCEPT", "users\n public.orders.amount\n");
    repository
        .act(&[MIGRATIONS, accept])
        .exits(0)
        .prints("1 accepted");
    repository
        .act(&[
            MIGRATIONS,
            ("INPUT_SCHEMA", "public"),
            ("INPUT_ONLY", "true"),
        ])
        .exits(1);
}

#[test]
fn only_the_branchs_own_migrations_count_however_it_is_checked_out() {
    let repository = Repository::with_pull_request(&[("db/migrations/3.sql", HARMLESS)]);
    repository
        .act(&[MIGRATIONS])
        .exits(0)
        .prints("0 unknown, 1 safe");
    repository
        .act(&[MIGRATIONS, ("INPUT_MAX_AGE", "1ms")])
        .exits(3);
    for options in ["--depth=1", ""] {
        repository.shell(&format!("rm -rf checkout && git clone -q {options} --branch change \"file://$PWD/origin\" checkout"));
        repository
            .act(&[MIGRATIONS])
            .exits(0)
            .prints("0 unknown, 1 safe");
    }
}

#[test]
fn a_branch_with_no_migration_passes_but_not_one_in_ruby() {
    let schema_file = ("INPUT_SCHEMA_FILE", "db/structure.sql");
    let ran = Repository::with_pull_request(&[("README.md", "")]).act(&[MIGRATIONS, schema_file]);
    ran.exits(0).prints("No migration").prints("unchanged");
    let others = [
        ("db/migrations/README.md", ""),
        ("db/migrations/1.down.sql", HARMFUL),
    ];
    Repository::with_pull_request(&others)
        .act(&[MIGRATIONS])
        .exits(0);
    Repository::with_pull_request(&[("db/migrations/3.rb", "")])
        .act(&[MIGRATIONS])
        .exits(3);
}

#[test]
fn a_schema_file_is_compared_with_the_bases() {
    let repository = Repository::with_pull_request(&[
        (
            "db/structure.sql",
            "CREATE TABLE public.orders (id int PRIMARY KEY, note text);",
        ),
        ("db/migrations/3.sql", HARMLESS),
    ]);
    let ran = repository.act(&[("INPUT_SCHEMA_FILE", "db/structure.sql"), MIGRATIONS]);
    ran.exits(1).prints("::error file=db/structure.sql,");
}

#[test]
fn a_wrong_input_fails_the_job_and_is_never_run() {
    let repository = Repository::with_pull_request(&[("db/migrations/3.sql", HARMLESS)]);
    repository.shell("cd checkout && ln -s db/migrations link && git add link");
    repository.act(&[]).exits(2);
    for wrong in [
        ("INPUT_MIGRATIONS", "db/migrations\ndb/migratoins"),
        ("INPUT_SCHEMA_FILE", "db/schema.rb"),
        ("INPUT_SCHEMA_FILE", "db/migrations/3.sql"),
        ("INPUT_SNAPSHOT", "$(echo lineage.json)"),
        ("INPUT_BASE", "--help"),
        ("INPUT_BASE", ""),
        ("INPUT_BASE", "merge"),
        ("INPUT_MIGRATIONS", "link"),
    ] {
        repository.act(&[MIGRATIONS, wrong]).exits(2);
    }
    repository
        .act(&[MIGRATIONS, ("INPUT_CONNECTION", "--help")])
        .exits(3);
}

#[test]
fn the_action_hands_its_script_each_input_through_the_environment_alone() {
    let read = |name| std::fs::read_to_string(format!("{ROOT}/{name}")).unwrap();
    let (action, script) = (read("action.yml"), read("action/check.sh"));
    assert!(
        !action
            .lines()
            .any(|line| line.contains("run:") && (line.contains("${{") || line.ends_with('|')))
    );
    let words = script.split(|it: char| !it.is_ascii_uppercase() && it != '_');
    for input in words.filter_map(|word| word.strip_prefix("INPUT_")) {
        let name = input.to_lowercase().replace('_', "-");
        assert!(
            action.contains(&format!("INPUT_{input}: ${{{{ inputs.{name} }}}}\n")),
            "{input}"
        );
    }
}

#[test]
fn the_manual_shows_the_workflows_that_are_linted() {
    let read = |name: &str| std::fs::read_to_string(format!("{ROOT}/{name}")).unwrap();
    for name in ["check", "snapshot"] {
        assert!(
            read("docs/gate.md").contains(&read(&format!("examples/workflows/{name}.yml"))),
            "{name}"
        );
    }
}

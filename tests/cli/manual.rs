//! The manual's examples of the command, run as written by a shell. `make test-deploy` runs those that deploy.

use std::fs::{read_dir, read_to_string};
use std::path::Path;
use std::process::Command;

use simulator::aws::{DeployedFunction, Stack};
use simulator::sample::ORDERS;
use simulator::snowflake::{KeyPair, Query, USER, WAREHOUSE};

use crate::scenario::Scenario;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn every_example_succeeds() {
    let examples = examples();
    assert!(examples.len() > 20, "{examples:#?}");
    for line in examples {
        let ran = company().run_in_shell(&line, "y\n");
        assert_eq!(ran.code, Some(0), "{line}\n{ran:#?}");
    }
}

fn examples() -> Vec<String> {
    let root = Path::new(ROOT);
    let readme = read_to_string(root.join("README.md")).unwrap();
    let mut pages = vec![
        readme
            .split_once("\n## Three ways in")
            .unwrap()
            .1
            .to_owned(),
    ];
    for entry in read_dir(root.join("docs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(read_to_string(path).unwrap());
        }
    }
    let is_example = |line: &&str| {
        let program = line.split(' ').find(|word| !word.contains('='));
        program == Some("fivetran-lineage")
    };
    let mut examples = Vec::new();
    for page in pages {
        for block in page.replace("\\\n", "").split("```").skip(1).step_by(2) {
            let lines = block.lines().map(|line| line.trim_start_matches("$ "));
            examples.extend(lines.filter(is_example).map(str::to_owned));
        }
    }
    examples
}

/// The sample company after its first sync, with the files and the stack that the examples name.
fn company() -> Scenario {
    let company = (Scenario::sample().with("SNOWFLAKE_WAREHOUSE", WAREHOUSE))
        .with("COLUMN_LINEAGE", "true")
        .with("ISSUER", "https://a1b2.tokens.sts.global.api.aws");
    company.snowflake.state().record(Query::load(ORDERS));
    (company.snowflake.state().sql.warehouses).insert("ETL".into());
    company.run("sync").exits(0);
    company.run("snapshot --output lineage.json").exits(0);
    for migration in ["up.sql", "db/migrations/1_up.sql"] {
        company.file(migration, "ALTER TABLE users DROP COLUMN created_at;");
    }
    company.file("rules.toml", "exclude.tables = ['shipments']");
    std::os::unix::fs::symlink(
        Path::new(ROOT).join("examples"),
        company.folder.path().join("examples"),
    )
    .unwrap();

    let key = KeyPair::shared();
    company.snowflake.state().public_keys.push(key.public_key());
    company.file("ci.p8", key.private_pem());
    company.file(
        "mine.env",
        format!(
            "SNOWFLAKE_USER={USER}\nSNOWFLAKE_PRIVATE_KEY='{}'",
            key.private_pem()
        ),
    );
    let mut openssl = Command::new("openssl");
    openssl.args(["pkey", "-in", "ci.p8", "-pubout", "-out", "ci.pub"]);
    assert!(
        openssl
            .current_dir(&company.folder)
            .status()
            .unwrap()
            .success()
    );

    let worker = DeployedFunction {
        handler: "worker".into(),
        environment: company.env.clone(),
        files: Default::default(),
    };
    let stack = Stack::default()
        .output("PublisherFunction", "worker")
        .output("PublisherRoleArn", "arn:aws:iam::123456789012:role/worker");
    let mut aws = company.aws.state();
    aws.functions.insert("worker".into(), worker);
    aws.stacks.insert("fivetran-lineage".into(), stack);
    drop(aws);
    company
}

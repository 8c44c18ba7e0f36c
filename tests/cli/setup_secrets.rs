use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use simulator::aws::{DeployedFunction, Stack};
use simulator::fivetran::{API_KEY, API_SECRET};
use simulator::moto::Moto;
use simulator::snowflake::{KeyPair, TOKEN};

use crate::scenario::{Ran, Scenario};

const GIVEN: [&str; 3] = ["FIVETRAN_API_KEY", "FIVETRAN_API_SECRET", "SNOWFLAKE_TOKEN"];

/// The environment has Fivetran's key and a token.
fn with_secret(value: Option<&str>) -> Scenario {
    let moto = Moto::shared();
    let scenario = Scenario::sample().with("AWS_ENDPOINT_URL_SECRETS_MANAGER", moto.url());
    scenario.file("key.p8", KeyPair::shared().private_pem());
    scenario.with("CREDENTIALS_SECRET_ID", &moto.create_secret(value))
}

fn by_token() -> Value {
    json!({"FIVETRAN_API_KEY": API_KEY, "FIVETRAN_API_SECRET": API_SECRET, "SNOWFLAKE_TOKEN": TOKEN})
}

fn setup(scenario: &Scenario, flags: &str) -> Ran {
    let (ran, key) = (
        scenario.run(&format!("setup secrets {flags}")),
        KeyPair::shared().private_pem(),
    );
    for secret in [
        API_KEY,
        API_SECRET,
        TOKEN,
        "open sesame",
        key.lines().nth(3).unwrap(),
    ] {
        assert!(!format!("{ran:?}").contains(secret), "{ran:?}");
    }
    ran
}

fn stored(scenario: &Scenario) -> Value {
    serde_json::from_str(&Moto::shared().secret(&scenario.env["CREDENTIALS_SECRET_ID"])).unwrap()
}

fn keys(scenario: &Scenario) -> Vec<String> {
    stored(scenario)
        .as_object()
        .unwrap()
        .keys()
        .filter(|key| key.starts_with("SNOW"))
        .cloned()
        .collect()
}

#[test]
fn it_fills_an_empty_secret_once() {
    let scenario = with_secret(None);
    let version = || {
        let request = json!({"SecretId": scenario.env["CREDENTIALS_SECRET_ID"]});
        Moto::shared().call("secretsmanager", "GetSecretValue", request)["VersionId"].clone()
    };
    setup(&scenario, "").exits(0).prints("Wrote the secret");
    let first = version();
    let again = setup(&scenario, "--format json").exits(0).json();
    assert_eq!(
        (&again["written"], &again["credentials"]["SNOWFLAKE_TOKEN"]),
        (&json!(false), &json!("unchanged"))
    );
    assert_eq!((stored(&scenario), version()), (by_token(), first));
}

#[test]
fn one_credential_is_replaced_alone_and_other_keys_stay() {
    let mut secret = json!({"fivetran_api_key": "k", "FIVETRAN_API_SECRET": "s", "FIVETRAN_WEBHOOK_SECRET": "w", "n": [1]});
    let mut before = secret.clone();
    before["snowflake_token"] = json!("old");
    let scenario = with_secret(Some(&before.to_string())).without(&GIVEN);
    scenario.file("new.env", format!("export SNOWFLAKE_TOKEN=' {TOKEN} '\r\n"));
    setup(&scenario, "--env-file new.env").exits(0);
    secret["SNOWFLAKE_TOKEN"] = json!(TOKEN);
    assert_eq!(stored(&scenario), secret);
}

#[test]
fn a_change_of_method_drops_the_other_ones_keys() {
    let scenario = with_secret(Some(&by_token().to_string()));
    setup(&scenario, "--private-key key.p8")
        .exits(0)
        .prints("by key-pair, as FIVETRAN_LINEAGE");
    assert_eq!(keys(&scenario), ["SNOWFLAKE_PRIVATE_KEY", "SNOWFLAKE_USER"]);
    setup(&scenario, "--snowflake-auth token").exits(0);
    assert_eq!(stored(&scenario), by_token());
    setup(&scenario, "--snowflake-auth workload-identity")
        .exits(0)
        .complains("SNOWFLAKE_TOKEN is not stored");
    assert!(keys(&scenario).is_empty());
}

#[test]
fn what_is_in_the_shell_for_other_tools_replaces_nothing_that_is_stored() {
    let scenario = with_secret(None).with("SNOWFLAKE_USER", "DBT_PROD");
    setup(&scenario, "--private-key key.p8").exits(0);
    let mut expected = stored(&scenario);
    assert_eq!(expected["SNOWFLAKE_USER"], "FIVETRAN_LINEAGE");
    let scenario = scenario.with("SNOWFLAKE_AUTH", "token");
    setup(&scenario, "").exits(0).complains("--snowflake-auth");
    assert_eq!(stored(&scenario), expected);

    let scenario = scenario.with("SNOWFLAKE_PRIVATE_KEY", "a person's own");
    scenario.file("new.env", "FIVETRAN_API_KEY=new");
    setup(&scenario, "--env-file new.env").exits(0);
    expected["FIVETRAN_API_KEY"] = json!("new");
    assert_eq!(stored(&scenario), expected);
}

#[test]
fn what_the_stack_still_signs_in_with_stays() {
    let scenario = with_secret(Some(&by_token().to_string()));
    let environment = [("SNOWFLAKE_AUTH".into(), "token".into())].into();
    scenario.aws.state().stacks.insert(
        "s".into(),
        Stack::default().output("PublisherFunction", "f"),
    );
    scenario.aws.state().functions.insert(
        "f".into(),
        DeployedFunction {
            environment,
            ..Default::default()
        },
    );
    setup(&scenario, "--stack s --private-key key.p8")
        .exits(2)
        .complains("add --snowflake-auth key-pair");
    setup(
        &scenario,
        "--stack s --private-key key.p8 --snowflake-auth key-pair",
    )
    .exits(0);
    assert_eq!(
        keys(&scenario),
        ["SNOWFLAKE_PRIVATE_KEY", "SNOWFLAKE_TOKEN", "SNOWFLAKE_USER"]
    );
}

#[test]
fn a_key_is_tried_before_it_is_stored() {
    let scenario = with_secret(Some(&by_token().to_string())).without(&GIVEN);
    let encrypt = [
        "pkcs8",
        "-topk8",
        "-v2",
        "aes-256-cbc",
        "-in",
        "key.p8",
        "-out",
        "locked.p8",
        "-passout",
    ];
    let mut openssl = Command::new("openssl");
    assert!(
        openssl
            .args(encrypt)
            .arg("pass:open sesame")
            .current_dir(&scenario.folder)
            .status()
            .unwrap()
            .success()
    );
    scenario.file("junk.p8", "not a key!");
    scenario.file("empty.p8", "\n");
    setup(&scenario, "--private-key junk.p8")
        .exits(2)
        .complains("nothing was stored");
    setup(&scenario, "--private-key empty.p8")
        .exits(2)
        .complains("empty");
    setup(&scenario, "--private-key absent.p8")
        .exits(2)
        .complains("cannot read that file");
    setup(&scenario, "--private-key locked.p8")
        .exits(2)
        .complains("is encrypted");
    let scenario = scenario.with("SNOWFLAKE_PRIVATE_KEY_PASSPHRASE", "wrong");
    setup(&scenario, "--private-key locked.p8")
        .exits(2)
        .complains("cannot be decrypted");
    assert_eq!(stored(&scenario), by_token());

    let scenario = scenario.with("SNOWFLAKE_PRIVATE_KEY_PASSPHRASE", "open sesame");
    setup(&scenario, "--private-key locked.p8 --snowflake-user mine").exits(0);
    assert_eq!(
        stored(&scenario)["SNOWFLAKE_PRIVATE_KEY_PASSPHRASE"],
        "open sesame"
    );
    let scenario = scenario.without(&["SNOWFLAKE_PRIVATE_KEY_PASSPHRASE"]);
    setup(&scenario, "--private-key key.p8")
        .exits(0)
        .prints("as mine");
    assert_eq!(keys(&scenario), ["SNOWFLAKE_PRIVATE_KEY", "SNOWFLAKE_USER"]);
}

#[test]
fn plain_text_in_the_secret_is_never_lost_unasked() {
    let scenario = with_secret(Some("precious"));
    let id = scenario.env["CREDENTIALS_SECRET_ID"].clone();
    setup(&scenario, "").exits(1).complains("--overwrite");
    setup(&scenario, &format!("--webhook-secret-id {id}")).exits(0);
    assert_eq!(stored(&scenario)["FIVETRAN_WEBHOOK_SECRET"], "precious");
    Moto::shared().put_secret(&id, "junk");
    setup(&scenario, "--overwrite").exits(0);
    assert_eq!(stored(&scenario), by_token());
}

#[test]
fn what_is_missing_or_wrong_is_named() {
    let scenario = with_secret(None).without(&["SNOWFLAKE_TOKEN"]);
    assert_eq!(
        setup(&scenario, "--format json").exits(1).json()["credentials"]["SNOWFLAKE_TOKEN"],
        "missing"
    );
    assert_eq!(stored(&scenario)["FIVETRAN_API_KEY"], API_KEY);
    setup(&scenario, "--ask SNOWFLAKE_TOKEN")
        .exits(2)
        .complains("needs a terminal");
    setup(&scenario, "--credentials-secret-id absent")
        .exits(1)
        .complains("CREDENTIALS_SECRET_ID exists");
    setup(&scenario.with("SNOWFLAKE_TOKEN", "two\nlines"), "")
        .exits(2)
        .complains("line break");
    setup(&with_secret(None).without(&GIVEN), "")
        .exits(2)
        .complains("no credential was given");
    setup(&Scenario::sample(), "")
        .exits(2)
        .complains("give --stack");
}

/// `script` lends the command a terminal. Its flags are util-linux's.
#[test]
#[cfg(target_os = "linux")]
fn a_terminal_is_asked_for_what_is_missing() {
    let scenario = with_secret(Some(r#"{"FIVETRAN_API_KEY": "old"}"#)).without(&GIVEN);
    let mut script = Command::new("script");
    script.args([
        "-qec",
        r#""$COMMAND" setup secrets --ask FIVETRAN_API_KEY"#,
        "/dev/null",
    ]);
    script
        .env_clear()
        .envs(&scenario.env)
        .env("HOME", scenario.folder.path());
    script.env("COMMAND", env!("CARGO_BIN_EXE_fivetran-lineage"));
    let mut child = script
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    write!(keyboard, "{API_KEY}\n{API_SECRET}\n{TOKEN}\n").unwrap();
    Ran::of(child).exits(0).prints("SNOWFLAKE_TOKEN (hidden");
    assert_eq!(stored(&scenario), by_token());
}

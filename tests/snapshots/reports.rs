//! Each command's `--format json` and exit code.

use std::fs;

use insta::assert_snapshot;
use serde_json::Value;
use simulator::Moto;
use simulator::sample::{self, ORDERS, POSTGRES_NAMESPACE};

use crate::company::Company;
use crate::redact::pretty;

const WEBHOOK_URL: &str = "https://hooks.acme.example/webhook";

fn synced() -> Company {
    let company = Company::new();
    company.run("sync store", 0);
    company
}

/// Since the last sync, `store` has gained the table `refunds` and lost `users`.
fn changed() -> Company {
    let company = synced();
    let mut store = sample::postgres().tables("public", ["refunds"]);
    store.schema_mut("public").tables.remove("users");
    sample::load(&mut company.snowflake.state(), "RAW", &store);
    company.fivetran.state().add(store);
    company
}

/// The working directory is an app with one route that can be resolved and one that cannot.
fn with_app() -> Company {
    let company = Company::new();
    let route = |sql: &str| {
        format!(
            "import {{ querySnowflake }} from '@/lib/snowflake';\nexport const GET = (request) => querySnowflake(`{sql}`);\n"
        )
    };
    for (name, content) in [
        ("package.json", r#"{"name": "shop"}"#.to_owned()),
        (
            "app/api/orders/route.ts",
            route(&format!("SELECT amount FROM {ORDERS}")),
        ),
        (
            "app/api/any/route.ts",
            route("SELECT * FROM ${request.url}"),
        ),
    ] {
        let path = company.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    company
}

#[test]
fn plan() {
    assert_snapshot!(pretty(&changed().json("plan store", 0)));
}

#[test]
fn sync() {
    assert_snapshot!(pretty(&changed().json("sync store", 0)));
}

#[test]
fn verify() {
    let company = synced();
    company.snowflake.state().recreate_table(ORDERS);
    assert_snapshot!(pretty(&company.json("verify store", 1)));
}

#[test]
fn status() {
    assert_snapshot!(pretty(&synced().json("status", 0)));
}

#[test]
fn remove() {
    assert_snapshot!(pretty(&synced().json("remove store --yes", 0)));
}

#[test]
fn impact() {
    let line = format!("impact --namespace {POSTGRES_NAMESPACE} sampledb.public.orders");
    assert_snapshot!(pretty(&synced().json(&line, 0)));
}

#[test]
fn streams_check() {
    let company = Company::new();
    company
        .snowflake
        .state()
        .create_stream("ANALYTICS.MARTS.FEED", ORDERS);
    company.snowflake.state().recreate_table(ORDERS);
    assert_snapshot!(pretty(&company.json("streams check", 1)));
}

#[test]
fn streams_sql() {
    assert_snapshot!(pretty(
        &Company::new().json("streams sql store public.users --into BI.COPIES.USERS", 0)
    ));
}

#[test]
fn app_plan() {
    assert_snapshot!(pretty(&with_app().json("app plan .", 0)));
}

#[test]
fn app_sync() {
    assert_snapshot!(pretty(&with_app().json("app sync .", 0)));
}

#[test]
fn doctor() {
    assert_snapshot!(pretty(
        &synced().json(&format!("doctor --url {WEBHOOK_URL}"), 1)
    ));
}

#[test]
fn setup_snowflake() {
    assert_snapshot!(pretty(&Company::new().json("setup snowflake", 0)));
}

#[test]
fn setup_secrets() {
    let moto = Moto::shared();
    let secret = moto.create_secret(None);
    let company = Company::new()
        .with("AWS_ENDPOINT_URL", moto.url())
        .with("CREDENTIALS_SECRET_ID", &secret);
    assert_snapshot!(pretty(&company.json("setup secrets", 0)).replace(&secret, "[id]"));
}

#[test]
fn setup_webhook() {
    assert_snapshot!(pretty(
        &Company::new().json(&format!("setup webhook --url {WEBHOOK_URL}"), 0)
    ));
}

/// The notes name scratch objects, so only the first finding is kept whole.
#[test]
fn live_check() {
    let company = Company::new();
    company.snowflake.state().role_mut().create_database = true;
    let report = company.json("live-check --wait 0s", 0);
    let findings = report.as_array().unwrap();
    let answer = |finding: &Value| format!("{}: {}\n", finding["key"], finding["answer"]);
    assert_snapshot!(format!(
        "{}\n{}",
        pretty(&findings[0]),
        findings.iter().map(answer).collect::<String>()
    ));
}

#[test]
fn check() {
    let company = Company::new();
    let migration = "ALTER TABLE orders DROP amount, DROP status;\nCALL tidy();";
    fs::write(company.folder.path().join("up.sql"), migration).unwrap();
    assert_snapshot!(pretty(&company.json("check store --migration up.sql", 1)));
}

#[test]
fn stale() {
    let company = Company::new();
    let store = sample::postgres().broken("The password has expired");
    company.fivetran.state().add(store);
    assert_snapshot!("stale", pretty(&company.json("stale", 1)));
    let freshness = company.json(&format!("stale {ORDERS}"), 1);
    assert_snapshot!("stale_name", pretty(&freshness));
}

#[test]
fn unused() {
    assert_snapshot!(pretty(&Company::new().json("unused store --all", 0)));
}

#[test]
fn inventory() {
    let company = Company::new();
    company
        .fivetran
        .state()
        .connection_mut(sample::POSTGRES_ID)
        .table_mut("public", "orders")
        .supports_columns = false;
    assert_snapshot!(pretty(&company.json("inventory store --column email", 1)));
}

#[test]
fn explain() {
    assert_snapshot!(pretty(&Company::new().json("explain public.orders", 1)));
}

//! Serves the sample company's Fivetran and a new Snowflake account, for `make test-deploy`.
//!
//! It prints their addresses and Fivetran's key as a line of JSON. Then it answers each line of its input, a
//! [`Request`], with a line, and ends when the input does.

use std::io::BufRead;

use serde::Deserialize;
use serde_json::{Value, json};
use simulator::fivetran::{DATABASE, payload};
use simulator::snowflake::sql::{Cursor, tokenize};
use simulator::snowflake::{self, Access, Node, PublicKey, Role};
use simulator::{Fault, Fivetran, Snowflake, Transport, sample};

/// The grants on a database, and on its present and future schemas and tables.
const DATA_GRANTS: usize = 5;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    /// Runs this SQL as the account's administrator.
    Administer(String),
    /// Gives the connection `store` these tables besides its own. The answer is the webhook that Fivetran would send.
    Sync(Vec<String>),
    /// Deletes the connection `crm`. The answer is the webhook that Fivetran would send.
    DeleteCrm,
    /// Makes Snowflake answer its next call with 429 and this `Retry-After`.
    RateLimit(u64),
    /// Puts an edge from this external node into this table.
    AddEdge {
        namespace: String,
        name: String,
        table: String,
    },
    /// Lists the external edges in Snowflake.
    Edges,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let fivetran = Fivetran::start_with(Transport::Plain, sample::fivetran());
    fivetran.state().allow_http_webhooks = true;
    let snowflake = Snowflake::start_with(Transport::Plain, new_account());
    let mut settings = Value::from_iter(fivetran.env());
    settings["SNOWFLAKE_URL"] = snowflake.url().into();
    println!("{settings}");

    for line in std::io::stdin().lock().lines() {
        let answer = match serde_json::from_str(&line?)? {
            Request::Administer(sql) => {
                administer(&mut snowflake.state(), &sql);
                Value::Null
            }
            Request::Sync(tables) => sync(&fivetran, &snowflake, &tables),
            Request::DeleteCrm => {
                let crm = fivetran.state().connections.remove(sample::SALESFORCE_ID);
                signed(
                    &fivetran,
                    &payload::lifecycle("delete_connector", &crm.expect("a connection")),
                )
            }
            Request::RateLimit(seconds) => {
                snowflake.fail_next(1, Fault::rate_limited(seconds));
                Value::Null
            }
            Request::AddEdge {
                namespace,
                name,
                table,
            } => {
                let source = Node::external(&namespace, &name);
                snowflake.state().add_edge(source, Node::table(&table), &[]);
                Value::Null
            }
            Request::Edges => json!(snowflake.state().edge_lines()),
        };
        println!("{answer}");
    }
    Ok(())
}

/// The account has the sample's tables, but no user, token or role.
fn new_account() -> snowflake::State {
    let mut account = sample::snowflake();
    account.user.clear();
    account.tokens.clear();
    account.roles.clear();
    account
}

fn sync(fivetran: &Fivetran, snowflake: &Snowflake, tables: &[String]) -> Value {
    let store = sample::postgres().tables("public", tables);
    sample::load(&mut snowflake.state(), DATABASE, &store);
    fivetran.state().add(store.clone());
    signed(fivetran, &payload::sync_end(&store))
}

fn signed(fivetran: &Fivetran, payload: &Value) -> Value {
    let account = fivetran.state();
    let webhook = account.webhooks.values().next().expect("a webhook");
    let body = payload.to_string();
    let signature = payload::sign(webhook.secret.as_ref().expect("a secret"), body.as_bytes());
    json!({"url": webhook.url, "headers": {payload::SIGNATURE_HEADER: signature}, "body": body})
}

/// The account gets only what the statements give it.
fn administer(account: &mut snowflake::State, script: &str) {
    let mut data_grants = 0;
    for statement in script
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("--"))
    {
        let tokens = tokenize(statement).unwrap();
        let mut sql = Cursor(&tokens);
        let alter_user = format!("ALTER USER \"{}\" SET", account.user);
        let on_the_data = format!(
            "DATABASE \"{DATABASE}\" TO ROLE \"{}\";",
            account.default_role
        );
        if sql.eat("CREATE ROLE IF NOT EXISTS") {
            let role = Role {
                ingest_lineage: false,
                delete_lineage: false,
                access: Access::None,
                ..Role::default()
            };
            account.roles.insert(sql.identifier().unwrap(), role);
        } else if sql.eat("CREATE USER IF NOT EXISTS") {
            account.user = sql.identifier().unwrap();
        } else if sql.eat("GRANT INGEST LINEAGE ON ACCOUNT TO ROLE") {
            let name = sql.identifier().unwrap();
            account.roles.get_mut(&name).unwrap().ingest_lineage = true;
        } else if sql.eat("GRANT DELETE LINEAGE ON ACCOUNT TO ROLE") {
            let name = sql.identifier().unwrap();
            account.roles.get_mut(&name).unwrap().delete_lineage = true;
        } else if sql.eat(&format!("{alter_user} DEFAULT_ROLE =")) {
            account.default_role = sql.identifier().unwrap();
        } else if sql.eat(&format!("{alter_user} RSA_PUBLIC_KEY =")) {
            account
                .public_keys
                .push(PublicKey::from_pem(&sql.text().unwrap()));
        } else if statement.ends_with(&on_the_data) {
            data_grants += 1;
        }
    }
    if data_grants == DATA_GRANTS {
        account.role_mut().access = Access::Select;
    }
}

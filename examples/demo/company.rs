//! The sample company's Fivetran, Snowflake and AWS, simulated on loopback.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use simulator::sample::{CUSTOMER_REVENUE, ORDERS, USERS};
use simulator::snowflake::{ObjectName, Query};
use simulator::{Aws, Fivetran, Snowflake, Transport, sample};

/// The samples in events/ are signed with it.
pub const SIGNING_KEY: &str = "demo-webhook-secret";
const CREDENTIALS: [&str; 3] = ["FIVETRAN_API_KEY", "FIVETRAN_API_SECRET", "SNOWFLAKE_TOKEN"];
const APP_CATALOG: &str = include_str!("../jaffle-app/catalog.json");

pub struct Company {
    pub fivetran: Fivetran,
    pub snowflake: Snowflake,
    /// The whole environment of the function and of the command. It names the secrets, and holds none.
    pub settings: Vec<(String, String)>,
    _aws: Aws,
}

impl Company {
    pub fn start() -> Self {
        let mut account = sample::fivetran();
        for connection in account.connections.values_mut() {
            *connection = (connection.clone().every(60)).synced_ago(Duration::from_mins(12));
        }
        let fivetran = Fivetran::start_with(Transport::Plain, account);
        let snowflake = Snowflake::start_with(Transport::Plain, sample::snowflake());
        create_the_apps_tables(&mut snowflake.state());
        record_the_history(&mut snowflake.state());

        let aws = Aws::start();
        let (credentials, mut settings): (Vec<_>, Vec<_>) =
            ([fivetran.env(), snowflake.env(), aws.env()].concat())
                .into_iter()
                .partition(|(name, _)| CREDENTIALS.contains(&name.as_str()));
        aws.state()
            .put_secret("lineage/credentials", Value::from_iter(credentials));
        aws.state().put_secret("lineage/webhook", SIGNING_KEY);
        aws.state().dynamodb.create_table("ledger");
        let own = [
            ("CREDENTIALS_SECRET_ID", "lineage/credentials"),
            ("WEBHOOK_SECRET_ID", "lineage/webhook"),
            ("LEDGER_TABLE", "ledger"),
            ("COLUMN_LINEAGE", "true"),
            ("SNOWFLAKE_WAREHOUSE", simulator::snowflake::WAREHOUSE),
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ];
        settings.extend(own.map(|(name, value)| (name.into(), value.into())));
        Self {
            fivetran,
            snowflake,
            settings,
            _aws: aws,
        }
    }
}

fn create_the_apps_tables(snowflake: &mut simulator::snowflake::State) {
    let catalog: BTreeMap<&str, Vec<&str>> =
        serde_json::from_str(APP_CATALOG).expect("a valid catalog");
    for (table, columns) in catalog {
        if !snowflake.exists(&ObjectName::parse(table)) {
            snowflake.create_table(table, &columns);
        }
    }
}

fn record_the_history(snowflake: &mut simulator::snowflake::State) {
    let revenue = Query::select(CUSTOMER_REVENUE, &["name", "revenue"])
        .reaching(ORDERS, &["user_id", "amount"])
        .reaching(USERS, &["id", "name"]);
    let sign_ups = Query::select(USERS, &["created_at"]).by("METABASE", "FINANCE");
    let pipeline = Query::select("RAW.CRM.ACCOUNT", &["name", "industry"]).by("HEX", "SALES");
    for query in [
        revenue
            .by("TABLEAU", "REPORTER")
            .client("Tableau")
            .daily(30)
            .times(4),
        sign_ups.client("Metabase").days_ago(2.0).daily(12),
        pipeline.client("Hex").days_ago(6.0).times(3),
        Query::load(ORDERS).daily(30),
        Query::load(USERS).daily(30),
    ] {
        snowflake.record(query);
    }
}

//! An ordinary company's 80 connections, with the edges that are true of them.
//!
//! It has a production and a development account, both reached by their locators and both loading a database `RAW`.
//! Some databases sit behind tunnels, Salesforce has tables with no rows, and two connections have never synced.
//! Each true name is written here as the manual gives it, and none comes from the product.

mod in_use;
mod models;

pub use in_use::InUse;
use serde_json::json;

use crate::fivetran::{self, Connection, DATABASE, GROUP, Group};
use crate::{sample, snowflake};

pub const FINANCE_GROUP: &str = "steady_ledger";
pub const DEVELOPMENT_GROUP: &str = "early_sketch";
pub const LAKE_GROUP: &str = "still_water";
/// Salesforce lists this many tables that Fivetran has never created.
pub const EMPTY_TABLES: usize = 15;

const TABLES: [&str; 6] = ["accounts", "events", "items", "orders", "payments", "users"];
const SERVICES: [&str; 12] = [
    "billing", "carts", "catalog", "identity", "loyalty", "mail", "pricing", "returns", "reviews",
    "search", "shipping", "stock",
];
const REGIONS: [&str; 6] = ["au", "br", "eu", "in", "jp", "us"];
/// Each of Fivetran's service ids, with the scheme of its namespace.
const APPS: [(&str, &str); 14] = [
    ("15five", "x-15five"),
    ("asana", "asana"),
    ("facebook_ads", "facebook-ads"),
    ("github", "github"),
    ("google_ads", "google-ads"),
    ("greenhouse", "greenhouse"),
    ("hubspot", "hubspot"),
    ("intercom", "intercom"),
    ("jira", "jira"),
    ("klaviyo", "klaviyo"),
    ("marketo", "marketo"),
    ("shopify", "shopify"),
    ("stripe", "stripe"),
    ("zendesk", "zendesk"),
];
const SHEETS: [&str; 8] = [
    "budget", "forecast", "holidays", "partners", "quotas", "rates", "regions", "targets",
];

pub struct Company {
    pub fivetran: fivetran::State,
    /// The production account. Only the tables that have rows exist in it.
    pub snowflake: snowflake::State,
    /// Sorted, and in the form of `edge_lines`.
    pub true_edges: Vec<String>,
}

impl Default for Company {
    fn default() -> Self {
        let mut company = Self {
            fivetran: fivetran::State::default(),
            snowflake: snowflake::State::default(),
            true_edges: Vec::new(),
        };
        company.snowflake.every_table_exists = false;
        company.add_groups();
        company.add_databases();
        company.add_private_databases();
        company.add_warehouses_and_files();
        company.add_apps();
        company.add_one_table_connections();
        company.add_other_destinations();
        company.true_edges.sort();
        company
    }
}

impl Company {
    fn add_groups(&mut self) {
        let locator = self.snowflake.locator.to_lowercase();
        let by_locator = |locator: &str| format!("{locator}.eu-west-1.snowflakecomputing.com");
        let by_name = "acme-prod.snowflakecomputing.com";
        let lake = Group {
            id: LAKE_GROUP.into(),
            name: "Lake".into(),
            service: Some("managed_data_lake".into()),
            config: json!({"bucket": "acme-lake"}),
        };
        for group in [
            Group::snowflake(GROUP, &by_locator(&locator), DATABASE).named("Production"),
            Group::snowflake(DEVELOPMENT_GROUP, &by_locator("dv77120"), DATABASE)
                .named("Development"),
            Group::snowflake(FINANCE_GROUP, by_name, "finance_raw").named("Finance"),
            lake,
        ] {
            self.fivetran.add_group(group);
        }
    }

    fn add_databases(&mut self) {
        for name in SERVICES {
            let host = format!("{name}.db.acme.example");
            let connection = Connection::postgres(&id(name), name, &host, name);
            self.add_database(
                connection,
                "public",
                &format!("postgres://{host}:5432 {name}."),
            );
        }
        for region in REGIONS {
            let host = format!("depot-{region}.acme.example");
            let connection = server("aurora", &format!("depot_{region}"), json!({"host": host}));
            self.add_database(connection, "depot", &format!("mysql://{host}:3306 "));
        }
        for name in ["erp", "payroll", "treasury"] {
            let config = json!({"host": "books.acme.example", "port": 1433, "database": name});
            let connection = server("sql_server_rds", name, config).in_group(FINANCE_GROUP);
            let start = format!("mssql://books.acme.example:1433 {name}.");
            self.add_database(connection, "dbo", &start);
        }
        let config = json!({"hosts": ["m2.acme.example:27017", "m1.acme.example:27017"]});
        let start = "mongodb://m1.acme.example:27017 ";
        self.add_database(server("mongo", "content", config), "cms", start);

        let unfinished = Connection::postgres(&id("fraud"), "fraud", "fraud.acme.example", "fraud");
        self.fivetran
            .add(unfinished.tables("public", TABLES).never_synced());
    }

    fn add_private_databases(&mut self) {
        let tunnelled = |host: &str, gate: &str| json!({"host": host, "database": "app", "connection_type": "SshTunnel", "tunnel_host": gate, "tunnel_port": 22});
        // All six have the same address, database and tables.
        for region in REGIONS {
            let gate = format!("gate-{region}.acme.example");
            let connection = server(
                "postgres",
                &format!("app_{region}"),
                tunnelled("127.0.0.1", &gate),
            );
            self.add_database(
                connection,
                "public",
                &format!("postgres://{gate}:5432 app."),
            );
        }
        // These two have one private address, and only their tunnels tell them apart.
        for shop in ["north", "south"] {
            let name = format!("till_{shop}");
            let config = tunnelled("10.0.0.5", &format!("{shop}.acme.example"));
            self.add_database(
                server("mysql", &name, config),
                &name,
                &format!("mysql://10.0.0.5.via.{shop}.acme.example:3306 "),
            );
        }
        let endpoint = "vpce-0a1b.vpce-svc-0c2d.eu-west-1.vpce.amazonaws.com";
        let config =
            json!({"host": endpoint, "database": "vault", "connection_type": "PrivateLink"});
        let start = format!("postgres://{endpoint}:5432 vault.");
        self.add_database(server("postgres_rds", "vault", config), "public", &start);
    }

    fn add_warehouses_and_files(&mut self) {
        let config =
            json!({"host": "old-dw.c9a1.eu-west-1.redshift.amazonaws.com", "database": "dw"});
        let start = "redshift://old-dw.eu-west-1:5439 dw.";
        self.add_database(server("redshift_db", "old_dw", config), "public", start);

        let config = json!({"host": "dbc-71.cloud.databricks.com", "catalog": "science"});
        let start = "databricks://dbc-71.cloud.databricks.com science.";
        self.add_database(server("databricks_db", "science", config), "gold", start);

        let config = json!({"host": "crdb.acme.example", "port": 26257, "database": "wallet"});
        let start = "cockroachdb://crdb.acme.example:26257 wallet.";
        self.add_database(server("cockroachdb", "wallet", config), "public", start);

        let config = json!({"host": "partner-eu.snowflakecomputing.com", "database": "shared"});
        self.load(server("snowflake_db", "partner", config).tables("SALES", ["LEADS"]));
        self.expect(
            "snowflake://PARTNER-EU SHARED.SALES.LEADS",
            "RAW.PARTNER_SALES.LEADS",
        );

        let files = json!([
            {"table_name": "parcels", "file_pattern": r"parcels/\d+\.csv"},
            {"table_name": "claims", "file_pattern": r"claims-.*\.csv"},
            {"table_name": "fees", "file_pattern": r"fees-.*\.csv"},
        ]);
        let config = json!({"bucket": "acme-drop", "prefix": "carrier/", "files": files});
        let tables = ["parcels", "claims", "fees"];
        let mut drop = server("s3", "carrier.files", config).tables("carrier", tables);
        drop.schema_mut("carrier").destination = "carrier".into();
        self.load(drop);
        for table in tables {
            let target = format!("RAW.CARRIER.{}", table.to_uppercase());
            self.expect(&format!("s3://acme-drop carrier/{table}"), &target);
        }
    }

    fn add_apps(&mut self) {
        for (service, scheme) in APPS {
            let name = format!("app_{service}");
            self.load(app(service, &name, TABLES));
            for table in TABLES {
                let source = format!("{scheme}://{name}.{} {service}.{table}", id(&name));
                self.expect(&source, &format!("RAW.{name}.{table}").to_uppercase());
            }
        }

        let used = ["Account", "Campaign", "Contact", "Lead", "Opportunity"];
        let crm = app("salesforce", "crm", used);
        self.load(crm.clone());
        for table in used {
            let source = format!("salesforce://crm.crm_id salesforce.{table}");
            self.expect(&source, &format!("RAW.CRM.{}", table.to_uppercase()));
        }
        let empty = (0..EMPTY_TABLES).map(|number| format!("Unused{number:02}"));
        self.fivetran.add(crm.tables("salesforce", empty));
    }

    /// None of these has a schema config.
    fn add_one_table_connections(&mut self) {
        let sheet = |name: &str| {
            let config = json!({"sheet_id": format!("1Sheet{name}"), "named_range": "Data"});
            server("google_sheets", &format!("sheets.{name}"), config)
        };
        for name in SHEETS {
            let target = format!("RAW.SHEETS.{}", name.to_uppercase());
            self.fivetran.add(sheet(name));
            self.snowflake.create_table(&target, &["_ROW"]);
            self.expect(&format!("gsheets://1Sheet{name} Data"), &target);
        }
        self.fivetran.add(sheet("draft").never_synced());

        self.fivetran.add(server("adroll", "ads.daily", json!({})));
        self.snowflake.create_table("RAW.ADS.DAILY", &["CLICKS"]);
        self.expect("adroll://ads.daily.ads_daily_id ads.daily", "RAW.ADS.DAILY");
    }

    /// Development's tables have production's names, so an edge for one of them would be accepted, and be false.
    fn add_other_destinations(&mut self) {
        let twin = |connection: Connection| Connection {
            id: format!("dev_{}", connection.id),
            ..connection.in_group(DEVELOPMENT_GROUP)
        };
        for name in SERVICES {
            let connection = Connection::postgres(&id(name), name, "dev.acme.example", name);
            self.fivetran.add(twin(connection.tables("public", TABLES)));
        }
        for service in ["hubspot", "jira", "stripe", "zendesk"] {
            let connection = app(service, &format!("app_{service}"), TABLES);
            self.fivetran.add(twin(connection));
        }
        for service in ["amplitude", "segment"] {
            self.fivetran
                .add(app(service, service, TABLES).in_group(LAKE_GROUP));
        }
    }

    /// `start` is what each source's `schema.table` follows: the namespace, a space, and any database with its dot.
    fn add_database(&mut self, connection: Connection, schema: &str, start: &str) {
        let database = database_of(&connection);
        for table in TABLES {
            let target = format!("{database}.{}_{schema}.{table}", connection.name);
            self.expect(&format!("{start}{schema}.{table}"), &target.to_uppercase());
        }
        self.load(connection.tables(schema, TABLES));
    }

    fn load(&mut self, connection: Connection) {
        sample::load(&mut self.snowflake, database_of(&connection), &connection);
        self.fivetran.add(connection);
    }

    fn expect(&mut self, source: &str, target: &str) {
        self.true_edges.push(format!("{source} -> {target}"));
    }
}

fn id(name: &str) -> String {
    format!("{}_id", name.replace('.', "_"))
}

fn server(service: &str, name: &str, config: serde_json::Value) -> Connection {
    Connection::new(&id(name), service, name).config(config)
}

/// An application's one schema takes the connection's name, with no prefix.
fn app<const N: usize>(service: &str, name: &str, tables: [&str; N]) -> Connection {
    let mut connection = Connection::new(&id(name), service, name).tables(service, tables);
    connection.schema_mut(service).destination = name.into();
    connection
}

fn database_of(connection: &Connection) -> &'static str {
    if connection.group_id == FINANCE_GROUP {
        "FINANCE_RAW"
    } else {
        DATABASE
    }
}

use serde_json::{Value, json};

use super::*;

fn connection(service: &str, config: Value) -> Connection {
    let json = json!({"id": "c1", "schema": "feed", "service": service, "config": config});
    serde_json::from_str(&json.to_string()).unwrap()
}

fn key(table: &str) -> SourceKey {
    SourceKey {
        schema: "Sales".into(),
        table: table.into(),
    }
}

fn source(service: &str, config: Value, overrides: Overrides) -> (String, bool) {
    let connection = connection(service, config);
    let source = Source::new(&connection, overrides);
    (
        source.dataset(&key("Orders")).to_string(),
        source.is_hidden(),
    )
}

fn name_of(connection: &Connection, overrides: Overrides) -> String {
    let source = Source::new(connection, overrides);
    source.dataset(&key("Orders")).to_string()
}

fn named(service: &str, config: Value) -> String {
    source(service, config, Overrides::default()).0
}

#[test]
fn every_service_id_is_in_its_family() {
    let config = json!({"host": "DB.example.com", "database": "Shop", "hosts": ["m.example.com"], "project_id": "p-1",
        "servers": ["k.example.com"], "bucket": "lake", "prefix": "/in/", "container_name": "box",
        "storage_account_name": "Store", "sheet_id": "1aB", "named_range": "Plan"});
    for (services, expected) in [
        (
            "postgres postgres_rds aurora_postgres azure_postgres google_cloud_postgresql heroku_postgres",
            "postgres://db.example.com:5432 Shop.Sales.Orders",
        ),
        (
            "mysql mysql_rds mysql_azure aurora google_cloud_mysql magento_mysql magento_mysql_rds maria maria_rds maria_azure",
            "mysql://db.example.com:3306 Sales.Orders",
        ),
        (
            "sql_server sql_server_rds sql_server_hva sql_server_sap_ecc_hva azure_sql_db azure_sql_managed_db google_cloud_sqlserver",
            "mssql://db.example.com:1433 Shop.Sales.Orders",
        ),
        (
            "oracle oracle_rds oracle_rac oracle_ebs oracle_hva oracle_sap_hva",
            "oracle://db.example.com:1521 Shop.Sales.Orders",
        ),
        (
            "db2 db2luw db2z db2i_hva db2i_sap_hva",
            "db2://db.example.com:50000 Shop.Sales.Orders",
        ),
        (
            "mongo mongo_sharded azure_cosmos_for_mongo",
            "mongodb://m.example.com:27017 Sales.Orders",
        ),
        ("bigquery_db", "bigquery p-1.Sales.Orders"),
        (
            "s3 s3_compatible_storage wasabi_cloud_storage",
            "s3://lake in",
        ),
        ("gcs", "gs://lake in"),
        (
            "azure_blob_storage",
            "wasbs://box@store.dfs.core.windows.net in",
        ),
        ("sftp ftp", "file://db.example.com in"),
        (
            "apache_kafka aws_msk confluent_cloud heroku_kafka",
            "kafka://k.example.com:9092 Orders",
        ),
        ("google_sheets", "gsheets://1aB Plan"),
        (
            "oracle_fusion_cloud_apps_crm",
            "oracle-fusion-cloud-apps-crm://feed.c1 Sales.Orders",
        ),
        ("kinesis", "kinesis://feed.c1 Sales.Orders"),
    ] {
        for service in services.split(' ') {
            assert_eq!(
                source(service, config.clone(), Overrides::default()),
                (expected.into(), false),
                "{service}"
            );
        }
    }
}

#[test]
fn servers_are_read_as_people_type_them() {
    for (config, server) in [
        (json!({"host": "h", "port": "3307"}), "h:3307"),
        (json!({"host": "h", "port": 3307}), "h:3307"),
        (json!({"host": " H:3307 ", "port": null}), "h:3307"),
        (json!({"host": "h", "port": 99999}), "h:3306"),
        (json!({"host": "2001:DB8::1"}), "[2001:db8::1]:3306"),
        (json!({"host": "[2001:db8::1]:3307"}), "[2001:db8::1]:3307"),
    ] {
        assert_eq!(
            named("mysql", config),
            format!("mysql://{server} Sales.Orders")
        );
    }
    assert_eq!(
        named("aws_msk", json!({"servers": "b:9094, SASL_SSL://A:9094"})),
        "kafka://a:9094 Orders"
    );
    let with_password =
        json!({"hosts": ["mongodb://reader:a,b/c@z.example.com:1,y.example.com:2/db?tls=true"]});
    assert_eq!(
        named("mongo", with_password),
        "mongodb://y.example.com:2 Sales.Orders"
    );
    let sheet = json!({"sheet_id": "https://docs.google.com/spreadsheets/u/0/d/1aB/edit", "named_range": "Plan"});
    assert_eq!(named("google_sheets", sheet), "gsheets://1aB Plan");
}

#[test]
fn no_part_of_a_password_or_an_option_is_taken_for_a_server() {
    for typed in [
        "mongodb://m.example.com/db?password=a@b",
        "mongodb://me:key@m.example.com/?ssl=true&appName=@shop@",
        "mongodb://m.example.com/?readPreferenceTags=dc:ny,a:1",
        "m.example.com/db?password=a://b",
        "mongodb://me:a?b=c@m.example.com/db",
        "mongodb://me:a/b?c@m.example.com/db?tls=true",
    ] {
        let named = named("mongo", json!({"hosts": [typed]}));
        assert_eq!(
            named, "mongodb://m.example.com:27017 Sales.Orders",
            "{typed}"
        );
    }
}

#[test]
fn a_file_is_named_only_by_a_literal_pattern() {
    for (pattern, name) in [
        (r"^orders\.csv$", "in/orders.csv"),
        ("orders.csv", "in/orders.csv"),
        (r"a\(1\).csv", "in/a(1).csv"),
        (r".*\.csv", "in"),
        (r"orders_\d\.csv", "in/Orders"),
    ] {
        let files = json!([{"table_name": "other", "file_pattern": "x"}, {"table_name": "orders", "file_pattern": pattern}]);
        assert_eq!(
            named(
                "s3",
                json!({"bucket": "b", "prefix": "in/", "files": files})
            ),
            format!("s3://b {name}")
        );
    }
    assert_eq!(
        named("s3", json!({"bucket": "b", "pattern": "a.csv"})),
        "s3://b a.csv"
    );
    assert_eq!(
        named("s3", json!({"bucket": "b", "prefix": "/"})),
        "s3://b /"
    );
}

#[test]
fn hidden_settings_fall_back_to_the_connection_unless_overridden() {
    for config in [
        json!(null),
        json!({"host": "******", "database": "d"}),
        json!({"host": "h", "database": 7}),
    ] {
        let fallback = source("postgres_rds", config.clone(), Overrides::default());
        assert_eq!(
            fallback,
            ("postgres-rds://feed.c1 Sales.Orders".into(), true)
        );
        let overrides = Overrides {
            namespace: Some("Alias".into()),
            database: Some("db".into()),
            dataset_type: None,
        };
        assert_eq!(
            source("postgres_rds", config, overrides),
            ("Alias db.Sales.Orders".into(), false)
        );
    }
}

#[test]
fn the_order_and_case_of_servers_never_change_a_name() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..1000 {
        let mut servers: Vec<String> = (0..random.usize(1..5))
            .map(|_| {
                format!(
                    "{}{}.example.com:{}",
                    random.alphabetic(),
                    random.alphabetic(),
                    random.u16(1..)
                )
            })
            .collect();
        let listed = named("apache_kafka", json!({"servers": servers}));
        random.shuffle(&mut servers);
        assert_eq!(
            named(
                "apache_kafka",
                json!({"servers": servers.join(", ").to_uppercase()})
            ),
            listed
        );
    }
}

#[test]
fn a_private_address_is_named_with_its_tunnel() {
    let gate = "mysql://gate.example.com:3306";
    for (host, stated, tunnel, namespace) in [
        ("127.0.0.1", "SshTunnel", "Gate.example.com", gate),
        ("LOCALHOST", "SshTunnel", "gate.example.com:2222", gate),
        ("::1", "", "gate.example.com", gate),
        ("[::1]:3306", "SSH_TUNNEL", "gate.example.com", gate),
        ("127.0.1.1", "SshTunnel", "gate.example.com", gate),
        (
            "10.0.0.5",
            "SshTunnel",
            "gate.example.com",
            "mysql://10.0.0.5.via.gate.example.com:3306",
        ),
        (
            "localhost",
            "ProxyAgent",
            "gate.example.com",
            "mysql://localhost:3306",
        ),
        ("localhost", "", "", "mysql://localhost:3306"),
        ("localhost", "SshTunnel", "******", "mysql://feed.c1"),
        ("10.0.0.5", "SshTunnel", "******", "mysql://feed.c1"),
        ("172.32.0.5", "SshTunnel", "gate", "mysql://172.32.0.5:3306"),
        (
            "fd00::5",
            "SshTunnel",
            "gate",
            "mysql://[fd00::5].via.gate:3306",
        ),
    ] {
        let config = json!({"host": host, "connection_type": stated, "tunnel_host": tunnel, "tunnel_port": 22});
        assert_eq!(named("mysql", config), format!("{namespace} Sales.Orders"));
    }
    let config = json!({"host": "localhost", "hosts": ["localhost:27018"], "tunnel_host": "gate"});
    assert_eq!(
        named("mongo", config.clone()),
        "mongodb://gate:27018 Sales.Orders"
    );
    assert_eq!(named("sftp", config), "file://gate /");
}

#[test]
fn warehouses_and_applications_have_names_of_their_own() {
    let at = |host: &str| json!({"host": host, "database": "shop", "catalog": "main"});
    for (service, config, expected) in [
        (
            "snowflake_db",
            at("North-Data-EU.snowflakecomputing.com"),
            r#"snowflake://NORTH-DATA_EU SHOP."Sales"."Orders""#,
        ),
        (
            "snowflake_db",
            at("XY12345.snowflakecomputing.com"),
            r#"snowflake://xy12345.us-west-1.aws SHOP."Sales"."Orders""#,
        ),
        (
            "snowflake_db",
            at("xy12345.eu-west-1.privatelink.snowflakecomputing.com"),
            r#"snowflake://xy12345.eu-west-1.aws SHOP."Sales"."Orders""#,
        ),
        (
            "snowflake_db",
            at("https://xy12345.east-us-2.azure.snowflakecomputing.com/"),
            r#"snowflake://xy12345.east-us-2.azure SHOP."Sales"."Orders""#,
        ),
        (
            "snowflake_db",
            at("******"),
            "snowflake-db://feed.c1 Sales.Orders",
        ),
        (
            "redshift_db",
            at("dw.c9a.eu-west-1.redshift.amazonaws.com"),
            "redshift://dw.eu-west-1:5439 shop.Sales.Orders",
        ),
        (
            "redshift_db",
            at("wg.123.us-east-1.redshift-serverless.amazonaws.com:5440/shop"),
            "redshift://wg.us-east-1:5440 shop.Sales.Orders",
        ),
        (
            "redshift_db",
            at("dw.example.com"),
            "redshift://dw.example.com:5439 shop.Sales.Orders",
        ),
        (
            "databricks_db",
            at("https://dbc-1.cloud.databricks.com/"),
            "databricks://dbc-1.cloud.databricks.com main.Sales.Orders",
        ),
        (
            "cosmos",
            json!({"uri": "https://shop.documents.azure.com:443/"}),
            "azurecosmos://shop.documents.azure.com/dbs/Sales colls/Orders",
        ),
        (
            "cockroachdb",
            at("h"),
            "cockroachdb://h:26257 shop.Sales.Orders",
        ),
        (
            "cockroachdb",
            json!({"host": "h", "database": "******"}),
            "cockroachdb://feed.c1 Sales.Orders",
        ),
        (
            "epic_clarity",
            at("h"),
            "epic-clarity://h:1433 shop.Sales.Orders",
        ),
        (
            "sap_hana_db",
            json!({"host": "h", "hana_db_port": 39015}),
            "sap-hana-db://h:39015 Sales.Orders",
        ),
        (
            "documentdb",
            json!({"host": "h", "port": 1}),
            "documentdb://h:1 Sales.Orders",
        ),
        (
            "opensearch",
            json!({"host": "h"}),
            "opensearch://h:9200 Sales.Orders",
        ),
        ("postgres", at("h"), "postgres://h:5432 shop.Sales.Orders"),
        ("jira", at("h"), "jira://feed.c1 Sales.Orders"),
        ("google_ads", json!({}), "google-ads://feed.c1 Sales.Orders"),
        ("15five", json!({}), "x-15five://feed.c1 Sales.Orders"),
    ] {
        assert_eq!(named(service, config), expected);
    }
}

#[test]
fn a_connections_name_stays_inside_the_namespaces_host() {
    let mut connection = connection("zendesk", json!({}));
    connection.name = "a b/c@d".into();
    assert_eq!(
        name_of(&connection, Overrides::default()),
        "zendesk://a%20b%2Fc%40d.c1 Sales.Orders"
    );
}

#[test]
fn rules_beat_every_name_and_merge_no_nodes() {
    for (service, database, expected) in [
        ("zendesk", None, "x://y Sales.Orders"),
        ("cosmos", None, "x://y Sales.Orders"),
        ("snowflake_db", Some("old"), r#"x://y OLD."Sales"."Orders""#),
    ] {
        let overrides = Overrides {
            namespace: Some("x://y".into()),
            database: database.map(Into::into),
            dataset_type: None,
        };
        let connection = connection(service, json!({}));
        assert_eq!(name_of(&connection, overrides), expected);
    }
}

#[test]
fn a_path_has_the_patterns_folders_and_the_table_if_it_takes_only_some_files() {
    for (pattern, path) in [
        (r"sales/.*\.csv", "in/sales"),
        (r"^/hr\/staff/\d+\.csv$", "in/hr/staff"),
        (r"sales/2026-(01|02)/.*", "in/sales/Orders"),
        (r"sales/orders\.csv", "in/sales/orders.csv"),
        (r"sales/eu/?.*", "in/sales/Orders"),
        (r"sales/.*|staff/.*", "in/Orders"),
        (r"(?i)sales/.*", "in/Orders"),
        (r".*/sales/.*", "in/Orders"),
        (r"sales_.*\.csv", "in/Orders"),
        (r".*_eu\.csv", "in/Orders"),
        (r".*\.eu\.csv", "in/Orders"),
        (r"hr/(pay|tax)\d{4}.*", "in/hr/Orders"),
        (r".*", "in"),
        (r".*.csv", "in"),
        (r"(?i)^[a-z0-9_]+\.(csv|json)$", "in"),
        (r".*\.csv|.*\.json", "in"),
        (r".+\.csv(\.gz)?", "in"),
        (r"hr/(?<table>\w+)\.xlsx?", "in/hr"),
    ] {
        let files = json!([{"table_name": "orders", "file_pattern": pattern}]);
        let config = json!({"bucket": "b", "prefix": "in/", "files": files});
        assert_eq!(named("s3", config), format!("s3://b {path}"));
    }
}

#[test]
fn no_two_tables_share_a_path() {
    let tables = [("a", ".*"), ("b", ".*.csv"), ("c", "a/.*"), ("d", "own/.*")];
    let files =
        tables.map(|(table, pattern)| json!({"table_name": table, "file_pattern": pattern}));
    let connection = connection("gcs", json!({"bucket": "b", "files": files}));
    let names = tables.map(|(table, _)| table);
    let source = Source::new(&connection, Overrides::default()).with_tables(names.into_iter());
    let paths = names.map(|table| source.dataset(&key(table)).name);
    assert_eq!(paths, ["a", "b", "a/c", "own"]);
}

#[test]
fn a_table_that_takes_some_files_keeps_its_path_beside_any_other() {
    let files = json!([{"table_name": "a", "file_pattern": "a_.*"}, {"table_name": "b", "file_pattern": "a/.*"}]);
    let connection = connection("gcs", json!({"bucket": "b", "files": files}));
    let source = Source::new(&connection, Overrides::default()).with_tables(["a", "b"].into_iter());
    let paths = ["a", "b"].map(|table| source.dataset(&key(table)).name);
    assert_eq!(paths, ["a", "a/b"]);
}

#[test]
fn a_private_address_is_named_with_its_agent() {
    for (host, named) in [
        ("192.168.0.5", "192.168.0.5.via.mild_fern"),
        ("localhost", "localhost.via.mild_fern"),
        ("db.example.com", "db.example.com"),
    ] {
        let json =
            json!({"service": "mysql", "proxy_agent_id": "mild_fern", "config": {"host": host}});
        let connection = serde_json::from_str(&json.to_string()).unwrap();
        assert_eq!(
            name_of(&connection, Overrides::default()),
            format!("mysql://{named}:3306 Sales.Orders")
        );
    }
}

#[test]
fn only_auroras_reader_endpoint_becomes_its_cluster() {
    for (host, cluster) in [
        (
            "a.cluster-ro-k3.eu-west-1.rds.amazonaws.com",
            "a.cluster-k3.eu-west-1.rds.amazonaws.com",
        ),
        (
            "a.cluster-ro-k3.rds.cn-north-1.amazonaws.com.cn",
            "a.cluster-k3.rds.cn-north-1.amazonaws.com.cn",
        ),
        ("a.cluster-ro-k3.example.com", "a.cluster-ro-k3.example.com"),
    ] {
        let expected = format!("mysql://{cluster}:3306 Sales.Orders");
        assert_eq!(named("aurora", json!({"host": host})), expected);
    }
}

#[test]
fn a_hosts_options_are_no_part_of_a_name() {
    for (typed, server) in [
        ("erp;user=sa;password=hunter2", "erp:1433"),
        ("erp ; password=a@hunter2", "erp:1433"),
        ("erp:1500;password=a@hunter2", "erp:1500"),
        ("erp;password=a://hunter2", "erp:1433"),
        ("jdbc:sqlserver://erp:1500;password=hunter2", "erp:1500"),
        ("[fd00::1];password=a@hunter2", "[fd00::1]:1433"),
        ("mssql://sa:1:hunter2;a@erp", "erp:1433"),
    ] {
        let named = named("sql_server", json!({"host": typed, "database": "d"}));
        assert_eq!(named, format!("mssql://{server} d.Sales.Orders"), "{typed}");
    }
    for typed in [
        "Password=a@hunter2;Server=erp",
        "erp password=hunter2",
        "mssql://sa:2;a=hunter2@erp",
    ] {
        let named = named("sql_server", json!({"host": typed, "database": "d"}));
        assert_eq!(named, "sql-server://feed.c1 Sales.Orders", "{typed}");
    }
}

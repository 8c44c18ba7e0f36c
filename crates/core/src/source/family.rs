//! Which of Fivetran's services are named alike.

/// A kind of source that has names of its own. Every other source is named after its connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Postgres,
    SqlServer,
    Db2,
    Oracle,
    MySql,
    Mongo,
    BigQuery,
    S3,
    Gcs,
    AzureBlob,
    Ftp,
    Kafka,
    Sheets,
    Snowflake,
    Redshift,
    Databricks,
    Cosmos,
    /// A database with a host, for which OpenLineage has no convention.
    OtherDatabase {
        default_port: u16,
    },
}

impl Family {
    /// Ids are matched whole, because `aurora` is MySQL and `oracle_fusion_*` are not databases.
    pub fn of(service: &str) -> Option<Self> {
        let other = |default_port| Self::OtherDatabase { default_port };
        Some(match service {
            "postgres"
            | "postgres_rds"
            | "aurora_postgres"
            | "azure_postgres"
            | "google_cloud_postgresql"
            | "heroku_postgres" => Self::Postgres,
            "sql_server"
            | "sql_server_rds"
            | "sql_server_hva"
            | "sql_server_sap_ecc_hva"
            | "azure_sql_db"
            | "azure_sql_managed_db"
            | "google_cloud_sqlserver" => Self::SqlServer,
            "db2" | "db2luw" | "db2z" | "db2i_hva" | "db2i_sap_hva" => Self::Db2,
            "oracle" | "oracle_rds" | "oracle_rac" | "oracle_ebs" | "oracle_hva"
            | "oracle_sap_hva" => Self::Oracle,
            "mysql" | "mysql_rds" | "mysql_azure" | "aurora" | "google_cloud_mysql"
            | "magento_mysql" | "magento_mysql_rds" | "maria" | "maria_rds" | "maria_azure" => {
                Self::MySql
            }
            "mongo" | "mongo_sharded" | "azure_cosmos_for_mongo" => Self::Mongo,
            "bigquery_db" => Self::BigQuery,
            "s3" | "s3_compatible_storage" | "wasabi_cloud_storage" => Self::S3,
            "gcs" => Self::Gcs,
            "azure_blob_storage" => Self::AzureBlob,
            "sftp" | "ftp" => Self::Ftp,
            "apache_kafka" | "aws_msk" | "confluent_cloud" | "heroku_kafka" => Self::Kafka,
            "google_sheets" => Self::Sheets,
            "snowflake_db" => Self::Snowflake,
            "redshift_db" => Self::Redshift,
            "databricks_db" => Self::Databricks,
            "cosmos" => Self::Cosmos,
            "cockroachdb" => other(26257),
            "documentdb" => other(27017),
            "epic_clarity" => other(1433),
            "elastic_cloud" | "es_self_hosted" | "opensearch" | "opendistro" => other(9200),
            "sap_hana_db"
            | "sap_hana"
            | "sap_s4hana"
            | "hana_sap_hva_b1"
            | "hana_sap_hva_ecc"
            | "hana_sap_hva_ecc_netweaver"
            | "hana_sap_hva_s4"
            | "hana_sap_hva_s4_netweaver" => other(30015),
            _ => return None,
        })
    }
}

/// Whether the `b` of a connection named `a.b` is a group of tables, as it is for every file connector.
pub(crate) fn names_a_table_group(service: &str) -> bool {
    let has_paths = matches!(
        Family::of(service),
        Some(Family::S3 | Family::Gcs | Family::AzureBlob | Family::Ftp)
    );
    has_paths
        || matches!(
            service,
            "box"
                | "dropbox"
                | "email"
                | "google_drive"
                | "one_drive"
                | "share_point"
                | "guidewire_cloud_data_access"
                | "workday"
        )
}

//! Each family's namespace, and the form of its datasets' names.

use super::Family;
use crate::account::source_account;
use crate::fivetran::Connection;

/// A part is `None` where a setting that it needs is missing or masked.
pub(super) struct Convention {
    pub scheme: String,
    pub namespace: Option<String>,
    pub form: Option<NameForm>,
}

pub(super) enum NameForm {
    /// The name is `database.schema.table`.
    InDatabase(String),
    /// The name is the same three parts, quoted as Snowflake's are. The database is as somebody typed it.
    InSnowflake(String),
    /// The name is `schema.table`.
    InSchema,
    /// The schema ends the namespace, and the name is `colls/table`.
    Collection,
    Topic,
    Fixed(String),
    Path,
}

impl Convention {
    /// Returns `None` for a source that is named after its connection.
    pub fn of(connection: &Connection) -> Option<Self> {
        let family = Family::of(&connection.service)?;
        let settings = &connection.config;
        let within = |key| settings.text(key).map(NameForm::InDatabase);
        let in_schema = Some(NameForm::InSchema);
        let path = Some(NameForm::Path);
        let new = |scheme: &str, place: Option<String>, form| Self {
            scheme: scheme.to_owned(),
            namespace: place.map(|place| format!("{scheme}://{place}")),
            form,
        };
        Some(match family {
            Family::Postgres => new("postgres", connection.server(5432), within("database")),
            Family::SqlServer => new("mssql", connection.server(1433), within("database")),
            Family::Db2 => new("db2", connection.server(50000), within("database")),
            Family::Oracle => {
                let form = within("pdb_name").or_else(|| within("database"));
                new("oracle", connection.server(1521), form)
            }
            // For MySQL and MongoDB, what Fivetran calls a schema is the database.
            Family::MySql => new("mysql", connection.server(3306), in_schema),
            Family::Mongo => new(
                "mongodb",
                connection.first_server("hosts", 27017),
                in_schema,
            ),
            Family::BigQuery => Self {
                namespace: Some("bigquery".into()),
                ..new("bigquery", None, within("project_id"))
            },
            Family::S3 => new("s3", settings.text("bucket"), path),
            Family::Gcs => new("gs", settings.text("bucket"), path),
            Family::AzureBlob => new("wasbs", settings.azure_container(), path),
            Family::Ftp => new("file", connection.host("host"), path),
            Family::Kafka => {
                let server = connection.first_server("servers", 9092);
                new("kafka", server, Some(NameForm::Topic))
            }
            Family::Sheets => {
                let form = settings.text("named_range").map(NameForm::Fixed);
                new("gsheets", settings.sheet_id(), form)
            }
            Family::Snowflake => {
                let account = connection
                    .host("host")
                    .and_then(|host| source_account(&host));
                let form = settings.text("database").map(NameForm::InSnowflake);
                new("snowflake", account, form)
            }
            Family::Redshift => new("redshift", redshift_cluster(connection), within("database")),
            Family::Databricks => new("databricks", connection.host("host"), within("catalog")),
            Family::Cosmos => new(
                "azurecosmos",
                connection.host("uri"),
                Some(NameForm::Collection),
            ),
            Family::OtherDatabase { default_port } => {
                // DocumentDB ignores `host` where `hosts` is given.
                let server = connection
                    .first_server("hosts", default_port)
                    .or_else(|| connection.server(default_port));
                let form = if settings.is_masked("database") {
                    None
                } else {
                    within("database").or(in_schema)
                };
                new(&valid_scheme(&connection.service), server, form)
            }
        })
    }
}

/// A URI's scheme has no underscore, and starts with a letter.
pub(super) fn valid_scheme(service: &str) -> String {
    let scheme = service.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    if scheme.starts_with(|c: char| c.is_ascii_alphabetic()) {
        scheme
    } else {
        format!("x-{scheme}")
    }
}

/// Returns `cluster.region:port` for one of AWS's own hosts. Any other host stays whole, as it does in Airflow.
fn redshift_cluster(connection: &Connection) -> Option<String> {
    let server = connection.server(5439)?;
    let (host, port) = server.rsplit_once(':')?;
    match host.split('.').collect::<Vec<_>>()[..] {
        [cluster, _, region, product, "amazonaws", ..] if product.starts_with("redshift") => {
            Some(format!("{cluster}.{region}:{port}"))
        }
        _ => Some(server),
    }
}

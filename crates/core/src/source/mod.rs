//! Source datasets, named as OpenLineage does so that they join the nodes of Airflow and dbt.

mod address;
mod convention;
mod family;
mod path;
mod server;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use address::{is_loopback, is_private};
use convention::{Convention, NameForm, valid_scheme};
pub use family::Family;
pub(crate) use family::names_a_table_group;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
pub use settings::SourceSettings;

use crate::fivetran::Connection;
use crate::{Dataset, Rules, SourceKey, TableName, identifier};

const ESCAPED_IN_A_HOST: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');

/// What the operator says in place of Fivetran's settings.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub namespace: Option<String>,
    pub database: Option<String>,
    pub dataset_type: Option<String>,
}

/// How a connection's source came by its name. The command warns of doubtful names from this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum NameOrigin {
    /// The name is a rule's, the connection's own, or one that is the same everywhere, such as a bucket's.
    #[default]
    Certain,
    /// The namespace is the address at which Fivetran reaches a server.
    Server {
        namespace: String,
        database: Option<String>,
        route: Route,
    },
    /// The connection's name stands in, because a setting that the proper name needs is missing or masked.
    Hidden {
        scheme: String,
        lacks_namespace: bool,
        lacks_database: bool,
    },
}

/// How Fivetran reaches a server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    Direct,
    PrivateLink,
    /// The text is the SSH server's `host:port`.
    Tunnel(String),
    /// The text is the id of a proxy agent or a hybrid deployment agent.
    Agent(String),
}

/// Names the tables of one connection.
pub struct Source<'a> {
    settings: &'a SourceSettings,
    namespace: String,
    form: NameForm,
    kind: Option<String>,
    /// These tables' paths end with their own names, since they would otherwise share a node.
    sharing_a_path: BTreeSet<String>,
    pub origin: NameOrigin,
}

impl<'a> Source<'a> {
    pub fn new(connection: &'a Connection, overrides: Overrides) -> Self {
        let mut source = Self {
            settings: &connection.config,
            namespace: overrides
                .namespace
                .clone()
                .unwrap_or_else(|| connection_namespace(connection)),
            form: overrides
                .database
                .clone()
                .map_or(NameForm::InSchema, NameForm::InDatabase),
            kind: overrides.dataset_type.clone(),
            sharing_a_path: BTreeSet::new(),
            origin: NameOrigin::Certain,
        };
        let Some(convention) = Convention::of(connection) else {
            return source;
        };

        let is_snowflake = convention.scheme == "snowflake";
        let has_own_namespace = overrides.namespace.is_some();
        let form = match (overrides.database, convention.form) {
            (Some(database), _) if is_snowflake => Some(NameForm::InSnowflake(database)),
            (Some(database), _) => Some(NameForm::InDatabase(database)),
            // A rule's namespace is taken as written, so the name has to tell the databases apart.
            (None, Some(NameForm::Collection)) if has_own_namespace => Some(NameForm::InSchema),
            (None, form) => form,
        };
        match (overrides.namespace.or(convention.namespace), form) {
            (Some(namespace), Some(form)) => {
                if !has_own_namespace && !is_snowflake && connection.config.has_server() {
                    source.origin = NameOrigin::Server {
                        namespace: namespace.clone(),
                        database: match &form {
                            NameForm::InDatabase(database) => Some(database.clone()),
                            _ => None,
                        },
                        route: connection.route(),
                    };
                }
                (source.namespace, source.form) = (namespace, form);
            }
            // Half of a proper name would join nothing, and could collide with another source's.
            (namespace, form) => {
                source.origin = NameOrigin::Hidden {
                    scheme: convention.scheme,
                    lacks_namespace: namespace.is_none(),
                    lacks_database: form.is_none(),
                };
            }
        }
        source
    }

    /// Takes all of the connection's tables, selected or not, so that deselecting one renames no other.
    pub fn with_tables<'t>(mut self, tables: impl Iterator<Item = &'t str>) -> Self {
        if matches!(self.form, NameForm::Path) {
            self.sharing_a_path = path::sharing(self.settings, tables);
        }
        self
    }

    /// Applies the rules' `[servers]`. The origin keeps the address at which Fivetran reaches the server.
    pub fn with_servers(mut self, rules: &Rules) -> Self {
        if let NameOrigin::Server { namespace, .. } = &self.origin
            && let Some(ruled) = rules.namespace_of_server(namespace)
        {
            self.namespace = ruled.to_owned();
        }
        self
    }

    pub fn is_hidden(&self) -> bool {
        matches!(self.origin, NameOrigin::Hidden { .. })
    }

    pub fn dataset(&self, item: &SourceKey) -> Dataset {
        let SourceKey { schema, table } = item;
        let mut namespace = self.namespace.clone();
        let name = match &self.form {
            NameForm::InDatabase(database) => format!("{database}.{item}"),
            NameForm::InSnowflake(database) => TableName {
                database: identifier::fold(database),
                schema: schema.clone(),
                table: table.clone(),
            }
            .to_string(),
            NameForm::InSchema => item.to_string(),
            NameForm::Collection => {
                namespace += &format!("/dbs/{schema}");
                format!("colls/{table}")
            }
            NameForm::Topic => table.clone(),
            NameForm::Fixed(name) => name.clone(),
            NameForm::Path if self.sharing_a_path.contains(table) => {
                path::join(&path::of(self.settings, table), table)
            }
            NameForm::Path => path::of(self.settings, table),
        };
        Dataset {
            namespace,
            name,
            kind: self.kind.clone(),
        }
    }
}

/// The name is what people recognise, and the id keeps production and staging apart.
fn connection_namespace(connection: &Connection) -> String {
    let name = utf8_percent_encode(&connection.name, ESCAPED_IN_A_HOST);
    let scheme = valid_scheme(&connection.service);
    format!("{scheme}://{name}.{}", connection.id)
}

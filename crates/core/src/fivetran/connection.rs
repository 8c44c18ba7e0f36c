//! Connections and destinations, as far as lineage and their health need them.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::Casing;
use crate::source::{Route, SourceSettings, names_a_table_group};

/// A connection. Lists give no `config`. A field that is missing or odd is left empty.
#[serde_with::apply(_ => #[serde(deserialize_with = "lenient")])]
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Connection {
    pub id: String,
    /// Fivetran calls a connection's name its `schema`.
    #[serde(rename = "schema")]
    pub name: String,
    pub service: String,
    pub group_id: String,
    destination_schema_names: String,
    /// The end of the last successful sync.
    pub succeeded_at: Option<Timestamp>,
    pub failed_at: Option<Timestamp>,
    pub paused: bool,
    /// In minutes.
    pub sync_frequency: Option<i64>,
    pub schedule_type: String,
    /// Publishing needs neither of these, so they stay unparsed.
    pub schedule: Option<Box<RawValue>>,
    pub status: Option<Box<RawValue>>,
    networking_method: String,
    proxy_agent_id: Option<String>,
    hybrid_deployment_agent_id: Option<String>,
    pub config: SourceSettings,
}

impl Connection {
    pub fn casing(&self) -> Casing {
        if self.destination_schema_names == "SOURCE_NAMING" {
            Casing::Kept
        } else {
            Casing::Upper
        }
    }

    /// Returns the schema and table that the connection loads if it has no schema config.
    ///
    /// Most connectors get their config at the first sync, so until then its absence says nothing.
    pub fn sole_table(&self) -> Option<(&str, &str)> {
        let loads_one = self.always_loads_one_table()
            || (self.succeeded_at.is_some() && !names_a_table_group(&self.service));
        self.name
            .split_once('.')
            .filter(|(schema, table)| loads_one && !schema.is_empty() && !table.is_empty())
    }

    pub(crate) fn always_loads_one_table(&self) -> bool {
        matches!(
            self.service.as_str(),
            "google_sheets" | "webhooks" | "kinesis"
        )
    }

    pub(crate) fn route(&self) -> Route {
        let agent = self
            .proxy_agent_id
            .as_ref()
            .or(self.hybrid_deployment_agent_id.as_ref());
        let stated = self.config.connection_type().unwrap_or_default();
        if let Some(tunnel) = self.config.tunnel() {
            Route::Tunnel(tunnel)
        } else if stated == "privatelink" || self.networking_method == "PrivateLink" {
            Route::PrivateLink
        } else {
            agent.cloned().map_or(Route::Direct, Route::Agent)
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "DestinationDetails")]
pub struct Destination {
    /// Its group has the same id.
    pub id: String,
    pub service: String,
    pub host: Option<String>,
    /// The name is as its owner typed it.
    pub database: Option<String>,
    /// Fivetran loads as this user.
    pub user: Option<String>,
}

#[serde_with::apply(_ => #[serde(deserialize_with = "lenient")])]
#[derive(Default, Deserialize)]
#[serde(default)]
struct DestinationDetails {
    id: String,
    service: String,
    config: SourceSettings,
}

impl From<DestinationDetails> for Destination {
    fn from(details: DestinationDetails) -> Self {
        Self {
            id: details.id,
            service: details.service,
            host: details.config.text("host"),
            database: details.config.text("database"),
            user: details.config.text("user"),
        }
    }
}

/// Reads a value of the wrong type as the default, so that one odd field does not cost the whole answer.
pub fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(deserializer)?.get()).unwrap_or_default())
}

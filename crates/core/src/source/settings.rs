//! The parts of a connector's config that say where its data comes from.

use serde::Deserialize;
use serde_json::Value;

use super::address;

const SSH_PORT: u16 = 22;

/// A connector's config. It has no `Debug`, so that it cannot reach a log.
#[derive(Default, Deserialize)]
pub struct SourceSettings(Value);

impl SourceSettings {
    pub fn text(&self, key: &str) -> Option<String> {
        visible(&self.0[key]).map(str::to_owned)
    }

    /// Takes a lone text for a list of one.
    pub(super) fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        let listed = &self.0[key];
        let entries = listed.as_array().map(Vec::as_slice);
        let entries = entries.unwrap_or(std::slice::from_ref(listed));
        entries.iter().filter_map(visible)
    }

    pub(super) fn is_masked(&self, key: &str) -> bool {
        let has_asterisk = self.0[key].as_str().is_some_and(|text| text.contains('*'));
        has_asterisk && visible(&self.0[key]).is_none()
    }

    pub(super) fn has_server(&self) -> bool {
        ["host", "hosts", "servers"]
            .iter()
            .any(|key| !self.0[key].is_null())
    }

    /// Returns the SSH server's `host:port`, if Fivetran connects through one and shows it.
    pub(crate) fn tunnel(&self) -> Option<String> {
        let host = self.tunnel_host().filter(|_| self.uses_tunnel())?;
        let port = self.port("tunnel_port").unwrap_or(SSH_PORT);
        Some(format!("{host}:{port}"))
    }

    pub(super) fn azure_container(&self) -> Option<String> {
        let account = self.text("storage_account_name")?.to_lowercase();
        let container = self.text("container_name")?;
        Some(format!("{container}@{account}.dfs.core.windows.net"))
    }

    /// People give Fivetran the bare id or the sheet's whole URL.
    pub(super) fn sheet_id(&self) -> Option<String> {
        let typed = self.text("sheet_id")?;
        let id = typed
            .split_once("/d/")
            .map_or(typed.as_str(), |(_, rest)| rest);
        id.split(['/', '?', '#'])
            .next()
            .filter(|id| !id.is_empty() && !id.contains(':'))
            .map(str::to_owned)
    }

    /// Returns the regular expression that chooses a table's files.
    pub(super) fn file_pattern(&self, table: &str) -> Option<&str> {
        let is_own = |file: &&Value| {
            visible(&file["table_name"]).is_some_and(|name| name.eq_ignore_ascii_case(table))
        };
        let own = self.0["files"]
            .as_array()
            .into_iter()
            .flatten()
            .find(is_own);
        own.and_then(|file| visible(&file["file_pattern"]))
            .or_else(|| visible(&self.0["pattern"]))
    }

    pub(super) fn tunnel_host(&self) -> Option<String> {
        let (host, _) = address::parse(visible(&self.0["tunnel_host"])?)?;
        Some(host)
    }

    /// A tunnel's settings can outlive its use, so they count only where no other type is stated.
    pub(super) fn uses_tunnel(&self) -> bool {
        match self.connection_type() {
            Some(stated) => stated == "sshtunnel",
            None => self.tunnel_host().is_some() || self.is_masked("tunnel_host"),
        }
    }

    /// Databases have a `connection_type` such as `SshTunnel`, and others a `connection_method` such as `SSH_TUNNEL`.
    pub(crate) fn connection_type(&self) -> Option<String> {
        let stated = visible(&self.0["connection_type"]).or(visible(&self.0["connection_method"]));
        Some(stated?.replace('_', "").to_ascii_lowercase())
    }

    pub(super) fn port(&self, key: &str) -> Option<u16> {
        let port = match &self.0[key] {
            Value::Number(number) => u16::try_from(number.as_u64()?).ok(),
            text => visible(text)?.parse().ok(),
        };
        port.filter(|port| *port != 0)
    }
}

/// Fivetran masks a value as a run of asterisks.
fn visible(value: &Value) -> Option<&str> {
    Some(value.as_str()?.trim()).filter(|text| text.chars().any(|c| c != '*'))
}

//! The server that a connection reads, named so that no other server has its name.

use super::{Route, address};
use crate::fivetran::Connection;

impl Connection {
    pub(crate) fn host(&self, key: &str) -> Option<String> {
        let (host, _) = self.address(&self.config.text(key)?)?;
        Some(host)
    }

    /// Returns `host:port`. The port may be a number, a string or part of the host.
    pub(super) fn server(&self, default_port: u16) -> Option<String> {
        let config = &self.config;
        let (host, own_port) = self.address(&config.text("host")?)?;
        let port = config.port("port").or(config.port("hana_db_port"));
        Some(format!(
            "{host}:{}",
            port.or(own_port).unwrap_or(default_port)
        ))
    }

    /// Returns the first of a cluster's sorted servers, so that reordering them does not rename it.
    pub(super) fn first_server(&self, key: &str, default_port: u16) -> Option<String> {
        self.config
            .texts(key)
            .flat_map(|entry| address::authority(entry).split(','))
            .filter_map(|typed| self.address(typed))
            .map(|(host, port)| format!("{host}:{}", port.unwrap_or(default_port)))
            .min()
    }

    /// A private address names a server only together with the way there. If that way is hidden, so is the server.
    fn address(&self, typed: &str) -> Option<(String, Option<u16>)> {
        let (host, port) = address::parse(typed)?;
        let is_loopback = address::is_loopback(&host);
        let host = match self.route() {
            _ if !is_loopback && !address::is_private(&host) => address::cluster_of(host),
            _ if self.config.uses_tunnel() && is_loopback => self.config.tunnel_host()?,
            _ if self.config.uses_tunnel() => format!("{host}.via.{}", self.config.tunnel_host()?),
            Route::Agent(agent) => format!("{host}.via.{agent}"),
            Route::Direct | Route::PrivateLink | Route::Tunnel(_) => host,
        };
        Some((host, port))
    }
}

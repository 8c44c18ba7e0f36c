//! Sources whose names may be wrong, each with the rule that puts it right.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use fivetran_lineage_core::source::{NameOrigin, Route, is_loopback, is_private};
use fivetran_lineage_core::{DesiredLineage, Rules};

use super::{Warning, WarningKind, toml_key, toml_string};
use crate::connections::title;

const PRIVATE_DOMAINS: [&str; 7] = [
    "internal",
    "local",
    "localdomain",
    "lan",
    "corp",
    "private",
    "svc",
];

/// What these warnings need of one connection's mapping.
pub struct MappedSource {
    id: String,
    pub(super) name: String,
    origin: NameOrigin,
}

impl MappedSource {
    pub fn of(connection_id: &str, desired: &DesiredLineage) -> Self {
        Self {
            id: connection_id.to_owned(),
            name: desired.name.clone(),
            // A name that no edge carries does no harm.
            origin: if desired.edges.is_empty() {
                NameOrigin::Certain
            } else {
                desired.name_origin.clone()
            },
        }
    }

    /// Returns the namespace at which Fivetran reaches the source, if that is what names it.
    pub(super) fn server(&self) -> Option<&str> {
        match &self.origin {
            NameOrigin::Server { namespace, .. } => Some(namespace),
            _ => None,
        }
    }
}

/// Gives one warning for each node that may be shared wrongly, and one for each kind of stand-in name.
pub fn doubtful_names(sources: &[MappedSource], rules: &Rules) -> Vec<Warning> {
    let mut stand_ins = BTreeMap::<&str, Vec<_>>::new();
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    for source in sources {
        let is_renamed = source.server().is_some_and(|server| {
            (rules.namespace_of_server(server)).is_some_and(|ruled| ruled != server)
        });
        if let Some((cause, lines)) = stand_in(&source.origin).filter(|_| !is_renamed) {
            stand_ins.entry(cause).or_default().push((source, lines));
        } else if let NameOrigin::Server {
            namespace,
            database,
            route,
        } = &source.origin
        {
            let sharers = by_node.entry((namespace, database)).or_default();
            sharers.push((source, route));
        }
    }

    let mut warnings = Vec::new();
    for ((namespace, _), sharers) in by_node {
        let routes: BTreeSet<&Route> = sharers.iter().map(|(_, route)| *route).collect();
        let address = Address::of(namespace);
        if routes.len() > 1
            && (may_be_reused(address.host) || address.is_shared_by_tunnels(&routes))
        {
            let apart = sharers.iter().map(|(source, _)| {
                let host = format!("{}.{}", source.name, source.id);
                (*source, address.rule_with(&host))
            });
            warnings.push(warning(
                WarningKind::SharedNode,
                format!(
                    "these connections reach the private address {namespace} by different routes, so they may \
                     be different servers that share their nodes"
                ),
                "this keeps them apart in LINEAGE_RULES; write each server's real host if other tools name it, \
                 and one namespace for all if it is one server",
                apart.collect(),
                rules,
            ));
        }
    }
    for (cause, sections) in stand_ins {
        let remedy = "put the real names into this, and add it to LINEAGE_RULES";
        let kind = WarningKind::StandInName;
        warnings.push(warning(kind, cause.into(), remedy, sections, rules));
    }
    warnings
}

/// Returns why the name is only a stand-in, and the lines of the rule that it needs.
fn stand_in(origin: &NameOrigin) -> Option<(&'static str, String)> {
    match origin {
        NameOrigin::Certain => None,
        NameOrigin::Hidden {
            scheme,
            lacks_namespace,
            lacks_database,
        } => {
            let mut lines = String::new();
            if *lacks_namespace {
                lines += &format!("namespace = \"{scheme}://{}\"\n", placeholder(scheme));
            }
            if *lacks_database {
                lines += "database = \"DATABASE\"\n";
            }
            let cause = "Fivetran does not show where these sources are, so they are named after their connections";
            Some((cause, lines))
        }
        NameOrigin::Server {
            namespace, route, ..
        } => {
            let address = Address::of(namespace);
            let is_endpoint = |label| matches!(label, "vpce" | "privatelink");
            let cause = if is_loopback(address.host) {
                "these sources are named by a loopback address, which is the same on every server"
            } else if *route == Route::PrivateLink || address.host.split('.').any(is_endpoint) {
                "these sources are named by a PrivateLink endpoint, which your other tools may not use"
            } else {
                return None;
            };
            Some((cause, address.rule_with("HOST")))
        }
    }
}

fn placeholder(scheme: &str) -> &'static str {
    match scheme {
        "s3" | "gs" => "BUCKET",
        "wasbs" => "CONTAINER@ACCOUNT.dfs.core.windows.net",
        "gsheets" => "SHEET-ID",
        "snowflake" => "ORG-ACCOUNT",
        "file" | "databricks" | "azurecosmos" => "HOST",
        _ => "HOST:PORT",
    }
}

fn warning(
    kind: WarningKind,
    message: String,
    remedy: &str,
    sections: Vec<(&MappedSource, String)>,
    rules: &Rules,
) -> Warning {
    let section = |(source, lines): &(&MappedSource, String)| {
        // A new section for the id would switch off one that is there for the name.
        match rules.section_of_connection(&source.id, &source.name) {
            Some((heading, _)) => format!("# In [connections.{}]:\n{lines}", toml_key(heading)),
            None => format!("[connections.{}]\n{lines}", toml_key(&source.id)),
        }
    };
    Warning {
        kind,
        message,
        subjects: sections
            .iter()
            .map(|(source, _)| title(&source.id, &source.name))
            .collect(),
        remedy: remedy.into(),
        rule: Some(sections.iter().map(section).collect()),
    }
}

/// The parts of a namespace such as `postgres://host:5432`.
struct Address<'a> {
    scheme: &'a str,
    host: &'a str,
    port: Option<&'a str>,
}

impl<'a> Address<'a> {
    fn of(namespace: &'a str) -> Self {
        let (scheme, server) = namespace.split_once("://").unwrap_or(("", namespace));
        let (host, port) = match server.rsplit_once(':') {
            Some((host, port)) if !server.ends_with(']') => (host, Some(port)),
            _ => (server, None),
        };
        Self { scheme, host, port }
    }

    /// Two SSH ports of one public host may lead to two machines, whose addresses then get the same name.
    fn is_shared_by_tunnels(&self, routes: &BTreeSet<&Route>) -> bool {
        let gate = self
            .host
            .split_once(".via.")
            .map_or(self.host, |(_, gate)| gate);
        let is_own =
            |route: &&&Route| matches!(route, Route::Tunnel(ssh) if Address::of(ssh).host == gate);
        routes.iter().filter(is_own).count() > 1
    }

    fn rule_with(&self, host: &str) -> String {
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        let namespace = format!("{}://{host}{port}", self.scheme);
        format!("namespace = {}\n", toml_string(&namespace))
    }
}

/// Whether two networks may each have a server of their own at this host.
fn may_be_reused(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse() {
        _ if is_private(host) => true,
        Ok(IpAddr::V4(address)) => {
            let is_carrier_grade = matches!(address.octets(), [100, 64..128, ..]);
            address.is_link_local() || is_carrier_grade
        }
        Ok(IpAddr::V6(address)) => address.is_unicast_link_local(),
        Err(_) => (host.trim_end_matches('.').rsplit_once('.'))
            .is_none_or(|(_, domain)| PRIVATE_DOMAINS.contains(&domain)),
    }
}

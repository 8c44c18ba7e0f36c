//! The `[servers]` rules. Fivetran often reaches a replica or a bastion, and only a person knows the name that
//! other tools give the server.

use std::collections::BTreeMap;

use fivetran_lineage_core::Rules;

use super::{MappedSource, Warning, toml_string, unmatched_pattern};
use crate::output::text::{abridged, safe};

const HEADING: &str = "\
# An edge joins what Airflow or dbt emit only if both name the server alike. Where Fivetran reaches a replica,
# a bastion or a private address, write the name that they use on the right, and put this into LINEAGE_RULES.
[servers]
";

/// Writes the section as it would keep today's names, with each server once. It is empty if there is no server.
pub fn server_rules(sources: &[MappedSource], rules: &Rules) -> String {
    let mut servers = BTreeMap::<&str, Vec<&str>>::new();
    for source in sources {
        if let Some(server) = source.server() {
            servers.entry(server).or_default().push(&source.name);
        }
    }
    // The section replaces the one in the file, so it keeps the servers of connections that were not planned.
    for server in rules.servers.keys() {
        if !servers
            .keys()
            .any(|known| known.eq_ignore_ascii_case(&server.0))
        {
            servers.insert(&server.0, Vec::new());
        }
    }
    let line = |(server, connections): (&&str, &Vec<&str>)| {
        let ruled = rules.namespace_of_server(server).unwrap_or(server);
        let rule = safe(format!("{} = {}", toml_string(server), toml_string(ruled)));
        match abridged(connections).join(", ") {
            connections if connections.is_empty() => format!("{rule}\n"),
            connections => format!("{rule}  # {connections}\n"),
        }
    };
    match servers.iter().map(line).collect::<String>() {
        lines if lines.is_empty() => lines,
        lines => format!("{HEADING}{lines}"),
    }
}

/// A server that has moved no longer gets its rule's name. `sources` must be those of every connection.
pub fn unmatched_servers(sources: &[MappedSource], rules: &Rules) -> Vec<Warning> {
    let reached = || sources.iter().filter_map(MappedSource::server);
    let remedy = "`plan --summary` prints the servers as Fivetran reaches them now";
    (rules.servers.keys())
        .filter(|ruled| !reached().any(|server| server.eq_ignore_ascii_case(&ruled.0)))
        .map(|ruled| unmatched_pattern("servers", ruled.0.clone(), remedy.into()))
        .collect()
}

//! Servers' addresses, as people type them into Fivetran.

use std::net::IpAddr;

/// Returns the servers of what may be a whole connection string. A password in it must not become part of a name.
pub(super) fn authority(typed: &str) -> &str {
    // What starts with an option, as `Password=…;Server=…` does, has no place that is surely a server.
    if typed
        .split([':', '/', ';', '?'])
        .next()
        .is_some_and(|start| start.contains('='))
    {
        return "";
    }
    let after_scheme = typed
        .split_once("://")
        .filter(|(scheme, _)| !scheme.contains([',', '?', ';']));
    let typed = after_scheme.map_or(typed, |(_, rest)| rest);
    // A URL's options may hold `@` and `,` too. They follow a path and start with `name=`, unlike a `?` in a password.
    let are_options = |(before, after): &(&str, &str)| {
        before.contains('/')
            && after
                .split_once('=')
                .is_some_and(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
    };
    let typed = typed
        .split_once('?')
        .filter(are_options)
        .map_or(typed, |(before, _)| before);
    // A `;` starts options, unless it is in a URL's password. Where it could be either, no server is named.
    let is_url = after_scheme.is_some_and(|(scheme, _)| !scheme.contains("sqlserver"));
    let typed = match typed.split_once(';') {
        None => typed,
        Some((before, after)) => match after.rsplit_once('@') {
            Some((password, _)) if !password.contains('=') => typed,
            Some(_) if is_url && before.contains(':') => "",
            _ => before,
        },
    };
    typed
        .rsplit_once('@')
        .map_or(typed, |(_credentials, rest)| rest)
}

/// Returns the host in lower case, and the port if there is one. An IPv6 address gets its brackets.
pub(super) fn parse(typed: &str) -> Option<(String, Option<u16>)> {
    let server = authority(typed.trim())
        .split(['/', '?'])
        .next()
        .filter(|server| !server.contains('='))?
        .trim()
        .to_lowercase();
    let (host, port) = match server.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
            (host.to_owned(), port.parse().ok())
        }
        Some(_) if !server.starts_with('[') => (format!("[{server}]"), None),
        _ => (server, None),
    };
    (!host.is_empty()).then_some((host, port))
}

/// Whether the host means "this machine", and so names no server by itself.
pub fn is_loopback(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => matches!(
            host.trim_end_matches('.'),
            "localhost" | "localhost.localdomain"
        ),
    }
}

/// Whether it is an address of RFC 1918, or in `fc00::/7`.
pub fn is_private(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    address.is_ok_and(|address| match address.to_canonical() {
        IpAddr::V4(address) => address.is_private(),
        IpAddr::V6(address) => address.is_unique_local(),
    })
}

/// Aurora's reader endpoint serves the same tables as its cluster's, which is what other tools name.
pub(super) fn cluster_of(host: String) -> String {
    if host.contains(".rds.") && host.contains(".amazonaws.com") {
        host.replacen(".cluster-ro-", ".cluster-", 1)
    } else {
        host
    }
}

//! Where Fivetran loads the connections that the settings admit.

use std::collections::BTreeMap;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::error::Result;
use fivetran_lineage_core::Placement;
use fivetran_lineage_core::fivetran::Connection;

use super::Context;

/// A Fivetran group, which has one destination.
pub struct Group {
    pub id: String,
    pub connections: Vec<Connection>,
    /// The error is one that need not concern the other groups.
    pub placement: Result<Placement>,
}

pub async fn groups(
    connections: Vec<Connection>,
    catalog: &Catalog,
    context: &Context,
) -> Result<Vec<Group>> {
    let mut by_group = BTreeMap::<String, Vec<Connection>>::new();
    for connection in connections {
        if catalog.settings.admits(
            &connection.id,
            Some(&connection.name),
            Some(&connection.group_id),
        ) {
            by_group
                .entry(connection.group_id.clone())
                .or_default()
                .push(connection);
        }
    }

    let mut groups = Vec::new();
    for (id, connections) in by_group {
        let placement = match catalog.place(&id, &context.deadline()).await {
            Err(error) if error.ends_run() => return Err(error),
            placement => placement,
        };
        groups.push(Group {
            id,
            connections,
            placement,
        });
    }
    Ok(groups)
}

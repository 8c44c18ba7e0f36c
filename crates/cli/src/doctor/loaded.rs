//! What Fivetran loads into this account, read once for the checks that need it.

use std::collections::BTreeMap;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_core::fivetran::Connection;
use fivetran_lineage_core::{DesiredLineage, Edge};

use super::check::Check;
use super::fivetran::UNREACHABLE;
use super::report::DoctorReport;
use crate::Context;
use crate::connections::title;
use crate::destinations::Group;

#[derive(Default)]
pub struct Loaded {
    /// Those that could not be read are left out.
    pub connections: Vec<LoadedConnection>,
}

pub struct LoadedConnection {
    pub id: String,
    pub has_synced: bool,
    pub desired: DesiredLineage,
}

impl Loaded {
    pub async fn read(
        groups: &[Group],
        catalog: &Catalog,
        context: &Context,
        report: &mut DoctorReport,
    ) -> Self {
        let connections: Vec<_> = groups.iter().flat_map(|group| &group.connections).collect();
        let read = async |connection: &&Connection| {
            catalog.lineage(&connection.id, &context.deadline()).await
        };
        let lineages = context.each_connection(&connections, read).await;
        let mut loaded = Self::default();
        let mut failures = BTreeMap::new();
        for (connection, desired) in connections.into_iter().zip(lineages) {
            match desired {
                Ok(desired) => loaded.connections.push(LoadedConnection {
                    id: connection.id.clone(),
                    has_synced: connection.succeeded_at.is_some(),
                    desired,
                }),
                Err(error) => {
                    let (_, titles) = failures
                        .entry(error.to_string())
                        .or_insert((error, Vec::new()));
                    titles.push(title(&connection.id, &connection.name));
                }
            }
        }
        for (error, titles) in failures.into_values() {
            report
                .error(Check::Tables, &error, UNREACHABLE)
                .subjects(titles);
        }
        loaded
    }

    pub fn any_edge(&self) -> Option<&Edge> {
        self.connections
            .iter()
            .find_map(|connection| Some(&connection.desired.edges.first()?.edge))
    }
}

//! A schema that is renamed or dropped at the source leaves Fivetran's config, and its tables stay in Snowflake.

use std::collections::BTreeSet;

use fivetran_lineage_core::TableName;

use super::fivetran::schema_id;
use super::live::Live;
use crate::Graph;

impl Live<'_> {
    /// Gives each connection the schemas that Fivetran wrote within the period, that no connection lists, and that
    /// are called after it. The connections' tables and the history must be in the graph already.
    pub fn add_former_schemas(&self, graph: &mut Graph) {
        let written = (graph.objects.iter()).filter(|(_, object)| object.loaded_at.is_some());
        let tables = written.filter_map(|(id, _)| id.parse::<TableName>().ok());
        for (database, schema) in BTreeSet::from_iter(tables.map(|it| (it.database, it.schema))) {
            let id = schema_id(&database, &schema);
            if (graph.connections.iter()).any(|it| it.target_schemas.contains(&id)) {
                continue;
            }
            let namesakes = graph.connections.iter_mut().filter(|it| {
                let target = self.targets.get(&it.group_id);
                matches!(target, Some(Ok(target)) if target.database == database)
                    && it.may_have_named(&schema)
            });
            // `shop_eu_public` belongs to `shop_eu` and not to `shop`, even if only `shop` was read.
            let owner = namesakes.max_by_key(|it| it.name.len());
            if let Some(owner) = owner.filter(|it| !it.tables.is_empty()) {
                owner.target_schemas.insert(id);
            }
        }
    }
}

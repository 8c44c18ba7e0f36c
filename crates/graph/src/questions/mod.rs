//! What is stale, what is unused, and where a column ends up. Each answer is a plain function of the [`Graph`].

pub mod affected;
pub mod freshness;
pub mod frozen;
pub mod health;
pub mod inventory;
pub mod stale;
pub mod unused;

use std::collections::{BTreeMap, BTreeSet};

use crate::{Gap, Graph, ObjectId, Part, Scope};

/// Whether the account is known to lack the table. Fivetran makes one only when it has a row for it.
pub fn is_absent(graph: &Graph, table: &str) -> bool {
    let object = graph.object(table);
    let mut gaps = graph.gaps_of(Scope::Account);
    let has_catalog = graph.period.is_some() && gaps.all(|gap| gap.part != Part::Catalog);
    // The catalog lags, so any other trace of the table counts too.
    has_catalog
        && object.created_at.is_none()
        && object.loaded_at.is_none()
        && object.feeds.is_empty()
        && object.reads.is_empty()
        && object.shares.is_empty()
}

/// Returns the gaps that concern the whole account, or that may hide a source's tables.
fn general_gaps(graph: &Graph) -> impl Iterator<Item = &Gap> {
    let is_general = |gap: &&Gap| gap.scope == Scope::Account || gap.part == Part::SourceTables;
    graph.gaps.iter().filter(is_general).filter(hides_a_table)
}

/// A question about whole tables loses nothing by a gap in their columns.
fn hides_a_table(gap: &&Gap) -> bool {
    !matches!(gap.part, Part::SourceColumns | Part::ReadColumns)
}

fn with_all_upstream<'g>(
    graph: &'g Graph,
    objects: impl Iterator<Item = &'g ObjectId>,
) -> BTreeSet<&'g ObjectId> {
    // A query through a view or a temporary table that has been dropped since leaves no link.
    let mut built_from = BTreeMap::<&ObjectId, Vec<&ObjectId>>::new();
    for (id, object) in &graph.objects {
        for built in object.reads.iter().filter_map(|read| read.wrote.as_ref()) {
            built_from.entry(built).or_default().push(id);
        }
    }
    let (mut all, mut pending) = (BTreeSet::new(), Vec::from_iter(objects));
    while let Some(id) = pending.pop() {
        if all.insert(id) {
            pending.extend(&graph.object(id).fed_by);
            pending.extend(built_from.remove(id).unwrap_or_default());
        }
    }
    all
}

//! What an incomplete read leaves open: which recorded edges may still be true, and which new names are only guesses.

use std::collections::BTreeSet;

use crate::{
    Completeness, Dataset, DesiredEdge, DesiredLineage, EdgeRecord, EdgeRecords, Reason, Skip,
    SourceKey,
};

pub(super) struct Doubt<'a> {
    /// These tables have better names on record than the read gives them, so they get no new edge.
    pub guessed: BTreeSet<&'a SourceKey>,
    /// It is `None` after a whole read. Otherwise it names the schemas and tables that are plainly left out.
    switched_off: Option<BTreeSet<&'a str>>,
}

impl<'a> Doubt<'a> {
    pub fn new(
        desired: &'a DesiredLineage,
        records: &'a EdgeRecords,
        skips: &mut Vec<Skip>,
    ) -> Self {
        let live = || records.values().filter(|record| !record.is_removed());
        // Under the connection's id, a source that had a proper name would be a second upstream.
        let named = live().filter(|record| desired.source_hidden && !record.source_hidden);
        let mut guessed: BTreeSet<_> = named.map(|record| &record.item).collect();
        if !guessed.is_empty() {
            skips.push(Reason::SourceHidden.of(&desired.name));
        }
        if let [implied] = desired.edges.as_slice()
            && desired.is_implied
            && live().any(|record| record.holds_edge() && !is_same_table(record, implied))
        {
            skips.push(Reason::NoSchemaConfig.of(&desired.name));
            guessed.insert(&implied.item);
        }
        let is_whole = desired.completeness != Completeness::Partial && guessed.is_empty();
        let chosen = desired.skips.iter().filter(|skip| skip.reason.is_routine());
        Self {
            guessed,
            switched_off: (!is_whole).then(|| chosen.map(|skip| skip.subject.as_str()).collect()),
        }
    }

    pub fn exists(&self) -> bool {
        self.switched_off.is_some()
    }

    /// Whether a table that the read gives no edge may have one all the same.
    pub fn covers(&self, item: &SourceKey) -> bool {
        self.switched_off.as_ref().is_some_and(|off| {
            !off.contains(item.schema.as_str()) && !off.contains(item.to_string().as_str())
        })
    }
}

/// A rule may change the target's database or casing, but only a schema config can rename its table.
fn is_same_table(record: &EdgeRecord, implied: &DesiredEdge) -> bool {
    let table_of = |target: &Dataset| target.name[target.parent().len()..].replace('"', "");
    let known = table_of(&record.edge.target);
    let guessed = table_of(&implied.edge.target);
    record.item == implied.item && known.eq_ignore_ascii_case(&guessed)
}

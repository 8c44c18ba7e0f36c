//! What must hold after every write, and the limits that excuse a difference. docs/publishing.md states each limit.

use std::collections::BTreeSet;

use super::observed::{self, Edge, Entry, Graph, Mapping, Neighbours};
use super::script::Id;
use super::world::World;

/// The rule that was broken, and how.
#[derive(Debug)]
pub struct Violation(pub Rule, pub String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    NoOrphan,
    SentMeansThere,
    NeighboursUntouched,
    NoFalseEdgeCreated,
    NoTableEmptied,
    WithinBudget,
    RemovalHasCause,
    TotalIsExact,
    SummaryIsCurrent,
    HolderIsListed,
    WaitingNeverResolved,
    WaitingIsNotFailing,
    CalmRunsSucceed,
    NoSilence,
    NoFalseAlarm,
    EndsTrue,
}

pub type Verdict = Result<(), Violation>;

/// So many successors may stand beside their predecessors, beyond the budget.
const OVERLAP: usize = 16;

/// A run, with what was so when it began. It may act on that, however much has changed since.
pub struct Writer {
    pub id: Id,
    pub confirms_removals: bool,
    pub has_slept: bool,
    pub world: World,
    graph: Graph,
    ledger: Vec<Entry>,
}

impl Writer {
    /// Whether the edge was true when the run began, and whether it is now.
    pub fn finds_true(&self, edge: &Edge, now: &World) -> [bool; 2] {
        [&self.world, now].map(|world| world.truth_of(self.id).contains_key(edge))
    }
}

pub struct Invariants {
    pub graph: Graph,
    pub ledger: Vec<Entry>,
    pub budgets: Option<(usize, usize)>,
    /// Tables whose lineage is known to be mended only by the next refresh.
    pub awaiting_refresh: BTreeSet<String>,
    /// Edges that a connection may believe to be there, since it cannot know better.
    pub taken_unseen: BTreeSet<(String, Edge)>,
    /// These were in Snowflake when the ledger was restored to a time before their records.
    pub lost_edges: BTreeSet<Edge>,
    /// So were these, or else a late POST brought them back after a rebuild. They go only with their edge.
    pub lost_mappings: BTreeSet<(Edge, Mapping)>,
    /// These were put on record because Snowflake had them, and only so as to be removed.
    pub swept: BTreeSet<(String, Edge)>,
    /// The ledger has had an edge into these tables on record as sent.
    pub known_tables: BTreeSet<String>,
    pub ever_sent: BTreeSet<(String, Edge)>,
    pub is_account_full: bool,
    /// A false edge may have outlived its DELETE, or its record, until the DELETE is repeated or the sweep finds it.
    pub may_have_unseen_edges: bool,
    pub was_restored: bool,
    /// These have had stale mappings on record, to be dropped by a rebuild.
    rebuilt: BTreeSet<Edge>,
    has_late_edges: bool,
    neighbours: Neighbours,
}

impl Invariants {
    pub fn new(
        snowflake: &mut simulator::snowflake::State,
        budgets: Option<(usize, usize)>,
    ) -> Self {
        Self {
            graph: Graph::new(),
            ledger: Vec::new(),
            budgets,
            awaiting_refresh: BTreeSet::new(),
            taken_unseen: BTreeSet::new(),
            lost_edges: BTreeSet::new(),
            lost_mappings: BTreeSet::new(),
            swept: BTreeSet::new(),
            known_tables: BTreeSet::new(),
            ever_sent: BTreeSet::new(),
            is_account_full: false,
            may_have_unseen_edges: false,
            was_restored: false,
            rebuilt: BTreeSet::new(),
            has_late_edges: false,
            neighbours: Neighbours::plant(snowflake),
        }
    }

    pub fn writer(&self, id: Id, confirms_removals: bool, world: &World) -> Writer {
        Writer {
            id,
            confirms_removals,
            has_slept: false,
            world: world.clone(),
            graph: self.graph.clone(),
            ledger: self.ledger.clone(),
        }
    }

    pub fn entries_of<'a>(&'a self, edge: &'a Edge) -> impl Iterator<Item = &'a Entry> {
        self.ledger.iter().filter(move |entry| entry.edge == *edge)
    }

    /// A table was dropped or recreated, and its edges went with it. With `herald`, that connection announces it.
    pub fn table_broke(
        &mut self,
        snowflake: &mut simulator::snowflake::State,
        table: &str,
        herald: Option<Id>,
    ) {
        for entry in self.ledger.iter().filter(|it| it.edge.target == table) {
            self.taken_unseen.insert(entry.holding());
            if herald != Some(&entry.owner) && !entry.is_given_up() {
                self.awaiting_refresh.insert(table.into());
            }
        }
        self.neighbours = Neighbours::plant(snowflake);
        self.look_at(snowflake);
    }

    /// Returns the graph as it was.
    pub fn look_at(&mut self, snowflake: &simulator::snowflake::State) -> Graph {
        let before = std::mem::replace(&mut self.graph, self.neighbours.ours(snowflake));
        let graph = &self.graph;
        self.lost_edges.retain(|edge| graph.contains_key(edge));
        (self.lost_mappings).retain(|(edge, _)| graph.contains_key(edge));
        before
    }

    pub fn ledger_restored(&mut self, aws: &simulator::aws::State) {
        self.ledger = observed::entries(aws);
        (self.was_restored, self.may_have_unseen_edges) = (true, true);
        self.ever_sent.clear();
        (self.lost_edges, self.lost_mappings) = self.unrecorded();
        for entry in self.ledger.iter().filter(|it| !it.is_in(&self.graph)) {
            if entry.is_sent() {
                self.taken_unseen.insert(entry.holding());
                self.awaiting_refresh.insert(entry.edge.target.clone());
            }
        }
    }

    pub fn late_post_landed(&mut self, snowflake: &simulator::snowflake::State) -> Verdict {
        self.look_at(snowflake);
        self.excuse_late_post();
        self.compare()
    }

    /// A late POST stands outside the budget for a while, and may carry a column that has been dropped since.
    fn excuse_late_post(&mut self) {
        self.has_late_edges = true;
        let mut mappings = self.unrecorded().1;
        mappings.retain(|(edge, _)| self.rebuilt.contains(edge));
        self.lost_mappings.extend(mappings);
    }

    pub fn snowflake_written(
        &mut self,
        snowflake: &simulator::snowflake::State,
        world: &World,
        by: &Writer,
    ) -> Verdict {
        if let Some(edge) = self.neighbours.first_touched(snowflake) {
            let words = format!("{} -> {}", edge.source, edge.target);
            return Err(Violation(Rule::NeighboursUntouched, words));
        }
        let before = self.look_at(snowflake);
        if by.has_slept {
            self.excuse_late_post();
        }
        for edge in before.keys() {
            if !self.graph.contains_key(edge) {
                self.excuse_holders(edge, by);
            }
        }
        // A predecessor is posted again when its successor fails. Only a read-back can show that it was not there.
        let is_predecessor = |edge: &Edge| {
            let is_recorded =
                |it: &Entry| it.owner == by.id && it.edge == *edge && it.is_in_budget();
            let truth = world.truth_of(by.id);
            by.ledger.iter().any(is_recorded) && truth.keys().any(|it| it.target == edge.target)
        };
        let is_false_and_new = |edge: &&Edge| {
            !before.contains_key(edge)
                && !by.graph.contains_key(edge)
                && !edge.is_stopgap()
                && (snowflake.variant.get_deployed || !is_predecessor(edge))
                && by.finds_true(edge, world) == [false, false]
        };
        if let Some(edge) = self.graph.keys().find(is_false_and_new) {
            return Err(Violation(Rule::NoFalseEdgeCreated, format!("{edge:?}")));
        }
        let tables: BTreeSet<_> = self.graph.keys().map(|edge| &edge.target).collect();
        if let Some((budget, _)) = self.budgets
            && (tables.len() > budget || self.graph.len() > budget + OVERLAP)
            && !self.may_have_unseen_edges
            && !self.has_late_edges
        {
            let words = format!("{} edges in Snowflake", self.graph.len());
            return Err(Violation(Rule::WithinBudget, words));
        }
        self.compare()
    }

    pub fn ledger_written(
        &mut self,
        aws: &simulator::aws::State,
        world: &World,
        by: &Writer,
    ) -> Verdict {
        let before = std::mem::replace(&mut self.ledger, observed::entries(aws));
        // The excuse ends once the record is true again.
        for entry in &self.ledger {
            if entry.is_removed() || (entry.is_sent() && entry.is_in(&self.graph)) {
                self.taken_unseen.remove(&entry.holding());
            }
            let is_new = !before.iter().any(|it| it.is_of_the_same(entry));
            if is_new && by.graph.contains_key(&entry.edge) {
                let is_false = by.finds_true(&entry.edge, world) != [true, true];
                self.swept.extend(is_false.then(|| entry.holding()));
            }
            if !entry.stale_columns.is_empty() {
                self.rebuilt.insert(entry.edge.clone());
            }
            self.lost_edges.remove(&entry.edge);
        }
        self.check_records(&before, aws, world, by)?;
        self.compare()
    }

    /// A renamed table keeps its old edge unless it gets its new one, however the run went.
    pub fn run_ended(&self, by: &Writer) -> Verdict {
        let truth = by.world.truth_of(by.id);
        let was_renamed = |entry: &&Entry| {
            entry.owner == by.id
                && entry.holds_edge()
                && by.graph.contains_key(&entry.edge)
                && !truth.contains_key(&entry.edge)
        };
        for Entry { edge, .. } in by.ledger.iter().filter(was_renamed) {
            let is_here = |other: &Edge| other.target == edge.target;
            if truth.keys().any(is_here)
                && !self.graph.keys().any(is_here)
                && !self.awaiting_refresh.contains(&edge.target)
            {
                return Err(Violation(Rule::NoTableEmptied, format!("{edge:?}")));
            }
        }
        Ok(())
    }

    /// Another holder loses its edge until the refresh if the writer rebuilds it, or removes it just as it is taken up.
    /// A sleeper's own connection loses it until the next run. Any other removal of a held edge is a violation.
    fn excuse_holders(&mut self, edge: &Edge, by: &Writer) {
        let is_rebuild = (by.world.truth_of(by.id)).contains_key(edge)
            && (self.entries_of(edge))
                .any(|it| it.owner == by.id && (by.has_slept || !it.stale_columns.is_empty()));
        let holders = self.ledger.iter().filter(|it| it.edge == *edge);
        for holder in holders.filter(|it| it.holds_edge()) {
            let has_held = |it: &Entry| it.is_of_the_same(holder) && it.holds_edge();
            if holder.owner == by.id {
                (self.taken_unseen).extend(by.has_slept.then(|| holder.holding()));
            } else if is_rebuild || !by.ledger.iter().any(has_held) {
                self.awaiting_refresh.insert(edge.target.clone());
                self.taken_unseen.insert(holder.holding());
            }
        }
    }

    fn unrecorded(&self) -> (BTreeSet<Edge>, BTreeSet<(Edge, Mapping)>) {
        let (mut edges, mut mappings) = (BTreeSet::new(), BTreeSet::new());
        for (edge, there) in &self.graph {
            if self.entries_of(edge).next().is_none() {
                edges.insert(edge.clone());
            }
            let unknown = (there.iter())
                .filter(|mapping| !self.entries_of(edge).any(|entry| entry.knows(mapping)));
            mappings.extend(unknown.map(|mapping| (edge.clone(), mapping.clone())));
        }
        (edges, mappings)
    }

    fn compare(&self) -> Verdict {
        let (edges, mappings) = self.unrecorded();
        if let Some(edge) = edges.difference(&self.lost_edges).next() {
            return Err(Violation(Rule::NoOrphan, format!("{edge:?}")));
        }
        if let Some((edge, mapping)) = mappings.difference(&self.lost_mappings).next() {
            let words = format!("the mapping {mapping:?} of {edge:?}");
            return Err(Violation(Rule::NoOrphan, words));
        }
        let is_false = |entry: &&Entry| {
            entry.is_sent()
                && !entry.is_in(&self.graph)
                && !self.taken_unseen.contains(&entry.holding())
        };
        match self.ledger.iter().find(is_false) {
            Some(entry) => Err(Violation(Rule::SentMeansThere, format!("{entry:?}"))),
            None => Ok(()),
        }
    }
}

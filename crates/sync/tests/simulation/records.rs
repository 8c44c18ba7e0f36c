//! What must hold of the ledger itself, after every write to it.

use std::collections::BTreeMap;

use super::invariants::{Invariants, Rule, Verdict, Violation, Writer};
use super::observed::{self, Entry};
use super::world::{Life, World};

impl Invariants {
    pub fn check_records(
        &mut self,
        before: &[Entry],
        aws: &simulator::aws::State,
        world: &World,
        by: &Writer,
    ) -> Verdict {
        // A run that has slept may have read Fivetran before its sleep or after it.
        let objection = |world| self.objection_to_removals(before, world, by);
        if let (Some(_), Some(words)) = (objection(&by.world), objection(world)) {
            return Err(Violation(Rule::RemovalHasCause, words));
        }
        self.check_budgets()?;
        self.check_shortcuts(before, aws)?;
        self.check_waiting()
    }

    /// A removal begins only for an edge that is false, and in a mass only if confirmed.
    fn objection_to_removals(
        &self,
        before: &[Entry],
        world: &World,
        by: &Writer,
    ) -> Option<String> {
        // The record of a table that never existed stands for no edge, so giving it up removes nothing.
        let is_edge = |entry: &&Entry| {
            entry.is_in_budget()
                || (self.graph.contains_key(&entry.edge)
                    && !self.entries_of(&entry.edge).any(Entry::holds_edge))
        };
        let standing: Vec<_> = (before.iter())
            .filter(is_edge)
            .filter(|entry| entry.owner == by.id && !entry.is_given_up())
            .collect();
        let is_given_up = |entry: &&&Entry| {
            (self.ledger.iter()).all(|now| !now.is_of_the_same(entry) || now.is_given_up())
        };
        let begun: Vec<_> = standing.iter().filter(is_given_up).collect();
        let first = begun.first()?;
        let truth = world.truth_of(by.id);
        let is_replaced = |entry: &Entry| truth.keys().any(|edge| edge.target == entry.edge.target);
        let losses = (begun.iter())
            .filter(|entry| entry.is_in_budget() && !is_replaced(entry))
            .count();
        let recorded = standing.iter().filter(|it| it.is_in_budget()).count();

        let objection = match world.sources[by.id].life {
            Life::Deleted { is_announced } if is_announced || by.confirms_removals => return None,
            Life::Deleted { .. } => "nobody announced the deletion",
            Life::Alive if begun.iter().any(|entry| truth.contains_key(&entry.edge)) => {
                "an edge is still true"
            }
            Life::Alive if losses > 10 && losses * 2 > recorded && !by.confirms_removals => {
                "it is a mass removal"
            }
            Life::Alive => return None,
        };
        Some(format!("{objection}; it begins with {first:?}"))
    }

    /// A replacement has its predecessor's target and is not new, so a connection's edges into a table count once.
    fn check_budgets(&self) -> Verdict {
        let Some((edge_budget, column_budget)) = self.budgets else {
            return Ok(());
        };
        let mut tables = BTreeMap::new();
        for entry in &self.ledger {
            if entry.is_in_budget() && !self.swept.contains(&entry.holding()) {
                let columns = tables
                    .entry((&entry.owner, &entry.edge.target))
                    .or_default();
                *columns = entry.columns.len().max(*columns);
            }
        }
        let columns: usize = tables.values().sum();
        if tables.len() + columns > edge_budget || columns > column_budget {
            let words = format!("{} tables and {columns} columns", tables.len());
            return Err(Violation(Rule::WithinBudget, words));
        }
        Ok(())
    }

    /// Checks the three things that spare a run from reading the whole ledger.
    fn check_shortcuts(&self, before: &[Entry], aws: &simulator::aws::State) -> Verdict {
        let heads = observed::heads(aws);
        let sum = |kind: &str| -> u64 {
            let shares = heads.values().map(|head| &head["head"]["usage"][kind]);
            shares.map(|share| share.as_u64().unwrap()).sum()
        };
        if let Some(total) = observed::body(aws, "total")
            && ["tables", "columns"].map(|kind| total["usage"][kind] == sum(kind)) != [true; 2]
        {
            let words = format!("{total} beside {heads:?}");
            return Err(Violation(Rule::TotalIsExact, words));
        }
        for (owner, head) in &heads {
            let own = |entry: &&Entry| entry.owner == *owner;
            let is_unchanged = before.iter().filter(own).eq(self.ledger.iter().filter(own));
            if !head["head"]["summary"].is_null() && (!is_unchanged || !head["lease"].is_null()) {
                let words = format!("{owner}: {head}");
                return Err(Violation(Rule::SummaryIsCurrent, words));
            }
            if self.ledger.iter().filter(own).any(Entry::holds_edge)
                && !observed::is_listed_as_holder(aws, owner)
            {
                return Err(Violation(Rule::HolderIsListed, owner.clone()));
            }
        }
        Ok(())
    }

    fn check_waiting(&mut self) -> Verdict {
        for entry in &self.ledger {
            if entry.is_sent() {
                self.known_tables.insert(entry.edge.target.clone());
                self.ever_sent.insert(entry.holding());
            } else if entry.is_given_up() {
                // A table that is selected again starts afresh.
                self.ever_sent.remove(&entry.holding());
            } else if entry.state == "waiting" && self.ever_sent.contains(&entry.holding()) {
                return Err(Violation(Rule::WaitingNeverResolved, format!("{entry:?}")));
            }
        }
        Ok(())
    }
}

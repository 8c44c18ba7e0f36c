//! While a trouble lasts, an alarm must stand for each connection whose edges are wrong, and for no other.

use fivetran_lineage_core::Reason;
use fivetran_lineage_sync::publish::Report;
use simulator::snowflake::ObjectName;

use super::ending::{BETWEEN_SYNCS, DAY};
use super::invariants::{Rule, Verdict, Violation};
use super::observed::{Edge, Entry};
use super::runner::Runner;
use super::script::{EMPTY_TABLE, Id, Turn, View};
use super::world::{Life, target};

/// The stack has an alarm on a metric that counts each of these.
pub const ALARMING: [Reason; 10] = [
    Reason::Unresolved,
    Reason::Rejected,
    Reason::Unreadable,
    Reason::InDoubt,
    Reason::SourceHidden,
    Reason::NameTooLong,
    Reason::RemovalHeld,
    Reason::RemovalRefused,
    Reason::RemovalUnconfirmed,
    Reason::OverBudget,
];

impl Runner<'_> {
    /// A run that always fails makes a dead letter, and one that is always put off is overdue.
    pub fn alarm(&self, report: &Report) -> Option<String> {
        let mut skips = report.skips.iter();
        let skip = skips.find(|skip| self.harness.alarming.contains(&skip.reason));
        (report.outcome.error().map(ToString::to_string)).or(skip.map(|skip| format!("{skip:?}")))
    }

    /// Requests no longer fail, but whatever is hidden, full or spent stays so for a day, and nobody acts.
    pub async fn let_troubles_last(&mut self) -> Verdict {
        self.trace.push("A day passes, with nothing mended".into());
        for id in Vec::from_iter(self.queue.waiting.iter().map(|message| message.id)) {
            self.work(Turn::calm(id)).await?;
        }
        let mut alarms = Vec::new();
        for (round, pause) in [BETWEEN_SYNCS, DAY, 3 * BETWEEN_SYNCS].iter().enumerate() {
            self.queue.wait(*pause);
            alarms.clear();
            for id in self.world.ids() {
                let report = self.sync_or_schedule(id, round).await?;
                alarms.extend(self.alarm(&report).map(|alarm| (id, alarm)));
            }
        }
        for id in self.world.ids() {
            match (self.wrong_edge(id), alarms.iter().find(|it| it.0 == id)) {
                (Some(words), None) => return Err(Violation(Rule::NoSilence, words)),
                (Some(_), Some(_)) => self.count("alarms for wrong edges"),
                (None, Some((_, alarm))) if !self.has_cause_for_alarm(id) => {
                    return Err(Violation(Rule::NoFalseAlarm, format!("{id}: {alarm}")));
                }
                (None, _) => {}
            }
        }
        Ok(())
    }

    /// Finds an edge of the connection that is wrong, and that its runs could know of.
    fn wrong_edge(&self, id: Id) -> Option<String> {
        let (graph, truth) = (&self.invariants.graph, self.world.truth());
        let own = || self.invariants.ledger.iter().filter(|it| it.owner == id);
        let source = &self.world.sources[id];
        let is_false = |entry: &&Entry| {
            // An edge that is left to another holder is that one's to answer for.
            let is_left = entry.is_given_up()
                && self
                    .invariants
                    .entries_of(&entry.edge)
                    .any(Entry::holds_edge);
            entry.is_in_budget()
                && !is_left
                && graph.contains_key(&entry.edge)
                && !truth.contains_key(&entry.edge)
                && !(entry.edge.is_stopgap() && source.view == View::HiddenHost)
        };
        if let Some(entry) = own().find(is_false) {
            return Some(format!("{entry:?} is false"));
        }
        // Fivetran shows no table, and the ledger has none. That is how every new connection looks.
        if source.view.shows_no_table() && !own().any(Entry::is_in_budget) {
            return None;
        }
        let is_missing = |edge: &Edge| {
            let stands_in = |it: &Edge| it.is_stopgap() && it.target == edge.target;
            // A shared edge that the other holder has rebuilt or removed in the last runs returns at the refresh.
            let is_taken = (self.invariants.taken_unseen).contains(&(id.into(), edge.clone()))
                && self.invariants.entries_of(edge).any(|it| it.owner != id);
            let is_stood_in_for = source.view == View::HiddenHost && graph.keys().any(stands_in);
            !(graph.contains_key(edge) || is_taken || is_stood_in_for) && self.exists(&edge.target)
        };
        let missing = self.world.truth_of(id).into_keys().find(is_missing)?;
        Some(format!("{missing:?} of {id} is missing"))
    }

    /// Whether something keeps the connection's runs from knowing that its edges are right.
    fn has_cause_for_alarm(&self, id: Id) -> bool {
        let source = &self.world.sources[id];
        let tables: Vec<_> = self.world.truth_of(id).into_keys().collect();
        // A table that Fivetran has yet to create is no cause, as long as another shows that the schema is in sight.
        let is_dropped = |edge: &Edge| {
            !self.exists(&edge.target)
                && (edge.target != target(id, EMPTY_TABLE) || tables.len() == 1)
        };
        let is_short_of_room = self.invariants.budgets.is_some() || self.invariants.is_account_full;
        self.is_quota_spent
            || match source.life {
                Life::Deleted { is_announced } => !is_announced || self.invariants.was_restored,
                Life::Alive => {
                    !matches!(source.view, View::Whole | View::NoColumns)
                        || self.is_hidden(id)
                        || tables.iter().any(is_dropped)
                        || (is_short_of_room && tables.iter().any(|it| !self.exists(&it.target)))
                        || self.is_out_of_step(id)
                }
            }
    }

    /// Whether an edge or its record is wrong, even if a limit excuses that or the other holder makes up for it.
    fn is_out_of_step(&self, id: Id) -> bool {
        let own = || self.invariants.ledger.iter().filter(|it| it.owner == id);
        let truth = self.world.truth_of(id);
        let graph = &self.invariants.graph;
        let is_sent = |edge: &Edge| {
            graph.contains_key(edge) && own().any(|it| it.edge == *edge && it.is_sent())
        };
        (truth.keys()).any(|edge| self.exists(&edge.target) && !is_sent(edge))
            || own().any(|it| !it.is_given_up() && !truth.contains_key(&it.edge))
    }

    pub fn exists(&self, table: &str) -> bool {
        (self.harness.snowflake.state()).exists(&ObjectName::parse(table))
    }
}

//! The end of every history: the troubles stop, Snowflake and the ledger must come to equal the truth, and no alarm stays.

use std::collections::BTreeSet;
use std::time::Duration;

use fivetran_lineage_core::{Reason, WebhookKind};
use fivetran_lineage_sync::publish::Report;
use serde_json::{Value, json};
use simulator::fivetran::Quota;
use simulator::snowflake::{Node, Role};

use super::invariants::{Rule, Verdict, Violation};
use super::observed::{self, Edge, Entry};
use super::runner::Runner;
use super::script::{Cause, Id, Turn, View};
use super::world::{Life, Status};

/// Every lease has run out after this.
pub const BETWEEN_SYNCS: Duration = Duration::from_secs(30 * 60);
/// Every edge is sent again after this.
pub const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// One sync lets a webhook that came out of order take effect, one removes an edge that two connections gave up
/// together, and one repeats a DELETE after an hour.
const MAX_SYNCS: usize = 3;
/// A refresh can rebuild a shared edge, and so cost the other holder a mapping until the next one. Within a week a
/// DELETE is repeated, and the deselected tables are swept. The room that this makes is taken up a day later at most.
const DAYS_TO_WAIT: [u32; 4] = [1, 1, 7, 1];

impl Runner<'_> {
    pub async fn settle(&mut self) -> Verdict {
        self.wake().await?;
        self.land_late_posts()?;
        self.queue.wait(BETWEEN_SYNCS);
        if self.setup.troubles_last {
            self.let_troubles_last().await?;
        }
        self.stop_troubles().await;
        while let Some(message) = self.queue.waiting.first() {
            let report = self.work(Turn::calm(message.id)).await?;
            succeeded(report.expect("no crash without trouble"))?;
        }
        self.sync_until_true().await?;
        for days in DAYS_TO_WAIT {
            if self.differences().is_empty() {
                break;
            }
            self.trace.push(format!("{days} days pass"));
            self.invariants.awaiting_refresh.clear();
            if days == 1 {
                self.count("refreshes waited for");
            } else {
                self.count("weeks waited for");
                self.invariants.may_have_unseen_edges = false;
                if self.invariants.is_account_full {
                    self.let_every_table_await_refresh();
                }
            }
            self.queue.wait(DAY * days);
            self.sync_until_true().await?;
        }
        if let Some((_, words)) = self.differences().pop() {
            return Err(Violation(Rule::EndsTrue, words));
        }
        if !self.invariants.lost_mappings.is_empty() {
            self.count("histories that end with a mapping off the record");
        }
        self.check_quiet().await
    }

    /// The next run raises no alarm, leaves no finding for `status`, and undoes nothing.
    async fn check_quiet(&mut self) -> Verdict {
        self.trace.push("All is true, and must stay quiet".into());
        for id in self.world.ids() {
            let report = self.sync_or_schedule(id, 0).await?;
            let head = observed::heads(&self.harness.aws.state()).remove(id);
            let findings = head.map(|head| head["head"]["findings"].clone());
            let findings = findings.filter(|findings| *findings != json!({}));
            if let Some(alarm) = self.alarm(&report).or(findings.map(|it| it.to_string())) {
                return Err(Violation(Rule::NoFalseAlarm, format!("{id}: {alarm}")));
            }
        }
        let mut differences = self.differences();
        differences.retain(|(table, _)| !self.invariants.awaiting_refresh.contains(table));
        (differences.pop()).map_or(Ok(()), |(_, words)| Err(Violation(Rule::EndsTrue, words)))
    }

    async fn stop_troubles(&mut self) {
        self.trace
            .push("The troubles stop, and the budgets are raised".into());
        self.invariants.budgets = None;
        if std::mem::take(&mut self.is_quota_low) {
            self.is_quota_spent = false;
            self.harness.fivetran.state().quota = Quota::default();
            // A client believes a low quota for half an hour, by the real clock.
            self.harness.deploy(&self.setup, self.deployed_rules).await;
        }
        self.remove_lost_edges_by_hand();
        // Tries at an edge that is refused grow further apart, up to the refresh period.
        if self.invariants.is_account_full || self.was_hidden {
            self.let_every_table_await_refresh();
        }
        for source in self.world.sources.values_mut() {
            source.view = View::Whole;
        }
        self.harness.fivetran.state().connections = self.world.shown();
        let mut missing = Vec::from_iter(self.world.truth().into_keys().map(|edge| edge.target));
        missing.retain(|table| !self.exists(table));
        let mut snowflake = self.harness.snowflake.state();
        *snowflake.role_mut() = Role::default();
        for table in missing {
            snowflake.recreate_table(&table);
            self.invariants.table_broke(&mut snowflake, &table, None);
        }
        if self.invariants.is_account_full {
            // The other producers stay, and leave room for the true edges and not one more.
            let others = snowflake.edge_count() - self.invariants.graph.len();
            self.last_cap = Some(others + self.world.truth().len());
            snowflake.variant.cap_error.0 = 400;
        }
    }

    fn let_every_table_await_refresh(&mut self) {
        let tables = self.world.truth().into_keys().map(|edge| edge.target);
        self.invariants.awaiting_refresh.extend(tables);
    }

    /// A false edge whose record went with a restored ledger is left to a person and `verify`, unless the sweep can find
    /// it: Snowflake reads edges back, Fivetran shows the table switched off, and the edge has today's name.
    fn remove_lost_edges_by_hand(&mut self) {
        let mut by_hand = self.invariants.lost_edges.clone();
        by_hand.retain(|edge| !self.world.truth().contains_key(edge));
        for (id, source) in &self.world.sources {
            for (table, status) in &source.tables {
                let is_shown = source.life == Life::Alive && *status == Status::Deselected;
                if is_shown && self.setup.can_read_back {
                    by_hand.remove(&self.world.edge(id, *table));
                }
            }
        }
        for edge in by_hand {
            self.count("lost edges removed by hand");
            let (namespace, name) = edge.source.split_once(' ').unwrap();
            let mut snowflake = self.harness.snowflake.state();
            snowflake.remove_edge(&Node::external(namespace, name), &Node::table(&edge.target));
            self.invariants.look_at(&snowflake);
        }
    }

    /// Stops when all that is wrong has a known reason to wait.
    async fn sync_until_true(&mut self) -> Verdict {
        for round in 0.. {
            let unseen = self.tables_with_unseen_edges();
            let is_excused = |table: &String| {
                self.invariants.awaiting_refresh.contains(table)
                    || unseen.contains(table)
                    || (self.invariants.is_account_full && !unseen.is_empty())
            };
            let mut differences = self.differences().into_iter();
            let Some((_, words)) = differences.find(|(table, _)| !is_excused(table)) else {
                break;
            };
            if round == MAX_SYNCS {
                return Err(Violation(Rule::EndsTrue, words));
            }
            self.trace
                .push(format!("Every connection runs, as {words}"));
            self.queue.wait(BETWEEN_SYNCS);
            for id in self.world.ids() {
                let report = succeeded(self.sync_or_schedule(id, round).await?)?;
                // An announced deletion must need no operator, unless the ledger has lost the announcement.
                let is_announced =
                    self.world.sources[id].life == Life::Deleted { is_announced: true };
                if report.count(Reason::RemovalHeld) > 0
                    && (!is_announced || self.invariants.was_restored)
                {
                    self.count("removals confirmed");
                    self.work(Turn {
                        cause: Cause::Command { confirms: true },
                        ..Turn::calm(id)
                    })
                    .await?;
                }
            }
        }
        Ok(())
    }

    /// Lists the tables with an edge that no record says to be there.
    fn tables_with_unseen_edges(&self) -> BTreeSet<String> {
        let invariants = &self.invariants;
        let mut edges: Vec<_> = invariants.graph.keys().collect();
        edges.retain(|edge| {
            invariants.may_have_unseen_edges
                && !self.world.truth().contains_key(edge)
                && invariants.entries_of(edge).all(Entry::is_removed)
        });
        edges.into_iter().map(|edge| edge.target.clone()).collect()
    }

    /// A living connection's webhook and the schedule take turns.
    pub async fn sync_or_schedule(&mut self, id: Id, round: usize) -> Result<Report, Violation> {
        let syncs = self.world.sources[id].life == Life::Alive && round.is_multiple_of(2);
        let place = self.queue.waiting.iter().filter(|it| it.id == id).count();
        self.queue.send(id, syncs.then_some(WebhookKind::Synced));
        let cause = Cause::Message {
            place,
            comes_again: false,
        };
        let report = self.work(Turn {
            cause,
            ..Turn::calm(id)
        });
        Ok(report.await?.expect("no crash without trouble"))
    }

    /// What is not as it should be, each with the table concerned, if there is one.
    pub fn differences(&self) -> Vec<(String, String)> {
        let (invariants, truth) = (&self.invariants, self.world.truth());
        let mut found = Vec::new();
        let mut differs = |edge: &Edge, words: String| {
            found.push((edge.target.clone(), format!("{edge:?} {words}")))
        };
        for edge in BTreeSet::from_iter(invariants.graph.keys().chain(truth.keys())) {
            let lingers = |mapping: &observed::Mapping| {
                (invariants.lost_mappings).contains(&(edge.clone(), mapping.clone()))
                    || (invariants.entries_of(edge))
                        .any(|entry| self.may_linger(entry) && entry.knows(mapping))
            };
            match (invariants.graph.get(edge), truth.get(edge)) {
                (Some(there), Some(due))
                    if due.is_subset(there) && there.difference(due).all(lingers) => {}
                (there, due) => differs(
                    edge,
                    format!("has {there:?} in Snowflake and {due:?} in truth"),
                ),
            }
        }
        for id in self.world.ids() {
            let mut due = self.world.truth_of(id);
            let own = invariants.ledger.iter().filter(|it| it.owner == id);
            for entry in own.filter(|entry| !entry.is_removed()) {
                let is_true = due.remove(&entry.edge).as_ref() == Some(&entry.columns);
                if !(is_true && entry.is_sent() && entry.stale_columns.is_empty()
                    || self.may_linger(entry))
                {
                    differs(&entry.edge, format!("is recorded as {entry:?}"));
                }
            }
            due.keys()
                .for_each(|edge| differs(edge, format!("is not recorded for {id}")));
        }
        if found.is_empty() {
            found.extend(self.wrong_head().map(|words| (String::new(), words)));
        }
        found
    }

    /// A known limit: the mappings of a holder that has left a shared edge can go only with the edge.
    fn may_linger(&self, entry: &Entry) -> bool {
        let holders = || (self.invariants.entries_of(&entry.edge)).filter(|it| it.holds_edge());
        let mut mappings = entry.columns.union(&entry.stale_columns);
        entry.is_given_up()
            && !entry.is_removed()
            && holders().next().is_some()
            && mappings.any(|mapping| !holders().any(|holder| holder.knows(mapping)))
    }

    /// No lease is left, no claim on the budgets beyond the records, and no deleted connection for `status` to show.
    fn wrong_head(&self) -> Option<String> {
        let is_wrong = |id: &str, head: &Value| {
            let own = || self.invariants.ledger.iter().filter(|it| it.owner == id);
            let counted = || own().filter(|entry| entry.is_in_budget());
            let columns = counted().map(|it| it.columns.len() + it.stale_columns.len());
            let usage = json!({"tables": counted().count(), "columns": columns.sum::<usize>()});
            let is_gone =
                self.world.sources[id].life != Life::Alive && own().all(Entry::is_removed);
            !head["lease"].is_null()
                || head["head"]["usage"] != usage
                || (is_gone && head["head"]["is_retired"] != true)
        };
        let heads = observed::heads(&self.harness.aws.state());
        let (id, head) = heads.iter().find(|(id, head)| is_wrong(id, head))?;
        Some(format!("the head of {id} is {head}"))
    }
}

fn succeeded(report: Report) -> Result<Report, Violation> {
    match report.outcome.label() {
        "done" | "already_done" => Ok(report),
        _ => Err(Violation(Rule::CalmRunsSucceed, report.outcome.to_string())),
    }
}

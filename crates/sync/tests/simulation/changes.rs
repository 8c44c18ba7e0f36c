//! What each change does to the model and to Snowflake, and which webhooks it causes.

use std::collections::BTreeSet;

use fivetran_lineage_core::WebhookKind;
use simulator::snowflake::ObjectName;

use super::runner::Runner;
use super::script::{Change, EMPTY_TABLE, Id, View};
use super::world::{Life, Status, schema, target};

impl Runner<'_> {
    pub fn change(&mut self, id: Id, change: Change) {
        let source = self.world.sources.get_mut(id).unwrap();
        if source.life != Life::Alive {
            return;
        }
        let mut news = Some(WebhookKind::Synced);
        match change {
            Change::AddTable(table) => drop(source.tables.insert(table, Status::Selected)),
            Change::AddEmptyTable => {
                // Only a table that no connection has loaded can still be missing.
                let is_new = !self
                    .invariants
                    .known_tables
                    .contains(&target(id, EMPTY_TABLE));
                source.tables.insert(EMPTY_TABLE, Status::Selected);
                if is_new
                    && !self
                        .invariants
                        .graph
                        .keys()
                        .any(|edge| edge.target == target(id, EMPTY_TABLE))
                {
                    self.harness
                        .snowflake
                        .state()
                        .drop_table(&target(id, EMPTY_TABLE));
                    self.invariants
                        .awaiting_refresh
                        .insert(target(id, EMPTY_TABLE));
                }
            }
            Change::FillEmptyTable => {
                let mut snowflake = self.harness.snowflake.state();
                if !snowflake.exists(&ObjectName::parse(&target(id, EMPTY_TABLE))) {
                    snowflake.recreate_table(&target(id, EMPTY_TABLE));
                }
            }
            Change::DropTable(table) => drop(source.tables.remove(&table)),
            Change::MarkDeleted(table) => drop(source.tables.insert(table, Status::MarkedDeleted)),
            Change::Deselect(table) => drop(source.tables.insert(table, Status::Deselected)),
            Change::DeselectAllButOne => source
                .tables
                .values_mut()
                .skip(1)
                .for_each(|status| *status = Status::Deselected),
            Change::ToggleColumnSelection(table, column) => {
                toggle(&mut source.deselected_columns, (table, column))
            }
            Change::MoveHost(host) => source.host = host,
            Change::Show(view) => source.view = view,
            Change::ToggleColumn(table, column) => {
                toggle(&mut self.world.toggled_columns, (table, column));
                self.invariants
                    .awaiting_refresh
                    .extend(self.world.sources.keys().map(|id| target(id, table)));
            }
            Change::Delete { is_announced } => {
                source.life = Life::Deleted { is_announced };
                news = is_announced.then_some(WebhookKind::Deleted);
            }
            Change::DeleteWithSchema => {
                source.life = Life::Deleted { is_announced: true };
                news = Some(WebhookKind::Deleted);
                let tables: Vec<_> = source.tables.keys().map(|it| target(id, *it)).collect();
                let is_loaded = (self.world.sources.iter())
                    .any(|(other, it)| it.life == Life::Alive && schema(other) == schema(id));
                for table in tables.iter().filter(|_| !is_loaded) {
                    let mut snowflake = self.harness.snowflake.state();
                    snowflake.drop_table(table);
                    self.invariants.table_broke(&mut snowflake, table, Some(id));
                }
            }
            Change::Resync { is_announced_apart } => {
                for table in source.tables.keys() {
                    let (mut snowflake, table) =
                        (self.harness.snowflake.state(), target(id, *table));
                    snowflake.recreate_table(&table);
                    self.invariants
                        .table_broke(&mut snowflake, &table, Some(id));
                }
                if is_announced_apart {
                    self.queue.send(id, Some(WebhookKind::Resync));
                } else {
                    news = Some(WebhookKind::SyncedHistory);
                }
            }
            Change::RecreateInSnowflake(table) | Change::DropInSnowflake(table) => {
                let (mut snowflake, table) = (self.harness.snowflake.state(), target(id, table));
                if matches!(change, Change::DropInSnowflake(_)) {
                    snowflake.drop_table(&table);
                    // Tries at a missing table grow further apart, up to the refresh period.
                    self.invariants.awaiting_refresh.insert(table.clone());
                } else {
                    snowflake.recreate_table(&table);
                }
                self.invariants.table_broke(&mut snowflake, &table, None);
            }
        }
        let source = &self.world.sources[id];
        if source.view == View::NoColumns {
            // Tries at columns that cannot be read grow further apart too.
            self.invariants
                .awaiting_refresh
                .extend(source.tables.keys().map(|table| target(id, *table)));
        }
        self.harness.fivetran.state().connections = self.world.shown();
        if news.is_some() {
            self.queue.send(id, news);
        }
    }
}

fn toggle<T: Ord>(set: &mut BTreeSet<T>, member: T) {
    if !set.remove(&member) {
        set.insert(member);
    }
}

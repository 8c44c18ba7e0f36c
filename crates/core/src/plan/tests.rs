use std::ops::Range;

use super::*;
use crate::fivetran::{Column, ColumnList, ColumnSink};
use crate::{
    ColumnEdge, Columns, Completeness, Dataset, DesiredEdge, DesiredLineage, Edge, EdgeState,
    Reason, Transformation, Tries,
};

const MINUTE: Duration = Duration::from_secs(60);

fn desired(host: &str, tables: Range<usize>) -> DesiredLineage {
    let node = |namespace: &str, n| Dataset {
        namespace: namespace.into(),
        name: format!("t{n:03}"),
        kind: None,
    };
    let wanted = |n| DesiredEdge {
        item: SourceKey {
            schema: "s".into(),
            table: format!("t{n:03}"),
        },
        job: String::new(),
        edge: Edge {
            source: node(host, n),
            target: node("snowflake://A-B", n),
        },
        columns: Columns::Off,
    };
    DesiredLineage {
        edges: tables.map(wanted).collect(),
        ..DesiredLineage::default()
    }
}

fn with_columns(mut desired: DesiredLineage, columns: &Columns) -> DesiredLineage {
    desired
        .edges
        .iter_mut()
        .for_each(|wanted| wanted.columns = columns.clone());
    desired
}

fn complete(names: &str) -> Columns {
    let column = |name: char| ColumnEdge {
        source: name.into(),
        target: name.into(),
        how: Transformation::Copied,
    };
    Columns::Complete(names.chars().map(column).collect())
}

fn reasons(plan: &Plan) -> Vec<Reason> {
    plan.skips.iter().map(|skip| skip.reason).collect()
}

/// A ledger to which plans are applied without fault.
struct World {
    records: EdgeRecords,
    state: ConnectionState,
    policy: Policy,
    others: Usage,
    now: Timestamp,
    is_app: bool,
}

impl World {
    fn after(first: &DesiredLineage) -> Self {
        let policy = Policy {
            refresh_after: MINUTE * 100,
            prune: true,
            edge_budget: 1000,
            column_budget: 100,
            force: false,
            confirm_removals: false,
            forget_unconfirmed: false,
        };
        let (records, state, others) = Default::default();
        let mut world = Self {
            records,
            state,
            policy,
            others,
            now: Timestamp::UNIX_EPOCH,
            is_app: false,
        };
        world.apply(first);
        world
    }

    fn inputs(&self) -> PlanInputs<'_> {
        PlanInputs {
            records: &self.records,
            state: &self.state,
            policy: self.policy,
            now: self.now,
            is_app: self.is_app,
            retries_now: false,
            resume_after: None,
        }
    }

    /// Fivetran lists the columns `a`, `b` and `c` for each table that is asked for. Also returns how many were.
    fn plan_and_count_reads(&self, desired: &DesiredLineage) -> (Plan, usize) {
        let used = self.others + Usage::of(&self.records);
        let mut diff = Diff::new(desired, self.inputs());
        diff.find_column_room(used);
        let column = |name: &str| Column {
            name_at_source: name.into(),
            name_in_destination: name.into(),
            is_hashed: false,
            is_primary_key: false,
        };
        let mut reads = 0;
        for (table, _) in diff.tables_to_ask() {
            let sink: &mut dyn ColumnSink<String> = &mut diff;
            if sink.wants(table) {
                sink.listed(
                    table,
                    ColumnList {
                        copied: ["a", "b", "c"].map(column).into(),
                        ..ColumnList::default()
                    },
                );
                reads += 1;
            }
        }
        let granted = self.policy.grant(used, diff.demand());
        (diff.plan(&self.records, granted), reads)
    }

    fn plan(&self, desired: &DesiredLineage) -> Plan {
        self.plan_and_count_reads(desired).0
    }

    /// Returns how many edges were sent, removed and held.
    fn apply(&mut self, desired: &DesiredLineage) -> (usize, usize, usize) {
        let plan = self.plan(desired);
        for send in plan.all_sends() {
            let mut record = send.record.clone();
            record.accepted(self.now);
            record.stale_columns.retain(|_| !send.rebuild);
            self.records.insert(record.edge.key(), record);
        }
        self.records.extend(
            plan.record_updates
                .iter()
                .map(|record| (record.edge.key(), record.clone())),
        );
        for record in plan.all_removals().chain(&plan.repeated_removals) {
            let stored = self.records.get_mut(&record.edge.key()).unwrap();
            stored.removed(self.now);
        }
        self.records.retain(|_, record| !record.may_be_forgotten());
        self.now += MINUTE;
        (
            plan.all_sends().count(),
            plan.all_removals().count(),
            plan.held.len(),
        )
    }
}

#[test]
fn a_replacement_is_neither_held_nor_new() {
    let mut world = World::after(&desired("a", 0..30));
    world.policy.edge_budget = 30;
    let moved = desired("b", 0..31);
    let plan = world.plan(&moved);
    assert_eq!((plan.removals.len(), plan.replacements.len()), (0, 30));
    assert_eq!(reasons(&plan), [Reason::OverBudget]);
    assert_eq!(world.apply(&moved), (30, 30, 0));
}

#[test]
fn tables_that_always_shared_a_target_do_not_replace_each_other() {
    let merged = |tables| {
        let mut desired = desired("a", tables);
        desired
            .edges
            .iter_mut()
            .for_each(|wanted| wanted.edge.target.name = "all".into());
        desired
    };
    assert_eq!(
        World::after(&merged(0..30)).apply(&merged(0..1)),
        (0, 0, 29)
    );
}

#[test]
fn nothing_is_removed_after_a_doubtful_read_or_without_prune() {
    let mut world = World::after(&desired("a", 0..3));
    assert_eq!(
        world.apply(&DesiredLineage {
            completeness: Completeness::Partial,
            ..desired("a", 0..1)
        }),
        (0, 0, 0)
    );
    let hidden = DesiredLineage {
        source_hidden: true,
        ..desired("by-id", 0..2)
    };
    assert_eq!(
        reasons(&world.plan(&hidden)),
        [Reason::SourceHidden, Reason::InDoubt]
    );
    assert_eq!(world.apply(&hidden), (0, 0, 0));
    world.policy.prune = false;
    assert_eq!(world.apply(&desired("a", 0..1)), (0, 0, 0));
}

#[test]
fn a_source_that_was_always_hidden_is_pruned_and_later_replaced() {
    let hidden = |tables| DesiredLineage {
        source_hidden: true,
        ..desired("by-id", tables)
    };
    let mut world = World::after(&hidden(0..3));
    assert_eq!(world.apply(&hidden(0..2)), (0, 1, 0));
    assert_eq!(world.apply(&desired("a", 0..2)), (2, 2, 0));
}

#[test]
fn a_replacement_knows_whether_the_budget_has_room_for_both_edges() {
    let mut world = World::after(&desired("a", 0..5));
    world.policy.edge_budget = 7;
    let moved = desired("b", 0..5);
    let mut plan = world.plan(&moved);
    let has_room = |replacement: &Replacement| plan.spare.take(replacement.overlap);
    let has_room: Vec<_> = plan.replacements.iter().map(has_room).collect();
    assert_eq!(has_room, [true, true, false, false, false]);
    world.policy.prune = false;
    assert_eq!(reasons(&world.plan(&moved)), [Reason::OverBudget; 3]);
    assert_eq!(world.apply(&moved), (2, 0, 0));
}

#[test]
fn tables_come_before_columns_and_a_list_that_did_not_fit_is_not_read_again() {
    let mut world = World::after(&DesiredLineage::default());
    world.others.tables = 988;
    let tables = with_columns(
        desired("a", 0..4),
        &Columns::FromFivetran { entry: "e1".into() },
    );
    let plan = world.plan(&tables);
    assert_eq!(
        plan.sends
            .iter()
            .map(|send| send.record.columns.len())
            .collect::<Vec<_>>(),
        [3, 3, 0, 0]
    );
    assert_eq!(
        plan.growth,
        Usage {
            tables: 4,
            columns: 6
        }
    );

    world.apply(&tables);
    let (plan, reads) = world.plan_and_count_reads(&tables);
    assert_eq!(
        (reads, plan.sends.len(), reasons(&plan)),
        (0, 0, vec![Reason::ColumnsOverBudget; 2])
    );
    world.now += MINUTE * 100;
    assert_eq!(world.plan_and_count_reads(&tables).1, 2);
    world.others.tables -= 1;
    assert_eq!(world.plan(&tables).growth.columns, 3);
}

#[test]
fn a_summary_holds_until_an_input_changes_or_an_edge_falls_due() {
    let tables = desired("a", 0..3);
    let mut world = World::after(&tables);
    assert_eq!(Summary::of(&desired("a", 0..4), world.inputs()), None);
    assert_eq!(Summary::of(&desired("a", 0..2), world.inputs()), None);
    let summary = Summary::of(&tables, world.inputs()).unwrap();
    assert!(summary.holds_for(&tables, world.inputs()));
    assert!(!summary.holds_for(&desired("b", 0..3), world.inputs()));
    world.state.due_before = Some(world.now);
    assert!(!summary.holds_for(&tables, world.inputs()));
    world.state.due_before = None;
    world.now += MINUTE * 98;
    assert!(summary.holds_for(&tables, world.inputs()));
    world.now += MINUTE;
    assert!(!summary.holds_for(&tables, world.inputs()));
}

#[test]
fn a_dropped_column_rebuilds_the_edge_and_an_added_one_does_not() {
    let table = |columns| with_columns(desired("a", 0..1), &columns);
    let mut world = World::after(&table(complete("ab")));
    let rebuilds = |world: &World, columns| {
        world
            .plan(&table(columns))
            .sends
            .first()
            .map(|send| send.rebuild)
    };
    assert_eq!(rebuilds(&world, complete("ab")), None);
    assert_eq!(rebuilds(&world, Columns::AtLeast(Vec::new())), None);
    assert_eq!(rebuilds(&world, complete("abc")), Some(false));
    assert_eq!(rebuilds(&world, complete("a")), Some(true));
    assert_eq!(rebuilds(&world, Columns::Off), Some(true));
    world.policy.prune = false;
    assert_eq!(rebuilds(&world, complete("a")), Some(false));
}

#[test]
fn a_name_beyond_snowflakes_limit_costs_only_its_table() {
    let mut tables = desired("a", 0..2);
    tables.edges[0].edge.source.name = "é".repeat(1001);
    tables.edges[1].edge.source.name = "é".repeat(1000);
    let plan = World::after(&DesiredLineage::default()).plan(&tables);
    assert_eq!(
        (plan.sends.len(), reasons(&plan)),
        (1, vec![Reason::NameTooLong])
    );
}

#[test]
fn a_delete_is_repeated_ever_more_rarely_and_its_record_goes_after_a_year() {
    let none = DesiredLineage::default();
    let mut world = World::after(&desired("a", 0..1));
    let removed_at = world.now;
    assert_eq!(world.apply(&none), (0, 1, 0));
    assert_eq!(Usage::of(&world.records), Usage::default());
    let mut repeats = Vec::new();
    for hour in 1..400 * 24 {
        world.now = removed_at + MINUTE * 60 * hour;
        if !world.plan(&none).repeated_removals.is_empty() {
            repeats.push(hour);
        }
        world.apply(&none);
    }
    assert_eq!(repeats[..5], [1, 24, 7 * 24, 30 * 24, 60 * 24]);
    assert_eq!(
        (repeats.last(), world.records.len()),
        (Some(&(390 * 24)), 0)
    );
}

#[test]
fn a_missing_schema_config_replaces_no_known_table_but_follows_a_renamed_source() {
    let implied = |host, tables| DesiredLineage {
        is_implied: true,
        ..desired(host, tables)
    };
    let mut world = World::after(&desired("a", 0..1));
    assert_eq!(
        reasons(&world.plan(&implied("a", 5..6))),
        [Reason::NoSchemaConfig, Reason::InDoubt]
    );
    assert_eq!(world.apply(&implied("a", 5..6)), (0, 0, 0));
    assert_eq!(world.apply(&implied("b", 0..1)), (1, 1, 0));
}

#[test]
fn an_app_that_keeps_none_of_its_edges_changes_nothing_until_that_is_confirmed() {
    let mut world = World::after(&desired("a", 0..3));
    world.is_app = true;
    assert_eq!(world.apply(&desired("a", 0..2)), (0, 1, 0));
    for namesake in [desired("a", 5..9), desired("b", 0..2)] {
        assert_eq!(world.apply(&namesake), (0, 0, 2));
    }
    world.policy.confirm_removals = true;
    assert_eq!(world.apply(&desired("a", 5..9)), (4, 2, 0));
}

#[test]
fn tables_that_did_not_exist_take_turns_at_the_room_and_are_a_finding_without_any() {
    let tables = desired("a", 0..3);
    let mut world = World::after(&tables);
    for record in world.records.values_mut() {
        let age: u32 = record.item.table[1..].parse().unwrap();
        record.state = EdgeState::Waiting(Tries::after(0, world.now - MINUTE * age));
    }
    world.policy.edge_budget = 1;
    let plan = world.plan(&tables);
    assert_eq!((plan.sends[0].index, plan.unresolved.len()), (2, 2));
    assert_eq!(reasons(&plan), []);
    world.others.tables = 1;
    assert_eq!(reasons(&world.plan(&tables)), [Reason::OverBudget; 3]);
}

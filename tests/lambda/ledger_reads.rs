//! What a run reads from the ledger does not grow with the other connections.

use serde_json::json;
use simulator::fivetran::Connection;

use crate::scenario::*;

fn read_units(s: &Scenario, work: impl FnOnce()) -> usize {
    s.aws.state().dynamodb.read_units = 0;
    work();
    s.aws.state().dynamodb.read_units
}

#[test]
fn an_unchanged_sync_reads_the_connections_state_and_the_ledgers_rules_and_nothing_else() {
    let s = Scenario::queued_on_stand_in(depot(numbered(100))).synced();
    assert_eq!(
        read_units(&s, || assert_has(&s.sync(), json!({"unchanged": 100}))),
        2
    );
}

#[test]
fn a_new_table_a_removal_and_a_full_budget_cost_the_same_among_any_number_of_neighbours() {
    let units_among = |neighbours: usize| {
        let s = Scenario::queued_on_stand_in(depot(["bins"]))
            .with("EDGE_BUDGET", neighbours + 2)
            .synced();
        for name in numbered(neighbours) {
            s.sync_of(
                &Connection::postgres(&name, &name, "db.depot.example", &name)
                    .tables("public", ["bins"]),
            );
        }
        [
            (depot(["bins", "crates"]), json!({"sent": 1})),
            (
                depot(["bins", "crates", "docks"]),
                json!({"skipped": {"over_budget": 1}}),
            ),
            (depot(["bins"]), json!({"removed": 1})),
        ]
        .map(|(connection, expected)| {
            read_units(&s, || assert_has(&s.sync_of(&connection), expected))
        })
    };
    assert_eq!(units_among(1), units_among(25));
}

//! How much a run reads from the ledger as the deployment grows. These are counts, so each is taken once.
//!
//! The units are DynamoDB's, as the simulator counts them, for one message to a new worker. A run reads its own state,
//! the total and the holders of its edges. A removal also reads the records of each connection that loads the same
//! source schema into the same Snowflake schema, and here there is none.

use bench::{LEDGER, Stage, database};
use simulator::fivetran::Connection;

use crate::ledger::Pipeline;
use crate::table::Row;
use crate::table::Target::Within;
use crate::table::Unit::{Kilobytes, ReadUnits};

const TABLES: usize = 3;
const FIRST: &str = "shop_0000";

pub fn ledger(_repeats: usize) -> Vec<Row> {
    let mut rows = vec![Row::under(
        "Ledger reads, an unchanged sync of 18,000 edges",
        ReadUnits,
        unchanged_sync(),
        10.0,
    )];
    for (connections, label) in [(50, "50"), (5000, "5,000")] {
        let [new_table, over_budget, removal] = one_change(connections);
        let row = |change, units, limit| {
            Row::under(
                &format!("{change}, among {label} connections on one host"),
                ReadUnits,
                units,
                limit,
            )
        };
        rows.extend([
            row("One new table", new_table, 20.0),
            row("One table over the budget", over_budget, 20.0),
            row("One removal", removal, 30.0),
        ]);
    }
    let commands = ["plan", "sync", "remove --all --yes"];
    let [small, large] = [50, 500].map(|connections| {
        let stage = synced(connections);
        commands.map(|command| {
            stage.aws.state().dynamodb.bytes_read = 0;
            stage.run(&format!("{command} --ledger-table {LEDGER}"));
            stage.aws.state().dynamodb.bytes_read as f64
        })
    });
    for (place, command) in commands.iter().enumerate() {
        let measure = format!("Bytes read by `{command}`, 500 connections");
        rows.push(Row::beside(
            &measure,
            Kilobytes,
            large[place],
            ("50 connections", small[place]),
            Within(11.0),
        ));
    }
    rows
}

fn unchanged_sync() -> f64 {
    let stage = Stage::new([database(FIRST, 18_000)]);
    Pipeline::start(&stage, &[]).sync(FIRST);
    let units = read_units(&stage, &[]);
    assert_eq!(
        stage.aws.state().count("Query"),
        2,
        "only the first sync reads records, and counts the total"
    );
    units
}

/// Gives the units for a new table, for one that does not fit the budget, and for a removal.
fn one_change(connections: usize) -> [f64; 3] {
    let stage = synced(connections);
    let budget = (connections * TABLES + 1).to_string();
    let units = [TABLES + 1, TABLES + 2, TABLES].map(|tables| {
        stage.fivetran.state().add(on_one_host(0, tables));
        let units = read_units(&stage, &[("EDGE_BUDGET", &budget)]);
        assert_eq!(
            stage.snowflake.state().edge_count(),
            connections * TABLES + usize::from(tables > TABLES)
        );
        units
    });
    stage.assert_true_graph();
    units
}

/// Syncs the first connection by a new worker, which has cached nothing.
fn read_units(stage: &Stage, settings: &[(&str, &str)]) -> f64 {
    stage.aws.state().dynamodb.read_units = 0;
    Pipeline::start(stage, settings).sync(FIRST);
    stage.aws.state().dynamodb.read_units as f64
}

fn synced(connections: usize) -> Stage {
    let stage = Stage::new((0..connections).map(|number| on_one_host(number, TABLES)));
    stage.run(&format!("sync --ledger-table {LEDGER}"));
    stage
}

fn on_one_host(number: usize, tables: usize) -> Connection {
    let mut connection = database(&format!("shop_{number:04}"), tables);
    connection.config["host"] = "shared.c9akciq32.us-east-1.rds.example.com".into();
    connection
}

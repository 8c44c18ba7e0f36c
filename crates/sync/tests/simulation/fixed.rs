//! Fixed histories, for what must not be left to chance.

use super::harness::Harness;
use super::script::{
    Among, Change, History, Mishap, SHOP, Setup, Step, TWIN, Trouble, Turn, Vendor,
};
use super::{Tally, play};

/// First sends, a shared edge given up, a rebuild, a replacement and a deleted connection.
pub fn scenario() -> History {
    let connections = vec![(SHOP, 2), (TWIN, 1)];
    let steps = vec![
        Step::Work(Turn::calm(SHOP)),
        Step::Work(Turn::calm(TWIN)),
        Step::Change(SHOP, Change::Deselect(0)),
        Step::Change(SHOP, Change::ToggleColumnSelection(1, 1)),
        Step::Work(Turn::calm(SHOP)),
        // The second change's message, which the run before has covered.
        Step::Work(Turn::calm(SHOP)),
        Step::Change(SHOP, Change::MoveHost(1)),
        Step::Work(Turn::calm(SHOP)),
        Step::Change(TWIN, Change::Delete { is_announced: true }),
        Step::Work(Turn::calm(TWIN)),
    ];
    History {
        setup: Setup {
            connections,
            has_columns: true,
            budgets: None,
            can_read_back: true,
            concurrency: 1,
            cap_status: 400,
            delete_refuses_unknown_table: false,
            troubles_last: false,
        },
        steps,
    }
}

pub async fn passes(harness: &mut Harness, history: &History) -> Tally {
    play(harness, history)
        .await
        .unwrap_or_else(|failure| panic!("{}", failure.account))
}

async fn crash_at_every_write(is_applied: bool) {
    let (mut harness, scenario, mut crashes) = (Harness::start().await, scenario(), 0);
    for (place, step) in scenario.steps.iter().enumerate() {
        let Step::Work(turn) = *step else { continue };
        for skip in 0.. {
            let trouble = Some(Trouble::once(
                Mishap::Crash,
                Among::Writes,
                skip,
                is_applied,
            ));
            // It ends with the crash: the runs that settle it are the ones to be tested.
            let steps = [
                &scenario.steps[..place],
                &[Step::Work(Turn { trouble, ..turn })],
            ]
            .concat();
            if !passes(
                &mut harness,
                &History {
                    steps,
                    ..scenario.clone()
                },
            )
            .await
            .contains_key("runs: crashed")
            {
                break;
            }
            crashes += 1;
        }
    }
    println!("crashed at each of {crashes} writes");
    assert!(crashes >= 35, "the scenario has only {crashes} writes");
}

#[tokio::test]
async fn a_crash_before_any_write_is_mended() {
    crash_at_every_write(false).await;
}

#[tokio::test]
async fn a_crash_after_any_write_is_mended() {
    crash_at_every_write(true).await;
}

#[tokio::test]
async fn a_real_timeout_of_each_vendor_is_mended() {
    let mut harness = Harness::start().await;
    let setup = Setup {
        connections: vec![(SHOP, 1)],
        has_columns: false,
        ..scenario().setup
    };
    // DynamoDB's third call takes the lease, which is a conditional write.
    for (vendor, skip) in [
        (Vendor::Fivetran, 0),
        (Vendor::Snowflake, 0),
        (Vendor::DynamoDb, 2),
    ] {
        for is_applied in [false, true] {
            let trouble = Some(Trouble::once(
                Mishap::Timeout,
                Among::CallsTo(vendor),
                skip,
                is_applied,
            ));
            let steps = vec![Step::Work(Turn {
                trouble,
                ..Turn::calm(SHOP)
            })];
            let tally = passes(
                &mut harness,
                &History {
                    setup: setup.clone(),
                    steps,
                },
            )
            .await;
            assert_eq!(
                (tally[&format!("{vendor:?}: Timeout")], tally["runs: done"]),
                // The second run is the one that must find all quiet.
                (1, 2),
                "{tally:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_mass_removal_waits_for_the_operator() {
    let setup = Setup {
        connections: vec![(SHOP, 12)],
        has_columns: false,
        ..scenario().setup
    };
    let steps = vec![
        Step::Work(Turn::calm(SHOP)),
        Step::Change(SHOP, Change::DeselectAllButOne),
    ];
    let tally = passes(&mut Harness::start().await, &History { setup, steps }).await;
    assert_eq!(tally["removals confirmed"], 1);
}

#[tokio::test]
async fn mappings_left_on_a_shared_edge_stay_on_record_until_it_goes() {
    let setup = Setup {
        connections: vec![(SHOP, 1), (TWIN, 1)],
        ..scenario().setup
    };
    let steps = vec![
        Step::Change(TWIN, Change::ToggleColumnSelection(0, 1)),
        Step::Work(Turn::calm(SHOP)),
        Step::Work(Turn::calm(TWIN)),
        Step::Change(SHOP, Change::DropTable(0)),
        Step::Work(Turn::calm(SHOP)),
        Step::Change(TWIN, Change::DropTable(0)),
    ];
    let tally = passes(&mut Harness::start().await, &History { setup, steps }).await;
    assert_eq!(tally["reports of ColumnsShared"], 1);
}

#[tokio::test]
async fn an_edge_removed_just_as_another_connection_takes_it_up_returns_at_the_refresh() {
    let mut harness = Harness::start().await;
    let setup = Setup {
        connections: vec![(SHOP, 1), (TWIN, 1)],
        has_columns: false,
        ..scenario().setup
    };
    for order in 0..200 {
        let steps = vec![
            Step::Work(Turn::calm(SHOP)),
            Step::Change(SHOP, Change::DropTable(0)),
            Step::Race(Turn::calm(SHOP), Turn::calm(TWIN), order),
        ];
        if passes(
            &mut harness,
            &History {
                setup: setup.clone(),
                steps,
            },
        )
        .await
        .contains_key("refreshes waited for")
        {
            return;
        }
    }
    panic!(
        "no order of requests loses the edge; if the race is gone, take it out of docs/publishing.md"
    );
}

#[tokio::test]
async fn a_mapping_lost_to_the_other_holders_rebuild_returns_at_the_refresh() {
    let setup = Setup {
        connections: vec![(SHOP, 1), (TWIN, 1)],
        ..scenario().setup
    };
    let steps = vec![
        Step::Work(Turn::calm(SHOP)),
        Step::Work(Turn::calm(TWIN)),
        Step::Change(SHOP, Change::ToggleColumnSelection(0, 1)),
    ];
    let tally = passes(&mut Harness::start().await, &History { setup, steps }).await;
    assert_eq!(tally["refreshes waited for"], 1);
}

#[tokio::test]
async fn a_post_that_lands_after_a_removal_or_a_rebuild_leaves_no_false_edge() {
    let setup = Setup {
        connections: vec![(SHOP, 2)],
        ..scenario().setup
    };
    let trouble = Some(Trouble::once(Mishap::Late, Among::Posts, 0, false));
    for change in [Change::Deselect(0), Change::ToggleColumnSelection(0, 1)] {
        let steps = vec![
            Step::Work(Turn {
                trouble,
                ..Turn::calm(SHOP)
            }),
            Step::Change(SHOP, change),
            Step::Work(Turn::calm(SHOP)),
        ];
        let tally = passes(
            &mut Harness::start().await,
            &History {
                setup: setup.clone(),
                steps,
            },
        )
        .await;
        assert_eq!(
            (
                tally["late POSTs applied"],
                tally.get("refreshes waited for")
            ),
            (1, None)
        );
    }
}

#[tokio::test]
async fn an_interruption_between_a_rebuilds_delete_and_its_post_leaves_the_edge_in() {
    let setup = Setup {
        connections: vec![(SHOP, 1)],
        ..scenario().setup
    };
    let mut harness = Harness::start().await;
    // The second request to Snowflake is the DELETE.
    let trouble = Some(Trouble::once(
        Mishap::Interruption,
        Among::CallsTo(Vendor::Snowflake),
        1,
        true,
    ));
    let history = History {
        setup,
        steps: Vec::new(),
    };
    let mut runner =
        super::runner::Runner::new(&mut harness, &history, super::SHORTEST_TIMEOUT).await;
    runner.work(Turn::calm(SHOP)).await.unwrap();
    runner.change(SHOP, Change::ToggleColumnSelection(0, 1));
    runner
        .work(Turn {
            trouble,
            ..Turn::calm(SHOP)
        })
        .await
        .unwrap();
    assert_eq!(
        (
            runner.tally["Snowflake: Interruption"],
            runner.invariants.graph.len()
        ),
        (1, 1)
    );
}

/// In these a rename fails in a full account, or a late POST lands on a table that was hidden.
#[tokio::test]
async fn rare_histories_keep_the_rules() {
    let mut harness = Harness::start().await;
    for seed in [2375, 5078, 6743, 6776, 7510, 7625] {
        passes(&mut harness, &History::from_seed(seed)).await;
    }
}

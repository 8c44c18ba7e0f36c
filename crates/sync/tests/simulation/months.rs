//! Fixed histories of what happens to every deployment in its first year.

use super::fixed::{passes, scenario};
use super::harness::Harness;
use super::runner::{Runner, Tally};
use super::script::{
    Among, Change, History, Mishap, Rules, SHOP, Setup, Step, Trouble, Turn, Upset, Vendor,
};

pub const WORK: Step = Step::Work(Turn::calm(SHOP));
pub const RULES: Rules = Rules {
    excluded_table: 1,
    renames: true,
};

/// One connection of two tables.
pub fn shop(steps: &[Step]) -> History {
    History {
        setup: Setup {
            connections: vec![(SHOP, 2)],
            ..scenario().setup
        },
        steps: steps.into(),
    }
}

pub fn lasting(mut history: History) -> History {
    history.setup.troubles_last = true;
    history
}

async fn tally_of(history: History) -> Tally {
    passes(&mut Harness::start().await, &history).await
}

#[tokio::test]
async fn throttling_is_waited_out_or_given_back_but_never_fails() {
    for (times, waits) in [(20, None), (100, Some(&1))] {
        let among = Among::CallsTo(Vendor::Snowflake);
        let trouble = Some(Trouble {
            times,
            ..Trouble::once(Mishap::Status(429), among, 0, false)
        });
        let throttled = Turn {
            trouble,
            ..Turn::calm(SHOP)
        };
        let tally = tally_of(shop(&[Step::Work(throttled)])).await;
        assert_eq!(tally.get("runs: waiting"), waits, "{tally:?}");
    }
}

#[tokio::test]
async fn lost_rules_change_nothing() {
    let [deploy, lose] = [Upset::DeployRules(RULES), Upset::LoseRules].map(Step::Upset);
    let tally = tally_of(shop(&[WORK, deploy, WORK, lose, WORK])).await;
    assert_eq!(tally.get("refreshes waited for"), None);
}

#[tokio::test]
async fn an_edge_that_is_removed_under_a_hidden_schema_goes_once_it_is_in_sight() {
    let hide = Step::Upset(Upset::HideSchema(SHOP));
    let deselect = Step::Change(SHOP, Change::Deselect(0));
    let tally = tally_of(lasting(shop(&[WORK, hide, deselect, WORK]))).await;
    assert_eq!(tally["weeks waited for"], 1);
}

#[tokio::test]
async fn a_connection_that_is_deleted_with_its_schema_needs_nobody() {
    let delete = Step::Change(SHOP, Change::DeleteWithSchema);
    let tally = tally_of(lasting(shop(&[WORK, delete]))).await;
    assert_eq!(tally.get("removals confirmed"), None);
}

#[tokio::test]
async fn after_a_restore_only_an_edge_under_an_old_name_needs_a_person() {
    let restore = Step::Upset(Upset::RestoreLedger);
    for (change, by_hand) in [(Change::Deselect(0), None), (Change::MoveHost(1), Some(&2))] {
        let tally = tally_of(shop(&[WORK, restore, Step::Change(SHOP, change)])).await;
        assert_eq!(tally.get("lost edges removed by hand"), by_hand);
    }
}

#[tokio::test]
async fn wherever_a_process_sleeps_the_next_run_mends_what_it_did_on_waking() {
    let toggle = Change::ToggleColumnSelection(0, 1);
    let (mut harness, history) = (Harness::start().await, shop(&[]));
    for (change, reversal) in [
        (Change::AddTable(2), Change::Deselect(2)),
        (Change::Deselect(0), Change::AddTable(0)),
        (Change::MoveHost(1), Change::MoveHost(0)),
        (toggle, toggle),
    ] {
        for requests in 0.. {
            let mut runner = Runner::new(&mut harness, &history, super::SHORTEST_TIMEOUT).await;
            runner.work(Turn::calm(SHOP)).await.unwrap();
            runner.change(SHOP, change);
            runner.sleep(SHOP, requests).await.unwrap();
            if runner.sleeper.as_ref().unwrap().future.is_none() {
                assert!(requests > 8, "{change:?} takes only {requests} requests");
                break;
            }
            runner.change(SHOP, reversal);
            let mended = async {
                runner.sync_or_schedule(SHOP, 0).await?;
                runner.wake().await?;
                runner.sync_or_schedule(SHOP, 0).await
            };
            let verdict = mended.await.map(|_| runner.differences());
            let is_true = verdict.as_ref().is_ok_and(Vec::is_empty);
            assert!(is_true, "{}\n{verdict:?}", runner.trace.join("\n"));
        }
    }
}

#[tokio::test]
async fn an_edge_that_was_never_seen_to_arrive_keeps_its_mappings_on_record() {
    let unanswered = Turn {
        trouble: Some(Trouble::once(Mishap::Crash, Among::Posts, 0, true)),
        ..Turn::calm(SHOP)
    };
    let hide = Step::Upset(Upset::HideSchema(SHOP));
    let deselect = Step::Change(SHOP, Change::Deselect(0));
    let steps = [Step::Work(unanswered), hide, WORK, deselect, WORK];
    let tally = tally_of(shop(&steps)).await;
    assert_eq!(tally["runs: crashed"], 1);
}

#[tokio::test]
async fn a_full_account_is_recognised_beside_a_predecessor_that_never_arrived() {
    // The order of a table's predecessors is that of their keys, so each host takes each part.
    for [first, second] in [[1, 2], [2, 1]] {
        let crash = Turn {
            trouble: Some(Trouble::once(Mishap::Crash, Among::Posts, 0, false)),
            ..Turn::calm(SHOP)
        };
        let steps = [
            WORK,
            Step::Change(SHOP, Change::MoveHost(first)),
            Step::Upset(Upset::FillAccount(0)),
            Step::Work(crash),
            Step::Change(SHOP, Change::MoveHost(second)),
            WORK,
        ];
        assert_eq!(tally_of(shop(&steps)).await["runs: crashed"], 1);
    }
}

//! The questions about reading, naming and deleting edges. All edges go out together, to share the two waits.

use std::collections::BTreeMap;

use super::findings::Findings;
use super::lab::{Lab, ONE_CALL};
use super::questions::{self as q, Question};
use super::scratch::{FILLED, Probe};
use super::sight::{Sight, Way};
use crate::deadline::Deadline;
use crate::fault::{Kind, Result};
use crate::http::Reply;
use crate::snowflake::graph::{Direction, Object};
use crate::snowflake::probe::{TABLE_TYPES, is_unresolved};
use crate::snowflake::sql::SqlError;

pub const TWO_COLUMNS: &[(&str, &str)] = &[("a", "A"), ("b", "B")];
const NAMES: [(&Question, Probe); 5] = [
    (&q::LOWER_CASE, Probe::LowerCase),
    (&q::QUOTED, Probe::Quoted),
    (&q::LOCATOR, Probe::Locator),
    (&q::HYPHENATED, Probe::Hyphenated),
    (&q::FOREIGN, Probe::Foreign),
];
/// Each asks whether an edge, or the edge of this column, is gone after a change.
const CHANGES: [(&Question, Probe, Option<&str>); 5] = [
    (&q::DELETE_AS_TABLE, Probe::DeleteAsTable, None),
    (&q::DELETE_AS_UNTYPED, Probe::DeleteAsUntyped, None),
    (&q::DELETE_EXTERNAL, Probe::BetweenExternals, None),
    (&q::COLUMNS_GO, Probe::DeleteWithColumns, Some("b")),
    (&q::RESEND_REPLACES, Probe::Resend, Some("b")),
];
const NO_READ_BACK: &str = "neither :get nor GET_LINEAGE showed a plain edge, so nothing can be read back";
const NEVER_SHOWED: &str = "the edge did not show; try a longer --wait";

pub async fn ask(lab: &Lab<'_>, findings: &mut Findings) -> Result<()> {
    let control = lab.post(Probe::Control, &[]).await?;
    if !control.status.is_success() {
        return Err(Kind::Setup.fault(format!(
            "a plain edge was refused: {control}; check SNOWFLAKE_ACCOUNT, INGEST LINEAGE for the user's default \
             role, and that the account is Enterprise Edition or above"
        )));
    }
    let mut replies = BTreeMap::new();
    let has_underscore = lab.snowflake.account.namespace().contains('_');
    for (_, probe) in NAMES.into_iter().filter(|(_, probe)| has_underscore || *probe != Probe::Hyphenated) {
        replies.insert(probe, lab.post(probe, &[]).await?);
    }
    for (_, probe, column) in CHANGES {
        replies.insert(probe, lab.post(probe, if column.is_some() { TWO_COLUMNS } else { &[] }).await?);
    }
    lab.post(Probe::QuotedColumn, &[("a", "A"), ("b", "\"Mixed\"")]).await?;
    lab.let_changes_show().await?;

    let way = ask_about_reading(lab, findings).await?;
    let look = async |probe, column| match way {
        Some(way) => lab.go_on().and(lab.look(way, probe, column).await),
        None => Ok(Sight::Unreadable(NO_READ_BACK.into())),
    };
    for (question, probe) in NAMES {
        match replies.get(&probe) {
            Some(reply) => judge_name(findings, question, reply, look(probe, None).await?),
            None => findings.leave_open(&[question], "this account's name has no underscore"),
        }
    }
    let (plain, quoted) =
        (look(Probe::QuotedColumn, Some("a")).await?, look(Probe::QuotedColumn, Some("b")).await?);
    findings.record(&q::QUOTED_COLUMN, shown(plain).and(quoted.is_there()));

    let mut before = Vec::new();
    for (_, probe, column) in CHANGES {
        before.push(match replies.get(&probe).filter(|reply| !reply.status.is_success()) {
            Some(refusal) => Err(format!("the edge was refused: {refusal}")),
            None => shown(look(probe, column).await?),
        });
    }
    if before.iter().any(|it| it.is_ok()) {
        change(lab).await?;
    }
    for ((question, probe, column), before) in CHANGES.into_iter().zip(before) {
        let mut answer = before.and(look(probe, column).await?.is_there()).map(|is_there| !is_there);
        if probe == Probe::DeleteWithColumns && look(probe, None).await?.is_there() == Ok(true) {
            answer = Err("the table's edge outlived its DELETE".into());
        }
        findings.record(question, answer);
    }
    Ok(())
}

async fn change(lab: &Lab<'_>) -> Result<()> {
    for (probe, target_type) in [Probe::DeleteAsTable, Probe::DeleteAsUntyped].into_iter().zip(TABLE_TYPES) {
        lab.delete_as(probe, target_type).await?;
    }
    lab.delete(Probe::BetweenExternals).await?;
    lab.delete(Probe::DeleteWithColumns).await?;
    let resent = lab.post(Probe::Resend, &[("a", "A")]).await?;
    if !resent.status.is_success() {
        return Err(Kind::Passing.fault(format!("an edge could not be sent again: {resent}")));
    }
    lab.let_changes_show().await
}

/// What was never seen cannot be seen to go.
fn shown(sight: Sight) -> std::result::Result<(), String> {
    if sight.is_there()? { Ok(()) } else { Err(NEVER_SHOWED.into()) }
}

fn judge_name(findings: &mut Findings, question: &Question, reply: &Reply, sight: Sight) {
    match sight {
        _ if is_unresolved(reply) => findings.answer_noting(question, false, "the event is refused (394919)"),
        _ if !reply.status.is_success() => findings.leave_open(&[question], &reply.to_string()),
        Sight::External => {
            findings.answer_noting(question, false, "the event is taken, and makes an external node")
        }
        sight => findings.record(question, shown(sight).map(|()| true)),
    }
}

/// Gives a way of reading that has been seen to work.
async fn ask_about_reading(lab: &Lab<'_>, findings: &mut Findings) -> Result<Option<Way>> {
    let mut working = Vec::new();
    for (question, way) in [(&q::GET, Way::Get), (&q::EXTERNAL, Way::Sql)] {
        match lab.look(way, Probe::Control, None).await? {
            Sight::Unsupported(why) => findings.answer_noting(question, false, why),
            Sight::External => {
                return Err(Kind::Setup.fault(
                    "a plain edge went to an external node, not to its table; check that SNOWFLAKE_ACCOUNT is this account",
                ));
            }
            sight => {
                working.extend((sight == Sight::Attached).then_some(way));
                findings.record(question, shown(sight).map(|()| true));
            }
        }
    }
    lab.way.set(working.first().copied());

    let deadline = Deadline::after(ONE_CALL);
    let session = lab.snowflake.session(&deadline);
    let nothing = Object::External(lab.scratch.external("Nothing")).whole();
    match session.lineage(&nothing, Direction::Downstream, 1).await? {
        _ if !working.iter().any(|way| matches!(way, Way::Sql)) => {
            findings.leave_open(&[&q::UNKNOWN_NAME], "GET_LINEAGE showed no external object");
        }
        Err(error) if !error.is_unknown_object() => findings.answer_noting(&q::UNKNOWN_NAME, false, error),
        _ => findings.answer(&q::UNKNOWN_NAME, true),
    }

    let (table, open) = (lab.scratch.table(FILLED), |error: SqlError| error.to_string());
    let statement = |name: &str| {
        format!("SELECT * FROM TABLE(SNOWFLAKE.CORE.GET_LINEAGE({name}, 'TABLE', 'UPSTREAM', 1))")
    };
    let literal = session.query(&statement(&format!("'{table}'"))).await?.map_err(open);
    let bound = session.query_bound(&statement("?"), &[&table]).await?;
    findings.record(&q::BINDS, literal.map(|_| bound.is_ok()));
    Ok(lab.way.get())
}

//! The questions about naming and deleting edges. All edges go out together, so that they share two waits.

use std::collections::BTreeMap;

use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_clients::http::Response;
use fivetran_lineage_clients::snowflake::TABLE_TYPES;

use super::findings::Findings;
use super::questions::{self as q, Question};
use super::reading;
use super::requests::is_unresolved;
use super::sandbox::Sandbox;
use super::scratch::Probe;
use super::visibility::EdgeVisibility;

pub const TWO_COLUMNS: &[(&str, &str)] = &[("a", "A"), ("b", "B")];
/// Each asks whether the probe's spelling of a table resolves.
const NAMES: [(&Question, Probe); 6] = [
    (&q::LOWER_CASE, Probe::LowerCase),
    (&q::QUOTED, Probe::Quoted),
    (&q::RESERVED_WORD, Probe::ReservedWord),
    (&q::LOCATOR, Probe::Locator),
    (&q::HYPHENATED, Probe::Hyphenated),
    (&q::FOREIGN, Probe::Foreign),
];
/// Each asks whether an edge, or the edge of this column, is gone after a change.
const CHANGES: [(&Question, Probe, Option<&str>); 6] = [
    (&q::DELETE_AS_TABLE, Probe::DeleteAsTable, None),
    (&q::DELETE_AS_UNTYPED, Probe::DeleteAsUntyped, None),
    (&q::DELETE_EXTERNAL, Probe::BetweenExternals, None),
    (&q::DELETE_SHOWS_AT_ONCE, Probe::DeleteAndRead, None),
    (&q::COLUMNS_GO, Probe::DeleteWithColumns, Some("b")),
    (&q::RESEND_REPLACES, Probe::Resend, Some("b")),
];
const NO_READ_BACK: &str =
    "neither :get nor GET_LINEAGE showed a plain edge, so nothing can be read back";

/// The response to each probe's event.
type Responses = BTreeMap<Probe, Response>;

pub async fn ask(sandbox: &Sandbox<'_>, findings: &mut Findings) -> Result<()> {
    let responses = send_all(sandbox).await?;
    sandbox.let_changes_show().await?;
    reading::ask(sandbox, findings).await?;
    ask_about_names(sandbox, &responses, findings).await?;
    ask_about_changes(sandbox, &responses, findings).await
}

async fn send_all(sandbox: &Sandbox<'_>) -> Result<Responses> {
    let control = sandbox.post(Probe::Control, &[]).await?;
    if !control.status.is_success() {
        return Err(ErrorKind::Config.error(format!(
            "a plain edge was refused: {control}; check SNOWFLAKE_ACCOUNT, INGEST LINEAGE for the user's default \
             role, and that the account is Enterprise Edition or above"
        )));
    }
    let mut responses = Responses::new();
    let has_underscore = sandbox.snowflake.account.namespace().contains('_');
    for (_, probe) in NAMES {
        if has_underscore || probe != Probe::Hyphenated {
            responses.insert(probe, sandbox.post(probe, &[]).await?);
        }
    }
    for (_, probe, column) in CHANGES {
        let columns = if column.is_some() { TWO_COLUMNS } else { &[] };
        responses.insert(probe, sandbox.post(probe, columns).await?);
    }
    sandbox
        .post(Probe::QuotedColumn, &[("a", "A"), ("b", "\"Mixed\"")])
        .await?;
    Ok(responses)
}

async fn ask_about_names(
    sandbox: &Sandbox<'_>,
    responses: &Responses,
    findings: &mut Findings,
) -> Result<()> {
    for (question, probe) in NAMES {
        match responses.get(&probe) {
            None => findings.leave_open(&[question], "this account's name has no underscore"),
            Some(response) if is_unresolved(response) => {
                findings.answer_noting(question, false, "the event is refused (394919)")
            }
            Some(response) if !response.status.is_success() => {
                findings.leave_open(&[question], &response.to_string())
            }
            Some(_) => match read(sandbox, probe, None).await? {
                EdgeVisibility::External => findings.answer_noting(
                    question,
                    false,
                    "the event is taken, and makes an external node",
                ),
                visibility => findings.record(question, visibility.require().map(|()| true)),
            },
        }
    }
    let plain = read(sandbox, Probe::QuotedColumn, Some("a")).await?;
    let quoted = read(sandbox, Probe::QuotedColumn, Some("b")).await?;
    findings.record(&q::QUOTED_COLUMN, plain.require().and(quoted.is_there()));
    Ok(())
}

async fn ask_about_changes(
    sandbox: &Sandbox<'_>,
    responses: &Responses,
    findings: &mut Findings,
) -> Result<()> {
    let mut shown = Vec::new();
    for (question, probe, column) in CHANGES {
        let before = match responses
            .get(&probe)
            .filter(|response| !response.status.is_success())
        {
            Some(refusal) => Err(format!("the edge was refused: {refusal}")),
            None => read(sandbox, probe, column).await?.require(),
        };
        match before {
            Ok(()) => shown.push((question, probe, column)),
            Err(why) => findings.leave_open(&[question], &why),
        }
    }
    if shown.is_empty() {
        return Ok(());
    }
    sandbox.delete(Probe::DeleteAndRead).await?;
    let just_after_delete = read(sandbox, Probe::DeleteAndRead, None).await?;
    change(sandbox).await?;
    sandbox.let_changes_show().await?;

    for (question, probe, column) in shown {
        let whole_edge = read(sandbox, probe, None).await?;
        let asked = match probe {
            Probe::DeleteAndRead | Probe::DeleteWithColumns
                if whole_edge.is_there() == Ok(true) =>
            {
                EdgeVisibility::Unreadable("the table's edge outlived its DELETE".into())
            }
            Probe::DeleteAndRead => just_after_delete.clone(),
            _ if column.is_some() => read(sandbox, probe, column).await?,
            _ => whole_edge,
        };
        findings.record(question, asked.is_there().map(|is_there| !is_there));
    }
    Ok(())
}

async fn change(sandbox: &Sandbox<'_>) -> Result<()> {
    for (probe, target_type) in [Probe::DeleteAsTable, Probe::DeleteAsUntyped]
        .into_iter()
        .zip(TABLE_TYPES)
    {
        sandbox.delete_as(probe, target_type).await?;
    }
    sandbox.delete(Probe::BetweenExternals).await?;
    sandbox.delete(Probe::DeleteWithColumns).await?;
    let resent = sandbox.post(Probe::Resend, &[("a", "A")]).await?;
    if !resent.status.is_success() {
        return Err(
            ErrorKind::Transient.error(format!("an edge could not be sent again: {resent}"))
        );
    }
    Ok(())
}

/// Reads by the method that was seen to work.
async fn read(sandbox: &Sandbox<'_>, probe: Probe, column: Option<&str>) -> Result<EdgeVisibility> {
    sandbox.check_interrupt()?;
    match sandbox.read_method.get() {
        Some(method) => sandbox.read(method, probe, column).await,
        None => Ok(EdgeVisibility::Unreadable(NO_READ_BACK.into())),
    }
}

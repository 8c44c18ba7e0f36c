//! The questions about reading edges back. They are asked once the control edge has had time to show.

use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_clients::snowflake::Session;
use fivetran_lineage_core::identifier::literal;

use super::findings::{Findings, Unanswered};
use super::questions as q;
use super::sandbox::{CALL_TIMEOUT, Sandbox};
use super::scratch::{FILLED, Probe};
use super::visibility::{EdgeVisibility, ReadMethod};
use fivetran_lineage_graph::get_lineage::{Address, Direction, GetLineage};

/// Also tells the sandbox the first method that was seen to work.
pub async fn ask(sandbox: &Sandbox<'_>, findings: &mut Findings) -> Result<()> {
    let mut working = Vec::new();
    for (question, method) in [(&q::GET, ReadMethod::Get), (&q::EXTERNAL, ReadMethod::Sql)] {
        match sandbox.read(method, Probe::Control, None).await? {
            EdgeVisibility::Unsupported(why) => findings.answer_noting(question, false, why),
            EdgeVisibility::External => {
                return Err(ErrorKind::Config.error(
                    "a plain edge went to an external node, not to its table; check that SNOWFLAKE_ACCOUNT is this account",
                ));
            }
            visibility => {
                working.extend((visibility == EdgeVisibility::Attached).then_some(method));
                findings.record(question, visibility.require().map(|()| true));
            }
        }
    }
    sandbox.read_method.set(working.first().copied());

    let deadline = Deadline::after(CALL_TIMEOUT);
    let session = sandbox.snowflake.session(&deadline);
    if working.contains(&ReadMethod::Sql) {
        let unknown = Address::external(sandbox.scratch.external("Nothing")).whole();
        let error = session
            .lineage(&unknown, Direction::Downstream, 1)
            .await
            .err();
        match error.map(|error| error.into_sql()).transpose()? {
            Some(error) if !error.is_unknown_object() => {
                findings.answer_noting(&q::UNKNOWN_NAME, false, error)
            }
            _ => findings.answer(&q::UNKNOWN_NAME, true),
        }
    } else {
        findings.leave_open(&[&q::UNKNOWN_NAME], "GET_LINEAGE showed no external object");
    }
    findings.settle(
        &q::BINDS,
        takes_bound_values(&session, &sandbox.scratch.table(FILLED)).await,
    )
}

/// A refusal counts only if the same statement works with a literal.
async fn takes_bound_values(
    session: &Session<'_>,
    table: &str,
) -> std::result::Result<bool, Unanswered> {
    let statement = |name: &str| {
        format!("SELECT * FROM TABLE(SNOWFLAKE.CORE.GET_LINEAGE({name}, 'TABLE', 'UPSTREAM', 1))")
    };
    session.query(&statement(&literal(table))).await?;
    let error = session.query_bound(&statement("?"), &[table]).await.err();
    Ok(error.map(|error| error.into_sql()).transpose()?.is_none())
}

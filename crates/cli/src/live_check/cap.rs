//! The questions about the cap. Snowflake shows no count, so the account is filled, and what a change costs is
//! measured by how many edges still fit after it.

use std::cell::{Cell, RefCell};

use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_clients::http::Response;
use futures_util::future::join_all;

use super::edges::TWO_COLUMNS;
use super::findings::Findings;
use super::sandbox::Sandbox;
use super::scratch::{MAX_FILLERS, Probe, REPLACED};
use super::{questions as q, say};

/// This many places are freed before each measurement, which is more than any change can take.
const FREED: usize = 4;

struct Filler<'a> {
    sandbox: &'a Sandbox<'a>,
    tried: Cell<usize>,
    accepted: RefCell<Vec<Probe>>,
}

pub async fn ask(sandbox: &Sandbox<'_>, findings: &mut Findings) -> Result<()> {
    say("filling the account's edge cap");
    let filler = Filler {
        sandbox,
        tried: Cell::new(0),
        accepted: RefCell::default(),
    };
    // Calls in flight together may be refused for their number, so the last places are filled one by one.
    filler.fill(sandbox.snowflake.concurrency).await?;
    let Some(refusal) = filler.fill(1).await? else {
        findings.leave_open(
            &q::OF_THE_CAP,
            &format!("{} edges met no cap", filler.count()),
        );
        return Ok(());
    };
    let fitted = filler.count();
    if filler.cost(async { Ok(true) }).await? != Some(0) {
        let why =
            format!("after {fitted} edges, deleting some did not make as much room: {refusal}");
        findings.leave_open(&q::OF_THE_CAP, &why);
        return Ok(());
    }
    findings.answer_noting(
        &q::CAP,
        true,
        format!("{fitted} more edges fitted; then {refusal}"),
    );

    let post = async |probe, columns| Ok(refusal_in(sandbox.post(probe, columns).await)?.is_none());
    let judge = |cost: Option<usize>, if_no: usize, if_yes: usize| match cost {
        Some(cost) if cost == if_no || cost == if_yes => Ok(cost == if_yes),
        _ => Err("the count did not add up; another producer may have been at work".to_owned()),
    };
    let columns = filler
        .cost(post(Probe::CountedColumns, TWO_COLUMNS))
        .await?;
    findings.record(
        &q::COLUMNS_USE_CAP,
        judge(columns, 1, 1 + TWO_COLUMNS.len()),
    );
    findings.record(
        &q::RESENDS_USE_CAP,
        judge(filler.cost(post(Probe::Control, &[])).await?, 0, 1),
    );
    let break_one = async {
        let is_taken = post(Probe::CountedBroken, &[]).await?;
        sandbox.replace_table(REPLACED).await.map(|()| is_taken)
    };
    findings.record(
        &q::BROKEN_EDGES_USE_CAP,
        judge(filler.cost(break_one).await?, 0, 1),
    );
    Ok(())
}

impl Filler<'_> {
    fn count(&self) -> usize {
        self.accepted.borrow().len()
    }

    /// Sends fillers until Snowflake refuses one, and returns its refusal, or `None` if there never is one.
    async fn fill(&self, concurrency: usize) -> Result<Option<String>> {
        while self.tried.get() < MAX_FILLERS {
            let first = self
                .tried
                .replace(MAX_FILLERS.min(self.tried.get() + concurrency));
            let post = async |probe| (probe, self.sandbox.post(probe, &[]).await);
            let mut refusal = None;
            for (probe, response) in
                join_all((first..self.tried.get()).map(Probe::Filler).map(post)).await
            {
                match refusal_in(response)? {
                    Some(words) => refusal = Some(words),
                    None => self.accepted.borrow_mut().push(probe),
                }
            }
            if refusal.is_some() {
                return Ok(refusal);
            }
        }
        Ok(None)
    }

    /// Measures the places that `change` takes, if that can be told. The account is full before and after.
    async fn cost(&self, change: impl Future<Output = Result<bool>>) -> Result<Option<usize>> {
        let Some(kept) = self.count().checked_sub(FREED) else {
            return Ok(None);
        };
        let freed = self.accepted.borrow_mut().split_off(kept);
        for probe in freed {
            self.sandbox.delete(probe).await?;
        }
        let is_made = change.await?;
        let is_full = self.fill(1).await?.is_some();
        Ok(FREED
            .checked_sub(self.count() - kept)
            .filter(|_| is_made && is_full))
    }
}

/// Nobody knows the cap's status, so one that is retried in vain counts too.
fn refusal_in(response: Result<Response>) -> Result<Option<String>> {
    match response {
        Ok(response) => Ok((!response.status.is_success()).then(|| response.to_string())),
        Err(error)
            if matches!(
                error.kind,
                ErrorKind::Transient | ErrorKind::RateLimited | ErrorKind::RetryAfter(_)
            ) =>
        {
            Ok(Some(error.to_string()))
        }
        Err(error) => Err(error),
    }
}

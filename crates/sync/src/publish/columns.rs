//! Reads the columns that the diff asks for. Nothing that goes wrong at Fivetran here costs a table its edge.

use fivetran_lineage_core::Reason;
use fivetran_lineage_core::fivetran::ColumnList;
use fivetran_lineage_core::plan::{ColumnRequest, Diff};

use super::Job;
use super::session::LedgerSession;
use fivetran_lineage_clients::error::{Error, Result};
use fivetran_lineage_clients::fivetran::{ColumnSink, Fivetran};

pub async fn read(
    fivetran: &Fivetran,
    job: &Job,
    diff: &mut Diff<'_>,
    ledger: &mut LedgerSession<'_>,
) -> Result<()> {
    let requests = diff.column_requests();
    if requests.is_empty() {
        return Ok(());
    }
    diff.column_room = ledger.column_room(diff.new_tables()).await?;
    let tables: Vec<_> = requests.iter().map(|request| request.item).collect();
    let mut sink = IntoDiff { diff, requests };
    let read = fivetran
        .read_columns(job.owner.key(), &tables, &job.deadline.halved(), &mut sink)
        .await;
    if let Err(error) = read {
        diff.skips
            .push(Reason::ColumnsUnread.of(&diff.desired.name).because(error));
    }
    Ok(())
}

struct IntoDiff<'a, 'd> {
    diff: &'a mut Diff<'d>,
    requests: Vec<ColumnRequest<'d>>,
}

impl ColumnSink for IntoDiff<'_, '_> {
    fn wants(&self, table: usize) -> bool {
        self.requests[table].needs_room <= self.diff.column_room
    }

    fn listed(&mut self, table: usize, columns: ColumnList) {
        self.diff.columns_listed(self.requests[table], columns);
    }

    fn refused(&mut self, table: usize, error: &Error) {
        self.diff.columns_refused(self.requests[table], error);
    }
}

//! Reads the columns of many tables: in batches where Fivetran offers that, and else one by one.

use fivetran_lineage_core::SourceKey;
use fivetran_lineage_core::fivetran::{ColumnList, ColumnSink, MAX_COLUMN_BATCH, Unread};
use futures_util::future::join_all;

use super::Fivetran;
use crate::deadline::Deadline;
use crate::error::{Error, ErrorKind, Result};

/// Each of these requests queries somebody's production database.
const TABLE_CONCURRENCY: usize = 4;
/// This many tables refused in a row are a fault of the connection's, not of theirs.
const MAX_TABLE_REFUSALS: usize = 8;
/// One refused batch may be down to one bad table. After this many, the batch call is taken to be missing.
const MAX_BATCH_REFUSALS: usize = 2;

impl Fivetran {
    /// The tables of one schema should be neighbours in the list. After an error, the rest were not asked for.
    pub async fn read_columns(
        &self,
        id: &str,
        mut unread: Unread<'_>,
        deadline: &Deadline,
        sink: &mut impl ColumnSink<Error>,
    ) -> Result<()> {
        let (mut batch_refusals, mut table_refusals) = (0, 0);
        while !unread.is_empty() {
            let mut batch = next_wanted(&mut unread, MAX_COLUMN_BATCH, sink);
            if let Some(&(_, first)) = batch.front()
                && batch_refusals < MAX_BATCH_REFUSALS
            {
                let names = Vec::from_iter(batch.iter().map(|(_, key)| key.table.as_str()));
                let listed = |(name, columns)| {
                    let place = batch.iter().position(|(_, key)| key.table == name);
                    if let Some((table, _)) = place.and_then(|place| batch.remove(place)) {
                        table_refusals = 0;
                        sink.listed(table, columns);
                    }
                };
                let read = self.columns_of_tables(id, &first.schema, &names, deadline, listed);
                match read.await {
                    Ok(()) => batch_refusals = 0,
                    Err(error) if ends_the_read(&error) => return Err(error),
                    Err(_) => batch_refusals += 1,
                }
            }
            // What the batch call left out is asked for one table at a time.
            while !batch.is_empty() {
                let group = next_wanted(&mut batch, TABLE_CONCURRENCY, sink);
                let ask = async |&(table, key): &(usize, &SourceKey)| {
                    let read = self.columns_of_table(id, &key.schema, &key.table, deadline);
                    (table, read.await)
                };
                let answers = join_all(group.iter().map(ask)).await;
                hand_over(answers, &mut table_refusals, sink)?;
            }
        }
        Ok(())
    }
}

/// Takes the next tables of one schema that the sink still wants.
fn next_wanted<'a>(
    unread: &mut Unread<'a>,
    max: usize,
    sink: &impl ColumnSink<Error>,
) -> Unread<'a> {
    let mut taken = Unread::new();
    while taken.len() < max
        && let Some(&(table, key)) = unread.front()
    {
        if taken
            .front()
            .is_some_and(|(_, first)| first.schema != key.schema)
        {
            break;
        }
        unread.pop_front();
        if sink.wants(table) {
            taken.push_back((table, key));
        }
    }
    taken
}

/// Gives the sink every answer, even after one that ends the read.
fn hand_over(
    answers: Vec<(usize, Result<ColumnList>)>,
    refusals_in_a_row: &mut usize,
    sink: &mut impl ColumnSink<Error>,
) -> Result<()> {
    let mut outcome = Ok(());
    for (table, answer) in answers {
        match answer {
            Ok(columns) => {
                *refusals_in_a_row = 0;
                sink.listed(table, columns);
            }
            Err(error) if ends_the_read(&error) => outcome = Err(error),
            Err(error) => {
                sink.refused(table, &error);
                *refusals_in_a_row += 1;
                if *refusals_in_a_row >= MAX_TABLE_REFUSALS {
                    outcome = outcome.and(Err(error));
                }
            }
        }
    }
    outcome
}

/// Whether asking in another way, or for another table, would be refused as well.
fn ends_the_read(error: &Error) -> bool {
    !matches!(
        error.kind,
        ErrorKind::Transient | ErrorKind::Forbidden | ErrorKind::Config
    )
}

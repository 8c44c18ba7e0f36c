//! Reads the columns of many tables: in batches where Fivetran offers that, and else one by one.

use std::collections::VecDeque;

use fivetran_lineage_core::SourceKey;
use fivetran_lineage_core::fivetran::{ColumnList, MAX_COLUMN_BATCH};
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

/// Takes the answers. A table is named by its place in the list that was given.
pub trait ColumnSink {
    /// The reader asks just before the table's request, so earlier answers can make that needless.
    fn wants(&self, _table: usize) -> bool {
        true
    }
    fn listed(&mut self, table: usize, columns: ColumnList);
    fn refused(&mut self, table: usize, error: &Error);
}

struct ColumnReader<'a, S> {
    fivetran: &'a Fivetran,
    connection: &'a str,
    tables: &'a [&'a SourceKey],
    deadline: &'a Deadline,
    sink: &'a mut S,
    refusals_in_a_row: usize,
}

impl Fivetran {
    /// The tables of one schema should be neighbours in the list. After an error, the rest were not asked for.
    pub async fn read_columns(
        &self,
        connection: &str,
        tables: &[&SourceKey],
        deadline: &Deadline,
        sink: &mut impl ColumnSink,
    ) -> Result<()> {
        let mut reader = ColumnReader {
            fivetran: self,
            connection,
            tables,
            deadline,
            sink,
            refusals_in_a_row: 0,
        };
        reader.read_in_batches((0..tables.len()).collect()).await
    }
}

impl<S: ColumnSink> ColumnReader<'_, S> {
    async fn read_in_batches(&mut self, mut unread: VecDeque<usize>) -> Result<()> {
        let mut batch_refusals = 0;
        loop {
            let batch = self.next(&mut unread, MAX_COLUMN_BATCH);
            let Some(&first) = batch.first() else {
                return Ok(());
            };
            let mut left_out = VecDeque::from(batch);
            if batch_refusals < MAX_BATCH_REFUSALS {
                match self
                    .read_batch(&self.tables[first].schema, &mut left_out)
                    .await
                {
                    Ok(()) => batch_refusals = 0,
                    Err(error) if ends_the_read(&error) => return Err(error),
                    Err(_) => batch_refusals += 1,
                }
            }
            self.read_one_by_one(left_out).await?;
        }
    }

    /// Takes each table that the answer lists out of `unread`.
    async fn read_batch(&mut self, schema: &str, unread: &mut VecDeque<usize>) -> Result<()> {
        let Self {
            fivetran,
            connection,
            tables,
            deadline,
            ..
        } = *self;
        let names: Vec<&str> = unread
            .iter()
            .map(|table| tables[*table].table.as_str())
            .collect();
        let listed = |(name, columns)| {
            let place = unread.iter().position(|table| tables[*table].table == name);
            if let Some(table) = place.and_then(|place| unread.remove(place)) {
                self.listed(table, columns);
            }
        };
        fivetran
            .columns_of_tables(connection, schema, &names, deadline, listed)
            .await
    }

    async fn read_one_by_one(&mut self, mut unread: VecDeque<usize>) -> Result<()> {
        while !unread.is_empty() {
            let group = self.next(&mut unread, TABLE_CONCURRENCY);
            let ask = |table: &usize| {
                let SourceKey { schema, table } = self.tables[*table];
                self.fivetran
                    .columns_of_table(self.connection, schema, table, self.deadline)
            };
            let answers = join_all(group.iter().map(ask)).await;
            let mut outcome = Ok(());
            for (table, answer) in group.into_iter().zip(answers) {
                match answer {
                    Ok(columns) => self.listed(table, columns),
                    Err(error) if ends_the_read(&error) => outcome = Err(error),
                    Err(error) => {
                        self.sink.refused(table, &error);
                        self.refusals_in_a_row += 1;
                        if self.refusals_in_a_row >= MAX_TABLE_REFUSALS {
                            outcome = outcome.and(Err(error));
                        }
                    }
                }
            }
            outcome?;
        }
        Ok(())
    }

    fn listed(&mut self, table: usize, columns: ColumnList) {
        self.refusals_in_a_row = 0;
        self.sink.listed(table, columns);
    }

    /// Takes the next tables of one schema that the sink still wants.
    fn next(&self, unread: &mut VecDeque<usize>, max: usize) -> Vec<usize> {
        let schema = |table: &usize| &self.tables[*table].schema;
        let mut taken = Vec::new();
        while taken.len() < max
            && let Some(table) = unread.pop_front_if(|next| {
                taken
                    .first()
                    .is_none_or(|first| schema(first) == schema(next))
            })
        {
            taken.extend(self.sink.wants(table).then_some(table));
        }
        taken
    }
}

/// Whether asking in another way, or for another table, would be refused as well.
fn ends_the_read(error: &Error) -> bool {
    !matches!(
        error.kind,
        ErrorKind::Transient | ErrorKind::Forbidden | ErrorKind::Config
    )
}

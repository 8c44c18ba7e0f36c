//! Reads all that Fivetran loads, for the commands that ask about sources and publish nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::error::{self, Error, ErrorKind};
use fivetran_lineage_clients::fivetran::{ColumnSink, Fivetran};
use fivetran_lineage_core::fivetran::ColumnList;
use fivetran_lineage_core::{Columns, DesiredEdge, Reason, Skip, SourceKey};
use indicatif::ProgressBar;

use crate::connections::{Choice, Named};
use crate::{Context, Result, output};

/// The minute's share of the source quota is waited for, and the hour's is not.
const MAX_QUOTA_WAIT: Duration = Duration::from_secs(60);

pub type ColumnLists = BTreeMap<SourceKey, error::Result<ColumnList>>;

/// Chooses connections as other commands do. The publisher then maps all of their tables, because a table that is
/// kept out of lineage is still loaded. It has no ledger, and so needs no AWS.
pub async fn open(named: &Named, context: &Context) -> Result<(Catalog, Choice)> {
    let catalog = context.catalog().await?;
    let choice = named.choose(&catalog, None, context).await?;
    Ok((catalog.unfiltered(), choice))
}

/// Whether tables may be loaded that the read did not show.
pub fn hides_tables(skip: &Skip) -> bool {
    matches!(
        skip.reason,
        Reason::ConnectionNotFound
            | Reason::NoSchemaConfig
            | Reason::EmptyRead
            | Reason::Unreadable
    )
}

pub fn describe(skip: &Skip) -> &str {
    match (&skip.detail, skip.reason) {
        (Some(detail), _) => detail,
        (None, Reason::EmptyRead) => "Fivetran lists no tables; check the connection's Schema tab",
        (None, reason) => reason.advice(),
    }
}

/// Splits a name that somebody typed at its dots. A part in double quotes may hold dots.
pub fn split_name(typed: &str) -> Vec<String> {
    let mut is_quoted = false;
    let parts = typed.trim().split(|character| {
        is_quoted ^= character == '"';
        character == '.' && !is_quoted
    });
    parts
        .map(|part| part.trim_matches('"').to_owned())
        .collect()
}

/// Returns a list or an error for each table, whatever the budgets. The client keeps within the source quota.
pub async fn read_columns(
    fivetran: &Fivetran,
    context: &Context,
    connection: &str,
    service: &str,
    tables: &[&DesiredEdge],
) -> ColumnLists {
    let mut sink = Collector {
        service,
        asked: Vec::new(),
        lists: ColumnLists::new(),
        bar: output::progress_bar("tables", tables.len()),
    };
    for table in tables.iter().filter(|table| table.columns == Columns::Off) {
        sink.add(
            &table.item,
            Err(ErrorKind::Config.error("Fivetran offers no list of the table's columns")),
        );
    }
    let unread = |lists: &ColumnLists| -> Vec<&SourceKey> {
        tables
            .iter()
            .map(|table| &table.item)
            .filter(|item| !lists.contains_key(item))
            .collect()
    };
    // A large connection outlasts one deadline, so it is read in rounds for as long as those get somewhere.
    loop {
        let asked = unread(&sink.lists);
        sink.asked.clone_from(&asked);
        let Err(error) = fivetran
            .read_columns(connection, &asked, &context.deadline(), &mut sink)
            .await
        else {
            break;
        };
        let left = unread(&sink.lists);
        let is_pause = match error.kind {
            ErrorKind::RetryAfter(wait) => wait <= MAX_QUOTA_WAIT,
            kind => kind == ErrorKind::OutOfTime,
        };
        if !is_pause || left.len() == asked.len() {
            left.into_iter()
                .for_each(|table| sink.add(table, Err(error.clone())));
            break;
        }
    }
    sink.bar.finish_and_clear();
    sink.lists
}

struct Collector<'a> {
    service: &'a str,
    asked: Vec<&'a SourceKey>,
    lists: ColumnLists,
    bar: ProgressBar,
}

impl Collector<'_> {
    fn add(&mut self, table: &SourceKey, list: error::Result<ColumnList>) {
        self.lists.insert(table.clone(), list);
        self.bar.inc(1);
    }
}

impl ColumnSink for Collector<'_> {
    fn listed(&mut self, table: usize, columns: ColumnList) {
        self.add(self.asked[table], Ok(columns.as_loaded_from(self.service)));
    }

    fn refused(&mut self, table: usize, error: &Error) {
        self.add(self.asked[table], Err(error.clone()));
    }
}

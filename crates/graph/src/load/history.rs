//! Reads and writes, from `ACCESS_HISTORY`.
//!
//! The statements aggregate, since a company has millions of rows. Objects are matched by name, since a table that is
//! made again has a new id.

use std::collections::BTreeSet;

use fivetran_lineage_clients::snowflake::sql::{Row, Rows};
use fivetran_lineage_core::TableName;
use fivetran_lineage_core::identifier::literal;

use super::live::{Live, Step, stored_table, time_in, unquoted, view_failure};
use crate::{Graph, ObjectId, Part, Period, Read, Scope, reader_views};

pub const READS: &str = include_str!("reads.sql");
pub const WRITES: &str = include_str!("writes.sql");
const WRITTEN_COLUMNS: &str = include_str!("written_columns.sql");
/// Snowflake puts this in the place of what it cuts from a large record.
const TRUNCATED: &str = "TRUNCATED";
/// Fivetran fills a table with a new name in such a schema for each load, and then merges it.
const STAGING_TABLES: &str = "'%.FIVETRAN_%_STAGING.%'";

impl Live<'_> {
    pub fn history_statement(&self, template: &str) -> String {
        // No user has a blank name, and the list must not be empty.
        let loaders = self.loaders.iter().map(|user| literal(user));
        let loaders = Vec::from_iter(loaders.chain(self.loaders.is_empty().then(|| literal(" "))));
        let since = format!("DATEADD(DAY, -{}, CURRENT_TIMESTAMP())", self.days());
        template
            .replace("{views}", reader_views::SCHEMA)
            .replace("{since}", &since)
            .replace("{staging}", STAGING_TABLES)
            .replace("{loaders}", &loaders.join(", "))
    }

    /// The account's tables must be in the graph already.
    pub fn add_history(&mut self, graph: &mut Graph, reads: &Rows, writes: Option<&Rows>) {
        let writes = || writes.into_iter().flat_map(Rows::iter);
        let times = (reads.iter().chain(writes())).filter_map(|row| time_in(row, "FIRST_AT"));
        match times.min() {
            Some(first) => graph.period = Some(Period::ending(graph.taken_at, self.days(), first)),
            None => graph.add_gap(Scope::Account, Part::Reads, reader_views::NO_HISTORY),
        }
        for row in reads.iter() {
            if self.add_read(graph, row).is_none() {
                let reason = "a row of the history could not be understood; please report this";
                graph.add_gap(Scope::Account, Part::Reads, reason);
            }
        }
        for object in graph.objects.values_mut() {
            object.tidy_reads(self.options.with_users);
        }
        for row in writes() {
            let Some(id) = row.get("OBJECT_NAME").and_then(id_of) else {
                continue;
            };
            if row.get("IS_LOAD") != Some("1") {
                self.written_by_others.insert(id);
            } else if let Some(object) = graph.objects.get_mut(&id) {
                object.loaded_at = object.loaded_at.max(time_in(row, "LAST_AT"));
            }
        }
    }

    fn add_read(&self, graph: &mut Graph, row: Row<'_>) -> Option<()> {
        let text = |cell| row.get(cell).filter(|it| !it.is_empty()).map(String::from);
        let columns: Vec<String> = serde_json::from_str(row.get("COLUMN_NAMES")?).ok()?;
        let columns = columns.iter().filter(|column| !column.is_empty());
        let read = Read {
            role: text("ROLE_NAME"),
            client: text("CLIENT_NAME"),
            user: text("USER_NAME"),
            columns: columns.map(|column| unquoted(column)).collect(),
            wrote: (row.get("WROTE")).map(|name| id_of(name).unwrap_or(Read::EXPORT.into())),
            is_through_view: row.get("IS_DIRECT")? == "0",
            count: row.get("QUERIES")?.parse().ok()?,
            days: row.get("ACTIVE_DAYS")?.parse().ok()?,
            last_at: time_in(row, "LAST_AT")?,
        };
        let name = row.get("OBJECT_NAME")?;
        let table = stored_table(name);
        let is_loader = |user: &String| self.loaders.contains(&user.to_uppercase());
        if read.user.as_ref().is_some_and(is_loader)
            && !is_transformation(graph, table.as_ref(), &read)
        {
            return Some(());
        }
        let cut_short = |what: &str| {
            format!(
                "Snowflake cut short the record of a query by {} on {}, so the {what} that it read are unknown; ask \
                 its owner, or give --days that leave it out",
                read.role.as_deref().unwrap_or("an unknown role"),
                read.last_at.strftime("%F"),
            )
        };
        let Some(id) = table.map(|table| table.to_string()) else {
            if name == TRUNCATED {
                graph.add_gap(Scope::Account, Part::Reads, cut_short("tables"));
            }
            return Some(());
        };
        if read.columns.contains(TRUNCATED) {
            graph.add_gap(
                Scope::Object(id.clone()),
                Part::ReadColumns,
                cut_short("columns"),
            );
        }
        let exists = |id: &str| graph.object(id).created_at.is_some();
        if let Some(target) = &read.wrote
            && !read.is_through_view
            && exists(target)
            && (exists(&id) || graph.object(&id).is_stream())
        {
            graph.link(&id, target);
        }
        graph.object_mut(&id).reads.push(read);
        Some(())
    }

    /// Says which columns the links that writes made carry, with one statement for the whole account.
    pub async fn written_columns(&mut self, graph: &mut Graph) {
        if graph.period.is_none() || !self.steps_taken.insert(Step::WrittenColumns) {
            return;
        }
        let rows = match self.query(&self.history_statement(WRITTEN_COLUMNS)).await {
            Ok(rows) => rows,
            // The links then stay known by table, which hides no use.
            Err(failure) => {
                let cause = view_failure(failure);
                graph.notes.insert(format!(
                    "The history did not say which columns fill which: {cause}."
                ));
                return;
            }
        };
        for row in rows.iter() {
            add_column_pairs(graph, row);
        }
        for object in graph.objects.values_mut() {
            let mut unlisted = BTreeSet::new();
            for read in object.reads.iter().filter(|read| !read.is_through_view) {
                let Some((target, link)) =
                    (read.wrote.as_ref()).and_then(|it| Some((it, object.feeds.get_mut(it)?)))
                else {
                    continue;
                };
                if read.columns.is_empty() || read.columns.contains(TRUNCATED) {
                    unlisted.insert(target);
                }
                link.is_complete = !unlisted.contains(target);
                for column in &read.columns {
                    link.columns.entry(column.clone()).or_default();
                }
            }
        }
    }
}

fn add_column_pairs(graph: &mut Graph, row: Row<'_>) -> Option<()> {
    let [source, target] = ["SOURCE_NAME", "TARGET_NAME"].map(|cell| id_of(row.get(cell)?));
    let link = graph.objects.get_mut(&source?)?.feeds.get_mut(&target?)?;
    let pairs: Vec<(String, String)> = serde_json::from_str(row.get("COLUMN_PAIRS")?).ok()?;
    for (from, to) in pairs {
        let filled = link.columns.entry(unquoted(&from)).or_default();
        filled.insert(unquoted(&to));
    }
    Some(())
}

/// Fivetran's user also runs its customers' transformations, which build lasting tables in other schemas.
fn is_transformation(graph: &Graph, table: Option<&TableName>, read: &Read) -> bool {
    let lasting = (read.wrote.as_ref()).filter(|id| graph.object(id).created_at.is_some());
    let target = lasting.and_then(|id| id.parse::<TableName>().ok());
    (table.zip(target)).is_some_and(|(a, b)| (&a.database, &a.schema) != (&b.database, &b.schema))
}

fn id_of(written: &str) -> Option<ObjectId> {
    stored_table(written).map(|name| name.to_string())
}

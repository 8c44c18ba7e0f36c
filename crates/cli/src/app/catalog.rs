//! The tables' column lists, from a file or from Snowflake.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::snowflake::Snowflake;
use fivetran_lineage_clients::snowflake::sql::QueryError;
use fivetran_lineage_clients::{error, text_file};
use fivetran_lineage_core::rules::check_decoded;
use fivetran_lineage_core::{TableName, identifier};
use fivetran_lineage_nextjs::ColumnLists;
use futures_util::{StreamExt, stream};
use serde::Deserialize;

/// Names are parsed while the JSON is, so that an error has its line and column.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Key(TableName);

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        check_decoded(&typed)?;
        typed.parse().map(Self)
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct ColumnName(String);

impl TryFrom<String> for ColumnName {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        check_decoded(&typed)?;
        Ok(Self(stored(typed)))
    }
}

pub fn from_file(path: &Path) -> Result<ColumnLists, String> {
    let text = text_file::read(path, 256 * text_file::MIB)
        .map_err(|cause| format!("cannot read the catalog {}: {cause}", path.display()))?;
    parse(&text).map_err(|error| {
        format!(
            r#"{}: {error}; a catalog reads {{"DB.SCHEMA.TABLE": ["COLUMN", …]}}"#,
            path.display()
        )
    })
}

fn parse(text: &str) -> serde_json::Result<ColumnLists> {
    let tables: BTreeMap<Key, Vec<ColumnName>> = serde_json::from_str(text)?;
    let table = |(Key(table), columns): (Key, Vec<ColumnName>)| {
        (table, columns.into_iter().map(|name| name.0).collect())
    };
    let found = tables
        .into_iter()
        .filter(|(_, columns)| !columns.is_empty())
        .map(table)
        .collect();
    Ok(ColumnLists {
        found,
        ..ColumnLists::default()
    })
}

/// Folds a column's name as SQL would. A name that SQL takes only in quotes cannot be meant in another case.
fn stored(column: String) -> String {
    let folded = identifier::fold(&column);
    if column.starts_with('"') || identifier::quote(&folded) == folded {
        folded
    } else {
        column
    }
}

/// Fails only where every further call would, such as for refused credentials.
pub async fn from_snowflake(
    snowflake: &Snowflake,
    tables: BTreeSet<TableName>,
    deadline: &Deadline,
) -> error::Result<ColumnLists> {
    let session = snowflake.session(deadline);
    let ask = async |table| (session.columns(&table).await, table);
    let mut answers = stream::iter(tables)
        .map(ask)
        .buffer_unordered(snowflake.concurrency);
    let mut lookup = ColumnLists::default();
    while let Some((answer, table)) = answers.next().await {
        match answer {
            Ok(columns) if columns.is_empty() => {
                lookup.failed.insert(
                    table,
                    "Snowflake lists none; give them with --catalog".into(),
                );
            }
            Ok(columns) => _ = lookup.found.insert(table, columns),
            Err(QueryError::Request(error)) if error.ends_run() => return Err(error),
            Err(error) => _ = lookup.failed.insert(table, cause_and_remedy(error)),
        }
    }
    Ok(lookup)
}

fn cause_and_remedy(error: QueryError) -> String {
    match error {
        QueryError::Sql(error) if error.is_unknown_object() => {
            "it does not exist, or the user's default role cannot see it; correct the name, or grant SELECT on it".into()
        }
        QueryError::Sql(error) => format!("{error}; give them with --catalog"),
        QueryError::Request(error) => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_written_as_in_sql() {
        let found =
            parse("{\"raw.shop.\\\"Lines\\\"\": [\"id\", \"\\\"dueDate\\\"\", \"Unit price\"]}")
                .unwrap()
                .found;
        let (table, columns) = found.first_key_value().unwrap();
        assert_eq!(table.to_string(), r#"RAW.SHOP."Lines""#);
        assert_eq!(columns, &["ID", "dueDate", "Unit price"]);
    }
}

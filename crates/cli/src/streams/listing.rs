//! Every stream that the role can see, although `SHOW` cuts a listing off.

use std::collections::BTreeMap;

use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_clients::snowflake::Session;
use fivetran_lineage_clients::snowflake::sql::{MAX_LISTING, QueryError, Row, Rows};
use fivetran_lineage_core::identifier::{dotted, quote};

use super::health::ListedStream;

#[derive(Default)]
pub struct Listing {
    /// The keys are the streams' full names.
    pub streams: BTreeMap<String, ListedStream>,
    /// Where streams may have been missed, and why.
    pub gaps: Vec<String>,
}

/// Runs one statement, or in an account with too many streams, one for each database or schema.
pub async fn list(session: &Session<'_>) -> Result<Listing> {
    let mut listing = Listing::default();
    let mut scopes = vec![Vec::<String>::new()];
    while let Some(scope) = scopes.pop() {
        let (place, parts) = match scope.len() {
            0 => ("ACCOUNT".into(), Some("DATABASES")),
            1 => (format!("DATABASE {}", dotted(&scope)), Some("SCHEMAS")),
            _ => (format!("SCHEMA {}", dotted(&scope)), None),
        };
        let streams = match show(session, "STREAMS", &place).await {
            Ok(streams) => streams,
            Err(error) => {
                let cause = failure("STREAMS", &place, error)?;
                if scope.is_empty() {
                    return Err(ErrorKind::Config.error(cause));
                }
                listing.gaps.push(cause);
                continue;
            }
        };
        let named = streams
            .iter()
            .map(listed)
            .map(|stream| (stream.name.clone(), stream));
        listing.streams.extend(named);
        if !is_cut_off(&streams) {
            continue;
        }
        let Some(parts) = parts else {
            listing.gaps.push(cut_off("STREAMS", &place));
            continue;
        };
        match show(session, parts, &place).await {
            Ok(rows) => {
                listing
                    .gaps
                    .extend(is_cut_off(&rows).then(|| cut_off(parts, &place)));
                let names = rows.iter().filter_map(|row| row.get("name"));
                let narrower: Vec<_> = names
                    .map(|name| [&scope[..], &[name.to_owned()]].concat())
                    .collect();
                listing
                    .gaps
                    .extend(narrower.is_empty().then(|| cut_off("STREAMS", &place)));
                scopes.extend(narrower);
            }
            Err(error) => {
                let cause = failure(parts, &place, error)?;
                listing
                    .gaps
                    .push(format!("{}, and {cause}", cut_off("STREAMS", &place)));
            }
        }
    }
    Ok(listing)
}

async fn show(
    session: &Session<'_>,
    what: &str,
    place: &str,
) -> std::result::Result<Rows, QueryError> {
    session
        .query(&format!("SHOW {what} IN {place} LIMIT {MAX_LISTING}"))
        .await
}

/// Describes a statement that Snowflake refused, and passes any other error on.
fn failure(what: &str, place: &str, error: QueryError) -> Result<String> {
    Ok(format!(
        "SHOW {what} IN {place} failed with {}",
        error.into_sql()?
    ))
}

fn is_cut_off(rows: &Rows) -> bool {
    rows.iter().len() >= MAX_LISTING
}

fn cut_off(what: &str, place: &str) -> String {
    format!("SHOW {what} IN {place} was cut off at {MAX_LISTING} rows")
}

fn listed(row: Row) -> ListedStream {
    let cell = |column| row.get(column).unwrap_or_default().trim().to_owned();
    let name = ["database_name", "schema_name", "name"]
        .map(|part| quote(row.get(part).unwrap_or_default()));
    ListedStream {
        name: name.join("."),
        source: cell("table_name"),
        source_type: cell("source_type"),
        base_tables: cell("base_tables"),
        mode: cell("mode"),
        stale: cell("stale"),
        stale_after: cell("stale_after"),
        invalid_reason: cell("invalid_reason"),
    }
}

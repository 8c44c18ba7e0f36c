//! The streams that lineage shows and `SHOW STREAMS` does not, because the role has no privilege on them.

use std::collections::BTreeSet;
use std::mem;

use fivetran_lineage_clients::error::Result;
use fivetran_lineage_clients::snowflake::Snowflake;
use fivetran_lineage_clients::snowflake::sql::{QueryError, SqlError};
use fivetran_lineage_core::TableName;
use fivetran_lineage_graph::get_lineage::{
    Address, Direction, End, GetLineage, MAX_DISTANCE, Step,
};
use futures_util::{StreamExt, stream};

use super::listing::Listing;
use crate::Context;

const CONCURRENCY: usize = 8;
const UNSEARCHED: &str = "lineage was not searched for streams that the role cannot list";

/// Returns a gap for each such stream on the tables or on views over them, or for why they cannot be found.
pub async fn gaps(
    tables: impl Iterator<Item = TableName>,
    listing: &Listing,
    snowflake: &Snowflake,
    context: &Context,
) -> Result<BTreeSet<String>> {
    let ask = async |start: End| {
        let deadline = context.deadline();
        let session = snowflake.session(&deadline);
        let answer = session
            .lineage(&start, Direction::Downstream, MAX_DISTANCE)
            .await;
        (start, answer)
    };
    let mut pending: BTreeSet<_> = tables.map(|name| Address::table(name).whole()).collect();
    let mut asked = pending.clone();
    let mut sees_a_table = pending.is_empty();
    let mut gaps = BTreeSet::new();
    while !pending.is_empty() {
        let starts = stream::iter(mem::take(&mut pending));
        let mut answers = starts.map(&ask).buffer_unordered(CONCURRENCY);
        while let Some((start, answer)) = answers.next().await {
            let steps = match answer.map_err(QueryError::into_sql) {
                Ok(answer) => answer.steps,
                // Fivetran creates many a table only once it has a row, so an unknown one is no gap.
                Err(Ok(error)) if error.is_unknown_object() => continue,
                Err(Ok(error)) => {
                    gaps.insert(refusal(&error));
                    return Ok(gaps);
                }
                Err(Err(error)) => return Err(error),
            };
            sees_a_table = true;
            for step in through_views(&start, &steps) {
                gaps.extend(gap(&start, step, listing));
                let goes_on = step.far_domain == "VIEW" && step.distance == MAX_DISTANCE;
                if goes_on && !step.far.address.is_masked() && asked.insert(step.far.clone()) {
                    pending.insert(step.far.clone());
                }
            }
        }
    }
    if !sees_a_table {
        gaps.insert(format!(
            "{UNSEARCHED}, since it sees none of the loaded tables; grant it SELECT on them"
        ));
    }
    Ok(gaps)
}

/// Leaves out what lies beyond another table, since a stream there does not read what Fivetran loads.
fn through_views<'a>(start: &'a End, steps: &'a [Step]) -> impl Iterator<Item = &'a Step> {
    let mut sources = BTreeSet::from([start]);
    steps.iter().filter(move |step| {
        let is_reached = sources.contains(&step.near);
        sources.extend((is_reached && step.far_domain == "VIEW").then_some(&step.far));
        is_reached
    })
}

fn gap(start: &End, step: &Step, listing: &Listing) -> Option<String> {
    let name = step.far.to_string();
    if step.far_domain != "STREAM" || listing.streams.contains_key(&name) {
        None
    } else if step.far.address.is_masked() {
        Some(format!(
            "lineage shows a stream on {start} that the role may not see"
        ))
    } else {
        Some(format!(
            "lineage shows the stream {name}, which SHOW STREAMS does not list"
        ))
    }
}

fn refusal(error: &SqlError) -> String {
    if error.lacks_warehouse() {
        format!("{UNSEARCHED}, for lack of a warehouse; give --snowflake-warehouse")
    } else {
        format!("{UNSEARCHED}: {error}")
    }
}

//! The views through which a reader's role learns who uses a table.

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::snowflake::sql::QueryError;
use fivetran_lineage_graph::Scope;
use fivetran_lineage_graph::reader_views::{REMEDY, VIEWS};

use super::check::Check;
use super::report::DoctorReport;
use crate::graph_source::LiveSource;
use crate::{Context, Result};

const CHECK: Check = Check::ReaderViews;
/// Fivetran's own loads are enough to show that there is a history, so a short period will do.
const DAYS: u32 = 7;

pub async fn check(catalog: &Catalog, context: &Context, report: &mut DoctorReport) {
    let deadline = context.deadline();
    let session = catalog.snowflake.session(&deadline);
    let mut unreadable = Vec::new();
    for name in VIEWS.map(|view| view.full_name()) {
        match session
            .query(&format!("SELECT * FROM {name} LIMIT 0"))
            .await
        {
            Ok(_) => {}
            Err(QueryError::Sql(error)) if !error.lacks_warehouse() => unreadable.push(name),
            Err(error) => {
                report.error(
                    CHECK,
                    &error.into(),
                    "set SNOWFLAKE_WAREHOUSE to one that the role may use",
                );
                return;
            }
        }
    }
    if !unreadable.is_empty() {
        let finding =
            "the role cannot read these views, so `check` can call nothing safe that is loaded";
        report.fail(CHECK, finding, REMEDY).subjects(unreadable);
    } else if check_history(context, report).await.is_err() {
        report.skip(CHECK, "the settings do not allow the history to be read");
    }
}

/// Runs the very statements that the questions do.
async fn check_history(context: &Context, report: &mut DoctorReport) -> Result<()> {
    let mut loader = LiveSource::of_days(DAYS).loader(context).await?;
    loader.usage().await?;
    let graph = &loader.graph;
    let gaps = graph.describe_gaps(graph.gaps_of(Scope::Account));
    if gaps.is_empty() {
        report.pass(
            CHECK,
            "the role can read the account's history, views and shares",
        );
    }
    for gap in &gaps {
        let (finding, remedy) = gap.split_once("; ").unwrap_or((gap, REMEDY));
        report.fail(CHECK, finding, remedy);
    }
    Ok(())
}

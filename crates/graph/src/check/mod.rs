//! Judges what changes at a source would do to those who use its data in Snowflake.
//!
//! [`sources`] finds the tables that a change concerns, [`cases`] says what decides its verdict on each, and
//! [`finding`] asks the graph. [`load`] takes the same steps, and so loads exactly what [`judge`] will look at.

mod affected;
mod cases;
mod effects;
mod exposure;
mod finding;
mod sources;

use std::collections::BTreeSet;

pub use affected::{Dependent, Reader};
pub use finding::{Acceptance, Finding, Verdict};
use fivetran_lineage_schema::Change;
use sources::Sources;
pub use sources::dialect_of;

use crate::{Connection, Graph, LoadError, Loader};

pub struct Request {
    /// The id of a connection in the graph.
    pub connection: String,
    /// Leaves out the other connections that read the same database.
    pub only: bool,
    /// The schema of the tables that are named without one.
    pub schema: Option<String>,
    pub changes: Vec<Change>,
    /// Each is the parts of a table's or a column's name, with or without its schema.
    pub accepted: Vec<Vec<String>>,
    /// Guesses which of the known names a mistyped one was meant to be.
    pub closest: fn(&str, &[&str]) -> Option<String>,
}

/// Loads what the verdicts depend on. A change to what Fivetran does not load costs no call to Snowflake.
pub async fn load(loader: &mut Loader<'_>, request: &Request) -> Result<(), LoadError> {
    let ids = sources::candidates(&loader.graph, request, sources::is_same_engine);
    loader.settings(|it| ids.contains(&it.id)).await;
    let ids = sources::candidates(&loader.graph, request, |chosen, other| {
        sources::may_be_concerned(chosen, other, request)
    });
    loader.tables(|it| ids.contains(&it.id)).await;

    let tables = cases::tables_whose_columns_matter(&Sources::new(&loader.graph, request));
    loader
        .source_columns(|connection, table| {
            (tables.get(&connection.id)).is_some_and(|keys| keys.contains(&table.key))
        })
        .await?;

    let sources = Sources::new(&loader.graph, request);
    let cases = cases::all(&sources);
    let nodes = BTreeSet::from_iter(cases.iter().flat_map(|case| case.test.nodes()));
    loader.uses(&Vec::from_iter(nodes)).await
}

/// Returns the findings in the order of the changes.
pub fn judge(graph: &Graph, request: &Request) -> Vec<Finding> {
    let cases = cases::all(&Sources::new(graph, request));
    let findings = (cases.iter()).filter_map(|case| Finding::of(case, graph, &request.accepted));
    without_repeats(findings.collect())
}

/// Returns the connections that the findings cover.
pub fn covered<'g>(graph: &'g Graph, request: &'g Request) -> Vec<&'g Connection> {
    let sources = Sources::new(graph, request).all;
    sources.iter().map(|source| source.connection).collect()
}

/// A drop beside several adds is several possible renames. One finding says so, and the drop is not called safe.
fn without_repeats(mut findings: Vec<Finding>) -> Vec<Finding> {
    let subject = |finding: &Finding| (finding.connection.clone(), finding.name.clone());
    let exposed = findings.iter().filter(|it| it.found() == Verdict::Exposes);
    let exposed = BTreeSet::from_iter(exposed.map(subject));
    let mut seen = BTreeSet::new();
    findings.retain(|finding| match finding.found() {
        Verdict::Exposes => seen.insert((subject(finding), finding.verdict)),
        Verdict::Safe => !exposed.contains(&subject(finding)),
        _ => true,
    });
    findings
}

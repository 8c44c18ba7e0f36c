//! The questions about the account's history. It lags by hours, so they are put to what the account did before, with
//! the product's own statements. They change nothing.

use fivetran_lineage_graph::reader_views::{NO_HISTORY, UNREADABLE};
use fivetran_lineage_graph::{Graph, Link, Object, Part, Read, Scope};

use super::findings::Findings;
use super::questions as q;
use crate::graph_source::LiveSource;
use crate::{Context, Result};

const DAYS: u32 = 30;
/// This many tables of each kind are looked at closely.
const SAMPLES: usize = 3;

pub async fn ask(context: &Context, findings: &mut Findings) -> Result<()> {
    let mut loader = LiveSource::of_days(DAYS).loader(context).await?;
    loader.usage().await?;
    let has_gap = |graph: &Graph, reason| graph.gaps.iter().any(|gap| gap.reason == reason);
    let obstacle = loader
        .outage()
        .or(has_gap(&loader.graph, UNREADABLE).then_some(UNREADABLE));
    if let Some(why) = obstacle {
        findings.leave_open(&q::OF_THE_HISTORY, why);
        return Ok(());
    }
    loader.views_and_writes(&samples(&loader.graph)).await;

    let graph = &loader.graph;
    let is_refusal = |reason: &&String| reason.contains("SQL error");
    let gaps = graph
        .gaps_of(Scope::Account)
        .filter(|gap| gap.part != Part::Lineage);
    match gaps
        .map(|gap| &gap.reason)
        .chain(&graph.notes)
        .find(is_refusal)
    {
        Some(refusal) => findings.answer_noting(&q::STATEMENTS, false, refusal),
        None => findings.answer(&q::STATEMENTS, true),
    }
    let is_empty = has_gap(graph, NO_HISTORY);
    let has_records = seen(
        graph.period.is_some() || is_empty,
        !is_empty,
        "the history could not be read",
    );
    findings.record(&q::HISTORY, has_records);
    ask_of_reads(graph, findings);
    ask_of_links(graph, findings);
    Ok(())
}

/// Returns a few of the tables that views select from.
fn samples(graph: &Graph) -> Vec<String> {
    let views = graph.objects.iter().filter(|(_, object)| object.is_view());
    let sources = views.filter_map(|(_, view)| view.fed_by.first());
    sources.take(SAMPLES).cloned().collect()
}

fn ask_of_reads(graph: &Graph, findings: &mut Findings) {
    let read = Vec::from_iter(graph.objects.iter().filter(|(_, it)| !it.reads.is_empty()));
    let any_read = |test: fn(&Read) -> bool| read.iter().flat_map(|(_, it)| &it.reads).any(test);
    let is_listed = |object: &Object| object.created_at.is_some();
    let nobody = "nobody has read a table in the last 30 days";
    for (question, answer) in [
        (&q::HISTORY_NAMES, read.iter().any(|(_, it)| is_listed(it))),
        (&q::ROLES, any_read(|read| read.role.is_some())),
        (&q::CLIENTS, any_read(|read| read.client.is_some())),
    ] {
        findings.record(question, seen(!read.is_empty(), answer, nobody));
    }
    let quoted = Vec::from_iter(read.iter().filter(|(id, _)| id.contains('"')));
    let is_matched = quoted.iter().any(|(_, object)| is_listed(object));
    let why = "no table whose name needs quotes was read in the last 30 days";
    findings.record(
        &q::QUOTED_IN_HISTORY,
        seen(!quoted.is_empty(), is_matched, why),
    );
}

fn ask_of_links(graph: &Graph, findings: &mut Findings) {
    let links = |is_to_view: bool| -> Vec<&Link> {
        let all = graph.objects.values().flat_map(|object| &object.feeds);
        let own = all.filter(|(id, _)| graph.object(id).is_view() == is_to_view);
        own.map(|(_, link)| link).collect()
    };
    let written = Vec::from_iter(links(false).into_iter().filter(|link| link.is_complete));
    let maps_columns = written.iter().any(|link| link.maps_columns());
    let why = "no query filled one table from another in the last 30 days";
    findings.record(
        &q::WRITTEN_COLUMNS,
        seen(!written.is_empty(), maps_columns, why),
    );

    // Without the queries' text, an absence proves nothing.
    let has_filter =
        |link: &&Link| link.maps_columns() && link.columns.values().any(|it| it.is_empty());
    let why = "no query that filled a table was seen to read a column that it did not copy";
    findings.record(&q::FILTERS, seen(written.iter().any(has_filter), true, why));

    let views = links(true);
    let is_understood = views.iter().any(|link| link.is_complete);
    findings.record(
        &q::VIEW_TEXT,
        seen(!views.is_empty(), is_understood, "the account has no view"),
    );
}

fn seen(has_evidence: bool, answer: bool, otherwise: &str) -> std::result::Result<bool, String> {
    has_evidence
        .then_some(answer)
        .ok_or_else(|| otherwise.into())
}

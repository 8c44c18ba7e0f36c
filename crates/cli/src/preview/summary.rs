//! `plan --summary`: a row for each connection, or a chart from sources to schemas.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fivetran_lineage_core::fivetran::Connection;
use fivetran_lineage_core::{Edge, Reason, TableName, identifier};
use serde::Serialize;

use super::changes::Changes;
use crate::connections::title;
use crate::output::mermaid::Flowchart;
use crate::output::text::{self, counted};

/// The number of a connection's edges that lead from each source namespace into each schema.
#[derive(Default)]
pub struct Flows(BTreeMap<Flow, usize>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Flow {
    namespace: String,
    database: String,
    schema: String,
}

impl Flows {
    pub fn add(&mut self, edge: &Edge) {
        if let Ok(table) = edge.target.name.parse::<TableName>() {
            let flow = Flow {
                namespace: edge.source.namespace.clone(),
                database: identifier::quote(&table.database).into(),
                schema: identifier::quote(&table.schema).into(),
            };
            *self.0.entry(flow).or_default() += 1;
        }
    }
}

#[derive(Serialize)]
pub struct SummaryRow<'a> {
    connection: &'a str,
    name: &'a str,
    /// These three are empty for a connection that only the ledger knows.
    service: &'a str,
    group_id: &'a str,
    group: &'a str,
    sources: Vec<&'a str>,
    /// This counts the tables' edges that the connection will have.
    edges: usize,
    add: usize,
    resend: usize,
    remove: usize,
    held: usize,
    unchanged: usize,
    skipped: BTreeMap<Reason, usize>,
    error: Option<&'a str>,
    #[serde(skip)]
    flows: &'a Flows,
}

impl<'a> SummaryRow<'a> {
    pub fn new(
        changes: &'a Changes,
        flows: &'a Flows,
        listed: Option<&'a Connection>,
        group_names: &'a BTreeMap<String, String>,
    ) -> Self {
        let group_id = listed.map_or("", |listed| &listed.group_id);
        let mut sources: Vec<&str> = flows.0.keys().map(|flow| &*flow.namespace).collect();
        sources.dedup();
        let mut skipped = BTreeMap::new();
        for skip in &changes.skips {
            *skipped.entry(skip.reason).or_default() += 1;
        }
        // An assumed account leaves nothing out.
        skipped.remove(&Reason::AccountAssumed);
        Self {
            connection: &changes.connection,
            name: &changes.name,
            service: listed.map_or("", |listed| &listed.service),
            group_id,
            group: group_names.get(group_id).map_or(group_id, String::as_str),
            sources,
            edges: flows.0.values().sum(),
            add: changes.add.len(),
            resend: changes.resend.len(),
            remove: changes.remove.len(),
            held: changes.held.len(),
            unchanged: changes.unchanged,
            skipped,
            error: changes.error.as_deref(),
            flows,
        }
    }

    fn cells(&self) -> [String; 8] {
        let source = match &self.sources[..] {
            _ if self.error.is_some() => "(failed)".into(),
            [] if self.skipped.contains_key(&Reason::OtherDestination) => {
                "(another destination)".into()
            }
            [] => "(no table)".into(),
            [only] => only.to_string(),
            [first, rest @ ..] => format!("{first} and {} more", rest.len()),
        };
        [
            title(self.connection, self.name),
            self.service.into(),
            self.group.into(),
            source,
            self.edges.to_string(),
            self.add.to_string(),
            self.remove.to_string(),
            self.skipped.values().sum::<usize>().to_string(),
        ]
    }
}

pub fn table(rows: &[SummaryRow]) -> String {
    let header = [
        "CONNECTION",
        "SERVICE",
        "GROUP",
        "SOURCE",
        "EDGES",
        "ADD",
        "REMOVE",
        "SKIPPED",
    ];
    text::table(header, rows.iter().map(SummaryRow::cells))
}

/// A source's label, a target's label, and the number of edges between them.
type Link = ((String, String), usize);

/// Draws as much detail as Mermaid's default limits allow. The text says what had to go, if anything did.
pub fn chart(rows: &[SummaryRow]) -> (Flowchart, Option<String>) {
    let to_schemas = links(rows, |_, flow| {
        let schema = format!("{}.{}", flow.database, flow.schema);
        (flow.namespace.clone(), schema)
    });
    let to_databases = links(rows, |_, flow| {
        (flow.namespace.clone(), flow.database.clone())
    });
    let mut by_service = links(rows, |row, flow| {
        (row.service.into(), flow.database.clone())
    });
    for (links, loss) in [
        (&to_schemas, None),
        (&to_databases, Some("databases in place of schemas")),
        (
            &by_service,
            Some("services and databases in place of sources and schemas"),
        ),
    ] {
        let chart = draw(links);
        if chart.fits_default_limits() {
            return (chart, loss.map(Into::into));
        }
    }
    by_service.sort_by_key(|(_, edges)| Reverse(*edges));
    while !draw(&by_service).fits_default_limits() {
        by_service.truncate(by_service.len() * 9 / 10);
    }
    let loss = format!(
        "only the {} largest links from services to databases",
        by_service.len()
    );
    (draw(&by_service), Some(loss))
}

fn links(rows: &[SummaryRow], ends: impl Fn(&SummaryRow, &Flow) -> (String, String)) -> Vec<Link> {
    let mut links = BTreeMap::new();
    for row in rows {
        for (flow, edges) in &row.flows.0 {
            *links.entry(ends(row, flow)).or_default() += edges;
        }
    }
    links.into_iter().collect()
}

fn draw(links: &[Link]) -> Flowchart {
    let mut totals = BTreeMap::<&str, usize>::new();
    for ((_, target), edges) in links {
        *totals.entry(target).or_default() += edges;
    }
    let mut chart = Flowchart::default();
    for ((source, target), _) in links {
        let total = counted(totals[target.as_str()], "edge");
        chart.link(vec![source.clone()], vec![target.clone(), total], None);
    }
    chart
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Draws one connection, whose nth flow has the source, database and schema that `numbers` gives.
    fn drawn(count: usize, numbers: fn(usize) -> [usize; 3]) -> (String, Option<String>) {
        let flow = |[source, database, schema]: [usize; 3]| Flow {
            namespace: format!("postgres://db{source}.example.com:5432"),
            database: format!("D{database}"),
            schema: format!("S{schema}"),
        };
        let flows = Flows((0..count).map(|n| (flow(numbers(n)), 2)).collect());
        let changes = Changes::default();
        let group_names = BTreeMap::new();
        let (chart, loss) = chart(&[SummaryRow::new(&changes, &flows, None, &group_names)]);
        (chart.render(), loss)
    }

    #[test]
    fn a_chart_gives_up_detail_only_to_stay_within_mermaids_limits() {
        let links = |text: &str| text.matches("-->").count();
        let (text, loss) = drawn(500, |n| [0, 0, n]);
        assert_eq!((links(&text), loss), (500, None));

        let (text, loss) = drawn(501, |n| [0, 0, n]);
        assert!(text.contains("D0<br>1002 edges"), "{text}");
        assert_eq!(loss.unwrap(), "databases in place of schemas");

        let (text, loss) = drawn(501, |n| [n, 0, 0]);
        assert_eq!(links(&text), 1);
        assert!(loss.unwrap().starts_with("services"));

        let (text, loss) = drawn(600, |n| [0, n, 0]);
        assert_eq!(links(&text), 486);
        assert!(loss.unwrap().starts_with("only the 486 largest"));
    }
}

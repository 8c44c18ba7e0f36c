//! `verify`: read the edges back, since a 200 from Snowflake does not prove that one is there.

mod connection;

use std::collections::BTreeSet;

use connection::Verified;
use fivetran_lineage_sync::publish::Publisher;
use serde::Serialize;

use super::connections::{NONE_CHOSEN, Named, title};
use super::output::text::{self, BAD, BOLD, WARNING, counted, paint, safe};
use super::output::{Format, Notices};
use super::{Context, Result, Verdict, each_edge};

/// Read the edges back from Snowflake, and name those that are missing
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    named: Named,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Verification {
    connections: Vec<Verified>,
}

pub async fn run(Arguments { named, format }: Arguments, context: &Context) -> Result<Verdict> {
    let publisher = context.publisher().await?;
    let choice = named
        .choose(&publisher.catalog, publisher.ledger.as_ref(), context)
        .await?;
    let verify = async |chosen| Verified::read_back(chosen, &publisher, context).await;
    let mut connections = context.each_connection(&choice.connections, verify).await;
    keep_only_our_strays(&mut connections, &publisher).await?;
    let has_findings = choice.has_failures || connections.iter().any(Verified::has_findings);
    format.print(&Verification { connections }, Verification::as_text)?;
    Ok(Verdict::findings_if(has_findings))
}

/// An edge from another namespace is another producer's, and one that some connection wants or holds is no stray.
async fn keep_only_our_strays(connections: &mut [Verified], publisher: &Publisher) -> Result<()> {
    let strays = connections.iter().flat_map(|verified| &verified.stray);
    let stray_namespaces: BTreeSet<String> =
        strays.map(|edge| edge.source.namespace.clone()).collect();
    if stray_namespaces.is_empty() {
        return Ok(());
    }
    let desired = || connections.iter().flat_map(|verified| &verified.desired);
    let mut our_namespaces: BTreeSet<String> = desired()
        .map(|edge| edge.source.namespace.clone())
        .collect();
    let mut accounted_for: BTreeSet<_> = desired().map(|edge| edge.identity()).collect();
    if let Some(ledger) = &publisher.ledger {
        our_namespaces.extend(
            ledger
                .states()
                .await?
                .into_values()
                .flat_map(|state| state.namespaces),
        );
        accounted_for.extend(each_edge::recorded_from(ledger, &stray_namespaces).await?);
    }
    for verified in connections {
        verified.stray.retain(|edge| {
            our_namespaces.contains(&edge.source.namespace) && accounted_for.insert(edge.identity())
        });
    }
    Ok(())
}

impl Verification {
    fn as_text(&self) -> String {
        if self.connections.is_empty() {
            return NONE_CHOSEN.into();
        }
        let row = |verified: &Verified| {
            let [present, missing, unverified] = [
                verified.present,
                verified.missing.len(),
                verified.unverified,
            ]
            .map(|count| count.to_string());
            [
                title(&verified.connection, &verified.name),
                present,
                missing,
                unverified,
            ]
        };
        let mut lines = text::table(
            ["CONNECTION", "PRESENT", "MISSING", "UNVERIFIED"],
            self.connections.iter().map(row),
        );
        let mut notices = Notices::default();
        for verified in &self.connections {
            lines += &wrong_edges(verified);
            notices.add_every_skip(&verified.connection, &verified.name, &verified.skips);
            if let Some(error) = &verified.error {
                notices.add_failure(&verified.connection, &verified.name, error);
            }
        }
        lines += &format!("\n{}", notices.as_text());

        let sum = |count: fn(&Verified) -> usize| self.connections.iter().map(count).sum::<usize>();
        let missing = sum(|verified| verified.missing.len());
        let stray = sum(|verified| verified.stray.len());
        let unverified = sum(|verified| verified.unverified);
        if missing > 0 {
            lines += "New edges can take two minutes to show. If they are older, `sync --force` sends them again.\n\n";
        }
        if stray > 0 {
            lines += "A stray edge comes from one of our sources, and no connection should have it. Unless another tool sent \
                      it, `remove --source-namespace … --source-name … --target …` takes it out.\n\n";
        }
        if let Some(reason) = self
            .connections
            .iter()
            .find_map(|verified| verified.read_back_refusal.as_ref())
        {
            lines += &format!(
                "{} for {}: {}. This account has no `:get` endpoint, or the role lacks VIEW LINEAGE. They may well \
                 be there; look in Snowsight.\n\n",
                paint(WARNING, "Read-back is unavailable"),
                counted(unverified, "edge"),
                safe(reason),
            );
        }
        format!(
            "{lines}{}: {} present, {missing} missing, {stray} stray, {unverified} unverified, {} waiting.\n",
            counted(self.connections.len(), "connection"),
            sum(|verified| verified.present),
            sum(|verified| verified.waiting),
        )
    }
}

fn wrong_edges(verified: &Verified) -> String {
    let missing = verified.missing.iter().map(|edge| ("missing", edge));
    let stray = verified.stray.iter().map(|edge| ("stray", edge));
    let lines: String = missing
        .chain(stray)
        .map(|(label, edge)| format!("  {} {}\n", paint(BAD, label), safe(edge)))
        .collect();
    if lines.is_empty() {
        return lines;
    }
    format!(
        "\n{}\n{lines}",
        paint(BOLD, title(&verified.connection, &verified.name))
    )
}

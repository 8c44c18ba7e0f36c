//! `verify`: read the edges back, since a 200 from Snowflake does not prove that one is there.

mod connection;
mod strays;

use connection::Verified;
use serde::Serialize;

use super::connections::{NONE_CHOSEN, Named, title};
use super::output::text::{self, BAD, BOLD, WARNING, counted, paint, safe};
use super::output::{Format, Notices};
use super::{Context, Result, Verdict};

/// Read the edges back from Snowflake, and name those that are missing or false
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
    let (catalog, ledger) = (context.catalog().await?, context.ledger().await?);
    let ledger = ledger.as_ref();
    let choice = named.choose(&catalog, ledger, context).await?;
    let verify = async |chosen| Verified::read_back(chosen, &catalog, ledger, context).await;
    let mut connections = context.each_connection(&choice.connections, verify).await;
    strays::settle(&mut connections, ledger).await?;
    let has_findings = choice.has_failures || connections.iter().any(Verified::has_findings);
    format.print(&Verification { connections }, Verification::as_text)?;
    Ok(Verdict::findings_if(has_findings))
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
            lines += "A stray edge looks like ours, and no connection should have it. With a ledger, `sync --force` removes \
                      those that are on record or lead into a deselected table. For the rest, unless another tool sent \
                      them, run `remove --source-namespace … --source-name … --target …`.\n\n";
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

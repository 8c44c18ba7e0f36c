//! `sync`: publish now, as the worker would.

use fivetran_lineage_sync::publish::Lineage;

use crate::connections::Named;
use crate::output::Format;
use crate::publishing::{Overrides, publish_all};
use crate::{Context, Result, Verdict};

/// Send the edges of all or some connections now, and remove those that no longer hold
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    named: Named,
    #[command(flatten)]
    overrides: Overrides,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub async fn run(
    Arguments {
        named,
        overrides,
        format,
    }: Arguments,
    context: &Context,
) -> Result<Verdict> {
    context.check_agrees_with_stack()?;
    let publisher = context.publisher().await?;
    let catalog = publisher.catalog_in_force().await?;
    let choice = named
        .choose(&catalog, publisher.ledger.as_ref(), context)
        .await?;
    let policy = overrides.of(publisher.catalog.settings.policy);
    let runs = publish_all(context, &publisher, &choice.connections, policy, |_| {
        Lineage::FromFivetran
    })
    .await;
    let verdict = runs.print(format, context)?;
    Ok(if choice.has_failures {
        Verdict::Findings
    } else {
        verdict
    })
}

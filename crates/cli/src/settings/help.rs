//! Which settings each subcommand's `--help` shows. Every subcommand still accepts them all.

use clap::Command;

use super::flags;

type Group = &'static [&'static str];

const FIVETRAN: Group = &["CREDENTIALS_SECRET_ID", "FIVETRAN_API_URL"];
const SNOWFLAKE: Group = &[
    "SNOWFLAKE_ACCOUNT",
    "CREDENTIALS_SECRET_ID",
    "SNOWFLAKE_USER",
    "SNOWFLAKE_AUTH",
    "SNOWFLAKE_URL",
];
const SQL: Group = &["SNOWFLAKE_WAREHOUSE"];
const TARGETS: Group = &[
    "SNOWFLAKE_ACCOUNT",
    "CONNECTOR_ID",
    "SNOWFLAKE_DATABASE",
    "LINEAGE_RULES",
];
const SOURCES: Group = &["SOURCE_DB_HOST", "SOURCE_DB_NAME"];
const LEDGER: Group = &["SNOWFLAKE_ACCOUNT", "LEDGER_TABLE"];
const BUDGETS: Group = &["EDGE_BUDGET", "COLUMN_EDGE_BUDGET"];
const RESENDS: Group = &["REFRESH_AFTER", "PRUNE"];
const COLUMNS: Group = &["COLUMN_LINEAGE"];
const CONCURRENCY: Group = &["CONCURRENCY"];
const WEBHOOK: Group = &["WEBHOOK_SECRET_ID"];

/// Returns `None` for a subcommand that uses every setting, as `doctor` does.
fn groups(subcommand: &str) -> Option<&'static [Group]> {
    Some(match subcommand {
        "plan" => &[
            FIVETRAN, SNOWFLAKE, TARGETS, SOURCES, LEDGER, BUDGETS, RESENDS, COLUMNS,
        ],
        "sync" => &[
            FIVETRAN,
            SNOWFLAKE,
            TARGETS,
            SOURCES,
            LEDGER,
            BUDGETS,
            RESENDS,
            COLUMNS,
            CONCURRENCY,
        ],
        "verify" | "remove" => &[FIVETRAN, SNOWFLAKE, TARGETS, SOURCES, LEDGER, CONCURRENCY],
        "status" => &[LEDGER, BUDGETS, &["QUEUE_URL"]],
        "explain" => &[FIVETRAN, SNOWFLAKE, TARGETS, SOURCES, LEDGER, BUDGETS],
        "check" | "snapshot" | "stale" | "unused" | "map" | "streams check" => {
            &[FIVETRAN, SNOWFLAKE, SQL, TARGETS]
        }
        "inventory" => &[FIVETRAN, SNOWFLAKE, SQL, TARGETS, SOURCES],
        "impact" => &[FIVETRAN, SNOWFLAKE, SQL, TARGETS],
        "live-check" => &[SNOWFLAKE, SQL],
        "app plan" => &[SNOWFLAKE, SQL, LEDGER, BUDGETS, RESENDS],
        "app sync" => &[SNOWFLAKE, SQL, LEDGER, BUDGETS, RESENDS, CONCURRENCY],
        "streams sql" => &[FIVETRAN, TARGETS, SQL],
        "setup snowflake" => &[
            FIVETRAN,
            TARGETS,
            SQL,
            &["SNOWFLAKE_USER", "SNOWFLAKE_AUTH"],
        ],
        "setup secrets" => &[
            WEBHOOK,
            &["CREDENTIALS_SECRET_ID", "SNOWFLAKE_USER", "SNOWFLAKE_AUTH"],
        ],
        "setup webhook" => &[FIVETRAN, WEBHOOK],
        "setup rules" => &[&["LINEAGE_RULES"]],
        "app" | "setup" | "streams" | "completions" => &[],
        _ => return None,
    })
}

/// A subcommand's own copy of a flag takes the place of the global one, so it can be hidden there alone.
pub fn hide_unused_settings(root: Command) -> Command {
    root.mut_subcommands(|subcommand| hide_in(subcommand, ""))
}

fn hide_in(command: Command, parents: &str) -> Command {
    let path = format!("{parents}{}", command.get_name());
    let is_used = |name: &str| {
        groups(&path).is_none_or(|groups| groups.iter().any(|group| group.contains(&name)))
    };
    let flags = flags::all().map(|flag| {
        let is_hidden = !is_used(flag.get_id().as_str());
        flag.hide(is_hidden).help_heading("Settings")
    });
    command
        .args(flags)
        .mut_subcommands(|subcommand| hide_in(subcommand, &format!("{path} ")))
}

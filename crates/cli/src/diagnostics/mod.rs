//! Warnings about names and rules, which `plan` and `doctor` both give. None of them stops a sync.

mod connection_rules;
mod names;
mod servers;
mod table_rules;

use std::collections::BTreeMap;

use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::fivetran::Fivetran;
use fivetran_lineage_core::fivetran::Connection;
pub use names::{MappedSource, doubtful_names};
use serde::{Deserialize, Serialize};
use serde_json::json;
pub use servers::{server_rules, unmatched_servers};

use crate::Context;
use crate::connections::title;
use crate::output::text::{WARNING, abridged, counted, paint, safe};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub kind: WarningKind,
    pub message: String,
    /// The connections concerned, or the rule's text as it was typed.
    pub subjects: Vec<String>,
    pub remedy: String,
    /// TOML to paste into the rules.
    pub rule: Option<String>,
}

impl Warning {
    /// Writes a paragraph, and an empty line after it. The rule is whole, so that it can be pasted.
    pub fn as_text(&self) -> String {
        let mut lines = vec![format!("{} {}", paint(WARNING, "!"), safe(&self.message))];
        let mut subjects = self.subjects.clone();
        subjects.retain(|subject| !self.message.contains(subject));
        lines.extend(
            abridged(&subjects)
                .iter()
                .map(|subject| format!("    {subject}")),
        );
        lines.push(format!("  {}", safe(&self.remedy)));
        let rule = self.rule.iter().flat_map(|rule| rule.lines());
        lines.extend(rule.map(|line| format!("    {}", safe(line))));
        lines.join("\n") + "\n\n"
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    SharedNode,
    StandInName,
    /// A `[connections.…]` or `[groups.…]` section applies to nothing.
    UnmatchedHeading,
    UnmatchedPattern,
    AmbiguousHeading,
    NamespaceWithoutScheme,
    NotSnowflake,
}

/// Finds the rules that do nothing, or probably not what was meant, and the groups that need a rule to count.
///
/// `listed` is all that the key sees. Schemas and tables are looked up only in the connections that `is_examined`
/// accepts by id. What Fivetran fails to answer is not judged, since the caller meets the same failure itself.
pub async fn check_rules(
    listed: &[Connection],
    is_examined: impl Fn(&str) -> bool,
    fivetran: &Fivetran,
    settings: &Settings,
    context: &Context,
) -> Vec<Warning> {
    let rules = &settings.rules;
    let mut warnings = connection_rules::check(rules, listed, &BTreeMap::new());
    // Only a mistake is worth the call that may explain it.
    if !warnings.is_empty() {
        warnings = connection_rules::check(rules, listed, &group_names(fivetran, context).await);
    }
    let (examined, others): (Vec<_>, Vec<_>) = listed
        .iter()
        .filter(|listed| settings.admits(&listed.id, Some(&listed.name), Some(&listed.group_id)))
        .partition(|admitted| is_examined(&admitted.id));
    let are_all = others.is_empty();
    warnings.extend(table_rules::check(rules, &examined, are_all, fivetran, context).await);
    warnings.extend(passed_over(&examined, fivetran, settings, context).await);
    warnings
}

/// Returns the groups' names by id. It is empty if the key may not list groups, which nothing else needs.
pub async fn group_names(fivetran: &Fivetran, context: &Context) -> BTreeMap<String, String> {
    #[derive(Deserialize)]
    struct Group {
        id: String,
        name: String,
    }
    let deadline = context.deadline();
    let remedy = "let FIVETRAN_API_KEY read groups";
    let listed = fivetran.list("groups", "application/json", remedy, &deadline);
    let groups: Vec<Group> = listed.await.unwrap_or_else(|error| {
        tracing::info!(%error, "groups are shown by their ids");
        Vec::new()
    });
    groups
        .into_iter()
        .map(|group| (group.id, group.name))
        .collect()
}

/// Names the groups whose destinations are not Snowflake, and that no rule makes count.
async fn passed_over(
    connections: &[&Connection],
    fivetran: &Fivetran,
    settings: &Settings,
    context: &Context,
) -> Vec<Warning> {
    let mut by_group = BTreeMap::<&str, Vec<String>>::new();
    for connection in connections {
        let titles = by_group.entry(&connection.group_id).or_default();
        titles.push(title(&connection.id, &connection.name));
    }
    by_group.retain(|group, _| settings.rules.database_of_group(group).is_none());
    let mut warnings = Vec::new();
    for (group, subjects) in by_group {
        let lookup = fivetran.destination(group, &context.deadline()).await;
        let Ok(Some(destination)) = lookup else {
            continue;
        };
        if !matches!(destination.service.as_str(), "snowflake" | "") {
            warnings.push(Warning {
                kind: WarningKind::NotSnowflake,
                message: format!(
                    "the destination of the group {group} is {}, not Snowflake; passed over: {}",
                    destination.service,
                    counted(subjects.len(), "connection")
                ),
                subjects,
                remedy: "if this account reads its tables, as through a catalog-linked database, name that \
                         database in LINEAGE_RULES; if not, exclude the group"
                    .into(),
                rule: Some(format!(
                    "[groups.{}]\ndatabase = \"DATABASE\"\n",
                    toml_key(group)
                )),
            });
        }
    }
    warnings
}

fn toml_key(key: &str) -> String {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if key.chars().all(is_bare) {
        key.to_owned()
    } else {
        toml_string(key)
    }
}

/// TOML reads every escape that JSON writes.
fn toml_string(text: &str) -> String {
    json!(text).to_string()
}

fn unmatched_pattern(list: &str, typed: String, remedy: String) -> Warning {
    Warning {
        kind: WarningKind::UnmatchedPattern,
        message: format!("{} in {list} matches nothing", toml_string(&typed)),
        subjects: vec![typed],
        remedy,
        rule: None,
    }
}

//! Names the rules that apply to a table, as they stand in the rules' file.

use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_core::rules::{Pattern, Patterns};

use super::search::FoundTable;

pub fn applying_to(table: &FoundTable, settings: &Settings) -> Vec<String> {
    let FoundTable {
        connection, key, ..
    } = table;
    let rules = &settings.rules;
    let group = |pattern: &Pattern| pattern.matches(&connection.group_id);
    let id_or_name =
        |pattern: &Pattern| pattern.matches(&connection.id) || pattern.matches(&connection.name);
    let schema = |pattern: &Pattern| pattern.matches(&key.schema);
    let table = |pattern: &Pattern| pattern.matches_table(&key.schema, &key.table);

    let mut found = Vec::new();
    if !settings.serves(&connection.id) {
        found.push("CONNECTOR_ID does not list the connection".to_owned());
    }
    found.extend(filter(
        "groups",
        &rules.include.groups,
        &rules.exclude.groups,
        group,
    ));
    found.extend(filter(
        "connections",
        &rules.include.connections,
        &rules.exclude.connections,
        id_or_name,
    ));
    found.extend(filter(
        "schemas",
        &rules.include.schemas,
        &rules.exclude.schemas,
        schema,
    ));
    found.extend(filter(
        "tables",
        &rules.include.tables,
        &rules.exclude.tables,
        table,
    ));
    if rules.database_of_group(&connection.group_id).is_some()
        || rules.casing_of_group(&connection.group_id).is_some()
    {
        found.push(format!("[groups.{}]", connection.group_id));
    }
    if let Some((heading, own)) = rules.section_of_connection(&connection.id, &connection.name) {
        let renames = [
            ("namespace", &own.namespace),
            ("database", &own.database),
            ("dataset_type", &own.dataset_type),
        ];
        let renames = renames
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name} = {:?}", value.as_ref()?.0)));
        let schemas = filter(
            "schemas",
            &own.include.schemas,
            &own.exclude.schemas,
            schema,
        );
        let tables = filter("tables", &own.include.tables, &own.exclude.tables, table);
        let columns = own
            .columns
            .as_ref()
            .map(|rule| format!("columns = {}", rule.covers(&key.schema, &key.table)));
        found.extend(
            renames
                .chain(columns)
                .chain(schemas)
                .chain(tables)
                .map(|rule| format!("[connections.{heading}] {rule}")),
        );
    }
    found
}

/// An exclusion beats an inclusion, and an empty list of inclusions lets everything in.
fn filter(
    key: &str,
    include: &Patterns,
    exclude: &Patterns,
    matches: impl Fn(&Pattern) -> bool,
) -> Option<String> {
    let first_match = |patterns: &Patterns| {
        patterns
            .iter()
            .find(|pattern| matches(pattern))
            .map(Pattern::to_string)
    };
    match (first_match(exclude), first_match(include)) {
        (Some(pattern), _) => Some(format!("exclude.{key} has {pattern:?}")),
        (None, Some(pattern)) => Some(format!("include.{key} has {pattern:?}")),
        (None, None) => {
            (!include.is_empty()).then(|| format!("include.{key} has no pattern that matches"))
        }
    }
}

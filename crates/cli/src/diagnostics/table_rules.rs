//! Patterns for schemas and tables that match nothing.
//!
//! The schema configs are read again for this, because a mapping keeps too little of what the rules left out. The
//! reading stops as soon as every pattern has matched.

use std::collections::BTreeMap;

use fivetran_lineage_clients::fivetran::Fivetran;
use fivetran_lineage_core::Rules;
use fivetran_lineage_core::Schemas;
use fivetran_lineage_core::fivetran::{Connection, Entry, Schema};
use fivetran_lineage_core::rules::{ColumnsRule, Pattern, Patterns, Text};

use super::{Warning, toml_key, unmatched_pattern};
use crate::{Context, spelling};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Schema,
    Table,
}

/// A pattern that has matched nothing so far.
struct Unmatched<'a> {
    pattern: &'a Pattern,
    level: Level,
    /// This names the list that holds the pattern, such as `exclude.tables`.
    list: String,
    /// A pattern for all connections is under no heading.
    heading: Option<&'a str>,
    was_compared: bool,
    hint: Option<Hint>,
}

/// What a pattern may have meant. The lesser hint is the likelier.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Hint {
    SnowflakeName(String),
    WithDatabase(String),
    SchemaAsTable(String),
    Spelling { edits: usize, name: String },
}

/// A schema, or one of its tables.
struct Listed<'a> {
    schema: &'a str,
    table: Option<&'a str>,
    /// The schema's and the table's names in the destination, as far as Fivetran gave them.
    landed: Option<(&'a str, &'a str)>,
}

/// Patterns for all connections can be judged only if these `are_all` that the settings admit.
pub(super) async fn check(
    rules: &Rules,
    connections: &[&Connection],
    are_all: bool,
    fivetran: &Fivetran,
    context: &Context,
) -> Vec<Warning> {
    let mut unmatched = patterns(rules);
    unmatched.retain(|pattern| are_all || pattern.heading.is_some());
    for connection in connections {
        let section = rules.section_of_connection(&connection.id, &connection.name);
        let applies = |pattern: &Unmatched| {
            pattern.heading.is_none() || pattern.heading == section.map(|(heading, _)| heading)
        };
        if !unmatched.iter().any(applies) {
            continue;
        }
        let Ok((schemas, _)) = fivetran.schemas(&connection.id, &context.deadline()).await else {
            // The match may have been in this very connection.
            unmatched.retain(|pattern| !applies(pattern));
            continue;
        };
        let schemas = match schemas {
            Schemas::Listed(listed) => listed,
            Schemas::None | Schemas::Unavailable => BTreeMap::new(),
        };
        let listing = listing(connection, &schemas);
        unmatched.retain_mut(|pattern| !applies(pattern) || !pattern.compare(&listing));
    }
    unmatched.retain(|pattern| pattern.was_compared);
    unmatched.into_iter().map(Unmatched::warning).collect()
}

fn patterns<'a>(rules: &'a Rules) -> Vec<Unmatched<'a>> {
    let mut all = Vec::new();
    let mut add = |heading: Option<&'a str>, key: &str, level, patterns: &'a Patterns| {
        let list = match heading {
            Some(heading) => format!("connections.{}.{key}", toml_key(heading)),
            None => key.to_owned(),
        };
        all.extend(patterns.iter().map(|pattern| Unmatched {
            pattern,
            level,
            list: list.clone(),
            heading,
            was_compared: false,
            hint: None,
        }));
    };
    add(
        None,
        "include.schemas",
        Level::Schema,
        &rules.include.schemas,
    );
    add(None, "include.tables", Level::Table, &rules.include.tables);
    add(
        None,
        "exclude.schemas",
        Level::Schema,
        &rules.exclude.schemas,
    );
    add(None, "exclude.tables", Level::Table, &rules.exclude.tables);
    for (heading, own) in &rules.connections {
        let heading = Some(heading.0.as_str());
        add(
            heading,
            "include.schemas",
            Level::Schema,
            &own.include.schemas,
        );
        add(heading, "include.tables", Level::Table, &own.include.tables);
        add(
            heading,
            "exclude.schemas",
            Level::Schema,
            &own.exclude.schemas,
        );
        add(heading, "exclude.tables", Level::Table, &own.exclude.tables);
        if let Some(ColumnsRule::Tables(tables)) = &own.columns {
            add(heading, "columns", Level::Table, tables);
        }
    }
    all
}

fn listing<'a>(
    connection: &'a Connection,
    schemas: &'a BTreeMap<String, Entry<Schema>>,
) -> Vec<Listed<'a>> {
    let mut listing = Vec::new();
    let mut add = |schema, table, landed| {
        listing.push(Listed {
            schema,
            table,
            landed,
        });
    };
    if let Some((schema, table)) = connection.sole_table().filter(|_| schemas.is_empty()) {
        add(schema, Some(table), None);
    }
    for (schema_name, schema) in schemas {
        let Some(schema) = schema.enabled() else {
            add(schema_name, None, None);
            continue;
        };
        for (table_name, table) in &schema.tables {
            let landed = (table.enabled()).map_or(table_name, |table| &table.name_in_destination);
            let landed = (schema.name_in_destination.as_str(), landed.as_str());
            add(schema_name, Some(table_name), Some(landed));
        }
    }
    listing
}

impl Unmatched<'_> {
    /// Returns whether the pattern matches anything here. If not, it keeps the best hint so far.
    fn compare(&mut self, listing: &[Listed]) -> bool {
        let typed = self.pattern.to_string().replace('"', "");
        let parts: Vec<&str> = typed.split('.').collect();
        let is_match = |listed: &Listed| match (self.level, listed.table) {
            (Level::Schema, _) => self.pattern.matches(listed.schema),
            (Level::Table, Some(table)) => self.pattern.matches_table(listed.schema, table),
            // The tables of a deselected schema are not read, so a pattern that names it may well be right.
            (Level::Table, None) => {
                parts.len() == 2 && parts[0].eq_ignore_ascii_case(listed.schema)
            }
        };
        if listing.iter().any(is_match) {
            return true;
        }
        let kept = if self.level == Level::Schema { 1 } else { 2 };
        let ending = Text(parts[parts.len().saturating_sub(kept)..].join(".")).into();
        let hints = listing.iter().filter_map(|listed| match self.level {
            Level::Schema => schema_hint(&typed, &ending, listed),
            Level::Table => table_hint(&typed, &ending, listed),
        });
        self.hint = hints.chain(self.hint.take()).min();
        self.was_compared |= !listing.is_empty();
        false
    }

    fn warning(self) -> Warning {
        let remedy = match self.hint {
            Some(Hint::SnowflakeName(name)) => {
                format!(
                    "that is a name in Snowflake, and rules take the source's, such as {name:?}"
                )
            }
            Some(Hint::WithDatabase(name)) => format!("leave out the database, as in {name:?}"),
            Some(Hint::SchemaAsTable(name)) => {
                format!("that is a schema; for its tables, write \"{name}.*\"")
            }
            Some(Hint::Spelling { name, .. }) => format!("did you mean {name:?}?"),
            None => "give the name at the source, as `plan` shows it, or take it out".into(),
        };
        unmatched_pattern(&self.list, self.pattern.to_string(), remedy)
    }
}

/// `ending` is the pattern without the database that it may start with.
fn schema_hint(typed: &str, ending: &Pattern, listed: &Listed) -> Option<Hint> {
    let name = listed.schema.to_owned();
    if (listed.landed).is_some_and(|(schema, _)| ending.matches(schema)) {
        Some(Hint::SnowflakeName(name))
    } else if ending.matches(&name) {
        Some(Hint::WithDatabase(name))
    } else {
        let edits = spelling::distance(typed, &name)?;
        Some(Hint::Spelling { edits, name })
    }
}

fn table_hint(typed: &str, ending: &Pattern, listed: &Listed) -> Option<Hint> {
    let table = listed.table?;
    let name = format!("{}.{table}", listed.schema);
    if (listed.landed).is_some_and(|(schema, table)| ending.matches_table(schema, table)) {
        Some(Hint::SnowflakeName(name))
    } else if ending.matches(&name) {
        Some(Hint::WithDatabase(name))
    } else if typed.eq_ignore_ascii_case(listed.schema) {
        Some(Hint::SchemaAsTable(listed.schema.to_owned()))
    } else {
        let typed = typed.trim_start_matches("*.");
        let edits = spelling::distance(typed, if typed.contains('.') { &name } else { table })?;
        Some(Hint::Spelling { edits, name })
    }
}

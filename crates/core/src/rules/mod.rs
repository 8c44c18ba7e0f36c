//! `LINEAGE_RULES`: which tables get an edge, and what its ends are called.

mod error;
mod patterns;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;

pub use patterns::{Pattern, Patterns};
use serde::Deserialize;
use values::{Alias, DatabaseName};
pub use values::{ColumnsRule, Text, check_decoded};

use crate::{Account, Casing};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// The ledger keeps the rules as they were written.
    #[serde(skip)]
    pub text: String,
    account: AccountRules,
    pub include: Filter,
    pub exclude: Filter,
    /// From the namespace at which Fivetran reaches a server, to the one that other tools give it.
    pub servers: BTreeMap<Text, Text>,
    /// Each heading is a group's id.
    pub groups: BTreeMap<Text, GroupRules>,
    /// Each heading is a connection's id or name.
    pub connections: BTreeMap<Text, ConnectionRules>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct AccountRules {
    aliases: Vec<Alias>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Filter {
    pub groups: Patterns,
    pub connections: Patterns,
    pub schemas: Patterns,
    pub tables: Patterns,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct GroupRules {
    database: Option<DatabaseName>,
    casing: Option<Casing>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct ConnectionRules {
    pub namespace: Option<Text>,
    pub database: Option<Text>,
    pub dataset_type: Option<Text>,
    pub columns: Option<ColumnsRule>,
    pub include: TableFilter,
    pub exclude: TableFilter,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct TableFilter {
    pub schemas: Patterns,
    pub tables: Patterns,
}

impl Rules {
    pub const MAX_BYTES: usize = 1 << 20;

    /// The error gives the line and column, and never quotes the line.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > Self::MAX_BYTES {
            return Err("the rules are over 1 MiB; use wildcards in place of long lists".into());
        }
        let text = text.trim_start_matches('\u{feff}');
        let rules = toml::from_str(text).map_err(|error| error::describe(&error, text))?;
        Ok(Self {
            text: text.to_owned(),
            ..rules
        })
    }

    /// Whether there is nothing but comments. Any statement counts, even one that rules nothing out.
    pub fn is_blank(&self) -> bool {
        let mut lines = self.text.lines().map(str::trim);
        lines.all(|line| line.is_empty() || line.starts_with('#'))
    }

    /// Drops the rules that choose tables, since Fivetran loads an excluded table all the same. Names stay.
    pub fn without_filters(mut self) -> Self {
        self.include = Filter::default();
        self.exclude = Filter::default();
        for own in self.connections.values_mut() {
            own.include = TableFilter::default();
            own.exclude = TableFilter::default();
            own.columns = None;
        }
        self
    }

    /// Whether this is another name of our account: its old one, or that of a client redirect.
    pub fn is_alias(&self, account: &Account) -> bool {
        self.account
            .aliases
            .iter()
            .any(|alias| matches!(alias, Alias::Name(name) if name == account))
    }

    /// Returns the locators that the rules say are our account's.
    pub fn locators(&self) -> impl Iterator<Item = &str> {
        self.account.aliases.iter().filter_map(|alias| match alias {
            Alias::Locator(locator) => Some(locator.as_str()),
            Alias::Name(_) => None,
        })
    }

    pub fn namespace_of_server(&self, reached_at: &str) -> Option<&str> {
        Some(&section(&self.servers, reached_at)?.1.0)
    }

    /// A webhook may lack the name or the group. What is not known rules nothing out.
    pub fn admits_connection(&self, id: &str, name: Option<&str>, group: Option<&str>) -> bool {
        let Self {
            include, exclude, ..
        } = self;
        let is_included = include.connections.matches(id)
            || name.is_none_or(|name| include.connections.allows(name));
        let is_excluded = exclude.connections.matches(id)
            || name.is_some_and(|name| exclude.connections.matches(name));
        let admits_group = |group| include.groups.allows(group) && !exclude.groups.matches(group);
        is_included && !is_excluded && group.is_none_or(admits_group)
    }

    /// Returns the group's target database, as Snowflake stores it.
    pub fn database_of_group(&self, id: &str) -> Option<&str> {
        let (_, rules) = section(&self.groups, id)?;
        Some(&rules.database.as_ref()?.0)
    }

    pub fn casing_of_group(&self, id: &str) -> Option<Casing> {
        section(&self.groups, id)?.1.casing
    }

    /// Returns the heading and the rules of the section that applies. One for the id beats one for the name.
    pub fn section_of_connection(&self, id: &str, name: &str) -> Option<(&str, &ConnectionRules)> {
        section(&self.connections, id).or_else(|| section(&self.connections, name))
    }

    /// Returns the connection's own rules. The filters in `self` apply on top of them.
    pub fn of_connection(&self, id: &str, name: &str) -> ConnectionRules {
        self.section_of_connection(id, name)
            .map(|(_, rules)| rules.clone())
            .unwrap_or_default()
    }

    pub fn admits_schema(&self, own: &ConnectionRules, schema: &str) -> bool {
        let passes = |include: &Patterns, exclude: &Patterns| {
            include.allows(schema) && !exclude.matches(schema)
        };
        passes(&self.include.schemas, &self.exclude.schemas)
            && passes(&own.include.schemas, &own.exclude.schemas)
    }

    pub fn admits_table(&self, own: &ConnectionRules, schema: &str, table: &str) -> bool {
        let passes = |include: &Patterns, exclude: &Patterns| {
            (include.is_empty() || include.matches_table(schema, table))
                && !exclude.matches_table(schema, table)
        };
        passes(&self.include.tables, &self.exclude.tables)
            && passes(&own.include.tables, &own.exclude.tables)
    }
}

fn section<'a, T>(sections: &'a BTreeMap<Text, T>, wanted: &str) -> Option<(&'a str, &'a T)> {
    sections
        .iter()
        .map(|(heading, rules)| (heading.0.as_str(), rules))
        .find(|(heading, _)| heading.eq_ignore_ascii_case(wanted))
}

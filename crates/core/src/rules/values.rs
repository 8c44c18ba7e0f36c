//! The kinds of value that rules take. No error here quotes the value.

use serde::Deserialize;

use super::Patterns;
use crate::account::locator_in;
use crate::{Account, identifier};

/// Text that is trimmed, and never empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Text(pub String);

impl TryFrom<String> for Text {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        match typed.trim() {
            "" => Err("an empty value names nothing; fill it in or leave it out"),
            text => check_decoded(text).map(|()| Self(text.to_owned())),
        }
    }
}

/// Refuses a name or a value that had an undecodable byte. The caller adds the file and the line.
pub fn check_decoded(text: &str) -> Result<(), &'static str> {
    match text.contains(char::REPLACEMENT_CHARACTER) {
        true => Err("it has a byte that is not UTF-8; save the file as UTF-8"),
        false => Ok(()),
    }
}

/// Which of a connection's tables get column lineage.
#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "give true, false or a list of table patterns, such as [\"public.users\"]"
)]
pub enum ColumnsRule {
    All(bool),
    Tables(Patterns),
}

impl ColumnsRule {
    pub fn covers(&self, schema: &str, table: &str) -> bool {
        match self {
            Self::All(is_on) => *is_on,
            Self::Tables(patterns) => patterns.matches_table(schema, table),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Alias {
    Name(Account),
    Locator(String),
}

impl TryFrom<String> for Alias {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        // A bare word is more likely ORG-NAME without its hyphen than a locator, unless it ends in digits.
        let is_likely = typed.contains('.') || typed.trim().ends_with(|c: char| c.is_ascii_digit());
        match locator_in(typed.trim()).filter(|_| is_likely) {
            Some(locator) => Ok(Self::Locator(locator.to_owned())),
            None => Account::parse(&typed)
                .map(Self::Name)
                .map_err(|_| "give ORG-NAME, a locator, or the destination's host"),
        }
    }
}

/// A database's name as Snowflake stores it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Text")]
pub(super) struct DatabaseName(pub String);

impl TryFrom<Text> for DatabaseName {
    type Error = &'static str;

    fn try_from(Text(typed): Text) -> Result<Self, Self::Error> {
        identifier::single(&typed).map(Self)
    }
}

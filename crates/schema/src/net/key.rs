//! Follows one table's primary key.

use std::collections::{BTreeMap, BTreeSet};

use super::Mark;
use crate::{Dialect, Key};

/// `DROP CONSTRAINT` gives only a name. Tools and people put one of these words in the name of a primary key.
const KEY_WORDS: &str = "pk pkey primary primarykey";
/// They put one of these at an end of any other constraint's name.
const OTHER_ENDS: &str =
    "ak check def default df excl exclude exclusion foreign key nn null ref rel uc uk ux";
/// And one of these, which no table or column is called, anywhere in it.
const OTHER_WORDS: &str = "chk ck fk fkey uniq unique unq uq";

#[derive(Clone, Default)]
pub struct KeyHistory {
    /// There are several only if the later ones are conditional.
    keys: Vec<(Key, Mark)>,
    /// The first of the keys comes from `CREATE TABLE`.
    is_defined: bool,
    constraint: Option<String>,
    other_constraints: BTreeSet<String>,
    /// Any of these dropped constraints may have been the key.
    doubts: BTreeMap<String, Mark>,
}

impl KeyHistory {
    pub fn define(&mut self, key: Key, mark: &Mark) {
        *self = Self {
            keys: vec![(key, mark.clone())],
            is_defined: true,
            ..Self::default()
        };
    }

    pub fn set(&mut self, key: Key, constraint: Option<String>, mark: Mark) {
        if !mark.is_conditional {
            self.keys.clear();
            self.doubts.clear();
            self.is_defined = false;
        }
        self.constraint = constraint.map(|name| name.to_lowercase());
        self.keys.push((key, mark));
    }

    /// A constraint that comes back under its name as something other than a key was no key before.
    pub fn add_other(&mut self, constraint: &str) {
        self.doubts.remove(&constraint.to_lowercase());
        self.other_constraints.insert(constraint.to_lowercase());
    }

    pub fn drop_constraint(&mut self, dialect: Dialect, table: &str, constraint: &str, mark: Mark) {
        let name = constraint.to_lowercase();
        let is_key = match dialect {
            _ if self.other_constraints.contains(&name) => Some(false),
            Dialect::MySql => Some(name == "primary"),
            _ if self.constraint.is_some() => Some(self.constraint.as_ref() == Some(&name)),
            // PostgreSQL calls a unique constraint `TABLE_COLUMN_key`. With no column in it, a person chose the name.
            _ if name
                .strip_suffix("_key")
                .is_some_and(|stem| stem.eq_ignore_ascii_case(table) || !stem.contains('_')) =>
            {
                names_a_key(constraint).filter(|is_key| *is_key)
            }
            _ => names_a_key(constraint),
        };
        match is_key {
            Some(true) => self.set(Key::NONE, None, mark),
            Some(false) => {}
            None => drop(self.doubts.insert(name, mark)),
        }
    }

    pub fn last(&self) -> Option<Key> {
        self.keys.last().map(|(key, _)| key.clone())
    }

    pub fn changes(&self, is_copy: bool) -> impl Iterator<Item = (&Key, &Mark)> {
        let keys = self
            .keys
            .iter()
            .skip(usize::from(self.is_defined && !is_copy));
        keys.map(|(key, mark)| (key, mark))
            .chain(self.doubts.values().map(|mark| (&Key::Unknown, mark)))
    }
}

/// The ends of a name count first, since its middle holds the names of a table and its columns, as in `pk_id_fkey`.
fn names_a_key(constraint: &str) -> Option<bool> {
    let name = constraint.to_lowercase().replace("primary_key", "pkey");
    let words: Vec<&str> = name
        .split(|c: char| !c.is_alphanumeric())
        .map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()))
        .filter(|word| !word.is_empty())
        .collect();
    let is_in = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let is_other = |word: &str| is_in(OTHER_ENDS, word) || is_in(OTHER_WORDS, word);
    let (first, last) = (*words.first()?, *words.last()?);
    if is_in(KEY_WORDS, last) || matches!(first, "pk" | "pkey") {
        Some(true)
    } else if is_other(last) || first.starts_with("fk") {
        Some(false)
    } else if words.iter().any(|word| matches!(*word, "pk" | "pkey")) {
        Some(true)
    } else {
        ((is_other(first) && first != "key") || words.iter().any(|word| is_in(OTHER_WORDS, word)))
            .then_some(false)
    }
}

//! Follows one table's primary key.

use std::collections::{BTreeMap, BTreeSet};

use super::Mark;
use crate::{Dialect, Key};

/// `DROP CONSTRAINT` gives only a name. Tools and people put one of these words in the name of a primary key.
const KEY_WORDS: &str = "pk pkey primary primarykey";
/// And they put one of these in the name of any other constraint.
const OTHER_WORDS: &str = "ak cc check chk ck def default df excl exclude exclusion fk fkey foreign key nn null ref \
    refs rel uc uk uniq unique unq uq ux";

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

    pub fn drop_constraint(&mut self, dialect: Dialect, constraint: &str, mark: Mark) {
        let name = constraint.to_lowercase();
        let is_key = match dialect {
            _ if self.other_constraints.contains(&name) => Some(false),
            Dialect::MySql => Some(name == "primary"),
            _ if self.constraint.is_some() => Some(self.constraint.as_ref() == Some(&name)),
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

/// The ends of a name decide, since its middle holds the names of a table and its columns, as in `api_key_pkey`.
fn names_a_key(constraint: &str) -> Option<bool> {
    let name = constraint.to_lowercase().replace("primary_key", "pkey");
    let words: Vec<&str> = name
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .collect();
    let is_in = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let (first, last) = (*words.first()?, *words.last()?);
    if is_in(KEY_WORDS, last) || first == "pk" || first == "pkey" {
        Some(true)
    } else if is_in(OTHER_WORDS, last) || (is_in(OTHER_WORDS, first) && first != "key") {
        Some(false)
    } else if words
        .iter()
        .any(|word| is_in(KEY_WORDS, word) && *word != "primary")
    {
        Some(true)
    } else {
        words
            .iter()
            .any(|word| is_in(OTHER_WORDS, word) && *word != "key")
            .then_some(false)
    }
}

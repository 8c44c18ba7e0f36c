//! The columns of a table or a query, as far as they are known.

use std::collections::BTreeSet;
use std::sync::Arc;

use fivetran_lineage_core::TableName;
use sqlparser::tokenizer::Location;

use super::problem::{Cause, SqlProblem};
use super::{PLACEHOLDER, SourceColumn};

/// Where a value comes from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lineage {
    pub sources: BTreeSet<Arc<SourceColumn>>,
    pub derived: bool,
    /// Reported only if the statement uses the value, which `*` in a subquery may not.
    pub problems: BTreeSet<Arc<SqlProblem>>,
}

impl Lineage {
    pub fn copy_of(table: &TableName, column: &str) -> Self {
        let source = SourceColumn {
            table: table.clone(),
            column: column.to_owned(),
        };
        Self {
            sources: [Arc::new(source)].into(),
            ..Self::default()
        }
    }

    /// Stands for a constant, or for an unknown value that has been reported.
    pub fn sourceless() -> Self {
        Self {
            derived: true,
            ..Self::default()
        }
    }

    pub fn unresolved(problems: impl IntoIterator<Item = SqlProblem>) -> Self {
        Self {
            problems: problems.into_iter().map(Arc::new).collect(),
            ..Self::sourceless()
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.sources.extend(other.sources.iter().cloned());
        self.problems.extend(other.problems.iter().cloned());
        self.derived |= other.derived;
    }

    pub fn with(mut self, other: &Self) -> Self {
        self.add(other);
        self
    }

    pub fn is_constant(&self) -> bool {
        self.sources.is_empty() && self.problems.is_empty()
    }

    pub fn weight(&self) -> usize {
        1 + self.sources.len() + self.problems.len()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Column {
        name: String,
        lineage: Lineage,
    },
    /// A gap stands for any number of columns whose names are not known, except that none is in `without`.
    Gap {
        origin: Origin,
        without: BTreeSet<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// The gap is a table that the catalog lacks.
    Table(TableName),
    Metadata,
    Unknown(Lineage),
}

impl Origin {
    /// Returns the lineage of the gap as a whole, with the problem that it causes.
    pub fn unlisted(&self) -> Lineage {
        match self {
            Self::Table(table) => Lineage::unresolved([Cause::NotInCatalog(table.clone()).into()]),
            Self::Metadata => Lineage::sourceless(),
            Self::Unknown(lineage) => lineage.clone(),
        }
    }
}

impl Item {
    pub fn column(name: impl Into<String>, lineage: Lineage) -> Self {
        Self::Column {
            name: name.into(),
            lineage,
        }
    }

    pub fn gap(origin: Origin) -> Self {
        Self::Gap {
            origin,
            without: BTreeSet::new(),
        }
    }

    /// Stands for unknown columns that have been reported.
    pub fn unknown() -> Self {
        Self::gap(Origin::Unknown(Lineage::sourceless()))
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Column { name, .. } => Some(name),
            Self::Gap { .. } => None,
        }
    }

    pub fn is_gap(&self) -> bool {
        matches!(self, Self::Gap { .. })
    }

    pub fn lineage(&self) -> Lineage {
        match self {
            Self::Column { lineage, .. } => lineage.clone(),
            Self::Gap { origin, .. } => origin.unlisted(),
        }
    }
}

pub fn weight(items: &[Item]) -> usize {
    let of_item = |item: &Item| match item {
        Item::Column { name, lineage } => lineage.weight() + name.len() / 64,
        Item::Gap {
            origin: Origin::Unknown(lineage),
            without,
        } => lineage.weight() + without.len(),
        Item::Gap { without, .. } => 1 + without.len(),
    };
    items.iter().map(of_item).sum()
}

/// The lineage of a value made from all of the items.
pub fn merged<'a>(items: impl IntoIterator<Item = &'a Item>) -> Lineage {
    items
        .into_iter()
        .fold(Lineage::default(), |all, item| all.with(&item.lineage()))
}

pub fn remove(items: &mut Vec<Item>, name: &str) {
    items.retain_mut(|item| match item {
        Item::Column { name: own, .. } => own != name,
        Item::Gap { without, .. } => {
            without.insert(name.to_owned());
            true
        }
    });
}

/// The values of a list by position, which is known only up to its first gap.
pub struct Positions<'a> {
    known: &'a [Item],
    beyond: Lineage,
}

impl<'a> Positions<'a> {
    pub fn new(items: &'a [Item], at: Location) -> Self {
        let known = items.split(Item::is_gap).next().unwrap_or_default();
        let beyond = match known.len() == items.len() {
            true => Lineage::unresolved([Cause::ColumnCount.at(at)]),
            false => merged(items.iter().filter(|item| item.is_gap())),
        };
        Self { known, beyond }
    }

    pub fn get(&self, position: usize) -> Lineage {
        self.known
            .get(position)
            .map_or_else(|| self.beyond.clone(), Item::lineage)
    }
}

/// Whether two lists that must match by position cannot.
pub fn counts_differ(left: &[Item], right: &[Item]) -> bool {
    left.len() != right.len() && !left.iter().chain(right).any(Item::is_gap)
}

pub enum Found {
    Certain(Lineage),
    /// The column is in a gap, provided that it is nowhere else.
    Possible(Lineage),
    Missing,
}

pub fn find(items: &[Item], name: &str, at: Location) -> Found {
    let ambiguous = || Lineage::unresolved([Cause::AmbiguousColumn(name.to_owned()).at(at)]);
    let mut named = items.iter().filter(|item| item.name() == Some(name));
    // A gap cannot hold the name as well, or Snowflake would refuse the statement as ambiguous.
    if let Some(first) = named.next() {
        return Found::Certain(if named.next().is_none() {
            first.lineage()
        } else {
            ambiguous()
        });
    }
    let gaps: Vec<&Origin> = items
        .iter()
        .filter_map(|item| match item {
            Item::Gap { origin, without } if !without.contains(name) => Some(origin),
            _ => None,
        })
        .collect();
    match gaps.as_slice() {
        [] => Found::Missing,
        [Origin::Table(table)] => Found::Possible(Lineage::copy_of(table, name)),
        _ => Found::Possible(
            gaps.iter()
                .fold(Lineage::sourceless(), |all, gap| all.with(&gap.unlisted())),
        ),
    }
}

/// Traces a column that can be nowhere but in these items.
pub fn require(items: &[Item], name: &str, at: Location) -> Lineage {
    if name.contains(PLACEHOLDER) {
        return Lineage::sourceless();
    }
    match find(items, name, at) {
        Found::Certain(lineage) | Found::Possible(lineage) => lineage,
        Found::Missing => Lineage::unresolved([Cause::NoSuchColumn(name.to_owned()).at(at)]),
    }
}

/// Makes a column under a name from the SQL. A placeholder there may bring further columns with it.
pub fn named(name: &str, lineage: Lineage) -> Item {
    if name.contains(PLACEHOLDER) {
        Item::unknown()
    } else {
        Item::column(name, lineage)
    }
}

//! Edges as the budgets count them.

use std::iter::Sum;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

use crate::{ConnectionState, EdgeRecords};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub tables: usize,
    pub columns: usize,
}

impl Usage {
    pub fn of(records: &EdgeRecords) -> Self {
        let counted = records.values().filter(|record| record.is_in_budget());
        counted
            .map(|record| Self {
                tables: 1,
                columns: record.mappings().count(),
            })
            .sum()
    }

    pub fn of_states<'a>(states: impl Iterator<Item = &'a ConnectionState>) -> Self {
        states.map(|state| state.usage).sum()
    }

    pub fn total(self) -> usize {
        self.tables + self.columns
    }

    /// Takes `part` out of this, if all of it is there.
    pub fn take(&mut self, part: Self) -> bool {
        let fits = part.tables <= self.tables && part.columns <= self.columns;
        if fits {
            *self = *self - part;
        }
        fits
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            tables: self.tables.saturating_add(other.tables),
            columns: self.columns.saturating_add(other.columns),
        }
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            tables: self.tables.saturating_sub(other.tables),
            columns: self.columns.saturating_sub(other.columns),
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}

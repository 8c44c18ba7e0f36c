//! The ends of an edge, as `GET_LINEAGE` gives them and takes them.

use std::fmt;

use fivetran_lineage_core::identifier::quote;
use fivetran_lineage_core::{Dataset, TableName};

use crate::ObjectId;

/// Views, dynamic tables and their like are all asked for as `TABLE`.
pub(super) const TABLE: &str = "TABLE";
pub(super) const STREAM: &str = "STREAM";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Address {
    Native {
        name: TableName,
        domain: &'static str,
        version: Option<String>,
    },
    External {
        dataset: Dataset,
        /// Snowflake may not find the object again unless this id is passed back.
        id: Option<String>,
    },
    /// The role may not see the object. Only the distance tells such objects apart, and only within one answer.
    Masked { distance: usize },
}

/// An object, or one of its columns under its stored name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct End {
    pub address: Address,
    pub column: Option<String>,
}

impl Address {
    pub fn table(name: TableName) -> Self {
        Self::Native {
            name,
            domain: TABLE,
            version: None,
        }
    }

    pub fn external(dataset: Dataset) -> Self {
        Self::External { dataset, id: None }
    }

    /// Returns the object's key in the graph.
    pub fn id(&self) -> ObjectId {
        let tags = match self {
            Self::Native {
                domain, version, ..
            } => [
                Some(*domain).filter(|it| ![TABLE, STREAM].contains(it)),
                version.as_deref(),
            ],
            Self::External { dataset, .. } => [dataset.kind.as_deref(), None],
            Self::Masked { .. } => [None; 2],
        };
        (tags.into_iter().flatten())
            .fold(self.whole().to_string(), |id, tag| format!("{id} [{tag}]"))
    }

    pub fn whole(&self) -> End {
        End {
            address: self.clone(),
            column: None,
        }
    }

    pub fn column(&self, column: &str) -> End {
        End {
            address: self.clone(),
            column: Some(column.into()),
        }
    }

    pub fn dataset(&self) -> Option<&Dataset> {
        match self {
            Self::External { dataset, .. } => Some(dataset),
            _ => None,
        }
    }

    pub fn is_external(&self) -> bool {
        self.dataset().is_some()
    }

    pub fn is_masked(&self) -> bool {
        matches!(self, Self::Masked { .. })
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.address, &self.column) {
            (Address::Native { name, .. }, None) => name.fmt(f),
            (Address::Native { name, .. }, Some(column)) => write!(f, "{name}.{}", quote(column)),
            (Address::External { dataset, .. }, None) => dataset.fmt(f),
            (Address::External { dataset, .. }, Some(column)) => write!(f, "{dataset}.{column}"),
            (Address::Masked { .. }, _) => {
                f.write_str("one or more objects that the role may not see")
            }
        }
    }
}

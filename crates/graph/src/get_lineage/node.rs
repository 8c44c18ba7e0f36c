//! The nodes of Snowflake's lineage graph.

use std::fmt;

use fivetran_lineage_core::identifier::quote;
use fivetran_lineage_core::{Dataset, TableName};

/// Views, dynamic tables and their like are all asked for as `TABLE`.
pub(super) const TABLE: &str = "TABLE";
pub(super) const STREAM: &str = "STREAM";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Object {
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

/// A node is an object, or one of its columns under its stored name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node {
    pub object: Object,
    pub column: Option<String>,
}

impl Object {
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

    pub fn whole(&self) -> Node {
        Node {
            object: self.clone(),
            column: None,
        }
    }

    pub fn column(&self, column: &str) -> Node {
        Node {
            object: self.clone(),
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

    pub fn is_stream(&self) -> bool {
        matches!(self, Self::Native { domain: STREAM, .. })
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.object, &self.column) {
            (Object::Native { name, .. }, None) => name.fmt(f),
            (Object::Native { name, .. }, Some(column)) => write!(f, "{name}.{}", quote(column)),
            (Object::External { dataset, .. }, None) => dataset.fmt(f),
            (Object::External { dataset, .. }, Some(column)) => write!(f, "{dataset}.{column}"),
            (Object::Masked { .. }, _) => {
                f.write_str("one or more objects that the role may not see")
            }
        }
    }
}

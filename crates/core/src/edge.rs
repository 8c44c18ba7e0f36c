//! Nodes of the lineage graph and the edges between them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Digest, TableName};

/// A node. All three fields are its identity: Snowflake wants each of them back to remove an edge.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Dataset {
    pub namespace: String,
    pub name: String,
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Edge {
    pub source: Dataset,
    pub target: Dataset,
}

impl Dataset {
    /// Returns the name up to its last dot, which for a table is its schema.
    pub fn parent(&self) -> &str {
        self.name.rsplit_once('.').map_or("", |(parent, _)| parent)
    }

    /// Snowflake gives this type to a node that is sent without one.
    pub const DEFAULT_TYPE: &str = "External Node";
}

impl Edge {
    /// Returns the name of the edge's table: the target, unless the edge leads out of Snowflake.
    pub fn snowflake_end(&self) -> &str {
        let is_inbound = self.target.namespace.starts_with("snowflake://");
        if is_inbound {
            &self.target.name
        } else {
            &self.source.name
        }
    }

    /// Returns the source if it is a table in the target's own account. Snowflake must then resolve both ends.
    pub fn source_in_account(&self) -> Option<TableName> {
        let Self { source, target } = self;
        let is_internal =
            source.namespace == target.namespace && source.namespace.starts_with("snowflake://");
        is_internal.then(|| source.name.parse().ok())?
    }

    /// The ledger stores the edge under this key.
    pub fn key(&self) -> Digest {
        self.digest("")
    }

    /// Two edges with different keys are one to Snowflake if one spells out the type that the other leaves out.
    pub fn identity(&self) -> Digest {
        self.digest(Dataset::DEFAULT_TYPE)
    }

    /// Returns the same edge under the other key that a rule can give it.
    pub fn twin(&self) -> Option<Self> {
        let mut twin = self.clone();
        twin.source.kind = match self.source.kind.as_deref() {
            None => Some(Dataset::DEFAULT_TYPE.into()),
            Some(Dataset::DEFAULT_TYPE) => None,
            Some(_) => return None,
        };
        Some(twin)
    }

    fn digest(&self, default_type: &str) -> Digest {
        let ends = [&self.source, &self.target];
        Digest::of(ends.into_iter().flat_map(|end| {
            [
                &end.namespace,
                &end.name,
                end.kind.as_deref().unwrap_or(default_type),
            ]
        }))
    }
}

/// One column's part in an edge. The names are as sent: those of Snowflake's columns are quoted where SQL would.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ColumnEdge {
    pub source: String,
    pub target: String,
    pub how: Transformation,
}

impl ColumnEdge {
    pub fn ends(&self) -> (&str, &str) {
        (&self.source, &self.target)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transformation {
    Copied,
    Hashed,
    Derived,
}

impl fmt::Display for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.namespace, self.name)
    }
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.source, self.target)
    }
}

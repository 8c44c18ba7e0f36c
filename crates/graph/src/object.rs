//! Snowflake's half of the graph. A snapshot stores these types, so their JSON is part of its format.

use std::collections::{BTreeMap, BTreeSet};

use fivetran_lineage_core::{Dataset, Owner};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::snapshot::is_default;

/// A table's or a view's id is its full name as SQL writes it, such as `RAW.SHOP."Orders"`. Other ids are only keys:
/// print them with [`crate::Graph::name`].
pub type ObjectId = String;

/// An object, or one of its columns under its stored name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub object: ObjectId,
    pub column: Option<String>,
}

impl Node {
    pub fn whole(object: &str) -> Self {
        Self {
            object: object.into(),
            column: None,
        }
    }

    pub fn column(object: &str, column: &str) -> Self {
        Self {
            object: object.into(),
            column: Some(column.into()),
        }
    }
}

/// A table, view or stream in Snowflake, or something outside it, such as a source, an app's route or a dashboard.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Object {
    /// Snowflake's word, such as `TABLE`, `VIEW` or `STREAM`, or an external object's type, such as `API`.
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Option<String>,
    /// The name, where the id is more than that.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// Only an external object has a namespace.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub version: Option<String>,
    /// It stands for one or more objects that the role may not see.
    #[serde(skip_serializing_if = "is_default")]
    pub is_masked: bool,
    /// When a table or view of this name was first made. It is there if, and only if, the account lists one now.
    #[serde(skip_serializing_if = "is_default")]
    pub created_at: Option<Timestamp>,
    /// It has `_FIVETRAN_SYNCED`, so Fivetran made it, or it is a copy of such a table.
    #[serde(skip_serializing_if = "is_default")]
    pub has_synced_column: bool,
    /// Each column's type, such as `TEXT`, `NUMBER(38,0)` or `TIMESTAMP_TZ`. It is empty if they are unknown.
    #[serde(skip_serializing_if = "is_default")]
    pub columns: BTreeMap<String, String>,
    /// The objects that this one feeds directly.
    #[serde(skip_serializing_if = "is_default")]
    pub feeds: BTreeMap<ObjectId, Link>,
    /// The apps' routes that write it.
    #[serde(skip_serializing_if = "is_default")]
    pub writers: BTreeSet<ObjectId>,
    #[serde(skip_serializing_if = "is_default")]
    pub shares: BTreeSet<String>,
    /// Snowflake's lineage has given all that the object feeds.
    #[serde(skip_serializing_if = "is_default")]
    pub is_walked: bool,
    /// Snowflake's lineage has given all that these columns feed.
    #[serde(skip_serializing_if = "is_default")]
    pub walked_columns: BTreeSet<String>,
    /// Snowflake's lineage does not know it: it does not exist, or the role may not see it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_missing: bool,

    // These change daily, so a snapshot keeps them apart.
    /// Fivetran's own reads are left out, and so are those of a query that writes this very object.
    #[serde(skip)]
    pub reads: Vec<Read>,
    /// When Fivetran's user last wrote it, within the period.
    #[serde(skip)]
    pub loaded_at: Option<Timestamp>,

    /// The reverse of `feeds`.
    #[serde(skip)]
    pub fed_by: BTreeSet<ObjectId>,
    #[serde(skip)]
    pub(crate) columns_walked_upstream: BTreeSet<String>,
}

/// How one object feeds another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    /// The columns that each column fills. One that fills none is only read, as by a filter or a join.
    #[serde(skip_serializing_if = "is_default")]
    pub columns: BTreeMap<String, BTreeSet<String>>,
    /// The history or a view's text shows that no other column is read.
    #[serde(skip_serializing_if = "is_default")]
    pub is_complete: bool,
    /// Whether the other end is a view that gives every column of this one, by `*`. It is known only for a view
    /// whose text could be read.
    #[serde(skip_serializing_if = "is_default")]
    pub selects_star: Option<bool>,
}

/// The queries of the period that one reader ran on the same columns of an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Read {
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: Option<String>,
    /// The application that the session names, such as `Tableau`, or else its driver.
    #[serde(default, skip_serializing_if = "is_default")]
    pub client: Option<String>,
    /// It is there only if users were asked for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub user: Option<String>,
    /// A query such as `SELECT COUNT(*)` reads none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub columns: BTreeSet<String>,
    /// The table that the queries wrote, which may be gone by now. For an export, it is [`Read::EXPORT`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub wrote: Option<ObjectId>,
    /// The queries named only a view over the object.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_through_view: bool,
    pub count: u64,
    /// On how many days they ran.
    pub days: u32,
    pub last_at: Timestamp,
}

impl Read {
    /// A stage's name or a location may name a person or hold a secret, so neither is kept.
    pub const EXPORT: &str = "a stage";

    fn identity(&self) -> impl Eq {
        let who = (&self.role, &self.client, &self.user);
        (who, &self.columns, &self.wrote, self.is_through_view)
    }
}

impl Object {
    pub fn is_external(&self) -> bool {
        self.namespace.is_some()
    }

    pub fn is_stream(&self) -> bool {
        !self.is_external() && self.kind.as_deref() == Some("STREAM")
    }

    pub fn is_view(&self) -> bool {
        !self.is_external() && matches!(self.kind.as_deref(), Some("VIEW" | "MATERIALIZED_VIEW"))
    }

    pub fn is_dynamic_table(&self) -> bool {
        !self.is_external() && self.kind.as_deref() == Some("DYNAMIC_TABLE")
    }

    /// Whether it is a route or a page of an app, as `app sync` publishes them.
    pub fn is_app(&self) -> bool {
        (self.namespace.as_deref()).is_some_and(|it| matches!(Owner::from_key(it), Owner::App(_)))
    }

    /// A name that differs only in case may be the same column under a wrong rule for casing, so it counts as there.
    pub fn lacks_column(&self, column: &str) -> bool {
        let is_like = |known: &String| known.eq_ignore_ascii_case(column);
        !self.columns.is_empty()
            && !self.columns.keys().any(is_like)
            && !self.walked_columns.contains(column)
    }

    /// Sorts the reads, and joins those that differ only in a user who is not to be named.
    pub(crate) fn tidy_reads(&mut self, with_users: bool) {
        if !with_users {
            self.reads.iter_mut().for_each(|read| read.user = None);
        }
        self.reads.sort();
        self.reads.dedup_by(|later, kept| {
            let is_same = later.identity() == kept.identity();
            if is_same {
                kept.count = kept.count.saturating_add(later.count);
                // Three people who each look once are no habit, so the days are not added.
                kept.days = kept.days.max(later.days);
                kept.last_at = kept.last_at.max(later.last_at);
            }
            is_same
        });
    }

    pub fn dataset(&self) -> Option<Dataset> {
        Some(Dataset {
            namespace: self.namespace.clone()?,
            name: self.name.clone()?,
            kind: self.kind.clone(),
        })
    }
}

impl Link {
    /// Whether any column is known to fill another.
    pub fn maps_columns(&self) -> bool {
        self.columns.values().any(|filled| !filled.is_empty())
    }
}

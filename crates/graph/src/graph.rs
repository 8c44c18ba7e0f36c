//! The one value that every question is answered from.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::LazyLock;

use fivetran_lineage_core::SourceKey;
use fivetran_lineage_core::identifier::quote;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::redact::redacted;
use crate::{Connection, Link, Node, Object, ObjectId};

/// `ACCESS_HISTORY` may lack the queries of this long.
const HISTORY_LAG: SignedDuration = SignedDuration::from_hours(3);
/// A first record that is this much younger than the period is worth a word.
const LATE_START: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// When the vendors were asked.
    pub taken_at: Timestamp,
    pub is_from_snapshot: bool,
    /// There is none until the history has been read.
    pub period: Option<Period>,
    /// They are sorted by name and id.
    pub connections: Vec<Connection>,
    pub objects: BTreeMap<ObjectId, Object>,
    pub gaps: BTreeSet<Gap>,
    /// What a reader of the answer should know, though it hides no use.
    pub notes: BTreeSet<String>,
}

/// The time that the reads cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Period {
    pub days: u32,
    pub from: Timestamp,
    /// Later reads may not be in the history yet.
    pub to: Timestamp,
    pub first_record_at: Timestamp,
}

/// Something that could not be read. It never counts as "nothing there".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gap {
    pub scope: Scope,
    pub part: Part,
    /// The cause and the remedy. Gaps of many scopes may share one.
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Account,
    /// A connection, by its id, may load tables that the graph lacks.
    Connection(String),
    /// One schema of a connection's source may.
    SourceSchema(String, String),
    SourceTable(String, SourceKey),
    Object(ObjectId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    SourceTables,
    SourceColumns,
    Lineage,
    Reads,
    /// The object's reads are known, but not all of their columns.
    ReadColumns,
    Shares,
    /// The account's list of streams. Lineage shows those of the tables that it is asked about.
    Streams,
    /// The account's tables and views, and their columns.
    Catalog,
    /// The snapshot is too old, or covers too few days.
    Snapshot,
}

impl Graph {
    pub fn connection(&self, id: &str) -> Option<&Connection> {
        self.connections.iter().find(|known| known.id == id)
    }

    /// Of an id that the graph lacks, nothing is known.
    pub fn object(&self, id: &str) -> &Object {
        static UNKNOWN: LazyLock<Object> = LazyLock::new(Object::default);
        self.objects.get(id).unwrap_or(&UNKNOWN)
    }

    /// Returns the objects in `DATABASE.SCHEMA`.
    pub fn objects_in(&self, schema: &str) -> impl Iterator<Item = (&ObjectId, &Object)> {
        self.objects
            .range(format!("{schema}.")..format!("{schema}/"))
    }

    /// Adds the object if it is new.
    pub fn object_mut(&mut self, id: &str) -> &mut Object {
        self.objects.entry(id.into()).or_default()
    }

    /// Adds the link and its ends if they are new.
    pub fn link(&mut self, source: &str, target: &str) -> &mut Link {
        self.object_mut(target).fed_by.insert(source.into());
        let feeds = &mut self.object_mut(source).feeds;
        feeds.entry(target.into()).or_default()
    }

    /// Takes what may be a name or a secret out of Fivetran's alerts, for a report that is to be passed on.
    pub fn redact_alerts(&mut self) {
        for connection in &mut self.connections {
            connection.health.details.clear();
            for cause in &mut connection.health.causes {
                *cause = redacted(cause, &connection.service);
            }
        }
    }

    pub fn add_gap(&mut self, scope: Scope, part: Part, reason: impl ToString) {
        self.gaps.insert(Gap {
            scope,
            part,
            reason: reason.to_string(),
        });
    }

    /// Returns the gaps of exactly this scope.
    pub fn gaps_of(&self, scope: Scope) -> impl Iterator<Item = &Gap> {
        let first = Gap {
            scope: scope.clone(),
            part: Part::SourceTables,
            reason: String::new(),
        };
        (self.gaps.range(first..)).take_while(move |gap| gap.scope == scope)
    }

    /// Returns a line for each reason, which names the first few things that it concerns.
    pub fn describe_gaps<'g>(&self, gaps: impl IntoIterator<Item = &'g Gap>) -> Vec<String> {
        const NAMED: usize = 3;
        let mut by_reason = BTreeMap::<&str, BTreeSet<&Scope>>::new();
        for gap in gaps {
            by_reason.entry(&gap.reason).or_default().insert(&gap.scope);
        }
        let line = |(reason, scopes): (&str, BTreeSet<&Scope>)| {
            let names = scopes.iter().filter_map(|scope| self.subject(scope));
            let names = Vec::from_iter(names.take(NAMED)).join(", ");
            match scopes.len().saturating_sub(NAMED) {
                _ if scopes.contains(&Scope::Account) => reason.to_owned(),
                0 => format!("{names}: {reason}"),
                more => format!("{names} and {more} more: {reason}"),
            }
        };
        by_reason.into_iter().map(line).collect()
    }

    fn subject(&self, scope: &Scope) -> Option<String> {
        let named = |id: &str| self.connection(id).map_or(id, |it| &it.name).to_owned();
        Some(match scope {
            Scope::Account => return None,
            Scope::Connection(id) => named(id),
            Scope::SourceSchema(id, schema) => format!("{} {schema}", named(id)),
            Scope::SourceTable(id, key) => format!("{} {key}", named(id)),
            Scope::Object(id) => self.name(&Node::whole(id)),
        })
    }

    /// Returns a name such as `MART.SHOP.SALES.REVENUE` or `app://shop /api/revenue.sum`.
    pub fn name(&self, node: &Node) -> String {
        let object = self.object(&node.object);
        let name = object.name.as_ref().unwrap_or(&node.object);
        match (&object.namespace, &node.column) {
            _ if object.is_masked => "one or more objects that the role may not see".into(),
            (Some(namespace), Some(column)) => format!("{namespace} {name}.{column}"),
            (Some(namespace), None) => format!("{namespace} {name}"),
            (None, Some(column)) => format!("{name}.{}", quote(column)),
            (None, None) => name.clone(),
        }
    }

    /// A column in Snowflake has no kind.
    pub fn kind(&self, node: &Node) -> Option<&str> {
        let object = self.object(&node.object);
        (object.kind.as_deref()).filter(|_| node.column.is_none() || object.is_external())
    }

    /// Returns the name, and then the kind and the version in brackets.
    pub fn label(&self, node: &Node) -> String {
        let tags = [
            self.kind(node),
            self.object(&node.object).version.as_deref(),
        ];
        (tags.into_iter().flatten()).fold(self.name(node), |label, tag| format!("{label} [{tag}]"))
    }
}

/// Returns the moment that is `days` before another, or the earliest there is.
pub(crate) fn days_before(moment: Timestamp, days: u32) -> Timestamp {
    let span = SignedDuration::from_hours(24 * i64::from(days));
    moment.checked_sub(span).unwrap_or(Timestamp::MIN)
}

impl Period {
    pub fn ending(taken_at: Timestamp, days: u32, first_record_at: Timestamp) -> Self {
        Self {
            days,
            from: days_before(taken_at, days),
            to: taken_at.checked_sub(HISTORY_LAG).unwrap_or(taken_at),
            first_record_at,
        }
    }
}

/// Writes a whole sentence.
impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Reads cover {} day{}, from {} to {} UTC; Snowflake's history lags by up to three hours",
            self.days,
            if self.days == 1 { "" } else { "s" },
            self.from.strftime("%F"),
            self.to.strftime("%F %R"),
        )?;
        if self.first_record_at.duration_since(self.from) > LATE_START {
            let first = self.first_record_at.strftime("%F");
            write!(f, ", and has no record before {first}")?;
        }
        f.write_str(".")
    }
}

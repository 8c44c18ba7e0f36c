//! What each kind of change to a source's table does in Snowflake.

use fivetran_lineage_core::Reason;
use fivetran_lineage_schema::{Change, ChangeKind, Feed, Key, Subject};

use super::cases::{Test, not_listed};
use super::exposure;
use super::sources::{Source, Sources, is_like};
use crate::{
    Connection, Gap, Handling, Listing, Node, Scope, SourceColumn, SourceTable, TableStatus,
};

const ALREADY_LOADED: &str = "Fivetran already loads it, so the file is a dump or has already run; give only new \
    migrations, or two dumps to --before and --after";
const MAY_EXPOSE: &str = "its new columns cannot be told, and it has blocked or hashed ones that a new name would load \
    in clear; compare two dumps with --before and --after";
const NO_COLUMNS: &str = "its columns could not be read";

/// One table of one connection.
pub struct Place<'a, 'g> {
    pub sources: &'a Sources<'g>,
    pub source: &'a Source<'g>,
    pub table: &'g SourceTable,
}

/// Whether the connection would lose its changes with this, if that can be told.
pub fn relies_on(connection: &Connection, feed: &Feed) -> Option<bool> {
    let method = connection.update_method.as_deref();
    let may_read_wal = method.is_none_or(|method| method.starts_with("WAL"));
    let is = |own: &Option<String>, name: &str| Some(is_like(own.as_ref()?, name));
    match feed {
        Feed::Publication(_) | Feed::Slot(_) | Feed::ReplicaIdentity if !may_read_wal => {
            Some(false)
        }
        Feed::Publication(name) => is(&connection.publication_name, name),
        Feed::Slot(name) => is(&connection.replication_slot, name),
        // Every user holds what is granted to PUBLIC, and may hold it in no other way.
        Feed::Grant(name) if is_like(name, "public") => None,
        // Azure's logins end in `@server`, which is no part of the user's name.
        Feed::Grant(name) => (connection.source_user.as_deref()).map(|own| {
            is_like(own, name) || own.split_once('@').is_some_and(|it| is_like(it.0, name))
        }),
        Feed::ChangeTracking => Some(method != Some("TELEPORT")),
        Feed::Unlogged | Feed::ReplicaIdentity | Feed::Truncate => Some(true),
    }
}

impl<'g> Place<'_, 'g> {
    /// A change that is not worth a finding has no test.
    pub fn test(&self, change: &Change) -> Option<Test> {
        let subject = change.subject.clone().unwrap_or_default();
        let kind = &change.kind;
        let Some(landing) = self.table.landing() else {
            return self.not_loaded(kind, &subject);
        };
        let on_table = |effect, doubt| self.on_table(effect, doubt);
        Some(match (kind, &subject.column) {
            (ChangeKind::Copied { .. }, _) => return None,
            (ChangeKind::Created, _) if subject.is_optional => return None,
            (ChangeKind::Created, _) => Test::Unknown(ALREADY_LOADED.into(), Vec::new()),
            (ChangeKind::Unclear(reason), _) => Test::Unknown((*reason).into(), Vec::new()),
            (ChangeKind::Added, _) if exposure::loads_new_columns(self.source.connection) => {
                Test::NewColumn(landing.clone())
            }
            (ChangeKind::Added, _) => Test::Harmless("the connection loads no new column".into()),
            (ChangeKind::KeyChanged { to }, _) => return self.new_key(to, &subject, kind),
            (_, Some(name)) => return self.on_column(name, &subject, kind),
            (ChangeKind::Replaced | ChangeKind::Redefined(_), None)
                if exposure::is_possible(self) =>
            {
                Test::Unknown(MAY_EXPOSE.into(), Vec::new())
            }
            (ChangeKind::Replaced | ChangeKind::Redefined(_), None) => on_table(
                format!(
                    "Any column of {landing} that the new table lacks would turn NULL in new and updated rows."
                ),
                None,
            ),
            (
                ChangeKind::FeedCut {
                    feed: Feed::Truncate,
                    ..
                },
                None,
            ) => on_table(
                format!("Every row of {landing} would be marked as deleted."),
                None,
            ),
            (ChangeKind::FeedCut { feed, .. }, None) => on_table(
                format!("{landing} would stay as it is, and miss the source's changes."),
                self.doubt_about(feed),
            ),
            (_, None) => on_table(
                format!("{landing} would stay as it is, and get no more rows."),
                None,
            ),
        })
    }

    pub fn column(&self, name: &str, kind: &ChangeKind) -> Option<&'g SourceColumn> {
        let columns = Vec::from_iter(&self.table.columns);
        let named = self.source.named(&columns, name, kind, |it| &it.name);
        named.first().copied()
    }

    fn not_loaded(&self, kind: &ChangeKind, subject: &Subject) -> Option<Test> {
        let reason = match self.table.status {
            TableStatus::Loaded | TableStatus::Unreadable => {
                let reason = "Fivetran's entry for the table could not be read";
                return Some(Test::Unknown(reason.into(), self.gaps()));
            }
            TableStatus::Deselected => Reason::Disabled,
            TableStatus::DeletedAtSource => Reason::DeletedAtSource,
        };
        let is_quiet =
            subject.is_new || matches!(kind, ChangeKind::Created | ChangeKind::Copied { .. });
        (!is_quiet).then(|| Test::NotLoaded(reason.advice().into()))
    }

    fn on_column(&self, name: &str, subject: &Subject, kind: &ChangeKind) -> Option<Test> {
        let column = self.column(name, kind);
        if column.is_some_and(|column| column.handling == Handling::Blocked) {
            let reason = "the column is blocked in Fivetran".to_owned();
            return Some(match kind {
                ChangeKind::Renamed { .. } => Test::Harmless(reason + ", and so is its new name"),
                _ => Test::NotLoaded(reason),
            });
        }
        if column.is_none() && subject.is_new {
            return None;
        }
        if self.table.listing != Listing::Complete {
            return Some(self.without_columns());
        }
        let Some(column) = column else {
            let known = Vec::from_iter(self.table.columns.iter().map(|it| it.name.as_str()));
            return Some(match subject.is_optional {
                true => Test::Harmless("Fivetran lists no such column".into()),
                false => not_listed(self.sources, "column", name, &known),
            });
        };
        let Some(node) = self.table.landing_column(column) else {
            let reason = "Fivetran's entry for the column is incomplete";
            return Some(Test::Unknown(reason.into(), self.gaps()));
        };
        let stored = self.sources.graph.name(&node);
        let (effect, doubt) = match kind {
            ChangeKind::Retyped { .. } if column.handling == Handling::Hashed && !column.is_key => {
                return Some(Test::Harmless(format!(
                    "{stored} is hashed, and so stays text"
                )));
            }
            ChangeKind::Retyped { to } => {
                return Some(Test::NewType {
                    at_stake: match column.is_key {
                        true => Node::whole(&node.object),
                        false => node.clone(),
                    },
                    column: node,
                    to: to.clone(),
                });
            }
            ChangeKind::FeedCut { feed, .. } => (
                format!("Fivetran could no longer read what it loads into {stored}."),
                self.doubt_about(feed),
            ),
            _ if column.is_key => (
                format!("It is part of the key. {}", self.duplicates()),
                None,
            ),
            ChangeKind::Renamed { .. } if exposure::loads_new_columns(self.source.connection) => (
                format!(
                    "{stored} would turn NULL in new and updated rows, whose values would go to a new column."
                ),
                None,
            ),
            _ => (
                format!("{stored} would stay, and turn NULL in new and updated rows."),
                None,
            ),
        };
        Some(match column.is_key {
            true => self.on_table(effect, doubt),
            false => Test::Uses {
                node,
                effect,
                doubt,
            },
        })
    }

    fn new_key(&self, to: &Key, subject: &Subject, kind: &ChangeKind) -> Option<Test> {
        if self.table.listing != Listing::Complete {
            return Some(self.without_columns());
        }
        if let Some(name) = &subject.column {
            self.column(name, kind).filter(|column| column.is_key)?;
        }
        let key = self.table.columns.iter().filter(|column| column.is_key);
        let key = Vec::from_iter(key.map(|column| column.name.as_str()));
        let doubt = "this may change its primary key; if it does not, accept the finding";
        // Where Fivetran marks no key, it may only have left the marks out.
        Some(
            match to
                .differs_from(&key)
                .filter(|differs| *differs || !key.is_empty())
            {
                Some(false) => Test::Harmless("the primary key keeps its columns".into()),
                Some(true) => self.on_table(self.duplicates(), None),
                None => self.on_table(self.duplicates(), Some(doubt.into())),
            },
        )
    }

    fn duplicates(&self) -> String {
        let landing = self.table.target.as_deref().unwrap_or_default();
        format!(
            "Under a new key, Fivetran would load {landing} again and leave duplicates of its rows."
        )
    }

    /// Without Fivetran's list, a column is safe only if nothing uses its whole table.
    fn without_columns(&self) -> Test {
        let cause = self.gaps().pop().map(|gap| gap.reason);
        let doubt = cause.unwrap_or(NO_COLUMNS.into());
        self.on_table(String::new(), Some(doubt))
    }

    fn on_table(&self, effect: String, doubt: Option<String>) -> Test {
        Test::Uses {
            node: Node::whole(self.table.target.as_deref().unwrap_or_default()),
            effect,
            doubt,
        }
    }

    fn doubt_about(&self, feed: &Feed) -> Option<String> {
        let connection = self.source.connection;
        let doubt = || {
            format!(
                "{} may rely on that; if it does not, accept the finding",
                connection.name
            )
        };
        relies_on(connection, feed).is_none().then(doubt)
    }

    fn gaps(&self) -> Vec<Gap> {
        let scope = Scope::SourceTable(self.source.connection.id.clone(), self.table.key.clone());
        self.sources.graph.gaps_of(scope).cloned().collect()
    }
}

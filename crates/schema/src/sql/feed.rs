//! Reads the statements that stop rows from reaching Fivetran, or let them through again.

use super::Scanner;
use super::cursor::{Cursor, has_placeholder};
use crate::step::Action;
use crate::{ChangeKind, Dialect, Feed, Subject};

/// Fivetran needs these to read, and no right on any other kind of object.
const READING_RIGHTS: &str = "ALL|SELECT|USAGE|CONNECT|CONTROL|REPLICATION|VIEW";
const OTHER_OBJECTS: &str = "DOMAIN|FOREIGN|FUNCTION|FUNCTIONS|LANGUAGE|LARGE|PARAMETER|PROCEDURE|PROCEDURES|ROUTINE|\
    ROUTINES|SEQUENCE|SEQUENCES|TABLESPACE|TYPE";
const CASCADE: &str =
    "CASCADE also empties the tables that refer to it; name them all, and leave CASCADE out";
const MAX_GRANTEES: usize = 100;
const LOCKING_OPTIONS: &str = "DISABLE|IDENTIFIED|LOCK|NOLOGIN|NOREPLICATION|PASSWORD|RENAME";

impl Scanner {
    pub(super) fn feed_command(&mut self, mut sql: Cursor) -> Option<()> {
        if sql.eat("TRUNCATE") && !sql.starts_with("(") {
            sql.eat("TABLE");
            if self.dialect == Dialect::Postgres && sql.after("CASCADE").is_some() {
                self.unclear(CASCADE);
            }
            for mut item in sql.rest_of_statement().items().take(self.list_limit()) {
                item.eat("ONLY");
                self.step(Action::Cut(Feed::Truncate, Some(self.table(&mut item)?)));
            }
        } else if sql.eat("DROP PUBLICATION") {
            sql.eat("IF EXISTS");
            for mut item in sql.items() {
                self.step(Action::Cut(Feed::Publication(item.identifier()?), None));
            }
        } else if sql.eat("CREATE PUBLICATION") {
            self.create_publication(sql);
        } else if sql.eat("ALTER PUBLICATION") {
            self.alter_publication(sql)?;
        } else if sql.eat("GRANT") {
            // A grant that cannot be followed only fails to restore something.
            self.rights(sql.rest_of_statement(), true);
        } else if sql.eat("REVOKE|DENY") && !sql.starts_with("GRANT|ADMIN OPTION") {
            self.rights(sql.rest_of_statement(), false)?;
        } else if sql.eat("DROP USER|ROLE|LOGIN|GROUP") && !sql.starts_with("MAPPING FOR|IF") {
            sql.eat("IF EXISTS");
            for item in sql.rest_of_statement().items().take(self.list_limit()) {
                self.step(Action::Cut(grantee(item)?, None));
            }
        } else if sql.eat("ALTER USER|ROLE|LOGIN|GROUP") {
            sql.eat("IF EXISTS");
            if sql.skip(1).starts_with("DROP MEMBER|USER") {
                self.step(Action::Cut(grantee(sql.skip(3))?, None));
            } else if sql
                .rest_of_statement()
                .skip(1)
                .after(LOCKING_OPTIONS)
                .is_some()
            {
                self.step(Action::Cut(grantee(sql)?, None));
            }
        } else if sql.eat("ALTER DATABASE")
            && sql
                .rest_of_statement()
                .after("CHANGE_TRACKING = OFF")
                .is_some()
        {
            self.step(Action::Cut(Feed::ChangeTracking, None));
        }
        Some(())
    }

    /// SQL Server takes one name, and a later comma belongs to the next statement.
    fn list_limit(&self) -> usize {
        if self.dialect == Dialect::SqlServer {
            1
        } else {
            usize::MAX
        }
    }

    fn create_publication(&mut self, mut sql: Cursor) -> Option<()> {
        let feed = Feed::Publication(sql.identifier()?);
        let (mut members, options) = sql.split_at("WITH");
        if !publishes_all(options) {
            return None;
        }
        if members.eat("FOR ALL TABLES") && members.is_empty() {
            self.step(Action::Supply(feed, None));
        } else if members.eat("FOR") {
            self.supply_members(&feed, members)?;
        }
        Some(())
    }

    fn alter_publication(&mut self, mut sql: Cursor) -> Option<()> {
        let feed = Feed::Publication(sql.identifier()?);
        if sql.eat("ADD") {
            self.supply_members(&feed, sql);
        } else if sql.eat("DROP") {
            for (member, _) in self.members(sql)? {
                self.step(Action::Cut(feed.clone(), Some(member)));
            }
        } else if sql.starts_with("RENAME") || (sql.starts_with("SET (") && !publishes_all(sql)) {
            self.step(Action::Cut(feed, None));
        } else if sql.eat("SET") && !sql.starts_with("(") {
            self.step(Action::Cut(feed.clone(), None));
            self.supply_members(&feed, sql);
        }
        Some(())
    }

    fn supply_members(&mut self, feed: &Feed, sql: Cursor) -> Option<()> {
        for (member, _) in self
            .members(sql)?
            .into_iter()
            .filter(|(_, is_whole)| *is_whole)
        {
            self.step(Action::Supply(feed.clone(), Some(member)));
        }
        Some(())
    }

    /// A table with a list of columns or a filter is not published whole.
    fn members(&self, sql: Cursor) -> Option<Vec<(Subject, bool)>> {
        let mut is_schema = false;
        let member = |mut item: Cursor| {
            is_schema = item.eat("TABLES IN SCHEMA") || (!item.eat("TABLE") && is_schema);
            item.eat("ONLY");
            let subject = if is_schema {
                self.schema(&mut item)
            } else {
                self.table(&mut item)
            }?;
            item.eat("*");
            Some((subject, item.is_empty()))
        };
        sql.items().map(member).collect()
    }

    fn rights(&mut self, sql: Cursor, is_grant: bool) -> Option<()> {
        let (what, grantees) = sql.split_at("FROM|TO");
        let (rights, object) = what.split_at("ON");
        let has = |names| rights.items().any(|right| right.starts_with(names));
        // Only the right to select from whole tables is followed when it is given back. No grant of it makes up for
        // the loss of a role, or of the right to a schema or to replicate.
        let is_of_container =
            self.dialect == Dialect::Postgres && object.starts_with("ON SCHEMA|DATABASE");
        let is_of_tables = !object.is_empty() && !is_of_container && has("ALL|SELECT");
        if is_grant && !(is_of_tables && rights.after("(").is_none()) {
            return Some(());
        }
        let scopes = match object.is_empty() {
            true => vec![None],
            false if has(READING_RIGHTS) => self.scopes(object.skip(1))?,
            false => Vec::new(),
        };
        if scopes.is_empty() {
            return Some(());
        }
        let grantees: Option<Vec<Feed>> = grantees
            .skip(1)
            .split_at("SELECT|SET|WITH")
            .0
            .items()
            .map(grantee)
            .collect();
        for feed in grantees.filter(|grantees| grantees.len() <= MAX_GRANTEES)? {
            for scope in scopes.iter().cloned() {
                self.step(match (is_grant, is_of_tables) {
                    (true, _) => Action::Supply(feed.clone(), scope),
                    (false, true) => Action::Cut(feed.clone(), scope),
                    (false, false) => Action::Report(
                        ChangeKind::FeedCut {
                            feed: feed.clone(),
                            spared: Vec::new(),
                        },
                        scope,
                    ),
                });
            }
        }
        Some(())
    }

    fn scopes(&self, mut sql: Cursor) -> Option<Vec<Option<Subject>>> {
        let is_other = |sql: Cursor| {
            sql.starts_with(OTHER_OBJECTS)
                && !sql.skip(1).is_empty()
                && !sql.skip(1).starts_with(".|,")
        };
        if is_other(sql) || (sql.starts_with("ALL") && is_other(sql.skip(1))) {
            return Some(Vec::new());
        }
        if sql.starts_with("*|DATABASE") {
            return Some(vec![None]);
        }
        let is_schema =
            sql.eat("ALL TABLES IN SCHEMA") || sql.eat("SCHEMA") || sql.skip(1).starts_with(". *");
        sql.eat("TABLE|OBJECT");
        sql.eat("::");
        let scope = |mut item: Cursor| {
            if is_schema {
                self.schema(&mut item)
            } else {
                self.table(&mut item)
            }
            .map(Some)
        };
        sql.items().map(scope).collect()
    }
}

fn grantee(mut sql: Cursor) -> Option<Feed> {
    sql.eat("GROUP");
    let name = sql
        .identifier()
        .or_else(|| sql.string().filter(|name| !has_placeholder(name)))?;
    // MySQL's tokens keep an unquoted `user@host` together.
    let user = name
        .split('@')
        .next()
        .filter(|_| sql.dialect == Dialect::MySql)
        .unwrap_or(&name);
    Some(Feed::Grant(user.to_owned()))
}

fn publishes_all(options: Cursor) -> bool {
    let Some(mut value) = options.after("publish =") else {
        return true;
    };
    let operations = value.string().unwrap_or_default().to_lowercase();
    ["insert", "update", "delete"]
        .iter()
        .all(|operation| operations.contains(operation))
}

//! Finds out where a Fivetran group loads its tables. A host that is a locator takes a question to Snowflake.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fivetran_lineage_core::fivetran::{Connection, Destination};
use fivetran_lineage_core::{Digest, Mapping, Placement};
use tokio::time::Instant;

use super::{Catalog, Purpose};
use crate::deadline::Deadline;
use crate::error::{ErrorKind, Result};
use crate::snowflake::sql::QueryError;

const REFUSAL_REMEMBERED_FOR: Duration = Duration::from_secs(60 * 60);

#[derive(Default)]
pub enum Locator {
    #[default]
    NotAsked,
    Known(String),
    /// The sets have the locators of the destinations that the rules admit, by a digest of those rules.
    Refused(Instant, BTreeMap<Digest, BTreeSet<String>>),
}

impl Catalog {
    /// Saves the question to Snowflake, where another process has asked it.
    pub async fn set_locator(&self, locator: String) {
        *self.locator.lock().await = Locator::Known(locator);
    }

    pub async fn known_locator(&self) -> Option<String> {
        match &*self.locator.lock().await {
            Locator::Known(locator) => Some(locator.clone()),
            Locator::NotAsked | Locator::Refused(..) => None,
        }
    }

    /// To a reader without credentials that Snowflake accepts, a locator is assumed to be this account's.
    pub async fn place(&self, group: &str, deadline: &Deadline) -> Result<Placement> {
        let destination = self.fivetran.destination(group, deadline).await?;
        self.place_destination(destination.as_ref(), deadline).await
    }

    pub(super) async fn place_destination(
        &self,
        destination: Option<&Destination>,
        deadline: &Deadline,
    ) -> Result<Placement> {
        let locator = destination.and_then(Destination::locator);
        let mapping = self.mapping(locator.is_some(), deadline).await?;
        if let Some(locator) = locator
            && mapping.rules.locators().next().is_none()
        {
            self.refuse_rival_locators(locator, deadline).await?;
        }
        Ok(mapping.place(destination))
    }

    /// An account has one locator. While Snowflake will not say which, any of several may be another account's.
    async fn refuse_rival_locators(&self, locator: &str, deadline: &Deadline) -> Result<()> {
        let mut known = self.locator.lock().await;
        let Locator::Refused(_, by_rules) = &mut *known else {
            return Ok(());
        };
        let rules = Digest::of([&self.settings.rules.text]);
        let candidates = by_rules.entry(rules).or_default();
        if candidates.is_empty() {
            *candidates = self.destinations_locators(deadline).await?;
        }
        candidates.insert(locator.to_uppercase());
        if candidates.len() == 1 {
            return Ok(());
        }
        Err(ErrorKind::Forbidden.error(format!(
            "Snowflake will not say which locator is this account's, and Fivetran's destinations have several ({}); \
             put the one that SELECT CURRENT_ACCOUNT() gives into LINEAGE_RULES: account.aliases = [\"LOCATOR\"]",
            Vec::from_iter(candidates.clone()).join(", ")
        )))
    }

    async fn destinations_locators(&self, deadline: &Deadline) -> Result<BTreeSet<String>> {
        let mut listed = self.fivetran.connections(deadline).await?;
        listed.retain(|it| {
            self.settings
                .admits(&it.id, Some(&it.name), Some(&it.group_id))
        });
        let mut locators = BTreeSet::new();
        for group in BTreeSet::from_iter(listed.iter().map(|it| &it.group_id)) {
            let destination = self.fivetran.destination(group, deadline).await?;
            locators.extend(destination.and_then(|it| it.locator().map(str::to_uppercase)));
        }
        Ok(locators)
    }

    /// Returns a mapping that can tell whether the connection's source is this very account.
    pub async fn mapping_for(
        &self,
        connection: &Connection,
        deadline: &Deadline,
    ) -> Result<Mapping<'_>> {
        let has_locator = self.settings.mapping()?.needs_locator(connection);
        self.mapping(has_locator, deadline).await
    }

    async fn mapping(&self, needs_locator: bool, deadline: &Deadline) -> Result<Mapping<'_>> {
        let mut mapping = self.settings.mapping()?;
        if needs_locator {
            mapping.own_locator = match self.own_locator(deadline).await {
                Err(error) if self.purpose == Purpose::Read && error.is_about_credentials() => None,
                locator => locator?,
            };
        }
        Ok(mapping)
    }

    /// Returns `None` if Snowflake refuses to say.
    async fn own_locator(&self, deadline: &Deadline) -> Result<Option<String>> {
        let mut known = self.locator.lock().await;
        match &*known {
            Locator::Known(locator) => return Ok(Some(locator.clone())),
            Locator::Refused(at, _) if at.elapsed() < REFUSAL_REMEMBERED_FOR => return Ok(None),
            Locator::Refused(..) | Locator::NotAsked => {}
        }
        let locator = self.ask_for_locator(deadline).await?;
        *known = locator.clone().map_or_else(
            || Locator::Refused(Instant::now(), BTreeMap::new()),
            Locator::Known,
        );
        Ok(locator)
    }

    async fn ask_for_locator(&self, deadline: &Deadline) -> Result<Option<String>> {
        let session = self.snowflake.shared_session(deadline);
        let error = match session.query("SELECT CURRENT_ACCOUNT() AS LOCATOR").await {
            Ok(rows) => match rows.iter().find_map(|row| row.get("LOCATOR")) {
                Some(locator) => return Ok(Some(locator.to_owned())),
                None => ErrorKind::Transient.error("Snowflake's answer has no locator"),
            },
            // SQL states that start so are a cancelled statement and an internal error, which may pass.
            Err(QueryError::Sql(error))
                if !["570", "XX"]
                    .iter()
                    .any(|class| error.sql_state.starts_with(class)) =>
            {
                return Ok(None);
            }
            Err(QueryError::Request(error))
                if matches!(error.vendor_status, Some(400 | 403 | 404)) =>
            {
                return Ok(None);
            }
            Err(error) => error.into(),
        };
        let error = error.reword(|cause| {
            format!("cannot tell whether a host's locator is this account's: {cause}")
        });
        // Every other connection of that destination would ask again.
        if error.kind != ErrorKind::OutOfTime {
            session.throttle().halt(&error);
        }
        Err(error)
    }
}

//! Whether a Fivetran destination is our Snowflake account, and which database it loads.

use crate::account::locator_in;
use crate::fivetran::Destination;
use crate::{Account, Mapping, identifier};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    Here(Target),
    /// The text is the destination's host, or else its service.
    Elsewhere(String),
    /// The text gives the cause and the remedy.
    Unknown(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// The name is as Snowflake stores it.
    pub database: String,
    /// Nothing says which account the destination is in, so it is taken to be ours.
    pub is_assumed: bool,
}

impl Destination {
    /// Returns the account locator, if that is all that a Snowflake's host names.
    pub fn locator(&self) -> Option<&str> {
        locator_in(
            self.host
                .as_deref()
                .filter(|_| self.service == "snowflake")?,
        )
    }
}

impl Mapping<'_> {
    /// `destination` is `None` if Fivetran shows none for the group.
    pub fn place(&self, destination: Option<&Destination>) -> Placement {
        let Some(destination) = destination else {
            return Placement::Unknown(
                "its group has no destination that FIVETRAN_API_KEY can see; let the key read it, \
                 or exclude the group in LINEAGE_RULES",
            );
        };
        if destination.service.is_empty() {
            return Placement::Unknown("Fivetran gave no `service` for the destination; try again");
        }
        let ruled = self.rules.database_of_group(&destination.id);
        let is_ours = if destination.service == "snowflake" {
            destination
                .host
                .as_deref()
                .and_then(|host| self.is_our_host(host))
        } else {
            // A rule says that our account reads this destination, as through a catalog-linked database.
            Some(ruled.is_some())
        };
        if is_ours == Some(false) {
            let place = destination.host.as_ref().unwrap_or(&destination.service);
            return Placement::Elsewhere(place.clone());
        }
        let shown = destination.database.as_deref().map(identifier::fold);
        match ruled.or(self.target_database).map(str::to_owned).or(shown) {
            Some(database) => Placement::Here(Target {
                database,
                is_assumed: is_ours.is_none(),
            }),
            None => Placement::Unknown(
                "Fivetran does not show the destination's database; set `database` under [groups.ID] in LINEAGE_RULES",
            ),
        }
    }

    /// Returns `None` if it cannot be told which account the host is.
    pub(crate) fn is_our_host(&self, host: &str) -> Option<bool> {
        if let Some(locator) = locator_in(host) {
            let mut ours = self
                .rules
                .locators()
                .chain(self.own_locator.as_deref())
                .peekable();
            ours.peek()?;
            return Some(ours.any(|ours| ours.eq_ignore_ascii_case(locator)));
        }
        let named = Account::parse(host).ok()?;
        Some(named == *self.account || self.rules.is_alias(&named))
    }
}

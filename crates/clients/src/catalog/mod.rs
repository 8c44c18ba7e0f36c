//! What Fivetran loads, and where. A catalog only reads.

mod locator;

use fivetran_lineage_core::fivetran::Destination;
use fivetran_lineage_core::{Completeness, DesiredLineage, Placement, Reason};
use locator::Locator;
pub use locator::Purpose;
use tokio::sync::Mutex;

use crate::aws::{Aws, CredentialStore};
use crate::config::Settings;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::fivetran::Fivetran;
use crate::http::Http;
use crate::snowflake::Snowflake;

pub struct Catalog {
    pub settings: Settings,
    pub fivetran: Fivetran,
    pub snowflake: Snowflake,
    /// The lock lets runs that go side by side ask once.
    locator: Mutex<Locator>,
}

/// What one read of Fivetran gave. The destination may have come from the cache.
pub type ConnectionRead = (DesiredLineage, Option<Destination>);

impl Catalog {
    /// Makes no request, since credentials are fetched when a vendor is first asked.
    pub async fn new(settings: Settings, aws: &Aws) -> Result<Self> {
        let http = Http::new(settings.retry_policy)?;
        let credentials = CredentialStore::new(&settings, aws).await;
        Ok(Self {
            fivetran: Fivetran::new(&settings, http.clone(), credentials.clone()),
            snowflake: Snowflake::new(&settings, http, credentials, aws).await?,
            settings,
            locator: Mutex::default(),
        })
    }

    /// Shows the tables and columns that are kept out of lineage too, since Fivetran still loads them.
    pub fn unfiltered(mut self) -> Self {
        self.settings.rules = self.settings.rules.without_filters();
        self.settings.column_lineage = true;
        self
    }

    /// Fails once a vendor has refused everything, so that no further work begins.
    pub fn check_vendors(&self) -> Result<()> {
        self.fivetran.throttle().check()?;
        self.snowflake.shared_traffic().throttle.check()
    }

    /// Returns the edges that a connection should have, without their columns.
    pub async fn lineage(&self, id: &str, deadline: &Deadline) -> Result<DesiredLineage> {
        Ok(self.read(id, Purpose::Read, deadline).await?.0)
    }

    /// Makes three requests at most, however many tables there are.
    pub async fn read(
        &self,
        id: &str,
        purpose: Purpose,
        deadline: &Deadline,
    ) -> Result<ConnectionRead> {
        let fivetran = &self.fivetran;
        // The quota is checked again once a response has shown what is left.
        let defer_if_quota_is_low = || match purpose {
            Purpose::QueuedWrite => fivetran.quota.borrow_mut().admit(id),
            Purpose::Read | Purpose::Write => Ok(()),
        };
        defer_if_quota_is_low()?;
        let Some(mut connection) = fivetran.connection(id, deadline).await? else {
            let skip = Reason::ConnectionNotFound.of(id);
            return Ok((DesiredLineage::nothing("", Completeness::Gone, skip), None));
        };
        defer_if_quota_is_low()?;

        connection.id = id.to_owned();
        let name = connection.name.as_str();
        let group = connection.group_id.as_str();
        let unreadable = |cause| {
            let skip = Reason::Unreadable.of(id).because(cause);
            DesiredLineage::nothing(name, Completeness::Partial, skip)
        };
        let passed_over = |skip| DesiredLineage::nothing(name, Completeness::Complete, skip);
        if [name, &connection.service, group].contains(&"") {
            let cause = "Fivetran gave no `schema`, `service` or `group_id` for the connection";
            return Ok((unreadable(cause), None));
        }
        if !self
            .settings
            .rules
            .admits_connection(id, Some(name), Some(group))
        {
            return Ok((passed_over(Reason::Excluded.of(name)), None));
        }

        let destination = fivetran.destination(group, deadline).await?;
        let desired = match self
            .place_destination(destination.as_ref(), purpose, deadline)
            .await?
        {
            Placement::Elsewhere(_) => passed_over(Reason::OtherDestination.of(name)),
            Placement::Unknown(cause) => unreadable(cause),
            Placement::Here(target) => {
                let (schemas, _) = fivetran.schemas(id, deadline).await?;
                let mapping = self.mapping_for(&connection, purpose, deadline).await?;
                mapping.edges(&connection, &target, schemas)
            }
        };
        Ok((desired, destination))
    }
}

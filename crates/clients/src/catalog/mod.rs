//! What Fivetran loads, and where. A catalog only reads.

mod locator;

use std::rc::Rc;

use fivetran_lineage_core::{Completeness, DesiredLineage, Placement, Reason};
use locator::Locator;
use tokio::sync::Mutex;

use crate::aws::{Aws, CredentialStore};
use crate::config::Settings;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::fivetran::Fivetran;
use crate::http::Http;
use crate::snowflake::Snowflake;

/// Clones share the clients, and so each vendor's limits.
#[derive(Clone)]
pub struct Catalog {
    pub settings: Settings,
    pub fivetran: Rc<Fivetran>,
    pub snowflake: Rc<Snowflake>,
    pub purpose: Purpose,
    /// The lock lets runs that go side by side ask once.
    locator: Rc<Mutex<Locator>>,
}

/// A caller that only reads can do without Snowflake's credentials.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Read,
    Write,
    /// Only a queued job can come back later, so only that is put off while Fivetran's quota is low.
    QueuedWrite,
}

impl Catalog {
    /// Makes no request, since credentials are fetched when a vendor is first asked.
    pub async fn new(settings: Settings, aws: &Aws) -> Result<Self> {
        let http = Http::new(settings.retry_policy)?;
        let credentials = CredentialStore::new(&settings, aws).await;
        Ok(Self {
            fivetran: Rc::new(Fivetran::new(&settings, http.clone(), credentials.clone())),
            snowflake: Rc::new(Snowflake::new(&settings, http, credentials, aws).await?),
            settings,
            purpose: Purpose::Read,
            locator: Rc::default(),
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

    /// Returns the edges that a connection should have, without their columns. It makes three requests at most, however
    /// many tables there are.
    pub async fn lineage(&self, id: &str, deadline: &Deadline) -> Result<DesiredLineage> {
        let fivetran = &self.fivetran;
        // The quota is checked again once a response has shown what is left.
        let defer_if_quota_is_low = || match self.purpose {
            Purpose::QueuedWrite => fivetran.quota.borrow_mut().admit(id),
            Purpose::Read | Purpose::Write => Ok(()),
        };
        defer_if_quota_is_low()?;
        let Some(mut connection) = fivetran.connection(id, deadline).await? else {
            let skip = Reason::ConnectionNotFound.of(id);
            return Ok(DesiredLineage::nothing("", Completeness::Gone, skip));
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
            return Ok(unreadable(cause));
        }
        if !self
            .settings
            .rules
            .admits_connection(id, Some(name), Some(group))
        {
            return Ok(passed_over(Reason::Excluded.of(name)));
        }

        let destination = fivetran.destination(group, deadline).await?;
        let placement = self.place_destination(destination.as_ref(), deadline);
        let desired = match placement.await? {
            Placement::Elsewhere(_) => passed_over(Reason::OtherDestination.of(name)),
            Placement::Unknown(cause) => unreadable(cause),
            Placement::Here(target) => {
                let (schemas, _) = fivetran.schemas(id, deadline).await?;
                let mapping = self.mapping_for(&connection, deadline).await?;
                mapping.edges(&connection, &target, schemas)
            }
        };
        Ok(DesiredLineage {
            destination,
            ..desired
        })
    }
}

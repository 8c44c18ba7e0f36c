//! Authenticated requests to Snowflake.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use fivetran_lineage_core::Account;
use tokio::sync::{Mutex, Semaphore};
use url::Url;

use super::sign_in::Token;
use super::{REMOVAL_CONCURRENCY, SignIn};
use crate::aws::{Aws, CredentialStore};
use crate::config::Settings;
use crate::deadline::Deadline;
use crate::error::{ErrorKind, Result};
use crate::http::{Http, Method, Request, Response, StatusCode, Throttle};

pub struct Snowflake {
    pub http: Http,
    pub base: Url,
    pub account: Account,
    pub sign_in: SignIn,
    pub token: Mutex<Option<Arc<Token>>>,
    pub concurrency: usize,
    /// SQL runs in this warehouse, or else in the user's default one. The name is as Snowflake stores it.
    pub warehouse: Option<String>,
    pub shared: RefCell<Option<Rc<Traffic>>>,
}

/// The limits that requests share, and what they have learned of the account.
pub struct Traffic {
    pub throttle: Throttle,
    pub removals: Semaphore,
    pub(super) rejections_in_a_row: RefCell<Vec<String>>,
    /// Snowflake refused a read-back in these words, so no other is tried.
    pub(super) read_back_refusal: OnceCell<String>,
    pub(super) bad_read_backs_in_a_row: Cell<usize>,
    /// A read-back got a 2xx that was no answer, which does not show that the account lacks the call.
    pub was_read_back_garbled: Cell<bool>,
}

/// The requests of one run, which share its deadline.
pub struct Session<'a> {
    pub snowflake: &'a Snowflake,
    pub(super) deadline: &'a Deadline,
    pub traffic: Rc<Traffic>,
}

impl Snowflake {
    pub async fn new(
        settings: &Settings,
        http: Http,
        credentials: Arc<CredentialStore>,
        aws: &Aws,
    ) -> Result<Self> {
        let account = settings.account()?.clone();
        let usual = format!("https://{}", account.host());
        let base = settings
            .snowflake_url
            .clone()
            .map_or_else(|| usual.parse(), Ok);
        let base = base.map_err(|error| {
            ErrorKind::Config.error(format!(
                "{usual} is not a URL ({error}); check SNOWFLAKE_ACCOUNT"
            ))
        })?;
        Ok(Self {
            sign_in: SignIn::new(settings.sign_in_method, credentials, &base, aws).await?,
            token: Mutex::default(),
            http,
            base,
            account,
            concurrency: settings.concurrency,
            warehouse: settings.warehouse.clone(),
            shared: RefCell::default(),
        })
    }

    /// Starts a session with limits of its own.
    pub fn session<'a>(&'a self, deadline: &'a Deadline) -> Session<'a> {
        Session {
            snowflake: self,
            deadline,
            traffic: self.new_traffic(),
        }
    }

    /// Starts a session that shares its limits with every other such session, until [`Self::reset`].
    pub fn shared_session<'a>(&'a self, deadline: &'a Deadline) -> Session<'a> {
        Session {
            snowflake: self,
            deadline,
            traffic: self.shared_traffic(),
        }
    }

    pub fn shared_traffic(&self) -> Rc<Traffic> {
        self.shared
            .borrow_mut()
            .get_or_insert_with(|| self.new_traffic())
            .clone()
    }

    pub fn reset(&self) {
        self.shared.take();
    }

    fn new_traffic(&self) -> Rc<Traffic> {
        Rc::new(Traffic {
            throttle: Throttle::new(self.concurrency),
            removals: Semaphore::new(REMOVAL_CONCURRENCY),
            rejections_in_a_row: RefCell::default(),
            read_back_refusal: OnceCell::new(),
            bad_read_backs_in_a_row: Cell::new(0),
            was_read_back_garbled: Cell::new(false),
        })
    }
}

impl Session<'_> {
    pub fn throttle(&self) -> &Throttle {
        &self.traffic.throttle
    }

    pub fn request(&self, method: Method, path: &[&str], limit: usize) -> Result<Request> {
        Request::new(
            "Snowflake",
            method,
            &self.snowflake.base,
            &[&["api", "v2"], path].concat(),
            limit,
        )
    }

    pub async fn send(&self, request: &Request) -> Result<Response> {
        let sent = self.send_signed_in(request).await;
        sent.inspect_err(|error| self.throttle().halt_if_lasting(error))
    }

    /// A 401 is answered once with a fresh token.
    async fn send_signed_in(&self, request: &Request) -> Result<Response> {
        let (http, throttle) = (&self.snowflake.http, self.throttle());
        let token = self.token(None).await?;
        let mut response = http
            .send(request, &token.authorization, self.deadline, throttle)
            .await?;
        if response.status == StatusCode::UNAUTHORIZED {
            let fresh = self.token(Some(&token)).await?;
            response = http
                .send(request, &fresh.authorization, self.deadline, throttle)
                .await?;
        }
        let status = response.status;
        if status == StatusCode::UNAUTHORIZED
            || status.is_redirection()
            || (status.is_success() && response.is_html)
        {
            return Err(response.unexpected(token.method.remedy()));
        }
        Ok(response)
    }
}

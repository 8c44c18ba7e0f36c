//! Authenticated calls to Snowflake.

use std::sync::atomic::AtomicBool;

use url::Url;

use super::SignIn;
use crate::deadline::Deadline;
use crate::fault::Result;
use crate::http::{Call, Http, Method, Reply, StatusCode, Throttle};
use crate::lineage::Account;

pub struct Snowflake {
    pub http: Http,
    pub base: Url,
    pub account: Account,
    pub sign_in: SignIn,
    pub concurrency: usize,
    /// For SQL, as Snowflake stores its name. Without one, the user's default.
    pub warehouse: Option<String>,
}

/// The calls of one run, which share its deadline, its throttle and what they learn of the account.
pub struct Session<'a> {
    pub(super) snowflake: &'a Snowflake,
    pub(super) deadline: &'a Deadline,
    pub throttle: Throttle,
    pub(super) lacks_read_back: AtomicBool,
}

impl Snowflake {
    pub fn session<'a>(&'a self, deadline: &'a Deadline) -> Session<'a> {
        Session {
            snowflake: self,
            deadline,
            throttle: Throttle::new(self.concurrency),
            lacks_read_back: false.into(),
        }
    }
}

impl Session<'_> {
    pub(super) fn call(&self, method: Method, path: &[&str], limit: usize) -> Result<Call> {
        Call::new("Snowflake", method, &self.snowflake.base, &[&["api", "v2"], path].concat(), limit)
    }

    /// A 401 is answered once with a fresh token; a second one is a fault.
    pub(super) async fn send(&self, call: &Call) -> Result<Reply> {
        let Snowflake { http, sign_in, .. } = self.snowflake;
        let token = sign_in.token(None).await?;
        let mut reply = http.send(call, &token.authorization, self.deadline, &self.throttle).await?;
        if reply.status == StatusCode::UNAUTHORIZED {
            let fresh = sign_in.token(Some(&token)).await?;
            reply = http.send(call, &fresh.authorization, self.deadline, &self.throttle).await?;
        }
        if reply.status == StatusCode::UNAUTHORIZED || (reply.status.is_success() && reply.is_html()) {
            return Err(reply.unexpected(token.method.remedy()));
        }
        Ok(reply)
    }
}

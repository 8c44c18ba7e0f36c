//! Finds the handler that answers each request, and reports the requests that have none.

use std::collections::BTreeSet;

use super::eval::{Reached, Request};
use super::matching::{Router, Target};
use super::sources::Sources;
use super::{Endpoint, PLACEHOLDER, Usage};

pub const METHODS: [&str; 7] = ["DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT"];

/// The code that makes a request.
#[derive(Clone, Copy)]
pub enum Caller<'p> {
    Page,
    /// A route, with its own path. Its requests mostly go to other services.
    Route(&'p str),
}

/// Why a request has no handler, with the message for it.
enum Unserved {
    Missing(String),
    /// It may have one.
    Unknown(String),
}

pub struct Handlers<'p> {
    pub router: Router<'p>,
    pub endpoints: BTreeSet<&'p Endpoint>,
    /// These paths' route files could not be read, which is reported already.
    pub unread: BTreeSet<&'p str>,
}

impl Handlers<'_> {
    /// Puts together what the walks from a route's or a page's files reached.
    pub fn usage(&self, caller: Caller, walks: &[&Reached], sources: &mut Sources) -> Usage {
        let mut usage = Usage::default();
        for reached in walks {
            usage.statements.extend(reached.statements.iter().cloned());
            usage.has_unknown_sql |= reached.has_unknown_sql || reached.has_unknown_import;
            usage.has_unknown_requests |= reached.has_unknown_import;
        }
        for request in walks.iter().flat_map(|reached| &reached.requests) {
            match self.endpoint(caller, request) {
                Ok(endpoint) => usage.routes.extend(endpoint),
                Err(Unserved::Missing(message)) => sources.report(request.site, message, false),
                Err(Unserved::Unknown(message)) => {
                    sources.report(request.site, message, false);
                    usage.has_unknown_requests = true;
                }
            }
        }
        for (url, site) in walks.iter().flat_map(|reached| &reached.passed_paths) {
            let is_requested = walks
                .iter()
                .flat_map(|reached| &reached.requests)
                .any(|request| request.url == *url);
            let is_unaccounted = match self.router.find(url) {
                Target::Route(path) => {
                    !matches!(caller, Caller::Route(own) if own == path)
                        && !usage.routes.iter().any(|endpoint| endpoint.path == path)
                }
                target => target == Target::Unknown,
            };
            if is_unaccounted && !is_requested {
                let message = format!(
                    "`{}` goes to code that is not followed; if it is requested, do that with `fetch`",
                    shown(url)
                );
                sources.report(*site, message, false);
                usage.has_unknown_requests = true;
            }
        }
        usage
    }

    /// A base URL whose default leads to one of the app's routes stands for the app's own origin.
    fn target(&self, request: &Request) -> Target<'_> {
        let by_default = || {
            let base = request.setting.as_ref()?.default.as_ref()?;
            let path = request.url.strip_prefix(PLACEHOLDER)?;
            Some(self.router.find(&format!("{base}{path}")))
        };
        match by_default() {
            Some(route @ Target::Route(_)) => route,
            _ => self.router.find(&request.url),
        }
    }

    /// Finds the handler that answers a request, if the request is for another part of this app.
    fn endpoint(&self, caller: Caller, request: &Request) -> Result<Option<Endpoint>, Unserved> {
        let url = || shown(&request.url);
        let path = match (self.target(request), caller) {
            (Target::Route(path), _) if !self.unread.contains(path) => path,
            (Target::Route(_) | Target::Elsewhere, _)
            | (Target::Missing | Target::Anywhere, Caller::Route(_)) => {
                return Ok(None);
            }
            (Target::Missing, _) => {
                let message = format!(
                    "no route serves `{}`; correct the path or add the route",
                    url()
                );
                return Err(Unserved::Missing(message));
            }
            (Target::Unknown | Target::Anywhere, _) => {
                return Err(Unserved::Unknown(match &request.setting {
                    Some(setting) => setting.message_for_url(),
                    None => format!(
                        "cannot tell which route serves `{}`; write the path out",
                        url()
                    ),
                }));
            }
        };
        let Some(asked) = &request.method else {
            let message = format!(
                "cannot tell the method of the request to `{}`; write the method out",
                url()
            );
            return Err(Unserved::Unknown(message));
        };
        // Next.js answers HEAD with the GET handler when there is no other.
        let methods = [asked.as_str(), if asked == "HEAD" { "GET" } else { asked }];
        let known = methods
            .into_iter()
            .filter_map(|asked| METHODS.into_iter().find(|method| *method == asked));
        let mut endpoints = known.map(|method| Endpoint {
            path: path.into(),
            method,
        });
        match endpoints.find(|endpoint| self.endpoints.contains(endpoint)) {
            None => Err(Unserved::Missing(format!(
                "the route {path} exports no {asked}; correct the method or add the handler"
            ))),
            found => Ok(found),
        }
    }
}

/// A query string is left out: it does not choose the route, and would make one report many.
fn shown(url: &str) -> String {
    url.split('?')
        .next()
        .unwrap_or(url)
        .replace(PLACEHOLDER, "${…}")
}

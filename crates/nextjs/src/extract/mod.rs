//! Reads a Next.js app without running it, and finds the SQL and the routes that each route and page reaches.
//!
//! `tree` finds the entry points, `sources` parses each file once, `eval` walks the code from one entry point
//! at a time, and `requests` turns the URLs that it met into routes.

mod eval;
mod limits;
mod matching;
mod module;
mod nesting;
mod reader;
mod requests;
mod resolve;
mod sources;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::thread;

use fivetran_lineage_sql::PLACEHOLDER;

use crate::problem::{AppProblem, Setting};

/// What an app's code does. The lists are sorted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AppCode {
    pub name: String,
    pub routes: Vec<Route>,
    pub pages: Vec<Page>,
    pub problems: Vec<AppProblem>,
}

impl AppCode {
    /// Whether all the code was read. If not, what is missing here may still be in the app.
    pub fn is_complete(&self) -> bool {
        !self.problems.iter().any(|problem| problem.stops_removals)
    }

    /// Returns what each route and each page uses.
    pub fn usages(&self) -> impl Iterator<Item = &Usage> {
        let of_routes = self.routes.iter().map(|route| &route.uses);
        of_routes.chain(self.pages.iter().map(|page| &page.uses))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    /// The path is spelled as the folders spell it: `/api/customers/[id]`.
    pub path: String,
    /// Code that Next.js runs for the whole app has a name such as `MIDDLEWARE` here, and the path `/`.
    pub method: &'static str,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Route {
    pub endpoint: Endpoint,
    pub uses: Usage,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    /// The path is `/` for the home page, and otherwise like `/customers/[id]`.
    pub path: String,
    pub uses: Usage,
}

/// The SQL that a route or a page runs itself, and the routes that it requests.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Usage {
    pub statements: BTreeSet<Statement>,
    pub routes: BTreeSet<Endpoint>,
    /// It may run more SQL than these statements, for a reason that is reported.
    pub has_unknown_sql: bool,
    /// It may request more routes than these, for a reason that is reported.
    pub has_unknown_requests: bool,
}

/// One text that a query call can be given. Its file and line are where the text begins.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Statement {
    pub file: String,
    pub line: usize,
    pub text: String,
    /// There is one for each [`PLACEHOLDER`] in the text, in order.
    pub placeholders: Vec<Placeholder>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Placeholder {
    /// The expression, on one line and shortened if long.
    pub source: String,
    pub file: String,
    pub line: usize,
    /// The variable that would fill it, unless only run time knows it.
    pub setting: Option<Setting>,
}

/// Reads the app in `dir`. `vars` supplies environment variables and names that only the deployment knows.
pub fn extract(
    dir: &Path,
    name: Option<&str>,
    vars: &BTreeMap<String, String>,
) -> Result<AppCode, String> {
    thread::scope(|scope| {
        thread::Builder::new()
            .stack_size(limits::STACK_BYTES)
            .spawn_scoped(scope, || reader::read(dir, name, vars))
            .map_err(|error| {
                format!(
                    "cannot start the thread that reads the app: {error}; raise the limit on virtual memory"
                )
            })?
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

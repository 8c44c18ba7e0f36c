//! Walks every handler and page, and puts the findings together.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use oxc_allocator::Allocator;

use super::eval::{Reached, reach};
use super::matching::Router;
use super::requests::{Caller, Handlers, METHODS};
use super::resolve::read_json;
use super::sources::Sources;
use super::tree::{self, Tree};
use super::{AppCode, Endpoint, Page, Route};

/// Next.js calls these exports of a page or layout file.
const PAGE_EXPORTS: [&str; 6] = [
    "default",
    "generateMetadata",
    "generateStaticParams",
    "getServerSideProps",
    "getStaticPaths",
    "getStaticProps",
];
/// Next.js calls these exports of the middleware or the instrumentation.
const HOOK_EXPORTS: [&str; 5] = [
    "default",
    "middleware",
    "proxy",
    "register",
    "onRequestError",
];
/// No handler has a branch for this method, so it shows what a handler does for any other.
const UNHANDLED_METHOD: &str = "TRACE";

type Vars = BTreeMap<String, String>;

pub fn read(dir: &Path, name: Option<&str>, vars: &Vars) -> Result<AppCode, String> {
    let root = fs::canonicalize(dir).map_err(|error| {
        format!(
            "cannot open {}: {error}; give the folder of a Next.js app",
            dir.display()
        )
    })?;
    let name = app_name(dir, name)?;
    let allocator = Allocator::default();
    let mut sources = Sources::new(&allocator, &root);
    let tree = tree::find(&root, &mut sources).ok_or_else(|| {
        format!(
            "{} has neither app/ nor src/app/, and neither pages/ nor src/pages/; give the folder of a Next.js app",
            dir.display()
        )
    })?;

    let mut walked = walk_routes(&tree, &mut sources, vars);
    for (method, file) in tree::hooks(&root) {
        let mut reached = walk_exports(&mut sources, vars, &file, &HOOK_EXPORTS);
        // Middleware gives the app's paths to packages so that they match requests, not make them.
        reached.passed_paths.clear();
        let endpoint = Endpoint {
            path: "/".into(),
            method,
        };
        walked.reached.entry(endpoint).or_default().absorb(reached);
    }
    let handlers = Handlers {
        router: Router::new(
            tree.routes
                .keys()
                .chain(tree.handlers.keys())
                .map(String::as_str),
        ),
        endpoints: walked.reached.keys().collect(),
        unread: walked.unread,
    };
    let mut routes = Vec::new();
    for (endpoint, reached) in &walked.reached {
        let mut uses = handlers.usage(Caller::Route(&endpoint.path), &[reached], &mut sources);
        uses.routes.remove(endpoint);
        routes.push(Route {
            endpoint: endpoint.clone(),
            uses,
        });
    }
    // A layout is walked once, however many pages it surrounds.
    let files: BTreeSet<&PathBuf> = tree.pages.values().flatten().collect();
    let rendered: BTreeMap<_, _> = files
        .into_iter()
        .map(|file| (file, walk_exports(&mut sources, vars, file, &PAGE_EXPORTS)))
        .collect();
    let mut pages = Vec::new();
    for (path, files) in &tree.pages {
        let walks: Vec<_> = files.iter().filter_map(|file| rendered.get(file)).collect();
        let uses = handlers.usage(Caller::Page, &walks, &mut sources);
        pages.push(Page {
            path: path.clone(),
            uses,
        });
    }

    let mut code = AppCode {
        name,
        routes,
        pages,
        problems: Vec::from_iter(sources.problems),
    };
    drop_unused_methods(&mut code, &walked.unbranched);
    Ok(code)
}

fn app_name(dir: &Path, given: Option<&str>) -> Result<String, String> {
    let file = dir.join("package.json");
    let package = read_json(&file).map_err(|message| format!("{}: {message}", file.display()))?;
    let name = given
        .or_else(|| package.get("name")?.as_str())
        .map(str::trim);
    name.filter(|name| !name.is_empty())
        .map(String::from)
        .ok_or_else(|| {
            format!(
                "{} has no \"name\"; give --name, since it names the app in the graph",
                file.display()
            )
        })
}

#[derive(Default)]
struct WalkedRoutes<'t> {
    reached: BTreeMap<Endpoint, Reached>,
    /// For these methods, a handler of the Pages Router does what it does for any.
    unbranched: BTreeSet<Endpoint>,
    /// These paths' files could not be read.
    unread: BTreeSet<&'t str>,
}

fn walk_routes<'t>(tree: &'t Tree, sources: &mut Sources, vars: &Vars) -> WalkedRoutes<'t> {
    let mut walked = WalkedRoutes::default();
    let endpoint = |path: &str, method| Endpoint {
        path: path.into(),
        method,
    };
    for (path, files) in &tree.routes {
        for file in files {
            let Some(file) = sources.entry(file) else {
                walked.unread.insert(path);
                continue;
            };
            for method in METHODS {
                if let Some(reached) = reach(sources, vars, file, method, None) {
                    walked
                        .reached
                        .entry(endpoint(path, method))
                        .or_default()
                        .absorb(reached);
                }
            }
        }
    }
    for (path, file) in &tree.handlers {
        let Some(file) = sources.entry(file) else {
            walked.unread.insert(path);
            continue;
        };
        let mut walk = |method| reach(sources, vars, file, "default", Some(method));
        let Some(of_any) = walk(UNHANDLED_METHOD) else {
            continue;
        };
        for method in METHODS {
            let reached = walk(method).unwrap_or_default();
            if reached == of_any {
                walked.unbranched.insert(endpoint(path, method));
            }
            walked.reached.insert(endpoint(path, method), reached);
        }
    }
    walked
}

/// A handler that does not ask for the method gets a node for each method that the app uses, or else one for GET.
fn drop_unused_methods(code: &mut AppCode, unbranched: &BTreeSet<Endpoint>) {
    let requested: BTreeSet<Endpoint> = code
        .usages()
        .flat_map(|usage| usage.routes.intersection(unbranched))
        .cloned()
        .collect();
    code.routes.retain(|Route { endpoint, .. }| {
        // With a branch of its own for GET, the handler's other code is most likely for POST.
        let get = Endpoint {
            method: "GET",
            ..endpoint.clone()
        };
        let usual = if unbranched.contains(&get) {
            "GET"
        } else {
            "POST"
        };
        !unbranched.contains(endpoint)
            || requested.contains(endpoint)
            || (endpoint.method == usual
                && !requested.iter().any(|other| other.path == endpoint.path))
    });
}

fn walk_exports(sources: &mut Sources, vars: &Vars, file: &Path, exports: &[&str]) -> Reached {
    let mut all = Reached::default();
    if let Some(file) = sources.entry(file) {
        for reached in exports
            .iter()
            .filter_map(|export| reach(sources, vars, file, export, None))
        {
            all.absorb(reached);
        }
    }
    all
}

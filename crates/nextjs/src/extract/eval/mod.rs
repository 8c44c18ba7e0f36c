//! Walks the code from one exported function, computing what can be known without running it.
//!
//! A condition that cannot be decided sends the walk down both sides. Values that differ between the sides
//! remember which side they belong to (`guard`), so that only combinations that can really occur are formed.
//! Top-level declarations are evaluated when first used, afresh for each entry point.

mod assign;
mod budget;
mod builder;
mod builtin;
mod call;
mod choice;
mod class;
mod cover;
mod expression;
mod foreign;
mod guard;
mod handover;
mod http;
mod imports;
mod iteration;
mod jsx;
mod list;
mod object;
mod operator;
mod pattern;
mod query;
mod scope;
mod statement;
mod string;
mod text;
mod value;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use oxc_span::Span;

use self::budget::IdleWork;
use self::call::Frame;
use self::guard::Step;
use self::handover::{Callback, Purpose};
use self::object::{Kind, Object, ObjectId};
use self::scope::{Scope, ScopeId};
use self::text::Text;
use self::value::Value;
use super::sources::{FileId, Site, Sources};
use super::{PLACEHOLDER, Placeholder, Setting, Statement, limits, module, sources};

/// The queries and requests that a walk met.
#[derive(Default, PartialEq)]
pub struct Reached {
    pub statements: BTreeSet<Statement>,
    pub requests: BTreeSet<Request>,
    /// The `/api/…` paths that went to code which is not followed, and which may request them.
    pub passed_paths: BTreeSet<(String, Site)>,
    pub has_unknown_sql: bool,
    pub has_unknown_import: bool,
}

impl Reached {
    pub fn absorb(&mut self, other: Self) {
        self.statements.extend(other.statements);
        self.requests.extend(other.requests);
        self.passed_paths.extend(other.passed_paths);
        self.has_unknown_sql |= other.has_unknown_sql;
        self.has_unknown_import |= other.has_unknown_import;
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    pub url: String,
    /// The method is in upper case, if it is known.
    pub method: Option<String>,
    /// The variable that would fill the URL's first placeholder.
    pub setting: Option<Setting>,
    pub site: Site,
}

/// Returns what a call of one of the file's exports reaches, or `None` if there is no such export. A handler of
/// the Pages Router is given the `method` of its request.
pub fn reach(
    sources: &mut Sources,
    vars: &BTreeMap<String, String>,
    file: FileId,
    export: &str,
    method: Option<&str>,
) -> Option<Reached> {
    let site = Site {
        file,
        span: Span::default(),
    };
    let mut walk = Walk::new(sources, vars, site);
    let entry = walk.export(file, export)?;
    let mut request = walk.runtime();
    if let Some(method) = method {
        let id = walk.create(Kind::Plain, Vec::new());
        walk.objects[id].rest = Some(request);
        walk.set_field(id, "method", walk.text(method));
        request = Value::Object(id);
    }
    let arguments = [request, walk.runtime()];
    walk.call(&entry, &Value::Undefined, &arguments, site);
    // Next.js calls the `getInitialProps` that is attached to a page.
    if let Value::Object(id) = entry
        && let Some(loader) = walk.objects[id].field("getInitialProps").cloned()
    {
        walk.hand_over(&loader);
    }
    walk.run_callbacks();
    walk.report_passed_sql();
    if walk.steps > limits::MAX_STEPS {
        let message = format!(
            "following the export `{export}` takes more than {} steps; simplify the code that it calls",
            limits::MAX_STEPS
        );
        walk.sources.report(site, message, true);
    }
    Some(walk.reached)
}

struct Walk<'a, 's> {
    sources: &'s mut Sources<'a>,
    vars: &'s BTreeMap<String, String>,
    reached: Reached,

    scopes: Vec<Scope<'a>>,
    objects: Vec<Object<'a>>,
    modules: HashMap<FileId, ScopeId>,
    /// The undecided choices that lead to the code being walked.
    path: Vec<Step>,
    frames: Vec<Frame<'a>>,
    callbacks: VecDeque<Callback<'a>>,
    handed_over: HashSet<(ObjectId, Purpose)>,
    /// The SQL that went to code which is not followed.
    passed_sql: Vec<Rc<Text>>,
    /// The SQL whose database is known, be it Snowflake or another.
    placed_sql: Vec<Rc<Text>>,
    /// The `USE` statements so far, which apply to the queries after them.
    session: Vec<String>,
    /// Whether the code has called a client of another database.
    uses_other_database: bool,
    /// The app's own copies of the template's query functions.
    query_functions: HashSet<ObjectId>,
    /// What the app has stored in properties of foreign objects, by the property's identity.
    stored: HashMap<u64, Value<'a>>,
    /// The code being walked, for messages and for placeholders that have no expression of their own.
    site: Site,

    /// Gives identities to unknown values, and orders variables and choices in time.
    clock: u64,
    /// The time at which the innermost code began that may run any number of times.
    repeating_since: u64,
    steps: usize,
    /// How many queries and requests were met.
    findings: usize,
    /// What each function has cost since the last of them.
    idle_work: HashMap<ObjectId, IdleWork>,
    depth: usize,
    /// Whether a top-level declaration is being evaluated.
    initialising: bool,
    /// How many `break`s and `continue`s, and how many plain assignments, were met.
    jumps: usize,
    assignments: usize,
}

impl<'a, 's> Walk<'a, 's> {
    fn new(sources: &'s mut Sources<'a>, vars: &'s BTreeMap<String, String>, site: Site) -> Self {
        Self {
            sources,
            vars,
            reached: Reached::default(),
            scopes: Vec::new(),
            objects: Vec::new(),
            modules: HashMap::new(),
            path: Vec::new(),
            frames: Vec::new(),
            callbacks: VecDeque::new(),
            handed_over: HashSet::new(),
            passed_sql: Vec::new(),
            placed_sql: Vec::new(),
            session: Vec::new(),
            uses_other_database: false,
            query_functions: HashSet::new(),
            stored: HashMap::new(),
            site,
            clock: 0,
            repeating_since: 0,
            steps: 0,
            findings: 0,
            idle_work: HashMap::new(),
            depth: 0,
            initialising: false,
            jumps: 0,
            assignments: 0,
        }
    }

    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    /// Counts work, and says whether the walk may go on.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps);
        self.steps <= limits::MAX_STEPS
    }

    /// Does `work` one level deeper, unless that passes a limit.
    fn deeper<T>(&mut self, site: Site, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if !self.spend(1) {
            return None;
        }
        if self.depth >= limits::MAX_DEPTH {
            let message = format!(
                "code here is nested more than {} levels deep; flatten it",
                limits::MAX_DEPTH
            );
            self.sources.report(site, message, true);
            return None;
        }
        let outer = std::mem::replace(&mut self.site, site);
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        self.site = outer;
        Some(result)
    }
}

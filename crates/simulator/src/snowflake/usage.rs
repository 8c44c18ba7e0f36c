//! What an account knows of its own use: past queries, shares, views' texts, ages and Fivetran's bills.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::column;
use super::{Node, ObjectName, State};
use crate::fivetran::LOADER;
use crate::stamp;

/// Names are written as in SQL, here and below.
pub struct Usage {
    /// Whether the script of `setup snowflake --reader` has been run. True by default.
    pub has_reader_views: bool,
    /// It starts with one read of an unrelated table. Standard Edition keeps none at all.
    pub queries: Vec<Query>,
    /// A view without one gets the text that its native edges imply, if they all map columns.
    pub(super) view_texts: BTreeMap<ObjectName, String>,
    /// A table that is not here is 400 days old.
    pub(super) ages_in_days: BTreeMap<ObjectName, f64>,
    /// Each has the share, the object, and the database role through which it is granted.
    pub(super) shares: BTreeSet<(String, ObjectName, Option<String>)>,
    /// The rows of every table that is called `INCREMENTAL_MAR`.
    pub bills: Vec<Bill>,
    /// Ages count from here, so that two answers give the same times.
    began_at: i64,
}

impl Usage {
    pub(super) fn seconds_ago(&self, days: f64) -> i64 {
        self.began_at - (days * 86_400.0) as i64
    }
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            has_reader_views: true,
            queries: vec![Query::select("other.public.notes", &["id"]).days_ago(89.0)],
            view_texts: BTreeMap::new(),
            ages_in_days: BTreeMap::new(),
            shares: BTreeSet::new(),
            bills: Vec::new(),
            began_at: stamp::now_seconds(),
        }
    }
}

/// The names are Fivetran's, in lower case.
#[derive(Clone, Debug)]
pub struct Bill {
    pub group: String,
    pub connection: String,
    pub schema: String,
    pub table: String,
    pub rows: u64,
    pub is_paid: bool,
    pub days_ago: f64,
}

/// Unless it is told otherwise, `ANALYST` ran it once, a day ago.
#[derive(Clone, Debug)]
pub struct Query {
    pub(super) user: String,
    pub(super) role: String,
    pub(super) client: Option<String>,
    pub(super) days_ago: f64,
    pub(super) times: u64,
    pub(super) days: u32,
    pub(super) reads: BTreeMap<ObjectName, Access>,
    pub(super) target: Option<ObjectName>,
    /// Each has a source, its column, and the target's column.
    pub(super) filled: Vec<(ObjectName, String, String)>,
    pub(super) is_cut_short: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Access {
    pub columns: BTreeSet<String>,
    pub is_direct: bool,
}

impl Query {
    /// For `SELECT *`, give every column.
    pub fn select(table: &str, columns: &[&str]) -> Self {
        Self::new(None).reading(table, columns)
    }

    /// Fills `target` from `source`. Each pair is the source's column and the target's.
    pub fn insert(target: &str, source: &str, columns: &[(&str, &str)]) -> Self {
        let read = Vec::from_iter(columns.iter().map(|(from, _)| *from));
        let mut query = Self::new(Some(target)).reading(source, &read);
        for (from, to) in columns {
            let filled = (ObjectName::parse(source), column(from).0, column(to).0);
            query.filled.push(filled);
        }
        query
    }

    /// Fivetran's `MERGE`, which reads the table that it writes.
    pub fn load(table: &str) -> Self {
        let merge = Self::new(Some(table)).reading(table, &["id"]);
        merge.by(LOADER, "FIVETRAN_ROLE")
    }

    fn new(target: Option<&str>) -> Self {
        Self {
            user: "ANALYST".into(),
            role: "ANALYST".into(),
            client: None,
            days_ago: 1.0,
            times: 1,
            days: 1,
            reads: BTreeMap::new(),
            target: target.map(ObjectName::parse),
            filled: Vec::new(),
            is_cut_short: false,
        }
    }

    /// It also reads these columns, as for a join or a filter.
    pub fn reading(self, table: &str, columns: &[&str]) -> Self {
        self.access(table, columns, true)
    }

    /// It reads these columns through a view that it names.
    pub fn reaching(self, table: &str, columns: &[&str]) -> Self {
        self.access(table, columns, false)
    }

    fn access(mut self, table: &str, columns: &[&str], is_direct: bool) -> Self {
        let access = self.reads.entry(ObjectName::parse(table)).or_default();
        access.columns.extend(columns.iter().map(|it| column(it).0));
        access.is_direct |= is_direct;
        self
    }

    pub fn by(mut self, user: &str, role: &str) -> Self {
        (self.user, self.role) = (user.into(), role.into());
        self
    }

    pub fn client(mut self, application: &str) -> Self {
        self.client = Some(application.into());
        self
    }

    /// When it last ran. The history lacks the last three hours.
    pub fn days_ago(mut self, days: f64) -> Self {
        self.days_ago = days;
        self
    }

    /// It ran this often on each of its days.
    pub fn times(mut self, times: u64) -> Self {
        self.times = times;
        self
    }

    /// It ran on this many days in a row.
    pub fn daily(mut self, days: u32) -> Self {
        self.days = days;
        self
    }

    /// Its record was too large, and has lost its columns.
    pub fn without_columns(mut self) -> Self {
        for access in self.reads.values_mut() {
            access.columns = BTreeSet::from(["TRUNCATED".into()]);
        }
        self.filled.clear();
        self
    }

    /// Its record was too large, and has lost the objects that it read.
    pub fn without_objects(mut self) -> Self {
        self.is_cut_short = true;
        self
    }
}

impl State {
    /// Adds to the history alone. Lineage takes `add_native_edge` as well.
    pub fn record(&mut self, query: Query) {
        self.usage.queries.push(query);
    }

    /// Gives a view that `create_view` made the query after its `AS`.
    pub fn define_view(&mut self, view: &str, query: &str) {
        let text = format!("create or replace view {view} as {query};");
        self.usage.view_texts.insert(ObjectName::parse(view), text);
    }

    pub fn set_age(&mut self, table: &str, days: f64) {
        let ages = &mut self.usage.ages_in_days;
        ages.insert(ObjectName::parse(table), days);
    }

    pub fn share(&mut self, table: &str, share: &str) {
        let grant = (share.into(), ObjectName::parse(table), None);
        self.usage.shares.insert(grant);
    }

    pub fn share_through(&mut self, table: &str, share: &str, database_role: &str) {
        let role = Some(database_role.into());
        let grant = (share.into(), ObjectName::parse(table), role);
        self.usage.shares.insert(grant);
    }

    /// Returns the text of every view that has one.
    pub(super) fn view_texts(&self) -> BTreeMap<ObjectName, String> {
        let mut parts = BTreeMap::<&ObjectName, Vec<(&Node, Vec<String>)>>::new();
        for edge in self.native_edges() {
            if let Node::Table(view) = &edge.target
                && self.is_view(view)
            {
                let item = |(from, to): &_| format!("{}.\"{from}\" as \"{to}\"", edge.source);
                let items = edge.columns.iter().map(item).collect();
                parts.entry(view).or_default().push((&edge.source, items));
            }
        }
        parts.retain(|_, sources| sources.iter().all(|(_, items)| !items.is_empty()));
        let implied = parts.into_iter().map(|(view, sources)| {
            let (tables, items): (Vec<_>, Vec<_>) = (sources.into_iter())
                .map(|(table, items)| (table.to_string(), items.join(", ")))
                .unzip();
            let (items, tables) = (items.join(", "), tables.join(", "));
            let text = format!("create view {view} as select {items} from {tables};");
            (view.clone(), text)
        });
        implied.chain(self.usage.view_texts.clone()).collect()
    }
}

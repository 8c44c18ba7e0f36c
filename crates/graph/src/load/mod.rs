//! Fills the graph step by step, so that a question pays only for what it needs.
//!
//! What a vendor refuses becomes a gap. A step that has been taken is not taken again.

mod account;
mod catalog;
mod external;
mod fivetran;
mod former_schemas;
mod history;
mod lineage;
mod live;
mod paid_rows;
mod source_columns;
mod start;
mod survey;
mod view_text;
mod walk;

use std::fmt;
use std::time::Duration;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::error::Error;
use fivetran_lineage_core::source::Family;
use live::Live;

use crate::get_lineage::End;
use crate::snapshot::Snapshot;
use crate::{Connection, Direction, Graph, Node, ObjectId, SourceTable};

pub const SEE_MASKED: &str =
    "to see masked objects, use the role that `fivetran-lineage setup snowflake --reader` prints";
pub(crate) const MISSING: &str = "it does not exist yet, or the role may not see it; use the role that \
    `fivetran-lineage setup snowflake --reader` prints";

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// How far back reads count. It is 90 days unless given, or what a snapshot covers.
    pub days: Option<u32>,
    pub with_users: bool,
    /// An older snapshot has a gap.
    pub max_age: Option<Duration>,
    /// Unless they are given, these two limits grow with the number of tables that are asked about.
    pub max_queries: Option<usize>,
    pub max_nodes: Option<usize>,
}

/// What a loader needs of the program around it.
pub trait Monitor {
    /// Bounds one round of calls.
    fn deadline(&self) -> Deadline;
    /// A piece of work has ended when `done` reaches `total`.
    fn progress(&self, unit: &'static str, done: usize, total: usize);
}

#[derive(Debug)]
pub enum LoadError {
    /// Not even the list of connections could be read.
    Vendor(Error),
    /// The snapshot cannot be read. The text names the file.
    Snapshot(String),
    /// There is nothing to start from.
    NoStart(String),
}

type Result<T = ()> = std::result::Result<T, LoadError>;

pub struct Loader<'a> {
    pub graph: Graph,
    origin: Origin<'a>,
}

enum Origin<'a> {
    Live(Box<Live<'a>>),
    Snapshot(Box<Snapshot>),
}

impl<'a> Loader<'a> {
    /// Asks nothing yet.
    pub fn live(catalog: Catalog, options: Options, monitor: Box<dyn Monitor + 'a>) -> Self {
        let (live, graph) = Live::new(catalog, options, monitor);
        Self {
            graph,
            origin: Origin::Live(Box::new(live)),
        }
    }

    pub fn from_snapshot(path: &std::path::Path, options: Options) -> Result<Self> {
        let (snapshot, graph) = Snapshot::open(path, options)?;
        Ok(Self {
            graph,
            origin: Origin::Snapshot(Box::new(snapshot)),
        })
    }

    /// Lists every connection into this account, with its health. All of Fivetran's other steps need this one.
    pub async fn connections(&mut self) -> Result {
        match &mut self.origin {
            Origin::Live(live) => Ok(live.connections(&mut self.graph).await?),
            Origin::Snapshot(_) => Ok(()),
        }
    }

    /// Loads the source's database and its other settings, with one call for each connection.
    pub async fn settings(&mut self, wanted: impl Fn(&Connection) -> bool) {
        if let Origin::Live(live) = &mut self.origin {
            live.settings(&mut self.graph, &wanted).await;
        }
    }

    /// Loads the settings and the source tables.
    pub async fn tables(&mut self, wanted: impl Fn(&Connection) -> bool) {
        match &mut self.origin {
            Origin::Live(live) => live.tables(&mut self.graph, &wanted).await,
            Origin::Snapshot(snapshot) => snapshot.tables(&mut self.graph, &wanted),
        }
    }

    /// Lists the columns of loaded tables, within Fivetran's quota for calls that reach a source.
    pub async fn source_columns(
        &mut self,
        wanted: impl Fn(&Connection, &SourceTable) -> bool,
    ) -> Result {
        match &mut self.origin {
            Origin::Live(live) => live.source_columns(&mut self.graph, &wanted).await,
            Origin::Snapshot(snapshot) => snapshot.source_columns(&mut self.graph, &wanted)?,
        }
        Ok(())
    }

    /// Loads the whole account in seven statements at most: its tables, views, streams and shares, every read, and
    /// the links that views and writes make. It finds no app or dashboard, and marks nothing as walked.
    pub async fn usage(&mut self) -> Result {
        match &mut self.origin {
            Origin::Live(live) => live.usage(&mut self.graph).await,
            Origin::Snapshot(snapshot) => snapshot.all_objects(&mut self.graph)?,
        }
        Ok(())
    }

    /// Loads the paid rows of the tables that are in the graph, in four statements at most.
    pub async fn paid_rows(&mut self) {
        if let Origin::Live(live) = &mut self.origin {
            live.paid_rows(&mut self.graph).await;
        }
    }

    /// Links these objects to the apps and dashboards that they feed directly. It takes a call for each and no
    /// statement.
    pub async fn external_dependents(&mut self, objects: &[ObjectId]) {
        if let Origin::Live(live) = &mut self.origin {
            live.link_external(&mut self.graph, objects, Direction::Downstream)
                .await;
        }
    }

    /// Loads all that [`Graph::uses`] and [`Graph::star_views`] need for these nodes. With none, it asks nothing.
    pub async fn uses(&mut self, nodes: &[Node]) -> Result {
        match &mut self.origin {
            Origin::Live(live) => live.uses(&mut self.graph, nodes).await,
            Origin::Snapshot(snapshot) => snapshot.downstream(&mut self.graph, nodes)?,
        }
        Ok(())
    }

    /// Loads the uses of these tables and of all their columns, in about 1.5 statements a table.
    pub async fn uses_of_all_columns(&mut self, tables: &[ObjectId]) -> Result {
        match &mut self.origin {
            Origin::Live(live) => live.survey(&mut self.graph, tables).await,
            Origin::Snapshot(snapshot) => {
                let nodes = Vec::from_iter(tables.iter().map(|table| Node::whole(table)));
                snapshot.downstream(&mut self.graph, &nodes)?;
            }
        }
        Ok(())
    }

    /// Loads which columns the account's writes carry, and the views over these tables, with no lineage query.
    pub async fn views_and_writes(&mut self, tables: &[ObjectId]) {
        if let Origin::Live(live) = &mut self.origin {
            live.written_columns(&mut self.graph).await;
            live.catalog_downstream(&mut self.graph, tables).await;
        }
    }

    /// Loads what [`Graph::trace`] needs for these nodes, from Snowflake's lineage alone. A shared dependent is
    /// asked about once. A start that Snowflake does not know is marked as missing.
    pub async fn walk(&mut self, nodes: &[Node], direction: Direction) -> Result {
        match (&mut self.origin, direction) {
            (Origin::Live(live), _) => live.walk(&mut self.graph, nodes, direction).await,
            (Origin::Snapshot(snapshot), Direction::Downstream) => {
                snapshot.downstream(&mut self.graph, nodes)?;
            }
            (Origin::Snapshot(snapshot), Direction::Upstream) => {
                snapshot.all_objects(&mut self.graph)?;
            }
        }
        Ok(())
    }

    /// Loads all that there is to know of these connections, and leaves only what is fit to be passed on.
    pub async fn everything(&mut self, wanted: impl Fn(&Connection) -> bool) -> Result {
        self.connections().await?;
        // `check` must know which of the other connections read the same database.
        self.settings(|it| Family::of(&it.service).is_some()).await;
        self.tables(&wanted).await;
        self.source_columns(|connection, _| wanted(connection))
            .await?;
        self.usage().await?;
        self.paid_rows().await;
        let tables = survey::landing_tables(&self.graph, &wanted);
        self.uses_of_all_columns(&tables).await?;
        survey::keep_what_is_fed(&mut self.graph, &wanted);
        self.graph.redact_alerts();
        Ok(())
    }

    /// Returns the first of these that Snowflake's lineage knows.
    pub async fn find(&mut self, candidates: &[End], direction: Direction) -> Result<Node> {
        match &mut self.origin {
            Origin::Live(live) => live.find(&mut self.graph, candidates, direction).await,
            Origin::Snapshot(_) => Err("a snapshot has no lineage to search".into()),
        }
        .map_err(LoadError::NoStart)
    }

    /// Counts the statements that asked for lineage.
    pub fn queries(&self) -> usize {
        match &self.origin {
            Origin::Live(live) => live.queries,
            Origin::Snapshot(_) => 0,
        }
    }

    /// Returns why Snowflake stopped answering altogether, if it did. That is a gap too.
    pub fn outage(&self) -> Option<&str> {
        match &self.origin {
            Origin::Live(live) => live.outage.get().map(String::as_str),
            Origin::Snapshot(_) => None,
        }
    }
}

impl From<Error> for LoadError {
    fn from(error: Error) -> Self {
        Self::Vendor(error)
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vendor(error) => error.fmt(f),
            Self::Snapshot(message) | Self::NoStart(message) => f.write_str(message),
        }
    }
}

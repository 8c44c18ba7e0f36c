//! What the page knows of one node and of one edge.

use std::collections::BTreeSet;

use fivetran_lineage_core::identifier::{TableName, quote};
use jiff::Timestamp;

use crate::{Graph, Node};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Source,
    Landing,
    #[default]
    Model,
    App,
    Reader,
}

/// From the most pressing to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Frozen,
    Unused,
    DeadEnd,
    Stale,
    New,
    NeverLoaded,
    NotLoaded,
    Hashed,
    Blocked,
}

#[derive(Default)]
pub struct MapNode<'g> {
    pub kind: Kind,
    pub type_name: String,
    /// A schema, an app's namespace or a reader's client.
    pub place: String,
    pub name: String,
    pub marks: BTreeSet<Mark>,
    /// They are sorted.
    pub columns: Vec<&'g str>,
    pub column_marks: BTreeSet<(ColumnEnd, Mark)>,
    /// The place in the graph's connections of the one that loads it.
    pub connection: Option<usize>,
    pub paid_rows: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ColumnEnd {
    Column(usize),
    /// The column is used there, and fills no column.
    Whole,
    /// The column may be used there, for all that is known.
    ByTable,
}

#[derive(Default)]
pub struct MapEdge {
    pub pairs: BTreeSet<(ColumnEnd, ColumnEnd)>,
    pub reads: Option<Reads>,
}

pub struct Reads {
    pub last_at: Timestamp,
    pub count: u64,
    /// All of them went through a model, or built one.
    pub are_indirect: bool,
}

impl MapNode<'_> {
    pub fn of_object(graph: &Graph, id: &str) -> Self {
        let object = graph.object(id);
        let name = object.name.as_deref().unwrap_or(id);
        let (kind, place, name) = match (&object.namespace, name.parse::<TableName>()) {
            _ if object.is_masked => (Kind::Model, String::new(), graph.name(&Node::whole(id))),
            (Some(namespace), _) => (Kind::App, namespace.clone(), name.into()),
            (None, Ok(it)) => {
                let schema = format!("{}.{}", quote(&it.database), quote(&it.schema));
                (Kind::Model, schema, quote(&it.table).into())
            }
            (None, Err(_)) => (Kind::Model, String::new(), name.into()),
        };
        let type_name = object.kind.as_deref().unwrap_or("object");
        Self {
            kind,
            type_name: type_name.to_lowercase().replace('_', " "),
            place,
            name,
            ..Self::default()
        }
    }

    pub fn lands_from(&mut self, connection: Option<usize>) {
        self.kind = Kind::Landing;
        self.type_name = "landing table".into();
        self.connection = connection;
    }
}

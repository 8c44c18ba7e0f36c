//! What Snowflake and the ledger hold, taken from the stand-ins' raw state with none of the product's types.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use simulator::snowflake::{self, Node};

use super::harness::LEDGER;
use super::script::{SHOP, TWIN};
use super::world;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub source: String,
    pub target: String,
}

impl fmt::Debug for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.source, self.target)
    }
}

impl Edge {
    /// Whether its source is named after the connection, as it is while Fivetran hides the host.
    pub fn is_stopgap(&self) -> bool {
        [SHOP, TWIN]
            .iter()
            .any(|id| self.source.starts_with(&format!("postgres://{id}")))
    }
}

pub type Mapping = (String, String);
pub type Mappings = BTreeSet<Mapping>;
pub type Graph = BTreeMap<Edge, Mappings>;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub owner: String,
    pub edge: Edge,
    pub state: String,
    pub columns: Mappings,
    pub stale_columns: Mappings,
    /// Snowflake has refused the edge, and has never been seen to accept it.
    was_never_accepted: bool,
}

impl Entry {
    pub fn is_sent(&self) -> bool {
        self.state == "sent"
    }

    pub fn is_removed(&self) -> bool {
        self.state == "removed"
    }

    pub fn is_given_up(&self) -> bool {
        matches!(&*self.state, "removing" | "still_visible" | "removed")
    }

    pub fn holds_edge(&self) -> bool {
        !self.is_given_up() && !self.was_never_accepted
    }

    pub fn is_in_budget(&self) -> bool {
        !matches!(&*self.state, "waiting" | "missing" | "removed")
    }

    pub fn is_in(&self, graph: &Graph) -> bool {
        (graph.get(&self.edge)).is_some_and(|there| self.columns.is_subset(there))
    }

    pub fn holding(&self) -> (String, Edge) {
        (self.owner.clone(), self.edge.clone())
    }

    pub fn is_of_the_same(&self, other: &Self) -> bool {
        self.owner == other.owner && self.edge == other.edge
    }

    pub fn knows(&self, mapping: &Mapping) -> bool {
        self.columns.contains(mapping) || self.stale_columns.contains(mapping)
    }
}

pub fn entries(aws: &simulator::aws::State) -> Vec<Entry> {
    #[derive(Deserialize)]
    struct Body {
        edge: Ends<Dataset>,
        state: BTreeMap<String, Value>,
        #[serde(default)]
        columns: Vec<Ends<String>>,
        #[serde(default)]
        stale_columns: Vec<Ends<String>>,
    }
    #[derive(Deserialize)]
    struct Ends<T> {
        source: T,
        target: T,
    }
    #[derive(Deserialize)]
    struct Dataset {
        namespace: String,
        name: String,
    }
    let mappings = |list: Vec<Ends<String>>| {
        list.into_iter()
            .map(|ends| (ends.source, ends.target))
            .collect()
    };
    let entry = |owner: &str, body: &str| {
        let Body {
            edge: Ends { source, target },
            state,
            columns,
            stale_columns,
        } = serde_json::from_str(body).unwrap();
        let (state, details) = state.into_iter().next().unwrap();
        Entry {
            owner: owner.into(),
            edge: Edge {
                source: format!("{} {}", source.namespace, source.name),
                target: target.name,
            },
            columns: mappings(columns),
            stale_columns: mappings(stale_columns),
            was_never_accepted: matches!(&*state, "waiting" | "missing")
                || (state == "rejected" && details["has_resolved"] == false),
            state,
        }
    };
    (aws.dynamodb.tables[LEDGER].iter())
        .filter_map(|((pk, _), item)| {
            Some(entry(
                pk.strip_prefix("edges#")?,
                item["body"]["S"].as_str()?,
            ))
        })
        .collect()
}

/// Each connection's head item, with its lease.
pub fn heads(aws: &simulator::aws::State) -> BTreeMap<String, Value> {
    (aws.dynamodb.tables[LEDGER].iter())
        .filter(|((pk, _), _)| pk == "heads")
        .map(|((_, id), item)| {
            (
                id.clone(),
                serde_json::from_str(item["body"]["S"].as_str().unwrap()).unwrap(),
            )
        })
        .collect()
}

/// Returns the ledger's `total` or its `account`, if it has one.
pub fn body(aws: &simulator::aws::State, name: &str) -> Option<Value> {
    let item = aws.dynamodb.tables[LEDGER].get(&("ledger".into(), name.into()))?;
    Some(serde_json::from_str(item["body"]["S"].as_str().unwrap()).unwrap())
}

pub fn is_listed_as_holder(aws: &simulator::aws::State, owner: &str) -> bool {
    aws.dynamodb.tables[LEDGER]
        .keys()
        .any(|(partition, sort_key)| partition.starts_with("holders#") && sort_key == owner)
}

/// Other producers' edges, which share an end with ours or differ from one of ours only in a type.
pub struct Neighbours(Vec<snowflake::Edge>);

impl Neighbours {
    /// Also after a table was recreated, when their producers send them again.
    pub fn plant(snowflake: &mut snowflake::State) -> Self {
        let (namespace, name) = world::dataset(0, 0);
        let table = |number| Node::table(&world::target(SHOP, number));
        let ends = [
            (
                Node::external(&namespace, &name),
                Node::table("RAW.AIRFLOW.T0"),
            ),
            (Node::typed(&namespace, &name, "VIEW"), table(0)),
            (Node::external("s3://landing", "t1"), table(1)),
            (table(0), Node::external("tableau://reports", "sales")),
        ];
        let plant = |(source, target): (Node, Node)| {
            snowflake.add_edge(source.clone(), target.clone(), &[("c0", "C0")]);
            snowflake.edge(&source, &target).unwrap().clone()
        };
        Self(ends.map(plant).into())
    }

    pub fn first_touched(&self, snowflake: &snowflake::State) -> Option<&snowflake::Edge> {
        self.0
            .iter()
            .find(|edge| snowflake.edge(&edge.source, &edge.target) != Some(edge))
    }

    /// Every edge that is not theirs.
    pub fn ours(&self, snowflake: &snowflake::State) -> Graph {
        (snowflake.edges())
            .filter(|edge| {
                !self
                    .0
                    .iter()
                    .any(|found| found.source == edge.source && found.target == edge.target)
            })
            .map(|found| {
                (
                    Edge {
                        source: found.source.to_string(),
                        target: found.target.to_string(),
                    },
                    found.columns.clone(),
                )
            })
            .collect()
    }
}

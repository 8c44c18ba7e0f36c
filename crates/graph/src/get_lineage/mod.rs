//! One query of Snowflake's `GET_LINEAGE`: its arguments and its rows.

mod end;

use std::collections::BTreeMap;

pub use end::{Address, End};
use end::{STREAM, TABLE};
use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_clients::snowflake::Session;
use fivetran_lineage_clients::snowflake::sql::{QueryResult, Row};
use fivetran_lineage_core::identifier::literal;
use fivetran_lineage_core::{Dataset, TableName};
use serde::Serialize;
use serde_json::Value;

/// One query takes this many steps at most.
pub const MAX_DISTANCE: usize = 5;
const OTHER_DOMAINS: [&str; 6] = [
    "SEMANTIC_VIEW",
    "STAGE",
    "DATASET",
    "MODULE",
    "CORTEX_AGENT",
    STREAM,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Downstream,
    Upstream,
}

impl Direction {
    pub fn opposite(self) -> Self {
        match self {
            Self::Downstream => Self::Upstream,
            Self::Upstream => Self::Downstream,
        }
    }

    /// Returns Snowflake's word for the end of an edge that a walk in this direction comes from.
    pub fn near_side(self) -> &'static str {
        match self {
            Self::Downstream => "SOURCE",
            Self::Upstream => "TARGET",
        }
    }
}

/// A step is an edge, seen from the end that is nearer to the node that was asked about.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step {
    /// The node's own edges have the distance 1.
    pub distance: usize,
    pub near: End,
    pub far: End,
    /// Snowflake's word for the far end, such as `VIEW`.
    pub far_domain: String,
    /// No row reaches the far end sooner, so its own rows come at the next distance.
    pub is_shortest: bool,
}

pub struct Steps {
    /// The nearest steps come first.
    pub steps: Vec<Step>,
    /// An older account has no columns that could name an external object, and leaves such edges out.
    pub shows_external_objects: bool,
}

#[expect(async_fn_in_trait, reason = "everything runs on one thread")]
pub trait GetLineage {
    /// Stops after `max_distance` steps, and takes a step between two external objects only as its first.
    async fn lineage(
        &self,
        end: &End,
        direction: Direction,
        max_distance: usize,
    ) -> QueryResult<Steps>;
}

impl GetLineage for Session<'_> {
    async fn lineage(
        &self,
        end: &End,
        direction: Direction,
        max_distance: usize,
    ) -> QueryResult<Steps> {
        let arguments = arguments(end, direction, max_distance)?;
        let statement = format!("SELECT * FROM TABLE(SNOWFLAKE.CORE.GET_LINEAGE({arguments}))");
        let rows = self.query(&statement).await?;
        Ok(Steps {
            steps: live_steps(rows.iter(), direction)?,
            shows_external_objects: rows.has_column("TARGET_DETAILS")
                || rows.has_column("TARGET_NAMESPACE"),
        })
    }
}

/// The arguments are literals, since no source says that `GET_LINEAGE` takes bound values.
fn arguments(end: &End, direction: Direction, max_distance: usize) -> Result<String> {
    let direction = match direction {
        Direction::Downstream => "'DOWNSTREAM'",
        Direction::Upstream => "'UPSTREAM'",
    };
    match &end.address {
        Address::Native {
            domain, version, ..
        } => {
            let name = literal(&end.to_string());
            let domain = if end.column.is_some() {
                "COLUMN"
            } else {
                domain
            };
            let version = version
                .as_deref()
                .map(|version| format!(", {}", literal(version)))
                .unwrap_or_default();
            Ok(format!(
                "{name}, '{domain}', {direction}, {max_distance}{version}"
            ))
        }
        Address::External { dataset, id } => {
            let domain = if end.column.is_some() {
                "EXTERNAL_COLUMN"
            } else {
                "EXTERNAL"
            };
            let optional = [
                ("object_type", &dataset.kind),
                ("external_id", id),
                ("column_name", &end.column),
            ];
            let optional: String = optional
                .into_iter()
                .filter_map(|(parameter, value)| {
                    Some(format!(", {parameter} => {}", literal(value.as_ref()?)))
                })
                .collect();
            Ok(format!(
                "object_name => {}, object_domain => '{domain}', direction => {direction}, \
                 max_distance => {max_distance}, namespace => {}{optional}",
                literal(&dataset.name),
                literal(&dataset.namespace),
            ))
        }
        Address::Masked { .. } => {
            Err(ErrorKind::Forbidden.error("a masked object has no name to ask by"))
        }
    }
}

/// Leaves out the rows of deleted objects. They still count for the distance at which a node is first reached.
fn live_steps<'a>(rows: impl Iterator<Item = Row<'a>>, direction: Direction) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    let mut shortest = BTreeMap::new();
    for row in rows {
        let step = step(row, direction);
        if let Some(step) = &step {
            let distance = shortest.entry(step.far.clone()).or_insert(step.distance);
            *distance = step.distance.min(*distance);
        }
        if !has_status(row, "SOURCE", "DELETED") && !has_status(row, "TARGET", "DELETED") {
            steps.push(step.ok_or_else(|| {
                ErrorKind::Transient.error(
                    "GET_LINEAGE gave a row without its distance, or without an object's name",
                )
            })?);
        }
    }
    for step in &mut steps {
        step.is_shortest = shortest.get(&step.far) == Some(&step.distance);
    }
    steps.sort();
    Ok(steps)
}

fn has_status(row: Row<'_>, side: &str, status: &str) -> bool {
    row.get(&format!("{side}_STATUS"))
        .is_some_and(|found| found.eq_ignore_ascii_case(status))
}

fn step(row: Row<'_>, direction: Direction) -> Option<Step> {
    let distance: usize = row.get("DISTANCE")?.parse().ok()?;
    let near = direction.near_side();
    let far = direction.opposite().near_side();
    Some(Step {
        distance,
        near: end_in(row, near, distance.checked_sub(1)?)?,
        far: end_in(row, far, distance)?,
        far_domain: row
            .get(&format!("{far}_OBJECT_DOMAIN"))
            .unwrap_or_default()
            .to_uppercase(),
        is_shortest: true,
    })
}

fn end_in(row: Row<'_>, side: &str, distance: usize) -> Option<End> {
    if has_status(row, side, "MASKED") {
        return Some(Address::Masked { distance }.whole());
    }
    let cell = |name: &str| {
        row.get(&format!("{side}_{name}"))
            .filter(|cell| !cell.is_empty())
            .map(String::from)
    };
    let name = cell("OBJECT_NAME")?;
    let domain = cell("OBJECT_DOMAIN")
        .unwrap_or_default()
        .to_uppercase()
        .replace(' ', "_");
    let address = if domain.starts_with("EXTERNAL") && cell("OBJECT_DATABASE").is_none() {
        // Some accounts give each detail a column of its own, and others put them all into one JSON object.
        let details: Value =
            serde_json::from_str(&cell("DETAILS").unwrap_or_default()).unwrap_or_default();
        let detail = |key: &str| cell(key).or_else(|| details.get(key)?.as_str().map(String::from));
        Address::External {
            dataset: Dataset {
                namespace: detail("namespace").unwrap_or_default(),
                name,
                kind: detail("dataset_type").filter(|kind| kind != Dataset::DEFAULT_TYPE),
            },
            id: detail("external_id"),
        }
    } else {
        Address::Native {
            name: TableName {
                database: cell("OBJECT_DATABASE").unwrap_or_default(),
                schema: cell("OBJECT_SCHEMA").unwrap_or_default(),
                table: name,
            },
            domain: OTHER_DOMAINS
                .into_iter()
                .find(|known| *known == domain)
                .unwrap_or(TABLE),
            version: cell("OBJECT_VERSION"),
        }
    };
    Some(End {
        address,
        column: cell("COLUMN_NAME"),
    })
}

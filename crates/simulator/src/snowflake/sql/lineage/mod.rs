//! `SELECT * FROM TABLE(SNOWFLAKE.CORE.GET_LINEAGE(…))`

mod rows;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rows::{external_id, header, row};

use super::{Cursor, Outcome, SqlError, Statement, Token};
use crate::snowflake::graph::Direction;
use crate::snowflake::read::Hop;
use crate::snowflake::{Node, ObjectName, State, name};

const PARAMETERS: [&str; 9] = [
    "OBJECT_NAME",
    "OBJECT_DOMAIN",
    "DIRECTION",
    "MAX_DISTANCE",
    "OBJECT_VERSION",
    "NAMESPACE",
    "OBJECT_TYPE",
    "EXTERNAL_ID",
    "COLUMN_NAME",
];
const MAX_DISTANCE: usize = 5;

/// The arguments that are not NULL, by parameter.
type Arguments = BTreeMap<&'static str, String>;
/// A node, or one of its columns.
type Place = (Node, Option<String>);

pub(super) fn get_lineage(state: &State, statement: &Statement, mut sql: Cursor) -> Outcome {
    let parameter_count = if state.variant.get_lineage_external {
        9
    } else {
        5
    };
    let arguments = arguments(&mut sql, &PARAMETERS[..parameter_count])?;
    sql.expect("))")?;
    sql.end()?;
    if statement.has_bindings && !state.variant.get_lineage_binds {
        return Err(bad_argument("arguments must be constants"));
    }
    if statement.warehouse.is_none() {
        return Err(SqlError::no_warehouse());
    }
    let role = &state.roles[&statement.role];
    if !role.view_lineage {
        return Err(SqlError::new(
            "003001",
            "42501",
            "Insufficient privileges to operate on the account",
        ));
    }
    let direction = match required(&arguments, "DIRECTION")?.to_uppercase().as_str() {
        "UPSTREAM" => Direction::Upstream,
        "DOWNSTREAM" => Direction::Downstream,
        other => return Err(bad_argument(&format!("unknown direction '{other}'"))),
    };
    let max_distance = arguments
        .get("MAX_DISTANCE")
        .map_or(Some(MAX_DISTANCE), |distance| distance.parse().ok());
    let max_distance = max_distance.filter(|distance| (1..=MAX_DISTANCE).contains(distance));
    let max_distance = max_distance.ok_or_else(|| bad_argument("the distance must be 1 to 5"))?;

    let mut rows = header(state);
    let hops = walk(
        state,
        anchors(state, statement, &arguments)?,
        direction,
        max_distance,
    );
    rows.rows = hops
        .into_iter()
        .map(|(hop, distance)| row(state, role, hop, distance))
        .collect();
    Ok(rows)
}

fn arguments(sql: &mut Cursor, parameters: &[&'static str]) -> Outcome<Arguments> {
    let is_named = |sql: &Cursor| matches!(sql.0, [_, Token::Arrow, ..]);
    let all_named = is_named(sql);
    let mut arguments = Arguments::new();
    let mut position = 0;
    loop {
        if is_named(sql) != all_named {
            return Err(bad_argument(
                "named and positional arguments cannot be mixed",
            ));
        }
        let parameter = if all_named {
            let name = sql.identifier()?;
            sql.expect("=>")?;
            parameters
                .iter()
                .find(|&&known| known == name)
                .ok_or_else(|| {
                    SqlError::compilation(
                        "000937",
                        "42601",
                        &format!("invalid argument '{name}' for GET_LINEAGE"),
                    )
                })?
        } else {
            let too_many =
                || SqlError::compilation("000939", "22023", "too many arguments for GET_LINEAGE");
            parameters.get(position).ok_or_else(too_many)?
        };
        if !sql.eat("NULL") {
            arguments.insert(
                *parameter,
                sql.text()
                    .or_else(|_| sql.number().map(|number| number.to_string()))?,
            );
        }
        if !sql.eat(",") {
            return Ok(arguments);
        }
        position += 1;
    }
}

fn required<'a>(arguments: &'a Arguments, parameter: &str) -> Outcome<&'a String> {
    arguments
        .get(parameter)
        .ok_or_else(|| bad_argument(&format!("{parameter} is required")))
}

fn bad_argument(cause: &str) -> SqlError {
    SqlError::compilation(
        "001044",
        "22023",
        &format!("Invalid argument for GET_LINEAGE: {cause}"),
    )
}

fn anchors(state: &State, statement: &Statement, arguments: &Arguments) -> Outcome<Vec<Place>> {
    let name = required(arguments, "OBJECT_NAME")?;
    let domain = required(arguments, "OBJECT_DOMAIN")?.to_uppercase();
    let (is_external, invalid) = match domain.as_str() {
        "TABLE" | "COLUMN" => (false, &PARAMETERS[5..]),
        "EXTERNAL" if state.variant.get_lineage_external => (true, &PARAMETERS[8..]),
        "EXTERNAL_COLUMN" if state.variant.get_lineage_external => (true, &PARAMETERS[9..]),
        _ => return Err(bad_argument(&format!("Unknown domain: {domain}."))),
    };
    if let Some(parameter) = invalid
        .iter()
        .find(|parameter| arguments.contains_key(*parameter))
    {
        return Err(bad_argument(&format!(
            "{parameter} is not valid for the domain {domain}"
        )));
    }
    if is_external {
        let column = (domain == "EXTERNAL_COLUMN")
            .then(|| required(arguments, "COLUMN_NAME"))
            .transpose()?;
        return external_anchors(state, arguments, name, column);
    }
    match native_anchor(state, statement, name, domain == "COLUMN") {
        Some(anchor) => Ok(vec![anchor]),
        None => Err(SqlError::unknown("Object", std::slice::from_ref(name))),
    }
}

/// External nodes and their columns exist only through their edges. The errors' texts are Snowflake's, and their
/// codes and states are invented.
fn external_anchors(
    state: &State,
    arguments: &Arguments,
    name: &str,
    column: Option<&String>,
) -> Outcome<Vec<Place>> {
    let namespace = required(arguments, "NAMESPACE")?;
    let has_edges = |node: &Node| {
        let hops = |direction| state.hops(node, column.map(String::as_str), direction);
        !hops(Direction::Downstream).is_empty() || !hops(Direction::Upstream).is_empty()
    };
    let mut nodes = state.external.named(namespace, name);
    if let Some(dataset_type) = arguments.get("OBJECT_TYPE") {
        nodes.retain(|node| *node == Node::typed(namespace, name, dataset_type));
    }
    if !nodes.is_disjoint(&state.variant.connector_nodes) {
        let message =
            "Anchoring GET_LINEAGE on an external object is not enabled for this account.";
        return Err(SqlError::new("099998", "0A000", message));
    }
    nodes.retain(|node| {
        has_edges(node) && external_id(state, node).as_ref() == arguments.get("EXTERNAL_ID")
    });
    if nodes.is_empty() {
        return Err(SqlError::new("099999", "P0000", "External node not found"));
    }
    Ok(nodes
        .into_iter()
        .map(|node| (node, column.cloned()))
        .collect())
}

fn native_anchor(
    state: &State,
    statement: &Statement,
    text: &str,
    of_column: bool,
) -> Option<Place> {
    let mut parts = name::split(text, true)?;
    let column = if of_column { parts.pop() } else { None };
    let table = ObjectName::from_parts(statement.qualify(parts, 3).ok()?)?;
    let found = state.may_view_lineage(&state.roles[&statement.role], &table)
        && !state.streams.contains_key(&table)
        && column
            .as_ref()
            .is_none_or(|column| state.has_column(&table, column));
    found.then_some((Node::Table(table), column))
}

/// Walks breadth first. An edge between two external nodes shows only next to the anchor, and the walk ends there.
fn walk(
    state: &State,
    anchors: Vec<Place>,
    direction: Direction,
    max_distance: usize,
) -> Vec<(Hop<'_>, usize)> {
    let mut seen: BTreeSet<_> = anchors.iter().cloned().collect();
    let mut waiting: VecDeque<_> = anchors.into_iter().map(|place| (place, 1)).collect();
    let mut found = Vec::new();
    while let Some(((node, column), distance)) = waiting.pop_front() {
        for hop in state.hops(&node, column.as_deref(), direction) {
            let far = hop.edge.far_end(direction);
            let both_external = node.is_external() && far.is_external();
            if (far.is_external() && !state.variant.get_lineage_external)
                || (both_external && distance > 1)
            {
                continue;
            }
            found.push((hop, distance));
            let far_column = hop.columns.map(|ends| {
                if direction == Direction::Upstream {
                    ends.0
                } else {
                    ends.1
                }
            });
            let place = (far.clone(), far_column.map(String::from));
            if distance < max_distance && !both_external && seen.insert(place.clone()) {
                waiting.push_back((place, distance + 1));
            }
        }
    }
    found
}

//! Asks Snowflake what depends on a loaded table or column.

use fivetran_lineage_clients::error::Error;
use fivetran_lineage_core::{Dataset, DesiredEdge, Owner, TableName};

use super::report::{Dependent, Judgement, Safety};
use crate::impact::{BY_TABLE_NOTE, LineageReader, SEE_MASKED, Start, Walk, WalkError, WalkResult};
use crate::output::text::{counted, safe};
use fivetran_lineage_graph::get_lineage::{Direction, MAX_DISTANCE, Node, Object};

pub async fn judge(
    reader: &mut LineageReader<'_>,
    table: &DesiredEdge,
    column: Option<&str>,
) -> Judgement {
    let name: TableName = match table.edge.target.name.parse() {
        Ok(name) => name,
        Err(cause) => return Judgement::unknown(cause),
    };
    let node = Node {
        object: Object::table(name.clone()),
        column: column.map(String::from),
    };
    match walk(reader, &node, &table.edge.source).await {
        Ok(judgement) => judgement,
        Err(WalkError::Refused(error)) if error.is_unknown_object() => {
            judge_missing(reader, &name, column).await
        }
        Err(WalkError::Refused(error)) => {
            Judgement::unknown(format!("cannot read the lineage of {node}: {error}"))
        }
        Err(error) => Judgement::unknown(error.to_string()),
    }
}

/// Without Fivetran's name for it, a column is safe only if nothing depends on its whole table.
pub async fn judge_without_columns(
    reader: &mut LineageReader<'_>,
    table: &DesiredEdge,
    error: &Error,
) -> Judgement {
    let whole = judge(reader, table, None).await;
    match whole.verdict {
        Safety::Used => Judgement {
            verdict: Safety::Unknown,
            reason: format!(
                "its table has {}, and its columns could not be read: {error}",
                whole.reason
            ),
            ..whole
        },
        _ => whole,
    }
}

/// Fivetran creates a column only once it has a value, so a table that the role can describe may rightly lack it.
async fn judge_missing(
    reader: &mut LineageReader<'_>,
    table: &TableName,
    column: Option<&str>,
) -> Judgement {
    if let Some(column) = column
        && let Ok(columns) = reader.columns(table).await
        && !columns.is_empty()
    {
        return match columns
            .iter()
            .find(|known| known.eq_ignore_ascii_case(column))
        {
            Some(known) => Judgement::unknown(format!(
                "{table} has the column {known}, but its lineage cannot be read"
            )),
            None => Judgement::safe(format!("{table} has no column {column} yet")),
        };
    }
    Judgement::unknown(format!(
        "{table} does not exist yet, or the role may not see it; use the role that `fivetran-lineage setup snowflake \
         --reader` prints"
    ))
}

async fn walk(
    reader: &mut LineageReader<'_>,
    node: &Node,
    source: &Dataset,
) -> WalkResult<Judgement> {
    let answer = Some(
        reader
            .lineage(node, Direction::Downstream, MAX_DISTANCE)
            .await?,
    );
    let walk = Walk::run(
        reader,
        Start {
            node: node.clone(),
            answer,
        },
        Direction::Downstream,
    )
    .await?;
    let mut dependents = readers(&walk);
    let mut tree = walk.graph.as_tree();
    let mut notes = walk.gaps.clone();
    match writers(reader, &node.object, source).await {
        Ok(writers) => {
            tree.extend(
                writers
                    .iter()
                    .map(|writer| format!("{} writes the table\n", safe(&writer.name))),
            );
            dependents.extend(writers);
        }
        Err(error) => notes.push(format!("cannot tell what writes the table: {error}")),
    }

    if dependents.is_empty() {
        return Ok(match notes.is_empty() {
            true => Judgement::safe(format!("nothing depends on {node}")),
            false => Judgement {
                notes,
                ..Judgement::unknown("the walk is incomplete")
            },
        });
    }
    let at_least = if notes.is_empty() && !walk.has_masked_nodes() {
        ""
    } else {
        "at least "
    };
    if walk.has_masked_nodes() && !notes.iter().any(|note| note.contains(SEE_MASKED)) {
        notes.push(SEE_MASKED.into());
    }
    if walk
        .graph
        .found
        .iter()
        .any(|found| found.next.values().any(|is_by_table| *is_by_table))
    {
        notes.push(BY_TABLE_NOTE.into());
    }
    let reason = format!("{at_least}{}", counted(dependents.len(), "dependent"));
    Ok(Judgement {
        verdict: Safety::Used,
        reason,
        notes,
        dependents,
        tree,
    })
}

/// The walk starts at the landing table or column, which is no dependent itself.
fn readers(walk: &Walk) -> Vec<Dependent> {
    let found = &walk.graph.found;
    let dependent = |id: usize| {
        let path = walk.graph.path_to(id);
        Dependent {
            name: found[id].label(),
            path: path.iter().map(|id| found[*id].label()).collect(),
            by_table: path
                .windows(2)
                .any(|step| found[step[0]].next.get(&step[1]) == Some(&true)),
            writes: false,
        }
    };
    (1..found.len()).map(dependent).collect()
}

/// Lineage does not say which columns a route fills with its own values, so a writer counts for every column.
async fn writers(
    reader: &mut LineageReader<'_>,
    table: &Object,
    source: &Dataset,
) -> WalkResult<Vec<Dependent>> {
    let is_app = |dataset: &Dataset| {
        let is_route =
            matches!(dataset.kind.as_deref(), Some("API" | "PAGE")) && dataset.name != source.name;
        is_route || matches!(Owner::from_key(&dataset.namespace), Owner::App(_))
    };
    let steps = reader
        .lineage(&table.whole(), Direction::Upstream, 1)
        .await?;
    let writers = steps
        .iter()
        .filter(|step| step.far.object.dataset().is_some_and(is_app));
    let dependent = |name: String| Dependent {
        path: vec![table.whole().to_string(), name.clone()],
        name,
        by_table: true,
        writes: true,
    };
    Ok(writers
        .map(|step| dependent(step.far.to_string()))
        .collect())
}

//! Finds the node that a walk starts at, from what somebody typed.

use std::rc::Rc;

use fivetran_lineage_core::identifier::{fold, split};
use fivetran_lineage_core::{Account, Dataset, TableName};

use super::reader::{LineageReader, WalkError, WalkResult};
use super::walk::{NO_EXTERNAL_OBJECTS, Start};
use crate::{CliError, Result};
use fivetran_lineage_graph::get_lineage::{Direction, MAX_DISTANCE, Node, Object, Step};

#[derive(clap::Args)]
pub struct Named {
    /// DATABASE.SCHEMA.TABLE[.COLUMN], folded as SQL would; with --namespace, an external NAME[.COLUMN] as written
    object: String,
    /// The external object's namespace, such as postgres://db.example.com:5432
    #[arg(long)]
    namespace: Option<String>,
    /// A column of OBJECT, all of which is then the table's name
    #[arg(long)]
    column: Option<String>,
    /// The external object's dataset type, where several share its name
    #[arg(long = "type", value_name = "TYPE", requires = "namespace")]
    kind: Option<String>,
}

impl Named {
    /// Returns what the arguments may mean, likeliest first. An external name may hold dots, so its last part may or
    /// may not be a column.
    pub fn candidates(&self, account: &Account) -> Result<Vec<Node>> {
        let given = [
            Some(&self.object),
            self.namespace.as_ref(),
            self.column.as_ref(),
            self.kind.as_ref(),
        ];
        if given
            .into_iter()
            .flatten()
            .any(|text| text.trim().is_empty())
        {
            return Err(CliError::misuse(
                "OBJECT, --namespace, --column and --type cannot be empty",
            ));
        }
        let dataset = self.namespace.as_ref().map(|namespace| Dataset {
            namespace: namespace.clone(),
            name: self.object.clone(),
            kind: self.kind.clone(),
        });
        let Some(dataset) = dataset.filter(|dataset| !account.holds(dataset)) else {
            return self.in_snowflake().map(|node| vec![node]);
        };
        let whole = Node {
            object: Object::external(dataset.clone()),
            column: self.column.clone(),
        };
        let as_column = (self.object.rsplit_once('.'))
            .filter(|(name, column)| {
                self.column.is_none() && !name.is_empty() && !column.is_empty()
            })
            .map(|(name, column)| {
                Object::external(Dataset {
                    name: name.into(),
                    ..dataset
                })
                .column(column)
            });
        Ok([whole].into_iter().chain(as_column).collect())
    }

    fn in_snowflake(&self) -> Result<Node> {
        let mut parts = split(&self.object).map_err(CliError::Misuse)?;
        parts.extend(self.column.as_deref().map(fold));
        let column = if parts.len() == 4 { parts.pop() } else { None };
        match <[String; 3]>::try_from(parts) {
            Ok([database, schema, table]) if column.is_some() || self.column.is_none() => {
                Ok(Node {
                    object: Object::table(TableName {
                        database,
                        schema,
                        table,
                    }),
                    column,
                })
            }
            _ => Err(CliError::Misuse(format!(
                "{:?} is not a full name; write DATABASE.SCHEMA.TABLE and at most one column, or give a source's \
                 --namespace",
                self.object
            ))),
        }
    }
}

/// Starts at the first of the candidates that Snowflake knows.
pub async fn first_known(
    reader: &mut LineageReader<'_>,
    candidates: &[Node],
    direction: Direction,
) -> WalkResult<Start> {
    for node in candidates {
        if let Some(steps) = answer_if_known(reader, node, direction, MAX_DISTANCE).await? {
            return Ok(Start {
                node: with_type(node, &steps),
                answer: Some(steps),
            });
        }
        if node.column.is_some()
            && node.object.is_external()
            && let Some(steps) = answer_if_known(reader, &node.object.whole(), direction, 1).await?
        {
            return Ok(Start {
                node: with_type(node, &steps),
                answer: None,
            });
        }
    }
    Err(WalkError::Fatal(match candidates.first() {
        Some(node) if node.object.is_external() => format!(
            "Snowflake's lineage has no table or column {node}; namespaces and names are case-sensitive, and `plan` \
             prints them as they are sent"
        ),
        node => format!(
            "{} does not exist, or the role may not see it; check its name and the role's grants",
            node.map(Node::to_string).unwrap_or_default()
        ),
    }))
}

async fn answer_if_known(
    reader: &mut LineageReader<'_>,
    node: &Node,
    direction: Direction,
    max_distance: usize,
) -> WalkResult<Option<Rc<[Step]>>> {
    let is_external = node.object.is_external();
    match reader.lineage(node, direction, max_distance).await {
        // An external object exists only through its edges, so with none on either side its name is wrong.
        Ok(steps) if steps.is_empty() && is_external => {
            match reader.lineage(node, direction.opposite(), 1).await {
                Ok(behind) => Ok((!behind.is_empty()).then_some(steps)),
                Err(WalkError::Refused(_)) => Ok(None),
                Err(error) => Err(error),
            }
        }
        Ok(steps) => Ok(Some(steps)),
        Err(WalkError::Refused(error)) if error.is_unknown_object() => Ok(None),
        Err(WalkError::Refused(error)) => Err(WalkError::Fatal(if error.refuses_anchor() {
            format!(
                "Snowflake starts no walk at {node}; start at a table that it is linked to\n{error}"
            )
        } else if is_external && error.refuses_arguments() {
            format!("{NO_EXTERNAL_OBJECTS}\n{error}")
        } else {
            format!("cannot read the lineage of {node}: {error}")
        })),
        Err(error) => Err(error),
    }
}

/// Takes the dataset's type and id from the answer. Nobody need type them, but a cycle comes back to a node that
/// has them.
fn with_type(node: &Node, steps: &[Step]) -> Node {
    let mut own = steps
        .iter()
        .filter(|step| step.distance == 1)
        .map(|step| &step.near.object);
    match own.next() {
        Some(first) if first.is_external() && own.all(|other| other == first) => Node {
            object: first.clone(),
            column: node.column.clone(),
        },
        _ => node.clone(),
    }
}

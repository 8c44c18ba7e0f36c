//! What the name that somebody typed may mean.

use fivetran_lineage_core::identifier::{fold, split};
use fivetran_lineage_core::{Account, Dataset, TableName};

use crate::{CliError, Result};
use fivetran_lineage_graph::get_lineage::{Address, End};

#[derive(clap::Args)]
pub struct TypedName {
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

impl TypedName {
    /// Returns what the arguments may mean, likeliest first. An external name may hold dots, so its last part may or
    /// may not be a column.
    pub fn candidates(&self, account: &Account) -> Result<Vec<End>> {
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
        let whole = End {
            address: Address::external(dataset.clone()),
            column: self.column.clone(),
        };
        let as_column = (self.object.rsplit_once('.'))
            .filter(|(name, column)| {
                self.column.is_none() && !name.is_empty() && !column.is_empty()
            })
            .map(|(name, column)| {
                Address::external(Dataset {
                    name: name.into(),
                    ..dataset
                })
                .column(column)
            });
        Ok([whole].into_iter().chain(as_column).collect())
    }

    fn in_snowflake(&self) -> Result<End> {
        let mut parts = split(&self.object).map_err(CliError::Misuse)?;
        parts.extend(self.column.as_deref().map(fold));
        let column = if parts.len() == 4 { parts.pop() } else { None };
        match <[String; 3]>::try_from(parts) {
            Ok([database, schema, table]) if column.is_some() || self.column.is_none() => Ok(End {
                address: Address::table(TableName {
                    database,
                    schema,
                    table,
                }),
                column,
            }),
            _ => Err(CliError::Misuse(format!(
                "{:?} is not a full name; write DATABASE.SCHEMA.TABLE and at most one column, or give a source's \
                 --namespace",
                self.object
            ))),
        }
    }
}

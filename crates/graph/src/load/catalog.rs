//! The columns of Snowflake's objects, and the text of its views.

use std::collections::BTreeSet;

use fivetran_lineage_clients::snowflake::sql::{Row, Rows};
use fivetran_lineage_core::TableName;
use fivetran_lineage_core::identifier::{dotted, literal};

use super::account::TABLE_CELLS;
use super::live::{Live, Step, table_in};
use super::view_text;
use crate::reader_views::SCHEMA;
use crate::{Graph, ObjectId, Part};

/// A statement lists this many names of one kind at most. With more, it reads a little more than it needs.
const MAX_LISTED: usize = 1000;

impl Live<'_> {
    /// Describes these tables and all that they feed, in two statements.
    pub async fn catalog_downstream(&mut self, graph: &mut Graph, tables: &[ObjectId]) {
        let mut objects = graph.fed_from(tables.iter().cloned());
        objects.retain(|id| self.steps_taken.insert(Step::Catalog(id.clone())));
        let views = BTreeSet::from_iter(
            objects
                .iter()
                .filter(|id| graph.object(id).is_view())
                .cloned(),
        );
        // A view's text can be read only with the columns of all that it selects from.
        objects.extend(
            views
                .iter()
                .flat_map(|id| graph.object(id).fed_by.iter().cloned()),
        );

        if let Some(condition) = condition(&objects) {
            let [rows] = self
                .query_views(graph, [(Part::Catalog, columns_statement(&condition))])
                .await;
            for (table, columns) in rows.iter().flat_map(Rows::iter).filter_map(listed_columns) {
                let id = table.to_string();
                if objects.contains(&id) && !self.steps_taken.contains(&Step::Describe(id)) {
                    self.set_columns(graph, table, columns);
                }
            }
        }
        if let Some(condition) = condition(&views) {
            let statement = format!("SELECT * FROM {SCHEMA}.VIEWS WHERE {condition}");
            let [rows] = self.query_views(graph, [(Part::Catalog, statement)]).await;
            for row in rows.iter().flat_map(Rows::iter) {
                if let Some(view) = table_in(row, TABLE_CELLS)
                    && views.contains(&view.to_string())
                    && let Some(text) = row.get("VIEW_DEFINITION")
                {
                    view_text::add(graph, &view, text, &self.column_order);
                }
            }
        }
    }

    /// Takes a statement for each table, but needs no view and does not lag. A table that the role cannot describe
    /// keeps the columns that were known.
    pub async fn describe(
        &mut self,
        graph: &mut Graph,
        tables: impl IntoIterator<Item = ObjectId>,
    ) {
        let new =
            (tables.into_iter()).filter(|id| self.steps_taken.insert(Step::Describe(id.clone())));
        let mut tables: Vec<TableName> = new.filter_map(|id| id.parse().ok()).collect();
        tables.truncate(self.take_queries(tables.len()));
        let describe = async |it: &TableName| {
            let name = dotted(&[&it.database, &it.schema, &it.table]);
            self.query(&format!("DESCRIBE TABLE {name}")).await
        };
        let answers = self.each("tables", &tables, describe).await;
        for (table, rows) in tables.into_iter().zip(answers) {
            let column = |row: Row<'_>| {
                Some((
                    row.get("name")?.into(),
                    plain_type(row.get("type").unwrap_or_default()),
                ))
            };
            if let Ok(rows) = rows {
                self.set_columns(graph, table, rows.iter().filter_map(column).collect());
            }
        }
    }

    fn set_columns(&mut self, graph: &mut Graph, table: TableName, columns: Vec<(String, String)>) {
        let names = columns.iter().map(|(name, _)| name.clone()).collect();
        graph.object_mut(&table.to_string()).columns = columns.into_iter().collect();
        self.column_order.insert(table, names);
    }
}

/// Returns a condition that holds for these objects, and perhaps for others. With no object there is none.
fn condition(objects: &BTreeSet<ObjectId>) -> Option<String> {
    let tables: Vec<TableName> = objects.iter().filter_map(|id| id.parse().ok()).collect();
    let parts: [fn(&TableName) -> &str; 3] = [|it| &it.database, |it| &it.schema, |it| &it.table];
    let tests = TABLE_CELLS
        .into_iter()
        .zip(parts)
        .filter_map(|(cell, part)| {
            let names = Vec::from_iter(BTreeSet::from_iter(
                tables.iter().map(|it| literal(part(it))),
            ));
            (names.len() <= MAX_LISTED).then(|| format!(" AND {cell} IN ({})", names.join(", ")))
        });
    (!tables.is_empty()).then(|| format!("TRUE{}", String::from_iter(tests)))
}

fn columns_statement(condition: &str) -> String {
    format!(
        "SELECT TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, TO_JSON(ARRAY_AGG(ARRAY_CONSTRUCT(COLUMN_NAME, \
         COALESCE(DATA_TYPE, '') || COALESCE('(' || NUMERIC_PRECISION::STRING || ',' || NUMERIC_SCALE::STRING || ')', ''))) \
         WITHIN GROUP (ORDER BY ORDINAL_POSITION)) AS TYPED_COLUMNS FROM {SCHEMA}.COLUMNS WHERE {condition} \
         GROUP BY TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME"
    )
}

fn listed_columns(row: Row<'_>) -> Option<(TableName, Vec<(String, String)>)> {
    let columns: Vec<(String, String)> = serde_json::from_str(row.get("TYPED_COLUMNS")?).ok()?;
    let columns = columns
        .into_iter()
        .map(|(name, kind)| (name, plain_type(&kind)));
    Some((table_in(row, TABLE_CELLS)?, columns.collect()))
}

/// `DESCRIBE` and `COLUMNS` write types differently. Only a number's size is kept, since its scale tells its kind.
fn plain_type(written: &str) -> String {
    match written.split(['(', ' ']).next().unwrap_or_default() {
        "NUMBER" => written.into(),
        "VARCHAR" => "TEXT".into(),
        word => word.into(),
    }
}

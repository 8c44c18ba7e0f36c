//! Finds the columns that a view reads. Snowflake's lineage leaves out those that only choose rows.
//!
//! The text itself is not kept, since its literals may be secrets or people's names.

use std::collections::BTreeSet;

use fivetran_lineage_core::TableName;
use fivetran_lineage_sql::{Analysis, Catalog, Context, analyse};

use crate::{Graph, Link};

/// This column is added to each table, to see whether `*` carries it into the view's result.
const NEW_COLUMN: &str = "\u{1}NEW";

pub fn add(graph: &mut Graph, view: &TableName, text: &str, known: &Catalog) {
    let id = view.to_string();
    let sources = graph.object(&id).fed_by.iter();
    let sources: Vec<TableName> = sources.filter_map(|id| id.parse().ok()).collect();
    let columns = |table: &TableName| Some((table.clone(), known.get(table)?.clone()));
    let mut context = Context {
        database: Some(view.database.clone()),
        schema: Some(view.schema.clone()),
        catalog: sources.iter().filter_map(columns).collect(),
    };
    let today = analyse(text, &context);
    let widened = text.contains('*').then(|| {
        (context.catalog.values_mut()).for_each(|columns| columns.push(NEW_COLUMN.into()));
        analyse(text, &context)
    });
    for source in &sources {
        let columns = known.get(source).map(Vec::as_slice).unwrap_or_default();
        let link = graph.link(&source.to_string(), &id);
        if today.problems.is_empty() && today.reads.contains(source) {
            add_analysed(link, source, &today);
            let is_all_read = columns.iter().all(|it| link.columns.contains_key(it));
            link.selects_star =
                Some((widened.as_ref()).is_some_and(|it| is_star(it, source, is_all_read)));
        } else {
            add_mentioned(link, columns, text);
            link.selects_star = widened.is_none().then_some(false);
        }
    }
}

fn add_analysed(link: &mut Link, table: &TableName, analysis: &Analysis) {
    link.is_complete = true;
    for named in analysis.named.iter().filter(|it| it.table == *table) {
        link.columns.entry(named.column.clone()).or_default();
    }
    for column in analysis.writes.values().flatten() {
        for source in column.sources.iter().filter(|it| it.table == *table) {
            let filled = link.columns.entry(source.column.clone()).or_default();
            filled.insert(column.name.clone());
        }
    }
}

/// Where the view lists its columns' names, or joins two queries by `UNION`, a new column makes the counts differ.
fn is_star(widened: &Analysis, table: &TableName, is_all_read: bool) -> bool {
    let mut new = widened
        .writes
        .values()
        .flatten()
        .filter(|it| it.name == NEW_COLUMN);
    new.any(|column| column.sources.iter().any(|source| source.table == *table))
        || (is_all_read && !widened.problems.is_empty())
}

/// In a text that is not understood, a column's name anywhere counts as a read.
fn add_mentioned(link: &mut Link, columns: &[String], text: &str) {
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_' && c != '$';
    let text = text.to_uppercase();
    let words = BTreeSet::from_iter(text.split(is_separator));
    for column in columns {
        if column
            .to_uppercase()
            .split(is_separator)
            .all(|word| word.is_empty() || words.contains(word))
        {
            link.columns.entry(column.clone()).or_default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(definition: &str) -> Link {
        let mut graph = Graph::default();
        graph.link("D.S.T", "D.S.V");
        let columns = ["ID", "STATUS", "NOTE"].map(String::from).to_vec();
        let known = Catalog::from([("D.S.T".parse().unwrap(), columns)]);
        let text = format!("create or replace view {definition};");
        add(&mut graph, &"D.S.V".parse().unwrap(), &text, &known);
        graph.link("D.S.T", "D.S.V").clone()
    }

    #[test]
    fn a_column_that_only_chooses_rows_is_read_and_fills_nothing() {
        let link =
            link("v as with c as (select * from t) select id as key from c where status = 1");
        let columns = serde_json::to_value(&link.columns).unwrap();
        assert_eq!(columns, serde_json::json!({"ID": ["KEY"], "STATUS": []}));
        assert!(link.is_complete);
    }

    #[test]
    fn only_a_star_that_reaches_the_result_breaks_on_a_new_column() {
        for (definition, expected) in [
            ("v as select * from t", true),
            ("v as select x.* exclude note from d.s.t x", true),
            ("v(a, b, c) as select * from t", true),
            ("v as with c as (select * from t) select * from c", true),
            (
                "v as with c as (select * from t), r as (select id from c) select * from r",
                false,
            ),
            ("v as select id, status, note, 2 * 3 as six from t", false),
            ("v as select count(*) as n from t", false),
        ] {
            assert_eq!(
                link(definition).selects_star,
                Some(expected),
                "{definition}"
            );
        }
    }

    #[test]
    fn a_text_that_is_not_understood_rules_nothing_out() {
        let link = link("v as select * from t frobnicate by status ((");
        assert_eq!((link.is_complete, link.selects_star), (false, None));
        assert_eq!(Vec::from_iter(link.columns.keys()), ["STATUS"]);
    }
}

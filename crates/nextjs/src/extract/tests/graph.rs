//! The edges and reports that come of an app's statements together.

use fivetran_lineage_core::{Account, Columns, DesiredEdge};

use super::*;
use crate::{App, ColumnLists, Deployment, Graph};

fn graph(project: &Project) -> Graph {
    let deployment = Deployment {
        name: None,
        vars: project.vars.clone(),
        database: Some("D".into()),
        schema: Some("S".into()),
    };
    let columns = ["ID", "AMOUNT", "STATE"].map(String::from).to_vec();
    let lookup = ColumnLists {
        found: [("D.S.ORDERS".parse().unwrap(), columns)].into(),
        ..ColumnLists::default()
    };
    let app = App::read(project.path(), deployment).unwrap();
    app.graph(lookup, &Account::parse("ACME-PROD").unwrap())
}

/// Returns the edges of one handler, which must have no problems.
fn edges(body: &str) -> Vec<String> {
    let graph = graph(&handler(body));
    assert_eq!(graph.problems, [], "{body}");
    let describe = |desired: &DesiredEdge| {
        let Columns::Complete(list) = &desired.columns else {
            panic!("the columns are incomplete");
        };
        let columns: Vec<_> = list
            .iter()
            .map(|column| format!("{}>{}", column.source, column.target))
            .collect();
        format!("{} {}", desired.item.table, columns.join(" "))
            .trim_end()
            .to_owned()
    };
    graph.desired.edges.iter().map(describe).collect()
}

#[test]
fn a_column_that_only_chooses_rows_is_mapped_to_rows() {
    assert_eq!(
        edges("q('SELECT amount FROM orders WHERE amount > 0 AND state = ? ORDER BY id')"),
        ["reads D.S.ORDERS AMOUNT>AMOUNT ID>(rows) STATE>(rows)"]
    );
    assert_eq!(
        edges("q('DELETE FROM orders WHERE id = ?')"),
        ["writes D.S.ORDERS"]
    );
}

#[test]
fn a_temporary_table_passes_its_columns_on_and_is_no_node() {
    let body = "q('CREATE TEMP TABLE a AS SELECT amount AS paid, state FROM orders');
        q('CREATE OR REPLACE TEMPORARY TABLE b AS SELECT * FROM a');
        q('SELECT * EXCLUDE state FROM b'); q('DROP TABLE IF EXISTS a')";
    assert_eq!(edges(body), ["reads D.S.ORDERS AMOUNT>PAID STATE>(rows)"]);
}

#[test]
fn a_variant_that_the_code_rules_out_is_not_reported() {
    let body = "const ids = req.ids.filter((id) => id > 0).map(() => '?'), sets = [];
        for (const name of ['amount', 'state']) if (req[name]) sets.push(`${name} = ?`);
        if (!isValid(sets)) return;
        q(`UPDATE orders SET ${sets.join(', ')} WHERE id IN (${ids.join()})`)";
    assert_eq!(edges(body), ["writes D.S.ORDERS"]);
    let typo = handler("q(`SELECT id FROM orders ${req.all ? '' : 'WHERE stat = 1'}`)");
    assert!(graph(&typo).problems[0].message.contains("column STAT"));
}

#[test]
fn database_and_schema_fill_the_usual_variables() {
    let body = "const { SNOWFLAKE_DATABASE: a, SNOWFLAKE_SCHEMA: b } = process.env; q(`SELECT id FROM ${a}.${b}.orders`)";
    assert_eq!(edges(body), ["reads D.S.ORDERS ID>ID"]);
}

#[test]
fn a_variable_is_reported_once_with_its_default() {
    let body =
        "const place = () => (process.env.MART || 'D.S').toUpperCase(); q('SELECT id FROM orders');
        q(`SELECT id FROM ${place()}.a`);
        q(`SELECT id FROM ${place()}.b`);
        q(`DELETE FROM ${place()}.c`);
        q(`DELETE FROM ${place()}.d`)";
    let shown: Vec<_> = graph(&handler(body))
        .problems
        .iter()
        .map(ToString::to_string)
        .collect();
    assert_eq!(
        shown,
        [format!(
            "{ROUTE}:2: the SQL depends on MART, whose default is \"D.S\"; give it with --var MART=VALUE; \
             also at {ROUTE}:3, {ROUTE}:4 and 1 more"
        )]
    );
    assert_eq!(graph(&handler(body).var("MART", "D.S")).problems, []);
}

#[test]
fn use_applies_to_the_queries_after_it() {
    let body = "q('DELETE FROM a'); q('USE DATABASE e'); q('USE ROLE r'); q('use schema f;'); q('DELETE FROM b')";
    assert_eq!(edges(body), ["writes D.S.A", "writes E.F.B"]);
}

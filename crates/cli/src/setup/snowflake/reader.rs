//! The SQL that lets the reader's role see who uses a table, and nothing of what they ask.

use fivetran_lineage_core::TableName;
use fivetran_lineage_core::identifier::object;
use fivetran_lineage_graph::reader_views::{DATABASE, SCHEMA, VIEWS};

use crate::output::text::sql_comment;

pub fn views_sql(role: &str) -> String {
    let role = object(&[role]);
    let heading = [
        "These views show which objects and columns each user, role and client read, the account's tables and shares,",
        "and the text of views that are not secure. They show no query's text and no table's rows.",
    ];
    let mut sql = heading.map(sql_comment).concat();
    sql += &format!(
        "CREATE DATABASE IF NOT EXISTS {DATABASE};\n\
         CREATE SCHEMA IF NOT EXISTS {SCHEMA};\n\
         GRANT USAGE ON DATABASE {DATABASE} TO ROLE {role};\n\
         GRANT USAGE ON SCHEMA {SCHEMA} TO ROLE {role};\n"
    );
    for view in VIEWS {
        let (name, query) = (view.full_name(), view.query());
        // Another reader's role keeps its grant when the script is run again.
        sql += &format!(
            "CREATE OR REPLACE VIEW {name} COPY GRANTS AS\n  {query};\n\
             GRANT SELECT ON VIEW {name} TO ROLE {role};\n"
        );
    }
    sql
}

pub fn paid_rows_sql(role: &str, table: &TableName) -> String {
    let name = object(&[&table.database, &table.schema, &table.table]);
    let comment = "Fivetran's counts of paid rows, for `unused`. This fails until the Platform Connector has synced.";
    sql_comment(comment)
        + &format!(
            "GRANT SELECT ON TABLE {name} TO ROLE {};\n",
            object(&[role])
        )
}

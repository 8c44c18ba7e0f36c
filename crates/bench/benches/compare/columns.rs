//! The worker's peak resident memory over one first sync, when far more columns are on offer than fit the budget.
//!
//! One answer of Fivetran's bounds it: 100 tables, or about 30 MB. The stand-in announces that length. Where Fivetran does
//! not, the buffer grows by doubling and the peak is higher.

use bench::{Stage, database, mebibytes};
use serde_json::{Value, json};
use simulator::{Fault, Reply};

use crate::ledger::Pipeline;
use crate::table::Row;
use crate::table::Unit::Mebibytes;

const TABLES: usize = 2500;
const COLUMNS: usize = 1900;
/// The default budget has room for 10,000 column edges.
const TABLES_THAT_FIT: usize = 5;

pub fn memory(_repeats: usize) -> Vec<Row> {
    let stage = Stage::new([database("shop", TABLES)]);
    // The stand-in would need gigabytes to hold every column, so every table gets the same text.
    let column = |number| {
        let name = format!("column_{number:04}");
        let entry = json!({"name_in_destination": name, "enabled": true, "hashed": false, "is_primary_key": false, "enabled_patch_settings": {"allowed": true}});
        (name, entry)
    };
    let columns = json!({"columns": (0..COLUMNS).map(column).collect::<Value>()}).to_string();
    stage.fivetran.set_fault(move |call| {
        let names = call
            .is("POST", "/fetch-source-columns")
            .then(|| call.json()["tables"].take())?;
        let tables: Vec<String> = names
            .as_array()?
            .iter()
            .map(|name| format!("{name}:{columns}"))
            .collect();
        let body = format!(r#"{{"data":{{"tables":{{{}}}}}}}"#, tables.join(","));
        Some(Fault::Reply(Reply::bytes(200, "application/json", body)))
    });

    let pipeline = Pipeline::start(&stage, &[("COLUMN_LINEAGE", "true")]);
    pipeline.sync("shop");
    stage.assert_true_graph();
    assert_eq!(
        stage.snowflake.state().column_lines().len(),
        TABLES_THAT_FIT * COLUMNS
    );
    let peak = mebibytes(pipeline.worker.peak_rss_bytes());
    vec![Row::under(
        "Peak memory, 2,500 tables of 1,900 columns, of which five fit",
        Mebibytes,
        peak,
        96.0,
    )]
}

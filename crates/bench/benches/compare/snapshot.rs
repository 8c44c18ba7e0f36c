//! `snapshot`, and `check` from what it wrote.
//!
//! Fivetran's quota for columns would make a real snapshot of 20,000 tables take hours. So one connection's is taken,
//! and copied under other names. The copies read the same database, so that `check` must look at every one.

use std::fs;
use std::path::Path;
use std::process::Command;

use bench::Stage;
use serde_json::Value;
use simulator::fivetran::{Connection, DATABASE, Table};
use simulator::sample;
use simulator::snowflake::{Query, WAREHOUSE};

use crate::table::Target::Within;
use crate::table::Unit::{Calls, Mebibytes, Milliseconds};
use crate::table::{Row, medians};

const NAME: &str = "shard_original";
const TABLES: usize = 200;
const COLUMNS: usize = 12;
const MIGRATION: &str = "ALTER TABLE orders_000 DROP column_00, DROP column_01, DROP column_11;";
/// Rust has no safe call for the peak memory of a process that has ended.
const MEASURE: &str = "
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, file=sys.stderr)";

pub fn rows(repeats: usize) -> Vec<Row> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).expect("room");
    let (snapshot, statements) = take_snapshot(&folder.path().join("original.json"));
    write("up.sql", MIGRATION);
    for copies in [10, 100] {
        write(
            &format!("{copies}.json"),
            &copied(&snapshot, copies).to_string(),
        );
    }
    let [small, time, memory] = medians(repeats, || {
        let ([small, _], [time, memory]) = (check(folder.path(), 10), check(folder.path(), 100));
        [small, time, memory]
    });
    vec![
        Row::under(
            "`check` from a snapshot of 20,000 tables",
            Milliseconds,
            time,
            0.3,
        ),
        Row::under("Its peak memory", Mebibytes, memory, 150.0),
        Row::beside(
            "Its time",
            Milliseconds,
            time,
            ("2,000 tables", small),
            Within(11.0),
        ),
        Row::beside(
            "Statements to take a snapshot",
            Calls,
            statements as f64,
            ("tables", TABLES as f64),
            Within(1.5),
        ),
    ]
}

/// Each table's first column feeds a view, its second is only read, and Fivetran has loaded it lately.
fn take_snapshot(path: &Path) -> (Value, usize) {
    let columns = || (0..COLUMNS).map(|number| format!("column_{number:02}"));
    let names = Vec::from_iter((0..TABLES).map(|number| format!("orders_{number:03}")));
    let connection = names.iter().fold(
        Connection::postgres(NAME, NAME, "db.example.com", "production"),
        |connection, name| {
            connection.table("public", Table::new(name).key("id").columns(columns()))
        },
    );
    let stage = Stage::new([connection.clone()]);
    {
        let mut snowflake = stage.snowflake.state();
        sample::load(&mut snowflake, DATABASE, &connection);
        for name in &names {
            let (table, view) = (
                format!("{DATABASE}.{NAME}_public.{name}"),
                format!("marts.{NAME}.{name}"),
            );
            snowflake.create_view(&view, &["total"]);
            snowflake.add_native_edge(&table, &view, &[("column_00", "total")]);
            snowflake.record(Query::load(&table));
            snowflake.record(Query::select(&table, &["column_01"]).client("Metabase"));
            let report = Query::select(&view, &["total"]).reaching(&table, &["column_00"]);
            snowflake.record(report.by("TABLEAU", "REPORTER").client("Tableau"));
        }
    }
    stage.run(&format!(
        "snapshot --snowflake-warehouse {WAREHOUSE} --output {}",
        path.display()
    ));
    let statements = stage.snowflake.state().sql.executed.len();
    let text = fs::read_to_string(path).expect("a snapshot");
    (
        serde_json::from_str(&text).expect("a snapshot in JSON"),
        statements,
    )
}

fn copied(snapshot: &Value, copies: usize) -> Value {
    let mut all = snapshot.clone();
    for key in ["connections", "tables", "objects", "activity"] {
        let text = snapshot[key].to_string();
        for copy in 1..copies {
            let name = format!("shard_{copy:08}");
            let text = text
                .replace(NAME, &name)
                .replace(&NAME.to_uppercase(), &name.to_uppercase());
            match (&mut all[key], serde_json::from_str(&text).expect("JSON")) {
                (Value::Array(all), Value::Array(more)) => all.extend(more),
                (Value::Object(all), Value::Object(more)) => all.extend(more),
                _ => panic!("the snapshot has no {key}"),
            }
        }
    }
    all
}

/// Returns the seconds and the peak mebibytes of a check whose verdicts are right.
fn check(folder: &Path, copies: usize) -> [f64; 2] {
    let output = Command::new(bench::python())
        .args(["-c", MEASURE])
        .arg(bench::command())
        .args([
            "check",
            NAME,
            "--migration",
            "up.sql",
            "--snapshot",
            &format!("{copies}.json"),
        ])
        .env_clear()
        .current_dir(folder)
        .output()
        .expect("Python starts");
    let [report, figures] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let counts = format!(" {} used, 0 unknown, {copies} safe", 2 * copies);
    assert!(report.contains(&counts), "{report}{figures}");
    let figures = figures
        .split_whitespace()
        .map(|it| it.parse().expect("only figures on stderr"));
    Vec::from_iter(figures).try_into().expect("two figures")
}

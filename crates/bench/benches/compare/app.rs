//! `app plan` on a generated app: 500 routes that each join two tables, and a page for each five of them.
//!
//! The time is the whole command's, from start to exit. It reads a catalog file, and so makes no request.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::table::Unit::Milliseconds;
use crate::table::{Row, medians, seconds};

const ROUTES: usize = 500;
const ROUTES_PER_PAGE: usize = 5;

pub fn plan(repeats: usize) -> Vec<Row> {
    let app = tempfile::tempdir().expect("a temporary folder");
    let expected = generate(app.path());
    let mut command = Command::new(bench::command());
    command
        .args(["app", "plan"])
        .arg(app.path())
        .arg("--catalog")
        .arg(app.path().join("catalog.json"));
    command.args([
        "--database",
        "SHOP",
        "--schema",
        "SALES",
        "--format",
        "json",
    ]);
    command
        .env_clear()
        .env("SNOWFLAKE_ACCOUNT", simulator::snowflake::ACCOUNT);

    let [time] = medians(repeats, || {
        let mut output = None;
        let time = seconds(|| output = command.output().ok());
        let output = output.expect("the command starts");
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let plan: Value = serde_json::from_slice(&output.stdout).expect("a plan in JSON");
        bench::assert_same("the plan", &edges_in(&plan), &expected);
        [time]
    });
    vec![Row::under(
        "`app plan`, 500 routes",
        Milliseconds,
        time,
        1.0,
    )]
}

/// The two names of every object that has a source and a target, however deep it lies.
fn edges_in(json: &Value) -> Vec<String> {
    match (
        json["source"]["name"].as_str(),
        json["target"]["name"].as_str(),
        json,
    ) {
        (Some(source), Some(target), _) => vec![format!("{source} -> {target}")],
        (.., Value::Array(items)) => items.iter().flat_map(edges_in).collect(),
        (.., Value::Object(fields)) => fields.values().flat_map(edges_in).collect(),
        _ => Vec::new(),
    }
}

/// Gives the edges that the app has.
fn generate(root: &Path) -> Vec<String> {
    let write = |path: &str, text: &str| {
        let path = root.join(path);
        fs::create_dir_all(path.parent().expect("a folder"))
            .and_then(|()| fs::write(path, text))
            .expect("room");
    };
    write("package.json", r#"{"name": "reports"}"#);
    write(
        "tsconfig.json",
        r#"{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}"#,
    );
    write("src/lib/totals.ts", TOTALS);
    write(
        "src/lib/load.ts",
        "export const load = async (path: string) => (await fetch(`/api${path}`)).json();\n",
    );

    let mut catalog = json!({"SHOP.SALES.CUSTOMERS": ["ID", "NAME", "REGION"]});
    let mut edges = Vec::new();
    for page in 0..ROUTES / ROUTES_PER_PAGE {
        let mut loads = String::new();
        for route in (0..ROUTES_PER_PAGE).map(|place| page * ROUTES_PER_PAGE + place) {
            let (table, name) = (
                format!("SHOP.SALES.ORDERS_{route}"),
                format!("GET /api/totals-{route}"),
            );
            catalog[&table] = json!(["ID", "CUSTOMER_ID", "STATUS", "AMOUNT", "ORDERED_AT"]);
            write(
                &format!("src/app/api/totals-{route}/route.ts"),
                &ROUTE.replace("NUMBER", &route.to_string()),
            );
            loads += &format!("load(\"/totals-{route}\"), ");
            edges.push(format!("{table} -> {name}"));
            edges.push(format!("SHOP.SALES.CUSTOMERS -> {name}"));
            edges.push(format!("{name} -> reports/board-{page}"));
        }
        write(
            &format!("src/app/board-{page}/page.tsx"),
            &PAGE.replace("LOADS", &loads),
        );
    }
    write("catalog.json", &catalog.to_string());
    edges
}

const TOTALS: &str = r#"export const totals = (table: string) => `
  WITH spent AS (
    SELECT customer_id, SUM(amount) AS total, MAX(ordered_at) AS latest FROM ${table} WHERE status = ? GROUP BY 1
  )
  SELECT c.*, s.total, s.latest, RANK() OVER (PARTITION BY c.region ORDER BY s.total DESC) AS place
  FROM customers c JOIN spent s ON s.customer_id = c.id`;
"#;

const ROUTE: &str = r#"import { querySnowflake } from "@/lib/snowflake";
import { totals } from "@/lib/totals";

export async function GET(request: Request) {
  const status = new URL(request.url).searchParams.get("status");
  return Response.json(await querySnowflake(totals("orders_NUMBER"), { binds: [status] }));
}
"#;

const PAGE: &str = r#"import { load } from "@/lib/load";

export default async function Board() {
  const lists = await Promise.all([LOADS]);
  return <main>{lists.map((rows) => <p>{rows.length}</p>)}</main>;
}
"#;

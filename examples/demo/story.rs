//! The steps, each with what must come of it.

use simulator::fivetran::{Connection, payload};
use simulator::lambda::event::HttpRequest;
use simulator::sample;

use crate::Result;
use crate::command::show;
use crate::company::{Company, SIGNING_KEY};
use crate::function::Function;
use crate::process::ROOT;

const GRAPH: [&str; 6] = [
    "mysql://depot.acme.example:3306 inventory.products -> RAW.DEPOT_INVENTORY.PRODUCTS (4 columns)",
    "mysql://depot.acme.example:3306 inventory.shipments -> RAW.DEPOT_INVENTORY.SHIPMENTS (4 columns)",
    "postgres://sampledb.acme.example:5432 sampledb.public.orders -> RAW.STORE_PUBLIC.ORDERS (5 columns)",
    "postgres://sampledb.acme.example:5432 sampledb.public.users -> RAW.STORE_PUBLIC.USERS (4 columns)",
    "salesforce://crm.velvet_orchard salesforce.Account -> RAW.CRM.ACCOUNT (3 columns)",
    "salesforce://crm.velvet_orchard salesforce.Opportunity -> RAW.CRM.OPPORTUNITY (4 columns)",
];
/// The sample app has this many edges.
const APP_EDGES: usize = 27;

pub fn tell() -> Result {
    println!("Acme loads PostgreSQL, MySQL and Salesforce into Snowflake with Fivetran.");
    println!(
        "Fivetran, Snowflake and AWS are simulated on this machine; the function and the command are real."
    );
    let company = Company::start();
    deliver_webhooks(&company)?;
    show_the_graph(&company)?;
    verify_and_plan(&company)?;
    add_the_app(&company)?;
    ask_for_the_impact(&company)?;
    check_a_migration(&company)?;
    draw_the_map(&company)
}

fn deliver_webhooks(company: &Company) -> Result {
    println!("\n1. Three syncs end. `cargo lambda invoke` hands their webhooks to the function.\n");
    let function = Function::start(&company.settings)?;
    let webhook = |connection: Connection| {
        HttpRequest::webhook(&payload::sync_end(&connection), SIGNING_KEY)
            .http_api()
            .to_string()
    };
    for (title, data, expected) in [
        (
            "PostgreSQL (events/http-api.json)",
            ["--data-file", "events/http-api.json"],
            "200, 2 edges sent",
        ),
        (
            "MySQL",
            ["--data-ascii", &webhook(sample::mysql())],
            "200, 2 edges sent",
        ),
        (
            "Salesforce",
            ["--data-ascii", &webhook(sample::salesforce())],
            "200, 2 edges sent",
        ),
        (
            "A stranger (events/wrong-signature.json)",
            ["--data-file", "events/wrong-signature.json"],
            "401, refused",
        ),
    ] {
        let answer = function.invoke(data)?;
        let told = match answer.body["outcome"].as_str().unwrap_or_default() {
            "done" => format!("{}, {} edges sent", answer.status, answer.body["sent"]),
            outcome => format!("{}, {outcome}", answer.status),
        };
        println!("   {title:<42}{told}");
        if told != expected {
            return Err(format!(
                "expected {expected:?}, but the answer was {}{}",
                answer.body,
                function.logs()
            ));
        }
    }
    Ok(())
}

fn show_the_graph(company: &Company) -> Result {
    println!("\n2. This graph has arrived in Snowflake.\n");
    let mut graph: Vec<String> = (company.snowflake.state().edges())
        .map(|edge| {
            format!(
                "{} -> {} ({} columns)",
                edge.source,
                edge.target,
                edge.columns.len()
            )
        })
        .collect();
    graph.sort();
    graph.iter().for_each(|edge| println!("   {edge}"));
    if graph == GRAPH {
        Ok(())
    } else {
        Err(format!("the graph should be:\n{}", GRAPH.join("\n")))
    }
}

fn verify_and_plan(company: &Company) -> Result {
    println!("\n3. Does Snowflake really have an edge for every selected table?\n");
    let present = [
        "(velvet_orchard) 2 0 0",
        "(gentle_compass) 2 0 0",
        "(amber_thistle) 2 0 0",
    ];
    show(&company.settings, "verify", 0, &present)?;

    println!(
        "\n4. Somebody deselects Salesforce's Opportunity in Fivetran. What will the next sync do?\n"
    );
    company
        .fivetran
        .state()
        .connection_mut(sample::SALESFORCE_ID)
        .table_mut("salesforce", "Opportunity")
        .enabled = false;
    show(
        &company.settings,
        "plan crm",
        0,
        &[
            "salesforce.Opportunity",
            "0 to add, 0 to send again, 1 to remove, 0 held, 1 unchanged",
        ],
    )
}

fn add_the_app(company: &Company) -> Result {
    println!(
        "\n5. A Next.js app reads these tables. Its source code gives its routes and pages.\n"
    );
    let line = "app sync examples/jaffle-app --database JAFFLE --schema MASTER_DATA";
    show(
        &company.settings,
        line,
        0,
        &[
            &format!("done {APP_EDGES} 0 0"),
            "src/app/api/tables/[table]/route.ts:8",
        ],
    )?;
    match company.snowflake.state().edge_count() {
        count if count == GRAPH.len() + APP_EDGES => Ok(()),
        count => Err(format!(
            "Snowflake holds {count} edges, and not {}",
            GRAPH.len() + APP_EDGES
        )),
    }
}

fn ask_for_the_impact(company: &Company) -> Result {
    println!("\n6. What breaks if PostgreSQL's orders.amount is dropped?\n");
    let line = format!(
        "impact sampledb.public.orders.amount --namespace {}",
        sample::POSTGRES_NAMESPACE
    );
    let dependents = [
        "RAW.STORE_PUBLIC.ORDERS.AMOUNT",
        "ANALYTICS.MARTS.CUSTOMER_REVENUE.REVENUE",
        "GET /api/customers/top",
        "GET /api/revenue",
        "jaffle-app/ [PAGE]",
        // Two other routes read the table but not the column, so they are left out.
        " 6 dependents.",
    ];
    show(&company.settings, &line, 0, &dependents)
}

fn check_a_migration(company: &Company) -> Result {
    println!("\n7. The data team takes a snapshot of the graph, with who reads what.\n");
    let snapshot = format!("{}/lineage.json", output_folder()?);
    show(
        &company.settings,
        &format!("snapshot --output {snapshot}"),
        0,
        &[],
    )?;

    println!(
        "\n8. A pull request brings this migration. Its repository has the snapshot, and no key.\n"
    );
    for line in include_str!("migration.sql").lines() {
        println!("   {line}");
    }
    println!(
        "\n   No lineage leads on from created_at. Only Snowflake's history shows that somebody reads it.\n"
    );
    let findings = [
        "exposes public.users.email is renamed",
        "jaffle-app/customers/[id] [PAGE]",
        "used public.users.created_at is dropped in examples/demo/migration.sql:2: 1 reader ",
        "FINANCE (Metabase)",
        "safe public.orders.id is retyped",
    ];
    let line = format!("check store --snapshot {snapshot} --migration examples/demo/migration.sql");
    show(&[], &line, 1, &findings)
}

fn draw_the_map(company: &Company) -> Result {
    println!("\n9. The whole graph fits one page, which opens in a browser with no server.\n");
    let page = format!("{}/map.html", output_folder()?);
    show(
        &company.settings,
        &format!("map --output {page}"),
        0,
        &[&page],
    )
}

/// The command runs in the repository's root.
fn output_folder() -> Result<&'static str> {
    const FOLDER: &str = "target/demo";
    std::fs::create_dir_all(format!("{ROOT}/{FOLDER}"))
        .map_err(|error| format!("cannot create {FOLDER}: {error}"))?;
    Ok(FOLDER)
}

//! The graph's loaders, seen through `impact --fail-if-used` and `snapshot`.

mod doctor;
mod snapshot;
mod uses;

use simulator::sample::{CUSTOMER_REVENUE, ORDERS, USERS};
use simulator::snowflake::{Query, WAREHOUSE};

use crate::scenario::Scenario;

const SALES: &str = "ANALYTICS.MARTS.SALES";
const PRODUCTS: &str = "RAW.DEPOT_INVENTORY.PRODUCTS";

/// The sample company, and a mart that copies `orders.amount`, filters on `status`, and is read by a dashboard.
/// Only Fivetran touches the products.
fn company() -> Scenario {
    let scenario = Scenario::sample().with("SNOWFLAKE_WAREHOUSE", WAREHOUSE);
    let mut state = scenario.snowflake.state();
    state.create_table(SALES, &["total", "made_at"]);
    state.add_native_edge(ORDERS, SALES, &[("amount", "total")]);
    let build = Query::insert(SALES, ORDERS, &[("amount", "total")]).reading(ORDERS, &["status"]);
    state.record(build.by("DBT", "TRANSFORMER").daily(5));
    let dashboard = Query::select(SALES, &["total"]).client("Tableau");
    state.record(dashboard.by("KIM@ACME.EXAMPLE", "REPORTER").daily(5));
    state.record(Query::select(CUSTOMER_REVENUE, &["name"]).reaching(USERS, &["name"]));
    for table in [ORDERS, USERS, PRODUCTS] {
        state.record(Query::load(table).daily(5));
    }
    drop(state);
    scenario
}

fn statements(scenario: &Scenario) -> usize {
    scenario.snowflake.state().sql.executed.len()
}

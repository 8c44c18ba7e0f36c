use simulator::fivetran::{BatchColumns, Column, Connection, Table};
use simulator::sample::POSTGRES_ID;
use simulator::{Fault, Reply};

use crate::scenario::Scenario;

const HEADER: &str =
    "connection,source_namespace,source_table,source_column,target_table,target_column,handling\n";

fn with_tables(tables: impl IntoIterator<Item = Table>) -> Scenario {
    let scenario = Scenario::sample().without(&["SNOWFLAKE_TOKEN"]);
    let shop = Connection::postgres("shop_id", "shop", "db", "d");
    scenario.fivetran.state().add(
        tables
            .into_iter()
            .fold(shop, |shop, table| shop.table("s", table)),
    );
    scenario
}

fn numbered_tables(count: usize) -> Scenario {
    with_tables((0..count).map(|n| Table::new(&format!("t{n:03}")).key("id")))
}

fn column_calls(scenario: &Scenario) -> usize {
    scenario
        .fivetran
        .calls()
        .iter()
        .filter(|call| call.path.ends_with("columns"))
        .count()
}

#[test]
fn every_column_is_listed_whatever_the_budgets_and_the_filters() {
    let people = Table::new("people")
        .key("ctid")
        .column(Column::new("eMail").lands_as("e_mail").hashed())
        .column(Column::new("pay").disabled());
    let scenario = with_tables([people, Table::new("off").key("id").disabled()])
        .with("COLUMN_EDGE_BUDGET", "1")
        .with(
            "LINEAGE_RULES",
            "[connections.shop]\nnamespace = 'pg://hr'\ncolumns = false\nexclude.tables = ['*']",
        );
    let rows = "\
shop,pg://hr,d.s.people,ctid,RAW.SHOP_S.PEOPLE,CTID_FIVETRAN_ID,copied
shop,pg://hr,d.s.people,eMail,RAW.SHOP_S.PEOPLE,E_MAIL,hashed
shop,pg://hr,d.s.people,pay,RAW.SHOP_S.PEOPLE,,blocked
";
    assert_eq!(
        scenario.run("inventory shop --format csv").exits(0).stdout,
        format!("{HEADER}{rows}")
    );

    let found = scenario
        .run("inventory --column EMAIL --column stage_* --format json")
        .exits(0)
        .json();
    let names: Vec<_> = found["columns"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| &row["source_column"])
        .collect();
    assert_eq!(names, ["StageName", "eMail", "email"]);
    scenario
        .run("inventory --column pay")
        .exits(0)
        .prints("SOURCE COLUMN")
        .prints("blocked");
    assert_eq!(scenario.snowflake.call_count(), 0);
}

#[test]
fn no_cell_is_a_formula() {
    for (name, cell) in [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("\t-2", "\\t-2"),
        ("+a,\"b\"", "\"'+a,\"\"b\"\"\""),
        ("a\n=b", "\"a\n=b\""),
    ] {
        let scenario = with_tables([Table::new("t").column(Column::new(name).lands_as("c"))]);
        scenario
            .run("inventory shop --format csv")
            .exits(0)
            .prints(&format!("d.s.t,{cell},RAW.SHOP_S.T,C,copied\n"));
    }
}

#[test]
fn tables_are_read_by_the_batch_and_else_one_by_one() {
    let scenario = numbered_tables(150);
    let batched = scenario.run("inventory shop").exits(0).stdout;
    assert_eq!((batched.lines().count(), column_calls(&scenario)), (151, 2));
    scenario.fivetran.state().batch_columns = BatchColumns::Absent;
    assert_eq!(scenario.run("inventory shop").exits(0).stdout, batched);
}

#[test]
fn what_could_not_be_read_is_named() {
    let scenario = numbered_tables(30);
    {
        let mut fivetran = scenario.fivetran.state();
        fivetran.connection_mut("shop_id").setup_state = "broken".into();
        fivetran
            .connection_mut(POSTGRES_ID)
            .table_mut("public", "users")
            .supports_columns = false;
        fivetran.add(Connection::postgres("new_id", "new", "db", "d"));
    }
    let ran = scenario
        .run("inventory new shop store --format json")
        .exits(1);
    let ran = ran
        .complains("no schema config")
        .complains("s.t029")
        .complains("not listed: public.users");
    let lengths = ["columns", "unread"].map(|key| ran.json()[key].as_array().unwrap().len());
    assert_eq!(lengths, [5, 32]);
    // The broken connection gets one batch and eight tables, and `store` one batch.
    assert_eq!(column_calls(&scenario), 10);
}

#[test]
fn a_spent_source_quota_ends_the_asking() {
    let scenario = numbered_tables(3);
    for number in 0..30 {
        let name = format!("more_{number}");
        let more = Connection::postgres(&name, &name, "db", &name).tables("s", ["t"]);
        scenario.fivetran.state().add(more);
    }
    let spent = Reply::json(429, &serde_json::json!({"code": "TooManyRequests"}))
        .header("retry-after", 3600);
    scenario.fivetran.set_fault(move |call| {
        call.path
            .ends_with("columns")
            .then(|| Fault::Reply(spent.clone()))
    });
    let ran = scenario
        .run("inventory --format csv")
        .exits(1)
        .complains("store (amber_thistle)");
    assert_eq!(ran.stdout, HEADER);
    // Eight connections are asked side by side.
    assert!(column_calls(&scenario) <= 8);
}

use serde_json::json;
use simulator::fivetran::{Connection, Table};
use simulator::sample::CUSTOMER_REVENUE;
use simulator::snowflake::Query;

use super::{add_connection, assert_findings, company, migrate, record};

fn carts() -> Table {
    Table::new("carts").key("id").columns(["total"])
}

#[test]
fn every_connection_of_the_database_is_checked_even_where_the_rules_exclude_it() {
    let company = company().with("LINEAGE_RULES", "exclude = { connections = ['fast'] }");
    for (name, database) in [("fast", "sampledb"), ("other", "otherdb")] {
        let connection = Connection::postgres(name, name, "replica.example", database);
        add_connection(&company, connection.table("public", carts()));
        record(
            &company,
            Query::select(&format!("raw.{name}_public.carts"), &["total"]),
        );
    }
    assert_findings(
        &company,
        "store",
        &[("DROP TABLE carts", "used public.carts")],
    );
    assert_findings(
        &company,
        "store --only",
        &[("DROP TABLE carts", "safe carts")],
    );
    let ran = migrate(&company, "store", "DROP TABLE carts").prints("up.sql:1, for fast");
    ran.prints("Checked the connections store, fast.");
    migrate(&company, "store", "DROP TABLE otherdb.public.carts")
        .exits(1)
        .prints("for other");

    company.run("snapshot store --output store.json");
    let ran = migrate(&company, "store --snapshot store.json", "DROP TABLE carts");
    assert_ne!(ran.code, Some(0), "{ran:?}");
}

#[test]
fn a_connection_that_may_read_the_database_is_not_passed_over() {
    let company = company();
    let hidden = Connection::new("hidden", "postgres_rds", "hidden").config(json!({}));
    add_connection(&company, hidden.table("public", carts()));
    record(
        &company,
        Query::select("raw.hidden_public.carts", &["total"]),
    );
    migrate(&company, "store", "DROP TABLE carts").exits(1);
    company.fivetran.state().connection_mut("hidden").schemas = None;
    migrate(&company, "store", "DROP TABLE carts")
        .exits(3)
        .prints("give --only");
}

#[test]
fn mysql_connections_share_a_database_by_its_tables() {
    let company = company();
    for (name, database) in [("twin", "inventory"), ("stranger", "billing")] {
        let config = json!({"host": "replica.example", "database": "mysql"});
        let connection = Connection::new(name, "maria", name).config(config);
        add_connection(&company, connection.table(database, carts()));
        record(
            &company,
            Query::select(&format!("raw.{name}_{database}.carts"), &["total"]),
        );
    }
    let cases = [
        (
            "ALTER TABLE `CARTS` CHANGE TOTAL sum text",
            "used inventory.carts.TOTAL",
        ),
        ("USE billing; DROP TABLE carts", "used billing.carts"),
        ("USE test; DROP TABLE carts", "safe test.carts"),
    ];
    assert_findings(&company, "depot", &cases);
}

#[test]
fn a_table_with_no_schema_is_checked_in_every_schema_that_has_one() {
    let company = company();
    let bills = || Table::new("Bills").columns(["Total"]);
    let erp = Connection::new("erp_id", "sql_server_rds", "erp")
        .config(json!({"host": "erp.example", "port": 1433, "database": "Erp"}));
    add_connection(&company, erp.table("dbo", bills()).table("tenant", bills()));
    company
        .snowflake
        .state()
        .add_native_edge("raw.erp_tenant.bills", CUSTOMER_REVENUE, &[]);
    let (drop, both) = (
        "DROP TABLE [BILLS]\r\nGO\r\n",
        "safe dbo.Bills, used tenant.Bills",
    );
    assert_findings(
        &company,
        "erp",
        &[(drop, both), ("DROP TABLE DBO.bills", "safe dbo.Bills")],
    );
    assert_findings(&company, "erp --schema dbo", &[(drop, "safe dbo.Bills")]);
    assert_findings(
        &company,
        "erp --schema TENANT",
        &[(drop, "used tenant.Bills")],
    );
    assert_findings(&company, "erp --schema tennant", &[(drop, both)]);
}

#[test]
fn nothing_is_safe_while_the_rules_on_record_cannot_be_read() {
    let company = company().with("LEDGER_TABLE", "not-reachable-from-ci");
    let harmless = "check crm salesforce.Account";
    company.run(harmless).exits(3).complains("LINEAGE_RULES");
    let company = company.with("LINEAGE_RULES", "exclude.tables = []");
    company.run(harmless).exits(0);
}

#[test]
fn names_serve_any_kind_of_source() {
    let company = company();
    record(
        &company,
        Query::select("raw.crm.opportunity", &["stage_name"]),
    );
    let ran = company.run("check crm salesforce.Opportunity.StageName");
    ran.exits(1).prints("RAW.CRM.OPPORTUNITY.STAGE_NAME");
    company
        .run(r#"check crm salesforce.opportunity."Amount" salesforce.Account"#)
        .exits(0);
    migrate(&company, "crm", "SELECT 1")
        .exits(2)
        .complains("salesforce");
}

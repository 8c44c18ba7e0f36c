use simulator::sample::{CUSTOMER_REVENUE, USERS};

use super::{company, lines, sample};
use crate::scenario::Scenario;

fn rows(scenario: &Scenario, arguments: &str, source_column: &str) -> Vec<String> {
    let ran = scenario.run(&format!("inventory --downstream --format json {arguments}"));
    let keys = [
        "source_column",
        "handling",
        "target_table",
        "target_column",
        "via",
        "shares",
    ];
    let rows = lines(&ran.exits(0).json()["columns"], &keys);
    let own = rows
        .iter()
        .filter_map(|row| row.strip_prefix(source_column));
    own.map(|row| row.trim().to_owned()).collect()
}

#[test]
fn a_column_is_followed_with_its_handling_whether_few_or_all_are_asked_about() {
    let scenario = company();
    let traced = [
        "hashed RAW.IDENTITY_PUBLIC.USERS EMAIL fivetran []",
        "hashed ANALYTICS.STAGING.IDENTITY_USERS EMAIL column []",
        "hashed ANALYTICS.CORE.CUSTOMERS EMAIL_HASH column []",
        "hashed ANALYTICS.MARKETING.AUDIENCE null filter [\"AD_PARTNER\"]",
    ];
    assert_eq!(rows(&scenario, "identity --column email", "email"), traced);
    // Without a query for each column, more may be in doubt, but nothing is lost.
    let mut surveyed = rows(&scenario, "identity", "email");
    surveyed.retain(|row| !row.contains(" null table "));
    assert_eq!(surveyed, traced);
    assert_eq!(
        rows(&scenario, "billing --column card*", "card_number"),
        ["blocked RAW.BILLING_PUBLIC.PAYMENTS null fivetran []"]
    );
}

#[test]
fn a_column_is_followed_into_an_app_and_a_share() {
    let scenario = company();
    scenario
        .fivetran
        .state()
        .connection_mut("crm_id")
        .setup_state = "connected".into();
    let ran = scenario.run("inventory crm --column email --downstream --format csv");
    (ran.exits(0).prints("handling,target_kind,via,shares\n"))
        .prints(
            "Contact,email,ANALYTICS.MARKETING.AUDIENCE,ADDRESS,copied,TABLE,column,AD_PARTNER\n",
        )
        .prints("Contact,email,app://portal /api/customers,contact_email,copied,API,column,\n");
}

#[test]
fn a_step_without_column_lineage_may_carry_the_column() {
    let scenario = sample();
    scenario
        .snowflake
        .state()
        .create_table("A.B.EXPORT", &["X"]);
    (scenario.snowflake.state()).add_native_edge(USERS, "A.B.EXPORT", &[]);
    assert_eq!(
        rows(&scenario, "store --column email", "email")[1..],
        ["hashed A.B.EXPORT null table []"]
    );
}

#[test]
fn a_gap_is_named_beside_the_rows_that_were_found() {
    let scenario = sample();
    scenario.snowflake.state().usage.has_reader_views = false;
    let ran = scenario.run("inventory store --column amount --downstream");
    (ran.exits(1).prints(CUSTOMER_REVENUE)).complains("setup snowflake --reader");
}

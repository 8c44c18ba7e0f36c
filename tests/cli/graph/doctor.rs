use serde_json::Value;

use super::company;
use crate::scenario::Scenario;

fn finding(company: &Scenario, check: &str) -> Value {
    let report = company.run("doctor --format json").json();
    let mut findings = report["checks"].as_array().unwrap().iter();
    findings
        .find(|it| it["check"] == check)
        .cloned()
        .unwrap_or_default()
}

#[test]
fn a_readers_role_has_its_views_checked_and_need_not_publish() {
    let company = company();
    assert_eq!(finding(&company, "reader-views"), Value::Null);
    {
        let mut state = company.snowflake.state();
        let role = state.role_mut();
        (role.resolve_all, role.ingest_lineage, role.delete_lineage) = (true, false, false);
    }
    assert_ne!(finding(&company, "privileges")["status"], "failed");
    assert_eq!(finding(&company, "reader-views")["status"], "ok");

    company.snowflake.state().usage.queries.clear();
    assert!(
        finding(&company, "reader-views")
            .to_string()
            .contains("Enterprise Edition")
    );
    company.snowflake.state().usage.has_reader_views = false;
    let failed = finding(&company, "reader-views");
    assert_eq!(failed["status"], "failed");
    assert!(
        failed["remedy"]
            .as_str()
            .unwrap()
            .contains("setup snowflake --reader")
    );
}

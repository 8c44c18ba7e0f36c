use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use simulator::sample::{CUSTOMER_REVENUE, ORDERS};
use simulator::snowflake::Query;

use super::{COUPONS, company, migrate, record};

const SQL: &str = "ALTER TABLE orders DROP note,\n  DROP status,\n  DROP amount;\nALTER TABLE orders RENAME card TO pan;";

#[test]
fn the_text_gives_the_worst_first_with_its_effect_and_its_readers() {
    let company = company();
    let day = |ran: &crate::scenario::Ran| {
        let last_at = ran.json()["findings"][1]["readers"][0]["last_at"].clone();
        serde_json::from_value::<Timestamp>(last_at).unwrap()
    };
    let last_at = day(&migrate(&company, "store --format json", SQL));
    assert_eq!(
        (Timestamp::now().duration_since(last_at) + SignedDuration::from_mins(30)).as_hours(),
        24
    );
    let expected = format!(
        "\
exposes  public.orders.card is renamed to pan in up.sql:4: its new name is not protected
         Fivetran would load the blocked column card in clear, as pan. Have the data team stop store from loading new tables and columns first.
used     public.orders.status is dropped in up.sql:2: 1 reader
         RAW.STORE_PUBLIC.ORDERS.STATUS would stay, and turn NULL in new and updated rows.
         REPORTER (Tableau) read RAW.STORE_PUBLIC.ORDERS 3 times, last on {}
used     public.orders.amount is dropped in up.sql:3: 1 dependent
         RAW.STORE_PUBLIC.ORDERS.AMOUNT would stay, and turn NULL in new and updated rows.
         feeds ANALYTICS.MARTS.CUSTOMER_REVENUE.REVENUE
safe     public.orders.note is dropped in up.sql:1: nothing uses RAW.STORE_PUBLIC.ORDERS.NOTE

The change would load protected data in clear. 1 exposes, 2 used, 0 unknown, 1 safe; understood 2 of 2 statements.
Reads cover 90 days",
        last_at.strftime("%F")
    );
    migrate(&company, "store", SQL).exits(1).prints(&expected);
    assert!(company.graph().is_empty());
}

#[test]
fn the_json_keeps_its_released_keys() {
    let report = migrate(&company(), "store --format json", SQL).json();
    let expected = json!({
        "name": "public.orders.amount", "change": "dropped", "file": "up.sql", "line": 3, "target_table": ORDERS,
        "verdict": "used", "reason": "1 dependent", "notes": [],
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&report["findings"][2][key], value, "{key}");
    }
    let dependent = &report["findings"][2]["dependents"][0];
    let path = json!([
        format!("{ORDERS}.AMOUNT"),
        format!("{CUSTOMER_REVENUE}.REVENUE")
    ]);
    assert_eq!(
        json!(["name", "path", "by_table", "writes"].map(|key| &dependent[key])),
        json!([path[1], path, false, false])
    );
    let keys = [
        "connection",
        "name",
        "verdict",
        "statements",
        "unclear_statements",
    ];
    assert_eq!(
        json!(keys.map(|key| &report[key])),
        json!(["amber_thistle", "store", "exposes", 2, 0])
    );
}

#[test]
fn no_format_names_a_user_unless_it_is_asked_to() {
    let company = company();
    for format in ["text", "json", "markdown", "github"] {
        let ran = migrate(&company, &format!("store --format {format}"), SQL).prints("REPORTER");
        assert!(!ran.stdout.contains("PERSON"), "{ran:?}");
        migrate(
            &company,
            &format!("store --format {format} --with-users"),
            SQL,
        )
        .prints("PERSON");
    }
}

#[test]
fn in_markdown_outside_text_stays_code() {
    let company = company();
    record(
        &company,
        Query::select(COUPONS, &["code"]).client("x\n```\n@all"),
    );
    let sql = "-- lineage-accept: <b>fine</b>\nDROP TABLE coupons;\nALTER TABLE orders DROP \"```@all\", DROP note";
    let ran = migrate(&company, "store --format markdown", sql)
        .exits(3)
        .prints("### Cannot tell whether the change is safe\n")
        .prints("**unknown**: ```` public.orders.```@all is dropped ```` in `up.sql:3`\n")
        .prints("````text\n1 reader\nAccepted, though used: <b>fine</b>\n")
        .prints("<summary>Safe changes</summary>\n\n```text\npublic.orders.note is dropped");
    assert!(!ran.stdout.contains("\n@all"), "{ran:?}");
}

#[test]
fn a_long_report_fits_a_comment_and_counts_the_rest() {
    let drops =
        (0..200).map(|number| format!("ALTER TABLE orders DROP {}{number};", "c".repeat(50)));
    let company = company();
    let path = vec!["d".repeat(200); 8].join("/") + "/1.sql";
    company.file(&path, String::from_iter(drops));
    let ran = company
        .run(&format!("check store --format markdown --migration {path}"))
        .exits(3);
    assert!(ran.stdout.len() < 65_536);
    let shown = ran.stdout.matches("is dropped").count();
    ran.prints(&format!("and {} more findings", 200 - shown));
}

#[test]
fn an_annotation_is_on_its_line_and_outside_text_cannot_leave_it() {
    let company = company();
    record(
        &company,
        Query::select(COUPONS, &["code"]).client("100%\r\n::stop-commands::x"),
    );
    company.file(
        "a,b:c.sql",
        "SELECT 1;\nDROP TABLE coupons;\n-- lineage-accept: agreed\nDROP TABLE users;",
    );
    company.file("summary.md", "Earlier.\n");
    let ran = company
        .run("check store --format github --summary summary.md --migration ./a,b:c.sql")
        .exits(1);
    let heads = ran
        .stdout
        .lines()
        .map(|line| line.split("::").nth(1).unwrap());
    assert_eq!(
        Vec::from_iter(heads),
        [
            "error file=a%2Cb%3Ac.sql,line=2,title=Lineage%3A used",
            "warning file=a%2Cb%3Ac.sql,line=4,title=Lineage%3A accepted",
            "notice title=Lineage"
        ]
    );
    assert!(!ran.prints("100%25").stdout.contains('\r'));
    let summary = std::fs::read_to_string(company.folder.path().join("summary.md")).unwrap();
    assert!(
        summary.starts_with("Earlier.\n### Something depends on the change\n"),
        "{summary}"
    );
}

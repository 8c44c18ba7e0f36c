use super::*;

#[test]
fn an_exclusion_beats_an_inclusion() {
    let rules = Rules::parse(
        r#"include = { groups = ["prod_*"], connections = ["shop*", "id_7"] }
           exclude = { connections = [" SHOP_OLD "] }"#,
    )
    .unwrap();
    assert!(rules.admits_connection("id_1", Some("shop"), Some("prod_eu")));
    assert!(rules.admits_connection("id_7", Some("crm"), Some("prod_eu")));
    assert!(rules.admits_connection("id_1", None, None));
    assert!(!rules.admits_connection("id_1", Some("crm"), Some("prod_eu")));
    assert!(!rules.admits_connection("id_1", Some("shop"), Some("dev")));
    assert!(!rules.admits_connection("id_7", Some("shop_old"), None));
}

#[test]
fn a_table_must_pass_the_general_filters_and_its_connections_own() {
    let rules = Rules::parse(
        "\u{feff}[exclude]\r\ntables = ['tmp_*', 'hr.salaries']\r\n[connections.shop]\r\ninclude.schemas = ['public']",
    )
    .unwrap();
    let shop = rules.of_connection("id_1", "shop");
    let other = rules.of_connection("id_2", "crm");
    assert!(rules.admits_schema(&shop, "public"));
    assert!(!rules.admits_schema(&shop, "hr"));
    assert!(rules.admits_schema(&other, "hr"));
    assert!(rules.admits_table(&other, "hr", "people"));
    assert!(!rules.admits_table(&other, "hr", "Salaries"));
    assert!(!rules.admits_table(&shop, "public", "tmp_1"));
}

#[test]
fn a_groups_database_is_folded_as_sql_would() {
    let rules = Rules::parse(
        "groups.a.database = 'lake'\ngroups.b = { database = '\"Lake\"', casing = 'keep' }",
    )
    .unwrap();
    assert_eq!(rules.database_of_group("a"), Some("LAKE"));
    assert_eq!(rules.database_of_group("b"), Some("Lake"));
    assert_eq!(rules.database_of_group("c"), None);
    assert_eq!(rules.casing_of_group("a"), None);
    assert_eq!(rules.casing_of_group("b"), Some(Casing::Kept));
}

#[test]
fn mistakes_are_refused_with_their_place() {
    for (text, expected) in [
        (
            "[exclude]\ntables = 'a'",
            "line 2, column 10: wrong value, expected a list",
        ),
        ("[groups.a]\ncasing =\u{a0}'keep'", "a no-break space"),
        ("[connections.a]\ncolumns = True", "line 2, column 11: "),
        (
            "[connections.a]\ncolumns = 'yes'",
            "line 2, column 11: give true, false or a list",
        ),
        (
            "[connections.a]\nnamespace = ' '",
            "line 2, column 13: an empty value",
        ),
        (
            "[account]\naliases = ['acmeprod']",
            "give ORG-NAME, a locator, or the destination's host",
        ),
        (
            "[groups.a]\ncasing = 'lower'",
            "line 2, column 10: wrong value, expected `upper` or `keep`",
        ),
        (
            "[groups.a]\ndatabase = 'lake.raw'",
            "line 2, column 12: give one name",
        ),
    ] {
        let error = Rules::parse(text).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn no_error_repeats_what_may_be_a_secret() {
    for secret in [
        "hunter2",
        "aBcDeFgHiJkLmNoP",
        "73190428561",
        "x`, expected y7",
    ] {
        for template in [
            "TOKEN=SECRET",
            "TOKEN=\"SECRET\"",
            "export TOKEN='SECRET'",
            "SECRET",
            "SECRET==",
            "'SECRET' = 1",
            "['SECRET']",
            "'SECRET' = 1\n'SECRET' = 2",
            "'SECRET' = 1\n'SECRET'.a = 2",
            "{\"token\": \"SECRET\"}",
            "include = SECRET",
            "include = 'SECRET'",
            "include.tables = 'SECRET'",
            "include.tables = [SECRET, 1]",
            "account.aliases = ['SECRET!']",
            "groups.a.casing = 'SECRET'",
            "groups.a.casing.'SECRET' = 1",
            "groups.a.database = 'a.SECRET'",
            "connections.'SECRET'.columns = 'SECRET'",
        ] {
            let text = template.replace("SECRET", secret);
            let error = Rules::parse(&text).unwrap_err();
            let ending = &secret[secret.len() - 2..];
            assert!(error.starts_with("line "), "{text}: {error}");
            assert!(!error.contains(ending), "{text}: {error}");
        }
    }
}

#[test]
fn rules_over_the_size_limit_are_refused() {
    let comment = "#".repeat(Rules::MAX_BYTES);
    assert!(Rules::parse(&comment).is_ok());
    assert!(
        Rules::parse(&(comment + "#"))
            .unwrap_err()
            .contains("1 MiB")
    );
}

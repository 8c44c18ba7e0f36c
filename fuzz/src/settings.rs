//! What people type.

use fivetran_lineage_core::identifier::{fold, quote, split};
use fivetran_lineage_core::{Account, Rules, TableName};

/// Credentials go only to Snowflake's own domains, and each form that we write reads back as the same account.
pub fn account(pasted: &str) {
    let parsed = Account::parse(pasted);
    assert_eq!(
        parsed,
        Account::parse(&format!(" {}\n", pasted.to_ascii_uppercase()))
    );
    let Ok(account) = parsed else { return };
    let host = account.host();
    let (label, domain) = host.split_once('.').unwrap();
    assert!(
        label
            .bytes()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-'),
        "{host}"
    );
    let domain = domain.strip_prefix("privatelink.").unwrap_or(domain);
    assert!(
        matches!(domain, "snowflakecomputing.com" | "snowflakecomputing.cn"),
        "{host}"
    );
    for written in [
        account.to_string(),
        account.namespace(),
        format!("https://{host}/"),
    ] {
        assert_eq!(Account::parse(&written).as_ref(), Ok(&account), "{written}");
    }
    assert_eq!(Account::parse(&host).unwrap().host(), host);
}

/// Any name survives quoting as one part, and what was typed means the same once we have written it.
pub fn identifier(text: &str) {
    if !text.is_empty() {
        assert_eq!(fold(&quote(text)), text);
        let name = TableName {
            database: text.into(),
            schema: text.into(),
            table: text.into(),
        };
        assert_eq!(name.to_string().parse(), Ok(name));
    }
    if let Ok(parts) = split(text) {
        assert!(parts.iter().all(|part| !part.is_empty()));
        let written: Vec<_> = parts.iter().map(|part| quote(part)).collect();
        assert_eq!(split(&written.join(".")), Ok(parts));
    }
}

/// The first line is a name, and the rest is rules.
pub fn rules(input: &str) {
    let Some((name, text)) = input.split_once('\n') else {
        return;
    };
    let admits = |rules: &Rules, name: &str| {
        let own = rules.of_connection("id", name);
        [
            rules.admits_connection("id", Some(name), Some(name)),
            rules.admits_schema(&own, name),
            rules.admits_table(&own, "public", name),
        ]
    };
    match Rules::parse(text) {
        Ok(rules) => {
            assert_eq!(
                admits(&rules, name),
                admits(&rules, &name.to_ascii_uppercase()),
                "case matters"
            );
            let is_admitted_unnamed = rules.admits_connection("id", None, None);
            assert!(
                is_admitted_unnamed || !admits(&rules, name)[0],
                "what is not known ruled it out"
            );
        }
        Err(error) => assert!(
            error.starts_with("line ") || text.len() > Rules::MAX_BYTES,
            "no place in: {error}"
        ),
    }

    // Whatever its name, if that was decoded, a thing can be excluded by it, even if it is included too.
    let name = name.trim();
    if !name.is_empty() && !name.contains(char::REPLACEMENT_CHARACTER) {
        let escaped: String = name
            .chars()
            .map(|c| format!("\\U{:08x}", u32::from(c)))
            .collect();
        let filter = format!(
            r#"{{ connections = ["{escaped}"], schemas = ["{escaped}"], tables = ["public.{escaped}"] }}"#
        );
        assert_eq!(
            admits(&Rules::parse(&format!("include = {filter}")).unwrap(), name),
            [true; 3]
        );
        let both = Rules::parse(&format!("include = {filter}\nexclude = {filter}")).unwrap();
        assert_eq!(admits(&both, name), [false; 3]);
    }
}

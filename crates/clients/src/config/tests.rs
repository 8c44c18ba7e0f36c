use super::*;

fn read(pairs: &[(&str, &str)]) -> std::result::Result<Settings, SettingError> {
    let mut variables = Variables::default();
    pairs
        .iter()
        .for_each(|(name, value)| variables.set(name, value));
    Settings::read(&variables)
}

#[test]
fn values_are_taken_as_people_type_them() {
    let settings = read(&[
        ("PRUNE", " False "),
        ("REFRESH_AFTER", "15M"),
        ("CONNECTOR_ID", "b, a,"),
        ("CONCURRENCY", ""),
    ])
    .unwrap();
    assert!(!settings.policy.prune);
    assert_eq!(settings.policy.refresh_after, Duration::from_secs(900));
    assert_eq!(
        (settings.connection_ids, settings.concurrency),
        (vec!["a".to_owned(), "b".to_owned()], 16)
    );
    assert_eq!(
        read(&[("REFRESH_AFTER", "0")])
            .unwrap()
            .policy
            .refresh_after,
        Duration::ZERO
    );
}

#[test]
fn a_bad_value_is_refused_with_its_name_and_what_is_accepted() {
    for (name, value, accepted) in [
        ("SNOWFLAKE_DATABASE", "raw.public", "one name"),
        ("REFRESH_AFTER", "24", "24h"),
        ("CONNECTOR_ID", ",", "separated by commas"),
        ("SNOWFLAKE_DATABASE", "dev", "[groups.ID]"),
        ("QUEUE_URL", "https://sqs.example.com/1/standard", ".fifo"),
        ("SNOWFLAKE_URL", "http://example.com", "https"),
        ("FIVETRAN_API_URL", "http://127.0.0.1.example.com", "https"),
    ] {
        let message = read(&[(name, value)]).unwrap_err().to_string();
        assert!(
            [name, value, accepted]
                .iter()
                .all(|part| message.contains(part)),
            "{message}"
        );
    }
}

#[test]
fn secrets_reach_neither_an_error_nor_a_debug_print() {
    let error = read(&[("SNOWFLAKE_URL", "https://me:hunter2@example.com")])
        .unwrap_err()
        .to_string();
    let printed = format!(
        "{:?}",
        read(&[
            ("SNOWFLAKE_TOKEN", "hunter2"),
            ("FIVETRAN_WEBHOOK_SECRET", "hunter2")
        ])
        .unwrap()
    );
    assert!(
        error.contains("SNOWFLAKE_URL")
            && !error.contains("hunter2")
            && !printed.contains("hunter2")
    );
}

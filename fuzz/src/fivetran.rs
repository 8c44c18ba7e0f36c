//! What Fivetran's API answers, under `data`.

use std::collections::BTreeMap;

use fivetran_lineage_core::fivetran::{
    Connection, Destination, Entry, ManyTables, OneTable, SchemaConfig,
};
use fivetran_lineage_core::source::{Overrides, Source};
use fivetran_lineage_core::{Account, Dataset, Mapping, Placement, Rules, SourceKey};
use serde_json::{Value, json};

/// A source always has a name, which holds no password and does not depend on the order of its servers.
pub fn connection(input: &[u8]) {
    assert_kept_out(&String::from_utf8_lossy(input).replace('?', "%3F"));
    if let Ok(destination) = serde_json::from_slice::<Destination>(input) {
        let mapping = Mapping {
            account: &Account::parse("north-data").unwrap(),
            own_locator: Some("XY12345".into()),
            rules: &Rules::default(),
            source_namespace: None,
            source_database: None,
            target_database: None,
            column_lineage: false,
        };
        let is_ours = matches!(mapping.place(Some(&destination)), Placement::Here(_));
        assert!(destination.service == "snowflake" || !is_ours);
    }
    let (Ok(parsed), Ok(mut json)) = (
        serde_json::from_slice::<Connection>(input),
        serde_json::from_slice::<Value>(input),
    ) else {
        return;
    };
    assert!(
        parsed
            .sole_table()
            .is_none_or(|(schema, table)| format!("{schema}.{table}") == parsed.name)
    );
    let named = dataset(&parsed);
    assert!(
        !named.name.is_empty() && !named.namespace.ends_with("://"),
        "{named}"
    );

    for list in ["/config/hosts", "/config/servers"] {
        if let Some(Value::Array(servers)) = json.pointer_mut(list) {
            servers.reverse();
        }
    }
    if json.is_object() {
        let reordered = dataset(&serde_json::from_str(&json.to_string()).unwrap());
        assert_eq!(reordered, named);
    }
}

/// People paste whole connection strings. A password with a `?` is ambiguous in one unless it is escaped.
fn assert_kept_out(password: &str) {
    for host in [
        format!("postgres://me:{password}@db.example/app"),
        format!("postgres://db.example/app?password={password}"),
    ] {
        let pasted = json!({"service": "postgres", "config": {"host": host, "database": "app"}});
        let named = dataset(&serde_json::from_str(&pasted.to_string()).unwrap());
        // A password that looks like options hides the server.
        let is_hidden = password.contains(';') && named.namespace == "postgres://.";
        assert!(
            is_hidden || named.namespace == "postgres://db.example:5432",
            "{host}"
        );
    }
}

fn dataset(connection: &Connection) -> Dataset {
    let source = Source::new(connection, Overrides::default());
    source.dataset(&SourceKey {
        schema: "public".into(),
        table: "orders".into(),
    })
}

/// No entry vanishes, none is taken for synced that is not, and a table's digest ignores the JSON's layout.
pub fn schemas(input: &[u8]) {
    let Ok(config) = serde_json::from_slice::<SchemaConfig>(input) else {
        return;
    };
    let parsed = config.parse();
    let Ok(json @ Value::Object(_)) = serde_json::from_slice(input) else {
        return;
    };
    assert!(parsed.keys().eq(keys(&json["schemas"])));

    let pretty = format!("{json:#}");
    // Writing a very long number again can change its value, and so more than the layout.
    let is_same_json = serde_json::from_str::<Value>(&pretty).unwrap() == json;
    let again = serde_json::from_str::<SchemaConfig>(&pretty)
        .unwrap()
        .parse();
    for (name, schema) in &parsed {
        let Entry::Enabled(schema) = schema else {
            continue;
        };
        let Entry::Enabled(same_schema) = &again[name] else {
            panic!("the layout changed {name:?}")
        };
        let json = &json["schemas"][name];
        assert_synced(json, &schema.name_in_destination);
        assert!(schema.tables.keys().eq(keys(&json["tables"])));
        for (name, table) in &schema.tables {
            let Entry::Enabled(table) = table else {
                continue;
            };
            assert_synced(&json["tables"][name], &table.name_in_destination);
            assert!(
                matches!(&same_schema.tables[name], Entry::Enabled(same) if !is_same_json || same.digest == table.digest)
            );
        }
    }
}

/// Only synced columns are copied, no part of a key goes unnoticed, and the three forms of answer agree.
pub fn columns(input: &[u8]) {
    let _ = serde_json::from_slice(input).map(|batch: ManyTables| batch.parse().count());
    let Some(list) = serde_json::from_slice(input).ok().and_then(OneTable::parse) else {
        return;
    };
    let Ok(json @ Value::Object(_)) = serde_json::from_slice(input) else {
        return;
    };
    let entries = &json["columns"];
    for column in &list.copied {
        assert_synced(
            &entries[&column.name_at_source],
            &column.name_in_destination,
        );
        assert!(
            !column
                .name_in_destination
                .to_ascii_lowercase()
                .starts_with("_fivetran_")
        );
        assert_eq!(
            column.is_hashed,
            entries[&column.name_at_source]["hashed"] == true
        );
    }
    for name in keys(entries).filter(|name| entries[name]["is_primary_key"] == true) {
        let mut listed = list.copied.iter().chain(&list.system_keys);
        assert!(
            list.unsynced_keys.contains(name)
                || list.unreadable.contains(name)
                || listed.any(|column| column.name_at_source == *name && column.is_primary_key)
        );
    }
    if list.unreadable.is_empty() && keys(entries).all(|name| entries[name]["enabled"].is_boolean())
    {
        let batch =
            json!({"tables": {"nested": {"columns": entries}, "flat": entries}}).to_string();
        let batch: ManyTables = serde_json::from_str(&batch).unwrap();
        let batch: BTreeMap<_, _> = batch.parse().collect();
        assert_eq!(
            (&batch["nested"].copied, &batch["flat"].copied),
            (&list.copied, &list.copied)
        );
    }
}

fn keys(json: &Value) -> impl Iterator<Item = &String> {
    json.as_object()
        .into_iter()
        .flat_map(|object| object.keys())
}

fn assert_synced(entry: &Value, name: &str) {
    assert!(
        entry["enabled"] == true && entry["enabled_patch_settings"]["reason_code"] != "DELETED"
    );
    assert!(entry["name_in_destination"] == name && !name.trim().is_empty());
}

use std::time::Duration;

use serde_json::{Value, json};

use super::{MAX_BYTES, Snapshot, write};
use crate::{Graph, LoadError, Node, Options, Part, Scope};

/// Users have stored such files. Never change this one: a new format gets another.
const FORMAT_1: &str = include_str!("format-1.json");
const ORDERS: &str = "RAW.SHOP.ORDERS";

fn open(bytes: impl AsRef<[u8]>, options: Options) -> Result<(Snapshot, Graph), LoadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Snapshot::open(file.path(), options)
}

fn whole(bytes: impl AsRef<[u8]>, options: Options) -> Result<Graph, LoadError> {
    let (mut snapshot, mut graph) = open(bytes, options)?;
    snapshot.tables(&mut graph, &|connection| connection.id == "shop_id");
    snapshot.source_columns(&mut graph, &|_, _| true)?;
    snapshot.all_objects(&mut graph)?;
    Ok(graph)
}

fn changed(key: &str, value: Value) -> String {
    let mut file: Value = serde_json::from_str(FORMAT_1).unwrap();
    file[key] = value;
    file.to_string()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    whole(bytes, Options::default()).unwrap_err().to_string()
}

#[test]
fn format_1_opens_whole_in_any_layout_and_encoding() {
    let options = Options {
        with_users: true,
        ..Options::default()
    };
    let utf16 = format!("\u{feff}{FORMAT_1}");
    let utf16 = Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [
        FORMAT_1.into(),
        changed("later", json!([1])).into_bytes(),
        utf16,
    ] {
        let mut written = Vec::new();
        write(
            &whole(bytes, options).unwrap(),
            |it| it.id == "shop_id",
            &mut written,
        )
        .unwrap();
        assert_eq!(String::from_utf8(written).unwrap(), FORMAT_1);
    }
}

#[test]
fn one_table_is_answered_without_reading_the_others() {
    let (mut snapshot, mut graph) = open(FORMAT_1, Options::default()).unwrap();
    snapshot
        .downstream(&mut graph, &[Node::whole(ORDERS)])
        .unwrap();
    assert!(!graph.objects.contains_key("RAW.SHOP.USERS"));
    let uses = |column| graph.uses(&Node::column(ORDERS, column));
    let status = uses("STATUS");
    let readers = Vec::from_iter(status.readers().iter().map(|reader| reader.name()));
    assert_eq!(readers, ["REPORTER (Tableau)", "TRANSFORMER"]);
    assert_eq!(status.shares, [(1, "PARTNER")]);
    assert!(!uses("EMAIL").is_used() && uses("EMAIL").gaps.is_empty());
    assert!(uses("TIP").is_absent);
}

#[test]
fn what_a_snapshot_lacks_is_a_gap() {
    let (mut snapshot, mut graph) = open(FORMAT_1, Options::default()).unwrap();
    snapshot.tables(&mut graph, &|_| true);
    snapshot.all_objects(&mut graph).unwrap();
    assert_eq!(
        graph
            .gaps_of(Scope::Connection("replica_id".into()))
            .count(),
        1
    );
    for table in ["RAW.SHOP.EMPTY", "RAW.REPLICA.ORDERS"] {
        assert_eq!(graph.uses(&Node::whole(table)).gaps.len(), 1, "{table}");
    }
    let without_history = whole(changed("history", Value::Null), Options::default()).unwrap();
    assert_eq!(
        without_history.uses(&Node::column(ORDERS, "EMAIL")).gaps[0].part,
        Part::Reads
    );
}

#[test]
fn a_snapshot_of_the_wrong_time_has_a_gap() {
    let gaps = |hours_ago: i64, days| {
        let taken_at = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours_ago);
        let options = Options {
            days,
            max_age: Some(Duration::from_secs(36 * 3600)),
            ..Options::default()
        };
        let graph = whole(changed("taken_at", json!(taken_at)), options).unwrap();
        graph.gaps_of(Scope::Account).count()
    };
    assert_eq!([gaps(35, None), gaps(37, None), gaps(-48, None)], [0, 1, 1]);
    assert_eq!([gaps(1, Some(90)), gaps(1, Some(91))], [0, 1]);
}

#[test]
fn fewer_days_leave_older_reads_out() {
    let is_used = |days| {
        let graph = whole(
            FORMAT_1,
            Options {
                days,
                ..Options::default()
            },
        )
        .unwrap();
        graph.uses(&Node::column(ORDERS, "NOTE")).is_used()
    };
    assert_eq!([is_used(None), is_used(Some(30))], [true, false]);
}

#[test]
fn a_file_that_is_not_a_whole_snapshot_of_this_format_is_refused() {
    for length in (0..FORMAT_1.trim_end().len()).step_by(37) {
        assert!(
            refusal(&FORMAT_1[..length]).contains("cut short"),
            "{length}"
        );
    }
    for newer in [
        changed("format", json!(2)),
        r#"{"format": 2, "tables": 7}"#.into(),
    ] {
        assert!(refusal(newer).contains("upgrade"));
    }
    for other in ["{}", "[]", r#"{"format": 1}"#, "<html>"] {
        assert!(refusal(other).contains("no snapshot"), "{other}");
    }
    let damaged = FORMAT_1.replace(r#""is_missing":true"#, r#""is_missing":7"#);
    assert!(refusal(damaged).contains("the entry on line 24"));

    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(MAX_BYTES + 1).unwrap();
    let error = Snapshot::open(huge.path(), Options::default())
        .err()
        .unwrap();
    assert!(error.to_string().contains("more than 512 MiB"));
}

//! The crate from outside: text goes in, and a short description of the changes comes out.

mod feeds;
mod files;
mod net_effect;
mod properties;
mod schema_files;
mod statements;
mod unclear;

use fivetran_lineage_schema::{
    Change, ChangeKind, Dialect, Key, Reading, SourceFile, compare_schemas, read_migrations,
};

fn file(text: &str) -> SourceFile<'_> {
    SourceFile {
        name: "up.sql",
        text,
    }
}

fn read(dialect: Dialect, sql: &str) -> Reading {
    read_migrations(dialect, None, &[file(sql)]).unwrap()
}

fn compare(dialect: Dialect, before: &str, after: &str) -> String {
    describe(
        &compare_schemas(dialect, file(before), file(after))
            .unwrap()
            .changes,
    )
}

/// Leaves out what the files make themselves, which matters only if it is already loaded.
/// An optional column ends with `?`.
fn describe(changes: &[Change]) -> String {
    let describe = |change: &Change| {
        let subject = change.subject.clone().unwrap_or_default();
        let name = format!("{subject}{}", if subject.is_optional { "?" } else { "" });
        let text = match &change.kind {
            ChangeKind::Renamed { to } => format!("renamed {name} to {to}"),
            ChangeKind::Copied { to } => format!("copied {name} to {to}"),
            ChangeKind::Retyped { to } => format!("retyped {name} to {to}"),
            ChangeKind::KeyChanged {
                to: Key::Columns(key),
            } => format!("key {name} ({})", key.join(" ")),
            ChangeKind::KeyChanged { to: Key::Unknown } => format!("key {name} unknown"),
            ChangeKind::FeedCut { feed, spared } => {
                let spared: String = spared.iter().map(|table| format!(" but {table}")).collect();
                format!(
                    "{} {feed}{spared}",
                    if name.is_empty() { "all" } else { &name }
                )
            }
            ChangeKind::Redefined(_) => format!("redefined {name}"),
            ChangeKind::Unclear(_) => format!("unclear {name}"),
            kind => format!("{} {name}", format!("{kind:?}").to_lowercase()),
        };
        let accepted = change
            .accepted
            .as_ref()
            .map(|reason| format!(" [{reason}]"))
            .unwrap_or_default();
        (!subject.is_new).then(|| format!("{}{accepted}", text.trim_end()))
    };
    let mut described: Vec<String> = changes.iter().filter_map(describe).collect();
    described.dedup();
    described.join(", ")
}

/// Reports every case that fails, and not only the first.
#[track_caller]
fn assert_changes(dialect: Dialect, cases: &[(&str, &str)]) {
    let failure = |(sql, expected): &(&str, &str)| {
        let found = ["\n", "\r\n", "\r"]
            .map(|end| describe(&read(dialect, &sql.replace('\n', end)).changes));
        let wrong = found.into_iter().find(|found| found != expected)?;
        Some(format!(
            "{sql}\n     found: {wrong}\n  expected: {expected}"
        ))
    };
    let failures: Vec<String> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

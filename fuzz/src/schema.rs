//! Migrations and schema files, each in every dialect.

use fivetran_lineage_schema::{
    Change, ChangeKind, Dialect, SourceFile, compare_schemas, migration_order, read_migrations,
};

const DIALECTS: [Dialect; 3] = [Dialect::Postgres, Dialect::MySql, Dialect::SqlServer];
const CANARY: &str = "canary";

fn file(text: &str) -> SourceFile<'_> {
    SourceFile {
        name: "input.sql",
        text,
    }
}

/// The drop of the canary is reported, or else the whole check is unclear.
fn stops_at_canary(changes: &[Change]) -> bool {
    changes
        .iter()
        .any(|change| match (&change.kind, &change.subject) {
            (ChangeKind::Dropped, Some(subject)) => {
                subject.table.as_deref() == Some(CANARY) && change.accepted.is_none()
            }
            (kind, subject) => matches!(kind, ChangeKind::Unclear(_)) && subject.is_none(),
        })
}

/// No text hides or accepts a drop in the file before it, or in the file after it.
pub fn migration(text: &str) {
    migration_order(text.lines().map(String::from).collect());
    if text.to_lowercase().contains(CANARY) {
        return;
    }
    let drop = format!("DROP TABLE {CANARY};");
    for dialect in DIALECTS {
        for files in [[file(&drop), file(text)], [file(text), file(&drop)]] {
            let Ok(reading) = read_migrations(dialect, None, &files) else {
                assert!(text.contains(char::REPLACEMENT_CHARACTER) || text.contains('\\'));
                continue;
            };
            assert!(reading.unclear_statements <= reading.statements);
            let drops: Vec<Change> = reading
                .changes
                .into_iter()
                .filter(|change| change.kind == ChangeKind::Dropped)
                .collect();
            assert!(stops_at_canary(&drops));
        }
    }
}

/// A file neither loses nor gains anything against itself, and never passes for one that has another table.
pub fn schema_file(text: &str) {
    let other = format!("CREATE TABLE {CANARY} (id int);");
    for dialect in DIALECTS {
        let Ok(same) = compare_schemas(dialect, file(text), file(text)) else {
            continue;
        };
        for change in same.changes {
            let is_difference = matches!(
                change.kind,
                ChangeKind::Dropped
                    | ChangeKind::Added
                    | ChangeKind::Copied { .. }
                    | ChangeKind::FeedCut { .. }
            );
            assert!(!is_difference, "{change:?}");
        }
        if !(text.to_lowercase().contains(CANARY) || text.contains('\\')) {
            assert!(stops_at_canary(
                &compare_schemas(dialect, file(&other), file(text))
                    .unwrap()
                    .changes
            ));
        }
    }
}

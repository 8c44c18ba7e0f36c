//! What a migration's name and language say about it.

use std::collections::BTreeSet;

use crate::SourceFile;

const DOWN_WORDS: [&str; 4] = ["down", "revert", "rollback", "undo"];
/// Leaving out a real migration would pass it unread, so any other extension is kept.
const OTHER_EXTENSIONS: [&str; 8] = ["conf", "ini", "lock", "mako", "md", "pyc", "sum", "toml"];
const OTHER_FILES: [&str; 7] = [
    "__init__.py",
    "license",
    "readme",
    "readme.txt",
    "readme.rst",
    "snapshot.json",
    "sqitch.plan",
];
const OTHER_LANGUAGES: [&str; 16] = [
    "cjs", "cs", "exs", "go", "java", "js", "json", "kt", "mjs", "php", "prisma", "rs", "ts",
    "xml", "yaml", "yml",
];

const RUBY: &str = "it is Ruby, and not SQL; give the old and the new db/schema.rb or db/structure.sql to --before \
    and --after";
const PYTHON: &str = "it is Python, and not SQL; give what Django's `sqlmigrate` or `alembic upgrade --sql` prints to \
    --migration, or two dumps of the schema to --before and --after";
const OTHER_LANGUAGE: &str = "it is not SQL; give the SQL that your tool prints to --migration, or two schema files \
    or dumps to --before and --after";

/// Takes the paths of a folder's files, and returns its migrations in the order in which their tools run them.
pub fn migration_order(paths: Vec<String>) -> Vec<String> {
    let all: BTreeSet<String> = paths.iter().map(|path| normalized(path)).collect();
    // `scale_down.sql` may be a change of its own, so the suffix counts only beside its other half.
    let has_up_half = |path: &str| {
        path.strip_suffix("down.sql")
            .is_some_and(|stem| all.contains(&format!("{stem}up.sql")))
    };
    let mut paths: Vec<String> = paths
        .into_iter()
        .filter(|path| {
            !(is_down_file(path)
                || has_up_half(&normalized(path))
                || is_other_file(&normalized(path)))
        })
        .collect();
    paths.sort_by_cached_key(|path| (position(path), path.clone()));
    paths
}

/// Knows `1.down.sql`, `1/down.sql`, `revert/1.sql`, Flyway's `U1__name.sql` and Postgrator's `1.undo.name.sql`.
pub fn is_down_file(path: &str) -> bool {
    let lower = normalized(path);
    let (folder, name) = folder_and_name(&lower);
    let parts: Vec<&str> = name.split('.').collect();
    let is_marked = match parts.as_slice() {
        [_, "undo", _, ..] => true,
        [.., last, _] => DOWN_WORDS.contains(last),
        _ => false,
    };
    let file_name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    is_marked || DOWN_WORDS.contains(&folder) || flyway_version(file_name, 'U').is_some()
}

/// Returns what to give in place of a migration that is written in another language.
pub fn other_language(file: SourceFile) -> Option<&'static str> {
    let extension = file
        .name
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_lowercase())
        .unwrap_or_default();
    let has_line = |start: &str, part: &str| {
        file.text
            .lines()
            .any(|line| line.starts_with(start) && line.contains(part))
    };
    if extension == "rb" || has_line("class ", "< ActiveRecord::Migration") {
        Some(RUBY)
    } else if extension == "py"
        || has_line("from django.db ", "import")
        || has_line("from alembic ", "import")
    {
        Some(PYTHON)
    } else {
        OTHER_LANGUAGES
            .contains(&extension.as_str())
            .then_some(OTHER_LANGUAGE)
    }
}

fn normalized(path: &str) -> String {
    path.to_lowercase().replace('\\', "/")
}

fn folder_and_name(path: &str) -> (&str, &str) {
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or_default();
    (parts.next().unwrap_or_default(), name)
}

fn is_other_file(path: &str) -> bool {
    let (folder, name) = folder_and_name(path);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    name.starts_with('.')
        || OTHER_FILES.contains(&name)
        || OTHER_EXTENSIONS.contains(&extension)
        || (folder == "meta" && extension == "json")
}

fn flyway_version(name: &str, prefix: char) -> Option<&str> {
    let (version, _) = name.strip_prefix(prefix)?.split_once("__")?;
    let is_version = version.starts_with(|c: char| c.is_ascii_digit())
        && version
            .chars()
            .all(|c| c.is_ascii_digit() || c == '.' || c == '_');
    is_version.then_some(version)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    /// Digits compare by their count first. Dates and timestamps, which have eight or more, compare as text.
    Number(usize, String),
    Text(String),
}

/// Flyway orders by version whatever the folder, and runs its repeatable files last. Other tools go by the path,
/// and Diesel ignores the dashes in its dates.
fn position(path: &str) -> (bool, Vec<Piece>) {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let text = flyway_version(name, 'V').map_or_else(
        || path.replace('-', ""),
        |version| version.replace('_', "."),
    );
    let characters: Vec<char> = text.chars().collect();
    let pieces = characters
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
        .map(|run| {
            let text: String = run.iter().collect();
            if run[0].is_ascii_digit() {
                let digits = text.trim_start_matches('0');
                Piece::Number(digits.len().min(8), digits.to_owned())
            } else {
                Piece::Text(text)
            }
        });
    (name.starts_with("R__"), pieces.collect())
}

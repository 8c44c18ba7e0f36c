//! The path that names a file connector's table.

use std::collections::{BTreeMap, BTreeSet};

use super::SourceSettings;

const ROOT: &str = "/";
/// Extensions that may stand before a file's last one, as in `.csv.gz`.
const INNER_EXTENSIONS: [&str; 9] = [
    "avro", "csv", "json", "jsonl", "parquet", "tar", "tsv", "txt", "xml",
];

pub(super) fn of(settings: &SourceSettings, table: &str) -> String {
    let (path, is_part) = place(settings, table);
    if is_part { join(&path, table) } else { path }
}

/// Returns the one file that the table's pattern names, or else the folder that its matches are in. The flag says
/// that the table takes only some of that folder's files, so that another connection may take the rest.
fn place(settings: &SourceSettings, table: &str) -> (String, bool) {
    let prefix = settings.text("prefix").unwrap_or_default();
    let own = settings.file_pattern(table);
    if let Some(Literal::Whole(file)) = own.map(literal_start) {
        return (join(&prefix, &file), false);
    }
    let shared = settings.text("extraction_pattern");
    let pattern = own.or(shared.as_deref()).unwrap_or_default();
    let folders = folders(pattern);
    let outline = outline(pattern);
    let within = outline.strip_prefix(&folders).unwrap_or(&outline);
    (join(&prefix, &folders), has_literal_name(within))
}

/// Returns the tables that need their own names in their paths to be told apart.
pub(super) fn sharing<'t>(
    settings: &SourceSettings,
    tables: impl Iterator<Item = &'t str>,
) -> BTreeSet<String> {
    let mut by_path = BTreeMap::<String, BTreeSet<&str>>::new();
    let mut lengthened = BTreeSet::new();
    for table in tables {
        match place(settings, table) {
            (folder, true) => lengthened.insert(join(&folder, table)),
            (path, false) => by_path.entry(path).or_default().insert(table),
        };
    }
    // A lengthened path may be another table's folder. The root, then the shorter path, is dealt with first.
    let mut by_depth: Vec<_> = by_path.into_iter().collect();
    by_depth.sort_by_key(|(path, _)| (path != ROOT, path.len()));
    let mut sharing = BTreeSet::new();
    for (path, tables) in by_depth {
        if tables.len() > 1 || lengthened.contains(&path) {
            lengthened.extend(tables.iter().map(|table| join(&path, table)));
            sharing.extend(tables.into_iter().map(str::to_owned));
        }
    }
    sharing
}

pub(super) fn join(start: &str, end: &str) -> String {
    match (start.trim_matches('/'), end.trim_matches('/')) {
        ("", "") => ROOT.into(),
        (only, "") | ("", only) => only.into(),
        (start, end) => format!("{start}/{end}"),
    }
}

/// The text that every match of a regular expression starts with.
enum Literal {
    /// The expression matches this text alone.
    Whole(String),
    Start(String),
}

/// A bare dot counts as a dot, because that is what `orders.csv` means.
fn literal_start(pattern: &str) -> Literal {
    let mut rest = pattern.strip_prefix('^').unwrap_or(pattern).chars();
    let mut text = String::new();
    while let Some(c) = rest.next() {
        match c {
            '\\' => match rest.next().filter(|escaped| !escaped.is_alphanumeric()) {
                Some(escaped) => text.push(escaped),
                None => return Literal::Start(text),
            },
            '$' if rest.as_str().is_empty() => {}
            // These can make the character before them optional.
            '*' | '?' | '{' => {
                text.pop();
                return Literal::Start(text);
            }
            '+' | '(' | ')' | '[' | ']' | '}' | '|' | '^' | '$' => return Literal::Start(text),
            _ => text.push(c),
        }
    }
    Literal::Whole(text)
}

/// Returns the whole folders that every match starts with.
fn folders(pattern: &str) -> String {
    let (Literal::Whole(start) | Literal::Start(start)) = literal_start(pattern);
    match start.rsplit_once('/') {
        Some((folders, _)) if !has_alternatives(pattern) => folders.to_owned(),
        _ => String::new(),
    }
}

/// Whether there is a `|` outside all brackets, after which a match may start otherwise.
fn has_alternatives(pattern: &str) -> bool {
    let mut depth = 0_usize;
    let mut rest = pattern.chars();
    while let Some(c) = rest.next() {
        match c {
            '\\' => _ = rest.next(),
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            '|' if depth == 0 => return true,
            _ => {}
        }
    }
    false
}

/// Returns the pattern's literal text and its `|`, with `*` for all that varies: `(a|b)_\d+\.csv` gives `a|b_**.csv`.
fn outline(pattern: &str) -> String {
    let mut rest = pattern.chars().peekable();
    let mut outline = String::new();
    while let Some(c) = rest.next() {
        let ends: &[char] = match c {
            '[' => &[']'],
            '{' => &['}'],
            // Flags, or a group's name.
            '(' if rest.peek() == Some(&'?') => &[':', '>', ')'],
            _ => &[],
        };
        match c {
            _ if !ends.is_empty() => {
                rest.find(|c| ends.contains(c));
                outline.extend((c != '(').then_some('*'));
            }
            '\\' => outline.push(rest.next().filter(|c| !c.is_alphanumeric()).unwrap_or('*')),
            '.' if rest.next_if(|c| matches!(c, '*' | '+')).is_some() => outline.push('*'),
            '*' | '+' => outline.push('*'),
            '(' | ')' | '^' | '$' | '?' => {}
            _ => outline.push(c),
        }
    }
    outline
}

fn has_literal_name(outline: &str) -> bool {
    let name = match outline.rsplit_once('.') {
        Some((name, extension)) if !extension.trim_end_matches('*').contains(['/', '*']) => name,
        _ => outline,
    };
    name.split(['*', '/', '|', '.'])
        .any(|word| !word.is_empty() && !INNER_EXTENSIONS.contains(&word))
}

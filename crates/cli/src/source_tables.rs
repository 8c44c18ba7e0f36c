//! The names of a source's tables, as people type them.

/// Splits a name that somebody typed at its dots. A part in double quotes may hold dots.
pub fn split_name(typed: &str) -> Vec<String> {
    let mut is_quoted = false;
    let parts = typed.trim().split(|character| {
        is_quoted ^= character == '"';
        character == '.' && !is_quoted
    });
    parts
        .map(|part| part.trim_matches('"').to_owned())
        .collect()
}

//! Reads the names that people type, and guesses what a mistyped one was meant to be.

const MAX_EDITS: usize = 2;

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

/// Returns the number of edits between the two, if `typed` may be a slip for `known`. Case is ignored.
pub fn distance(typed: &str, known: &str) -> Option<usize> {
    let allowed = (typed.len() / 3).min(MAX_EDITS);
    if typed.len().abs_diff(known.len()) > allowed {
        return None;
    }
    let edits = strsim::osa_distance(&typed.to_lowercase(), &known.to_lowercase());
    (edits <= allowed).then_some(edits)
}

pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let near = known
        .into_iter()
        .filter_map(|name| Some((distance(typed, name)?, name)));
    near.min().map(|(_, name)| name)
}

//! Replaces what differs from run to run: times, generated ids, ports and the version.

use serde_json::Value;

/// The values of these keys are clock readings or generated.
const VARYING_KEYS: [&str; 2] = ["Timestamp", "seconds_left"];

/// Indented JSON.
pub fn pretty(value: &Value) -> String {
    format!("{:#}", redacted(value))
}

/// One line of JSON for each value.
pub fn lines(values: impl IntoIterator<Item = Value>) -> String {
    values
        .into_iter()
        .map(|value| format!("{}\n", redacted(&value)))
        .collect()
}

pub fn text(text: &str) -> String {
    let is_boundary = |character: char| character.is_whitespace() || "\"(),/;@".contains(character);
    let redact_word = |piece: &str| {
        let word = piece.trim_end_matches(is_boundary);
        placeholder(word).map_or_else(
            || piece.to_owned(),
            |placeholder| piece.replace(word, placeholder),
        )
    };
    text.split_inclusive(is_boundary).map(redact_word).collect()
}

fn redacted(value: &Value) -> Value {
    match value {
        Value::String(string) => text(string).into(),
        Value::Array(items) => items.iter().map(redacted).collect(),
        Value::Object(fields) => {
            let redact_field = |(key, value): (&String, &Value)| {
                let varies = VARYING_KEYS.contains(&key.as_str());
                (
                    key.clone(),
                    if varies {
                        "[varies]".into()
                    } else {
                        redacted(value)
                    },
                )
            };
            fields.iter().map(redact_field).collect()
        }
        other => other.clone(),
    }
}

fn placeholder(word: &str) -> Option<&'static str> {
    let is_hex = word
        .chars()
        .all(|character| character.is_ascii_hexdigit() || character == '-');
    let is_date = word.contains('-') && word.parse::<jiff::civil::Date>().is_ok();
    let is_hour =
        word.len() == 5 && word.contains(':') && word.parse::<jiff::civil::Time>().is_ok();
    if word.parse::<jiff::Timestamp>().is_ok() || is_date || is_hour {
        Some("[time]")
    } else if (is_hex && word.len() >= 32) || word.starts_with("hook_") {
        Some("[id]")
    } else if word.starts_with("127.0.0.1:") {
        Some("[address]")
    } else if word == env!("CARGO_PKG_VERSION") {
        Some("[version]")
    } else {
        None
    }
}

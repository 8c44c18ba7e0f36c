//! Env files as people save them.
//!
//! The dotenv libraries expand `$` inside values, which silently corrupts a secret, and quote the faulty line in
//! their errors, which prints one.

use std::path::Path;

use fivetran_lineage_clients::config::{NAMES, values};
use tracing::Level;

use crate::{CliError, Result, output};

const MAX_BYTES: usize = 1 << 20;

/// Returns the settings in the file. Other variables in it are not ours, and are passed over.
pub fn read(path: &Path) -> Result<Vec<(String, String)>> {
    let refusal =
        |cause: String| CliError::Misuse(format!("--env-file {}: {cause}", path.display()));
    let text = values::text_file_within(path, MAX_BYTES).map_err(refusal)?;
    let pairs = parse(&text).map_err(refusal)?;
    for (name, _) in pairs
        .iter()
        .filter(|(name, _)| NAMES.iter().all(|(known, _)| known != name))
    {
        if ["SNOWFLAKE_", "FIVETRAN_", "AWS_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
        {
            let remedy = if name.starts_with("AWS_") {
                "export it instead"
            } else {
                "check its spelling"
            };
            output::log_to_stderr(
                Level::WARN,
                &format!(
                    "{name} in {} is not a setting, and is ignored; {remedy}",
                    path.display()
                ),
            );
        }
    }
    Ok(pairs)
}

fn parse(text: &str) -> std::result::Result<Vec<(String, String)>, String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut pairs = Vec::new();
    let mut rest = text.as_str();
    loop {
        rest = rest.trim_start();
        let at = |cause: &str| {
            format!(
                "line {}: {cause}",
                text[..text.len() - rest.len()].matches('\n').count() + 1
            )
        };
        let (line, next_line) = rest.split_once('\n').unwrap_or((rest, ""));
        if line.is_empty() {
            return Ok(pairs);
        }
        if line.starts_with('#') {
            rest = next_line;
            continue;
        }
        let (left, right) = line
            .split_once('=')
            .ok_or_else(|| at("expected NAME=value; quote a value of several lines"))?;
        let name = match left.split_whitespace().collect::<Vec<_>>()[..] {
            [name] | ["export", name]
                if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') =>
            {
                name
            }
            _ => return Err(at("a name has only letters, digits and underscores")),
        };
        let from_value = &rest[line.len() - right.trim_start().len()..];
        let (value, after) = match right.trim_start().chars().next() {
            Some(quote @ ('"' | '\'')) => quoted(&from_value[1..], quote).map_err(at)?,
            Some('“' | '”' | '‘' | '’') => {
                return Err(at("the value is in typographic quotes; use straight ones"));
            }
            _ => (without_comment(right).trim().to_owned(), next_line),
        };
        pairs.push((name.to_ascii_uppercase(), value));
        rest = after;
    }
}

/// Returns the value up to its closing quote, and what follows that line. Only `\"` and `\\` are escapes, in double quotes.
fn quoted(text: &str, quote: char) -> std::result::Result<(String, &str), &'static str> {
    let mut value = String::new();
    let mut chars = text.chars();
    loop {
        match chars.next().ok_or("a quote is never closed")? {
            '\\' if quote == '"' && chars.as_str().starts_with(['"', '\\']) => {
                value.extend(chars.next())
            }
            c if c == quote => break,
            c => value.push(c),
        }
    }
    let (tail, after) = chars
        .as_str()
        .split_once('\n')
        .unwrap_or((chars.as_str(), ""));
    let is_clean = tail.trim().is_empty() || tail.trim_start().starts_with('#');
    if is_clean {
        Ok((value, after))
    } else {
        Err("there is text after the closing quote")
    }
}

/// As in a shell, `#` begins a comment only after a space.
fn without_comment(value: &str) -> &str {
    let comment = value
        .match_indices('#')
        .find(|(at, _)| value[..*at].ends_with(char::is_whitespace));
    comment.map_or(value, |(at, _)| &value[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_writing_a_line_gives_the_same_value() {
        for text in [
            "A=p$w#d",
            "export  A = p$w#d  \r\n",
            "# note\r\r\n\ta=\"p$w#d\" # note",
            "A='p$w#d'\n\n",
            "A=p$w#d\t# note",
        ] {
            assert_eq!(
                parse(text),
                Ok(vec![("A".into(), "p$w#d".into())]),
                "{text:?}"
            );
        }
    }

    #[test]
    fn quotes_hold_line_ends_and_escaped_quotes() {
        let pairs = parse("A=\"one\r\ntwo\\n\\\"\"\nB=\nC= # note").unwrap();
        assert_eq!(
            pairs,
            [("A", "one\ntwo\\n\""), ("B", ""), ("C", "")]
                .map(|(name, value)| (name.into(), value.into()))
        );
    }

    #[test]
    fn an_error_names_the_line_and_never_quotes_it() {
        for (text, cause) in [
            ("A=1\n\nhunter2", "line 3: expected NAME=value"),
            ("A=1\nB=\"hunter2", "line 2: a quote is never closed"),
            ("A='x' hunter2", "line 1: there is text after"),
            ("A=“hunter2”", "line 1: the value is in typographic quotes"),
            ("hunter2/x=", "line 1: a name has only"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(
                error.starts_with(cause) && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}

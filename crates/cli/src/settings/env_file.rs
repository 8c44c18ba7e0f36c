//! Env files as people save them.
//!
//! The dotenv libraries expand `$` inside values, which silently corrupts a secret, and quote the faulty line in
//! their errors, which prints one.

use std::path::Path;

use fivetran_lineage_clients::config::NAMES;
use fivetran_lineage_clients::text_file::{self, MIB};
use fivetran_lineage_core::rules::check_decoded;
use tracing::Level;

use crate::{CliError, Result, output};

type Parsed<T> = std::result::Result<T, String>;

/// Returns the file's variables. A line that is neither a setting nor a slip for one is another tool's.
pub fn read(path: &Path) -> Result<Vec<(String, String)>> {
    let pairs = text_file::read(path, MIB)
        .map_err(|cause| cause.to_string())
        .and_then(|text| parse(&text))
        .map_err(|cause| CliError::Misuse(format!("--env-file {}: {cause}", path.display())))?;
    for (name, _) in pairs.iter().filter(|(name, _)| !is_setting(name)) {
        let remedy = match name.split_once('_') {
            Some(("AWS", _)) => "export it instead",
            Some(("SNOWFLAKE" | "FIVETRAN", _)) => "check its spelling",
            _ => continue,
        };
        let file = path.display();
        let warning = format!("{name} in {file} is not a setting, and is ignored; {remedy}");
        output::log_to_stderr(Level::WARN, &warning);
    }
    Ok(pairs)
}

fn is_setting(name: &str) -> bool {
    NAMES.contains(&name)
}

/// Returns the setting that the name is, or is one slip from. Lambda sets `_HANDLER`, so nobody mistypes it.
fn setting_meant(name: &str) -> Option<&'static str> {
    let name = name.to_ascii_uppercase().replace('-', "_");
    let mut known = NAMES.iter().copied();
    let is_near = |known: &str| {
        known.len().abs_diff(name.len()) <= 1 && strsim::osa_distance(known, &name) <= 1
    };
    known.find(|known| *known != "_HANDLER" && is_near(known))
}

fn parse(text: &str) -> Parsed<Vec<(String, String)>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut pairs = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (line, next_line) = rest.split_once('\n').unwrap_or((rest, ""));
        let (left, _) = line.split_once('=').unwrap_or((line, ""));
        // This also finds a setting in another shell's form, such as `$env:NAME=` or `NAME: value`.
        let meant = left
            .split([' ', '\t', '\u{a0}', ':', '"'])
            .filter(|word| !word.is_empty())
            .take(2)
            .find_map(setting_meant);
        let read = match meant {
            _ if line.starts_with('#') => Ok(next_line),
            Some(setting) => assignment(rest).and_then(|(name, value, after)| {
                check(setting, &name, &value, after)?;
                pairs.push((name, value));
                Ok(after)
            }),
            None => Ok(assignment(rest).map_or(next_line, |(name, value, after)| {
                pairs.push((name, value));
                after
            })),
        };
        rest = read.map(str::trim_start).map_err(|cause| {
            let number = text[..text.len() - rest.len()].matches('\n').count() + 1;
            format!("line {number}: {cause}")
        })?;
    }
    Ok(pairs)
}

fn check(setting: &str, name: &str, value: &str, after: &str) -> Parsed<()> {
    if name != setting {
        return Err(format!("{name} is not a setting; did you mean {setting}?"));
    }
    // The rest of such a value would pass for other tools' lines, and the rules would lose their exclusions.
    let is_cut_key = value.starts_with("-----BEGIN") && !value.contains("-----END");
    let is_cut_toml = name == "LINEAGE_RULES"
        && (value.starts_with('[') && !value.contains('=') || starts_with_toml(after));
    if is_cut_key || is_cut_toml {
        return Err("quote a value of several lines".into());
    }
    Ok(check_decoded(value)?)
}

fn starts_with_toml(text: &str) -> bool {
    let sections = [
        "account",
        "connections",
        "exclude",
        "groups",
        "include",
        "servers",
    ];
    let start = text.trim_start().trim_start_matches('[');
    start
        .split_once(['.', ']'])
        .is_some_and(|(word, _)| sections.contains(&word))
}

/// Reads `NAME=value` from the start of the text, and returns what follows it too.
fn assignment(text: &str) -> Parsed<(String, String, &str)> {
    let (line, next_line) = text.split_once('\n').unwrap_or((text, ""));
    let (left, right) = line.split_once('=').ok_or("expected NAME=value")?;
    let name = match left.split_whitespace().collect::<Vec<_>>()[..] {
        [name] | ["export", name]
            if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') =>
        {
            name
        }
        _ => return Err("a name has only letters, digits and underscores".into()),
    };
    let from_value = &text[line.len() - right.trim_start().len()..];
    let (value, after) = match right.trim_start().chars().next() {
        Some(quote @ ('"' | '\'')) => quoted(&from_value[1..], quote)?,
        Some('“' | '”' | '‘' | '’') => {
            return Err("the value is in typographic quotes; use straight ones".into());
        }
        _ => (without_comment(right).trim().to_owned(), next_line),
    };
    Ok((name.to_ascii_uppercase(), value, after))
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
    fn other_tools_lines_are_passed_over() {
        let text = "set -a\nspring.url=x\nX='it's'\n# caf\u{fffd}\n[section]\nY=\"open\nPRUNE=no\nsource x";
        assert_eq!(parse(text), Ok(vec![("PRUNE".into(), "no".into())]));
    }

    #[test]
    fn an_error_names_the_line_and_never_quotes_it() {
        for (text, cause) in [
            ("A=1\n\nPRUNE: hunter2", "line 3: expected NAME=value"),
            ("A=1\nPRUNE=\"hunter2", "line 2: a quote is never closed"),
            ("PRUNE='x' hunter2", "line 1: there is text after"),
            ("PRUNE=“hunter2”", "line 1: the value is in typographic"),
            ("$env:PRUNE=hunter2", "line 1: a name has only"),
            ("PRUNE=hunter2\u{fffd}", "line 1: it has a byte"),
            (
                "EDGE_BUGDET=hunter2",
                "line 1: EDGE_BUGDET is not a setting; did you mean EDGE_BUDGET?",
            ),
            (
                "LINEAGE_RULES=[exclude]\ntables = ['hunter2']",
                "line 1: quote a value",
            ),
            (
                "LINEAGE_RULES=\n[exclude]\ntables = ['hunter2']",
                "line 1: quote a value",
            ),
            (
                "SNOWFLAKE_PRIVATE_KEY=-----BEGIN\nhunter2",
                "line 1: quote a value",
            ),
        ] {
            let error = parse(text).unwrap_err();
            assert!(
                error.starts_with(cause) && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}

//! What a row of `SHOW STREAMS` says of a stream.
//!
//! Snowflake does not document how most values are spelled. So several spellings are read, and a value that is not
//! understood is a problem.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fivetran_lineage_core::identifier;
use jiff::Timestamp;
use serde::Serialize;

/// A row's cells. One that is NULL is empty.
#[derive(Clone, Debug, Default)]
pub struct ListedStream {
    pub name: String,
    pub source: String,
    pub source_type: String,
    pub base_tables: String,
    pub mode: String,
    pub stale: String,
    pub stale_after: String,
    pub invalid_reason: String,
}

#[derive(Debug, Serialize)]
pub struct CheckedStream {
    pub stream: String,
    /// The source's name, as Snowflake shows it.
    pub source: String,
    /// The source, or those of the tables under it that Fivetran loads.
    pub loaded_tables: BTreeSet<String>,
    pub mode: String,
    pub stale_after: Option<Timestamp>,
    /// Zero once the stream is stale.
    pub seconds_left: Option<u64>,
    pub problems: Vec<StreamProblem>,
}

#[derive(Debug, Serialize)]
pub struct StreamProblem {
    pub kind: ProblemKind,
    pub remedy: &'static str,
    /// The values that were not understood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    Stale,
    StaleSoon,
    AppendOnly,
    SourceUnknown,
    StateUnknown,
}

impl ProblemKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Stale => "stale",
            Self::StaleSoon => "stale soon",
            Self::AppendOnly => "append-only",
            Self::SourceUnknown => "source unknown",
            Self::StateUnknown => "state unknown",
        }
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Self::Stale => {
                "it was not consumed in time, or its table was recreated, and its unread changes may be lost; \
                 create it again with SHOW_INITIAL_ROWS = TRUE, and rebuild what it feeds"
            }
            Self::StaleSoon => {
                "consume it before then: see whether its task is suspended or failing; for more time, the table's \
                 owner can raise MAX_DATA_EXTENSION_TIME_IN_DAYS"
            }
            Self::AppendOnly => {
                "it misses Fivetran's updates and deletes; create it again as a standard stream, or name it in \
                 --append-only-ok if only new rows matter"
            }
            Self::SourceUnknown => {
                "its source was dropped, or the role cannot see it; drop the stream or create it again, or grant \
                 the role SELECT on the source"
            }
            Self::StateUnknown => {
                "Snowflake's answer was not understood; look at it with DESCRIBE STREAM"
            }
        }
    }

    fn problem(self, detail: Option<String>) -> StreamProblem {
        StreamProblem {
            kind: self,
            remedy: self.remedy(),
            detail,
        }
    }
}

pub struct Checker {
    /// The names of Fivetran's tables, by their `loose` form.
    loaded: BTreeMap<String, String>,
    now: Timestamp,
    within: Duration,
}

impl Checker {
    pub fn new(loaded: impl IntoIterator<Item = String>, now: Timestamp, within: Duration) -> Self {
        Self {
            loaded: loaded
                .into_iter()
                .map(|name| (loose(&name), name))
                .collect(),
            now,
            within,
        }
    }

    /// Returns `None` for a stream that is known to read none of Fivetran's tables.
    pub fn check(&self, listed: &ListedStream) -> Option<CheckedStream> {
        let source_type = word(&listed.source_type);
        let mut bases = names(&listed.base_tables);
        let is_loaded = |name: &str| self.loaded.get(&loose(name)).cloned();
        let loaded_tables: BTreeSet<_> = bases
            .iter()
            .copied()
            .chain([listed.source.as_str()])
            .filter_map(is_loaded)
            .collect();
        if source_type.ends_with("TABLE") && is_full_name(&listed.source) {
            bases = vec![&listed.source];
        }
        let is_known = matches!(source_type.as_str(), "STAGE" | "EXTERNALTABLE")
            || (!bases.is_empty() && bases.into_iter().all(is_full_name));
        if is_known && loaded_tables.is_empty() {
            return None;
        }

        let stale = flag(&listed.stale);
        let stale_after = timestamp(&listed.stale_after);
        let left = match stale {
            Some(true) => Some(Duration::ZERO),
            _ => {
                stale_after.map(|time| time.duration_since(self.now).try_into().unwrap_or_default())
            }
        };
        let mode = match word(&listed.mode).as_str() {
            "DEFAULT" | "STANDARD" => "standard",
            "APPENDONLY" => "append-only",
            "INSERTONLY" => "insert-only",
            _ => "unknown",
        };
        let not_understood: Vec<String> = [
            ("stale", &listed.stale, stale.is_some()),
            ("stale_after", &listed.stale_after, left.is_some()),
            ("mode", &listed.mode, mode != "unknown"),
            (
                "invalid_reason",
                &listed.invalid_reason,
                is_nothing(&listed.invalid_reason),
            ),
        ]
        .into_iter()
        .filter(|(.., is_understood)| !is_understood)
        .map(|(column, value, _)| format!("{column} is {value:?}"))
        .collect();

        let found = [
            (ProblemKind::Stale, left.is_some_and(|left| left.is_zero())),
            (
                ProblemKind::StaleSoon,
                left.is_some_and(|left| !left.is_zero() && left <= self.within),
            ),
            (
                ProblemKind::AppendOnly,
                mode.ends_with("-only") && !loaded_tables.is_empty(),
            ),
            (ProblemKind::SourceUnknown, loaded_tables.is_empty()),
        ];
        let mut problems: Vec<_> = found
            .into_iter()
            .filter(|(_, holds)| *holds)
            .map(|(kind, _)| kind.problem(None))
            .collect();
        if !not_understood.is_empty() {
            problems.push(ProblemKind::StateUnknown.problem(Some(not_understood.join(", "))));
        }
        Some(CheckedStream {
            stream: listed.name.clone(),
            source: listed.source.clone(),
            loaded_tables,
            mode: mode.into(),
            stale_after,
            seconds_left: left.map(|left| left.as_secs()),
            problems,
        })
    }
}

/// A form of a name that is the same whether or not Snowflake quotes it. Two names that differ only in case both count as loaded.
fn loose(name: &str) -> String {
    name.replace('"', "").to_uppercase()
}

fn word(value: &str) -> String {
    value
        .chars()
        .filter(|c| c.is_alphanumeric())
        .collect::<String>()
        .to_uppercase()
}

fn is_nothing(value: &str) -> bool {
    matches!(word(value).as_str(), "" | "NA" | "NULL")
}

/// A cell may instead hold part of a name, or words that say why there is none.
fn is_full_name(text: &str) -> bool {
    identifier::split(text).is_ok_and(|parts| parts.len() == 3)
}

fn names(list: &str) -> Vec<&str> {
    let mut quoted = false;
    let names = list
        .trim_start_matches('[')
        .trim_end_matches(']')
        .split(|c| {
            quoted ^= c == '"';
            c == ',' && !quoted
        });
    names
        .map(str::trim)
        .filter(|name| !is_nothing(name))
        .collect()
}

fn flag(value: &str) -> Option<bool> {
    match word(value).as_str() {
        "TRUE" | "YES" | "Y" | "1" => Some(true),
        "FALSE" | "NO" | "N" | "0" => Some(false),
        _ => None,
    }
}

/// Reads the SQL API's seconds since the epoch, which a time zone may follow without changing them; or a time as text.
fn timestamp(value: &str) -> Option<Timestamp> {
    match value.split(['.', ' ']).next()?.parse() {
        Ok(seconds) => Timestamp::from_second(seconds).ok(),
        Err(_) => value
            .replace(" +", "+")
            .replace(" -", "-")
            .replace(" Z", "Z")
            .parse()
            .ok(),
    }
}

#[cfg(test)]
mod tests;

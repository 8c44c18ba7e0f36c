//! Turns a file's text into tokens, without what its client or its migration tool would not send.

use std::collections::BTreeMap;

use sqlparser::dialect::{self, MsSqlDialect, MySqlDialect, PostgreSqlDialect};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Whitespace};

use super::cursor::Cursor;
use crate::Dialect;

/// The rest of these psql commands' lines is free text, which may hold a lone quote.
const FREE_TEXT_COMMANDS: [&str; 4] = ["\\echo", "\\qecho", "\\warn", "\\prompt"];
/// The comments that open the up half and the down half, for goose, dbmate, sql-migrate and node-pg-migrate.
const HALVES: [(&str, &str); 4] = [
    ("+goose up", "+goose down"),
    ("migrate:up", "migrate:down"),
    ("+migrate up", "+migrate down"),
    ("up migration", "down migration"),
];
/// The tools end a statement at these comments, so it may have no semicolon.
const STATEMENT_ENDS: [&str; 3] = [
    "+goose statementend",
    "+migrate statementend",
    "> statement-breakpoint",
];

pub struct Script {
    tokens: Vec<TokenWithSpan>,
    dialect: Dialect,
    pub comments: Vec<Comment>,
    /// The tokens end early, at this line, if a quote or a comment is never closed.
    pub unreadable_from: Option<u64>,
    /// A name on this line has a byte that could not be decoded.
    pub undecodable_at: Option<u64>,
}

pub struct Comment {
    pub text: String,
    pub line: u64,
    /// Where the next token starts.
    pub before: Option<Location>,
    /// The comment is on the line of the token before it.
    pub is_trailing: bool,
}

/// The reasons of the `lineage-accept` comments, by the token that each stands before.
pub type Acceptances = BTreeMap<Option<Location>, String>;

impl Script {
    pub fn new(text: &str, dialect: Dialect) -> Self {
        let grammar: &dyn dialect::Dialect = match dialect {
            Dialect::Postgres => &PostgreSqlDialect {},
            Dialect::MySql => &MySqlDialect {},
            Dialect::SqlServer => &MsSqlDialect {},
        };
        let text = without_client_lines(text, dialect);
        let mut all = Vec::new();
        let outcome = Tokenizer::new(grammar, &text).tokenize_with_location_into_buf(&mut all);
        let unreadable_from = outcome
            .is_err()
            .then(|| all.last().map_or(1, |token| token.span.end.line).max(1));
        let mut script = Self {
            tokens: Vec::new(),
            dialect,
            comments: Vec::new(),
            unreadable_from,
            undecodable_at: None,
        };
        let mut placed = 0;
        for token in all {
            let line = token.span.start.line;
            match token.token {
                Token::Whitespace(
                    Whitespace::SingleLineComment { comment: text, .. }
                    | Whitespace::MultiLineComment(text),
                ) => {
                    let is_trailing = script
                        .tokens
                        .last()
                        .is_some_and(|last| last.span.end.line == line);
                    script.comments.push(Comment {
                        text,
                        line,
                        before: None,
                        is_trailing,
                    });
                }
                Token::Whitespace(_) => {}
                _ => {
                    if is_undecodable(&token.token) {
                        script.undecodable_at.get_or_insert(line);
                    }
                    for comment in &mut script.comments[placed..] {
                        comment.before = Some(token.span.start);
                    }
                    placed = script.comments.len();
                    script.tokens.push(token);
                }
            }
        }
        script
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor {
            tokens: &self.tokens,
            dialect: self.dialect,
        }
    }
}

impl Comment {
    /// Returns the reason, which may be empty, if this is a `lineage-accept` comment.
    pub fn acceptance(&self) -> Option<&str> {
        let rest = self.text.trim().strip_prefix("lineage-accept")?;
        Some(
            rest.trim_start()
                .strip_prefix(':')
                .unwrap_or_default()
                .trim(),
        )
    }
}

fn is_undecodable(token: &Token) -> bool {
    match token {
        Token::Word(word) => word.value.contains(char::REPLACEMENT_CHARACTER),
        token => *token == Token::Char(char::REPLACEMENT_CHARACTER),
    }
}

/// Blanks a file's down half. Like the tools, this goes by lines. Lines keep their numbers.
pub fn up_half(text: &str) -> String {
    let text = with_line_feeds(text);
    let has_up = |up: &str| text.lines().any(|line| is_marker(line, up));
    let halves: Vec<_> = HALVES.into_iter().filter(|(up, _)| has_up(up)).collect();
    let mut is_down = false;
    let lines = text.lines().map(|line| {
        if halves.iter().any(|(_, down)| is_marker(line, down)) {
            is_down = true;
            return ";";
        }
        // A line that may open the up half again is taken to, since the opposite mistake hides statements.
        is_down = is_down && !halves.iter().any(|(up, _)| has_words(line, up));
        match line {
            _ if is_down => "",
            _ if STATEMENT_ENDS.iter().any(|end| is_marker(line, end)) => ";",
            _ => line
                .trim_end()
                .strip_suffix("--> statement-breakpoint")
                .unwrap_or(line),
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Only a tool's option may follow the marker, so that a sentence which starts alike hides nothing.
fn is_marker(line: &str, marker: &str) -> bool {
    let Some(comment) = line.strip_prefix("--") else {
        return false;
    };
    let mut words = comment.split_whitespace();
    marker.split(' ').all(|expected| {
        words
            .next()
            .is_some_and(|word| word.eq_ignore_ascii_case(expected))
    }) && words.all(|option| option.contains("transaction"))
}

fn has_words(line: &str, marker: &str) -> bool {
    let line = line.trim_start().to_lowercase();
    line.starts_with("--")
        && line
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .contains(marker)
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Blanks the lines that are no SQL, and turns MySQL's `DELIMITER` back into a semicolon. Lines keep their numbers.
fn without_client_lines(text: &str, dialect: Dialect) -> String {
    let text = with_line_feeds(text);
    let mut delimiter = ";";
    let mut lines = Vec::new();
    for line in text.lines() {
        let mut words = line.split_whitespace();
        lines.push(match (dialect, words.next(), words.next()) {
            (Dialect::Postgres, Some(command), _) if FREE_TEXT_COMMANDS.contains(&command) => {
                String::new()
            }
            // A column may be called `delimiter`, but then its type follows.
            (Dialect::MySql, Some(command), Some(new))
                if command.eq_ignore_ascii_case("DELIMITER")
                    && !new.contains(char::is_alphabetic)
                    && new != "=" =>
            {
                delimiter = new;
                String::new()
            }
            // The server wants a space after the dashes, but its client and Liquibase do not.
            (Dialect::MySql, Some(first), _) if first.starts_with("--") => {
                line.replacen("--", "-- ", 1)
            }
            // MariaDB runs what is in such a comment, except the one with which its dumps begin.
            (Dialect::MySql, ..) => line
                .replace(delimiter, ";")
                .replace("/*M!", "/*!")
                .replace("/*!999999", "/*"),
            _ => line.to_owned(),
        });
    }
    lines.join("\n")
}

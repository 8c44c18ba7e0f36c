//! Reads keywords and names from the front of a statement's tokens.

use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use crate::Dialect;

/// Flyway, sqlcmd and template engines fill these in before the database sees the text.
const PLACEHOLDER_MARKS: [&str; 3] = ["${", "$(", "{{"];

/// PostgreSQL cuts a longer name short, without an error.
const POSTGRES_NAME_BYTES: usize = 63;
/// SQL Server needs no semicolon, so one of these words ends the statement before it.
const STATEMENT_WORDS: &str = "ALTER|BEGIN|CREATE|DECLARE|DENY|DROP|EXEC|EXECUTE|GRANT|IF|INSERT|MERGE|PRINT|\
    REVOKE|TRUNCATE|UPDATE|WHILE";

/// A pattern is a sequence of words and signs with spaces between them. `A|B` matches either word.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub tokens: &'a [TokenWithSpan],
    pub dialect: Dialect,
}

impl Cursor<'_> {
    pub fn is_empty(self) -> bool {
        self.tokens.is_empty()
    }

    pub fn line(self) -> u64 {
        self.tokens.first().map_or(1, |token| token.span.start.line)
    }

    pub fn location(self) -> Option<Location> {
        self.tokens.first().map(|token| token.span.start)
    }

    pub fn take(self, count: usize) -> Self {
        Self {
            tokens: &self.tokens[..count.min(self.tokens.len())],
            ..self
        }
    }

    pub fn skip(self, count: usize) -> Self {
        Self {
            tokens: self.tokens.get(count..).unwrap_or_default(),
            ..self
        }
    }

    /// Returns a cursor at each of the tokens.
    pub fn positions(self) -> impl Iterator<Item = Self> {
        (0..self.tokens.len()).map(move |index| self.skip(index))
    }

    pub fn starts_with(mut self, pattern: &str) -> bool {
        self.eat(pattern)
    }

    /// Returns a cursor just behind the first match.
    pub fn after(self, pattern: &str) -> Option<Self> {
        self.positions()
            .find_map(|mut position| position.eat(pattern).then_some(position))
    }

    /// Returns a cursor at each token that is outside of brackets, up to a bracket that closes an earlier one.
    pub fn outer_positions(self) -> impl Iterator<Item = Self> {
        let mut depth = 0_usize;
        let positions = self.positions().map_while(move |position| {
            let is_outer = depth == 0;
            match position.tokens[0].token {
                Token::LParen => depth += 1,
                Token::RParen => depth = depth.checked_sub(1)?,
                _ => {}
            }
            Some(is_outer.then_some(position))
        });
        positions.flatten()
    }

    /// Splits before the first match that is outside of brackets. With no match, the second part is empty.
    pub fn split_at(self, pattern: &str) -> (Self, Self) {
        let rest = self
            .outer_positions()
            .find(|position| position.starts_with(pattern));
        let length = self.tokens.len() - rest.map_or(0, |rest| rest.tokens.len());
        (self.take(length), self.skip(length))
    }

    /// Moves past a pair of brackets, and returns what is between them.
    pub fn brackets(&mut self) -> Option<Self> {
        self.starts_with("(").then_some(())?;
        let mut depth = 0_usize;
        let end = self.tokens.iter().position(|token| {
            match token.token {
                Token::LParen => depth += 1,
                Token::RParen => depth -= 1,
                _ => {}
            }
            depth == 0
        })?;
        let inside = self.take(end).skip(1);
        *self = self.skip(end + 1);
        Some(inside)
    }

    /// Leaves out the statements that follow this one without a semicolon. The cursor is past the opening words.
    pub fn rest_of_statement(self) -> Self {
        if self.dialect != Dialect::SqlServer {
            return self;
        }
        let is_next = |index: &usize| {
            self.skip(*index).starts_with(STATEMENT_WORDS)
                && (*index == 0 || !self.skip(index - 1).starts_with("ON|,"))
        };
        self.take(
            (0..self.tokens.len())
                .find(is_next)
                .unwrap_or(self.tokens.len()),
        )
    }

    /// Writes the tokens out again, with spaces only between words.
    pub fn text(self) -> String {
        let mut text = String::new();
        for token in self.tokens {
            if matches!(token.token, Token::Word(_))
                && !text.is_empty()
                && !text.ends_with(['.', '('])
            {
                text.push(' ');
            }
            text.push_str(&token.token.to_string());
        }
        text
    }

    pub fn variable(&mut self) -> Option<String> {
        let Token::Word(word) = &self.tokens.first()?.token else {
            return None;
        };
        let name = word.value.strip_prefix('@')?.to_lowercase();
        *self = self.skip(1);
        Some(name)
    }

    /// Moves past the pattern, if all of it comes next.
    pub fn eat(&mut self, pattern: &str) -> bool {
        let mut tokens = self.tokens.iter();
        let is_match = pattern.split(' ').all(|choices| {
            tokens
                .next()
                .is_some_and(|token| choices.split('|').any(|text| is(&token.token, text)))
        });
        if is_match {
            self.tokens = tokens.as_slice();
        }
        is_match
    }

    pub fn identifier(&mut self) -> Option<String> {
        let mut name = match &self.tokens.first()?.token {
            Token::Word(word) if word.quote_style.is_some() => word.value.clone(),
            Token::Word(word) if word.value.starts_with('@') => return None,
            Token::Word(word) if self.dialect == Dialect::Postgres => {
                word.value.to_ascii_lowercase()
            }
            Token::Word(word) => word.value.clone(),
            // MySQL takes this for a name under ANSI_QUOTES.
            Token::DoubleQuotedString(name) if !name.contains(char::REPLACEMENT_CHARACTER) => {
                name.clone()
            }
            _ => return None,
        };
        let rest = self.skip(1);
        let opens_placeholder =
            rest.starts_with("{") || (name.ends_with('$') && rest.starts_with("("));
        if opens_placeholder || has_placeholder(&name) {
            return None;
        }
        if self.dialect == Dialect::Postgres {
            name.truncate(name.floor_char_boundary(POSTGRES_NAME_BYTES));
        }
        *self = rest;
        Some(name)
    }

    /// Reads a dotted name. SQL Server may leave out the schema, as in `shop..orders`.
    pub fn name(&mut self) -> Option<Vec<Option<String>>> {
        let mut parts = vec![Some(self.identifier()?)];
        while self.eat(".") {
            if self.eat(".") {
                parts.push(None);
            }
            parts.push(Some(self.identifier()?));
        }
        Some(parts)
    }

    /// Reads a dotted name, and returns its last part.
    pub fn short_name(&mut self) -> Option<String> {
        self.name()?.pop()?
    }

    pub fn string(&mut self) -> Option<String> {
        let text = match &self.tokens.first()?.token {
            Token::SingleQuotedString(text)
            | Token::DoubleQuotedString(text)
            | Token::NationalStringLiteral(text)
            | Token::EscapedStringLiteral(text) => text,
            Token::DollarQuotedString(string) => &string.value,
            _ => return None,
        };
        *self = self.skip(1);
        Some(text.clone())
    }

    /// Splits at the commas that are outside of brackets.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut depth = 0_usize;
        let items = self.tokens.split(move |token| {
            match token.token {
                Token::LParen | Token::LBracket => depth += 1,
                Token::RParen | Token::RBracket => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && token.token == Token::Comma
        });
        items.map(move |tokens| Self { tokens, ..self })
    }
}

pub fn has_placeholder(text: &str) -> bool {
    PLACEHOLDER_MARKS.iter().any(|mark| text.contains(mark))
}

fn is(token: &Token, text: &str) -> bool {
    let sign = match token {
        Token::Word(word) => {
            return word.quote_style.is_none() && word.value.eq_ignore_ascii_case(text);
        }
        Token::Assignment => ":=",
        Token::Backslash => "\\",
        Token::Colon => ":",
        Token::Comma => ",",
        Token::DoubleColon => "::",
        Token::Eq => "=",
        Token::ExclamationMark => "!",
        Token::LBrace => "{",
        Token::LParen => "(",
        Token::Mul => "*",
        Token::Period => ".",
        Token::RParen => ")",
        Token::SemiColon => ";",
        _ => return false,
    };
    sign == text
}

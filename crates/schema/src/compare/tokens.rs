//! Splits Ruby and Prisma into statements of tokens. Both write one statement a line, and options as `name: value`.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    Word(String),
    /// A string, or one of Ruby's here documents.
    Text(String),
    Sign(char),
}

pub struct Statement {
    pub line: u64,
    pub indent: usize,
    pub tokens: Vec<Token>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Ruby,
    Prisma,
}

/// A statement goes on while a bracket is open, or after a comma. The error is the line of one that never ends.
pub fn statements(text: &str, language: Language) -> Result<Vec<Statement>, u64> {
    let mut statements = Vec::new();
    let mut current = Statement {
        line: 1,
        indent: 0,
        tokens: Vec::new(),
    };
    let (mut rest, mut line, mut column, mut depth) = (text, 1, 0, 0_usize);
    let mut here_document = None;
    let is_ruby = language == Language::Ruby;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        let mut token = None;
        let mut ends_statement = false;
        if first == '\n' {
            if let Some(tag) = here_document.take() {
                let body = here_document_length(&rest[1..], tag).ok_or(line)?;
                token = Some(Token::Text(
                    rest[1..=body]
                        .split_whitespace()
                        .collect::<Vec<_>>()
                        .join(" "),
                ));
                length += body;
            }
            ends_statement = depth == 0 && current.tokens.last() != Some(&Token::Sign(','));
        } else if rest.starts_with(if is_ruby { "#" } else { "//" }) {
            length = rest.find('\n').unwrap_or(rest.len());
        } else if !is_ruby && rest.starts_with("/*") {
            length = rest.find("*/").ok_or(line)? + 2;
        } else if first == '"' || (is_ruby && first == '\'') {
            let (text, quoted_length) = string(rest, first).ok_or(line)?;
            (token, length) = (Some(Token::Text(text)), quoted_length);
        } else if is_ruby && let Some((tag, tag_length)) = here_document_tag(rest) {
            (here_document, length) = (Some(tag), tag_length);
        } else if is_word(first) {
            length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
            token = Some(Token::Word(rest[..length].to_owned()));
        } else if !first.is_whitespace() {
            match first {
                // Prisma's braces hold statements, and Ruby's hold options.
                '{' | '}' if !is_ruby => ends_statement = true,
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth = depth.checked_sub(1).ok_or(line)?,
                _ => {}
            }
            if first == '}' && !is_ruby {
                current.finish(&mut statements);
            }
            token = Some(Token::Sign(first));
        }
        if token.is_some() && current.tokens.is_empty() {
            (current.line, current.indent) = (line, column);
        }
        current.tokens.extend(token);
        if ends_statement {
            current.finish(&mut statements);
        }
        column = if first == '\n' { 0 } else { column + length };
        line += rest[..length].matches('\n').count() as u64;
        rest = &rest[length..];
    }
    if depth > 0 {
        return Err(current.line);
    }
    current.finish(&mut statements);
    Ok(statements)
}

impl Statement {
    fn finish(&mut self, statements: &mut Vec<Self>) {
        if !self.tokens.is_empty() {
            statements.push(Self {
                tokens: std::mem::take(&mut self.tokens),
                ..*self
            });
        }
    }
}

impl Token {
    pub fn is(&self, word: &str) -> bool {
        matches!(self, Self::Word(own) if own == word)
    }
}

/// Returns the tokens after `name:` or `:name =>`, outside of any braces.
pub fn option<'a>(tokens: &'a [Token], name: &str) -> Option<&'a [Token]> {
    let mut depth = 0_usize;
    (0..tokens.len()).find_map(|index| match &tokens[index..] {
        [Token::Sign(brace @ ('{' | '}')), ..] => {
            depth = if *brace == '{' {
                depth + 1
            } else {
                depth.saturating_sub(1)
            };
            None
        }
        [word, Token::Sign(':'), value @ ..]
        | [word, Token::Sign('='), Token::Sign('>'), value @ ..] => {
            (depth == 0 && word.is(name)).then_some(value)
        }
        _ => None,
    })
}

/// Reads a string, a word or a symbol from the front of the tokens.
pub fn value(tokens: &[Token]) -> Option<&str> {
    match tokens {
        [Token::Sign('('), Token::Text(text), ..]
        | [Token::Text(text) | Token::Word(text), ..]
        | [Token::Sign(':'), Token::Text(text) | Token::Word(text), ..] => Some(text),
        _ => None,
    }
}

/// Reads the items of the first list, without their arguments: `["a", "b"]`, `%w[a b]` or `[a, b(sort: Desc)]`.
pub fn list(tokens: &[Token]) -> Option<Vec<String>> {
    let start = tokens.iter().position(|token| *token == Token::Sign('['))?;
    let mut items = Vec::new();
    let mut is_argument = false;
    for token in &tokens[start..] {
        match token {
            Token::Sign(']') => return Some(items),
            Token::Sign(bracket @ ('(' | ')')) => is_argument = *bracket == '(',
            Token::Word(item) | Token::Text(item) if !is_argument => items.push(item.clone()),
            _ => {}
        }
    }
    None
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == char::REPLACEMENT_CHARACTER
}

/// Returns the string's value, and its length with the quotes.
fn string(text: &str, quote: char) -> Option<(String, usize)> {
    let mut value = String::new();
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (index, c) if c == quote => return Some((value, index + 1)),
            (_, '\\') => value.push(characters.next()?.1),
            (_, c) => value.push(c),
        }
    }
}

/// Reads `<<-SQL` or `<<~'SQL'`, and returns the tag and the length of it all.
fn here_document_tag(text: &str) -> Option<(&str, usize)> {
    let quoted = text.strip_prefix("<<")?.trim_start_matches(['-', '~']);
    let tag = quoted.trim_start_matches(['\'', '"']);
    let quotes = quoted.len() - tag.len();
    let length = tag.find(|c| !is_word(c)).filter(|length| *length > 0)?;
    let closing = usize::from(quotes > 0 && tag[length..].starts_with(['\'', '"']));
    Some((&tag[..length], text.len() - tag.len() + length + closing))
}

/// The length includes the closing line.
fn here_document_length(text: &str, tag: &str) -> Option<usize> {
    let mut length = 0;
    text.split_inclusive('\n').find_map(|line| {
        length += line.len();
        (line.trim() == tag).then_some(length)
    })
}

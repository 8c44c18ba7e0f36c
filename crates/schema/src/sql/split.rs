//! Splits a script into statements, as psql, mysql and sqlcmd do.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::cursor::Cursor;
use crate::Dialect;

/// A line with `GO` comes as a statement of its own. See [`is_go`].
pub fn statements(mut rest: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    std::iter::from_fn(move || {
        while rest.eat(";") {}
        if rest.is_empty() {
            return None;
        }
        let length = statement_length(rest);
        let statement = rest.take(length);
        rest = rest.skip(length);
        Some(statement)
    })
}

/// For a statement that defines a procedure, a function or a trigger, returns a cursor at its name.
pub fn routine(mut statement: Cursor<'_>) -> Option<Cursor<'_>> {
    const KINDS: &str = "PROC|PROCEDURE|FUNCTION|TRIGGER";
    let may_alter = statement.dialect == Dialect::SqlServer;
    if !(statement.eat("CREATE") || (may_alter && statement.eat("ALTER"))) {
        return None;
    }
    statement.eat("OR REPLACE|ALTER");
    if statement.eat("DEFINER") {
        let is_kind =
            |position: &Cursor| position.starts_with(KINDS) || position.starts_with("VIEW|EVENT");
        statement = statement.positions().find(is_kind)?;
    }
    statement.eat(KINDS).then(|| {
        statement.eat("IF NOT EXISTS");
        statement
    })
}

/// psql's commands start with a backslash, and sqlcmd's with a colon. Both end with their line.
pub fn is_client_command(statement: Cursor<'_>) -> bool {
    statement.starts_with(if statement.dialect == Dialect::SqlServer {
        ":"
    } else {
        "\\"
    })
}

fn statement_length(rest: Cursor<'_>) -> usize {
    if is_client_command(rest) || is_go(rest) {
        return line_length(rest);
    }
    let is_routine = routine(rest).is_some();
    if is_routine
        && rest.dialect == Dialect::MySql
        && let Some(length) = mysql_routine_length(rest)
    {
        return length;
    }
    let ends_at = |index: &usize| {
        let next = rest.skip(*index);
        let starts_line = rest.tokens[index - 1].span.end.line < next.line();
        match rest.dialect {
            // A routine's body is the rest of its batch.
            Dialect::SqlServer => {
                (starts_line && (is_go(next) || is_client_command(next)))
                    || (next.starts_with(";") && !is_routine)
            }
            _ => next.starts_with(";") || is_client_command(next),
        }
    };
    (1..rest.tokens.len())
        .find(ends_at)
        .unwrap_or(rest.tokens.len())
}

/// Finds the semicolon behind the body's last `END`. Migration tools need no `DELIMITER`, so there may be none.
fn mysql_routine_length(mut rest: Cursor<'_>) -> Option<usize> {
    let length = rest.tokens.len();
    let mut depth = 0_usize;
    while !(rest.is_empty() || (depth == 0 && rest.starts_with(";"))) {
        if rest.eat("END IF|LOOP|WHILE|REPEAT") {
            continue;
        }
        if rest.eat("END CASE") || rest.eat("END") {
            depth = depth.saturating_sub(1);
        } else if rest.eat("BEGIN|CASE") {
            depth += 1;
        } else {
            rest = rest.skip(1);
        }
    }
    (depth == 0).then_some(length - rest.tokens.len())
}

/// `GO` ends a batch where nothing but a count follows it on its line.
pub fn is_go(rest: Cursor<'_>) -> bool {
    let is_count =
        |token: &TokenWithSpan| matches!(token.token, Token::Number(..) | Token::SemiColon);
    rest.dialect == Dialect::SqlServer
        && rest.starts_with("GO")
        && rest.tokens[1..line_length(rest)].iter().all(is_count)
}

fn line_length(rest: Cursor<'_>) -> usize {
    rest.tokens
        .iter()
        .take_while(|token| token.span.start.line == rest.line())
        .count()
}

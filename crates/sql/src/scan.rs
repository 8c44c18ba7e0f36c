//! The tables that are certain from the tokens alone, for a statement that cannot be traced.

use std::collections::BTreeSet;

use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::analyser::Analyser;
use super::clauses::{Clause, Tokens, ends_operand};
use super::names::{Referent, dotted_name, fold};
use super::problem::{Cause, SqlProblem};
use super::text::placeholder_word;

impl Analyser<'_> {
    pub fn scan_tables(&mut self, statement: &[TokenWithSpan], reason: SqlProblem) {
        self.report(reason);
        for token in statement
            .iter()
            .filter(|token| placeholder_word(&token.token).is_some())
        {
            self.report_placeholders(token.span, Cause::RuntimeClause);
        }

        let tokens = Tokens(statement);
        // Elsewhere, as in `COPY INTO` and `REVOKE`, the same keywords come before other things.
        let is_data_statement = matches!(
            tokens.keyword(0),
            K::SELECT
                | K::WITH
                | K::INSERT
                | K::UPDATE
                | K::DELETE
                | K::MERGE
                | K::TRUNCATE
                | K::CREATE
                | K::BEGIN
        );
        if !is_data_statement
            && *tokens.at(0) != Token::LParen
            && placeholder_word(tokens.at(0)).is_none()
        {
            return;
        }
        let clauses = tokens.clauses();
        let ctes = cte_names(tokens, &clauses);
        for (index, (token, clause)) in statement.iter().zip(&clauses).enumerate() {
            let written = is_written(tokens, index);
            if !written && !is_read(tokens, index, *clause) {
                continue;
            }
            let Some((parts, end)) = dotted_name(tokens, index) else {
                continue;
            };
            let is_call = *tokens.at(end) == Token::LParen
                && (!written || tokens.keyword(index) == K::TABLE || parts == ["IDENTIFIER"]);
            let may_be_cte =
                matches!(&*parts, [name] if ctes.as_ref().is_none_or(|ctes| ctes.contains(name)));
            if is_call || (may_be_cte && !written) {
                continue;
            }
            match self.qualify(&parts, token.span) {
                Referent::Table(table) if written => {
                    _ = self.found.writes.entry(table).or_default()
                }
                Referent::Table(table) => _ = self.found.reads.insert(table),
                Referent::Metadata | Referent::Unknown => {}
            }
        }
    }
}

fn starts_name(tokens: Tokens, index: usize) -> bool {
    let is_keyword = matches!(
        tokens.keyword(index),
        K::LATERAL | K::IF | K::GROUP | K::ORDER
    );
    !is_keyword && ends_operand(tokens.at(index))
}

fn is_written(tokens: Tokens, index: usize) -> bool {
    let second_last = tokens.keyword_before(index.wrapping_sub(1));
    starts_name(tokens, index)
        && match tokens.keyword_before(index) {
            K::INTO => matches!(second_last, K::INSERT | K::OVERWRITE | K::MERGE),
            K::FROM => second_last == K::DELETE,
            K::UPDATE | K::TRUNCATE => index == 1,
            K::TABLE => second_last == K::TRUNCATE,
            _ => false,
        }
}

fn is_read(tokens: Tokens, index: usize, clause: Clause) -> bool {
    clause == Clause::From
        && starts_name(tokens, index)
        && match tokens.keyword_before(index) {
            K::FROM => tokens.opens(index.wrapping_sub(1), clause).is_some(),
            K::JOIN | K::USING => true,
            _ => matches!(tokens.before(index), Token::Comma | Token::LParen),
        }
}

/// Lists the statement's CTEs, or returns `None` if a placeholder may define more of them.
fn cte_names(tokens: Tokens, clauses: &[Clause]) -> Option<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for (index, clause) in clauses.iter().enumerate() {
        let Token::Word(word) = tokens.at(index) else {
            continue;
        };
        if (index == 0 || *clause == Clause::With) && placeholder_word(tokens.at(index)).is_some() {
            return None;
        }
        let is_defined =
            tokens.keyword(index + 1) == K::AS && *tokens.at(index + 2) == Token::LParen;
        if is_defined || *clause == Clause::With || tokens.keyword_before(index) == K::WITH {
            names.insert(fold(&word.value, word.quote_style));
        }
    }
    Some(names)
}

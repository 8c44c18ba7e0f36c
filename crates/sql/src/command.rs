//! Statements that need no parser, because their first words tell which table they touch, if any.

use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::PLACEHOLDER;
use super::analyser::Analyser;
use super::clauses::Tokens;
use super::names::{Name, Referent, dotted_name};
use super::problem::Cause;
use super::text::placeholder_word;

/// A statement that starts with one of these words reads and writes no table's rows.
const TABLELESS: &[&str] = &[
    "COMMENT", "COMMIT", "DESC", "DESCRIBE", "EXPLAIN", "GET", "GRANT", "LIST", "LS", "PUT",
    "REMOVE", "REVOKE", "RM", "ROLLBACK", "SHOW", "START", "UNSET",
];
const TEMPORARY: &[&str] = &["TEMP", "TEMPORARY", "VOLATILE"];
/// These words, and the temporary ones, can stand between `CREATE` and `TABLE` or `VIEW`.
#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "ALTER", "DYNAMIC", "EVENT", "EXTERNAL", "GLOBAL", "HYBRID", "ICEBERG", "LOCAL", "MATERIALIZED",
    "OR", "RECURSIVE", "REPLACE", "SECURE", "TRANSIENT",
];

impl<'a> Analyser<'a> {
    /// Analyses the statement if it is such a command, and says whether it was.
    pub fn command(&mut self, statement: &'a [TokenWithSpan]) -> bool {
        let tokens = Tokens(statement);
        self.tokens = tokens;
        match (tokens.keyword(0), tokens.keyword(1)) {
            _ if tokens.is_one_of(0, TABLELESS) => {}
            (K::BEGIN, K::TRANSACTION | K::WORK | K::NAME)
            | (K::USE, K::ROLE | K::WAREHOUSE | K::SECONDARY) => {}
            (K::BEGIN, _) if statement.len() == 1 => {}
            (K::USE, kind) => self.change_defaults(kind),
            (K::CALL, _) => {
                let (parts, _) = dotted_name(tokens, 1).unwrap_or_default();
                let procedure =
                    format!("the procedure {}", parts.last().map_or("", String::as_str));
                self.report(Cause::Opaque(procedure).into());
            }
            // The rows that are copied into a table come from a stage.
            (K::COPY, K::INTO) if let Some(table) = self.name_at(2) => _ = self.target(table),
            (K::CREATE | K::ALTER | K::DROP, _) => return self.definition(),
            _ => return false,
        }
        true
    }

    /// Analyses `CREATE`, `ALTER` and `DROP`, except that a new table or view is left to the parser.
    fn definition(&mut self) -> bool {
        let tokens = self.tokens;
        let mut kind = 1;
        while tokens.is_one_of(kind, MODIFIERS) || tokens.is_one_of(kind, TEMPORARY) {
            kind += 1;
        }
        let has_any = |words| (kind..tokens.0.len()).any(|index| tokens.is_one_of(index, words));
        if !matches!(tokens.keyword(kind), K::TABLE | K::VIEW) {
            // A task, a stream or a search service can have tables behind it.
            if has_any(&["CALL", "FROM", "INTO", "TABLE", "UPDATE", "VIEW"])
                || placeholder_word(tokens.at(kind)).is_some()
            {
                self.report_opaque();
            }
            return true;
        }
        let mut first = kind + 1;
        while matches!(tokens.keyword(first), K::IF | K::NOT | K::EXISTS) {
            first += 1;
        }
        let Some(name) = self.name_at(first) else {
            return false;
        };
        if tokens.keyword(0) == K::CREATE {
            if (1..kind).any(|index| tokens.is_one_of(index, TEMPORARY))
                && let Referent::Table(table) = self.qualify(&name.parts, name.span)
            {
                self.found.temporary.entry(table).or_default();
            }
            return false;
        }
        self.target(name);
        if has_any(&["RENAME", "SWAP"]) && !has_any(&["COLUMN"]) {
            self.report_opaque();
        }
        true
    }

    /// The dotted name that starts at a token. `IDENTIFIER(…)` is left to the parser.
    fn name_at(&self, index: usize) -> Option<Name> {
        let (parts, end) = dotted_name(self.tokens, index)?;
        let first = self.tokens.0.get(index)?;
        let span = first.span.union(&self.tokens.0.get(end - 1)?.span);
        (parts != ["IDENTIFIER"]).then_some(Name { parts, span })
    }

    pub fn report_opaque(&mut self) {
        let verb = self.tokens.at(0).to_string().to_uppercase();
        self.report(Cause::Opaque(format!("this {verb} statement")).at(self.start()));
    }

    /// Applies `USE`. A default that it leaves unknown is forgotten, so that later tables are not misplaced.
    fn change_defaults(&mut self, kind: K) {
        let first = if matches!(kind, K::DATABASE | K::SCHEMA) {
            2
        } else {
            1
        };
        let name =
            dotted_name(self.tokens, first).filter(|(_, end)| *self.tokens.at(*end) == Token::EOF);
        let known = |part: &String| Some(part.clone()).filter(|part| !part.contains(PLACEHOLDER));
        (self.database, self.schema) =
            match (kind, name.as_ref().map(|(parts, _)| parts.as_slice())) {
                // A placeholder may hold the database too.
                (K::SCHEMA, Some([schema])) if !schema.contains(PLACEHOLDER) => {
                    (self.database.take(), known(schema))
                }
                (_, Some([database])) if !database.contains(PLACEHOLDER) => {
                    (known(database), Some("PUBLIC".into()))
                }
                (_, Some([database, schema])) => (known(database), known(schema)),
                _ => (None, None),
            };
        for token in self.tokens.0 {
            if !self.text.placeholders_in(token.span).is_empty() {
                self.report_placeholders(token.span, Cause::RuntimeTable);
            }
        }
    }
}

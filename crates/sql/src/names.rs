//! From names as they are written to names as Snowflake stores them.

use fivetran_lineage_core::TableName;
use sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, Ident, ObjectName, ObjectNamePart, Value,
};
use sqlparser::tokenizer::{Span, Token};

use super::PLACEHOLDER;
use super::analyser::Analyser;
use super::clauses::Tokens;
use super::problem::Cause;
use super::text::Text;

pub enum Referent {
    Table(TableName),
    /// It is in `INFORMATION_SCHEMA` or on a stage, and so has no lineage.
    Metadata,
    /// It is unknown, for a reason that has been reported.
    Unknown,
}

/// A dotted name. A part is empty in `db..table`, and holds a [`PLACEHOLDER`] if only run time knows it.
pub struct Name {
    pub parts: Vec<String>,
    pub span: Span,
}

impl Name {
    pub fn of_idents(idents: &[Ident]) -> Self {
        Self {
            parts: idents.iter().map(stored).collect(),
            span: Span::union_iter(idents.iter().map(|ident| ident.span)),
        }
    }

    pub fn of_object(name: &ObjectName) -> Self {
        let mut whole = Self {
            parts: Vec::new(),
            span: Span::empty(),
        };
        for part in &name.0 {
            let part = match part {
                ObjectNamePart::Identifier(ident) => Self::of_idents(std::slice::from_ref(ident)),
                ObjectNamePart::Function(call) => {
                    Self::of_literal(arguments(&call.args).next(), call.name.span)
                }
            };
            whole.parts.extend(part.parts);
            whole.span = whole.span.union(&part.span);
        }
        whole
    }

    /// The name in `IDENTIFIER(…)` or `TABLE(…)`.
    pub fn of_literal(argument: Option<&Expr>, call: Span) -> Self {
        let (literal, span) = match argument {
            Some(Expr::Value(value)) => match &value.value {
                Value::SingleQuotedString(text) => (Some(text), value.span),
                Value::DollarQuotedString(text) => (Some(&text.value), value.span),
                _ => (None, value.span),
            },
            Some(Expr::Identifier(ident)) => (None, ident.span),
            _ => (None, call),
        };
        let parts = match literal.filter(|text| !text.contains(PLACEHOLDER)) {
            Some(text) => parse_name(text).unwrap_or_default(),
            None => vec![PLACEHOLDER.into()],
        };
        Self { parts, span }
    }

    pub fn last(&self) -> &str {
        self.parts.last().map_or("", String::as_str)
    }

    pub fn is_runtime(&self) -> bool {
        self.parts.iter().any(|part| part.contains(PLACEHOLDER))
    }
}

pub fn fold(name: &str, quote: Option<char>) -> String {
    if quote.is_some() {
        name.to_owned()
    } else {
        name.to_ascii_uppercase()
    }
}

pub fn stored(ident: &Ident) -> String {
    fold(&ident.value, ident.quote_style)
}

pub fn argument(argument: &FunctionArg) -> &FunctionArgExpr {
    let (FunctionArg::Named { arg, .. }
    | FunctionArg::ExprNamed { arg, .. }
    | FunctionArg::Unnamed(arg)) = argument;
    arg
}

pub fn arguments(arguments: &[FunctionArg]) -> impl Iterator<Item = &Expr> {
    arguments.iter().filter_map(|each| match argument(each) {
        FunctionArgExpr::Expr(expr) => Some(expr),
        _ => None,
    })
}

fn parse_name(text: &str) -> Option<Vec<String>> {
    let (tokens, error) = Text::new(text).tokens();
    let (parts, end) = dotted_name(Tokens(&tokens), 0)?;
    (error.is_none() && end == tokens.len()).then_some(parts)
}

/// The parts of the name that starts at `index`, and the index after it.
pub fn dotted_name(tokens: Tokens, mut index: usize) -> Option<(Vec<String>, usize)> {
    let mut parts = Vec::new();
    loop {
        match tokens.at(index) {
            Token::Word(word) => {
                parts.push(fold(&word.value, word.quote_style));
                index += 1;
            }
            Token::Period if parts.len() == 1 => parts.push(String::new()),
            _ => return None,
        }
        if *tokens.at(index) != Token::Period {
            return Some((parts, index));
        }
        index += 1;
    }
}

impl Analyser<'_> {
    /// Completes a table's name with the session's defaults.
    pub fn qualify(&mut self, parts: &[String], span: Span) -> Referent {
        let (database, schema, table) = match parts {
            [table] => (self.database.clone(), self.schema.clone(), table),
            [schema, table] => (self.database.clone(), Some(schema.clone()), table),
            [database, schema, table] => {
                let schema = if schema.is_empty() { "PUBLIC" } else { schema };
                (Some(database.clone()), Some(schema.to_owned()), table)
            }
            _ => return self.unknown_table(Cause::BadTableName(self.text.slice(span)), span),
        };
        if schema.as_deref() == Some("INFORMATION_SCHEMA") {
            return Referent::Metadata;
        }
        if parts.iter().any(|part| part.contains(PLACEHOLDER)) {
            self.report_placeholders(span, Cause::RuntimeTable);
            return Referent::Unknown;
        }
        let missing = if database.is_none() {
            "database"
        } else {
            "schema"
        };
        match database.zip(schema) {
            Some((database, schema)) if !database.is_empty() && !table.is_empty() => {
                Referent::Table(TableName {
                    database,
                    schema,
                    table: table.clone(),
                })
            }
            Some(_) => self.unknown_table(Cause::BadTableName(self.text.slice(span)), span),
            None => {
                self.report(Cause::NoDefault(missing).into());
                Referent::Unknown
            }
        }
    }

    fn unknown_table(&mut self, cause: Cause, span: Span) -> Referent {
        self.report(cause.at(span.start));
        Referent::Unknown
    }
}

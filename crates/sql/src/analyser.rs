//! The state of one analysis. The other files add a method for each part of the grammar.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use sqlparser::tokenizer::{Location, Span};

use super::clauses::Tokens;
use super::limits::MAX_WORK;
use super::problem::{Cause, SqlProblem};
use super::query::Cte;
use super::text::Text;
use super::{Analysis, Catalog, Context};

pub struct Analyser<'a> {
    pub text: &'a Text,
    pub catalog: &'a Catalog,
    pub database: Option<String>,
    pub schema: Option<String>,
    /// The current statement's tokens.
    pub tokens: Tokens<'a>,
    /// These CTEs are in scope, with the innermost last.
    pub ctes: Vec<Cte>,
    pub found: Analysis,
    problems: BTreeSet<SqlProblem>,
    placeholders: BTreeMap<usize, SqlProblem>,
    work: usize,
}

impl<'a> Analyser<'a> {
    pub fn new(text: &'a Text, context: &'a Context) -> Self {
        Self {
            text,
            catalog: &context.catalog,
            database: context.database.clone(),
            schema: context.schema.clone(),
            tokens: Tokens(&[]),
            ctes: Vec::new(),
            found: Analysis::default(),
            problems: BTreeSet::new(),
            placeholders: BTreeMap::new(),
            work: 0,
        }
    }

    /// Returns where the current statement begins.
    pub fn start(&self) -> Location {
        self.tokens
            .0
            .first()
            .map_or(Location::empty(), |token| token.span.start)
    }

    /// Returns an empty span at the statement's start, for what has no span of its own.
    pub fn here(&self) -> Span {
        Span::new(self.start(), self.start())
    }

    /// Counts work against the limit. Returns false once that is passed, when the caller should cut its work short.
    pub fn spend(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        !self.is_exhausted()
    }

    pub fn is_exhausted(&self) -> bool {
        self.work > MAX_WORK
    }

    /// A placeholder keeps its first problem, unless a later one shows that it hides tables.
    pub fn report(&mut self, problem: SqlProblem) {
        match problem
            .placeholder
            .map(|placeholder| self.placeholders.entry(placeholder))
        {
            None => _ = self.problems.insert(problem),
            Some(Entry::Vacant(entry)) => _ = entry.insert(problem),
            Some(Entry::Occupied(mut entry)) => {
                if problem.tables_incomplete && !entry.get().tables_incomplete {
                    entry.insert(problem);
                }
            }
        }
    }

    pub fn report_placeholders(&mut self, span: Span, cause: Cause) {
        for problem in self.placeholder_problems(span, cause) {
            self.report(problem);
        }
    }

    /// Makes a problem for each placeholder in the span, or just one if a bind or a variable stands there.
    pub fn placeholder_problems(&self, span: Span, cause: Cause) -> Vec<SqlProblem> {
        let problem = cause.at(span.start);
        let placeholders = self.text.placeholders_in(span);
        if placeholders.is_empty() {
            return vec![problem];
        }
        placeholders
            .map(|placeholder| SqlProblem {
                placeholder: Some(placeholder),
                line: self.text.line_of_placeholder(placeholder),
                ..problem.clone()
            })
            .collect()
    }

    pub fn finish(mut self) -> Analysis {
        self.problems.extend(self.placeholders.into_values());
        Analysis {
            problems: self.problems.into_iter().collect(),
            ..self.found
        }
    }
}

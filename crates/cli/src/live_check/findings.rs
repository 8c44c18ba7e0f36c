//! What was found out, and how it is printed. A question is open until something has settled it.

use std::collections::BTreeMap;

use fivetran_lineage_clients::error::Error;
use fivetran_lineage_clients::snowflake::sql::QueryError;
use serde::Serialize;

use super::questions::{ALL, Question};
use crate::output::text;

#[derive(Default)]
pub struct Findings(BTreeMap<&'static str, (Option<bool>, Option<String>)>);

#[derive(Serialize)]
pub struct Finding {
    key: String,
    question: &'static str,
    /// There is none where the question is not settled.
    answer: Option<bool>,
    meaning: Option<&'static str>,
    /// What was seen, or why it is not settled.
    note: Option<String>,
}

/// Why a question got no answer.
pub enum Unanswered {
    /// The check goes on, and the question stays open for this reason.
    Open(String),
    /// The check ends.
    Failed(Error),
}

impl From<Error> for Unanswered {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<QueryError> for Unanswered {
    fn from(error: QueryError) -> Self {
        match error {
            QueryError::Sql(error) => Self::Open(error.to_string()),
            QueryError::Request(error) => Self::Failed(error),
        }
    }
}

impl Findings {
    pub fn answer(&mut self, question: &Question, answer: bool) {
        self.0.insert(question.key, (Some(answer), None));
    }

    pub fn answer_noting(&mut self, question: &Question, answer: bool, note: impl ToString) {
        self.0
            .insert(question.key, (Some(answer), Some(note.to_string())));
    }

    pub fn leave_open(&mut self, questions: &[&Question], why: &str) {
        self.0.extend(
            questions
                .iter()
                .map(|question| (question.key, (None, Some(why.to_owned())))),
        );
    }

    pub fn record(&mut self, question: &Question, answer: Result<bool, String>) {
        match answer {
            Ok(answer) => self.answer(question, answer),
            Err(why) => self.leave_open(&[question], &why),
        }
    }

    /// Records an answer or leaves the question open, and passes a failure on.
    pub fn settle(
        &mut self,
        question: &Question,
        answer: Result<bool, Unanswered>,
    ) -> Result<(), Error> {
        match answer {
            Ok(answer) => self.answer(question, answer),
            Err(Unanswered::Open(why)) => self.leave_open(&[question], &why),
            Err(Unanswered::Failed(error)) => return Err(error),
        }
        Ok(())
    }

    pub fn all(&self) -> Vec<Finding> {
        let finding = |question: &Question| {
            let unasked = (None, Some("the run ended before this".to_owned()));
            let (answer, note) = self.0.get(question.key).cloned().unwrap_or(unasked);
            let meaning = answer.map(|yes| if yes { question.if_yes } else { question.if_no });
            Finding {
                key: question.key.to_lowercase(),
                question: question.text,
                answer,
                meaning,
                note,
            }
        };
        ALL.iter().map(finding).collect()
    }
}

/// Notes go under the table, each once, since they quote Snowflake at length.
pub fn as_text(findings: &[Finding]) -> String {
    let mut notes: Vec<&String> = Vec::new();
    let mut rows = Vec::new();
    for Finding {
        question,
        answer,
        meaning,
        note,
        ..
    } in findings
    {
        notes.extend(
            note.iter()
                .filter(|note| !notes.contains(note))
                .collect::<Vec<_>>(),
        );
        let place = notes.iter().position(|known| Some(*known) == note.as_ref());
        let mark = place
            .map(|place| format!(" [{}]", place + 1))
            .unwrap_or_default();
        let answer = answer.map_or("not settled", |yes| if yes { "yes" } else { "no" });
        rows.push([
            question.to_string(),
            format!("{answer}{mark}"),
            meaning.unwrap_or_default().to_owned(),
        ]);
    }
    let notes: String = notes
        .iter()
        .zip(1..)
        .map(|(note, mark)| format!("[{mark}] {}\n", text::safe(note)))
        .collect();
    format!(
        "{}\n{notes}",
        text::table(["QUESTION", "FINDING", "WHAT IT MEANS"], rows)
    )
}

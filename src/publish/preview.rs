//! A run's reading and plan, without the run.

use super::books::Books;
use super::{Job, Publisher, read};
use crate::fault::Result;
use crate::lineage::Reading;
use crate::lineage::plan::{Plan, Situation, plan};

pub struct Preview<'a> {
    pub job: &'a Job,
    pub reading: Reading,
    books: Books<'a>,
}

impl Publisher {
    /// Fivetran's side alone, without columns.
    pub async fn reading(&self, job: &Job) -> Result<Reading> {
        read::connection(self, job).await
    }

    /// Reads all that `publish` would, and writes nothing.
    pub async fn preview<'a>(&'a self, job: &'a Job) -> Result<Preview<'a>> {
        let mut books = Books::look_at(self.ledger.as_ref(), job).await?;
        let reading = self.read(job, &mut books).await?;
        books.count_others(job).await?;
        Ok(Preview { job, reading, books })
    }
}

impl Preview<'_> {
    pub fn situation(&self) -> Situation<'_> {
        self.books.situation(self.job)
    }

    pub fn plan(&self) -> Plan<'_> {
        plan(&self.reading, self.situation())
    }
}

//! What a run would do, as `plan` and `app plan` print it.

mod changes;
mod report;
mod summary;

pub use report::{PlanFormat, PlanReport};

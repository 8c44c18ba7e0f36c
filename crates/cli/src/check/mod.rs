use crate::{CliError, Context, Result, Verdict};

#[derive(clap::Args)]
pub struct Arguments {}

pub async fn run(_: Arguments, _: &Context) -> Result<Verdict> {
    Err(CliError::misuse("this command is not built yet"))
}

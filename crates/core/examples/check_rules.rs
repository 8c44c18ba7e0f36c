//! Checks a file of rules as the Lambda will at its start. The build runs this before it packs the file.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use fivetran_lineage_core::Rules;

fn main() -> ExitCode {
    let Some(path) = std::env::args_os().nth(1) else {
        eprintln!("usage: check_rules FILE");
        return ExitCode::FAILURE;
    };
    match check(path.as_ref()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cannot use the rules in {}: {error}", path.display());
            ExitCode::FAILURE
        }
    }
}

fn check(path: &Path) -> Result<(), Box<dyn Error>> {
    // The Lambda decodes it so too. Its own function is in a crate that takes minutes to build.
    Rules::parse(&encoding_rs::UTF_8.decode(&std::fs::read(path)?).0)?;
    Ok(())
}

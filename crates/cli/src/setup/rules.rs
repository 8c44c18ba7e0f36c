//! `setup rules`: what the build does with the rules, for a release whose user has no Rust.

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use fivetran_lineage_core::Rules;
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::{CliError, Context, Result, Verdict, output};

const BINARY: &str = "bootstrap";
/// The template sets `LINEAGE_RULES` to this path.
const RULES: &str = "rules.toml";

/// Check the rules, and put them into a release's lambda.zip
///
/// The rules are those of --lineage-rules. With --stack alone they are the deployed stack's, which an upgrade then
/// keeps.
#[derive(clap::Args)]
pub struct Arguments {
    /// The Lambda's package, which is changed in place
    #[arg(value_name = "ZIP")]
    package: PathBuf,
}

pub fn run(Arguments { package }: Arguments, context: &Context) -> Result<Verdict> {
    let rules = match (&context.variables.rules, &context.stack) {
        (Some(source), _) => source
            .read()
            .and_then(|text| Rules::parse(&text).map(|_| text))
            .map_err(|cause| CliError::Misuse(format!("cannot use the rules: {cause}")))?,
        (None, Some(_)) => String::new(),
        (None, None) => {
            return Err(CliError::misuse(
                "give --lineage-rules FILE, or --stack NAME to keep that stack's rules",
            ));
        }
    };
    let shown = package.display();
    let packed = with_rules(&package, &rules).map_err(|cause| {
        CliError::Misuse(format!(
            "cannot read {shown} as a release's lambda.zip: {cause}"
        ))
    })?;
    fs::write(&package, packed)
        .map_err(|cause| CliError::Failure(format!("cannot write {shown}: {cause}")))?;
    output::print(&format!("The rules are valid, and are now in {shown}.\n"))?;
    Ok(Verdict::Clean)
}

fn with_rules(package: &Path, rules: &str) -> ZipResult<Vec<u8>> {
    let mut old = ZipArchive::new(fs::File::open(package)?)?;
    let mut new = ZipWriter::new(Cursor::new(Vec::new()));
    new.raw_copy_file(old.by_name(BINARY)?)?;
    new.start_file(RULES, SimpleFileOptions::default().unix_permissions(0o644))?;
    new.write_all(rules.as_bytes())?;
    Ok(new.finish()?.into_inner())
}

//! `map`: the graph as one HTML file. The page's source is in page/, and `make test-browser` tests it.

mod html;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use fivetran_lineage_graph::map::Map;
use tracing::Level;

use crate::graph_source::{GraphSource, draft_beside, snapshot_age};
use crate::output::{self, text::safe};
use crate::{CliError, Context, Result, Verdict};

/// Write a map of every connection's lineage, as one HTML file that opens with no network
///
/// The file has names of tables, columns, roles and clients, and no data or secret. Whatever could not be read is
/// shown on the page as a gap, and the exit code is still 0.
#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    source: GraphSource,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let path = &arguments.output;
    let cannot_write = |error: io::Error| format!("cannot write {}: {error}", path.display());
    // A wrong path should not cost a long wait.
    draft_beside(path).map_err(|error| CliError::Misuse(cannot_write(error)))?;

    let mut loader = arguments.source.open(context).await?;
    loader.everything(|_| true).await?;
    let map = Map::of(&loader.graph);
    save(&map, path).map_err(|error| CliError::Failure(cannot_write(error)))?;

    for gap in &map.gaps {
        output::log_to_stderr(Level::WARN, gap);
    }
    let wrote = format!("Wrote {}", path.display());
    let lines = [wrote].into_iter().chain(snapshot_age(&loader.graph));
    output::print(&String::from_iter(lines.map(|line| safe(&line) + "\n")))?;
    Ok(Verdict::Clean)
}

fn save(map: &Map, path: &Path) -> io::Result<()> {
    let mut draft = draft_beside(path)?;
    draft.write_all(html::page(&serde_json::to_string(map)?).as_bytes())?;
    draft.persist(path)?;
    Ok(())
}

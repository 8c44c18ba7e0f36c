//! `snapshot`: the graph as a file, from which the questions are answered with no key.

use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use fivetran_lineage_graph::snapshot::{self, MAX_BYTES};
use fivetran_lineage_graph::{Connection, Graph};
use serde::Serialize;
use tracing::Level;

use crate::graph_source::{self, LiveSource, draft_beside};
use crate::output::text::{counted, safe};
use crate::output::{self, Format};
use crate::{CliError, Context, Result, Verdict};

/// Write the graph to a file, for `check`, `stale`, `unused` and `map` to answer from with no key
///
/// The file has names of tables, columns, roles and clients, and no data or secret. It is written whole or not at all.
/// Exits 1 if something could not be read: the file then says what, and passes nothing that this may hide.
#[derive(clap::Args)]
pub struct Arguments {
    /// By id or by name [default: all that load this Snowflake account]
    #[arg(value_name = "CONNECTION")]
    connections: Vec<String>,
    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    source: LiveSource,
}

#[derive(Serialize)]
struct SnapshotReport {
    file: String,
    bytes: u64,
    connections: usize,
    tables: usize,
    objects: usize,
    gaps: Vec<String>,
    notes: Vec<String>,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let path = &arguments.output;
    let cannot_write = |error: io::Error| format!("cannot write {}: {error}", path.display());
    // A wrong path should not cost a long wait, and an interrupted wait should leave no file behind.
    draft_beside(path).map_err(|error| CliError::Misuse(cannot_write(error)))?;

    let mut loader = arguments.source.loader(context).await?;
    loader.connections().await?;
    let ids = graph_source::choose(&loader.graph, &arguments.connections)?;
    let is_chosen = |connection: &Connection| ids.contains(&connection.id);
    loader.everything(is_chosen).await?;
    if let Some(cause) = loader.outage() {
        return Err(CliError::Failure(format!(
            "no snapshot was written: {cause}"
        )));
    }
    let graph = &loader.graph;
    let bytes =
        save(graph, is_chosen, path).map_err(|error| CliError::Failure(cannot_write(error)))?;

    let chosen = graph.connections.iter().filter(|it| is_chosen(it));
    let report = SnapshotReport {
        file: path.display().to_string(),
        bytes,
        connections: ids.len(),
        tables: chosen.flat_map(Connection::loaded_tables).count(),
        objects: graph.objects.len(),
        gaps: graph.describe_gaps(&graph.gaps),
        notes: graph.notes.iter().cloned().collect(),
    };
    arguments
        .format
        .print(&report, |report| report.as_text(graph))?;
    for gap in &report.gaps {
        output::log_to_stderr(Level::ERROR, gap);
    }
    Ok(Verdict::findings_if(!report.gaps.is_empty()))
}

/// Returns the file's size.
fn save(graph: &Graph, is_chosen: impl Fn(&Connection) -> bool, path: &Path) -> io::Result<u64> {
    let draft = draft_beside(path)?;
    snapshot::write(graph, is_chosen, BufWriter::new(draft.as_file()))?;
    draft.as_file().sync_all()?;
    let bytes = draft.as_file().metadata()?.len();
    if bytes > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(io::Error::other(format!(
            "it would have more than {limit} MiB; name fewer connections"
        )));
    }
    draft.persist(path)?;
    Ok(bytes)
}

impl SnapshotReport {
    fn as_text(&self, graph: &Graph) -> String {
        let summary = format!(
            "Wrote {}: {}, {} and {}{}.",
            self.file,
            counted(self.connections, "connection"),
            counted(self.tables, "loaded table"),
            counted(self.objects, "object"),
            match self.gaps.len() {
                0 => String::new(),
                gaps => format!(", with {}", counted(gaps, "gap")),
            }
        );
        let period = graph.period.map(|period| period.to_string());
        let lines = [&summary].into_iter().chain(&period).chain(&self.notes);
        lines.map(|line| safe(line) + "\n").collect()
    }
}

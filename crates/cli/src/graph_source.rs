//! Where a question's graph comes from: the vendors, or a snapshot.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_graph::{Graph, LoadError, Loader, Monitor, Options};
use indicatif::ProgressBar;
use jiff::Timestamp;
use tempfile::NamedTempFile;

use crate::connections::{self, Chosen};
use crate::output::text::counted;
use crate::{CliError, Context, Result, output};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args)]
pub struct GraphSource {
    /// Answer from a file that `snapshot` wrote, with no key and no network
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// Call nothing safe or unused from an older snapshot: a number of days, or a time such as 36h
    #[arg(long, value_name = "AGE", default_value = "14", value_parser = age)]
    max_age: Duration,
    #[command(flatten)]
    live: LiveSource,
}

#[derive(Default, clap::Args)]
pub struct LiveSource {
    /// Count the reads of this many days [default: 90]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=365))]
    days: Option<u32>,
    /// Name the users who read, beside their roles and clients
    #[arg(long)]
    with_users: bool,
    /// Stop after this many lineage queries [default: 500, and more for many tables]
    #[arg(long, value_name = "N")]
    max_queries: Option<NonZeroUsize>,
    /// Stop after this many tables and columns [default: 5000, and more for many tables]
    #[arg(long, value_name = "N")]
    max_nodes: Option<NonZeroUsize>,
}

impl GraphSource {
    /// Returns a loader whose graph has the connections.
    pub async fn open<'a>(&self, context: &'a Context) -> Result<Loader<'a>> {
        let options = Options {
            max_age: Some(self.max_age),
            ..self.live.options()
        };
        let mut loader = match &self.snapshot {
            Some(path) => Loader::from_snapshot(path, options)?,
            None => self.live.loader(context).await?,
        };
        loader.connections().await?;
        Ok(loader)
    }
}

impl LiveSource {
    pub fn of_days(days: u32) -> Self {
        Self {
            days: Some(days),
            ..Self::default()
        }
    }

    /// Returns a loader that has asked nothing yet.
    pub async fn loader<'a>(&self, context: &'a Context) -> Result<Loader<'a>> {
        let monitor = Box::new(Terminal {
            context,
            bars: RefCell::default(),
        });
        Ok(Loader::live(
            context.catalog().await?,
            self.options(),
            monitor,
        ))
    }

    pub fn options(&self) -> Options {
        Options {
            days: self.days,
            with_users: self.with_users,
            max_age: None,
            max_queries: self.max_queries.map(NonZeroUsize::get),
            max_nodes: self.max_nodes.map(NonZeroUsize::get),
        }
    }
}

/// Returns the ids of the connections that were typed, by id or by name. If none was, it returns them all.
pub fn choose(graph: &Graph, typed: &[String]) -> Result<BTreeSet<String>> {
    let all = graph.connections.iter().map(|connection| Chosen {
        id: connection.id.clone(),
        name: connection.name.clone(),
    });
    let all = Vec::from_iter(all);
    if typed.is_empty() {
        return Ok(all.into_iter().map(|chosen| chosen.id).collect());
    }
    let place = match graph.is_from_snapshot {
        true => "in the snapshot",
        false => "that loads this Snowflake account",
    };
    let find = |typed: &String| connections::find(&all, typed.trim(), place);
    (typed.iter().map(find))
        .map(|found| Ok(found.map_err(CliError::Failure)?.id.clone()))
        .collect()
}

/// Says how old the graph is, if it is from a snapshot.
pub fn snapshot_age(graph: &Graph) -> Option<String> {
    let hours = Timestamp::now().duration_since(graph.taken_at).as_hours();
    let age = match usize::try_from(hours).unwrap_or_default() {
        0 => "less than an hour".into(),
        hours @ 1..48 => counted(hours, "hour"),
        hours => counted(hours / 24, "day"),
    };
    let taken_at = graph.taken_at.strftime("%F %R");
    (graph.is_from_snapshot).then(|| format!("From a snapshot taken at {taken_at} UTC, {age} ago."))
}

/// Opens a file that can take the place of `path` at one stroke, so that nobody sees half of it.
pub fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut builder = tempfile::Builder::new();
    // The file is made to be passed on, so it gets the rights of any other.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    builder.tempfile_in(folder.unwrap_or(Path::new(".")))
}

fn age(typed: &str) -> std::result::Result<Duration, &'static str> {
    match typed.parse::<u32>() {
        Ok(days) => Ok(DAY * days),
        Err(_) => humantime::parse_duration(typed)
            .map_err(|_| "give a number of days, or a time such as 36h"),
    }
}

impl From<LoadError> for CliError {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Snapshot(message) => Self::Misuse(message),
            error => Self::Failure(error.to_string()),
        }
    }
}

struct Terminal<'a> {
    context: &'a Context,
    bars: RefCell<BTreeMap<&'static str, ProgressBar>>,
}

impl Monitor for Terminal<'_> {
    fn deadline(&self) -> Deadline {
        self.context.deadline()
    }

    fn progress(&self, unit: &'static str, done: usize, total: usize) {
        let mut bars = self.bars.borrow_mut();
        if done < total {
            let bar = bars.entry(unit);
            let bar = bar.or_insert_with(|| output::progress_bar(unit, total));
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        } else if let Some(bar) = bars.remove(unit) {
            bar.finish_and_clear();
        }
    }
}

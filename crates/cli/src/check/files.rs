//! Reads the migrations, or the two schema files, that a check is given.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use fivetran_lineage_clients::text_file;
use fivetran_lineage_graph::Connection;
use fivetran_lineage_graph::check::dialect_of;
use fivetran_lineage_schema::{self as schema, Dialect, Reading, SourceFile};
use walkdir::WalkDir;

use crate::{CliError, Result};

pub const STANDARD_INPUT: &str = "standard input";
const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_TOTAL_BYTES: usize = 128 << 20;
const MAX_FILES_IN_FOLDER: usize = 20_000;

#[derive(clap::Args)]
#[group(id = "files", multiple = true)]
pub struct Arguments {
    /// Judge the net effect of these SQL files, in this order. A folder's files are put in order; - is standard input
    #[arg(long, value_name = "FILE|FOLDER|-", num_args = 1..)]
    migration: Vec<PathBuf>,
    /// Pass a folder that has no migration, as when a pull request changes only a down file
    #[arg(long, requires = "migration")]
    allow_empty: bool,
    /// The schema as it is: Rails's schema.rb, a Prisma schema, or a dump of pg_dump or mysqldump
    #[arg(
        long,
        value_name = "FILE",
        requires = "after",
        conflicts_with = "migration"
    )]
    before: Option<PathBuf>,
    /// The schema as it would be
    #[arg(
        long,
        value_name = "FILE",
        requires = "before",
        conflicts_with = "migration"
    )]
    after: Option<PathBuf>,
}

#[derive(Default)]
pub struct Files {
    /// Each has its name and its text.
    texts: Vec<(String, String)>,
    are_schemas: bool,
    bytes: usize,
    /// These are down files, or no migrations.
    pub left_out: Vec<String>,
}

impl Files {
    pub fn read(arguments: &Arguments) -> Result<Self> {
        let mut files = Self::default();
        if let (Some(before), Some(after)) = (&arguments.before, &arguments.after) {
            files.are_schemas = true;
            files.add(before)?;
            files.add(after)?;
            if name_of(before) == name_of(after) {
                return Err(CliError::misuse(
                    "--before and --after name the same file, which can show no change",
                ));
            }
            return Ok(files);
        }
        // A pattern gives an up file with its down file, and the two together would seem to change nothing.
        let names = BTreeSet::from_iter(arguments.migration.iter().map(|path| name_of(path)));
        let is_down = |path: &PathBuf| {
            let name = name_of(path);
            let up_half = name
                .strip_suffix("down.sql")
                .map(|stem| format!("{stem}up.sql"));
            path.is_file()
                && (schema::is_down_file(&name) || up_half.is_some_and(|up| names.contains(&up)))
        };
        let keeps_down_files = arguments.migration.iter().all(is_down);
        let mut seen = BTreeSet::new();
        for given in &arguments.migration {
            let paths = if given != "-" && given.is_dir() {
                files.list(given, arguments.allow_empty)?
            } else if is_down(given) && !keeps_down_files {
                files.left_out.push(name_of(given));
                continue;
            } else {
                vec![given.clone()]
            };
            for path in paths.iter().filter(|path| seen.insert(name_of(path))) {
                files.add(path)?;
            }
        }
        Ok(files)
    }

    pub fn changes(&self, connection: &Connection, schema: Option<&str>) -> Result<Reading> {
        let files = Vec::from_iter(
            self.texts
                .iter()
                .map(|(name, text)| SourceFile { name, text }),
        );
        if files.is_empty() {
            return Ok(Reading::default());
        }
        let dialect = dialect_of(connection).ok_or_else(|| {
            CliError::Misuse(format!(
                "files are read for PostgreSQL, MySQL and SQL Server, but this connection's service is {}; name the \
                 tables and columns instead",
                connection.service
            ))
        })?;
        let database = connection
            .database
            .as_deref()
            .filter(|_| dialect == Dialect::MySql);
        match files[..] {
            [before, after] if self.are_schemas => schema::compare_schemas(dialect, before, after),
            _ => schema::read_migrations(dialect, schema.or(database), &files),
        }
        .map_err(CliError::misuse)
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        let name = name_of(path);
        let text = match path == "-" {
            true => text_file::read_from(std::io::stdin().lock(), MAX_FILE_BYTES),
            false => text_file::read(path, MAX_FILE_BYTES),
        };
        let text = text.map_err(|error| unreadable(path, error))?;
        self.bytes += text.len();
        if self.bytes > MAX_TOTAL_BYTES {
            let cause = format!(
                "the files are over {} MiB in all; give only new migrations",
                MAX_TOTAL_BYTES >> 20
            );
            return Err(unreadable(path, cause));
        }
        self.texts.push((name, text));
        Ok(())
    }

    /// Returns a folder's migrations in the order in which they run.
    fn list(&mut self, folder: &Path, allow_empty: bool) -> Result<Vec<PathBuf>> {
        let mut found = BTreeSet::new();
        let walk = WalkDir::new(folder).follow_links(true).into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
            let entry = entry.map_err(|error| unreadable(folder, error))?;
            if entry.file_type().is_file() {
                let within = entry.path().strip_prefix(folder).unwrap_or(entry.path());
                found.insert(within.to_string_lossy().into_owned());
            }
            if found.len() > MAX_FILES_IN_FOLDER {
                let cause = format!(
                    "it has more than {MAX_FILES_IN_FOLDER} files; give only new migrations"
                );
                return Err(unreadable(folder, cause));
            }
        }
        let ordered = schema::migration_order(found.iter().cloned().collect());
        if ordered.is_empty() && !allow_empty {
            return Err(unreadable(
                folder,
                "it has no migration, down files aside; check the path",
            ));
        }
        ordered.iter().for_each(|name| _ = found.remove(name));
        self.left_out
            .extend(found.iter().map(|name| name_of(&folder.join(name))));
        Ok(ordered.iter().map(|name| folder.join(name)).collect())
    }
}

/// GitHub finds an annotation's file only without a leading `./`.
fn name_of(path: &Path) -> String {
    match path.strip_prefix(".") {
        _ if path == "-" => STANDARD_INPUT.into(),
        Ok(rest) if rest != "" => rest.display().to_string(),
        _ => path.display().to_string(),
    }
}

fn unreadable(path: &Path, cause: impl Display) -> CliError {
    CliError::Misuse(format!("cannot read {}: {cause}", name_of(path)))
}

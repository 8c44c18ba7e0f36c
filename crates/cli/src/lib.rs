//! The command: a file for each subcommand, over the same settings and the same `publish` as the Lambda.

// The AWS SDK's futures nest deeply.
#![recursion_limit = "256"]

mod answer;
mod app;
mod check;
mod connections;
mod context;
mod destinations;
mod diagnostics;
mod doctor;
mod each_edge;
mod explain;
mod graph_source;
mod impact;
mod inventory;
mod live_check;
mod map;
mod output;
mod plan;
mod preview;
mod publishing;
mod queue_counts;
mod remove;
mod settings;
mod setup;
mod snapshot;
mod snowflake_names;
mod spelling;
mod stale;
mod status;
mod streams;
mod sync;
mod unused;
mod verify;
mod webhook_address;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use context::Context;
use fivetran_lineage_clients::error::Error;
use fivetran_lineage_clients::logging;
use tracing::Level;

const EXIT_FAILURE: u8 = 1;
const EXIT_MISUSE: u8 = 2;
const EXIT_UNKNOWN: u8 = 3;

/// Puts the true source of every Fivetran-loaded table into Snowflake's lineage graph
///
/// Results go to stdout; progress and logs to stderr. The exit code is 0 for success, 1 for a failure or a finding,
/// and 2 for misuse. `check`, `stale` and `unused` exit with 3 when they cannot tell.
#[derive(Parser)]
#[command(name = "fivetran-lineage", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: settings::Sources,
}

#[derive(Subcommand)]
enum Command {
    Plan(plan::Arguments),
    Sync(sync::Arguments),
    Verify(verify::Arguments),
    Status(status::Arguments),
    Remove(remove::Arguments),
    Streams(streams::Arguments),
    Doctor(doctor::Arguments),
    #[command(subcommand)]
    Setup(setup::Step),
    App(app::Arguments),
    Impact(impact::Arguments),
    Check(check::Arguments),
    Explain(explain::Arguments),
    Inventory(inventory::Arguments),
    Snapshot(snapshot::Arguments),
    Stale(stale::Arguments),
    Unused(unused::Arguments),
    Map(map::Arguments),
    #[command(hide = true)]
    LiveCheck(live_check::Arguments),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

/// How a command that ran to its end came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Clean,
    Findings,
    /// Something that the answer depends on could not be read.
    Unknown,
}

impl Verdict {
    fn findings_if(found: bool) -> Self {
        if found { Self::Findings } else { Self::Clean }
    }
}

/// Why a command could not run to its end.
#[derive(Debug)]
enum CliError {
    /// The arguments or the settings are wrong.
    Misuse(String),
    Failure(String),
}

impl CliError {
    fn misuse(cause: impl ToString) -> Self {
        Self::Misuse(cause.to_string())
    }
}

impl From<Error> for CliError {
    fn from(error: Error) -> Self {
        Self::Failure(error.to_string())
    }
}

type Result<T> = std::result::Result<T, CliError>;

/// Runs the command that the process's arguments give.
#[tokio::main(flavor = "current_thread")]
pub async fn main() -> ExitCode {
    let matches = settings::hide_unused_settings(Arguments::command()).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // For a question, the code 1 is an answer, which a failure is not.
    let failure = match arguments.command {
        Command::Check(_) | Command::Stale(_) | Command::Unused(_) => EXIT_UNKNOWN,
        _ => EXIT_FAILURE,
    };
    // A release build cannot unwind, and would otherwise end by a signal.
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print_panic(panic);
        eprintln!("error: this is a fault of fivetran-lineage; please report it");
        std::process::exit(failure.into());
    }));
    let (code, message) = match run(arguments).await {
        Ok(Verdict::Clean) => return ExitCode::SUCCESS,
        Ok(Verdict::Findings) => return ExitCode::from(EXIT_FAILURE),
        Ok(Verdict::Unknown) => return ExitCode::from(EXIT_UNKNOWN),
        Err(CliError::Failure(message)) => (failure, message),
        Err(CliError::Misuse(message)) => (EXIT_MISUSE, message),
    };
    output::log_to_stderr(Level::ERROR, &message);
    ExitCode::from(code)
}

async fn run(Arguments { command, settings }: Arguments) -> Result<Verdict> {
    if let Command::Completions { shell } = command {
        let mut script = Vec::new();
        clap_complete::generate(
            shell,
            &mut Arguments::command(),
            "fivetran-lineage",
            &mut script,
        );
        return output::print(&String::from_utf8_lossy(&script)).map(|()| Verdict::Clean);
    }
    let context = match (start(settings).await, &command) {
        (Err(error), Command::Doctor(arguments)) => {
            return doctor::without_settings(arguments, error);
        }
        (started, _) => started?,
    };
    match command {
        Command::Plan(arguments) => plan::run(arguments, &context).await,
        Command::Sync(arguments) => sync::run(arguments, &context).await,
        Command::Verify(arguments) => verify::run(arguments, &context).await,
        Command::Status(arguments) => status::run(arguments, &context).await,
        Command::Remove(arguments) => remove::run(arguments, &context).await,
        Command::App(arguments) => app::run(arguments, &context).await,
        Command::Impact(arguments) => impact::run(arguments, &context).await,
        Command::Check(arguments) => check::run(arguments, &context).await,
        Command::Explain(arguments) => explain::run(arguments, &context).await,
        Command::Inventory(arguments) => inventory::run(arguments, &context).await,
        Command::Snapshot(arguments) => snapshot::run(arguments, &context).await,
        Command::Stale(arguments) => stale::run(arguments, &context).await,
        Command::Unused(arguments) => unused::run(arguments, &context).await,
        Command::Map(arguments) => map::run(arguments, &context).await,
        Command::Streams(arguments) => streams::run(arguments, &context).await,
        Command::Doctor(arguments) => doctor::run(arguments, &context).await,
        Command::Setup(step) => setup::run(step, &context).await,
        Command::LiveCheck(arguments) => live_check::run(arguments, &context).await,
        Command::Completions { .. } => Ok(Verdict::Clean),
    }
}

async fn start(settings: settings::Sources) -> Result<Context> {
    let context = Context::load(settings).await?;
    logging::start(context.variables.get("RUST_LOG"), Level::WARN, output::log)
        .map_err(CliError::misuse)?;
    Ok(context)
}

//! What every subcommand starts from.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_clients::aws::Aws;
use fivetran_lineage_clients::config::{Settings, Variables};
use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::http::RetryPolicy;
use fivetran_lineage_core::Owner;
use fivetran_lineage_core::plan::Policy;
use fivetran_lineage_sync::ledger::Ledger;
use fivetran_lineage_sync::publish::{Job, Previewer, Publisher};
use futures_util::{StreamExt, stream};
use tracing::Level;

use super::settings::{Gathered, Sources, Stack};
use super::{CliError, Result, output};

/// Longer work goes on in another round. A command that is killed blocks its connection for this long at most.
const ROUND: Duration = Duration::from_secs(5 * 60);
/// The vendors' own limits bound the requests. This bounds the memory, and the leases that are held at once.
const CONNECTION_CONCURRENCY: usize = 16;
/// By convention, a process that SIGINT ends has this exit code.
const INTERRUPTED: i32 = 130;

pub struct Context {
    pub variables: Variables,
    /// A variable in the shell may be meant for another tool, so some choices heed only the flags or the env file.
    pub flags: Variables,
    pub env_file: Variables,
    pub stack: Option<Stack>,
    pub aws: Aws,
    /// These flags make the command differ from the stack's worker.
    stack_overrides: Vec<String>,
    interrupted: Arc<AtomicBool>,
}

impl Context {
    pub async fn load(sources: Sources) -> Result<Self> {
        let aws = Aws::new(RetryPolicy::default());
        let Gathered {
            variables,
            flags,
            env_file,
            stack,
            stack_overrides,
        } = sources.gather(&aws).await?;
        Ok(Self {
            variables,
            flags,
            env_file,
            stack,
            aws,
            stack_overrides,
            interrupted: Arc::default(),
        })
    }

    pub fn settings(&self) -> Result<Settings> {
        Settings::read(&self.variables).map_err(CliError::misuse)
    }

    /// Each client asks for its credentials only when it is first used.
    pub async fn publisher(&self) -> Result<Publisher> {
        Publisher::new(self.settings()?, &self.aws)
            .await
            .map_err(CliError::misuse)
    }

    pub async fn previewer(&self) -> Result<Previewer> {
        Ok(Previewer::new(self.catalog_as_given().await?, self.ledger().await?).await?)
    }

    /// Settings that bring no rule get the rules on record, so that every command names things as the worker does.
    pub async fn catalog(&self) -> Result<Catalog> {
        let mut catalog = self.catalog_as_given().await?;
        if catalog.settings.rules.is_blank()
            && let Some(ledger) = self.ledger().await?
        {
            let applied = ledger.apply_rules(&mut catalog.settings).await;
            applied.map_err(|error| {
                CliError::Failure(format!(
                    "LINEAGE_RULES has no rule, so the ledger must say which are in force: {error}"
                ))
            })?;
        }
        Ok(catalog)
    }

    pub async fn catalog_as_given(&self) -> Result<Catalog> {
        Catalog::new(self.settings()?, &self.aws)
            .await
            .map_err(CliError::misuse)
    }

    pub async fn ledger(&self) -> Result<Option<Ledger>> {
        Ledger::open(&self.settings()?, &self.aws)
            .await
            .map_err(CliError::misuse)
    }

    pub fn deadline(&self) -> Deadline {
        Deadline::interruptible(ROUND, self.interrupted.clone())
    }

    pub fn job(&self, owner: &str, policy: Policy) -> Job {
        Job::new(
            Owner::from_key(owner),
            format!("command-{:x}", fastrand::u64(..)),
            policy,
            self.deadline(),
        )
    }

    /// Works on several connections side by side, and returns the results in their order.
    pub async fn each_connection<'c, C, T>(
        &self,
        connections: &'c [C],
        work: impl AsyncFn(&'c C) -> T,
    ) -> Vec<T> {
        let bar = output::progress_bar("connections", connections.len());
        let work = &work;
        let numbered = stream::iter(connections)
            .enumerate()
            .map(|(place, connection)| async move { (place, work(connection).await) });
        let finished = numbered
            .buffer_unordered(CONNECTION_CONCURRENCY)
            .inspect(|_| bar.inc(1));
        let mut results: Vec<_> = finished.collect().await;
        bar.finish_and_clear();
        results.sort_unstable_by_key(|(place, _)| *place);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Refuses to write other edges than the stack's worker would, which it would only undo.
    pub fn check_agrees_with_stack(&self) -> Result<()> {
        match self.stack_overrides.first() {
            Some(flag) => Err(CliError::Misuse(format!(
                "{flag} differs from the stack; preview it with `plan`, and then deploy it"
            ))),
            None => Ok(()),
        }
    }

    /// From here on, Ctrl-C ends a run as its deadline would: calls in flight finish and are recorded.
    pub fn catch_interrupts(&self) {
        let interrupted = self.interrupted.clone();
        tokio::spawn(async move {
            while tokio::signal::ctrl_c().await.is_ok() {
                if interrupted.swap(true, Ordering::Relaxed) {
                    // The ledger is written ahead, so this too leaves it sound.
                    std::process::exit(INTERRUPTED);
                }
                output::log_to_stderr(
                    Level::WARN,
                    "stopping after the calls in flight; press Ctrl-C again to stop at once",
                );
            }
        });
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}

//! `app plan` and `app sync`: a Next.js app's tables, routes and pages.

mod catalog;

use std::path::PathBuf;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_core::identifier;
use fivetran_lineage_nextjs::{App, AppProblem, Deployment, Graph};
use fivetran_lineage_sync::publish::{Job, Lineage};
use serde::Serialize;
use tracing::Level;

use super::connections::Chosen;
use super::output::text::{WARNING, counted, paint, safe};
use super::output::{self, Format};
use super::preview::{PlanFormat, PlanReport};
use super::publishing::{self, Overrides};
use super::{CliError, Context, Result, Verdict};

/// Put a Next.js app into the graph: from tables to API routes, by column, and on to pages
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the app's edges that a sync would add and remove. Writes nothing
    Plan {
        #[command(flatten)]
        arguments: AppArguments,
        #[arg(long, value_enum, default_value_t)]
        format: PlanFormat,
    },
    /// Send the app's edges, and remove those that no longer hold
    Sync {
        #[command(flatten)]
        arguments: AppArguments,
        #[command(flatten)]
        overrides: Overrides,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
}

#[derive(clap::Args)]
struct AppArguments {
    /// The folder that holds the app's package.json
    dir: PathBuf,
    /// The app's name in the graph [default: the name in package.json]
    #[arg(long, value_name = "NAME", value_parser = app_name)]
    name: Option<String>,
    /// The value of an environment variable, or of a name that only the deployment knows. May be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = name_and_value)]
    vars: Vec<(String, String)>,
    /// The database that the app is deployed to
    #[arg(long, value_name = "NAME", value_parser = one_name)]
    database: Option<String>,
    /// The schema that the app is deployed to
    #[arg(long, value_name = "NAME", value_parser = one_name)]
    schema: Option<String>,
    /// Take the column lists from this JSON file, and not from Snowflake: {"DB.SCHEMA.TABLE": ["COLUMN", …]}
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Exit with 1 if anything could not be resolved
    #[arg(long)]
    strict: bool,
}

fn name_and_value(typed: &str) -> std::result::Result<(String, String), &'static str> {
    match typed.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => Ok((name.trim().into(), value.into())),
        _ => Err("write it as NAME=VALUE; the value may be empty"),
    }
}

fn app_name(typed: &str) -> std::result::Result<String, &'static str> {
    match typed.trim() {
        "" => Err("give a name, such as the one that the app is deployed under"),
        name => Ok(name.into()),
    }
}

fn one_name(typed: &str) -> std::result::Result<String, String> {
    identifier::single(typed)?;
    Ok(typed.trim().into())
}

#[derive(Serialize)]
struct WithProblems<'a, T> {
    #[serde(flatten)]
    report: T,
    problems: &'a [AppProblem],
}

pub async fn run(Arguments { action }: Arguments, context: &Context) -> Result<Verdict> {
    match action {
        Action::Plan { arguments, format } => plan(&arguments, format, context).await,
        Action::Sync {
            arguments,
            overrides,
            format,
        } => sync(&arguments, overrides, format, context).await,
    }
}

async fn plan(arguments: &AppArguments, format: PlanFormat, context: &Context) -> Result<Verdict> {
    let previewer = context.previewer().await?;
    let (app, Graph { desired, problems }) = arguments.read(&previewer.catalog, context).await?;
    let mut report = PlanReport::new(&previewer, format)?;
    let job = Job {
        lineage: Lineage::Given(desired),
        ..context.job(&app.id, previewer.catalog.settings.policy)
    };
    report.add(&previewer, job, &app.name).await;
    match format {
        PlanFormat::Json => output::print_json(&WithProblems {
            report: &report,
            problems: &problems,
        })?,
        PlanFormat::Table => report
            .print()
            .and_then(|()| output::print(&as_text(&problems)))?,
        PlanFormat::Events | PlanFormat::Mermaid => {
            problems
                .iter()
                .for_each(|problem| output::log_to_stderr(Level::WARN, &safe(problem)));
            report.print()?;
        }
    }
    Ok(Verdict::findings_if(
        report.has_failures() || arguments.fails_on(&problems),
    ))
}

async fn sync(
    arguments: &AppArguments,
    overrides: Overrides,
    format: Format,
    context: &Context,
) -> Result<Verdict> {
    context.check_agrees_with_stack()?;
    let publisher = context.publisher().await?;
    let (app, Graph { desired, problems }) = arguments.read(&publisher.catalog, context).await?;
    let policy = overrides.of(publisher.catalog.settings.policy);
    let runs = publishing::publish_all(context, &publisher, &[app], policy, |_| {
        Lineage::Given(desired.clone())
    })
    .await;
    let report = WithProblems {
        report: runs.as_json(),
        problems: &problems,
    };
    format.print(&report, |_| runs.as_text() + &as_text(&problems))?;
    Ok(Verdict::findings_if(
        runs.verdict(context)? == Verdict::Findings || arguments.fails_on(&problems),
    ))
}

impl AppArguments {
    async fn read(
        &self,
        Catalog { snowflake, .. }: &Catalog,
        context: &Context,
    ) -> Result<(Chosen, Graph)> {
        let listed = self
            .catalog
            .as_deref()
            .map(catalog::from_file)
            .transpose()
            .map_err(CliError::Misuse)?;
        let deployment = Deployment {
            name: self.name.clone(),
            vars: self.vars.iter().cloned().collect(),
            database: self.database.clone(),
            schema: self.schema.clone(),
        };
        let app = App::read(&self.dir, deployment).map_err(CliError::Misuse)?;
        let columns = match listed {
            Some(columns) => columns,
            None => catalog::from_snowflake(snowflake, app.tables(), &context.deadline())
                .await
                .map_err(|error| {
                    CliError::Failure(format!(
                        "cannot look up the tables' columns: {error}; with --catalog FILE, none is looked up"
                    ))
                })?,
        };
        let id = app.namespace();
        let graph = app.graph(columns, &snowflake.account);
        Ok((
            Chosen {
                id,
                name: graph.desired.name.clone(),
            },
            graph,
        ))
    }

    fn fails_on(&self, problems: &[AppProblem]) -> bool {
        self.strict && !problems.is_empty()
    }
}

fn as_text(problems: &[AppProblem]) -> String {
    if problems.is_empty() {
        return String::new();
    }
    let heading = paint(
        WARNING,
        format!("{} not resolved:", counted(problems.len(), "thing")),
    );
    problems
        .iter()
        .fold(format!("\n{heading}\n"), |text, problem| {
            text + &format!("  {}\n", safe(problem))
        })
}

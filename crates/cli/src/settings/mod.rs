//! Where the command's settings come from: flags, then an env file, then the environment; or a deployed stack.

mod env_file;
mod flags;
mod help;
mod stack;

use std::path::PathBuf;

use fivetran_lineage_clients::aws::{Aws, Credentials};
use fivetran_lineage_clients::config::{NAMES, Variables, values};
use flags::Flags;
pub use help::hide_unused_settings;
pub use stack::Stack;
use tracing::Level;

use super::{Result, output};

const TARGET: &str = "SNOWFLAKE_DATABASE";

/// How a vendor is reached and signed in to may differ between a laptop and the stack, as may `Credentials::KEYS`.
/// The other settings decide which edges there are, and what they are called.
const LOCAL: [&str; 10] = [
    "WEBHOOK_SECRET_ID",
    "CREDENTIALS_SECRET_ID",
    "FIVETRAN_WEBHOOK_SECRET",
    "SNOWFLAKE_AUTH",
    "SNOWFLAKE_WAREHOUSE",
    "CONCURRENCY",
    "FIVETRAN_API_URL",
    "SNOWFLAKE_URL",
    "RUST_LOG",
    "AWS_LAMBDA_LOG_LEVEL",
];

#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct Sources {
    /// Take the settings, rules included, from this deployed stack
    #[arg(long, global = true, value_name = "NAME")]
    stack: Option<String>,
    /// Read settings from a file of NAME=value lines
    #[arg(long, global = true, value_name = "FILE")]
    env_file: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub struct Gathered {
    pub variables: Variables,
    pub flags: Variables,
    pub env_file: Variables,
    pub stack: Option<Stack>,
    pub stack_overrides: Vec<String>,
}

impl Sources {
    pub async fn gather(self, aws: &Aws) -> Result<Gathered> {
        let mut variables = Variables::from_environment();
        let (mut flags, mut env_file) = (Variables::default(), Variables::default());
        if let Some(path) = &self.env_file {
            for (name, value) in env_file::read(path)? {
                variables.set(&name, &value);
                env_file.set(&name, &value);
            }
        }
        let stack = match &self.stack {
            Some(name) => Some(Stack::read(aws, name).await?),
            None => None,
        };
        let mut stack_overrides = Vec::new();
        if let Some(stack) = &stack {
            adopt(&mut variables, &stack.variables);
            variables.rules.clone_from(&stack.variables.rules);
            for (name, value) in &self.flags.0 {
                if !is_local(name) && variables.get(name).unwrap_or("") != value.trim() {
                    stack_overrides.push(format!("--{}", flags::long(name)));
                }
            }
        }
        for (name, value) in &self.flags.0 {
            variables.set(name, value);
            flags.set(name, value);
        }
        if stack.is_none() && flags.get(TARGET).is_none() {
            ignore_another_tools_database(&mut variables);
        }
        Ok(Gathered {
            flags,
            env_file,
            variables,
            stack,
            stack_overrides,
        })
    }
}

/// dbt and many apps read a variable of this name. It is ours only beside exactly one `CONNECTOR_ID`.
fn ignore_another_tools_database(variables: &mut Variables) {
    let ids = variables.get("CONNECTOR_ID").map(values::ids);
    let is_ours = matches!(ids, Some(Ok(ids)) if ids.len() == 1);
    if !is_ours && variables.get(TARGET).is_some() {
        variables.set(TARGET, "");
        output::log_to_stderr(
            Level::WARN,
            "SNOWFLAKE_DATABASE is ignored without exactly one CONNECTOR_ID; to name a target's database, set \
             `database` under [groups.ID] in LINEAGE_RULES",
        );
    }
}

fn is_local(name: &str) -> bool {
    LOCAL.contains(&name) || Credentials::KEYS.contains(&name)
}

/// A variable left over in a shell must not rename what the worker has named, even one that the stack leaves unset.
fn adopt(variables: &mut Variables, deployed: &Variables) {
    for name in NAMES {
        match (variables.get(name), deployed.get(name)) {
            (Some(_), _) if is_local(name) => {}
            (own, theirs) => {
                if own.is_some() && own != theirs {
                    output::log_to_stderr(
                        Level::WARN,
                        &format!("{name} is ignored: with --stack, the stack's value counts"),
                    );
                }
                variables.set(name, theirs.unwrap_or_default());
            }
        }
    }
}

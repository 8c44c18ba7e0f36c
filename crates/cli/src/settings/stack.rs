//! The settings of a deployed stack: its function's own environment, and the rules packed in its code.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::time::Duration;

use fivetran_lineage_clients::aws::{Aws, sdk_error};
use fivetran_lineage_clients::config::Variables;
use fivetran_lineage_clients::config::values::RulesSource;
use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::http::{
    Authorization, Http, Request, RetryPolicy, Throttle, is_safe,
};
use fivetran_lineage_clients::text_file;
use fivetran_lineage_core::Rules;

use crate::{CliError, Result};

/// Lambda takes no larger zip.
const MAX_CODE_BYTES: usize = 50 << 20;
const DOWNLOAD_TIME: Duration = Duration::from_secs(120);

pub struct Stack {
    pub variables: Variables,
    outputs: BTreeMap<String, String>,
}

impl Stack {
    pub async fn read(aws: &Aws, name: &str) -> Result<Self> {
        let outputs = read_outputs(aws, name).await?;
        let function = outputs.get("PublisherFunction").ok_or_else(|| {
            CliError::Failure(format!(
                "the stack {name} has no output PublisherFunction; it is not ours, or not deployed yet"
            ))
        })?;
        let Function {
            mut variables,
            code_location,
        } = read_function(aws, function).await?;
        if let Some(id) = outputs.get("WebhookSecretId") {
            variables.set("WEBHOOK_SECRET_ID", id);
        }
        if let Some(RulesSource::File(path)) = &variables.rules {
            let text = packed_file(&code_location, path).await.map_err(|cause| {
                CliError::Failure(format!(
                    "cannot read the rules {path} from the code of the stack {name}: {cause}"
                ))
            })?;
            variables.set("LINEAGE_RULES", &text);
            variables.rules = Some(RulesSource::Text(text));
        }
        Ok(Self { variables, outputs })
    }

    pub fn output(&self, key: &str) -> Option<&str> {
        self.outputs.get(key).map(String::as_str)
    }
}

async fn read_outputs(aws: &Aws, name: &str) -> Result<BTreeMap<String, String>> {
    let client = aws_sdk_cloudformation::Client::new(aws.config().await);
    let request = client.describe_stacks().stack_name(name);
    let described = request.send().await.map_err(|error| {
        let error = sdk_error(&format!("read the stack {name}"), error);
        CliError::Failure(format!(
            "{error}; check --stack, AWS_REGION and your AWS credentials"
        ))
    })?;
    let outputs = described.stacks().iter().flat_map(|stack| stack.outputs());
    Ok(outputs
        .filter_map(|output| Some((output.output_key.clone()?, output.output_value.clone()?)))
        .collect())
}

struct Function {
    variables: Variables,
    /// This URL is signed, and so stays out of every message.
    code_location: String,
}

async fn read_function(aws: &Aws, name: &str) -> Result<Function> {
    let client = aws_sdk_lambda::Client::new(aws.config().await);
    let request = client.get_function().function_name(name);
    let found = request
        .send()
        .await
        .map_err(|error| sdk_error(&format!("read the function {name}"), error))?;
    let environment = found
        .configuration()
        .and_then(|function| function.environment()?.variables())
        .ok_or_else(|| {
            CliError::Failure(format!(
                "cannot read the variables of {name}; you may need kms:Decrypt on its key"
            ))
        })?;
    let mut variables = Variables::default();
    // The function's log level is not the command's.
    for (name, value) in environment.iter().filter(|(name, _)| *name != "RUST_LOG") {
        variables.set(name, value);
    }
    let code_location = found
        .code
        .and_then(|code| code.location)
        .unwrap_or_default();
    Ok(Function {
        variables,
        code_location,
    })
}

async fn packed_file(
    location: &str,
    path: &str,
) -> std::result::Result<String, Box<dyn std::error::Error>> {
    let url = location
        .parse()
        .ok()
        .filter(is_safe)
        .ok_or("Lambda gave no https address for it")?;
    let request = Request::download("Lambda's code store", url, MAX_CODE_BYTES);
    let deadline = Deadline::after(DOWNLOAD_TIME);
    let response = Http::new(RetryPolicy::default())?
        .send(
            &request,
            &Authorization::default(),
            &deadline,
            &Throttle::new(1),
        )
        .await?;
    if !response.status.is_success() {
        return Err(response.to_string().into());
    }
    let mut archive = zip::ZipArchive::new(Cursor::new(response.body))?;
    let file = archive.by_name(
        path.trim_start_matches("/var/task/")
            .trim_start_matches("./"),
    )?;
    Ok(text_file::read_from(file, Rules::MAX_BYTES as u64)?)
}

//! Finding every bad setting, and which checks can run in spite of them.

use fivetran_lineage_clients::config::Settings;

use super::check::Check;
use super::report::DoctorReport;
use crate::Context;

const ACCOUNT: &str = "SNOWFLAKE_ACCOUNT";
/// With `--stack`, the command may have its own values for these.
const OVERRIDES: [&str; 4] = [
    "CREDENTIALS_SECRET_ID",
    "WEBHOOK_SECRET_ID",
    "SNOWFLAKE_AUTH",
    "SNOWFLAKE_URL",
];

/// The names of the bad settings. A check that depends on one must not run on its default instead.
pub struct BadSettings(Vec<&'static str>);

#[derive(Clone, Copy)]
pub enum Needs {
    Account,
    Method,
    Fivetran,
    Snowflake,
    Selection,
}

impl BadSettings {
    pub fn allow(&self, needs: Needs) -> bool {
        let needed: &[&str] = match needs {
            Needs::Account => &[ACCOUNT],
            Needs::Method => &["SNOWFLAKE_AUTH"],
            Needs::Fivetran => &["FIVETRAN_API_URL"],
            Needs::Snowflake => &[ACCOUNT, "SNOWFLAKE_AUTH", "SNOWFLAKE_URL"],
            Needs::Selection => &["CONNECTOR_ID", "LINEAGE_RULES", "SNOWFLAKE_DATABASE"],
        };
        !needed.iter().any(|name| self.0.contains(name))
    }
}

/// Returns the settings without the bad ones.
pub fn check(context: &Context, report: &mut DoctorReport) -> (Settings, BadSettings) {
    let mut variables = context.variables.clone();
    let mut bad = Vec::new();
    let settings = loop {
        let error = match Settings::read(&variables) {
            Ok(settings) => break settings,
            Err(error) => error,
        };
        let name = error.name;
        report.fail(Check::Settings, error, where_to_correct(name, context));
        variables.set(name, "");
        bad.push(name);
    };
    match settings.account() {
        Ok(account) if bad.is_empty() => {
            _ = report.pass(Check::Settings, format!("valid, for {account}"))
        }
        Err(error) if !bad.contains(&ACCOUNT) => {
            report.error(Check::Settings, &error, "set it");
            bad.push(ACCOUNT);
        }
        _ => {}
    }
    if let Some(stack) = &context.stack {
        let own = OVERRIDES
            .into_iter()
            .filter(|name| context.variables.get(name) != stack.variables.get(name));
        let own: Vec<&str> = own.collect();
        if !own.is_empty() {
            report.note(
                Check::Settings,
                format!("your own {} is checked, not the stack's", own.join(" and ")),
            );
        }
    }
    (settings, BadSettings(bad))
}

fn where_to_correct(name: &str, context: &Context) -> String {
    match &context.stack {
        Some(stack) if stack.variables.get(name) == context.variables.get(name) => {
            let place = if name == "LINEAGE_RULES" {
                "your rules file"
            } else {
                "the stack's parameters"
            };
            format!("correct {name} in {place}, and deploy again")
        }
        _ => format!("correct {name} in the flags, the env file or the environment"),
    }
}

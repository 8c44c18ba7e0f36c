//! `setup secrets`: store the credentials. None comes from an argument, and none is printed.

mod report;

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::PathBuf;

use fivetran_lineage_clients::aws::{Credentials, Fields, Secret};
use fivetran_lineage_clients::config::{Settings, Variables, values};
use fivetran_lineage_clients::snowflake::SignInMethod::{self, KeyPair, Token, WorkloadIdentity};
use fivetran_lineage_clients::text_file::{self, MIB};
use report::{SecretsReport, changes};
use secrecy::ExposeSecret;
use tracing::Level;

use crate::output::{self, Format};
use crate::snowflake_names::PUBLISHER;
use crate::{CliError, Context, Result, Verdict};

const FIVETRAN: [&str; 2] = ["FIVETRAN_API_KEY", "FIVETRAN_API_SECRET"];
const AUTH: &str = "SNOWFLAKE_AUTH";
const TOKEN: &str = "SNOWFLAKE_TOKEN";
const USER: &str = "SNOWFLAKE_USER";
const KEY: &str = "SNOWFLAKE_PRIVATE_KEY";
const PASSPHRASE: &str = "SNOWFLAKE_PRIVATE_KEY_PASSPHRASE";

/// Store the credentials for Fivetran and Snowflake in the credentials secret
///
/// They come from the environment or --env-file (FIVETRAN_API_KEY, FIVETRAN_API_SECRET, SNOWFLAKE_TOKEN,
/// SNOWFLAKE_PRIVATE_KEY, SNOWFLAKE_PRIVATE_KEY_PASSPHRASE). What is not given keeps its stored value; on a terminal,
/// what is still missing is asked for. Only --snowflake-auth, --private-key or --ask changes the sign-in method.
#[derive(clap::Args)]
pub struct Arguments {
    /// For key-pair sign-in: a file with the private key, in PKCS#8
    #[arg(long, value_name = "FILE")]
    private_key: Option<PathBuf>,
    /// Ask for this credential although one is stored; may be repeated
    #[arg(long, value_name = "NAME", value_parser = [FIVETRAN[0], FIVETRAN[1], TOKEN])]
    ask: Vec<String>,
    /// Discard the secret's value if it is not a JSON object
    #[arg(long)]
    overwrite: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The new values, by their keys in the secret.
type Given = BTreeMap<&'static str, String>;

pub async fn run(arguments: Arguments, context: &Context) -> Result<Verdict> {
    let settings = context.settings()?;
    let id = settings.credentials_secret_id.as_deref().ok_or_else(|| {
        CliError::misuse(
            "there is no secret to store them in; give --stack, or set CREDENTIALS_SECRET_ID",
        )
    })?;
    let secret = Secret::new(&context.aws, id).await;
    let before = read(&secret, &settings, arguments.overwrite).await?;
    let given = arguments.given(&before, context)?;
    let method = arguments.method(&given, &before, &settings, context)?;

    let mut fields = merge(&before, &given, method, context);
    if method == KeyPair && fields.get(KEY).is_some() {
        unlock(&mut fields, given.contains_key(PASSPHRASE))?;
    }
    for key in required(method) {
        if key != KEY && key != USER && fields.get(key).is_none() {
            fields.assign(key, prompt(key)?.as_deref());
        }
    }
    check(&fields)?;

    let written = fields != before;
    if written {
        secret.store(&fields).await.map_err(|error| {
            CliError::Failure(format!(
                "{error}; check that CREDENTIALS_SECRET_ID exists, and that you have secretsmanager:PutSecretValue on it"
            ))
        })?;
    }
    let stored = SecretsReport {
        secret: secret.id,
        method: method.name(),
        user: fields
            .get(USER)
            .filter(|_| method == KeyPair)
            .map(str::to_owned),
        written,
        credentials: changes(&before, &fields, method),
    };
    arguments.format.print(&stored, SecretsReport::as_text)?;
    Ok(Verdict::findings_if(stored.is_incomplete()))
}

async fn read(secret: &Secret, settings: &Settings, overwrite: bool) -> Result<Fields> {
    let version = secret.current().await?;
    let text = version
        .as_ref()
        .map_or("", |version| version.text.expose_secret().trim());
    let mut fresh = Fields::default();
    match Fields::parse(text) {
        Some(fields) => return Ok(fields),
        None if text.is_empty() => {}
        None if settings.webhook_secret_id.as_ref() == Some(&secret.id) => {
            fresh.assign("FIVETRAN_WEBHOOK_SECRET", Some(text));
        }
        None if overwrite => {}
        None => {
            return Err(CliError::Failure(format!(
                "the secret {} holds something else than a JSON object; check CREDENTIALS_SECRET_ID, \
                 or discard its value with --overwrite",
                secret.id
            )));
        }
    }
    Ok(fresh)
}

impl Arguments {
    /// The shell may hold a person's own credentials. Once any is given by name, the shell's only fill gaps.
    fn given(&self, stored: &Fields, context: &Context) -> Result<Given> {
        let from = |variables: &Variables| -> Given {
            let value = |key| Some((key, variables.get(key)?.to_owned()));
            Credentials::KEYS.into_iter().filter_map(value).collect()
        };
        let mut named = from(&context.env_file);
        named.extend(from(&context.flags));
        let mut given = from(&context.variables);
        if !given.contains_key(KEY) || self.private_key.is_some() {
            given.remove(USER);
        }
        if !named.is_empty() || self.private_key.is_some() || !self.ask.is_empty() {
            given.retain(|key, _| *key == PASSPHRASE || stored.get(key).is_none());
        }
        given.extend(named);
        if let Some(path) = &self.private_key {
            // The path stays out of the message, in case it is the key itself.
            let key = text_file::read(path, MIB).map_err(|cause| {
                CliError::Misuse(format!("--private-key: cannot read that file ({cause})"))
            })?;
            if key.trim().is_empty() {
                return Err(CliError::misuse("--private-key: that file is empty"));
            }
            given.insert(KEY, key.trim().to_owned());
        }
        if !self.ask.is_empty() && !std::io::stdin().is_terminal() {
            return Err(CliError::misuse(
                "--ask needs a terminal; set the variable, or use --env-file",
            ));
        }
        for key in Credentials::KEYS
            .into_iter()
            .filter(|key| self.ask.iter().any(|asked| asked == key))
        {
            given.extend(prompt(key)?.map(|answer| (key, answer)));
        }
        Ok(given)
    }

    /// A change of method deletes the old one's credentials, so only a flag or the stack can ask for it.
    fn method(
        &self,
        given: &Given,
        stored: &Fields,
        settings: &Settings,
        context: &Context,
    ) -> Result<SignInMethod> {
        let asks_token = self.ask.iter().any(|asked| asked == TOKEN) && given.contains_key(TOKEN);
        let asked = self
            .private_key
            .as_ref()
            .map(|_| KeyPair)
            .or(asks_token.then_some(Token));
        let is_stored = stored.get(KEY).or(stored.get(TOKEN)).is_some();
        let current = SignInMethod::default_for(&credentials(stored));
        let deployed = context
            .stack
            .as_ref()
            .and_then(|stack| stack.variables.get(AUTH));
        let is_chosen =
            context.flags.get(AUTH).is_some() || deployed == context.variables.get(AUTH);
        match (settings.sign_in_method, asked) {
            (Some(set), Some(asked)) if set != asked => Err(CliError::Misuse(format!(
                "SNOWFLAKE_AUTH is {}; to store credentials for another method, add --snowflake-auth {}",
                set.name(),
                asked.name()
            ))),
            (_, Some(method)) => Ok(method),
            (Some(method), _) if is_chosen || !is_stored => Ok(method),
            _ if is_stored => Ok(current),
            _ if given.contains_key(KEY) => Ok(KeyPair),
            _ => Ok(if given.contains_key(TOKEN) {
                Token
            } else {
                current
            }),
        }
    }
}

fn keys_of(method: SignInMethod) -> &'static [&'static str] {
    match method {
        Token => &[TOKEN],
        KeyPair => &[USER, KEY, PASSPHRASE],
        WorkloadIdentity => &[],
    }
}

fn required(method: SignInMethod) -> impl Iterator<Item = &'static str> {
    FIVETRAN
        .iter()
        .chain(keys_of(method))
        .copied()
        .filter(|key| *key != PASSPHRASE)
}

fn merge(before: &Fields, given: &Given, method: SignInMethod, context: &Context) -> Fields {
    let mut fields = before.clone();
    for (key, value) in given {
        if FIVETRAN.contains(key) || keys_of(method).contains(key) {
            fields.assign(key, Some(value));
        } else {
            output::log_to_stderr(
                Level::WARN,
                &format!(
                    "{key} is not stored: the method is {}; only --snowflake-auth changes that",
                    method.name()
                ),
            );
        }
    }
    // A key left behind would win over a new token.
    for other in [Token, KeyPair] {
        if other != method && !stack_depends_on(other, method, context) {
            keys_of(other)
                .iter()
                .for_each(|key| fields.assign(key, None));
        }
    }
    if method == KeyPair && fields.get(KEY).is_some() && fields.get(USER).is_none() {
        fields.assign(USER, Some(PUBLISHER));
    }
    fields
}

/// Whether the stack would go on signing in by `old` until it is deployed with the `new` method.
fn stack_depends_on(old: SignInMethod, new: SignInMethod, context: &Context) -> bool {
    context
        .stack
        .as_ref()
        .is_some_and(|stack| match stack.variables.get(AUTH) {
            Some(deployed) => values::sign_in_method(deployed) == Ok(old),
            None => new == WorkloadIdentity,
        })
}

/// Makes sure that the key can sign, and keeps a passphrase only for a key that needs one.
fn unlock(fields: &mut Fields, is_passphrase_given: bool) -> Result<()> {
    let usable = |fields: &Fields| KeyPair.check(&credentials(fields));
    let mut bare = fields.clone();
    bare.assign(PASSPHRASE, None);
    if usable(&bare).is_ok() {
        *fields = bare;
    }
    let is_encrypted = fields
        .get(KEY)
        .is_some_and(|key| key.contains("ENCRYPTED PRIVATE KEY"));
    if is_encrypted
        && !is_passphrase_given
        && usable(fields).is_err()
        && let Some(passphrase) = prompt(PASSPHRASE)?
    {
        fields.assign(PASSPHRASE, Some(&passphrase));
    }
    usable(fields).map_err(|error| CliError::Misuse(format!("{error}; nothing was stored")))
}

/// Returns `None` without a terminal, or for an empty answer.
fn prompt(key: &str) -> Result<Option<String>> {
    if !std::io::stdin().is_terminal() {
        return Ok(None);
    }
    let answer = rpassword::prompt_password(format!("{key} (hidden; Enter to skip): ")).map_err(
        |error| CliError::Failure(format!("cannot read {key} from the terminal: {error}")),
    )?;
    Ok(Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty()))
}

fn check(fields: &Fields) -> Result<()> {
    if Credentials::KEYS
        .iter()
        .all(|key| fields.get(key).is_none())
    {
        return Err(CliError::misuse(
            "no credential was given; set FIVETRAN_API_KEY and FIVETRAN_API_SECRET in the environment or in \
             --env-file, or run this on a terminal",
        ));
    }
    let is_broken = |key: &&str| {
        fields
            .get(key)
            .is_some_and(|value| value.contains(char::is_control))
    };
    match FIVETRAN.into_iter().chain([TOKEN, USER]).find(is_broken) {
        Some(key) => Err(CliError::Misuse(format!(
            "{key} holds a line break or a control character; nothing was stored"
        ))),
        None => Ok(()),
    }
}

fn credentials(fields: &Fields) -> Credentials {
    Credentials::new("what was given".into(), |key| fields.get(key))
}

//! The questions about privileges. A scratch user asks them, because the user who runs the check owns the tables.

use std::sync::Arc;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::prelude::{BASE64_STANDARD, Engine};
use fivetran_lineage_clients::aws::{CredentialStore, Credentials};
use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_clients::snowflake::sql::QueryError;
use fivetran_lineage_clients::snowflake::{SignIn, SignInMethod, Snowflake};

use super::findings::{Findings, Unanswered};
use super::questions::{self as q, Question};
use super::requests::is_unresolved;
use super::sandbox::Sandbox;
use super::scratch::{Probe, REFERENCED, SELECTED};
use super::visibility::{EdgeVisibility, ReadMethod};

const QUESTIONS: [&Question; 4] = [
    &q::REFERENCES,
    &q::RESOLVE_ALL,
    &q::ROLE_HEADER,
    &q::GET_WITHOUT_WAREHOUSE,
];

type Answered<T = bool> = std::result::Result<T, Unanswered>;

struct ScratchUser<'a> {
    sandbox: &'a Sandbox<'a>,
    client: Snowflake,
}

pub async fn ask(sandbox: &Sandbox<'_>, findings: &mut Findings) -> Result<()> {
    let why = match ScratchUser::create(sandbox).await {
        Ok(user) => match user.ask(findings).await {
            Ok(()) => return Ok(()),
            Err(Unanswered::Open(why)) => why,
            Err(Unanswered::Failed(error)) => return Err(error),
        },
        Err(error) => format!(
            "it takes CREATE ROLE, CREATE USER and MANAGE GRANTS: {}",
            error.into_sql()?
        ),
    };
    findings.leave_open(&QUESTIONS, &why);
    Ok(())
}

impl<'a> ScratchUser<'a> {
    /// Its key lives only in this process, so a user that is left behind lets nobody in.
    async fn create(sandbox: &'a Sandbox<'a>) -> std::result::Result<Self, QueryError> {
        let name = &sandbox.scratch.name;
        let [default, other] = sandbox.scratch.roles();
        let (public, private) =
            new_key().ok_or_else(|| ErrorKind::Config.error("cannot make an RSA key"))?;
        let properties = format!(
            "TYPE = SERVICE DEFAULT_ROLE = {default} DEFAULT_SECONDARY_ROLES = () DAYS_TO_EXPIRY = 1 \
             RSA_PUBLIC_KEY = '{public}'"
        );
        sandbox.create("ROLE", &default, "").await?;
        sandbox.create("ROLE", &other, "").await?;
        sandbox.create("USER", name, &properties).await?;
        for (role, privilege, table) in [
            (&default, "REFERENCES", REFERENCED),
            (&other, "SELECT", SELECTED),
        ] {
            let table = sandbox.scratch.table(table);
            for statement in [
                format!("GRANT INGEST LINEAGE ON ACCOUNT TO ROLE {role}"),
                format!("GRANT USAGE ON DATABASE {name} TO ROLE {role}"),
                format!("GRANT USAGE ON SCHEMA {name}.PUBLIC TO ROLE {role}"),
                format!("GRANT {privilege} ON TABLE {table} TO ROLE {role}"),
                format!("GRANT ROLE {role} TO USER {name}"),
            ] {
                sandbox.execute(&statement).await?;
            }
        }
        sandbox.let_changes_show().await?;

        let credentials = Credentials::new("the scratch user".into(), |key| match key {
            "SNOWFLAKE_USER" => Some(name),
            "SNOWFLAKE_PRIVATE_KEY" => Some(&private),
            _ => None,
        });
        let store = Arc::new(CredentialStore::Environment(Arc::new(credentials)));
        let owner = sandbox.snowflake;
        let client = Snowflake {
            http: owner.http.clone(),
            base: owner.base.clone(),
            account: owner.account.clone(),
            sign_in: SignIn::Credentials(store, Some(SignInMethod::KeyPair)),
            token: Default::default(),
            concurrency: 1,
            warehouse: None,
            shared: Default::default(),
        };
        Ok(Self { sandbox, client })
    }

    /// A yes counts only if the user fails without the privilege, and a no only if it succeeds with SELECT.
    async fn ask(&self, findings: &mut Findings) -> Answered<()> {
        let [_, other_role] = self.sandbox.scratch.roles();
        self.require_unresolved(Probe::Ungranted).await?;
        let by_header = match self.require_unresolved(Probe::WithoutHeader).await {
            Ok(()) => self.resolves(Probe::WithHeader, Some(&other_role)).await,
            Err(unanswered) => Err(unanswered),
        };
        let by_references = self.resolves(Probe::References, None).await;
        self.grant(&format!(
            "SELECT ON TABLE {}",
            self.sandbox.scratch.table(SELECTED)
        ))
        .await?;
        if !self.resolves(Probe::Select, None).await? {
            return Err(Unanswered::Open("not even SELECT was enough".into()));
        }
        findings.settle(&q::REFERENCES, by_references)?;
        findings.settle(&q::ROLE_HEADER, by_header)?;

        let by_resolve_all = match self.grant("RESOLVE ALL ON ACCOUNT").await {
            Ok(()) => self.resolves(Probe::ResolveAll, None).await,
            Err(unanswered) => Err(unanswered),
        };
        findings.settle(&q::RESOLVE_ALL, by_resolve_all)?;
        Ok(self.ask_about_warehouse(findings).await?)
    }

    /// This user has no default warehouse. Its edge has had the wait after the last grant to show.
    async fn ask_about_warehouse(&self, findings: &mut Findings) -> Result<()> {
        let question = &q::GET_WITHOUT_WAREHOUSE;
        match self
            .sandbox
            .read_as(&self.client, ReadMethod::Get, Probe::Select, None)
            .await?
        {
            EdgeVisibility::Unreadable(why) if why.to_lowercase().contains("warehouse") => {
                findings.answer_noting(question, false, why)
            }
            visibility => findings.record(question, visibility.require().map(|()| true)),
        }
        Ok(())
    }

    async fn resolves(&self, probe: Probe, role: Option<&str>) -> Answered {
        match self.sandbox.post_as(&self.client, role, probe, &[]).await {
            Ok(response) if response.status.is_success() => Ok(true),
            Ok(response) if is_unresolved(&response) => Ok(false),
            Ok(response) => Err(Unanswered::Open(format!("as the scratch user: {response}"))),
            Err(error) if error.kind == ErrorKind::Unauthorized => Err(Unanswered::Open(format!(
                "the scratch user cannot sign in; a policy of the account may forbid it: {error}"
            ))),
            Err(error) => Err(error.into()),
        }
    }

    async fn require_unresolved(&self, probe: Probe) -> Answered<()> {
        if self.resolves(probe, None).await? {
            let why = "the scratch user resolves a table on which it has no privilege; see what PUBLIC is granted";
            return Err(Unanswered::Open(why.into()));
        }
        Ok(())
    }

    async fn grant(&self, privilege: &str) -> Answered<()> {
        let [default, _] = self.sandbox.scratch.roles();
        self.sandbox
            .execute(&format!("GRANT {privilege} TO ROLE {default}"))
            .await?;
        Ok(self.sandbox.let_changes_show().await?)
    }
}

/// Returns the public and the private key, in base64.
fn new_key() -> Option<(String, String)> {
    let key = KeyPair::generate(KeySize::Rsa2048).ok()?;
    let public = key.public_key().as_der().ok()?;
    let private = key.as_der().ok()?;
    Some((
        BASE64_STANDARD.encode(public.as_ref()),
        BASE64_STANDARD.encode(private.as_ref()),
    ))
}

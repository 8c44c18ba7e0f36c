//! The SQL that prepares a Snowflake account.

use fivetran_lineage_core::identifier::object;
use serde::Serialize;

use super::databases::Database;
use super::reader;
use super::sign_in::UserSignIn;
use crate::output::text::sql_comment;

pub const REFERENCES_UNCONFIRMED: &str = "REFERENCES reads no data, but Snowflake documents only SELECT for sending \
    lineage. It is unconfirmed until `live-check` answers yes to \"Is REFERENCES enough to ingest?\"";

/// All names are as Snowflake stores them.
#[derive(Serialize)]
pub struct Script {
    pub account: String,
    pub user: String,
    pub role: String,
    pub privilege: Privilege,
    #[serde(skip)]
    pub purpose: Purpose,
    #[serde(skip)]
    pub sign_in: UserSignIn,
    pub databases: Vec<Database>,
    /// The schemas with future grants of their own, each after its database.
    #[serde(skip)]
    pub schemas: Vec<[String; 2]>,
}

pub enum Purpose {
    /// The role sends and removes edges.
    Publisher,
    /// The role only reads lineage. Without a warehouse, it gets a new one.
    Reader { warehouse: Option<String> },
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Privilege {
    Select,
    References,
}

impl Privilege {
    fn keyword(self) -> &'static str {
        match self {
            Self::Select => "SELECT",
            Self::References => "REFERENCES",
        }
    }
}

impl Script {
    pub fn sql(&self) -> String {
        let mut parts = vec![self.heading(), self.role_sql(), self.user_sql()];
        let token_use = match &self.purpose {
            Purpose::Publisher => "store it with `fivetran-lineage setup secrets`",
            Purpose::Reader { warehouse } => {
                parts.push(self.warehouse_sql(warehouse.as_deref()));
                parts.push(reader::views_sql(&self.role));
                "give it to the command as SNOWFLAKE_TOKEN"
            }
        };
        parts.push(self.sign_in.sql(&self.user, &self.role, token_use));
        parts.extend(
            self.databases
                .iter()
                .map(|database| self.database_grants(database)),
        );
        parts.push(self.schema_grants());
        // These come last, because a script stops at a table that does not exist yet.
        let paid_rows = self
            .databases
            .iter()
            .flat_map(|it| &it.paid_rows)
            .filter(|_| self.is_reader());
        parts.extend(paid_rows.map(|table| reader::paid_rows_sql(&self.role, table)));
        parts.join("\n")
    }

    pub fn is_unconfirmed(&self) -> bool {
        !self.is_reader() && self.privilege == Privilege::References
    }

    fn is_reader(&self) -> bool {
        matches!(self.purpose, Purpose::Reader { .. })
    }

    fn grant(&self, privilege: &str) -> String {
        format!("GRANT {privilege} TO ROLE {};\n", object(&[&self.role]))
    }

    fn heading(&self) -> String {
        let what = if self.is_reader() {
            "reading lineage with fivetran-lineage"
        } else {
            "fivetran-lineage"
        };
        let mut sql = sql_comment(&format!(
            "Prepares the account {} for {what}. It is safe to run again.",
            self.account
        ));
        if self.is_unconfirmed() {
            sql += &sql_comment(REFERENCES_UNCONFIRMED);
            sql += &sql_comment(
                "If the role was granted SELECT before, it keeps that until you revoke it.",
            );
        }
        sql + "USE ROLE ACCOUNTADMIN;\n"
    }

    fn role_sql(&self) -> String {
        let mut sql = format!("CREATE ROLE IF NOT EXISTS {};\n", object(&[&self.role]));
        if self.is_reader() {
            sql += &sql_comment(
                "RESOLVE ALL shows the name of every object in a lineage answer, and none of its data.",
            );
            sql += &self.grant("RESOLVE ALL ON ACCOUNT");
        } else {
            sql += &self.grant("INGEST LINEAGE ON ACCOUNT");
            sql += &self.grant("DELETE LINEAGE ON ACCOUNT");
        }
        sql + &self.grant("VIEW LINEAGE ON ACCOUNT")
    }

    fn user_sql(&self) -> String {
        let user = object(&[&self.user]);
        let role = object(&[&self.role]);
        let mut sql = format!(
            "CREATE USER IF NOT EXISTS {user} TYPE = SERVICE;\n\
             GRANT ROLE {role} TO USER {user};\n\
             -- Snowflake resolves tables with the default role alone.\n\
             ALTER USER {user} SET DEFAULT_ROLE = {role};\n\
             ALTER USER {user} SET DEFAULT_SECONDARY_ROLES = ();\n"
        );
        if self.is_reader() {
            sql += &sql_comment(&format!(
                "That user is for CI. For a person: GRANT ROLE {role} TO USER <name>;"
            ));
        }
        sql
    }

    fn warehouse_sql(&self, existing: Option<&str>) -> String {
        let warehouse = object(&[existing.unwrap_or(&self.role)]);
        let mut sql = sql_comment(
            "GET_LINEAGE runs in a warehouse. SNOWFLAKE_WAREHOUSE names an existing one.",
        );
        if existing.is_none() {
            sql += &format!(
                "CREATE WAREHOUSE IF NOT EXISTS {warehouse} WAREHOUSE_SIZE = XSMALL AUTO_SUSPEND = 60 \
                 AUTO_RESUME = TRUE INITIALLY_SUSPENDED = TRUE;\n"
            );
        }
        sql += &self.grant(&format!("USAGE ON WAREHOUSE {warehouse}"));
        sql + &format!(
            "ALTER USER {} SET DEFAULT_WAREHOUSE = {warehouse};\n",
            object(&[&self.user])
        )
    }

    fn database_grants(&self, database: &Database) -> String {
        let name = object(&[&database.name]);
        let privilege = self.privilege.keyword();
        let mut grants = vec![("USAGE", "SCHEMAS"), (privilege, "TABLES")];
        if database.has_iceberg_tables {
            grants.push((privilege, "ICEBERG TABLES"));
        }
        if self.is_reader() || !database.source_of.is_empty() {
            grants.push((privilege, "VIEWS"));
        }
        if self.is_reader() {
            // A stream has no lesser privilege. Reading its rows also takes SELECT on its table.
            grants.push(("SELECT", "STREAMS"));
        }
        let mut sql = self.grant(&format!("USAGE ON DATABASE {name}"));
        for (privilege, objects) in grants {
            // The future grant comes first, so that nothing made in between is missed.
            for which in ["FUTURE", "ALL"] {
                sql += &self.grant(&format!(
                    "{privilege} ON {which} {objects} IN DATABASE {name}"
                ));
            }
        }
        if database.assumed {
            sql = sql.lines().map(sql_comment).collect();
        }
        String::from_iter(database.reasons().iter().map(|reason| sql_comment(reason))) + &sql
    }

    /// Only named schemas get one: the first future grant in a schema switches off the database's for all roles.
    fn schema_grants(&self) -> String {
        let advice = [
            "In a schema with future grants on tables of its own, to any role, Snowflake ignores the database's.",
            "`doctor` and SHOW FUTURE GRANTS IN SCHEMA tell. Name each such schema with --schema, and no other.",
        ];
        let privilege = self.privilege.keyword();
        let grant = |schema: &[String; 2]| {
            self.grant(&format!(
                "{privilege} ON FUTURE TABLES IN SCHEMA {}",
                object(schema)
            ))
        };
        advice
            .map(sql_comment)
            .into_iter()
            .chain(self.schemas.iter().map(grant))
            .collect()
    }
}

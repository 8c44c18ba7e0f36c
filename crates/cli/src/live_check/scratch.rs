//! The name of everything that a run may make. All follow from its id, so that another run can remove them.

use fivetran_lineage_clients::deadline::Deadline;
use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_clients::snowflake::Snowflake;
use fivetran_lineage_core::{Account, Dataset, Edge};

/// Each has the columns `A`, `B` and `"Mixed"`.
pub const TABLES: [&str; 8] = [
    PLAIN,
    QUOTED,
    RESERVED_WORD,
    FILLED,
    REPLACED,
    UNGRANTED,
    REFERENCED,
    SELECTED,
];
const PLAIN: &str = "PLAIN";
const QUOTED: &str = "\"Mixed Case.v1\"";
const RESERVED_WORD: &str = "\"ORDER\"";
pub const FILLED: &str = "FILLED";
pub const REPLACED: &str = "REPLACED";
const UNGRANTED: &str = "UNGRANTED";
pub const REFERENCED: &str = "REFERENCED";
pub const SELECTED: &str = "SELECTED";
/// The documented cap is 20,000.
pub const MAX_FILLERS: usize = 25_000;

macro_rules! probes {
    ($($name:ident),* $(,)?) => {
        /// One edge. Each has a source of its own, so that it can be read back alone.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Probe { $($name,)* Filler(usize) }

        impl Probe {
            pub const NAMED: &[Self] = &[$(Self::$name),*];
        }
    };
}

probes! {
    Control, DeleteAsTable, DeleteAsUntyped, BetweenExternals, DeleteAndRead, DeleteWithColumns, Resend,
    LowerCase, Quoted, QuotedColumn, ReservedWord, Locator, Hyphenated, Foreign,
    Ungranted, References, ResolveAll, WithoutHeader, WithHeader, Select,
    CountedColumns, CountedBroken,
}

pub struct Scratch {
    id: u64,
    /// The database and the user have this name, and the roles' names start with it.
    pub name: String,
    account: Account,
    locator: String,
}

pub fn parse_id(typed: &str) -> std::result::Result<u64, String> {
    let id = u64::from_str_radix(typed, 16)
        .ok()
        .filter(|_| typed.len() == 16);
    id.ok_or_else(|| "give the 16 characters that end the scratch database's name".into())
}

impl Scratch {
    pub async fn new(snowflake: &Snowflake, id: u64) -> Result<Self> {
        let deadline = Deadline::after(super::sandbox::CALL_TIMEOUT);
        let rows = match snowflake
            .session(&deadline)
            .query("SELECT CURRENT_ACCOUNT() AS LOCATOR")
            .await
        {
            Ok(rows) => rows,
            Err(error) => {
                return Err(
                    ErrorKind::Config.error(format!("cannot run SQL: {}", error.into_sql()?))
                );
            }
        };
        let locator = rows
            .iter()
            .find_map(|row| row.get("LOCATOR").map(String::from));
        let locator = locator
            .ok_or_else(|| ErrorKind::Transient.error("Snowflake did not name its account"))?;
        Ok(Self {
            id,
            name: format!("FIVETRAN_LINEAGE_CHECK_{id:016X}"),
            account: snowflake.account.clone(),
            locator,
        })
    }

    pub fn id(&self) -> String {
        format!("{:016x}", self.id)
    }

    /// The user's default role, and another one.
    pub fn roles(&self) -> [String; 2] {
        ["DEFAULT", "OTHER"].map(|role| format!("{}_{role}", self.name))
    }

    pub fn table(&self, name: &str) -> String {
        format!("{}.PUBLIC.{name}", self.name)
    }

    pub fn external(&self, name: &str) -> Dataset {
        Dataset {
            namespace: format!("live-check://{}", self.id()),
            name: name.into(),
            kind: None,
        }
    }

    pub fn edge(&self, probe: Probe) -> Edge {
        let table = match probe {
            Probe::Quoted => QUOTED,
            // A sync quotes a name only for its characters, and so would send this one bare.
            Probe::ReservedWord => RESERVED_WORD.trim_matches('"'),
            Probe::Filler(_) => FILLED,
            Probe::CountedBroken => REPLACED,
            Probe::Ungranted | Probe::ResolveAll => UNGRANTED,
            Probe::References => REFERENCED,
            Probe::WithoutHeader | Probe::WithHeader | Probe::Select => SELECTED,
            _ => PLAIN,
        };
        let mut target = Dataset {
            namespace: self.account.namespace(),
            name: self.table(table),
            kind: None,
        };
        match probe {
            Probe::BetweenExternals => target = self.external("Page"),
            Probe::LowerCase => target.name.make_ascii_lowercase(),
            Probe::Locator => target.namespace = format!("snowflake://{}", self.locator),
            Probe::Hyphenated => target.namespace = target.namespace.replace('_', "-"),
            Probe::Foreign => target.namespace = format!("snowflake://LIVECHECK-X{:016X}", self.id),
            _ => {}
        }
        let source = match probe {
            Probe::Filler(number) => format!("Filler{number}"),
            _ => format!("{probe:?}"),
        };
        Edge {
            source: self.external(&source),
            target,
        }
    }
}

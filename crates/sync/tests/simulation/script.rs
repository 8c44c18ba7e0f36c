//! What a history is made of.

/// Connections by their ids. `SHOP` and `TWIN` load the same tables, so on one host they hold the same edges.
pub type Id = &'static str;
pub const SHOP: Id = "shop";
pub const TWIN: Id = "twin";
/// An application, which is named after its connection.
pub const CRM: Id = "crm";

pub const EMPTY_TABLE: u8 = 99;

#[derive(Clone, Debug)]
pub struct History {
    pub setup: Setup,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Setup {
    /// With how many tables each begins.
    pub connections: Vec<(Id, u8)>,
    pub has_columns: bool,
    /// For all edges, and for column edges.
    pub budgets: Option<(usize, usize)>,
    pub can_read_back: bool,
    /// Several requests of a run are in flight, so the machine decides their order and a seed may not replay.
    pub concurrency: usize,
    /// Snowflake marks its cap with this status.
    pub cap_status: u16,
    pub delete_refuses_unknown_table: bool,
    /// Whatever is hidden, full or spent at the end stays so for a day, and the alarms are checked.
    pub troubles_last: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Most changes end in a sync, whose webhook joins the queue.
    Change(Id, Change),
    Work(Turn),
    /// Two runs, whose requests alternate as the bits of the number say.
    Race(Turn, Turn, u64),
    WaitMinutes(u64),
    /// The command's process is suspended after so many requests, for longer than its lease.
    Sleep(Id, usize),
    Wake,
    /// Something changes for the whole deployment.
    Upset(Upset),
}

#[derive(Clone, Copy, Debug)]
pub enum Upset {
    /// Other producers fill the account up to this many places below Snowflake's cap.
    FillAccount(usize),
    LoseGrants,
    /// The role loses USAGE on this connection's schema, and on no other.
    HideSchema(Id),
    RestoreGrants,
    /// Other tools leave this percentage of Fivetran's quota.
    LowQuota(u64),
    DeployRules(Rules),
    /// A deployment brings no rules, so those on record must stay in force.
    LoseRules,
    BackUpLedger,
    /// Without a backup the ledger is empty again, as it is after a trial without one.
    RestoreLedger,
    /// Snowflake applies the POSTs that it had left unanswered.
    LandLatePosts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    pub excluded_table: u8,
    /// `SHOP`'s database gets another name.
    pub renames: bool,
}

/// Numbers stand for tables, columns and hosts.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    AddTable(u8),
    /// A new table is selected, and Fivetran does not create it since it has no row.
    AddEmptyTable,
    FillEmptyTable,
    DropTable(u8),
    MarkDeleted(u8),
    Deselect(u8),
    DeselectAllButOne,
    /// Adds or drops it at the source, which the schema config does not show.
    ToggleColumn(u8, u8),
    ToggleColumnSelection(u8, u8),
    MoveHost(u8),
    Show(View),
    Resync {
        is_announced_apart: bool,
    },
    Delete {
        is_announced: bool,
    },
    /// It is announced, and the schema is dropped too unless another connection loads it.
    DeleteWithSchema,
    RecreateInSnowflake(u8),
    DropInSnowflake(u8),
}

/// How much of a connection Fivetran's API shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Whole,
    NoColumns,
    Empty,
    NoSchemaConfig,
    NoTablesKey,
    /// This table has no `name_in_destination`.
    Nameless(u8),
    HiddenHost,
    NotFound,
}

/// One run for a connection.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub id: Id,
    pub cause: Cause,
    pub trouble: Option<Trouble>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Any of its waiting messages, not only the oldest; the schedule if there is none.
    Message {
        place: usize,
        comes_again: bool,
    },
    Command {
        confirms: bool,
    },
    /// The command runs on a machine whose clock is this many minutes ahead.
    SkewedCommand(i64),
}

/// After `skip` requests of a kind, the next `times` of them meet the mishap.
#[derive(Clone, Copy, Debug)]
pub struct Trouble {
    pub among: Among,
    pub skip: usize,
    pub times: usize,
    pub mishap: Mishap,
    pub is_applied: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Among {
    All,
    Writes,
    Posts,
    CallsTo(Vendor),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vendor {
    Fivetran,
    Snowflake,
    DynamoDb,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    Crash,
    Sleep,
    /// The deadline comes near.
    Interruption,
    Status(u16),
    /// A 429 that asks for more time than a run will wait.
    LongPause,
    Hangup,
    Timeout,
    /// DynamoDB cancels a transaction as throttled.
    Cancelled,
    /// Snowflake's address answers 2xx in one of these ways, and does nothing.
    FalseSuccess(u8),
    /// A gateway gives up on a POST, which Snowflake applies later.
    Late,
}

impl Setup {
    /// Whether a run has more than one request in flight. With two waves, the ledger's overlap Snowflake's.
    pub fn overlaps_requests(&self) -> bool {
        self.concurrency > 1 || self.connections.iter().any(|(_, tables)| *tables > 25)
    }
}

impl View {
    pub fn shows_no_table(self) -> bool {
        matches!(
            self,
            Self::Empty | Self::NoSchemaConfig | Self::NoTablesKey | Self::NotFound
        )
    }
}

impl Rules {
    pub fn text(self) -> String {
        let renaming = format!("connections.{SHOP}.database = 'main'\n");
        format!(
            "exclude.tables = ['t{}']\n{}",
            self.excluded_table,
            if self.renames { &renaming } else { "" }
        )
    }
}

impl Turn {
    pub const fn calm(id: Id) -> Self {
        Self {
            id,
            cause: Cause::Message {
                place: 0,
                comes_again: false,
            },
            trouble: None,
        }
    }
}

impl Trouble {
    pub fn once(mishap: Mishap, among: Among, skip: usize, is_applied: bool) -> Self {
        Self {
            among,
            skip,
            times: 1,
            mishap,
            is_applied,
        }
    }
}

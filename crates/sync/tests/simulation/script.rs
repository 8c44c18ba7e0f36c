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
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Most changes end in a sync, whose webhook joins the queue.
    Change(Id, Change),
    Work(Turn),
    /// Two runs, whose requests alternate as the bits of the number say.
    Race(Turn, Turn, u64),
    WaitMinutes(u64),
    /// Something changes for the whole deployment.
    Upset(Upset),
}

#[derive(Clone, Copy, Debug)]
pub enum Upset {
    /// Other producers fill the account up to this many places below Snowflake's cap.
    FillAccount(usize),
    LoseGrants,
    RestoreGrants,
    /// The ledger loses what the first release would not have written: its total, its holders and its summaries.
    RollBack,
    /// Snowflake applies the POSTs that it had left unanswered.
    LandLatePosts,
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
    /// The operator says that the connection's tables are dropped.
    Forget,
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
    /// The deadline comes near.
    Interruption,
    Status(u16),
    /// A 429 that asks for more time than a run will wait.
    LongPause,
    Hangup,
    Timeout,
    /// DynamoDB takes one item of a batch and hands the rest back.
    ShortBatch,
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

impl Turn {
    pub fn calm(id: Id) -> Self {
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

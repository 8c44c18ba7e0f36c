//! The open questions, and what each answer means for the product.

pub struct Question {
    pub key: &'static str,
    pub text: &'static str,
    pub if_yes: &'static str,
    pub if_no: &'static str,
}

const HANDLED: &str = "Nothing to change";

macro_rules! questions {
    ($($name:ident: $text:literal, $if_yes:expr, $if_no:expr;)*) => {
        $(pub const $name: Question = Question { key: stringify!($name), text: $text, if_yes: $if_yes, if_no: $if_no };)*
        pub const ALL: &[Question] = &[$($name),*];
    };
}

questions! {
    CAP: "Is there a cap on edges?",
        "Keep EDGE_BUDGET under it, with room for other producers",
        HANDLED;
    COLUMNS_USE_CAP: "Do column edges use the cap?",
        "Keep COLUMN_EDGE_BUDGET",
        "Both budgets can rise by the number of column edges";
    RESENDS_USE_CAP: "Does a resent edge use the cap again?",
        "Refreshes fill the account: use the ledger and a long REFRESH_AFTER",
        HANDLED;
    BROKEN_EDGES_USE_CAP: "Does a replaced table's edge use the cap?",
        "Lower EDGE_BUDGET if tables are often recreated",
        HANDLED;
    GET: "Is :get deployed?",
        HANDLED,
        "`verify` cannot work, and removals go unconfirmed";
    GET_WITHOUT_WAREHOUSE: "Does :get work without a warehouse?",
        HANDLED,
        "Give the user a DEFAULT_WAREHOUSE, or removals go unconfirmed";
    EXTERNAL: "Does GET_LINEAGE show external objects?",
        HANDLED,
        "`impact` always reports an incomplete answer";
    UNKNOWN_NAME: "Is an unknown external name told from a failure?",
        HANDLED,
        "`impact` fails where it should not; report the note";
    BINDS: "Does GET_LINEAGE take bound values?", HANDLED, HANDLED;
    DELETE_AS_TABLE: "Does DELETE match a table as TABLE?",
        HANDLED,
        "PRUNE depends on the answer below";
    DELETE_AS_UNTYPED: "Does DELETE match a table as External Node?",
        HANDLED,
        "PRUNE depends on the answer above";
    DELETE_EXTERNAL: "Can an edge between external nodes be deleted?",
        HANDLED,
        "An app's edges from routes to pages stay for a year";
    DELETE_SHOWS_AT_ONCE: "Does a DELETE show at once?",
        HANDLED,
        "A removal is confirmed only by a later run";
    COLUMNS_GO: "Do column edges go with their table's edge?",
        HANDLED,
        "With COLUMN_LINEAGE, a mapping outlives its removal";
    RESEND_REPLACES: "Does a resend drop the columns that it omits?", HANDLED, HANDLED;
    REFERENCES: "Is REFERENCES enough to ingest?",
        "`setup snowflake --privilege references` is confirmed",
        "Keep SELECT on the tables";
    RESOLVE_ALL: "Is RESOLVE ALL enough to ingest?",
        "One grant on the account can replace those on tables",
        "Keep the grants on the tables";
    LOWER_CASE: "Does a lower-case name resolve?", HANDLED, HANDLED;
    QUOTED: "Does a quoted name resolve?",
        HANDLED,
        "Tables that need quotes get no edge: exclude them in LINEAGE_RULES";
    RESERVED_WORD: "Does a table named ORDER resolve unquoted?",
        HANDLED,
        "Tables named by a reserved word get no edge; report it";
    QUOTED_COLUMN: "Does a quoted column resolve?",
        HANDLED,
        "Columns that need quotes get no edge";
    LOCATOR: "Does the locator resolve as a namespace?", HANDLED, HANDLED;
    HYPHENATED: "Does the account resolve with - for _?", HANDLED, HANDLED;
    FOREIGN: "Does another account's namespace resolve here?",
        "`verify` cannot notice a wrong namespace",
        HANDLED;
    WORKLOAD_IDENTITY: "Does the endpoint take a workload identity?",
        "SNOWFLAKE_AUTH=workload-identity works",
        "Use SNOWFLAKE_AUTH=key-pair, and run this again";
    ROLE_HEADER: "Does the endpoint honour X-Snowflake-Role?",
        HANDLED,
        "Keep the grants on the user's DEFAULT_ROLE";
    STATEMENTS: "Are the statements on the reader's views accepted?",
        HANDLED,
        "`check` calls nothing safe that is loaded; report the note";
    HISTORY: "Does ACCESS_HISTORY have records?",
        HANDLED,
        "`check` and `unused` cannot rule out a use on this edition";
    HISTORY_NAMES: "Do the history's names match the tables'?",
        HANDLED,
        "Reads are missed, so do not rely on `check` or `unused`; report it";
    QUOTED_IN_HISTORY: "Do names that need quotes match too?",
        HANDLED,
        "Reads of such tables may be missed; report it";
    ROLES: "Does a read have a role?",
        HANDLED,
        "Readers are named only with --with-users";
    CLIENTS: "Does a read have a client?",
        HANDLED,
        "Readers are named by role alone";
    WRITTEN_COLUMNS: "Does the history say which column fills which?",
        HANDLED,
        "A snapshot follows columns through tables only by table";
    FILTERS: "Is a column that only chooses rows in the history?", HANDLED, HANDLED;
    VIEW_TEXT: "Is a view's text understood?",
        HANDLED,
        "`check` cannot tell whether a new column breaks a view";
}

pub const OF_THE_HISTORY: [&Question; 9] = [
    &STATEMENTS,
    &HISTORY,
    &HISTORY_NAMES,
    &QUOTED_IN_HISTORY,
    &ROLES,
    &CLIENTS,
    &WRITTEN_COLUMNS,
    &FILTERS,
    &VIEW_TEXT,
];

pub const OF_THE_CAP: [&Question; 4] = [
    &CAP,
    &COLUMNS_USE_CAP,
    &RESENDS_USE_CAP,
    &BROKEN_EDGES_USE_CAP,
];

//! The narrow views through which the reader's role sees the account.
//!
//! The roles that open `SNOWFLAKE.ACCOUNT_USAGE` show the text of every query. These views run with their owner's
//! rights, and show only what the graph needs. They merely pick columns, so that a release seldom changes them.

use fivetran_lineage_core::TableName;

pub const DATABASE: &str = "FIVETRAN_LINEAGE";
pub const SCHEMA: &str = "FIVETRAN_LINEAGE.READER";
pub const REMEDY: &str = "have an administrator run the script that `fivetran-lineage setup snowflake --reader` \
    prints, and sign in with its role";
pub const UNREADABLE: &str = "the role cannot read the account's history and shares from the views in \
    FIVETRAN_LINEAGE.READER; have an administrator run the script that `fivetran-lineage setup snowflake --reader` \
    prints, and sign in with its role";
pub const NO_HISTORY: &str = "ACCESS_HISTORY has no record in the period, so nobody's reads are known; Snowflake keeps \
    it only on Enterprise Edition and above, and it takes up to three hours to show a query";
/// Fivetran's id for its Platform Connector, which loads the figures of paid rows.
pub const PLATFORM_SERVICE: &str = "fivetran_log";

/// A view has the name of the one in `ACCOUNT_USAGE` that it narrows.
pub struct ReaderView {
    pub name: &'static str,
    columns: &'static str,
    condition: Option<&'static str>,
}

pub const VIEWS: [ReaderView; 9] = [
    ReaderView {
        name: "ACCESS_HISTORY",
        columns: "QUERY_ID, QUERY_START_TIME, USER_NAME, DIRECT_OBJECTS_ACCESSED, BASE_OBJECTS_ACCESSED, \
            OBJECTS_MODIFIED",
        condition: None,
    },
    ReaderView {
        name: "QUERY_HISTORY",
        columns: "QUERY_ID, START_TIME, ROLE_NAME, SESSION_ID",
        condition: None,
    },
    ReaderView {
        name: "SESSIONS",
        columns: "SESSION_ID, COALESCE(TRY_PARSE_JSON(CLIENT_ENVIRONMENT):APPLICATION::STRING, \
            SPLIT_PART(CLIENT_APPLICATION_ID, ' ', 1)) AS CLIENT_NAME",
        condition: None,
    },
    ReaderView {
        name: "TABLES",
        columns: "TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, CREATED, DELETED",
        condition: None,
    },
    ReaderView {
        name: "COLUMNS",
        columns: "TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, ORDINAL_POSITION, DATA_TYPE, \
            NUMERIC_PRECISION, NUMERIC_SCALE",
        condition: Some("DELETED IS NULL"),
    },
    ReaderView {
        name: "VIEWS",
        columns: "TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, VIEW_DEFINITION",
        // A secure view's text is meant for its owner alone.
        condition: Some("DELETED IS NULL AND COALESCE(IS_SECURE, 'NO') <> 'YES'"),
    },
    ReaderView {
        name: "OBJECT_DEPENDENCIES",
        columns: "REFERENCED_DATABASE, REFERENCED_SCHEMA, REFERENCED_OBJECT_NAME, REFERENCED_OBJECT_DOMAIN, \
            REFERENCING_DATABASE, REFERENCING_SCHEMA, REFERENCING_OBJECT_NAME, REFERENCING_OBJECT_DOMAIN",
        condition: None,
    },
    ReaderView {
        name: "GRANTS_TO_SHARES",
        columns: "SHARE_NAME, PRIVILEGE, GRANTED_ON, OBJECT_DATABASE, OBJECT_SCHEMA, OBJECT_NAME",
        condition: Some("DELETED_ON IS NULL"),
    },
    ReaderView {
        name: "GRANTS_TO_ROLES",
        columns: "GRANTEE_NAME, TABLE_CATALOG, TABLE_SCHEMA, NAME",
        // A share may hold a table through a database role.
        condition: Some(
            "DELETED_ON IS NULL AND GRANTED_TO = 'DATABASE_ROLE' AND PRIVILEGE = 'SELECT'",
        ),
    },
];

impl ReaderView {
    pub fn full_name(&self) -> String {
        format!("{SCHEMA}.{}", self.name)
    }

    pub fn query(&self) -> String {
        let Self { name, columns, .. } = self;
        let condition = self.condition.map(|it| format!("\n  WHERE {it}"));
        let condition = condition.unwrap_or_default();
        format!("SELECT {columns}\n  FROM SNOWFLAKE.ACCOUNT_USAGE.{name}{condition}")
    }
}

/// Returns the table of paid rows that a connection of the Platform Connector loads.
pub fn paid_rows_table(database: &str, connection_name: &str) -> TableName {
    TableName {
        database: database.into(),
        schema: connection_name.to_uppercase(),
        table: "INCREMENTAL_MAR".into(),
    }
}

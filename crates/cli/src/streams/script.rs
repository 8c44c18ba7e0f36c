//! The SQL that keeps a table in step with one of Fivetran's, through a stream and a task.
//!
//! Names appear only as quoted identifiers and in string literals.

use fivetran_lineage_core::fivetran::Column;
use fivetran_lineage_core::identifier::{always_quote, dotted, literal};
use fivetran_lineage_core::{Casing, TableName};
use serde::Serialize;

use super::sync_mode::SyncMode;

const MAX_NAME: usize = 255;
const STREAM_SUFFIX: &str = "_STREAM";
// Fivetran keeps this prefix to itself, so no column from a source can collide with these.
const GONE: &str = r#""_FIVETRAN_GONE""#;
const LOG_COLUMNS: [(&str, &str); 3] = [
    (r#""_FIVETRAN_CHANGE""#, "VARCHAR"),
    (r#""_FIVETRAN_ROW_ID""#, "VARCHAR"),
    (r#""_FIVETRAN_LOGGED_AT""#, "TIMESTAMP_LTZ"),
];

pub struct Pipeline<'a> {
    pub source: &'a TableName,
    pub target: &'a TableName,
    pub columns: &'a [Column],
    pub casing: Casing,
    pub mode: SyncMode,
    /// The target is a log of the changes, and not a copy.
    pub is_audit: bool,
    /// Without one, the task is serverless.
    pub warehouse: Option<&'a str>,
}

#[derive(Debug, Serialize)]
pub struct Statement {
    pub comment: &'static str,
    /// It does not end in a semicolon.
    pub sql: String,
}

impl Pipeline<'_> {
    pub fn script(&self) -> Result<Vec<Statement>, String> {
        if !self.is_audit && !self.columns.iter().any(|column| column.is_primary_key) {
            return Err(format!(
                "{} has no primary key, so a MERGE cannot tell which row a change belongs to; give it one at \
                 the source, or keep a log of its changes with --audit",
                self.source
            ));
        }
        let source = full_name(self.source, "")?;
        let block = self.block(&source)?;
        // Dollar quotes keep the block readable, but have no escapes.
        let block = if block.contains("$$") {
            literal(&block)
        } else {
            format!("$$\n{block}\n$$")
        };
        Ok(vec![
            Statement {
                comment: "Only the table's owner, normally Fivetran's role, may run this one. Skip it if tracking is on.",
                sql: format!("ALTER TABLE {source} SET CHANGE_TRACKING = TRUE"),
            },
            Statement {
                comment: "If this fails with \"already exists\", the name is taken by something else. Give another --into.",
                sql: format!("EXECUTE IMMEDIATE {block}"),
            },
        ])
    }

    /// One block, so that a taken name stops the rest even in a client that goes on after an error. A stream with no
    /// comment is from a version that wrote none.
    fn block(&self, source: &str) -> Result<String, String> {
        let target = full_name(self.target, "")?;
        let stream = full_name(self.target, STREAM_SUFFIX)?;
        let task = full_name(self.target, "_TASK")?;
        let schema = dotted(&[&self.target.database, &self.target.schema]);
        let stream_name = literal(&format!("{}{STREAM_SUFFIX}", self.target.table));
        // Snowflake does not document which parts of `table_name` it quotes.
        let unquoted_source = literal(&source.replace('"', ""));
        let create_target = self.create_target(source, &target);
        let compute = match self.warehouse {
            Some(warehouse) => format!("WAREHOUSE = {}", always_quote(warehouse)),
            None => "TARGET_COMPLETION_INTERVAL = '15 MINUTES'".into(),
        };
        let (purpose, body) = if self.is_audit {
            ("log".into(), self.log(&stream, &target))
        } else {
            let purpose = format!("copy by {}", self.key().join(", "));
            (purpose, self.merge(&stream, &target))
        };
        let purpose = literal(&format!("{} {purpose}", self.mode));
        let has_data = format!("SYSTEM$STREAM_HAS_DATA({})", literal(&stream));
        Ok(format!(
            r#"DECLARE
  ours INTEGER;
BEGIN
-- The stream of an earlier run is kept, since replacing it would discard its unread changes.
SHOW STREAMS IN SCHEMA {schema};
SELECT COUNT(*) INTO :ours FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()))
WHERE "name" = {stream_name} AND REPLACE("table_name", '"', '') = {unquoted_source}
  AND COALESCE("comment", '') IN ('', {purpose});

IF (ours = 0) THEN
{create_target};

CREATE STREAM {stream}
  ON TABLE {source}
  SHOW_INITIAL_ROWS = TRUE
  COMMENT = {purpose};
END IF;

CREATE OR REPLACE TASK {task}
  {compute}
  WHEN {has_data}
AS
{body};

ALTER TASK {task} RESUME;
END;"#
        ))
    }

    /// The statements that let `role` see the stream. `SHOW STREAMS` leaves out one on which it has no privilege.
    pub fn grants(&self, role: &str) -> Result<Vec<String>, String> {
        let TableName {
            database, schema, ..
        } = self.target;
        let privileges = [
            format!("USAGE ON DATABASE {}", dotted(&[database])),
            format!("USAGE ON SCHEMA {}", dotted(&[database, schema])),
            format!(
                "SELECT ON STREAM {}",
                full_name(self.target, STREAM_SUFFIX)?
            ),
        ];
        let role = always_quote(role);
        Ok(privileges
            .map(|privilege| format!("GRANT {privilege} TO ROLE {role}"))
            .into())
    }

    /// It names every column that the task will, so a wrong mode stops the script here and not the task later.
    fn create_target(&self, source: &str, target: &str) -> String {
        let mut columns = self.copied();
        if self.is_audit {
            columns
                .extend(LOG_COLUMNS.map(|(name, kind)| format!("CAST(NULL AS {kind}) AS {name}")));
        }
        let columns = columns.join(", ");
        let live = self.only_live();
        format!("CREATE TABLE {target} AS\nSELECT {columns}\nFROM {source}{live}\nLIMIT 0")
    }

    /// A key can be in the stream twice: updated, or deleted and inserted again. Snowflake refuses to merge two
    /// rows into one. A changed key is two keys, one of them gone.
    fn merge(&self, stream: &str, target: &str) -> String {
        let key = self.key();
        let copied = self.copied();
        let or_deleted = self
            .is_deleted()
            .map(|deleted| format!(" OR {deleted}"))
            .unwrap_or_default();
        let gone = format!("METADATA$ACTION = 'DELETE'{or_deleted}");
        let on = join(&key, " AND ", |name| {
            format!("t.{name} IS NOT DISTINCT FROM s.{name}")
        });
        // There is always another column, as `_fivetran_synced` is among them.
        let others = copied.iter().filter(|name| !key.contains(name));
        let set = join(others, ", ", |name| format!("{name} = s.{name}"));
        let values = join(&copied, ", ", |name| format!("s.{name}"));
        let key = key.join(", ");
        let copied = copied.join(", ");
        format!(
            "MERGE INTO {target} AS t
USING (
  SELECT {copied},
    ({gone}) AS {GONE}
  FROM {stream}
  QUALIFY ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY IFF({gone}, 1, 0)) = 1
) AS s
ON {on}
WHEN MATCHED AND s.{GONE} THEN DELETE
WHEN MATCHED THEN UPDATE SET {set}
WHEN NOT MATCHED AND NOT s.{GONE} THEN INSERT ({copied})
  VALUES ({values})"
        )
    }

    /// Without its deleted rows, the stream has a soft delete as a row that left, and an update as a pair.
    fn log(&self, stream: &str, target: &str) -> String {
        let copied = self.copied().join(", ");
        let live = self.only_live();
        let own = LOG_COLUMNS.map(|(name, _)| name).join(", ");
        format!(
            "INSERT INTO {target} ({copied}, {own})
SELECT {copied},
  CASE
    WHEN COUNT(*) OVER (PARTITION BY METADATA$ROW_ID) = 1 THEN METADATA$ACTION
    WHEN METADATA$ACTION = 'DELETE' THEN 'UPDATE_BEFORE'
    ELSE 'UPDATE_AFTER'
  END,
  METADATA$ROW_ID,
  CURRENT_TIMESTAMP()
FROM {stream}{live}"
        )
    }

    /// In history mode a row is one version of a key.
    fn key(&self) -> Vec<String> {
        let own = self
            .columns
            .iter()
            .filter(|column| column.is_primary_key)
            .map(|column| &*column.name_in_destination);
        self.names(own.chain((self.mode == SyncMode::History).then_some("_fivetran_start")))
    }

    fn copied(&self) -> Vec<String> {
        let own = |is_key| {
            self.columns
                .iter()
                .filter(move |column| column.is_primary_key == is_key)
        };
        let system: &[&str] = match self.mode {
            SyncMode::History => &[
                "_fivetran_start",
                "_fivetran_end",
                "_fivetran_active",
                "_fivetran_synced",
            ],
            SyncMode::SoftDelete | SyncMode::Live => &["_fivetran_synced"],
        };
        let own = own(true)
            .chain(own(false))
            .map(|column| column.name_in_destination.as_str());
        self.names(own.chain(system.iter().copied()))
    }

    /// Gives each name once, because two columns at the source can land as one.
    fn names<'a>(&self, reported: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut seen = std::collections::BTreeSet::new();
        reported
            .map(|name| always_quote(&self.casing.stored(name)))
            .filter(|name| seen.insert(name.clone()))
            .collect()
    }

    fn is_deleted(&self) -> Option<String> {
        let column = always_quote(&self.casing.stored("_fivetran_deleted"));
        (self.mode == SyncMode::SoftDelete).then(|| format!("COALESCE({column}, FALSE)"))
    }

    fn only_live(&self) -> String {
        self.is_deleted()
            .map(|deleted| format!("\nWHERE NOT {deleted}"))
            .unwrap_or_default()
    }
}

fn full_name(name: &TableName, suffix: &str) -> Result<String, String> {
    let last = format!("{}{suffix}", name.table);
    if last.chars().count() > MAX_NAME {
        return Err(format!(
            "{last} is longer than Snowflake's {MAX_NAME} characters; shorten --into"
        ));
    }
    Ok(dotted(&[&name.database, &name.schema, &last]))
}

fn join<'a>(
    names: impl IntoIterator<Item = &'a String>,
    between: &str,
    each: fn(&String) -> String,
) -> String {
    names
        .into_iter()
        .map(each)
        .collect::<Vec<_>>()
        .join(between)
}

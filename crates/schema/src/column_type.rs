//! The kind of type that a source's column gets in Snowflake.

use std::fmt;

use crate::Dialect;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ColumnType {
    text: String,
    kind: Option<Kind>,
    labels: Vec<String>,
    may_be_relation: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Binary,
    Boolean,
    Date,
    Float,
    LocalTimestamp,
    Number,
    Text,
    Time,
    Variant,
    ZonedTimestamp,
}

/// A type that is in no list, such as `interval`, has no known kind, and so a change to it never passes unseen.
const SOURCE_TYPES: [(Kind, &str); 10] = [
    (
        Kind::Binary,
        "binary blob bytea image longblob mediumblob rowversion tinyblob varbinary",
    ),
    (Kind::Boolean, "bool boolean"),
    (Kind::Date, "date"),
    (Kind::Float, "double float float4 float8 real"),
    (
        Kind::LocalTimestamp,
        "datetime datetime2 smalldatetime timestamp",
    ),
    (
        Kind::Number,
        "bigint bigserial dec decimal fixed int int1 int2 int3 int4 int8 integer mediumint money numeric serial \
         serial2 serial4 serial8 smallint smallmoney smallserial tinyint year",
    ),
    (
        Kind::Text,
        "bpchar char character cidr citext enum inet longtext ltree macaddr mediumtext national nchar ntext nvarchar \
         set sysname text tinytext uniqueidentifier uuid varchar",
    ),
    (Kind::Time, "time timetz"),
    (
        Kind::Variant,
        "daterange hstore int4range int8range json jsonb numrange tsrange tstzrange",
    ),
    (Kind::ZonedTimestamp, "datetimeoffset timestamptz"),
];
const SNOWFLAKE_TYPES: [(Kind, &str); 10] = [
    (Kind::Binary, "binary varbinary"),
    (Kind::Boolean, "boolean"),
    (Kind::Date, "date"),
    (Kind::Float, "double float real"),
    (Kind::LocalTimestamp, "datetime timestamp_ntz"),
    (
        Kind::Number,
        "bigint decimal fixed int integer number numeric smallint",
    ),
    (Kind::Text, "char string text varchar"),
    (Kind::Time, "time"),
    (Kind::Variant, "array object variant"),
    (Kind::ZonedTimestamp, "timestamp_ltz timestamp_tz"),
];

impl ColumnType {
    /// Takes a type as SQL writes it, without the column's constraints.
    pub(crate) fn new(text: &str, dialect: Dialect) -> Self {
        let words = words(text);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let kind = match (dialect, words.as_slice()) {
            (Dialect::Postgres, [.., "array"]) => Some(Kind::Variant),
            (Dialect::Postgres, _) if text.ends_with(']') => Some(Kind::Variant),
            (Dialect::Postgres, ["timestamp", .., "with", "time", "zone"])
            | (Dialect::MySql, ["timestamp", ..]) => Some(Kind::ZonedTimestamp),
            (Dialect::SqlServer, ["timestamp"])
            | (Dialect::MySql, [.., "set" | "charset", "binary"]) => Some(Kind::Binary),
            (Dialect::MySql, ["tinyint", "1", ..]) | (_, ["bit"] | ["bit", "1"]) => {
                Some(Kind::Boolean)
            }
            (_, [name, ..]) => kind_of(name, &SOURCE_TYPES),
            (_, []) => None,
        };
        Self {
            text: text.to_owned(),
            kind,
            labels: Vec::new(),
            may_be_relation: false,
        }
    }

    pub(crate) fn enumeration(name: &str, labels: Vec<String>) -> Self {
        Self {
            text: name.to_owned(),
            kind: Some(Kind::Text),
            labels,
            may_be_relation: false,
        }
    }

    /// A type from another of Prisma's files is an enum, or a model, which makes no column.
    pub(crate) fn undefined(name: &str) -> Self {
        Self {
            text: name.to_owned(),
            kind: None,
            labels: Vec::new(),
            may_be_relation: true,
        }
    }

    /// Tells whether a column that has `snowflake_type` today would get another kind of type. A longer text or a
    /// wider number is of the same kind. Returns `None` if either type is not known.
    pub fn changes_kind(&self, snowflake_type: &str) -> Option<bool> {
        let old = kind_of(words(snowflake_type).first()?, &SNOWFLAKE_TYPES)?;
        // Fivetran has no type for a time of day, and loads one as text.
        Some(self.kind? != old && (self.kind?, old) != (Kind::Time, Kind::Text))
    }

    pub(crate) fn lands_like(&self, other: &Self) -> bool {
        match (self.kind, other.kind) {
            (Some(own), Some(other)) => own == other,
            _ => self.text.eq_ignore_ascii_case(&other.text),
        }
    }

    pub(crate) fn may_rename_label(&self, new: &Self) -> bool {
        let has_more = |a: &Self, b: &Self| a.labels.iter().any(|label| !b.labels.contains(label));
        self.labels != new.labels && has_more(self, new) && has_more(new, self)
    }

    pub(crate) fn may_be_relation(&self) -> bool {
        self.may_be_relation
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !(c.is_alphanumeric() || c == '_'))
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn kind_of(name: &str, kinds: &[(Kind, &str)]) -> Option<Kind> {
    let (kind, _) = kinds
        .iter()
        .find(|(_, names)| names.split(' ').any(|known| known == name))?;
    Some(*kind)
}

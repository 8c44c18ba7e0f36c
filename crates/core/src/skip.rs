//! What a run left out, and why. Skips are data, not errors.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Skip {
    pub reason: Reason,
    /// The table, schema, edge or connection concerned.
    pub subject: String,
    /// The particular cause, where the reason does not say it all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Disabled,
    DeletedAtSource,
    Excluded,
    OtherDestination,
    AccountAssumed,
    ConnectionNotFound,
    NoSchemaConfig,
    EmptyRead,
    Unreadable,
    InDoubt,
    SourceHidden,
    NameTooLong,
    OverBudget,
    Waiting,
    Unresolved,
    Rejected,
    Failed,
    RemovalHeld,
    RemovalPending,
    RemovalRefused,
    RemovalUnconfirmed,
    ColumnsOverBudget,
    ColumnsUnread,
    ColumnsRejected,
    ColumnsShared,
}

impl Reason {
    pub fn of(self, subject: impl ToString) -> Skip {
        Skip {
            reason: self,
            subject: subject.to_string(),
            detail: None,
        }
    }

    /// Whether somebody chose it, so that it is counted and not reported.
    pub fn is_routine(self) -> bool {
        matches!(
            self,
            Self::Disabled | Self::DeletedAtSource | Self::Excluded | Self::OtherDestination
        )
    }

    /// Whether a table's edge is missing, or a false one is left, until somebody acts.
    pub fn is_failure(self) -> bool {
        matches!(
            self,
            Self::Unreadable
                | Self::InDoubt
                | Self::SourceHidden
                | Self::NameTooLong
                | Self::OverBudget
                | Self::Unresolved
                | Self::Rejected
                | Self::Failed
                | Self::RemovalHeld
                | Self::RemovalRefused
                | Self::RemovalUnconfirmed
        )
    }

    /// Gives the cause and, where there is one, the remedy.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Disabled => "not selected in Fivetran",
            Self::DeletedAtSource => "Fivetran marks it as deleted at the source",
            Self::Excluded => "excluded by CONNECTOR_ID or LINEAGE_RULES",
            Self::OtherDestination => {
                "the destination is not this Snowflake account, nor one of its aliases in LINEAGE_RULES; \
                 for a data lake that this account reads, set `database` under [groups.ID]"
            }
            Self::AccountAssumed => {
                "neither the destination's host nor Snowflake says which account it is in, so it is assumed to be this one; \
                 if it is not, exclude its group in LINEAGE_RULES"
            }
            Self::ConnectionNotFound => {
                "Fivetran has no such connection, or the API key cannot see it"
            }
            Self::NoSchemaConfig => {
                "Fivetran has no schema config for the connection; it appears after the first sync, \
                 or a visit to the Schema tab"
            }
            Self::EmptyRead => {
                "Fivetran listed no tables, so their edges stay; check the connection's Schema tab"
            }
            Self::Unreadable => {
                "it could not be read, so it gets no new edge and keeps those it has"
            }
            Self::InDoubt => {
                "Fivetran's answer was incomplete, so edges that it does not account for stay, and may be false; \
                 check the connection's Schema tab and that the API key sees its destination, or run `fivetran-lineage remove CONNECTION`"
            }
            Self::SourceHidden => {
                "Fivetran no longer shows the source's settings, so its known edges stay as they are; \
                 let the API key see them, or set `namespace` and `database` in LINEAGE_RULES"
            }
            Self::NameTooLong => {
                "Snowflake takes dataset names of 1,000 characters at most; exclude the table"
            }
            Self::OverBudget => {
                "EDGE_BUDGET is spent; exclude tables in LINEAGE_RULES, or raise the budget"
            }
            Self::Waiting => {
                "waiting for Fivetran to create the table, which many connectors do only once it has a row; \
                 it is tried again while EDGE_BUDGET has room"
            }
            Self::Failed => "the request for this edge failed, and a later run tries again",
            Self::RemovalPending => {
                "the edge was still visible just after its DELETE, which may be lag; the next run looks again"
            }
            Self::RemovalUnconfirmed => {
                "the role sees none of the connection's tables, so no removal can be confirmed and none was made; \
                 restore the role's grants or, if the tables are dropped, run `fivetran-lineage remove CONNECTION --forget`"
            }
            Self::Unresolved => {
                "Snowflake cannot resolve the table (394919): it does not exist yet, or the user's default role \
                 cannot see it; grant USAGE on its database and schema, and SELECT on all and future tables"
            }
            Self::Rejected => {
                "Snowflake rejected the event; if the account holds 20,000 edges, remove some"
            }
            Self::RemovalHeld => {
                "a mass removal is held; if it is right, run `fivetran-lineage sync CONNECTION --confirm-removals` \
                 (for an app, `app sync DIR --confirm-removals`)"
            }
            Self::RemovalRefused => {
                "Snowflake did not remove the edge; grant DELETE LINEAGE on the account to the user's default role"
            }
            Self::ColumnsOverBudget => {
                "the columns do not fit the budget; raise COLUMN_EDGE_BUDGET, or turn columns off for other connections"
            }
            Self::ColumnsUnread => {
                "the columns could not be read; the table keeps its edge, and a later sync asks again"
            }
            Self::ColumnsRejected => {
                "the columns cannot be stored, so the table's edge goes without them"
            }
            Self::ColumnsShared => {
                "another connection holds the same edge, so this one's column mappings stay until the edge goes; \
                 to clear them, exclude the table in LINEAGE_RULES for one sync of each"
            }
        }
    }
}

impl Skip {
    pub fn because(self, detail: impl ToString) -> Self {
        Self {
            detail: Some(detail.to_string()),
            ..self
        }
    }

    /// Returns, for each reason and detail, the first such skip and the subjects of them all.
    pub fn grouped(skips: &[Self]) -> impl Iterator<Item = (&Self, Vec<&str>)> {
        let mut groups = BTreeMap::new();
        for skip in skips {
            groups
                .entry((skip.reason, &skip.detail))
                .or_insert((skip, Vec::new()))
                .1
                .push(skip.subject.as_str());
        }
        groups.into_values()
    }
}
